"""Other views of an array's elements: reshaped, transposed, broadcast, flipped and split.

Also whether two arrays share memory.
"""

import operator
from collections.abc import Sequence
from types import SimpleNamespace
from typing import Any

import numpy as np
from numpy import broadcast_shapes
from numpy.lib.array_utils import normalize_axis_index, normalize_axis_tuple

from pygpu import _core
from pygpu._base.arguments import along, as_axes, as_shape, on_host, read_only
from pygpu._core import GPUArray, as_array

__all__ = [
    "array_split", "atleast_1d", "atleast_2d", "atleast_3d", "broadcast_arrays", "broadcast_shapes",
    "broadcast_to", "diagonal", "dsplit", "expand_dims", "flip", "fliplr", "flipud", "hsplit",
    "matrix_transpose", "may_share_memory", "moveaxis", "permute_dims", "ravel", "reshape",
    "rollaxis", "rot90", "shares_memory", "split", "squeeze", "swapaxes", "transpose", "unstack",
    "vsplit",
]  # fmt: skip


def reshape(a: Any, /, shape: Any, order: Any = "C", *, copy: bool | None = None) -> GPUArray:
    """The same elements in another shape; a view where the strides allow."""
    return as_array(a).reshape(shape, order=order, copy=copy)


def ravel(a: Any, order: Any = "C") -> GPUArray:
    """One contiguous axis; a view where possible."""
    return as_array(a).ravel(order)


def transpose(a: Any, axes: Any = None) -> GPUArray:
    """A view with the axes permuted or reversed."""
    return as_array(a).transpose(axes)


permute_dims = transpose


def swapaxes(a: Any, axis1: int, axis2: int) -> GPUArray:
    """A view with two axes exchanged."""
    a = as_array(a)
    axes = list(range(a.ndim))
    first, second = normalize_axis_index(axis1, a.ndim), normalize_axis_index(axis2, a.ndim)
    axes[first], axes[second] = second, first
    return a.transpose(axes)


def matrix_transpose(x: Any, /) -> GPUArray:
    """A view with the last two axes exchanged."""
    x = as_array(x)
    if x.ndim < 2:
        raise ValueError(f"a matrix transpose needs at least 2 axes, not {x.ndim}")
    return swapaxes(x, -1, -2)


def moveaxis(a: Any, source: Any, destination: Any) -> GPUArray:
    """A view with some axes moved to new places, and the others in their order."""
    a = as_array(a)
    source = normalize_axis_tuple(source, a.ndim, "source")
    destination = normalize_axis_tuple(destination, a.ndim, "destination")
    if len(source) != len(destination):
        raise ValueError(f"source {source} and destination {destination} differ in length")
    axes = [axis for axis in range(a.ndim) if axis not in source]
    for place, axis in sorted(zip(destination, source, strict=True)):
        axes.insert(place, axis)
    return a.transpose(axes)


def to_end(a: GPUArray, axes: Sequence[int]) -> GPUArray:
    """The array, or a view of it, with these axes last."""
    last = range(-len(axes), 0)
    return a if a.ndim >= len(axes) and [*axes] == [*last] else moveaxis(a, axes, last)


def from_end(a: GPUArray, axes: Sequence[int]) -> GPUArray:
    """The inverse of to_end."""
    return moveaxis(a, range(-len(axes), 0), axes)


def rollaxis(a: Any, axis: int, start: int = 0) -> GPUArray:
    """A view with an axis moved to just before axis `start`."""
    a = as_array(a)
    axis = normalize_axis_index(axis, a.ndim)
    start = start if start == a.ndim else normalize_axis_index(start, a.ndim, "start")
    return moveaxis(a, axis, start - (axis < start))


def expand_dims(a: Any, axis: Any = 0) -> GPUArray:
    """A view with new axes of length one."""
    a = as_array(a)
    axes = axis if isinstance(axis, tuple | list) else (axis,)
    shape = list(a.shape)
    for place in sorted(normalize_axis_tuple(axes, a.ndim + len(axes))):
        shape.insert(place, 1)
    return a.reshape(shape)


