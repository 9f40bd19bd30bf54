"""The exponential of a matrix, by scaling, a Pade approximant and squaring."""

import math
from typing import Any

import numpy as np

from pygpu import _core
from pygpu._core import GPUArray
from pygpu._numpy.creation import diagonal_numbers
from pygpu.linalg import _lapack, _systems
from pygpu.scipy.linalg._arguments import operands

__all__ = ["expm"]

_DEGREE = 13
_REACH = 5.37  # the size up to which that degree is exact in double precision (Higham, 2005)
_COEFFICIENTS = [math.comb(_DEGREE, k) / math.perm(2 * _DEGREE, k) for k in range(_DEGREE + 1)]


def _halvings(a: GPUArray) -> GPUArray:
    """For each matrix, how many bring it within reach.

    What counts is how fast its powers grow. For a matrix such as [[1, 1e8], [0, 1]] that is far
    less than its norm, and each needless squaring would lose a digit.
    """
    sizes = abs(a)
    sums = sizes.sum(-2, keepdims=True)
    norm, growths = sums.max(-1, keepdims=True), []
    sums = sums / norm
    for power in range(2, 7):
        sums = sums @ sizes / norm
        if power in (4, 6):
            growths.append(sums.max(-1, keepdims=True) ** (1 / power))
    halvings = _core.ceil(_core.log2(norm * _core.maximum(*growths) / _REACH))
    return _core.where((halvings > 0) & (halvings < np.inf), halvings, 0)


def _approximant(a: GPUArray) -> GPUArray:
    """(even + odd) / (even - odd), for the terms of those powers, in six products."""
    second = a @ a
    fourth = second @ second
    sixth = fourth @ second
    identity = _lapack.identity_like(a)

    def in_even_powers(c: list[float]) -> GPUArray:
        high = sixth @ (c[6] * sixth + c[5] * fourth + c[4] * second)
        return high + c[3] * sixth + c[2] * fourth + c[1] * second + c[0] * identity

    even, odd = in_even_powers(_COEFFICIENTS[::2]), a @ in_even_powers(_COEFFICIENTS[1::2])
    return _systems.solve_stacks(even - odd, even + odd, a.dtype, strict=False)


def expm(A: Any) -> GPUArray:
    """The exponential of each matrix, computed in double precision. Waits for the device once."""
    a = _core.as_array(A)
    dtype = operands(False, a)[0].dtype if a.dtype.kind in "fc" else np.dtype(np.float64)
    a = _lapack.matrices(a.reshape(1, 1) if a.size == 1 and a.ndim < 2 else a, square=True)
    if a.shape[-1] == 1 or not a.size:
        return _core.exp(a, dtype=dtype)
    a = a.astype(np.promote_types(dtype, np.float64), copy=False)
    halvings = _halvings(a)
    most = int(halvings.max())
    x = _approximant(a * _core.exp2(-halvings))
    # A triangular matrix has a known diagonal at each stage, which keeps a stiff one accurate.
    numbers, is_zero = diagonal_numbers(a.shape, a.device), a == 0
    is_lower, is_upper = (
        (is_zero | half).all((-2, -1), keepdims=True) for half in (numbers <= 0, numbers >= 0)
    )
    is_triangular, diagonal = is_lower | is_upper, a.diagonal(0, -2, -1)[..., None]
    for left in reversed(range(most)):  # each matrix joins in for its own last squarings
        is_due = halvings > left
        is_known = is_due & is_triangular & _lapack.identity_like(a)
        x = _core.where(is_known, _core.exp(diagonal * 0.5**left), _core.where(is_due, x @ x, x))
    # Products would spread a diagonal matrix's infinities, such as the logarithms of zeros.
    of_diagonal = _core.where(_lapack.identity_like(a), _core.exp(diagonal), 0)
    return _core.where(is_lower & is_upper, of_diagonal, x).astype(dtype, copy=False)
