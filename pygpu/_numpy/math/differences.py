"""Functions of neighbouring samples: diff, gradient, unwrap, trapezoid, convolve and interp."""

import operator
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_index

from pygpu import _core
from pygpu._base.arguments import along, as_axes, as_result, together
from pygpu._base.float_errors import heeding_errstate
from pygpu._core import GPUArray, as_array
from pygpu._numpy.creation import axis_positions
from pygpu._numpy.dtypes import has_axes, iscomplexobj
from pygpu._numpy.math.complex_numbers import conjugated
from pygpu._numpy.math.scans import cumsum
from pygpu._numpy.sorting import argsort, expect_vector, searchsorted
from pygpu._numpy.views import moveaxis

__all__ = ["convolve", "correlate", "diff", "ediff1d", "gradient", "interp", "trapezoid", "unwrap"]


def _cut(a: GPUArray, axis: int, start: int | None, stop: int | None) -> GPUArray:
    return a[along(axis, slice(start, stop))]


@heeding_errstate
def diff(a: Any, n: int = 1, axis: int = -1, prepend: Any = None, append: Any = None) -> GPUArray:
    """The n-th differences of neighbours along an axis, after joining any ends to it."""
    a = as_array(a)
    if operator.index(n) < 0:
        raise ValueError(f"order must be non-negative but got {n}")
    if n == 0:
        return a
    if not a.ndim:
        raise ValueError("diff requires input that is at least one dimensional")
    axis = normalize_axis_index(axis, a.ndim)
    if prepend is not None or append is not None:
        pieces = together(*(piece for piece in (prepend, a, append) if piece is not None))
        dtype = np.result_type(*(piece.dtype for piece in pieces))
        a = _core.concatenate([piece for piece in pieces if piece.ndim], axis, dtype=dtype)
        for end, widths in (pieces[0], (1, 0)), (pieces[-1], (0, 1)):
            a = a if end.ndim else _core.pad(a, {axis: widths}, constant_values=end)
    subtract = _core.not_equal if a.dtype.kind == "b" else _core.subtract
    for _ in range(n):
        a = subtract(_cut(a, axis, 1, None), _cut(a, axis, None, -1))
    return a


@heeding_errstate
def ediff1d(ary: Any, to_end: Any = None, to_begin: Any = None) -> GPUArray:
    """The differences of neighbours in the flattened array, between any given ends."""
    flat = as_array(ary).reshape(-1)
    steps = flat[1:] - flat[:-1]
    if to_begin is None and to_end is None:
        return steps
    pieces = together(*(piece for piece in (to_begin, steps, to_end) if piece is not None))
    return _core.concatenate(pieces, None, dtype=flat.dtype, casting="same_kind")


def _plain_derivative(f: GPUArray, axis: int, step: Any) -> GPUArray:
    """With even steps and first-order edges: one expression, which fuses with what uses it."""
    if f._is_f_contiguous and not f._is_c_contiguous:  # else the result would be in C order
        return _plain_derivative(f.T, f.ndim - 1 - axis, step).T
    rise = _core.pad(_cut(f, axis, 1, None), {axis: (0, 1)}, "edge")
    rise = rise - _core.pad(_cut(f, axis, None, -1), {axis: (1, 0)}, "edge")
    place = axis_positions(f.shape, axis, f.device)
    run = _core.where((place == 0) | (place == f.shape[axis] - 1), f.dtype.type(1), 2) * step
    return (rise / run).astype(f.dtype, copy=False)


def _even_slopes(f: GPUArray, step: Any, edge_order: int) -> list[GPUArray]:
    """The derivative along the first axis: at its start, inside, and at its end."""
    inside = (f[2:] - f[:-2]) / (2.0 * step)
    if edge_order == 1:
        return [(f[1:2] - f[:1]) / step, inside, (f[-1:] - f[-2:-1]) / step]
    start = -1.5 / step * f[:1] + 2.0 / step * f[1:2] + -0.5 / step * f[2:3]
    return [start, inside, 0.5 / step * f[-3:-2] + -2.0 / step * f[-2:-1] + 1.5 / step * f[-1:]]


def _parabola_slopes(f: GPUArray, steps: GPUArray, point: int) -> GPUArray:
    """Of the parabola through each three neighbours, at the first, second or third of them."""
    left, right = steps[:-1], steps[1:]
    span = left + right
    # Each weight is the slope of a Lagrange polynomial, in an order that cannot overflow.
    offsets = [
        (-left - span, -span, -left),
        (-right, left - right, left),
        (right, span, span + right),
    ]
    first, middle, last = offsets[point]
    return (
        first / span / left * f[:-2] - middle / left / right * f[1:-1] + last / span / right * f[2:]
    )


