"""The frequencies of a transform's elements, and moving zero frequency to the centre."""

from typing import Any

import numpy as np

from pygpu import _core
from pygpu._base.arguments import as_axes, as_dtype, on_host
from pygpu._core import GPUArray, as_array


def _check_length(n: Any) -> int:
    n = on_host(n)
    if not isinstance(n, int | np.integer) or n < 0:
        raise ValueError(f"n must be an integer that is not negative, not {n!r}")
    return int(n)


def _in_units(cycles: GPUArray, n: int, d: Any, dtype: Any) -> GPUArray:
    frequencies = cycles * (1.0 / (n * d))
    if dtype is None:
        return frequencies
    if as_dtype(dtype).kind != "f":
        raise ValueError(f"frequencies need a real floating dtype, not {as_dtype(dtype)}")
    return frequencies.astype(dtype, copy=False)


def fftfreq(n: int, d: Any = 1.0, device: Any = None, *, dtype: Any = None) -> GPUArray:
    """The frequency of each element of the fft of n samples that are d apart."""
    n = _check_length(n)
    index = _core.iota(n, 1, 0, device)
    return _in_units(_core.where(index < (n + 1) // 2, index, index - n), n, d, dtype)


def rfftfreq(n: int, d: Any = 1.0, device: Any = None, *, dtype: Any = None) -> GPUArray:
    """The frequency of each element of the rfft of n samples that are d apart."""
    n = _check_length(n)
    return _in_units(_core.iota(n // 2 + 1, 1, 0, device), n, d, dtype)


def _shift(x: Any, axes: Any, direction: int) -> GPUArray:
    x = as_array(x)
    axes = as_axes(axes, x.ndim, allow_duplicate=True)
    if not axes:
        return x.copy("K")
    return _core.roll(x, [direction * (x.shape[axis] // 2) for axis in axes], axes)


def fftshift(x: Any, axes: Any = None) -> GPUArray:
    """A spectrum with zero frequency moved to the centre."""
    return _shift(x, axes, 1)


def ifftshift(x: Any, axes: Any = None) -> GPUArray:
    """The inverse of fftshift."""
    return _shift(x, axes, -1)
