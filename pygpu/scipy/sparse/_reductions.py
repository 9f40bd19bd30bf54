"""Sums, extremes and counts, of all elements or along an axis."""

import math
import operator
from typing import Any

import numpy as np

from pygpu import _core
from pygpu._base.arguments import as_result, deliver
from pygpu._core import GPUArray
from pygpu.scipy.sparse._base import Sparse, check_dtype
from pygpu.scipy.sparse._patterns import Compressed
from pygpu.scipy.sparse._rows import Rows, from_dense
from pygpu.scipy.sparse._vectors import INT64, counting, wide


def _of_each_row(operation: str, pattern: Compressed, values: GPUArray, empty: int = 0) -> GPUArray:
    """A ufunc's reduction of one value for each entry."""
    # The last bound starts a segment too, and so needs an element.
    padded = _core.concatenate([values, _core.zeros(1, values.dtype, device=values.device)])
    results = _core.reduce_segments(operation, padded, 0, pattern.indptr, values.dtype, True)
    return _core.where(pattern.lengths() > 0, results[:-1], values.dtype.type(empty))


def _places_of_extremes(operation: str, a: Rows, explicit: bool) -> GPUArray:
    """The first column in each canonical row that has its maximum or minimum."""
    pattern, data = a
    columns, lengths, width = wide(pattern.indices), pattern.lengths(), pattern.shape[1]
    best = _of_each_row(operation, pattern, data)
    is_best = (data == pattern.for_each_entry(best)) | (data != data)
    stored = _of_each_row("minimum", pattern, _core.where(is_best, columns, width))
    if explicit:
        return stored
    # Up to a row's first gap, each entry's column is its number in the row.
    numbers = counting(pattern.size, data) - pattern.for_each_entry(pattern.indptr[:-1])
    gap = _of_each_row("minimum", pattern, _core.where(columns != numbers, numbers, width))
    gap = _core.minimum(gap, lengths)
    beats_zero = (best > 0 if operation == "maximum" else best < 0) | (lengths == width)
    first_zero = _core.where(best == 0, _core.minimum(stored, gap), gap)
    return _core.where(beats_zero, stored, first_zero)


