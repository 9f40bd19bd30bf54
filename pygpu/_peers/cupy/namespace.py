"""Which of pygpu's top-level names CuPy has, and how each differs."""

import sys
from collections.abc import Iterator
from typing import Any

from pygpu._peers.cupy import adapters, arrays, files, functions
from pygpu._peers.cupy.callbacks import calling_back
from pygpu._peers.cupy.mirrors import function_mirror, mirror, translating

_PLAIN = vars(sys.modules["pygpu"])
_NOT_CUPYS = """CompileError Device DeviceError Error GPUArray ImplicitDownloadError Launch
    LaunchError LogicError OutOfMemoryError Timing Transfer TypeMismatch benchmark current_device
    finish_compiling flush forbid_implicit_downloads free_cached_memory ordered_with profile stats
    synchronize to_gpu __array_namespace_info__"""
NAMES = [name for name in _PLAIN["__all__"] if name not in _NOT_CUPYS.split()]
# Their results are laid out like their arguments. Any other function's is in C order.
KEEPING_ORDER = ("copy", "gradient", "nan_to_num", "pad", "resize", "roll")

_CONVERTING = """ascontiguousarray asfortranarray asarray_chkfinite atleast_1d atleast_2d atleast_3d
    real require"""
_CREATING = """arange empty empty_like eye from_dlpack full full_like linspace ones ones_like zeros
    zeros_like"""
_REDUCING = """all amax amin any average count_nonzero max mean median min nanmax nanmean nanmedian
    nanmin nanprod nanstd nansum nanvar prod ptp std sum var"""
_OTHER_KEYWORDS: dict[str, dict[str, str | None]] = {
    "concatenate": {"tup": "arrays"},
    "corrcoef": {"a": "x", "bias": None, "ddof": None},
    "delete": {"indices": "obj"},
    "histogram": {"x": "a"},
    "stack": {"tup": "arrays"},
    "unravel_index": {"dims": "shape"},
}
_CALLBACKS = {
    "apply_along_axis": "func1d",
    "apply_over_axes": "func",
    "fromfunction": "function",
    "mask_indices": "mask_func",
    "piecewise": "funclist",
}


def _polynomial_class() -> Any:
    """Its `coeffs` are an attribute of each instance, which a class's mirror does not reach."""
    cls = mirror(_PLAIN["poly1d"])
    cls.coeffs = property(
        function_mirror(lambda self: vars(self)["coeffs"], only_users=True),
        lambda self, coeffs: vars(self).update(coeffs=coeffs),
    )
    return cls


def adapted() -> Iterator[tuple[str, Any]]:
    """The functions that are more than plain mirrors, by name."""
    yield "array", adapters.placing(functions.array, converts=True)
    for name in ("asarray", "asanyarray"):
        yield name, adapters.placing(_PLAIN[name], converts=True)
    for name in _CONVERTING.split():
        yield name, mirror(_PLAIN[name], converts=True)
    for name in _CREATING.split():
        yield name, adapters.placing(_PLAIN[name], keeps_order=True)
    for name in _REDUCING.split():
        yield name, mirror(_PLAIN[name], reduces=True)
    for name in ("allclose", "array_equal", "array_equiv"):
        yield name, adapters.giving_array(_PLAIN[name])
    for name in ("argmax", "argmin", "nanargmax", "nanargmin"):
        yield name, arrays.position_finder(_PLAIN[name], "axis", "dtype", "out", "keepdims")
    for name in ("percentile", "quantile"):
        yield name, adapters.quantile_finder(_PLAIN[name])
    for name, keywords in _OTHER_KEYWORDS.items():
        yield name, translating(_PLAIN[name], keywords)
    for name, parameter in _CALLBACKS.items():
        yield name, function_mirror(calling_back(_PLAIN[name], parameter))
    yield "poly1d", _polynomial_class()
    for name in ("ravel", "squeeze", "swapaxes", "transpose"):
        yield name, adapters.by_own_method(_PLAIN[name])
    reshape = adapters.by_own_method(_PLAIN["reshape"], keeps_order=True)
    yield "reshape", translating(reshape, {"newshape": "shape"}, keeps_order=True)
    yield "asfarray", mirror(functions.asfarray, converts=True)
    for function in (functions.astype, functions.fromDlpack, files.load):
        yield function.__name__, mirror(function, keeps_order=True)
    for each in (
        arrays.diagonal,
        arrays.put,
        arrays.take,
        functions.diag,
        functions.take_along_axis,
    ):
        yield each.__name__, mirror(each)
