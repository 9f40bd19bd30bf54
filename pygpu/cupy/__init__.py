"""CuPy's names on pygpu's arrays and engine: `import pygpu.cupy as cp`."""

import numpy as _np
from numpy.exceptions import (
    AxisError, ComplexWarning, ModuleDeprecationWarning, RankWarning, TooHardError,
    VisibleDeprecationWarning,
)  # fmt: skip

import pygpu as _pygpu
from pygpu._peers.cupy import arrays as _arrays
from pygpu._peers.cupy import functions as _functions
from pygpu._peers.cupy import mirrors as _mirrors
from pygpu._peers.cupy.arrays import ndarray
from pygpu._peers.cupy.functions import (
    asnumpy, clear_memo, copyto, fuse, get_array_module, is_available, memoize,
)  # fmt: skip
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

array = _functions.placing(_functions.array, converts=True)
diagonal, put, take = ndarray.diagonal, _arrays.put, ndarray.take
diag = _mirrors.mirror(_functions.diag)
take_along_axis = _mirrors.mirror(_functions.take_along_axis)
fromDlpack = _mirrors.mirror(_functions.fromDlpack, keeps_order=True)
asfarray = _mirrors.mirror(_functions.asfarray, converts=True)


def _adapt() -> None:
    """Defines the functions that differ from pygpu's in a way that several do."""
    own, plain = globals(), vars(_pygpu)
    for name in ("asarray", "asanyarray"):
        own[name] = _functions.placing(plain[name], converts=True)
    for name in ("empty", "zeros", "ones", "full"):
        own[name] = _functions.placing(plain[name], keeps_order=True)
        own[f"{name}_like"] = _functions.placing(plain[f"{name}_like"], keeps_order=True)
    for name in ("arange", "eye", "linspace", "from_dlpack"):
        own[name] = _functions.placing(plain[name], keeps_order=True)
    for name in ["ascontiguousarray", "asfortranarray", "asarray_chkfinite", "require", "real"] + [
        f"atleast_{rank}d" for rank in (1, 2, 3)
    ]:
        own[name] = _mirrors.mirror(plain[name], converts=True)
    for name in _REDUCTIONS.split():
        own[name] = _mirrors.mirror(plain[name], reduces=True)
    for name in ("allclose", "array_equal", "array_equiv"):
        own[name] = _functions.giving_array(plain[name])
    for name in ("argmax", "argmin", "nanargmax", "nanargmin"):
        own[name] = _arrays.position_finder(plain[name], "axis", "dtype", "out", "keepdims")
    for names, keywords in _OTHER_KEYWORDS:
        own |= {name: _mirrors.translating(plain[name], keywords) for name in names.split()}
    own["reshape"] = _mirrors.translating(_pygpu.reshape, {"newshape": "shape"}, keeps_order=True)


_REDUCTIONS = """all amax amin any average count_nonzero max mean median min nanmax nanmean nanmedian
    nanmin nanprod nanstd nansum nanvar prod ptp std sum var"""
_OTHER_KEYWORDS: list[tuple[str, dict[str, str | None]]] = [
    ("concatenate stack", {"tup": "arrays"}),
    ("corrcoef", {"a": "x", "bias": None, "ddof": None}),
    ("delete", {"indices": "obj"}),
    ("histogram", {"x": "a"}),
    ("percentile quantile", {"interpolation": "method"}),
    ("unravel_index", {"dims": "shape"}),
]
_adapt()
# NumPy's older names, which CuPy keeps.
Inf = Infinity = PINF = infty = _np.inf
NAN = NaN = _np.nan
NINF, NZERO, PZERO = -_np.inf, -0.0, 0.0
float_, complex_, cfloat, singlecomplex = _np.float64, _np.complex128, _np.complex128, _np.complex64
_mirrors.mirror_module(
    __name__,
    "pygpu",
    [name for name in _pygpu.__all__ if hasattr(_np, name)] + ["in1d", "row_stack", "trapz"],
    keeping_order=["astype", "copy", "gradient", "load", "nan_to_num", "pad", "resize", "roll"],
)
alltrue, sometrue, product, cumproduct, round_ = map(
    globals().get, ("all", "any", "prod", "cumprod", "round")
)
