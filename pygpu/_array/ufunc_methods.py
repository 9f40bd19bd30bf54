"""The methods reduce, accumulate, reduceat, outer and at of every ufunc."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_tuple

from pygpu import _core
from pygpu._array.attaching import attach
from pygpu._base.arguments import (
    Shape,
    along,
    as_axes,
    as_dtype,
    deliver,
    sole_output,
    together,
    update_host,
)  # fmt: skip
from pygpu._base.float_errors import heeding_errstate
from pygpu._base.naming import by_name
from pygpu._core import GPUArray, as_array, ufunc
from pygpu._numpy.keys import as_index, locate
from pygpu._numpy.math import scans
from pygpu._numpy.math.reductions import spread_mask
from pygpu._numpy.views import broadcast_to

Loop = tuple[np.dtype[Any], ...]
# A target, byte offsets from its first element, and how many adjacent elements each names.
Places = tuple[GPUArray, GPUArray, int]

# The rows of src/engine/reducers.def.
_REDUCERS = {
    "add": "sum",
    "multiply": "prod",
    "maximum": "max",
    "minimum": "min",
    "fmax": "nanmax",
    "fmin": "nanmin",
    "logical_and": "min",
    "logical_or": "max",
    "logical_xor": "bitwise_xor",
    **{name: name for name in ("bitwise_and", "bitwise_or", "bitwise_xor")},
    **{name: name for name in ("logaddexp", "logaddexp2", "hypot", "gcd")},
}
# The low bits of their results depend only on the low bits of their arguments.
_WRAP_AROUND = ("add", "subtract", "multiply", "bitwise_and", "bitwise_or", "bitwise_xor")


def _ufunc_method(function: Callable[..., Any]) -> None:
    attach(ufunc, **{function.__name__: function})


def _expect_binary(self: ufunc, name: str) -> None:
    if (self.nin, self.nout) != (2, 1):
        raise ValueError(f"{name} takes a function of two arguments with one result, not {self}")


def _fold_dtype(self: ufunc, name: str, a: GPUArray, dtype: Any, out: Any) -> np.dtype[Any]:
    _expect_binary(self, name)
    asked = None if dtype is None else as_dtype(dtype)
    return scans.accumulator(self.__name__, a.dtype, asked, getattr(out, "dtype", None))


def _sole_axis(name: str, a: GPUArray, axis: Any) -> int:
    if not a.ndim:
        raise TypeError(f"cannot {name} on a scalar")
    if len(axes := as_axes(axis, a.ndim)) != 1:
        raise ValueError(f"{name} does not allow multiple axes")
    return axes[0]


def _refuse_negative_powers(self: ufunc, dtype: np.dtype[Any], exponents: GPUArray) -> None:
    if self is _core.power and dtype.kind == "i" and (exponents < 0).any():
        raise ValueError("Integers to negative integer powers are not allowed.")


def _fold_lines(
    self: ufunc, a: GPUArray, axes: tuple[int, ...], dtype: np.dtype[Any], start: GPUArray | None
) -> GPUArray:
    """For a function that depends on the order, so there is at most one axis. Keeps it."""
    if not axes:
        return a.astype(dtype) if start is None else self(start, a.astype(dtype))
    (axis,) = axes
    if start is not None:
        first = broadcast_to(start, [1 if i == axis else n for i, n in enumerate(a.shape)])
        a = _core.concatenate([first, a.astype(dtype, copy=False)], axis)
    if not a.shape[axis]:
        raise ValueError(f"zero-size array to reduction {self.__name__}, with no identity")
    _refuse_negative_powers(self, dtype, a[along(axis, slice(1, None))])
    origin = _core.zeros(1, np.intp, device=a.device)
    return _core.reduce_segments(self.__name__, a, axis, origin, dtype, True)


def _fold_selected(
    self: ufunc, a: GPUArray, axes: tuple[int, ...], mask: GPUArray, start: Any
) -> GPUArray:
    """For a function with no identity to stand in for what the mask leaves out. Keeps the axes."""
    shape = [1 if i in axes else n for i, n in enumerate(a.shape)]
    result = _core.full(math.prod(shape), start, a.dtype, device=a.device)
    lines = broadcast_to(_core.iota(result.size, 1, 0, a.device).reshape(shape), a.shape)
    self.at(result, lines[mask], a[mask])
    return result.reshape(shape)


@_ufunc_method
@heeding_errstate
def reduce(
    self: ufunc,
    array: Any,
    axis: Any = 0,
    dtype: Any = None,
    out: Any = None,
    keepdims: bool = False,
    initial: Any = None,
    where: Any = True,
) -> GPUArray:
    """Fold the function along axes, from first element to last."""
    a, out = as_array(array), sole_output(out)
    dtype = _fold_dtype(self, "reduce", a, dtype, out)
    whole = axis is None or (not a.ndim and axis in (0, -1))
    axes = normalize_axis_tuple(range(a.ndim) if whole else axis, a.ndim)
    reducer = _REDUCERS.get(self.__name__)
    identity = None if self.identity is None else np.array(self.identity).astype(dtype)[()]
    if not reducer and len(axes) > 1:
        raise ValueError(f"{self.__name__} depends on the order, so it takes one axis")
    start = None if initial is None else _core.full((), initial, dtype, device=a.device)
    if start is not None and hasattr(out, "dtype"):  # NumPy starts by storing it there
        start = start.astype(out.dtype, copy=False).astype(dtype, copy=False)
    filler = start if identity is None else identity  # without an identity, max and min repeat it
    if reducer == "sum" and start is not None and dtype.kind in "fc":  # `initial` replaces the +0
        reducer, filler = "signed_sum", -dtype.type(0)
    if reducer in ("hypot", "gcd") and start is None:  # which takes the sign off a lone element
        start = _core.zeros((), dtype, device=a.device)
    mask = None if where is True else spread_mask(where, a)
    if mask is not None:
        if filler is None:
            raise ValueError(f"{self.__name__} has no identity, so a 'where' mask needs 'initial'")
        a = _core.where(mask, a.astype(dtype, copy=False), filler)
    if reducer:
        result = _core.reduce(reducer, a, axes, dtype, None, keepdims, filler)
        if start is not None:
            result = self(start, result) if a.size else _core.full_like(result, start)
    else:
        if mask is not None:
            result = _fold_selected(self, a, axes, mask, start)
        else:
            result = _fold_lines(self, a, axes, dtype, start)
        result = result if keepdims else result.squeeze(axes)
    return deliver(result, out, "unsafe")


@_ufunc_method
@heeding_errstate
def accumulate(
    self: ufunc, array: Any, axis: Any = 0, dtype: Any = None, out: Any = None
) -> GPUArray:
    """The running results of the function along an axis."""
    a, out = as_array(array), sole_output(out)
    dtype = _fold_dtype(self, "accumulate", a, dtype, out)
    axis = _sole_axis("accumulate", a, axis)
    _refuse_negative_powers(self, dtype, a[along(axis, slice(1, None))])
    return deliver(scans.accumulate(self.__name__, a, axis, dtype, None), out, "unsafe")


@_ufunc_method
@heeding_errstate
def reduceat(
    self: ufunc, array: Any, indices: Any, axis: int = 0, dtype: Any = None, out: Any = None
) -> GPUArray:
    """Fold the function from each index up to the next, and over at least one element."""
    a, out, starts = as_array(array), sole_output(out), as_index(indices)
    dtype = _fold_dtype(self, "reduceat", a, dtype, out)
    if starts.ndim != 1:
        raise ValueError(f"indices must have one axis, not shape {starts.shape}")
    if hasattr(indices, "dtype") and not np.can_cast(starts.dtype, np.intp):
        raise TypeError(f"cannot cast indices from {starts.dtype} to int64 safely; use astype")
    axis = _sole_axis("reduceat", a, axis)
    starts = starts if starts.dtype.kind in "iu" else starts.astype(np.intp)
    checked, length = isinstance(starts, np.ndarray), a.shape[axis]
    if checked and starts.size and not 0 <= starts.min() <= starts.max() < length:
        raise IndexError(f"indices from {starts.min()} to {starts.max()} leave [0, {length})")
    starts = as_array(starts, a.device)
    if self is _core.power and dtype.kind == "i":  # only a segment's first element may be negative
        signs = a.astype(dtype, copy=False).clip(-1, 0)
        later = _core.add.reduceat(signs, starts, axis) - signs.take(starts, axis)
        _refuse_negative_powers(self, dtype, later)
    result = _core.reduce_segments(self.__name__, a, axis, starts, dtype, checked)
    return deliver(result, out, "unsafe")


@_ufunc_method
@heeding_errstate
def outer(self: ufunc, a: Any, b: Any, /, **options: Any) -> Any:
    """The function of every pair of an element of a and one of b."""
    if self.nin != 2:
        raise ValueError(f"outer takes a function of two arguments, not {self}")
    a, b = together(a, b)
    return self(a.reshape(a.shape + (1,) * b.ndim), b, **options)


def _update_in_order(self: ufunc, loop: Loop, places: Places, b: GPUArray) -> None:
    """Sorting brings each element's updates together, for one thread to make in NumPy's order."""
    target, offsets, run = places
    order = offsets.argsort(None)
    b = b if b.size == 1 else b.reshape(-1, run)[order]
    offsets = offsets.reshape(-1)[order]
    _core.update_in_order(self.__name__, target, offsets, run, b, loop[0], loop[-1])


def _update_atomically(self: ufunc, loop: Loop, places: Places, b: GPUArray) -> bool:
    """Returns False, having done nothing, unless any order gives NumPy's value up to rounding."""
    dtype, name = places[0].dtype, self.__name__
    kinds = {each.kind for each in (dtype, *loop)}
    if set(loop) == {dtype} or (kinds in ({"f"}, {"c"}) and loop[1] == loop[2] >= dtype):
        values = b.astype(loop[1], copy=False)
    elif kinds <= {"i", "u"} and (name in _WRAP_AROUND or (b.astype(dtype) == b).all()):
        values = b.astype(dtype, copy=False)
    else:
        return False
    name, values = ("add", -values) if self is _core.subtract else (name, values)
    return _core.update(name, *places, values)


