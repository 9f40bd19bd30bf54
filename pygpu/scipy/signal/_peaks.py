"""Peaks of a signal, their prominences and widths, and relative extrema.

No thread steps through many samples: the searches from a peak go over a pyramid of minima and
maxima (src/engine/peaks/peaks.h). Where a result has two rows, the first is for the left side.
"""

import math
import warnings
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from pygpu import _core
from pygpu._base.arguments import along, on_host, with_axis
from pygpu._core import GPUArray, as_array
from pygpu._numpy.counting import flatnonzero, nonzero

__all__ = [
    "argrelextrema", "argrelmax", "argrelmin", "find_peaks", "peak_prominences", "peak_widths",
]  # fmt: skip


class _Signal:
    """Samples and their pyramid. SciPy's float64 values are exactly these, even in float32."""

    def __init__(self, x: Any) -> None:
        x = as_array(x)
        if x.ndim != 1:
            raise ValueError(f"`x` must be a 1-D array, but has shape {x.shape}")
        self.x = x.astype("f" if x.dtype.char in "?bBhHef" else "d", "C", copy=False)
        self.pyramid = _core.pyramid(self.x)
        self.walk = partial(_core.walk, self.x, self.pyramid)

    def at(self, positions: GPUArray) -> GPUArray:
        return _taken(self.x, positions).astype(np.float64, copy=False)


def _taken(vector: GPUArray, positions: GPUArray) -> GPUArray:
    """vector[positions], where they are known to be in range."""
    return _core.gather(vector, positions * vector.strides[0])


def _sides(device: Any) -> GPUArray:
    """A column of -1 and 1."""
    return _core.iota((2, 1), (2, 0), -1, device)


def _reach(wlen: Any) -> int | None:
    """How far from a peak its bases may be."""
    if wlen is None:
        return None
    if not (wlen := on_host(wlen)) > 1:
        raise ValueError(f"`wlen` must be larger than 1, was {wlen}")
    return math.ceil(min(wlen, 2**62)) // 2


def _prominences(signal: _Signal, peaks: GPUArray, reach: int | None) -> tuple[GPUArray, ...]:
    limits = None if reach is None else peaks + reach * _sides(peaks.device)
    left, right = signal.walk("base", peaks, limits)
    return signal.at(peaks) - _core.maximum(signal.at(left), signal.at(right)), left, right


def _widths(
    signal: _Signal, peaks: GPUArray, rel_height: Any, prominences: GPUArray, *bases: GPUArray
) -> tuple[GPUArray, ...]:
    if (rel_height := float(rel_height)) < 0:
        raise ValueError(f"`rel_height` must be greater or equal to 0.0, not {rel_height}")
    heights = signal.at(peaks) - prominences * rel_height
    crossings = []
    for side, end in zip(
        (-1, 1), signal.walk("crossing", peaks, _core.stack(bases), heights), strict=True
    ):
        outer = signal.at(end)
        inner = signal.at((end - side).clip(0, signal.x.size - 1))
        between = end - side * ((heights - outer) / (inner - outer))
        crossings.append(_core.where((outer < heights) & (inner != outer), between, end))
        del between
    return crossings[1] - crossings[0], heights, *crossings


def _warn_of_zeros(values: GPUArray, name: str) -> None:
    if values.size and not values.all():
        warnings.warn(f"some peaks have a {name} of 0", RuntimeWarning, stacklevel=3)


def _checked_peaks(peaks: Any, x: GPUArray) -> GPUArray:
    peaks = as_array(peaks, x.device)
    if peaks.size and not np.can_cast(peaks.dtype, np.int64):
        raise TypeError(f"cannot safely cast `peaks` from {peaks.dtype} to int64")
    if peaks.size and peaks.ndim != 1:
        raise ValueError(f"`peaks` must be a 1-D array, but has shape {peaks.shape}")
    peaks = peaks.astype(np.int64, copy=False).reshape(-1)
    if (is_outside := (peaks < 0) | (peaks >= x.size)).any():
        raise ValueError(
            f"peak {int(peaks[is_outside][0])} is not a valid index for `x` of {x.size} samples"
        )
    return peaks


def _checked_prominences(data: Any, peaks: GPUArray, length: int) -> tuple[GPUArray, ...]:
    prominences, left, right = (as_array(part, peaks.device) for part in data)
    if not peaks.shape == prominences.shape == left.shape == right.shape:
        raise ValueError(
            f"arrays in `prominence_data` must have the same shape as `peaks`, {peaks.shape}"
        )
    if left.dtype.kind not in "iu" or right.dtype.kind not in "iu":
        raise ValueError(f"bases must be integers, not {left.dtype} and {right.dtype}")
    if (is_wrong := (left < 0) | (left > peaks) | (right < peaks) | (right >= length)).any():
        raise ValueError(
            f"prominence data is invalid for peak {int(peaks[is_wrong][0])}; "
            "its bases must be on either side of it, within `x`"
        )
    return prominences.astype(np.float64), left.astype(np.int64), right.astype(np.int64)


