"""PyCUDA's pycuda.cumath. Results keep the dtype of PyCUDA's arrays, even one of integers."""

from collections.abc import Callable
from typing import Any

from pygpu import _core, gpuarray
from pygpu._base.arguments import deliver
from pygpu._core import GPUArray, as_array
from pygpu._peers.arrays import giving, is_peers
from pygpu._peers.methods import check_stream

_pycudas = giving(gpuarray.GPUArray)


def _unary(name: str, ufunc: Any) -> Callable[..., GPUArray]:
    def function(array: GPUArray, out: Any = None, stream: Any = None) -> GPUArray:
        if isinstance(out, _core.Stream):  # older programs pass the stream second
            out, stream = None, out
        check_stream(stream)
        if not is_peers(array) or array.dtype.kind not in "iu" or ufunc is _core.absolute:
            return ufunc(array, out=out)
        dtype = array.dtype if out is None else out.dtype
        return deliver(ufunc(array.astype("float64")).astype(dtype), out)

    function.__name__ = function.__qualname__ = name
    function.__doc__ = f"numpy.{ufunc.__name__} of each element."
    return _pycudas(function)


acos = _unary("acos", _core.arccos)
asin = _unary("asin", _core.arcsin)
atan = _unary("atan", _core.arctan)
ceil = _unary("ceil", _core.ceil)
cos = _unary("cos", _core.cos)
cosh = _unary("cosh", _core.cosh)
exp = _unary("exp", _core.exp)
fabs = _unary("fabs", _core.absolute)  # which, unlike numpy.fabs, takes complex numbers
floor = _unary("floor", _core.floor)
log = _unary("log", _core.log)
log10 = _unary("log10", _core.log10)
sin = _unary("sin", _core.sin)
sinh = _unary("sinh", _core.sinh)
sqrt = _unary("sqrt", _core.sqrt)
tan = _unary("tan", _core.tan)
tanh = _unary("tanh", _core.tanh)


@_pycudas
def fmod(arg: GPUArray, mod: GPUArray, stream: Any = None) -> GPUArray:
    """The remainder of arg / mod, with the sign of arg."""
    check_stream(stream)
    return _core.fmod(arg, mod)


@_pycudas
def frexp(arg: GPUArray, stream: Any = None) -> tuple[GPUArray, GPUArray]:
    """The significands and exponents, both floats, such that arg == significand * 2**exponent."""
    check_stream(stream)
    significand, exponent = _core.frexp(arg)
    return significand, exponent.astype(significand.dtype) if is_peers(arg) else exponent


@_pycudas
def ldexp(significand: GPUArray, exponent: Any, stream: Any = None) -> GPUArray:
    """significand * 2**exponent. Exponents given as floats are truncated, as in PyCUDA."""
    check_stream(stream)
    exponent = as_array(exponent)
    if exponent.dtype.kind == "f":
        exponent = exponent.clip(-(2**15), 2**15).astype("int32")
    return _core.ldexp(significand, exponent)


@_pycudas
def modf(arg: GPUArray, stream: Any = None) -> tuple[GPUArray, GPUArray]:
    """The fractional and the integral parts."""
    check_stream(stream)
    return _core.modf(arg)
