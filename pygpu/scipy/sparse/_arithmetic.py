"""Elementwise operations and comparisons."""

import operator
import warnings
from collections.abc import Callable
from typing import Any, Self

import numpy as np

from pygpu import _core
from pygpu._base.arguments import on_host
from pygpu._core import GPUArray
from pygpu._numpy.views import broadcast_to
from pygpu.scipy.sparse._base import (
    Sparse,
    SparseEfficiencyWarning,
    as_sparse,
    check_dtype,
    dense_operand,
    plane_of,
)
from pygpu.scipy.sparse._products import is_dense, is_scalar
from pygpu.scipy.sparse._rows import Rows, chosen_rows, from_dense, on_union, without_zeros
from pygpu.scipy.sparse._vectors import wide

Function = Callable[..., Any]
# NumPy's functions that take zero to zero, each of which is a method too.
ZERO_KEEPING = """arcsin arcsinh arctan arctanh ceil deg2rad expm1 floor log1p rad2deg rint sign sin
    sinh sqrt tan tanh trunc"""


def stretched(a: Any, shape: tuple[int, ...]) -> Any:
    """A sparse matrix broadcast to a shape."""
    if a.shape == shape:
        return a
    a, (height, width) = a.reshape(plane_of(a.shape)), plane_of(shape)
    for axis, extent in enumerate((height, width)):
        if a.shape[axis] != extent:
            copies = _core.zeros(extent, np.int64, device=a.device)
            a = a._from_lines(chosen_rows(a._canonical(axis), copies), axis)
    return a.reshape(shape)


