"""The functions of scipy.stats that CuPy has, composed of array operations."""

import math
from typing import Any

import numpy as np

from pygpu import _core, special
from pygpu._base.arguments import along, as_inexact, with_axis
from pygpu._core import GPUArray
from pygpu._numpy.math.reductions import nanmean
from pygpu._numpy.sorting import sort
from pygpu._numpy.statistics import moments
from pygpu._numpy.views import broadcast_arrays

__all__ = ["entropy", "trim_mean", "zmap", "zscore"]


def trim_mean(a: Any, proportiontocut: float, axis: int | None = 0) -> GPUArray:
    """The mean, without that part of the elements at each end of their sorted order."""
    a, axis = with_axis(a, axis)
    length = a.shape[axis]
    cut = int(proportiontocut * length)
    if cut > length - cut:
        raise ValueError(f"cannot cut {proportiontocut} from each end; it must be at most a half")
    return sort(a, axis)[along(axis, slice(cut, length - cut))].mean(axis)


def zmap(
    scores: Any, compare: Any, axis: Any = 0, ddof: int = 0, nan_policy: str = "propagate"
) -> GPUArray:
    """The scores in deviations from the mean of `compare`; NaN where that is constant."""
    if nan_policy not in ("propagate", "raise", "omit"):
        raise ValueError(f"nan_policy must be 'propagate', 'raise' or 'omit', not {nan_policy!r}")
    compare, omits = as_inexact(compare), nan_policy == "omit"
    if nan_policy == "raise" and _core.isnan(compare).any():
        raise ValueError("the input contains NaN; pass nan_policy='omit' to leave those out")
    center = (nanmean if omits else _core.mean)(compare, axis, keepdims=True)
    spread = (moments.nanstd if omits else moments.std)(compare, axis, ddof=ddof, keepdims=True)
    is_constant = spread <= _core.absolute(center) * np.finfo(spread.dtype).eps
    return _core.where(is_constant, math.nan, (as_inexact(scores) - center) / spread)


def zscore(a: Any, axis: Any = 0, ddof: int = 0, nan_policy: str = "propagate") -> GPUArray:
    """Each element in deviations from the mean."""
    return zmap(a, a, axis, ddof, nan_policy)


def entropy(pk: Any, qk: Any = None, base: float | None = None, axis: Any = 0) -> GPUArray:
    """Shannon's entropy of a distribution, or its divergence from another. Both are normalised."""
    if base is not None and base <= 0:
        raise ValueError(f"the base must be positive, not {base}")
    given = broadcast_arrays(*(as_inexact(each) for each in (pk, qk) if each is not None))
    shares = [each / each.sum(axis, keepdims=True) for each in given]
    total = (special.entr if qk is None else special.rel_entr)(*shares).sum(axis)
    return total if base is None else total / math.log(base)
