"""What a sparse matrix holds, and its conversions. The files beside this add families of methods,
and _formats.py puts them together."""

import math
import sys
from collections.abc import Callable
from functools import partial
from types import GenericAlias
from typing import Any, ClassVar, NoReturn

import numpy as np

from pygpu import _core
from pygpu._base.arguments import as_shape
from pygpu._base.naming import public_attributes
from pygpu._core import GPUArray, as_array
from pygpu._numpy.counting import flatnonzero
from pygpu.scipy._support import host_scipy
from pygpu.scipy.sparse._layouts import Layout
from pygpu.scipy.sparse._patterns import CANONICAL, Compressed, Coordinates, Pattern
from pygpu.scipy.sparse._rows import Rows, Triplets, canonical, from_triplets, in_order, summed
from pygpu.scipy.sparse._vectors import counting, put, stable_order, take, turned, wide

__all__ = ["SparseEfficiencyWarning", "SparseWarning", "issparse"]

FORMATS = {"csr": "Compressed Sparse Row", "csc": "Compressed Sparse Column", "coo": "COOrdinate"}
ABSENT_FORMATS = ("bsr", "dia", "dok", "lil")
CLASSES: dict[tuple[str, bool], Any] = {}  # by format, and whether it is an array


class SparseWarning(Warning):
    """The base of the warnings about sparse matrices."""


class SparseEfficiencyWarning(SparseWarning):
    """An operation is far more work than a sparse one should be."""


def issparse(x: Any) -> bool:
    """Whether x is a sparse array or matrix on a device. SciPy's own are not."""
    return isinstance(x, Sparse)


def is_scipys(x: Any) -> bool:
    return "scipy.sparse" in sys.modules and sys.modules["scipy.sparse"].issparse(x)


def as_sparse(x: Any, device: Any = None) -> Any:
    """A sparse matrix of ours as it is, one of SciPy's uploaded, and None for anything else."""
    if isinstance(x, Sparse):
        return x
    if not is_scipys(x):
        return None
    is_array = not sys.modules["scipy.sparse"].isspmatrix(x)
    kind = CLASSES[x.format if x.format in FORMATS else "csr", is_array]
    x = x.asformat(kind.format)
    data = to_hold(x.data, device)
    return kind((data, x.coords) if x.format == "coo" else (data, x.indices, x.indptr), x.shape)


def dense_operand(value: Any, device: Any = None) -> GPUArray:
    """A numpy.matrix, as SciPy's matrices give, stands for its numbers."""
    return as_array(np.asarray(value) if isinstance(value, np.matrix) else value, device)


def to_hold(values: Any, device: Any, dtype: Any = None) -> GPUArray:
    """A vector for a matrix to hold. An upload is the matrix's own, and so can be written to."""
    if isinstance(values, GPUArray):
        return as_array(values)
    return _core.asarray(values, dtype, device=device)


def check_dtype(dtype: Any) -> np.dtype[Any]:
    dtype = np.dtype(dtype)
    if dtype.kind not in "biufc" or dtype.char in "egG":
        raise ValueError(
            f"a sparse matrix cannot have dtype {dtype}; use bool, integers, float32, float64, "
            "complex64 or complex128"
        )
    return dtype.newbyteorder("=")


def refuse_format(format: Any) -> NoReturn:
    if format not in ABSENT_FORMATS:
        raise ValueError(f"the sparse format {format!r} is unknown; use 'csr', 'csc' or 'coo'")
    raise NotImplementedError(
        f"pygpu has no sparse format {format!r}; use 'csr', 'csc' or 'coo', or convert on the host "
        "after get()"
    )


def plane_of(shape: tuple[int, ...], axis: int = 0) -> tuple[int, int]:
    """Two extents, with that of `axis` first. An array of one axis is held as a row."""
    return turned((1, *shape)[-2], shape[-1], axis)


