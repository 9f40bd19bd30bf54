"""The six classes: three formats, each as an array and as a matrix."""

import operator
from collections.abc import Callable
from typing import Any

import numpy as np

from pygpu import _core
from pygpu._core import GPUArray
from pygpu.scipy.sparse._arithmetic import Arithmetic
from pygpu.scipy.sparse._base import (
    CLASSES,
    as_sparse,
    build,
    build_coo,
    check_dtype,
    dense_operand,
    plane_of,
    to_hold,
)
from pygpu.scipy.sparse._indexing import Indexing
from pygpu.scipy.sparse._layouts import (
    Layout,
    alike,
    compressed,
    coordinates,
    survey_compressed,
    survey_coordinates,
)
from pygpu.scipy.sparse._patterns import CANONICAL, Pattern
from pygpu.scipy.sparse._products import Products, is_scalar
from pygpu.scipy.sparse._reductions import Reductions
from pygpu.scipy.sparse._rows import (
    Rows,
    from_dense,
    no_entries,
    sorted_rows,
    unit_diagonal,
    without_zeros,
)
from pygpu.scipy.sparse._vectors import INT32, INT64, owned, turned

__all__ = [
    "coo_array", "coo_matrix", "csc_array", "csc_matrix", "csr_array", "csr_matrix", "isspmatrix",
    "isspmatrix_bsr", "isspmatrix_coo", "isspmatrix_csc", "isspmatrix_csr", "isspmatrix_dia",
    "isspmatrix_dok", "isspmatrix_lil", "sparray", "spmatrix",
]  # fmt: skip


def _as_data(values: Any, dtype: Any, copy: bool, device: Any) -> GPUArray:
    data = to_hold(values, device, dtype)
    return data.astype(check_dtype(data.dtype if dtype is None else dtype), copy=bool(copy))


def _as_indices(values: Any, copy: bool, device: Any) -> GPUArray:
    """Floats are cut to integers, as SciPy does. A list that is empty has them."""
    indices = to_hold(values, device)
    if indices.dtype.kind not in "iu":
        return indices.astype(INT64)
    return indices.copy() if copy else owned(indices)


def _device_among(*values: Any) -> Any:
    return next((value.device for value in values if isinstance(value, GPUArray)), None)


def _is_shape(value: tuple[Any, ...]) -> bool:
    return all(is_scalar(extent) and hasattr(extent, "__index__") for extent in value)


