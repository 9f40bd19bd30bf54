"""The calls of pad that are more than one read with a boundary rule, as the extension makes them.

Axes are padded in order, each over all that earlier ones added, as NumPy does it. Each mode is a
function of `lines`, a view with the padded axis first, which is filled from `start` to `stop`.
"""

from typing import Any

import numpy as np

from pygpu import _core
from pygpu._base.arguments import on_host
from pygpu._core import GPUArray, as_array, pad
from pygpu._numpy.creation import linspace
from pygpu._numpy.statistics import quantiles
from pygpu._numpy.views import moveaxis

__all__ = ["pad"]

_STATISTICS: dict[str, Any] = {
    "maximum": _core.max,
    "minimum": _core.min,
    "mean": _core.mean,
    "median": quantiles.median,
}
# For each mode, its one keyword and that keyword's default.
_OPTIONS: dict[str, tuple[str | None, Any]] = {
    "constant": ("constant_values", 0),
    "edge": (None, None),
    "empty": (None, None),
    "wrap": (None, None),
    "reflect": ("reflect_type", "even"),
    "symmetric": ("reflect_type", "even"),
    "linear_ramp": ("end_values", 0),
    **dict.fromkeys(_STATISTICS, ("stat_length", None)),
}


def _pairs(value: Any, rank: int) -> list[Any]:
    """A value before and one after, for each axis."""
    if value is None or isinstance(value, int | float):
        return [(value, value)] * rank
    if isinstance(value, GPUArray) and value.size == 1:
        return [(value.reshape(()),) * 2] * rank
    return list(np.broadcast_to(np.asarray(value), (rank, 2)).tolist())


def width_pairs(pad_width: Any, rank: int) -> list[Any]:
    if isinstance(pad_width, dict):
        given, pad_width = pad_width, [(0, 0)] * rank
        for axis, width in given.items():
            pad_width[axis] = _pairs(width, 1)[0]
    # One pair even for no axes, so that a bad width is noticed.
    widths = _pairs(on_host(pad_width), max(rank, 1))
    if not all(type(width) is int for pair in widths for width in pair):
        raise TypeError(f"pad_width must hold integers, not {pad_width!r}")
    if any(width < 0 for pair in widths for width in pair):
        raise ValueError(f"pad_width must not be negative, as in {pad_width!r}")
    return widths[:rank]


def _repeat_periods(lines: GPUArray, start: int, stop: int, mode: str, odd: bool) -> None:
    """Wraps or mirrors whole periods of what is filled, which at least doubles each round."""
    skip = int(mode == "reflect")  # its edge is not repeated
    period = stop - start - skip
    while start or stop < len(lines):
        reach = (stop - start - skip) // period * period
        left, right = min(reach, start), min(reach, len(lines) - stop)
        if mode == "wrap":
            before = lines[start + reach - left : start + reach]
            after = lines[stop - reach :][:right]
        else:
            before, after = lines[start + skip :][:left][::-1], lines[: stop - skip][::-1][:right]
        if odd:
            before, after = 2 * lines[start] - before, 2 * lines[stop - 1] - after
        lines[start - left : start], lines[stop : stop + right] = before, after
        start, stop = start - left, stop + right


def _statistic(inward: GPUArray, mode: str, length: Any) -> GPUArray:
    if length is not None and length < 0:
        raise ValueError(f"stat_length must not be negative, not {length}")
    value = _STATISTICS[mode](inward[: length and round(length)], 0)
    return _core.rint(value) if inward.dtype.kind in "iu" and value.dtype.kind == "f" else value


def _fill_borders(lines: GPUArray, start: int, stop: int, mode: str, values: Any) -> None:
    inside = lines[start:stop]
    sides = (lines[:start], inside), (lines[stop:][::-1], inside[::-1])
    for (border, inward), value in zip(sides, values, strict=True):
        if not border.size:
            continue
        # A NumPy scalar and not Python's, as in NumPy, where -1 thus fills unsigned types.
        end = value if isinstance(value, GPUArray) else np.array(value)[()]
        if mode == "constant":
            border[...] = end
        elif mode == "edge":
            border[...] = inward[:1]
        elif mode == "linear_ramp":
            border[...] = linspace(end, inward[0], len(border), False, dtype=lines.dtype)
        else:
            border[...] = _statistic(inward, mode, value)


def pad_each_axis(array: Any, pad_width: Any, mode: Any = "constant", **kwargs: Any) -> GPUArray:
    a = as_array(array)
    widths = width_pairs(pad_width, a.ndim)
    region = [slice(before, before + n) for (before, _), n in zip(widths, a.shape, strict=True)]
    shape = [n + sum(pair) for pair, n in zip(widths, a.shape, strict=True)]
    padded = (_core.zeros_like if callable(mode) else _core.empty_like)(a, order="A", shape=shape)
    padded[tuple(region)] = a
    if callable(mode):
        for axis in range(a.ndim):
            lines = moveaxis(padded, axis, -1)
            for position in np.ndindex(lines.shape[:-1]):
                mode(lines[position], tuple(widths[axis]), axis, kwargs)
        return padded
    if mode not in _OPTIONS:
        raise ValueError(f"mode {mode!r} is not supported; use one of {', '.join(_OPTIONS)}")
    keyword, default = _OPTIONS[mode]
    if unknown := set(kwargs) - {keyword}:
        raise ValueError(f"unsupported keyword arguments for mode {mode!r}: {unknown}")
    option = kwargs.get(keyword or "", default)
    values = _pairs(None if keyword == "reflect_type" else option, a.ndim)
    for axis, (span, extent) in enumerate(zip(list(region), a.shape, strict=True)):
        region[axis] = slice(None)
        if mode == "empty" or not any(widths[axis]):
            continue
        if not extent and mode != "constant":
            raise ValueError(
                f"can't extend empty axis {axis} using modes other than 'constant' or 'empty'"
            )
        lines = padded[tuple(region)].transpose(axis, *range(axis), *range(axis + 1, a.ndim))
        if mode not in ("wrap", "reflect", "symmetric"):
            _fill_borders(lines, span.start, span.stop, mode, values[axis])
        elif extent == 1:
            _fill_borders(lines, span.start, span.stop, "edge", values[axis])
        else:
            _repeat_periods(lines, span.start, span.stop, mode, odd=option == "odd")
    return padded
