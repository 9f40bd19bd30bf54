"""What the Array API standard asks for beyond NumPy's functions."""

import sys
from typing import Any

import numpy as np

from pygpu import _core
from pygpu._array.attaching import method
from pygpu._base.devices import find_device
from pygpu._core import Device, GPUArray

VERSIONS = ("2021.12", "2022.12", "2023.12", "2024.12", "2025.12")
_DTYPES = (
    "bool",
    *(f"{kind}{bits}" for kind in ("int", "uint") for bits in (8, 16, 32, 64)),
    *("float32", "float64", "complex64", "complex128"),
)
_DEFAULT_DTYPES = {
    "real floating": "float64",
    "complex floating": "complex128",
    "integral": "int64",
    "indexing": "int64",
}


@method
def __array_namespace__(self: GPUArray, /, *, api_version: str | None = None) -> Any:
    if api_version is not None and api_version not in VERSIONS:
        raise ValueError(f"Array API version {api_version!r} is not one of {', '.join(VERSIONS)}")
    return sys.modules["pygpu"]


@method
def to_device(self: GPUArray, device: Any, /, *, stream: Any = None) -> GPUArray:
    """The array on a device; itself if it is there already."""
    return _core.asarray(self, device=device)


class __array_namespace_info__:
    """The standard's inspection of the library. Every device has the same dtypes."""

    def capabilities(self) -> dict[str, Any]:
        """The optional features that arrays have."""
        return {"boolean indexing": True, "data-dependent shapes": True, "max dimensions": 32}

    def default_device(self) -> Device:
        """The device on which this thread creates arrays."""
        return _core.current_device()

    def default_dtypes(self, *, device: Any = None) -> dict[str, Any]:
        """The dtype of each kind that functions give when none is asked for."""
        return {kind: np.dtype(name) for kind, name in _DEFAULT_DTYPES.items()}

    def dtypes(self, *, device: Any = None, kind: Any = None) -> dict[str, Any]:
        """The standard's dtypes of a kind, by name."""
        known = {name: np.dtype(name) for name in _DTYPES}
        return {name: d for name, d in known.items() if kind is None or np.isdtype(d, kind)}

    def devices(self) -> tuple[Device, ...]:
        """Every GPU, and then the cpu."""
        names = [*(f"cuda:{i}" for i in range(_core.cuda_count())), "cpu"]
        return tuple(map(find_device, names))