def on_axis(vector: GPUArray, axis: int, rank: int) -> GPUArray:
    """The elements along one axis of `rank`, ready to broadcast along the others."""
    return vector.reshape([vector.size if i == axis else 1 for i in range(rank)])


def squeeze(a: Any, axis: Any = None) -> GPUArray:
    """A view without axes of length one."""
    return as_array(a).squeeze(axis)


def broadcast_strides(a: GPUArray, shape: tuple[int, ...]) -> list[int]:
    """The array's strides when it is broadcast to a shape."""
    added = len(shape) - a.ndim
    if added < 0 or any(n not in (1, m) for n, m in zip(a.shape, shape[added:], strict=True)):
        raise ValueError(f"cannot broadcast an array of shape {a.shape} to shape {shape}")
    return [0] * added + [step * (n != 1) for n, step in zip(a.shape, a.strides, strict=True)]


def broadcast_to(array: Any, shape: Any, subok: bool = False) -> GPUArray:
    """A read-only view that repeats the array to fill a shape."""
    array, shape = as_array(array), as_shape(shape)
    return read_only(_core.strided(array, shape, broadcast_strides(array, shape)))


def broadcast_arrays(*args: Any, subok: bool = False) -> tuple[GPUArray, ...]:
    """Views of the arrays in their common shape."""
    arrays = [_core.asarray(as_array(a)) for a in args]
    shape = broadcast_shapes(*(a.shape for a in arrays))
    return tuple(a if a.shape == shape else broadcast_to(a, shape) for a in arrays)


def _widened(arrays: tuple[Any, ...], keys: list[Any]) -> Any:
    """The arrays, each indexed with the key for its rank if there is one."""
    given = map(_core.asarray, map(as_array, arrays))  # asarray copies a scalar to a 0-d array
    views = tuple(a[keys[a.ndim]] if a.ndim < len(keys) else a for a in given)
    return views[0] if len(views) == 1 else views


def atleast_1d(*arys: Any) -> Any:
    """Views with at least one axis."""
    return _widened(arys, [None])


def atleast_2d(*arys: Any) -> Any:
    """Views with at least two axes."""
    return _widened(arys, [(None, None), None])


def atleast_3d(*arys: Any) -> Any:
    """Views with at least three axes."""
    return _widened(arys, [(None, None, None), (None, ..., None), (..., None)])


def flip(m: Any, axis: Any = None) -> GPUArray:
    """A view with some axes, or all, running backwards."""
    m = as_array(m)
    axes = as_axes(axis, m.ndim)
    return m[tuple(slice(None, None, -1 if i in axes else 1) for i in range(m.ndim))]


def fliplr(m: Any) -> GPUArray:
    """A view with axis 1 running backwards."""
    return flip(m, 1)


def flipud(m: Any) -> GPUArray:
    """A view with axis 0 running backwards."""
    return flip(m, 0)


def rot90(m: Any, k: int = 1, axes: Any = (0, 1)) -> GPUArray:
    """A view turned by k quarter turns, from the first of the axes towards the second."""
    m = as_array(m)
    first, second = normalize_axis_tuple(tuple(axes), m.ndim, "axes")
    turned = flip(m, [(), (second,), (first, second), (first,)][k % 4])
    return swapaxes(turned, first, second) if k % 2 else turned


def diagonal_view(a: GPUArray, offset: int = 0, axis1: int = 0, axis2: int = 1) -> GPUArray:
    """`diagonal`, but as writable as the array."""
    if a.ndim < 2:
        raise ValueError(f"a diagonal needs at least 2 axes, not {a.ndim}")
    offset = operator.index(offset)
    if (axis1, axis2, a.ndim) != (0, 1, 2):
        a = moveaxis(a, (axis1, axis2), (-2, -1))
    a = a[..., max(-offset, 0) :, max(offset, 0) :]
    shape, strides = a.shape, a.strides
    return _core.strided(a, (*shape[:-2], min(shape[-2:])), (*strides[:-2], sum(strides[-2:])))


