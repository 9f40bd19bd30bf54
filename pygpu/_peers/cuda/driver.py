"""What PyCUDA's driver says of CUDA as a whole, and why pygpu lacks some of its names."""

from typing import Any

from pygpu import _core
from pygpu._base.devices import default_ordinal
from pygpu._kernels.textures import NO_TEXTURES
from pygpu._peers.cuda.contexts import Device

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


class LeftOutError(NotImplementedError, AttributeError):
    """PyCUDA has this name and pygpu does not. As an AttributeError, it lets hasattr() probe."""


def refuse_name(name: str) -> Any:
    """The __getattr__ of pygpu.driver."""
    for beginnings, reason in _LEFT_OUT.items():
        if name.startswith(beginnings):
            raise LeftOutError(f"driver.{name}: {reason}")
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
