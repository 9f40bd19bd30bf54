"""PyOpenCL's pyopencl.clmath: OpenCL C's math functions on arrays."""

from collections.abc import Callable
from math import pi
from typing import Any

from pygpu import _core, special
from pygpu._base.arguments import as_operand
from pygpu._base.naming import publish
from pygpu._core import GPUArray
from pygpu._peers.cuda import pointwise
from pygpu.cl.array import pyopencls


def _function(name: str, compute: Callable[..., Any], arity: int = 1) -> Callable[..., Any]:
    def function(*args: Any, queue: Any = None) -> Any:
        if not arity <= len(args) <= arity + 1:
            raise TypeError(f"{name}() takes {arity} arrays and a queue, not {len(args)} arguments")
        return compute(*map(as_operand, args[:arity]))

    function.__name__ = function.__qualname__ = name
    function.__doc__ = f"OpenCL C's {name} of each element."
    return pyopencls(function)


def _round(x: GPUArray) -> GPUArray:
    """Halves go away from zero, unlike NumPy's."""
    whole = _core.trunc(x)
    return _core.where(abs(x - whole) >= 0.5, whole + _core.sign(x), whole)


def _sinpi(x: GPUArray) -> GPUArray:
    """Reduces the argument exactly, before it is multiplied by pi."""
    whole = _core.rint(x)
    return _core.sin(pi * (x - whole)) * (1 - 2 * abs(_core.fmod(whole, 2)))


def _cospi(x: GPUArray) -> GPUArray:
    return _sinpi(0.5 - abs(_core.fmod(x, 2)))


def _logb(x: GPUArray) -> GPUArray:
    exponent = (_core.frexp(x)[1] - 1).astype(x.dtype)
    return _core.where(_core.isfinite(x) & (x != 0), exponent, _core.log2(abs(x)))


def _ilogb(x: GPUArray) -> GPUArray:
    """Zero and infinity give the ends of int32, in the dtype of x."""
    return _core.fmin(_logb(x).clip(-(2**31), None), 2**31 - 1)


_SAME_NAME = (
    "cbrt ceil cos cosh exp exp2 expm1 floor frexp log log10 log1p log2 modf rint sin sinh sqrt "
    "tan tanh trunc"
)
_INVERTED = "cos cosh sin sinh tan tanh"  # NumPy's arccos is OpenCL's acos
_UNARY: dict[str, Callable[..., Any]] = {
    **{name: getattr(_core, name) for name in _SAME_NAME.split()},
    **{f"a{name}": getattr(_core, f"arc{name}") for name in _INVERTED.split()},
    "fabs": _core.absolute,
    "acospi": lambda x: _core.arccos(x) / pi,
    "asinpi": lambda x: _core.arcsin(x) / pi,
    "atanpi": lambda x: _core.arctan(x) / pi,
    "sinpi": _sinpi,
    "cospi": _cospi,
    "tanpi": lambda x: _sinpi(x) / _cospi(x),
    "exp10": lambda x: _core.power(10.0, x),
    "rsqrt": lambda x: 1 / _core.sqrt(x),
    "round": _round,
    "logb": _logb,
    "ilogb": _ilogb,
    "erf": special.erf,
    "erfc": special.erfc,
    "lgamma": special.gammaln,
    "tgamma": special.gamma,
}
_BINARY: dict[str, Callable[..., Any]] = {
    "atan2": _core.arctan2,
    "atan2pi": lambda y, x: _core.arctan2(y, x) / pi,
    "fmod": _core.fmod,
    "hypot": _core.hypot,
    "ldexp": pointwise.ldexp,
}

globals().update({name: _function(name, compute) for name, compute in _UNARY.items()})
globals().update({name: _function(name, compute, 2) for name, compute in _BINARY.items()})

__all__ = [*_UNARY, *_BINARY]
publish(__name__)
