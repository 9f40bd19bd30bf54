"""Reading and writing files and text. Those are on the host, so NumPy does it."""

import functools
from collections.abc import Callable
from typing import Any

import numpy as np

from pygpu._base.arguments import on_host
from pygpu._base.conversion import uploaded
from pygpu._core import GPUArray, asarray

__all__ = [
    "fromfile", "fromstring", "genfromtxt", "load", "loadtxt", "save", "savetxt", "savez",
    "savez_compressed",
]  # fmt: skip


def fromfile(*args: Any, **options: Any) -> GPUArray:
    """numpy.fromfile, onto the device."""
    return asarray(np.fromfile(*args, **options))


def fromstring(*args: Any, **options: Any) -> GPUArray:
    """numpy.fromstring, onto the device."""
    return asarray(np.fromstring(*args, **options))


def _through_host(function: Callable[..., Any], doc: str) -> Callable[..., Any]:
    """NumPy's function, with its signature. Arrays are fetched for it, and its result uploaded."""

    @functools.wraps(function, ("__name__", "__qualname__"), ())
    def wrapper(*args: Any, **options: Any) -> Any:
        named = {name: on_host(value) for name, value in options.items()}
        return uploaded(function(*map(on_host, args), **named))

    wrapper.__doc__ = doc
    return wrapper


loadtxt = _through_host(np.loadtxt, "numpy.loadtxt, onto the device.")
genfromtxt = _through_host(np.genfromtxt, "numpy.genfromtxt, onto the device.")
load = _through_host(np.load, "A .npy file's array on the device, or NumPy's object for a .npz.")
save = _through_host(np.save, "numpy.save of the fetched array.")
savetxt = _through_host(np.savetxt, "numpy.savetxt of the fetched array.")
savez = _through_host(np.savez, "numpy.savez of the fetched arrays.")
savez_compressed = _through_host(np.savez_compressed, "As savez, but compressed.")
