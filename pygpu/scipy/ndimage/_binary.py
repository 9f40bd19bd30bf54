"""Binary morphology. src/engine/binary/binary.h describes bitmaps, margins and runs."""

import math
import operator
from functools import lru_cache
from itertools import pairwise
from typing import Any

import numpy as np

from pygpu import _core
from pygpu._base.arguments import on_host
from pygpu._core import GPUArray, as_array
from pygpu.scipy._parameters import host_values, known_upload
from pygpu.scipy.ndimage._arguments import (
    as_real_image,
    chosen_axes,
    delivered,
    destination,
    dtype_of,
    for_each_axis,
)
from pygpu.scipy.ndimage._footprints import MOST_FOOTPRINTS, Footprint, footprint_from
from pygpu.scipy.ndimage._labels import components

__all__ = [
    "binary_closing",
    "binary_dilation",
    "binary_erosion",
    "binary_fill_holes",
    "binary_hit_or_miss",
    "binary_opening",
    "binary_propagation",
    "generate_binary_structure",
    "iterate_structure",
]

_BOOL = np.dtype(bool)
_WORD = 32
_FIRST_BATCH, _LONGEST_BATCH = 16, 256  # of the steps between two looks at whether any is needed

Layout = tuple[tuple[int, ...], tuple[int, ...], int, GPUArray]
# What an operation does, in the stages of the primitive: erode, dilate, and erode again.
Stages = tuple[int, int, int]
_EROSION, _DILATION, _OPENING, _CLOSING = (1, 0, 0), (0, 1, 0), (1, 1, 0), (0, 1, 1)


@lru_cache(MOST_FOOTPRINTS)
def _neighbours(rank: int, connectivity: int) -> np.ndarray:
    steps = np.abs(np.indices((3,) * rank) - 1).sum(axis=0)
    return np.asarray(steps <= connectivity)


def generate_binary_structure(rank: int, connectivity: int) -> GPUArray:
    """The 3 by 3 by ... structure of the neighbours that differ along up to `connectivity` axes."""
    return known_upload(_neighbours(max(operator.index(rank), 0), max(on_host(connectivity), 1)))


