"""SciPy's BSpline, and the one through given data."""

import operator
from typing import Any, Self

import numpy as np

from pygpu import _core
from pygpu._base.arguments import together
from pygpu._core import GPUArray, as_array, concatenate
from pygpu._numpy.creation import arange
from pygpu._numpy.math.scans import cumsum
from pygpu._numpy.views import moveaxis
from pygpu.scipy._parameters import host_values
from pygpu.scipy.interpolate._bsplines import Basis, weighted_sum
from pygpu.scipy.interpolate._columns import in_double, spread, with_queries_at
from pygpu.scipy.interpolate._cubic import CubicSpline, checked_data
from pygpu.scipy.interpolate._knots import as_knots, clipped, latest_knot, spacing_of
from pygpu.scipy.interpolate._piecewise import as_extrapolation

__all__ = ["BSpline", "make_interp_spline"]

_NAMED_ENDS = {"natural": (2, 0.0), "clamped": (1, 0.0)}


class BSpline:
    """The sum of c[i] times the i-th B-spline of degree k on the knots t."""

    def __init__(self, t: Any, c: Any, k: int, extrapolate: Any = True, axis: int = 0) -> None:
        c = as_array(c, t.device if isinstance(t, GPUArray) else None)
        self._set(as_knots(t, "t", c.device), in_double(moveaxis(c, axis, 0)), k, extrapolate, axis)
        first, last, least_step, _, _ = spacing_of(self._parts()[0])
        if not (least_step >= 0 and 0 < last - first < np.inf):
            raise ValueError(
                "the knots t must be finite, in non-decreasing order and not all equal"
            )

    def _set(self, t: GPUArray, c: GPUArray, k: int, extrapolate: Any, axis: int) -> None:
        self.t, self.c, self.k, self.axis = t, c, operator.index(k), axis % c.ndim
        self.extrapolate = as_extrapolation(extrapolate)

    @classmethod
    def construct_fast(cls, t: Any, c: Any, k: int, extrapolate: Any = True, axis: int = 0) -> Self:
        """One from the attributes of another, without checks. `c` starts with the knots' axis."""
        self = object.__new__(cls)
        t, c = together(t, c)
        self._set(t, c, k, extrapolate, axis)
        return self

    @property
    def tck(self) -> tuple[GPUArray, GPUArray, int]:
        """The knots, the coefficients and the degree."""
        return self.t, self.c, self.k

    def _parts(self) -> tuple[GPUArray, GPUArray]:
        """t and the used part of c, which the user may have replaced. Nothing else checks reads."""
        t, c = together(self.t, self.c)
        count = t.size - self.k - 1
        if t.ndim != 1 or not 0 <= self.k < count <= len(c):
            raise ValueError(
                f"knots of shape {t.shape}, {len(c)} coefficients and degree {self.k} do not fit: "
                "there must be at least 2k + 2 knots, and len(t) - k - 1 coefficients"
            )
        return t, c[:count]

    def __call__(self, x: Any, nu: int = 0, extrapolate: Any = None) -> GPUArray:
        """The values at x, or the nu-th derivative."""
        if (nu := operator.index(nu)) < 0:
            raise NotImplementedError(f"a derivative's order cannot be {nu}; use antiderivative")
        (t, c), k = self._parts(), self.k
        given = as_array(x, c.device).astype(float, copy=False)
        queries, first, last = spread(given, c.ndim - 1), t[k], t[len(c)]
        extrapolate = self.extrapolate if extrapolate is None else extrapolate
        if extrapolate == "periodic":
            queries = (queries - first) % (last - first) + first
        # Strictly before the last knot, so that a repeated one gives no piece without a width.
        inside = queries.clip(first, _core.nextafter(last, -np.inf)) if k else queries
        piece = clipped(latest_knot(t, inside) - k, len(c) - k - 1)
        values = weighted_sum(c, [Basis(t[k : len(c) + 1], t, k).taps(queries, nu, piece)])
        is_known = queries == queries if extrapolate else (queries >= first) & (queries <= last)
        return with_queries_at(_core.where(is_known, values, np.nan), given.ndim, self.axis)

    def derivative(self, nu: int = 1) -> Self:
        """The nu-th derivative, as another spline."""
        if nu <= 0:
            return self.antiderivative(-nu)
        if nu > self.k:
            raise ValueError(f"a spline of degree {self.k} has no derivative of order {nu}")
        t, c = self._parts()
        for k in range(self.k, self.k - nu, -1):
            t = t[1:-1]
            widths = spread(t[k:] - t[:-k], c.ndim - 1)
            c = _core.where(widths > 0, k * (c[1:] - c[:-1]) / widths, 0)
        return self.construct_fast(t.copy(), c, self.k - nu, self.extrapolate, self.axis)

    def antiderivative(self, nu: int = 1) -> Self:
        """The nu-th integral from t[0], as another spline."""
        if nu < 0:
            return self.derivative(-nu)
        t, c = self._parts()
        for k in range(self.k + 1, self.k + 1 + nu):
            areas = c * spread(t[k:] - t[:-k], c.ndim - 1) / k
            t, c = _core.pad(t, 1, "edge"), concatenate([_core.zeros_like(c[:1]), cumsum(areas, 0)])
        # The integral of a periodic function need not be periodic.
        extrapolate = not (nu and self.extrapolate == "periodic") and self.extrapolate
        return self.construct_fast(t, c, self.k + nu, extrapolate, self.axis)

    def integrate(self, a: float, b: float, extrapolate: Any = None) -> GPUArray:
        """The integral from a to b. Without extrapolation, the spline is zero outside its knots."""
        t, c = self._parts()
        first, last = host_values(t)[[self.k, len(c)]]
        ends, periods = np.array([float(a), float(b)]), np.zeros(2)
        extrapolate = self.extrapolate if extrapolate is None else extrapolate
        if extrapolate == "periodic":
            periods, ends = np.divmod(ends - first, last - first)
            ends += first
        elif not extrapolate:
            ends = ends.clip(first, last)
        integral = self.antiderivative()([*ends, first, last], extrapolate=True)
        at = moveaxis(integral, self.axis, 0)
        return at[1] - at[0] + (periods[1] - periods[0]) * (at[3] - at[2])


