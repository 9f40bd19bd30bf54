"""Piecewise cubics through data. Each kind chooses slopes at the knots, which decide the rest."""

import math
from typing import Any

import numpy as np

from pygpu import _core
from pygpu._core import GPUArray, as_array, concatenate, roll, where
from pygpu._numpy.comparing import allclose
from pygpu._numpy.views import moveaxis
from pygpu.scipy.interpolate._columns import in_double, spread
from pygpu.scipy.interpolate._knots import as_knots, spacing_of
from pygpu.scipy.interpolate._piecewise import PPoly
from pygpu.scipy.interpolate._tridiagonal import solve_tridiagonal

__all__ = [
    "Akima1DInterpolator", "CubicHermiteSpline", "CubicSpline", "PchipInterpolator", "pchip",
    "pchip_interpolate",
]  # fmt: skip

End = tuple[int, Any] | None  # the order and value of a derivative there, or None for not-a-knot


def _finite_rows(given: GPUArray, axis: int, name: str, checks: bool = True) -> GPUArray:
    """With the knots' axis first. This waits for the device."""
    rows = in_double(moveaxis(given, axis, 0) if axis else given)
    if checks and not _core.isfinite(rows).all():
        raise ValueError(f"{name} must contain only finite values; drop or replace the others")
    return rows


def checked_data(
    x: Any, y: Any, axis: int, check_finite: bool = True
) -> tuple[GPUArray, GPUArray, int]:
    """The knots, the values with their axis first, and that axis as it was."""
    y = as_array(y, x.device if isinstance(x, GPUArray) else None)
    knots = as_knots(x, "x", y.device)
    if len(knots) < 2:
        raise ValueError("x must contain at least 2 elements, not 1")
    if not y.ndim or y.shape[axis := axis % y.ndim] != len(knots):
        raise ValueError(
            f"y of shape {y.shape} must have x's {len(knots)} values along axis {axis}"
        )
    first, last, least_step, _, _ = spacing_of(knots)
    if not math.isfinite(first + last + least_step):
        raise ValueError("x must contain only finite values; drop the others")
    if least_step <= 0:
        raise ValueError(f"x must be strictly increasing, but has a step of {least_step}; sort it")
    return knots, _finite_rows(y, axis, "y", check_finite), axis


def _chords(x: GPUArray, y: GPUArray) -> tuple[GPUArray, GPUArray]:
    """The width of each piece, and the slope of the straight line across it."""
    widths = spread(x[1:] - x[:-1], y.ndim - 1)
    return widths, (y[1:] - y[:-1]) / widths


def hermite_terms(width: Any, chord: Any, value: Any, start: Any, end: Any) -> list[GPUArray]:
    """The coefficients of the cubic that starts at a value, with these slopes at its two ends."""
    bend = (start + end - 2 * chord) / width
    return [bend / width, (chord - start) / width - bend, start, value]


def hermite_coefficients(x: GPUArray, y: GPUArray, slopes: GPUArray) -> GPUArray:
    return _core.stack(hermite_terms(*_chords(x, y), y[:-1], slopes[:-1], slopes[1:]))


class CubicHermiteSpline(PPoly):
    """The piecewise cubic that has the values y and the slopes dydx at x."""

    def __init__(self, x: Any, y: Any, dydx: Any, axis: int = 0, extrapolate: Any = None) -> None:
        x, rows, axis = checked_data(x, y, axis)
        dydx = as_array(dydx, x.device)
        if dydx.shape != (shape := moveaxis(rows, 0, axis).shape):
            raise ValueError(f"dydx must have y's shape {shape}, not {dydx.shape}")
        slopes = _finite_rows(dydx, axis, "dydx")
        self._set(hermite_coefficients(x, rows, slopes), x, extrapolate, axis)


def monotone_inner_slope(width: Any, chord: Any, other_width: Any, other_chord: Any) -> GPUArray:
    """Between two pieces: a harmonic mean of their chords, or zero if the data turns there."""
    weight, other_weight = 2 * other_width + width, other_width + 2 * width
    mean = (weight + other_weight) / (weight / chord + other_weight / other_chord)
    return where(_core.sign(chord) * _core.sign(other_chord) > 0, mean, 0)