def diagonal(a: Any, offset: int = 0, axis1: int = 0, axis2: int = 1) -> GPUArray:
    """A read-only view of a diagonal, which becomes the last axis."""
    return read_only(diagonal_view(as_array(a), offset, axis1, axis2))


def unstack(x: Any, /, *, axis: int = 0) -> tuple[GPUArray, ...]:
    """The slices along an axis."""
    x = moveaxis(x, axis, 0)
    return tuple(x[i] for i in range(len(x)))


def array_split(ary: Any, indices_or_sections: Any, axis: int = 0) -> list[GPUArray]:
    """Views of the parts between some indices, or of a number of nearly equal parts."""
    ary = as_array(ary)
    axis = normalize_axis_index(axis, ary.ndim)
    length = ary.shape[axis]
    if np.iterable(indices_or_sections):
        cuts = [0, *indices_or_sections, length]
    elif (count := int(indices_or_sections)) > 0:
        cuts = [i * (length // count) + min(i, length % count) for i in range(count + 1)]
    else:
        raise ValueError(f"the number of sections must be larger than 0, not {count}")
    return [ary[along(axis, slice(*cuts[i : i + 2]))] for i in range(len(cuts) - 1)]


def split(ary: Any, indices_or_sections: Any, axis: int = 0) -> list[GPUArray]:
    """Views of the parts between some indices, or of a number of equal parts."""
    ary = as_array(ary)
    if not np.iterable(indices_or_sections) and ary.shape[axis] % on_host(indices_or_sections):
        raise ValueError(
            f"{ary.shape[axis]} elements do not split into {indices_or_sections} equal parts; "
            "use array_split"
        )
    return array_split(ary, indices_or_sections, axis)


def _with_rank(a: Any, rank: int, function: str) -> GPUArray:
    a = as_array(a)
    if a.ndim < rank:
        raise ValueError(f"{function} only works on arrays of {rank} or more dimensions")
    return a


def hsplit(ary: Any, indices_or_sections: Any) -> list[GPUArray]:
    """`split` along axis 1, or along the only one."""
    ary = _with_rank(ary, 1, "hsplit")
    return split(ary, indices_or_sections, min(ary.ndim - 1, 1))


def vsplit(ary: Any, indices_or_sections: Any) -> list[GPUArray]:
    """`split` along axis 0."""
    return split(_with_rank(ary, 2, "vsplit"), indices_or_sections, 0)


def dsplit(ary: Any, indices_or_sections: Any) -> list[GPUArray]:
    """`split` along axis 2."""
    return split(_with_rank(ary, 3, "dsplit"), indices_or_sections, 2)


def _footprint(a: Any) -> np.ndarray[Any, Any]:
    """A NumPy array at the device array's address, for NumPy to reason about but never read."""
    layout = {"shape": a.shape, "strides": a.strides, "typestr": f"|S{a.itemsize}"}
    interface = {"version": 3, "data": (a._address + 1, True), **layout}  # NumPy refuses 0
    return np.asarray(SimpleNamespace(__array_interface__=interface))


def _compare_memory(test: Any, a: Any, b: Any, max_work: Any) -> bool:
    if isinstance(a, GPUArray) and isinstance(b, GPUArray):
        if a._storage_id != b._storage_id and (a._is_promised or b._is_promised):
            return False
        return a.device is b.device and test(_footprint(a), _footprint(b), max_work)
    return not isinstance(a, GPUArray) and not isinstance(b, GPUArray) and test(a, b, max_work)


def shares_memory(a: Any, b: Any, /, max_work: Any = -1) -> bool:
    """Whether any byte is in both arrays."""
    return _compare_memory(np.shares_memory, a, b, max_work)


def may_share_memory(a: Any, b: Any, /, max_work: Any = 0) -> bool:
    """Whether the spans of the arrays in memory overlap."""
    return _compare_memory(np.may_share_memory, a, b, max_work)
