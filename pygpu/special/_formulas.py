"""Special functions that are short formulas in the ufuncs. They fuse as those do."""

import math
from collections.abc import Callable
from functools import wraps
from typing import Any

import numpy as np

from pygpu import _core
from pygpu._base.arguments import as_operand, as_result, deliver, sole_output, together
from pygpu._base.ufuncs import common_dtype
from pygpu._core import GPUArray, where
from pygpu._numpy.math import elementwise
from pygpu.special._ufuncs import define

_beta, _gammainc, _gammaincc = (define(name, 2) for name in ("beta", "gammainc", "gammaincc"))
_gamma, _gammaln, _psi = (define(name) for name in ("gamma", "gammaln", "psi"))

# Euler and Maclaurin's formula for zeta: the terms that are added up one by one, and the Bernoulli
# numbers B(2k) of the series that stands for the rest.
_DIRECT_TERMS = 10
_BERNOULLI = 1 / 6, -1 / 30, 1 / 42, -1 / 30, 5 / 66, -691 / 2730, 7 / 6, -3617 / 510, 43867 / 798


def _elementwise(formula: Callable[..., GPUArray]) -> Callable[..., GPUArray]:
    """Gives a formula float64 arrays, and its result the dtype and the `out` of a special ufunc."""
    count = formula.__code__.co_argcount

    @wraps(formula)
    def function(*arguments: Any, out: Any = None) -> GPUArray:
        if len(arguments) == count + 1:
            arguments, out = arguments[:-1], arguments[-1]
        operands = [as_operand(each) for each in arguments]
        common = common_dtype(*(getattr(each, "dtype", type(each)) for each in operands))
        if common.kind == "c":
            raise TypeError(f"pygpu.special.{formula.__name__} takes real arguments, not {common}")
        result = formula(*(each.astype(float, copy=False) for each in together(*operands)))
        result = result.astype("f" if common == "f" else "d", copy=False)
        return deliver(as_result(result), sole_output(out))

    return function


def _is_whole(x: GPUArray) -> GPUArray:
    return x == _core.floor(x)


def sinc(x: Any) -> GPUArray:
    """sin(pi x) / (pi x), and 1 at zero."""
    return elementwise.sinc(x)


@_elementwise
def cosm1(x: GPUArray, /) -> GPUArray:
    """cos(x) - 1, accurate near zero."""
    return -2 * _core.square(_core.sin(x / 2))


@_elementwise
def loggamma(x: GPUArray, /) -> GPUArray:
    """The principal logarithm of the gamma function, which is NaN below zero for real numbers."""
    return where(x < 0, math.nan, _gammaln(x))


@_elementwise
def binom(n: GPUArray, k: GPUArray, /) -> GPUArray:
    """The binomial coefficient, of any real numbers."""
    # Reflected for a whole k, since n - k + 1 would round to beside a pole.
    reflects = _is_whole(k) & (k > 0) & ~_is_whole(n)
    beta = _beta(where(reflects, -n, n - k + 1), where(reflects, k, k + 1))
    ways = 1 / (where(reflects, k * (1 - 2 * (k % 2)), n + 1) * beta)
    ways = where(_is_whole(n) & _is_whole(k), ways.round(), ways)
    return where(_is_whole(n) & (n < 0), math.nan, ways)


@_elementwise
def poch(z: GPUArray, m: GPUArray, /) -> GPUArray:
    """The rising factorial, gamma(z + m) / gamma(z)."""
    rising = _gamma(abs(m)) / _beta(z + _core.minimum(m, 0), abs(m))
    rising = where(_is_whole(z) & _is_whole(m), rising.round(), rising)
    vanishes = _is_whole(z) & (z <= 0) & (m % 1 > 0)  # z + m may have rounded, and hidden the pole
    is_pole = _is_whole(z + m) & (z + m <= 0) & (z % 1 > 0)
    ratio = where(vanishes, 0, where(is_pole, math.inf, where(m < 0, 1 / rising, rising)))
    return where(m == 0, 1, ratio)


def multigammaln(a: Any, d: int) -> GPUArray:
    """The logarithm of the gamma function of dimension d. It waits for the device, to check a."""
    a = _core.as_array(a).astype(np.float64, copy=False)
    if d != int(d) or (a <= (d - 1) / 2).any():
        raise ValueError(f"d ({d}) must be a whole number, and every a must exceed (d - 1) / 2")
    steps = _core.iota((int(d),), (1,), 0, a.device)
    return _gammaln(a[..., None] - steps / 2).sum(-1) + int(d * (d - 1)) / 4 * math.log(math.pi)


def _sum_of_powers(x: GPUArray, q: Any) -> GPUArray:
    """The sum of (q + k) ** -x over all k from 0, for q > 0, continued to x >= 0."""
    end, series = q + _DIRECT_TERMS, 0.0
    for k, number in reversed([*enumerate(_BERNOULLI, 1)]):
        growth = (x + (2 * k - 1)) * (x + 2 * k) / (end * end)
        series = number / math.factorial(2 * k) + series * growth
    last = end**-x
    total = where(last == 0, 0, last * (end / (x - 1) + 0.5 + series * x / end))
    for k in reversed(range(_DIRECT_TERMS)):
        total = total + (q + k) ** -x
    return total