def monotone_end_slope(width: Any, chord: Any, other_width: Any, other_chord: Any) -> GPUArray:
    """At the free end of a piece: that of the parabola over it and the next, within limits."""
    slope = ((2 * width + other_width) * chord - width * other_chord) / (width + other_width)
    is_steep = (_core.sign(chord) != _core.sign(other_chord)) & (abs(slope) > 3 * abs(chord))
    return where(_core.sign(slope) != _core.sign(chord), 0, where(is_steep, 3 * chord, slope))


def refuse_complex(values: GPUArray, rule: str = "pchip") -> None:
    if values.dtype.kind == "c":
        raise ValueError(
            f"{rule} only works with real values, not {values.dtype}; pass a real part"
        )


class PchipInterpolator(CubicHermiteSpline):
    """The piecewise cubic through (x, y) that never overshoots, by Fritsch and Butland's rule."""

    def __init__(self, x: Any, y: Any, axis: int = 0, extrapolate: Any = None) -> None:
        x, y, axis = checked_data(x, y, axis)
        refuse_complex(y)
        widths, chords = _chords(x, y)
        slopes = _core.empty_like(y)
        if len(x) == 2:
            slopes[...] = chords
        else:
            slopes[1:-1] = monotone_inner_slope(widths[:-1], chords[:-1], widths[1:], chords[1:])
            # These steps take the two ends at once.
            outer = slice(None, None, len(x) - 2)
            inner = [concatenate([a[1:2], a[-2:-1]]) for a in (widths, chords)]
            slopes[:: len(x) - 1] = monotone_end_slope(widths[outer], chords[outer], *inner)
        self._set(hermite_coefficients(x, y, slopes), x, extrapolate, axis)


pchip = PchipInterpolator


def pchip_interpolate(xi: Any, yi: Any, x: Any, der: Any = 0, axis: int = 0) -> Any:
    """PchipInterpolator's values at x, or a derivative's, or a list for several orders."""
    curve = PchipInterpolator(xi, yi, axis)
    return [curve(x, nu) for nu in der] if np.iterable(der) else curve(x, der)


class Akima1DInterpolator(CubicHermiteSpline):
    """The piecewise cubic whose slopes lean to the side where the data is straighter."""

    def __init__(
        self, x: Any, y: Any, axis: int = 0, *, method: str = "akima", extrapolate: Any = None
    ) -> None:
        if method not in ("akima", "makima"):
            raise NotImplementedError(f"method must be 'akima' or 'makima', not {method!r}")
        x, y, axis = checked_data(x, y, axis)
        refuse_complex(y, "Akima's rule")
        chords = _chords(x, y)[1]
        for _ in range(2):  # two more on each side, which go on changing at the same rate
            inner = (chords[1:2], chords[-2:-1]) if len(chords) > 1 else (chords, chords)
            chords = concatenate([2 * chords[:1] - inner[0], chords, 2 * chords[-1:] - inner[1]])
        turns = abs(chords[1:] - chords[:-1])
        if method == "makima":
            turns = turns + abs(chords[1:] + chords[:-1]) / 2
        total, before, after = turns[:-2] + turns[2:], chords[1:-2], chords[2:-1]
        leaning = before + turns[:-2] / total * (after - before)
        is_straight = total <= 1e-9 * total.max(initial=0)
        slopes = where(is_straight, (chords[:-3] + chords[3:]) / 2, leaning)
        self._set(hermite_coefficients(x, y, slopes), x, extrapolate or False, axis)


def _inner_equations(
    width: GPUArray, chord: GPUArray, next_width: GPUArray, next_chord: GPUArray
) -> list[GPUArray]:
    """The rows for solve_tridiagonal that give two pieces one second derivative where they meet."""
    both = 2 * (width + next_width)
    lower, upper = next_width / both, width / both
    return [lower, upper, 3 * (lower * chord + upper * next_chord)]


