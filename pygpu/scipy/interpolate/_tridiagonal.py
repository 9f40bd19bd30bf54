"""The tridiagonal systems of spline interpolation, solved by parallel cyclic reduction.

Each step combines every equation with its two neighbours, which doubles the distance to the
unknowns that it still holds. If an unknown's effect at least halves with each equation, it *fades*:
after six steps that of the remaining ones is below rounding, however long the system is.
"""

import operator
from collections.abc import Callable
from typing import Any

from pygpu._core import GPUArray, roll

_MOST_STEPS = 6


def solve_tridiagonal(
    lower: GPUArray,
    upper: GPUArray,
    right_side: GPUArray,
    is_cyclic: bool = False,
    fades: bool = True,
    product: Callable[[Any, Any], Any] = operator.mul,
    inverse_of_one_minus: Callable[[Any], Any] = lambda a: 1 / (1 - a),
) -> GPUArray:
    """x, where lower[i] * x[i - 1] + x[i] + upper[i] * x[i + 1] = right_side[i] along axis 0.

    Unless the system is cyclic, lower[0] and upper[-1] are zero. The entries may be matrices, given
    their two operations.
    """
    steps = _MOST_STEPS if is_cyclic else (len(lower) - 1).bit_length()
    for step in range(min(steps, _MOST_STEPS) if fades else steps):
        reach = 1 << step
        scale = inverse_of_one_minus(
            product(lower, roll(upper, reach, 0)) + product(upper, roll(lower, -reach, 0))
        )
        before, after = product(scale, lower), product(scale, upper)
        right_side = (
            product(scale, right_side)
            - product(before, roll(right_side, reach, 0))
            - product(after, roll(right_side, -reach, 0))
        )
        lower = -product(before, roll(lower, reach, 0))
        upper = -product(after, roll(upper, -reach, 0))
    return right_side
