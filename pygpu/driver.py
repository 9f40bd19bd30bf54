"""PyCUDA's pycuda.driver: devices, contexts, memory, streams, modules and kernels."""

from pygpu._base.errors import CompileError, Error, LaunchError, LogicError
from pygpu._base.errors import DeviceError as RuntimeError
from pygpu._base.errors import OutOfMemoryError as MemoryError
from pygpu._base.naming import publish
from pygpu._core import (
    DeviceAllocation, Event, Function, Stream, memcpy_dtod, memcpy_dtod_async, memcpy_dtoh,
    memcpy_dtoh_async, memcpy_htod, memcpy_htod_async, memset_d8, memset_d8_async, memset_d16,
    memset_d16_async, memset_d32, memset_d32_async,
)  # fmt: skip
from pygpu._kernels.launch_arguments import In, InOut, Out
from pygpu._kernels.modules import Module, module_from_buffer, module_from_file
from pygpu._kernels.pagelocked import HostAllocation, pagelocked_empty, pagelocked_empty_like
from pygpu._peers.cuda.contexts import Context, Device
from pygpu._peers.cuda.driver import (
    LeftOutError, get_driver_version, get_version, init, refuse_name, start_profiler, stop_profiler,
)  # fmt: skip
from pygpu._peers.cuda.enums import (
    compute_mode, ctx_flags, device_attribute, event_flags, func_cache, function_attribute,
    host_alloc_flags, limit, mem_attach_flags, mem_host_register_flags, memory_type, shared_config,
)  # fmt: skip
from pygpu._peers.cuda.host_memory import (
    AlignedHostAllocation, HostPointer, ManagedAllocation, PagelockedHostAllocation,
    RegisteredHostMemory, aligned_empty, aligned_empty_like, aligned_zeros, aligned_zeros_like,
    managed_empty, managed_empty_like, managed_zeros, managed_zeros_like, pagelocked_zeros,
    pagelocked_zeros_like, register_host_memory,
)  # fmt: skip
from pygpu._peers.cuda.memory import (
    ArgumentHandler, PointerHolderBase, from_device, from_device_like, mem_alloc, mem_alloc_like,
    mem_alloc_pitch, mem_get_info, memcpy_peer, memcpy_peer_async, to_device,
)  # fmt: skip
from pygpu._peers.cuda.pitched import (
    Memcpy2D, Memcpy3D, Memcpy3DPeer, memset_d2d8, memset_d2d8_async, memset_d2d16,
    memset_d2d16_async, memset_d2d32, memset_d2d32_async,
)  # fmt: skip

__all__ = [
    "AlignedHostAllocation", "ArgumentHandler", "CompileError", "Context", "Device",
    "DeviceAllocation", "Error", "Event", "Function", "HostAllocation", "HostPointer", "In",
    "InOut", "LaunchError", "LeftOutError", "LogicError", "ManagedAllocation", "Memcpy2D",
    "Memcpy3D", "Memcpy3DPeer", "MemoryError", "Module", "Out", "PagelockedHostAllocation",
    "PointerHolderBase", "RegisteredHostMemory", "RuntimeError", "Stream", "aligned_empty",
    "aligned_empty_like", "aligned_zeros", "aligned_zeros_like", "compute_mode", "ctx_flags",
    "device_attribute", "event_flags", "from_device", "from_device_like", "func_cache",
    "function_attribute", "get_driver_version", "get_version", "host_alloc_flags", "init", "limit",
    "managed_empty", "managed_empty_like", "managed_zeros", "managed_zeros_like", "mem_alloc",
    "mem_alloc_like", "mem_alloc_pitch", "mem_attach_flags", "mem_get_info",
    "mem_host_register_flags", "memcpy_dtod", "memcpy_dtod_async", "memcpy_dtoh",
    "memcpy_dtoh_async", "memcpy_htod", "memcpy_htod_async", "memcpy_peer", "memcpy_peer_async",
    "memory_type", "memset_d2d8", "memset_d2d8_async", "memset_d2d16", "memset_d2d16_async",
    "memset_d2d32", "memset_d2d32_async", "memset_d8", "memset_d8_async", "memset_d16",
    "memset_d16_async", "memset_d32", "memset_d32_async", "module_from_buffer", "module_from_file",
    "pagelocked_empty", "pagelocked_empty_like", "pagelocked_zeros", "pagelocked_zeros_like",
    "register_host_memory", "shared_config", "start_profiler", "stop_profiler", "to_device",
]  # fmt: skip

__getattr__ = refuse_name

publish(__name__)
