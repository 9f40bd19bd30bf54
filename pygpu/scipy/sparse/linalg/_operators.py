"""Linear operators, which are known only by their products with vectors, and their algebra."""

import operator
import warnings
from collections.abc import Callable
from functools import partial
from types import GenericAlias
from typing import Any

import numpy as np

from pygpu import _core
from pygpu._base.arguments import as_shape
from pygpu._core import GPUArray, as_array
from pygpu._numpy.math.complex_numbers import conjugated
from pygpu.scipy.sparse._base import as_sparse

__all__ = ["LinearOperator", "aslinearoperator"]

Product = Callable[[GPUArray], GPUArray]
ProductAndDot = Callable[[GPUArray], tuple[GPUArray, GPUArray]]


def dot_for(dtype: np.dtype[Any]) -> Callable[[GPUArray, GPUArray], GPUArray]:
    """The inner product. It is on the tape, so it joins the kernel of an operator that is."""
    return (lambda a, b: _core.dot(_core.conjugate(a), b)) if dtype.kind == "c" else _core.dot


def _is_scalar(x: Any) -> bool:
    return np.isscalar(x) or (isinstance(x, GPUArray) and not x.ndim)


def _operand(x: Any) -> Any:
    """A device array, or a sparse matrix on the device."""
    sparse = None if isinstance(x, GPUArray) else as_sparse(x)
    return as_array(x) if sparse is None else sparse


def _times_vector(multiply: Callable[[GPUArray], Any], x: Any, rows: int, columns: int) -> GPUArray:
    x = as_array(x)
    if x.shape not in ((columns,), (columns, 1)):
        raise ValueError(f"dimension mismatch: the vector must have {columns} rows, not {x.shape}")
    y, shape = as_array(multiply(x), x.device), (rows, 1)[: x.ndim]
    return y if y.shape == shape else y.reshape(shape)


def _times_matrix(multiply: Callable[[Any], Any], x: Any, columns: int) -> Any:
    x = _operand(x)
    if x.ndim != 2 or x.shape[0] != columns:
        raise ValueError(f"dimension mismatch: the matrix must have {columns} rows, not {x.shape}")
    return _operand(multiply(x))


def _kept(multiply: Callable[[Any], Any], x: Any) -> Any:
    """A product that outlasts the next, though a user's function may put each in one buffer."""
    return multiply(x).copy()


def _by_columns(multiply: Product, x: Any) -> GPUArray:
    if not isinstance(x, GPUArray):
        raise TypeError("this operator multiplies only dense arrays; wrap x in aslinearoperator")
    return _core.concatenate([_kept(multiply, x[:, i : i + 1]) for i in range(x.shape[1])], 1)


