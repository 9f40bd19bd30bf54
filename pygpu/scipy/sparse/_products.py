"""Matrix products, with dense and with sparse operands."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from pygpu import _core
from pygpu._core import GPUArray
from pygpu.scipy.sparse._base import Sparse, as_sparse, dense_operand
from pygpu.scipy.sparse._patterns import CANONICAL, Compressed
from pygpu.scipy.sparse._rows import (
    Rows,
    chosen_rows,
    from_triplets,
    no_entries,
    stacked,
    without_zeros,
)
from pygpu.scipy.sparse._vectors import INT32, bounds_of, index_dtype, owned, take, turned

# The most multiplications in one part of a product of sparse matrices. Each takes some tens of
# bytes of workspace, however few entries they add up to.
MOST_TERMS = 2**26


def is_scalar(value: Any) -> bool:
    return np.isscalar(value) or (isinstance(value, GPUArray | np.ndarray) and not value.ndim)


def is_dense(value: Any) -> bool:
    return isinstance(value, GPUArray | np.ndarray | list | tuple | range) or (
        hasattr(value, "__array__") and hasattr(value, "shape")
    )


def for_library(a: Rows) -> tuple[GPUArray, ...]:
    """The vectors as cuSPARSE takes them."""
    return *(owned(vector.astype(INT32, copy=False)) for vector in a.pattern.arrays), owned(a.data)


def _by_library(a: Rows, b: Rows, terms: int) -> Rows | None:
    """None for what cuSPARSE cannot do."""
    (height, inner), width, device = a.pattern.shape, b.pattern.shape[1], a.data.device
    sizes = height, inner, width, a.pattern.size, b.pattern.size, terms
    if a.data.dtype.kind not in "fc" or index_dtype(*sizes) != INT32:
        return None
    room = min(terms, height * width)
    indptr, indices, data = result = (
        _core.empty(height + 1, INT32, device=device),
        _core.empty(room, INT32, device=device),
        _core.empty(room, a.data.dtype, device=device),
    )
    if not _core.sparse_times_sparse(for_library(a), for_library(b), width, result):
        return None
    size = int(indptr[-1])
    pattern = Compressed.of(indptr, indices[:size], (height, width), **CANONICAL)
    return Rows(pattern, owned(data[:size]))


def _by_sorting(a: Rows, b: Rows) -> Rows:
    """Writes out every term, and adds up those that fall on one place."""
    terms = chosen_rows(b, a.pattern.indices)
    rows, factors = map(terms.pattern.for_each_entry, (a.pattern.along(0), a.data))
    shape = a.pattern.shape[0], b.pattern.shape[1]
    return from_triplets((rows, terms.pattern.indices, factors * terms.data), shape)


def _parts_of_product(a: Rows, b: Rows) -> Iterator[Rows]:
    """The product of canonical matrices of one dtype, some rows at a time."""
    height = a.pattern.shape[0]
    counts = take(b.pattern.indptr[1:], a.pattern.indices) - take(
        b.pattern.indptr, a.pattern.indices
    )
    terms = int(counts.sum())
    if not terms:
        yield no_entries((height, b.pattern.shape[1]), a.data.dtype, a.data.device)
    elif terms <= MOST_TERMS or height == 1:
        yield without_zeros(_by_library(a, b, terms) or _by_sorting(a, b))
    else:
        before_rows = take(bounds_of(counts), a.pattern.indptr)
        middle = min(max(int((before_rows <= terms // 2).sum()) - 1, 1), height - 1)
        del counts, before_rows
        for half in range(middle), range(middle, height):
            yield from _parts_of_product(chosen_rows(a, half), b)


def _times_sparse(a: Sparse, b: Sparse, axis: int) -> Rows:
    """The product's rows, or for axis 1 its columns."""
    dtype = np.result_type(a.dtype, b.dtype)
    lines = (m._canonical(axis) for m in turned(a, b, axis))
    parts = list(_parts_of_product(*(Rows(p, data.astype(dtype, copy=False)) for p, data in lines)))
    return parts[0] if len(parts) == 1 else stacked(parts)


class Products(Sparse):
    def _check_inner(self, shape: tuple[int, ...]) -> None:
        if len(shape) not in (1, 2) or shape[0] != self._shape[-1]:
            raise ValueError(
                f"dimension mismatch: a sparse matrix of shape {self._shape} cannot multiply shape "
                f"{shape}; it takes a vector or a matrix with {self._shape[-1]} rows"
            )

    def _times_dense(self, x: GPUArray) -> GPUArray:
        self._check_inner(x.shape)
        pattern, data = self._lines(0, True)
        product: GPUArray = _core.sparse_product(*pattern.arrays, data, pattern.cuts(), x)
        return product if len(self._shape) == 2 else product[0]

    def _times(self, other: Sparse) -> Any:
        self._check_inner(other.shape)
        right = other if other.ndim == 2 else other.reshape(other.shape[0], 1)
        product = self._from_lines(_times_sparse(self, right, self._major), self._major)
        shape = self._shape[:-1] + other.shape[1:]
        if not shape:
            return product.toarray()[0, 0]
        return product.reshape(shape) if self._is_array else product

    def __matmul__(self, other: Any) -> Any:
        if isinstance(other, GPUArray) and other.ndim:
            return self._times_dense(other)
        if is_scalar(other):
            raise ValueError("@ does not take a scalar; use *")
        if (sparse := as_sparse(other, self.device)) is not None:
            return self._times(sparse)
        if not is_dense(other):
            return NotImplemented
        return self._times_dense(dense_operand(other, self.device))

    def __rmatmul__(self, other: Any) -> Any:
        if (sparse := as_sparse(other, self.device)) is not None:
            return sparse @ self
        if not (is_dense(other) or is_scalar(other)):
            return NotImplemented
        return (self.T @ dense_operand(other, self.device).T).T

    def dot(self, other: Any) -> Any:
        """The matrix product, or that with a scalar."""
        return self._mapped(lambda data: data * other) if is_scalar(other) else self @ other
