"""The elementwise functions of PyCUDA's cumath and gpuarray.

Results keep the dtype of PyCUDA's arrays, even one of integers.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from pygpu import _core
from pygpu._base.arguments import deliver
from pygpu._core import GPUArray, as_array
from pygpu._peers.arguments import check_stream, placed, weak
from pygpu._peers.arrays import is_peers
from pygpu._peers.cuda.arrays import pycudas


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
    return pycudas(function)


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


@pycudas
def fmod(arg: GPUArray, mod: GPUArray, stream: Any = None) -> GPUArray:
    """The remainder of arg / mod, with the sign of arg."""
    check_stream(stream)
    return _core.fmod(arg, mod)


@pycudas
def frexp(arg: GPUArray, stream: Any = None) -> tuple[GPUArray, GPUArray]:
    """The significands and exponents, both floats, such that arg == significand * 2**exponent."""
    check_stream(stream)
    significand, exponent = _core.frexp(arg)
    return significand, exponent.astype(significand.dtype) if is_peers(arg) else exponent


@pycudas
def ldexp(significand: GPUArray, exponent: Any, stream: Any = None) -> GPUArray:
    """significand * 2**exponent. Exponents given as floats are truncated, as in PyCUDA."""
    check_stream(stream)
    exponent = as_array(exponent)
    if exponent.dtype.kind == "f":
        exponent = exponent.clip(-(2**15), 2**15).astype("int32")
    return _core.ldexp(significand, exponent)


@pycudas
def modf(arg: GPUArray, stream: Any = None) -> tuple[GPUArray, GPUArray]:
    """The fractional and the integral parts."""
    check_stream(stream)
    return _core.modf(arg)


@pycudas
def where(criterion: Any, then_: Any, else_: Any, out: Any = None, stream: Any = None) -> GPUArray:
    """then_ where the criterion is nonzero, else else_."""
    return placed(_core.where(criterion, then_, else_), stream, None, out)


@pycudas
def if_positive(
    criterion: Any, then_: Any, else_: Any, out: Any = None, stream: Any = None
) -> GPUArray:
    """then_ where the criterion is above zero, else else_."""
    return where(_core.greater(criterion, 0), then_, else_, out, stream)


def _extremes(propagating: Any, skipping: Any, a: Any, b: Any, out: Any) -> GPUArray:
    """With the ufunc that skips NaN for a peer's operands, else with the one that propagates it."""
    first, other = (a, b) if isinstance(a, GPUArray) else (b, a)
    if not is_peers(first) or not (is_peers(other) or np.isscalar(other)):
        return propagating(a, b, out=out)
    # PyCUDA converts a number to the array's dtype, and refuses a float for an integer.
    if not is_peers(other):
        return skipping(first, weak(other), out=out)
    result = skipping(a, b)
    if out is None and a.shape == result.shape:
        result = result.astype(a.dtype, copy=False)
        result._mask_kind = b._mask_kind and a._mask_kind
    return deliver(result, out, "unsafe")


@pycudas
def maximum(a: Any, b: Any, out: Any = None, stream: Any = None) -> GPUArray:
    """The larger of each pair of elements, skipping NaN, in the dtype of the first array."""
    return placed(_extremes(_core.maximum, _core.fmax, a, b, out), stream)


@pycudas
def minimum(a: Any, b: Any, out: Any = None, stream: Any = None) -> GPUArray:
    """The smaller of each pair of elements, skipping NaN, in the dtype of the first array."""
    return placed(_extremes(_core.minimum, _core.fmin, a, b, out), stream)


@pycudas
def logical_and(x1: Any, x2: Any, /, out: Any = None, *, allocator: Any = None) -> GPUArray:
    """Whether both are nonzero."""
    return placed(_core.logical_and(x1, x2), None, allocator, out)


@pycudas
def logical_or(x1: Any, x2: Any, /, out: Any = None, *, allocator: Any = None) -> GPUArray:
    """Whether either is nonzero."""
    return placed(_core.logical_or(x1, x2), None, allocator, out)


@pycudas
def logical_not(x: Any, /, out: Any = None, *, allocator: Any = None) -> GPUArray:
    """Whether each element is zero."""
    return placed(_core.logical_not(x), None, allocator, out)