class Arithmetic(Sparse):
    __hash__ = None  # type: ignore[assignment]

    def _with_sparse(self, function: Function, other: Sparse) -> Any:
        """For a function that takes two zeros to zero."""
        if other.shape != self._shape:
            raise ValueError(f"inconsistent shapes: {self._shape} and {other.shape}")
        axis = self._major
        result = on_union(function, self._canonical(axis), other._canonical(axis))
        return self._from_lines(without_zeros(result), axis, self._shape)

    def _spread(self, other: Any) -> GPUArray:
        return broadcast_to(dense_operand(other, self.device), self._shape)

    def _add(self, function: Function, other: Any) -> Any:
        if is_scalar(other):
            if other != 0:
                raise NotImplementedError(
                    f"adding {other} to a sparse matrix would fill it; use toarray() first"
                )
            return self._mapped(lambda data: data) if function(1, 0) == 1 else -self
        if (sparse := as_sparse(other, self.device)) is not None:
            # SciPy takes the difference of bools, where NumPy refuses.
            differs = function is not operator.add and self.dtype == sparse.dtype == np.bool_
            return self._with_sparse(operator.ne if differs else function, sparse)
        return function(self.toarray(), self._spread(other)) if is_dense(other) else NotImplemented

    def __add__(self, other: Any) -> Any:
        return self._add(operator.add, other)

    def __radd__(self, other: Any) -> Any:
        return self._add(operator.add, other)

    def __sub__(self, other: Any) -> Any:
        return self._add(operator.sub, other)

    def __rsub__(self, other: Any) -> Any:
        return self._add(lambda own, left: left - own, other)

    def multiply(self, other: Any) -> Any:
        """The elementwise product with a scalar, or with a dense or sparse operand, broadcast."""
        if is_scalar(other):
            return self._mapped(lambda data: data * other)
        if (sparse := as_sparse(other, self.device)) is not None:
            if sparse.shape == self._shape:
                return self._with_sparse(operator.mul, sparse)
            return self._multiply_broadcast(sparse)
        if not is_dense(other):
            return NotImplemented
        factors = dense_operand(other, self.device)
        if factors.ndim > 2:
            return self.toarray() * factors
        shape = np.broadcast_shapes(self._shape, factors.shape)
        if factors.size == 1:
            return self.multiply(factors.reshape(())).reshape(shape)
        entries, factors = stretched(self, shape).tocoo(), broadcast_to(factors, plane_of(shape))
        rows, columns, _ = entries._triplets()
        offsets = wide(rows) * factors.strides[0] + wide(columns) * factors.strides[1]
        return entries._mapped(lambda data: data * _core.gather(factors, offsets))

    def _multiply_broadcast(self, other: Any) -> Any:
        """Repeats neither operand, as a row or a column would then fill whole lines."""
        shape = np.broadcast_shapes(self._shape, other.shape)
        if shape in (self._shape, other.shape):
            whole, line = (self, other) if shape == self._shape else (other, self)
            product = whole.multiply(line.toarray())._canonical(self._major)
            return self._from_lines(without_zeros(product), self._major, shape)
        column, row = (self, other) if self._shape[-1] == 1 else (other, self)
        return column.reshape(-1, 1) @ row.reshape(1, -1)

    def __truediv__(self, other: Any) -> Any:
        is_real = self.dtype.kind != "c"
        if is_scalar(other):
            return self._mapped(
                lambda data: (data.astype(float) if is_real else data) * (1 / other)
            )
        if (sparse := as_sparse(other, self.device)) is not None:
            if sparse.shape != self._shape:
                raise ValueError(f"inconsistent shapes: {self._shape} and {sparse.shape}")
            return self.toarray().astype(float if is_real else self.dtype) / sparse.toarray()
        if not is_dense(other):
            return NotImplemented
        return self.multiply(1 / dense_operand(other, self.device))

    def __imul__(self, other: Any) -> Self:
        if not is_scalar(other):
            return NotImplemented
        self._data *= other
        return self

    def __itruediv__(self, other: Any) -> Self:
        return self.__imul__(1.0 / other) if is_scalar(other) else NotImplemented

    def __neg__(self) -> Any:
        if self.dtype == np.bool_:
            raise NotImplementedError("a sparse matrix of bools has no negative; use astype first")
        return self._mapped(operator.neg)

    def __abs__(self) -> Any:
        return self._summed()._mapped(abs)

    def __round__(self, ndigits: int = 0) -> Any:
        return self._summed()._mapped(lambda data: data.round(ndigits))

    def power(self, n: Any, dtype: Any = None) -> Any:
        """Each element to a scalar power other than zero."""
        if not is_scalar(n) or not n:
            raise NotImplementedError(
                "the power of a sparse matrix must be a scalar other than 0; use toarray() first"
            )
        dtype = self.dtype if dtype is None else check_dtype(dtype)
        return self._summed()._mapped(lambda data: data.astype(dtype, copy=False) ** n)

    def conjugate(self, copy: bool = True) -> Any:
        """The complex conjugate. Without `copy` it shares what it can."""
        if self.dtype.kind != "c":
            return self.asformat(None, copy)
        return self._mapped(_core.conjugate) if copy else self._sharing(self._data.conj())

    conj = conjugate

    @property
    def real(self) -> Any:
        """The real parts."""
        return self._mapped(lambda data: data.real)

    @property
    def imag(self) -> Any:
        """The imaginary parts."""
        return self._mapped(lambda data: data.imag)

    def _pointwise(self, function: Function, of_numbers: Function, other: Any) -> Any:
        """A comparison, maximum or minimum: dense with a dense operand, and otherwise sparse."""
        axis, sparse = self._major, as_sparse(other, self.device)
        if sparse is None and not is_scalar(other):
            if not is_dense(other):
                return NotImplemented
            return function(self.toarray(), dense_operand(other, self.device))
        if sparse is not None and sparse.shape != self._shape:
            if function in (operator.eq, operator.ne):
                return function is operator.ne
            raise ValueError(f"inconsistent shapes: {self._shape} and {sparse.shape}")
        if of_numbers(0, on_host(other) if sparse is None else 0):
            warnings.warn(
                f"{function.__name__} is not zero where the sparse matrix is, so its result is "
                "full; turn the test round, or use toarray()",
                SparseEfficiencyWarning,
                stacklevel=3,
            )
            full = function(self.toarray(), other if sparse is None else sparse.toarray())
            lines = from_dense(full.T if axis else full.reshape(plane_of(self._shape)))
        elif sparse is not None:
            return self._with_sparse(function, sparse)
        else:
            pattern, data = self._canonical(axis)
            lines = without_zeros(Rows(pattern, function(data, other)))
        return self._from_lines(lines, axis, self._shape)

    def maximum(self, other: Any) -> Any:
        """The elementwise maximum."""
        return self._pointwise(_core.maximum, np.maximum, other)

    def minimum(self, other: Any) -> Any:
        """The elementwise minimum."""
        return self._pointwise(_core.minimum, np.minimum, other)


def _comparison(function: Function) -> Function:
    def method(self: Arithmetic, other: Any) -> Any:
        return self._pointwise(function, function, other)

    return method


def _zero_keeping(name: str) -> Function:
    def method(self: Arithmetic) -> Any:
        return self._summed()._mapped(getattr(_core, name))

    method.__name__, method.__doc__ = name, f"numpy.{name} of each element."
    return method


for _name in "eq", "ne", "lt", "le", "gt", "ge":
    setattr(Arithmetic, f"__{_name}__", _comparison(getattr(operator, _name)))
for _name in ZERO_KEEPING.split():
    setattr(Arithmetic, _name, _zero_keeping(_name))
