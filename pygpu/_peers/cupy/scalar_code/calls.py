"""The built-in functions, math's and NumPy's that a vectorized function may call."""

import math
from collections.abc import Callable
from functools import partial, reduce
from typing import Any

import numpy as np

from pygpu._peers.cupy.kernel_parameters import C_TYPES
from pygpu._peers.cupy.scalar_code.values import (
    BOOL,
    Value,
    applied,
    constant,
    converted,
    operated,
    part,
    selected,
    truth,
)

Translation = Callable[..., Any]
# CUDA has these under math's names.
_SAME_IN_C = """acos acosh asin asinh atan atan2 atanh cbrt copysign cos cosh erf erfc exp exp2
    expm1 fabs fmod hypot lgamma log10 log1p log2 nextafter pow remainder sin sinh sqrt tan tanh"""
_OF_TWO = ("atan2", "copysign", "fmod", "hypot", "nextafter", "pow", "remainder")


def _as_real(value: Value) -> Value:
    if np.dtype(value.type).kind == "c":
        raise TypeError("it takes a real number, not a complex one")
    return converted(value, float)


def _in_c(name: str, *values: Value) -> Value:
    if len(values) != (count := 1 + (name in _OF_TWO)):
        raise TypeError(f"it takes {count} arguments here, not {len(values)}")
    return Value(f"::{name}({', '.join(_as_real(each).text for each in values)})", float)


def _log(x: Value, base: Value | None = None) -> Value:
    logarithm = _in_c("log", x)
    return logarithm if base is None else operated(np.divide, logarithm, _in_c("log", base))


def _whole(name: str, x: Value) -> Value:
    return converted(x if np.dtype(x.type).kind in "biu" else _in_c(name, x), int)


def _of_real(ufunc: np.ufunc, x: Value) -> Value:
    return operated(ufunc, _as_real(x))


def _extreme(beats: np.ufunc, first: Value, second: Value, *rest: Value) -> Value:
    """Python's min or max, which keeps the earlier value unless the later one beats it."""
    return reduce(lambda a, b: selected(applied(beats, b, a).text, b, a), (second, *rest), first)


def _complex(real: Value, imag: Value | None = None) -> Value:
    if imag is None:
        return converted(real, complex)
    return Value(f"pg::c128({_as_real(real).text}, {_as_real(imag).text})", complex)


def _divmod(x: Value, y: Value) -> tuple[Value, Value]:
    return operated(np.floor_divide, x, y), operated(np.remainder, x, y)


def _cast(dtype: np.dtype[Any], x: Value) -> Value:
    return converted(x, dtype) if x.constant is None else constant(dtype.type(x.constant))


def _call_ufunc(ufunc: np.ufunc, *values: Value) -> Value:
    if len(values) != ufunc.nin:
        raise TypeError(f"it takes {ufunc.nin} arguments here, not {len(values)}")
    return applied(ufunc, *values)


_PYTHONS: dict[Any, Translation] = {
    abs: lambda x: operated(np.absolute, x),
    min: partial(_extreme, np.less),
    max: partial(_extreme, np.greater),
    pow: lambda x, y: operated(np.power, x, y),
    divmod: _divmod,
    round: partial(_whole, "rint"),
    bool: partial(_cast, BOOL),
    int: partial(_whole, "trunc"),
    float: _as_real,
    complex: _complex,
    math.log: _log,
    math.gamma: partial(_in_c, "tgamma"),
    math.degrees: partial(_of_real, np.rad2deg),
    math.radians: partial(_of_real, np.deg2rad),
    math.gcd: lambda x, y: converted(applied(np.gcd, x, y), int),
    **{getattr(math, name): partial(_in_c, name) for name in _SAME_IN_C.split()},
    **{getattr(math, name): partial(_whole, name) for name in ("floor", "ceil", "trunc")},
    **{
        getattr(math, name): partial(_of_real, getattr(np, name))
        for name in ("isnan", "isinf", "isfinite")
    },
}
_NUMPYS: dict[str, Translation] = {
    "where": lambda condition, x, y: selected(truth(condition), x, y),
    "clip": lambda x, low, high: applied(np.minimum, applied(np.maximum, x, low), high),
    "real": lambda x: part(x, "real"),
    "imag": lambda x: part(x, "imag"),
    "divmod": _divmod,
}


def translation_of(function: Any) -> Translation | None:
    """What gives the function's result from Values, if it is one of those that are known."""
    if function in _PYTHONS:
        return _PYTHONS[function]
    if isinstance(function, type) and issubclass(function, np.generic):
        return partial(_cast, np.dtype(function)) if np.dtype(function) in C_TYPES else None
    homes = getattr(function, "__module__", None) or "", type(function).__module__
    if not any(home.partition(".")[0] in ("numpy", "pygpu") for home in homes):
        return None
    name = getattr(function, "__name__", "")
    ufunc = getattr(np, name, None)
    if isinstance(ufunc, np.ufunc) and ufunc.nout == 1 and not ufunc.signature:
        return partial(_call_ufunc, ufunc)
    return _NUMPYS.get(name)
