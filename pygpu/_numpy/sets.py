"""Distinct elements and set operations, by sorting. Results are always sorted."""

import math
import operator
from typing import Any, NamedTuple

import numpy as np

from pygpu import _core
from pygpu._base.arguments import together
from pygpu._core import GPUArray, as_array
from pygpu._numpy.comparing import holds_device_arrays, numbers_among
from pygpu._numpy.counting import compress_flat
from pygpu._numpy.sorting import argsort, lexsort, searchsorted, sort
from pygpu._numpy.views import moveaxis

__all__ = [
    "UniqueAllResult", "UniqueCountsResult", "UniqueInverseResult", "in1d", "intersect1d", "isin",
    "setdiff1d", "setxor1d", "union1d", "unique", "unique_all", "unique_counts", "unique_inverse",
    "unique_values",
]  # fmt: skip

_FEW_TESTS = 24  # up to here, isin compares with each test element, and does not sort them


class UniqueAllResult(NamedTuple):
    values: GPUArray
    indices: GPUArray
    inverse_indices: GPUArray
    counts: GPUArray


class UniqueCountsResult(NamedTuple):
    values: GPUArray
    counts: GPUArray


class UniqueInverseResult(NamedTuple):
    values: GPUArray
    inverse_indices: GPUArray


def run_starts(ordered: GPUArray, equal_nan: bool = False) -> GPUArray:
    """True for each element, or row, of a sorted array that differs from the one before it."""
    differs = ordered[1:] != ordered[:-1]
    if ordered.ndim > 1:
        differs = differs.any(axis=1)
    elif equal_nan and ordered.dtype.kind in "fc":
        differs &= ~_core.isnan(ordered[:-1])
    starts = _core.empty(len(ordered), bool, device=ordered.device)
    starts[:1], starts[1:] = True, differs
    return starts


def unique(
    ar: Any,
    return_index: bool = False,
    return_inverse: bool = False,
    return_counts: bool = False,
    axis: Any = None,
    *,
    equal_nan: bool = True,
    sorted: bool = True,
) -> Any:
    """The distinct elements, or slices along an axis; and as asked, where each first occurs, the
    indices that rebuild the input from them, and how often each occurs."""
    ar = as_array(ar)
    items = ar.reshape(-1) if axis is None else moveaxis(ar, operator.index(axis), 0)
    length = len(items)
    if items.ndim > 1:
        rows = items.reshape(length, math.prod(items.shape[1:]))
        order = lexsort(rows.T[::-1]) if rows.size else _core.iota(length, 1, 0, ar.device)
        ordered = rows[order]
    elif return_index or return_inverse:
        order = argsort(items)
        ordered = items[order]
    else:
        ordered = sort(items)
    starts = run_starts(ordered, equal_nan)
    count = int(starts.sum())
    if items.ndim > 1:
        results = [moveaxis(items[_core.compact(starts, count, order)], 0, axis)]
    else:
        results = [_core.compact(starts, count, ordered)]
    if return_index:
        results.append(_core.compact(starts, count, order))
    if return_inverse:
        inverse = _core.empty_like(order)
        _core.scatter(inverse, order * inverse.itemsize, starts.cumsum() - 1)
        results.append(inverse.reshape(ar.shape) if axis is None else inverse)
    if return_counts:
        places = _core.compact(starts, count)
        counts = _core.empty_like(places)
        counts[:-1], counts[-1:] = places[1:] - places[:-1], length - places[-1:]
        results.append(counts)
    return tuple(results) if len(results) > 1 else results[0]


def unique_all(x: Any, /) -> UniqueAllResult:
    """All the results of unique, with each NaN distinct."""
    return UniqueAllResult(*unique(x, True, True, True, equal_nan=False))


def unique_counts(x: Any, /) -> UniqueCountsResult:
    """The distinct elements and how often each occurs, with each NaN distinct."""
    return UniqueCountsResult(*unique(x, return_counts=True, equal_nan=False))


def unique_inverse(x: Any, /) -> UniqueInverseResult:
    """The distinct elements and the indices that rebuild x from them, with each NaN distinct."""
    return UniqueInverseResult(*unique(x, return_inverse=True, equal_nan=False))


def unique_values(x: Any, /) -> GPUArray:
    """The distinct elements, with each NaN distinct."""
    return unique(x, equal_nan=False)


