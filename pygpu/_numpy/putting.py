"""Writing into an array, by indices or through a mask. The array may be on the host."""

from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_index

from pygpu import _core
from pygpu._base.arguments import as_mask, update_host
from pygpu._core import GPUArray, asarray
from pygpu._numpy.counting import count_true
from pygpu._numpy.creation import diagonal_numbers
from pygpu._numpy.dtypes import isscalar, size
from pygpu._numpy.flat import assign_flat, cycled, flat_selection, flat_stand_in
from pygpu._numpy.index_arrays import ix_
from pygpu._numpy.keys import as_index
from pygpu._numpy.taking import indices_for_axis, line_indices
from pygpu._numpy.views import broadcast_to

__all__ = ["copyto", "fill_diagonal", "place", "put", "put_along_axis", "putmask"]


def put_along_axis(arr: Any, indices: Any, values: Any, axis: int | None) -> None:
    """The inverse of take_along_axis."""
    if not isinstance(arr, GPUArray):
        return update_host(np.put_along_axis, arr, as_index(indices), values, axis)
    if axis is None:
        target, key = flat_selection(arr, line_indices(flat_stand_in(arr), indices))
        target[key] = values
        return
    axis = normalize_axis_index(axis, arr.ndim)
    lines = list(ix_(*(_core.iota(n, 1, 0, arr.device) for n in arr.shape)))
    lines[axis] = line_indices(arr, indices)
    arr[tuple(lines)] = values


def put(a: Any, ind: Any, v: Any, mode: str = "raise") -> None:
    """Store values, repeated as needed, at indices into the flattened array."""
    if not isinstance(a, GPUArray):
        return update_host(np.put, a, ind, v, mode)
    index = indices_for_axis(ind, flat_stand_in(a), 0, mode)
    assign_flat(a, index if index.ndim else index[None], v)


def _safely_cast(values: Any, a: GPUArray) -> Any:
    """putmask and place convert numbers and lists, but no array that could lose by it."""
    is_array = isinstance(values, GPUArray | np.ndarray) and not isscalar(values)
    if is_array and not np.can_cast(values.dtype, a.dtype):
        raise TypeError(f"cannot cast values from {values.dtype} to {a.dtype} safely; use astype")
    return values


def putmask(a: Any, /, mask: Any, values: Any) -> None:
    """Where the mask is true, set a.flat[i] to values.flat[i], repeating the values as needed."""
    if not isinstance(a, GPUArray):
        return update_host(np.putmask, a, mask, values)
    mask = asarray(mask, bool, device=a.device).reshape(a.shape)
    if (values := cycled(_safely_cast(values, a), a, a.shape)) is not None:
        copyto(a, values, where=mask)


def place(arr: Any, mask: Any, vals: Any) -> None:
    """Store the values in order, repeated as needed, where the mask is true."""
    if not isinstance(arr, GPUArray):
        return update_host(np.place, arr, mask, vals)
    mask = asarray(mask, bool, device=arr.device).reshape(arr.shape)
    count = count_true(mask)
    if (values := cycled(_safely_cast(vals, arr), arr, (count,))) is not None:
        arr[mask] = values
    elif count:
        raise ValueError("Cannot insert from an empty array!")


def copyto(dst: Any, src: Any, casting: Any = "same_kind", where: Any = True) -> None:
    """Copy into an array, with broadcasting, where a mask is true."""
    if not isinstance(dst, GPUArray):
        return update_host(np.copyto, dst, src, casting, where)
    if type(src) in (int, float, complex):  # NumPy decides whether this number fits
        np.copyto(converted := np.empty((), dst.dtype), src, casting)
        src = converted[()]
    src = asarray(src, device=dst.device).astype(dst.dtype, casting=casting, copy=False)
    if where is True:
        dst[...] = src
        return
    mask = broadcast_to(as_mask(where, dst.device), dst.shape)
    if dst.dtype.kind == "V":
        dst[mask] = broadcast_to(src, dst.shape)[mask]
    else:
        _core.assign_where(dst, mask, src)


def fill_diagonal(a: Any, val: Any, wrap: bool = False) -> None:
    """Store values, repeated as needed, on the main diagonal."""
    if not isinstance(a, GPUArray):
        return update_host(np.fill_diagonal, a, val, wrap)
    if a.ndim < 2 or (a.ndim > 2 and len(set(a.shape)) > 1):
        raise ValueError(f"an array of shape {a.shape} has no main diagonal")
    if wrap and a.ndim == 2:
        assign_flat(a, slice(None, None, a.shape[1] + 1), val)
    elif a._is_promised and a.ndim == 2 and a.dtype.kind != "V" and size(val) == 1:
        # A write to every element stays one expression, where a write to some would need memory.
        _core.assign_where(a, diagonal_numbers(a.shape, a.device) == 0, cycled(val, a, ()))
    else:
        assign_flat(_core.strided(a, min(a.shape), sum(a.strides)), ..., val)
