"""What the iterative solvers share: their arguments, and the host's side of their loops.

A solver's scalars are a *state* on the device, which its *sweeps* over the vectors advance; see
kernels/pg/solvers/sweep.cuh. Each solver numbers the phases of its kernel in that kernel's order.
"""

import math
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from pygpu import _core
from pygpu._core import GPUArray, as_array
from pygpu.scipy.sparse.linalg._operators import LinearOperator, MatrixLinearOperator, as_operator

STATE_DOUBLES = _core.KRYLOV_STATE_DOUBLES
_DEAR_PRODUCT = 1 << 21  # elements read, from which a step takes far longer than a wait does


def solver_dtype(*dtypes: Any) -> np.dtype[Any]:
    """As in SciPy, whatever is not of single or double precision counts as float64."""
    letters = [np.dtype(dtype).char for dtype in dtypes]
    return np.result_type(*[letter if letter in "fdFD" else "d" for letter in letters])


def device_of(A: LinearOperator, vector: Any) -> Any:
    if isinstance(A, MatrixLinearOperator):
        return A.A.device
    return vector.device if isinstance(vector, GPUArray) else _core.current_device()


def operator_and_array(A: Any, b: Any) -> tuple[LinearOperator, GPUArray]:
    """Whichever is on the host goes to the device of the other."""
    A = as_operator(A, b.device if isinstance(b, GPUArray) else None)
    return A, as_array(b, device_of(A, b))


def as_vector(given: Any, name: str, length: int, like: GPUArray) -> GPUArray:
    """A vector or a column, as a vector with the dtype and the device of `like`."""
    vector = as_array(given, like.device)
    if vector.shape not in ((length,), (length, 1)):
        raise ValueError(f"{name} has shape {vector.shape}, but the shape of A needs ({length},)")
    return vector.reshape(length).astype(like.dtype, copy=False)


def as_limit(given: Any, default: int) -> int:
    """The most steps, which users also write as 1e4 or inf."""
    return default if given is None else math.ceil(min(given, 2**53))


def new_vectors(count: int, length: int, like: GPUArray) -> list[GPUArray]:
    return [_core.empty(length, like.dtype, device=like.device) for _ in range(count)]


def _elements_of(A: LinearOperator) -> int:
    """A guess at how many a product reads."""
    return A.A.size if isinstance(A, MatrixLinearOperator) else 8 * max(A.shape)


class Iteration:
    """A solver's state, and what the host saw of it at its last look.

    A look waits for the device, and any step after the solver has stopped is wasted. Gaps that grow
    as the root of the steps taken keep the sum of both small. They narrow where the error, if it
    falls as it has, is about to reach its goal.
    """

    def __init__(self, method: str, A: LinearOperator, device: Any, table_doubles: int = 0) -> None:
        self.state = _core.empty(STATE_DOUBLES + table_doubles, np.float64, device=device)
        self.sweep = partial(_core.krylov_sweep, method, self.state)
        self.on_step: Callable[[], Any] | None = None  # which takes a look after every step
        self.stop = self.steps = 0
        self.scalars: list[float] = []  # those after Progress
        self._distance = math.nan
        self._patience = 16 if _elements_of(A) >= _DEAR_PRODUCT else 100
        self._issued, self._next_look = 0, math.isqrt(self._patience) // 2

    def look(self) -> None:
        stop, steps, distance, _, *self.scalars = self.state[:STATE_DOUBLES].get().tolist()
        taken, earlier = int(steps) - self.steps, self._distance
        self.stop, self.steps, self._distance = int(stop), int(steps), distance
        gap = math.isqrt(self._patience * max(self.steps, 1))
        if 1 < distance < earlier < math.inf:
            to_go = taken * math.log(distance) / math.log1p((earlier - distance) / distance)
            gap = min(gap, max(math.ceil(to_go), gap // 4, 1))
        self._next_look = self._issued + gap
        if taken and self.on_step:
            self.on_step()

    def looks_after_step(self) -> bool:
        """Call this after each step. It takes a look if one is due."""
        self._issued += 1
        if self._issued < self._next_look and not self.on_step:
            return False
        self.look()
        return True

    def run(self, step: Callable[[], None], most_steps: int) -> None:
        """Repeats the step until the solver stops, and ends with a look."""
        has_looked = False
        for _ in range(most_steps):
            step()
            has_looked = self.looks_after_step()
            if self.stop:
                break
        if not has_looked:
            self.look()

    def show(self, method: str, *names: str) -> None:
        """Prints the steps taken, and the first scalars under these names."""
        estimates = (
            f"{name} {value:.4e}" for name, value in zip(names, self.scalars, strict=False)
        )
        print(f"{method} took {self.steps} steps:", ", ".join(estimates))
