"""Extreme eigenvalues by Knyazev's locally optimal block preconditioned conjugate gradients.

Each step finds the best vectors in the span of the present ones, their last changes and their
preconditioned residuals. That basis is kept orthonormal, as Hetmaniuk and Lehoucq advise, so the
steps stay stable while the residuals vanish. Only its small Gram matrices go to the host.
"""

import warnings
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from pygpu import _core
from pygpu._core import GPUArray, as_array
from pygpu._numpy.creation import diagonal_numbers
from pygpu._numpy.math.complex_numbers import conjugated
from pygpu.linalg._norms import vector_norm
from pygpu.scipy.linalg._decompositions import eigh
from pygpu.scipy.sparse._base import dense_operand
from pygpu.scipy.sparse.linalg._eigenvalues import Host
from pygpu.scipy.sparse.linalg._iteration import as_limit, solver_dtype
from pygpu.scipy.sparse.linalg._operators import FunctionOperator, LinearOperator, as_operator

__all__ = ["lobpcg"]


class _Block(NamedTuple):
    """Columns, and their products with A and with B. Without B, `bx` is `x` itself."""

    x: GPUArray
    ax: GPUArray
    bx: GPUArray

    def combined(self, weights: Host) -> "_Block":
        factor = _uploaded(weights, self.x)
        x = self.x @ factor
        return _Block(x, self.ax @ factor, x if self.bx is self.x else self.bx @ factor)

    def joined(self, other: "_Block") -> "_Block":
        def join(part: int) -> GPUArray:
            return _core.concatenate([self[part], other[part]], 1)

        x = join(0)
        return _Block(x, join(1), x if self.bx is self.x else join(2))


def _uploaded(small: Host, like: GPUArray) -> GPUArray:
    return as_array(small.astype(like.dtype, order="C"), like.device)


def _inner(x: GPUArray, y: GPUArray) -> GPUArray:
    return conjugated(x).T @ y


def _fetched(grams: GPUArray) -> Host:
    """Exactly Hermitian, and in double precision."""
    small = grams.get().astype(np.promote_types(grams.dtype, np.float64))
    if not np.isfinite(small).all():
        raise ValueError("lobpcg met NaN or infinity in X, Y, or a product with A, B or M")
    return np.asarray(small + small.conj().swapaxes(-1, -2)) / 2


def _whitening(gram: Host, dtype: Any) -> Host:
    """Weights that make orthonormal columns of those with this Gram matrix, and fewer of them if
    they are dependent."""
    squares = gram.diagonal().real
    scales = np.where(squares > 0, squares, np.inf) ** -0.5
    values, vectors = np.linalg.eigh(gram * scales * scales[:, None])
    is_kept = values > 10 * np.finfo(dtype).eps * values.max(initial=0)
    return np.asarray(scales[:, None] * vectors[:, is_kept] / np.sqrt(values[is_kept]))


def _as_operator(name: str, given: Any, x: GPUArray) -> LinearOperator:
    shape = (len(x),) * 2
    if callable(given) and not hasattr(given, "shape"):
        dtype = as_array(given(x), x.device).dtype
        return FunctionOperator(shape, None, matmat=given, dtype=dtype)
    op = as_operator(given, x.device)
    if op.shape != shape:
        raise ValueError(f"{name} has shape {op.shape}, but X of shape {x.shape} needs {shape}")
    return op


def _times(op: LinearOperator | None, x: GPUArray) -> GPUArray:
    if op is None:
        return x
    y = op.matmat(x)
    if y.shape != x.shape:
        raise ValueError(f"{op!r} gave shape {y.shape} for columns of shape {x.shape}")
    return as_array(y, x.device).astype(x.dtype, copy=False)


class _Problem:
    """The operators, the constraints, and the steps that need them."""

    def __init__(self, A: Any, B: Any, y: GPUArray | None, count: int, largest: bool) -> None:
        self.times_a, self.times_b = partial(_times, A), partial(_times, B)
        self.count, self.largest = count, largest
        self.constraints: list[tuple[GPUArray, GPUArray]] = []
        if y is not None:
            basis = self.orthonormal(self.orthonormal(y))
            if basis.shape != y.shape:
                raise ValueError("Linearly dependent constraints; Y must have full rank")
            self.constraints.append((basis, self.times_b(basis).copy()))

    def orthonormal(self, w: GPUArray, *others: tuple[GPUArray, GPUArray]) -> GPUArray:
        """A basis for what w adds to the constraints and to other columns, given as x and B x."""
        for x, bx in (*self.constraints, *others) * 2:  # twice, as the first leaves rounding errors
            w = w - x @ _inner(bx, w)
        return w @ _uploaded(_whitening(_fetched(_inner(w, self.times_b(w))), w.dtype), w)

    def block(self, x: GPUArray) -> _Block:
        return _Block(x, self.times_a(x), self.times_b(x))

    def best_in(self, basis: _Block, moving: Host) -> tuple[Host, _Block]:
        """The wanted Ritz values, and a block of their vectors followed by a basis for how the
        `moving` ones differ from the first columns of `basis`."""
        count = self.count
        stiffness, mass = _fetched(_core.stack([_inner(basis.x, y) for y in basis[1:]]))
        white = _whitening(mass, basis.x.dtype)
        if white.shape[1] < count:
            raise ValueError("Linearly dependent initial approximations, or B is not definite")
        values, vectors = np.linalg.eigh(white.conj().T @ stiffness @ white)
        if self.largest:
            values, vectors = values[::-1], vectors[:, ::-1]
        weights = white @ vectors
        wanted, others = weights[:, :count], weights[:, count:]
        changes = others.conj().T @ mass[:, count:] @ wanted[count:, moving]
        directions = others @ np.linalg.qr(changes)[0]
        return values[:count], basis.combined(np.hstack([wanted, directions]))

    def start(self, x: GPUArray) -> tuple[Host, _Block]:
        """The same within the span of x alone, from new products."""
        return self.best_in(self.block(x), np.arange(0))

    def residuals(self, values: Host, block: _Block) -> tuple[GPUArray, Host]:
        """Those within the space that the constraints leave, and their norms."""
        r = block.ax[:, : self.count] - block.bx[:, : self.count] * _uploaded(values, block.x)
        for y, by in self.constraints:
            r = r - by @ _inner(y, r)
        return r, vector_norm(r, axis=0).get()