class LinearOperator:
    """A matrix that is given by its products with device arrays.

    Call `LinearOperator(shape, matvec, rmatvec=None, matmat=None, dtype=None, rmatmat=None)`, or
    derive a class that has `_matvec` or `_matmat`, and for the adjoint `_rmatvec` or `_adjoint`.
    """

    ndim = 2
    __array_ufunc__ = None  # so that array @ operator comes here
    __class_getitem__: Any = classmethod(GenericAlias)

    def __new__(cls, *args: Any, **kwargs: Any) -> Any:
        if cls is LinearOperator:
            return super().__new__(FunctionOperator)
        if not (cls._overrides("_matvec") or cls._overrides("_matmat")):
            message = f"the LinearOperator {cls.__name__} should have _matvec or _matmat"
            warnings.warn(message, RuntimeWarning, stacklevel=2)
        return super().__new__(cls)

    def __init__(self, dtype: Any, shape: Any) -> None:
        self.dtype: Any = None if dtype is None else np.dtype(dtype)
        self.shape = as_shape(shape)
        if len(self.shape) != 2 or min(self.shape) < 0:
            raise ValueError(f"invalid shape {shape!r}: an operator has rows and columns")

    @classmethod
    def _overrides(cls, method: str) -> bool:
        return getattr(cls, method) is not getattr(LinearOperator, method)

    def _init_dtype(self) -> None:
        """Learns a missing dtype from a product with the narrowest numbers."""
        if self.dtype is None:
            try:
                self.dtype = self.matvec(_core.zeros(self.shape[1], np.int8)).dtype
            except OverflowError:  # of a Python integer in the function
                self.dtype = np.dtype(int)

    def _matvec(self, x: GPUArray) -> Any:
        return self.matmat(x.reshape(-1, 1))

    def _matmat(self, X: Any) -> Any:
        return _by_columns(self.matvec, X)

    def _rmatvec(self, x: GPUArray) -> Any:
        if self._overrides("_adjoint"):
            return self.H.matvec(x)
        if self._overrides("_rmatmat"):
            return self._rmatmat(x.reshape(-1, 1))
        raise NotImplementedError(f"{self!r} has no adjoint; give it _rmatvec or _adjoint")

    def _rmatmat(self, X: Any) -> Any:
        return self.H.matmat(X) if self._overrides("_adjoint") else _by_columns(self.rmatvec, X)

    def _adjoint(self) -> "LinearOperator":
        return _reversed(self, self.rmatvec, self.matvec, self.rmatmat, self.matmat)

    def _transpose(self) -> "LinearOperator":
        products = self.rmatvec, self.matvec, self.rmatmat, self.matmat
        return _reversed(self, *[partial(_conjugating, each) for each in products])

    def _product(self, dtype: np.dtype[Any]) -> Product:
        """What a solver calls at each step: from a vector of this dtype to another."""
        matvec, rows = self.matvec if self._overrides("matvec") else self._matvec, self.shape[0]

        def product(x: GPUArray) -> GPUArray:
            y = as_array(matvec(x), x.device)
            if y.shape == (rows,) and y.dtype == dtype:
                return y
            if y.dtype.kind == "c" != dtype.kind:
                raise TypeError(f"{self!r} gave {y.dtype} in a real problem; make b complex")
            return y.reshape(rows).astype(dtype, copy=False)

        return product

    def _lasting_product(self, dtype: np.dtype[Any]) -> Product:
        """The same, for a result that is needed after the next call."""
        return partial(_kept, self._product(dtype))

    def _adjoint_product(self, dtype: np.dtype[Any]) -> Product:
        return self.H._product(dtype)

    def _product_and_dot(self, dtype: np.dtype[Any]) -> ProductAndDot:
        """The product, but with x' A x too, or a vector of parts that add up to it."""
        product, dot = self._product(dtype), dot_for(dtype)
        return lambda x: (y := product(x), dot(x, y))

    def matvec(self, x: Any) -> GPUArray:
        """The product with a vector or a column."""
        return _times_vector(self._matvec, x, self.shape[0], self.shape[1])

    def rmatvec(self, x: Any) -> GPUArray:
        """The adjoint's product with a vector or a column."""
        return _times_vector(self._rmatvec, x, self.shape[1], self.shape[0])

    def matmat(self, X: Any) -> Any:
        """The product with a matrix."""
        return _times_matrix(self._matmat, X, self.shape[1])

    def rmatmat(self, X: Any) -> Any:
        """The adjoint's product with a matrix."""
        return _times_matrix(self._rmatmat, X, self.shape[0])

    def adjoint(self) -> "LinearOperator":
        """The conjugate transpose."""
        return self._adjoint()

    def transpose(self) -> "LinearOperator":
        """The transpose."""
        return self._transpose()

    H = property(adjoint)
    T = property(transpose)

    def dot(self, x: Any) -> Any:
        """The product with an array, or as an operator that with a number or another."""
        if isinstance(x, LinearOperator):
            return _composed(self, x)
        if _is_scalar(x):
            return _scaled(self, x)
        x = _operand(x)
        is_vector = isinstance(x, GPUArray) and x.shape[1:] in ((), (1,))
        return self.matvec(x) if is_vector else self.matmat(x)

    def __call__(self, x: Any) -> Any:
        return self @ x

    def __mul__(self, x: Any) -> Any:
        return self.dot(x)

    def __rmul__(self, x: Any) -> Any:
        return _scaled(self, x) if _is_scalar(x) else self.T.dot(_operand(x).T).T

    def __matmul__(self, x: Any) -> Any:
        return self * _no_scalar(x)

    def __rmatmul__(self, x: Any) -> Any:
        return self.__rmul__(_no_scalar(x))

    def __truediv__(self, x: Any) -> "LinearOperator":
        if not _is_scalar(x):
            raise ValueError(f"an operator can only be divided by a number, not {type(x).__name__}")
        return _scaled(self, 1.0 / x)

    def __pow__(self, power: Any) -> Any:
        return _power(self, power) if np.isscalar(power) else NotImplemented

    def __add__(self, other: Any) -> Any:
        return _sum(self, other) if isinstance(other, LinearOperator) else NotImplemented

    def __sub__(self, other: Any) -> Any:
        return self.__add__(-other)

    def __neg__(self) -> "LinearOperator":
        return _scaled(self, -1)

    def __repr__(self) -> str:
        dtype = "unspecified dtype" if self.dtype is None else f"dtype={self.dtype}"
        return f"<{self.shape[0]}x{self.shape[1]} {type(self).__name__} with {dtype}>"


