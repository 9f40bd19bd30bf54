"""Assigning to the layout and the memory of a peer's array.

In PyCUDA these are plain attributes. A program sets them one by one in any order, so they need not
agree until the array is used. After each assignment, this works out the layout that they add up to,
and _core.lay_out either gives the array that layout or makes it refuse any use. A value that the
layout does not show stays in the array's __dict__, where reading the attribute finds it.
"""

import math
import operator
from contextlib import suppress
from typing import Any

import numpy as np

from pygpu import _core
from pygpu._core import DeviceAllocation, GPUArray

Integers = tuple[int, ...]


def own_attributes(array: GPUArray) -> dict[str, Any]:
    """Those that a copy or a pickle keeps: all but what describes this array's memory."""
    return {
        name: value
        for name, value in vars(array).items()
        if name != "_former_strides"
        and (name == "device" or not isinstance(getattr(type(array), name, None), _core.Assignable))
    }


def take_over(array: GPUArray, other: GPUArray) -> None:
    """Puts an instance of a subclass on a new array's memory, in its layout."""
    _core.lay_out(array, other.gpudata, other.shape, other.dtype, other.strides)


def _integers(name: str, value: Any) -> Integers:
    try:
        return tuple(map(operator.index, value if np.iterable(value) else [value]))
    except TypeError:
        raise TypeError(f"{name} must be a sequence of integers, not {value!r}") from None


def _actual_strides(array: GPUArray) -> Integers:
    return GPUArray.strides.__get__(array)  # type: ignore[attr-defined, no-any-return]


def _order(array: GPUArray) -> str | None:
    return "C" if array._is_c_contiguous else "F" if array._is_f_contiguous else None


def _objection(own: dict[str, Any], shape: Integers) -> str | None:
    """How the assigned values contradict the shape, if they do."""
    if len(own.get("strides", shape)) != len(shape):
        return f"strides {own['strides']} do not match shape {shape}; assign both"
    for name in ("size", "mem_size"):
        if name in own and own[name] != math.prod(shape):
            return f"{name} {own[name]} does not match shape {shape}; assign both, or take a slice"
    return None


def _settle(array: GPUArray, shape: Integers, dtype: Any, strides: Any, /, **changes: Any) -> None:
    """Lays the array out, with these changes to its __dict__. An error leaves all as it was.

    `strides` apply unless the program has assigned some. They may be an order.
    """
    own = vars(array)
    wanted = own | changes
    for name in ("strides", "_former_strides"):
        if wanted.get(name, ()) is None:
            del wanted[name]
    if "strides" in wanted:
        strides = wanted["strides"] if len(wanted["strides"]) == len(shape) else "C"
    memory = wanted["gpudata"] if "gpudata" in wanted else _core.PeerArray.gpudata.__get__(array)
    waiting = _core.lay_out(array, memory, shape, dtype, strides, _objection(wanted, shape))
    if waiting is not None:
        wanted["gpudata"] = waiting
    elif not (memory is None or isinstance(memory, DeviceAllocation)):
        del wanted["gpudata"]
    size = math.prod(shape)
    for name, implied in ("size", size), ("mem_size", size), ("nbytes", size * array.itemsize):
        if wanted.get(name) == implied:  # so from now on it follows the shape again
            del wanted[name]
    for name in own.keys() - wanted.keys():
        del own[name]
    own.update(wanted)


def _set_shape(array: GPUArray, name: str, value: Any) -> None:
    """Unless strides were assigned, a contiguous array stays contiguous."""
    shape, former = _integers(name, value), _actual_strides(array)
    if shape.count(-1) == 1:
        shape = np.empty(array.shape, np.dtype([])).reshape(shape).shape
    assigned = vars(array).get("strides")
    if assigned and len(assigned) == array.ndim != len(shape):  # they were for the old shape
        assigned = None
    strides: Any = _order(array)
    with suppress(ValueError, AttributeError):
        reshaped = GPUArray.view(array)
        reshaped.shape = shape
        strides = reshaped.strides
    if strides is None and assigned is None:
        assigned = former
    may_be_permuted = 1 < len(shape) == array.ndim  # see _set_strides
    changes = {"strides": assigned, "_former_strides": former if may_be_permuted else None}
    _settle(array, shape, array.dtype, strides, **changes)


