"""What comes of cutting off small singular values: ranks, pseudo-inverses and least squares."""

from typing import Any

import numpy as np
from numpy.linalg import LinAlgError

from pygpu import _core
from pygpu._base.arguments import together
from pygpu._core import GPUArray, as_array
from pygpu._numpy.math.complex_numbers import conjugated, squared_sizes
from pygpu.linalg._decompositions import precise_svdvals, svd
from pygpu.linalg._lapack import (
    binary_size,
    in_double,
    matrices,
    real_dtype,
    row_major,
    working_dtype,
)

__all__ = ["lstsq", "matrix_rank", "pinv"]

_UNSET: Any = object()


def _for_each_matrix(tolerance: Any, values: GPUArray) -> Any:
    """A Python float is not rounded to the dtype of the values."""
    if isinstance(tolerance, float | np.generic):
        return np.asarray(tolerance)[()]
    return as_array(tolerance, values.device)[..., None]


def _significant(values: GPUArray, relative: Any, size: int) -> GPUArray:
    """Which singular values count. None means those above the rounding of a matrix this size."""
    relative = size * np.finfo(values.dtype).eps if relative is None else relative
    return values > values[..., :1] * _for_each_matrix(relative, values)


def matrix_rank(A: Any, tol: Any = None, hermitian: bool = False, *, rtol: Any = None) -> GPUArray:
    """How many singular values exceed `tol`, or `rtol` times the largest."""
    if tol is not None and rtol is not None:
        raise ValueError("`tol` and `rtol` can't be both set.")
    a = as_array(A)
    if a.ndim < 2:
        return a.any().astype(np.intp)
    values = precise_svdvals(a, hermitian)
    if tol is None:
        return _significant(values, rtol, max(a.shape[-2:])).sum(-1)
    return (values > _for_each_matrix(tol, values)).sum(-1)


def inverse_of_parts(u: GPUArray, values: GPUArray, vh: GPUArray, kept: GPUArray) -> GPUArray:
    return conjugated(vh.mT @ (_core.where(kept, 1 / values, 0)[..., None] * u.mT))


def pinv(a: Any, rcond: Any = None, hermitian: bool = False, *, rtol: Any = _UNSET) -> GPUArray:
    """The Moore-Penrose pseudo-inverse of each matrix."""
    if rcond is not None and rtol is not _UNSET:
        raise ValueError("`rtol` and `rcond` can't be both set.")
    a = matrices(a)
    dtype = working_dtype(a)
    u, values, vh = svd(in_double(a), full_matrices=False, hermitian=hermitian)
    relative = rtol if rtol is not _UNSET else 1e-15 if rcond is None else rcond
    kept = _significant(values.astype(real_dtype(dtype), copy=False), relative, max(a.shape[-2:]))
    if kept.shape != values.shape:
        raise ValueError(
            f"the cut-offs, of shape {np.shape(relative)}, must broadcast to {a.shape[:-2]}"
        )
    return inverse_of_parts(u, values, vh, kept).astype(dtype, copy=False)


def lstsq(a: Any, b: Any, rcond: Any = None) -> tuple[GPUArray, GPUArray, GPUArray, GPUArray]:
    """The smallest x that minimises the norm of b - a @ x; the squared residuals, if a is tall and
    of full rank; a's rank; and its singular values."""
    a, b = together(a, b)
    if a.ndim != 2 or b.ndim not in (1, 2):
        raise LinAlgError(f"lstsq takes a matrix and a vector or matrix, not {a.shape}, {b.shape}")
    if len(a) != len(b):
        raise LinAlgError(f"Incompatible dimensions: a has {len(a)} rows and b has {len(b)}")
    (m, n), dtype = a.shape, working_dtype(a, b)
    wide = np.promote_types(dtype, np.float64)  # as in_double
    a, columns = (x.astype(wide, copy=False) for x in (a, b[:, None] if b.ndim == 1 else b))
    u, values, vh = svd(a, full_matrices=False)
    if rcond is not None and not 0 < rcond < 1:  # LAPACK's rule
        rcond = np.finfo(wide).eps / 2
    kept = _significant(values, rcond, max(m, n))
    scale = _core.maximum(binary_size(columns) / 2.0**900, 1)  # so that no sum overflows
    columns = columns / scale
    parts = row_major(conjugated(u).T @ columns)
    # As real numbers, since complex division overflows for a subnormal divisor.
    weights = _core.where(kept[:, None], parts.view(values.dtype) / values[:, None], 0)
    x = conjugated(vh).T @ row_major(weights).view(wide) * scale
    rank = kept.sum(dtype=np.int32)
    if m > n and int(rank) == n:
        residuals = squared_sizes(columns - u @ parts).sum(0) * scale * scale
    else:
        residuals = _core.empty(0, values.dtype, device=a.device)
    x = x.astype(dtype, copy=False)
    residuals, values = (y.astype(real_dtype(dtype), copy=False) for y in (residuals, values))
    return x[:, 0] if b.ndim == 1 else x, residuals, rank, values