def _conjugating(multiply: Product, x: GPUArray) -> GPUArray:
    return conjugated(multiply(conjugated(x)))


def _no_scalar(x: Any) -> Any:
    if _is_scalar(x):
        raise ValueError("@ takes no scalar operand; multiply by that with *")
    return x


class FunctionOperator(LinearOperator):
    args: tuple[Any, ...] = ()  # what the algebra made it from

    def __init__(
        self,
        shape: Any,
        matvec: Any,
        rmatvec: Any = None,
        matmat: Any = None,
        dtype: Any = None,
        rmatmat: Any = None,
    ) -> None:
        super().__init__(dtype, shape)
        self._functions = matvec, rmatvec, matmat, rmatmat
        self._init_dtype()

    def _matvec(self, x: GPUArray) -> Any:
        if self._functions[0] is None and self._functions[2] is None:
            raise NotImplementedError(f"{self!r} was made without matvec")
        return (self._functions[0] or super()._matvec)(x)

    def _rmatvec(self, x: GPUArray) -> Any:
        if self._functions[1] is None:
            raise NotImplementedError(f"{self!r} has no adjoint; make it with rmatvec")
        return self._functions[1](x)

    def _matmat(self, X: Any) -> Any:
        return (self._functions[2] or super()._matmat)(X)

    def _rmatmat(self, X: Any) -> Any:
        return (self._functions[3] or super()._rmatmat)(X)


def _derived(args: tuple[Any, ...], shape: Any, dtype: Any, *products: Any) -> LinearOperator:
    matvec, rmatvec, matmat, rmatmat = products
    result = FunctionOperator(shape, matvec, rmatvec, matmat, dtype, rmatmat)
    result.args = args
    return result


def _reversed(a: LinearOperator, *products: Any) -> LinearOperator:
    return _derived((a,), a.shape[::-1], a.dtype, *products)


def _combined(args: tuple[Any, ...], shape: Any, dtype: Any, of: Any, back: Any) -> LinearOperator:
    """`of` and `back`, for the adjoint, take the name of the operands' method and its argument."""
    methods = "matvec", "rmatvec", "matmat", "rmatmat"
    return _derived(args, shape, dtype, *map(partial, (of, back, of, back), methods))


def _both(a: LinearOperator, b: LinearOperator, method: str, x: Any) -> Any:
    return _kept(getattr(a, method), x) + getattr(b, method)(x)


def _sum(a: LinearOperator, b: LinearOperator) -> LinearOperator:
    if a.shape != b.shape:
        raise ValueError(f"cannot add {a} and {b}: their shapes differ")
    add = partial(_both, a, b)
    return _combined((a, b), a.shape, np.result_type(a.dtype, b.dtype), add, add)


def _in_turn(operators: tuple[LinearOperator, ...], method: str, x: Any) -> Any:
    for each in operators:
        x = getattr(each, method)(x)
    return x if operators else x.copy()


def _composed(a: LinearOperator, b: LinearOperator) -> LinearOperator:
    if a.shape[1] != b.shape[0]:
        raise ValueError(f"cannot multiply {a} and {b}: their shapes are not aligned")
    shape, dtype = (a.shape[0], b.shape[1]), np.result_type(a.dtype, b.dtype)
    return _combined((a, b), shape, dtype, partial(_in_turn, (b, a)), partial(_in_turn, (a, b)))


