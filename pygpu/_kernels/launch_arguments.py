"""The arguments of a whole kernel that the extension does not take as they are.

It calls `convert` on such an argument until it gets one that it knows, and after the launch
`write_back` for those that went as a copy.
"""

from typing import Any

import numpy as np

from pygpu import _core
from pygpu._base.elements import own_memory
from pygpu._base.exchange import import_array
from pygpu._core import DeviceAllocation, GPUArray
from pygpu._kernels.addresses import device_address
from pygpu._kernels.parameters import VALUE


class ArgumentHandler:
    """A host array that a kernel call copies to the device, and perhaps back."""

    _copies_back = False

    def __init__(self, ary: Any) -> None:
        self.array = ary
        if not isinstance(ary, np.ndarray | np.generic):
            ary = np.asarray(memoryview(ary))
        if self._copies_back and not ary.flags.writeable:
            raise ValueError(f"{type(self).__name__} needs a writeable array for the result")
        ary = np.atleast_1d(ary)  # so that it is never taken for a value
        self._host = ary if ary.dtype.kind in "biufcVO" else ary.view(f"V{ary.itemsize}")

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.array,)


class In(ArgumentHandler):
    """A host array that is copied to the device before the kernel runs."""


class Out(ArgumentHandler):
    """A host array that receives the kernel's result. What the kernel skips keeps its value."""

    _copies_back = True


class InOut(In, Out):
    """A host array that is copied to the device before the kernel runs, and back after it."""


class _StandIn(GPUArray):
    """A contiguous copy, in the dtype that a kernel takes, of a mask or a complex part."""

    original: GPUArray
    before: GPUArray

    @classmethod
    def of(cls, array: GPUArray, dtype: np.dtype[Any]) -> "_StandIn":
        copy = array.astype(dtype, "K")
        self = cls(copy.shape, dtype, gpudata=copy.gpudata, strides=copy.strides)
        self.original, self.before = own_memory(array), copy.copy("K")
        return self

    def write_back(self) -> None:
        """Only what changed, since the kernel may also have written through another argument."""
        bits = f"u{self.itemsize}"
        changed = self.view(bits) != self.before.view(bits)
        self.original[...] = _core.where(changed, self, self.original)


def _from_host(host: Any, form: int, dtype: np.dtype[Any] | None) -> Any:
    """A page-locked array as device memory, and any other as a number or as its bytes."""
    if host.dtype.hasobject:
        return host
    if isinstance(host, np.ndarray) and form != VALUE and (address := device_address(host)):
        # A view, so that the kernel's checks of dtype and contiguity apply.
        return GPUArray(host.shape, host.dtype, gpudata=address, strides=host.strides, base=host)
    if host.dtype.kind in "biufc":
        wanted = dtype.kind if dtype is not None and form == VALUE else None
        if host.ndim == 0 or (wanted and host.size == 1):
            return np.asarray(host).reshape(())[()]
        # Several numbers make one only as the parts of a complex number, or packed in an integer.
        kinds_of_parts = {"c": "f", "f": ""}.get(wanted or "", "biu")
        if wanted and host.dtype.kind not in kinds_of_parts:
            return host  # which the extension then refuses
    return host.astype(host.dtype.newbyteorder("=")).tobytes("A")


def convert(
    argument: Any,
    device: _core.Device,
    form: int,
    dtype: np.dtype[Any] | None,
    element: np.dtype[Any] | None,
) -> Any:
    """One step towards device memory, a number or bytes; the argument itself if there is none.

    `form`, `dtype` and `element` are those of its Parameter.
    """
    if isinstance(argument, ArgumentHandler):
        return _core.to_gpu(argument._host, device=device)
    if isinstance(argument, GPUArray):
        if form == VALUE and argument.ndim == 0:
            return (
                _core.as_array(argument).get()[()]
                if argument.dtype.kind == "V"
                else argument.item()
            )
        is_mask = argument.dtype == bool or argument._mask_kind
        return _StandIn.of(argument, element if is_mask and element is not None else argument.dtype)
    if isinstance(argument, np.ndarray | np.generic):
        return _from_host(argument, form, dtype)
    if (array := import_array(argument)) is not None:
        return array
    memory = getattr(argument, "gpudata", argument)
    if isinstance(memory, GPUArray | DeviceAllocation):
        return memory
    if hasattr(memory, "__index__"):
        return np.uintp(memory.__index__())
    try:
        buffer = memoryview(argument)
    except TypeError:
        return argument
    is_number = buffer.format.lstrip("@<>=") in tuple("?hHiIlLqQfd") and buffer.ndim == 0  # ctypes
    return np.asarray(buffer)[()] if is_number else bytes(buffer)


def write_back(argument: Any, passed: Any) -> None:
    """Called after the launch for each copy that the kernel may have changed."""
    if isinstance(argument, ArgumentHandler):
        if argument._copies_back:
            passed.astype(argument._host.dtype, copy=False).get(argument._host)
    elif isinstance(passed, _StandIn) and not passed.original._readonly:
        passed.write_back()
