"""Iterative solvers of A x = b."""

import warnings
from collections.abc import Callable
from typing import Any

import numpy as np

from pygpu import _core
from pygpu._core import GPUArray
from pygpu.scipy.sparse.linalg._basis import BASIS_PHASES, Basis
from pygpu.scipy.sparse.linalg._iteration import (
    Iteration,
    as_limit,
    as_vector,
    new_vectors,
    operator_and_array,
    solver_dtype,
)
from pygpu.scipy.sparse.linalg._operators import FunctionOperator, Product, as_operator, dot_for

__all__ = ["bicgstab", "cg", "cgs", "gmres", "minres"]

Callback = Callable[[Any], Any] | None
Solution = tuple[GPUArray, int]

# Why a kernel stopped. Negative reasons are SciPy's codes for a breakdown.
CONVERGED, FAILED, B_IS_ZERO, INDEFINITE, ASYMMETRIC = range(1, 6)

_MOST_PARTS = 512  # of a sum, that each warp of a sweep adds up sooner than a launch would


class _System:
    """A solver's arguments, in the dtype of the solution."""

    def __init__(self, A: Any, b: Any, x0: Any, M: Any) -> None:
        self.A, b = operator_and_array(A, b)
        self.size = self.A.shape[0]
        if self.size != self.A.shape[1]:
            raise ValueError(f"expected a square matrix, but A has shape {self.A.shape}")
        dtype = solver_dtype(self.A.dtype, b.dtype)
        self.b = as_vector(b, "b", self.size, b.astype(dtype, copy=False))
        self.multiply, self.dot = self.A._product(dtype), dot_for(dtype)
        self.precondition: Product | None = None
        if M is None and hasattr(A, "psolve"):
            M = FunctionOperator(self.A.shape, A.psolve, dtype=dtype)
        if M is not None:
            M = as_operator(M, b.device)
            if M.shape != self.A.shape:
                raise ValueError(f"A has shape {self.A.shape}, but M has shape {M.shape}")
            self.precondition = M._product(dtype)
        self.M = M
        if isinstance(x0, str):
            if x0 != "Mb":
                raise ValueError(f"x0 must be a vector or 'Mb', not {x0!r}")
            x0 = self.preconditioned(self.b)
        # The first sweep clears an x that it is given, and subtracts from b a product that it is.
        if x0 is None:
            (self.x,) = self.vectors(1)
        else:
            self.x = as_vector(x0, "x0", self.size, self.b).copy()
        self.to_clear = self.x if x0 is None else None
        self.first_terms = self.b, None if x0 is None else self.multiply(self.x)

    def vectors(self, count: int) -> list[GPUArray]:
        return new_vectors(count, self.size, self.b)

    def preconditioned(self, r: GPUArray) -> GPUArray:
        return self.precondition(r) if self.precondition else r

    def preconditioned_with_dot(self, r: GPUArray) -> tuple[GPUArray, GPUArray | None]:
        """M r and r' M r. Without M, a kernel has the square of r already."""
        if self.precondition is None:
            return r, None
        z = self.precondition(r)
        return z, self.dot(r, z)

    def most_steps(self, maxiter: Any, for_each_row: int = 10) -> int:
        return as_limit(maxiter, for_each_row * self.size)

    def iteration(self, method: str, callback: Callback) -> Iteration:
        iteration = Iteration(method, self.A, self.b.device)
        if callback is not None:
            iteration.on_step = lambda: callback(self.x.copy())
        return iteration

    def solution(self, stop: int, maxiter: int) -> Solution:
        if stop == B_IS_ZERO:
            return _core.zeros_like(self.x), 0
        return self.x, 0 if stop == CONVERGED else stop if stop < 0 else maxiter


def _check_atol(atol: Any) -> None:
    if atol is None or isinstance(atol, str) or atol < 0:
        raise ValueError(f"atol must be a real number that is not negative, not {atol!r}")


def _tested_before_each_step(system: _System, iteration: Iteration, maxiter: int) -> Solution:
    """SciPy's cg, cgs and bicgstab test nothing after their last step."""
    is_tested = iteration.steps < maxiter or iteration.stop == B_IS_ZERO
    return system.solution(iteration.stop if is_tested else FAILED, maxiter)


