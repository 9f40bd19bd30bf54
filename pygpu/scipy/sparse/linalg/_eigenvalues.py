"""A few eigenvalues or singular values, by Lanczos's method with Wu and Simon's thick restarts."""

import operator
import warnings
from functools import partial
from typing import Any

import numpy as np

from pygpu import _core
from pygpu._core import GPUArray, as_array
from pygpu._numpy.math.complex_numbers import conjugated
from pygpu.linalg._decompositions import svd
from pygpu.linalg._lapack import identity_like
from pygpu.random._generator import Generator
from pygpu.scipy.linalg._decompositions import eigh
from pygpu.scipy.linalg._factors import lu_factor, lu_solve
from pygpu.scipy.sparse.linalg._basis import Basis
from pygpu.scipy.sparse.linalg._iteration import as_limit, as_vector, device_of, solver_dtype
from pygpu.scipy.sparse.linalg._operators import FunctionOperator, LinearOperator, as_operator

__all__ = ["ArpackError", "ArpackNoConvergence", "eigsh", "svds"]

Host = np.ndarray[Any, Any]


class ArpackError(RuntimeError):
    """eigsh could not go on. It has SciPy's name, though ARPACK is not used."""


class ArpackNoConvergence(ArpackError):
    """eigsh ran out of restarts. `eigenvalues` and `eigenvectors` are those that converged."""

    def __init__(self, msg: str, eigenvalues: Any, eigenvectors: Any) -> None:
        super().__init__(msg, eigenvalues, eigenvectors)
        self.eigenvalues, self.eigenvectors = eigenvalues, eigenvectors

    def __str__(self) -> str:
        return str(self.args[0])


def _most_wanted_first(values: Host, which: str) -> Host:
    """The places of the values, which are rising."""
    places = np.arange(len(values))
    if which == "BE":  # from each end in turn, the top first
        return np.stack([places[::-1], places], 1).ravel()[: len(values)]
    keys = {"LM": -abs(values), "SM": abs(values), "LA": -values, "SA": values}
    return np.argsort(keys[which], kind="stable")