def _power(a: LinearOperator, power: Any) -> LinearOperator:
    if a.shape[0] != a.shape[1] or power != int(power) or power < 0:
        raise ValueError(f"{a} ** {power} needs a square operator and a whole, non-negative power")
    repeat = partial(_in_turn, (a,) * int(power))
    return _combined((a, power), a.shape, a.dtype, repeat, repeat)


def _times(a: LinearOperator, factor: Any, method: str, x: Any) -> Any:
    return factor * getattr(a, method)(x)


def _scaled(a: LinearOperator, factor: Any) -> LinearOperator:
    dtype = np.result_type(a.dtype, getattr(factor, "dtype", type(factor)))
    back = partial(_times, a, factor.conjugate())
    return _combined((a, factor), a.shape, dtype, partial(_times, a, factor), back)


class MatrixLinearOperator(LinearOperator):
    """A dense or sparse matrix on the device, which is `A`. It may be written to between products,
    so nothing that is made from it is kept."""

    def __init__(self, A: Any) -> None:
        super().__init__(A.dtype, A.shape)
        self.A, self.args = A, (A,)

    def _matvec(self, x: GPUArray) -> Any:
        return self.A @ x

    def _matmat(self, X: Any) -> Any:
        return self.A @ X

    def _rmatmat(self, X: Any) -> Any:
        return (self.A.T @ X.conj()).conj() if self.dtype.kind == "c" else self.A.T @ X

    _rmatvec = _rmatmat  # type: ignore[assignment]

    def _adjoint(self) -> LinearOperator:
        return super()._adjoint() if self.dtype.kind == "c" else self.T

    def _transpose(self) -> LinearOperator:
        return MatrixLinearOperator(self.A.T)

    def _product(self, dtype: np.dtype[Any]) -> Product:
        if np.promote_types(self.dtype, dtype) != dtype:
            return super()._product(dtype)
        if isinstance(self.A, GPUArray):
            return partial(operator.matmul, self.A)
        multiply: Product = self.A._multiplier()
        return multiply

    def _lasting_product(self, dtype: np.dtype[Any]) -> Product:
        return self._product(dtype)

    def _adjoint_product(self, dtype: np.dtype[Any]) -> Product:
        adjoint = self.A.T.conj() if self.dtype.kind == "c" else self.A.T
        return MatrixLinearOperator(adjoint)._product(dtype)

    def _product_and_dot(self, dtype: np.dtype[Any]) -> ProductAndDot:
        if isinstance(self.A, GPUArray):
            return super()._product_and_dot(dtype)
        multiply = self.A._multiplier()
        return lambda x: multiply(x, True)


def as_operator(A: Any, device: Any = None) -> LinearOperator:
    """aslinearoperator, with the device for a matrix that is on the host."""
    if isinstance(A, LinearOperator):
        return A
    if isinstance(A, GPUArray | np.ndarray):
        matrix = as_array(A if isinstance(A, GPUArray) else np.asarray(A), device)
        return MatrixLinearOperator(matrix.reshape(1, -1) if matrix.ndim < 2 else matrix)
    if (sparse := as_sparse(A, device)) is not None:
        return MatrixLinearOperator(sparse)
    if not (hasattr(A, "shape") and hasattr(A, "matvec")):
        raise TypeError(
            f"type {type(A).__name__} not understood; pass an array, a sparse matrix, or an "
            "object with shape and matvec"
        )
    if any(base.__module__.startswith("scipy.") for base in type(A).__mro__):
        if hasattr(A, "A") and type(A).__name__ == "MatrixLinearOperator":
            return as_operator(A.A, device)
        message = "SciPy's LinearOperator takes each vector to the host and back; use pygpu.scipy's"
        warnings.warn(message, RuntimeWarning, stacklevel=3)
    optional = {name: getattr(A, name, None) for name in ("rmatvec", "rmatmat", "dtype")}
    return FunctionOperator(A.shape, A.matvec, **optional)


def aslinearoperator(A: Any) -> LinearOperator:
    """An array, a sparse matrix, or anything with `shape` and `matvec`, as an operator."""
    return as_operator(A)
