"""Reading elements by indices or conditions: take, take_along_axis, choose and select.

A mode says what becomes of an index that is out of range: 'raise', 'wrap' or 'clip'.
"""

from typing import Any

import numpy as np

from pygpu import _core
from pygpu._base.arguments import along, as_operand, deliver, with_axis
from pygpu._core import GPUArray, as_array, asarray
from pygpu._numpy.dtypes import result_type
from pygpu._numpy.keys import as_index
from pygpu._numpy.views import broadcast_strides

__all__ = ["choose", "select", "take", "take_along_axis"]

# NumPy also takes None for the default, and the numbers of its C interface.
_OTHER_MODE_NAMES = {None: "raise", 0: "clip", 1: "wrap", 2: "raise"}


def _checked_mode(mode: Any) -> str:
    name = _OTHER_MODE_NAMES.get(mode, mode)
    if name not in ("raise", "wrap", "clip"):
        raise ValueError(f"mode must be one of 'clip', 'raise', or 'wrap', not {mode!r}")
    return name


def indices_for_axis(indices: Any, a: GPUArray, axis: int, mode: str) -> GPUArray:
    """Indices for an axis, brought into its range unless the mode is 'raise'."""
    index = as_index(indices)
    if index.dtype.kind == "b" or (index.dtype.kind == "f" and index is not indices):
        index = index.astype(np.intp)
    if index.dtype.kind not in "iu":
        raise TypeError(f"indices must be integers, not of dtype {index.dtype}")
    if (mode := _checked_mode(mode)) == "raise" or not a.shape[axis]:
        return asarray(_core.checked_indices(index, a, axis))
    return _in_range(asarray(index, np.intp, device=a.device), a.shape[axis], mode)


def _in_range(index: GPUArray, extent: int, mode: str) -> GPUArray:
    """int64 indices wrapped around an axis, or clipped to it."""
    if mode == "wrap":
        return asarray(index % extent)
    return asarray(_core.minimum(_core.maximum(index, 0), extent - 1))


def take(
    a: Any, indices: Any, axis: int | None = None, out: Any = None, mode: str = "raise"
) -> GPUArray:
    """The slices at some indices along an axis, or elements of the flattened array."""
    a, axis = with_axis(a, axis)
    return deliver(a[along(axis, indices_for_axis(indices, a, axis, mode))], out, "unsafe")


def line_indices(a: GPUArray, indices: Any) -> Any:
    """The indices of take_along_axis and put_along_axis, on the host if they were there."""
    index = as_index(indices)
    if index.dtype.kind not in "iu":
        raise IndexError(f"indices must be an integer array, not of dtype {index.dtype}")
    if index.ndim != a.ndim:
        raise ValueError(f"indices has {index.ndim} axes and the array {a.ndim}; they must agree")
    return index


def _offsets_along(a: GPUArray, index: Any, axis: int) -> GPUArray:
    """The byte offset of each line's start, plus that of each of its indices."""
    shape, steps = list(a.shape), broadcast_strides(a, a.shape)
    shape[axis], steps[axis] = 1, 0
    if any(1 != n != m != 1 for n, m in zip(shape, index.shape, strict=True)):
        raise IndexError(f"shape mismatch: indices {index.shape} do not fit the array {a.shape}")
    shape = [m if n == 1 else n for n, m in zip(shape, index.shape, strict=True)]
    starts = _core.iota(shape, steps, 0, a.device)
    index = _core.checked_indices(index, a, axis)
    return _core.index_step(starts, index, a.shape[axis], a.strides[axis])


def take_along_axis(arr: Any, indices: Any, axis: int | None = -1) -> GPUArray:
    """From each line along an axis, the elements at that line's indices, as argsort gives them."""
    arr, axis = with_axis(arr, axis, strict=True)
    return _core.gather(arr, _offsets_along(arr, line_indices(arr, indices), axis))


def indices_below(values: Any, extent: int, mode: Any, complaint: str) -> GPUArray:
    """int64 indices from 0 up to the extent. Negative ones do not count from the end.

    Mode 'raise' waits for the device, since NumPy's error here is a ValueError at the call.
    """
    index = as_array(as_index(values))
    if index.dtype.kind not in "biu":
        raise TypeError(f"only integer indices are permitted, not values of dtype {index.dtype}")
    index = index.astype(np.intp, copy=False)
    if (mode := _checked_mode(mode)) != "raise" and extent:
        return _in_range(index, extent, mode)
    if ((index < 0) | (index >= extent)).any():
        raise ValueError(complaint)
    return index


def choose(a: Any, choices: Any, out: Any = None, mode: str = "raise") -> GPUArray:
    """For each element of `a`, the element at the same place in the choice that it names."""
    is_table = isinstance(choices, GPUArray | np.ndarray) and choices.ndim == 1
    choices = as_array(choices) if is_table else list(map(as_operand, choices))
    if not len(choices):
        raise ValueError("choose() needs at least one choice")
    index = indices_below(a, len(choices), mode, "invalid entry in choice array")
    if is_table:
        return deliver(choices.take(index), out, "unsafe")
    chosen = select([index == i for i in range(len(choices))], choices, choices[0])
    return deliver(chosen, out, "unsafe")


def select(condlist: Any, choicelist: Any, default: Any = 0) -> GPUArray:
    """For each element, the choice of the first condition that holds."""
    if len(condlist) != len(choicelist) or not len(condlist):
        raise ValueError("select() needs as many choices as conditions, and at least one")
    choices = list(map(as_operand, [*choicelist, default]))
    dtype = result_type(*choices)
    result = asarray(choices.pop(), dtype)
    for condition, choice in zip(condlist[::-1], choices[::-1], strict=True):
        condition = as_array(_core.as_truth(condition))
        if condition.dtype != np.bool_:
            raise TypeError(f"conditions must have dtype bool, not {condition.dtype}")
        result = _core.where(condition, asarray(choice, dtype), result)
    return result
