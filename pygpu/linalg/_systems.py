"""What comes of an LU factorisation: solutions, inverses and determinants."""

import math
import operator
from typing import Any, NamedTuple

import numpy as np
from numpy.linalg import LinAlgError

from pygpu import _core
from pygpu._base.arguments import as_result, together
from pygpu._base.float_errors import heeding_errstate
from pygpu._core import GPUArray, as_array
from pygpu._numpy.views import broadcast_to, to_end
from pygpu.linalg import _lapack
from pygpu.linalg._lapack import matrices, working_dtype

__all__ = [
    "SlogdetResult", "det", "inv", "matrix_power", "slogdet", "solve", "tensorinv", "tensorsolve",
]  # fmt: skip


class SlogdetResult(NamedTuple):
    sign: GPUArray
    logabsdet: GPUArray


def _factor(routine: str, lu: GPUArray, *others: GPUArray) -> tuple[GPUArray, GPUArray, GPUArray]:
    """The pivots, `info`, and for which matrices all results are NaN.

    cuSOLVER's pivoting can lose a NaN, and takes a column of them for zeros. So a NaN is looked for
    beforehand, and a zero pivot in a matrix with infinities is put down to one that they made.
    """
    had_nan, had_infinity = (test(lu.mT).any((-2, -1)) for test in (_core.isnan, _core.isinf))
    pivots, info = _lapack.run_pivoting(routine, lu, *others)
    return pivots, info, had_nan | had_infinity & (info > 0)


def _solve_small(shape: Any, dtype: Any, strict: bool, a: GPUArray, *b: GPUArray) -> GPUArray:
    x = _core.empty(shape, dtype, device=a.device)
    info = _lapack.run_small("solve", x, a, *b)
    if strict:
        _lapack.check(info, "Singular matrix")
    return x


def _one_or_each(a: GPUArray, batch: tuple[int, ...]) -> GPUArray:
    return a if a.shape[:-2] in ((), batch) else broadcast_to(a, batch + a.shape[-2:])


def batch_of(a: GPUArray, b: GPUArray) -> tuple[int, ...]:
    batch = a.shape[:-2]
    return batch if b.shape[:-2] in ((), batch) else np.broadcast_shapes(batch, b.shape[:-2])


def solve_stacks(a: GPUArray, b: GPUArray, dtype: Any, strict: bool = True) -> GPUArray:
    """The solutions, in C order. Unless `strict`, a singular matrix gives NaN and not an error."""
    batch, (n, sides) = batch_of(a, b), b.shape[-2:]
    if _lapack.is_small(a) and b.size:
        a, b = _one_or_each(a, batch), _one_or_each(b, batch)
        return _solve_small((*batch, n, sides), dtype, strict, a, b)
    x = columns = _core.empty((*batch, sides, n), dtype, device=a.device).mT
    if not x.size:
        if strict and a.size and math.prod(batch):
            inv(a)  # which raises if it is singular
        return x
    x[...] = b
    if a.size == n * n:  # factor it once: the stack's columns are all its right-hand sides
        lu, columns = _lapack.column_major(a.reshape(n, n), dtype), x.mT.reshape(-1, n).T
    else:
        lu = _lapack.new_matrices(x, n, n, dtype)
        lu[...] = a
    _, info, undefined = _factor("gesv", lu, columns)
    if not strict:
        undefined = undefined | (info > 0)
    elif _lapack.any_failed(info):
        if _lapack.is_single(dtype):
            return solve_stacks(a, b, np.promote_types(dtype, np.float64)).astype(dtype)
        _lapack.check(_core.where(undefined, 0, info), "Singular matrix")
    return _lapack.row_major(_core.where(undefined[..., None, None], np.nan, x))


