"""Smoothing by local polynomials, statistics and ranks, on ndimage's filters."""

import math
import operator
import warnings
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_index
from numpy.polynomial import legendre

from pygpu import _core
from pygpu._base.arguments import as_operand, on_host
from pygpu._base.tables import remembered
from pygpu._core import GPUArray, as_array
from pygpu.scipy.ndimage._linear import convolve1d, uniform_filter
from pygpu.scipy.ndimage._ranks import median_filter, rank_filter

__all__ = ["medfilt", "medfilt2d", "order_filter", "savgol_filter", "wiener"]


@lru_cache(maxsize=32)
def _polynomial_fit(length: int, order: int, deriv: int, delta: float) -> tuple[np.ndarray, ...]:
    """The filter's weights, and for the ends two matrices: from a window to its best polynomial,
    and from that to its derivative at each sample. Legendre's basis keeps long windows accurate."""
    half = max(length - 1, 1) / 2
    places = np.append(np.arange(length) - (length - 1) / 2, 0) / half  # and then the centre
    fit = np.linalg.pinv(legendre.legvander(places[:-1], order))
    derivatives = legendre.legder(np.eye(order + 1), deriv, 1 / (half * delta))
    values = legendre.legval(places, derivatives).T
    return (values[-1] @ fit)[::-1].copy(), fit, values[:-1]


@lru_cache(maxsize=32)
def _weights_and_gain(*polynomial: Any) -> tuple[np.ndarray, float]:
    """convolve1d takes weights for equal if they differ by less than 2e-16, as those of a
    derivative do if delta is large. So it gets them near one, and its result is scaled."""
    weights = _polynomial_fit(*polynomial)[0]
    largest = float(abs(weights).max())
    return (weights / largest, largest) if 0 < largest < 1e-8 else (weights, 1.0)


@remembered
def _fit_for_ends(size: int, polynomial: tuple[Any, ...], device: Any) -> tuple[GPUArray, GPUArray]:
    _, fit, values = _polynomial_fit(*polynomial)
    half = len(values) // 2
    return as_array(fit, device), as_array(np.stack([values[:half], values[-half:]]), device)


def _ends(x: GPUArray, length: int) -> GPUArray:
    """A view of so many of the first and of the last elements along the last axis, as two rows."""
    *outer, stride = x.strides
    strides = *outer, (x.shape[-1] - length) * stride, stride
    return _core.strided(x, (*x.shape[:-1], 2, length), strides)


def savgol_filter(
    x: Any, window_length: int, polyorder: int, deriv: int = 0, delta: Any = 1.0, axis: int = -1,
    mode: str = "interp", cval: Any = 0.0,
) -> GPUArray:  # fmt: skip
    """At each sample, the value or a derivative of the polynomial that best fits its window."""
    modes = "mirror", "constant", "nearest", "wrap", "interp"
    if mode not in modes:
        raise ValueError(f"mode must be one of {modes}, not {mode!r}")
    length, order = int(window_length), operator.index(polyorder)
    if not 0 <= order < length:
        raise ValueError(f"polyorder must be less than window_length, {length}, but is {order}")
    x = as_array(x)
    x = x if x.dtype.char == "f" else x.astype(np.float64, copy=False)
    polynomial = length, order, operator.index(deriv), float(delta)
    weights, gain = _weights_and_gain(*polynomial)
    y = convolve1d(x, weights, axis, None, "constant" if mode == "interp" else mode, cval)
    y = y if gain == 1 else y * gain
    if mode != "interp":
        return y
    axis = normalize_axis_index(axis, x.ndim)
    if length > x.shape[axis]:
        raise ValueError(
            "if mode is 'interp', window_length must be less than or equal to the size of x, "
            f"{x.shape[axis]}, but is {length}"
        )
    if length > 1 and x.size:
        fit, values = _fit_for_ends(length * (order + 1), polynomial, x.device)
        terms = (_ends(x.swapaxes(axis, -1), length)[..., None, :] * fit).sum(-1)
        _ends(y.swapaxes(axis, -1), length // 2)[...] = (terms[..., None, :] * values).sum(-1)
    return y


def _sizes(given: Any, rank: int) -> tuple[int, ...]:
    if given is None or type(given) is int:
        return (3 if given is None else given,) * rank
    sizes = np.asarray(on_host(given))
    if sizes.shape not in ((), (rank,)) or (sizes % 1).any():
        raise ValueError(f"a window's size must be one integer, or {rank}, but is {given}")
    return tuple(map(int, np.broadcast_to(sizes, rank)))


def wiener(im: Any, mysize: Any = None, noise: Any = None) -> GPUArray:
    """Pulls each element towards its window's mean, the more so the less the window varies."""
    x = as_array(im)
    sizes, dtype = _sizes(mysize, x.ndim), np.promote_types(x.dtype, np.float64)
    if min(sizes, default=1) < 1:
        raise ValueError(f"mysize must be positive, but is {mysize}")
    mean = uniform_filter(x if x.dtype.char != "e" else x.astype("f"), sizes, dtype, "constant")
    variance = uniform_filter(_core.square(x, dtype=dtype), sizes, None, "constant") - mean * mean
    noise = variance.mean() if noise is None else as_operand(noise)
    return _core.where(variance < noise, mean, (x - mean) * (1 - noise / variance) + mean)


def _check_for_ranks(x: GPUArray, sizes: tuple[int, ...], function: str) -> None:
    if x.dtype.kind not in "iu" and x.dtype.char not in "fd":
        raise ValueError(f"dtype={x.dtype} is not supported by {function}; cast it to float32")
    if math.prod(size % 2 for size in sizes) != 1:
        raise ValueError(f"each dimension of {function}'s window should be odd, but it is {sizes}")


def order_filter(a: Any, domain: Any, rank: int) -> GPUArray:
    """The element of this rank among those that `domain` picks around each, with zeros outside."""
    a = as_array(a)
    _check_for_ranks(a, np.shape(domain), "order_filter")
    return rank_filter(a, rank, footprint=domain, mode="constant")


def medfilt(volume: Any, kernel_size: Any = None) -> GPUArray:
    """The median of a window around each element, with zeros outside the array."""
    x = as_array(volume)
    x = x if x.ndim else x.reshape(1)
    sizes = _sizes(kernel_size, x.ndim)
    _check_for_ranks(x, sizes, "medfilt")
    if any(map(operator.gt, sizes, x.shape)):
        warnings.warn(
            "kernel_size exceeds volume extent: the volume will be zero-padded.", stacklevel=2
        )
    return median_filter(x, sizes, mode="constant")


def medfilt2d(input: Any, kernel_size: Any = 3) -> GPUArray:
    """medfilt of an image."""
    x = as_array(input)
    if x.dtype.char not in "Bfd":  # SciPy leaves these to medfilt, in any number of dimensions
        return medfilt(x, kernel_size)
    if x.ndim != 2:
        raise ValueError(f"medfilt2d takes a 2-D array, not one of shape {x.shape}; use medfilt")
    sizes = _sizes(kernel_size, 2)
    _check_for_ranks(x, sizes, "medfilt2d")
    return median_filter(x, sizes, mode="constant")