class _Common(Arithmetic, Products, Reductions, Indexing):
    def __init__(
        self,
        arg1: Any,
        shape: Any = None,
        dtype: Any = None,
        copy: bool = False,
        *,
        maxprint: int | None = None,
    ) -> None:
        shape = None if shape is None else self._parse_shape(shape)
        dtype = None if dtype is None else check_dtype(dtype)
        if maxprint is not None:
            self.maxprint = maxprint
        if not isinstance(arg1, tuple):
            source = self._from_matrix(arg1, dtype, copy)
        elif _is_shape(arg1):
            source = self._with_no_entries(self._parse_shape(arg1), dtype or np.dtype(float))
        elif len(arg1) == 2:
            source = self._from_coordinates(*arg1, shape, dtype, copy)
        elif len(arg1) == 3 and self.format != "coo":
            source = self._from_compressed(arg1, shape, dtype, copy)
        else:
            forms = "a shape, or (data, (row, col))" + ", or (data, indices, indptr)" * (
                self.format != "coo"
            )
            raise (TypeError if self.format == "coo" else ValueError)(
                f"{type(self).__name__} does not take a tuple of {len(arg1)}; give it {forms}"
            )
        self._parse_shape(source.shape)
        self._become(source)
        if shape not in (None, self._shape):
            self._widen(shape)

    def _widen(self, shape: tuple[int, ...]) -> None:
        """As in SciPy, the axis that is not compressed may differ from that of the source."""
        lines = plane_of(shape, self._major)
        if self.format == "coo" or lines[0] != self._layout.shape[0] or len(shape) != self.ndim:
            raise ValueError(f"inconsistent shapes: {shape} was given for {self._shape}")
        self._hold(Layout(self._layout.arrays, lines, compressed), self._data, self._axis, shape)

    def _from_matrix(self, matrix: Any, dtype: Any, copy: bool) -> Any:
        if (source := as_sparse(matrix)) is not None:
            if source.ndim == 1 and not self._is_array:
                source = source.reshape(1, -1)
            source = source.asformat(self.format, copy)
            return source._sharing(_as_data(source.data, dtype, False, None))
        table = dense_operand(matrix)
        shape = table.shape if self._is_array or table.ndim > 1 else (1, table.size)
        table = table.reshape(plane_of(self._parse_shape(shape)))
        check_dtype(table.dtype if dtype is None else dtype)
        pattern, data = from_dense(table.T if self._major else table)
        return build(pattern, _as_data(data, dtype, False, None), True, self._major, shape)

    def _with_no_entries(self, shape: tuple[int, ...], dtype: Any) -> Any:
        if self.format == "coo":  # which takes no memory for its rows
            rows, columns, data = (_core.zeros(0, kind) for kind in (INT32, INT32, dtype))
            return build_coo((rows, columns, data), shape, True, **CANONICAL)
        lines = no_entries(plane_of(shape, self._major), dtype, None)
        return self._from_lines(lines, self._major, shape)

    def _adopting(self, pattern: Pattern, data: GPUArray, axis: int, shape: Any) -> Any:
        """A matrix on checked arrays. Only an array keeps int64 indices that need not be."""
        if not self._is_array:
            pattern = pattern.of(*pattern.arrays, pattern.shape, **pattern.facts)
        matrix = build(pattern, data, True, axis, shape)
        matrix._checked()
        return matrix

    def _from_coordinates(self, data: Any, coords: Any, shape: Any, dtype: Any, copy: bool) -> Any:
        if is_scalar(coords):
            raise TypeError(f"the coordinates must be (row, col), not {coords!r}")
        coords, copy = list(coords), copy and self.format == "coo"
        device = _device_among(data, *coords)
        vectors = [_as_indices(vector, copy, device) for vector in coords]
        self._parse_shape(shape or [0] * len(vectors))
        if shape and len(shape) != len(vectors):
            raise ValueError(f"shape {shape} needs {len(shape)} index arrays, not {len(vectors)}")
        rows = vectors[0] if len(vectors) == 2 else _core.zeros_like(vectors[0])
        arrays = alike((rows, vectors[-1]), "row col")
        found = survey_coordinates(arrays)
        if not shape and not rows.size:
            raise ValueError("the shape cannot be told from no indices; give it as shape=")
        shape = shape or tuple(max(seen.worst_index, 0) + 1 for seen in found)[-len(vectors) :]
        pattern = coordinates(arrays, plane_of(shape), found)
        return self._adopting(pattern, _as_data(data, dtype, copy, device), 0, shape)

    def _from_compressed(self, parts: tuple[Any, ...], shape: Any, dtype: Any, copy: bool) -> Any:
        device = _device_among(*parts)
        data = _as_data(parts[0], dtype, copy, device)
        indices, indptr = (_as_indices(vector, copy, device) for vector in parts[1:])
        indptr, indices = alike((indptr, indices), "indptr indices", *(shape or ()))
        if data.shape != indices.shape:
            raise ValueError(f"data has shape {data.shape}, but indices has {indices.shape}")
        height = plane_of(shape)[self._major] if shape else max(indptr.size - 1, 0)
        found = survey_compressed((indptr, indices), height)
        if not shape and not indices.size:
            raise ValueError("the shape cannot be told from no indices; give it as shape=")
        shape = shape or turned(height, max(found.worst_index, 0) + 1, self._major)
        if found.last_pointer < indices.size:
            indices, data = (owned(a[: found.last_pointer]) for a in (indices, data))
        lines = plane_of(shape, self._major)
        try:
            pattern = compressed((indptr, indices), lines, found)
        except (
            ValueError
        ):  # as with SciPy, the arrays may yet be filled in; any use fails till then
            self._hold(Layout((indptr, indices), lines, compressed), data, self._major, shape)
            return self
        return self._adopting(pattern, data, self._major, shape)

    def _replace_index_arrays(self, arrays: tuple[Any, Any]) -> None:
        first, second = (to_hold(a, self.device) for a in arrays)
        if first is not self._layout.arrays[0] or second is not self._layout.arrays[1]:
            self._layout = Layout((first, second), self._layout.shape, self._layout.check)