def build(
    pattern: Pattern, data: GPUArray, is_array: bool, axis: int = 0, shape: Any = None
) -> Any:
    """A new matrix, which shares nothing with an older one. Axis 1 makes it the transpose."""
    if pattern.is_taken:
        pattern, data = pattern.copy(), data.copy()
    format = ("csr", "csc")[axis] if isinstance(pattern, Compressed) else "coo"
    matrix = object.__new__(CLASSES[format, is_array])
    matrix._hold(Layout.of(pattern), data, axis, shape or plane_of(pattern.shape, axis))
    return matrix


def build_coo(triplets: Triplets, shape: tuple[int, ...], is_array: bool, **facts: Any) -> Any:
    """From new vectors."""
    pattern = Coordinates.of(*triplets[:2], plane_of(shape), **facts)
    return build(pattern, triplets[2], is_array, 0, shape)


class Sparse:
    format: ClassVar[str]
    _is_array: ClassVar[bool]
    _major: ClassVar[int] = 0  # the axis by which it is best to work, and results are compressed
    __array_priority__ = 10.1  # NumPy's operators then leave the work to ours
    __class_getitem__: ClassVar[Any] = classmethod(GenericAlias)
    maxprint = 50

    def _hold(self, layout: Layout, data: GPUArray, axis: int, shape: tuple[int, ...]) -> None:
        """`axis` is the one of this matrix that comes first in the layout."""
        self._layout, self._data, self._axis, self._shape = layout, data, axis, shape

    def _become(self, other: "Sparse") -> None:
        other = other.asformat(self.format)
        self._hold(other._layout, other._data, other._axis, other._shape)

    def _sharing(self, data: GPUArray, is_turned: bool = False) -> Any:
        """A matrix on the same index arrays."""
        format = {"csr": "csc", "csc": "csr"}.get(self.format, "coo") if is_turned else self.format
        matrix = object.__new__(CLASSES[format, self._is_array])
        shape = self._shape[::-1] if is_turned else self._shape
        matrix._hold(self._layout, data, self._axis ^ is_turned, shape)
        return matrix

    def _checked(self) -> tuple[Any, GPUArray]:
        """The pattern, in the layout's order of axes, and a datum for each entry."""
        pattern, data = self._layout.checked(), self._data
        if data.shape != (pattern.size,):
            if data.shape != self._layout.arrays[1].shape:
                raise ValueError(
                    f"the sparse matrix has data of shape {data.shape}, but "
                    f"{self._layout.arrays[1].size} indices; give it one datum for each"
                )
            data = data[: pattern.size]
        return pattern, data

    def _lines(self, axis: int, keep: bool = False) -> Rows:
        """The rows, or for axis 1 the columns. A product has them kept for the next."""
        pattern, data = self._checked()
        axis ^= self._axis
        pattern, order = pattern.grouped(axis, keep)
        if order is None:
            return Rows(pattern, data if pattern.is_taken else data.copy())
        if keep:
            return Rows(pattern, self._layout.remember(axis, data, lambda: take(data, order)))
        return Rows(pattern, take(data, order))

    def _canonical(self, axis: int) -> Rows:
        """The same, sorted and with duplicates summed."""
        pattern = self._layout.checked()
        if self.format != "coo" or pattern.rises(axis ^ self._axis) or pattern.knows("canonical"):
            return canonical(self._lines(axis))
        rows, columns, data = self._triplets()
        return from_triplets((*turned(rows, columns, axis), data), plane_of(self._shape, axis))

    def _triplets(self) -> Triplets:
        pattern, data = self._checked()
        return pattern.along(self._axis), pattern.along(1 - self._axis), data

    def _summed(self) -> Any:
        """The matrix itself, or if it is not canonical a copy that is."""
        if self._layout.checked().knows("canonical") and not (self.format == "coo" and self._axis):
            return self
        if self.format != "coo":
            return self._from_lines(self._canonical(self._major), self._major, self._shape)
        triplets = summed(in_order(self._triplets(), plane_of(self._shape)))
        return build_coo(triplets, self._shape, self._is_array, **CANONICAL)

    def _from_lines(self, lines: Rows, axis: int, shape: Any = None) -> Any:
        return build(*lines, self._is_array, axis, shape)

    def _mapped(self, function: Callable[[GPUArray], GPUArray]) -> Any:
        """A new matrix with a function of the data."""
        pattern, data = self._checked()
        values = function(data)
        if values.dtype == np.float16:
            values = values.astype(np.float32)
        return build(pattern, values, self._is_array, self._axis, self._shape)

    def _multiplier(self) -> Callable[..., Any]:
        """_core.sparse_product for the matrix as it is now, with no more checks of it or of x."""
        pattern, data = self._lines(0, keep=True)
        return partial(_core.sparse_product, *pattern.arrays, data, pattern.cuts())

    @property
    def data(self) -> GPUArray:
        """The values of the entries."""
        return self._data

    @data.setter
    def data(self, values: Any) -> None:
        data = to_hold(values, self.device)
        self._data = data.astype(check_dtype(data.dtype), copy=False)

    @property
    def shape(self) -> tuple[int, ...]:
        """The extents of the axes."""
        return self._shape

    @property
    def ndim(self) -> int:
        """2, or 1 for an array of one axis."""
        return len(self._shape)

    @property
    def dtype(self) -> np.dtype[Any]:
        """That of the data."""
        return self._data.dtype

    @property
    def device(self) -> _core.Device:
        """Where the arrays are."""
        return self._data.device

    @property
    def nnz(self) -> int:
        """The number of entries, with any zeros and duplicates among them."""
        return int(self._checked()[0].size)

    size = nnz

    @property
    def T(self) -> Any:
        """The transpose, on the same arrays."""
        return self._sharing(self._data, len(self._shape) == 2)

    @property
    def mT(self) -> Any:
        """The transpose of an array with two axes."""
        if self.ndim < 2:
            raise ValueError("mT needs two axes, but the sparse array has one")
        return self.T

    def transpose(self, axes: Any = None, copy: bool = False) -> Any:
        """The transpose, which shares the arrays unless copied."""
        order = tuple(range(self.ndim))
        if axes is not None and tuple(axes) == order and self.format == "coo" and self._is_array:
            return self.asformat(None, copy)
        if axes is not None and tuple(axes) != order[::-1]:
            raise ValueError(f"a sparse matrix has no transpose with axes {axes}; leave them out")
        return self.T.asformat(None, copy)

    def copy(self) -> Any:
        """A matrix that shares nothing with this one."""
        return self._mapped(lambda data: data)

    def astype(self, dtype: Any, casting: Any = "unsafe", copy: bool = True) -> Any:
        """The matrix in a dtype. If that is a new one, duplicates are then summed."""
        dtype = check_dtype(dtype)
        if dtype == self.dtype:
            return self.asformat(None, copy)
        return self._mapped(lambda data: data.astype(dtype, casting=casting))._summed()

    def asformat(self, format: str | None, copy: bool = False) -> Any:
        """The matrix as 'csr', 'csc' or 'coo'; as it is for None."""
        if format is None or format == self.format:
            return self.copy() if copy else self
        if format not in FORMATS:
            refuse_format(format)
        if format == "coo":
            pattern, data = self._checked()
            facts = {"rises along 0": True, **pattern.order_known()}
            coordinates = Coordinates.of(
                pattern.along(0), pattern.indices.copy(), pattern.shape, **facts
            )
            return build(coordinates, data.copy(), self._is_array, self._axis, self._shape)
        axis = int(format == "csc")
        if axis and self.ndim == 1:
            raise ValueError("CSC needs two axes, but the sparse array has one; reshape it first")
        lines = self._canonical(axis) if self.format == "coo" else self._lines(axis)
        return self._from_lines(lines, axis, self._shape)

    def tocsr(self, copy: bool = False) -> Any:
        """The matrix by rows. Duplicates of a COO matrix are summed."""
        return self.asformat("csr", copy)

    def tocsc(self, copy: bool = False) -> Any:
        """The matrix by columns. Duplicates of a COO matrix are summed."""
        return self.asformat("csc", copy)

    def tocoo(self, copy: bool = False) -> Any:
        """The matrix with a row and a column for each entry."""
        return self.asformat("coo", copy)

    def tobsr(self, blocksize: Any = None, copy: bool = False) -> NoReturn:
        """Raises NotImplementedError."""
        refuse_format("bsr")

    def todia(self, copy: bool = False) -> NoReturn:
        """Raises NotImplementedError."""
        refuse_format("dia")

    def todok(self, copy: bool = False) -> NoReturn:
        """Raises NotImplementedError."""
        refuse_format("dok")

    def tolil(self, copy: bool = False) -> NoReturn:
        """Raises NotImplementedError."""
        refuse_format("lil")

    def toarray(self, order: str | None = None, out: Any = None) -> Any:
        """The dense device array, or `out` with its values."""
        if out is not None and order is not None:
            raise ValueError("toarray takes an order or an out array, not both")
        if out is not None and (out.shape, out.dtype) != (self._shape, self.dtype):
            raise ValueError(
                f"out is {out.dtype} of shape {out.shape}, but the sparse matrix is {self.dtype} "
                f"of shape {self._shape}"
            )
        order = order or "CF"[self._major]
        dense = _core.zeros(self._shape, self.dtype, order, device=self.device)
        source = self if self._layout.checked().knows("canonical") else self._summed()
        put(dense.reshape(-1, order=order), source._flat_positions(order), source._checked()[1])
        if out is None:
            return dense
        out[...] = dense
        return out

    def todense(self, order: str | None = None, out: Any = None) -> Any:
        """As toarray: there is no numpy.matrix on a device."""
        return self.toarray(order, out)

    def _flat_positions(self, order: str = "C") -> GPUArray:
        (height, width), (rows, columns, _) = plane_of(self._shape), self._triplets()
        if height * width >= 2**63:
            raise ValueError(f"int64 cannot number the elements of shape {self._shape}")
        return wide(columns) * height + rows if order in "Ff" else wide(rows) * width + columns

    def reshape(self, *shape: Any, order: str = "C", copy: bool = False) -> Any:
        """The same elements in another shape, as COO unless that is the present one."""
        if order not in ("C", "F"):
            raise ValueError(f"order must be 'C' or 'F', not {order!r}")
        wanted, size = as_shape(shape[0] if len(shape) == 1 else shape), math.prod(self._shape)
        known = math.prod(extent for extent in wanted if extent >= 0)
        extents = tuple(extent if extent >= 0 else size // max(known, 1) for extent in wanted)
        if math.prod(extents) != size or sum(extent < 0 for extent in wanted) > 1:
            raise ValueError(f"cannot reshape a sparse matrix of shape {self._shape} to {wanted}")
        if extents == self._shape:
            return self.asformat(None, copy)
        height, width = plane_of(CLASSES["coo", self._is_array]._parse_shape(extents))
        flat, run = self._flat_positions(order), max(width if order == "C" else height, 1)
        rows, columns = (flat // run, flat % run) if order == "C" else (flat % run, flat // run)
        return build_coo((rows, columns, self._checked()[1].copy()), extents, self._is_array)

    def resize(self, *shape: Any) -> None:
        """Changes the extents in place, dropping the entries that fall outside."""
        extents = self._parse_shape(shape[0] if len(shape) == 1 else shape)
        if len(extents) != self.ndim:
            raise ValueError(f"resize cannot turn shape {self._shape} into {extents}; use reshape")
        height, width = plane_of(extents)
        self._become(self._where(lambda i, j, _: (i < height) & (j < width), extents))

    def _where(self, is_kept: Callable[..., GPUArray], shape: Any = None) -> Any:
        """As COO, the entries whose row, column and datum pass a test."""
        rows, columns, data = self._triplets()
        kept = flatnonzero(is_kept(wide(rows), wide(columns), data))
        coords = turned(take(rows, kept), take(columns, kept), self._axis)
        shape, facts = shape or self._shape, self._layout.checked().order_known()
        pattern = Coordinates.of(*coords, plane_of(shape, self._axis), **facts)
        return build(pattern, take(data, kept), self._is_array, self._axis, shape)

    def nonzero(self) -> tuple[GPUArray, ...]:
        """The indices of the entries that are not zero, as one array for each axis."""
        coords = self._where(lambda i, j, data: data != 0).coords
        if self.format != "csc":
            return tuple(coords)
        order = stable_order(coords[0], self._shape[0])
        return tuple(take(vector, order) for vector in coords)

    def sum_duplicates(self) -> None:
        """Sorts the entries and adds up those at one place."""
        self._become(self._summed())

    @property
    def has_canonical_format(self) -> bool:
        """Whether the entries are sorted, with none twice. Setting it does nothing."""
        is_in_order = self.format != "coo" or not self._axis
        return is_in_order and self._layout.checked().knows("canonical")

    @has_canonical_format.setter
    def has_canonical_format(self, _: bool) -> None:
        pass

    @classmethod
    def _parse_shape(cls, shape: Any) -> tuple[int, ...]:
        extents = as_shape(shape)
        if len(extents) > 2 and cls._is_array and cls.format == "coo":
            raise NotImplementedError(
                f"pygpu's sparse arrays have at most two axes, not shape {extents}; flatten some"
            )
        if len(extents) not in ((1, 2) if cls._is_array and cls.format != "csc" else (2,)):
            raise ValueError(f"a {cls.__name__} cannot have shape {extents}; give it two axes")
        if min(extents) < 0:
            raise ValueError(f"shape {extents} has a negative extent")
        return extents

    def _parts(self, convert: Callable[[GPUArray], Any]) -> tuple[Any, ...]:
        """What the constructor takes."""
        raise NotImplementedError

    def get(self) -> Any:
        """SciPy's sparse object of the same class, on the host."""
        self._checked()  # SciPy's routines would read out of bounds
        kind = getattr(host_scipy("sparse", "get()"), CLASSES[self.format, self._is_array].__name__)
        return kind(self._parts(GPUArray.get), self._shape)

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self._parts(lambda a: a), self._shape), public_attributes(self) or None

    def __bool__(self) -> bool:
        if self._shape != (1, 1):
            raise ValueError(
                f"a sparse matrix of shape {self._shape} is neither true nor false; test its nnz"
            )
        return self.nnz != 0

    def __len__(self) -> NoReturn:
        raise TypeError("a sparse matrix has no len(); use shape[0] or nnz")

    def __repr__(self) -> str:
        return (
            f"<{FORMATS[self.format]} sparse {'array' if self._is_array else 'matrix'} of dtype "
            f"'{self.dtype}'\n\twith {self._data.size} stored elements and shape {self._shape}>"
        )

    def __str__(self) -> str:
        size, half = self.nnz, self.maxprint // 2
        shown = counting(min(size, self.maxprint), self._data)
        shown += (shown >= half) * (size - shown.size)
        *coords, data = (take(vector, shown).get() for vector in self._triplets())
        places = zip(*(vector.tolist() for vector in coords[-self.ndim :]), strict=True)
        lines = [f"  {place}\t{datum}" for place, datum in zip(places, data, strict=True)]
        lines[half:half] = ["  :\t:"] * (size > self.maxprint)
        return "\n".join([repr(self), *["  Coords\tValues"] * bool(size), *lines])
