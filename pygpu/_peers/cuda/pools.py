"""PyCUDA's memory pools, for the device and for page-locked memory."""

from collections import defaultdict
from typing import Any

import numpy as np

from pygpu import _core
from pygpu._base.naming import publish_in
from pygpu._core import DeviceAllocation, PinnedMemory
from pygpu._kernels.pagelocked import HostArray, host_bytes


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
        """alloc_size(bin_number(size)), by which the held blocks are filed: 100 gives 103."""
        return size | (1 << max(size.bit_length() - 1 - self._bits, 0)) - 1

    def _take_held(self, capacity: int) -> Any:
        return held.pop() if (held := self._held[capacity]) else None

    def _lend(self, loan: "_Loan", size: int, capacity: int, block: Any = None) -> None:
        """`block` is what the pool holds once the loan ends. A device's pool only counts."""
        loan._pool, loan._terms = self, (size, capacity, block)
        self.active_blocks += 1
        self.active_bytes += size
        self._lent_bytes += capacity

    def _take_back(self, size: int, capacity: int, block: Any) -> None:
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
        capacity = self._capacity(size)
        self._take_held(capacity)
        self._lend(memory, size, capacity)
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
        lent = PooledHostAllocation(size, np.uint8, block)
        self._lend(lent, size, capacity, block)
        return np.ndarray(shape, dtype, lent, order=order)


publish_in("pygpu.tools", DeviceMemoryPool)