def _slopes_at(f: GPUArray, x: GPUArray, edge_order: int) -> list[GPUArray]:
    """As _even_slopes, at coordinates. If they are evenly spaced, a point's own value is no part
    of its slope, even if it is NaN. That is settled on the device, to save a wait."""
    steps = diff(x.astype(float) if x.dtype.kind in "iu" else x).reshape(-1, *[1] * (f.ndim - 1))
    is_even = (steps == steps[:1]).all()
    start, inside, end = _even_slopes(f, steps[:1], edge_order)
    inside = _core.where(is_even, inside, _parabola_slopes(f, steps, 1))
    if edge_order == 1:
        return [start, inside, (f[-1:] - f[-2:-1]) / steps[-1:]]
    start = _core.where(is_even, start, _parabola_slopes(f[:3], steps[:2], 0))
    return [start, inside, _core.where(is_even, end, _parabola_slopes(f[-3:], steps[-2:], 2))]


def _derivative(f: GPUArray, axis: int, spacing: Any, edge_order: int) -> GPUArray:
    if f.shape[axis] <= edge_order:
        raise ValueError(
            f"a gradient with edge_order={edge_order} needs more elements than the "
            f"{f.shape[axis]} along axis {axis}"
        )
    lines = f.swapaxes(0, axis)
    if not isinstance(spacing, int | float | np.number):
        spacing = as_array(spacing, f.device)
    if not getattr(spacing, "ndim", 0):
        if edge_order == 1:
            return _plain_derivative(f, axis, spacing)
        slopes = _even_slopes(lines, spacing, edge_order)
    elif spacing.shape == lines.shape[:1]:
        slopes = _slopes_at(lines, spacing, edge_order)
    else:
        raise ValueError(f"coordinates of shape {spacing.shape} do not fit an axis of {len(lines)}")
    result = _core.empty_like(f)
    target = result.swapaxes(0, axis)
    target[:1], target[1:-1], target[-1:] = slopes
    return result


@heeding_errstate
def gradient(f: Any, *varargs: Any, axis: Any = None, edge_order: int = 1) -> Any:
    """The derivative along each axis, by central differences. Each of `varargs` is an axis's
    spacing or its coordinates; a single spacing holds for all."""
    f = as_array(f)
    axes = as_axes(axis, f.ndim)
    spacings = varargs or (1.0,)
    if len(spacings) == 1 and not has_axes(spacings[0]):
        spacings *= len(axes)
    if len(spacings) != len(axes):
        raise TypeError(f"gradient() takes one spacing, or one for each of the {len(axes)} axes")
    if edge_order not in (1, 2):
        raise ValueError(f"'edge_order' must be 1 or 2, not {edge_order}")
    f = f.astype(float) if f.dtype.kind in "iu" else f
    slopes = tuple(_derivative(f, *pair, edge_order) for pair in zip(axes, spacings, strict=True))
    return slopes[0] if len(slopes) == 1 else slopes


@heeding_errstate
def trapezoid(y: Any, x: Any = None, dx: Any = 1.0, axis: int = -1) -> GPUArray:
    """The integral along an axis by the trapezoid rule, at coordinates x or with spacing dx."""
    y, x = (as_array(y), None) if x is None else together(y, x)
    own = normalize_axis_index(axis, y.ndim)
    if x is not None:
        dx = diff(x).reshape(-1, *[1] * (y.ndim - 1 - own)) if x.ndim == 1 else diff(x, axis=axis)
    return (dx * (_cut(y, own, 1, None) + _cut(y, own, None, -1)) / 2.0).sum(axis)


def _vectors(a: Any, v: Any) -> list[GPUArray]:
    pair = together(a, v)
    for each in pair:
        if each.ndim > 1 or not each.size:
            raise ValueError(
                f"a and v must have one axis and cannot be empty, but one has shape {each.shape}; "
                "pygpu.fft.convolve takes more axes"
            )
    dtype = np.promote_types(pair[0].dtype, pair[1].dtype)
    return [each.reshape(-1).astype(dtype, copy=False) for each in pair]


def _slide(signal: GPUArray, taps: GPUArray, mode: Any, centre: int) -> GPUArray:
    """`taps` is the shorter. In mode 'same', its element `centre` meets each of the signal's."""
    n, m = len(signal), len(taps)
    if not isinstance(mode, str):
        mode = operator.index(mode)
    windows = {"valid": (0, n - m + 1), "same": (-centre, n), "full": (1 - m, n + m - 1)}
    window = windows.get(list(windows)[mode] if mode in (0, 1, 2) else mode)
    if window is None:
        raise ValueError(f"mode must be one of 'valid', 'same', or 'full', not {mode!r}")
    return _core.correlate(signal, taps, *window)


