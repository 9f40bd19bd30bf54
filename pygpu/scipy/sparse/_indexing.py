"""Reading and writing elements, rows, columns and diagonals."""

import operator
from collections.abc import Iterator
from typing import Any

import numpy as np

from pygpu import _core
from pygpu._core import GPUArray
from pygpu._numpy.counting import nonzero
from pygpu._numpy.views import broadcast_to
from pygpu.scipy.sparse._base import Sparse, as_sparse, build_coo, dense_operand, plane_of
from pygpu.scipy.sparse._patterns import CANONICAL, Compressed
from pygpu.scipy.sparse._rows import (
    as_vector,
    chosen_columns,
    chosen_entries,
    chosen_rows,
    diagonal_length,
    from_dense,
    in_order,
    values_among,
    values_at,
    widened,
)
from pygpu.scipy.sparse._vectors import INT64, counting, first_of_each, put, take, turned, wide

Index = int | range | GPUArray  # in range, and not negative


def _check_range(index: int, extent: int) -> None:
    if not -extent <= index < extent:
        raise IndexError(f"index {index} is out of range for an axis of size {extent}")


def _parse_index(item: Any, extent: int, device: Any) -> Index:
    if isinstance(item, slice):
        return range(*item.indices(extent))
    if item.ndim > 2 or (item.dtype.kind not in "iu" and item.size):
        raise IndexError(
            "a sparse matrix takes integers, slices, masks and arrays of integers with one or two "
            f"axes as indices, not {item.dtype} of shape {item.shape}"
        )
    if not item.ndim:
        _check_range(index := int(item), extent)
        return index % extent
    if item.size:
        ends = item.min(), item.max()
        for index in _core.stack(ends).tolist() if isinstance(item, GPUArray) else ends:
            _check_range(int(index), extent)
    indices = wide(_core.as_array(item, device))
    return _core.where(indices < 0, indices + extent, indices)


def _as_item(item: Any) -> Any:
    """A part of a key as an array of any kind, unless it is a slice, None or an ellipsis."""
    if isinstance(item, slice | GPUArray) or item is None or item is ...:
        return _core.as_truth(item)
    sparse = as_sparse(item)
    return np.asarray(item) if sparse is None else sparse


def _is_mask(item: Any) -> bool:
    return getattr(item, "dtype", None) == np.bool_ and item.ndim > 0


def _as_block(rows: Index, columns: Index) -> tuple[Any, Any] | None:
    """The rows and the columns whose every crossing is meant, unless the two come in pairs."""
    if isinstance(rows, GPUArray) and isinstance(columns, GPUArray):
        is_outer = rows.shape[1:] == (1,) and columns.shape[:-1] in ((), (1,))
        return (rows.reshape(-1), columns.reshape(-1)) if is_outer else None
    lines = [range(i, i + 1) if isinstance(i, int) else i for i in (rows, columns)]
    if all(isinstance(i, range) or i.ndim == 1 for i in lines):
        return None if type(rows) is type(columns) is int else (lines[0], lines[1])
    if isinstance(rows, range) or isinstance(columns, range):
        raise IndexError("a slice and an index of two axes would give a sparse matrix three axes")
    return None


