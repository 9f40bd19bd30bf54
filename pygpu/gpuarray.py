"""PyCUDA's pycuda.gpuarray, whose arrays follow PyCUDA's rules. See also _peer_methods.py."""

import builtins
import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_index

import pygpu
from pygpu import _core
from pygpu._base.arguments import deliver, on_host
from pygpu._core import GPUArray as AnyArray
from pygpu._core import as_array
from pygpu._kernels.c_types import vec as vec
from pygpu._peers.arrays import (
    PeerArray,
    as_numbers,
    as_stored,
    gathered,
    giving,
    is_peers,
    total_dtype,
)
from pygpu._peers.methods import check_stream, empty_for, is_own, placed, weak


class GPUArray(PeerArray):
    """A pygpu.GPUArray that follows PyCUDA where that differs from NumPy."""

    __slots__ = ()


_core.register_peer(GPUArray, c_arithmetic=True, compares_in_double=True, relabels_memory=True)
_pycudas, _like_first = giving(GPUArray), giving(GPUArray, keeps_masks=True)

empty = GPUArray

Arrays = Sequence[AnyArray]


def _is_dtype(value: Any) -> bool:
    return isinstance(value, (np.dtype, type, str))


# Creation


@_pycudas
def to_gpu(ary: Any, allocator: Any = None) -> AnyArray:
    """A copy of a host array on the device, in the same memory order."""
    if is_own(allocator):
        return _core.to_gpu(ary)
    host = np.asarray(ary)
    array = empty_for(host, allocator)
    array.set(host)
    return array


GPUArray._upload = to_gpu


@_pycudas
def to_gpu_async(ary: Any, allocator: Any = None, stream: Any = None) -> AnyArray:
    """As to_gpu, on a stream. A page-locked array must stay unchanged until the copy has run."""
    host = np.asarray(ary)
    array = empty_for(host, allocator)
    array.set_async(host, stream)
    return array


@_pycudas
def zeros(shape: Any, dtype: Any = np.float64, allocator: Any = None, order: str = "C") -> AnyArray:
    """A new array of zeros."""
    if is_own(allocator):
        return _core.zeros(shape, dtype, order)
    array = GPUArray(shape, dtype, allocator, order=order)
    return array.fill(np.zeros((), array.dtype)[()])


@_pycudas
def ones(shape: Any, dtype: Any = np.float64, allocator: Any = None, order: str = "C") -> AnyArray:
    """A new array of ones."""
    if is_own(allocator):
        return _core.ones(shape, dtype, order)
    return GPUArray(shape, dtype, allocator, order=order).fill(1)


@_like_first
def empty_like(other_ary: Any, dtype: Any = None, order: str = "K") -> AnyArray:
    """A new array laid out like another, not initialised."""
    return _core.empty_like(other_ary, dtype, order)


@_like_first
def zeros_like(other_ary: Any, dtype: Any = None, order: str = "K") -> AnyArray:
    """Zeros, laid out like another array."""
    return _core.zeros_like(other_ary, dtype, order)


@_like_first
def ones_like(other_ary: Any, dtype: Any = None, order: str = "K") -> AnyArray:
    """Ones, laid out like another array."""
    return _core.ones_like(other_ary, dtype, order)


@_pycudas
def arange(*args: Any, stream: Any = None, allocator: Any = None, **kwargs: Any) -> AnyArray:
    """arange([start,] stop[, step][, dtype]), where a dtype may follow any number of bounds."""
    if args and _is_dtype(args[-1]):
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
        return pygpu.arange(*map(int, bounds), **options)
    start, stop, step = map(dtype.type, bounds)
    if dtype.kind != "f" or dtype.itemsize < 4 or not step:
        return pygpu.arange(*bounds, **options)
    count = builtins.max(math.ceil((stop - start) / step), 0)
    return _core.iota(count, 1, 0, options.get("device")).astype(dtype) * step + start


# Shapes