def _find_places(a: GPUArray, key: Any) -> tuple[Places, Shape]:
    """Also gives the shape of a[key]. A row that is whole in memory takes only one offset."""
    is_numbers = isinstance(key, GPUArray | np.ndarray) and as_index(key).dtype.kind in "iu"
    if is_numbers and a.ndim > 1 and a.size and a[:1]._is_c_contiguous:
        offsets = locate(a[(slice(None), *[0] * (a.ndim - 1))], key)[1]
        return (a, offsets, a.size // len(a)), offsets.shape + a.shape[1:]
    target, offsets = locate(a, key)
    return (target, offsets, 1), offsets.shape


@_ufunc_method
def at(self: ufunc, a: Any, indices: Any, b: Any = None, /) -> None:
    """a[indices] = self(a[indices], b) in place, where an index that repeats counts each time."""
    if not isinstance(a, GPUArray):
        return update_host(self._numpy.at, a, *[indices, b][: self.nin])
    if self.nout != 1 or (b is None) != (self.nin == 1):
        raise ValueError("at() takes a function with one result, and b if it has two arguments")
    places, shape = _find_places(a, indices)
    operands = [a] if b is None else together(a, b)
    loop = self._numpy.resolve_dtypes((*(x.dtype for x in operands), None), casting="unsafe")
    if b is None:
        return _update_in_order(self, loop, places, _core.empty((), device=a.device))
    each = broadcast_to(b := operands[1], shape)
    values = b if b.size == 1 else each
    _refuse_negative_powers(self, loop[1], each)
    if not _update_atomically(self, loop, places, values):
        _update_in_order(self, loop, places, values.astype(loop[1], copy=False))
    return None


@_ufunc_method
def __reduce__(self: ufunc) -> str | tuple[Any, ...]:
    """A pickle holds only the name. A bare one is looked up in the type's module, pygpu."""
    is_numpys = isinstance(self._numpy, np.ufunc)
    return self.__name__ if is_numpys else by_name(f"pygpu.special:{self.__name__}")


class _UfuncSignature:
    """Gives each ufunc the signature that help() and editors show, and their type none."""

    def __get__(self, function: ufunc | None, owner: type) -> Any:
        from inspect import Parameter, Signature

        if function is None:
            return None
        names = ["x"] if function.nin == 1 else [f"x{n + 1}" for n in range(function.nin)]
        options = {"where": True, "casting": "same_kind", "order": "K", "dtype": None}
        options |= {"subok": True, "signature": None}
        return Signature(
            [
                *(Parameter(name, Parameter.POSITIONAL_ONLY) for name in names),
                Parameter("out", Parameter.POSITIONAL_OR_KEYWORD, default=None),
                *(Parameter(k, Parameter.KEYWORD_ONLY, default=v) for k, v in options.items()),
            ]
        )


attach(ufunc, __signature__=_UfuncSignature())
