"""The lengths and axes of a transform, by SciPy's rules."""

import operator
from typing import Any

from numpy.lib.array_utils import normalize_axis_index

from pygpu import _core
from pygpu._base.arguments import Shape, along, as_shape
from pygpu._core import GPUArray


def fitted(x: GPUArray, axis: int, n: int) -> GPUArray:
    """x cut or padded with zeros to a length, along a non-negative axis."""
    missing = n - x.shape[axis]
    if missing <= 0:
        return x[along(axis, slice(n))] if missing else x
    return _core.pad(x, [(0, missing * (i == axis)) for i in range(x.ndim)])


def lengths_and_axes(s: Any, axes: Any, rank: int) -> tuple[Shape | None, Shape]:
    """The lengths if there are any, and as many distinct non-negative axes."""
    try:
        lengths = None if s is None else as_shape(s)
        if axes is None:
            axes = range(rank) if lengths is None else range(-len(lengths), 0)
        elif type(axes) is not tuple:
            axes = as_shape(axes)
        chosen = tuple([normalize_axis_index(operator.index(axis), rank) for axis in axes])
    except TypeError as error:
        raise ValueError("s and axes must each be an integer or a sequence of them") from error
    if len(set(chosen)) < len(chosen):
        raise ValueError(f"all axes must be unique, but {axes} has a repeated axis")
    if lengths is not None and len(lengths) != len(chosen):
        raise ValueError(
            f"s needs one length for each of the {len(chosen)} axes, but has {len(lengths)}"
        )
    return lengths, chosen
