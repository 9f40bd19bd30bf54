"""isclose, and comparing whole arrays, one of which may hold text or objects that no device can."""

import math
import numbers
from collections.abc import Mapping, Sequence, Set
from typing import Any

import numpy as np

from pygpu import _core
from pygpu._base import structs
from pygpu._base.arguments import as_operand, together
from pygpu._core import GPUArray, asarray

__all__ = ["allclose", "array_equal", "array_equiv", "isclose"]


def _has_own_equality(item: Any) -> bool:
    """Whether only the object can say what it equals, as with pytest.approx or a table."""
    known = isinstance(item, numbers.Number | Sequence | Set | Mapping | None)
    return not known and type(item).__eq__ is not object.__eq__


def holds_device_arrays(*values: Any) -> bool:
    """Whether any is a device array, or a list with one at any depth."""
    return any(
        holds_device_arrays(*v) if isinstance(v, list | tuple) else isinstance(v, GPUArray)
        for v in values
    )


def _as_number(item: Any) -> Any:
    """A number of NumPy's types that equals the object, or None if there is none."""
    if isinstance(item, GPUArray | np.generic) and not item.ndim:
        item = item.item()
    if _has_own_equality(item):
        raise TypeError(
            f"a device cannot compare numbers with {type(item).__name__} objects; "
            "fetch the array with get()"
        )
    if not isinstance(item, numbers.Number):
        return None
    number: Any = item
    try:
        rounded = complex(number)
    except OverflowError:
        return None
    whole = int(number.real) if math.isfinite(rounded.real) else 0
    if whole == number and -(2**63) <= whole < 2**64:  # exact, where a float might not be
        return whole
    if rounded != number and rounded == rounded:
        return None
    return rounded if rounded.imag else rounded.real


def numbers_among(value: Any) -> tuple[Any, Any]:
    """An array with zero for each item that is no number, and the mask of the others, or True."""
    if isinstance(value, GPUArray):
        return value, True
    host = np.asarray(value)
    if host.dtype.kind in "biufc":
        return host, True
    if host.dtype.kind not in "OSUT":
        raise TypeError(f"a device cannot compare numbers with dtype {host.dtype}; use get()")
    items = [_as_number(item) for item in host.flat]
    filled = [False if item is None else item for item in items]
    converted = np.array(filled)
    if any(a != b and a == a for a, b in zip(filled, converted.tolist(), strict=True)):
        raise TypeError("no one dtype holds all these numbers exactly; fetch the array with get()")
    is_number = np.array([item is not None for item in items], bool)
    return converted.reshape(host.shape), is_number.reshape(host.shape)


def equality(a: GPUArray, other: Any, inverted: bool) -> Any:
    """== or != for structs, or with an object that no other operator takes."""
    if a.dtype.kind == "V":
        equal = structs.equal(a, asarray(other, device=a.device))
    elif _has_own_equality(other):
        return NotImplemented
    else:
        values, is_number = numbers_among(other)
        equal = (a == values) & is_number
    return ~equal if inverted else equal


def _all_equal(a1: Any, a2: Any, broadcasts: bool, equal_nan: bool) -> bool:
    try:
        try:
            (a, b), comparable = together(a1, a2), True
        except TypeError:
            (a, first), (b, second) = numbers_among(a1), numbers_among(a2)
            (a, b), comparable = together(a, b), bool(np.all(first) and np.all(second))
        shape = np.broadcast_shapes(a.shape, b.shape)
    except ValueError:  # not rectangular, or of shapes that do not fit
        return False
    if not broadcasts and a.shape != b.shape:
        return False
    if not comparable:
        return 0 in shape
    return bool((((a == b) | ((a != a) & (b != b))) if equal_nan else a == b).all())


def array_equal(a1: Any, a2: Any, equal_nan: bool = False) -> bool:
    """Whether the arrays have the same shape and elements."""
    if not holds_device_arrays(a1, a2):
        return np.array_equal(a1, a2, equal_nan)
    return _all_equal(a1, a2, False, equal_nan)


def array_equiv(a1: Any, a2: Any) -> bool:
    """Whether the arrays broadcast together and then have the same elements."""
    if not holds_device_arrays(a1, a2):
        return np.array_equiv(a1, a2)
    return _all_equal(a1, a2, True, False)


def isclose(
    a: Any, b: Any, rtol: Any = 1e-05, atol: Any = 1e-08, equal_nan: bool = False
) -> GPUArray:
    """Where |a - b| <= atol + rtol * |b|, or both are the same infinity."""
    a, b = as_operand(a), as_operand(b)
    if isinstance(b, GPUArray):  # the magnitude of the lowest integer would wrap around
        b = b.astype(np.result_type(b.dtype, 1.0), copy=False)
    elif isinstance(b, int):
        b = float(b)
    near = _core.absolute(_core.subtract(a, b)) <= as_operand(atol) + as_operand(rtol) * abs(b)
    result = near & _core.isfinite(b) | (a == b)
    return result | _core.isnan(a) & _core.isnan(b) if equal_nan else result


def allclose(a: Any, b: Any, rtol: Any = 1e-5, atol: Any = 1e-8, equal_nan: bool = False) -> bool:
    """Whether every element of a is within atol + rtol * abs(b) of b's."""
    return bool(isclose(a, b, rtol, atol, equal_nan).all())
