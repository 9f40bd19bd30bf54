"""LU and Cholesky factors, and solving with them or with any triangular matrix."""

import warnings
from typing import Any

import numpy as np
from numpy.linalg import LinAlgError

from pygpu import _core
from pygpu._base.arguments import on_host
from pygpu._core import GPUArray, as_array
from pygpu._numpy.creation import tril, triu
from pygpu._numpy.math.complex_numbers import conjugated
from pygpu._numpy.taking import take_along_axis
from pygpu._numpy.views import atleast_2d, broadcast_to
from pygpu.linalg import _decompositions, _lapack
from pygpu.linalg._systems import batch_of
from pygpu.scipy.linalg._arguments import (
    as_columns,
    as_matrices,
    operands,
    require_finite,
    shaped_like,
)

__all__ = [
    "LinAlgWarning", "cho_factor", "cho_solve", "cholesky", "lu", "lu_factor", "lu_solve",
    "solve_triangular",
]  # fmt: skip


class LinAlgWarning(RuntimeWarning):
    """A result may be of no use, as the factors of a singular matrix are."""


def _divide_in_place(x: GPUArray, a: GPUArray, lower: bool, unit: bool) -> None:
    """The columns of x, which is column-major, become the solutions with a triangle of a. A matrix
    that is dense in either order is read where it lies."""
    n = a.shape[-1]
    if a.size == n * n:  # the stack's columns are all its right-hand sides
        a, x = a.reshape(n, n), x.mT.reshape(-1, n).T
    else:
        a = broadcast_to(a, x.shape[:-2] + a.shape[-2:])
    if a._address % a.itemsize or not (a.flags.c_contiguous or a.mT.flags.c_contiguous):
        a = a.copy()
    is_transposed = a.flags.c_contiguous
    job = "L" if lower != is_transposed else "U"
    routine, stored = ("trsm_t", a.mT) if is_transposed else ("trsm", a)
    _lapack.run(
        routine, stored, x, job=job.lower() if unit else job, batched=_lapack.suits_batching(a)
    )


def divide(
    b: GPUArray, *triangles: tuple[GPUArray, bool, bool], conjugate: bool = False
) -> GPUArray:
    """Solves with each matrix in turn, or with its conjugate. Each comes with whether its lower
    triangle is meant, and whether the diagonal counts as ones. The result is column-major."""
    rows, sides = b.shape[-2:]
    x = _core.empty((*batch_of(triangles[0][0], b), sides, rows), b.dtype, device=b.device).mT
    x[...] = conjugated(b) if conjugate else b
    for triangle in triangles if x.size else ():
        _divide_in_place(x, *triangle)
    return conjugated(x) if conjugate else x


def _parse_trans(trans: Any) -> tuple[bool, bool]:
    """Whether the matrix is transposed, and whether it is conjugated."""
    if trans not in (0, 1, 2, "N", "T", "C"):
        raise ValueError(f"trans must be 0, 1, 2, 'N', 'T' or 'C', not {trans!r}")
    return trans not in (0, "N"), trans in (2, "C")


def _first_zero_on_diagonal(a: GPUArray) -> int | None:
    """Its row, in the first matrix that has one. Waits for the device."""
    zeros = a.diagonal(0, -2, -1) == 0
    return int(np.argwhere(zeros.get())[0, -1]) if zeros.any() else None


def solve_triangular(
    a: Any,
    b: Any,
    trans: int | str = 0,
    lower: bool = False,
    unit_diagonal: bool = False,
    overwrite_b: bool = False,
    check_finite: bool = True,
) -> GPUArray:
    """The x for which a triangle of a, its transpose (T) or its adjoint (C), times x is b."""
    a, b = operands(check_finite, a, b)
    columns, (transposed, conjugate) = (
        as_columns(b, as_matrices(a, square=True)),
        _parse_trans(trans),
    )
    triangle = a.mT if transposed else a, bool(lower) != transposed, unit_diagonal
    x = divide(columns, triangle, conjugate=conjugate)
    if x.size and not unit_diagonal and (row := _first_zero_on_diagonal(a)) is not None:
        raise LinAlgError(f"singular matrix: resolution failed at diagonal {row}")
    return shaped_like(x, b)


def _factor_with_pivots(a: Any, check_finite: bool) -> tuple[GPUArray, GPUArray]:
    a = as_matrices(*operands(check_finite, a))
    factors = _lapack.column_major(a, a.dtype)
    pivots, _ = _lapack.run_pivoting("getrf", factors)
    return factors, (pivots - 1).astype(np.int32, copy=False)