def _end_equation(end: End, widths: GPUArray, chords: GPUArray, outward: int) -> tuple[Any, Any]:
    """(a, b), where the slope at an end + a * the next slope = b. The pieces run from that end."""
    if end is None:
        if len(widths) == 1:
            return 0, chords[0]
        width, other = widths[0], widths[1]
        both = width + other
        return both / other, ((width + 2 * both) * chords[0] + width**2 / other * chords[1]) / both
    order, value = end
    if order == 1:
        return 0, value
    return 0.5, 1.5 * chords[0] + outward * value * widths[0] / 4


def smooth_slopes(x: GPUArray, y: GPUArray, start: End = None, end: End = None) -> GPUArray:
    """The slopes with which the second derivative is continuous."""
    widths, chords = _chords(x, y)
    lower, upper = (_core.zeros((len(x), *widths.shape[1:]), device=x.device) for _ in range(2))
    sides = _core.empty_like(y)
    lower[1:-1], upper[1:-1], sides[1:-1] = _inner_equations(
        widths[:-1], chords[:-1], widths[1:], chords[1:]
    )
    if len(x) == 3 and start is end is None:
        # Both ends would ask for the same thing, so the spline is taken to be a parabola.
        upper[0], lower[-1], sides[::2] = 1, 1, 2 * chords
    else:
        upper[0], sides[0] = _end_equation(start, widths, chords, -1)
        lower[-1], sides[-1] = _end_equation(end, widths[::-1], chords[::-1], 1)
    return solve_tridiagonal(lower, upper, sides)


def _periodic_slopes(x: GPUArray, y: GPUArray) -> GPUArray:
    if not allclose(y[0], y[-1], 1e-15, 1e-15):
        raise ValueError("with bc_type='periodic', the first and last values of y must be equal")
    widths, chords = _chords(x, y)
    lower, upper, sides = _inner_equations(roll(widths, 1, 0), roll(chords, 1, 0), widths, chords)
    slopes = solve_tridiagonal(lower, upper, sides, is_cyclic=True)
    return concatenate([slopes, slopes[:1]])


def _as_end(condition: Any, y: GPUArray) -> End:
    if isinstance(condition, str):
        named = {"not-a-knot": None, "clamped": (1, 0.0), "natural": (2, 0.0)}
        if condition not in named:
            raise ValueError(
                f"bc_type={condition!r} is not allowed for an end; use one of {tuple(named)} or "
                "(order, value), or 'periodic' for the whole spline"
            )
        return named[condition]
    pair = tuple(condition) if np.iterable(condition) else ()
    if len(pair) != 2 or pair[0] not in (1, 2):
        raise ValueError(f"a derivative at an end must be (1 or 2, value), not {condition!r}")
    value = as_array(pair[1], y.device)
    if value.shape != y.shape[1:]:
        raise ValueError(f"a derivative at an end must have shape {y.shape[1:]}, not {value.shape}")
    return pair[0], in_double(value)


class CubicSpline(CubicHermiteSpline):
    """The piecewise cubic through (x, y) whose second derivative is continuous.

    `bc_type` is 'periodic', or for both ends or each: 'not-a-knot', 'clamped', 'natural', or the
    order and value of a derivative.
    """

    def __init__(
        self, x: Any, y: Any, axis: int = 0, bc_type: Any = "not-a-knot", extrapolate: Any = None
    ) -> None:
        x, y, axis = checked_data(x, y, axis)
        conditions = (bc_type, bc_type) if isinstance(bc_type, str) else bc_type
        if len(conditions) != 2:
            raise ValueError(f"bc_type must have a condition for each end, not {len(conditions)}")
        if isinstance(bc_type, str) and bc_type == "periodic":
            slopes = _periodic_slopes(x, y)
            extrapolate = "periodic" if extrapolate is None else extrapolate
        else:
            start, end = (_as_end(condition, y) for condition in conditions)
            given = [each[1] for each in (start, end) if each and isinstance(each[1], GPUArray)]
            y = in_double(y, *given)
            slopes = smooth_slopes(x, y, start, end)
        self._set(hermite_coefficients(x, y, slopes), x, extrapolate, axis)