def cg(
    A: Any,
    b: Any,
    x0: Any = None,
    *,
    rtol: float = 1e-5,
    atol: float = 0.0,
    maxiter: int | None = None,
    M: Any = None,
    callback: Callback = None,
) -> Solution:
    """Solves a Hermitian positive definite system by conjugate gradients.

    Gives x, and 0 if the residual fell below `atol` or `rtol` times b's norm, or else `maxiter`.
    """
    start, descend, turn = range(3)
    _check_atol(atol)
    system = _System(A, b, x0, M)
    iteration, maxiter = system.iteration("cg", callback), system.most_steps(maxiter)
    sweep, multiply, x = iteration.sweep, system.A._product_and_dot(system.x.dtype), system.x
    r, p = system.vectors(2)
    sweep(start, (system.to_clear, r, p, None), system.first_terms, rtol, atol)
    z, rho = system.preconditioned_with_dot(r)
    if rho is not None:
        sweep(turn, (None, p), (z, rho))

    def step() -> None:
        nonlocal rho
        q, parts = multiply(p)
        if parts.size > _MOST_PARTS:
            parts = parts.sum()
        sweep(descend, (r,), (q, parts, rho), parts.size)
        z, rho = system.preconditioned_with_dot(r)
        sweep(turn, (x, p), (z, rho))

    iteration.run(step, maxiter)
    return _tested_before_each_step(system, iteration, maxiter)


def bicgstab(
    A: Any,
    b: Any,
    x0: Any = None,
    *,
    rtol: float = 1e-5,
    atol: float = 0.0,
    maxiter: int | None = None,
    M: Any = None,
    callback: Callback = None,
) -> Solution:
    """Solves a square system by stabilised biconjugate gradients.

    Gives x, and 0 if it converged, `maxiter` if it did not, or a negative code for a breakdown.
    """
    start, descend, stabilise, turn = range(4)
    _check_atol(atol)
    system = _System(A, b, x0, M)
    iteration, maxiter = system.iteration("bicgstab", callback), system.most_steps(maxiter)
    sweep, multiply, dot, x = iteration.sweep, system.multiply, system.dot, system.x
    r, p, shadow = system.vectors(3)
    # A step has two products with each operator, and needs the first after the second.
    multiply_first = system.A._lasting_product(x.dtype)
    precondition_first = system.M and system.M._lasting_product(x.dtype)
    sweep(start, (system.to_clear, r, p, shadow), system.first_terms, rtol, atol)

    def step() -> None:
        y = precondition_first(p) if precondition_first else p
        v = multiply_first(y)
        sweep(descend, (r,), (v, dot(shadow, v)))
        z = system.preconditioned(r)
        t = multiply(z)
        sweep(stabilise, (x, r), (y, z, t, shadow, dot(t, r), dot(t, t)))
        sweep(turn, (p,), (r, v))

    iteration.run(step, maxiter)
    return _tested_before_each_step(system, iteration, maxiter)


def cgs(
    A: Any,
    b: Any,
    x0: Any = None,
    *,
    rtol: float = 1e-5,
    atol: float = 0.0,
    maxiter: int | None = None,
    M: Any = None,
    callback: Callback = None,
) -> Solution:
    """Solves a square system by Sonneveld's squared conjugate gradients.

    Gives x, and 0 if it converged, `maxiter` if it did not, or a negative code for a breakdown.
    """
    start, descend, advance, judge, turn = range(5)
    _check_atol(atol)
    system = _System(A, b, x0, M)
    iteration, maxiter = system.iteration("cgs", callback), system.most_steps(maxiter)
    sweep, multiply, x = iteration.sweep, system.multiply, system.x
    u, p, q, shadow = system.vectors(4)
    sweep(start, (system.to_clear, u, p, shadow), system.first_terms, rtol, atol)

    def step() -> None:
        v = multiply(system.preconditioned(p))
        overlap = system.dot(shadow, v)
        sweep(descend, (u, q), (v, overlap))
        sweep(advance, (x,), (system.preconditioned(u), overlap))
        sweep(judge, (u,), (system.b, multiply(x), shadow, overlap))
        sweep(turn, (u, p), (q,))

    iteration.run(step, maxiter)
    return _tested_before_each_step(system, iteration, maxiter)


