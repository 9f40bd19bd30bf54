"""NumPy's functions that look only at dtypes and shapes."""

import math
from typing import Any

import numpy as np

from pygpu._base.arguments import as_axes, as_dtype
from pygpu._core import GPUArray, as_array

__all__ = [
    "can_cast", "common_type", "finfo", "iinfo", "iscomplexobj", "isfortran", "isrealobj",
    "isscalar", "min_scalar_type", "ndim", "result_type", "shape", "size",
]  # fmt: skip


def _dtype_of(value: Any) -> Any:
    return value.dtype if isinstance(value, GPUArray) else value


def result_type(*arrays_and_dtypes: Any) -> np.dtype[Any]:
    """The dtype that NumPy's promotion gives."""
    return np.result_type(*map(_dtype_of, arrays_and_dtypes))


def can_cast(from_: Any, to: Any, casting: Any = "safe") -> bool:
    """Whether the rule allows a cast between the dtypes."""
    return np.can_cast(_dtype_of(from_), as_dtype(to) if isinstance(to, GPUArray) else to, casting)


def common_type(*arrays: Any) -> Any:
    """The inexact scalar type that holds the values of all the arrays."""
    return np.common_type(*(np.empty(0, a.dtype) if isinstance(a, GPUArray) else a for a in arrays))


def min_scalar_type(a: Any) -> np.dtype[Any]:
    """The smallest dtype that holds a number; for an array with axes, its dtype."""
    if isinstance(a, GPUArray):
        return a.dtype if a.ndim else np.min_scalar_type(a.get())
    return np.min_scalar_type(a)


def finfo(dtype: Any) -> Any:
    """The limits of a floating-point dtype, or of an array's."""
    return np.finfo(_dtype_of(dtype))


def iinfo(int_type: Any) -> Any:
    """The limits of an integer dtype, or of an array's."""
    return np.iinfo(_dtype_of(int_type))


def isscalar(element: Any) -> bool:
    """Whether this is a number, or a 0-d result where NumPy would have given one."""
    return element._is_scalar if isinstance(element, GPUArray) else np.isscalar(element)


def iscomplexobj(x: Any) -> bool:
    """Whether the dtype is complex."""
    return x.dtype.kind == "c" if isinstance(x, GPUArray) else np.iscomplexobj(x)


def isrealobj(x: Any) -> bool:
    """Whether the dtype is not complex."""
    return not iscomplexobj(x)


def shape(a: Any) -> tuple[int, ...]:
    """The length of each axis."""
    if isinstance(a, list | tuple) and a and isinstance(a[0], GPUArray):
        return as_array(a).shape
    return a.shape if isinstance(a, GPUArray) else np.shape(a)


def ndim(a: Any) -> int:
    """The number of axes."""
    return len(shape(a))


def has_axes(value: Any) -> bool:
    """Whether an argument is several values and not one. Unlike ndim, it takes ragged lists."""
    return isinstance(value, list | tuple | range) or getattr(value, "ndim", 0) > 0


def size(a: Any, axis: Any = None) -> int:
    """The number of elements, in all or along some axes."""
    extents = shape(a)
    return math.prod(extents if axis is None else [extents[i] for i in as_axes(axis, len(extents))])


def isfortran(a: Any) -> bool:
    """Whether the array is in Fortran order and not also in C order."""
    return bool(a.flags.fnc)
