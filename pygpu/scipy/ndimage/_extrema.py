"""The least and the greatest element of a window."""

import warnings
from typing import Any

import numpy as np

from pygpu._core import filter_in_passes, window_extremum
from pygpu.scipy._parameters import host_values
from pygpu.scipy.ndimage._arguments import as_element, as_real_image, destination
from pygpu.scipy.ndimage._windows import box_pass, box_passes, in_passes, one_mode, placed

__all__ = ["maximum_filter", "maximum_filter1d", "minimum_filter", "minimum_filter1d"]


def _heights(structure: Any, mask: np.ndarray | None, reducer: str) -> np.ndarray:
    """What is added to each element of the window, or NaN for one that takes no part."""
    heights = host_values(structure).astype(np.float64)
    if mask is not None:
        if mask.shape != heights.shape:
            raise RuntimeError(
                f"the structure has shape {heights.shape}; it needs the footprint's, {mask.shape}"
            )
        heights[~mask] = np.nan
    return heights if reducer == "maximum" else np.asarray(-heights)


def extremum(
    reducer: str, input: Any, size: Any, footprint: Any, structure: Any, output: Any, mode: Any,
    cval: Any, origin: Any, axes: Any, is_flipped: bool = False,
) -> Any:  # fmt: skip
    """The "minimum" or "maximum" over a window. A dilation's is flipped along each axis."""
    image = as_real_image(input)
    target = destination(output, image.dtype, image.shape)
    mask = None
    if footprint is not None:
        if size is not None:
            warnings.warn("ignoring size, as a footprint is given too", stacklevel=3)
        mask = host_values(footprint).astype(bool, copy=False)
        count = np.count_nonzero(mask)
        if not count:
            raise ValueError("the footprint has no element to compare; set at least one element")
        if count == mask.size and structure is None:
            size, mask = mask.shape, None
    weights = mask if structure is None else _heights(structure, mask, reducer)
    if weights is None:
        if size is None:
            raise RuntimeError("the filter has no window; pass a size or a footprint")
        passes = box_passes(size, mode, origin, axes, image.ndim, is_flipped)
        return in_passes(image, reducer, passes, target, cval)
    shape, before = placed(weights.shape, origin, axes, image.ndim, is_flipped, "footprint")
    weights = (weights.ravel()[::-1] if is_flipped else weights).reshape(shape)
    if cval:  # SciPy rounds it for this kind of window only
        cval = as_element(cval, image.dtype)
    is_maximum, is_raised = reducer == "maximum", structure is not None
    return window_extremum(
        image, weights, before, target, one_mode(mode), cval, is_maximum, is_raised
    )


def minimum_filter(
    input: Any, size: Any = None, footprint: Any = None, output: Any = None, mode: Any = "reflect",
    cval: Any = 0.0, origin: Any = 0, *, axes: Any = None,
) -> Any:  # fmt: skip
    """The least element in a box or a footprint around each place. NaN is passed over."""
    return extremum("minimum", input, size, footprint, None, output, mode, cval, origin, axes)


def maximum_filter(
    input: Any, size: Any = None, footprint: Any = None, output: Any = None, mode: Any = "reflect",
    cval: Any = 0.0, origin: Any = 0, *, axes: Any = None,
) -> Any:  # fmt: skip
    """The greatest element in a box or a footprint around each place. NaN is passed over."""
    return extremum("maximum", input, size, footprint, None, output, mode, cval, origin, axes)


def _extremum1d(
    reducer: str, input: Any, size: Any, axis: Any, output: Any, mode: Any, cval: Any, origin: Any
) -> Any:
    image = as_real_image(input)
    passes = box_pass(size, axis, mode, origin, image.ndim)
    target = destination(output, image.dtype, image.shape)
    return filter_in_passes(image, reducer, passes, target, cval)


def minimum_filter1d(
    input: Any, size: int, axis: int = -1, output: Any = None, mode: str = "reflect",
    cval: Any = 0.0, origin: int = 0,
) -> Any:  # fmt: skip
    """The least of `size` neighbours along one axis."""
    return _extremum1d("minimum", input, size, axis, output, mode, cval, origin)


def maximum_filter1d(
    input: Any, size: int, axis: int = -1, output: Any = None, mode: str = "reflect",
    cval: Any = 0.0, origin: int = 0,
) -> Any:  # fmt: skip
    """The greatest of `size` neighbours along one axis."""
    return _extremum1d("maximum", input, size, axis, output, mode, cval, origin)
