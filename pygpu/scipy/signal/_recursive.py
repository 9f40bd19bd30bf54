"""Recursive filters, forwards and in both directions."""

import operator
from functools import cached_property, lru_cache
from typing import Any

import numpy as np

from pygpu import _core
from pygpu._base.arguments import along
from pygpu._core import GPUArray
from pygpu._numpy.views import atleast_1d, broadcast_to, flip
from pygpu.scipy._parameters import MOST_BYTES, device_values, host_values
from pygpu.scipy.signal._convolution import convolve
from pygpu.scipy.signal._lines import as_signal, coefficient_dtype, numbers

__all__ = ["deconvolve", "filtfilt", "lfilter", "sosfilt", "sosfiltfilt"]

# What one kernel takes. The cost of joining states grows with the square of their number.
_MOST_SECTIONS = 8
_MOST_ORDER = 32
_EXTENSIONS = {"odd": "antireflect", "even": "reflect", "constant": "edge", None: "edge"}


class _Cascade:
    """Sections that one kernel runs, from coefficients of shape (sections, 2, order + 1)."""

    def __init__(self, coefficients: np.ndarray, device: Any) -> None:
        table, memory = _core.recursion_table(coefficients)
        self.coefficients, self.device = coefficients, device
        self.recursion = coefficients, _core.to_gpu(table, device=device), memory

    @cached_property
    def steady(self) -> GPUArray:
        return _core.to_gpu(_steady_state(self.coefficients), device=self.device)


def _steady_state(coefficients: np.ndarray) -> np.ndarray:
    """The state of each section once an input of ones has gone on for ever."""
    level, states = 1, []
    for b, a in coefficients:
        if a.sum() == 0:
            raise ValueError(
                f"the denominator {a} sums to zero, so the filter has no steady state to start "
                "from; run it in each direction with lfilter or sosfilt"
            )
        gain = b.sum() / a.sum()
        states.append(level * np.cumsum((b - gain * a)[:0:-1])[::-1])
        level *= gain
    return np.array(states, coefficients.dtype)


