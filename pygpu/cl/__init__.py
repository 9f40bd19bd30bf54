"""PyOpenCL's array layer on pygpu's devices. No OpenCL runs: snippets are compiled as CUDA C++."""

from collections.abc import Callable
from importlib import import_module
from typing import Any, NoReturn

from pygpu._base.errors import CompileError, Error
from pygpu._base.errors import DeviceError as RuntimeError
from pygpu._base.errors import OutOfMemoryError as MemoryError
from pygpu._base.naming import publish
from pygpu._peers.opencl.constants import (
    command_queue_info, command_queue_properties, context_info, context_properties, device_info,
    device_type, mem_flags, platform_info,
)  # fmt: skip
from pygpu._peers.opencl.platform import (
    Context, Device, LogicError, Platform, create_some_context, get_platforms,
)  # fmt: skip
from pygpu._peers.opencl.queues import (
    CommandQueue, Event, enqueue_barrier, enqueue_copy, enqueue_marker, wait_for_events,
)  # fmt: skip

__all__ = [
    "VERSION", "VERSION_TEXT", "Buffer", "CommandQueue", "CompileError", "Context", "Device",
    "Error", "Event", "Image", "Kernel", "LocalMemory", "LogicError", "MemoryError", "Platform",
    "Program", "RuntimeError", "command_queue_info", "command_queue_properties", "context_info",
    "context_properties", "create_some_context", "device_info", "device_type", "enqueue_barrier",
    "enqueue_copy", "enqueue_marker", "enqueue_nd_range_kernel", "get_platforms", "mem_flags",
    "platform_info", "wait_for_events",
]  # fmt: skip

VERSION = (2025, 1)
VERSION_TEXT = "2025.1"

_SUBMODULES = """algorithm array characterize clmath clrandom cltypes elementwise reduction scan
    tools"""


def _unavailable(name: str, alternative: str) -> Callable[..., NoReturn]:
    def refuse(*args: Any, **kwargs: Any) -> NoReturn:
        """Not available: pygpu.cl holds only PyOpenCL's array layer."""
        raise NotImplementedError(
            f"pygpu runs no whole OpenCL programs, so it has no {name}; use {alternative}"
        )

    return refuse


Program = _unavailable("Program", "ElementwiseKernel, or CUDA C in pygpu.compiler.SourceModule")
Kernel = _unavailable("Kernel", "ElementwiseKernel, or CUDA C in pygpu.compiler.SourceModule")
Buffer = _unavailable("Buffer", "pygpu.cl.array.empty or to_device")
LocalMemory = _unavailable("LocalMemory", "shared memory in pygpu.compiler.SourceModule")
Image = _unavailable("Image", "an array")
enqueue_nd_range_kernel = _unavailable("enqueue_nd_range_kernel", "pygpu.compiler.SourceModule")


def __getattr__(name: str) -> Any:
    """Programs reach submodules as attributes, often without importing them."""
    if name not in _SUBMODULES.split():
        raise AttributeError(f"pygpu.cl has no {name!r}; it holds only PyOpenCL's array layer")
    return import_module(f"pygpu.cl.{name}")


publish(__name__)
