"""Choosing and opening devices, finding NVIDIA's libraries, and the environment's settings."""

import atexit
import os
import sys
from _thread import allocate_lock, start_new_thread
from contextlib import suppress
from functools import cache
from typing import Any

from pygpu import _core
from pygpu._base.errors import DeviceError

CPU = -1
_opening, _loading = allocate_lock(), allocate_lock()
_announced = _preloading = False


def cache_folder() -> str:
    """Where compiled kernels are kept; empty if they are not."""
    home = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")
    folder = os.environ.get("PYGPU_CACHE_DIR", os.path.join(home, "pygpu"))
    return folder and os.path.abspath(folder)


def _preload_nvrtc() -> None:
    with suppress(Exception):  # the load that needs it reports the failure
        find_library("nvrtc")


def _start_driver() -> int:
    """Starting CUDA takes long and needs no GIL, so NVRTC is found and loaded meanwhile."""
    global _preloading
    if not _preloading and _core.has_cuda_driver():
        _preloading = True
        start_new_thread(_preload_nvrtc, ())
    return _core.cuda_count()


def default_ordinal(announce: bool = True) -> int:
    """That of PYGPU_DEVICE, else of the first GPU, else CPU."""
    global _announced
    if name := os.environ.get("PYGPU_DEVICE"):
        return _ordinal_of(name)
    if _start_driver():
        return 0
    if announce and not _announced:
        _announced = True
        print(
            "pygpu: no NVIDIA GPU found, so arrays live on the cpu device. "
            "Set PYGPU_DEVICE=cpu to silence this.",
            file=sys.stderr,
        )
    return CPU


def _ordinal_of(name: object) -> int:
    if name == "cpu":
        return CPU
    if isinstance(name, str):
        kind, colon, number = name.partition(":")
        if kind == "cuda" and (not colon or number.isdecimal()):
            return int(number or 0)
    raise ValueError(f"{name!r} is not a device; use 'cpu', 'cuda' or 'cuda:1' and so on")


def find_device(name: object) -> _core.Device:
    """The device of this name; for None, that of PYGPU_DEVICE, else the first GPU or the cpu."""
    with _opening:
        ordinal = default_ordinal() if name is None else _ordinal_of(name)
        if ordinal != CPU:
            _start_driver()
        return _core.open_device(ordinal)


def find_library(name: str) -> Any:
    """Loads an NVIDIA library from a wheel, conda or the system; gives pathfinder's record."""
    with _loading:
        from cuda.pathfinder import DynamicLibNotFoundError, load_nvidia_dynamic_lib

        try:
            return load_nvidia_dynamic_lib(name)
        except DynamicLibNotFoundError as error:
            raise DeviceError(
                f'the NVIDIA library {name} is not installed; run pip install "pygpu[cu13]", '
                'or "pygpu[cu12]" for a driver older than 580'
            ) from error
        except (OSError, RuntimeError) as error:
            raise DeviceError(
                f"the NVIDIA library {name} is installed but does not load: {error}. "
                "Reinstall it, or take its folder out of LD_LIBRARY_PATH and CUDA_HOME"
            ) from error


def load_library(name: str) -> int:
    """The dlopen handle of an NVIDIA library."""
    return find_library(name)._handle_uint


@cache
def print_by_exit(device: _core.Device) -> None:
    """A GPU holds back what kernels print until the next wait."""

    @atexit.register
    def wait() -> None:
        with suppress(DeviceError, IndexError, ValueError):
            _core.set_thread_device(device)
            _core.flush_what_fits()
            _core.synchronize()


def _renew_locks() -> None:
    global _opening, _loading
    _opening, _loading = allocate_lock(), allocate_lock()


os.register_at_fork(after_in_child=_renew_locks)
_core.configure(
    fusion=os.environ.get("PYGPU_FUSION") != "0",
    kernels="own" if os.environ.get("PYGPU_GENERAL_KERNEL") == "0" else "either",
    cache_folder=cache_folder(),
)
