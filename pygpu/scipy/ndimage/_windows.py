"""What the linear filters and the extrema share: placing a window, and running passes of one."""

import operator
from collections.abc import Callable
from functools import lru_cache, wraps
from typing import Any, TypeVar

import numpy as np
from numpy.lib.array_utils import normalize_axis_index

from pygpu._core import GPUArray, filter_in_passes
from pygpu.scipy.ndimage._arguments import check_mode, chosen_axes, delivered, for_each_axis
from pygpu.scipy.ndimage._footprints import footprint_from

Plan = TypeVar("Plan")
# A window along one axis: the axis, the taps (a number, or the bytes of float64 weights), how many
# of them come before the result's place, and the mode.
Pass = tuple[int, int | bytes, int, str]


def planned(make: Callable[..., Plan]) -> Callable[..., Plan]:
    """Remembers what a function makes of a filter's arguments, if they have a hash.

    Checking them takes longer than filtering a small image does.
    """
    cached = lru_cache(128, typed=True)(make)

    @wraps(make)
    def plan(*args: Any) -> Plan:
        try:
            return cached(*args)
        except TypeError:  # which is raised again if it is not about a hash
            pass
        return make(*args)

    return plan


def taps_before(taps: int, origin: Any, is_flipped: bool = False) -> int:
    """How far a window reaches back. A convolution's or a dilation's is flipped."""
    before = taps // 2 + operator.index(origin)
    if not 0 <= before < taps:
        raise ValueError(
            f"invalid origin {origin}: for a window of {taps} it must be from {-(taps // 2)} to "
            f"{(taps - 1) // 2}"
        )
    return taps - 1 - before if is_flipped else before


@planned
def placed(
    shape: tuple[int, ...], origin: Any, axes: Any, rank: int, is_flipped: bool, name: str
) -> tuple[tuple[int, ...], tuple[int, ...]]:
    """The shape over all axes of the window that has this name, and how far it reaches back."""
    box = footprint_from(np.ones(shape, bool), origin, chosen_axes(axes, rank), rank, name)
    reaches = zip(box.shape, box.origins, strict=True)
    return box.shape, tuple(taps_before(taps, shift, is_flipped) for taps, shift in reaches)


def one_mode(mode: Any) -> str:
    if not isinstance(mode, str):
        raise RuntimeError(
            f"a window that is not separable has one mode; pass a name in place of {mode!r}"
        )
    return mode


@planned
def box_pass(size: Any, axis: Any, mode: Any, origin: Any, rank: int) -> tuple[Pass]:
    axis, size = normalize_axis_index(axis, rank), operator.index(size)
    if size < 1:
        raise RuntimeError(f"incorrect filter size {size}; it must be at least 1")
    check_mode(mode)
    return ((axis, size, taps_before(size, origin), mode),)


@planned
def box_passes(
    size: Any, mode: Any, origin: Any, axes: Any, rank: int, is_flipped: bool
) -> tuple[Pass, ...]:
    axes = chosen_axes(axes, rank)
    sizes, modes, origins = (for_each_axis(each, len(axes)) for each in (size, mode, origin))
    return tuple(
        (axis, int(taps), taps_before(int(taps), shift, is_flipped), rule)
        for axis, taps, rule, shift in zip(axes, sizes, modes, origins, strict=True)
        if taps > 1
    )


def in_passes(
    image: GPUArray, reducer: str, passes: tuple[Pass, ...], target: Any, cval: Any
) -> Any:
    if passes:
        return filter_in_passes(image, reducer, passes, target, cval)
    return delivered(image.copy(), target)
