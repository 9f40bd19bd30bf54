"""Rank filters. src/engine/ranks/ranks.h describes the two methods."""

import math
import operator
from collections.abc import Callable
from functools import lru_cache
from typing import Any

import numpy as np

from pygpu import _core
from pygpu._core import GPUArray
from pygpu.scipy.ndimage._arguments import (
    as_element,
    as_real_image,
    chosen_axes,
    delivered,
    destination,
    dtype_of,
    for_each_axis,
)
from pygpu.scipy.ndimage._extrema import extremum
from pygpu.scipy.ndimage._footprints import MOST_FOOTPRINTS, Footprint, filter_footprint
from pygpu.scipy.ndimage._windows import one_mode

__all__ = ["median_filter", "percentile_filter", "rank_filter"]

_WORD = 32
_MOST_GROWTH = 0.75  # of the image, when its lines are extended
_FEW_ELEMENTS = 1 << 13  # that extending may add in any case
_MANY_WORDS = 1 << 12  # so slow that saving memory is no reason to choose them


def _lines_axis(window: Footprint, shape: tuple[int, ...]) -> int | None:
    """The axis that cuts the window into fewest words, if the planes along it are not too large.

    With None they take no more memory than the image, but each element of the window is a word.
    """
    size, box = math.prod(shape), math.prod(window.shape)
    room = max(_MOST_GROWTH * size, _FEW_ELEMENTS)
    choices: list[tuple[int, bool, int | None]] = [(box, False, None)]
    for axis, (width, extent) in enumerate(zip(window.shape, shape, strict=True)):
        words = box // width * -(-width // _WORD)
        choices.append((words, size * (width - 1) > extent * room, axis))
    choices.reverse()  # of equals, the axis that is fastest in memory
    return min(choices, key=lambda each: (each[0] > _MANY_WORDS, each[1], each[0]))[2]


@lru_cache(MOST_FOOTPRINTS)
def _words(window: Footprint, axis: int | None, device: Any) -> GPUArray:
    """The table of the window's words that are not empty: their bits, then their offsets."""
    lines = window.mask[..., None] if axis is None else np.moveaxis(window.mask, axis, -1)
    lines = np.pad(lines, [(0, 0)] * (lines.ndim - 1) + [(0, -lines.shape[-1] % _WORD)])
    words = np.ascontiguousarray(np.packbits(lines, -1, bitorder="little")).view("<i4")
    *places, along = np.nonzero(words)
    before = list(window.before)
    if axis is not None:
        places.insert(axis, _WORD * along)
        before[axis] = 0
    offsets = [place - back for place, back in zip(places, before, strict=True)]
    return _core.to_gpu(np.array([words[words != 0], *offsets], np.int32), device=device)


def _by_planes(
    image: GPUArray, target: Any, window: Footprint, rank: int, mode: str, fill: Any
) -> Any:
    axis = _lines_axis(window, image.shape)
    words = _words(window, axis, image.device)
    arguments = window.shape, window.before, window.count, rank, mode, fill, words, axis
    if axis is None or image.size * (window.shape[axis] - 1) <= image.shape[axis] * max(
        image.size, _FEW_ELEMENTS, window.count
    ):
        return _core.rank_by_planes(image, target, *arguments)
    # Lines that are far shorter than the window grow too much, so they go a slab at a time.
    across = max(range(image.ndim), key=lambda each: image.shape[each] / window.shape[each])
    extent, halo = image.shape[across], window.shape[across] - 1
    # A slab has a copy, a result and planes, which together may be as large as the image.
    room = extent * image.shape[axis] // (3 * image.shape[axis] + window.shape[axis])
    step = max(room - 2 * halo, halo + 1)
    if step + 2 * halo >= extent:  # the image is hardly larger than the window
        return _core.rank_by_planes(image, target, *arguments)
    result, skipped = _core.empty_like(image, order="C"), (slice(None),) * across
    for start in range(0, extent, step):
        stop = min(start + step, extent)
        first, last = start - halo, stop + halo
        if mode in ("wrap", "grid-wrap"):
            slab = image.take(_core.iota(last - first, [1], first, image.device) % extent, across)
        else:  # the mode continues the slab where it ends with the image
            first = max(first, 0)
            slab = image[*skipped, first:last]
        slab = _core.rank_by_planes(slab, image.dtype, *arguments)
        result[*skipped, start:stop] = slab[*skipped, start - first : stop - first]
        _core.flush()  # which frees this slab before the next takes its memory
    return delivered(result, target)


