"""A matrix's index arrays as a program sees them, and may write to them at any time.

They are checked when first used, which waits for the device, and again only once they have changed.
"""

from collections.abc import Callable
from typing import Any, TypeVar

import numpy as np

from pygpu import _core
from pygpu._core import GPUArray
from pygpu.scipy.sparse._patterns import Compressed, Coordinates, Findings, Pattern, survey
from pygpu.scipy.sparse._vectors import INT32, INT64, index_dtype, version

Value = TypeVar("Value")
Pair = tuple[GPUArray, GPUArray]


def alike(arrays: Pair, names: str, *sizes: int) -> Pair:
    """Index arrays in one dtype that loses nothing of them, and can hold the sizes."""
    for a, name in zip(arrays, names.split(), strict=True):
        if a.ndim != 1:
            raise ValueError(f"{name} must be a vector, but has shape {a.shape}")
        if a.dtype.kind not in "iu":
            raise TypeError(f"{name} must hold integers, not {a.dtype}")
    is_narrow = all(np.can_cast(a.dtype, INT32) for a in arrays)
    dtype = index_dtype(arrays[1].size, *sizes) if is_narrow else INT64
    return arrays[0].astype(dtype, copy=False), arrays[1].astype(dtype, copy=False)


def survey_compressed(arrays: Pair, height: int) -> Findings:
    """Fails if the ends of indptr do not fit the matrix and its indices."""
    indptr, indices = arrays
    if indptr.size != height + 1:
        raise ValueError(f"indptr has {indptr.size} elements, but the shape needs {height + 1}")
    found = survey(indptr, indices)
    if found.first_pointer:
        raise ValueError(f"indptr must start with 0, not {found.first_pointer}")
    if not 0 <= found.last_pointer <= indices.size:
        raise ValueError(
            f"indptr ends with {found.last_pointer}, but there are {indices.size} indices"
        )
    return found


def compressed(arrays: Pair, shape: tuple[int, int], found: Findings | None = None) -> Compressed:
    indptr, indices = arrays = alike(arrays, "indptr indices", *shape)
    found = found or survey_compressed(arrays, shape[0])
    if found.falling_pointers:
        raise ValueError(f"indptr must never decrease, but does {found.falling_pointers} time(s)")
    if found.last_pointer:
        _check_index(found.worst_index, shape[1], "indices")
    if found.last_pointer < indices.size:
        indices = indices[: found.last_pointer]
    return Compressed(indptr, indices, shape, found.order)


def survey_coordinates(arrays: Pair) -> list[Findings]:
    """Takes each array as the indices of one long row."""
    rows, columns = arrays
    if rows.size != columns.size:
        raise ValueError(f"there are {rows.size} row indices, but {columns.size} column indices")
    ends = _core.iota(2, rows.size, 0, rows.device).astype(rows.dtype)
    both = _core.stack([_core.sparse_survey(ends, a) for a in arrays])
    return [Findings(*found) for found in both.tolist()]


def coordinates(
    arrays: Pair, shape: tuple[int, int], found: list[Findings] | None = None
) -> Coordinates:
    arrays, facts = alike(arrays, "row col", *shape), {}
    for axis, seen in enumerate(found or survey_coordinates(arrays)):
        if seen.last_pointer:
            _check_index(seen.worst_index, shape[axis], "coords")
        facts[f"rises along {axis}"] = not seen.falling_indices
    return Coordinates(*arrays, shape, facts)


def _check_index(index: int, extent: int, name: str) -> None:
    if not 0 <= index < extent:
        raise ValueError(
            f"the sparse matrix has {index} among its {name}, for an axis of size {extent}; "
            "correct the index or the shape"
        )


class Layout:
    """Shared by a matrix and its transposes, so that what one works out serves all."""

    __slots__ = ("arrays", "check", "derived", "pattern", "shape", "versions")
    pattern: Any

    def __init__(self, arrays: Pair, shape: tuple[int, int], check: Callable[..., Pattern]) -> None:
        self.arrays, self.shape, self.check = arrays, shape, check
        self.versions: tuple[int, int] | None = None  # of the arrays, when `pattern` was made
        self.derived: dict[Any, tuple[Any, Any]] = {}

    @staticmethod
    def of(pattern: Pattern) -> "Layout":
        check = compressed if isinstance(pattern, Compressed) else coordinates
        layout = Layout(pattern.arrays, pattern.shape, check)
        layout._adopt(pattern, (version(pattern.arrays[0]), version(pattern.arrays[1])))
        return layout

    def _adopt(self, pattern: Pattern, versions: tuple[int, int]) -> None:
        pattern.is_taken = True
        self.pattern, self.derived = pattern, {}
        self.versions = versions if all(versions) else None

    def checked(self) -> Any:
        """The pattern that the arrays now hold; ValueError if they are malformed."""
        first, second = self.arrays
        versions = version(first), version(second)
        if versions != self.versions:
            self._adopt(self.check(self.arrays, self.shape), versions)
        return self.pattern

    def remember(
        self, purpose: Any, data: GPUArray, make: Callable[[], Value], *given: Any
    ) -> Value:
        """What `make` gives for the checked pattern and these data, kept until either changes, or
        what else is given."""
        stamp = version(data), data.dtype, given
        if purpose not in self.derived or self.derived[purpose][0] != stamp or not stamp[0]:
            self.derived.pop(purpose, None)  # its memory may serve for the new one
            self.derived[purpose] = stamp, make()
        return self.derived[purpose][1]  # type: ignore[no-any-return]
