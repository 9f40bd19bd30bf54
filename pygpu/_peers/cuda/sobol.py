"""Sobol's quasi-random sequences, for the generators of curandom.py.

Each dimension has a primitive polynomial over GF(2), in order of size. Its first direction numbers
are pseudo-random odd integers, as in Jaeckel's "Monte Carlo Methods in Finance", not from a table.
"""

import itertools
import random
from collections.abc import Iterator
from functools import cache
from typing import Any

import numpy as np

from pygpu import _core
from pygpu._core import GPUArray
from pygpu._kernels.c_types import dtype_to_ctype
from pygpu._kernels.snippets import ElementwiseKernel


def _power_of_x(exponent: int, polynomial: int) -> int:
    """Modulo the polynomial. Bit k of each stands for x**k."""
    result = 1
    for bit in f"{exponent:b}":
        result = int("0".join(f"{result:b}"), 2) << int(bit)  # squaring spreads the bits
        while (excess := result.bit_length() - polynomial.bit_length()) >= 0:
            result ^= polynomial << excess
    return result


def _primitive_polynomials() -> Iterator[int]:
    """Those modulo which the powers of x run through every remainder but zero."""
    for degree in itertools.count(1):
        period = 2**degree - 1
        shorter = [length for length in range(1, period) if period % length == 0]
        for polynomial in range(period + 2, 2 * period + 2, 2):
            if _power_of_x(period, polynomial) == 1 and all(
                _power_of_x(length, polynomial) != 1 for length in shorter
            ):
                yield polynomial


def _direction_numbers(polynomial: int, bits: int) -> list[int]:
    degree, source = polynomial.bit_length() - 1, random.Random(polynomial)
    numbers = [(source.getrandbits(k + 1) | 1) << (bits - 1 - k) for k in range(degree)]
    while len(numbers) < bits:
        number = numbers[-degree] >> degree
        for back in range(1, degree + 1):
            number ^= numbers[-back] * (polynomial >> (degree - back) & 1)
        numbers.append(number)
    return numbers


@cache
def directions(count: int, bits: int) -> np.ndarray[Any, Any]:
    """One row of direction numbers for each dimension."""
    first = [1 << k for k in reversed(range(bits))]
    others = (_direction_numbers(each, bits) for each in _primitive_polynomials())
    rows = itertools.islice(itertools.chain([first], others), count)
    return np.array(list(rows), f"u{bits // 8}").reshape(count, bits)


@cache
def _points_kernel(word: str) -> ElementwiseKernel:
    return ElementwiseKernel(
        f"{word} *out, {word} *directions, {word} *scrambles, long *positions, long dimensions",
        f"""const long dimension = i % dimensions, bits = 8 * sizeof({word});
        const unsigned long point = positions[dimension] + i / dimensions;
        {word} x = scrambles[dimension];
        for (unsigned long gray = point ^ point >> 1, k = 0; gray && k < bits; gray >>= 1, k++)
            x ^= gray & 1 ? directions[dimension * bits + k] : 0;
        out[i] = x""",
        "sobol",
    )


def points(shape: Any, directions: GPUArray, scrambles: GPUArray, positions: GPUArray) -> GPUArray:
    """Successive points end to end, as integers. Moves each dimension's position past them."""
    out, count = _core.empty(shape, directions.dtype, device=directions.device), len(directions)
    _points_kernel(dtype_to_ctype(out.dtype))(out, directions, scrambles, positions, count)
    positions += -(-out.size // count)
    return out


# Sums the probabilities from ten deviations below the mean, where they still do not underflow.
_invert_poisson = ElementwiseKernel(
    "double *x, double *means",
    """const double mean = means[i];
    double count = fmax(floor(mean - 10 * sqrt(mean)), 0.0);
    double term = exp((count ? count * log(mean) : 0) - mean - lgamma(count + 1));
    for (double total = term; total < x[i] && total + term > total; total += term)
        term *= mean / ++count;
    x[i] = count""",
    "invert_poisson",
)


def poisson_quantiles(fractions: GPUArray, mean: Any) -> GPUArray:
    """In place, for float64. The time grows with the square root of the mean."""
    means = _core.full_like(fractions, mean)
    if not ((means >= 0) & (means < 2**32)).all():
        raise ValueError("lambda_value must be at least 0 and below 2**32")
    _invert_poisson(fractions, means)
    return fractions