def _cubic_ends(bc_type: Any) -> Any:
    """make_interp_spline's conditions as CubicSpline's."""
    if isinstance(bc_type, str):
        return bc_type
    ends = [[_NAMED_ENDS.get(end)] if isinstance(end, str) else end or [] for end in bc_type]
    if len(ends) != 2 or not all(len(end) == 1 and end[0] for end in ends):
        raise NotImplementedError(f"bc_type must have one derivative for each end, not {bc_type}")
    return [end[0] for end in ends]


def _cubic_through(x: GPUArray, y: GPUArray, bc_type: Any) -> tuple[GPUArray, GPUArray]:
    """The knots and coefficients. Each of those is the cubic's polar form at three knots."""
    ends = _cubic_ends(bc_type)
    if ends != "periodic":
        t = _core.pad(x, 3, "edge")
    else:
        turns, place = divmod(arange(-3, len(x) + 3, device=x.device), len(x) - 1)
        t = x[place] + turns * (x[-1] - x[0])
    if not isinstance(ends, str):
        ends = [
            (order, as_array(value, y.device) + _core.zeros_like(y[0])) for order, value in ends
        ]
    cubic, middle = CubicSpline(x, y, bc_type=ends), t[2:-2]
    before, after = (spread(gap, y.ndim - 1) for gap in (middle - t[1:-3], t[3:-1] - middle))
    value, slope, bend = (cubic(middle, nu) for nu in range(3))
    return t, value + (after - before) / 3 * slope - before * after / 6 * bend


def make_interp_spline(
    x: Any, y: Any, k: int = 3, t: Any = None, bc_type: Any = None, axis: int = 0,
    check_finite: bool = True,
) -> BSpline:  # fmt: skip
    """The BSpline of degree k through (x, y). Only a cubic takes conditions at its ends."""
    k, is_plain = operator.index(k), bc_type is None or bc_type == "not-a-knot"
    if t is not None or not (is_plain or k == 3):
        raise NotImplementedError(
            "pygpu chooses the knots t itself, and has bc_type only for k=3; make this spline "
            "with SciPy, and pass its tck to BSpline"
        )
    x, y, axis = checked_data(x, y, axis, check_finite)
    if k < 0 or (is_plain and k >= len(x)):
        raise ValueError(f"{len(x)} points cannot have a spline of degree {k}")
    if not is_plain:
        t, c = _cubic_through(x, y, bc_type)
    elif k:
        basis = Basis.through(x, k)
        t, c = basis.knots, basis.coefficients(x, y, 0).copy()
    else:
        t, c = concatenate([x, x[-1:]]), y.copy()
    return BSpline.construct_fast(t, c, k, "periodic" if bc_type == "periodic" else True, axis)
