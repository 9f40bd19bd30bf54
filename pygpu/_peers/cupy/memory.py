"""CuPy's memory, pointers and pools. Every pool is a name for pygpu's one pool of each device."""

import ctypes
import operator
import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, NoReturn

from pygpu import _core
from pygpu._array.attaching import attach
from pygpu._core import DeviceAllocation
from pygpu._peers.cupy.devices import Device, get_device_id, number_of, opened
from pygpu._peers.cupy.left_out import explanation
from pygpu._peers.cupy.streams import given_or_current


class BaseMemory:
    """`size` bytes from the address `ptr` on. A program's subclass sets those."""

    size = device_id = 0
    # An allocation lets work on its memory stay deferred until someone takes the address.
    _start: Any = 0

    @property
    def ptr(self) -> int:
        return int(self._start) if self.size or isinstance(self._start, int) else 0

    @ptr.setter
    def ptr(self, address: int) -> None:
        self._start = operator.index(address)

    @property
    def device(self) -> Device:
        return Device(self.device_id)

    def __int__(self) -> int:
        return self.ptr


class Memory(BaseMemory):
    """New device memory."""

    def __init__(self, size: int) -> None:
        self._start, self.size, self.device_id = DeviceAllocation(size), size, get_device_id()

    def free(self) -> None:
        """Lets go of the memory, which returns to the pool with the last array on it."""
        self._start = self.size = 0


class UnownedMemory(BaseMemory):
    """Memory that `owner` keeps alive. A size of 0 may mean that it is not known."""

    def __init__(self, ptr: int, size: int, owner: Any, device_id: int = -1) -> None:
        self._start, self.size, self._owner = operator.index(ptr), size, owner
        if device_id < 0:
            is_on_gpu = self._start and _core.current_device().kind == "cuda"
            device_id = _core.pointer_device(self._start) if is_on_gpu else get_device_id()
        self.device_id = device_id


def host_bytes_at(memory: Any, size: int) -> Any:
    """Host memory by its address, as an integer or a ctypes pointer."""
    is_pointer = isinstance(memory, ctypes.c_void_p | ctypes._Pointer)
    address = (
        ctypes.cast(memory, ctypes.c_void_p).value or 0 if is_pointer else operator.index(memory)
    )
    return (ctypes.c_char * size).from_address(address)


class MemoryPointer:
    """A place in some memory. Taking `ptr` ends fusion for that memory; passing this does not."""

    def __init__(self, mem: Any, offset: int) -> None:
        self.mem, self._offset = mem, operator.index(offset)

    @property
    def gpudata(self) -> Any:
        """The place as pygpu's kernels and copies take it."""
        start = self.mem._start if hasattr(self.mem, "_start") else self.mem.ptr
        return start + self._offset

    @property
    def ptr(self) -> int:
        return self.mem.ptr + self._offset

    @property
    def device_id(self) -> int:
        return self.mem.device_id

    @property
    def device(self) -> Device:
        return Device(self.device_id)

    def __index__(self) -> int:
        return self.ptr

    def __add__(self, offset: int) -> "MemoryPointer":
        return MemoryPointer(self.mem, self._offset + offset)

    __radd__ = __add__

    def __sub__(self, offset: int) -> "MemoryPointer":
        return self + -offset

    def __repr__(self) -> str:
        return f"<MemoryPointer {self._offset} bytes into {self.mem.size}, device {self.device_id}>"

    def copy_from_device(self, src: "MemoryPointer", size: int) -> None:
        _core.memcpy_dtod(self.gpudata, src.gpudata, size)

    def copy_from_host(self, mem: Any, size: int) -> None:
        _core.memcpy_htod(self.gpudata, host_bytes_at(mem, size))

    def copy_to_host(self, mem: Any, size: int) -> None:
        _core.memcpy_dtoh(host_bytes_at(mem, size), self.gpudata)

    def copy_from(self, mem: Any, size: int) -> None:
        """From another MemoryPointer, or from an address on the host."""
        (self.copy_from_device if isinstance(mem, MemoryPointer) else self.copy_from_host)(
            mem, size
        )

    def memset(self, value: int, size: int) -> None:
        _core.memset_d8(self.gpudata, value & 0xFF, size)

    def copy_from_device_async(self, src: "MemoryPointer", size: int, stream: Any = None) -> None:
        with given_or_current(stream):
            self.copy_from_device(src, size)

    def copy_from_host_async(self, mem: Any, size: int, stream: Any = None) -> None:
        with given_or_current(stream):
            _core.memcpy_htod_async(self.gpudata, host_bytes_at(mem, size))

    def copy_to_host_async(self, mem: Any, size: int, stream: Any = None) -> None:
        with given_or_current(stream):
            _core.memcpy_dtoh_async(host_bytes_at(mem, size), self.gpudata)

    def copy_from_async(self, mem: Any, size: int, stream: Any = None) -> None:
        is_on_device = isinstance(mem, MemoryPointer)
        (self.copy_from_device_async if is_on_device else self.copy_from_host_async)(
            mem, size, stream
        )

    def memset_async(self, value: int, size: int, stream: Any = None) -> None:
        with given_or_current(stream):
            self.memset(value, size)


