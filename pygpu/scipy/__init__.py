"""SciPy's modules for device arrays, with its names, signatures, dtypes and exceptions."""

import importlib as _importlib
from types import ModuleType as _ModuleType

from pygpu.scipy._support import missing as _missing

_SUBMODULES = ("fft", "interpolate", "linalg", "ndimage", "signal", "sparse", "spatial", "special")
__all__: list[str] = []


def __dir__() -> list[str]:
    return list(_SUBMODULES)


def __getattr__(name: str) -> _ModuleType:
    """Submodules load at first use, as SciPy's do."""
    if name not in _SUBMODULES:
        raise _missing(__name__, name)
    return _importlib.import_module(f"{__name__}.{name}")
