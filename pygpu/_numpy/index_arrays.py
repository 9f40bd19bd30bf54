"""Making indices: of blocks, diagonals and triangles, and to and from flat ones."""

import math
import operator
from typing import Any

import numpy as np

from pygpu import _core
from pygpu._base.arguments import as_result, as_shape
from pygpu._core import GPUArray, as_array
from pygpu._numpy import counting
from pygpu._numpy.creation import arange, tri
from pygpu._numpy.keys import as_index
from pygpu._numpy.taking import indices_below
from pygpu._numpy.views import on_axis

__all__ = [
    "diag_indices", "diag_indices_from", "ix_", "mask_indices", "ravel_multi_index", "tril_indices",
    "tril_indices_from", "triu_indices", "triu_indices_from", "unravel_index",
]  # fmt: skip


def ix_(*args: Any) -> tuple[GPUArray, ...]:
    """Index vectors shaped to select the block where they cross."""
    vectors = []
    for axis, vector in enumerate(as_array(as_index(given)) for given in args):
        if vector.ndim != 1:
            raise ValueError(f"a cross index must have 1 axis, not {vector.ndim}")
        vector = counting.nonzero(vector)[0] if vector.dtype == np.bool_ else vector
        vectors.append(on_axis(vector, axis, len(args)))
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
    size = math.prod(shape)
    index = indices_below(indices, size, "raise", f"an index is out of bounds for size {size}")
    if index.ndim and not shape:
        raise ValueError(f"a 0-d array has one index, not indices of shape {index.shape}")
    positions = {}
    for axis in _fastest_first(len(shape), order):
        index, positions[axis] = _core.divmod(index, shape[axis])
    return tuple(positions[axis] for axis in range(len(shape)))


def ravel_multi_index(multi_index: Any, dims: Any, mode: Any = "raise", order: Any = "C") -> Any:
    """The inverse of unravel_index."""
    dims = _extents(dims)
    modes = mode if isinstance(mode, list | tuple) else [mode] * len(dims)
    if not len(multi_index) == len(modes) == len(dims):
        raise ValueError(f"dims {dims} need {len(dims)} index arrays, and one mode or as many")
    if math.prod(dims) > np.iinfo(np.intp).max:
        raise ValueError(f"dims {dims} have too many elements to index")
    flat_index, step = _core.zeros((), np.intp), 1
    for axis in _fastest_first(len(dims), order):
        complaint = "invalid entry in coordinates array"
        index = indices_below(multi_index[axis], dims[axis], modes[axis], complaint)
        flat_index, step = flat_index + index * step, step * dims[axis]
    return as_result(flat_index)


def diag_indices(n: int, ndim: int = 2) -> tuple[GPUArray, ...]:
    """The indices of the main diagonal."""
    return (arange(n),) * operator.index(ndim)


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
