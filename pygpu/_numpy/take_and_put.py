"""NumPy's functions that take and put elements."""

import math
import operator
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_index

from pygpu import _core
from pygpu._base.arguments import (
    along,
    as_mask,
    as_operand,
    as_result,
    as_shape,
    deliver,
    update_host,
    with_axis,
)
from pygpu._core import GPUArray, as_array, asarray, stack
from pygpu._numpy import counting
from pygpu._numpy.creation import arange, tri
from pygpu._numpy.dtypes import isscalar, result_type
from pygpu._numpy.flat import assign_flat, cycled, flat_selection, flat_stand_in
from pygpu._numpy.keys import as_index, checked
from pygpu._numpy.views import broadcast_strides, broadcast_to, unstack

__all__ = [
    "choose",
    "copyto",
    "diag_indices",
    "diag_indices_from",
    "fill_diagonal",
    "ix_",
    "mask_indices",
    "piecewise",
    "place",
    "put",
    "put_along_axis",
    "putmask",
    "ravel_multi_index",
    "select",
    "take",
    "take_along_axis",
    "tril_indices",
    "tril_indices_from",
    "triu_indices",
    "triu_indices_from",
    "unravel_index",
]

# NumPy also takes None for the default, and the numbers of its C interface.
_OTHER_MODE_NAMES = {None: "raise", 0: "clip", 1: "wrap", 2: "raise"}


def _checked_mode(mode: Any) -> str:
    name = _OTHER_MODE_NAMES.get(mode, mode)
    if name not in ("raise", "wrap", "clip"):
        raise ValueError(f"mode must be one of 'clip', 'raise', or 'wrap', not {mode!r}")
    return name


def _positions(indices: Any, a: GPUArray, axis: int, mode: str) -> GPUArray:
    """Indices for an axis, brought into its range unless the mode is 'raise'."""
    index = as_index(indices)
    if index.dtype.kind == "b" or (index.dtype.kind == "f" and index is not indices):
        index = index.astype(np.intp)
    if index.dtype.kind not in "iu":
        raise TypeError(f"indices must be integers, not of dtype {index.dtype}")
    if (mode := _checked_mode(mode)) == "raise" or not a.shape[axis]:
        return asarray(checked(index, a, axis))
    return _in_range(asarray(index, np.intp, device=a.device), a.shape[axis], mode)


def _in_range(index: GPUArray, extent: int, mode: str) -> GPUArray:
    """int64 indices wrapped around an axis, or clipped to it."""
    inside = (
        index % extent if mode == "wrap" else _core.minimum(_core.maximum(index, 0), extent - 1)
    )
    return asarray(inside)


def take(
    a: Any, indices: Any, axis: int | None = None, out: Any = None, mode: str = "raise"
) -> GPUArray:
    """The slices at some indices along an axis, or elements of the flattened array."""
    a, axis = with_axis(a, axis)
    return deliver(a[along(axis, _positions(indices, a, axis, mode))], out, "unsafe")


def _index_along(a: GPUArray, indices: Any) -> Any:
    index = as_index(indices)
    if index.dtype.kind not in "iu":
        raise IndexError(f"indices must be an integer array, not of dtype {index.dtype}")
    if index.ndim != a.ndim:
        raise ValueError(f"indices has {index.ndim} axes and the array {a.ndim}; they must agree")
    return index


def _offsets_along(a: GPUArray, index: Any, axis: int) -> GPUArray:
    shape, steps = list(a.shape), broadcast_strides(a, a.shape)
    shape[axis], steps[axis] = 1, 0
    if any(1 != n != m != 1 for n, m in zip(shape, index.shape, strict=True)):
        raise IndexError(f"shape mismatch: indices {index.shape} do not fit the array {a.shape}")
    shape = [m if n == 1 else n for n, m in zip(shape, index.shape, strict=True)]
    starts = _core.iota(shape, steps, 0, a.device)
    return _core.index_step(starts, checked(index, a, axis), a.shape[axis], a.strides[axis])


def take_along_axis(arr: Any, indices: Any, axis: int | None = -1) -> GPUArray:
    """From each line along an axis, the elements at that line's indices, as argsort gives them."""
    arr, axis = with_axis(arr, axis, strict=True)
    return _core.gather(arr, _offsets_along(arr, _index_along(arr, indices), axis))