class Reductions(Sparse):
    def _parse_axis(self, axis: Any) -> int | None:
        """The axis to reduce, or None for all."""
        if axis is None:
            return None
        given = list(map(operator.index, axis if isinstance(axis, tuple) else [axis]))
        axes = {each % self.ndim for each in given if -self.ndim <= each < self.ndim}
        if not axes or len(axes) < len(given):
            raise ValueError(f"axis {axis} is out of range or repeats, for shape {self._shape}")
        return None if len(axes) == self.ndim else axes.pop()

    def _shaped(self, results: GPUArray, axis: int) -> GPUArray:
        """A matrix keeps the reduced axis."""
        return results if self._is_array else results[:, None] if axis else results[None]

    def sum(self, axis: Any = None, dtype: Any = None, out: Any = None) -> Any:
        """The sum of the elements, as a dense array."""
        axis = self._parse_axis(axis)
        # Duplicates add up in the matrix's own dtype, which matters if that overflows.
        source = self if self.dtype.kind in "fc" and dtype is None else self._summed()
        if dtype is None:
            dtype = {"b": INT64, "i": INT64, "u": np.uint64}.get(self.dtype.kind, self.dtype)
        elif dtype != self.dtype:
            source = source.astype(dtype)
        if axis is None:
            return deliver(source._checked()[1].sum(dtype=dtype), out, "unsafe")
        dtype, source = check_dtype(dtype), source if axis else source.T
        if self._shape[axis] <= source.nnz:  # a product is faster, but needs a vector this long
            sums = source @ _core.ones(self._shape[axis], dtype, device=self.device)
        else:
            pattern, data = source._lines(0, True)
            sums = _of_each_row("add", pattern, data.astype(dtype, copy=False))
        return deliver(self._shaped(sums, axis), out, "unsafe")

    def mean(self, axis: Any = None, dtype: Any = None, out: Any = None) -> Any:
        """The mean of the elements, zeros included, as a dense array."""
        axis = self._parse_axis(axis)
        share = 1.0 / (math.prod(self._shape) if axis is None else self._shape[axis])
        means = (self if self.dtype.kind in "fc" else self.astype(float)).sum(axis) * share
        return deliver(means if dtype is None else means.astype(dtype), out, "unsafe")

    def _count(self, axis: Any) -> Any:
        if axis is None or self._parse_axis(axis) is None:
            return self.nnz
        pattern, kept = self._checked()[0], 1 - axis % 2
        if isinstance(pattern, Compressed) and kept == self._axis:
            return pattern.lengths()
        return _core.tally(pattern.along(kept ^ self._axis), self._shape[kept])

    def count_nonzero(self, axis: Any = None) -> Any:
        """The number of elements that are not zero, as a dense array."""
        if (axis := self._parse_axis(axis)) is None:
            return (self._summed()._checked()[1] != 0).sum()
        return self._summed()._where(lambda i, j, data: data != 0)._count(axis)

    def _axis_of_extreme(self, axis: Any, out: Any) -> int | None:
        if out is not None:
            raise ValueError("the extremes of a sparse matrix do not take `out`; assign the result")
        axis = self._parse_axis(axis)
        if 0 in (self._shape if axis is None else [self._shape[axis]]):
            raise ValueError(f"a zero-size axis has no extreme, and the shape is {self._shape}")
        return axis  # type: ignore[no-any-return]

    def _extreme(self, operation: str, axis: Any, out: Any, explicit: bool) -> Any:
        function, zero = getattr(_core, operation), self.dtype.type(0)
        if (axis := self._axis_of_extreme(axis, out)) is None:
            data = self._summed()._checked()[1]
            if not data.size:
                return as_result(_core.zeros((), self.dtype, device=self.device))
            best = function.reduce(data)
            return best if explicit or data.size == math.prod(self._shape) else function(best, zero)
        pattern, data = self._canonical(1 - axis)
        best = _of_each_row(operation, pattern, data)
        if not explicit:
            best = _core.where(pattern.lengths() < self._shape[axis], function(best, zero), best)
        row = self._from_lines(from_dense(best[None]), 0, best.shape if self._is_array else None)
        return (row.T if axis else row).tocoo()

    def max(self, axis: Any = None, out: Any = None, *, explicit: bool = False) -> Any:
        """The maximum; along an axis, as COO. With `explicit`, only of what is stored."""
        return self._extreme("maximum", axis, out, explicit)

    def min(self, axis: Any = None, out: Any = None, *, explicit: bool = False) -> Any:
        """The minimum; along an axis, as COO. With `explicit`, only of what is stored."""
        return self._extreme("minimum", axis, out, explicit)

    def nanmax(self, axis: Any = None, out: Any = None, *, explicit: bool = False) -> Any:
        """As max, skipping NaN."""
        return self._extreme("fmax", axis, out, explicit)

    def nanmin(self, axis: Any = None, out: Any = None, *, explicit: bool = False) -> Any:
        """As min, skipping NaN."""
        return self._extreme("fmin", axis, out, explicit)

    def _place(self, operation: str, axis: Any, out: Any, explicit: bool) -> GPUArray:
        if (axis := self._axis_of_extreme(axis, out)) is not None:
            places = _places_of_extremes(operation, self._canonical(1 - axis), explicit)
            return self._shaped(places, axis)
        if explicit and not self.nnz:
            raise ValueError("the sparse matrix stores nothing, so it has no explicit extreme")
        return _places_of_extremes(operation, self.reshape(1, -1)._canonical(0), explicit)[0]

    def argmax(self, axis: Any = None, out: Any = None, *, explicit: bool = False) -> GPUArray:
        """The first index of the maximum, along an axis or among the elements in C order."""
        return self._place("maximum", axis, out, explicit)

    def argmin(self, axis: Any = None, out: Any = None, *, explicit: bool = False) -> GPUArray:
        """The first index of the minimum, along an axis or among the elements in C order."""
        return self._place("minimum", axis, out, explicit)
