"""cupy.cuda.Device, and each thread's current one."""

import operator
import os
import shutil
import threading
from functools import cache, total_ordering
from typing import Any

from pygpu import _core
from pygpu._array.attaching import attach
from pygpu._base.errors import DeviceError, LaunchError, LogicError
from pygpu._kernels.headers import toolkit_folders
from pygpu._peers.cuda import contexts
from pygpu._peers.cuda.enums import device_attribute
from pygpu._peers.cupy.left_out import refuse

# Where the runtime's name for an attribute is not the driver's, word for word.
_RESPELT = {
    "Maximum": "Max", "1d": "1D", "2d": "2D", "3d": "3D", "Alternate": "Alt", "cubemap": "Cubemap",
    "MultiprocessorCount": "MultiProcessorCount", "MultiGpuBoardGroupId": "MultiGpuBoardGroupID",
    "ThreadsPerMultiprocessor": "ThreadsPerMultiProcessor",
}  # fmt: skip


def _runtime_name(attribute: device_attribute) -> str:
    name = "".join(word.capitalize() for word in attribute.name.split("_"))
    for drivers, runtimes in _RESPELT.items():
        name = name.replace(drivers, runtimes)
    return "IsMultiGpuBoard" if name == "MultiGpuBoard" else name


ATTRIBUTES = {_runtime_name(each): each for each in device_attribute}


class _Thread(threading.local):
    def __init__(self) -> None:
        self.outer_devices: list[_core.Device] = []  # one for each `with` that is open


_thread = _Thread()


@cache
def driver_device(number: int) -> contexts.Device:
    """PyCUDA's device, which knows the GPU's facts without opening it."""
    try:
        return contexts.Device(number)
    except LogicError as error:
        error.status = 101  # type: ignore[attr-defined]  # cudaErrorInvalidDevice
        raise


@cache
def opened(number: int) -> _core.Device:
    return driver_device(number)._open()


def number_of(device: _core.Device) -> int:
    """Where the cpu stands in for a GPU, it is number 0."""
    return max(device.ordinal, 0)


def get_device_id() -> int:
    """The number of this thread's current device."""
    return number_of(_core.current_device())


def _switch_to(device: _core.Device) -> None:
    if device is not _core.current_device():
        _core.set_thread_device(device)
        _core.bind_context(device)


class _DeviceType(type):
    """An array's device is an instance too."""

    def __instancecheck__(cls, instance: object) -> bool:
        return super().__instancecheck__(instance) or type(instance) is _core.Device


@total_ordering
class Device(metaclass=_DeviceType):
    """A GPU by its number, or the current one. In `with`, new arrays are made there."""

    __slots__ = ("id",)

    def __init__(self, device: Any = None) -> None:
        self.id: int = get_device_id() if device is None else operator.index(device)

    @classmethod
    def from_pci_bus_id(cls, pci_bus_id: str) -> "Device":
        return cls(max(contexts.Device(pci_bus_id)._ordinal, 0))

    def use(self) -> "Device":
        """Makes it this thread's current device."""
        _switch_to(opened(self.id))
        return self

    def __enter__(self) -> "Device":
        outer, own = _core.current_device(), opened(self.id)
        if own is not outer:
            _switch_to(own)
        _thread.outer_devices.append(outer)
        return self

    def __exit__(self, *exception: object) -> None:
        _switch_to(_thread.outer_devices.pop())

    def synchronize(self) -> None:
        """Launches the device's deferred work, and waits until it is idle."""
        with self:
            _core.synchronize()

    @property
    def compute_capability(self) -> str:
        """Such as "90"."""
        return "{}{}".format(*driver_device(self.id).compute_capability())

    @property
    def mem_info(self) -> tuple[int, int]:
        """The free and the total bytes."""
        return opened(self.id).memory_info()

    @property
    def attributes(self) -> dict[str, int]:
        """By the names of CUDA's runtime, such as "MultiProcessorCount"."""
        return dict(_attributes_of(self.id))

    @property
    def pci_bus_id(self) -> str:
        return driver_device(self.id).pci_bus_id()

    def __getattr__(self, name: str) -> Any:
        refuse("cupy.cuda.Device", name)

    def __index__(self) -> int:
        return self.id

    def __eq__(self, other: Any) -> bool:
        return isinstance(other, Device) and self.id == other.id

    def __lt__(self, other: Any) -> bool:
        return self.id < other.id if isinstance(other, Device) else NotImplemented

    def __hash__(self) -> int:
        return self.id  # as that of an array's device

    def __reduce__(self) -> tuple[Any, ...]:
        return Device, (self.id,)

    def __repr__(self) -> str:
        return f"<CUDA Device {self.id}>"


def get_compute_capability() -> str:
    """That of the current device."""
    return Device().compute_capability


def get_cuda_path() -> str | None:
    """The CUDA toolkit's folder, where programs look for include/. None if there is none."""
    folders = toolkit_folders()
    return os.path.dirname(folders[0]) if folders else None


def get_nvcc_path() -> str | None:
    """Where nvcc is, if it is on the path. pygpu does not use it."""
    return shutil.which("nvcc")


@cache
def _attributes_of(number: int) -> dict[str, int]:
    return {name: driver_device(number).get_attribute(each) for name, each in ATTRIBUTES.items()}


def _lend_members() -> None:
    """An array's `device` is pygpu's own object, as pygpu's functions expect. It acts as CuPy's."""
    names = """use synchronize compute_capability mem_info attributes pci_bus_id __enter__ __exit__
        __index__ __lt__"""
    members = {name: vars(Device)[name] for name in names.split()}
    attach(_core.Device, id=property(number_of), **members)


_lend_members()
# The runtime's codes: cudaErrorUnknown, cudaErrorInvalidValue and cudaErrorLaunchFailure.
attach(DeviceError, status=999)
attach(LogicError, status=1)
attach(LaunchError, status=719)


def device_for(device: Any) -> Any:
    """pygpu's for a `device=` argument."""
    if isinstance(device, int) or type(device) is Device:
        return opened(int(device))
    return device or _core.current_device()


def is_available() -> bool:
    """Whether arrays can be made, as they can where the cpu stands in for a GPU."""
    try:
        return bool(_core.current_device())
    except DeviceError:
        return False