def _dense_solution(A: Any, B: Any, x: GPUArray, largest: bool) -> tuple[GPUArray, GPUArray]:
    size, count = x.shape
    identity = (diagonal_numbers((size, size), x.device) == 0).astype(x.dtype)
    values, vectors = eigh(_times(A, identity), None if B is None else _times(B, identity))
    if largest:
        values, vectors = values[::-1], vectors[:, ::-1]
    return values[:count].copy(), vectors[:, :count].copy()


def lobpcg(
    A: Any,
    X: Any,
    B: Any = None,
    M: Any = None,
    Y: Any = None,
    tol: float | None = None,
    maxiter: int | None = None,
    largest: bool = True,
    verbosityLevel: int = 0,
    retLambdaHistory: bool = False,
    retResidualNormsHistory: bool = False,
    restartControl: int = 20,
) -> tuple[Any, ...]:
    """The largest or smallest eigenvalues of a Hermitian A x = w B x, the most extreme first, and
    their vectors, from a guess in each column of X.

    M is a preconditioner, and the vectors are B-orthogonal to the columns of Y. A, B and M may be
    functions of a matrix. It warns if a residual's norm is above `tol` after `maxiter` steps (20).
    """
    x = dense_operand(X, None if isinstance(X, GPUArray) else getattr(A, "device", None))
    y = None if Y is None else dense_operand(Y, x.device)
    if x.ndim != 2 or not 0 < x.shape[1] <= len(x):
        raise ValueError(f"X must have a column for each eigenvalue, not shape {x.shape}")
    if y is not None and (y.ndim != 2 or len(y) != len(x)):
        raise ValueError(f"Y must be a matrix with {len(x)} rows, not of shape {y.shape}")
    x = x.astype(solver_dtype(x.dtype), copy=False)
    size, count = x.shape
    if tol is None or tol <= 0:
        tol = size * float(np.finfo(x.dtype).eps) ** 0.5
    A = _as_operator("A", A, x)
    B, M = (op if op is None else _as_operator(name, op, x) for name, op in (("B", B), ("M", M)))
    x = x.astype(solver_dtype(*[each.dtype for each in (x, y, A, B, M) if each is not None]))
    y = y.astype(x.dtype) if y is not None and y.size else None
    if size - (0 if y is None else y.shape[1]) < 5 * count:
        message = f"The problem size {size} is too small for {count} vectors; using a dense solver"
        warnings.warn(message, UserWarning, stacklevel=2)
        if y is not None:
            raise NotImplementedError("The dense eigensolver does not support constraints")
        return _dense_solution(A, B, x, largest)

    problem = _Problem(A, B, y, count, largest)
    x = problem.orthonormal(x)
    if x.shape[1] < count:
        raise ValueError("Linearly dependent initial approximations, or B is not definite")
    values, block = problem.start(x)
    history: list[tuple[Host, Host]] = []
    least, best_step, last_step = np.inf, 0, as_limit(maxiter, 20) + 1  # SciPy's count
    for step in range(last_step + 1):
        r, norms = problem.residuals(values, block)
        history.append((values, norms))
        if verbosityLevel:
            print(f"lobpcg step {step}: eigenvalues {values}, residual norms {norms}")
        moving = np.flatnonzero(norms > tol)
        if norms.mean() < least or not moving.size:
            least, best_step, x = norms.mean(), step, block.x[:, :count]
        if not moving.size or step == last_step:
            break
        if norms.mean() > 2.0**restartControl * least:
            values, block = problem.start(block.x[:, :count].copy())
        w = _times(M, r if moving.size == count else r[:, moving])
        w = problem.orthonormal(w, (block.x, block.bx))
        if not w.size:
            break
        values, block = problem.best_in(block.joined(problem.block(w)), moving)

    values, block = problem.start(x.copy())
    norms = problem.residuals(values, block)[1]
    if norms.max() > tol:
        message = f"Exited at iteration {step} with accuracies {norms}, not reaching the requested"
        warnings.warn(f"{message} tolerance {tol}; raise maxiter or pass M", stacklevel=2)
    tables = _uploaded(np.array([*history[: best_step + 1], (values, norms)]), x.real)
    wanted = retLambdaHistory, retResidualNormsHistory
    histories = [[row.squeeze() for row in tables[:, i]] for i in range(2) if wanted[i]]
    return tables[-1, 0].copy(), block.x, *histories
