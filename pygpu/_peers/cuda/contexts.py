"""PyCUDA's devices and contexts. Each context is a name for its device's primary context."""

import operator
import os
import threading
from contextlib import suppress
from typing import Any, NoReturn

from pygpu import _core
from pygpu._base.devices import CPU, default_ordinal, find_device
from pygpu._base.errors import DeviceError, LogicError
from pygpu._base.naming import publish_in
from pygpu._peers.cuda.enums import device_attribute, func_cache, shared_config

# What the cpu device imitates. Its other attributes are 0.
_CPU_ATTRIBUTES = {
    "MAX_THREADS_PER_BLOCK": 1024,
    "MAX_BLOCK_DIM_X": 1024,
    "MAX_BLOCK_DIM_Y": 1024,
    "MAX_BLOCK_DIM_Z": 64,
    "MAX_GRID_DIM_X": 2**31 - 1,
    "MAX_GRID_DIM_Y": 65535,
    "MAX_GRID_DIM_Z": 65535,
    "MAX_SHARED_MEMORY_PER_BLOCK": 48 << 10,
    "MAX_SHARED_MEMORY_PER_BLOCK_OPTIN": 227 << 10,
    "MAX_SHARED_MEMORY_PER_MULTIPROCESSOR": 228 << 10,
    "TOTAL_CONSTANT_MEMORY": 64 << 10,
    "WARP_SIZE": 32,
    "MAX_PITCH": 2**31 - 1,
    "MAX_REGISTERS_PER_BLOCK": 64 << 10,
    "MAX_REGISTERS_PER_MULTIPROCESSOR": 64 << 10,
    "MULTIPROCESSOR_COUNT": 1,
    "MAX_THREADS_PER_MULTIPROCESSOR": 1024,
    "MAX_BLOCKS_PER_MULTIPROCESSOR": 1,
    "INTEGRATED": 1,
    "CAN_MAP_HOST_MEMORY": 1,
    "UNIFIED_ADDRESSING": 1,
    "HOST_REGISTER_SUPPORTED": 1,
    "COMPUTE_CAPABILITY_MAJOR": 7,
}


class Device:
    """A GPU, by number or PCI bus id. Where the cpu stands in, it is the only device, number 0."""

    def __init__(self, number: int | str) -> None:
        count = self.count()
        if isinstance(number, str):
            bus_ids = [Device(i).pci_bus_id().lower() for i in range(count)]
            if number.lower() not in bus_ids:
                raise LogicError(f"no device has the PCI bus id {number!r}, only {bus_ids}")
            number = bus_ids.index(number.lower())
        if not 0 <= operator.index(number) < count:
            raise LogicError(f"there is no device {number}; the numbers end at {count - 1}")
        self._ordinal = CPU if default_ordinal() == CPU else operator.index(number)

    @staticmethod
    def count() -> int:
        """The number of GPUs, or 1 on the cpu device."""
        return 1 if default_ordinal() == CPU else _core.cuda_count()

    def _open(self) -> _core.Device:
        return find_device("cpu" if self._ordinal == CPU else f"cuda:{self._ordinal}")

    def name(self) -> str:
        """The product's name, such as NVIDIA H100."""
        return "cpu" if self._ordinal == CPU else _core.describe_gpu(self._ordinal)[0]

    def total_memory(self) -> int:
        """In bytes."""
        if self._ordinal == CPU:
            return self._open().memory_info()[1]
        return _core.describe_gpu(self._ordinal)[1]

    def compute_capability(self) -> tuple[int, int]:
        """(major, minor)."""
        return self.compute_capability_major, self.compute_capability_minor

    def pci_bus_id(self) -> str:
        """As domain:bus:device.function."""
        bus = self.get_attribute(device_attribute.PCI_BUS_ID)
        return f"{self.pci_domain_id:04X}:{bus:02X}:{self.pci_device_id:02X}.0"

    def get_attribute(self, attr: int) -> int:
        """The value of a device_attribute."""
        if self._ordinal == CPU:
            return _CPU_ATTRIBUTES.get(device_attribute(attr).name, 0)
        return _core.gpu_attribute(self._ordinal, attr)

    def get_attributes(self) -> dict[device_attribute, int]:
        """The value of every device_attribute."""
        return {each: self.get_attribute(each) for each in device_attribute}

    def __getattr__(self, name: str) -> int:
        if name.upper() not in device_attribute.__members__:
            raise AttributeError(f"a Device has no attribute {name!r}")
        return self.get_attribute(device_attribute[name.upper()])

    def make_context(self, flags: int = 0) -> "Context":
        """A context, pushed on this thread's stack."""
        context = Context(self)
        context.push()
        return context

    def retain_primary_context(self) -> "Context":
        """A context that has yet to be pushed."""
        return Context(self)

    def can_access_peer(self, dev: "Device") -> bool:
        """Never: pygpu's kernels address only their own device's memory."""
        return False

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Device) and self._ordinal == other._ordinal

    def __hash__(self) -> int:
        return hash(self._ordinal)

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (max(self._ordinal, 0),)

    def __repr__(self) -> str:
        return f"<driver.Device {max(self._ordinal, 0)}, {self.name()}>"


