"""Keys that the extension leaves to Python: masks, lists, host arrays and the names of fields.

They are rewritten with integer arrays on the device, which src/python/array/keys.c takes.
Indices on the host are checked here, at the call.
"""

import operator
from typing import Any

import numpy as np

from pygpu import _core
from pygpu._base import structs
from pygpu._base.arguments import along
from pygpu._core import GPUArray, asarray
from pygpu._numpy import counting
from pygpu._numpy.views import broadcast_strides

_BOOLS = (bool, np.bool_)
_VALID = (
    "only integers, slices (`:`), ellipsis (`...`), numpy.newaxis (`None`) and integer or boolean "
    "arrays are valid indices"
)


def _is_array(item: Any) -> bool:
    return isinstance(item, GPUArray | np.ndarray)


def _is_mask(item: Any) -> bool:
    return _is_array(item) and item.dtype.kind == "b"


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


def _parse_item(item: Any) -> Any:
    if item is None or item is ... or type(item) in (int, slice):
        return item
    if hasattr(item, "__index__") and not hasattr(item, "__len__") and type(item) not in _BOOLS:
        return operator.index(item)
    index = as_index(item)
    if index.dtype.kind not in "biu":
        raise IndexError(f"{_VALID}, not values of dtype {index.dtype}")
    return index


def _parse(a: GPUArray, key: Any) -> list[tuple[int, Any]]:
    """The key's items, each with the first axis that it applies to."""
    items = [_parse_item(item) for item in (key if isinstance(key, tuple) else (key,))]
    widths = [i.ndim if _is_mask(i) else int(i is not None and i is not ...) for i in items]
    if sum(widths) > a.ndim:
        raise IndexError(
            f"too many indices for array: array is {a.ndim}-dimensional, "
            f"but {sum(widths)} were indexed"
        )
    if sum(item is ... for item in items) > 1:
        raise IndexError("an index can only have a single ellipsis ('...')")
    parsed, axis = [], 0
    for item, width in zip(items, widths, strict=True):
        extents = a.shape[axis : axis + width]
        if _is_mask(item) and any(
            n not in (0, m) for n, m in zip(item.shape, extents, strict=True)
        ):
            raise IndexError(
                f"boolean index of shape {item.shape} did not match indexed array of shape "
                f"{a.shape} from axis {axis}"
            )
        parsed.append((axis, item))
        axis += a.ndim - sum(widths) if item is ... else width
    return parsed


def checked(index: Any, a: GPUArray, axis: int) -> GPUArray:
    """Integer indices for an axis of the array, on its device."""
    if isinstance(index, GPUArray):
        return index
    extent = a.shape[axis]
    for extreme in (int(index.max()), int(index.min())) if index.size else ():
        if not -extent <= extreme < extent:
            raise IndexError(f"index {extreme} is out of bounds for axis {axis} with size {extent}")
    return asarray(index, device=a.device)


def _rewrite(a: GPUArray, parsed: list[tuple[int, Any]]) -> tuple[GPUArray, tuple[Any, ...]]:
    """An array and a key for the extension. A 0-d mask indexes a new axis of length one."""
    key: list[Any] = []
    for axis, item in parsed:
        if _is_mask(item):
            key += counting.nonzero(asarray(item if item.ndim else item[None], device=a.device))
        else:
            key.append(checked(item, a, axis) if isinstance(item, np.ndarray) else item)
    for axis, item in reversed(parsed):
        if _is_mask(item) and not item.ndim:
            a = a[along(axis, None)]
    return a, tuple(key)


def _basic_view(a: GPUArray, key: Any) -> GPUArray:
    """A view even of a single element."""
    return a[tuple(key) if any(item is ... for item in key) else (*key, ...)]


def locate(a: GPUArray, key: Any) -> tuple[GPUArray, GPUArray]:
    """A view of the array, and the byte offset from its first element of each element of a[key].

    A bad device index gives NOWHERE, and IndexError at the next wait.
    """
    a, key = _rewrite(a, _parse(a, key))
    if any(isinstance(item, GPUArray) for item in key):
        return _core.locate(a, key)
    view = _basic_view(a, key)
    return view, _core.iota(view.shape, view.strides, 0, view.device)


def _is_whole_mask(a: GPUArray, key: Any) -> bool:
    return isinstance(key, GPUArray) and key.shape == a.shape and key.dtype.kind == "b"


def get_items(a: GPUArray, key: Any) -> GPUArray:
    if a.dtype.kind == "V":
        if structs.names_fields(a, key):
            return structs.fields(a, key)
    elif a.ndim and _is_whole_mask(a, key):
        return counting.compress_flat(a, key)
    a, key = _rewrite(a, _parse(a, key))
    if all(item._is_scalar for item in key if isinstance(item, GPUArray)):
        return a[tuple(int(item) if isinstance(item, GPUArray) else item for item in key)]
    return a[key]


def _assign_through_mask(a: GPUArray, parsed: list[tuple[int, Any]], values: GPUArray) -> bool:
    """Assigns with `where`, and so with no wait, unless the mask's count matters."""
    arrays = [i for i, (_, item) in enumerate(parsed) if _is_array(item)]
    if len(arrays) != 1 or a.dtype.kind == "V":
        return False
    key = [item for _, item in parsed]
    axis, mask = parsed[arrays[0]]
    if not _is_mask(mask) or not mask.size:
        return False
    before = key[: arrays[0]]
    key[arrays[0] : arrays[0] + 1] = [slice(None)] * mask.ndim
    view = _basic_view(a, key)
    leading = axis + sum((item is None) - isinstance(item, int) for item in before)
    trailing = view.shape[leading + mask.ndim :]
    if values.ndim > len(trailing):
        return False
    broadcast_strides(values, trailing)
    mask = asarray(mask, device=a.device)[(..., *[None] * len(trailing))]
    _core.assign_where(view, mask, values)
    return True


def _without_leading_ones(values: GPUArray) -> GPUArray:
    while values.ndim and values.shape[0] == 1:
        values = values[0, ...]
    return values


def set_items(a: GPUArray, key: Any, value: Any) -> None:
    if a.dtype.kind == "V" and structs.names_fields(a, key):
        structs.assign_fields(a, key, value)
        return
    values = _core.as_values(value, a)
    if values.ndim > 1 and _is_mask(key) and key.ndim == a.ndim:
        raise TypeError(f"values for a mask over every axis have 0 or 1 axes, not {values.ndim}")
    values = _without_leading_ones(values)
    if not values.ndim and a.dtype.kind != "V" and _is_whole_mask(a, key):
        _core.assign_where(a, key, values)
        return
    parsed = _parse(a, key)
    if _assign_through_mask(a, parsed, values):
        return
    a, key = _rewrite(a, parsed)
    has_masks = any(_is_mask(item) for _, item in parsed)
    if has_masks and all(_is_mask(item) or not _is_array(item) for _, item in parsed):
        _core.assign_distinct(a, key, values)
    else:
        a[key] = values
