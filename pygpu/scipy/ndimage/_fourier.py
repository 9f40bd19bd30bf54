"""Filters that multiply a spectrum. The product shares a kernel with the transforms around it."""

import math
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_index

from pygpu import _core
from pygpu._base.tables import remembered
from pygpu._core import GPUArray
from pygpu.scipy.ndimage._arguments import as_image, delivered, destination, dtype_of, for_each_axis
from pygpu.special import j1

__all__ = ["fourier_ellipsoid", "fourier_gaussian", "fourier_shift", "fourier_uniform"]

# A function of pi times the frequency times an axis's parameter.
_Response = Callable[[GPUArray], GPUArray]


def _gaussian(phase: GPUArray) -> GPUArray:
    return _core.exp(-2 * phase * phase)


def _box(phase: GPUArray) -> GPUArray:
    return _core.where(phase == 0, 1, _core.sin(phase) / phase)


def _disc(phase: GPUArray) -> GPUArray:
    return _core.where(phase == 0, 1, 2 * j1(phase) / phase)


def _ball(phase: GPUArray) -> GPUArray:
    return _core.where(phase == 0, 1, 3 * (_core.sin(phase) - phase * _core.cos(phase)) / phase**3)


def _delay(phase: GPUArray) -> GPUArray:
    return _core.exp(-2j * phase)


@remembered
def _along_axis(
    length: int, n: int, parameter: float, response: _Response, following: int, is_single: bool,
    device: Any,
) -> GPUArray:  # fmt: skip
    """The response along an axis. If n is not negative, it has half the spectrum of n samples."""
    k = _core.iota((length, *[1] * following), (1, *[0] * following), 0, device)
    if n < 0:
        k, n = _core.where(k < (length + 1) // 2, k, k - length), length
    values = response(k * (math.pi * parameter) / n)
    if response is _box and parameter <= 0:  # to SciPy, such a box is the whole axis
        values = values * (k == 0)
    return values.astype("F" if values.dtype.kind == "c" else "f") if is_single else values


def _factors(
    x: GPUArray, parameters: Any, n: int, axis: int, response: _Response, is_single: bool
) -> Iterator[GPUArray]:
    axis = normalize_axis_index(axis, x.ndim)
    for i, parameter in enumerate(for_each_axis(parameters, x.ndim)):
        if x.shape[i] > 1:
            options = float(parameter), response, x.ndim - 1 - i, is_single, x.device
            yield _along_axis(x.shape[i], int(n) if i == axis else -1, *options)


def _target(x: GPUArray, output: Any, allowed: str) -> Any:
    """`allowed` are the dtypes that a result may have. The first is for any other input."""
    default = x.dtype if x.dtype.char in allowed else np.dtype(allowed[0])
    target = destination(output, default, x.shape)
    dtype = dtype_of(target)
    if dtype.char not in allowed or (x.dtype.kind == "c" and dtype.kind != "c"):
        raise RuntimeError(f"output type {dtype} is not supported here; use {default}")
    return target


def _separable(
    input: Any, parameters: Any, n: int, axis: int, output: Any, response: _Response, allowed: str
) -> Any:
    result = x = as_image(input)
    target = _target(x, output, allowed)
    for factor in _factors(x, parameters, n, axis, response, dtype_of(target).char in "fF"):
        result = result * factor
    return delivered(x.copy() if result is x else result, target)


def fourier_gaussian(
    input: Any, sigma: Any, n: int = -1, axis: int = -1, output: Any = None
) -> Any:
    """A spectrum times that of a Gaussian. With n, it is from an rfft of n samples along axis."""
    return _separable(input, sigma, n, axis, output, _gaussian, "dfFD")


def fourier_uniform(input: Any, size: Any, n: int = -1, axis: int = -1, output: Any = None) -> Any:
    """A spectrum times that of a box. With n, it is from an rfft of n samples along axis."""
    return _separable(input, size, n, axis, output, _box, "dfFD")


def fourier_shift(input: Any, shift: Any, n: int = -1, axis: int = -1, output: Any = None) -> Any:
    """The spectrum of a shifted image. With n, it is from an rfft of n samples along axis."""
    return _separable(input, shift, n, axis, output, _delay, "DF")


def fourier_ellipsoid(
    input: Any, size: Any, n: int = -1, axis: int = -1, output: Any = None
) -> Any:
    """A spectrum times that of an ellipsoid. With n, it is from an rfft of n samples along axis."""
    x = as_image(input)
    if x.ndim > 3:
        raise NotImplementedError(f"an ellipsoid has up to 3 axes, but the input has {x.ndim}")
    target = _target(x, output, "dfFD")
    squares = sum(_factors(x, size, n, axis, _core.square, False), _core.zeros((), device=x.device))
    response = (_box, _disc, _ball)[x.ndim - 1](_core.sqrt(squares))
    return delivered(x * response.astype(dtype_of(target).char.lower(), copy=False), target)
