"""CuPy's names on pygpu's arrays and engine: `import pygpu.cupy as cp`."""

import numpy as _np
from numpy.exceptions import (
    AxisError, ComplexWarning, ModuleDeprecationWarning, RankWarning, TooHardError,
    VisibleDeprecationWarning,
)  # fmt: skip

import pygpu as _pygpu
from pygpu._peers.cupy import mirrors as _mirrors
from pygpu._peers.cupy import namespace as _namespace
from pygpu._peers.cupy.arrays import ndarray
from pygpu._peers.cupy.array_modules import get_array_module
from pygpu._peers.cupy.decorators import clear_memo, fuse, memoize
from pygpu._peers.cupy.devices import is_available
from pygpu._peers.cupy.functions import asnumpy, copyto, may_share_memory, shares_memory
from pygpu._peers.cupy.kernels import ElementwiseKernel, ReductionKernel
from pygpu._peers.cupy.memory import get_default_memory_pool
from pygpu._peers.cupy.mirrors import ufunc
from pygpu._peers.cupy.pinned import get_default_pinned_memory_pool
from pygpu._peers.cupy.raw import RawKernel, RawModule
from pygpu._peers.cupy.vectorize import vectorize
from pygpu._peers.redirect import VERSIONS as _VERSIONS
from pygpu._tools.info import show_config
from pygpu._tools.ipython import load_cupy_extension as load_ipython_extension

__version__ = ".".join(map(str, _VERSIONS["cupy"]))
__array_api_version__ = _pygpu.__array_api_version__
__array_namespace_info__ = _pygpu.__array_namespace_info__
_default_memory_pool = get_default_memory_pool()
_default_pinned_memory_pool = get_default_pinned_memory_pool()

globals().update(_namespace.adapted())
# NumPy's older names, which CuPy keeps.
Inf = Infinity = PINF = infty = _np.inf
NAN = NaN = _np.nan
NINF, NZERO, PZERO = -_np.inf, -0.0, 0.0
float_, complex_, cfloat, singlecomplex = _np.float64, _np.complex128, _np.complex128, _np.complex64
_mirrors.mirror_module(__name__, "pygpu", _namespace.NAMES, _namespace.KEEPING_ORDER)
alltrue, sometrue, product, cumproduct, round_ = map(
    globals().get, ("all", "any", "prod", "cumprod", "round")
)
# `from cupy import *` brings these too.
globals()["__all__"] += [
    "alltrue", "cumproduct", "product", "round_", "sometrue",
    "cuda", "dtypes", "exceptions", "fft", "lib", "linalg", "random",
]  # fmt: skip
