"""New arrays from the elements of others: joined, rolled, repeated, inserted and deleted."""

import operator
from typing import Any

import numpy as np

from pygpu import _core
from pygpu._base.arguments import along, as_axes, as_shape, together, with_axis
from pygpu._core import GPUArray, as_array, asarray, concatenate, roll, stack
from pygpu._numpy import counting, sorting
from pygpu._numpy.dtypes import result_type
from pygpu._numpy.keys import as_index
from pygpu._numpy.math import scans
from pygpu._numpy.views import atleast_1d, atleast_2d, atleast_3d, broadcast_to, moveaxis

__all__ = [
    "append", "block", "column_stack", "concat", "concatenate", "delete", "dstack", "hstack",
    "insert", "repeat", "resize", "roll", "stack", "tile", "trim_zeros", "vstack",
]  # fmt: skip

concat = concatenate


def concatenate_with_numbers(
    arrays: Any, axis: None, out: Any = None, *, dtype: Any = None, casting: Any = "same_kind"
) -> GPUArray:
    """A flattening concatenate, in which Python's numbers give way to the result's dtype."""
    pieces = together(*arrays)
    weak = [type(given) in (int, float, complex) for given in arrays]
    asked = getattr(out, "dtype", dtype)
    if asked is None:
        asked = result_type(*(arrays[i] if weak[i] else piece for i, piece in enumerate(pieces)))
    for i, given in enumerate(arrays):
        if weak[i]:
            pieces[i] = pieces[i].astype(np.result_type(asked, given))
    return concatenate(pieces, axis, out, dtype=asked if out is None else dtype, casting=casting)


def _each(function: Any, arrays: Any) -> list[GPUArray]:
    if not hasattr(arrays, "__getitem__"):
        raise TypeError(f"the arrays must be in a list or tuple, not a {type(arrays).__name__}")
    return [function(a) for a in arrays]


def vstack(tup: Any, *, dtype: Any = None, casting: Any = "same_kind") -> GPUArray:
    """The arrays joined along axis 0, with vectors as rows."""
    return concatenate(_each(atleast_2d, tup), 0, dtype=dtype, casting=casting)


def hstack(tup: Any, *, dtype: Any = None, casting: Any = "same_kind") -> GPUArray:
    """The arrays joined along axis 1, or vectors end to end."""
    arrays = _each(atleast_1d, tup)
    axis = 0 if arrays and arrays[0].ndim == 1 else 1
    return concatenate(arrays, axis, dtype=dtype, casting=casting)


def dstack(tup: Any) -> GPUArray:
    """The arrays joined along axis 2."""
    return concatenate(_each(atleast_3d, tup), 2)


def column_stack(tup: Any) -> GPUArray:
    """The arrays joined along axis 1, with vectors as columns."""
    return concatenate([a.reshape(a.size, 1) if a.ndim < 2 else a for a in _each(as_array, tup)], 1)


def append(arr: Any, values: Any, axis: int | None = None) -> GPUArray:
    """A copy with values after its end."""
    return concatenate(together(arr, values), axis)


def _block_depth(nested: Any) -> int:
    if isinstance(nested, tuple):
        raise TypeError("block() arranges blocks by lists, and takes no tuples")
    if not isinstance(nested, list):
        return 0
    depths = set(map(_block_depth, nested))
    if len(depths) != 1:
        raise ValueError("the lists of block() must not be empty, and must have equal depths")
    return depths.pop() + 1


def _with_leading_axes(a: GPUArray, rank: int) -> GPUArray:
    return a[(None,) * (rank - a.ndim)] if rank > a.ndim else a


def _joined_blocks(nested: Any, depth: int) -> GPUArray:
    if not depth:
        return as_array(nested)
    pieces = [_joined_blocks(item, depth - 1) for item in nested]
    rank = max(depth, *(piece.ndim for piece in pieces))
    return concatenate([_with_leading_axes(piece, rank) for piece in pieces], -depth)


def block(arrays: Any) -> GPUArray:
    """An array from nested lists of blocks, the innermost joined along the last axis."""
    depth = _block_depth(arrays)
    return _joined_blocks(arrays, depth) if depth else asarray(as_array(arrays), copy=True)


def _spread(a: GPUArray, shape: Any, strides: Any, final_shape: Any) -> GPUArray:
    """A copy of a view in which strides of zero repeat elements."""
    result = _core.empty(final_shape, a.dtype, device=a.device)
    if result.size:
        axes = [i for i, extent in enumerate(shape) if extent != 1]
        repeated = _core.strided(a, [shape[i] for i in axes], [strides[i] for i in axes])
        result.reshape(repeated.shape)[...] = repeated
    return result


def tile(A: Any, reps: Any) -> GPUArray:
    """The whole array repeated along each axis."""
    a, counts = as_array(A), as_shape(reps)
    if min(counts, default=0) < 0:
        raise ValueError(f"cannot repeat an array {reps} times")
    a = _with_leading_axes(a, len(counts))
    # Each axis becomes two: the count, with a stride of zero, and then its own extent.
    pairs = list(zip((1,) * (a.ndim - len(counts)) + counts, a.shape, strict=True))
    strides = [stride for own in a.strides for stride in (0, own)]
    return _spread(a, [n for pair in pairs for n in pair], strides, [m * n for m, n in pairs])


