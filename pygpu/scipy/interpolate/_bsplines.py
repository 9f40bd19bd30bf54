"""B-splines through data at uneven points, with SciPy's not-a-knot ends, along one axis or more."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from pygpu import _core
from pygpu._core import GPUArray
from pygpu._numpy.views import moveaxis
from pygpu.linalg._systems import inverse
from pygpu.scipy.interpolate._columns import offsets_in
from pygpu.scipy.interpolate._knots import interval_of, knot_at, spacing_of
from pygpu.scipy.interpolate._tridiagonal import solve_tridiagonal

Taps = tuple[GPUArray, Sequence[Any]]  # along one axis: a first index, and the weights from there


class Basis(NamedTuple):
    """The B-splines of one degree from 1 up, as many as there are data points."""

    breaks: GPUArray  # where the polynomial pieces meet, and the two ends
    knots: GPUArray  # the same, with each end repeated `degree` times more
    degree: int

    @classmethod
    def through(cls, x: GPUArray, degree: int) -> "Basis":
        inner = x if degree % 2 else (x[1:] + x[:-1]) / 2
        dropped = (degree + 1) // 2
        breaks = _core.concatenate([x[:1], inner[dropped : len(inner) - dropped], x[-1:]])
        return cls(breaks, _core.pad(breaks, degree, "edge"), degree)

    def taps(self, queries: GPUArray, derivative: int = 0, piece: GPUArray | None = None) -> Taps:
        """The B-splines that are not zero at each query, by the recurrence of Cox and de Boor."""
        degree, first = self.degree, interval_of(self.breaks, queries) if piece is None else piece
        near = [knot_at(self.knots[k + 1 :], first) for k in range(2 * degree)]
        weights: list[Any] = [float(derivative <= degree)]
        for level in range(1, degree + 1):
            raised: list[Any] = [0.0]
            for k, weight in enumerate(weights):
                left, right = near[degree - level + k], near[degree + k]
                share = weight / (right - left)
                if level > degree - derivative:
                    raised[-1:] = raised[-1] - level * share, level * share
                else:
                    raised[-1:] = raised[-1] + (right - queries) * share, (queries - left) * share
            weights = raised
        return first, weights

    def coefficients(self, x: GPUArray, values: GPUArray, axis: int) -> GPUArray:
        """Of the spline that has these float64 or complex128 values at x, along one axis."""
        if self.degree == 1 or not values.size:
            return values
        # The matrix has degree - 1 diagonals on each side, so in blocks of that size it is
        # tridiagonal. Rows of the identity fill the last block.
        count, size, device = len(x), self.degree - 1, x.device
        blocks = -(-count // size)
        shape = (blocks, size, 3 * size)
        row = _core.iota((blocks, size, 1), (size, 1, 0), 0, device)
        column = _core.iota(shape, (size, 0, 1), -size, device)
        first, weights = self.taps(knot_at(x, _core.minimum(row, count - 1)))
        band = sum(_core.where(column == first + k, weight, 0) for k, weight in enumerate(weights))
        band = _core.where(row < count, band, column == row)
        lower, diagonal, upper = (band[..., k * size : (k + 1) * size] for k in range(3))
        lines = moveaxis(values, axis, 0)
        sides = _core.zeros((blocks * size, *lines.shape[1:]), values.dtype, device=device)
        sides[:count] = lines
        scale, identity = inverse(diagonal, False), _core.to_gpu(np.eye(size), device=device)
        solution = solve_tridiagonal(
            scale @ lower,
            scale @ upper,
            scale @ sides.reshape(blocks, size, -1),
            fades=spacing_of(x).is_even,  # where steps keep growing, an effect may grow too
            product=_core.matmul,
            inverse_of_one_minus=lambda a: inverse(identity - a, False),
        )
        return moveaxis(solution.reshape(sides.shape)[:count], 0, axis)


def weighted_sum(table: GPUArray, taps: Sequence[Taps]) -> GPUArray:
    """The sum over all combinations of one tap for each of the table's first axes."""
    return _sum_from(table, taps, offsets_in(table, *(first for first, _ in taps)), 0, 0)


# A nested function that called itself would be a cycle of references. That would keep the weights
# alive, and the tape would store them.
def _sum_from(
    table: GPUArray, taps: Sequence[Taps], offsets: GPUArray, axis: int, step: int
) -> Any:
    if axis == len(taps):
        return _core.gather(table, offsets + step if step else offsets)
    total = None
    for k, weight in enumerate(taps[axis][1]):
        term = _sum_from(table, taps, offsets, axis + 1, step + k * table.strides[axis]) * weight
        total = term if total is None else total + term
    return total