def gmres(
    A: Any,
    b: Any,
    x0: Any = None,
    *,
    rtol: float = 1e-5,
    atol: float = 0.0,
    restart: int | None = None,
    maxiter: int | None = None,
    M: Any = None,
    callback: Callback = None,
    callback_type: str | None = None,
) -> Solution:
    """Solves a square system by minimising the residual, in cycles of `restart` steps (20).

    Gives x, and 0 if it converged or else `maxiter`, which counts cycles. The callback gets x after
    each cycle for "x", or the relative preconditioned residual after each step for "pr_norm" and
    for "legacy", with which `maxiter` counts steps.
    """
    start, solve, advance, judge = range(BASIS_PHASES, BASIS_PHASES + 4)
    b_size, is_paused, estimate = 0, 3, 4  # places among the state's scalars
    if callback is not None and callback_type is None:
        message = "gmres has a callback but no callback_type; pass 'x', 'pr_norm' or 'legacy'"
        warnings.warn(message, DeprecationWarning, stacklevel=2)
    if callback_type not in (None, "x", "pr_norm", "legacy"):
        raise ValueError(f"Unknown callback_type {callback_type!r}; use 'x', 'pr_norm' or 'legacy'")
    if restart is not None and restart < 1:
        raise ValueError(f"restart must be at least 1, not {restart}")
    _check_atol(atol)
    system = _System(A, b, x0, M)
    restart, maxiter = min(restart or 20, system.size), system.most_steps(maxiter)
    basis = Basis("gmres", system.A, restart + 1, system.b, None)
    iteration, x, (r,) = basis.iteration, system.x, system.vectors(1)
    counts_steps = callback is not None and callback_type in (None, "legacy")
    if callback is not None and callback_type != "x":
        iteration.on_step = lambda: callback(
            iteration.scalars[estimate] / iteration.scalars[b_size]
        )
    mb = system.preconditioned(system.b)
    terms = *system.first_terms, system.dot(mb, mb) if system.precondition else None
    iteration.sweep(start, (system.to_clear, r, None, None), terms, rtol, atol)

    def build_basis() -> bool:
        """Whether it was seen to end early."""
        basis.add(0, system.preconditioned(r))
        for row in range(1, restart + 1):
            basis.add(row, system.preconditioned(system.multiply(basis.rows[row - 1])))
            if iteration.looks_after_step() and (
                iteration.stop
                or iteration.scalars[is_paused]
                or (counts_steps and iteration.steps == maxiter)
            ):
                return True
        return False

    for _ in range(maxiter):
        earlier_steps, has_ended = iteration.steps, build_basis()
        if iteration.stop:
            break
        iteration.sweep(solve, (), (basis.whole,))
        iteration.sweep(advance, (x,), (basis.whole,))
        iteration.sweep(judge, (r,), (system.b, system.multiply(x)))
        if has_ended or callback is not None:
            iteration.look()
        if callback is not None and callback_type == "x" and iteration.steps > earlier_steps:
            callback(x.copy())
        if iteration.stop or (counts_steps and iteration.steps == maxiter):
            break
    else:
        iteration.look()
    return system.solution(iteration.stop, maxiter)


def _check_hermitian(multiply: Product, x: GPUArray, name: str) -> None:
    dot, eps = dot_for(x.dtype), float(np.finfo(x.dtype).eps)
    y = multiply(x).copy()
    square = dot(y, y).real
    if abs(square - dot(x, multiply(y))) > (square + eps) * eps ** (1 / 3):
        raise ValueError(f"non-symmetric {name}; use gmres or bicgstab")


def minres(
    A: Any,
    b: Any,
    x0: Any = None,
    *,
    rtol: float = 1e-5,
    shift: float = 0.0,
    maxiter: int | None = None,
    M: Any = None,
    callback: Callback = None,
    show: bool = False,
    check: bool = False,
) -> Solution:
    """Solves (A - shift I) x = b for a Hermitian A, which may be indefinite or singular.

    Gives x, and 0 if it converged or else `maxiter`. `check` tests that A and M are Hermitian.
    """
    start, normalise, recur, orthogonalise, advance = range(5)
    system = _System(A, b, x0, M)
    iteration, maxiter = system.iteration("minres", callback), system.most_steps(maxiter, 5)
    sweep, multiply, x = iteration.sweep, system.multiply, system.x
    v, r, older_r, w, older_w = system.vectors(5)
    cleared = system.to_clear, r, older_r, w, older_w
    sweep(start, cleared, system.first_terms, rtol, maxiter, shift)
    sweep(normalise, (v,), system.preconditioned_with_dot(r))
    if check:
        _check_hermitian(multiply, system.preconditioned(r), "matrix")
        _check_hermitian(system.preconditioned, r, "preconditioner")

    def step() -> None:
        nonlocal r, older_r, w, older_w
        r, older_r, w, older_w = older_r, r, older_w, w
        sweep(recur, (r,), (v, multiply(v)))
        sweep(orthogonalise, (r,), (older_r,))
        sweep(advance, (x, v, w), (older_w, *system.preconditioned_with_dot(r)))

    iteration.run(step, maxiter)
    if iteration.stop == INDEFINITE:
        raise ValueError("indefinite preconditioner; minres needs a positive definite M")
    if iteration.stop == ASYMMETRIC:
        raise ValueError("non-symmetric matrix, or an indefinite M; use gmres or bicgstab")
    if show:
        iteration.show("minres", "residual", "norm of A", "condition", "norm of x")
    return system.solution(iteration.stop, maxiter)
