"""cupy._core.internal: what packages that hold copies of CuPy's modules call."""

from math import prod
from typing import Any as _Any

from numpy.lib.array_utils import normalize_axis_index as _normalize_axis_index
from numpy.lib.array_utils import normalize_axis_tuple as _normalize_axis_tuple

from pygpu._peers.cupy.mirrors import finish as _finish


def _normalize_axis_indices(axes: _Any, ndim: int, sort_axes: bool = True) -> tuple[int, ...]:
    numbers = _normalize_axis_tuple(range(ndim) if axes is None else axes, ndim)
    return tuple(sorted(numbers)) if sort_axes else numbers


_finish(__name__)