def _set_strides(array: GPUArray, name: str, value: Any) -> None:
    strides, own = _integers(name, value), vars(array)
    # In PyCUDA a new shape leaves the strides as they were, and a program may read and permute
    # them next: `a.shape = a.shape[::-1]; a.strides = a.strides[::-1]`. Here it has read new ones.
    shown, former = _actual_strides(array), own.get("_former_strides", ())
    if len(former) == len(shown) and strides != shown and sorted(strides) == sorted(shown):
        meant = tuple(former[shown.index(stride)] for stride in strides)
        if _is_dense(array, meant) and not _is_dense(array, strides):
            strides = meant
    _settle(array, array.shape, array.dtype, "C", strides=strides, _former_strides=None)


def _is_dense(array: GPUArray, strides: Integers) -> bool:
    """Whether with these strides its elements would fill their memory, each once."""
    expected = array.itemsize
    for stride, length in sorted(zip(strides, array.shape, strict=True)):
        if length > 1 and stride != expected:
            return False
        expected *= length
    return True


def _set_dtype(array: GPUArray, name: str, value: Any) -> None:
    """The bytes get another meaning. The shape stays as it is, unlike NumPy's."""
    dtype = np.dtype(value)
    if value is None or not dtype.isnative:
        raise TypeError(f"dtype must be in the machine's byte order, not {value!r}; use view()")
    order = dtype.itemsize != array.itemsize and _order(array)
    _settle(array, array.shape, dtype, order or _actual_strides(array))


def _set_gpudata(array: GPUArray, name: str, memory: Any) -> None:
    if isinstance(memory, GPUArray):
        memory = memory.gpudata
    is_address = hasattr(memory, "__index__") or hasattr(memory, "__int__")
    if memory is not None and (
        not is_address or isinstance(memory, float | np.inexact | np.ndarray | GPUArray)
    ):
        raise TypeError(
            f"gpudata must be an allocation, an address or None, not {type(memory).__name__}"
        )
    _settle(array, array.shape, array.dtype, _actual_strides(array), gpudata=memory)


def _set_count(array: GPUArray, name: str, value: Any) -> None:
    """`size` and `mem_size` must come to agree with the shape. `nbytes` may include padding."""
    count = int(value) if isinstance(value, float) and value.is_integer() else value
    changes = {name: operator.index(count)}
    _settle(array, array.shape, array.dtype, _actual_strides(array), **changes)


def _set_allocator(array: GPUArray, name: str, allocator: Any) -> None:
    array._allocator = allocator


def _keep(array: GPUArray, name: str, value: Any) -> None:
    vars(array)[name] = value


def _set_buffer(array: GPUArray, name: str, value: Any) -> None:
    """PyOpenCL's arrays have their first element `offset` bytes into `base_data`."""
    place = {"base_data": array.base_data, "offset": array.offset, name: value}
    memory, offset = place.values()
    _set_gpudata(array, "gpudata", memory + offset if offset and memory is not None else memory)
    vars(array).update(place)


def _install(cls: type, **setters: Any) -> None:
    for name, setter in setters.items():
        setattr(cls, name, _core.Assignable(name, getattr(cls, name), setter))


def make_assignable(cls: type) -> None:
    """Lets programs assign the attributes that describe the arrays of both peers."""
    _install(cls, shape=_set_shape, strides=_set_strides, dtype=_set_dtype, gpudata=_set_gpudata)
    _install(cls, size=_set_count, mem_size=_set_count, nbytes=_set_count)
    _install(cls, allocator=_set_allocator, base=_keep, device=_keep)


def make_buffer_assignable(cls: type) -> None:
    """The same for those by which PyOpenCL's arrays name their memory."""
    _install(cls, base_data=_set_buffer, offset=_set_buffer)
