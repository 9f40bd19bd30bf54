"""PyCUDA's host arrays: page-locked, managed, aligned and registered."""

from typing import Any

import numpy as np

from pygpu._core import PinnedMemory
from pygpu._kernels.pagelocked import (
    HostAllocation,
    HostArray,
    host_bytes,
    layout_of,
    pagelocked_empty,
    pagelocked_empty_like,
)


def _zeroed(array: HostArray) -> HostArray:
    array[...] = np.zeros((), array.dtype)
    return array


class RegisteredHostMemory(PinnedMemory):
    """The `base` of what register_host_memory gives."""

    def __init__(self, base: HostArray) -> None:
        self.base = base


class AlignedHostAllocation(np.ndarray[Any, Any]):
    """The `base` of an aligned array."""

    free = HostAllocation.free


HostPointer = PinnedMemory
PagelockedHostAllocation = ManagedAllocation = HostAllocation


def pagelocked_zeros(shape: Any, dtype: Any, order: Any = "C", mem_flags: int = 0) -> HostArray:
    """As pagelocked_empty, filled with zeros."""
    return _zeroed(pagelocked_empty(shape, dtype, order, mem_flags))


def pagelocked_zeros_like(array: Any, mem_flags: int = 0) -> HostArray:
    """As pagelocked_zeros, with another array's shape, dtype and order."""
    return pagelocked_zeros(*layout_of(array), mem_flags)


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
    return aligned_empty(*layout_of(array), alignment)


def aligned_zeros_like(array: Any, alignment: int = 4096) -> HostArray:
    """As aligned_zeros, with another array's shape, dtype and order."""
    return aligned_zeros(*layout_of(array), alignment)


def register_host_memory(ary: HostArray, flags: int = 0) -> HostArray:
    """A view of a contiguous array, whose memory is page-locked for as long as the view lives."""
    memory: Any = RegisteredHostMemory(ary)
    return np.ndarray(ary.shape, ary.dtype, memory, strides=ary.strides)
