"""The arguments that the filters along one axis have in common."""

from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_index

from pygpu._core import GPUArray, as_array


def as_signal(x: Any, axis: int) -> tuple[GPUArray, int]:
    """A device array and a non-negative axis of it."""
    x = as_array(x)
    if not x.ndim:
        raise ValueError("x must be at least 1-D, but is a single number")
    return x, normalize_axis_index(axis, x.ndim)


def numbers(x: GPUArray) -> GPUArray:
    """The kernels convert every dtype as they load it, but for bool."""
    return x.astype(np.int8) if x.dtype.kind == "b" else x


def coefficient_dtype(result: np.dtype[Any], given: np.dtype[Any]) -> np.dtype[Any]:
    """Real coefficients stay real, and filter the parts of complex data apart."""
    return result if given.kind == "c" or result.kind != "c" else np.dtype(result.char.lower())