class _Compressed(_Common):
    @property
    def indptr(self) -> GPUArray:
        """Where each row of CSR, or column of CSC, starts among the entries, and the last ends."""
        return self._layout.arrays[0]

    @indptr.setter
    def indptr(self, values: Any) -> None:
        self._replace_index_arrays((values, self.indices))

    @property
    def indices(self) -> GPUArray:
        """Each entry's column in CSR, or row in CSC."""
        return self._layout.arrays[1]

    @indices.setter
    def indices(self, values: Any) -> None:
        self._replace_index_arrays((self.indptr, values))

    def _parts(self, convert: Callable[[GPUArray], Any]) -> tuple[Any, ...]:
        return convert(self._data), convert(self.indices), convert(self.indptr)

    def _rearrange(self, change: Callable[[Rows], Rows]) -> None:
        lines = self._lines(self._major)
        if (changed := change(lines)) is not lines:
            self._become(self._from_lines(changed, self._major, self._shape))

    def check_format(self, full_check: bool = True) -> None:
        """Raises ValueError if the arrays are malformed. The check is always full."""
        self.prune()

    def prune(self) -> None:
        """Drops any indices and data beyond the end that indptr gives."""
        if self.nnz < self._data.size:
            self._become(self.copy())

    @property
    def has_sorted_indices(self) -> bool:
        """Whether the indices rise within each row or column. Setting it does nothing."""
        return bool(self._layout.checked().knows("sorted"))

    @has_sorted_indices.setter
    def has_sorted_indices(self, _: bool) -> None:
        pass

    def sort_indices(self) -> None:
        """Sorts the entries of each row of CSR, or column of CSC."""
        self._rearrange(sorted_rows)

    def sorted_indices(self) -> Any:
        """A copy with sorted indices."""
        return self._from_lines(sorted_rows(self._lines(self._major)), self._major, self._shape)

    def eliminate_zeros(self) -> None:
        """Drops the entries that are zero."""
        self._rearrange(without_zeros)


class _Coordinates(_Common):
    format = "coo"

    @property
    def coords(self) -> tuple[GPUArray, ...]:
        """The entries' indices along each axis."""
        return (self.row, self.col)[-self.ndim :]

    @coords.setter
    def coords(self, vectors: Any) -> None:
        if len(vectors) != self.ndim:
            raise ValueError(f"shape {self._shape} does not take {len(vectors)} index arrays")
        columns = to_hold(vectors[-1], self.device)
        rows = vectors[0] if self.ndim == 2 else _core.zeros_like(columns)
        self._replace_index_arrays(turned(rows, columns, self._axis))

    @property
    def row(self) -> GPUArray:
        """Each entry's row."""
        return self._layout.arrays[self._axis]

    @row.setter
    def row(self, values: Any) -> None:
        self.coords = values, self.col

    @property
    def col(self) -> GPUArray:
        """Each entry's column."""
        return self._layout.arrays[1 - self._axis]

    @col.setter
    def col(self, values: Any) -> None:
        self.coords = *self.coords[:-1], values

    def _parts(self, convert: Callable[[GPUArray], Any]) -> tuple[Any, ...]:
        return convert(self._data), tuple(map(convert, self.coords))

    def eliminate_zeros(self) -> None:
        """Drops the entries that are zero."""
        self._become(self._where(lambda i, j, data: data != 0))


class sparray(_Common):
    """The base of the sparse arrays, whose * and ** work on each element."""

    _is_array = True

    def __mul__(self, other: Any) -> Any:
        return self.multiply(other)

    def __rmul__(self, other: Any) -> Any:
        return self.multiply(other)

    def __pow__(self, n: Any) -> Any:
        return self.power(n)


