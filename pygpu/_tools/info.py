"""The report of `python -m pygpu --info`. Nothing that is missing or broken stops it."""

import ctypes
import os
import platform
import shutil
import sys
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import numpy as np

from pygpu import _core
from pygpu._base.devices import CPU, cache_folder, default_ordinal, find_library
from pygpu._base.errors import Error
from pygpu._kernels.headers import INSTALL_HEADERS, toolkit_folders
from pygpu._peers.cuda.enums import device_attribute

_CAPABILITY = device_attribute.COMPUTE_CAPABILITY_MAJOR, device_attribute.COMPUTE_CAPABILITY_MINOR


def _driver() -> str:
    if not _core.cuda_count():
        return "no NVIDIA driver or GPU; check nvidia-smi and CUDA_VISIBLE_DEVICES"
    version = _core.driver_version()
    return f"supports CUDA {version // 1000}.{version % 1000 // 10}"


def _ordinals() -> range:
    try:
        return range(_core.cuda_count())
    except Error:  # which the driver's row shows
        return range(0)


def _gpu(ordinal: int) -> str:
    name, memory = _core.describe_gpu(ordinal)
    major, minor = (_core.gpu_attribute(ordinal, which) for which in _CAPABILITY)
    return f"{name}, sm_{major}{minor}, {memory / 2**30:.1f} GiB"


def _cpu() -> str:
    compiler = os.environ.get("CXX") or "c++"
    path = shutil.which(compiler)
    return f"compiles with {path}" if path else f"lacks the compiler {compiler}; install g++"


def _default() -> str:
    ordinal = default_ordinal(announce=False)
    return "cpu" if ordinal == CPU else f"cuda:{ordinal}"


def _library(name: str) -> str:
    found = find_library(name)
    library = ctypes.CDLL(found.abs_path, handle=found._handle_uint)
    parts = [ctypes.c_int() for _ in range(2 if name == "nvrtc" else 3)]
    if name == "nvrtc":
        library.nvrtcVersion(*map(ctypes.byref, parts))
    else:
        for which, part in enumerate(parts):
            getattr(library, f"{name}GetProperty")(which, ctypes.byref(part))
    return f"{'.'.join(str(part.value) for part in parts)}, {found.abs_path}"


def _cache() -> str:
    folder = cache_folder()
    if not folder:
        return "off, as PYGPU_CACHE_DIR is empty"
    existing = folder
    while not os.path.exists(existing):
        existing = os.path.dirname(existing)
    if not (os.path.isdir(existing) and os.access(existing, os.W_OK)):
        return f"{folder} is not writable, so each process compiles anew; set PYGPU_CACHE_DIR"
    sizes = []
    for parent, _, names in os.walk(folder):
        for name in names:
            with suppress(OSError):  # another process may be renaming it
                sizes.append(os.path.getsize(os.path.join(parent, name)))
    return f"{folder}, {len(sizes)} kernels, {sum(sizes) / 2**20:.1f} MiB"


def _headers() -> str:
    return (
        ", ".join(toolkit_folders())
        or f"none, which only some SourceModules need; {INSTALL_HEADERS}"
    )


def _or_failure(describe: Callable[..., str], *arguments: Any) -> str:
    try:
        return describe(*arguments)
    except Exception as error:  # a broken installation is what the report is for
        return f"unusable: {' '.join(str(error).split())}"


def report(version: str) -> str:
    libraries = "nvrtc", "cufft", "cublas", "cusolver", "cusparse"
    rows = [
        ("pygpu", f"{version}, {os.path.dirname(_core.__file__)}"),
        ("python", f"{platform.python_version()}, NumPy {np.__version__}"),
        ("driver", _or_failure(_driver)),
        *((f"cuda:{ordinal}", _or_failure(_gpu, ordinal)) for ordinal in _ordinals()),
        ("cpu", _cpu()),
        ("default", _or_failure(_default)),
        *((name, _or_failure(_library, name)) for name in libraries),
        ("headers", _or_failure(_headers)),
        ("cache", _or_failure(_cache)),
    ]
    return "\n".join(f"{label:9} {text}" for label, text in rows)


def show_config() -> None:
    """Prints the devices, the driver, the libraries and the cache."""
    print(report(sys.modules["pygpu"].__version__))
