"""PyCUDA's driver interface: devices, contexts, memory, streams, modules and kernels."""

from typing import Any

from pygpu import _core
from pygpu._base.devices import default_ordinal
from pygpu._base.errors import CompileError, Error, LaunchError, LogicError
from pygpu._base.errors import DeviceError as RuntimeError
from pygpu._base.errors import OutOfMemoryError as MemoryError
from pygpu._core import (
    DeviceAllocation,
    Event,
    Function,
    Stream,
    memcpy_dtod,
    memcpy_dtod_async,
    memcpy_dtoh,
    memcpy_dtoh_async,
    memcpy_htod,
    memcpy_htod_async,
    memset_d8,
    memset_d8_async,
    memset_d16,
    memset_d16_async,
    memset_d32,
    memset_d32_async,
)
from pygpu._kernels.launch import ArgumentHandler, In, InOut, Out
from pygpu._kernels.modules import Module, module_from_buffer, module_from_file
from pygpu._peers.cuda import enums, memory, pitched
from pygpu._peers.cuda.contexts import Context, Device
from pygpu._peers.cuda.enums import *  # noqa: F403
from pygpu._peers.cuda.memory import *  # noqa: F403
from pygpu._peers.cuda.pitched import *  # noqa: F403
from pygpu._peers.methods import NO_TEXTURES

__all__ = [
    "ArgumentHandler", "CompileError", "Context", "Device", "DeviceAllocation", "Error", "Event",
    "Function", "In", "InOut", "LaunchError", "LogicError", "MemoryError", "Module", "Out",
    "RuntimeError", "Stream", "get_driver_version", "get_version", "init", "memcpy_dtod",
    "memcpy_dtod_async", "memcpy_dtoh", "memcpy_dtoh_async", "memcpy_htod", "memcpy_htod_async",
    "memset_d8", "memset_d8_async", "memset_d16", "memset_d16_async", "memset_d32",
    "memset_d32_async", "module_from_buffer", "module_from_file", "start_profiler", "stop_profiler",
]  # fmt: skip
__all__ += enums.__all__
__all__ += memory.__all__
__all__ += pitched.__all__

_CPU_VERSION = 12000  # the CUDA whose language the cpu device follows

# The beginnings of the names that PyCUDA has and pygpu leaves out.
_LEFT_OUT = {
    (
        *("Array", "array", "Texture", "Surface", "TR", "address_mode", "filter_mode"),
        *("matrix_to_", "np_to_array", "gpuarray_to_array", "make_multichannel", "bind_array"),
        *("memcpy_ato", "memcpy_dtoa", "memcpy_htoa"),
    ): NO_TEXTURES,
    ("Graph", "capture_"): "pygpu has no CUDA graphs; launch the kernels on a stream",
    ("initialize_profiler", "profiler_"): "CUDA no longer has that profiler; use pygpu.profile()",
    ("graphics_",): "pygpu has no OpenGL interoperation; get() the array and upload it with OpenGL",
    ("IPC", "mem_get_ipc", "ipc_"): "pygpu has no IPC handles; pickle the arrays",
    ("Linker", "jit_"): "pygpu has no linker; put the sources in one SourceModule",
}


class _LeftOut(NotImplementedError, AttributeError):
    """Also an AttributeError, so that hasattr() can probe for a feature."""


def __getattr__(name: str) -> Any:
    for beginnings, reason in _LEFT_OUT.items():
        if name.startswith(beginnings):
            raise _LeftOut(f"driver.{name}: {reason}")
    raise AttributeError(f"module 'pygpu.driver' has no attribute {name!r}")


def init(flags: int = 0) -> None:
    """Start the driver, which otherwise happens at first use."""
    Device.count()


def get_version() -> tuple[int, int, int]:
    """The version of CUDA that compiles kernels."""
    if default_ordinal() < 0:
        return _CPU_VERSION // 1000, 0, 0
    major, minor = divmod(_core.nvrtc_version(), 100)
    return major, minor, 0


def get_driver_version() -> int:
    """The newest CUDA that the driver supports: 12040 for 12.4."""
    return _CPU_VERSION if default_ordinal() < 0 else _core.driver_version()


def start_profiler() -> None:
    """Launches deferred work, and no more; see pygpu.profile()."""
    _core.flush()


stop_profiler = start_profiler