def lu_factor(
    a: Any, overwrite_a: bool = False, check_finite: bool = True
) -> tuple[GPUArray, GPUArray]:
    """L and U in one matrix, without L's ones, and for each row the one it was exchanged with."""
    factors, pivots = _factor_with_pivots(a, check_finite)
    if (row := _first_zero_on_diagonal(factors)) is not None:
        message = f"Diagonal number {row + 1} is exactly zero. Singular matrix."
        warnings.warn(message, LinAlgWarning, stacklevel=2)
    return factors, pivots


def _rows_in_order(a: GPUArray, order: GPUArray) -> GPUArray:
    if order.ndim == 1:
        return as_array(a[..., order, :])
    batch = batch_of(order[..., None], a)
    a, order = (broadcast_to(x, batch + x.shape[-2:]) for x in (a, order[..., None]))
    return take_along_axis(a, order, -2)


def lu_solve(
    lu_and_piv: Any, b: Any, trans: int = 0, overwrite_b: bool = False, check_finite: bool = True
) -> GPUArray:
    """The x for which a, its transpose (1) or its adjoint (2), times x is b, from lu_factor(a)."""
    factors, pivots = lu_and_piv
    factors, b = operands(False, factors, b)
    columns = as_columns(b, as_matrices(factors, square=True))
    if check_finite:
        require_finite(b)
    (transposed, conjugate), rows = _parse_trans(trans), factors.shape[-1]
    pivots = as_array(pivots, b.device).astype(np.int32, copy=False)
    if pivots.shape[-1:] != (rows,):
        raise ValueError(f"factors of shape {factors.shape} cannot have pivots of {pivots.shape}")
    order = _core.order_of_pivots(pivots, rows, transposed)
    if transposed:
        triangles = (factors.mT, True, False), (factors.mT, False, True)
        return shaped_like(
            _rows_in_order(divide(columns, *triangles, conjugate=conjugate), order), b
        )
    triangles = (factors, True, True), (factors, False, False)
    return shaped_like(divide(_rows_in_order(columns, order), *triangles), b)


def lu(
    a: Any,
    permute_l: bool = False,
    overwrite_a: bool = False,
    check_finite: bool = True,
    p_indices: bool = False,
) -> tuple[GPUArray, ...]:
    """P, L and U, whose product is a; or P @ L and U. With `p_indices`, a is L[P] @ U."""
    factors, pivots = _factor_with_pivots(a, check_finite)
    rows, inner = factors.shape[-2], pivots.shape[-1]
    lower = factors[..., :inner]
    lower = _lapack.row_major(tril(lower, -1) + _lapack.identity_like(lower))
    upper = _lapack.row_major(triu(factors[..., :inner, :]))
    places = _core.order_of_pivots(pivots, rows if inner else 0, True)
    if permute_l:
        return _rows_in_order(lower, places) if inner else lower, upper
    if p_indices:
        return places, lower, upper
    matrix = places[..., None] == _core.iota(places.shape[-1], 1, 0, places.device)
    return matrix.astype(_lapack.real_dtype(upper.dtype)), lower, upper


def cholesky(
    a: Any, lower: bool = False, overwrite_a: bool = False, check_finite: bool = True
) -> GPUArray:
    """The upper U for which a is U' U, or the lower L for L L'. It reads that triangle of a."""
    a = as_matrices(atleast_2d(*operands(check_finite, a)), square=True)
    return _decompositions.cholesky(a, upper=not lower)


def cho_factor(
    a: Any, lower: bool = False, overwrite_a: bool = False, check_finite: bool = True
) -> tuple[GPUArray, Any]:
    """The Cholesky factor and `lower`, for cho_solve."""
    factor = cholesky(a, lower, check_finite=check_finite)
    return factor, np.full(factor.shape[:-2], lower) if factor.ndim > 2 else lower


def cho_solve(
    c_and_lower: Any, b: Any, overwrite_b: bool = False, check_finite: bool = True
) -> GPUArray:
    """The x for which a @ x is b, from cho_factor(a)."""
    factor, lower = c_and_lower
    if not isinstance(lower, bool):
        flags = set(np.ravel(on_host(lower)).astype(bool))
        if len(flags) > 1:
            raise ValueError("the factors of a stack must be all lower or all upper")
        lower = any(flags)
    factor, b = operands(check_finite, factor, b)
    columns = as_columns(b, as_matrices(factor, square=True))
    factor = factor if lower else factor.mT  # L, or its conjugate
    if b.dtype.kind != "c":
        return shaped_like(divide(columns, (factor, True, False), (factor.mT, False, False)), b)
    half = divide(columns, (factor, True, False), conjugate=not lower)
    return shaped_like(divide(half, (factor.mT, False, False), conjugate=lower), b)
