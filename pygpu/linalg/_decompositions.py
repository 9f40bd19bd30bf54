"""Cholesky, QR, eigenvalue and singular value decompositions."""

from functools import cache, partial
from typing import Any, NamedTuple

import numpy as np

from pygpu import _core
from pygpu._core import GPUArray
from pygpu._numpy.creation import diagonal_numbers, tril, triu
from pygpu._numpy.math.complex_numbers import conjugated
from pygpu.linalg import _lapack
from pygpu.linalg._lapack import matrices, new_matrices, new_vectors, row_major, working_dtype

__all__ = [
    "EigResult", "EighResult", "QRResult", "SVDResult", "cholesky", "eig", "eigh", "eigvals",
    "eigvalsh", "qr", "svd", "svdvals",
]  # fmt: skip


class EigResult(NamedTuple):
    eigenvalues: GPUArray
    eigenvectors: GPUArray


class EighResult(NamedTuple):
    eigenvalues: GPUArray
    eigenvectors: GPUArray


class QRResult(NamedTuple):
    Q: GPUArray
    R: GPUArray


class SVDResult(NamedTuple):
    U: GPUArray
    S: GPUArray
    Vh: GPUArray


def _identities(a: GPUArray, rows: int, columns: int, dtype: Any) -> GPUArray:
    result = new_matrices(a, rows, columns, dtype)
    result[...] = _lapack.identity_like(result)
    return result


def _lower_triangle(a: GPUArray) -> GPUArray:
    """All that LAPACK reads of a Hermitian matrix: not even the diagonal's imaginary parts."""
    numbers = diagonal_numbers(a.shape, a.device)
    return _core.where(numbers > 0, a.mT, _core.where(numbers == 0, a.mT.real, 0)).mT


def filled_from_lower(a: GPUArray) -> GPUArray:
    """The Hermitian matrices that the lower triangles stand for."""
    lower = _lower_triangle(a)
    return _core.where(diagonal_numbers(a.shape, a.device) > 0, conjugated(lower.mT), lower)


def cholesky(a: Any, /, *, upper: bool = False) -> GPUArray:
    """The triangular L for which L @ L.mT.conj() is each matrix, or its upper counterpart."""
    a = matrices(a, square=True)
    lower, dtype = a.mT if upper else a, working_dtype(a)
    if _lapack.is_small(a):
        factor = _core.empty(a.shape, dtype, device=a.device)
        info = _lapack.run_small("cholesky", factor, lower)
        result = row_major(factor.mT) if upper else factor
    else:
        factor = _lapack.column_major(lower, dtype)
        if dtype.kind == "c":
            factor[...] = _lower_triangle(factor)
        info = _lapack.run("potrf", factor, batched=_lapack.suits_batching(a))
        result = row_major(triu(factor.mT) if upper else tril(factor))
    if not _lapack.any_failed(info):
        return result
    if _lapack.is_small(a) or not _lapack.is_single(dtype):
        _lapack.refuse(info, "Matrix is not positive definite")
    return cholesky(_lapack.in_double(a), upper=upper).astype(dtype)


def qr(a: Any, mode: str = "reduced") -> Any:
    """Orthonormal Q and upper triangular R. The modes are reduced, complete, r and raw."""
    if mode not in ("reduced", "complete", "r", "raw"):
        raise ValueError(f"Unrecognized mode {mode!r}; use 'reduced', 'complete', 'r' or 'raw'")
    a = matrices(a)
    (m, n), dtype = a.shape[-2:], working_dtype(a)
    inner = m if mode == "complete" else min(m, n)
    if _lapack.is_small(a) and mode != "raw":
        q = _core.empty((*a.shape[:-2], m, inner), dtype, device=a.device)
        r = _core.empty((*a.shape[:-2], inner, n), dtype, device=a.device)
        _core.factor_small("qr", q, r, a.astype(dtype, copy=False))
        return r if mode == "r" else QRResult(q, r)
    reflectors, tau = _lapack.column_major(a, dtype), new_vectors(a, min(m, n), dtype)
    _lapack.run("geqrf", reflectors, tau)
    if mode == "raw":
        return reflectors.mT, tau
    r = row_major(triu(reflectors[..., :inner, :]))
    if mode == "r":
        return r
    q = reflectors
    if inner != n:
        q = _identities(a, m, inner, dtype)
        q[..., : min(m, n)] = reflectors[..., : min(m, n)]
    if tau.size:
        _lapack.run("orgqr", q, tau)
    return QRResult(row_major(q), r)


def _syevd(upper: bool, job: str, a: GPUArray, batched: bool) -> tuple[GPUArray, ...]:
    dtype = working_dtype(a)
    lower = _lower_triangle(conjugated(a.mT) if upper else a)
    vectors, sizes = _lapack.finite_column_major(lower, dtype)
    del lower  # so that it is never stored
    values = new_vectors(a, a.shape[-1], _lapack.real_dtype(dtype))
    return _lapack.run("syevd", vectors, values, job=job, batched=batched), sizes, values, vectors


def _hermitian_eigenproblem(a: Any, triangle: str, job: str) -> list[GPUArray]:
    if triangle.upper() not in ("L", "U"):
        raise ValueError(f"UPLO argument must be 'L' or 'U', not {triangle!r}")
    a, routine = matrices(a, square=True), partial(_syevd, triangle.upper() == "U", job)
    batched = _lapack.suits_batching(a, _lapack.JACOBI_LIMIT)
    return _lapack.iterate(routine, a, "Eigenvalues did not converge", batched)


