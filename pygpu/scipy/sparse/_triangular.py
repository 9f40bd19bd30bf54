"""Triangular systems, which cuSPARSE solves."""

from typing import Any

import numpy as np

from pygpu import _core
from pygpu._core import GPUArray
from pygpu.scipy.sparse._base import dense_operand
from pygpu.scipy.sparse._construct import operands
from pygpu.scipy.sparse._products import for_library
from pygpu.scipy.sparse._rows import Rows, entries_where
from pygpu.scipy.sparse._vectors import MOST_INT32, owned


def _prepared(a: Any, lower: bool, unit_diagonal: bool, dtype: Any) -> tuple[Any, Any]:
    """A place for cuSPARSE's analysis, and the triangle with all of its diagonal."""
    pattern, data = a._canonical(0)
    rows, columns = pattern.along(0), pattern.indices
    is_within = columns <= rows if lower else columns >= rows
    triangle = a._from_lines(entries_where(Rows(pattern, data.astype(dtype)), is_within), 0)
    if unit_diagonal:
        triangle.setdiag(1)
    elif not (diagonal := triangle.diagonal()).all():
        raise np.linalg.LinAlgError(
            f"A is singular: its diagonal is zero in row {int((diagonal == 0).argmax())}"
        )
    if max(triangle.nnz, *a.shape) > MOST_INT32:
        raise ValueError(f"a triangle with {triangle.nnz} entries is too large; solve it in blocks")
    return _core.sparse_triangle(lower), for_library(triangle._lines(0))


def spsolve_triangular(
    A: Any,
    b: Any,
    lower: bool = True,
    overwrite_A: bool = False,
    overwrite_b: bool = False,
    unit_diagonal: bool = False,
) -> GPUArray:
    """Solves A x = b with one triangle of A, for a vector or the columns of a matrix.

    The analysis of A is kept until A changes, so only the first solve waits for the device.
    """
    (a,), _ = operands([A])
    b = dense_operand(b, a.device)
    if a.shape != a.shape[:1] * 2:
        raise ValueError(f"A must be square, but has shape {a.shape}")
    if b.ndim not in (1, 2) or len(b) != a.shape[0]:
        raise ValueError(f"b must be a vector or a matrix with {a.shape[0]} rows, not {b.shape}")
    divides_integers = a.dtype.kind not in "fc" and not unit_diagonal
    dtype = np.result_type(a.dtype, b.dtype, np.float64 if divides_integers else np.float32)
    if not b.size:
        return b.astype(dtype)
    purpose, settings = ("triangle", a._axis, bool(lower)), (bool(unit_diagonal), dtype)
    analysis, triangle = a._layout.remember(
        purpose, a._checked()[1], lambda: _prepared(a, lower, *settings), *settings, b.size
    )
    solution: GPUArray = _core.sparse_solve(
        analysis, triangle, owned(b.astype(dtype, "C", copy=False))
    )
    return solution
