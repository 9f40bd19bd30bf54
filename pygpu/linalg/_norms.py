"""Norms of vectors and matrices, and condition numbers."""

import operator
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_tuple
from numpy.linalg import LinAlgError

from pygpu import _core
from pygpu._base.arguments import as_inexact, as_result
from pygpu._base.float_errors import heeding_errstate
from pygpu._core import GPUArray
from pygpu._numpy.math.complex_numbers import squared_sizes
from pygpu._numpy.views import to_end
from pygpu.linalg._decompositions import precise_svdvals, svdvals
from pygpu.linalg._lapack import in_double, largest, matrices, real_dtype, working_dtype
from pygpu.linalg._systems import inverse

__all__ = ["cond", "matrix_norm", "norm", "vector_norm"]


def _vector_norm(x: GPUArray, order: Any, axes: Any) -> GPUArray:
    if order is None or order == 2:
        if x.dtype == np.float16:  # whose squares overflow from 256 up
            return _vector_norm(x.astype(np.float32), order, axes).astype(x.dtype)
        return _core.sqrt(squared_sizes(x).sum(axes))
    if isinstance(order, str):
        raise ValueError(f"Invalid norm order {order!r} for vectors")
    if order == np.inf:
        return largest(abs(x), axes)
    if order == -np.inf:
        return abs(x).min(axes)
    if order == 0:
        return (x != 0).sum(axes).astype(real_dtype(x.dtype))
    order = float(order)
    return (abs(x) ** order).sum(axes) ** (1 / order)


def _matrix_norm(x: GPUArray, order: Any) -> GPUArray:
    if order in (None, "fro", "f"):
        return _vector_norm(x, 2, (-2, -1))
    if order == "nuc":
        return svdvals(x).sum(-1)
    if order in (2, -2):
        sizes = svdvals(x) if order > 0 else precise_svdvals(x)
    elif order in (1, -1, np.inf, -np.inf):
        sizes = abs(x).sum(-2 if abs(order) == 1 else -1)
    else:
        raise ValueError(f"Invalid norm order {order!r} for matrices")
    return largest(sizes, -1) if order > 0 else sizes.min(-1)


def _axes_of(axis: Any, x: GPUArray) -> tuple[int, ...]:
    if axis is None:
        return tuple(range(x.ndim))
    try:
        axes = axis if isinstance(axis, tuple) else int(axis)
    except (TypeError, ValueError):
        raise TypeError(f"axis must be None, an integer or a tuple of them, not {axis!r}") from None
    return normalize_axis_tuple(axes, x.ndim)


def _with_axes(norms: GPUArray, x: GPUArray, axes: tuple[int, ...]) -> GPUArray:
    return norms.reshape([1 if axis in axes else n for axis, n in enumerate(x.shape)])


@heeding_errstate
def norm(x: Any, ord: Any = None, axis: Any = None, keepdims: bool = False) -> GPUArray:
    """A vector norm over one axis, a matrix norm over two, or the 2-norm of all elements."""
    x = as_inexact(x)
    axes = _axes_of(axis, x)
    if len(axes) == 1 or (ord is None and (axis is None or len(axes) == 2)):
        norms = _vector_norm(x, ord, axes)
    elif len(axes) == 2:
        norms = _matrix_norm(to_end(x, axes), ord)
    else:
        raise ValueError(f"Improper number of dimensions to norm: {len(axes)}, not 1 or 2")
    return _with_axes(norms, x, axes) if keepdims else norms


@heeding_errstate
def vector_norm(x: Any, /, *, axis: Any = None, keepdims: bool = False, ord: Any = 2) -> GPUArray:
    """The norms of the vectors that these axes make up."""
    x = as_inexact(x)
    axes = _axes_of(axis, x)
    norms = _vector_norm(x, ord, axes)
    return _with_axes(norms, x, axes) if keepdims else norms


@heeding_errstate
def matrix_norm(x: Any, /, *, keepdims: bool = False, ord: Any = "fro") -> GPUArray:
    """The norm of each matrix."""
    return norm(x, ord, (-2, -1), keepdims)


def cond(x: Any, p: Any = None) -> GPUArray:
    """The condition number of each matrix in norm p, which is infinite for a singular one."""
    by_svd = p is None or p in (2, -2)
    x = matrices(x, square=not by_svd)
    if not operator.mul(*x.shape[-2:]):
        raise LinAlgError("cond is not defined on empty arrays")
    if by_svd:
        values = precise_svdvals(x)
        ratio = values[..., -1] / values[..., 0] if p == -2 else values[..., 0] / values[..., -1]
    else:
        dtype, x = real_dtype(working_dtype(x)), in_double(x)
        inverted = inverse(x, strict=False)
        if p == "nuc":  # whose SVD would raise for the NaNs that stand for a singular matrix
            inverted = _core.where(_core.isfinite(inverted), inverted, 0)
        size = _matrix_norm(inverted, p)
        size = _core.where(size == 0, np.nan, size) if p == "nuc" else size
        ratio = (_matrix_norm(x, p) * size).astype(dtype, copy=False)
    singular = _core.isnan(ratio) & ~_core.isnan(x).any((-2, -1))
    return as_result(_core.where(singular, np.inf, ratio))
