"""Direct solvers of A x = b: they renumber A to a band, factor that, and refine each solution."""

import warnings
from collections.abc import Callable
from typing import Any

import numpy as np

from pygpu import _core
from pygpu._core import GPUArray
from pygpu.linalg._lapack import binary_size, largest
from pygpu.scipy.sparse._base import CLASSES, as_sparse, dense_operand
from pygpu.scipy.sparse._construct import operands
from pygpu.scipy.sparse._formats import csr_array
from pygpu.scipy.sparse._vectors import counting, take
from pygpu.scipy.sparse.linalg._elimination import CyclicReduction, PivotedElimination
from pygpu.scipy.sparse.linalg._ordering import narrowest_numbering

__all__ = ["MatrixRankWarning", "SuperLU", "factorized", "splu", "spsolve"]

_EPS = float(np.finfo(np.float64).eps)
_MOST_REFINEMENTS = 8
_STABLE = 64 * _EPS  # a residual, relative to x, that rounding explains
_USABLE = 1e-4  # a residual, relative to b, from which refinement converges quickly
_USELESS = 1e-2  # one that only a matrix within rounding of a singular one leaves


class MatrixRankWarning(UserWarning):
    """The matrix is singular, or so nearly that the solution is of no use."""


class _Singular(RuntimeError):
    """Elimination met a column of zeros."""


def _worst(sizes: GPUArray, bounds: GPUArray) -> GPUArray:
    """The largest ratio, leaving out bounds of zero."""
    return _core.where(bounds == 0, 0, sizes / bounds).max()


class _Factors:
    """Of a copy of a matrix, in double precision, renumbered, and with rows of about unit size."""

    def __init__(self, a: Any) -> None:
        a = a.astype(np.result_type(a.dtype, np.float64)).tocsr()
        a.sum_duplicates()
        a.eliminate_zeros()
        rows, columns, data = a._triplets()
        sums = abs(a) @ _core.ones(a.shape[0], device=a.device)
        if not ((sums > 0) & _core.isfinite(sums)).all():
            raise _Singular("Factor is exactly singular")
        self._scales = 1 / binary_size(sums[None])
        self._places, width = narrowest_numbering(rows, columns, a.shape[0])
        coordinates = take(self._places, rows), take(self._places, columns)
        self._band = csr_array((data * take(self._scales, rows), coordinates), a.shape)
        self._sizes = abs(self._band)
        self._method: CyclicReduction | PivotedElimination | None = None
        if CyclicReduction.suits(self._band, width):
            self._method = CyclicReduction(self._band, width)
        if not self._solves_a_sample():
            self._pivot()

    def _solves_a_sample(self) -> bool:
        if self._method is None:
            return False
        band = self._band
        # Like noise, a chirp has a part along any vector that a singular matrix cannot give.
        b = _core.sin(counting(band.shape[0], band.data, start=1)[:, None] ** 2).astype(band.dtype)
        return bool(abs(b - band @ self._method.solve(b)).max() <= _USABLE)

    def _pivot(self) -> None:
        self._method = None  # whose memory is needed
        method = PivotedElimination(self._band)
        if method.is_singular:
            raise _Singular("Factor is exactly singular")
        self._method = method

    def _refined(self, b: GPUArray) -> tuple[GPUArray, float, float]:
        """x, and its residual relative to x and to b. Steps go on while they halve either the
        first of those or the largest residual relative to the terms of its own row."""
        assert self._method is not None
        # Columns that are not finite count for nothing, as no method would do better for them.
        b_sizes = largest(abs(b), 0)
        counts = _core.isfinite(b_sizes)
        x, earlier = self._method.solve(b), np.full(2, np.inf)
        for step in range(_MOST_REFINEMENTS + 1):
            residual = b - self._band @ x
            sizes = abs(residual)
            bounds = self._sizes @ abs(x) + abs(b), largest(abs(x), 0) + b_sizes, b_sizes
            errors = _core.stack([_worst(sizes, _core.where(counts, y, 0)) for y in bounds]).get()
            is_gaining = (errors[:2] < earlier / 2).any()
            if errors[0] <= 2 * _EPS or not is_gaining or step == _MOST_REFINEMENTS:
                break
            x, earlier = x + self._method.solve(residual), np.minimum(earlier, errors[:2])
        return x, errors[1], errors[2]

    def solve(self, b: GPUArray) -> GPUArray:
        """For the columns of a matrix."""
        if b.dtype.kind == "c" != self._band.dtype.kind:
            parts = self.solve(_core.concatenate([b.real, b.imag], 1))
            return _core.make_complex(parts[:, : b.shape[1]], parts[:, b.shape[1] :], np.complex128)
        scaled = _core.empty(b.shape, self._band.dtype, device=b.device)
        scaled[self._places] = b * self._scales[:, None]
        x, backward_error, residual = self._refined(scaled)
        if not backward_error <= _STABLE and not isinstance(self._method, PivotedElimination):
            self._pivot()
            x, backward_error, residual = self._refined(scaled)
        if not (backward_error <= _EPS**0.5 and residual <= _USELESS):
            message = f"Matrix is nearly singular: the residual is {residual:.1e} times b"
            warnings.warn(message, MatrixRankWarning, stacklevel=4)
        solution: GPUArray = x[self._places]
        return solution


