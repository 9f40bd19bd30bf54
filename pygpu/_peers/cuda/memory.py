"""PyCUDA's helpers for device memory, beyond the copies in the extension."""

from typing import Any

import numpy as np

from pygpu import _core
from pygpu._core import DeviceAllocation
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
