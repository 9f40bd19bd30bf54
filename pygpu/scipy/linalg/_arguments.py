"""SciPy's rules for the matrices and right-hand sides that its functions take."""

import operator
from functools import cache, reduce
from typing import Any

import numpy as np

from pygpu import _core
from pygpu._base.arguments import together
from pygpu._core import GPUArray


@cache
def _lapack_dtype(*dtypes: np.dtype[Any]) -> np.dtype[Any]:
    """The narrowest of LAPACK's that holds them all. For int16 that is float32."""
    return np.result_type(*[np.promote_types(dtype, np.float32) for dtype in dtypes])


def require_finite(*arrays: GPUArray) -> None:
    """Waits for the device, once."""
    tests = [_core.isfinite(a).all() for a in arrays if a.dtype.kind in "fc"]
    if tests and not reduce(operator.and_, tests):
        raise ValueError("array must not contain infs or NaNs")


def operands(check_finite: bool, *values: Any) -> list[GPUArray]:
    """Arrays on one device, in the dtype that they are computed in."""
    arrays = together(*values)
    if check_finite:
        require_finite(*arrays)
    dtype = _lapack_dtype(*[a.dtype for a in arrays])
    return [a.astype(dtype, copy=False) for a in arrays]


def as_matrices(a: GPUArray, *, square: bool = False) -> GPUArray:
    if a.ndim < 2 or (square and a.shape[-1] != a.shape[-2]):
        kind = "square matrix" if square else "matrix"
        raise ValueError(f"expected a {kind} or a stack of them, not shape {a.shape}")
    return a


def as_columns(b: GPUArray, a: GPUArray) -> GPUArray:
    """Only a b with one axis counts as a vector."""
    columns = b[:, None] if b.ndim == 1 else b
    if not b.ndim or columns.shape[-2] != a.shape[-2]:
        raise ValueError(f"shapes of a {a.shape} and b {b.shape} are incompatible")
    return columns


def shaped_like(x: GPUArray, b: GPUArray) -> GPUArray:
    """Undoes as_columns."""
    return x[..., 0] if b.ndim == 1 else x