class Indexing(Sparse):
    def _parse_key(self, key: Any) -> tuple[Index, Index, list[int]]:
        """The rows and columns, and where the key has None among the axes of the result."""
        items = [_as_item(item) for item in (key if isinstance(key, tuple) else (key,))]
        if not any(item is ... for item in items):
            items.append(...)
        taken = sum(i.ndim if _is_mask(i) else i is not None and i is not ... for i in items)
        if taken > self.ndim or sum(item is ... for item in items) > 1:
            raise IndexError(f"too many indices or ellipses for shape {self._shape}")
        indices: list[Index] = []
        new_axes: list[int] = []
        for item in items:
            extents = self._shape[len(indices) :]
            if item is None:
                new_axes.append(len(new_axes) + sum(not isinstance(i, int) for i in indices))
            elif item is ...:
                indices += map(range, extents[: self.ndim - taken])
            elif _is_mask(item):
                if item.shape != extents[: item.ndim]:
                    raise IndexError(f"a mask of shape {item.shape} does not fit {self._shape}")
                is_sparse = isinstance(item, Sparse)
                indices += (
                    item.nonzero() if is_sparse else nonzero(dense_operand(item, self.device))
                )
            elif isinstance(item, Sparse):
                raise IndexError(f"a sparse index must be a mask of bools, not {item.dtype}")
            else:
                indices.append(_parse_index(item, extents[0], self.device))
        return indices[0] if self.ndim == 2 else 0, indices[-1], new_axes

    def _pairs(self, rows: Any, columns: Any) -> list[GPUArray]:
        arrays = [
            _core.full((), i, INT64, device=self.device) if isinstance(i, int) else i
            for i in (rows, columns)
        ]
        try:
            shape = np.broadcast_shapes(*(a.shape for a in arrays))
        except ValueError:
            raise IndexError(
                f"indices of shapes {arrays[0].shape} and {arrays[1].shape} do not broadcast"
            ) from None
        return [broadcast_to(a, shape) for a in arrays]

    def _elements(self, rows: GPUArray, columns: GPUArray) -> GPUArray:
        places = turned(rows.reshape(-1), columns.reshape(-1), self._major)
        if self.format == "coo":
            values = values_among(self._summed()._triplets(), self._shape[-1], *places)
        else:
            values = values_at(self._canonical(self._major), *places)
        return values.reshape(rows.shape)

    def _block(self, block: tuple[Any, Any], is_vector: bool) -> Any:
        shape, axis = tuple(map(len, block))[is_vector:], self._major
        if self.format == "coo":
            triplets = chosen_entries(self._triplets(), plane_of(self._shape), block)
            return build_coo(triplets, shape, self._is_array)._summed()
        lines = chosen_columns(chosen_rows(self._lines(axis), block[axis]), block[1 - axis])
        return self._from_lines(lines, axis, shape)

    def __getitem__(self, key: Any) -> Any:
        rows, columns, new_axes = self._parse_key(key)
        if block := _as_block(rows, columns):
            result = self._block(block, self.ndim == 1 and not new_axes)
            shape = [
                len(b) for b, i in zip(block, (rows, columns), strict=True) if type(i) is not int
            ]
        else:
            values = self._elements(*self._pairs(rows, columns))
            gives_dense_vector = self.ndim == 2 and self.format != "coo"
            if values.ndim <= gives_dense_vector and not new_axes:
                return values[()] if self._is_array or not values.ndim else values[None]
            shape, axis = list(values.shape), self._major
            table = values if values.ndim == 2 else values.reshape(1, values.size)
            lines = from_dense(table.T if axis else table)
            is_vector = self.ndim == len(shape) + len(new_axes) == 1
            result = self._from_lines(lines, axis, table.shape[is_vector:]).asformat(self.format)
        for place in new_axes:
            shape.insert(place, 1)
        if len(shape) > 2:
            raise IndexError(f"the key would give a sparse matrix of shape {tuple(shape)}")
        return result.reshape(shape) if self._is_array or len(shape) == 2 else result

    def __iter__(self) -> Iterator[Any]:
        source = self.tocsr()
        rows = (source[row] for row in range(self._shape[0]))
        return rows if self.ndim == 1 else (row.tocsr() for row in rows)

    def __setitem__(self, key: Any, value: Any) -> None:
        rows, columns, _ = self._parse_key(key)
        if block := _as_block(rows, columns):
            rows, columns = (
                as_vector(block[0], self._data)[:, None],
                as_vector(block[1], self._data),
            )
        rows, columns = self._pairs(rows, columns)
        sparse = as_sparse(value, self.device)
        values = dense_operand(value if sparse is None else sparse.toarray(), self.device)
        if values.squeeze().shape == rows.squeeze().shape:
            values = values.reshape(rows.shape)
        values = broadcast_to(values.astype(self.dtype, copy=False), rows.shape)
        rows, columns, values = (a.reshape(-1) for a in (rows, columns, values))
        if sparse is not None:  # its zeros are stored only in place of other values
            is_change = (values != 0) | (self._elements(rows, columns) != 0)
            rows, columns, values = rows[is_change], columns[is_change], values[is_change]
        # The last value for a place wins, so it must be the first in the order.
        major, minor = turned(rows, columns, self._major)
        shape = plane_of(self._shape, self._major)
        ordered = in_order((major[::-1], minor[::-1], values[::-1]), shape)
        chosen = first_of_each(*ordered[:2])
        self._store(*(take(vector, chosen) for vector in ordered))

    def _store(self, major: GPUArray, minor: GPUArray, values: GPUArray) -> None:
        """Sets the elements at sorted and distinct places; in the same arrays if none is new."""
        own = self._canonical(self._major)
        places = Compressed.of_sorted(major, minor, own.pattern.shape, **CANONICAL)
        lines, positions = widened(own, places)
        if lines.pattern is self._layout.checked():
            put(lines.data, positions, values)
        else:
            result = self._from_lines(lines, self._major, self._shape)
            put(result.data, positions, values)
            self._become(result)

    def _diagonal_places(self, k: int, most: int | None = None) -> tuple[GPUArray, GPUArray]:
        if self.ndim != 2:
            raise ValueError("a diagonal needs two axes, but the sparse array has one")
        length = max(diagonal_length(plane_of(self._shape), k), 0)
        steps = counting(length if most is None else min(length, most), self._data)
        return steps + max(-k, 0), steps + max(k, 0)

    def diagonal(self, k: int = 0) -> GPUArray:
        """The elements at [i, i + k], as a dense vector."""
        return self._elements(*self._diagonal_places(operator.index(k)))

    def trace(self, offset: int = 0) -> GPUArray:
        """The sum along a diagonal."""
        return self.diagonal(offset).sum()

    def setdiag(self, values: Any, k: int = 0) -> None:
        """Sets the elements at [i, i + k] to a scalar, or as many as there are values."""
        k, values = operator.index(k), dense_operand(values, self.device).astype(self.dtype)
        places = self._diagonal_places(k, len(values) if values.ndim else None)
        if k and not -self._shape[0] < k < self._shape[1]:
            raise ValueError(f"a matrix of shape {self._shape} has no diagonal {k}")
        if values.ndim:
            values = values[: places[0].size].reshape(places[0].size)
        self._store(*turned(*places, self._major), values)
