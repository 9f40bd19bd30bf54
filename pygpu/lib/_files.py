"""Reading and writing files and text. Those are on the host, so NumPy does it."""

from typing import Any

import numpy as np

from pygpu._base.arguments import on_host
from pygpu._base.conversion import uploaded
from pygpu._core import GPUArray, asarray

__all__ = [
    "fromfile",
    "fromstring",
    "genfromtxt",
    "load",
    "loadtxt",
    "save",
    "savetxt",
    "savez",
    "savez_compressed",
]


def fromfile(*args: Any, **options: Any) -> GPUArray:
    """numpy.fromfile, onto the device."""
    return asarray(np.fromfile(*args, **options))


def fromstring(*args: Any, **options: Any) -> GPUArray:
    """numpy.fromstring, onto the device."""
    return asarray(np.fromstring(*args, **options))


def loadtxt(*args: Any, **options: Any) -> Any:
    """numpy.loadtxt, onto the device."""
    return uploaded(np.loadtxt(*args, **options))


def genfromtxt(*args: Any, **options: Any) -> Any:
    """numpy.genfromtxt, onto the device."""
    return uploaded(np.genfromtxt(*args, **options))


def load(*args: Any, **options: Any) -> Any:
    """The array of a .npy file on the device, or NumPy's archive object for a .npz file."""
    return uploaded(np.load(*args, **options))


def save(file: Any, arr: Any, *args: Any, **options: Any) -> None:
    """numpy.save of the fetched array."""
    np.save(file, on_host(arr), *args, **options)


def savetxt(fname: Any, X: Any, *args: Any, **options: Any) -> None:
    """numpy.savetxt of the fetched array."""
    np.savetxt(fname, on_host(X), *args, **options)


def savez(file: Any, *args: Any, **named: Any) -> None:
    """numpy.savez of the fetched arrays."""
    np.savez(file, *map(on_host, args), **{name: on_host(a) for name, a in named.items()})


def savez_compressed(file: Any, *args: Any, **named: Any) -> None:
    """numpy.savez_compressed of the fetched arrays."""
    fetched = {name: on_host(a) for name, a in named.items()}
    np.savez_compressed(file, *map(on_host, args), **fetched)
