"""PyCUDA's driver interface: devices, contexts, memory, streams, modules and kernels."""

from pygpu._base.errors import CompileError, Error, LaunchError, LogicError
from pygpu._base.errors import DeviceError as RuntimeError
from pygpu._base.errors import OutOfMemoryError as MemoryError
from pygpu._base.naming import publish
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
from pygpu._peers.cuda.driver import (
    LeftOutError,
    get_driver_version,
    get_version,
    init,
    refuse_name,
    start_profiler,
    stop_profiler,
)
from pygpu._peers.cuda.enums import *  # noqa: F403
from pygpu._peers.cuda.memory import *  # noqa: F403
from pygpu._peers.cuda.pitched import *  # noqa: F403

__all__ = [
    "ArgumentHandler", "CompileError", "Context", "Device", "DeviceAllocation", "Error", "Event",
    "Function", "In", "InOut", "LaunchError", "LeftOutError", "LogicError", "MemoryError", "Module",
    "Out", "RuntimeError", "Stream", "get_driver_version", "get_version", "init", "memcpy_dtod",
    "memcpy_dtod_async", "memcpy_dtoh", "memcpy_dtoh_async", "memcpy_htod", "memcpy_htod_async",
    "memset_d8", "memset_d8_async", "memset_d16", "memset_d16_async", "memset_d32",
    "memset_d32_async", "module_from_buffer", "module_from_file", "start_profiler", "stop_profiler",
]  # fmt: skip
__all__ += enums.__all__
__all__ += memory.__all__
__all__ += pitched.__all__

__getattr__ = refuse_name

publish(__name__)
