"""SciPy's forms of the eigenvalue, singular value and QR decompositions."""

from typing import Any

from pygpu._core import GPUArray
from pygpu._numpy.creation import triu
from pygpu._numpy.math.complex_numbers import conjugated
from pygpu.linalg import _decompositions
from pygpu.scipy.linalg._arguments import as_matrices, operands
from pygpu.scipy.linalg._factors import divide

__all__ = ["eigh", "eigvalsh", "qr", "svd", "svdvals"]


def _subset(values: GPUArray, by_index: Any, by_value: Any) -> slice:
    if by_index is not None:
        first, last = map(int, by_index)
        if by_value is not None or not 0 <= first <= last < values.shape[-1]:
            raise ValueError(
                f"subset_by_index must rise within 0 to {values.shape[-1] - 1}, and does not go "
                f"with subset_by_value; it is {by_index}"
            )
        return slice(first, last + 1)
    if by_value is not None:
        low, high = by_value
        if not low < high or values.ndim > 1:
            raise ValueError(f"subset_by_value must rise, and takes one matrix; it is {by_value}")
        return slice(int((values <= low).sum()), int((values <= high).sum()))
    return slice(None)


def eigh(
    a: Any,
    b: Any = None,
    *,
    lower: bool = True,
    eigvals_only: bool = False,
    overwrite_a: bool = False,
    overwrite_b: bool = False,
    type: int = 1,
    check_finite: bool = True,
    subset_by_index: Any = None,
    subset_by_value: Any = None,
    driver: str | None = None,
) -> Any:
    """The eigenvalues w, rising, and vectors v of Hermitian matrices, given by one triangle.

    With a positive definite b, the types are a v = w b v, a b v = w v and b a v = w v.
    """
    arrays = [
        as_matrices(x, square=True) for x in operands(check_finite, *([a] if b is None else [a, b]))
    ]
    a, *weights = arrays if lower else [conjugated(x.mT) for x in arrays]
    if weights:
        if type not in (1, 2, 3) or weights[0].shape[-1] != a.shape[-1]:
            raise ValueError(
                f"type {type} is not 1, 2 or 3, or b's shape is not that of a, {a.shape}"
            )
        factor, a = _decompositions.cholesky(weights[0]), _decompositions.filled_from_lower(a)
        triangle = factor, True, False
        if type == 1:
            a = divide(conjugated(divide(a, triangle).mT), triangle)
        else:
            a = conjugated(factor.mT) @ a @ factor
    if eigvals_only:
        values = _decompositions.eigvalsh(a)
        return values[..., _subset(values, subset_by_index, subset_by_value)]
    values, vectors = _decompositions.eigh(a)
    subset = _subset(values, subset_by_index, subset_by_value)
    vectors = vectors[..., subset]
    if weights and type == 3:
        vectors = factor @ vectors
    elif weights:
        vectors = divide(vectors, (factor.mT, False, False), conjugate=True)
    return values[..., subset], vectors


def eigvalsh(
    a: Any,
    b: Any = None,
    *,
    lower: bool = True,
    overwrite_a: bool = False,
    overwrite_b: bool = False,
    type: int = 1,
    check_finite: bool = True,
    subset_by_index: Any = None,
    subset_by_value: Any = None,
    driver: str | None = None,
) -> Any:
    """The eigenvalues of eigh."""
    subsets = {"subset_by_index": subset_by_index, "subset_by_value": subset_by_value}
    return eigh(
        a, b, lower=lower, eigvals_only=True, type=type, check_finite=check_finite, **subsets
    )


def svd(
    a: Any,
    full_matrices: bool = True,
    compute_uv: bool = True,
    overwrite_a: bool = False,
    check_finite: bool = True,
    lapack_driver: str = "gesdd",
) -> Any:
    """U, the falling singular values s, and Vh, such that each matrix is U @ diag(s) @ Vh."""
    if lapack_driver not in ("gesdd", "gesvd"):
        raise ValueError(f"lapack_driver must be 'gesdd' or 'gesvd', not {lapack_driver!r}")
    return _decompositions.svd(as_matrices(*operands(check_finite, a)), full_matrices, compute_uv)


def svdvals(a: Any, overwrite_a: bool = False, check_finite: bool = True) -> Any:
    """The singular values of each matrix, falling."""
    return svd(a, compute_uv=False, check_finite=check_finite)


def qr(
    a: Any,
    overwrite_a: bool = False,
    lwork: Any = None,
    mode: str = "full",
    pivoting: bool = False,
    check_finite: bool = True,
) -> tuple[Any, ...]:
    """Orthonormal Q and upper triangular R. The modes are full, economic, r and raw."""
    if mode not in ("full", "qr", "economic", "r", "raw"):
        raise ValueError(f"Unrecognized mode {mode!r}; use 'full', 'economic', 'r' or 'raw'")
    if pivoting:
        raise NotImplementedError("qr with pivoting is absent; svd reveals the rank too")
    a = as_matrices(*operands(check_finite, a))
    if mode not in ("r", "raw"):
        return tuple(_decompositions.qr(a, "reduced" if mode == "economic" else "complete"))
    transposed, tau = _decompositions.qr(a, "raw")
    r = triu(transposed.mT)
    return (r,) if mode == "r" else ((transposed.mT, tau), r[..., : tau.shape[-1], :])
