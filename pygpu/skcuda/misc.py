"""scikit-cuda's helpers: devices, new arrays, reductions, broadcasting and indexing."""

import builtins
import math
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_index

import pygpu
from pygpu import _core
from pygpu._base.naming import publish
from pygpu._core import GPUArray
from pygpu._peers.cuda import arrays
from pygpu._peers.cuda.contexts import Context, Device
from pygpu.skcuda._arrays import into, matrix, on_device, on_plain_arrays

__all__ = [
    "add", "add_matvec", "argmax", "argmin", "binaryop_matvec", "cumsum", "diff", "div_matvec",
    "divide", "done_context", "get_by_index", "get_compute_capability", "get_current_device",
    "get_dev_attrs", "iceil", "inf", "init", "init_context", "init_device", "iscomplextype",
    "isdoubletype", "max", "maxabs", "mean", "min", "mult_matvec", "multiply", "ones", "ones_like",
    "select_block_grid_sizes", "set_by_index", "shutdown", "std", "subtract", "sum", "var", "zeros",
    "zeros_like",
]  # fmt: skip

# Programs pass these on as `handle` and `allocator`.
_global_cublas_handle = _global_cusolver_handle = 1
_global_cublas_allocator = _core.DeviceAllocation


def init(allocator: Any = None) -> None:
    """Does nothing, as pygpu loads each library at first use."""


def shutdown() -> None:
    """Does nothing."""


def init_device(n: int = 0) -> Device:
    """The device of this number."""
    return Device(n)


def init_context(dev: Device) -> Context:
    """A pushed context on the device."""
    return dev.make_context()


def done_context(ctx: Context) -> None:
    """Detaches from the context."""
    ctx.detach()


def get_current_device() -> Device:
    """The device of the current context."""
    return Context.get_device()


def get_compute_capability(dev: Device) -> float:
    """As a number, such as 8.6."""
    return float("{}.{}".format(*dev.compute_capability()))


def get_dev_attrs(dev: Device) -> list[Any]:
    """The most threads in a block, the largest block, and the largest grid."""
    block, grid = (
        tuple(getattr(dev, f"max_{what}_dim_{axis}") for axis in "xyz")
        for what in ("block", "grid")
    )
    return [dev.max_threads_per_block, block, grid]


def iceil(n: float) -> int:
    """The next integer upward."""
    return math.ceil(n)


