"""The orthonormal basis that gmres and eigsh build: kernels/pg/solvers/arnoldi.cuh."""

from typing import Any

import numpy as np

from pygpu import _core
from pygpu._core import GPUArray
from pygpu.scipy.sparse.linalg._iteration import STATE_DOUBLES, Iteration
from pygpu.scipy.sparse.linalg._operators import LinearOperator, Product, dot_for

PROJECT, SUBTRACT, NORMALISE, BASIS_PHASES = range(4)


class Basis:
    """Room for `count` rows. With a `weight` B, they are orthonormal in the product x' B y."""

    def __init__(
        self, method: str, A: LinearOperator, count: int, like: GPUArray, weight: Product | None
    ) -> None:
        wide = np.promote_types(like.dtype, np.float64)
        table_doubles = count * (2 * count + 6) * wide.itemsize // 8
        self.iteration = Iteration(method, A, like.device, table_doubles)
        self._tables = self.iteration.state[STATE_DOUBLES:].view(wide)
        self._weight, self._dot = weight, dot_for(like.dtype)
        length = A.shape[0]
        shape = count, length + -length % 32  # so that each row is aligned
        self.whole = _core.empty(shape, like.dtype, device=like.device)
        self.weighted = _core.empty_like(self.whole) if weight else self.whole
        self.rows = list(self.whole[:, :length])
        self.weighted_rows = list(self.weighted[:, :length]) if weight else self.rows

    def add(self, row: int, w: GPUArray, refine: bool = False) -> None:
        """Makes this row of what the earlier ones leave of w, or zero if that is nothing."""
        sweep, whole, new = self.iteration.sweep, self.whole, self.rows[row]
        if row:
            sweep(PROJECT, (), (whole, self.weighted, w), row)
        sweep(SUBTRACT, (whole,), (w,), row)
        if row and refine:
            sweep(PROJECT, (), (whole, self.weighted, new), row, True)
            sweep(SUBTRACT, (whole,), (new,), row, True)
        if self._weight is None:
            sweep(NORMALISE, (new, None), (), row)
        else:
            weighted = self._weight(new)
            square = self._dot(new, weighted)
            sweep(NORMALISE, (new, self.weighted_rows[row]), (weighted, square), row)

    def forget_errors(self) -> None:
        """Takes the rows for orthonormal, after they have been combined."""
        count = len(self.rows)
        self._tables[count * (count + 1) :] = 0

    def fetch_tridiagonal(self) -> tuple[Any, Any]:
        """The part of each w along the row before its own, and the norm of what each row was."""
        count = len(self.rows)
        table = self._tables[: count * (count + 1)].get().real
        return table[count:].reshape(count, count).diagonal(-1), table[:count]
