"""Two factorisations of a band matrix, which both see it as a tridiagonal matrix of dense blocks.

Cyclic reduction takes few launches, but exchanges rows only within a block, so it can fail for a
matrix that is not singular. Pivoted elimination takes the blocks one by one, and cannot.
Both take a canonical CSR matrix, and solve for the columns of a matrix of the same dtype.
"""

from typing import Any

import numpy as np

from pygpu import _core
from pygpu._core import GPUArray, as_array
from pygpu.linalg import _lapack
from pygpu.linalg._systems import inverse
from pygpu.scipy.linalg._factors import divide
from pygpu.scipy.sparse._vectors import counting, put, take, wide

_WIDEST_IN_BATCHES = 512  # beyond which one block occupies the device
_FEWEST_ROWS = 128  # of a pivoted block, as smaller ones would take longer to launch than to factor


def _has_room(a: Any, elements: int) -> bool:
    needed = elements * a.dtype.itemsize
    if needed > a.device.memory_info()[0]:
        _core.free_cached_memory()
    return bool(needed <= a.device.memory_info()[0])


class CyclicReduction:
    """Each level eliminates the even blocks at once, which leaves the odd ones tridiagonal."""

    @staticmethod
    def suits(a: Any, width: int) -> bool:
        size = a.shape[0]
        is_long = size > max(_FEWEST_ROWS, 4 * width)
        return is_long and width <= _WIDEST_IN_BATCHES and _has_room(a, 10 * size * (width + 2))

    def __init__(self, a: Any, width: int) -> None:
        # A block of odd size is singular in common matrices with a zero diagonal.
        self._width = width = max(2, width + width % 2)
        self._count = count = -(-a.shape[0] // width)
        rows, columns, data = a._triplets()
        rows, columns = wide(rows), wide(columns)
        table = _core.zeros(3 * count * width**2, a.dtype, device=a.device)
        sides = columns // width - rows // width + 1
        put(table, (sides * count * width + rows) * width + columns % width, data)
        if spare := count * width - a.shape[0]:
            padding = counting(spare, rows, start=a.shape[0])
            put(
                table, (count * width + padding) * width + padding % width, _core.ones_like(data[0])
            )
        lower, diagonal, upper = table.reshape(3, count, width, width)
        del table
        self._levels = []
        while len(diagonal) > 1:
            inverses = inverse(diagonal[::2], strict=False)
            odd, inner = len(diagonal) // 2, len(inverses) - 1  # the latter have a block after them
            # The multiples of its neighbours' rows that each odd block subtracts from its own.
            before, after = lower[1::2] @ inverses[:odd], upper[1::2][:inner] @ inverses[1:]
            even_lower, even_upper = lower[::2].copy(), upper[::2].copy()
            self._levels.append((before, after, inverses, even_lower[1:], even_upper[:odd]))
            diagonal = diagonal[1::2] - before @ even_upper[:odd]
            diagonal[:inner] -= after @ even_lower[1:]
            lower, upper = -(before @ even_lower[:odd]), _core.zeros_like(diagonal)
            upper[:inner] = -(after @ even_upper[1:])
        self._last = inverse(diagonal, strict=False)

    def solve(self, b: GPUArray) -> GPUArray:
        padded = _core.zeros((self._count * self._width, b.shape[1]), b.dtype, device=b.device)
        padded[: len(b)] = b
        x, halves = padded.reshape(self._count, self._width, -1), []
        for before, after, *_ in self._levels:
            even, x = x[::2], x[1::2]
            x -= before @ even[: len(x)]
            x[: len(after)] -= after @ even[1:]
            halves.append((even, x))
        x[...] = self._last @ x
        for *_, inverses, lower, upper in reversed(self._levels):
            even, odd = halves.pop()
            even[: len(odd)] -= upper @ odd
            even[1:] -= lower @ odd[: len(lower)]
            even[...] = inverses @ even
        return padded[: len(b)]


def _block_bounds(a: Any) -> list[int]:
    """Where blocks start, so that entries join only neighbouring ones, and then the size."""
    size = a.shape[0]
    rows, columns = (wide(each) for each in a._triplets()[:2])
    farthest = counting(size, rows)
    _core.maximum.at(farthest, _core.minimum(rows, columns), _core.maximum(rows, columns))
    reach = _core.maximum.accumulate(farthest)
    bounds = [0, min(size, _FEWEST_ROWS)]
    while (end := bounds[-1]) < size:
        bounds.append(min(size, max(end + _FEWEST_ROWS, int(reach[end - 1]) + 1)))
    return bounds


def _require_room(a: Any, bounds: list[int]) -> None:
    first, second, third = (np.diff(bounds)[i : len(bounds) - 3 + i] * 1.0 for i in range(3))
    factors = (first * (first + 2 * second + third)).sum()
    elements = int(factors + 3 * ((first + second) * (first + second + third)).max())
    if not _has_room(a, elements):
        raise MemoryError(
            f"a direct solution needs {elements * a.dtype.itemsize / 2**30:.1f} GiB, more than the "
            f"device has free, since these {a.shape[0]} unknowns fit no band narrower than "
            f"{int(first.max())}; use an iterative solver: cg, minres, gmres or bicgstab"
        )


class PivotedElimination:
    """LU with partial pivoting. A block's pivots come from its own rows and the next block's, so
    its rows of U reach two blocks further."""

    def __init__(self, a: Any) -> None:
        bounds = _block_bounds(a) + [a.shape[0]] * 2
        _require_room(a, bounds)
        rows, columns, data = a._triplets()
        firsts = take(a.indptr, as_array(bounds, a.device)).tolist()

        def dense(block: int, left: int, right: int) -> GPUArray:
            """A block's rows, in columns that include all of their entries."""
            top, entries = bounds[block], slice(firsts[block], firsts[block + 1])
            shape = bounds[block + 1] - top, right - left
            table = _core.zeros(shape[0] * shape[1], a.dtype, device=a.device)
            places = (wide(rows[entries]) - top) * shape[1] + (columns[entries] - left)
            return put(table, places, data[entries]).reshape(shape)

        self._steps = []
        remainder, has_zero = dense(0, 0, bounds[2]), _core.zeros((), bool, device=a.device)
        for block in range(len(bounds) - 3):
            start, end, bottom, right = bounds[block : block + 4]
            count = end - start
            front = _core.zeros((bottom - start, right - start), a.dtype, device=a.device)
            front[:count, : bottom - start] = remainder
            front[count:] = dense(block + 1, start, right)
            panel = _lapack.column_major(front[:, :count], a.dtype)
            pivots, info = _lapack.run_pivoting("getrf", panel)
            has_zero |= info > 0
            order = _core.order_of_pivots((pivots - 1).astype(np.int32), len(panel), False)
            square, below = panel[:count].copy("F"), panel[count:].copy()
            rest = front[order, count:]
            beside = divide(rest[:count], (square, True, True))
            remainder = rest[count:] - below @ beside
            self._steps.append((bounds[block : block + 4], order, square, below, beside))
        self.is_singular = bool(has_zero)

    def solve(self, b: GPUArray) -> GPUArray:
        x = b.copy()
        for (start, end, bottom, _), order, square, below, _ in self._steps:
            exchanged = x[start:bottom][order]
            x[start:end] = divide(exchanged[: end - start], (square, True, True))
            x[end:bottom] = exchanged[end - start :] - below @ x[start:end]
        for (start, end, _, right), _, square, _, beside in reversed(self._steps):
            x[start:end] = divide(x[start:end] - beside @ x[end:right], (square, False, False))
        return x
