"""Iterative solvers of least-squares problems: kernels/pg/solvers/bidiagonal.cuh."""

from typing import Any

import numpy as np

from pygpu import _core
from pygpu._core import GPUArray, as_array
from pygpu.scipy.sparse.linalg._iteration import (
    Iteration,
    as_limit,
    as_vector,
    new_vectors,
    operator_and_array,
    solver_dtype,
)

__all__ = ["lsmr", "lsqr"]

START_LEFT, START_RIGHT, LEFT, RIGHT, ADVANCE = range(5)
B_IS_ZERO = -2  # a reason to stop; the positive ones are SciPy's


class _Problem:
    """A solver's arguments, and the vectors u and v of the bidiagonalisation."""

    def __init__(self, method: str, A: Any, b: Any, x0: Any) -> None:
        A, b = operator_and_array(A, b)
        self.rows, self.columns = A.shape
        x0 = None if x0 is None else as_array(x0, b.device)
        dtype = solver_dtype(A.dtype, b.dtype, b.dtype if x0 is None else x0.dtype)
        b = b.reshape(-1) if b.squeeze().ndim < 2 else b
        self.b = as_vector(b, "b", self.rows, b.astype(dtype, copy=False))
        self.multiply, self.multiply_back = A._product(dtype), A._adjoint_product(dtype)
        self.method, self.iteration = method, Iteration(method, A, b.device)
        (self.u,), (self.v, self.x) = new_vectors(1, self.rows, self.b), self.vectors(2)
        self.has_guess = x0 is not None
        if self.has_guess:
            self.x[...] = as_vector(x0, "x0", self.columns, self.b)

    def vectors(self, count: int) -> list[GPUArray]:
        return new_vectors(count, self.columns, self.b)

    def solve(
        self,
        vectors: tuple[GPUArray, GPUArray | None],
        end_step: Any,
        most_steps: int,
        damp: float,
        atol: float,
        btol: float,
        conlim: float,
    ) -> None:
        """The method's own `vectors` start as zeros. `end_step` takes A' u."""
        sweep, u, v = self.iteration.sweep, self.u, self.v
        terms = self.b, self.multiply(self.x) if self.has_guess else None
        sweep(
            START_LEFT, (u,), terms, damp, atol, btol, 1 / conlim if conlim > 0 else 0, most_steps
        )
        to_clear = None if self.has_guess else self.x
        sweep(START_RIGHT, (v, to_clear, *vectors), (self.multiply_back(u),))

        def step() -> None:
            sweep(LEFT, (u,), (self.multiply(v),))
            end_step(self.multiply_back(u))

        self.iteration.run(step, most_steps)

    def result(self, show: bool) -> tuple[GPUArray, int, int]:
        """x, in double precision as SciPy gives it; the reason for stopping; and the steps."""
        iteration = self.iteration
        if show:
            iteration.show(
                self.method, "residual", "gradient", "norm of A", "condition", "norm of x"
            )
        x = _core.zeros_like(self.x) if iteration.stop == B_IS_ZERO else self.x
        return _in_double(x), max(iteration.stop, 0), iteration.steps


def _in_double(x: GPUArray) -> GPUArray:
    return x.astype(np.promote_types(x.dtype, np.float64), copy=False)


def lsqr(
    A: Any,
    b: Any,
    damp: float = 0.0,
    atol: float = 1e-6,
    btol: float = 1e-6,
    conlim: float = 1e8,
    iter_lim: int | None = None,
    show: bool = False,
    calc_var: bool = False,
    x0: Any = None,
) -> tuple[Any, ...]:
    """The x that minimises |A x - b|^2 + damp^2 |x - x0|^2, by Paige and Saunders's method.

    Gives x, istop, itn, r1norm, r2norm, anorm, acond, arnorm, xnorm and var.
    """
    problem = _Problem("lsqr", A, b, x0)
    sweep, (w,) = problem.iteration.sweep, problem.vectors(1)
    variances = problem.vectors(1)[0] if calc_var else None
    written = problem.v, problem.x, w, variances

    def end_step(product: GPUArray) -> None:
        sweep(RIGHT, written, (product,))

    most_steps = as_limit(iter_lim, 2 * problem.columns)
    problem.solve((w, variances), end_step, most_steps, damp, atol, btol, conlim)
    residual, gradient, a_size, condition, x_size, undamped = problem.iteration.scalars[:6]
    var = _core.zeros_like(w, np.float64) if variances is None else _in_double(variances)
    return *problem.result(show), undamped, residual, a_size, condition, gradient, x_size, var


def lsmr(
    A: Any,
    b: Any,
    damp: float = 0.0,
    atol: float = 1e-6,
    btol: float = 1e-6,
    conlim: float = 1e8,
    maxiter: int | None = None,
    show: bool = False,
    x0: Any = None,
) -> tuple[Any, ...]:
    """The x that minimises |A x - b|^2 + damp^2 |x - x0|^2, by Fong and Saunders's method.

    Gives x, istop, itn, normr, normar, norma, conda and normx.
    """
    problem = _Problem("lsmr", A, b, x0)
    sweep, (h, h_bar) = problem.iteration.sweep, problem.vectors(2)

    def end_step(product: GPUArray) -> None:
        sweep(RIGHT, (problem.v, h), (product,))
        sweep(ADVANCE, (problem.x, h_bar), (h,))

    most_steps = as_limit(maxiter, min(problem.rows, problem.columns))
    problem.solve((h, h_bar), end_step, most_steps, damp, atol, btol, conlim)
    return *problem.result(show), *problem.iteration.scalars[:5]
