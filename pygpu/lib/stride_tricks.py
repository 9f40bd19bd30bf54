"""Views with strides of the caller's choosing."""

import math
from typing import Any

from pygpu import _core
from pygpu._base.arguments import as_axes, as_shape, read_only
from pygpu._base.naming import publish
from pygpu._core import GPUArray, as_array

__all__ = ["as_strided", "sliding_window_view"]


def as_strided(
    x: Any,
    shape: Any = None,
    strides: Any = None,
    subok: bool = False,
    writeable: bool = True,
    *,
    check_bounds: bool | None = None,
) -> GPUArray:
    """Any view of the array's memory. One that reaches outside it is always a ValueError."""
    x = as_array(x)
    shape = x.shape if shape is None else as_shape(shape)
    if strides is None and x.flags.c_contiguous:
        strides = [x.itemsize * math.prod(shape[axis + 1 :]) for axis in range(len(shape))]
    view = _core.strided(x, shape, x.strides if strides is None else strides)
    return view if writeable else read_only(view)


def sliding_window_view(
    x: Any, window_shape: Any, axis: Any = None, *, subok: bool = False, writeable: bool = False
) -> GPUArray:
    """A view of every window of a shape. The windows' own axes come last."""
    x, window = as_array(x), as_shape(window_shape)
    axes = as_axes(axis, x.ndim, allow_duplicate=True)
    if len(window) != len(axes):
        raise ValueError(f"window_shape {window} needs one length for each of {len(axes)} axes")
    shape = list(x.shape)
    for i, length in zip(axes, window, strict=True):
        if not 0 <= length <= shape[i]:
            raise ValueError(f"a window of shape {window} does not fit an array of {x.shape}")
        shape[i] -= length - 1
    strides = (*x.strides, *(x.strides[i] for i in axes))
    return as_strided(x, (*shape, *window), strides, writeable=writeable)


publish(__name__)
