"""PyOpenCL's array layer on pygpu's devices. No OpenCL runs: snippets are compiled as CUDA C++."""

from typing import Any as _Any

from pygpu._base.errors import CompileError, Error
from pygpu._base.errors import DeviceError as RuntimeError
from pygpu._base.errors import OutOfMemoryError as MemoryError
from pygpu._base.naming import publish as _publish
from pygpu._peers.opencl.platform import *
from pygpu._peers.opencl.platform import unavailable as _unavailable

VERSION = (2025, 1)
VERSION_TEXT = "2025.1"

_SUBMODULES = (
    "algorithm",
    "array",
    "characterize",
    "clmath",
    "clrandom",
    "cltypes",
    "elementwise",
    "reduction",
    "scan",
    "tools",
)

Program = _unavailable("Program", "ElementwiseKernel, or CUDA C in pygpu.compiler.SourceModule")
Kernel = _unavailable("Kernel", "ElementwiseKernel, or CUDA C in pygpu.compiler.SourceModule")
Buffer = _unavailable("Buffer", "pygpu.cl.array.empty or to_device")
LocalMemory = _unavailable("LocalMemory", "shared memory in pygpu.compiler.SourceModule")
Image = _unavailable("Image", "an array")
enqueue_nd_range_kernel = _unavailable("enqueue_nd_range_kernel", "pygpu.compiler.SourceModule")

__all__ = [name for name in dir() if not name.startswith("_")]
_publish(__name__)


def __getattr__(name: str) -> _Any:
    """Programs reach submodules as attributes, often without importing them."""
    if name not in _SUBMODULES:
        raise AttributeError(f"pygpu.cl has no {name!r}; it holds only PyOpenCL's array layer")
    import importlib

    return importlib.import_module(f"pygpu.cl.{name}")