@_like_first
def concatenate(arrays: Arrays, axis: int = 0, allocator: Any = None) -> AnyArray:
    """The arrays joined along an existing axis, in C order."""
    return placed(pygpu.asarray(pygpu.concatenate(arrays, axis), order="C"), None, allocator)


@_like_first
def stack(arrays: Arrays, axis: int = 0, allocator: Any = None) -> AnyArray:
    """The arrays joined along a new axis. Past axis 0, vectors give Fortran order."""
    pieces = [*map(as_array, arrays)]
    if not (axis and pieces and builtins.all(piece._is_f_contiguous for piece in pieces)):
        return placed(pygpu.asarray(pygpu.stack(pieces, axis), order="C"), None, allocator)
    shape = list(pieces[0].shape)
    shape.insert(normalize_axis_index(axis, len(shape) + 1), len(pieces))
    dtype = np.result_type(*(piece.dtype for piece in pieces))
    out = _core.empty(shape, dtype, "F", device=pieces[0].device)
    return placed(pygpu.stack(pieces, axis, out), None, allocator)


@_like_first
def transpose(a: AnyArray, axes: Any = None) -> AnyArray:
    """A view with the axes permuted or reversed."""
    return pygpu.transpose(a, axes)


@_like_first
def reshape(a: AnyArray, *shape: Any, order: str = "C") -> AnyArray:
    """The elements in a new shape; a view if it can be one."""
    return a.reshape(*shape, order=order)


# Elementwise functions


@_pycudas
def where(criterion: Any, then_: Any, else_: Any, out: Any = None, stream: Any = None) -> AnyArray:
    """then_ where the criterion is nonzero, else else_."""
    return placed(_core.where(criterion, then_, else_), stream, None, out)


@_pycudas
def if_positive(
    criterion: Any, then_: Any, else_: Any, out: Any = None, stream: Any = None
) -> AnyArray:
    """then_ where the criterion is above zero, else else_."""
    return where(_core.greater(criterion, 0), then_, else_, out, stream)


def _extremes(propagating: Any, skipping: Any, a: Any, b: Any, out: Any) -> AnyArray:
    first, other = (a, b) if isinstance(a, AnyArray) else (b, a)
    if not is_peers(first) or not (is_peers(other) or np.isscalar(other)):
        return propagating(a, b, out=out)
    # PyCUDA converts a number to the array's dtype, and refuses a float for an integer.
    if not is_peers(other):
        return skipping(first, weak(other), out=out)
    result = skipping(a, b)
    if out is None and a.shape == result.shape:
        result = result.astype(a.dtype, copy=False)
        result._mask_kind = b._mask_kind and a._mask_kind
    return deliver(result, out, "unsafe")


@_pycudas
def maximum(a: Any, b: Any, out: Any = None, stream: Any = None) -> AnyArray:
    """The larger of each pair of elements, skipping NaN, in the dtype of the first array."""
    return placed(_extremes(_core.maximum, _core.fmax, a, b, out), stream)


@_pycudas
def minimum(a: Any, b: Any, out: Any = None, stream: Any = None) -> AnyArray:
    """The smaller of each pair of elements, skipping NaN, in the dtype of the first array."""
    return placed(_extremes(_core.minimum, _core.fmin, a, b, out), stream)


@_pycudas
def logical_and(x1: Any, x2: Any, /, out: Any = None, *, allocator: Any = None) -> AnyArray:
    """Whether both are nonzero."""
    return placed(_core.logical_and(x1, x2), None, allocator, out)


@_pycudas
def logical_or(x1: Any, x2: Any, /, out: Any = None, *, allocator: Any = None) -> AnyArray:
    """Whether either is nonzero."""
    return placed(_core.logical_or(x1, x2), None, allocator, out)


@_pycudas
def logical_not(x: Any, /, out: Any = None, *, allocator: Any = None) -> AnyArray:
    """Whether each element is zero."""
    return placed(_core.logical_not(x), None, allocator, out)


