"""CuPy's page-locked host memory, on the pool of PyCUDA's layer."""

from collections.abc import Callable
from typing import Any

import numpy as np

from pygpu._kernels.pagelocked import HostArray, host_bytes
from pygpu._peers.cuda.host_memory import _zeroed
from pygpu._peers.cuda.pools import PageLockedMemoryPool


class PinnedMemoryPointer(np.ndarray[Any, Any]):
    """Page-locked bytes, as a buffer for numpy.frombuffer or numpy.ndarray."""

    @property
    def ptr(self) -> int:
        return self.ctypes.data

    @property
    def mem(self) -> "PinnedMemoryPointer":
        return self

    def __int__(self) -> int:
        return self.ptr


class PinnedMemoryPool:
    """Reuses page-locked memory, which is slow to allocate."""

    def __init__(self, allocator: Any = None) -> None:
        self._blocks = PageLockedMemoryPool()

    def malloc(self, size: int) -> PinnedMemoryPointer:
        return self._blocks.allocate(size, np.uint8).view(PinnedMemoryPointer)

    def free_all_blocks(self) -> None:
        self._blocks.free_held()

    def n_free_blocks(self) -> int:
        return self._blocks.held_blocks


_default_pool = PinnedMemoryPool()
_allocator: Callable[[int], Any] = _default_pool.malloc


def get_default_pinned_memory_pool() -> PinnedMemoryPool:
    return _default_pool


def _allocate_unpooled(size: int) -> PinnedMemoryPointer:
    pool = PinnedMemoryPool()
    pool._blocks.stop_holding()
    return pool.malloc(size)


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
