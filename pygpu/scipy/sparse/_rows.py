"""The algorithms, on a matrix as rows. A CSC matrix comes as the rows of its transpose.

A result may be, or share arrays with, its argument only if it has the very same pattern.
"""

from collections.abc import Callable, Sequence
from itertools import accumulate
from typing import Any, NamedTuple

from pygpu import _core
from pygpu._core import GPUArray
from pygpu._numpy.counting import count_true, flatnonzero
from pygpu.scipy.sparse._patterns import CANONICAL, Compressed
from pygpu.scipy.sparse._vectors import (
    bounds_of,
    count_below,
    counting,
    first_of_each,
    index_dtype,
    put,
    ranges,
    repeated,
    row_major_order,
    scattered,
    stable_order,
    take,
    wide,
)

Shape = tuple[int, int]
Triplets = tuple[GPUArray, GPUArray, GPUArray]  # rows, columns and data


class Rows(NamedTuple):
    pattern: Compressed
    data: GPUArray

    def triplets(self) -> Triplets:
        return self.pattern.along(0), self.pattern.indices, self.data


def no_entries(shape: Shape, dtype: Any, device: Any) -> Rows:
    index = index_dtype(*shape)
    indptr, indices = (_core.zeros(size, index, device=device) for size in (shape[0] + 1, 0))
    pattern = Compressed.of(indptr, indices, shape, **CANONICAL)
    return Rows(pattern, _core.zeros(0, dtype, device=device))


def diagonal_length(shape: Shape, k: int) -> int:
    """Negative for one that is well outside."""
    return min(shape[0] - max(-k, 0), shape[1] - max(k, 0))


def unit_diagonal(shape: Shape, k: int, dtype: Any, device: Any) -> Rows:
    length = diagonal_length(shape, k)
    ones = _core.ones(length, dtype, device=device)
    indptr = counting(shape[0] + 1, ones, 1, min(k, 0)).clip(0, length)
    return Rows(
        Compressed.of(indptr, counting(length, ones, 1, max(k, 0)), shape, **CANONICAL), ones
    )


def from_dense(table: GPUArray) -> Rows:
    height, width = table.shape
    table = table.astype(table.dtype, "C", copy=False)
    flat = flatnonzero(table)
    indptr = count_below(flat, counting(height + 1, table, width))
    pattern = Compressed.of(indptr, flat % max(width, 1), (height, width), **CANONICAL)
    return Rows(pattern, take(table.reshape(-1), flat))


def in_order(triplets: Triplets, shape: Shape) -> Triplets:
    order = row_major_order(*triplets[:2], shape)
    return take(triplets[0], order), take(triplets[1], order), take(triplets[2], order)


def summed(triplets: Triplets) -> Triplets:
    """Sorted entries with those at one place added up, in their order."""
    rows, columns, data = triplets
    starts = first_of_each(rows, columns)
    if starts.size == rows.size:
        return triplets
    sums = _core.reduce_segments("add", data, 0, starts, data.dtype, True)
    return take(rows, starts), take(columns, starts), sums


def from_triplets(triplets: Triplets, shape: Shape) -> Rows:
    """The canonical rows of entries in any order."""
    rows, columns, data = summed(in_order(triplets, shape))
    return Rows(Compressed.of_sorted(rows, columns, shape, **CANONICAL), data)


def canonical(a: Rows) -> Rows:
    if a.pattern.knows("canonical"):
        return a
    shape, triplets = a.pattern.shape, a.triplets()
    if not a.pattern.knows("sorted"):
        return from_triplets(triplets, shape)
    rows, columns, data = summed(triplets)
    return Rows(Compressed.of_sorted(rows, columns, shape, **CANONICAL), data)


def sorted_rows(a: Rows) -> Rows:
    if a.pattern.knows("sorted"):
        return a
    _, columns, data = in_order(a.triplets(), a.pattern.shape)
    return Rows(Compressed.of(a.pattern.indptr.copy(), columns, a.pattern.shape, sorted=True), data)


def entries_where(a: Rows, is_kept: GPUArray) -> Rows:
    pattern = a.pattern
    if count_true(is_kept) == pattern.size:
        return a
    kept = flatnonzero(is_kept)
    indptr, indices = count_below(kept, pattern.indptr), take(pattern.indices, kept)
    fewer = Compressed.of(indptr, indices, pattern.shape, **pattern.order_known())
    return Rows(fewer, take(a.data, kept))


def without_zeros(a: Rows) -> Rows:
    return entries_where(a, a.data != 0)


def values_at(a: Rows, rows: GPUArray, columns: GPUArray) -> GPUArray:
    """The elements of a canonical matrix."""
    found = wide(a.pattern.locate(rows, columns))
    return _core.gather(a.data, _core.where(found < 0, _core.NOWHERE, found * a.data.strides[0]))


def values_among(triplets: Triplets, width: int, rows: GPUArray, columns: GPUArray) -> GPUArray:
    """The same for canonical triplets, of which only the rows that have entries get a pointer."""
    major, minor, data = triplets
    starts = first_of_each(major, major)
    occupied = take(major, starts)
    # One more row, which is empty, stands for all the others.
    pointers = _core.concatenate([starts, counting(2, data, 0, data.size)])
    pattern = Compressed.of(pointers, minor, (occupied.size + 1, width), **CANONICAL)
    numbers = count_below(occupied, rows)
    is_occupied = count_below(occupied, rows, True) > numbers
    return values_at(Rows(pattern, data), _core.where(is_occupied, numbers, occupied.size), columns)


