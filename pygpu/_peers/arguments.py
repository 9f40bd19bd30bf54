"""The arguments that the peers' functions add to NumPy's: streams, allocators and factors.

Whatever a stream or queue says, array operations run on the default stream, where they fuse. That
stream is ordered against every other, so the results are those that the given one would give.
"""

from typing import Any

import numpy as np

from pygpu import _core
from pygpu._base.arguments import deliver
from pygpu._core import DeviceAllocation, GPUArray, Stream


def check_stream(stream: Any) -> None:
    """All that an array operation does with its stream."""
    if stream is not None and not isinstance(stream, Stream):
        raise TypeError(f"stream must be a pygpu.driver.Stream or None, not {stream!r}")


def is_own(allocator: Any) -> bool:
    """Whether it stands for pygpu's pool: None, or driver.mem_alloc, which is DeviceAllocation."""
    return allocator is None or allocator is DeviceAllocation


def empty_for(like: Any, allocator: Any) -> GPUArray:
    """An array of the same shape, dtype and order, from a PyCUDA allocator."""
    order = "F" if like.flags.fnc else "C"
    if is_own(allocator):
        return _core.empty(like.shape, like.dtype, order)
    return GPUArray(like.shape, like.dtype, allocator, None, None, None, order)


def placed(result: GPUArray, stream: Any, allocator: Any = None, out: Any = None) -> GPUArray:
    """Puts a result where the caller wants it. The result is pending, so this adds no kernel."""
    if stream is not None:
        check_stream(stream)
    if allocator is not None and out is None and not is_own(allocator):
        out = empty_for(result, allocator)
    return result if out is None else deliver(result, out)


def weak(factor: Any) -> Any:
    """PyCUDA converts a factor to its array's dtype, so a float64 one must not widen the result."""
    return factor.item() if isinstance(factor, np.generic) else factor
