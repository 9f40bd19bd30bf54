"""The choice between NumPy and CuPy, for programs that run on both."""

import sys
from importlib import import_module
from typing import Any

import numpy as np

from pygpu._core import GPUArray
from pygpu._peers.cupy.arrays import ndarray

# What get_array_module takes for CuPy's. The sparse matrices join when they are imported.
device_types: list[type] = [GPUArray]


def get_array_module(*args: Any) -> Any:
    """cupy if any argument is on a device, and otherwise numpy."""
    for each in args:
        if type(each) is ndarray or (
            type(each) is not np.ndarray and isinstance(each, tuple(device_types))
        ):
            return sys.modules["pygpu.cupy"]
    return np


def get_scipy_module(*args: Any) -> Any:
    """cupyx.scipy if any argument is on a device, and otherwise scipy."""
    return import_module("scipy" if get_array_module(*args) is np else "pygpu.cupyx.scipy")