def peak_prominences(x: Any, peaks: Any, wlen: Any = None) -> tuple[GPUArray, ...]:
    """How far each peak rises above the higher of its two bases, and where those are."""
    signal = _Signal(x)
    result = _prominences(signal, _checked_peaks(peaks, signal.x), _reach(wlen))
    _warn_of_zeros(result[0], "prominence")
    return result


def peak_widths(
    x: Any, peaks: Any, rel_height: Any = 0.5, prominence_data: Any = None, wlen: Any = None
) -> tuple[GPUArray, ...]:
    """Each peak's width, the height at which it is measured, and its left and right ends."""
    signal = _Signal(x)
    peaks = _checked_peaks(peaks, signal.x)
    if prominence_data is None:
        prominence_data = _prominences(signal, peaks, _reach(wlen))
        _warn_of_zeros(prominence_data[0], "prominence")
    else:
        prominence_data = _checked_prominences(prominence_data, peaks, signal.x.size)
    result = _widths(signal, peaks, rel_height, *prominence_data)
    _warn_of_zeros(result[0], "width")
    return result


def _spaced(peaks: GPUArray, heights: GPUArray, distance: int) -> GPUArray:
    """Which peaks remain if each, from the highest down, removes those nearer than `distance`.

    A peak that is the highest in its reach remains. So does the highest just beyond the reach of
    one that remains, unless a higher one further on reaches it. Such chains may cross the whole
    signal, as on a trend, so they are followed by jumps that double. What is left out of reach
    between two chains is so narrow that its highest peak removes the rest.
    """
    count, sides = peaks.size, _sides(peaks.device)
    highest = partial(_Signal(heights).walk, "highest")
    numbers = _core.iota(count, 1, 0, peaks.device)
    # The first and last peak within reach of each, and the highest on each side.
    ends = peaks + _core.where(sides < 0, 1 - distance, distance)
    reach = _core.search_sorted(peaks, ends, np.int64, False) - (sides > 0)
    best = highest(numbers, reach)
    remains = (best[0] == numbers) & (best[1] == numbers)

    def follow(table: GPUArray, links: GPUArray) -> GPUArray:
        """Each row's entries in the same row of a table. A link out of range gives -1."""
        is_link = (links >= 0) & (links < count)
        offsets = links * table.strides[1] + (sides > 0) * table.strides[0]
        return _core.where(
            is_link, _core.gather(table, _core.where(is_link, offsets, _core.NOWHERE)), -1
        )

    def keep(chosen: GPUArray, where: GPUArray) -> None:
        _core.scatter(remains, _core.where(where, chosen, _core.NOWHERE), True)

    jumps = follow(best, reach + sides)
    is_new = ~_taken(remains, _core.maximum(jumps, 0))
    jumps = _core.where(is_new & (follow(best, jumps) == jumps), jumps, -1)
    del ends, best, is_new
    # Each round doubles how far every chain has been marked.
    while (goes_on := remains & (jumps >= 0)).any():
        keep(jumps, goes_on)
        jumps = follow(jumps, jumps)
    kept = flatnonzero(remains)
    first, last = _taken(reach[1], kept[:-1]) + 1, _taken(reach[0], kept[1:]) - 1
    keep(highest(first, _core.stack([first, last]))[1], first <= last)
    return remains


def _bounds(condition: Any, x: GPUArray) -> list[Any]:
    """The least and the greatest value that a condition allows: None, a number or an array."""
    is_pair = bool(np.iterable(condition)) and len(condition) == 2
    bounds = list(condition) if is_pair else [condition, None]
    for i, bound in enumerate(bounds):
        if bound is not None and not np.isscalar(bound):
            bounds[i] = bound = as_array(bound, x.device)
            if bound.ndim and bound.shape != x.shape:
                raise ValueError(
                    f"array size of {('lower', 'upper')[i]} interval border must match x: "
                    f"its shape is {bound.shape}, not {x.shape}"
                )
    return bounds


def _meets(condition: Any, x: GPUArray, peaks: GPUArray | None, least: Any, most: Any) -> Any:
    """Whether values are within a condition's bounds. They are of the peaks, or of all samples."""
    low, high = (
        _taken(bound, peaks) if peaks is not None and getattr(bound, "shape", None) else bound
        for bound in _bounds(condition, x)
    )
    return (low is None or least >= low) & (high is None or most <= high)


def _candidates(signal: _Signal, height: Any, threshold: Any) -> GPUArray:
    """The peaks that meet the conditions which can be tested on every sample, as they are found."""
    x = signal.x
    marks = _core.mark_peaks(x, signal.pyramid)
    if height is not None:
        level = x.astype(np.float64, copy=False)
        marks = marks & _meets(height, x, None, level, level)
        del level
    if threshold is not None:
        left, right = (x.astype(np.float64, copy=False) - _core.roll(x, side) for side in (1, -1))
        marks = marks & _meets(
            threshold, x, None, _core.minimum(left, right), _core.maximum(left, right)
        )
        del left, right
    return flatnonzero(marks)


