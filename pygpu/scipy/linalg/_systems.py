"""SciPy's forms of solutions, inverses, determinants and least squares."""

from typing import Any

import numpy as np

from pygpu import _core
from pygpu._base.arguments import together
from pygpu._core import GPUArray, as_array
from pygpu._numpy.creation import diagonal_numbers
from pygpu._numpy.math.complex_numbers import conjugated
from pygpu._numpy.views import atleast_1d, atleast_2d
from pygpu.linalg import _lapack, _least_squares, _norms, _systems
from pygpu.linalg._decompositions import filled_from_lower, svd
from pygpu.scipy.linalg._arguments import (
    as_columns,
    as_matrices,
    operands,
    require_finite,
    shaped_like,
)
from pygpu.scipy.linalg._factors import cho_factor, cho_solve, solve_triangular

__all__ = ["det", "inv", "lstsq", "norm", "pinv", "solve"]

_GENERAL = None, "gen", "general", "banded"


def _solve_assuming(structure: Any, lower: bool, a: GPUArray, b: GPUArray) -> GPUArray:
    """Only the part of `a` that its structure needs is read."""
    if structure in ("pos", "positive definite"):
        return cho_solve(cho_factor(a, lower, check_finite=False), b, check_finite=False)
    if structure in ("lower triangular", "upper triangular"):
        return solve_triangular(a, b, lower=structure.startswith("lower"), check_finite=False)
    if structure in ("her", "hermitian"):
        a = filled_from_lower(a if lower else conjugated(a.mT))
    elif structure not in _GENERAL:
        numbers = diagonal_numbers(a.shape, a.device)
        if structure in ("sym", "symmetric"):
            a = _core.where(numbers <= 0 if lower else numbers >= 0, a, a.mT)
        elif structure in ("diagonal", "tridiagonal"):
            a = _core.where(abs(numbers) <= (structure == "tridiagonal"), a, 0)
        else:
            raise ValueError(f"{structure!r} is not a recognized matrix structure")
    return _systems.solve(a, b)


def solve(
    a: Any,
    b: Any,
    lower: bool = False,
    overwrite_a: bool = False,
    overwrite_b: bool = False,
    check_finite: bool = True,
    assume_a: str | None = None,
    transposed: bool = False,
) -> GPUArray:
    """The x for which a @ x, or a.mT @ x, is b. Only a b with one axis counts as a vector."""
    a, b = together(a, b)
    a, b = operands(
        check_finite, *[x.astype(np.float64) if x.dtype.kind in "biu" else x for x in (a, b)]
    )
    a, b = as_matrices(atleast_2d(a), square=True), atleast_1d(b)
    if transposed:
        flipped = {"lower triangular": "upper triangular", "upper triangular": "lower triangular"}
        a, lower, assume_a = a.mT, not lower, flipped.get(assume_a or "", assume_a)
    return shaped_like(_solve_assuming(assume_a, lower, a, as_columns(b, a)), b)


def inv(
    a: Any,
    overwrite_a: bool = False,
    check_finite: bool = True,
    *,
    assume_a: str | None = None,
    lower: bool = False,
) -> GPUArray:
    """The inverse of each matrix."""
    a = as_matrices(*operands(check_finite, a), square=True)
    if assume_a in _GENERAL:
        return _systems.inv(a)
    return _solve_assuming(assume_a, lower, a, _lapack.identity_like(a).astype(a.dtype))


def det(a: Any, overwrite_a: bool = False, check_finite: bool = True) -> GPUArray:
    """The determinant of each matrix, in double precision."""
    return _systems.det(_lapack.in_double(as_matrices(*operands(check_finite, a), square=True)))


def norm(
    a: Any, ord: Any = None, axis: Any = None, keepdims: bool = False, check_finite: bool = True
) -> GPUArray:
    """A vector norm over one axis, a matrix norm over two, or the 2-norm of all elements."""
    a = as_array(a)
    if check_finite:
        require_finite(a)
    if a.ndim == 1 and a.dtype.char in "fdFD" and ord in (None, 2):  # no square may overflow
        scale = _lapack.binary_size(a)
        return _norms.norm(a * (1 / scale), ord, axis, keepdims) * scale
    return _norms.norm(a, ord, axis, keepdims)


def pinv(
    a: Any,
    *,
    atol: float | None = None,
    rtol: float | None = None,
    return_rank: bool = False,
    check_finite: bool = True,
) -> Any:
    """The pseudo-inverse, without singular values up to `atol` plus `rtol` times the largest."""
    a = as_matrices(*operands(check_finite, a))
    atol, rtol = atol or 0, max(a.shape[-2:]) * np.finfo(a.dtype).eps if rtol is None else rtol
    if atol < 0 or rtol < 0:
        raise ValueError(f"atol and rtol must not be negative, but are {atol} and {rtol}")
    u, values, vh = svd(_lapack.in_double(a), full_matrices=False)
    kept = values > atol + rtol * values[..., :1]
    inverse = _least_squares.inverse_of_parts(u, values, vh, kept).astype(a.dtype, copy=False)
    return (inverse, kept.sum(-1)) if return_rank else inverse


def lstsq(
    a: Any,
    b: Any,
    cond: float | None = None,
    overwrite_a: bool = False,
    overwrite_b: bool = False,
    check_finite: bool = True,
    lapack_driver: str | None = None,
) -> tuple[GPUArray, ...]:
    """The smallest x that minimises the norm of b - a @ x; the squared residuals, if the matrix a
    is tall and of full rank; its rank; and its singular values."""
    if lapack_driver not in (None, "gelsd", "gelsy", "gelss"):
        raise ValueError(f"LAPACK driver {lapack_driver!r} is not found")
    a, b = operands(check_finite, a, b)
    as_columns(b, as_matrices(a))
    cond = float(np.finfo(a.dtype).eps) if cond is None else cond
    x, residuals, rank, values = _least_squares.lstsq(a, b, cond)
    return x, residuals[0] if b.ndim == 1 and residuals.size else residuals, rank, values
