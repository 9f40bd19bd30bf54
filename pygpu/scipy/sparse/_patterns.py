"""Patterns: where a matrix's entries are, in a form that is known to be valid.

A pattern never changes. If a program writes to its arrays, _layouts.py makes another.
"""

from typing import Any, NamedTuple, Self

from pygpu import _core
from pygpu._core import GPUArray
from pygpu.scipy.sparse._vectors import (
    count_below,
    counting,
    index_dtype,
    owned,
    repeated,
    stable_order,
    take,
    turned,
)


class Findings(NamedTuple):
    """The pg_finding of kernels/pg/abi/sparse.h."""

    first_pointer: int
    last_pointer: int
    falling_pointers: int
    worst_index: int  # a negative one, or else the highest
    falling_indices: int
    repeated_indices: int

    @property
    def order(self) -> dict[str, Any]:
        is_sorted = not self.falling_indices
        return {"sorted": is_sorted, "canonical": is_sorted and not self.repeated_indices}


def survey(indptr: GPUArray, indices: GPUArray) -> Findings:
    return Findings(*_core.sparse_survey(indptr, indices).tolist())


CANONICAL = {"sorted": True, "canonical": True}


class Pattern:
    """Two vectors of one dtype, which can hold the shape and the number of entries."""

    def __init__(
        self, first: GPUArray, second: GPUArray, shape: tuple[int, int], facts: dict[str, Any]
    ) -> None:
        self.arrays, self.shape, self.size = (first, second), shape, second.size
        self.facts = facts  # what has been worked out so far; copies share it
        self.is_taken = False  # by a matrix or by `facts`, so that a new matrix needs a copy

    @classmethod
    def of(cls, first: GPUArray, second: GPUArray, shape: tuple[int, int], **facts: Any) -> Self:
        """From new vectors of any integers."""
        dtype = index_dtype(*shape, second.size)
        first, second = (owned(a.astype(dtype, copy=False)) for a in (first, second))
        return cls(first, second, shape, facts)

    def copy(self) -> Self:
        return type(self)(self.arrays[0].copy(), self.arrays[1].copy(), self.shape, self.facts)

    def knows(self, fact: str) -> bool:
        """Whether entries are "sorted" by row and column, or "canonical": so, and none twice."""
        return bool(self.facts.get(fact))

    def order_known(self) -> dict[str, Any]:
        """The facts that hold for any part of the pattern too."""
        return {fact: True for fact in CANONICAL if self.facts.get(fact)}

    def rises(self, axis: int) -> bool:
        """Whether the entries are known to be grouped by rows, or by columns, already."""
        is_sorted = axis == 0 and self.facts.get("sorted")
        return bool(is_sorted or self.facts.get(f"rises along {axis}"))

    def along(self, axis: int) -> GPUArray:
        """Each entry's row or column."""
        return self.arrays[axis]

    def grouped(self, axis: int, keep: bool) -> tuple["Compressed", GPUArray | None]:
        """The entries by rows, or by columns as in the transpose. With them comes the old number of
        each, unless none has moved. The result may be kept for the next call."""
        if known := self.facts.get(f"by {axis}"):
            return known  # type: ignore[no-any-return]
        major, minor, order = self.along(axis), self.along(1 - axis), None
        shape = turned(*self.shape, axis)
        if self.rises(axis):
            minor = minor.copy()
        else:
            order = stable_order(major, shape[0]).astype(major.dtype, copy=False)
            major, minor = take(major, order), take(minor, order)
        facts = CANONICAL if self.facts.get("canonical") else {}
        pattern = Compressed.of_sorted(major, minor, shape, **facts)
        if keep:
            pattern.is_taken = True
            self.facts[f"by {axis}"] = pattern, order
        return pattern, order


class Coordinates(Pattern):
    """The row and the column of each entry."""


class Compressed(Pattern):
    """CSR's indptr and indices."""

    @classmethod
    def of_sorted(
        cls, rows: GPUArray, columns: GPUArray, shape: tuple[int, int], **facts: Any
    ) -> Self:
        return cls.of(count_below(rows, counting(shape[0] + 1, rows)), columns, shape, **facts)

    @property
    def indptr(self) -> GPUArray:
        return self.arrays[0]

    @property
    def indices(self) -> GPUArray:
        return self.arrays[1]

    def lengths(self) -> GPUArray:
        return self.indptr[1:] - self.indptr[:-1]

    def for_each_entry(self, of_rows: GPUArray) -> GPUArray:
        return repeated(of_rows, self.indptr, self.size)

    def knows(self, fact: str) -> bool:
        if fact not in self.facts:
            self.facts.update(survey(*self.arrays).order)
        return bool(self.facts[fact])

    def along(self, axis: int) -> GPUArray:
        if axis:
            return self.indices
        return self.for_each_entry(counting(self.shape[0], self.indptr).astype(self.indptr.dtype))

    def grouped(self, axis: int, keep: bool) -> tuple["Compressed", GPUArray | None]:
        return super().grouped(axis, keep) if axis else (self, None)

    def cuts(self) -> GPUArray:
        """What a product needs to share out its work."""
        if "cuts" not in self.facts:
            self.facts["cuts"] = _core.sparse_cut(*self.arrays)
        return self.facts["cuts"]  # type: ignore[no-any-return]

    def locate(self, rows: GPUArray, columns: GPUArray) -> GPUArray:
        """For sorted rows: the entry at each place, or else ~n, where n entries come before it."""
        rows, columns = (a.astype(self.indptr.dtype, copy=False) for a in (rows, columns))
        return _core.sparse_locate(*self.arrays, rows, columns)
