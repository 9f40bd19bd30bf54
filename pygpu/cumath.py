"""PyCUDA's pycuda.cumath. Results keep the dtype of PyCUDA's arrays, even one of integers."""

from pygpu import gpuarray  # noqa: F401 - the home of the results' class, as pickles name it
from pygpu._base.naming import publish
from pygpu._peers.cuda.pointwise import (
    acos, asin, atan, ceil, cos, cosh, exp, fabs, floor, fmod, frexp, ldexp, log, log10, modf, sin,
    sinh, sqrt, tan, tanh,
)  # fmt: skip

__all__ = [
    "acos", "asin", "atan", "ceil", "cos", "cosh", "exp", "fabs", "floor", "fmod", "frexp", "ldexp",
    "log", "log10", "modf", "sin", "sinh", "sqrt", "tan", "tanh",
]  # fmt: skip

publish(__name__)
