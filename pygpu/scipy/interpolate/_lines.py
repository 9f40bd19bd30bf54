"""interp1d: interpolation along one axis of an array."""

import operator
from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np

from pygpu import _core
from pygpu._base.arguments import as_inexact
from pygpu._base.naming import public_attributes
from pygpu._core import GPUArray, as_array, where
from pygpu._numpy.math.differences import interp
from pygpu._numpy.sorting import argsort
from pygpu._numpy.views import moveaxis
from pygpu.scipy.interpolate._bsplines import Basis, weighted_sum
from pygpu.scipy.interpolate._columns import in_double, rows_of, spread, with_queries_at
from pygpu.scipy.interpolate._cubic import hermite_coefficients, smooth_slopes
from pygpu.scipy.interpolate._knots import as_knots, clipped, knot_at, latest_knot, spacing_of
from pygpu.scipy.interpolate._piecewise import PPoly

__all__ = ["interp1d"]

_PLAIN_KINDS = ("linear", "nearest", "nearest-up", "previous", "next")
_DEGREES: dict[Any, int] = {"zero": 0, "slinear": 1, "quadratic": 2, "cubic": 3}


def _spline_through(x: GPUArray, y: GPUArray, degree: int) -> Callable[[GPUArray], GPUArray]:
    """The function of queries that are not yet spread over the columns."""
    column_rank = y.ndim - 1
    if degree > 1:
        y = where(_core.isnan(y).any(), np.nan, y)  # as in SciPy, one NaN spoils every column
    if degree == 3:
        return PPoly.construct_fast(hermite_coefficients(x, y, smooth_slopes(x, y)), x)
    if degree == 0:
        return lambda queries: _steps(x, y, spread(queries, column_rank))
    basis = Basis.through(x, degree)
    table = basis.coefficients(x, y, 0)
    return lambda queries: weighted_sum(table, [basis.taps(spread(queries, column_rank))])


def _steps(x: GPUArray, y: GPUArray, queries: GPUArray) -> GPUArray:
    values = rows_of(y, _core.maximum(latest_knot(x, queries), 0))
    return where(queries == queries, values, np.nan)


