"""Steps on vectors of positions, from which the work on sparse matrices is composed.

Positions here are known to be in range, so nothing checks them or waits for the device to.
"""

from typing import Any, TypeVar

import numpy as np

from pygpu import _core
from pygpu._core import GPUArray, contents_version
from pygpu._numpy.counting import flatnonzero

Item = TypeVar("Item")
MOST_INT32 = 2**31 - 1
INT32, INT64 = np.dtype(np.int32), np.dtype(np.int64)


def index_dtype(*sizes: int) -> np.dtype[Any]:
    return INT32 if max(sizes) <= MOST_INT32 else INT64


def turned(first: Item, second: Item, axis: int) -> tuple[Item, Item]:
    """What belongs to the rows and to the columns, with that of this axis first."""
    return (second, first) if axis else (first, second)


def wide(a: GPUArray) -> GPUArray:
    return a.astype(INT64, copy=False)


def version(a: GPUArray) -> int:
    """The same for two calls only if the vector has not changed; 0 if that cannot be told."""
    return contents_version(a) or -(not a.size)


def owned(a: GPUArray) -> GPUArray:
    """The vector, or a copy if it has no version: a view, or memory that another library has."""
    return a if version(a) else a.copy()


def counting(size: int, beside: GPUArray, step: int = 1, start: int = 0) -> GPUArray:
    return _core.iota(size, step, start, beside.device)


def take(a: GPUArray, positions: GPUArray) -> GPUArray:
    return _core.gather(a, wide(positions) * a.strides[0])


def put(a: GPUArray, positions: GPUArray, values: Any) -> GPUArray:
    """a[positions] = values, where no position comes twice. Returns a."""
    _core.scatter(a, wide(positions) * a.strides[0], values)
    return a


def scattered(values: GPUArray, positions: GPUArray, size: int) -> GPUArray:
    return put(_core.zeros(size, values.dtype, device=values.device), positions, values)


def bounds_of(counts: GPUArray) -> GPUArray:
    """Zero, and then the running sums."""
    zero = _core.zeros(1, counts.dtype, device=counts.device)
    return _core.scan("add", _core.concatenate([zero, counts]), 0, INT64)


def count_below(rising: GPUArray, values: GPUArray, inclusive: bool = False) -> GPUArray:
    return _core.search_sorted(rising, values, INT64, inclusive)


def repeated(a: GPUArray, bounds: GPUArray, size: int) -> GPUArray:
    """Each element from its bound to the next."""
    return _core.repeat_until(a, wide(bounds[1:]), size)


def ranges(starts: GPUArray, counts: GPUArray) -> tuple[GPUArray, GPUArray]:
    """Lays ranges end to end. Gives their bounds and their members, and waits for the total."""
    bounds = bounds_of(counts)
    size = int(bounds[-1])
    return bounds, counting(size, starts) + repeated(starts - bounds[:-1], bounds, size)


def narrowed(keys: GPUArray, limit: int) -> GPUArray:
    """Keys below a limit in few bytes, as each byte takes a pass of a sort."""
    dtype = np.uint16 if limit <= 2**16 else np.uint32 if limit <= 2**32 else INT64
    return keys.astype(dtype, copy=False)


def stable_order(keys: GPUArray, limit: int) -> GPUArray:
    return _core.sort_rows(narrowed(keys, limit), True)


def row_major_order(rows: GPUArray, columns: GPUArray, shape: tuple[int, int]) -> GPUArray:
    """Entries at the same place keep their order."""
    height, width = shape
    if height * width < 2**63:
        return stable_order(wide(rows) * width + columns, height * width)
    order = stable_order(columns, width)
    return take(order, stable_order(take(rows, order), height))


def first_of_each(rows: GPUArray, columns: GPUArray) -> GPUArray:
    """Where sorted entries move on to a new place. It waits for their number."""
    is_first = _core.ones(rows.size, bool, device=rows.device)
    is_first[1:] = (rows[1:] != rows[:-1]) | (columns[1:] != columns[:-1])
    return flatnonzero(is_first)