def solve(a: Any, b: Any) -> GPUArray:
    """The x for which a @ x equals b. Only a b with one axis counts as a vector."""
    a, b = together(a, b)
    a, columns = matrices(a, square=True), b[:, None] if b.ndim == 1 else b
    if not b.ndim or columns.shape[-2] != a.shape[-1]:
        raise ValueError(f"solve: a has shape {a.shape}, so b cannot have shape {b.shape}")
    x = solve_stacks(a, columns, working_dtype(a, b))
    return x[..., 0] if b.ndim == 1 else x


def inverse(a: GPUArray, strict: bool) -> GPUArray:
    if _lapack.is_small(a):
        return _solve_small(a.shape, working_dtype(a), strict, a)
    return solve_stacks(a, _lapack.identity_like(a), working_dtype(a), strict)


def inv(a: Any) -> GPUArray:
    """The inverse of each matrix."""
    return inverse(matrices(a, square=True), strict=True)


def _sign_and_logarithm(a: GPUArray) -> tuple[GPUArray, GPUArray]:
    """The logarithm is in double precision, where taking its exponential loses little."""
    dtype = working_dtype(a)
    if _lapack.is_small(a):
        sign = _core.empty(a.shape[:-2], dtype, device=a.device)
        logarithm = _core.empty_like(sign, np.float64)
        _core.factor_small("slogdet", sign, logarithm, a.astype(dtype, copy=False))
        return sign, logarithm
    lu = _lapack.column_major(a, dtype)
    pivots, info, undefined = _factor("getrf", lu)
    diagonal = lu.diagonal(0, -2, -1)
    phases = _core.sign(diagonal) if lu.dtype.kind == "c" else _core.where(diagonal < 0, -1, 1)
    unmoved = pivots == _core.iota(a.shape[-1], 1, 1, a.device)
    sign = _core.where(unmoved, phases, -phases).prod(-1, lu.dtype)
    logarithm = _core.log(abs(diagonal), dtype=np.float64).sum(-1)
    logarithm = _core.where(undefined, np.nan, _core.where(info > 0, -np.inf, logarithm))
    return _core.where(info > 0, 0, sign), logarithm


def slogdet(a: Any) -> SlogdetResult:
    """The sign of each determinant, and the logarithm of its size."""
    sign, logarithm = _sign_and_logarithm(matrices(a, square=True))
    logarithm = logarithm.astype(_lapack.real_dtype(sign.dtype), copy=False)
    return SlogdetResult(as_result(sign), as_result(logarithm))


@heeding_errstate
def det(a: Any) -> GPUArray:
    """The determinant of each matrix."""
    sign, logarithm = _sign_and_logarithm(matrices(a, square=True))
    return (sign * _core.exp(logarithm)).astype(sign.dtype, copy=False)


@heeding_errstate
def matrix_power(a: Any, n: int) -> GPUArray:
    """Each matrix to an integer power, by repeated squaring."""
    a = matrices(a, square=True)
    n = operator.index(n)
    if n == 0:
        return _core.full_like(a, _lapack.identity_like(a))
    result = a = inv(a) if n < 0 else a
    for bit in f"{abs(n):b}"[1:]:
        result = result @ result
        result = result @ a if bit == "1" else result
    return result


def tensorsolve(a: Any, b: Any, axes: Any = None) -> GPUArray:
    """The x for which tensordot(a, x, x.ndim) equals b, after moving a's `axes` last."""
    a, b = together(a, b)
    a = a if axes is None else to_end(a, axes)
    shape = a.shape[b.ndim - a.ndim :]
    n = math.prod(shape)
    if a.size != n * n:
        raise LinAlgError(f"a of shape {a.shape} is not square for a b of {b.ndim} axes")
    return solve(a.reshape(n, n), b.reshape(b.size)).reshape(shape)


def tensorinv(a: Any, ind: int = 2) -> GPUArray:
    """The inverse under tensordot over `ind` axes."""
    a = as_array(a)
    if ind <= 0:
        raise ValueError(f"ind must be positive, not {ind}")
    first, rest = a.shape[:ind], a.shape[ind:]
    return inv(a.reshape(math.prod(rest), math.prod(first))).reshape(rest + first)