def repeat(a: Any, repeats: Any, axis: int | None = None) -> GPUArray:
    """Each element, or each slice along an axis, repeated one number of times or its own."""
    a, axis = with_axis(a, axis)
    counts = repeats if isinstance(repeats, GPUArray) else np.asarray(repeats)
    if counts.ndim > 1 or counts.size not in (1, a.shape[axis]):
        raise ValueError(f"repeats of shape {counts.shape} do not fit {a.shape[axis]} elements")
    if counts.dtype.kind not in "biu" and hasattr(repeats, "dtype"):
        raise TypeError(f"repeats must be integers, not of dtype {counts.dtype}")
    if counts.size and (least := int(counts.min())) < 0:
        raise ValueError(f"cannot repeat an element {least} times")
    if counts.size != 1:
        ends = scans.cumsum(asarray(counts, np.intp, device=a.device))
        size = int(ends[-1]) if ends.size else 0
        if a.ndim == 1 and a.dtype.kind != "V":
            return _core.repeat_until(a, ends, size)
        slices = _core.iota(len(ends), 1, 0, a.device).astype(np.min_scalar_type(len(ends)))
        return a[along(axis, _core.repeat_until(slices, ends, size))]
    shape, strides, final_shape = list(a.shape), list(a.strides), list(a.shape)
    shape.insert(axis + 1, least)
    strides.insert(axis + 1, 0)
    final_shape[axis] *= least
    return _spread(a, shape, strides, final_shape)


def resize(a: Any, new_shape: Any) -> GPUArray:
    """The elements repeated, or cut short, to fill a shape; zeros if there are none."""
    flat = as_array(a).reshape(-1)
    if not flat.size:
        return _core.zeros(new_shape, flat.dtype, device=flat.device)
    result = _core.empty(new_shape, flat.dtype, device=flat.device)
    times, rest = divmod(result.size, flat.size)
    elements = result.reshape(-1)
    elements[: times * flat.size].reshape(times, flat.size)[...] = flat
    elements[times * flat.size :] = flat[:rest]
    return result


def _checked_position(index: Any, extent: int, past_end: bool = False) -> int:
    position = operator.index(index)
    if not -extent <= position < extent + past_end:
        raise IndexError(f"index {position} is out of bounds for size {extent}")
    return position + extent * (position < 0)


def delete(arr: Any, obj: Any, axis: int | None = None) -> GPUArray:
    """A copy without some slices along an axis."""
    arr, axis = with_axis(arr, axis, strict=True)
    if type(obj) is int or isinstance(obj, np.integer):
        at = _checked_position(obj, arr.shape[axis])
        before, after = arr[along(axis, slice(at))], arr[along(axis, slice(at + 1, None))]
        return concatenate((before, after), axis)
    keep = _core.ones(arr.shape[axis], bool, device=arr.device)
    index = obj if isinstance(obj, slice) else as_index(obj)
    if not isinstance(index, slice) and index.dtype == np.bool_ and index.shape != keep.shape:
        raise ValueError(f"a mask of shape {index.shape} does not fit {keep.size} elements")
    keep[index] = False
    return counting.compress(keep, arr, axis)


def insert(arr: Any, obj: Any, values: Any, axis: int | None = None) -> GPUArray:
    """A copy with values put in before some indices along an axis."""
    arr, axis = with_axis(arr, axis, strict=True)
    extent, values = arr.shape[axis], _core.as_values(values, arr)
    index = np.arange(*obj.indices(extent)) if isinstance(obj, slice) else as_index(obj)
    if index.ndim > 1:
        raise ValueError(f"the indices must have at most 1 axis, not {index.ndim}")
    if index.dtype.kind not in "biu" and index.size > 1:
        raise IndexError(f"the indices must be integers or bools, not of dtype {index.dtype}")
    if index.dtype == np.bool_:
        (index,) = counting.nonzero(index)
    shape = list(arr.shape)
    if index.size == 1:
        at = _checked_position(index.item(), extent, past_end=True)
        values = _with_leading_axes(values, arr.ndim)
        values = values if index.ndim else moveaxis(values, 0, axis)
        shape[axis] = values.shape[axis]
        before, after = (arr[along(axis, part)] for part in (slice(at), slice(at, None)))
        joined = concatenate((before, broadcast_to(values, shape), after), axis)
        return joined.astype(arr.dtype, copy=False)
    for extreme in (index.min(), index.max()) if index.size else ():
        _checked_position(extreme, extent, past_end=True)
    index = asarray(index, np.intp, device=arr.device)
    index = _core.where(index < 0, index + extent, index)
    # Each value's place in the result is later by the number of values that go in before it.
    index[sorting.argsort(index, stable=True)] += _core.iota(index.size, 1, 0, arr.device)
    shape[axis] += index.size
    result = _core.empty_like(arr, shape=shape)
    is_old = _core.ones(shape[axis], bool, device=arr.device)
    is_old[index] = False
    result[along(axis, index)] = values
    result[along(axis, is_old)] = arr
    return result


def trim_zeros(filt: Any, trim: str = "fb", axis: Any = None) -> Any:
    """A view, or part of a list, without the zeros at the front ('f'), the back ('b') or both."""
    a, sides = as_array(filt), trim.lower()
    if sides not in ("fb", "bf", "f", "b"):
        raise ValueError(f"trim must be 'f', 'b' or 'fb', not {trim!r}")
    key = [slice(None)] * a.ndim
    for i in as_axes(axis, a.ndim):
        used = a.any(tuple(j for j in range(a.ndim) if j != i))
        if not used.any():
            key[i] = slice(0)
            continue
        start = int(used.argmax()) if "f" in sides else 0
        key[i] = slice(start, len(used) - int(used[::-1].argmax()) if "b" in sides else None)
    if isinstance(filt, list | tuple) and a.ndim == 1:
        return filt[key[0]]
    return a[tuple(key)] if key else a
