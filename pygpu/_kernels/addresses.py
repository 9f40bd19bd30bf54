"""Raw addresses on the device: that of a host array, and a host buffer that stands at one."""

import ctypes
import math
from typing import Any

import numpy as np

from pygpu._core import PinnedMemory


def device_address(array: np.ndarray[Any, Any]) -> int | None:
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


def as_buffer(pointer: Any, size: int, offset: int = 0) -> memoryview:
    """A buffer at the device address, for libraries such as MPI. The host cannot read a GPU's."""
    if min(size, offset) < 0 or offset + size > getattr(pointer, "nbytes", math.inf):
        raise ValueError(f"{size} bytes at offset {offset} are not within {pointer!r}")
    memory = (ctypes.c_ubyte * size).from_address(int(pointer) + offset)
    vars(memory)["device_memory"] = pointer  # which the buffer keeps alive
    return memoryview(memory).cast("B")