def put_along_axis(arr: Any, indices: Any, values: Any, axis: int | None) -> None:
    """The inverse of take_along_axis."""
    if not isinstance(arr, GPUArray):
        return update_host(np.put_along_axis, arr, as_index(indices), values, axis)
    if axis is None:
        target, key = flat_selection(arr, _index_along(flat_stand_in(arr), indices))
        target[key] = values
        return
    axis = normalize_axis_index(axis, arr.ndim)
    lines = list(ix_(*(_core.iota(n, 1, 0, arr.device) for n in arr.shape)))
    lines[axis] = _index_along(arr, indices)
    arr[tuple(lines)] = values


def put(a: Any, ind: Any, v: Any, mode: str = "raise") -> None:
    """Store values, repeated as needed, at indices into the flattened array."""
    if not isinstance(a, GPUArray):
        return update_host(np.put, a, ind, v, mode)
    index = _positions(ind, flat_stand_in(a), 0, mode)
    assign_flat(a, index if index.ndim else index[None], v)


def _mask_for(a: GPUArray, mask: Any, function: str) -> GPUArray:
    mask = asarray(mask, bool, device=a.device)
    if mask.size != a.size:
        raise ValueError(f"{function}: the mask has {mask.size} elements and the array {a.size}")
    return mask.reshape(a.shape)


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
    mask = _mask_for(a, mask, "putmask")
    if (values := cycled(_safely_cast(values, a), a, a.shape)) is not None:
        copyto(a, values, where=mask)


def place(arr: Any, mask: Any, vals: Any) -> None:
    """Store the values in order, repeated as needed, where the mask is true."""
    if not isinstance(arr, GPUArray):
        return update_host(np.place, arr, mask, vals)
    mask = _mask_for(arr, mask, "place")
    count = int(mask.sum())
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
    else:
        assign_flat(_core.strided(a, min(a.shape), sum(a.strides)), ..., val)


def _check_range(index: GPUArray, extent: int, complaint: str) -> None:
    """Waits for the device, since NumPy's error here is a ValueError at the call."""
    if ((index < 0) | (index >= extent)).any():
        raise ValueError(complaint)


def _integers(values: Any) -> GPUArray:
    index = as_array(as_index(values))
    if index.dtype.kind not in "biu":
        raise TypeError(f"only integer indices are permitted, not values of dtype {index.dtype}")
    return index.astype(np.intp, copy=False)


def choose(a: Any, choices: Any, out: Any = None, mode: str = "raise") -> GPUArray:
    """For each element of `a`, the element at the same place in the choice that it names."""
    is_table = isinstance(choices, GPUArray | np.ndarray) and choices.ndim == 1
    choices = as_array(choices) if is_table else list(map(as_operand, choices))
    if not len(choices):
        raise ValueError("choose() needs at least one choice")
    index = _integers(a)
    if (mode := _checked_mode(mode)) == "raise":
        _check_range(index, len(choices), "invalid entry in choice array")
    else:
        index = _in_range(index, len(choices), mode)
    if is_table:
        return deliver(choices.take(index), out, "unsafe")
    chosen = select([index == i for i in range(len(choices))], choices, choices[0])
    return deliver(chosen, out, "unsafe")


def select(condlist: Any, choicelist: Any, default: Any = 0) -> GPUArray:
    """For each element, the choice of the first condition that holds."""
    if len(condlist) != len(choicelist) or not len(condlist):
        raise ValueError("select() needs as many choices as conditions, and at least one")
    choices = list(map(as_operand, [*choicelist, default]))
    dtype = result_type(*choices)
    result = asarray(choices.pop(), dtype)
    for condition, choice in zip(condlist[::-1], choices[::-1], strict=True):
        condition = as_array(_core.as_truth(condition))
        if condition.dtype != np.bool_:
            raise TypeError(f"conditions must have dtype bool, not {condition.dtype}")
        result = _core.where(condition, asarray(choice, dtype), result)
    return result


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


def ix_(*args: Any) -> tuple[GPUArray, ...]:
    """Index vectors shaped to select the block where they cross."""
    vectors = []
    for axis, vector in enumerate(as_array(as_index(given)) for given in args):
        if vector.ndim != 1:
            raise ValueError(f"a cross index must have 1 axis, not {vector.ndim}")
        vector = counting.nonzero(vector)[0] if vector.dtype == np.bool_ else vector
        vectors.append(vector.reshape([vector.size if i == axis else 1 for i in range(len(args))]))
    return tuple(vectors)


