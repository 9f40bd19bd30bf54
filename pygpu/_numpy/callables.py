"""Helpers for functions that are written for numbers, or for more than one array library."""

import sys
from collections.abc import Callable
from typing import Any

import numpy as np

from pygpu._base.arguments import on_host
from pygpu._base.conversion import uploaded
from pygpu._base.transfers import fetched
from pygpu._core import GPUArray
from pygpu._numpy.dtypes import isscalar

__all__ = ["fuse", "get_array_module", "vectorize"]


def _fetched(value: Any) -> Any:
    """A 0-d array stays one: the function gets Python's number from it, but a scalar as it is."""
    return on_host(value) if isscalar(value) else fetched(value)


class vectorize(np.vectorize):
    """Calls a Python function for each element, as NumPy does, and so has to fetch the arguments.

    The results go back to the device. Array operations or an ElementwiseKernel are far quicker.
    """

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        named = {name: _fetched(value) for name, value in kwargs.items()}
        return uploaded(super().__call__(*map(_fetched, args), **named))


def get_array_module(*args: Any) -> Any:
    """As in CuPy: pygpu if any argument is a device array, and otherwise numpy."""
    return sys.modules["pygpu"] if any(isinstance(a, GPUArray) for a in args) else np


def fuse(function: Callable[..., Any] | None = None, /, *, kernel_name: Any = None) -> Any:
    """CuPy's decorator. It gives the function itself, whose operations fuse in any case."""
    return fuse if function is None else function
