"""The arguments that ndimage's functions have in common, with SciPy's checks and exceptions."""

import operator
import warnings
from collections.abc import Iterable
from typing import Any

import numpy as np

from pygpu._base.arguments import on_host
from pygpu._core import GPUArray, as_array

MODES = (
    "reflect", "grid-mirror", "constant", "grid-constant", "nearest", "mirror", "wrap", "grid-wrap",
)  # fmt: skip


def check_mode(mode: Any) -> None:
    if mode not in MODES:
        raise RuntimeError(f"boundary mode {mode!r} is not supported; use one of {MODES}")


def as_image(input: Any) -> GPUArray:
    """A device array of a dtype that ndimage takes."""
    image = as_array(input)
    if image.dtype.char in "eV":
        raise RuntimeError(f"data type {image.dtype} is not supported; cast it to float32")
    return image


def as_real_image(input: Any) -> GPUArray:
    image = as_image(input)
    if image.dtype.kind == "c":
        raise TypeError(f"complex type {image.dtype} is not supported; pass its real part")
    return image


def as_element(cval: Any, dtype: np.dtype[Any]) -> Any:
    """The fill as SciPy stores it in an array of this dtype, where a bool is a byte."""
    with np.errstate(invalid="ignore", over="ignore"):
        return np.array(float(cval)).astype(np.uint8 if dtype.kind == "b" else dtype).item()


def for_each_axis(value: Any, count: int) -> tuple[Any, ...]:
    """One value for all of `count` axes, or a sequence with one for each."""
    if type(value) in (int, float, str):
        return (value,) * count
    if isinstance(value, GPUArray):
        value = value.get().tolist()
    if isinstance(value, str) or not np.iterable(value):
        return (value,) * count
    values = tuple(map(on_host, value))
    if len(values) != count:
        raise RuntimeError(
            f"sequence argument must have length equal to input rank: {values} has "
            f"{len(values)} items for {count} axes"
        )
    return values


def chosen_axes(axes: Any, rank: int) -> tuple[int, ...]:
    """The `axes` argument as distinct non-negative axes, in its order. None means all."""
    if axes is None:
        return tuple(range(rank))
    if np.isscalar(axes):
        axes = (axes,)
    elif not isinstance(axes, Iterable):
        raise ValueError(f"axes is {axes!r}; pass an axis, a sequence of them, or None for all")
    given = tuple(map(operator.index, axes))
    for axis in given:
        if not -rank <= axis < rank:
            raise ValueError(f"specified axis: {axis} is out of range for {rank} dimensions")
    chosen = tuple(axis % rank for axis in given)
    if len(set(chosen)) != len(chosen):
        raise ValueError(f"axes must be unique, but they are {given}")
    return chosen


def destination(
    output: Any, default: np.dtype[Any], shape: tuple[int, ...], is_complex: bool = False
) -> Any:
    """The `output` argument as a dtype for a new result, or as an array of that shape.

    The extension's primitives take either, and return the array that holds the result. An array may
    be on the host, have any layout, or be the input.
    """
    if output is None:
        return np.promote_types(default, np.complex64) if is_complex else default
    is_array = isinstance(output, GPUArray | np.ndarray)
    dtype = output.dtype if is_array else np.dtype(output)
    if is_array and output.shape != shape:
        raise RuntimeError(f"output shape not correct: it is {output.shape}, and must be {shape}")
    if is_complex and dtype.kind != "c":
        if is_array or isinstance(output, str):
            raise RuntimeError(f"output must have complex dtype, not {dtype}")
        warnings.warn("promoting specified output dtype to complex", stacklevel=3)
        return np.promote_types(dtype, np.complex64)
    if dtype.kind not in "biufc" or dtype.char == "e":
        raise RuntimeError(f"output must have a numeric dtype other than float16, not {dtype}")
    return output if is_array else dtype


def dtype_of(target: Any) -> np.dtype[Any]:
    """The dtype of what `destination` gave."""
    return target if isinstance(target, np.dtype) else target.dtype


def delivered(result: GPUArray, target: Any) -> Any:
    """A new array that was composed of other calls, as what `destination` gave."""
    if isinstance(target, np.dtype):
        return result.astype(target, copy=False)
    target[...] = result.astype(target.dtype, copy=False)
    return target
