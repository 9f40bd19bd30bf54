"""Convolution and correlation in any number of dimensions, as a product of spectra."""

import math
import operator
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from pygpu import _core
from pygpu._base.arguments import Shape, as_axes, together
from pygpu._core import GPUArray
from pygpu._numpy.math.complex_numbers import conjugated
from pygpu._numpy.views import flip

_MODES = ("full", "same", "valid", "circular")


def next_fast_len(target: int, real: bool = False) -> int:
    """The first length from target on whose prime factors are 2, 3, 5 and 7, the fastest kind.

    With real, it is also even, which lets a real transform work on half as many complex numbers.
    """
    target = operator.index(target)
    if target < 0:
        raise ValueError(f"the length must not be negative, but is {target}")
    if target <= 2:
        return target
    factors = [2 if real else 1]
    for prime in (3, 5, 7):
        for factor in factors:  # it grows meanwhile, so every power is reached
            if factor < target:
                factors.append(factor * prime)
    return min(factor << ((target - 1) // factor).bit_length() for factor in factors)


class _Geometry(NamedTuple):
    axes: Shape  # that are transformed
    lengths: Shape
    window: tuple[slice, ...]  # the result's part of the circular convolution


def _window(n: int, m: int, mode: str) -> slice:
    """Where the result lies in the full convolution of n elements with m."""
    if mode == "same":
        return slice((m - 1) // 2, (m - 1) // 2 + n)
    if mode == "valid":
        return slice(min(n, m) - 1, max(n, m))
    return slice(0, n + m - 1 if mode == "full" else max(n, m))


@lru_cache(maxsize=256)
def geometry(first: Shape, second: Shape, axes: Shape, mode: str, real: bool) -> _Geometry:
    for axis, (n, m) in enumerate(zip(first, second, strict=True)):
        if axis not in axes and n != m and 1 not in (n, m):
            raise ValueError(
                f"shapes {first} and {second} do not broadcast along axis {axis}, "
                "which is not among the axes to convolve"
            )
    window = [slice(None)] * len(first)
    for axis, (n, m) in enumerate(zip(first, second, strict=True)):
        if axis in axes or (mode == "same" and n < m):  # which has the first shape on every axis
            window[axis] = _window(n, m, mode)
    # Convolving with one element is a product, which broadcasting does.
    axes = tuple(axis for axis in axes if first[axis] > 1 and second[axis] > 1)
    excess = [first[axis] - second[axis] for axis in axes] or [0]
    if mode == "valid" and min(excess) < 0 < max(excess):
        raise ValueError(
            f"mode 'valid' needs one array to be at least as large as the other along every axis, "
            f"but the shapes are {first} and {second}"
        )
    lengths = []
    for axis in axes:
        # The end may wrap around, as long as it stops short of the window.
        needed = first[axis] + second[axis] - 1 - window[axis].start
        fast = next_fast_len(needed, real and axis == axes[-1])
        lengths.append(window[axis].stop if mode == "circular" else fast)
    return _Geometry(axes, tuple(lengths), tuple(window))


def _in_one_precision(a: GPUArray, b: GPUArray) -> list[GPUArray]:
    """Transforms keep single precision, so it is widened if the other array has more."""
    single = [x.dtype.char in "efF" for x in (a, b)]
    return [
        x.astype(np.promote_types(x.dtype, np.float64)) if narrow and not all(single) else x
        for x, narrow in zip((a, b), single, strict=True)
    ]


def _filter(in1: Any, in2: Any, mode: str, axes: Any, correlating: bool) -> GPUArray:
    if mode not in _MODES:
        raise ValueError(f"mode must be one of {_MODES}, not {mode!r}")
    a, b = _in_one_precision(*together(in1, in2))
    if a.ndim != b.ndim:
        raise ValueError(
            f"the arrays need the same number of axes, but have shapes {a.shape} and {b.shape}; "
            "add axes of length one with None"
        )
    real = a.dtype.kind != "c" and b.dtype.kind != "c"
    # The halved axis is the last listed, and is best the fastest in memory.
    strides = a.strides
    axes = tuple(sorted(as_axes(axes, a.ndim), key=lambda axis: -abs(strides[axis])))
    if a.size == 0 or b.size == 0:
        return _core.empty(0, spectral_dtype(a.dtype, b.dtype), device=a.device)
    transformed, lengths, window = geometry(a.shape, b.shape, axes, mode, real)
    # Correlating is convolving with the mirrored conjugate. Conjugating the spectrum does both,
    # around index zero, which is where a circular correlation wants it.
    conjugating = correlating and mode == "circular" and bool(transformed)
    if correlating and mode == "circular":
        for axis in set(axes).difference(transformed):
            b = _core.roll(flip(b, axis), 1, axis) if b.shape[axis] > 1 else b
    elif correlating:
        b = flip(b, axes)
    if correlating and not conjugating:
        b = conjugated(b)
    axes = transformed
    if not axes:
        return _core.multiply(a, b, dtype=spectral_dtype(a.dtype, b.dtype))[(*window, ...)]

    forward = _core.rfftn if real else _core.fftn
    product, factor = forward(a, lengths, axes), forward(b, lengths, axes)
    if conjugating:
        _core.conjugate(factor, out=factor)
    fits = all(map(operator.ge, product.shape, factor.shape))
    product = _core.multiply(product, factor, out=product if fits else None)
    del factor  # so that the conjugate is never stored, and its block is free for the result
    result = _core.scaled_transform(
        product, axes, True, 1 / math.prod(lengths), lengths, overwrite_x=True, to_real=real
    )
    del product
    part = result[window]
    return result if part.size == result.size else part.copy("K")


def spectral_dtype(*dtypes: np.dtype[Any]) -> np.dtype[Any]:
    """The dtype of a convolution by transforms."""
    return np.result_type(np.float32, *(np.result_type(dtype, 1.0) for dtype in dtypes))


def convolve(in1: Any, in2: Any, mode: str = "full", axes: Any = None) -> GPUArray:
    """The convolution of two arrays over some axes, all by default; the others broadcast.

    Modes "full", "same" and "valid" are those of scipy.signal.fftconvolve. Mode "circular" wraps
    around the longer array, with in2's first element as its origin.
    """
    return _filter(in1, in2, mode, axes, correlating=False)


def correlate(in1: Any, in2: Any, mode: str = "full", axes: Any = None) -> GPUArray:
    """The sums of in1[i + lag] * conj(in2[i]), with convolve's modes and axes.

    The lags are those of scipy.signal.correlate. In mode "circular", the lag is the index.
    """
    return _filter(in1, in2, mode, axes, correlating=True)