class interp1d:
    """The function through the points (x, y), where y has any further axes.

    `kind` is 'linear', 'nearest', 'nearest-up', 'previous' or 'next', or a spline: 'zero',
    'slinear', 'quadratic', 'cubic' or a degree. Outside x, a call raises ValueError, which waits
    for the device, unless `bounds_error` is false or `fill_value` is 'extrapolate'.
    """

    def __init__(
        self,
        x: Any,
        y: Any,
        kind: str | int = "linear",
        axis: int = -1,
        copy: bool = True,
        bounds_error: bool | None = None,
        fill_value: Any = np.nan,
        assume_sorted: bool = False,
    ) -> None:
        if kind not in _PLAIN_KINDS and kind not in _DEGREES and not isinstance(kind, int):
            raise NotImplementedError(
                f"kind {kind!r} is unsupported; use one of {(*_PLAIN_KINDS, *_DEGREES)} or a degree"
            )
        y = as_inexact(as_array(y, x.device if isinstance(x, GPUArray) else None))
        x = as_knots(x, "x", y.device, None)
        if not y.ndim or y.shape[axis] != len(x):
            raise ValueError(
                f"x and y arrays must be equal in length along interpolation axis {axis}, but "
                f"they have shapes {x.shape} and {y.shape}"
            )
        self.axis = operator.index(axis) % y.ndim
        self.kind, self.copy, self.bounds_error = _DEGREES.get(kind, kind), copy, bounds_error
        rows = moveaxis(y, self.axis, 0)
        if not (assume_sorted or spacing_of(x).least_step >= 0):
            order = argsort(x, kind="stable")
            x, rows = x[order], rows_of(rows, spread(order, y.ndim - 1))
        elif copy or not assume_sorted or isinstance(self.kind, int):  # a spline is solved later
            rows = rows.copy("C")
        self.x, self.y = x, moveaxis(rows, 0, self.axis)
        self.dtype = np.complex128 if y.dtype.kind == "c" else np.float64
        if isinstance(self.kind, int):
            if not 0 <= self.kind < len(x):
                raise ValueError(f"{len(x)} points cannot have a spline of degree {self.kind}")
            if (step := spacing_of(x).least_step) <= 0:
                raise ValueError(
                    f"a spline needs x to rise, with no duplicates; it steps by {step}"
                )
        self.fill_value = fill_value

    def __getstate__(self) -> dict[str, Any]:
        return {**public_attributes(self), "fill_value": self.fill_value}

    def __setstate__(self, state: dict[str, Any]) -> None:
        for name, value in state.items():
            setattr(self, name, value)

    @property
    def fill_value(self) -> Any:
        """The result outside x: one value, a tuple for below and above, or 'extrapolate'."""
        return self._fill_value

    @fill_value.setter
    def fill_value(self, value: Any) -> None:
        self._fills: list[Any] = []
        if isinstance(value, str) and value == "extrapolate":
            if self.bounds_error:
                raise ValueError("cannot extrapolate and raise at once; leave out bounds_error")
            self.bounds_error = False
        else:
            pair = value if isinstance(value, tuple) and len(value) == 2 else (value, value)
            self._fills = [self._as_fill(each) for each in pair]
            self.bounds_error = True if self.bounds_error is None else self.bounds_error
        self._fill_value = value

    def _as_fill(self, value: Any) -> Any:
        if value is None or type(value) in (int, float):
            return np.nan if value is None else value
        fill = as_array(value, self.y.device)
        columns = self.y.shape[: self.axis] + self.y.shape[self.axis + 1 :]
        if np.broadcast_shapes(fill.shape, columns or 1) != (columns or (1,)):
            raise ValueError(f"fill_value of shape {fill.shape} must broadcast up to {columns}")
        return fill if columns else fill.reshape(())

    @cached_property
    def _spline(self) -> Callable[[GPUArray], GPUArray]:
        x = as_knots(self.x, "x", self.y.device)
        return _spline_through(x, in_double(moveaxis(self.y, self.axis, 0)), int(self.kind))

    @cached_property
    def _thresholds(self) -> GPUArray:
        """The queries at which a step function changes its value."""
        if self.kind in ("previous", "next"):
            # One number of x's dtype away, so that 0.1 counts as on a knot of float32(0.1).
            return _core.nextafter(self.x, np.inf if self.kind == "next" else -np.inf)
        halves = self.x / 2.0
        return halves[1:] + halves[:-1]

    def _plain(self, queries: GPUArray) -> GPUArray:
        x, y = self.x, moveaxis(self.y, self.axis, 0) if self.axis else self.y
        top = len(x) - 1
        if len(y) != len(x):
            raise ValueError(f"y of shape {self.y.shape} no longer fits x of shape {x.shape}")
        if self.kind == "previous":
            index = latest_knot(self._thresholds, queries, True)
            return self._or_nan(rows_of(y, clipped(index, top)), queries < x[0])
        if self.kind == "next":
            index = latest_knot(self._thresholds, queries) + 1
            return self._or_nan(rows_of(y, clipped(index, top)), queries > x[-1])
        if self.kind != "linear":
            if not top:
                return rows_of(y, _core.zeros_like(queries, np.intp))
            index = latest_knot(self._thresholds, queries, self.kind == "nearest") + 1
            return rows_of(y, clipped(index, top))
        # SciPy leaves this case to NumPy, which differs at repeated knots and beside NaNs.
        if self._fills and y.ndim == 1 and y.dtype == float and x.dtype in (float, int):
            return interp(queries, x, y)
        high = _core.minimum(_core.maximum(latest_knot(x, queries, True) + 1, 1), top)
        low = high - (top > 0)
        left, right = knot_at(x, low), knot_at(x, high)
        width = right - left
        rising, falling = (queries - left) / width, (right - queries) / width
        return rising * rows_of(y, high) + falling * rows_of(y, low)

    def _or_nan(self, values: GPUArray, has_none: GPUArray) -> GPUArray:
        return values if self._fills else where(has_none, np.nan, values)

    def __call__(self, x: Any) -> GPUArray:
        """The values at x, whose axes take the place of y's `axis`."""
        given = as_inexact(as_array(x, self.y.device))
        queries = spread(given, self.y.ndim - 1)
        if self._fills:
            # NumPy's scalars, unlike Python's, do not give way to queries in float32.
            first, last = map(np.float64, spacing_of(self.x)[:2])
            outside = queries < first, queries > last
            if self.bounds_error and (outside[0] | outside[1]).any():
                stray = queries[outside[0] | outside[1]][0]
                raise ValueError(
                    f"a value ({stray}) in x_new is {'below' if stray < first else 'above'} the "
                    f"interpolation range from {first} to {last}; set bounds_error or fill_value"
                )
        if isinstance(self.kind, int):
            result = self._spline(given.astype(float, copy=False))
        else:
            result = self._plain(queries)
        if self._fills and not self.bounds_error:
            for is_outside, fill in zip(outside, self._fills, strict=True):
                result = where(is_outside, fill, result).astype(result.dtype, copy=False)
        return with_queries_at(result, given.ndim, self.axis)
