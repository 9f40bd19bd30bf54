"""PyCUDA's estimates of what fits on a device's multiprocessors."""

from pygpu._peers.cuda.contexts import Context, Device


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
