"""Platforms, devices, contexts, queues and events.

The array layer runs all its work on a device's default stream, where it fuses. That stream is
ordered against every queue, so `wait_for` never has anything left to wait for.
"""

import enum
import weakref
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import cache
from types import SimpleNamespace
from typing import Any, NoReturn, Self

from pygpu import _core
from pygpu._base.devices import find_device
from pygpu._base.errors import Error
from pygpu._peers.cuda import contexts
from pygpu._peers.cuda.driver import get_driver_version

__all__ = [
    "CommandQueue",
    "Context",
    "Device",
    "Event",
    "LogicError",
    "Platform",
    "command_queue_info",
    "command_queue_properties",
    "context_info",
    "context_properties",
    "create_some_context",
    "device_info",
    "device_type",
    "enqueue_barrier",
    "enqueue_copy",
    "enqueue_marker",
    "get_platforms",
    "mem_flags",
    "platform_info",
    "wait_for_events",
]


class LogicError(Error, ValueError):
    """A platform, device, context or queue was used in a way that OpenCL does not allow."""


class _Flags(enum.IntFlag):
    @classmethod
    def to_string(cls, value: int, default_format: str | None = None) -> str:
        return " | ".join(str(member.name) for member in cls if member & value)


class device_type(_Flags):
    DEFAULT, CPU, GPU, ACCELERATOR = 1, 2, 4, 8
    ALL = 15


class command_queue_properties(_Flags):
    OUT_OF_ORDER_EXEC_MODE_ENABLE, PROFILING_ENABLE = 1, 2


class mem_flags(_Flags):
    READ_WRITE, WRITE_ONLY, READ_ONLY = 1, 2, 4
    USE_HOST_PTR, ALLOC_HOST_PTR, COPY_HOST_PTR = 8, 16, 32


_Type = device_type  # PyOpenCL has a parameter of that name too
_PROFILING = int(command_queue_properties.PROFILING_ENABLE)


class context_properties(enum.IntEnum):
    PLATFORM = 0x1084


class _InfoKeys:
    """`device_info.NAME` is the key of the attribute `name`, and so on."""

    def __getattr__(self, key: str) -> str:
        if not key.isupper():
            raise AttributeError(key)
        return key.lower()


command_queue_info = context_info = device_info = platform_info = _InfoKeys()


class _HasInfo:
    def get_info(self, param: str) -> Any:
        return getattr(self, param)


def unavailable(name: str, alternative: str) -> Callable[..., NoReturn]:
    def refuse(*args: Any, **kwargs: Any) -> NoReturn:
        """Not available: pygpu.cl holds only PyOpenCL's array layer."""
        raise NotImplementedError(
            f"pygpu runs no whole OpenCL programs, so it has no {name}; use {alternative}"
        )

    refuse.__name__ = refuse.__qualname__ = name
    return refuse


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


class Platform(_HasInfo):
    """The one platform, which has all of pygpu's devices."""

    name = vendor = "pygpu"
    version = "OpenCL 1.2 array layer"
    profile = "FULL_PROFILE"
    extensions = ""

    def get_devices(self, device_type: int = device_type.ALL) -> "list[Device]":
        """The current device comes first. The cpu device stands in where there is no GPU."""
        current = _core.current_device()
        if device_type == _Type.CPU:
            return [device_of(find_device("cpu"))]
        if not device_type & (_Type.DEFAULT | _Type.GPU):
            return []
        count = _core.cuda_count() if current.kind == "cuda" and device_type & _Type.GPU else 0
        others = [f"cuda:{k}" for k in range(count) if k != current.ordinal]
        return [device_of(each) for each in (current, *map(find_device, others))]

    def __repr__(self) -> str:
        return "<pygpu.cl.Platform 'pygpu'>"


_PLATFORM = Platform()


