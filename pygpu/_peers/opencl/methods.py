"""What only PyOpenCL's arrays have. Every GPUArray gets it.

`import pygpu` runs this file, so the queues are imported only when one is asked for.
"""

from typing import Any, NoReturn

from pygpu._array.attaching import default_attribute, method
from pygpu._core import GPUArray


@default_attribute
def queue(self: GPUArray) -> Any:
    """The newest pygpu.cl.CommandQueue on the array's device."""
    from pygpu._peers.opencl.queues import queue_of

    return queue_of(self.device)


@default_attribute
def context(self: GPUArray) -> Any:
    """The context of the array's queue."""
    return queue(self).context


@default_attribute
def data(self: GPUArray) -> Any:
    """The memory from the first element on, which FFT plans take."""
    return self.gpudata


@default_attribute
def base_data(self: GPUArray) -> Any:
    """As `data`, so that `offset` is always 0."""
    return self.gpudata


@default_attribute
def offset(self: GPUArray) -> int:
    """The bytes from `base_data` to the first element."""
    return 0


@default_attribute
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
    from pygpu._peers.opencl.queues import native_device

    if queue is not None and native_device(queue) is not self.device:
        raise ValueError(f"the array is on {self.device} but the queue on {native_device(queue)}")
    return self[...]


@method
def map_to_host(self: GPUArray, *args: Any, **kwargs: Any) -> NoReturn:
    """Not available."""
    raise NotImplementedError("pygpu maps no device memory; use get(), or `with a.host_view()`")