class spmatrix(_Common):
    """The base of the sparse matrices, whose * and ** are matrix products, and whose rows, columns
    and reductions keep two axes."""

    _is_array = False

    def __mul__(self, other: Any) -> Any:
        return self.multiply(other) if is_scalar(other) else self.__matmul__(other)

    def __rmul__(self, other: Any) -> Any:
        return self.multiply(other) if is_scalar(other) else self.__rmatmul__(other)

    def __pow__(self, n: Any) -> Any:
        height, width = self._shape
        if height != width:
            raise TypeError(f"a matrix of shape {self._shape} is not square, so it has no powers")
        if not hasattr(n, "__index__") or (n := operator.index(n)) < 0:
            raise ValueError(f"the exponent must be an integer of at least 0, not {n!r}")
        if n == 0:
            return self._from_lines(unit_diagonal((height, width), 0, self.dtype, self.device), 0)
        if n == 1:
            return self.copy()
        root = self ** (n // 2) if n > 3 else self
        return self @ root @ root if n % 2 else root @ root

    def get_shape(self) -> tuple[int, ...]:
        """The shape."""
        return self._shape

    def set_shape(self, shape: Any) -> None:
        """Reshapes the matrix in place."""
        self._become(self.reshape(shape))

    shape = property(get_shape, set_shape)  # type: ignore[assignment]

    def asfptype(self) -> Any:
        """The matrix in the least floating dtype that holds its values."""
        return self.astype(np.promote_types(self.dtype, np.float32), copy=False)

    def getformat(self) -> str:
        """'csr', 'csc' or 'coo'."""
        return self.format

    def getnnz(self, axis: Any = None) -> Any:
        """The number of entries, in all or along an axis."""
        return self._count(axis)

    def getH(self) -> Any:
        """The conjugate transpose."""
        return self.conjugate().T

    def getrow(self, i: int) -> Any:
        """One row, as CSR."""
        return self[operator.index(i), :].tocsr()

    def getcol(self, j: int) -> Any:
        """One column."""
        return self[:, operator.index(j)].asformat("csc" if self._major else "csr")


class csr_array(_Compressed, sparray):
    """A sparse array by rows, from a dense or sparse one, a shape, (data, (row, col)) or (data,
    indices, indptr)."""

    format = "csr"


class csc_array(_Compressed, sparray):
    """A sparse array by columns, made as a csr_array is."""

    format, _major = "csc", 1


class coo_array(_Coordinates, sparray):
    """A sparse array with a row and a column for each entry, from a dense or sparse one, a shape or
    (data, (row, col)). Entries at one place add up."""


class csr_matrix(_Compressed, spmatrix):
    """A sparse matrix by rows, made as a csr_array is."""

    format = "csr"


class csc_matrix(_Compressed, spmatrix):
    """A sparse matrix by columns, made as a csr_array is."""

    format, _major = "csc", 1


class coo_matrix(_Coordinates, spmatrix):
    """A sparse matrix with a row and a column for each entry, made as a coo_array is."""


for _class in csr_array, csc_array, coo_array, csr_matrix, csc_matrix, coo_matrix:
    CLASSES[_class.format, _class._is_array] = _class


def isspmatrix(x: Any) -> bool:
    """Whether x is a sparse matrix on a device, as opposed to a sparse array."""
    return isinstance(x, spmatrix)


def _test_for(format: str) -> Callable[[Any], bool]:
    def test(x: Any) -> bool:
        return isspmatrix(x) and x.format == format

    test.__doc__ = f"Whether x is a {format}_matrix on a device."
    return test


isspmatrix_csr, isspmatrix_csc, isspmatrix_coo = map(_test_for, ("csr", "csc", "coo"))
isspmatrix_bsr, isspmatrix_dia = map(_test_for, ("bsr", "dia"))
isspmatrix_dok, isspmatrix_lil = map(_test_for, ("dok", "lil"))
