"""PyOpenCL's platforms, devices and contexts."""

from collections.abc import Iterable
from functools import cache
from typing import Any

from pygpu import _core
from pygpu._base.devices import find_device
from pygpu._base.errors import Error
from pygpu._peers.cuda import contexts
from pygpu._peers.cuda.driver import get_driver_version
from pygpu._peers.opencl.constants import device_type as DeviceType  # a parameter has its name


class LogicError(Error, ValueError):
    """A platform, device, context or queue was used in a way that OpenCL does not allow."""


class HasInfo:
    """`get_info(device_info.NAME)` gives the attribute `name`, and so on."""

    def get_info(self, param: str) -> Any:
        return getattr(self, param)


class Platform(HasInfo):
    """The one platform, which has all of pygpu's devices."""

    name = vendor = "pygpu"
    version = "OpenCL 1.2 array layer"
    profile = "FULL_PROFILE"
    extensions = ""

    def get_devices(self, device_type: int = DeviceType.ALL) -> "list[Device]":
        """The current device comes first. The cpu device stands in where there is no GPU."""
        current = _core.current_device()
        if device_type == DeviceType.CPU:
            return [device_of(find_device("cpu"))]
        if not device_type & (DeviceType.DEFAULT | DeviceType.GPU):
            return []
        count = _core.cuda_count() if current.kind == "cuda" and device_type & DeviceType.GPU else 0
        others = [f"cuda:{k}" for k in range(count) if k != current.ordinal]
        return [device_of(each) for each in (current, *map(find_device, others))]

    def __repr__(self) -> str:
        return "<pygpu.cl.Platform 'pygpu'>"


_PLATFORM = Platform()


class Device(HasInfo):
    """One of pygpu's devices. The cpu device emulates a GPU, and so has that type too."""

    platform = _PLATFORM
    type = DeviceType.GPU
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


class Context(HasInfo):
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
            devices = _PLATFORM.get_devices(DeviceType.DEFAULT if dev_type is None else dev_type)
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