def eigh(a: Any, UPLO: str = "L") -> EighResult:
    """The eigenvalues, rising, and eigenvectors of Hermitian matrices, given by one triangle."""
    values, vectors = _hermitian_eigenproblem(a, UPLO, "V")
    return EighResult(values, row_major(vectors))


def eigvalsh(a: Any, UPLO: str = "L") -> GPUArray:
    """The eigenvalues, rising, of Hermitian matrices, given by one triangle."""
    return _hermitian_eigenproblem(a, UPLO, "N")[0]


def _geev(job: str, a: GPUArray, batched: bool) -> tuple[GPUArray, ...]:
    n, dtype = a.shape[-1], working_dtype(a)
    work, sizes = _lapack.finite_column_major(a, dtype)
    values = new_vectors(a, n, dtype.char.upper())
    vectors = new_matrices(a, n, n if job == "V" else 0, dtype)
    return _lapack.run("geev", work, values, vectors, job=job), sizes, values, vectors


@cache
def _numpy_gives_real_eigenvalues() -> bool:
    """Older releases do for a real spectrum. Newer ones always give complex numbers."""
    return np.linalg.eigvals([[1.0]]).dtype.kind == "f"


def _eigenproblem(a: Any, job: str) -> tuple[GPUArray, GPUArray]:
    routine, a = partial(_geev, job), matrices(a, square=True)
    values, vectors = _lapack.iterate(routine, a, "Eigenvalues did not converge")
    if vectors.dtype.kind == "f" and _numpy_gives_real_eigenvalues() and not values.imag.any():
        values = values.real.copy()
    return values, vectors


def eig(a: Any) -> EigResult:
    """The eigenvalues and right eigenvectors of each matrix, in the installed NumPy's dtype."""
    values, packed = _eigenproblem(a, "V")
    vectors = packed.astype(values.dtype, "C")
    if packed.dtype != values.dtype:  # a conjugate pair has a column of reals, one of imaginaries
        first_of_pair = values.imag[..., None, :-1] > 0
        paired = packed[..., :-1] + 1j * packed[..., 1:]
        vectors[..., :-1] = _core.where(first_of_pair, paired, vectors[..., :-1])
        vectors[..., 1:] = _core.where(first_of_pair, paired.conj(), vectors[..., 1:])
    return EigResult(values, vectors)


def eigvals(a: Any) -> GPUArray:
    """The eigenvalues of each matrix, in the installed NumPy's dtype."""
    return _eigenproblem(a, "N")[0]


def _gesvd(job: str, a: GPUArray, batched: bool) -> tuple[GPUArray, ...]:
    (m, n), dtype = a.shape[-2:], working_dtype(a)
    columns = {"A": m, "S": n, "N": 0}[job]
    work, sizes = _lapack.finite_column_major(a, dtype)
    values = new_vectors(a, n, _lapack.real_dtype(dtype))
    u = new_matrices(a, m, m if batched else columns, dtype)
    vh = new_matrices(a, n, n if batched or columns else 0, dtype)
    info = _lapack.run("gesvd", work, values, u, vh, job=job, batched=batched)
    if not columns:
        return info, sizes, values
    return info, sizes, u[..., :columns], values, conjugated(vh).mT if batched else vh


def _tall_svd(a: GPUArray, job: str) -> list[GPUArray]:
    """U, S and Vh, or for job N only S."""
    if a.size:
        batched = _lapack.suits_batching(a, _lapack.JACOBI_LIMIT)
        return _lapack.iterate(partial(_gesvd, job), a, "SVD did not converge", batched)
    (m, n), dtype = a.shape[-2:], working_dtype(a)
    values = new_vectors(a, n, _lapack.real_dtype(dtype))
    if job == "N":
        return [values]
    return [_identities(a, m, m if job == "A" else n, dtype), values, new_matrices(a, n, n, dtype)]


def svd(
    a: Any, full_matrices: bool = True, compute_uv: bool = True, hermitian: bool = False
) -> Any:
    """U, the falling singular values S, and Vh, such that each matrix is U @ diag(S) @ Vh."""
    a = matrices(a, square=hermitian)
    if hermitian:
        a = filled_from_lower(a).astype(working_dtype(a), copy=False)
    wide = a.shape[-2] < a.shape[-1]
    if not compute_uv:
        return _tall_svd(a.mT if wide else a, "N")[0]
    u, values, vh = _tall_svd(a.mT if wide else a, "A" if full_matrices else "S")
    u, vh = (vh.mT, u.mT) if wide else (u, vh)
    return SVDResult(row_major(u), values, row_major(vh))


def svdvals(x: Any, /) -> GPUArray:
    """The singular values of each matrix, falling."""
    return svd(x, compute_uv=False)


def precise_svdvals(a: GPUArray, hermitian: bool = False) -> GPUArray:
    """In single precision the smallest would be only the rounding error of the largest."""
    values = svd(_lapack.in_double(a), compute_uv=False, hermitian=hermitian)
    return values.astype(_lapack.real_dtype(working_dtype(a)), copy=False)
