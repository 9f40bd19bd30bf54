"""PyCUDA's array type, and the functions that make and rearrange its arrays."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_index

from pygpu import _core
from pygpu._base.arguments import on_host
from pygpu._base.naming import publish_in
from pygpu._core import GPUArray as AnyArray
from pygpu._core import as_array
from pygpu._numpy import creation, views
from pygpu._peers.arguments import check_stream, empty_for, is_own, placed
from pygpu._peers.arrays import PeerArray, giving


class GPUArray(PeerArray):
    """A pygpu.GPUArray that follows PyCUDA where that differs from NumPy."""

    __slots__ = ()


_core.register_peer(GPUArray, c_arithmetic=True, compares_in_double=True, relabels_memory=True)
# Decorators, by which a function's new arrays are PyCUDA's. The second keeps a mask a mask.
pycudas = giving(GPUArray)
pycudas_like_first = giving(GPUArray, keeps_masks=True)

empty = GPUArray

Arrays = Sequence[AnyArray]


@pycudas
def to_gpu(ary: Any, allocator: Any = None) -> AnyArray:
    """A copy of a host array on the device, in the same memory order."""
    if is_own(allocator):
        return _core.to_gpu(ary)
    host = np.asarray(ary)
    array = empty_for(host, allocator)
    array.set(host)
    return array


GPUArray._upload = to_gpu


@pycudas
def to_gpu_async(ary: Any, allocator: Any = None, stream: Any = None) -> AnyArray:
    """As to_gpu, on a stream. A page-locked array must stay unchanged until the copy has run."""
    host = np.asarray(ary)
    array = empty_for(host, allocator)
    array.set_async(host, stream)
    return array


@pycudas
def zeros(shape: Any, dtype: Any = np.float64, allocator: Any = None, order: str = "C") -> AnyArray:
    """A new array of zeros."""
    if is_own(allocator):
        return _core.zeros(shape, dtype, order)
    array = GPUArray(shape, dtype, allocator, order=order)
    return array.fill(np.zeros((), array.dtype)[()])


@pycudas
def ones(shape: Any, dtype: Any = np.float64, allocator: Any = None, order: str = "C") -> AnyArray:
    """A new array of ones."""
    if is_own(allocator):
        return _core.ones(shape, dtype, order)
    return GPUArray(shape, dtype, allocator, order=order).fill(1)


@pycudas_like_first
def empty_like(other_ary: Any, dtype: Any = None, order: str = "K") -> AnyArray:
    """A new array laid out like another, not initialised."""
    return _core.empty_like(other_ary, dtype, order)


@pycudas_like_first
def zeros_like(other_ary: Any, dtype: Any = None, order: str = "K") -> AnyArray:
    """Zeros, laid out like another array."""
    return _core.zeros_like(other_ary, dtype, order)


@pycudas_like_first
def ones_like(other_ary: Any, dtype: Any = None, order: str = "K") -> AnyArray:
    """Ones, laid out like another array."""
    return _core.ones_like(other_ary, dtype, order)


@pycudas
def arange(*args: Any, stream: Any = None, allocator: Any = None, **kwargs: Any) -> AnyArray:
    """arange([start,] stop[, step][, dtype]), where a dtype may follow any number of bounds."""
    if args and isinstance(args[-1], (np.dtype, type, str)):
        if "dtype" in kwargs:
            raise TypeError("arange() got its dtype both by position and by name")
        args, kwargs["dtype"] = args[:-1], args[-1]
    return placed(_arange(*args, **kwargs), stream, allocator)


def _arange(
    start: Any = None, stop: Any = None, step: Any = None, dtype: Any = None, **options: Any
) -> AnyArray:
    """Unlike NumPy, the peers round the bounds to the dtype, and give start + i * step."""
    if stop is None:
        start, stop = None, start
    if stop is None:
        raise TypeError("arange() needs at least a stop value")
    bounds = [*map(on_host, (0 if start is None else start, stop, 1 if step is None else step))]
    dtype = np.array(bounds).dtype if dtype is None else np.dtype(dtype)
    options["dtype"] = dtype
    if dtype.kind in "iu":
        return creation.arange(*map(int, bounds), **options)
    start, stop, step = map(dtype.type, bounds)
    if dtype.kind != "f" or dtype.itemsize < 4 or not step:
        return creation.arange(*bounds, **options)
    count = max(math.ceil((stop - start) / step), 0)
    return _core.iota(count, 1, 0, options.get("device")).astype(dtype) * step + start


@pycudas_like_first
def concatenate(arrays: Arrays, axis: int = 0, allocator: Any = None) -> AnyArray:
    """The arrays joined along an existing axis, in C order."""
    return placed(_core.asarray(_core.concatenate(arrays, axis), order="C"), None, allocator)


@pycudas_like_first
def stack(arrays: Arrays, axis: int = 0, allocator: Any = None) -> AnyArray:
    """The arrays joined along a new axis. Past axis 0, vectors give Fortran order."""
    pieces = [*map(as_array, arrays)]
    if not (axis and pieces and all(piece._is_f_contiguous for piece in pieces)):
        return placed(_core.asarray(_core.stack(pieces, axis), order="C"), None, allocator)
    shape = list(pieces[0].shape)
    shape.insert(normalize_axis_index(axis, len(shape) + 1), len(pieces))
    dtype = np.result_type(*(piece.dtype for piece in pieces))
    out = _core.empty(shape, dtype, "F", device=pieces[0].device)
    return placed(_core.stack(pieces, axis, out), None, allocator)


@pycudas_like_first
def transpose(a: AnyArray, axes: Any = None) -> AnyArray:
    """A view with the axes permuted or reversed."""
    return views.transpose(a, axes)


@pycudas_like_first
def reshape(a: AnyArray, *shape: Any, order: str = "C") -> AnyArray:
    """The elements in a new shape; a view if it can be one."""
    return a.reshape(*shape, order=order)


def _memcpy_discontig(dst: Any, src: Any, async_: bool = False, stream: Any = None) -> None:
    """Copies between arrays of one shape and dtype, in any strides. Either may be on the host."""
    check_stream(stream)
    if (dst.shape, dst.dtype) != (src.shape, src.dtype):
        raise ValueError(
            f"cannot copy {src.dtype} of shape {src.shape} to {dst.dtype} of shape {dst.shape}"
        )
    if isinstance(dst, AnyArray):
        AnyArray.__setitem__(dst, ..., src)
    else:
        dst[...] = AnyArray.get(src) if isinstance(src, AnyArray) else src


def _get_common_dtype(obj1: Any, obj2: Any) -> np.dtype[Any]:
    """The dtype of the sum of two arrays, or of an array and a number."""
    return np.result_type(*(getattr(each, "dtype", each) for each in (obj1, obj2)))


def _compact_strides(ary: Any) -> tuple[int, ...]:
    """The strides of a contiguous array with this one's shape and order of axes."""
    strides, step = [0] * ary.ndim, ary.dtype.itemsize
    for axis in sorted(reversed(range(ary.ndim)), key=lambda axis: abs(ary.strides[axis])):
        strides[axis] = step
        step *= ary.shape[axis]
    return tuple(strides)


def splay(n: int, dev: Any = None) -> tuple[tuple[int, int], tuple[int, int, int]]:
    """A grid and a block for a kernel whose threads stride over n elements."""
    return _core.snippet_grid(n, dev and dev._open())


publish_in("pygpu.gpuarray", GPUArray, to_gpu)
