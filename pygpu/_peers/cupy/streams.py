"""CuPy's streams and events.

All work runs on the default stream in the order of the calls, whatever stream is current. That is
one of the orders which the program's streams allow, and it lets operations fuse across them. So
waiting for a stream is waiting for the device, and waiting for an event within one takes nothing.
"""

import threading
from collections.abc import Callable
from functools import cached_property
from typing import Any, ClassVar, Self

from pygpu import _core
from pygpu._base.errors import LogicError
from pygpu._peers.cupy.devices import Device, get_device_id, number_of, opened
from pygpu._peers.cupy.left_out import refuse

_PER_THREAD = 2  # the last of CUDA's handles for a default stream


class _Thread(threading.local):
    def __init__(self) -> None:
        self.current: dict[_core.Device, BaseStream] = {}
        self.outer_streams: list[tuple[_core.Device, BaseStream]] = []  # for each open `with`


_thread = _Thread()


class Event:
    """A point in the device's work, to wait for or to time. Recording launches deferred work."""

    def __init__(
        self, block: bool = False, disable_timing: bool = False, interprocess: bool = False
    ) -> None:
        if interprocess and not disable_timing:
            raise ValueError("an event for another process needs disable_timing=True")
        self._device = _core.current_device()
        self._native: _core.Event | None = None

    def record(self, stream: Any = None) -> None:
        """Places the event after the work so far."""
        with Device(number_of(self._device)):
            native = self._native or _core.Event()
            if stream is not None:
                _as_stream(stream)._join()
            self._native = native.record()

    def synchronize(self) -> None:
        """Waits until the event happens."""
        if self._native:
            self._native.synchronize()

    @property
    def done(self) -> bool:
        return not self._native or self._native.query()

    def __getattr__(self, name: str) -> Any:
        refuse("cupy.cuda.Event", name)


def get_elapsed_time(start_event: Event, end_event: Event) -> float:
    """The milliseconds between two events; waits for both."""
    if not (start_event._native and end_event._native):
        raise LogicError("an event has no time yet; call its record() first")
    return start_event._native.time_till(end_event._native)


class BaseStream:
    """What CuPy's two kinds of stream share."""

    ptr: int
    device_id: int
    _guest = 0  # the handle, if it is another library's that the default stream does not wait for

    def _on_own_device(self) -> Device:
        return Device(None if self.device_id < 0 else self.device_id)

    def _join(self) -> None:
        """Makes the default stream wait for what the other library has put on this one."""
        if self._guest:
            _core.order_streams(opened(self._on_own_device().id), self._guest, 0)

    def _become_current(self, device: _core.Device) -> "BaseStream":
        outer = _thread.current.get(device, Stream.null)
        _thread.current[device] = self
        if self._guest or outer._guest:
            _core.set_guest_stream(self._guest)
        return outer

    def _current_device(self) -> _core.Device:
        device = _core.current_device()
        if self.device_id >= 0 and opened(self.device_id) is not device:
            raise RuntimeError(
                f"the stream belongs to device {self.device_id}, and the current device is "
                f"{number_of(device)}; use it inside `with Device({self.device_id})`"
            )
        return device

    def use(self) -> Self:
        """Makes it this thread's current stream."""
        self._become_current(self._current_device())
        return self

    def __enter__(self) -> Self:
        device = self._current_device()
        _thread.outer_streams.append((device, self._become_current(device)))
        return self

    def __exit__(self, *exception: object) -> None:
        device, outer = _thread.outer_streams.pop()
        outer._become_current(device)

    def synchronize(self) -> None:
        """Launches deferred work, and waits for it."""
        self._on_own_device().synchronize()

    @property
    def done(self) -> bool:
        """Whether all work has ended. Asking launches what is deferred."""
        with self._on_own_device():
            self._join()
            _core.flush()
            return _core.is_idle()

    def record(self, event: Event | None = None) -> Event:
        """Places an event, or a new one, after the work so far."""
        if event is None:
            with self._on_own_device():
                event = Event(disable_timing=True)
        event.record(self)
        return event

    def wait_event(self, event: Event) -> None:
        """Holds back the stream's later work until the event happens."""
        own = opened(self._on_own_device().id)
        if event._device is not own:
            event.synchronize()
        elif self._guest:
            _core.order_streams(own, 0, self._guest)

    def launch_host_func(self, callback: Callable[[Any], object], arg: Any) -> None:
        """Waits for the work so far, and calls callback(arg)."""
        self.synchronize()
        callback(arg)

    def add_callback(self, callback: Callable[[Any, int, Any], object], arg: Any) -> None:
        """Waits for the work so far, and calls callback(stream, 0, arg)."""
        self.synchronize()
        callback(self, 0, arg)

    def is_capturing(self) -> bool:
        return False

    def __cuda_stream__(self) -> tuple[int, int]:
        return 0, self.ptr

    def __getattr__(self, name: str) -> Any:
        refuse(f"cupy.cuda.{type(self).__name__}", name)

    def __eq__(self, other: object) -> bool:
        return self is other or (isinstance(other, BaseStream) and self._key() == other._key())

    def __hash__(self) -> int:
        return hash(self.ptr)

    def _key(self) -> object:
        """Compares streams without making their CUDA streams."""
        return vars(self).get("ptr", id(self))

    def __repr__(self) -> str:
        return f"<{type(self).__name__} {self.ptr} (device {self.device_id})>"


class Stream(BaseStream):
    """A stream for `with`. Array operations keep their order and go on fusing inside it."""

    null: ClassVar["Stream"]
    ptds: ClassVar["Stream"]

    def __init__(
        self,
        null: bool = False,
        non_blocking: bool = False,
        ptds: bool = False,
        priority: int | None = None,
    ) -> None:
        self.is_non_blocking, self.priority = non_blocking and not (null or ptds), priority or 0
        self.device_id = -1 if null or ptds else get_device_id()
        if null or ptds:
            self.ptr = 0 if null else _PER_THREAD

    @cached_property
    def ptr(self) -> int:  # type: ignore[override]
        """A CUDA stream for other libraries, which is ordered against the default one."""
        with self._on_own_device():
            self._native = _core.Stream()
        return self._native.handle

    @classmethod
    def from_external(cls, obj: Any) -> "ExternalStream":
        """Another library's stream, by its __cuda_stream__."""
        stream = ExternalStream(obj.__cuda_stream__()[1])
        stream._owner = obj
        return stream


class ExternalStream(BaseStream):
    """Another library's stream. While it is current, each call takes its turn in that stream."""

    _owner: Any = None

    def __init__(self, ptr: int, device_id: int = -1) -> None:
        self.ptr, self.device_id = int(ptr), device_id
        self._guest = self.ptr if self.ptr > _PER_THREAD else 0


Stream.null, Stream.ptds = Stream(null=True), Stream(ptds=True)


def _as_stream(stream: Any) -> BaseStream:
    if not isinstance(stream, BaseStream):
        raise TypeError(f"stream must be a cupy.cuda.Stream or None, not {stream!r}")
    return stream


def get_current_stream(device_id: int = -1) -> BaseStream:
    """This thread's current stream on a device."""
    device = _core.current_device() if device_id < 0 else opened(device_id)
    return _thread.current.get(device, Stream.null)


def given_or_current(stream: Any) -> BaseStream:
    """For a `stream=` argument."""
    return get_current_stream() if stream is None else _as_stream(stream)
