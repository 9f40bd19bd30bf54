"""Running sums and products."""

from functools import cache
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_index

from pygpu import _core
from pygpu._base.arguments import as_dtype, deliver
from pygpu._base.float_errors import heeding_errstate
from pygpu._base.host_objects import check_missing
from pygpu._core import GPUArray, as_array
from pygpu._numpy.math.reductions import without_nan

__all__ = ["cumprod", "cumsum", "cumulative_prod", "cumulative_sum", "nancumprod", "nancumsum"]


@cache
def accumulator(name: str, dtype: np.dtype[Any], asked: Any, out: Any) -> np.dtype[Any]:
    """The dtype in which NumPy folds `dtype` with a ufunc, given the dtype asked for or out's."""
    if asked is None and out is None and name in ("add", "multiply"):
        return np.sum(np.zeros(1, dtype)).dtype
    loop = getattr(np, name).resolve_dtypes(
        (out, dtype, None), signature=(asked, None, None), casting="unsafe", reduction=True
    )
    return np.dtype(loop[0])


def accumulate(name: str, a: GPUArray, axis: Any, dtype: Any, out: Any) -> GPUArray:
    """The running results of a ufunc along an axis, or over the flattened array for None."""
    asked = None if dtype is None else as_dtype(dtype)
    dtype = accumulator(name, a.dtype, asked, getattr(out, "dtype", None))
    if a.ndim != 1 and (axis is None or a.ndim == 0):
        a = a.reshape(-1)
    axis = 0 if axis is None else axis
    if a.ndim > 1 and a._is_f_contiguous and not a._is_c_contiguous:
        result = _core.scan(name, a.T, ~normalize_axis_index(axis, a.ndim), dtype).T
    else:
        result = _core.scan(name, a, axis, dtype)
    return result if out is None else deliver(result, out, "unsafe")


@heeding_errstate
def cumsum(a: Any, axis: Any = None, dtype: Any = None, out: Any = None) -> GPUArray:
    """The running sum along an axis, or over the flattened array."""
    if not isinstance(a, GPUArray):
        check_missing(a, "cumsum")
    return accumulate("add", as_array(a), axis, dtype, out)


@heeding_errstate
def cumprod(a: Any, axis: Any = None, dtype: Any = None, out: Any = None) -> GPUArray:
    """The running product along an axis, or over the flattened array."""
    if not isinstance(a, GPUArray):
        check_missing(a, "cumprod")
    return accumulate("multiply", as_array(a), axis, dtype, out)


@heeding_errstate
def nancumsum(a: Any, axis: Any = None, dtype: Any = None, out: Any = None) -> GPUArray:
    """The running sum, with NaN counted as zero."""
    return cumsum(without_nan(a, 0), axis, dtype, out)


@heeding_errstate
def nancumprod(a: Any, axis: Any = None, dtype: Any = None, out: Any = None) -> GPUArray:
    """The running product, with NaN counted as one."""
    return cumprod(without_nan(a, 1), axis, dtype, out)


def _cumulative(name: str, x: Any, axis: Any, dtype: Any, out: Any, initial: bool) -> GPUArray:
    x = as_array(x)
    if axis is None and x.ndim > 1:
        raise ValueError(f"an array with {x.ndim} axes needs the axis argument")
    if not initial:
        return accumulate(name, x, axis, dtype, out)
    running = accumulate(name, x, axis, dtype, None)
    result = _core.pad(running, {axis or 0: (1, 0)}, constant_values=getattr(np, name).identity)
    return deliver(result, out, "unsafe")


@heeding_errstate
def cumulative_sum(
    x: Any,
    /,
    *,
    axis: Any = None,
    dtype: Any = None,
    out: Any = None,
    include_initial: bool = False,
) -> GPUArray:
    """The running sum, which starts with zero if include_initial is set."""
    return _cumulative("add", x, axis, dtype, out, include_initial)


@heeding_errstate
def cumulative_prod(
    x: Any,
    /,
    *,
    axis: Any = None,
    dtype: Any = None,
    out: Any = None,
    include_initial: bool = False,
) -> GPUArray:
    """The running product, which starts with one if include_initial is set."""
    return _cumulative("multiply", x, axis, dtype, out, include_initial)
