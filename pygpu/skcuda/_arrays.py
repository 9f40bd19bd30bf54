"""How scikit-cuda's functions take and give arrays."""

from functools import update_wrapper
from typing import Any, cast

from pygpu import _core
from pygpu._base.arguments import Function
from pygpu._core import GPUArray
from pygpu._peers.cuda import arrays


def on_plain_arrays(function: Function) -> Function:
    """A decorator. The function computes by NumPy's rules, and its new arrays are PyCUDA's."""
    wrapped = _core.PeerFunction(function, arrays.GPUArray, follows_numpy=True)
    return cast(Function, update_wrapper(wrapped, function))


def on_device(array: Any, name: str) -> GPUArray:
    """An argument that is written, or whose memory order counts, and so cannot be uploaded."""
    if not isinstance(array, GPUArray):
        raise TypeError(
            f"{name} must be a GPUArray, not {type(array).__name__}; upload it with to_gpu()"
        )
    return array


def matrix(array: Any, name: str, is_square: bool = False) -> GPUArray:
    shape = on_device(array, name).shape
    if len(shape) != 2 or (is_square and shape[0] != shape[1]):
        raise ValueError(f"{name} must be a {'square ' * is_square}matrix, not of shape {shape}")
    return cast(GPUArray, array)


def order_of(array: GPUArray) -> str:
    return "F" if array.flags.fnc else "C"


def into(target: Any, result: GPUArray, overwrite: bool = True) -> GPUArray:
    """`target`, which takes the result; or unless `overwrite`, the result in target's order."""
    if not overwrite:
        return _core.asarray(result, order=order_of(target))
    if on_device(target, "the array for the result").shape != result.shape:
        raise ValueError(f"the result has shape {result.shape}, and its array {target.shape}")
    target[...] = result.astype(target.dtype, casting="same_kind", copy=False)
    return cast(GPUArray, target)
