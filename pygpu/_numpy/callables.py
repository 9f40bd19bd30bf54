"""Functions that take a function, such as vectorize and apply_along_axis, and CuPy's helpers for
code that serves more than one array library."""

import operator
import sys
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_tuple

from pygpu import _core
from pygpu._base.arguments import on_host
from pygpu._base.conversion import uploaded
from pygpu._base.transfers import fetched
from pygpu._core import GPUArray, as_array, asarray, stack
from pygpu._numpy.dtypes import isscalar
from pygpu._numpy.views import expand_dims, moveaxis, unstack

__all__ = [
    "apply_along_axis", "apply_over_axes", "fuse", "get_array_module", "piecewise", "vectorize",
]  # fmt: skip


def _fetched(value: Any) -> Any:
    """A 0-d array stays one: the function gets Python's number from it, but a scalar as it is."""
    return on_host(value) if isscalar(value) else fetched(value)


class vectorize(np.vectorize):
    """Calls a Python function for each element, as NumPy does, and so has to fetch the arguments.

    The results go back to the device. Array operations or an ElementwiseKernel are far quicker.
    """

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        named = {name: _fetched(value) for name, value in kwargs.items()}
        return uploaded(super().__call__(*map(_fetched, args), **named))


def get_array_module(*args: Any) -> Any:
    """As in CuPy: pygpu if any argument is a device array, and otherwise numpy."""
    return sys.modules["pygpu"] if any(isinstance(a, GPUArray) for a in args) else np


def fuse(function: Callable[..., Any] | None = None, /, *, kernel_name: Any = None) -> Any:
    """CuPy's decorator. It gives the function itself, whose operations fuse in any case."""
    return fuse if function is None else function


def piecewise(x: Any, condlist: Any, funclist: Any, *args: Any, **kw: Any) -> GPUArray:
    """Each function, or constant, applied where its condition holds; an extra one elsewhere."""
    x = asarray(as_array(x))
    conditions = asarray(condlist, bool)
    is_single = conditions.ndim <= min(x.ndim, 1)  # as in NumPy, a matrix is a list of its rows
    masks = [conditions] if is_single else list(unstack(conditions))
    if len(funclist) == len(masks) + 1:
        masks.append(~stack(masks).any(axis=0))
    if len(funclist) != len(masks):
        raise ValueError(f"{len(masks)} conditions need as many functions, or one more")
    result = _core.zeros_like(x)
    for mask, piece in zip(masks, funclist, strict=True):
        if not callable(piece):
            result[mask] = piece
        elif (selected := x[mask]).size:
            result[mask] = piece(selected, *args, **kw)
    return result


def apply_along_axis(func1d: Any, axis: int, arr: Any, *args: Any, **kwargs: Any) -> GPUArray:
    """A function's results for each line along an axis. One call a line is slow on a GPU."""
    lines = moveaxis(arr, operator.index(axis), -1)
    axis, outer = axis % lines.ndim, lines.shape[:-1]
    if 0 in outer:
        raise ValueError("Cannot apply_along_axis when any iteration dimensions are 0")
    result = None
    for position in np.ndindex(outer):
        value = as_array(func1d(lines[position], *args, **kwargs))
        if result is None:
            result = _core.empty(outer + value.shape, value.dtype, device=value.device)
        result[position] = value
    inner = range(value.ndim)
    return moveaxis(result, [len(outer) + i for i in inner], [axis + i for i in inner])


def apply_over_axes(func: Any, a: Any, axes: Any) -> GPUArray:
    """func(a, axis) for one axis after another, keeping the rank."""
    result = as_array(a)
    for axis in normalize_axis_tuple(axes, result.ndim, allow_duplicate=True):
        rank, result = result.ndim, func(result, axis)
        result = expand_dims(result, axis) if result.ndim == rank - 1 else result
        if result.ndim != rank:
            raise ValueError("function is not returning an array of the correct shape")
    return result
