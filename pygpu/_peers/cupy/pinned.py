"""CuPy's page-locked host memory, on the pool of PyCUDA's layer."""

from collections.abc import Callable
from typing import Any, Self

import numpy as np

from pygpu._kernels.pagelocked import HostArray, host_bytes, pagelocked_empty
from pygpu._peers.cuda.host_memory import _zeroed
from pygpu._peers.cuda.pools import PageLockedMemoryPool


class PinnedMemory:
    """`size` page-locked bytes from the address `ptr` on."""

    def __init__(self, size: int, flags: int = 0) -> None:
        self._hold(pagelocked_empty(size, np.uint8, mem_flags=flags))

    def _hold(self, block: HostArray) -> Self:
        self._block, self.ptr, self.size = block, block.ctypes.data, block.size
        return self

    def __int__(self) -> int:
        return self.ptr


class PinnedMemoryPointer(np.ndarray[Any, Any]):
    """A place in page-locked memory, as a buffer for numpy.frombuffer or numpy.ndarray.

    It derives from NumPy's array only because a class cannot be a buffer before Python 3.12.
    """

    mem: PinnedMemory

    def __new__(cls, mem: PinnedMemory, offset: int) -> Self:
        if not 0 <= offset <= mem.size:
            raise ValueError(f"the offset {offset} lies outside the {mem.size} bytes")
        self = mem._block[offset:].view(cls)
        self.mem = mem
        return self

    @property
    def ptr(self) -> int:
        return self.ctypes.data

    def size(self) -> int:  # type: ignore[override]
        """The bytes from here to the memory's end."""
        return len(self)

    def __index__(self) -> int:
        return self.ptr

    __int__ = __index__

    def __bool__(self) -> bool:
        return True

    def __add__(self, offset: int) -> "PinnedMemoryPointer":  # type: ignore[override]
        return PinnedMemoryPointer(self.mem, self.ptr - self.mem.ptr + offset)

    __radd__ = __add__  # type: ignore[assignment]

    def __sub__(self, offset: int) -> "PinnedMemoryPointer":  # type: ignore[override]
        return self + -offset

    def __repr__(self) -> str:
        return f"<PinnedMemoryPointer to {len(self)} bytes>"

    __str__ = __repr__


class PinnedMemoryPool:
    """Reuses page-locked memory, which is slow to allocate."""

    def __init__(self, allocator: Any = None) -> None:
        self._blocks = PageLockedMemoryPool()

    def malloc(self, size: int) -> PinnedMemoryPointer:
        block = self._blocks.allocate(size, np.uint8)
        return PinnedMemoryPointer(PinnedMemory.__new__(PinnedMemory)._hold(block), 0)

    def free_all_blocks(self) -> None:
        self._blocks.free_held()

    def n_free_blocks(self) -> int:
        return self._blocks.held_blocks


_default_pool = PinnedMemoryPool()
_allocator: Callable[[int], Any] = _default_pool.malloc


def get_default_pinned_memory_pool() -> PinnedMemoryPool:
    return _default_pool


def _allocate_unpooled(size: int) -> PinnedMemoryPointer:
    return PinnedMemoryPointer(PinnedMemory(size), 0)


def set_pinned_memory_allocator(allocator: Callable[[int], Any] | None = None) -> None:
    """Chooses where page-locked arrays come from. None pools nothing."""
    global _allocator
    _allocator = allocator or _allocate_unpooled


def alloc_pinned_memory(size: int) -> PinnedMemoryPointer:
    return _allocator(size)


def empty_pinned(shape: Any, dtype: Any = float, order: Any = "C") -> HostArray:
    """A NumPy array in page-locked memory, which copies on a stream without a wait."""
    return np.ndarray(shape, dtype, alloc_pinned_memory(host_bytes(shape, dtype)), order=order)


def empty_like_pinned(
    a: Any, dtype: Any = None, order: str = "K", subok: Any = None, shape: Any = None
) -> HostArray:
    """As empty_pinned, laid out like an array on either side."""
    shape = a.shape if shape is None else np.broadcast_shapes(shape)
    dtype, order = a.dtype if dtype is None else dtype, order.upper()
    if order != "K" or len(shape) != a.ndim:
        return empty_pinned(shape, dtype, order if order in "CF" else "CF"[a.flags.fnc])
    axes = sorted(range(a.ndim), key=lambda axis: -abs(a.strides[axis]))
    return empty_pinned([shape[axis] for axis in axes], dtype).transpose(np.argsort(axes))


def zeros_pinned(shape: Any, dtype: Any = float, order: Any = "C") -> HostArray:
    """As empty_pinned, of zeros."""
    return _zeroed(empty_pinned(shape, dtype, order))


def zeros_like_pinned(
    a: Any, dtype: Any = None, order: str = "K", subok: Any = None, shape: Any = None
) -> HostArray:
    """As empty_like_pinned, of zeros."""
    return _zeroed(empty_like_pinned(a, dtype, order, subok, shape))
