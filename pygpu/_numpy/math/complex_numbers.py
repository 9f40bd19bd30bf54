"""The parts of complex numbers: real, imag, angle, and helpers that take real numbers too."""

from collections.abc import Callable
from typing import Any

import numpy as np

from pygpu import _core
from pygpu._base.arguments import as_result
from pygpu._core import GPUArray, as_array

__all__ = ["angle", "imag", "iscomplex", "isreal", "real", "real_if_close"]


def by_parts(function: Callable[[GPUArray], GPUArray], a: GPUArray) -> GPUArray:
    """A function of real numbers, applied to the real and the imaginary parts on their own."""
    if a.dtype.kind != "c":
        return function(a)
    return _core.make_complex(function(a.real), function(a.imag), a.dtype)


def parts_of(a: GPUArray) -> list[GPUArray]:
    return [a.real, a.imag] if a.dtype.kind == "c" else [a]


def conjugated(a: GPUArray) -> GPUArray:
    """The conjugate, which for real numbers is the array itself."""
    return _core.conjugate(a) if a.dtype.kind == "c" else a


def squared_sizes(x: GPUArray) -> GPUArray:
    return _core.square(x.real) + _core.square(x.imag) if x.dtype.kind == "c" else _core.square(x)


def real_only(x: Any, function: str) -> GPUArray:
    x = as_array(x)
    if x.dtype.kind == "c":
        raise TypeError(f"{function} takes real numbers, not {x.dtype}")
    return x


def real(val: Any) -> GPUArray:
    """A view of the real parts."""
    return as_array(val).real


def imag(val: Any) -> GPUArray:
    """A view of the imaginary parts."""
    return as_array(val).imag


def angle(z: Any, deg: bool = False) -> GPUArray:
    """The phase of complex numbers, in radians or degrees."""
    z = as_array(z)
    phase = _core.arctan2(z.imag if z.dtype.kind == "c" else 0, z.real)
    return phase * (180 / np.pi) if deg else phase


def iscomplex(x: Any) -> GPUArray:
    """Where the imaginary part is not zero."""
    x = as_array(x)
    return x.imag != 0 if x.dtype.kind == "c" else as_result(_core.zeros_like(x, bool))


def isreal(x: Any) -> GPUArray:
    """Where the imaginary part is zero."""
    return ~iscomplex(x)


def real_if_close(a: Any, tol: float = 100) -> GPUArray:
    """The real parts, if all imaginary parts are below `tol` epsilons. Waits for the device."""
    a = _core.asarray(as_array(a))
    if a.dtype.kind != "c":
        return a
    bound = np.finfo(a.dtype).eps * tol if tol > 1 else tol
    return a.real if (abs(a.imag) < bound).all() else a
