"""Complex results if any element is outside the real domain. Finding that out waits."""

from collections.abc import Callable
from typing import Any

import numpy as np

from pygpu import _core
from pygpu._base.naming import publish
from pygpu._core import GPUArray, as_array

__all__ = ["arccos", "arcsin", "arctanh", "log", "log2", "log10", "logn", "power", "sqrt"]


def _complex_where_needed(x: Any, is_outside: Callable[[GPUArray], GPUArray]) -> GPUArray:
    x = as_array(x)
    if x.dtype.kind == "c" or not is_outside(x).any():
        return x
    return x.astype(np.complex64 if x.dtype.char in "bBhHf" else np.complex128)


def _signed(x: Any) -> GPUArray:
    return _complex_where_needed(x, lambda x: x < 0)


def _unbounded(x: Any) -> GPUArray:
    return _complex_where_needed(x, lambda x: abs(x) > 1)


def _extended(ufunc: _core.ufunc, argument: Callable[[Any], GPUArray]) -> Callable[[Any], GPUArray]:
    def function(x: Any) -> GPUArray:
        return ufunc(argument(x))

    function.__name__ = function.__qualname__ = ufunc.__name__
    function.__doc__ = f"{ufunc.__name__}, complex outside its real domain."
    return function


sqrt = _extended(_core.sqrt, _signed)
log = _extended(_core.log, _signed)
log2 = _extended(_core.log2, _signed)
log10 = _extended(_core.log10, _signed)
arccos = _extended(_core.arccos, _unbounded)
arcsin = _extended(_core.arcsin, _unbounded)
arctanh = _extended(_core.arctanh, _unbounded)


def logn(n: Any, x: Any) -> GPUArray:
    """The logarithm of x to base n."""
    return log(x) / log(n)


def power(x: Any, p: Any) -> GPUArray:
    """x ** p, complex for a negative x and inexact for a negative p."""
    p = as_array(p)
    return _core.power(_signed(x), p * 1.0 if (p < 0).any() else p)


publish(__name__)
