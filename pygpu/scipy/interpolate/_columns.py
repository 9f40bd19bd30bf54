"""Tables of values whose first axes run along the knots. Their other axes are *columns*.

A result is made with the queries' axes first and the columns' last, so that neighbouring threads
read neighbouring columns.
"""

from typing import Any

from pygpu import _core
from pygpu._core import GPUArray


def spread(a: GPUArray, column_rank: int) -> GPUArray:
    """A view that broadcasts over the columns."""
    return a[(..., *[None] * column_rank)] if column_rank else a


def offsets_in(table: GPUArray, *indices: GPUArray) -> GPUArray:
    """What `_core.gather` takes for table[indices]. They are spread, and need no check."""
    count, strides = len(indices), table.strides
    offsets = indices[0] * strides[0]
    for axis in range(1, count):
        offsets = offsets + indices[axis] * strides[axis]
    if table.ndim == count:
        return offsets
    return offsets + _core.iota(table.shape[count:], strides[count:], 0, table.device)


def rows_of(table: GPUArray, *indices: GPUArray) -> GPUArray:
    return _core.gather(table, offsets_in(table, *indices))


def with_queries_at(result: GPUArray, query_rank: int, axis: int) -> GPUArray:
    """A view with the queries' axes where the knots' axis was in the user's data."""
    if not axis:
        return result
    end = query_rank + axis
    return result.transpose(*range(query_rank, end), *range(query_rank), *range(end, result.ndim))


def in_double(a: GPUArray, *others: Any, copy: bool = False) -> GPUArray:
    """In C order, as float64, or as complex128 if any of the arrays is complex."""
    is_complex = any(each.dtype.kind == "c" for each in (a, *others))
    return a.astype(complex if is_complex else float, order="C", copy=copy)