def _extreme(
    image: GPUArray, reducer: str, window: Footprint, output: Any, mode: Any, cval: Any, axes: Any
) -> Any:
    """The first or the last rank, for which each axis may have a mode of its own."""
    if not isinstance(mode, str):
        given = chosen_axes(axes, image.ndim)
        modes = dict(zip(given, for_each_axis(mode, len(given)), strict=True))
        mode = tuple(modes.get(axis, "constant") for axis in range(image.ndim))
    size, mask = (None, window.mask) if window.packed else (window.shape, None)
    return extremum(reducer, image, size, mask, None, output, mode, cval, window.origins, None)


def _filtered(
    input: Any,
    rank_among: Callable[[int], int],
    size: Any,
    footprint: Any,
    output: Any,
    mode: Any,
    cval: Any,
    origin: Any,
    axes: Any,
) -> Any:
    image = as_real_image(input)
    window = filter_footprint(size, footprint, origin, axes, image.ndim, stacklevel=4)
    rank = rank_among(window.count)
    if not -window.count <= rank < window.count:
        raise RuntimeError(f"rank {rank} is out of range for a window of {window.count} elements")
    rank %= window.count
    if image.ndim and rank in (0, window.count - 1):
        return _extreme(image, "maximum" if rank else "minimum", window, output, mode, cval, axes)
    dtype = image.dtype
    target = destination(output, dtype, image.shape)
    fill = as_element(cval, dtype) if cval else 0
    is_direct = dtype_of(target) == dtype
    output, mode = target if is_direct else dtype, one_mode(mode)
    result = _core.rank_by_network(
        image, output, window.shape, window.before, window.count, rank, mode, fill, window.packed
    )
    if result is None:
        result = _by_planes(image, output, window, rank, mode, fill)
    return result if is_direct else delivered(result, target)


def rank_filter(
    input: Any,
    rank: int,
    size: Any = None,
    footprint: Any = None,
    output: Any = None,
    mode: str = "reflect",
    cval: float = 0.0,
    origin: Any = 0,
    *,
    axes: Any = None,
) -> GPUArray:
    """The element of each window that has this rank, from 0 for the least.

    NaN ranks last, but the first and last ranks are `minimum_filter` and `maximum_filter`.
    """
    rank = operator.index(rank)
    return _filtered(input, lambda _: rank, size, footprint, output, mode, cval, origin, axes)


def _middle(count: int) -> int:
    return count // 2


def median_filter(
    input: Any,
    size: Any = None,
    footprint: Any = None,
    output: Any = None,
    mode: str = "reflect",
    cval: float = 0.0,
    origin: Any = 0,
    *,
    axes: Any = None,
) -> GPUArray:
    """The middle element of each window, or the higher of the middle two. NaN ranks last."""
    return _filtered(input, _middle, size, footprint, output, mode, cval, origin, axes)


def percentile_filter(
    input: Any,
    percentile: float,
    size: Any = None,
    footprint: Any = None,
    output: Any = None,
    mode: str = "reflect",
    cval: float = 0.0,
    origin: Any = 0,
    *,
    axes: Any = None,
) -> GPUArray:
    """The element at a percentile of each window. A negative one counts down from 100."""

    def rank_among(count: int) -> int:
        share = float(percentile)
        if not -100 <= share <= 100:
            raise RuntimeError(f"invalid percentile {share}; it must be from -100 to 100")
        return min(int(count * (share + 100 if share < 0 else share) / 100), count - 1)

    return _filtered(input, rank_among, size, footprint, output, mode, cval, origin, axes)
