"""What both PyCUDA's and PyOpenCL's arrays have beyond NumPy's, and Dask's hook.

Every GPUArray gets these, and those of cuda/methods.py and opencl/methods.py.
"""

from functools import partial
from typing import Any

from pygpu import _core
from pygpu._array.attaching import default_attribute, method
from pygpu._core import DeviceAllocation, GPUArray
from pygpu._peers.arguments import placed, weak


@default_attribute
def allocator(self: GPUArray) -> Any:
    """The allocator that the array was made with."""
    return self._allocator or DeviceAllocation


@method
def mul_add(
    self: GPUArray,
    selffac: Any,
    other: GPUArray,
    otherfac: Any,
    add_timer: Any = None,
    stream: Any = None,
    out: Any = None,
    *,
    queue: Any = None,
) -> GPUArray:
    """selffac * self + otherfac * other.

    `add_timer` is called with the number of operations, and a function that gives their seconds.
    """
    if not callable(add_timer):
        return placed(weak(selffac) * self + weak(otherfac) * other, stream, None, out)
    from pygpu._kernels.timing import timed

    result, seconds = timed(partial(mul_add, self, selffac, other, otherfac, None, stream, out))
    add_timer(3 * result.size, seconds)
    return result


@method
def reverse(self: GPUArray, stream: Any = None, *, queue: Any = None) -> GPUArray:
    """A copy with the elements in reverse order."""
    return placed(self[(slice(None, None, -1),) * self.ndim].copy("K"), stream)


@method
def _new_like_me(self: GPUArray, dtype: Any = None, order: str = "K") -> GPUArray:
    return _core.empty_like(self, dtype, order)


@method
def __dask_tokenize__(self: GPUArray) -> tuple[Any, ...]:
    """Dask asks for this before it uses an array, so pygpu.dask need not be imported by hand."""
    from pygpu._peers.dask import token_of

    return token_of(self)
