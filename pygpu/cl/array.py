"""PyOpenCL's pyopencl.array, whose arrays follow PyOpenCL's rules.

A leading queue only chooses the device, and may be left out. Where PyOpenCL agrees with PyCUDA, a
function here only adapts the arguments of that layer's.
"""

import builtins
from collections.abc import Callable, Sequence
from functools import wraps
from typing import Any

import numpy as np

from pygpu import _core
from pygpu._base.naming import publish
from pygpu._core import GPUArray, as_array
from pygpu._numpy.math import scans
from pygpu._peers import assigning
from pygpu._peers.arrays import PeerArray, as_stored, gathered, giving, is_peers, total_dtype
from pygpu._peers.cuda import arrays as cuda_arrays
from pygpu._peers.cuda import gathering, pointwise, reductions
from pygpu._peers.opencl.platform import Context
from pygpu._peers.opencl.queues import CommandQueue, Event, native_device, queue_of, using
from pygpu.cl import cltypes

__all__ = [
    "Array", "all", "any", "arange", "as_strided", "concatenate", "cumsum", "diff", "dot", "empty",
    "empty_like", "hstack", "if_positive", "logical_and", "logical_not", "logical_or", "max",
    "maximum", "min", "minimum", "multi_put", "multi_take", "multi_take_put", "reshape", "stack",
    "subset_dot", "subset_max", "subset_min", "sum", "take", "to_device", "transpose", "vdot",
    "vec", "zeros", "zeros_like",
]  # fmt: skip

vec = cltypes


class Array(PeerArray):
    """A pygpu.GPUArray that follows PyOpenCL where that differs from NumPy. Made as by `empty`."""

    __slots__ = ()

    def __new__(cls, *args: Any, **kwargs: Any) -> Any:
        return empty(*args, **kwargs) if cls is Array else super().__new__(cls, 0)

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        if type(self) is not Array:
            assigning.take_over(self, empty(*args, **kwargs))

    def get_async(self, queue: Any = None, ary: Any = None) -> tuple[Any, Event]:  # type: ignore[override]
        """What get() gives, and an event."""
        return super().get_async(queue, ary), Event(queue or queue_of(self.device))


assigning.make_buffer_assignable(Array)
_core.register_peer(Array, mask_dtype=np.int8, bitwise_masks=True)
# Decorators, by which a function's new arrays are PyOpenCL's. The second keeps a mask a mask.
pyopencls, _like_first = giving(Array), giving(Array, keeps_masks=True)


def on_queue(function: Callable[..., Any]) -> Callable[..., Any]:
    """Gives a function that creates arrays an optional first parameter: a queue or a context."""

    @wraps(function)
    def create(*args: Any, queue: Any = None, cq: Any = None, **kwargs: Any) -> Any:
        # Early versions of PyOpenCL took a context and then a queue.
        while args and (args[0] is None or isinstance(args[0], (CommandQueue, Context))):
            queue, args = args[0], args[1:]
        device = native_device(queue or cq)
        if device is _core.current_device():  # which spares most of this wrapper's time
            return function(*args, **kwargs)
        with using(device):
            return function(*args, **kwargs)

    return create


@pyopencls
@on_queue
def empty(
    shape: Any,
    dtype: Any,
    order: str = "C",
    allocator: Any = None,
    data: Any = None,
    offset: int = 0,
    strides: Any = None,
    events: Any = None,
) -> GPUArray:
    """A new array, not initialised; or one on `data`, which is another array's."""
    if data is not None and offset:
        data += offset
    return GPUArray(shape, dtype, gpudata=data, strides=strides, order=order)


@pyopencls
@on_queue
def to_device(
    ary: Any, allocator: Any = None, async_: Any = False, array_queue: Any = None
) -> GPUArray:
    """A copy of a host array on the device."""
    return _core.to_gpu(ary)


Array._upload = to_device


@pyopencls
@on_queue
def zeros(shape: Any, dtype: Any, order: str = "C", allocator: Any = None) -> GPUArray:
    """A new array of zeros."""
    return _core.zeros(shape, dtype, order)


