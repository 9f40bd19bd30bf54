"""Convolution and correlation, by whichever of three methods is fastest for the shapes and dtypes.

They are *direct* sums, transforms of overlapping *blocks* along one axis, and *whole* transforms.
"""

import math
import time
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from pygpu import _core
from pygpu._base.arguments import Shape, along, as_axes, as_result, together
from pygpu._core import GPUArray
from pygpu._numpy.creation import arange
from pygpu._numpy.views import flip
from pygpu.fft import _convolution as spectral
from pygpu.scipy._parameters import device_values, host_values

__all__ = [
    "choose_conv_method", "convolve", "convolve2d", "correlate", "correlate2d", "correlation_lags",
    "fftconvolve", "oaconvolve",
]  # fmt: skip

_BOUNDARIES = {
    "fill": "constant", "pad": "constant", "wrap": "wrap", "circular": "wrap",
    "symm": "reflect", "symmetric": "reflect",
}  # fmt: skip

# Microseconds on a large GPU, for float32. They are constants so that each GPU gives the same bits.
_PASS = 2e-6  # to read and write an element
_TERM = 4.4e-8  # of a direct sum, on a busy GPU
_SERIAL_TERM = 3e-2  # of one thread's sum
_WHOLE_CALL, _BLOCKS_CALL, _CUFFT_CALLS = 20, 60, 60
_LONGEST_FUSED = 8192  # samples that are transformed within one kernel
_MOST_IN_TEAMS = 1 << 14  # results of two vectors, of which each is then shared among threads
# Transforms in float64 round to exact integers if the product of the arrays' norms is below this.
_EXACT_NORMS = 2**46


class _Plan(NamedTuple):
    dtype: np.dtype[Any]
    axes: Shape  # along which both arrays are longer than one
    starts: Shape  # of the result, within the full convolution
    shape: Shape
    is_swapped: bool  # the first array is the smaller one, the kernel
    before: Shape  # how far the kernel reaches back from each result
    in_teams: bool
    block: int  # the length of one, or 0 for whole transforms
    direct_time: float
    transform_time: float


def _check_mode(mode: Any) -> None:
    if mode not in ("full", "same", "valid"):
        raise ValueError(f"mode must be 'full', 'same' or 'valid', not {mode!r}")


def _check_ranks(first: Shape, second: Shape) -> None:
    if len(first) != len(second):
        raise ValueError(
            f"in1 and in2 should have the same dimensionality, but have shapes {first} and "
            f"{second}; add axes of length one with None"
        )