def convolve(a: Any, v: Any, mode: Any = "full") -> GPUArray:
    """The convolution of two sequences, summed directly. For long ones, use fft.convolve."""
    a, v = _vectors(a, v)
    a, v = (v, a) if len(v) > len(a) else (a, v)
    return _slide(a, v[::-1], mode, len(v) // 2)


def correlate(a: Any, v: Any, mode: Any = "valid") -> GPUArray:
    """The cross-correlation of two sequences, summed directly. For long ones, use fft.correlate."""
    a, v = together(a, v)
    if not (a.ndim and v.ndim):
        raise ValueError("correlate takes two sequences, not a number; use atleast_1d")
    a, v = _vectors(a, v)
    v = conjugated(v)
    if len(v) > len(a):
        return _slide(v[::-1], a[::-1], mode, (len(a) - 1) // 2)
    return _slide(a, v, mode, len(v) // 2)


def unwrap(p: Any, discont: Any = None, axis: int = -1, *, period: Any = 2 * np.pi) -> GPUArray:
    """Removes jumps of more than half a period, by adding whole periods."""
    p = moveaxis(as_array(p), operator.index(axis), -1)
    steps = diff(p)
    dtype = np.result_type(p.dtype, period)
    half = period // 2 if dtype.kind in "iu" else period / 2
    wrapped = (steps + half) % period - half
    if 2 * half == period:  # a step of exactly half a period keeps its direction
        wrapped = _core.where((wrapped == -half) & (steps > 0), half, wrapped)
    small = abs(steps) < (period / 2 if discont is None else discont)
    result = p.astype(dtype)
    result[..., 1:] = p[..., 1:] + cumsum(_core.where(small, 0, wrapped - steps), -1)
    return moveaxis(result, -1, axis)


def _end_value(value: Any) -> Any:
    if iscomplexobj(value):
        raise TypeError(f"left and right must be real where fp is, not {value!r}")
    return value


def _interpolated(
    x: GPUArray, xp: GPUArray, fp: GPUArray, passed: GPUArray, left: Any, right: Any
) -> GPUArray:
    """interp of real numbers, where each x has `passed` so many points."""
    below, above = _core.maximum(passed - 1, 0), _core.minimum(passed, len(xp) - 1)
    x0, x1, y0, y1 = (_core.gather(a, i * a.strides[0]) for a in (xp, fp) for i in (below, above))
    slope = (y1 - y0) / (x1 - x0)
    y = slope * (x - x0) + y0
    # An infinite value makes NaN from one end of its interval, but perhaps not from the other.
    y = _core.where(y == y, y, _core.where(y0 == y1, y0, slope * (x - x1) + y1))
    y = _core.where((below == above) | (x == x0), y0, y)
    if left is not None:
        y = _core.where(passed == 0, left, y)
    if right is not None:
        y = _core.where(x > x1, right, y)
    return _core.where(x == x, y, x) if len(xp) > 1 else _core.where(x == x, y, y0)


def interp(
    x: Any, xp: Any, fp: Any, left: Any = None, right: Any = None, period: Any = None
) -> GPUArray:
    """The values at x of the straight lines between the points (xp, fp), where xp rises."""
    x, xp, fp = together(x, xp, fp)
    expect_vector(xp, "xp")
    if fp.shape != xp.shape or not xp.size:
        raise ValueError(f"xp and fp must have one length above zero, not {xp.shape}, {fp.shape}")
    x, xp = (a.astype(float, casting="safe", copy=False) for a in (x, xp))
    fp = fp.astype(complex if fp.dtype.kind == "c" else float, copy=False)
    if period is not None:
        if period == 0:
            raise ValueError("period must be a non-zero value")
        period, left, right = abs(period), None, None
        x, xp = x % period, xp % period
        order = argsort(xp)
        xp, fp = xp[order], fp[order]
        xp = _core.concatenate([xp[-1:] - period, xp, xp[:1] + period])
        fp = _core.concatenate([fp[-1:], fp, fp[:1]])
    passed = searchsorted(xp, x, "right")
    if fp.dtype.kind != "c":
        return as_result(_interpolated(x, xp, fp, passed, *map(_end_value, (left, right))))
    ends = [None if end is None else as_array(end) for end in (left, right)]
    real, imag = (
        _interpolated(x, xp, getattr(fp, part), passed, *(getattr(end, part, None) for end in ends))
        for part in ("real", "imag")
    )
    imag = _core.where((x == x) | (len(xp) == 1), imag, 0)  # NumPy gives nan + 0j for a NaN
    return as_result(_core.make_complex(real, imag, fp.dtype))