@pyopencls
@on_queue
def arange(*args: Any, allocator: Any = None, wait_for: Any = None, **kwargs: Any) -> GPUArray:
    """arange(queue, [start,] stop[, step][, dtype])."""
    return cuda_arrays.arange(*args, **kwargs)


@_like_first
def empty_like(ary: GPUArray, queue: Any = None, allocator: Any = None) -> GPUArray:
    """A new array laid out like another, not initialised."""
    return _core.empty_like(ary)


@_like_first
def zeros_like(ary: GPUArray) -> GPUArray:
    """Zeros, laid out like another array."""
    return _core.zeros_like(ary)


@giving()
def _part(a: GPUArray, slice: Any) -> GPUArray:
    """The elements that `slice=` chooses, counted in memory order."""
    return a if slice is None else as_stored(a).ravel()[slice]


def _converted(initial: Any, a: GPUArray) -> Any:
    """PyOpenCL converts `initial` to the array's dtype."""
    return a.dtype.type(initial) if is_peers(a) and initial is not None else initial


@pyopencls
def sum(
    a: GPUArray, dtype: Any = None, queue: Any = None, slice: Any = None, initial: Any = None
) -> GPUArray:
    """The sum of all elements, or of a slice of them, by default in the array's dtype."""
    dtype = total_dtype(a) if dtype is None else dtype
    return _core.sum(_part(a, slice), dtype=dtype, initial=_converted(initial, a))


@pyopencls
def dot(
    a: GPUArray, b: GPUArray, dtype: Any = None, queue: Any = None, slice: Any = None
) -> GPUArray:
    """As pygpu.gpuarray.dot: for two arrays of one size, the flat inner product."""
    return reductions.dot(_part(a, slice), _part(b, slice), dtype)


@pyopencls
def vdot(
    a: GPUArray, b: GPUArray, dtype: Any = None, queue: Any = None, slice: Any = None
) -> GPUArray:
    """The flat inner product with the conjugate of a."""
    if not (is_peers(a) and is_peers(b)):
        a, b = as_array(a).ravel(), as_array(b).ravel()
    return dot(a.conj(), b, dtype, queue, slice)


@pyopencls
def max(a: GPUArray, queue: Any = None, initial: Any = None) -> GPUArray:
    """The largest element."""
    return _core.max(a, initial=_converted(initial, a))


@pyopencls
def min(a: GPUArray, queue: Any = None, initial: Any = None) -> GPUArray:
    """The smallest element."""
    return _core.min(a, initial=_converted(initial, a))


@pyopencls
def any(a: GPUArray, queue: Any = None, wait_for: Any = None) -> GPUArray:
    """Whether any element is nonzero."""
    return a.any()


@pyopencls
def all(a: GPUArray, queue: Any = None, wait_for: Any = None) -> GPUArray:
    """Whether all elements are nonzero."""
    return a.all()


@pyopencls
def cumsum(
    a: GPUArray,
    output_dtype: Any = None,
    queue: Any = None,
    wait_for: Any = None,
    return_event: bool = False,
) -> Any:
    """The running sum in memory order, in the array's own dtype unless another is given."""
    stored = as_stored(a)
    result = scans.cumsum(stored, dtype=a.dtype if output_dtype is None else output_dtype)
    if is_peers(a) and a.ndim != 1:
        result = result.reshape(a.shape, order="F" if a._is_f_contiguous else "C")
    return (Event(queue or queue_of(a.device)), result) if return_event else result


def _taking_queue(function: Callable[..., Any]) -> Callable[..., Any]:
    """The function, ignoring a queue in any position and `wait_for`."""

    @wraps(function)
    def call(*args: Any, queue: Any = None, wait_for: Any = None, **kwargs: Any) -> Any:
        return function(*(each for each in args if not isinstance(each, CommandQueue)), **kwargs)

    return pyopencls(call)


