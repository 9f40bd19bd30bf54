"""The parts of cupyx.scipy.sparse.linalg whose arguments or results are not SciPy's."""

import math
from collections.abc import Callable
from functools import wraps
from typing import Any

import numpy as np

from pygpu import _core
from pygpu._peers.cupy.callbacks import calling_back, given_cupys
from pygpu._peers.cupy.mirrors import class_mirror, function_mirror
from pygpu.linalg import norm
from pygpu.scipy.sparse import linalg
from pygpu.scipy.sparse.linalg._iteration import as_limit, operator_and_array
from pygpu.scipy.sparse.linalg._operators import FunctionOperator

_PRODUCTS = ("matvec", "rmatvec", "matmat", "rmatmat")


def operator_mirror(original: type) -> Any:
    """LinearOperator's, for a program that gives its products as functions or as methods."""
    mirror = class_mirror(original)

    def adapt_methods(cls: type) -> None:
        for name in _PRODUCTS:
            if product := vars(cls).get(f"_{name}"):
                setattr(cls, f"_{name}", given_cupys(product))

    mirror._make = staticmethod(calling_back(FunctionOperator, *_PRODUCTS))
    mirror.__init_subclass__ = classmethod(adapt_methods)
    return mirror


def iterative(solver: Callable[..., Any]) -> Callable[..., Any]:
    """For a solver that takes a program's functions. None stands for any default, as in `atol`."""
    solve = calling_back(solver, "A", "B", "M", "callback")

    @wraps(solver)
    def adapter(*args: Any, **keywords: Any) -> Any:
        return solve(*args, **{name: each for name, each in keywords.items() if each is not None})

    return adapter


def gmres(
    A: Any,
    b: Any,
    x0: Any = None,
    *,
    restart: int = 20,
    maxiter: int | None = None,
    callback: Any = None,
    callback_type: str = "pr_norm",
    **options: Any,
) -> tuple[Any, int]:
    """SciPy's, but `maxiter` counts steps, which are rounded up to whole cycles, and the callback
    comes after each cycle: with x for "x", and by default with the relative residual."""
    if callback_type not in ("x", "pr_norm"):
        raise ValueError(f"Unknown callback_type {callback_type!r}; use 'x' or 'pr_norm'")
    op, b = operator_and_array(A, b)
    restart = min(restart, max(op.shape[0], 1))
    steps = as_limit(maxiter, 10 * op.shape[0])

    def report_residual(x: Any) -> None:
        callback(norm(b.reshape(-1) - op.matvec(x)) / norm(b))

    x, cycles = linalg.gmres(
        op,
        b,
        x0,
        restart=restart,
        maxiter=math.ceil(steps / max(restart, 1)),
        callback=callback if callback is None or callback_type == "x" else report_residual,
        callback_type="x",
        **options,
    )
    return x, cycles * restart


def minres(
    A: Any,
    b: Any,
    x0: Any = None,
    shift: float = 0.0,
    tol: float = 1e-5,
    maxiter: int | None = None,
    M: Any = None,
    callback: Any = None,
    check: bool = False,
    **others: Any,
) -> tuple[Any, int]:
    """SciPy's, with `tol` for `rtol`, and options that can be given by position."""
    options = {"rtol": tol, "shift": shift, "maxiter": maxiter, "callback": callback} | others
    return linalg.minres(A, b, x0, M=M, check=check, **options)


def spsolve(A: Any, b: Any, *args: Any, **keywords: Any) -> Any:
    """SciPy's, but a single column stays one, and the result has a floating matrix's precision."""
    x = linalg.spsolve(A, b, *args, **keywords)
    if not isinstance(b, _core.GPUArray):
        return x
    keeps_dtype = A.dtype.kind == x.dtype.kind
    return x.reshape(b.shape).astype(A.dtype if keeps_dtype else x.dtype, copy=False)


def lsqr(A: Any, b: Any, *args: Any, **keywords: Any) -> tuple[Any, ...]:
    """The direct solution of a square system, in double precision, and then nine times None.

    What CuPy's does not take goes to SciPy's lsqr: options, operators and other shapes.
    """
    if args or keywords or hasattr(A, "matvec") or A.shape[0] != A.shape[1]:
        return linalg.lsqr(A, b, *args, **keywords)
    x = linalg.spsolve(A, b)
    return x.astype(np.promote_types(x.dtype, np.float64), copy=False), *[None] * 9


def lsmr(
    A: Any,
    b: Any,
    x0: Any = None,
    damp: float | None = 0.0,
    atol: float = 1e-6,
    btol: float = 1e-6,
    conlim: float = 1e8,
    maxiter: int | None = None,
) -> tuple[Any, ...]:
    """SciPy's, with x0 as the third parameter, and by default five times as many steps."""
    steps = 5 * min(A.shape) if maxiter is None else maxiter
    return linalg.lsmr(A, b, damp or 0.0, atol, btol, conlim, steps, x0=x0)


def eigsh(a: Any, k: int = 6, **options: Any) -> Any:
    """SciPy's, but the eigenvalues rise even without their vectors."""
    result = linalg.eigsh(a, k, **options)
    if not isinstance(result, tuple):
        result.sort()
    return result


def factorized(A: Any) -> Any:
    """A function that solves A x = b for any b, with factors that are made once."""
    return function_mirror(linalg.factorized(A))