def pointer_to(place: DeviceAllocation) -> MemoryPointer:
    memory = Memory.__new__(Memory)
    memory._start, offset, device = place._whole()
    memory.size, memory.device_id = memory._start.nbytes, number_of(device)
    return MemoryPointer(memory, offset)


def place_for_array(memptr: Any) -> tuple[_core.Device, Any, Any]:
    """The device, and GPUArray's `base` and `gpudata`, for an array on a pointer's memory."""
    if isinstance(memptr, DeviceAllocation):
        memptr = pointer_to(memptr)
    if not isinstance(memptr, MemoryPointer):
        raise TypeError(f"memptr must be a cupy.cuda.MemoryPointer, not {type(memptr).__name__}")
    place = memptr.gpudata
    return opened(memptr.device_id), memptr.mem if isinstance(place, int) else None, place


def alloc(size: int) -> MemoryPointer:
    """New memory from the pool."""
    return MemoryPointer(Memory(size), 0)


class MemoryPool:
    """The current device's pool. Its limit holds while its malloc is the allocator."""

    def __init__(self, allocator: Any = None, *, pool_handles: Any = None) -> None:
        self._limits: dict[_core.Device, int] = {}

    def malloc(self, size: int) -> MemoryPointer:
        return alloc(size)

    def free_all_blocks(self, stream: Any = None) -> None:
        """Returns the memory that no array holds to the device."""
        _core.free_cached_blocks()

    free_all_free = free_all_blocks

    @staticmethod
    def _counters() -> dict[str, int]:
        _core.flush_what_fits()  # a deferred result may have no memory yet
        return _core.stats()

    def used_bytes(self) -> int:
        return self._counters()["bytes_in_use"]

    def total_bytes(self) -> int:
        return self._counters()["bytes_reserved"]

    def free_bytes(self) -> int:
        counters = self._counters()
        return counters["bytes_reserved"] - counters["bytes_in_use"]

    def n_free_blocks(self) -> int:
        return _core.count_free_blocks()

    def set_limit(self, size: int | None = None, fraction: float | None = None) -> None:
        """Limits the bytes that arrays hold, or their part of the device. 0 is no limit."""
        if size is not None and fraction is not None:
            raise ValueError("a limit is either a size or a fraction, not both")
        if fraction is not None:
            if not 0 <= fraction <= 1:
                raise ValueError(f"the fraction must be from 0 to 1, not {fraction}")
            size = int(fraction * _core.current_device().memory_info()[1])
        if (size := int(size or 0)) < 0:
            raise ValueError(f"the limit must not be negative, but is {size}")
        self._limits[_core.current_device()] = size
        _apply_limits()

    def get_limit(self) -> int:
        return self._limits.get(_core.current_device(), 0)


class FunctionAllocator:
    """Another library's allocator, for set_allocator. Its functions are never called."""

    def __init__(self, *functions: Any, **named_functions: Any) -> None:
        self.malloc = alloc


class MemoryHook:
    """Programs can define their hooks, but not enter them."""

    def __enter__(self) -> NoReturn:
        raise NotImplementedError(explanation("cupy.cuda.MemoryHook"))

    def __exit__(self, *exception: object) -> None:
        """Is never reached."""


_default_pool = MemoryPool()
_allocator: Callable[[int], MemoryPointer] = _default_pool.malloc
_limited: set[_core.Device] = set()


def _apply_limits() -> None:
    pool = getattr(_allocator, "__self__", None)
    limits = pool._limits if isinstance(pool, MemoryPool) else {}
    _limited.update(limits)
    for device in _limited:
        with Device(number_of(device)):
            _core.limit_memory(limits.get(device) or None)


def get_default_memory_pool() -> MemoryPool:
    return _default_pool


def get_allocator() -> Callable[[int], MemoryPointer]:
    return _allocator


def set_allocator(allocator: Callable[[int], MemoryPointer] | None = None) -> None:
    """Chooses whose limit holds. Arrays come from pygpu's pool in any case."""
    global _allocator
    _allocator = allocator or alloc
    _apply_limits()


@contextmanager
def using_allocator(allocator: Callable[[int], MemoryPointer] | None = None) -> Iterator[None]:
    """set_allocator for one block."""
    outer = _allocator
    set_allocator(allocator)
    try:
        yield
    finally:
        set_allocator(outer)


def _limit_from_environment() -> None:
    if limit := os.environ.get("CUPY_GPU_MEMORY_LIMIT", "").strip():
        for number in range(max(_core.cuda_count(), 1)):
            with Device(number):
                if limit.endswith("%"):
                    _default_pool.set_limit(fraction=float(limit[:-1]) / 100)
                else:
                    _default_pool.set_limit(int(limit))


_limit_from_environment()
# The `data` of a plain array, which a program can meet through a library that uses pygpu directly.
attach(
    DeviceAllocation,
    ptr=property(int),
    mem=property(lambda place: pointer_to(place).mem),
    device_id=property(lambda place: pointer_to(place).device_id),
)
