"""cupy.fft.config: the plan cache's controls."""

from pygpu._peers.cupy.mirrors import finish as _finish
from pygpu._peers.cupy.transforms import plan_cache as _cache

enable_nd_planning = True
use_multi_gpus = False
clear_plan_cache, show_plan_cache_info = _cache.clear, _cache.show_info
get_plan_cache_size, set_plan_cache_size = _cache.get_size, _cache.set_size
get_plan_cache_max_memsize, set_plan_cache_max_memsize = _cache.get_memsize, _cache.set_memsize


def get_plan_cache() -> object:
    """The controls as one object."""
    return _cache


_finish(__name__)
