"""Changing a signal's rate: by polyphase filters, by recursive ones, or through its spectrum."""

import math
import operator
from functools import lru_cache
from typing import Any

import numpy as np

from pygpu import _core
from pygpu._base.arguments import along
from pygpu._base.tables import remembered
from pygpu._core import GPUArray
from pygpu._numpy.creation import arange
from pygpu._numpy.statistics.quantiles import median
from pygpu.scipy._parameters import device_values, host_values
from pygpu.scipy._support import host_scipy
from pygpu.scipy.signal._design import designed
from pygpu.scipy.signal._lines import as_signal, coefficient_dtype, numbers
from pygpu.scipy.signal._recursive import filtfilt, lfilter, sosfilt, sosfiltfilt

__all__ = ["decimate", "resample", "resample_poly", "upfirdn"]

_BACKGROUNDS: dict[str, Any] = {
    "mean": GPUArray.mean,
    "median": median,
    "minimum": GPUArray.min,
    "maximum": GPUArray.max,
}


@lru_cache(maxsize=256)
def _tap_dtype(taps: np.dtype[Any], signal: np.dtype[Any]) -> np.dtype[Any]:
    return coefficient_dtype(np.result_type(taps, signal, np.float32), taps)


def _as_taps(h: Any, x: GPUArray, gain: int = 1) -> GPUArray:
    h = h if isinstance(h, GPUArray) else np.asarray(h)
    if h.ndim != 1 or not h.size:
        raise ValueError(f"a filter's taps must be a vector, not empty, but have shape {h.shape}")
    return device_values(h if gain == 1 else h * gain, _tap_dtype(h.dtype, x.dtype), x.device)