# Reductions


@_pycudas
def sum(
    a: AnyArray, dtype: Any = None, stream: Any = None, allocator: Any = None, **options: Any
) -> AnyArray:
    """The sum as a 0-d array, in the array's dtype unless another is given.

    With an axis, which may stand in second place, it is NumPy's sum.
    """
    if dtype is None and not options and is_peers(a) and a.dtype.kind in "biu":
        dtype = total_dtype(a)
    if dtype is None:
        return placed(_core.sum(a, **options), stream, allocator)
    if isinstance(dtype, (int, np.integer, tuple)):
        return placed(_core.sum(a, dtype, **options), stream, allocator)
    return placed(_core.sum(a, dtype=dtype, **options), stream, allocator)


@_pycudas
def dot(
    a: AnyArray, b: AnyArray, dtype: Any = None, stream: Any = None, allocator: Any = None
) -> AnyArray:
    """The inner product of two arrays of one size, each taken in memory order.

    For other sizes it is numpy.dot, as it is for plain arrays that NumPy can multiply and that
    differ in shape.
    """
    is_flat = is_peers(a) and is_peers(b) and a.size == b.size
    if is_flat and dtype is None and a.dtype.kind == b.dtype.kind == "b":
        dtype = total_dtype(a)
    if is_flat and a.shape != b.shape:
        a, b = as_stored(a).ravel(), as_stored(b).ravel()
    a, b = as_array(a), as_array(b)
    if dtype is not None:
        working = np.result_type(a.dtype, b.dtype, dtype)
        a, b = a.astype(working, copy=False), b.astype(working, copy=False)
    if a.ndim + b.ndim > 2 and _are_flat_operands(a, b):
        order = "F" if a._is_f_contiguous and b._is_f_contiguous else "C"
        a, b = a.ravel(order), b.ravel(order)
    if is_flat and dtype is not None and np.dtype(dtype).kind in "iu":
        return placed(_core.sum(a * b, dtype=dtype), stream, allocator)  # each term is truncated
    result = pygpu.dot(a, b)
    return placed(result if dtype is None else result.astype(dtype, copy=False), stream, allocator)


def _are_flat_operands(a: AnyArray, b: AnyArray) -> bool:
    if a.size == b.size and 1 in (a.ndim, b.ndim) and a.ndim and b.ndim:
        return a.shape[-1] != b.shape[-2:][0]
    return a.shape == b.shape


def _skips_nan(a: Any) -> bool:
    return is_peers(a) and a.dtype.kind == "f"


@_pycudas
def max(a: AnyArray, stream: Any = None, **options: Any) -> AnyArray:
    """The largest element as a 0-d array, skipping NaN. With an option it is NumPy's max."""
    if options or not _skips_nan(a):
        return placed(_core.max(a, **options), stream)
    return placed(_core.fmax(_core.reduce("nanmax", a), -np.inf), stream)


@_pycudas
def min(a: AnyArray, stream: Any = None, **options: Any) -> AnyArray:
    """The smallest element as a 0-d array, skipping NaN. With an option it is NumPy's min."""
    if options or not _skips_nan(a):
        return placed(_core.min(a, **options), stream)
    return placed(_core.fmin(_core.reduce("nanmin", a), np.inf), stream)


@_pycudas
def any(a: AnyArray, stream: Any = None, allocator: Any = None, **options: Any) -> AnyArray:
    """Whether any element is nonzero."""
    return placed(_core.any(a, **options), stream, allocator)


@_pycudas
def all(a: AnyArray, stream: Any = None, allocator: Any = None, **options: Any) -> AnyArray:
    """Whether all elements are nonzero."""
    return placed(_core.all(a, **options), stream, allocator)


@_pycudas
def subset_sum(
    subset: AnyArray, a: AnyArray, dtype: Any = None, stream: Any = None, allocator: Any = None
) -> AnyArray:
    """The sum of the elements at these flat indices."""
    return sum(gathered(a, subset), dtype, stream, allocator)


