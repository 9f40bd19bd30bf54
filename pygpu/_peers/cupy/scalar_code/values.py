"""Numbers in generated code: their types, conversions and operations."""

import math
from typing import Any, NamedTuple

import numpy as np

from pygpu._base.ufuncs import common_dtype

# A dtype, or one of int, float and complex. Those are weak: as in NumPy, they give way to a dtype.
Type = Any
BOOL = np.dtype(bool)
_WEAK = {"i": int, "f": float, "c": complex}
_COMPARISONS = {np.less, np.less_equal, np.greater, np.greater_equal, np.equal, np.not_equal}


class Value(NamedTuple):
    """A C expression with no side effects. `constant` is its value, if that is known."""

    text: str
    type: Type
    constant: Any = None


def is_weak(kind: Type) -> bool:
    return isinstance(kind, type)


def same_type(a: Type, b: Type) -> bool:
    """A dtype compares equal to the Python type that it is the default for."""
    return is_weak(a) == is_weak(b) and bool(a == b)


def short_name(kind: Type) -> str:
    """As in kernels/pg/types.cuh."""
    dtype = np.dtype(kind)
    return "bool" if dtype == BOOL else f"{dtype.kind}{8 * dtype.itemsize}"


def c_type(kind: Type) -> str:
    return "bool" if kind == BOOL else f"pg::{short_name(kind)}"


def promoted(a: Type, b: Type) -> Type:
    """The type that holds both."""
    dtype = common_dtype(a, b)
    return _WEAK[dtype.kind] if is_weak(a) and is_weak(b) else dtype


def _literal(number: Any) -> str:
    if isinstance(number, complex):
        return f"pg::c128({_literal(number.real)}, {_literal(number.imag)})"
    if isinstance(number, float):
        special = "NAN" if math.isnan(number) else "-" * (number < 0) + "INFINITY"
        return repr(number) if math.isfinite(number) else f"double({special})"
    return f"pg::{'u64' if number >> 63 > 0 else 'i64'}({number % (1 << 64)}ull)"


def constant(number: Any) -> Value:
    """One of Python's or NumPy's numbers."""
    is_strong = isinstance(number, np.generic | bool)
    kind = np.result_type(number) if is_strong else type(number + 0)
    plain = number.item() if isinstance(number, np.generic) else number
    if isinstance(plain, int) and not -(1 << 63) <= plain < 1 << 64:
        plain, kind = float(plain), float
    text = _literal(plain)
    return Value(f"pg::cast<{c_type(kind)}>({text})" if is_strong else text, kind, number)


def converted(value: Value, kind: Type) -> Value:
    """As by astype."""
    if np.dtype(value.type) == np.dtype(kind):
        return Value(value.text, kind)
    return Value(f"pg::cast<{c_type(kind)}>({value.text})", kind)


def truth(value: Value) -> str:
    return converted(value, BOOL).text


def selected(condition: str, chosen: Value, otherwise: Value) -> Value:
    kind = promoted(chosen.type, otherwise.type)
    choices = converted(chosen, kind).text, converted(otherwise, kind).text
    return Value(f"({condition} ? {choices[0]} : {choices[1]})", kind)


def part(value: Value, name: str) -> Value:
    """`name` is real or imag."""
    if np.dtype(value.type).kind != "c":
        return value if name == "real" else converted(constant(0), value.type)
    kind = float if is_weak(value.type) else np.finfo(value.type).dtype
    return Value(f"pg::op::{name}({value.text})", kind)


def applied(ufunc: np.ufunc, *values: Value) -> Value:
    """The ufunc's result, in the dtypes that NumPy chooses."""
    kinds = [each.type for each in values]
    if ufunc in _COMPARISONS and all(np.dtype(each).kind in "iu" for each in kinds):
        # Python's integers are compared exactly, whatever the other's dtype can hold.
        kinds = [np.result_type(v.constant or 0) if v.type is int else v.type for v in values]
    elif all(map(is_weak, kinds)):
        kinds = [np.dtype(each) for each in kinds]
    *loop, result = ufunc.resolve_dtypes((*kinds, None))
    for value, dtype in zip(values, loop, strict=True):
        if value.type is int and value.constant is not None:
            np.array(value.constant, dtype)  # raises NumPy's error if it does not fit
    texts = [converted(value, dtype).text for value, dtype in zip(values, loop, strict=True)]
    if ufunc not in (np.nextafter, np.spacing):  # which step in float16 itself
        texts = [f"pg::widen({t})" if d == "f2" else t for t, d in zip(texts, loop, strict=True)]
    call = f"pg::op::{ufunc.__name__}({', '.join(texts)})"
    if ufunc is np.power and values[1].constant == 2:
        call = f"pg::op::square({texts[0]})"
    elif ufunc is np.power:
        if result.kind in "iu" and (values[1].constant or 0) < 0:
            raise ValueError("Integers to negative integer powers are not allowed")
        call = f"pg::scalar_power({', '.join(texts)})"
    return Value(f"pg::cast<{c_type(result)}>({call})", result)


def operated(ufunc: np.ufunc, *values: Value) -> Value:
    """The result of an operator, which is one of Python's numbers if all its operands are."""
    result = applied(ufunc, *values)
    if all(is_weak(each.type) for each in values):
        return Value(result.text, _WEAK.get(result.type.kind, result.type))
    return result
