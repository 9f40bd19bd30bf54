"""PyOpenCL's queues and events.

The array layer runs all its work on a device's default stream, where it fuses. That stream is
ordered against every queue, so `wait_for` never has anything left to wait for.
"""

import weakref
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import cache
from types import SimpleNamespace
from typing import Any, Self

from pygpu import _core
from pygpu._kernels.timing import timed
from pygpu._peers.opencl.constants import command_queue_properties
from pygpu._peers.opencl.platform import Context, Device, HasInfo, LogicError, device_of

_PROFILING = int(command_queue_properties.PROFILING_ENABLE)  # `&` of a flag is slow
_newest_queues: "dict[_core.Device, weakref.ref[CommandQueue]]" = {}


@contextmanager
def using(device: _core.Device) -> Iterator[None]:
    """Makes a device this thread's for a block."""
    previous = _core.current_device()
    if previous is device:
        yield
        return
    _core.set_thread_device(device)
    try:
        yield
    finally:
        _core.set_thread_device(previous)


class CommandQueue(_core.Stream, HasInfo):
    """A stream on one of a context's devices."""

    context: Context
    device: Device
    properties: int

    def __new__(
        cls, context: Context, device: Device | None = None, properties: Any = None
    ) -> Self:
        if not isinstance(context, Context):
            raise TypeError(f"a queue needs a pygpu.cl.Context, not {context!r}")
        device = device or context.devices[0]
        if device not in context.devices:
            raise LogicError(f"{device!r} is not in {context!r}")
        with using(device._native):
            self = super().__new__(cls)
        self.context, self.device, self.properties = context, device, properties or 0
        _newest_queues[device._native] = weakref.ref(self)
        return self

    def finish(self) -> None:
        """Wait for all work on the queue's device."""
        with using(self.device._native):
            _core.synchronize()

    def flush(self) -> None:
        """Launch all deferred work on the queue's device."""
        with using(self.device._native):
            _core.flush()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.finish()


@cache
def _default_queue(native: _core.Device) -> CommandQueue:
    return CommandQueue(Context([device_of(native)]))


def queue_of(native: _core.Device) -> CommandQueue:
    """The device's newest queue while that lives, or else a default one."""
    newest = _newest_queues.get(native)
    return (newest and newest()) or _default_queue(native)


def native_device(where: Any) -> _core.Device:
    """The device of a queue or a context; the current one for None."""
    if where is None:
        return _core.current_device()
    if isinstance(where, Context):
        return where.devices[0]._native
    if isinstance(where, CommandQueue):
        return where.device._native
    raise TypeError(f"expected a pygpu.cl.CommandQueue or Context, not {where!r}")


class Event:
    """Stands for the work up to some call. Only under PROFILING_ENABLE does it hold any times."""

    def __init__(self, queue: CommandQueue, seconds: Callable[[], float] | None = None) -> None:
        self.command_queue, self._seconds = queue, seconds

    def wait(self) -> None:
        """Wait for the work, and for what was enqueued on its device since."""
        self.command_queue.finish()

    @property
    def profile(self) -> SimpleNamespace:
        """`start` and `end` in nanoseconds, counted from the start of this event's own work."""
        if self._seconds is None:
            raise LogicError("only kernels on a queue with PROFILING_ENABLE have a profile")
        self.wait()
        return SimpleNamespace(queued=0, submit=0, start=0, end=round(self._seconds() * 1e9))


def enqueue(queue: CommandQueue, work: Callable[[], Any]) -> tuple[Any, Event]:
    """The outcome of the work, and its event."""
    if not isinstance(queue, CommandQueue):
        raise TypeError(f"queue must be a pygpu.cl.CommandQueue or None, not {queue!r}")
    if not queue.properties & _PROFILING:
        return work(), Event(queue)
    with using(queue.device._native):
        outcome, seconds = timed(work)
    return outcome, Event(queue, seconds)


def enqueue_marker(queue: CommandQueue, wait_for: Any = None) -> Event:
    """An event for all work so far."""
    return Event(queue)


enqueue_barrier = enqueue_marker


def enqueue_copy(
    queue: CommandQueue,
    dest: Any,
    src: Any,
    *,
    byte_count: int | None = None,
    src_offset: int = 0,
    dst_offset: int = 0,
    is_blocking: bool = True,
    wait_for: Any = None,
) -> Event:
    """Copy between an array's `data` and another's, or a host buffer."""

    def copy() -> None:
        if not isinstance(dest, _core.DeviceAllocation):
            _core.memcpy_dtoh(dest, src + src_offset if src_offset else src)
        elif not isinstance(src, _core.DeviceAllocation):
            _core.memcpy_htod(dest + dst_offset, src)
        else:
            most = min(dest.nbytes - dst_offset, src.nbytes - src_offset)
            size = most if byte_count is None else byte_count
            _core.memcpy_dtod(dest + dst_offset, src + src_offset, size)

    for memory, offset in (dest, dst_offset), (src, src_offset):
        if not 0 <= offset <= (memory.nbytes if isinstance(memory, _core.DeviceAllocation) else 0):
            raise LogicError(f"the offset {offset} is not within an array's data")
    return enqueue(queue, copy)[1]


def wait_for_events(events: Iterable[Event]) -> None:
    """Wait for each of the events."""
    for event in events:
        event.wait()