def _block_length(taps: int, is_last_axis: bool) -> int:
    """Long enough that little of each block is overlap, or 0 if no such transform fuses."""
    longest = _LONGEST_FUSED if is_last_axis else _LONGEST_FUSED // 4
    length = min(max(1 << (8 * taps).bit_length(), 512), longest // 2)
    return length if 3 * taps <= length else longest if 4 * taps <= 3 * longest else 0


def _width(dtype: np.dtype[Any]) -> float:
    """The size of what is computed with, in floats."""
    return max(dtype.itemsize / 4, 1) if dtype.kind in "fc" else 2


def _direct_estimate(
    signal: Shape, kernel: Shape, shape: Shape, axes: Shape, dtype: Any
) -> tuple[float, bool]:
    """The time of direct sums, and whether teams of threads should share each."""
    if any(min(signal[i], kernel[i]) > 1 for i in range(len(shape)) if i not in axes):
        return math.inf, False  # each line has a kernel of its own
    size, terms = math.prod(shape), math.prod(kernel)
    term = _TERM * _width(dtype) * {"f": 1, "c": 2}.get(dtype.kind, 3)
    if len(shape) == 1 and size <= min(_MOST_IN_TEAMS, 16 * terms):
        return terms * max(size * 16 * term, _SERIAL_TERM / 600), True  # two loads for each term
    return size * (terms * term + _PASS * _width(dtype)) + terms * _SERIAL_TERM, False


def _transform_estimate(
    signal: Shape, kernel: Shape, shape: Shape, axes: Shape, lengths: Shape, dtype: Any
) -> tuple[float, int]:
    """The time of the faster way to use transforms, and its length of a block or 0."""
    others = [i for i in range(len(shape)) if i not in axes]
    one_pass = math.prod(shape[i] for i in others) * _PASS * _width(dtype)
    whole = _WHOLE_CALL + 3 * len(axes) * math.prod(lengths) * one_pass
    if max(lengths, default=0) > _LONGEST_FUSED:
        whole += _CUFFT_CALLS + 5 * math.prod(lengths) * one_pass
    if len(axes) != 1 or any(max(kernel[i], shape[i]) > signal[i] for i in others):
        return whole, 0
    (axis,) = axes
    block = _block_length(kernel[axis], math.prod(shape[axis + 1 :]) == 1)
    if not block or min(signal[axis], shape[axis]) <= _LONGEST_FUSED:
        return whole, 0
    blocks = _BLOCKS_CALL + 1.7 * shape[axis] * one_pass * block / (block - kernel[axis])
    return min((whole, 0), (blocks, block))


@lru_cache(maxsize=256)
def _plan(first: Shape, second: Shape, dtypes: Any, mode: str, axes: Any, is_exact: bool) -> _Plan:
    """With is_exact it is for convolve and its kin, which keep integers and broadcast no axis."""
    _check_mode(mode)
    dtype = np.result_type(*dtypes) if is_exact else spectral.spectral_dtype(*dtypes)
    excess = [n - m for n, m in zip(first, second, strict=True)]
    if is_exact and mode == "valid" and min(excess) < 0 < max(excess):
        raise ValueError(
            f"mode 'valid' needs one array to be at least as large as the other in every "
            f"dimension, but the shapes are {first} and {second}"
        )
    if axes == ():
        raise ValueError("when provided, axes cannot be empty; pass None for all")
    axes = as_axes(axes, len(first))
    axes, lengths, window = spectral.geometry(first, second, axes, mode, dtype.kind != "c")
    starts = tuple(part.start or 0 for part in window)
    ends = [part.stop or max(n, m) for part, n, m in zip(window, first, second, strict=True)]
    shape = tuple(end - start for start, end in zip(starts, ends, strict=True))
    is_swapped = math.prod(first) < math.prod(second)
    signal, kernel = (second, first) if is_swapped else (first, second)
    before = tuple(m - 1 - start for m, start in zip(kernel, starts, strict=True))
    direct_time, in_teams = _direct_estimate(signal, kernel, shape, axes, dtype)
    transform_time, block = _transform_estimate(signal, kernel, shape, axes, lengths, dtype)
    return _Plan(
        dtype, axes, starts, shape, is_swapped, before, in_teams, block, direct_time, transform_time
    )


def _operands(in1: Any, in2: Any) -> tuple[GPUArray, Any]:
    """The second stays on the host if it is there, as it is most often a small kernel."""
    b: Any
    if type(in2) in (np.ndarray, list, tuple):
        a, b = _core.as_array(in1), np.asarray(in2)
    else:
        a, b = together(in1, in2)
    _check_ranks(a.shape, b.shape)
    return a, b


def _by_direct_sums(plan: _Plan, a: GPUArray, b: Any, mirrors: bool) -> GPUArray:
    if plan.in_teams:
        taps = device_values(b[::-1] if mirrors else b, plan.dtype, a.device)
        return _core.correlate(a.astype(plan.dtype, copy=False), taps, -plan.before[0], *plan.shape)
    return _core.correlate_window(a, b, plan.before, plan.dtype, "constant", 0, plan.shape, mirrors)


def _by_blocks(plan: _Plan, a: GPUArray, b: GPUArray) -> GPUArray:
    """Overlap-save. Blocks within the signal are read where they lie, and the rest from a copy."""
    (axis,), length = plan.axes, plan.block
    start, count, samples = plan.starts[axis], plan.shape[axis], a.shape[axis]
    step = (length - b.shape[axis] + 1) // 8 * 8  # so that each block is aligned like the first
    overlap, is_real = length - step, a.dtype.kind != "c" and b.dtype.kind != "c"
    forward = _core.rfft if is_real else _core.fft
    response = forward(b, length, axis)[along(axis, None)]
    out = _core.empty(plan.shape, spectral.spectral_dtype(a.dtype, b.dtype), device=a.device)

    def as_blocks(x: GPUArray, blocks: int, size: int) -> GPUArray:
        shape, strides = list(x.shape), list(x.strides)
        shape[axis : axis + 1] = blocks, size
        strides.insert(axis, step * strides[axis])
        return _core.strided(x, shape, strides)

    def fill(first: int, blocks: int) -> None:
        low, high = start + first - overlap, start + first + blocks * step
        source = a[along(axis, slice(max(low, 0), high))]
        if low < 0 or high > samples:
            widths = [(0, 0)] * a.ndim
            widths[axis] = max(-low, 0), max(high - samples, 0)
            source = _core.pad(source, widths)
        spectra = forward(as_blocks(source, blocks, length), None, axis + 1) * response
        circular = _core.scaled_transform(
            spectra, (axis + 1,), True, 1 / length, (length,), overwrite_x=True, to_real=is_real
        )
        target = as_blocks(out[along(axis, slice(first, None))], blocks, step)
        target[...] = circular[along(axis + 1, slice(overlap, None))]

    head = max(-((start - overlap) // step), 0)
    body = max(min(count, samples - start) // step - head, 0)
    tail = -(-count // step) - head - body  # it ends with the result, and so overlaps the body
    for first, blocks in ((head * step, body), (0, head), (count - tail * step, tail)):
        if blocks:
            fill(first, blocks)
            _core.flush()  # the device need not wait for the rest to be recorded
    return out


def _compute(plan: _Plan, a: GPUArray, b: Any, mode: str, correlates: bool, is_direct: bool) -> Any:
    if correlates and b.dtype.kind == "c":
        b = b.conj()
    if is_direct and not plan.is_swapped:
        return _by_direct_sums(plan, a, b, not correlates)
    b = device_values(b, b.dtype.newbyteorder("="), a.device)
    b = flip(b) if correlates else b
    if is_direct:
        return _by_direct_sums(plan, b, a, True)
    precision = np.float64 if plan.dtype.kind in "biu" else spectral.spectral_dtype(plan.dtype)
    real = np.finfo(precision).dtype
    a, b = (x.astype(precision if x.dtype.kind == "c" else real, copy=False) for x in (a, b))
    if plan.block:
        result = _by_blocks(plan, *((b, a) if plan.is_swapped else (a, b)))
    else:
        axes = [i for i in range(a.ndim) if i in plan.axes or 1 in (a.shape[i], b.shape[i])]
        result = spectral.convolve(a, b, mode, axes)
    if plan.dtype.kind in "biu":  # through int64, so that they wrap as direct sums do
        result = _core.rint(result).astype(np.int64)
    return result.astype(plan.dtype, copy=False)


def _largest(x: Any, may_wait: bool) -> float:
    """A bound on the size of an array's integers."""
    if x.dtype.kind == "b":
        return 1
    return max(-float(x.min()), float(x.max())) if may_wait else 256.0**x.itemsize


def _prefers_direct(plan: _Plan, a: GPUArray, b: Any) -> bool:
    if plan.direct_time <= plan.transform_time or plan.dtype.kind in "fc":
        return plan.direct_time <= plan.transform_time
    # Wide integers most often hold small values. Finding that out is worth a wait for a long sum.
    limit = _EXACT_NORMS / math.sqrt(a.size * b.size)
    if _largest(a, False) * _largest(b, False) < limit:
        return False
    is_long = plan.direct_time > 2 * plan.transform_time + 500
    return not (is_long and _largest(a, True) * _largest(b, True) < limit)


def _exact_plan(a: GPUArray, b: Any, mode: str) -> _Plan:
    if not (a.size and b.size):
        raise ValueError(f"neither array may be empty, but the shapes are {a.shape} and {b.shape}")
    return _plan(a.shape, b.shape, (a.dtype, b.dtype), mode, None, True)


def _convolve(in1: Any, in2: Any, mode: str, method: str, correlates: bool) -> GPUArray:
    if method not in ("auto", "direct", "fft"):
        raise ValueError(f"method must be 'auto', 'direct' or 'fft', not {method!r}")
    a, b = _operands(in1, in2)
    if not a.ndim:
        return as_result(a * (b.conj() if correlates else b))
    plan = _exact_plan(a, b, mode)
    return _compute(plan, a, b, mode, correlates, method == "direct" or _prefers_direct(plan, a, b))


def convolve(in1: Any, in2: Any, mode: str = "full", method: str = "auto") -> GPUArray:
    """The convolution of two arrays. Method 'fft' allows transforms, as 'auto' does."""
    return _convolve(in1, in2, mode, method, False)


def correlate(in1: Any, in2: Any, mode: str = "full", method: str = "auto") -> GPUArray:
    """The sums of in1[i + lag] * conj(in2[i]), at the lags that correlation_lags gives."""
    return _convolve(in1, in2, mode, method, True)


def fftconvolve(in1: Any, in2: Any, mode: str = "full", axes: Any = None) -> GPUArray:
    """The convolution in floating point over some axes, all by default; the others broadcast."""
    a, b = _operands(in1, in2)
    if not a.ndim:
        return as_result(a * b)
    if not (a.size and b.size):
        return _core.empty(0, np.float64, device=a.device)
    if not (axes is None or type(axes) is int):
        axes = tuple(np.ravel(axes).tolist())
    plan = _plan(a.shape, b.shape, (a.dtype, b.dtype), mode, axes, False)
    if not plan.axes:  # nothing is summed, and so SciPy keeps the dtype of the product
        return (a * b)[tuple(slice(i, i + n) for i, n in zip(plan.starts, plan.shape, strict=True))]
    return _compute(plan, a, b, mode, False, plan.direct_time <= plan.transform_time)


def oaconvolve(in1: Any, in2: Any, mode: str = "full", axes: Any = None) -> GPUArray:
    """The same as fftconvolve, which works in blocks wherever that is faster."""
    return fftconvolve(in1, in2, mode, axes)


def choose_conv_method(in1: Any, in2: Any, mode: str = "full", measure: bool = False) -> Any:
    """'direct' or 'fft', whichever convolve would use. With measure, also the seconds of each."""
    a, b = _operands(in1, in2)
    plan = _exact_plan(a, b, mode) if a.ndim else None
    if not measure:
        return "fft" if plan and not _prefers_direct(plan, a, b) else "direct"
    times = {}
    for method in ("fft", "direct") * 3:  # the first calls compile
        start = time.perf_counter()
        result = _compute(plan, a, b, mode, False, method == "direct") if plan else a * b
        _core.synchronize()
        times[method] = time.perf_counter() - start
        del result
    return min(times, key=times.__getitem__), times


def _filter_image(in1: Any, in2: Any, mode: str, boundary: str, fill: Any, correlates: bool) -> Any:
    a, b = _operands(in1, in2)
    if a.ndim != 2:
        raise ValueError(f"both inputs must be 2-D arrays, but have shapes {a.shape} and {b.shape}")
    if boundary not in _BOUNDARIES:
        raise ValueError(f"boundary must be 'fill', 'wrap' or 'symm', not {boundary!r}")
    plan = _exact_plan(a, b, mode)
    if type(fill) not in (int, float):
        fill = _as_fill(fill, plan.dtype)
    if mode == "valid" and plan.is_swapped:
        result = _filter_image(_core.as_array(b, a.device), a, mode, boundary, fill, correlates)
        return flip(result) if correlates else result
    # In mode 'same', SciPy centres a kernel of even size on the same element for both functions.
    rows, columns = b.shape
    if mode == "same" and correlates:
        before = (rows - 1) // 2, (columns - 1) // 2
    else:
        before = rows - 1 - plan.starts[0], columns - 1 - plan.starts[1]
    b = b.conj() if correlates and b.dtype.kind == "c" else b
    return _core.correlate_window(
        a, b, before, plan.dtype, _BOUNDARIES[boundary], fill, plan.shape, not correlates
    )


def _as_fill(value: Any, dtype: np.dtype[Any]) -> Any:
    fill = host_values(value)
    if fill.size != 1 or (fill.dtype.kind == "c" and dtype.kind != "c"):
        raise ValueError(f"fillvalue must be one number that {dtype} can hold, not {value!r}")
    return fill.item()


def convolve2d(
    in1: Any, in2: Any, mode: str = "full", boundary: str = "fill", fillvalue: Any = 0
) -> GPUArray:
    """The convolution of two matrices by direct sums, with a rule for what lies beyond in1."""
    return _filter_image(in1, in2, mode, boundary, fillvalue, False)


def correlate2d(
    in1: Any, in2: Any, mode: str = "full", boundary: str = "fill", fillvalue: Any = 0
) -> GPUArray:
    """The correlation of two matrices by direct sums, with a rule for what lies beyond in1."""
    return _filter_image(in1, in2, mode, boundary, fillvalue, True)


def correlation_lags(in1_len: int, in2_len: int, mode: str = "full") -> GPUArray:
    """The lag of each element that correlate gives for vectors of these lengths."""
    _check_mode(mode)
    if mode == "full":
        return arange(1 - in2_len, in1_len)
    if mode == "valid":
        return arange(min(in1_len - in2_len, 0), max(in1_len - in2_len, 0) + 1)
    first = (in1_len + in2_len - 1) // 2 - in1_len // 2 + 1 - in2_len
    return arange(first, first + in1_len)