@_elementwise
def _riemann(x: GPUArray, /) -> GPUArray:
    mirrored = _sum_of_powers(where(x < 0, 1 - x, x), 1.0)
    half_turns = (x / 2).round()
    sine = _core.sin(math.pi * (x / 2 - half_turns)) * (1 - 2 * (half_turns % 2))
    size = _core.exp(_gammaln(1 - x) + x * math.log(math.tau)) / math.pi
    reflected = where(sine == 0, 0, sine * size * mirrored)
    # So near to zero, 1 - x has lost the digits that the pole of `mirrored` magnifies.
    near_zero = -0.5 - x * (math.log(math.tau) / 2 + x * 1.0031782279542924)
    return where(x >= 0, mirrored, where(x > -1e-4, near_zero, reflected))


@_elementwise
def _hurwitz(x: GPUArray, q: GPUArray, /) -> GPUArray:
    # The terms with a negative base are a difference of two sums with positive ones.
    fraction = q - _core.floor(q)
    total = _sum_of_powers(x, where(q > 0, q, fraction))
    negatives = (_sum_of_powers(x, 1 - fraction) - _sum_of_powers(x, 1 - q)) * (-1.0) ** x
    total = where(q > 0, total, where(fraction == 0, math.inf, total + negatives))
    return where(x > 1, total, where(x == 1, math.inf, math.nan))


def zeta(x: Any, q: Any = None, out: Any = None) -> GPUArray:
    """Hurwitz's zeta function, or without q, Riemann's."""
    return _riemann(x, out=out) if q is None else _hurwitz(x, q, out=out)


def polygamma(n: Any, x: Any) -> GPUArray:
    """The n-th derivative of digamma, in float64 unless both arguments are float32."""
    n, x = together(n, x)
    dtype = np.float32 if n.dtype == x.dtype == np.float32 else np.float64
    n, x = n.astype(np.float64, copy=False), x.astype(np.float64, copy=False)
    higher = (-1.0) ** (n + 1) * _gamma(n + 1) * _hurwitz(n + 1, x)
    return where(n == 0, _psi(x), higher).astype(dtype, copy=False)


def _power_transform(logarithm: GPUArray, power: GPUArray) -> GPUArray:
    return where(abs(power) < 1e-100, logarithm, _core.expm1(power * logarithm) / power)


def _logarithm_before_transform(y: GPUArray, power: GPUArray) -> GPUArray:
    return where(abs(power) < 1e-100, y, _core.log1p(power * y) / power)


@_elementwise
def boxcox(x: GPUArray, lmbda: GPUArray, /) -> GPUArray:
    """(x ** lmbda - 1) / lmbda, or log(x) where lmbda is zero."""
    return _power_transform(_core.log(x), lmbda)


@_elementwise
def boxcox1p(x: GPUArray, lmbda: GPUArray, /) -> GPUArray:
    """boxcox of 1 + x."""
    return _power_transform(_core.log1p(x), lmbda)


@_elementwise
def inv_boxcox(y: GPUArray, lmbda: GPUArray, /) -> GPUArray:
    """The x whose boxcox is y."""
    return _core.exp(_logarithm_before_transform(y, lmbda))


@_elementwise
def inv_boxcox1p(y: GPUArray, lmbda: GPUArray, /) -> GPUArray:
    """The x whose boxcox1p is y."""
    return _core.expm1(_logarithm_before_transform(y, lmbda))


@_elementwise
def huber(delta: GPUArray, r: GPUArray, /) -> GPUArray:
    """A loss that is r ** 2 / 2 within delta of zero, and linear beyond."""
    loss = where(abs(r) <= delta, r * r / 2, delta * (abs(r) - delta / 2))
    return where(delta < 0, math.inf, loss)


@_elementwise
def pseudo_huber(delta: GPUArray, r: GPUArray, /) -> GPUArray:
    """A smooth loss near to huber: delta ** 2 * (sqrt(1 + (r / delta) ** 2) - 1)."""
    loss = delta * delta * _core.expm1(_core.log1p(_core.square(r / delta)) / 2)
    return where(delta < 0, math.inf, where((delta == 0) | (r == 0), 0, loss))


@_elementwise
def chdtr(v: GPUArray, x: GPUArray, /) -> GPUArray:
    """The chi-square distribution with v degrees of freedom, up to x."""
    return _gammainc(v / 2, x / 2)


@_elementwise
def chdtrc(v: GPUArray, x: GPUArray, /) -> GPUArray:
    """The chi-square distribution with v degrees of freedom, beyond x."""
    return _gammaincc(v / 2, x / 2)


@_elementwise
def gdtr(a: GPUArray, b: GPUArray, x: GPUArray, /) -> GPUArray:
    """The gamma distribution of rate a and shape b, up to x."""
    return where(x < 0, math.nan, _gammainc(b, a * x))


@_elementwise
def gdtrc(a: GPUArray, b: GPUArray, x: GPUArray, /) -> GPUArray:
    """The gamma distribution of rate a and shape b, beyond x."""
    return where(x < 0, math.nan, _gammaincc(b, a * x))


@_elementwise
def pdtr(k: GPUArray, m: GPUArray, /) -> GPUArray:
    """The chance of at most k events, in Poisson's distribution of mean m."""
    return where(k < 0, math.nan, _gammaincc(_core.floor(k) + 1, m))


@_elementwise
def pdtrc(k: GPUArray, m: GPUArray, /) -> GPUArray:
    """The chance of more than k events, in Poisson's distribution of mean m."""
    return where(k < 0, math.nan, _gammainc(_core.floor(k) + 1, m))
