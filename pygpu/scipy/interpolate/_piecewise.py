"""Piecewise polynomials, in powers of the distance from the start of each piece."""

import math
import operator
from collections.abc import Iterable
from typing import Any, Self

import numpy as np

from pygpu import _core
from pygpu._base.arguments import together
from pygpu._core import GPUArray, as_array
from pygpu._numpy.math.scans import cumsum
from pygpu._numpy.views import moveaxis
from pygpu.scipy.interpolate._columns import in_double, offsets_in, spread, with_queries_at
from pygpu.scipy.interpolate._knots import as_knots, interval_of, knot_at, spacing_of

__all__ = ["PPoly"]


def horner(coefficients: Iterable[GPUArray], distance: Any) -> GPUArray:
    """The polynomial whose coefficients start with that of the highest power."""
    total, *lower = coefficients
    for coefficient in lower:
        total = total * distance + coefficient
    return total


def _derived(terms: Iterable[GPUArray], degree: int, nu: int) -> list[GPUArray]:
    """The coefficients of the nu-th derivative. Only those that it keeps are taken from `terms`."""
    pairs = zip(range(degree, nu - 1, -1), terms, strict=False)
    return [term * math.perm(power, nu) if nu else term for power, term in pairs]


def _integrated(c: GPUArray) -> list[GPUArray]:
    """The coefficients of the integral from the start of each piece, divided by the distance."""
    return [c[k] / (len(c) - k) for k in range(len(c))]


def as_extrapolation(extrapolate: Any) -> bool | str:
    return "periodic" if extrapolate == "periodic" else extrapolate is None or bool(extrapolate)


class PPoly:
    """A piecewise polynomial: from x[i] to x[i + 1], the sum of c[k, i] * (t - x[i]) ** (K - k)."""

    c: GPUArray
    x: GPUArray

    def __init__(self, c: Any, x: Any, extrapolate: Any = None, axis: int = 0) -> None:
        c = as_array(c, x.device if isinstance(x, GPUArray) else None)
        if c.ndim < 2:
            raise ValueError(f"c must be at least 2-dimensional, not of shape {c.shape}")
        if not 0 <= axis < c.ndim - 1:
            raise ValueError(f"axis={axis} must be from 0 to {c.ndim - 2}")
        c, x = moveaxis(c, (axis, axis + 1), (0, 1)), as_knots(x, "x", c.device)
        if len(x) < 2 or not len(c) or c.shape[1] != len(x) - 1:
            raise ValueError(
                f"{len(x)} breakpoints and {len(c)} coefficients for each of {c.shape[1]} pieces "
                "do not fit: there must be some of each, and one breakpoint more than pieces"
            )
        spacing = spacing_of(x)
        if not (spacing.least_step >= 0 or spacing.greatest_step <= 0):
            raise ValueError("x must be strictly increasing or decreasing; sort it")
        self._set(in_double(c), x, extrapolate, axis)

    def _set(self, c: GPUArray, x: GPUArray, extrapolate: Any, axis: int) -> None:
        self.c, self.x, self.extrapolate, self.axis = c, x, as_extrapolation(extrapolate), axis

    @classmethod
    def construct_fast(cls, c: Any, x: Any, extrapolate: Any = None, axis: int = 0) -> Self:
        """One from the attributes of another, without checks. `c` starts with its two own axes."""
        self = object.__new__(cls)
        c, x = together(c, x)
        self._set(c, x, extrapolate, axis)
        return self

    def _parts(self) -> list[GPUArray]:
        """c and x, which the user may have replaced. Nothing else checks the reads of them."""
        c, x = parts = together(self.c, self.x)
        if x.ndim != 1 or len(x) < 2 or c.shape[1:2] != (len(x) - 1,) or not len(c):
            raise ValueError(f"c of shape {c.shape} does not fit x of shape {x.shape}")
        return parts

    def __call__(self, x: Any, nu: int = 0, extrapolate: Any = None) -> GPUArray:
        """The values at x, or the nu-th derivative. A piece holds its start, the last its end."""
        if (nu := operator.index(nu)) < 0:
            raise ValueError(f"the order of a derivative cannot be {nu}; use antiderivative")
        (c, knots), degree = self._parts(), len(self.c) - 1
        given = as_array(x, c.device).astype(float, copy=False)
        queries = spread(given, c.ndim - 2)
        first, last = spacing_of(knots)[:2]
        extrapolate = self.extrapolate if extrapolate is None else extrapolate
        if extrapolate == "periodic":
            queries = (queries - first) % (last - first) + first
        piece = interval_of(knots, queries)
        offsets = offsets_in(c[0], piece)
        terms = _derived((_core.gather(c[k], offsets) for k in range(len(c))), degree, nu)
        if terms:
            result = horner(terms, queries - knot_at(knots, piece))
        else:
            result = _core.zeros(offsets.shape, c.dtype, device=c.device)
        if not extrapolate:
            is_inside = (queries >= min(first, last)) & (queries <= max(first, last))
            result = _core.where(is_inside, result, np.nan)
        elif len(terms) < 2:
            result = _core.where(queries == queries, result, np.nan)
        return with_queries_at(result, given.ndim, self.axis)

    def derivative(self, nu: int = 1) -> Self:
        """The nu-th derivative, as another piecewise polynomial."""
        if nu < 0:
            return self.antiderivative(-nu)
        c, x = self._parts()
        terms = _derived((c[k] for k in range(len(c))), len(c) - 1, nu) or [_core.zeros_like(c[0])]
        return self.construct_fast(_core.stack(terms), x, self.extrapolate, self.axis)

    def antiderivative(self, nu: int = 1) -> Self:
        """The nu-th integral from x[0], as another piecewise polynomial."""
        if nu <= 0:
            return self.derivative(-nu)
        c, x = self._parts()
        widths = spread(x[1:] - x[:-1], c.ndim - 2)
        for _ in range(nu):
            terms, starts = _integrated(c), _core.zeros_like(c[0])
            starts[1:] = cumsum((horner(terms, widths) * widths)[:-1], 0)
            c = _core.stack([*terms, starts])
        # The integral of a periodic function need not be periodic.
        extrapolate = self.extrapolate != "periodic" and self.extrapolate
        return self.construct_fast(c, x, extrapolate, self.axis)

    def integrate(self, a: float, b: float, extrapolate: Any = None) -> GPUArray:
        """The integral from a to b."""
        a, b, (c, x) = float(a), float(b), self._parts()
        first, last = spacing_of(x)[:2]
        extrapolate = self.extrapolate if extrapolate is None else extrapolate
        if extrapolate == "periodic":
            (periods_a, a), (periods_b, b) = (divmod(end - first, last - first) for end in (a, b))
            whole = (periods_b - periods_a) * self.integrate(first, last, True)
            return whole + self.integrate(first + a, first + b, True)
        if not (extrapolate or all(min(first, last) <= end <= max(first, last) for end in (a, b))):
            return _core.full(c.shape[2:], np.nan, c.dtype, device=c.device)
        # Each piece adds its integral between the points of it that are nearest to a and to b.
        outward = math.copysign(math.inf, last - first)
        edges = x.astype(float)
        edges[0], edges[-1] = -outward, outward
        low, high = (edges[:-1], edges[1:]) if first <= last else (edges[1:], edges[:-1])
        terms = _integrated(c)
        start, stop = (
            spread(_core.minimum(_core.maximum(end, low), high) - x[:-1], c.ndim - 2)
            for end in (a, b)
        )
        parts = horner(terms, stop) * stop - horner(terms, start) * start
        return _core.where(start == stop, 0, parts).sum(0)