def iterate_structure(structure: Any, iterations: int, origin: Any = None) -> Any:
    """The structure that does several steps of this one at once, and its origin if given one."""
    if iterations < 2:
        return as_array(structure).copy()
    seed = host_values(structure) != 0
    more = operator.index(iterations) - 1
    margins = [(more * (n // 2), more * ((n - 1) // 2)) for n in seed.shape]
    device = structure.device if isinstance(structure, GPUArray) else None
    grown = binary_dilation(as_array(np.pad(seed, margins), device), seed, more)
    if origin is None:
        return grown
    return grown, [iterations * each for each in for_each_axis(origin, seed.ndim)]


def _structure(structure: Any, origin: Any, axes: Any, rank: int) -> Footprint:
    axes = chosen_axes(axes, rank)
    if structure is None:
        structure = _neighbours(len(axes), 1)
    footprint = footprint_from(structure, origin, axes, rank, "structure")
    if not footprint.has_centre:
        raise IndexError(
            f"invalid origin {origin!r}: it is outside the structure of shape {footprint.shape}"
        )
    return footprint


def _runs(distances: np.ndarray, sign: int) -> np.ndarray:
    """The table of the runs that cover these distances, the shortest first."""
    distances = np.unique(distances)
    firsts = np.flatnonzero(np.diff(distances, prepend=distances[:1] - 2) != 1)
    lengths = np.diff(firsts, append=distances.size)
    # A long run becomes whole words, the last of which overlaps the one before.
    pieces = -(-lengths // _WORD)
    numbers = np.arange(pieces.sum()) - np.repeat(pieces.cumsum() - pieces, pieces)
    starts, lengths = np.repeat(distances[firsts], pieces), np.repeat(lengths, pieces)
    starts += np.minimum(_WORD * numbers, np.maximum(lengths - _WORD, 0))
    lengths = np.minimum(lengths, _WORD)
    table = np.array([starts // _WORD, starts % _WORD + _WORD * sign * lengths], np.int32)
    return table[:, np.argsort(lengths, kind="stable")]


@lru_cache(MOST_FOOTPRINTS)
def _layout(
    shape: tuple[int, ...], device: Any, hits: Footprint, misses: Footprint | None = None
) -> Layout:
    """The extents, pitches, reach and table with which the primitive erodes by `hits`.

    The elements at `misses` have to be false.
    """
    limits = np.array(shape, np.intp)  # anything further away is just as far outside
    offsets = [np.clip(each.offsets, -limits, limits) for each in (hits, misses) if each]
    margins = np.abs(np.concatenate(offsets)).max(axis=0, initial=0).tolist()
    # An axis without a margin merges into the one before. The guard is the first axis's margin.
    starts = [0, *(axis for axis, margin in enumerate(margins) if axis and margin)]
    extents: list[int] = []
    pitches: list[int] = []
    strides = np.zeros(len(shape), np.int64)
    for start, end in reversed(list(pairwise([*starts, len(shape)]))):
        for axis in range(start, end):
            strides[axis] = math.prod(shape[axis + 1 : end]) * math.prod(pitches)
        extent = pitch = math.prod(shape[start:end])
        if start:
            pitch += margins[start] * math.prod(shape[start + 1 : end])
        if not pitches and pitch > 4 * _WORD:  # rows of whole words are packed sooner
            pitch += -pitch % _WORD
        extents, pitches = [extent, *extents], [pitch, *pitches]
    runs = [_runs(each @ strides, sign) for each, sign in zip(offsets, (1, -1), strict=False)]
    table = _core.to_gpu(np.hstack(runs).copy("C"), device=device)
    return tuple(extents), tuple(pitches), int(strides @ margins), table


def _truths(image: GPUArray) -> GPUArray:
    return image if image.itemsize == 1 else image != 0


def _mask_for(mask: Any, image: GPUArray) -> GPUArray | None:
    if mask is None:
        return None
    mask = as_real_image(as_array(mask, image.device))
    if mask.shape != image.shape:
        raise RuntimeError(f"the mask has shape {mask.shape}; it needs the input's, {image.shape}")
    return _truths(mask)


def _target_for(output: Any, image: GPUArray) -> Any:
    """As in SciPy, a dtype is ignored."""
    if not isinstance(output, GPUArray | np.ndarray):
        return _BOOL
    if output.dtype.kind == "c":
        raise TypeError(f"complex output type {output.dtype} is not supported; use bool")
    return destination(output, _BOOL, image.shape)


def _stepped(
    image: GPUArray,
    layout: Layout,
    steps: Stages,
    mask: GPUArray | None,
    border: bool,
    target: Any = _BOOL,
) -> Any:
    if target is _BOOL or dtype_of(target).itemsize == 1:
        return _core.morph(image, target, *layout, steps, border, mask)
    return delivered(_core.morph(image, _BOOL, *layout, steps, border, mask), target)


def _times(stages: Stages, count: int) -> Stages:
    return stages[0] * count, stages[1] * count, stages[2] * count


def _until_stable(
    image: GPUArray,
    layout: Layout,
    stage: Stages,
    mask: GPUArray | None,
    border: bool,
    limit: float,
) -> GPUArray:
    """Takes up to `limit` steps, in ever longer batches, with one wait after each batch."""
    batch = _FIRST_BATCH
    while limit > batch:
        earlier = _stepped(image, layout, _times(stage, batch - 1), mask, border)
        later = _stepped(earlier, layout, stage, mask, border)
        if not (later != earlier).any():
            return later
        if limit == math.inf and batch == _LONGEST_BATCH and not (later != image).any():
            raise RuntimeError(
                "the result never stops changing, as the structure lacks its centre; give a "
                "positive number of iterations"
            )
        image, limit, batch = later, limit - batch, min(2 * batch, _LONGEST_BATCH)
    return _stepped(image, layout, _times(stage, int(limit)), mask, border)


@lru_cache(MOST_FOOTPRINTS)
def _adjacency(structure: Footprint) -> np.ndarray | None:
    """The structure as `components` takes it, if its dilations fill just those components."""
    offsets = structure.offsets
    if not offsets.size or np.abs(offsets).max() > 1:
        return None
    mask = np.zeros((3,) * offsets.shape[1], bool)
    mask[tuple(offsets.T + 1)] = True
    return mask if mask.flat[mask.size // 2] and np.array_equal(mask, np.flip(mask)) else None


def _flooded(
    image: GPUArray, structure: Footprint, mask: GPUArray | None, border: bool
) -> GPUArray:
    """Dilates until nothing changes, by adding the mask's components that one dilation reaches."""
    layout = _layout(image.shape, image.device, structure)
    adjacency = _adjacency(structure)
    if adjacency is None or not 0 < image.size < 2**31:
        return _until_stable(image, layout, _DILATION, mask, border, math.inf)
    if mask is None:
        mask = _core.full_like(image, True, bool, "C")
    reached = _stepped(image, layout, _DILATION, mask, border)
    labels, _ = components(mask, adjacency)
    is_reached = _core.zeros_like(image, bool, shape=image.size + 1)
    # Only the elements that have just changed store, which are few, and none has the label 0.
    is_new = reached & (image == 0)
    _core.scatter(is_reached, _core.where(is_new, labels.astype(np.int64), _core.NOWHERE), True)
    return _core.gather(is_reached, labels.astype(np.int64)) | (image != 0)


def _morphed(
    stages: Stages,
    input: Any,
    structure: Any,
    iterations: Any,
    mask: Any,
    output: Any,
    border_value: Any,
    origin: Any,
    axes: Any,
) -> Any:
    try:
        count = operator.index(iterations)
    except TypeError:
        raise TypeError(f"iterations must be an integer, not {iterations!r}") from None
    image = _truths(as_real_image(input))
    footprint = _structure(structure, origin, axes, image.ndim)
    mask, target, border = _mask_for(mask, image), _target_for(output, image), bool(border_value)
    layout = _layout(image.shape, image.device, footprint)
    if 1 <= count <= _LONGEST_BATCH:
        return _stepped(image, layout, _times(stages, count), mask, border, target)
    for stage, is_wanted in zip((_EROSION, _DILATION, _EROSION), stages, strict=True):
        if is_wanted and stage is _DILATION and count < 1:
            image = _flooded(image, footprint, mask, border)
        elif is_wanted:
            limit = count if count > 0 else math.inf
            image = _until_stable(image, layout, stage, mask, border, limit)
    return delivered(image, target)


def binary_erosion(
    input: Any,
    structure: Any = None,
    iterations: int = 1,
    mask: Any = None,
    output: Any = None,
    border_value: int = 0,
    origin: Any = 0,
    brute_force: bool = False,
    *,
    axes: Any = None,
) -> GPUArray:
    """Where the structure fits inside the true elements. Iterations below 1 mean until stable."""
    return _morphed(
        _EROSION, input, structure, iterations, mask, output, border_value, origin, axes
    )


def binary_dilation(
    input: Any,
    structure: Any = None,
    iterations: int = 1,
    mask: Any = None,
    output: Any = None,
    border_value: int = 0,
    origin: Any = 0,
    brute_force: bool = False,
    *,
    axes: Any = None,
) -> GPUArray:
    """All that the structure covers from a true element. Iterations below 1 mean until stable."""
    return _morphed(
        _DILATION, input, structure, iterations, mask, output, border_value, origin, axes
    )


def binary_opening(
    input: Any,
    structure: Any = None,
    iterations: int = 1,
    output: Any = None,
    origin: Any = 0,
    mask: Any = None,
    border_value: int = 0,
    brute_force: bool = False,
    *,
    axes: Any = None,
) -> GPUArray:
    """Erosions and then as many dilations, which remove what is smaller than the structure."""
    return _morphed(
        _OPENING, input, structure, iterations, mask, output, border_value, origin, axes
    )


def binary_closing(
    input: Any,
    structure: Any = None,
    iterations: int = 1,
    output: Any = None,
    origin: Any = 0,
    mask: Any = None,
    border_value: int = 0,
    brute_force: bool = False,
    *,
    axes: Any = None,
) -> GPUArray:
    """Dilations and then as many erosions, which fill gaps smaller than the structure."""
    return _morphed(
        _CLOSING, input, structure, iterations, mask, output, border_value, origin, axes
    )


def binary_propagation(
    input: Any,
    structure: Any = None,
    mask: Any = None,
    output: Any = None,
    border_value: int = 0,
    origin: Any = 0,
    *,
    axes: Any = None,
) -> GPUArray:
    """Dilates within the mask until nothing changes."""
    return _morphed(_DILATION, input, structure, -1, mask, output, border_value, origin, axes)


def binary_fill_holes(
    input: Any, structure: Any = None, output: Any = None, origin: Any = 0, *, axes: Any = None
) -> GPUArray:
    """Sets the false elements that cannot be reached from the border through false ones."""
    image = as_real_image(input)
    footprint, target = _structure(structure, origin, axes, image.ndim), _target_for(output, image)
    nothing = _core.zeros_like(image, bool, "C")
    return delivered(~_flooded(nothing, footprint, image == 0, True), target)


def binary_hit_or_miss(
    input: Any,
    structure1: Any = None,
    structure2: Any = None,
    output: Any = None,
    origin1: Any = 0,
    origin2: Any = None,
    *,
    axes: Any = None,
) -> GPUArray:
    """Where all elements under `structure1` are true, and all under `structure2` are false."""
    image = _truths(as_real_image(input))
    if structure1 is None:
        structure1 = _neighbours(len(chosen_axes(axes, image.ndim)), 1)
    if structure2 is None:
        structure2 = host_values(structure1) == 0
    hits = _structure(structure1, origin1, axes, image.ndim)
    misses = _structure(structure2, origin1 if origin2 is None else origin2, axes, image.ndim)
    layout = _layout(image.shape, image.device, hits, misses)
    return _stepped(image, layout, _EROSION, None, False, _target_for(output, image))
