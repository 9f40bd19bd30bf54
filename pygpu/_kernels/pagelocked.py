"""Host arrays in page-locked memory, which kernels can address and streams copy without waiting."""

import math
from typing import Any

import numpy as np

from pygpu._core import PinnedMemory

HostArray = np.ndarray[Any, Any]


def layout_of(array: Any) -> tuple[Any, Any, str]:
    """The shape, dtype and order of an array on either side."""
    return array.shape, array.dtype, "F" if array.flags.fnc else "C"


def host_bytes(shape: Any, dtype: Any) -> int:
    """The size of a host array that is to be laid over raw memory."""
    if np.dtype(dtype).hasobject:
        raise TypeError("memory for a device cannot hold Python objects")
    return math.prod(np.broadcast_shapes(shape)) * np.dtype(dtype).itemsize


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


def pagelocked_empty(shape: Any, dtype: Any, order: Any = "C", mem_flags: int = 0) -> HostArray:
    """A NumPy array in page-locked memory, which copies on streams and kernels can use."""
    memory: Any = HostAllocation(host_bytes(shape, dtype))
    memory.flags = mem_flags
    return np.ndarray(shape, dtype, memory, order=order)


def pagelocked_empty_like(array: Any, mem_flags: int = 0) -> HostArray:
    """As pagelocked_empty, with another array's shape, dtype and order."""
    return pagelocked_empty(*layout_of(array), mem_flags)