def _fastest_first(rank: int, order: Any) -> range:
    if order not in ("C", "F", "c", "f", None):
        raise ValueError(f"order must be 'C' or 'F', not {order!r}")
    return range(rank) if order in ("F", "f") else range(rank)[::-1]


def _extents(shape: Any) -> tuple[int, ...]:
    extents = as_shape(shape)
    if min(extents, default=0) < 0:
        raise ValueError(f"negative dimensions are not allowed: the shape is {extents}")
    return extents


def unravel_index(indices: Any, shape: Any, order: Any = "C") -> tuple[Any, ...]:
    """The position on each axis of indices into a flattened array."""
    shape = _extents(shape)
    if isinstance(indices, int | np.integer):
        return np.unravel_index(indices, shape, order)
    index, size = _integers(indices), math.prod(shape)
    if index.ndim and not shape:
        raise ValueError(f"a 0-d array has one index, not indices of shape {index.shape}")
    _check_range(index, size, f"an index is out of bounds for array with size {size}")
    positions = {}
    for axis in _fastest_first(len(shape), order):
        index, positions[axis] = _core.divmod(index, shape[axis])
    return tuple(positions[axis] for axis in range(len(shape)))


def ravel_multi_index(multi_index: Any, dims: Any, mode: Any = "raise", order: Any = "C") -> Any:
    """The inverse of unravel_index."""
    dims = _extents(dims)
    modes = list(map(_checked_mode, mode if isinstance(mode, list | tuple) else [mode] * len(dims)))
    if not len(multi_index) == len(modes) == len(dims):
        raise ValueError(f"dims {dims} need {len(dims)} index arrays, and one mode or as many")
    if math.prod(dims) > np.iinfo(np.intp).max:
        raise ValueError(f"dims {dims} have too many elements to index")
    flat_index, step = _core.zeros((), np.intp), 1
    for axis in _fastest_first(len(dims), order):
        index = _integers(multi_index[axis])
        if modes[axis] == "raise" or not dims[axis]:
            _check_range(index, dims[axis], "invalid entry in coordinates array")
        else:
            index = _in_range(index, dims[axis], modes[axis])
        flat_index, step = flat_index + index * step, step * dims[axis]
    return as_result(flat_index)


def diag_indices(n: int, ndim: int = 2) -> tuple[GPUArray, ...]:
    """The indices of the main diagonal."""
    return (arange(n),) * ndim


def diag_indices_from(arr: Any) -> tuple[GPUArray, ...]:
    """The indices of an array's main diagonal."""
    if arr.ndim < 2 or len(set(arr.shape)) > 1:
        raise ValueError(f"an array of shape {arr.shape} has no main diagonal")
    return diag_indices(len(arr), arr.ndim)


def mask_indices(n: int, mask_func: Any, k: int = 0) -> tuple[GPUArray, ...]:
    """The indices that a function such as triu keeps of an n by n matrix."""
    return counting.nonzero(mask_func(_core.ones((n, n), int), k))


def _triangle(n: int, k: int, m: int | None, lower: bool) -> tuple[GPUArray, ...]:
    """The elements up to diagonal k, or from it on. Their number needs no wait for the device."""
    k = operator.index(k) - (not lower)
    mask = tri(n, m, k, bool)
    rows, columns = mask.shape
    count = int(np.arange(k + 1, k + 1 + rows).clip(0, columns).sum())
    places = _core.compact(mask, count) if lower else _core.compact(~mask, mask.size - count)
    return counting.positions(places, mask.shape)


def tril_indices(n: int, k: int = 0, m: int | None = None) -> tuple[GPUArray, ...]:
    """The indices on and below diagonal k."""
    return _triangle(n, k, m, lower=True)


def triu_indices(n: int, k: int = 0, m: int | None = None) -> tuple[GPUArray, ...]:
    """The indices on and above diagonal k."""
    return _triangle(n, k, m, lower=False)


def _matrix_shape(arr: Any) -> tuple[int, int]:
    if arr.ndim != 2:
        raise ValueError(f"the array must have 2 axes, not {arr.ndim}")
    return arr.shape[0], arr.shape[1]


def tril_indices_from(arr: Any, k: int = 0) -> tuple[GPUArray, ...]:
    """tril_indices for a matrix."""
    rows, columns = _matrix_shape(arr)
    return tril_indices(rows, k, columns)


def triu_indices_from(arr: Any, k: int = 0) -> tuple[GPUArray, ...]:
    """triu_indices for a matrix."""
    rows, columns = _matrix_shape(arr)
    return triu_indices(rows, k, columns)