@lru_cache(maxsize=256)
def _sections(
    data: bytes, given: np.dtype[Any], dtype: np.dtype[Any], device: Any
) -> list[_Cascade]:
    sos = np.frombuffer(data, given).astype(coefficient_dtype(dtype, given)).reshape(-1, 2, 3)
    if (sos[:, 1, 0] != 1).any():
        raise ValueError(
            f"sos[:, 3] should be all ones, but is {sos[:, 1, 0]}; divide each row by it"
        )
    return [_Cascade(part, device) for part in np.array_split(sos, -(-len(sos) // _MOST_SECTIONS))]


class _Ratio:
    """A filter given as numerator and denominator, in the dtype to compute in."""

    def __init__(self, b: np.ndarray, a: np.ndarray, device: Any) -> None:
        if a[0] == 0:
            raise ValueError("a[0] is zero, so the filter is not causal; drop its leading zeros")
        self.b, self.a, self.device = b / a[0], a / a[0], device
        self.order = max(len(b), len(a)) - 1
        self.section = np.zeros((1, 2, self.order + 1), b.dtype)
        self.section[0, 0, : len(b)], self.section[0, 1, : len(a)] = self.b, self.a
        is_one_kernel = len(a) > 1 and self.order <= _MOST_ORDER
        self.cascade = _Cascade(self.section, device) if is_one_kernel else None

    @cached_property
    def feedback(self) -> _Cascade:
        return _Cascade(np.array([[np.arange(len(self.a)) == 0, self.a]]), self.device)

    @cached_property
    def steady(self) -> GPUArray:
        return _core.to_gpu(_steady_state(self.section)[0], device=self.device)

    def run_in_two_steps(self, x: GPUArray, axis: int, zi: Any) -> tuple[GPUArray, Any]:
        """Runs the numerator, and then the feedback. With zi, it gives the final state."""
        length, poles = x.shape[axis], len(self.a) - 1
        is_serial = poles > _MOST_ORDER
        # What the numerator leaves beyond the end, less what is fed back there, is the final state.
        tail = self.order if zi is not None or is_serial else 0
        b = device_values(self.b, self.b.dtype, self.device)
        y = _core.filter_polyphase(b, x, axis, 0, length + tail)
        if zi is not None:
            y[along(axis, slice(tail))] += zi
        y, final = y[along(axis, slice(length))], y[along(axis, slice(length, None))]
        if not poles or not length:
            return y.copy() if tail else y, final.copy() if zi is not None else None
        shape = (*x.shape[:axis], poles, *x.shape[axis + 1 :])
        state = _core.zeros(shape, y.dtype, device=self.device)
        if is_serial:
            y = _core.concatenate((y, state), axis)
            delay = 1 + int(np.argmax(self.a[1:] != 0))
            _core.feed_back(y, axis, device_values(self.a, self.a.dtype, self.device), delay)
            y, state = y[along(axis, slice(length))].copy(), y[along(axis, slice(length, None))]
        else:
            y = _core.filter_recursively(self.feedback.recursion, y, axis, None, state)
        if zi is None:
            return y, None
        final[along(axis, slice(poles))] += state
        return y, final.copy()


@lru_cache(maxsize=256)
def _ratio(b: tuple[bytes, Any], a: tuple[bytes, Any], dtype: np.dtype[Any], device: Any) -> _Ratio:
    dtype = coefficient_dtype(dtype, np.promote_types(b[1], a[1]))
    return _Ratio(np.frombuffer(*b).astype(dtype), np.frombuffer(*a).astype(dtype), device)


@lru_cache(maxsize=256)
def _result_dtype(*dtypes: np.dtype[Any]) -> np.dtype[Any]:
    dtype = np.result_type(*dtypes)
    if dtype.char not in "fdFD":
        raise NotImplementedError(
            f"the coefficients and the signal give dtype {dtype}, in which nothing is filtered; "
            "convert one of them to float32 or float64"
        )
    return dtype


def _polynomial(name: str, values: Any) -> np.ndarray:
    host = host_values(values)
    if host.ndim > 1 or not host.size:
        raise ValueError(f"{name} must be a vector of coefficients, but has shape {host.shape}")
    return host


def _ratio_for(b: Any, a: Any, device: Any, *dtypes: Any) -> tuple[_Ratio, np.dtype[Any]]:
    b, a = _polynomial("b", b), _polynomial("a", a)
    dtype = _result_dtype(b.dtype, a.dtype, *dtypes)
    make = _ratio if b.nbytes + a.nbytes <= MOST_BYTES else _ratio.__wrapped__
    return make((b.tobytes(), b.dtype), (a.tobytes(), a.dtype), dtype, device), dtype


def _as_sos(sos: Any) -> np.ndarray:
    host = host_values(sos)
    if host.ndim > 2 or host.shape[-1:] != (6,) or not host.size:
        raise ValueError(f"sos must have shape (n_sections, 6), not {host.shape}")
    return host


def _run(cascade: _Cascade, x: GPUArray, axis: int, zi: GPUArray) -> tuple[GPUArray, GPUArray]:
    if not x.size:
        return _core.empty(x.shape, zi.dtype, device=x.device), zi.copy()
    if zi.dtype.kind == "c" and x.dtype.kind != "c":
        x = x.astype(zi.dtype)
    final = _core.empty(zi.shape, zi.dtype, device=x.device)
    return _core.filter_recursively(cascade.recursion, x, axis, zi, final), final


def lfilter(b: Any, a: Any, x: Any, axis: int = -1, zi: Any = None) -> Any:
    """Filters along an axis by a ratio of polynomials. With zi, also gives the final state."""
    x, axis = as_signal(x, axis)
    if zi is None:
        ratio, _ = _ratio_for(b, a, x.device, x.dtype)
        if ratio.cascade:
            return _core.filter_recursively(ratio.cascade.recursion, numbers(x), axis)
        return ratio.run_in_two_steps(numbers(x), axis, None)[0]
    zi = _core.as_array(zi, x.device)
    ratio, dtype = _ratio_for(b, a, x.device, x.dtype, zi.dtype)
    shape = (*x.shape[:axis], ratio.order, *x.shape[axis + 1 :])
    if zi.shape != shape:
        fits = zi.ndim == x.ndim and all(n in (1, m) for n, m in zip(zi.shape, shape, strict=True))
        if not fits or zi.shape[axis] != ratio.order:
            raise ValueError(f"zi has shape {zi.shape}, but this filter and signal need {shape}")
        zi = broadcast_to(zi, shape)
    if ratio.cascade:
        return _run(ratio.cascade, numbers(x), axis, zi.astype(dtype, copy=False))
    return ratio.run_in_two_steps(x.astype(dtype, copy=False), axis, zi)


def deconvolve(signal: Any, divisor: Any) -> tuple[GPUArray, GPUArray]:
    """The quotient and remainder for which signal = convolve(divisor, quotient) + remainder."""
    signal, divisor = atleast_1d(signal), np.atleast_1d(host_values(divisor))
    if signal.ndim > 1 or divisor.ndim > 1:
        raise ValueError(f"signal and divisor must be 1-D, not {signal.shape} and {divisor.shape}")
    if len(divisor) > len(signal):
        return _core.empty(0, device=signal.device), signal
    quotient = lfilter([1.0], divisor, signal[: len(signal) - len(divisor) + 1])
    return quotient, signal - convolve(quotient, divisor)


def sosfilt(sos: Any, x: Any, axis: int = -1, zi: Any = None) -> Any:
    """Filters along an axis by second-order sections. With zi, also gives the final state."""
    x, axis = as_signal(x, axis)
    sos, device = _as_sos(sos), x.device
    if zi is None:
        cascades = _sections(sos.tobytes(), sos.dtype, _result_dtype(sos.dtype, x.dtype), device)
        for cascade in cascades:
            x = _core.filter_recursively(cascade.recursion, numbers(x), axis)
        return x
    zi = _core.as_array(zi, device)
    dtype = _result_dtype(sos.dtype, x.dtype, zi.dtype)
    shape = (sos.size // 6, *x.shape[:axis], 2, *x.shape[axis + 1 :])
    if zi.shape != shape:
        raise ValueError(f"zi has shape {zi.shape}, but these sections and signal need {shape}")
    zi, finals = zi.astype(dtype, copy=False), []
    for cascade in _sections(sos.tobytes(), sos.dtype, dtype, device):
        count = len(cascade.coefficients)
        x, final = _run(cascade, numbers(x), axis, zi[:count])
        zi = zi[count:]
        finals.append(final)
    return x, finals[0] if len(finals) == 1 else _core.concatenate(finals)


def _margin(length: int, padtype: Any, padlen: Any, taps: int) -> tuple[str, int]:
    """How a signal is extended, and by how many samples at each end."""
    if padtype not in _EXTENSIONS:
        raise ValueError(f"padtype must be 'odd', 'even', 'constant' or None, not {padtype!r}")
    pad = 0 if padtype is None else 3 * taps if padlen is None else max(operator.index(padlen), 0)
    if length <= pad:
        raise ValueError(
            f"The length of the input vector x must be greater than padlen, which is {pad}. "
            f"It is {length}; pass a smaller padlen, or check the axis"
        )
    return _EXTENSIONS[padtype], pad


def _both_ways(cascades: list[_Cascade], x: GPUArray, axis: int, extension: str, pad: int) -> Any:
    """Each cascade starts as if its first sample had always been there."""
    for backwards in (False, True):
        for cascade in cascades:
            before = pad if not backwards and cascade is cascades[0] else 0
            after = pad if backwards and cascade is cascades[-1] else 0
            margins = extension, before, after
            x = _core.filter_recursively(
                cascade.recursion, x, axis, None, None, cascade.steady, *margins, backwards
            )
    return x


def _floating(dtype: np.dtype[Any]) -> np.dtype[Any]:
    """The dtype of the steady state of coefficients."""
    return dtype if dtype.kind in "fc" else np.dtype(np.float64)


def sosfiltfilt(
    sos: Any, x: Any, axis: int = -1, padtype: Any = "odd", padlen: Any = None
) -> GPUArray:
    """Filters by second-order sections forwards and then backwards, which shifts no phase."""
    x, axis = as_signal(x, axis)
    sos = _as_sos(sos)
    dtype = _result_dtype(_floating(sos.dtype), x.dtype)
    values = sos.ravel().tolist()
    order = len(values) // 3 - min(values[2::6].count(0), values[5::6].count(0))
    margin = _margin(x.shape[axis], padtype, padlen, order + 1)
    return _both_ways(
        _sections(sos.tobytes(), sos.dtype, dtype, x.device), numbers(x), axis, *margin
    )


def filtfilt(
    b: Any,
    a: Any,
    x: Any,
    axis: int = -1,
    padtype: Any = "odd",
    padlen: Any = None,
    method: str = "pad",
    irlen: Any = None,
) -> GPUArray:
    """Filters by a ratio of polynomials forwards and then backwards, which shifts no phase."""
    if method == "gust":
        raise NotImplementedError("pygpu's filtfilt has no method 'gust'; use method='pad'")
    if method != "pad":
        raise ValueError(f"method must be 'pad' or 'gust', not {method!r}")
    x, axis = as_signal(x, axis)
    b, a = host_values(b), host_values(a)
    ratio, _ = _ratio_for(b, a, x.device, x.dtype, _floating(np.promote_types(b.dtype, a.dtype)))
    length = x.shape[axis]
    extension, pad = _margin(length, padtype, padlen, ratio.order + 1)
    if ratio.cascade:
        return _both_ways([ratio.cascade], numbers(x), axis, extension, pad)
    y = _extended(numbers(x), axis, extension, pad)
    if len(ratio.a) == 1:  # the steady state of a finite filter is that after an edge extension
        taps = device_values(ratio.b, ratio.b.dtype, x.device)
        y = _core.filter_polyphase(taps, y, axis, pad, length + pad, 1, 1, "edge")
        return _core.filter_polyphase(taps, y, axis, ratio.order, length, 1, 1, "edge", 0, True)
    steady = ratio.steady.reshape(-1, *[1] * (x.ndim - 1 - axis))
    for _ in range(2):
        y = flip(ratio.run_in_two_steps(y, axis, steady * y[along(axis, slice(1))])[0], axis)
    return y[along(axis, slice(pad, pad + length))].copy()


def _extended(x: GPUArray, axis: int, extension: str, pad: int) -> GPUArray:
    def beyond_start(x: GPUArray) -> GPUArray:
        end, image = x[along(axis, slice(1))], x[along(axis, slice(pad, 0, -1))]
        if extension == "edge":
            return broadcast_to(end, image.shape)
        return image if extension == "reflect" else 2 * end - image

    parts = beyond_start(x), x, flip(beyond_start(flip(x, axis)), axis)
    return _core.concatenate(parts, axis) if pad else x