def select_block_grid_sizes(
    dev: Device, data_shape: Any, threads_per_block: int | None = None
) -> tuple[tuple[int, int, int], tuple[int, int, int]]:
    """A block and a grid with a thread for each element."""
    most_threads, _, (most_blocks, _, _) = get_dev_attrs(dev)
    threads = most_threads if threads_per_block is None else threads_per_block
    if not 0 < threads <= most_threads:
        raise ValueError(f"threads_per_block must be from 1 to {most_threads}, not {threads}")
    blocks = -(-int(np.prod(data_shape)) // threads)
    return (threads, 1, 1), (builtins.min(blocks, most_blocks), -(-blocks // most_blocks) or 1, 1)


def isdoubletype(x: Any) -> bool:
    """Whether a dtype is float64 or complex128."""
    return x in (np.float64, np.complex128)


def iscomplextype(x: Any) -> bool:
    """Whether a dtype is complex64 or complex128."""
    return x in (np.complex64, np.complex128)


def zeros(shape: Any, dtype: Any, order: str = "C", allocator: Any = None) -> GPUArray:
    """A new array of zeros."""
    return arrays.zeros(shape, dtype, allocator, order)


def ones(shape: Any, dtype: Any, order: str = "C", allocator: Any = None) -> GPUArray:
    """A new array of ones."""
    return arrays.ones(shape, dtype, allocator, order)


def inf(shape: Any, dtype: Any, order: str = "C", allocator: Any = None) -> GPUArray:
    """A new array of infinities."""
    return arrays.GPUArray(shape, dtype, allocator, order=order).fill(np.inf)


def zeros_like(a: Any) -> GPUArray:
    """Zeros, laid out like another array."""
    return arrays.zeros_like(a)


def ones_like(a: Any) -> GPUArray:
    """Ones, laid out like another array."""
    return arrays.ones_like(a)


@on_plain_arrays
def maxabs(x_gpu: Any) -> GPUArray:
    """The largest absolute value."""
    return abs(_core.as_array(x_gpu)).max()


@on_plain_arrays
def cumsum(x_gpu: Any) -> GPUArray:
    """The running sum in C order, in the shape and dtype of x."""
    return pygpu.cumsum(x_gpu, dtype=x_gpu.dtype).reshape(x_gpu.shape)


@on_plain_arrays
def diff(x_gpu: Any) -> GPUArray:
    """The differences between a vector's neighbours."""
    return pygpu.diff(x_gpu)


@on_plain_arrays
def get_by_index(src_gpu: Any, ind: Any) -> GPUArray:
    """The elements at flat indices, which may be on the host."""
    return pygpu.take(_as_stored(src_gpu), ind)


@on_plain_arrays
def set_by_index(dest_gpu: Any, ind: Any, src_gpu: Any, ind_which: str = "dest") -> None:
    """Sets dest[ind] to src, or if `ind_which` is "src", dest to src[ind]."""
    if ind_which not in ("dest", "src"):
        raise ValueError(f"ind_which must be 'dest' or 'src', not {ind_which!r}")
    dest, src = _as_stored(on_device(dest_gpu, "dest_gpu")), _as_stored(src_gpu)
    name, paired = ("src_gpu", src) if ind_which == "dest" else ("dest_gpu", dest)
    if len(ind) != paired.size:
        raise ValueError(f"ind has {len(ind)} elements, and {name} {paired.size}")
    if ind_which == "dest":
        dest.put(ind, src)
    else:
        dest[...] = src.take(ind).reshape(dest.shape)


def _as_stored(a: Any) -> GPUArray:
    """Flat indices count the elements as they lie in memory."""
    a = _core.as_array(a)
    return a.T if a.flags.fnc else a


def _quotient(x: Any, y: Any) -> GPUArray:
    """Integers divide as in C."""
    x = _core.as_array(x)
    is_whole = pygpu.result_type(x, y).kind in "iu"
    return (x - _core.fmod(x, y)) // y if is_whole else x / y


_OPERATORS: dict[str, Callable[[Any, Any], GPUArray]] = {
    "+": _core.add, "-": _core.subtract, "*": _core.multiply, "/": _quotient, "%": _core.fmod,
}  # fmt: skip


@on_plain_arrays
def add(x_gpu: Any, y_gpu: Any) -> GPUArray:
    """x + y, with NumPy's broadcasting."""
    return _core.add(x_gpu, y_gpu)


@on_plain_arrays
def subtract(x_gpu: Any, y_gpu: Any) -> GPUArray:
    """x - y, with NumPy's broadcasting."""
    return _core.subtract(x_gpu, y_gpu)


@on_plain_arrays
def multiply(x_gpu: Any, y_gpu: Any) -> GPUArray:
    """x * y, with NumPy's broadcasting."""
    return _core.multiply(x_gpu, y_gpu)


@on_plain_arrays
def divide(x_gpu: Any, y_gpu: Any) -> GPUArray:
    """x / y, with NumPy's broadcasting. Integers divide as in C."""
    return _quotient(x_gpu, y_gpu)


@on_plain_arrays
def binaryop_matvec(
    binary_op: str,
    x_gpu: Any,
    a_gpu: Any,
    axis: int | None = None,
    out: Any = None,
    stream: Any = None,
) -> GPUArray:
    """One of + - * / % between a matrix and a vector, which lies along `axis` or is broadcast."""
    if binary_op not in _OPERATORS:
        raise ValueError(f"binary_op must be one of {' '.join(_OPERATORS)}, not {binary_op!r}")
    if axis is not None:
        a_gpu = a_gpu.reshape((1, -1) if normalize_axis_index(axis, 2) else (-1, 1))
    result = _OPERATORS[binary_op](matrix(x_gpu, "x_gpu"), a_gpu)
    return into(x_gpu, result, overwrite=False) if out is None else into(out, result)


def add_matvec(
    x_gpu: Any, a_gpu: Any, axis: int | None = None, out: Any = None, stream: Any = None
) -> GPUArray:
    """Adds a vector to each row, or for axis 0 to each column."""
    return binaryop_matvec("+", x_gpu, a_gpu, axis, out)


def mult_matvec(
    x_gpu: Any, a_gpu: Any, axis: int | None = None, out: Any = None, stream: Any = None
) -> GPUArray:
    """Multiplies each row by a vector, or for axis 0 each column."""
    return binaryop_matvec("*", x_gpu, a_gpu, axis, out)


def div_matvec(
    x_gpu: Any, a_gpu: Any, axis: int | None = None, out: Any = None, stream: Any = None
) -> GPUArray:
    """Divides each row by a vector, or for axis 0 each column."""
    return binaryop_matvec("/", x_gpu, a_gpu, axis, out)


def _reduced_into(out: Any, result: GPUArray) -> GPUArray:
    """`out` may have its axes of length 1 anywhere."""
    if out is None:
        return result
    fits = on_device(out, "out").squeeze().shape == result.squeeze().shape
    return into(out, result.reshape(out.shape) if fits else result)


@on_plain_arrays
def sum(x_gpu: Any, axis: int | None = None, out: Any = None, keepdims: bool = False) -> GPUArray:
    """The sum along an axis or of all, in the dtype of x."""
    dtype = None if x_gpu.dtype == bool else x_gpu.dtype
    return _reduced_into(out, pygpu.sum(x_gpu, axis, dtype, keepdims=keepdims))


@on_plain_arrays
def mean(x_gpu: Any, axis: int | None = None, out: Any = None, keepdims: bool = False) -> GPUArray:
    """The mean along an axis or of all."""
    return _reduced_into(out, pygpu.mean(x_gpu, axis, keepdims=keepdims))


@on_plain_arrays
def var(
    x_gpu: Any, ddof: int = 0, axis: int | None = None, stream: Any = None, keepdims: bool = False
) -> GPUArray:
    """The variance along an axis or of all."""
    return pygpu.var(x_gpu, axis, ddof=ddof, keepdims=keepdims)


@on_plain_arrays
def std(
    x_gpu: Any, ddof: int = 0, axis: int | None = None, stream: Any = None, keepdims: bool = False
) -> GPUArray:
    """The standard deviation along an axis or of all."""
    return pygpu.std(x_gpu, axis, ddof=ddof, keepdims=keepdims)


@on_plain_arrays
def max(a_gpu: Any, axis: int | None = None, keepdims: bool = False) -> GPUArray:
    """The maximum along an axis or of all."""
    return pygpu.max(a_gpu, axis, keepdims=keepdims)


@on_plain_arrays
def min(a_gpu: Any, axis: int | None = None, keepdims: bool = False) -> GPUArray:
    """The minimum along an axis or of all."""
    return pygpu.min(a_gpu, axis, keepdims=keepdims)


@on_plain_arrays
def argmax(a_gpu: Any, axis: int, keepdims: bool = False) -> GPUArray:
    """The places of the maxima along an axis, as uint32."""
    return pygpu.argmax(a_gpu, axis, keepdims=keepdims).astype(np.uint32)


@on_plain_arrays
def argmin(a_gpu: Any, axis: int, keepdims: bool = False) -> GPUArray:
    """The places of the minima along an axis, as uint32."""
    return pygpu.argmin(a_gpu, axis, keepdims=keepdims).astype(np.uint32)


publish(__name__)
