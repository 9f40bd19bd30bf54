"""repr, str and format, which fetch only the elements that they show."""

from itertools import product
from typing import Any

import numpy as np

from pygpu._array.attaching import method
from pygpu._base.conversion import asnumpy
from pygpu._core import GPUArray

__all__ = ["array2string", "array_repr", "array_str"]


def _shown(array: GPUArray) -> tuple[np.ndarray[Any, Any], bool]:
    """A host array that prints like this one, and whether it must be printed as a summary.

    A long axis keeps its two edges, with one element between them for NumPy to leave out.
    """
    options = np.get_printoptions()
    if array.size <= options["threshold"]:
        return array.get(), False
    edge = options["edgeitems"]
    shown = np.empty([min(n, 2 * edge + 1) for n in array.shape], array.dtype)
    edges = [slice(edge + 1), slice(-edge, None) if edge else slice(0)]
    for corner in product(*(edges if n > 2 * edge else [slice(None)] for n in array.shape)):
        shown[corner] = array[(*corner, ...)].get()
    return shown, True


@method
def __repr__(self: GPUArray, prefix: str = "GPUArray(") -> str:
    host, summary = _shown(self)
    extras = [f"shape={self.shape}"] if summary or (self.size == 0 and self.ndim != 1) else []
    if self.size == 0 or self.dtype not in (float, int, complex, bool):
        extras.append(f"dtype={self.dtype}")
    threshold = 0 if summary else None
    text = np.array2string(host, separator=", ", prefix=prefix, suffix=",", threshold=threshold)
    return ", ".join([prefix + text, *extras]) + ")"


@method
def __str__(self: GPUArray) -> str:
    host, summary = _shown(self)
    return np.array2string(host, threshold=0) if summary else str(host)


@method
def __format__(self: GPUArray, specification: str) -> str:
    if self.ndim == 0:
        return format(self.get(), specification)
    return object.__format__(self, specification)


def array2string(a: Any, *args: Any, **options: Any) -> str:
    """numpy.array2string of the fetched array."""
    return np.array2string(asnumpy(a), *args, **options)


def array_repr(arr: Any, *args: Any, **options: Any) -> str:
    """numpy.array_repr of the fetched array."""
    return np.array_repr(asnumpy(arr), *args, **options)


def array_str(a: Any, *args: Any, **options: Any) -> str:
    """numpy.array_str of the fetched array."""
    return np.array_str(asnumpy(a), *args, **options)


@method
def _repr_html_(self: GPUArray) -> str | None:
    """The repr under a line of facts. It fetches only the elements that it shows."""
    from html import escape

    if not self.ndim:
        return None
    power = min(max(self.nbytes.bit_length() - 1, 0) // 10, 4)
    size = f"{self.nbytes / 1024**power:.4g} {('B', 'KiB', 'MiB', 'GiB', 'TiB')[power]}"
    facts = f"{' x '.join(map(str, self.shape))} {self.dtype}, {size} on {self.device.name}"
    return f"<div><small>{escape(facts)}</small><pre>{escape(repr(self))}</pre></div>"
