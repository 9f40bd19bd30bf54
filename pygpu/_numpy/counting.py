"""Finding and counting the elements that are not zero, and selecting by a mask.

A result whose size depends on the data waits for the device.
"""

from typing import Any

from pygpu import _core
from pygpu._base.arguments import along, deliver, together, with_axis
from pygpu._core import GPUArray, as_array

__all__ = ["argwhere", "compress", "count_nonzero", "extract", "flatnonzero", "nonzero"]

_latest_count = (0, 0)  # a mask's version, and how many of its elements are true


def count_nonzero(a: Any, axis: Any = None, *, keepdims: bool = False) -> GPUArray:
    """The number of elements that are not zero."""
    return as_array(a).astype(bool, copy=False).sum(axis, keepdims=keepdims)


def count_true(mask: GPUArray) -> int:
    """One mask often selects from several arrays, as in x[m], y[m]. Only the first has to wait."""
    global _latest_count
    version, (counted, count) = _core.contents_version(mask), _latest_count
    if not version or version != counted:
        count = int(mask.sum())
        _latest_count = version, count
    return count


def compress_flat(a: GPUArray | None, mask: GPUArray) -> GPUArray:
    """a.ravel()[mask.ravel()] for a mask of a's size; the flat indices if a is None."""
    mask = mask.astype(bool, "C", copy=False)
    return _core.compact(mask, count_true(mask), a)


def flatnonzero(a: Any) -> GPUArray:
    """The indices of the flattened array's elements that are not zero."""
    return compress_flat(None, as_array(a))


def positions(flat_indices: GPUArray, shape: tuple[int, ...]) -> tuple[GPUArray, ...]:
    """The position on each axis of indices into a flattened array, which must be in range."""
    rest, indices = flat_indices, []
    for extent in shape[:0:-1]:
        quotient = rest // extent
        indices.append(rest - quotient * extent)
        rest = quotient
    return (rest, *reversed(indices))


def nonzero(a: Any) -> tuple[GPUArray, ...]:
    """The indices of the elements that are not zero, as one array for each axis."""
    a = as_array(a)
    if a.ndim == 0:
        raise ValueError("nonzero() does not take a 0-d array; use atleast_1d(a).nonzero()")
    return positions(flatnonzero(a), a.shape)


def argwhere(a: Any) -> GPUArray:
    """The indices of the elements that are not zero, as one row for each."""
    a = as_array(a)
    return _core.stack(nonzero(a), axis=1) if a.ndim else flatnonzero(a)[:, None][:, :0]


def compress(condition: Any, a: Any, axis: Any = None, out: Any = None) -> GPUArray:
    """The slices along an axis, or the elements, where a one-dimensional condition holds."""
    a, condition = together(a, condition)
    if condition.ndim != 1:
        raise ValueError(f"condition must be a 1-d array, not of shape {condition.shape}")
    a, axis = with_axis(a, axis)
    length = a.shape[axis]
    if len(condition) > length and condition[length:].any():
        raise IndexError(f"the condition holds beyond the size {length} of axis {axis}")
    if a.ndim == 1 and a.dtype.kind != "V":
        return deliver(compress_flat(a[: len(condition)], condition[:length]), out, "unsafe")
    return deliver(a[along(axis, flatnonzero(condition))], out, "unsafe")


def extract(condition: Any, arr: Any) -> GPUArray:
    """The elements of the flattened array where the flattened condition holds."""
    arr, condition = together(arr, condition)
    return compress(condition.reshape(-1), arr)
