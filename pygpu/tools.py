"""PyCUDA's tools: default contexts, memoising, memory pools, occupancy and C type names."""

import functools
import weakref
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from pygpu import _core
from pygpu._core import DeviceAllocation, PinnedMemory
from pygpu._kernels.c_types import (
    Argument,
    ScalarArg,
    VectorArg,
    dtype_to_ctype,
    get_or_register_dtype,
    parse_c_arg,
    register_dtype,
)
from pygpu._peers.cuda.contexts import Context, Device, default_device
from pygpu._peers.cuda.memory import HostArray, host_bytes

__all__ = [
    "Argument",
    "DeviceData",
    "DeviceMemoryPool",
    "OccupancyRecord",
    "PageLockedAllocator",
    "PageLockedMemoryPool",
    "PooledDeviceAllocation",
    "PooledHostAllocation",
    "ScalarArg",
    "VectorArg",
    "bitlog2",
    "clear_context_caches",
    "context_dependent_memoize",
    "dtype_to_ctype",
    "get_default_device",
    "get_or_register_dtype",
    "init_cuda_context_fixture",
    "make_default_context",
    "mark_cuda_test",
    "parse_c_arg",
    "register_dtype",
]

_memoized: weakref.WeakSet[Any] = weakref.WeakSet()


get_default_device = default_device


def make_default_context(ctx_maker: Callable[[Device], Context] | None = None) -> Context:
    """A pushed context on the default device, or whatever `ctx_maker` makes of that device."""
    return (ctx_maker or Device.make_context)(default_device())


def context_dependent_memoize(func: Callable[..., Any]) -> Callable[..., Any]:
    """Decorates a function so that it runs once for each device and set of arguments."""
    cached = functools.cache(lambda _device, /, *args, **kwargs: func(*args, **kwargs))
    _memoized.add(cached)

    @functools.wraps(func)
    def memoized(*args: Any, **kwargs: Any) -> Any:
        return cached(_core.current_device(), *args, **kwargs)

    return memoized


def clear_context_caches() -> None:
    """Forget the results of all functions under context_dependent_memoize."""
    for cached in list(_memoized):
        cached.cache_clear()


def init_cuda_context_fixture() -> Iterator[Context]:
    """The body of a pytest fixture that gives each test a context."""
    context = make_default_context()
    try:
        yield context
    finally:
        context.detach()
        clear_context_caches()


def mark_cuda_test(inner_f: Callable[..., Any]) -> Callable[..., Any]:
    """Decorates a test so that it runs in a context of its own."""

    @functools.wraps(inner_f)
    def test(*args: Any, **kwargs: Any) -> Any:
        with contextmanager(init_cuda_context_fixture)():
            return inner_f(*args, **kwargs)

    return test


def bitlog2(n: int) -> int:
    """The position of the highest set bit."""
    return max(int(n).bit_length() - 1, 0)


class _Pool:
    """Counts blocks by bin. A bin holds the sizes that agree in their leading bits."""

    def __init__(self, leading_bits_in_bin_id: int = 4) -> None:
        self._bits = leading_bits_in_bin_id
        self._held: defaultdict[int, list[Any]] = defaultdict(list)
        self._holding = True
        self.active_blocks = self.active_bytes = self._lent_bytes = 0

    def bin_number(self, size: int) -> int:
        """The size class that a request of this many bytes falls in."""
        shift = max(bitlog2(size) - self._bits, 0)
        return (shift << self._bits) + (int(size) >> shift)

    def alloc_size(self, bin_number: int) -> int:
        """The largest size in a bin."""
        shift = max((bin_number >> self._bits) - 1, 0)
        return ((bin_number - (shift << self._bits) + 1) << shift) - 1

    @property
    def held_blocks(self) -> int:
        return sum(map(len, self._held.values()))

    @property
    def managed_bytes(self) -> int:
        return self._lent_bytes + sum(size * len(held) for size, held in self._held.items())

    def free_held(self) -> None:
        """Release the blocks that are not in use."""
        self._held.clear()

    def stop_holding(self) -> None:
        """Release the blocks that are not in use, and from now on each as it comes back."""
        self._holding = False
        self.free_held()

    def _capacity(self, size: int) -> int:
        """alloc_size(bin_number(size)), which names the bin."""
        return size | (1 << max(size.bit_length() - 1 - self._bits, 0)) - 1

    def _take_held(self, capacity: int) -> Any:
        return held.pop() if (held := self._held[capacity]) else None

    def _lend(self, size: int, capacity: int) -> None:
        self.active_blocks += 1
        self.active_bytes += size
        self._lent_bytes += capacity

    def _take_back(self, size: int, capacity: int, block: Any = None) -> None:
        self.active_blocks -= 1
        self.active_bytes -= size
        self._lent_bytes -= capacity
        if self._holding:
            self._held[capacity].append(block)


class _Loan:
    """Goes back to its pool when it dies, or on free()."""

    _pool: _Pool | None = None
    _terms: tuple[Any, ...]  # the arguments of _take_back

    def _give_back(self) -> None:
        """Returns the memory to its pool."""
        pool, self._pool = self._pool, None
        if pool:
            pool._take_back(*self._terms)

    __del__ = _give_back