def _logical(function: Callable[..., GPUArray]) -> Callable[..., GPUArray]:
    """The function, with a mask of int8 in place of new bools."""

    @wraps(function)
    def call(*args: Any, **kwargs: Any) -> GPUArray:
        result = function(*args, **kwargs)
        is_out = builtins.any(result is each for each in (*args, kwargs.get("out")))
        return result if is_out else _own_view(result) != 0

    return call


_own_view = pyopencls(GPUArray.view)
if_positive = _taking_queue(pointwise.if_positive)
maximum = _taking_queue(_core.maximum)
minimum = _taking_queue(_core.minimum)
logical_and = _taking_queue(_logical(pointwise.logical_and))
logical_or = _taking_queue(_logical(pointwise.logical_or))
logical_not = _taking_queue(_logical(pointwise.logical_not))
take = _taking_queue(gathering.take)
multi_take = _taking_queue(gathering.multi_take)
multi_put = _taking_queue(gathering.multi_put)
reshape = _like_first(cuda_arrays.reshape)
transpose = _like_first(cuda_arrays.transpose)


@pyopencls
def subset_dot(
    subset: GPUArray,
    a: GPUArray,
    b: GPUArray,
    dtype: Any = None,
    queue: Any = None,
    slice: Any = None,
) -> GPUArray:
    """The inner product of the elements at these flat indices, or at a slice of them."""
    subset = _part(subset, slice)
    return reductions.dot(gathered(a, subset), gathered(b, subset), dtype)


@pyopencls
def subset_max(subset: GPUArray, a: GPUArray, queue: Any = None, slice: Any = None) -> GPUArray:
    """The largest of the elements at these flat indices, skipping NaN."""
    return reductions.subset_max(_part(subset, slice), a)


@pyopencls
def subset_min(subset: GPUArray, a: GPUArray, queue: Any = None, slice: Any = None) -> GPUArray:
    """The smallest of the elements at these flat indices, skipping NaN."""
    return reductions.subset_min(_part(subset, slice), a)


@pyopencls
def multi_take_put(
    arrays: Sequence[GPUArray],
    dest_indices: Any,
    src_indices: Any,
    dest_shape: Any = None,
    out: Any = None,
    queue: Any = None,
    src_offsets: Any = None,
) -> list[GPUArray]:
    """out[k][dest_indices] = arrays[k][src_indices + src_offsets[k]], with flat indices."""
    indices = dest_indices, src_indices
    return gathering.multi_take_put(arrays, *indices, dest_shape, out, None, src_offsets)


@_like_first
def concatenate(
    arrays: Sequence[GPUArray], axis: int = 0, queue: Any = None, allocator: Any = None
) -> GPUArray:
    """The arrays joined along an existing axis."""
    return cuda_arrays.concatenate(arrays, axis)


@_like_first
def stack(arrays: Sequence[GPUArray], axis: int = 0, queue: Any = None) -> GPUArray:
    """The arrays joined along a new axis."""
    return cuda_arrays.stack(arrays, axis)


@_like_first
def hstack(arrays: Sequence[GPUArray], queue: Any = None) -> GPUArray:
    """The arrays joined along their last axis. Dtypes of one size give way to the first."""
    if len({a.itemsize for a in arrays}) == 1 and is_peers(arrays[0]):
        arrays = [a.astype(arrays[0].dtype, copy=False) for a in arrays]
    return cuda_arrays.concatenate(arrays, -1)


@pyopencls
def diff(array: GPUArray, queue: Any = None, allocator: Any = None) -> GPUArray:
    """The differences between neighbouring elements."""
    return array[..., 1:] - array[..., :-1]


@pyopencls
def as_strided(ary: GPUArray, shape: Any = None, strides: Any = None) -> GPUArray:
    """Another shape and other strides, in bytes, over the same memory."""
    ary = as_array(ary)
    shape, strides = ary.shape if shape is None else shape, strides or ary.strides
    return empty(queue_of(ary.device), shape, ary.dtype, data=ary.gpudata, strides=strides)


publish(__name__)
