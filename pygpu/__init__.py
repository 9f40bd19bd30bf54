"""GPU arrays with NumPy's names and answers. Consecutive operations run as one kernel."""

from typing import Any as _Any

import numpy as _np

from pygpu import _core
from pygpu._array import flags as _flags
from pygpu._array import methods as _methods
from pygpu._array import protocols as _protocols
from pygpu._array import ufunc_methods as _ufunc_methods
from pygpu._array.printing import *
from pygpu._array.standard import VERSIONS as _VERSIONS
from pygpu._array.standard import __array_namespace_info__
from pygpu._base.conversion import *
from pygpu._base.errors import *
from pygpu._base.exchange import *
from pygpu._base.naming import publish as _publish
from pygpu._base.transfers import *
from pygpu._core import (
    Device, GPUArray, absolute, add, all, any, arccos, arccosh, arcsin, arcsinh, arctan, arctan2,
    arctanh, argmax, argmin, bitwise_and, bitwise_count, bitwise_or, bitwise_xor, cbrt, ceil,
    conjugate, copysign, cos, cosh, current_device, deg2rad, divide, divmod, empty, empty_like,
    equal, exp, exp2, expm1, fabs, finish_compiling, float_power, floor, floor_divide, flush, fmax,
    fmin, fmod, free_cached_memory, frexp, full, full_like, gcd, greater, greater_equal, heaviside,
    hypot, invert, isfinite, isinf, isnan, lcm, ldexp, left_shift, less, less_equal, log, log1p,
    log2, log10, logaddexp, logaddexp2, logical_and, logical_not, logical_or, logical_xor, max,
    maximum, mean, min, minimum, modf, multiply, negative, nextafter, not_equal, ones, ones_like,
    positive, power, prod, rad2deg, reciprocal, remainder, right_shift, rint, sign, signbit, sin,
    sinh, spacing, sqrt, square, stats, subtract, sum, synchronize, tan, tanh, to_gpu, trunc, ufunc,
    where, zeros, zeros_like,
)  # fmt: skip
from pygpu._kernels.snippets import *
from pygpu._kernels.type_checks import TypeMismatch
from pygpu._numpy.bits import *
from pygpu._numpy.callables import *
from pygpu._numpy.comparing import *
from pygpu._numpy.constants import *
from pygpu._numpy.conversion import *
from pygpu._numpy.counting import *
from pygpu._numpy.creation import *
from pygpu._numpy.dtypes import *
from pygpu._numpy.grids import *
from pygpu._numpy.index_arrays import *
from pygpu._numpy.iterators import *
from pygpu._numpy.joining import *
from pygpu._numpy.math.complex_numbers import *
from pygpu._numpy.math.differences import *
from pygpu._numpy.math.elementwise import *
from pygpu._numpy.math.products import *
from pygpu._numpy.math.reductions import *
from pygpu._numpy.math.scans import *
from pygpu._numpy.padding import *
from pygpu._numpy.putting import *
from pygpu._numpy.sets import *
from pygpu._numpy.sorting import *
from pygpu._numpy.statistics.histograms import *
from pygpu._numpy.statistics.moments import *
from pygpu._numpy.statistics.quantiles import *
from pygpu._numpy.taking import *
from pygpu._numpy.views import *
from pygpu._peers import methods as _peer_methods
from pygpu._peers.cuda import methods as _pycuda_methods
from pygpu._peers.opencl import methods as _pyopencl_methods
from pygpu._tools import old_names as _old_names
from pygpu._tools.absent import missing as _missing
from pygpu._tools.ipython import *
from pygpu._tools.profiling import *
from pygpu.lib._files import *
from pygpu.lib._polynomials import *
from pygpu.lib._windows import *

__version__ = "0.1.0"
__array_api_version__ = _VERSIONS[-1]

ndarray = GPUArray
abs = absolute
acos = arccos
acosh = arccosh
amax = max
amin = min
asin = arcsin
asinh = arcsinh
atan = arctan
atan2 = arctan2
atanh = arctanh
bitwise_invert = invert
bitwise_left_shift = left_shift
bitwise_not = invert
bitwise_right_shift = right_shift
conj = conjugate
degrees = rad2deg
mod = remainder
pow = power
radians = deg2rad
true_divide = divide

# NumPy's older names.
row_stack = vstack
trapz = trapezoid

_core.by_numpy_ufunc.update({_np.degrees: rad2deg, _np.radians: deg2rad})

_SUBMODULES = (
    "cl", "cupy", "cupyx", "dask", "driver", "emath", "fft", "gpuarray", "lib", "linalg", "random",
    "scan", "scipy", "special", "testing", "typing",
)  # fmt: skip

__all__ = [name for name in dir() if not name.startswith("_") and name not in _SUBMODULES]
__all__ += ["__array_namespace_info__"]
_publish(__name__)
_old_names.install()


def __dir__() -> list[str]:
    return sorted({*globals(), *_SUBMODULES})


def __getattr__(name: str) -> _Any:
    """Submodules load at first use, which keeps `import pygpu` quick."""
    if name not in _SUBMODULES:
        raise _missing(name)
    import importlib

    return importlib.import_module(f"pygpu.{name}")
