"""scikit-cuda's transforms, linear algebra and helpers, on pygpu's own functions."""

from importlib import import_module
from typing import Any

__all__ = ["LEFT_OUT"]
__version__ = "0.5.3"  # of the interface that it follows

# scikit-cuda's other modules, each with what to use instead.
LEFT_OUT = {
    "cufft": "skcuda.fft or pygpu.fft",
    **dict.fromkeys(["cula", "cusolver", "magma", "rlinalg"], "skcuda.linalg or pygpu.linalg"),
    **dict.fromkeys(["cuda", "cudadrv", "cudart"], "pygpu.driver"),
    "cublasxt": "skcuda.linalg.dot",
    "cusparse": "pygpu.scipy.sparse",
    "integrate": "pygpu.trapezoid",
    "special": "pygpu.special",
}


def __getattr__(name: str) -> Any:
    """Programs reach submodules as attributes, often without importing them."""
    if name in LEFT_OUT:
        raise ModuleNotFoundError(f"pygpu has no skcuda.{name}; use {LEFT_OUT[name]}")
    if name not in ("cublas", "fft", "linalg", "misc"):
        raise AttributeError(f"pygpu.skcuda has no {name!r}")
    return import_module(f"pygpu.skcuda.{name}")