def _among_few(element: GPUArray, tests: GPUArray) -> GPUArray:
    """One fused pass. The last test repeats up to a round number, so that few kernels serve all."""
    found = element == tests[0, ...]
    for i in range(1, -(-len(tests) // 4) * 4):
        found |= element == tests[min(i, len(tests) - 1), ...]
    return found


def _isin_objects(element: Any, tests: Any, invert: bool) -> GPUArray:
    """isin of text or objects, of which only the numbers can equal a device array's elements."""
    if not holds_device_arrays(element, tests):
        return as_array(np.isin(element, tests, invert=invert))
    (element, comparable), (tests, kept) = numbers_among(element), numbers_among(tests)
    found = isin(element, tests if kept is True else tests[kept]) & comparable
    return _core.asarray(found != bool(invert))


def isin(
    element: Any,
    test_elements: Any,
    assume_unique: bool = False,
    invert: bool = False,
    *,
    kind: Any = None,
) -> GPUArray:
    """Whether each element is among the test elements."""
    if kind not in (None, "sort", "table"):
        raise ValueError(f"kind must be None, 'sort' or 'table', not {kind!r}")
    try:
        element, tests = together(element, test_elements)
    except TypeError:
        return _isin_objects(element, test_elements, invert)
    if kind == "table" and not {element.dtype.kind, tests.dtype.kind} <= set("biu"):
        raise ValueError("kind 'table' is only for integers and bools; leave kind out")
    if not tests.size:
        return _core.full_like(element, bool(invert), bool)
    tests, wanted = tests.reshape(-1), element
    if tests.size <= _FEW_TESTS:
        found = _among_few(element, tests)
        return ~found if invert else found
    if element.dtype.kind in "iu" and element.size > (values := 256**element.itemsize):
        every_value = _core.iota(values, 1, 0, element.device).astype(element.dtype)
        return isin(every_value, tests, invert=invert)[element]
    if {element.dtype.kind, tests.dtype.kind} == {"i", "u"}:  # which might meet in float64
        tests, wanted = tests[tests >= 0].astype(np.uint64), element.astype(np.uint64)
        return (isin(wanted, tests) & (element >= 0)) != bool(invert)
    tests = sort(tests)
    nearest = _core.gather(tests, searchsorted(tests[:-1], wanted) * tests.itemsize)
    return nearest != wanted if invert else nearest == wanted


def in1d(ar1: Any, ar2: Any, *args: Any, **options: Any) -> GPUArray:
    """NumPy's older form of isin, whose result is flat."""
    return isin(ar1, ar2, *args, **options).reshape(-1)


def _distinct(a: GPUArray, assume_unique: bool) -> GPUArray:
    return a.reshape(-1) if assume_unique else unique(a)


def intersect1d(
    ar1: Any, ar2: Any, assume_unique: bool = False, return_indices: bool = False
) -> Any:
    """The distinct values that are in both arrays, and as asked, where each first occurs."""
    first, second = together(ar1, ar2)
    if not return_indices:
        both = sort(_core.concatenate([_distinct(a, assume_unique) for a in (first, second)]))
        return compress_flat(both[:-1], both[1:] == both[:-1])
    (first, places1), (second, places2) = unique(first, True), unique(second, True)
    both, places = _core.concatenate([first, second]), _core.concatenate([places1, places2])
    order = argsort(both)
    both, places = both[order], places[order]
    pairs = compress_flat(None, both[1:] == both[:-1])
    return both[pairs], places[pairs], places[pairs + 1]


def union1d(ar1: Any, ar2: Any) -> GPUArray:
    """The distinct values that are in either array."""
    return unique(_core.concatenate((ar1, ar2), axis=None))


def setdiff1d(ar1: Any, ar2: Any, assume_unique: bool = False) -> GPUArray:
    """The distinct values of the first array that are not in the second."""
    first, second = together(ar1, ar2)
    first = _distinct(first, assume_unique)
    return compress_flat(first, isin(first, second, invert=True))


def setxor1d(ar1: Any, ar2: Any, assume_unique: bool = False) -> GPUArray:
    """The distinct values that are in exactly one of the arrays."""
    both = sort(_core.concatenate([_distinct(a, assume_unique) for a in together(ar1, ar2)]))
    starts = run_starts(both)
    return compress_flat(both, starts & _core.roll(starts, -1))
