"""What PyCUDA's and PyOpenCL's arrays have beyond NumPy's. Every GPUArray has all of it.

Whatever a stream or queue says, array operations run on the default stream, where they fuse. That
stream is ordered against every other, so the results are those that the given one would give.
"""

from functools import partial
from typing import Any, NoReturn

import numpy as np

from pygpu import _core
from pygpu._array.attaching import attribute, method
from pygpu._base.arguments import deliver
from pygpu._core import DeviceAllocation, GPUArray, Stream
from pygpu._kernels.textures import NO_TEXTURES
from pygpu._kernels.timing import timed


def check_stream(stream: Any) -> None:
    """For calls whose work goes on the default stream, which every other is ordered against."""
    if stream is not None and not isinstance(stream, Stream):
        raise TypeError(f"stream must be a pygpu.driver.Stream or None, not {stream!r}")


def is_own(allocator: Any) -> bool:
    """Whether it stands for pygpu's pool. driver.mem_alloc is the class of its results."""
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


# PyCUDA's


@attribute
def mem_size(self: GPUArray) -> int:
    """The number of elements."""
    return self.size


@attribute
def allocator(self: GPUArray) -> Any:
    """The allocator that the array was made with."""
    return self._allocator or DeviceAllocation


@attribute
def _grid(self: GPUArray) -> Any:
    return _core.snippet_grid(self.size, self.device)[0]


@attribute
def _block(self: GPUArray) -> Any:
    return _core.snippet_grid(self.size, self.device)[1]


def weak(factor: Any) -> Any:
    """PyCUDA converts a factor to its array's dtype, so a float64 one must not widen the result."""
    return factor.item() if isinstance(factor, np.generic) else factor


@method
def mul_add(
    self: GPUArray,
    selffac: Any,
    other: GPUArray,
    otherfac: Any,
    add_timer: Any = None,
    stream: Any = None,
    out: Any = None,
    *,
    queue: Any = None,
) -> GPUArray:
    """selffac * self + otherfac * other.

    `add_timer` is called with the number of operations, and a function that gives their seconds.
    """
    if not callable(add_timer):
        return placed(weak(selffac) * self + weak(otherfac) * other, stream, None, out)
    result, seconds = timed(partial(mul_add, self, selffac, other, otherfac, None, stream, out))
    add_timer(3 * result.size, seconds)
    return result


@method
def reverse(self: GPUArray, stream: Any = None, *, queue: Any = None) -> GPUArray:
    """A copy with the elements in reverse order."""
    return placed(self[(slice(None, None, -1),) * self.ndim].copy("K"), stream)


@method
def _new_like_me(self: GPUArray, dtype: Any = None, order: str = "K") -> GPUArray:
    return _core.empty_like(self, dtype, order)


@method
def _axpbyz(
    self: GPUArray,
    selffac: Any,
    other: GPUArray,
    otherfac: Any,
    out: GPUArray,
    add_timer: Any = None,
    stream: Any = None,
) -> GPUArray:
    return mul_add(self, selffac, other, otherfac, add_timer, stream, out)


@method
def _axpbz(self: GPUArray, selffac: Any, other: Any, out: GPUArray, stream: Any = None) -> GPUArray:
    return placed(weak(selffac) * self + weak(other), stream, None, out)


@method
def _elwise_multiply(self: GPUArray, other: Any, out: GPUArray, stream: Any = None) -> GPUArray:
    return placed(self * other, stream, None, out)


@method
def _div(self: GPUArray, other: Any, out: GPUArray, stream: Any = None) -> GPUArray:
    return placed(self / other, stream, None, out)


@method
def _rdiv_scalar(self: GPUArray, other: Any, out: GPUArray, stream: Any = None) -> GPUArray:
    return placed(weak(other) / self, stream, None, out)


@method
def bind_to_texref(self: GPUArray, *args: Any, **kwargs: Any) -> NoReturn:
    """Not available."""
    raise NotImplementedError(NO_TEXTURES)


@method
def bind_to_texref_ext(self: GPUArray, *args: Any, **kwargs: Any) -> NoReturn:
    """Not available."""
    bind_to_texref(self)


# PyOpenCL's


@attribute
def queue(self: GPUArray) -> Any:
    """The newest pygpu.cl.CommandQueue on the array's device."""
    from pygpu._peers.opencl.platform import queue_of

    return queue_of(self.device)


@attribute
def context(self: GPUArray) -> Any:
    """The context of the array's queue."""
    return queue(self).context


@attribute
def data(self: GPUArray) -> Any:
    """The memory from the first element on, which FFT plans take."""
    return self.gpudata


@attribute
def base_data(self: GPUArray) -> Any:
    """As `data`, so that `offset` is always 0."""
    return self.gpudata


@attribute
def offset(self: GPUArray) -> int:
    """The bytes from `base_data` to the first element."""
    return 0


@attribute
def events(self: GPUArray) -> list[Any]:
    """Empty: later work on the array is ordered after earlier work without any."""
    return []


@method
def add_event(self: GPUArray, evt: Any) -> None:
    """Does nothing; see `events`."""


@method
def finish(self: GPUArray) -> None:
    """Wait for all work on the array's device."""
    queue(self).finish()


@method
def with_queue(self: GPUArray, queue: Any) -> GPUArray:
    """A view of the whole array."""
    from pygpu._peers.opencl.platform import native_device

    if queue is not None and native_device(queue) is not self.device:
        raise ValueError(f"the array is on {self.device} but the queue on {native_device(queue)}")
    return self[...]


@method
def map_to_host(self: GPUArray, *args: Any, **kwargs: Any) -> NoReturn:
    """Not available."""
    raise NotImplementedError("pygpu maps no device memory; use get(), or `with a.host_view()`")


@method
def __dask_tokenize__(self: GPUArray) -> tuple[Any, ...]:
    """Dask asks for this before it uses an array, so pygpu.dask need not be imported by hand."""
    from pygpu._peers.dask import token_of

    return token_of(self)
