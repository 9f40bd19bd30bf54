"""What only PyCUDA's arrays have. Every GPUArray gets it.

The private names are here because programs use them.
"""

from typing import Any, NoReturn

from pygpu import _core
from pygpu._array.attaching import default_attribute, method
from pygpu._core import GPUArray
from pygpu._kernels.textures import NO_TEXTURES
from pygpu._peers.arguments import placed, weak
from pygpu._peers.methods import mul_add


@default_attribute
def mem_size(self: GPUArray) -> int:
    """The number of elements."""
    return self.size


@default_attribute
def _grid(self: GPUArray) -> Any:
    return _core.snippet_grid(self.size, self.device)[0]


@default_attribute
def _block(self: GPUArray) -> Any:
    return _core.snippet_grid(self.size, self.device)[1]


@method
def _axpbyz(
    self: GPUArray,
    selffac: Any,
    other: GPUArray,
    otherfac: Any,
    out: GPUArray,
    add_timer: Any = None,
    stream: Any = None,
) -> GPUArray:
    return mul_add(self, selffac, other, otherfac, add_timer, stream, out)


@method
def _axpbz(self: GPUArray, selffac: Any, other: Any, out: GPUArray, stream: Any = None) -> GPUArray:
    return placed(weak(selffac) * self + weak(other), stream, None, out)


@method
def _elwise_multiply(self: GPUArray, other: Any, out: GPUArray, stream: Any = None) -> GPUArray:
    return placed(self * other, stream, None, out)


@method
def _div(self: GPUArray, other: Any, out: GPUArray, stream: Any = None) -> GPUArray:
    return placed(self / other, stream, None, out)


@method
def _rdiv_scalar(self: GPUArray, other: Any, out: GPUArray, stream: Any = None) -> GPUArray:
    return placed(weak(other) / self, stream, None, out)


@method
def bind_to_texref(self: GPUArray, *args: Any, **kwargs: Any) -> NoReturn:
    """Not available."""
    raise NotImplementedError(NO_TEXTURES)


@method
def bind_to_texref_ext(self: GPUArray, *args: Any, **kwargs: Any) -> NoReturn:
    """Not available."""
    bind_to_texref(self)
