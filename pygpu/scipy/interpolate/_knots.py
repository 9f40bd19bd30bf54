"""The points at which data is given, and the search for the two between which a query lies."""

import math
from collections import OrderedDict
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from pygpu import _core
from pygpu._core import GPUArray, as_array
from pygpu.scipy._parameters import MOST_ARRAYS, MOST_BYTES, host_values


class Spacing(NamedTuple):
    """What the host needs to know of a vector of knots. A NaN among them makes the steps NaN."""

    first: float
    last: float
    least_step: float
    greatest_step: float
    is_even: bool  # each knot is within a quarter of a step of where linspace would put it


_spacings: OrderedDict[tuple[int, np.dtype[Any]], Spacing] = OrderedDict()


def _measure(x: Any, positions: Any) -> Spacing:
    """For a NumPy array or a device array of float64, and its indices."""
    first, last = float(x[0]), float(x[-1])
    if len(x) == 1:
        return Spacing(first, last, math.inf, -math.inf, False)
    with np.errstate(all="ignore"):
        steps, step = x[1:] - x[:-1], (last - first) / (len(x) - 1)
        drift = abs(x - first - step * positions).max()
    least, greatest = steps.min(), steps.max()
    is_even = 1e-300 < abs(step) < 1e300 and float(drift) < abs(step) / 4
    return Spacing(first, last, float(least), float(greatest), is_even)


@lru_cache(16)
def _measure_bytes(data: bytes) -> Spacing:
    x = np.frombuffer(data)
    return _measure(x, np.arange(len(x)))


def _remember(x: GPUArray, spacing: Spacing) -> None:
    if version := _core.contents_version(x):
        _spacings[version, x.dtype] = spacing
        if len(_spacings) > MOST_ARRAYS:
            _spacings.popitem(last=False)


def spacing_of(x: Any) -> Spacing:
    """Of a vector that is not empty. One on the device is waited for only if it has changed."""
    is_on_device = isinstance(x, GPUArray)
    if is_on_device and (known := _spacings.get((_core.contents_version(x), x.dtype))):
        return known
    if 8 * len(x) <= MOST_BYTES:
        spacing = _measure_bytes(host_values(x).astype(float, copy=False).tobytes())
    else:
        spacing = _measure(x.astype(float, copy=False), _core.iota(x.shape, (1,), 0, x.device))
    if is_on_device:
        _remember(x, spacing)
    return spacing


def as_knots(x: Any, name: str, device: Any, dtype: Any = float) -> GPUArray:
    """A copy of a vector on the device, with its spacing known. A dtype of None keeps its own."""
    given = np.asarray(x) if isinstance(x, np.ndarray | list | tuple | range) else as_array(x)
    if given.ndim != 1 or not given.size:
        raise ValueError(f"{name} must be 1-dimensional and not empty, not of shape {given.shape}")
    if given.dtype.kind == "c":
        raise ValueError(f"{name} must contain real values, not {given.dtype}")
    knots = as_array(given, device).astype(dtype or given.dtype)
    _remember(knots, spacing_of(given if 8 * len(given) <= MOST_BYTES else knots))
    return knots


def knot_at(knots: GPUArray, index: GPUArray) -> GPUArray:
    """knots[index], for indices that need no check."""
    return _core.gather(knots, index * knots.strides[0])


def clipped(index: GPUArray, highest: int) -> GPUArray:
    return _core.minimum(_core.maximum(index, 0), highest)


def latest_knot(knots: GPUArray, queries: GPUArray, excludes_equal: bool = False) -> GPUArray:
    """The index of the last knot that each query has reached, or -1. NaN has reached them all.

    The knots rise or fall. Even ones need no search, so the work fuses with what follows.
    """
    first, last, _, _, is_even = spacing_of(knots)
    if is_even:
        top = len(knots) - 1
        place = (queries.astype(float, copy=False) - first) * (top / (last - first))
        nearest = _core.rint(_core.fmax(_core.fmin(place, top), 0)).astype(np.intp)
        knot = knot_at(knots, nearest)
        low, high = (knot, queries) if last < first else (queries, knot)
        return nearest - (low <= high if excludes_equal else low < high)
    if last < first:
        knots, queries = -knots, -queries
    common = np.promote_types(knots.dtype, queries.dtype)
    return _core.search_sorted(knots, queries, common, not excludes_equal) - 1


def interval_of(knots: GPUArray, queries: GPUArray) -> GPUArray:
    """The index of the knot that starts each query's interval. The outer ones reach for ever."""
    return clipped(latest_knot(knots, queries), max(len(knots) - 2, 0))