class PooledDeviceAllocation(DeviceAllocation, _Loan):
    """An allocation that a DeviceMemoryPool counts."""

    def free(self) -> None:
        """Returns the memory to its pool."""
        super().free()
        self._give_back()

    def __len__(self) -> int:
        return self.nbytes


class DeviceMemoryPool(_Pool):
    """Counts what is allocated through it. The blocks rest in pygpu's one pool, as all do."""

    def allocate(self, size: int) -> PooledDeviceAllocation:
        """Takes memory from the pool, to which it returns once dropped."""
        memory = PooledDeviceAllocation(size)
        size = memory.nbytes
        memory._pool, memory._terms = self, (size, capacity := self._capacity(size))
        self._take_held(capacity)
        self._lend(size, capacity)
        return memory

    def free_held(self) -> None:
        super().free_held()
        _core.free_cached_memory()


class PageLockedAllocator:
    """Holds driver.host_alloc_flags, which pygpu ignores."""

    def __init__(self, flags: int = 0) -> None:
        self.flags = flags


class PooledHostAllocation(np.ndarray[Any, Any], _Loan):
    """The `base` of a PageLockedMemoryPool's array: its bytes, which free() gives back early."""

    free = _Loan._give_back

    def get_device_pointer(self) -> int:
        """The address at which kernels see this memory."""
        return self.ctypes.data


class PageLockedMemoryPool(_Pool):
    """Reuses page-locked memory, which is slow to allocate."""

    def __init__(self, allocator: Any = None, leading_bits_in_bin_id: int = 4) -> None:
        super().__init__(leading_bits_in_bin_id)

    def allocate(self, shape: Any, dtype: Any, order: Any = "C") -> HostArray:
        """Takes memory from the pool, to which it returns once dropped."""
        size = host_bytes(shape, dtype)
        capacity = self._capacity(size)
        block: Any = self._take_held(capacity) or PinnedMemory(capacity)
        self._lend(size, capacity)
        lent = PooledHostAllocation(size, np.uint8, block)
        lent._pool, lent._terms = self, (size, capacity, block)
        return np.ndarray(shape, dtype, lent, order=order)


class DeviceData:
    """The limits of a device's multiprocessors."""

    def __init__(self, dev: Device | None = None) -> None:
        dev = dev or Context.get_device()
        self.max_threads = dev.max_threads_per_block
        self.warp_size = dev.warp_size
        self.warps_per_mp = dev.max_threads_per_multiprocessor // self.warp_size
        self.thread_blocks_per_mp = dev.max_blocks_per_multiprocessor
        self.registers = dev.max_registers_per_multiprocessor
        self.shared_memory = dev.max_shared_memory_per_block
        self.smem_granularity = 32  # banks
        self.smem_alloc_granularity = 128 if dev.compute_capability_major >= 8 else 256

    def align_bytes(self, word_size: int = 4) -> int:
        """The alignment at which a warp's access to consecutive words is one transaction."""
        return 128

    def align_words(self, word_size: int) -> int:
        """align_bytes, counted in words."""
        return self.align_bytes(word_size) // word_size

    def align(self, bytes: int, word_size: int = 4) -> int:
        """Rounds a size in bytes up to align_bytes."""
        return bytes + -bytes % self.align_bytes(word_size)

    def align_dtype(self, elements: int, dtype_size: int) -> int:
        """Rounds a number of elements up to align_words."""
        return elements + -elements % self.align_words(dtype_size)

    @staticmethod
    def make_valid_tex_channel_count(size: int) -> int:
        """The number of channels that a texture would need for `size` values."""
        if size > 4:
            raise ValueError(f"a texture has at most 4 channels, not {size}")
        return 4 if size == 3 else max(size, 1)

    def coalesce(self, thread_count: int) -> int:
        """Rounds a number of threads up to whole warps."""
        return thread_count + -thread_count % self.warp_size


class OccupancyRecord:
    """An estimate of how many blocks of a kernel fit on one multiprocessor."""

    def __init__(
        self, devdata: DeviceData, threads: int, shared_mem: int = 0, registers: int = 0
    ) -> None:
        warps = devdata.coalesce(threads) // devdata.warp_size
        if not 0 < threads <= devdata.max_threads:
            raise ValueError(f"a block has 1 to {devdata.max_threads} threads, not {threads}")
        self.tb_per_mp_limits = {
            "device": devdata.thread_blocks_per_mp,
            "warps": devdata.warps_per_mp // warps,
        }
        if registers:
            each = registers * warps * devdata.warp_size
            self.tb_per_mp_limits["regs"] = devdata.registers // each
        if shared_mem:
            self.tb_per_mp_limits["smem"] = devdata.shared_memory // shared_mem
        self.limited_by, self.tb_per_mp = min(self.tb_per_mp_limits.items(), key=lambda x: x[1])
        if not self.tb_per_mp:
            raise ValueError(f"not even one block fits, for lack of {self.limited_by}")
        self.warps_per_mp = self.tb_per_mp * warps
        self.occupancy = self.warps_per_mp / devdata.warps_per_mp
