"""PyCUDA's helpers for device memory, beyond the copies in the extension."""

from abc import ABC
from typing import Any

import numpy as np

from pygpu import _core
from pygpu._core import DeviceAllocation
from pygpu._kernels import launch_arguments
from pygpu._kernels.addresses import as_buffer
from pygpu._kernels.pagelocked import HostArray, layout_of

_PITCH_ALIGNMENT = 512


mem_alloc = DeviceAllocation


def mem_alloc_like(ary: Any) -> DeviceAllocation:
    """As much device memory as an array takes."""
    return DeviceAllocation(ary.nbytes)


def mem_alloc_pitch(width: int, height: int, access_size: int) -> tuple[DeviceAllocation, int]:
    """Memory for aligned rows of `width` bytes, and the bytes from one row to the next."""
    pitch = width + -width % _PITCH_ALIGNMENT
    return DeviceAllocation(pitch * height), pitch


def mem_get_info() -> tuple[int, int]:
    """The current device's free and total bytes. What pygpu's pool has cached is not free."""
    return _core.current_device().memory_info()


class PointerHolderBase:
    """Subclass this and define get_pointer() to pass memory that something else owns."""

    as_buffer = as_buffer

    def get_pointer(self) -> int:
        """The device address, which a subclass supplies."""
        raise NotImplementedError(f"{type(self).__name__} must define get_pointer()")

    def __index__(self) -> int:
        return int(self.get_pointer())


class ArgumentHandler(ABC):  # noqa: B024, as ABC only makes In and Out count as subclasses
    """Subclass this and define get_device_alloc() to give kernels memory that an object holds."""

    dev_alloc: Any = None

    def __init__(self, ary: Any) -> None:
        self.array = ary

    def get_device_alloc(self) -> Any:
        """The memory that a kernel gets. By default it is a copy of `array`."""
        if self.dev_alloc is None:
            self.dev_alloc = to_device(self.array)
        return self.dev_alloc

    def __getattr__(self, name: str) -> Any:
        """A launch asks for `gpudata`. It is no property, since a subclass may assign one."""
        if name != "gpudata":
            raise AttributeError(f"{type(self).__name__!r} object has no attribute {name!r}")
        if hasattr(self, "post_call"):
            raise NotImplementedError(
                f"pygpu would not call {type(self).__name__}.post_call; use driver.Out or InOut"
            )
        if hasattr(self, "pre_call"):
            self.pre_call(None)
        return self.get_device_alloc()


ArgumentHandler.register(launch_arguments.ArgumentHandler)


def to_device(bf_obj: Any) -> DeviceAllocation:
    """A new allocation that holds the bytes of a host buffer."""
    memory = DeviceAllocation(getattr(bf_obj, "nbytes", None) or memoryview(bf_obj).nbytes)
    _core.memcpy_htod(memory, bf_obj)
    return memory


def from_device(devptr: Any, shape: Any, dtype: Any, order: Any = "C") -> HostArray:
    """A NumPy array of what lies at a device pointer."""
    host = np.empty(shape, dtype, order)
    _core.memcpy_dtoh(host, devptr)
    return host


def from_device_like(devptr: Any, other_ary: Any) -> HostArray:
    """As from_device, with another array's shape, dtype and order."""
    return from_device(devptr, *layout_of(other_ary))


def memcpy_peer(
    dest: Any, src: Any, size: int, dest_context: Any = None, src_context: Any = None
) -> None:
    """Copy bytes between GPUs. Allocations know their devices, so the contexts are not needed."""
    _core.memcpy_dtod(dest, src, size)


def memcpy_peer_async(
    dest: Any,
    src: Any,
    size: int,
    dest_context: Any = None,
    src_context: Any = None,
    stream: Any = None,
) -> None:
    """As memcpy_peer. Between two GPUs it waits for both."""
    _core.memcpy_dtod_async(dest, src, size, stream)