class Device(_HasInfo):
    """One of pygpu's devices. The cpu device emulates a GPU, and so has that type too."""

    platform = _PLATFORM
    type = device_type.GPU
    version = Platform.version
    opencl_c_version = "OpenCL C 1.2"
    extensions = "cl_khr_fp64 cl_khr_byte_addressable_store cl_khr_global_int32_base_atomics"
    available = compiler_available = endian_little = True
    address_bits = 64
    max_work_group_size = 1024
    max_work_item_dimensions = 3
    max_work_item_sizes = (1024, 1024, 64)
    local_mem_size = 48 << 10
    max_constant_buffer_size = 64 << 10
    image_support = False
    double_fp_config = 63  # denormals, infinities, three kinds of rounding and FMA

    def __init__(self, native: _core.Device) -> None:
        self._native = native
        self._newest_queue: Callable[[], CommandQueue | None] = lambda: None
        self._default_queue: CommandQueue | None = None
        self.name = native.name
        self.vendor = "NVIDIA Corporation" if native.kind == "cuda" else "pygpu"
        self.global_mem_size = self.max_mem_alloc_size = native.memory_info()[1]

    def _attribute(self, name: str, on_the_cpu: int) -> int:
        on_gpu = self._native.kind == "cuda"
        return getattr(contexts.Device(self._native.ordinal), name) if on_gpu else on_the_cpu

    @property
    def max_compute_units(self) -> int:
        return self._attribute("multiprocessor_count", 1)

    @property
    def max_clock_frequency(self) -> int:
        """In MHz."""
        return self._attribute("clock_rate", 0) // 1000

    @property
    def driver_version(self) -> str:
        return str(get_driver_version())

    def __repr__(self) -> str:
        return f"<pygpu.cl.Device {self.name!r}>"


device_of = cache(Device)


def get_platforms() -> list[Platform]:
    """A list of the one platform."""
    return [_PLATFORM]


class Context(_HasInfo):
    """A set of devices. Arrays belong to a device, so any of its contexts may use them."""

    def __init__(
        self,
        devices: Iterable[Device] | None = None,
        properties: Any = None,
        dev_type: int | None = None,
        cache_dir: Any = None,
    ) -> None:
        if devices is not None and dev_type is not None:
            raise LogicError("give a context either devices or a dev_type, not both")
        if devices is None:
            devices = _PLATFORM.get_devices(device_type.DEFAULT if dev_type is None else dev_type)
        self.devices = list(devices)
        self.num_devices, self.properties = len(self.devices), list(properties or ())
        if not self.devices or not all(isinstance(each, Device) for each in self.devices):
            raise LogicError(
                f"a context needs devices from Platform.get_devices(), not {self.devices}"
            )

    def __repr__(self) -> str:
        return f"<pygpu.cl.Context on {', '.join(map(repr, self.devices))}>"


def create_some_context(interactive: Any = None, answers: Any = None) -> Context:
    """A context on the current device, which PYGPU_DEVICE chooses. It asks no questions."""
    return Context()


class CommandQueue(_core.Stream, _HasInfo):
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
        device._newest_queue = weakref.ref(self)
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


def queue_of(native: _core.Device) -> CommandQueue:
    """The device's newest queue, or else a default one."""
    device = device_of(native)
    queue = device._newest_queue() or device._default_queue
    if queue is None:
        queue = device._default_queue = CommandQueue(Context([device]))
    return queue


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

    def __init__(self, queue: CommandQueue, marks: tuple[Any, Any] | None = None) -> None:
        self.command_queue, self._marks = queue, marks

    def wait(self) -> None:
        """Wait for the work, and for what was enqueued on its device since."""
        self.command_queue.finish()

    @property
    def profile(self) -> SimpleNamespace:
        """`start` and `end` in nanoseconds, counted from the start of this event's own work."""
        if self._marks is None:
            raise LogicError("only kernels on a queue with PROFILING_ENABLE have a profile")
        self.wait()
        elapsed = round(self._marks[0].time_till(self._marks[1]) * 1e6)
        return SimpleNamespace(queued=0, submit=0, start=0, end=elapsed)


def enqueue(queue: CommandQueue, work: Callable[[], Any]) -> tuple[Any, Event]:
    """The outcome of the work, and its event."""
    if not isinstance(queue, CommandQueue):
        raise TypeError(f"queue must be a pygpu.cl.CommandQueue or None, not {queue!r}")
    if not queue.properties & _PROFILING:
        return work(), Event(queue)
    with using(queue.device._native):
        start, end = _core.Event(), _core.Event()
        start.record()
        outcome = work()
        end.record()
    return outcome, Event(queue, (start, end))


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
