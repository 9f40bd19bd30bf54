"""GPUArray's methods that are written in Python, most of them on NumPy's function of that name."""

import operator
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_index

from pygpu import _core
from pygpu._array.attaching import attach, attribute, method
from pygpu._base.byte_order import byteswap, refuse_if_converted
from pygpu._core import GPUArray
from pygpu._numpy import counting, joining, putting, sorting, taking, views
from pygpu._numpy.iterators import flatiter
from pygpu._numpy.math import elementwise, products, scans
from pygpu._numpy.statistics import moments

# These take the same arguments as a method and as a function.
attach(
    GPUArray,
    argpartition=sorting.argpartition,
    argsort=sorting.argsort,
    byteswap=byteswap,
    clip=elementwise.clip,
    cumprod=scans.cumprod,
    cumsum=scans.cumsum,
    diagonal=views.diagonal,
    nonzero=counting.nonzero,
    repeat=joining.repeat,
    round=elementwise.round,
    searchsorted=sorting.searchsorted,
    std=moments.std,
    swapaxes=views.swapaxes,
    take=taking.take,
    trace=products.trace,
    var=moments.var,
)


@attribute
def mT(self: GPUArray) -> GPUArray:
    """A view with the last two axes exchanged."""
    return views.matrix_transpose(self)


@method
def compress(self: GPUArray, condition: Any, axis: Any = None, out: Any = None) -> GPUArray:
    """The slices along an axis, or the elements, where a one-dimensional condition holds."""
    return counting.compress(condition, self, axis, out)


@method
def put(self: GPUArray, indices: Any, values: Any, mode: str = "raise") -> None:
    """Store values, repeated as needed, at indices into the flattened array."""
    putting.put(self, indices, values, mode)


@method
def choose(self: GPUArray, *choices: Any, out: Any = None, mode: str = "raise") -> GPUArray:
    """For each element, the element at the same place in the choice that it names."""
    return taking.choose(self, choices[0] if len(choices) == 1 else choices, out, mode)


@method
def sort(self: GPUArray, axis: int = -1, *args: Any, **options: Any) -> None:
    """Sort along an axis, in place."""
    self[...] = sorting.sort(self, normalize_axis_index(axis, self.ndim), *args, **options)


@method
def partition(self: GPUArray, kth: Any, axis: int = -1, *args: Any, **options: Any) -> None:
    """Partition along an axis, in place."""
    self[...] = sorting.partition(
        self, kth, normalize_axis_index(axis, self.ndim), *args, **options
    )


@method
def conj(self: GPUArray, out: Any = None) -> GPUArray:
    """The complex conjugate."""
    return self.copy("K") if self.dtype == np.bool_ and out is None else _core.conjugate(self, out)


@method
def conjugate(self: GPUArray, out: Any = None) -> GPUArray:
    """The complex conjugate."""
    return conj(self, out)


def _set_flat(a: GPUArray, value: Any) -> None:
    flatiter(a)[...] = value


attach(GPUArray, flat=property(flatiter, _set_flat, doc=flatiter.__doc__))


@method
def dump(self: GPUArray, file: Any) -> None:
    """Write a pickle of the fetched array, which NumPy alone can read."""
    self.get().dump(file)


@method
def dumps(self: GPUArray) -> bytes:
    """A pickle of the fetched array, which NumPy alone can read."""
    return self.get().dumps()


@method
def tobytes(self: GPUArray, order: Any = "C") -> bytes:
    """The elements' bytes, fetched to the host."""
    refuse_if_converted(self, "tobytes")
    return self.get().tobytes(order)


@method
def tofile(self: GPUArray, fid: Any, sep: str = "", format: str = "%s") -> None:
    """Write the elements to a file, in C order."""
    if not sep:
        refuse_if_converted(self, "tofile")
    self.get().tofile(fid, sep, format)


@method
def tolist(self: GPUArray) -> Any:
    """The elements as nested Python lists."""
    return self.get().tolist()


def item_at(self: GPUArray, index: tuple[Any, ...]) -> Any:
    """GPUArray.item with an index, which is flat if it is a single integer."""
    index = index[0] if isinstance(index[0], tuple) else index
    if len(index) == 1 and self.ndim != 1:
        flat = operator.index(index[0])
        if not -self.size <= flat < self.size:
            raise IndexError(f"index {flat} is out of bounds for size {self.size}")
        index = np.unravel_index(flat % self.size, self.shape)
    if len(index) != self.ndim:
        raise ValueError(f"item() takes one index, or one for each of the {self.ndim} axes")
    return self[(*index, ...)].item()
