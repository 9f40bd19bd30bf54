"""Host objects that mean more than their numbers, which is all that an upload keeps.

asarray() drops the rest, as NumPy's does. Any other function would silently give another answer
than NumPy's, so it refuses them.
"""

import sys
from typing import Any

import numpy as np


def _is_masked_array(value: Any) -> bool:
    return "numpy.ma" in sys.modules and isinstance(value, np.ma.MaskedArray)


def _refuse_mask() -> None:
    raise TypeError("a device array has no mask; pass the masked array's filled(value) or its data")


def check_subclass(value: np.ndarray[Any, Any]) -> None:
    """For an argument whose type is a subclass of numpy.ndarray."""
    kind = type(value)
    if _is_masked_array(value):
        if np.count_nonzero(np.ma.getmask(value)):
            _refuse_mask()
    elif isinstance(value, np.matrix):
        raise TypeError(
            "a device array cannot follow numpy.matrix, whose * is a matrix product and whose "
            "results keep two axes; pass asarray() of the matrix, and multiply with @"
        )
    elif kind.__array_ufunc__ is not np.ndarray.__array_ufunc__:
        raise TypeError(
            f"{kind.__name__} has its own rules of arithmetic, such as units, which a device array "
            "cannot follow; pass asarray() of it for the bare numbers"
        )


def _labels(value: Any) -> list[Any] | None:
    """The axes of a table of pandas', or those of xarray's by name."""
    if hasattr(value, "dims") and hasattr(value, "indexes"):
        return [(name, list(value.indexes.get(name, ()))) for name in value.dims]
    return list(value.axes) if hasattr(value, "axes") and hasattr(value, "align") else None


def check_operands(*operands: Any) -> None:
    """For a ufunc, which would keep a mask, and pair elements by their labels."""
    if any(map(_is_masked_array, operands)):
        _refuse_mask()
    first, *others = [axes for axes in map(_labels, operands) if axes] or [[]]
    for axes in others:
        pairs = zip(reversed(first), reversed(axes), strict=False)
        if not all(a == b if isinstance(a, tuple) else a.equals(b) for a, b in pairs):
            raise TypeError(
                "the operands have different labels, by which their library would pair the "
                "elements; align() them first, or pass to_numpy() of each to pair by position"
            )


def check_missing(value: Any, function: str) -> None:
    """For the functions that NumPy hands to an object's own method, which skips NaN."""
    if function.startswith("cum") and hasattr(value, "columns"):
        raise TypeError(
            f"numpy.{function} runs down a table's columns; pass its to_numpy(), and axis=0"
        )
    if hasattr(value, "isnull") and np.asarray(value.isnull()).any():
        raise TypeError(
            f"numpy.{function} skips the missing values of a {type(value).__name__}, and a device "
            f"array's NaN are not skipped; pass its dropna(), or its to_numpy() to keep them"
        )


def is_writable_memory(value: Any) -> bool:
    """Whether it is a buffer or a mapped file, which a program wraps in an array to write to."""
    if isinstance(value, np.ndarray):
        return isinstance(value, np.memmap) and value.flags.writeable and value.mode != "c"
    try:
        with memoryview(value) as view:
            return not view.readonly
    except TypeError:
        return False