def upfirdn(
    h: Any,
    x: Any,
    up: int = 1,
    down: int = 1,
    axis: int = -1,
    mode: str = "constant",
    cval: Any = 0,
) -> GPUArray:
    """Puts up - 1 zeros after each sample, convolves with h, and keeps every down-th result."""
    x, axis = as_signal(x, axis)
    taps, (up, down) = _as_taps(h, x), _as_factors(int(up), int(down))
    count = max(((x.shape[axis] - 1) * up + taps.size - 1) // down + 1, 0)
    return _core.filter_polyphase(taps, numbers(x), axis, 0, count, up, down, mode.lower(), cval)


def _as_factors(up: Any, down: Any) -> tuple[int, int]:
    if up != int(up) or down != int(down) or up < 1 or down < 1:
        raise ValueError(f"up and down must be integers of at least 1, but are {up} and {down}")
    return int(up), int(down)


def _working_dtype(dtype: np.dtype[Any]) -> np.dtype[Any]:
    """That of the filters which are designed for a signal."""
    return np.dtype(dtype.char.lower() if dtype.kind in "fc" else np.float64)


@remembered
def _low_pass(size: int, rate: int, up: int, window: Any, dtype: Any, device: Any) -> GPUArray:
    taps = designed("firwin", size, 1 / rate, window=window).astype(_working_dtype(dtype))
    return _core.to_gpu((taps * up).astype(_tap_dtype(taps.dtype, dtype)), device=device)


def resample_poly(
    x: Any,
    up: int,
    down: int,
    axis: int = 0,
    window: Any = ("kaiser", 5.0),
    padtype: str = "constant",
    cval: Any = None,
) -> GPUArray:
    """Changes the rate by up / down with a low-pass filter, which `window` designs or else is."""
    x, axis = as_signal(x, axis)
    up, down = _as_factors(up, down)
    if cval is not None and padtype != "constant":
        raise ValueError(f"cval has no effect when padtype is {padtype!r}; use padtype='constant'")
    if up == down:
        return x.copy()
    common = math.gcd(up, down)
    up, down, x = up // common, down // common, numbers(x)
    if isinstance(window, (list, np.ndarray, GPUArray)):
        taps = _as_taps(window, x, up)
    else:
        rate = max(up, down)
        taps = _low_pass(20 * rate + 1, rate, up, window, x.dtype, x.device)
    rates = (taps.size - 1) // 2, -(-x.shape[axis] * up // down), up, down
    if padtype not in _BACKGROUNDS:
        return _core.filter_polyphase(taps, x, axis, *rates, padtype, 0 if cval is None else cval)
    background = _BACKGROUNDS[padtype](x, axis, keepdims=True)
    y = _core.filter_polyphase(taps, x - background, axis, *rates)
    y += background
    return y


@lru_cache(maxsize=64)
def _against_aliasing(ftype: str, q: int, n: int | None, dtype: np.dtype[Any]) -> np.ndarray:
    if ftype == "fir":
        design = designed("firwin", 1 + (20 * q if n is None else n), 1 / q, window="hamming")
    else:
        design = designed("cheby1", 8 if n is None else n, 0.05, 0.8 / q, output="sos")
    return design.astype(np.float64 if dtype == np.float16 else _working_dtype(dtype))


def decimate(
    x: Any, q: int, n: Any = None, ftype: Any = "iir", axis: int = -1, zero_phase: bool = True
) -> GPUArray:
    """Keeps every q-th sample, after a low-pass filter of order n against aliasing."""
    x, axis = as_signal(x, axis)
    q, n = operator.index(q), None if n is None else operator.index(n)
    if ftype in ("iir", "fir"):
        coefficients = _against_aliasing(ftype, q, n, x.dtype)
    else:
        ftype, coefficients = _from_system(ftype, x.dtype)
    if ftype == "fir" and zero_phase:
        return resample_poly(x, 1, q, axis, coefficients)
    if ftype == "fir":
        count = -(-x.shape[axis] // _as_factors(1, q)[1])
        return _core.filter_polyphase(_as_taps(coefficients, x), numbers(x), axis, 0, count, 1, q)
    if ftype == "iir":
        y = (sosfiltfilt if zero_phase else sosfilt)(coefficients, x, axis)
    else:
        b, a = coefficients
        y = (filtfilt if zero_phase else lfilter)(b, a, x, axis)
    return y[along(axis, slice(None, None, q))].copy()


def _from_system(system: Any, dtype: np.dtype[Any]) -> tuple[str, Any]:
    """The kind of filter that one of SciPy's dlti objects is, and its coefficients."""
    if isinstance(system, str) or not isinstance(system, host_scipy("signal", "decimate").dlti):
        raise ValueError(f"ftype must be 'iir', 'fir' or a scipy.signal.dlti, not {system!r}")
    roots, ratio = system.to_zpk(), system.to_tf()
    if not roots.poles.size:
        return "fir", ratio.num / ratio.den
    if np.iscomplex(roots.poles).any() or np.iscomplex(roots.gain):
        return "ratio", (ratio.num, ratio.den)
    sos = designed("zpk2sos", roots.zeros, roots.poles, roots.gain)
    return "iir", sos.astype(_working_dtype(dtype))


def _spectral_weights(window: Any, length: int, is_real: bool) -> np.ndarray:
    """A weight for each frequency. A real signal has only the mean of those for f and -f."""
    if callable(window):
        weights = host_values(window(np.fft.fftfreq(length)))
    elif hasattr(window, "shape"):
        weights = host_values(window)
    else:
        weights = np.fft.fftshift(designed("get_window", window, length))
    if weights.shape != (length,):
        raise ValueError(
            f"the window has shape {weights.shape}, but the signal has {length} samples"
        )
    return (weights + np.roll(weights[::-1], 1))[: length // 2 + 1] / 2 if is_real else weights


def resample(
    x: Any, num: int, t: Any = None, axis: int = 0, window: Any = None, domain: str = "time"
) -> Any:
    """Gives a periodic signal num samples, by cutting its spectrum or padding it with zeros."""
    if domain not in ("time", "freq"):
        raise ValueError(f"domain must be 'time' or 'freq', not {domain!r}")
    x, axis = as_signal(x, axis)
    length, num = x.shape[axis], operator.index(num)
    spacing, shared = length / num, min(length, num)
    is_real = domain == "time" and x.dtype.kind != "c"
    spectrum = x if domain == "freq" else (_core.rfft if is_real else _core.fft)(x, None, axis)
    column = (-1, *[1] * (x.ndim - 1 - axis))
    if window is not None:
        weights = _spectral_weights(window, length, is_real).reshape(column)
        weighted = spectrum * device_values(weights, weights.dtype, x.device)
        spectrum = weighted.astype(spectrum.dtype, copy=False) if is_real else weighted

    def band(start: int, stop: int) -> GPUArray:
        return spectrum[along(axis, slice(start, stop))]

    # At an even length the highest frequency is also its own negative. A longer signal has both.
    highest, is_shared = shared // 2, shared % 2 == 0 and num != length
    if is_real:
        spectrum = band(0, highest + 1)
        if is_shared:
            spectrum[along(axis, highest)] *= 2 if num < length else 0.5
    elif num != length:
        low, high = band(0, (shared + 1) // 2), band(length - (shared - 1) // 2, length)
        positive = band(highest, highest + is_shared)
        if num < length:
            middle = [positive + band(length - highest, length - highest + is_shared)]
        else:
            shape = (*x.shape[:axis], num - length - is_shared, *x.shape[axis + 1 :])
            middle = [positive / 2, _core.zeros(shape, low.dtype, device=x.device), positive / 2]
        spectrum = _core.concatenate((low, *middle, high), axis)
    y = (_core.irfft if is_real else _core.ifft)(spectrum * (num / length), num, axis)
    if t is None:
        return y
    t = _core.as_array(t, x.device)
    return y, t[0] + (t[1] - t[0]) * spacing * arange(num, device=x.device)
