"""The reductions of PyCUDA's gpuarray. Each gives a 0-d array."""

from typing import Any

import numpy as np

from pygpu import _core
from pygpu._core import GPUArray, as_array
from pygpu._peers.arguments import placed
from pygpu._peers.arrays import as_stored, gathered, is_peers, total_dtype
from pygpu._peers.cuda.arrays import pycudas


@pycudas
def sum(
    a: GPUArray, dtype: Any = None, stream: Any = None, allocator: Any = None, **options: Any
) -> GPUArray:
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


@pycudas
def dot(
    a: GPUArray, b: GPUArray, dtype: Any = None, stream: Any = None, allocator: Any = None
) -> GPUArray:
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
    result = _core.dot(a, b)
    return placed(result if dtype is None else result.astype(dtype, copy=False), stream, allocator)


def _are_flat_operands(a: GPUArray, b: GPUArray) -> bool:
    """Whether they have one shape, or are a vector and an array that NumPy cannot multiply."""
    if a.size == b.size and 1 in (a.ndim, b.ndim) and a.ndim and b.ndim:
        return a.shape[-1] != b.shape[-2:][0]
    return a.shape == b.shape


def _skips_nan(a: Any) -> bool:
    return is_peers(a) and a.dtype.kind == "f"


@pycudas
def max(a: GPUArray, stream: Any = None, **options: Any) -> GPUArray:
    """The largest element as a 0-d array, skipping NaN. With an option it is NumPy's max."""
    if options or not _skips_nan(a):
        return placed(_core.max(a, **options), stream)
    return placed(_core.fmax(_core.reduce("nanmax", a), -np.inf), stream)


@pycudas
def min(a: GPUArray, stream: Any = None, **options: Any) -> GPUArray:
    """The smallest element as a 0-d array, skipping NaN. With an option it is NumPy's min."""
    if options or not _skips_nan(a):
        return placed(_core.min(a, **options), stream)
    return placed(_core.fmin(_core.reduce("nanmin", a), np.inf), stream)


@pycudas
def any(a: GPUArray, stream: Any = None, allocator: Any = None, **options: Any) -> GPUArray:
    """Whether any element is nonzero."""
    return placed(_core.any(a, **options), stream, allocator)


@pycudas
def all(a: GPUArray, stream: Any = None, allocator: Any = None, **options: Any) -> GPUArray:
    """Whether all elements are nonzero."""
    return placed(_core.all(a, **options), stream, allocator)


@pycudas
def subset_sum(
    subset: GPUArray, a: GPUArray, dtype: Any = None, stream: Any = None, allocator: Any = None
) -> GPUArray:
    """The sum of the elements at these flat indices."""
    return sum(gathered(a, subset), dtype, stream, allocator)


@pycudas
def subset_dot(
    subset: GPUArray,
    a: GPUArray,
    b: GPUArray,
    dtype: Any = None,
    stream: Any = None,
    allocator: Any = None,
) -> GPUArray:
    """The inner product of the elements at these flat indices, by default in the dtype of a."""
    dtype = total_dtype(a) if dtype is None else dtype
    return dot(gathered(a, subset), gathered(b, subset), dtype, stream, allocator)


@pycudas
def subset_max(subset: GPUArray, a: GPUArray, stream: Any = None) -> GPUArray:
    """The largest of the elements at these flat indices."""
    return max(gathered(a, subset), stream)


@pycudas
def subset_min(subset: GPUArray, a: GPUArray, stream: Any = None) -> GPUArray:
    """The smallest of the elements at these flat indices."""
    return min(gathered(a, subset), stream)
