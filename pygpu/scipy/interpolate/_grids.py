"""Interpolation on a grid with any number of axes, each of which may be uneven."""

import operator
from collections.abc import Sequence
from functools import reduce
from typing import Any

import numpy as np

from pygpu import _core
from pygpu._base.arguments import along, as_inexact
from pygpu._base.naming import public_attributes
from pygpu._core import GPUArray, as_array, where
from pygpu.scipy.interpolate._bsplines import Basis, Taps, weighted_sum
from pygpu.scipy.interpolate._columns import in_double, rows_of, spread
from pygpu.scipy.interpolate._cubic import (
    hermite_terms,
    monotone_end_slope,
    monotone_inner_slope,
    refuse_complex,
)
from pygpu.scipy.interpolate._knots import as_knots, clipped, interval_of, knot_at, spacing_of
from pygpu.scipy.interpolate._piecewise import horner

__all__ = ["RegularGridInterpolator", "interpn"]

_SPLINES = {"slinear": 1, "cubic": 3, "quintic": 5}
# An axis needs more points than the method's degree. The legacy methods are the same splines.
_DEGREES = {"linear": 0, "nearest": 0, "pchip": 3, **_SPLINES}
_DEGREES |= {f"{name}_legacy": degree for name, degree in _SPLINES.items()}


def _is_inside(knots: GPUArray, queries: GPUArray) -> GPUArray:
    spacing = spacing_of(knots)
    return (queries >= spacing.first) & (queries <= spacing.last)


def _linear_taps(knots: GPUArray, queries: GPUArray, piece: GPUArray) -> Taps:
    if len(knots) == 1:
        return piece, [np.float64(1)]
    left = knot_at(knots, piece)
    fraction = (queries - left) / (knot_at(knots[1:], piece) - left)
    return piece, [1 - fraction, fraction]


def _nearest_index(knots: GPUArray, queries: GPUArray, piece: GPUArray) -> GPUArray:
    return piece + (_linear_taps(knots, queries, piece)[1][1] > 0.5) if len(knots) > 1 else piece


def _monotone(
    values: GPUArray, axes: Sequence[tuple[GPUArray, ...]], indices: tuple[GPUArray, ...] = ()
) -> GPUArray:
    """pchip along each axis after those of `indices`, from the last.

    `axes` has the knots, queries and pieces of each. A piece depends on the four knots around it.
    """
    if len(indices) == len(axes):
        return rows_of(values, *indices).astype(float, copy=False)
    knots, queries, piece = axes[len(indices)]
    around = [clipped(piece + k, len(knots) - 1) for k in range(-1, 3)]
    y = [_monotone(values, axes, (*indices, index)) for index in around]
    x = [knot_at(knots, index) for index in around]
    before, own, after = ((width := x[k + 1] - x[k], (y[k + 1] - y[k]) / width) for k in range(3))
    start, end = (
        where(is_end, monotone_end_slope(*own, *far), monotone_inner_slope(*own, *near))
        for is_end, near, far in (
            (piece == 0, before, after),
            (piece == len(knots) - 2, after, before),
        )
    )
    return horner(hermite_terms(*own, y[1], start, end), queries - x[1])


def _coordinates(xi: Any, rank: int, device: Any) -> list[GPUArray]:
    """An array for each axis. Those of a tuple stay as small as they are, and broadcast later."""
    if isinstance(xi, tuple) and len(xi) != 1:
        coordinates = [as_array(each, device) for each in xi]
        np.broadcast_shapes(*(each.shape for each in coordinates))
    else:
        points = as_array(xi[0] if isinstance(xi, tuple) else xi, device)
        if points.ndim < 2:
            points = points.reshape(-1, rank)
        coordinates = [points[..., axis] for axis in range(points.shape[-1])]
    if len(coordinates) != rank:
        raise ValueError(
            f"the requested sample points xi have dimension {len(coordinates)}, but the grid has "
            f"dimension {rank}"
        )
    return [each.astype(float, copy=False) for each in coordinates]


