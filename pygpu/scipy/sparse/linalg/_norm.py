"""Norms of sparse matrices."""

from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_tuple

from pygpu._core import GPUArray, as_array
from pygpu.linalg._norms import vector_norm
from pygpu.scipy.sparse._base import as_sparse
from pygpu.scipy.sparse.linalg._eigenvalues import svds

__all__ = ["norm"]


def _norms_along(sizes: Any, order: Any, axis: int) -> GPUArray:
    if isinstance(order, str):
        raise ValueError(f"Invalid norm order {order!r} for vectors")
    if order == 0:
        norms = (sizes != 0).sum(axis)
    elif order in (np.inf, -np.inf):
        norms = (sizes.max(axis) if order > 0 else sizes.min(axis)).toarray()
    else:
        norms = (sizes if order == 1 else sizes.power(order)).sum(axis) ** (1 / order)
    return as_array(norms).reshape(-1)


def norm(x: Any, ord: Any = None, axis: Any = None) -> GPUArray:
    """A norm of a sparse matrix, or with one axis the norms of its rows or columns."""
    matrix = as_sparse(x)
    if matrix is None:
        raise TypeError(f"{type(x).__name__} is not sparse; use pygpu.linalg.norm")
    axes = (0, 1) if axis is None else normalize_axis_tuple(axis, 2)
    if not axes:
        raise ValueError("Improper number of dimensions to norm: 0, not 1 or 2")
    if len(axes) == 2 and ord == 2:
        return as_array(svds(matrix, 1, return_singular_vectors=False)[0])
    sizes = abs(matrix)  # which sums duplicates
    if len(axes) == 2 and ord in (None, "fro", "f"):
        return vector_norm(sizes.data)
    if matrix.dtype.kind != "c":
        sizes = sizes.astype(np.float64, copy=False)
    if len(axes) == 1:
        return _norms_along(sizes, 2 if ord is None else ord, axes[0])
    if ord == -2:
        raise NotImplementedError("the norm of order -2 is absent; use svds with which='SM'")
    if ord not in (1, -1, np.inf, -np.inf):
        raise ValueError(f"Invalid norm order {ord!r} for matrices")
    sums = _norms_along(sizes, 1, axes[0] if abs(ord) == 1 else axes[1])
    return sums.max() if ord > 0 else sums.min()
