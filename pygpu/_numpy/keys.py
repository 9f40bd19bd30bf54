"""The parts of indexing that are composed in Python. src/python/array/keys.c checks the keys."""

from typing import Any

import numpy as np

from pygpu import _core
from pygpu._core import GPUArray, asarray
from pygpu._numpy.counting import count_true


def as_index(item: Any) -> Any:
    """An array of indices, on the host unless it was on a device."""
    if isinstance(item, GPUArray):
        return _core.as_array(_core.as_truth(item))
    if isinstance(item, np.ndarray):
        return item
    if isinstance(item, list | tuple) and item and isinstance(item[0], GPUArray):
        return asarray(item)
    if hasattr(item, "__cuda_array_interface__"):
        return asarray(item)
    host = np.asarray(item)
    return host if host.size else host.astype(np.intp)


def locate(a: GPUArray, key: Any) -> tuple[GPUArray, GPUArray]:
    """A view of the array, and the byte offset from its first element of each element of a[key].

    A bad device index gives NOWHERE, and IndexError at the next wait.
    """
    view, offsets = _core.locate(a, key)
    if offsets is None:
        offsets = _core.iota(view.shape, view.strides, 0, view.device)
    return view, offsets


def assign_through_mask(view: GPUArray, mask: Any, axis: int, values: GPUArray) -> bool:
    """Assigns where a mask over the axes from `axis` on is true, with no index arrays.

    Returns False, having done nothing, if it cannot. Only values that differ from one true place to
    the next make it wait for the mask's count.
    """
    if not mask.ndim:  # it was given a new axis
        view = view.squeeze(axis)
    later_axes = view.ndim - axis - mask.ndim
    while values.ndim > later_axes:
        if values.shape[0] != 1:
            one_each = isinstance(mask, GPUArray) and mask.shape == view.shape and values.ndim == 1
            return one_each and count_true(mask) == len(values) and _core.expand(view, mask, values)
        values = values[0, ...]
    if not isinstance(mask, GPUArray) or mask.ndim < view.ndim:
        mask = asarray(mask, device=view.device)[(..., *[None] * later_axes)]
    _core.assign_where(view, mask, values)
    return True