def widened(a: Rows, other: Compressed) -> tuple[Rows, GPUArray]:
    """The matrix with zeros stored wherever only the other pattern has entries, and the position in
    it of each of the other's. Both are canonical. With none to add, the matrix itself."""
    pattern, device = a.pattern, a.data.device
    found = pattern.locate(other.along(0), other.indices)
    is_new = found < 0
    if not (added := count_true(is_new)):
        return a, found
    size, added_before = pattern.size + added, bounds_of(is_new)
    positions = _core.where(is_new, ~found, found) + added_before[:-1]
    is_old = put(_core.ones(size, bool, device=device), positions, ~is_new)
    indices = _core.empty(size, pattern.indices.dtype, device=device)
    data = _core.zeros(size, a.data.dtype, device=device)
    _core.expand(indices, is_old, pattern.indices)
    _core.expand(data, is_old, a.data)
    put(indices, positions, other.indices)
    indptr = pattern.indptr + take(added_before, other.indptr)
    return Rows(Compressed.of(indptr, indices, pattern.shape, **CANONICAL), data), positions


def on_union(function: Callable[..., GPUArray], a: Rows, b: Rows) -> Rows:
    """A function of two canonical matrices, wherever either has an entry."""
    if a.pattern.facts is b.pattern.facts:  # copies of one pattern
        return Rows(a.pattern, function(a.data, b.data))
    if a.pattern.size < b.pattern.size:  # most of the work is for each entry of the second
        return on_union(lambda y, x: function(x, y), b, a)
    union, positions = widened(a, b.pattern)
    return Rows(union.pattern, function(union.data, scattered(b.data, positions, union.data.size)))


def chosen_rows(a: Rows, chosen: range | GPUArray) -> Rows:
    pattern = a.pattern
    height, width = pattern.shape
    if isinstance(chosen, range) and chosen == range(height):
        return a
    if not len(chosen):
        return no_entries((0, width), a.data.dtype, a.data.device)
    if isinstance(chosen, range) and chosen.step == 1:
        bounds = pattern.indptr[chosen.start : chosen.stop + 1]
        first, last = bounds[:: len(chosen)].tolist()
        bounds, indices, data = bounds - first, pattern.indices[first:last], a.data[first:last]
        indices, data = indices.copy(), data.copy()
    else:
        numbers = as_vector(chosen, a.data)
        starts = take(pattern.indptr, numbers)
        bounds, entries = ranges(starts, take(pattern.indptr[1:], numbers) - starts)
        indices, data = take(pattern.indices, entries), take(a.data, entries)
    return Rows(Compressed.of(bounds, indices, (len(chosen), width), **pattern.order_known()), data)


def as_vector(chosen: range | GPUArray, beside: GPUArray) -> GPUArray:
    if isinstance(chosen, GPUArray):
        return chosen
    return counting(len(chosen), beside, chosen.step if len(chosen) > 1 else 1, chosen.start)


def chosen_columns(a: Rows, chosen: range | GPUArray) -> Rows:
    pattern, facts = a.pattern, {}
    height, width = pattern.shape
    if isinstance(chosen, range) and chosen == range(width):
        return a
    if isinstance(chosen, range):
        offsets, step = wide(pattern.indices) - chosen.start, chosen.step if len(chosen) > 1 else 1
        places = offsets if step == 1 else _core.where(offsets % step == 0, offsets // step, -1)
        entries = flatnonzero((places >= 0) & (places < len(chosen)))
        indptr = count_below(entries, pattern.indptr)
        indices = (wide(take(pattern.indices, entries)) - chosen.start) // step
        facts = pattern.order_known() if step > 0 else {}
    else:  # each entry goes to all the places at which its column is chosen
        order = stable_order(chosen, width)
        rising = take(chosen, order)
        starts = count_below(rising, pattern.indices)
        bounds, places = ranges(starts, count_below(rising, pattern.indices, True) - starts)
        entries = repeated(counting(pattern.size, chosen), bounds, places.size)
        indptr, indices = take(bounds, pattern.indptr), take(order, places)
    shape = height, len(chosen)
    return Rows(Compressed.of(indptr, indices, shape, **facts), take(a.data, entries))


def chosen_entries(triplets: Triplets, shape: Shape, block: Sequence[range | GPUArray]) -> Triplets:
    """New vectors for the crossings of some rows and columns. No axis costs memory by its size."""
    for extent, chosen in zip(shape, block, strict=True):
        first, second, data = triplets
        ends, numbers = counting(2, data, data.size), counting(data.size, data)
        line, kept = chosen_columns(Rows(Compressed.of(ends, first, (1, extent)), numbers), chosen)
        triplets = take(second, kept), line.indices, take(data, kept)
    return triplets


def stacked(parts: Sequence[Rows]) -> Rows:
    """Matrices of one width, each below the last."""
    patterns = [part.pattern for part in parts]
    before = accumulate((pattern.size for pattern in patterns), initial=0)
    pointers = [wide(p.indptr[1:]) + count for p, count in zip(patterns, before, strict=False)]
    indptr = _core.concatenate([wide(patterns[0].indptr[:1]), *pointers])
    indices = _core.concatenate([pattern.indices for pattern in patterns])
    facts = CANONICAL if all(pattern.facts.get("canonical") for pattern in patterns) else {}
    whole = Compressed.of(indptr, indices, (indptr.size - 1, patterns[0].shape[1]), **facts)
    return Rows(whole, _core.concatenate([part.data for part in parts]))