class _Lanczos:
    """A basis of `size` rows and one more, and on the host the operator as seen in that basis."""

    def __init__(
        self, op: LinearOperator, weight: Any, size: int, like: GPUArray, rng: Any
    ) -> None:
        self.size, self.rng, self.is_whole = size, rng, size == op.shape[0]
        self.multiply = op._product(like.dtype)
        weigh = None if weight is None else weight._product(like.dtype)
        self.basis = Basis("lanczos", op, size + 1, like, weigh)
        self.projection = np.zeros((size + 1, size + 1))  # only its upper triangle

    def add_random(self, row: int) -> None:
        like = self.basis.rows[0]
        self.basis.add(
            row, as_vector(self.rng.uniform(-1, 1, like.shape), "v0", len(like), like), True
        )

    def extend(self, first: int) -> None:
        """Fills the rows after `first`. It waits once, unless the basis spans an invariant subspace
        on the way: the rest is then made again, from a random row."""
        basis, size = self.basis, self.size
        while first < size:
            for row in range(first, size):
                basis.add(row + 1, self.multiply(basis.rows[row]), refine=True)
            diagonal, norms = basis.fetch_tridiagonal()
            if not np.isfinite(diagonal[first:] + norms[first + 1 :]).all():
                raise ArpackError(
                    "the operator gave NaN or infinity, or M is not positive definite"
                )
            if not norms[0]:
                raise ArpackError("the starting vector is zero; pass another v0, or none")
            places = np.arange(first, size)
            self.projection[places, places] = diagonal[first:]
            self.projection[places, places + 1] = norms[first + 1 :]
            first = next((row for row in range(first + 1, size + 1) if not norms[row]), size + 1)
            if first < size:
                self.add_random(first)

    def ritz_pairs(self, which: str) -> tuple[Host, Host, Host]:
        """Values, most wanted first; their vectors in the basis, as rows; and their residuals, as
        multiples of the last row."""
        values, vectors = np.linalg.eigh(self.projection[:-1, :-1], "U")
        order = _most_wanted_first(values, which)
        return values[order], vectors.T[order], self.projection[-2, -1] * vectors[-1, order]

    def combined(self, vectors: Host, rows: GPUArray) -> GPUArray:
        return as_array(vectors.astype(rows.dtype), rows.device) @ rows[:-1]

    def restart(self, values: Host, vectors: Host, residuals: Host) -> None:
        """Keeps these pairs, and then the last row."""
        basis, kept = self.basis, len(values)
        for rows in {id(rows): rows for rows in (basis.whole, basis.weighted)}.values():
            rows[:kept] = self.combined(vectors, rows)
            rows[kept] = rows[-1]
        basis.forget_errors()
        self.projection[...] = 0
        self.projection[:kept, :kept] = np.diag(values)
        self.projection[:kept, kept] = residuals

    def converge(self, k: int, which: str, tol: float, maxiter: int) -> tuple[Host, GPUArray]:
        """Those of the k most wanted values that converged, and their vectors as rows."""
        eps, kept, spare = float(np.finfo(self.basis.whole.dtype).eps), 0, self.size - k
        has_split, earlier = False, np.full(k, np.inf)
        for restarts in range(maxiter + 1):
            self.extend(kept)
            values, vectors, residuals = self.ritz_pairs(which)
            noise = eps ** (2 / 3) * abs(values).max()
            has_split |= (self.projection.diagonal(1)[kept:] <= noise).any()
            # ARPACK's rule, but for a floor that shrinks with a matrix in small units.
            floor = min(noise, eps ** (2 / 3))
            bounds = (tol if tol > 0 else eps / 2) * np.maximum(abs(values[:k]), floor)
            converged = np.flatnonzero(abs(residuals[:k]) <= bounds)
            if restarts == maxiter:
                break
            if len(converged) == k:
                # A basis that split into invariant subspaces has one copy of a repeated value for
                # each. More may lie outside, so look there until that changes nothing.
                wanted = np.sort(values[:k])
                if not has_split or self.is_whole or abs(wanted - earlier).max() <= noise:
                    break
                kept, earlier = k, wanted
                self.restart(values[:k], vectors[:k], np.zeros(k))
                self.add_random(k)
                continue
            # Keeping their neighbours too widens the gap on which the wanted ones depend.
            kept = k + max(spare // 3, min(len(converged), spare // 2))
            self.restart(values[:kept], vectors[:kept], residuals[:kept])
        found = self.combined(vectors[converged], self.basis.whole)
        return values[converged], found[:, : len(self.basis.rows[0])]


def _inverse(name: str, first: Any, shift: float = 0, second: Any = None) -> LinearOperator:
    """Of first - shift * second, where None is the identity, for want of the argument `name`."""
    matrices = [getattr(op, "A", None) for op in (first, second) if op is not None]
    if not all(isinstance(matrix, GPUArray) for matrix in matrices):
        raise NotImplementedError(
            f"eigsh factors only dense matrices; pass {name}, a LinearOperator for the inverse of "
            f"{'M' if name == 'Minv' else 'A - sigma M'}, such as one that calls cg or minres"
        )
    factors = lu_factor(first.A - shift * (identity_like(first.A) if second is None else second.A))
    solve = partial(lu_solve, factors, check_finite=False)
    return FunctionOperator(first.shape, solve, dtype=factors[0].dtype)


def _transformed(A: Any, M: Any, sigma: Any, Minv: Any, OPinv: Any, mode: str) -> tuple[Any, ...]:
    """The operator to iterate with, the weight in whose inner product that is Hermitian, and the
    way from its eigenvalues back to the problem's."""
    if sigma is None:
        if OPinv is not None or (M is None and Minv is not None):
            raise ValueError("OPinv goes only with sigma, and Minv only with M")
        return A if M is None else (Minv or _inverse("Minv", M)) @ A, M, lambda x: x
    if Minv is not None:
        raise ValueError("Minv does not go with sigma; pass OPinv")
    if mode not in ("normal", "buckling", "cayley"):
        raise ValueError(f"unrecognized mode {mode!r}; use 'normal', 'buckling' or 'cayley'")
    sigma = float(sigma)
    inverse = OPinv or _inverse("OPinv", A, sigma, M)
    if mode == "buckling":
        return inverse @ A, A, lambda x: sigma * x / (x - 1)
    if mode == "cayley":
        shifted = A + sigma * (A**0 if M is None else M)
        return inverse @ shifted, M, lambda x: sigma * (x + 1) / (x - 1)
    return inverse if M is None else inverse @ M, M, lambda x: sigma + 1 / x


def _generator(rng: Any) -> Any:
    """Without a seed the start is the same each time, and so is the result."""
    if isinstance(rng, Generator | np.random.Generator | np.random.RandomState):
        return Generator(int(rng.uniform(0, 2**32)))
    return Generator(0 if rng is None else rng)


def eigsh(
    A: Any,
    k: int = 6,
    M: Any = None,
    sigma: float | None = None,
    which: str = "LM",
    v0: Any = None,
    ncv: int | None = None,
    maxiter: int | None = None,
    tol: float = 0,
    return_eigenvectors: bool = True,
    Minv: Any = None,
    OPinv: Any = None,
    mode: str = "normal",
    rng: Any = None,
) -> Any:
    """k eigenvalues of a Hermitian A x = w M x, rising, and their vectors as columns.

    `which` picks the largest or smallest in magnitude (LM, SM) or in value (LA, SA), or both ends
    (BE). Unless they are dense, `M` needs `Minv`, and `sigma` needs `OPinv` for A - sigma M.
    """
    op, k = as_operator(A), operator.index(k)
    n, device = op.shape[0], device_of(op, v0)
    others = [None if x is None else as_operator(x, device) for x in (M, Minv, OPinv)]
    shapes = {each.shape for each in (op, *others) if each is not None}
    if shapes != {(n, n)}:
        raise ValueError(f"expected square matrices of one shape, not {sorted(shapes)}")
    if k <= 0:
        raise ValueError(f"k must be greater than 0, not {k}")
    if k >= n:
        warnings.warn(f"k is not below {n}, so eigsh calls eigh", RuntimeWarning, stacklevel=2)
        if not all(x is None or isinstance(x, GPUArray | np.ndarray) for x in (A, M)):
            raise TypeError(f"all {n} eigenvalues need dense matrices; use toarray(), or reduce k")
        return eigh(A, M, eigvals_only=not return_eigenvectors)
    if which not in ("LM", "SM", "LA", "SA", "BE"):
        raise ValueError(f"which must be one of LM, SM, LA, SA and BE, not {which!r}")
    size = min(n, max(2 * k + 1, 20) if ncv is None else operator.index(ncv))
    maxiter = as_limit(maxiter, 10 * n)
    if size <= k or maxiter <= 0:
        raise ValueError(f"ncv must exceed k and maxiter be positive, not {ncv} and {maxiter}")
    like = _core.empty(0, solver_dtype(op.dtype), device=device)
    op, weight, restored = _transformed(op, others[0], sigma, others[1], others[2], mode)
    lanczos = _Lanczos(op, weight, size, like, _generator(rng))
    if v0 is None:
        lanczos.add_random(0)
    else:
        lanczos.basis.add(0, as_vector(v0, "v0", n, like))
    found, rows = lanczos.converge(k, which, tol, maxiter)
    values = restored(found).astype(like.real.dtype)
    is_complete = len(values) == k
    if is_complete and not return_eigenvectors:  # ARPACK then leaves the most wanted last
        return as_array(np.sort(values) if which == "BE" else values[::-1], device)
    order = np.argsort(values)
    result = as_array(values[order], device), rows[order].T
    if is_complete:
        return result
    message = f"No convergence ({maxiter} restarts, {len(values)}/{k} eigenvectors converged)"
    raise ArpackNoConvergence(f"{message}; raise maxiter, ncv or tol", *result)


def svds(
    A: Any,
    k: int = 6,
    ncv: int | None = None,
    tol: float = 0,
    which: str = "LM",
    v0: Any = None,
    maxiter: int | None = None,
    return_singular_vectors: bool | str = True,
    solver: str = "arpack",
    rng: Any = None,
    options: Any = None,
    *,
    random_state: Any = None,
) -> Any:
    """u, s and vh for the k largest (LM) or smallest (SM) singular values, which are rising.

    Each `solver` is eigsh on the smaller of A' A and A A'.
    """
    op, which = as_operator(A), str(which).upper()
    if not 0 < k < min(op.shape) or k != int(k):
        raise ValueError(f"k must be an integer between 0 and {min(op.shape)}, not {k}")
    for name, value, allowed in (
        ("which", which, ("LM", "SM")),
        ("solver", str(solver).lower(), ("arpack", "lobpcg", "propack")),
        ("return_singular_vectors", return_singular_vectors, (True, False, "u", "vh")),
    ):
        if value not in allowed:
            raise ValueError(f"{name} must be one of {allowed}, not {value!r}")
    if not 0 <= tol < np.inf:
        raise ValueError(f"tol must be finite and not negative, not {tol}")
    is_wide = op.shape[0] < op.shape[1]
    tall = op.H if is_wide else op
    rng = random_state if rng is None else rng
    _, right = eigsh(tall.H @ tall, int(k), None, None, which, v0, ncv, maxiter, tol**2, rng=rng)
    # The values come from A itself, as the roots of those of A' A would have half the digits.
    left, values, turn = svd(tall.matmat(right), full_matrices=False)
    values = values[::-1].copy()
    if not return_singular_vectors:
        return values
    sides = left[:, ::-1].copy(), right @ conjugated(turn[::-1]).T
    u, v = sides[::-1] if is_wide else sides
    return (
        None if return_singular_vectors == "vh" else u,
        values,
        None if return_singular_vectors == "u" else conjugated(v).T,
    )
