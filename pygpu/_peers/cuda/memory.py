"""PyCUDA's helpers for device and host memory, beyond the copies in the extension."""

import ctypes
import math
from typing import Any

import numpy as np

from pygpu import _core
from pygpu._core import DeviceAllocation, PinnedMemory

__all__ = [
    "AlignedHostAllocation",
    "HostAllocation",
    "HostPointer",
    "ManagedAllocation",
    "PagelockedHostAllocation",
    "PointerHolderBase",
    "RegisteredHostMemory",
    "aligned_empty",
    "aligned_empty_like",
    "aligned_zeros",
    "aligned_zeros_like",
    "from_device",
    "from_device_like",
    "managed_empty",
    "managed_empty_like",
    "managed_zeros",
    "managed_zeros_like",
    "mem_alloc",
    "mem_alloc_like",
    "mem_alloc_pitch",
    "mem_get_info",
    "memcpy_peer",
    "memcpy_peer_async",
    "pagelocked_empty",
    "pagelocked_empty_like",
    "pagelocked_zeros",
    "pagelocked_zeros_like",
    "register_host_memory",
    "to_device",
]

HostArray = np.ndarray[Any, Any]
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


def as_buffer(pointer: Any, size: int, offset: int = 0) -> memoryview:
    """A buffer at the device address, for libraries such as MPI. The host cannot read a GPU's."""
    if min(size, offset) < 0 or offset + size > getattr(pointer, "nbytes", math.inf):
        raise ValueError(f"{size} bytes at offset {offset} are not within {pointer!r}")
    memory = (ctypes.c_ubyte * size).from_address(int(pointer) + offset)
    vars(memory)["device_memory"] = pointer  # which the buffer keeps alive
    return memoryview(memory).cast("B")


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
    return from_device(devptr, *_layout_of(other_ary))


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


def _layout_of(array: Any) -> tuple[Any, Any, str]:
    return array.shape, array.dtype, "F" if array.flags.fnc else "C"


def host_bytes(shape: Any, dtype: Any) -> int:
    """The size of a host array that is to be laid over raw memory."""
    if np.dtype(dtype).hasobject:
        raise TypeError("memory for a device cannot hold Python objects")
    return math.prod(np.broadcast_shapes(shape)) * np.dtype(dtype).itemsize


def device_address(array: HostArray) -> int | None:
    """Where kernels see a page-locked array's first element; None for any other array. Registered
    memory has another address on the device under some drivers, such as WSL2's."""
    memory: Any = array
    while isinstance(memory, np.ndarray):
        memory = memory.base
    if not isinstance(memory, PinnedMemory):
        return None
    buffer: Any = memory
    offset = array.ctypes.data - np.frombuffer(buffer, np.uint8).ctypes.data
    return memory.get_device_pointer() + offset


def _zeroed(array: HostArray) -> HostArray:
    array[...] = np.zeros((), array.dtype)
    return array


class HostAllocation(PinnedMemory):
    """The `base` of a page-locked array."""

    flags = 0

    def get_flags(self) -> int:
        """The flags that it was allocated with."""
        return self.flags

    def free(self) -> None:
        """Does nothing: the memory goes with the last array on it."""

    def attach(self, mem_flags: int, stream: Any = None) -> None:
        """Does nothing: every stream can address the memory."""


class RegisteredHostMemory(PinnedMemory):
    """The `base` of what register_host_memory gives."""

    def __init__(self, base: HostArray) -> None:
        self.base = base


class AlignedHostAllocation(np.ndarray[Any, Any]):
    """The `base` of an aligned array."""

    free = HostAllocation.free


HostPointer = PinnedMemory
PagelockedHostAllocation = ManagedAllocation = HostAllocation


def pagelocked_empty(shape: Any, dtype: Any, order: Any = "C", mem_flags: int = 0) -> HostArray:
    """A NumPy array in page-locked memory, which copies on streams and kernels can use."""
    memory: Any = HostAllocation(host_bytes(shape, dtype))
    memory.flags = mem_flags
    return np.ndarray(shape, dtype, memory, order=order)


def pagelocked_zeros(shape: Any, dtype: Any, order: Any = "C", mem_flags: int = 0) -> HostArray:
    """As pagelocked_empty, filled with zeros."""
    return _zeroed(pagelocked_empty(shape, dtype, order, mem_flags))


def pagelocked_empty_like(array: Any, mem_flags: int = 0) -> HostArray:
    """As pagelocked_empty, with another array's shape, dtype and order."""
    return pagelocked_empty(*_layout_of(array), mem_flags)


def pagelocked_zeros_like(array: Any, mem_flags: int = 0) -> HostArray:
    """As pagelocked_zeros, with another array's shape, dtype and order."""
    return pagelocked_zeros(*_layout_of(array), mem_flags)


# Like managed memory, these arrays are used by the host and by kernels with no copy.
managed_empty, managed_empty_like = pagelocked_empty, pagelocked_empty_like
managed_zeros, managed_zeros_like = pagelocked_zeros, pagelocked_zeros_like


def aligned_empty(shape: Any, dtype: Any, order: Any = "C", alignment: int = 4096) -> HostArray:
    """A NumPy array whose address is a multiple of `alignment`."""
    if alignment < 1 or alignment & (alignment - 1):
        raise ValueError(f"alignment must be a power of two, not {alignment}")
    room = AlignedHostAllocation(host_bytes(shape, dtype) + alignment, np.uint8)
    return np.ndarray(shape, dtype, room, -room.ctypes.data % alignment, order=order)


def aligned_zeros(shape: Any, dtype: Any, order: Any = "C", alignment: int = 4096) -> HostArray:
    """As aligned_empty, filled with zeros."""
    return _zeroed(aligned_empty(shape, dtype, order, alignment))


def aligned_empty_like(array: Any, alignment: int = 4096) -> HostArray:
    """As aligned_empty, with another array's shape, dtype and order."""
    return aligned_empty(*_layout_of(array), alignment)


def aligned_zeros_like(array: Any, alignment: int = 4096) -> HostArray:
    """As aligned_zeros, with another array's shape, dtype and order."""
    return aligned_zeros(*_layout_of(array), alignment)


def register_host_memory(ary: HostArray, flags: int = 0) -> HostArray:
    """A view of a contiguous array, whose memory is page-locked for as long as the view lives."""
    memory: Any = RegisteredHostMemory(ary)
    return np.ndarray(ary.shape, ary.dtype, memory, strides=ary.strides)