@_pycudas
def subset_dot(
    subset: AnyArray,
    a: AnyArray,
    b: AnyArray,
    dtype: Any = None,
    stream: Any = None,
    allocator: Any = None,
) -> AnyArray:
    """The inner product of the elements at these flat indices, by default in the dtype of a."""
    dtype = total_dtype(a) if dtype is None else dtype
    return dot(gathered(a, subset), gathered(b, subset), dtype, stream, allocator)


@_pycudas
def subset_max(subset: AnyArray, a: AnyArray, stream: Any = None) -> AnyArray:
    """The largest of the elements at these flat indices."""
    return max(gathered(a, subset), stream)


@_pycudas
def subset_min(subset: AnyArray, a: AnyArray, stream: Any = None) -> AnyArray:
    """The smallest of the elements at these flat indices."""
    return min(gathered(a, subset), stream)


# Gathering and scattering


@_like_first
def take(a: AnyArray, indices: Any, out: Any = None, stream: Any = None) -> AnyArray:
    """The elements at these flat indices, which count in memory order."""
    if isinstance(out, _core.Stream):  # where PyCUDA's manual puts it
        out, stream = None, out
    return placed(gathered(a, indices), stream, None, out)


def _one_each(arrays: Arrays, others: Sequence[Any] | None, name: str) -> Sequence[Any]:
    if others is not None and len(others) != len(arrays):
        raise ValueError(f"{name} has {len(others)} entries for {len(arrays)} arrays")
    return [None] * len(arrays) if others is None else others


@_pycudas
def multi_take(
    arrays: Arrays, indices: Any, out: Arrays | None = None, stream: Any = None
) -> list[AnyArray]:
    """The elements of each array at the same flat indices."""
    targets = _one_each(arrays, out, "out")
    return [take(a, indices, to, stream) for a, to in zip(arrays, targets, strict=True)]


@_pycudas
def multi_put(
    arrays: Arrays,
    dest_indices: Any,
    dest_shape: Any = None,
    out: Arrays | None = None,
    stream: Any = None,
) -> list[AnyArray]:
    """Stores each array's elements at flat indices of `out`, or of new arrays of zeros."""
    check_stream(stream)
    if out is None and dest_shape is None and len(arrays):
        raise ValueError("give either dest_shape or out")
    if out is None:
        out = [_core.zeros_like(a, order="C", shape=dest_shape) for a in arrays]
    for a, target in zip(arrays, _one_each(arrays, out, "out"), strict=True):
        pygpu.put(as_stored(target), as_numbers(dest_indices), as_stored(a))
    return list(out)


@_pycudas
def multi_take_put(
    arrays: Arrays,
    dest_indices: Any,
    src_indices: Any,
    dest_shape: Any = None,
    out: Arrays | None = None,
    stream: Any = None,
    src_offsets: Sequence[int] | None = None,
) -> list[AnyArray]:
    """out[k][dest_indices] = arrays[k][src_indices + src_offsets[k]], with flat indices."""
    dest_indices, src_indices = as_array(dest_indices), as_array(src_indices)
    if dest_indices.shape != src_indices.shape:
        raise ValueError(
            f"dest_indices has shape {dest_indices.shape} but src_indices {src_indices.shape}"
        )
    offsets = _one_each(arrays, src_offsets, "src_offsets")
    taken = [
        take(a, src_indices.astype(np.int64) + offset if offset else src_indices)
        for a, offset in zip(arrays, offsets, strict=True)
    ]
    return multi_put(taken, dest_indices, dest_shape, out, stream)


def splay(n: int, dev: Any = None) -> tuple[tuple[int, int], tuple[int, int, int]]:
    """A grid and a block for a kernel whose threads stride over n elements."""
    return _core.snippet_grid(n, dev and dev._open())