class RegularGridInterpolator:
    """The function that has `values` on the grid whose axes are the vectors in `points`.

    `method` is 'linear', 'nearest', 'slinear', 'cubic', 'quintic' or 'pchip'. Splines are solved
    directly, so `solver` has no effect. With `bounds_error`, a call waits for the device.
    """

    def __init__(
        self,
        points: Sequence[Any],
        values: Any,
        method: str = "linear",
        bounds_error: bool = True,
        fill_value: Any = np.nan,
        *,
        solver: Any = None,
        solver_args: Any = None,
    ) -> None:
        device = next((a.device for a in (values, *points) if isinstance(a, GPUArray)), None)
        values = as_inexact(as_array(values, device))
        if not 0 < len(points) <= values.ndim:
            raise ValueError(
                f"there are {len(points)} point arrays, but values has {values.ndim} dimensions"
            )
        grid = []
        for axis, given in enumerate(points):
            knots = as_knots(given, f"the points in dimension {axis}", values.device)
            if len(knots) != values.shape[axis]:
                raise ValueError(
                    f"there are {len(knots)} points and {values.shape[axis]} values in dimension "
                    f"{axis}"
                )
            spacing = spacing_of(knots)
            if not (spacing.least_step > 0 or spacing.greatest_step < 0):
                raise ValueError(
                    f"the points in dimension {axis} must be strictly ascending or descending"
                )
            if spacing.last < spacing.first:
                knots = as_knots(given[::-1], "the points", values.device)
                values = values[along(axis, slice(None, None, -1))]
            grid.append(knots)
        self.grid, self.values = tuple(grid), values
        self.method, self.bounds_error, self.fill_value = method, bounds_error, fill_value
        self._check_method(method)
        if fill_value is not None and type(fill_value) is not float:
            dtype = (fill_value if hasattr(fill_value, "dtype") else np.asarray(fill_value)).dtype
            if not np.can_cast(dtype, values.dtype, "same_kind"):
                raise ValueError(f"fill_value must be None or fit {values.dtype}, not be {dtype}")
        if method not in _SPLINES and (solver is not None or solver_args):
            raise ValueError(f"method {method!r} does not accept the 'solver' argument")
        if method in _SPLINES:
            self._spline(method, values)

    def __getstate__(self) -> dict[str, Any]:
        return public_attributes(self)

    def _check_method(self, method: str) -> None:
        if method not in _DEGREES:
            raise ValueError(f"method {method!r} is not defined; use one of {tuple(_DEGREES)}")
        for axis, knots in enumerate(self.grid):
            if len(knots) <= _DEGREES[method]:
                raise ValueError(
                    f"there are {len(knots)} points in dimension {axis}, but method {method} "
                    f"requires at least {_DEGREES[method] + 1} points per dimension"
                )
        if method == "pchip":
            refuse_complex(self.values)

    def _spline(self, method: str, values: GPUArray) -> tuple[list[Basis], GPUArray]:
        """The basis for each axis, and the coefficients.

        As in SciPy, the interpolator's own spline is solved once. The legacy methods, and those
        that a call asks for, follow the values as they are now.
        """
        degree, known = _DEGREES[method], vars(self).setdefault("_splines", {})
        is_own = method == self.method and method in _SPLINES
        version = "own" if is_own else (_core.contents_version(values) or object(), values.dtype)
        if method not in known or known[method][0] != version:
            bases = [Basis.through(knots, degree) for knots in self.grid]
            table = in_double(values, copy=degree == 1)
            for axis, basis in enumerate(bases):
                table = basis.coefficients(self.grid[axis], table, axis)
            known[method] = version, (bases, in_double(table))
        return known[method][1]

    def _evaluate(self, points: list[GPUArray], method: str, nu: Any) -> GPUArray:
        grid, values = self.grid, as_array(self.values, self.grid[0].device)
        if values.shape[: len(grid)] != tuple(map(len, grid)):
            raise ValueError(f"values of shape {values.shape} no longer fit the grid")
        if method in ("linear", "nearest", "pchip"):
            # All searches come first, as each would have the weights made before it stored.
            axes = list(zip(grid, points, map(interval_of, grid, points), strict=True))
            if method == "linear":
                return weighted_sum(values, [_linear_taps(*axis) for axis in axes])
            if method == "nearest":
                return rows_of(values, *(_nearest_index(*axis) for axis in axes))
            return _monotone(values, axes).astype(values.dtype, copy=False)
        orders = [0] * len(grid) if nu is None else list(map(operator.index, nu))
        if len(orders) != len(grid) or min(orders) < 0:
            raise ValueError(f"nu must have an order from 0 up for each of {len(grid)} axes: {nu}")
        bases, table = self._spline(method, values)
        pieces = list(map(interval_of, (basis.breaks for basis in bases), points))
        result = weighted_sum(table, list(map(Basis.taps, bases, points, orders, pieces)))
        return result if method in _SPLINES else result.astype(values.dtype, copy=False)

    def __call__(self, xi: Any, method: str | None = None, *, nu: Any = None) -> GPUArray:
        """The values at points whose coordinates are a tuple of arrays, or xi's last axis.

        For the splines, `nu` gives the order of a derivative along each axis.
        """
        if method is not None:
            self._check_method(method)
        method, rank = method or self.method, len(self.grid)
        if nu is not None and method not in _SPLINES:
            raise ValueError(f"only {tuple(_SPLINES)} have derivatives, and {method!r} has none")
        coordinates = _coordinates(xi, rank, self.grid[0].device)
        points = [spread(each, self.values.ndim - rank) for each in coordinates]
        if self.bounds_error:
            if not reduce(operator.and_, map(_is_inside, self.grid, points)).all():
                axis = [bool(a.all()) for a in map(_is_inside, self.grid, points)].index(False)
                first, last = spacing_of(self.grid[axis])[:2]
                raise ValueError(
                    f"one of the requested xi is out of bounds in dimension {axis}, which runs "
                    f"from {first} to {last}; set bounds_error=False"
                )
            return self._evaluate(points, method, nu)
        result, fill = self._evaluate(points, method, nu), self.fill_value
        dtype = result.dtype
        if fill is not None:
            result = where(reduce(operator.and_, map(_is_inside, self.grid, points)), result, fill)
        if not (isinstance(fill, float) and fill != fill):
            result = where(reduce(operator.or_, map(_core.isnan, points)), np.nan, result)
        return result.astype(dtype, copy=False)


def interpn(
    points: Sequence[Any],
    values: Any,
    xi: Any,
    method: str = "linear",
    bounds_error: bool = True,
    fill_value: Any = np.nan,
) -> GPUArray:
    """One call of a RegularGridInterpolator. 'splinef2d' is 'cubic', for a plane of numbers."""
    if method == "splinef2d":
        if not len(points) == np.ndim(values) == 2:
            raise ValueError("the method splinef2d takes only 2-dimensional data; use 'cubic'")
        if fill_value is None and not bounds_error:
            raise ValueError("the method splinef2d does not extrapolate; use 'cubic'")
        method = "cubic"
    result = RegularGridInterpolator(points, values, method, bounds_error, fill_value)(xi)
    is_one_point = isinstance(xi, tuple) and len(xi) > 1 and not any(map(np.ndim, xi))
    return result[None] if is_one_point else result