def find_peaks(
    x: Any, height: Any = None, threshold: Any = None, distance: Any = None,
    prominence: Any = None, width: Any = None, wlen: Any = None, rel_height: Any = 0.5,
    plateau_size: Any = None,
) -> tuple[GPUArray, dict[str, GPUArray]]:  # fmt: skip
    """The indices of the local maxima that meet all the conditions, and their properties.

    Of two peaks of equal height that are nearer than `distance`, the later has precedence.
    """
    signal = _Signal(x)
    if distance is not None and not (distance := on_host(distance)) >= 1:
        raise ValueError(f"`distance` must be greater or equal to 1, not {distance}")
    peaks = _candidates(signal, height, threshold)
    found: dict[str, GPUArray] = {}

    def select(mask: Any) -> None:
        nonlocal peaks
        if mask is not True and peaks.size and (chosen := flatnonzero(mask)).size < peaks.size:
            peaks = _taken(peaks, chosen)
            found.update({name: _taken(values, chosen) for name, values in found.items()})

    def require(condition: Any, name: str) -> None:
        if condition is not None:
            select(_meets(condition, signal.x, peaks, found[name], found[name]))

    if plateau_size is not None:
        left, right = signal.walk("edge", peaks)
        found.update(plateau_sizes=right - left + 1, left_edges=left, right_edges=right)
        require(plateau_size, "plateau_sizes")
    if distance is not None and distance > 2 and peaks.size > 1:  # no two peaks are neighbours
        select(_spaced(peaks, _taken(signal.x, peaks), math.ceil(min(distance, signal.x.size))))
    if height is not None:
        found["peak_heights"] = signal.at(peaks)
    if threshold is not None:
        found["left_thresholds"] = signal.at(peaks) - signal.at(peaks - 1)
        found["right_thresholds"] = signal.at(peaks) - signal.at(peaks + 1)
    if prominence is not None or width is not None:
        names = "prominences", "left_bases", "right_bases"
        found.update(zip(names, _prominences(signal, peaks, _reach(wlen)), strict=True))
        if wlen is not None:  # without it, there is a lower sample on each side
            _warn_of_zeros(found["prominences"], "prominence")
        require(prominence, "prominences")
    if width is not None:
        widths = _widths(signal, peaks, rel_height, *(found[name] for name in names))
        found.update(zip(("widths", "width_heights", "left_ips", "right_ips"), widths, strict=True))
        _warn_of_zeros(found["widths"], "width")
        require(width, "widths")
    return peaks, found


# For these comparisons, only the greatest or the least of the neighbours counts.
_HARDEST = {
    comparison: hardest
    for hardest, names in (
        (_core.maximum, ("greater", "greater_equal")),
        (_core.minimum, ("less", "less_equal")),
    )
    for name in names
    for comparison in (getattr(np, name), getattr(_core, name))
}


def argrelextrema(
    data: Any, comparator: Callable[..., Any], axis: int = 0, order: Any = 1, mode: str = "clip"
) -> tuple[GPUArray, ...]:
    """The indices of the elements for which `comparator` holds against `order` on each side."""
    if int(order) != order or order < 1:
        raise ValueError(f"order must be an int >= 1, not {order}")
    if mode not in ("clip", "wrap", "raise"):
        raise ValueError(f"mode must be 'clip', 'wrap' or 'raise', not {mode!r}")
    data, axis = with_axis(data, axis, strict=True)
    if not data.size:
        return nonzero(data)
    if mode == "raise":
        raise IndexError("the last element's neighbour is out of bounds; use 'clip' or 'wrap'")
    length = data.shape[axis]
    order = min(int(order), length)
    margins = [(order * (i == axis),) * 2 for i in range(data.ndim)]
    others = _core.pad(data, margins, "edge" if mode == "clip" else "wrap")
    span = 1  # each of `others` stands for so many elements, from its own on
    while comparator in _HARDEST and span < order:
        step = min(span, order - span)
        others = _HARDEST[comparator](
            others[along(axis, slice(-step))], others[along(axis, slice(step, None))]
        )
        span += step
    holds: Any = True
    for offset in range(0, order, span):
        for start in (offset, order + 1 + offset):
            holds = holds & comparator(data, others[along(axis, slice(start, start + length))])
    del others
    return nonzero(holds)


def argrelmax(data: Any, axis: int = 0, order: Any = 1, mode: str = "clip") -> tuple[GPUArray, ...]:
    """The indices of the elements that are greater than `order` others on each side."""
    return argrelextrema(data, _core.greater, axis, order, mode)


def argrelmin(data: Any, axis: int = 0, order: Any = 1, mode: str = "clip") -> tuple[GPUArray, ...]:
    """The indices of the elements that are less than `order` others on each side."""
    return argrelextrema(data, _core.less, axis, order, mode)
