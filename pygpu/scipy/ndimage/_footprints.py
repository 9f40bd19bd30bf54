"""The elements around each place that a rank filter, a generic filter or an erosion looks at."""

import math
import operator
import warnings
from functools import cached_property, lru_cache
from typing import Any

import numpy as np

from pygpu.scipy._parameters import host_values
from pygpu.scipy.ndimage._arguments import chosen_axes, for_each_axis

MOST_FOOTPRINTS = 64  # that are remembered, with the tables that were made from them


class Footprint:
    """Some places of a box that has the image's axes, and reaches `before` back along each.

    Equal arguments give the same object, so it is a quick key for caches.
    """

    def __init__(self, shape: tuple[int, ...], origins: tuple[int, ...], truths: bytes | None):
        self.shape, self.origins = shape, origins
        self.before = tuple(n // 2 + origin for n, origin in zip(shape, origins, strict=True))
        self.has_centre = all(0 <= b < n for b, n in zip(self.before, shape, strict=True))
        self.mask = np.broadcast_to(True, shape)
        self.count = math.prod(shape)
        self.packed = None  # a bit for each place, unless it has them all
        if truths is not None and 0 in truths:
            self.mask = np.frombuffer(truths, bool).reshape(shape)
            self.count = int(np.count_nonzero(self.mask))
            self.packed = np.packbits(self.mask, bitorder="little").tobytes()

    @cached_property
    def offsets(self) -> np.ndarray:
        """A row for each place, in C order: its distance from the centre along each axis."""
        return np.argwhere(self.mask) - np.array(self.before, np.intp)


@lru_cache(MOST_FOOTPRINTS)
def _placed(
    shape: tuple[Any, ...],
    origins: tuple[Any, ...],
    truths: bytes | None,
    axes: tuple[int, ...],
    rank: int,
    name: str,
) -> Footprint:
    shape, origins = tuple(map(operator.index, shape)), tuple(map(operator.index, origins))
    if len(shape) != len(axes):
        raise RuntimeError(
            f"{name}.ndim ({len(shape)}) must match len(axes) ({len(axes)}); give it one axis for "
            "each that is filtered"
        )
    if min(shape, default=1) < 1:
        error = ValueError if min(shape) < 0 else RuntimeError
        raise error(f"the {name} must not be empty, but its shape is {shape}")
    if len(axes) < rank:  # as in SciPy, only the origins follow the order of `axes`
        sizes = dict(zip(sorted(axes), shape, strict=True))
        shifts = dict(zip(axes, origins, strict=True))
        shape = tuple(sizes.get(axis, 1) for axis in range(rank))
        origins = tuple(shifts.get(axis, 0) for axis in range(rank))
    return Footprint(shape, origins, truths)


def footprint_from(
    mask: Any, origin: Any, axes: tuple[int, ...], rank: int, name: str
) -> Footprint:
    """From an array of truths over these axes, whose parameter has this name."""
    mask = host_values(mask).astype(bool, copy=False)
    return _placed(mask.shape, for_each_axis(origin, len(axes)), mask.tobytes(), axes, rank, name)


@lru_cache(MOST_FOOTPRINTS)
def _cube(size: int, rank: int) -> Footprint:
    return _placed((size,) * rank, (0,) * rank, None, tuple(range(rank)), rank, "footprint")


def filter_footprint(
    size: Any, footprint: Any, origin: Any, axes: Any, rank: int, stacklevel: int = 3
) -> Footprint:
    """From a filter's arguments of these names, for an image of this rank."""
    if type(size) is type(origin) is int and not origin and footprint is None and axes is None:
        return _cube(size, rank)
    axes = chosen_axes(axes, rank)
    if footprint is not None:
        if size is not None:
            warnings.warn("ignoring size, as a footprint is given too", stacklevel=stacklevel)
        window = footprint_from(footprint, origin, axes, rank, "footprint")
    elif size is not None:
        shape, origins = for_each_axis(size, len(axes)), for_each_axis(origin, len(axes))
        window = _placed(shape, origins, None, axes, rank, "footprint")
    else:
        raise RuntimeError("the filter has no window; pass a size or a footprint")
    if not window.has_centre:
        raise ValueError(
            f"invalid origin {origin!r}: it must lie within the window of shape {window.shape}"
        )
    return window