class _ThreadState(threading.local):
    def __init__(self) -> None:
        self.stack: list[Context] = []


_thread = _ThreadState()


def _follow_stack() -> None:
    """Makes the device of the top context this thread's, for pygpu and for other libraries."""
    top = _thread.stack[-1]._opened if _thread.stack else None
    _core.set_thread_device(top)
    if top:
        with suppress(DeviceError):  # after a fault, so that a pop in `finally` adds no error
            _core.bind_context(top)


class Context:
    """Chooses the device for a thread while it is pushed. Memory and kernels outlive it."""

    _preferences: dict[str, Any] = {}  # noqa: RUF012

    def __init__(self, device: Device) -> None:
        self._device, self._opened, self._detached = device, device._open(), False

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self._device,)

    @property
    def handle(self) -> int:
        """The CUcontext, as an integer."""
        return _core.bind_context(self._opened)

    def push(self) -> None:
        """Makes its device this thread's current one."""
        if self._detached:
            raise LogicError("the context was detached; make another with Device.make_context()")
        _thread.stack.append(self)
        _follow_stack()

    @staticmethod
    def pop() -> None:
        """Goes back to the device of the context pushed before."""
        if not _thread.stack:
            raise LogicError("this thread has no context to pop; each pop() needs its push()")
        _thread.stack.pop()
        _follow_stack()

    def detach(self) -> None:
        """Takes it off this thread's stack for good. Its memory stays valid."""
        self._detached = True
        _thread.stack[:] = [context for context in _thread.stack if context is not self]
        _follow_stack()

    @staticmethod
    def attach(flags: int = 0) -> "Context":
        """Pushes a new context on the current device."""
        return Context.get_device().make_context()

    @staticmethod
    def get_current() -> "Context | None":
        """The top of this thread's stack, if any."""
        return _thread.stack[-1] if _thread.stack else None

    @staticmethod
    def get_device() -> Device:
        """The device on which this thread makes new arrays."""
        current, device = _core.current_device(), Device.__new__(Device)
        device._ordinal = CPU if current.kind == "cpu" else current.ordinal
        return device

    @staticmethod
    def synchronize() -> None:
        """Waits for all work on the current device, deferred work included."""
        _core.synchronize()

    @staticmethod
    def get_api_version() -> int:
        """That of every context since CUDA 3.2."""
        return 3020

    @staticmethod
    def enable_peer_access(peer: "Context", flags: int = 0) -> NoReturn:
        """Raises NotImplementedError: copy with memcpy_peer."""
        raise NotImplementedError(
            "pygpu's kernels address only their own GPU's memory; copy it with memcpy_peer"
        )

    disable_peer_access = enable_peer_access

    @staticmethod
    def get_limit(limit: int) -> int:
        """The current device's value of a member of `limit`."""
        return _core.context_limit(limit)

    @staticmethod
    def set_limit(limit: int, value: int) -> None:
        """Sets a member of `limit` on the current device."""
        _core.context_limit(limit, value)

    @staticmethod
    def get_cache_config() -> func_cache:
        """What set_cache_config was last given."""
        return func_cache(Context._preferences.get("cache", 0))

    @staticmethod
    def set_cache_config(cc: int) -> None:
        """Kept for get_cache_config, and otherwise ignored."""
        Context._preferences["cache"] = cc

    @staticmethod
    def get_shared_config() -> shared_config:
        """What set_shared_config was last given."""
        return shared_config(Context._preferences.get("shared", 0))

    @staticmethod
    def set_shared_config(sc: int) -> None:
        """Kept for get_shared_config. The GPUs that CUDA 12 supports mostly ignore it too."""
        Context._preferences["shared"] = sc


def get_default_device(default: int = 0) -> Device:
    """That of PYGPU_DEVICE, else of CUDA_DEVICE or ~/.cuda_device, else number `default`."""
    ordinal = default_ordinal()
    if ordinal == CPU or os.environ.get("PYGPU_DEVICE"):
        return Device(max(ordinal, 0))
    chosen, path = os.environ.get("CUDA_DEVICE"), os.path.expanduser("~/.cuda_device")
    if chosen is None and os.path.isfile(path):
        with open(path) as file:
            chosen = file.read()
    if chosen and not chosen.strip().isdecimal():
        raise TypeError(f"CUDA_DEVICE or {path} must hold a device's number, not {chosen!r}")
    return Device(int(chosen or default))


publish_in("pygpu.driver", Context, Device)
