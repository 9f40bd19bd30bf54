"""The arguments and results that NumPy's functions have in common: arrays, dtypes, axes and out."""

import operator
from collections.abc import Callable, Iterator
from typing import Any, TypeVar

import numpy as np
from numpy.lib.array_utils import normalize_axis_index, normalize_axis_tuple

from pygpu import _core
from pygpu._base.transfers import fetched
from pygpu._core import GPUArray, as_array

Function = TypeVar("Function", bound=Callable[..., Any])
Shape = tuple[int, ...]


def as_operand(value: Any) -> Any:
    """A device array, but Python's numbers stay as they are and so give way in promotion."""
    return value if type(value) in (int, float, complex) else as_array(value)


def as_inexact(value: Any) -> GPUArray:
    """A device array, in float64 unless it holds floats or complex numbers already."""
    a = as_array(value)
    return a if a.dtype.kind in "fc" else a.astype(np.float64)


def as_result(a: GPUArray) -> GPUArray:
    """Marks a new 0-d array as what NumPy would give as a scalar."""
    a._is_scalar = a.ndim == 0
    return a


def on_host(value: Any) -> Any:
    """A device array as a NumPy array, or as a NumPy scalar if it is 0-d; anything else itself."""
    return value.get()[()] if isinstance(value, GPUArray) else value


def sole_output(out: Any) -> Any:
    """The array or None in a ufunc's `out`, which NumPy passes on as a tuple."""
    return out[0] if isinstance(out, tuple) and len(out) == 1 else None if out is ... else out


def deliver(result: GPUArray, out: Any, casting: Any = "same_kind") -> Any:
    """A new result, or `out` with its values. `out` may be on the host."""
    if out is None:
        return as_result(result)
    if not isinstance(out, GPUArray | np.ndarray):
        raise TypeError(f"out must be an array, not {type(out).__name__}")
    if out.shape != result.shape:
        raise ValueError(f"out has shape {out.shape}, but the result has {result.shape}")
    out[...] = result.astype(out.dtype, casting=casting, copy=False)
    return out


def update_host(function: Callable[..., None], target: Any, *args: Any) -> None:
    """NumPy's function writes to NumPy's array, which leaves its other elements alone."""
    if not isinstance(target, np.ndarray):
        raise TypeError(f"the target must be an array, not {type(target).__name__}")
    function(target, *map(fetched, args))


def iterate_rows(self: GPUArray) -> Iterator[Any]:
    return map(self.__getitem__, range(len(self)))


def together(*values: Any) -> list[GPUArray]:
    """Each value as an array; those from the host go to the device of the first that has one."""
    device = next((value.device for value in values if isinstance(value, GPUArray)), None)
    return [as_array(value, device) for value in values]


as_dtype = _core.as_dtype


def as_mask(where: Any, device: Any = None) -> GPUArray:
    """A `where` argument on the device. An array has to be of bools already."""
    where = _core.as_truth(where)
    if not isinstance(where, GPUArray | np.ndarray):
        where = np.asarray(where, bool)
    if where.dtype != np.bool_:
        raise TypeError(f"where must have dtype bool, not {where.dtype}")
    return where if isinstance(where, GPUArray) else _core.to_gpu(where, device=device)


def as_shape(shape: Any) -> tuple[int, ...]:
    """An integer or a sequence of them, as a tuple."""
    return tuple(map(operator.index, shape if np.iterable(shape) else (shape,)))


def as_axes(axis: Any, rank: int, allow_duplicate: bool = False) -> tuple[int, ...]:
    """An axis or a sequence of them, as a tuple of non-negative ones. None means all."""
    if axis is None:
        return tuple(range(rank))
    return normalize_axis_tuple(axis, rank, None, allow_duplicate)


def along(axis: int, item: Any) -> tuple[Any, ...]:
    """The key that applies `item` to a non-negative axis."""
    return (*[slice(None)] * axis, item)


def with_axis(a: Any, axis: int | None, strict: bool = False) -> tuple[GPUArray, int]:
    """The array and a non-negative axis. None means the axis of the flattened array.

    Unless strict, a 0-d array counts as a vector, as it does in NumPy's older functions.
    """
    a = as_array(a)
    if axis is None or not (a.ndim or strict):
        a = a.reshape(-1)
    return a, normalize_axis_index(0 if axis is None else axis, a.ndim)


def read_only(view: GPUArray) -> GPUArray:
    view._readonly = True
    return view
