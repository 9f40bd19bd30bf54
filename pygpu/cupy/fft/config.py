"""cupy.fft.config: the plan cache's controls."""

from pygpu import _core
from pygpu._peers.cupy.mirrors import finish as _finish


class PlanCache:
    """pygpu drops its plans when memory runs short, so the sizes here limit nothing."""

    def __init__(self) -> None:
        self.size, self.memsize = 16, -1

    def clear(self) -> None:
        """Drops cuFFT's plans, and returns unused memory to the device."""
        _core.free_cached_memory()

    def get_size(self) -> int:
        return self.size

    def set_size(self, size: int) -> None:
        self.size = size

    def get_memsize(self) -> int:
        return self.memsize

    def set_memsize(self, memsize: int) -> None:
        self.memsize = memsize

    def get_curr_size(self) -> int:
        """0, as pygpu's own plans are not in this cache."""
        return 0

    get_curr_memsize = get_curr_size

    def show_info(self) -> None:
        print(self)

    def __repr__(self) -> str:
        return f"<PlanCache of size {self.size}; pygpu keeps plans of its own>"


_cache = PlanCache()
enable_nd_planning = True
use_multi_gpus = False
clear_plan_cache, show_plan_cache_info = _cache.clear, _cache.show_info
get_plan_cache_size, set_plan_cache_size = _cache.get_size, _cache.set_size
get_plan_cache_max_memsize, set_plan_cache_max_memsize = _cache.get_memsize, _cache.set_memsize


def get_plan_cache() -> PlanCache:
    """The controls as one object."""
    return _cache


_finish(__name__)
