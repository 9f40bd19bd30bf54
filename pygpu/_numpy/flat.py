"""Reading and writing by position in C order, which touches only the elements that are named."""

import math
from typing import Any

import numpy as np

from pygpu import _core
from pygpu._core import GPUArray, as_array, asarray
from pygpu._numpy.counting import positions
from pygpu._numpy.joining import resize
from pygpu._numpy.keys import locate


def flat_stand_in(a: GPUArray) -> GPUArray:
    """A vector of the array's size, to check flat indices against."""
    return _core.strided(a, a.size, 0)


def cycled(values: Any, a: GPUArray, shape: tuple[int, ...]) -> GPUArray | None:
    """Values for the array, repeated to fill a shape; None if there are none."""
    values = _core.as_values(values, a)
    if values.size <= 1:
        return values.reshape(()) if values.size else None
    return values.reshape(shape) if values.size == math.prod(shape) else resize(values, shape)


def _flat_key(key: Any, size: int) -> Any:
    """An int, a slice, an integer array, or a mask of this size."""
    if isinstance(key, tuple):
        if len(key) > 1:
            raise IndexError(f"a flat array has one axis, but {len(key)} were indexed")
        key = key[0] if key else ...
    if key is ...:
        return slice(None)
    return key if isinstance(key, slice) else _core.parse_flat_index(key, size)


def flat_selection(a: GPUArray, key: Any) -> tuple[GPUArray, Any]:
    """A view of the array and a key for it, which select what a.flat[key] does."""
    a, key = as_array(a), _flat_key(key, a.size)
    try:
        return a.reshape(-1, copy=False), key
    except ValueError:
        pass
    if type(key) is int:
        index: Any = key
    elif isinstance(key, slice):
        steps = range(a.size)[key]
        index = _core.iota(len(steps), steps.step if len(steps) > 1 else 0, steps.start, a.device)
    elif key.dtype.kind == "b":
        return a, asarray(key, device=a.device).reshape(a.shape)
    else:  # an index that is negative, or out of bounds, is so on the first axis too
        index = _core.checked_indices(key, flat_stand_in(a), 0).astype(np.intp, copy=False)
    return a, positions(index, a.shape)


def assign_flat(a: GPUArray, key: Any, value: Any) -> None:
    """a.flat[key] = value, which repeats the values as needed."""
    key, values = _flat_key(key, a.size), _core.as_values(value, a)
    if values.size > 1 and not isinstance(key, slice) and not getattr(key, "ndim", 0):
        raise ValueError(f"one element cannot take {values.size} values")
    is_slice = isinstance(key, slice)
    is_whole = is_slice and range(a.size)[key] == range(a.size)
    target, key = (a, ...) if is_whole else flat_selection(a, key)
    shape = locate(target, key)[1].shape if values.size > 1 else ()
    if (repeated := cycled(values, a, shape)) is None:
        return
    if is_slice and isinstance(key, tuple):  # its positions all differ
        _core.assign_distinct(target, key, repeated)
    else:
        target[key] = repeated