def _square(a: Any) -> Any:
    if a.shape != a.shape[:1] * 2:
        raise ValueError(f"matrix must be square, but has shape {a.shape}")
    return a


def _check_sides(b: GPUArray, size: int) -> None:
    if b.ndim not in (1, 2) or len(b) != size:
        raise ValueError(f"dimension mismatch: b must have {size} rows, not shape {b.shape}")


def _check_ordering(permc_spec: Any) -> None:
    known = "NATURAL", "MMD_ATA", "MMD_AT_PLUS_A", "COLAMD"
    if permc_spec is not None and str(permc_spec).upper() not in known:
        raise ValueError(f"permc_spec must be one of {known}, not {permc_spec!r}")


class SuperLU:
    """The factors that splu gives. It has SciPy's name, though SuperLU is not used."""

    def __init__(self, A: Any) -> None:
        self._matrix = _square(operands([A])[0][0]).copy()
        self.shape: tuple[int, int] = self._matrix.shape
        self._dtype = np.result_type(self._matrix.dtype, np.float32)
        self._factors = {False: _Factors(self._matrix)} if self.shape[0] else {}

    def solve(self, rhs: Any, trans: str = "N") -> GPUArray:
        """The x for which A (N), its transpose (T) or its adjoint (H), times x is rhs.

        The first use of T or H factors the transpose.
        """
        if trans not in ("N", "T", "H"):
            raise ValueError(f"trans must be N, T, or H, not {trans!r}")
        b = dense_operand(rhs, self._matrix.device)
        _check_sides(b, self.shape[0])
        if b.dtype.kind == "c" != self._dtype.kind:
            raise TypeError(f"cannot solve for {b.dtype} with real factors; make A complex")
        return self._solve(b, trans).astype(self._dtype, copy=False)

    def _solve(self, b: GPUArray, trans: str) -> GPUArray:
        if not b.size:
            return b.copy()
        is_turned, columns = trans != "N", b.reshape(len(b), -1)
        if is_turned not in self._factors:
            self._factors[is_turned] = _Factors(self._matrix.T)
        solve = self._factors[is_turned].solve
        return (solve(columns.conj()).conj() if trans == "H" else solve(columns)).reshape(b.shape)

    def __getattr__(self, name: str) -> Any:
        message = f"'SuperLU' object has no attribute {name!r}"
        if name in ("L", "U", "perm_r", "perm_c", "nnz"):
            message += "; its factors are dense blocks, so use solve, or SciPy's splu of A.get()"
        raise AttributeError(message)


def splu(
    A: Any,
    permc_spec: str | None = None,
    diag_pivot_thresh: float | None = None,
    relax: int | None = None,
    panel_size: int | None = None,
    options: Any = None,
) -> SuperLU:
    """Factors a square matrix, or raises RuntimeError if it is singular.

    The other arguments tune SuperLU, and change nothing here.
    """
    _check_ordering(permc_spec)
    return SuperLU(A)


def factorized(A: Any) -> Callable[..., GPUArray]:
    """A function that solves A x = b for any b, with factors that are made once."""
    return SuperLU(A).solve


def spsolve(A: Any, b: Any, permc_spec: str | None = None, use_umfpack: bool = True) -> Any:
    """The x for which A @ x is b: a vector if b is one or a column, and otherwise like b.

    A singular matrix gives NaN, with a MatrixRankWarning.
    """
    _check_ordering(permc_spec)
    a = _square(operands([A])[0][0])
    sparse_b = as_sparse(b, a.device)
    b = dense_operand(b, a.device) if sparse_b is None else sparse_b.toarray()
    _check_sides(b, a.shape[0])
    b = b.reshape(len(b)) if b.shape[1:] == (1,) else b
    dtype = np.result_type(a.dtype, b.dtype, np.float32)
    try:
        x = SuperLU(a)._solve(b, "N").astype(dtype, copy=False)
    except _Singular:
        warnings.warn("Matrix is exactly singular", MatrixRankWarning, stacklevel=2)
        x = _core.full_like(b, np.nan, dtype)
    if sparse_b is None or x.ndim == 1:
        return x
    return CLASSES["csr" if a.format == "csr" else "csc", a._is_array](x)
