"""flatiter, ndenumerate, broadcast and nditer. Each sees what the loop writes to its arrays."""

import math
import operator
from collections.abc import Callable, Iterator
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.lib.stride_tricks import as_strided

from pygpu import _core
from pygpu._base.arguments import read_only
from pygpu._core import GPUArray
from pygpu._numpy import dtypes
from pygpu._numpy.flat import assign_flat, flat_selection
from pygpu._numpy.views import broadcast_to

__all__ = ["broadcast", "flatiter", "ndenumerate", "nditer"]


def _interleaved(a: GPUArray) -> Iterator[Any]:
    """The elements in C order, from the lines along the longest axis, which need fewest fetches."""
    axis = a.shape.index(max(a.shape))
    for outer in np.ndindex(a.shape[:axis]):
        lines = [
            iter(a[(*outer, slice(None), *inner)]) for inner in np.ndindex(a.shape[axis + 1 :])
        ]
        for _ in range(a.shape[axis]):
            yield from map(next, lines)


def _elements(a: GPUArray) -> Iterator[Any]:
    """Iterates over views, since a flattened copy would miss later writes."""
    try:
        return iter(a.reshape(-1, copy=False))
    except ValueError:
        return _interleaved(a)


def _comparison(compare: Callable[[Any, Any], Any]) -> Callable[["flatiter", Any], Any]:
    def method(self: "flatiter", other: Any) -> Any:
        other = other.base.reshape(-1) if isinstance(other, flatiter) else other
        return compare(self.base.reshape(-1), other)

    return method


class flatiter:
    """An array's elements in C order, to iterate over, index and assign to."""

    _elements: Iterator[Any] | None = None  # made for the first element

    def __init__(self, array: GPUArray) -> None:
        self.base = array
        self.index = 0

    @property
    def coords(self) -> tuple[int, ...]:
        """The position of the next element."""
        return tuple(map(int, np.unravel_index(self.index, self.base.shape)))

    def __len__(self) -> int:
        return int(self.base.size)

    def __iter__(self) -> Iterator[Any]:
        return self

    def __next__(self) -> Any:
        self._elements = self._elements or _elements(self.base)
        element = next(self._elements)
        self.index += 1
        return element

    __eq__, __ne__ = _comparison(operator.eq), _comparison(operator.ne)
    __lt__, __le__ = _comparison(operator.lt), _comparison(operator.le)
    __gt__, __ge__ = _comparison(operator.gt), _comparison(operator.ge)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray[Any, Any]:
        return self.base.reshape(-1).__array__(dtype, copy)

    def __getitem__(self, key: Any) -> GPUArray:
        array, key = flat_selection(self.base, key)
        return array[key].copy() if isinstance(key, slice) else array[key]

    def __setitem__(self, key: Any, value: Any) -> None:
        assign_flat(self.base, key, value.base if isinstance(value, flatiter) else value)

    def copy(self) -> GPUArray:
        """The elements as a new 1-D array."""
        return self.base.flatten()


def _as_any_array(value: Any) -> Any:
    """Data on the host stays there, since its elements would only come back."""
    return value if isinstance(value, GPUArray) else np.asarray(value)


class ndenumerate:
    """Each element's position and value."""

    def __init__(self, arr: Any) -> None:
        self.iter = _as_any_array(arr).flat
        self._pairs = zip(np.ndindex(self.iter.base.shape), self.iter, strict=True)

    def __iter__(self) -> Iterator[tuple[tuple[int, ...], Any]]:
        return self

    def __next__(self) -> tuple[tuple[int, ...], Any]:
        return next(self._pairs)


class broadcast:
    """The common shape of arrays. Iterating gives a tuple for each element."""

    index = 0  # also for pickles of 0.1.0, which have none

    def __init__(self, *arrays: Any) -> None:
        self._arrays = arrays
        self.shape = np.broadcast_shapes(*map(dtypes.shape, arrays))
        self.size, self.numiter = math.prod(self.shape), len(arrays)
        self.ndim = self.nd = len(self.shape)

    @cached_property
    def iters(self) -> tuple[Any, ...]:
        """A flat iterator over each array in the common shape."""
        return tuple(
            (broadcast_to if isinstance(a, GPUArray) else np.broadcast_to)(a, self.shape).flat
            for a in self._arrays
        )

    def reset(self) -> None:
        """Go back to the first element."""
        self.index = 0
        vars(self).pop("iters", None)

    def __iter__(self) -> Iterator[tuple[Any, ...]]:
        return self

    def __next__(self) -> tuple[Any, ...]:
        if self.index == self.size:
            raise StopIteration
        self.index += 1
        return tuple(map(next, self.iters))


# With these NumPy reads the elements itself, so it gets read-only copies of them.
_COPYING_FLAGS = {"buffered", "common_dtype", "copy", "copy_if_overlap", "updateifcopy"}


def _stand_in(a: GPUArray) -> np.ndarray[Any, Any]:
    """A host array of the same layout, whose memory is reserved but never touched."""
    reaches = [(n - 1) * step if a.size else 0 for n, step in zip(a.shape, a.strides, strict=True)]
    before = -sum(reach for reach in reaches if reach < 0)
    memory = np.empty(sum(map(abs, reaches)) + a.itemsize, np.uint8)
    first = memory[before : before + a.itemsize].view(a.dtype)
    return as_strided(first, a.shape, a.strides, writeable=a.flags.writeable)


def _words(flags: Any) -> set[str]:
    return {flags} if isinstance(flags, str) else set().union(*map(_words, flags or ()))


class nditer:
    """NumPy's general iterator, which gives views of the device arrays among its operands.

    NumPy's own walks over host arrays of the same layout. Each place that it reaches in one
    becomes the view at that offset in the device array.
    """

    _arrays: dict[int, GPUArray]  # by operand
    _walk: Any

    def __new__(
        cls,
        op: Any,
        flags: Any = None,
        op_flags: Any = None,
        op_dtypes: Any = None,
        *args: Any,
        **options: Any,
    ) -> Any:
        operands = list(op) if isinstance(op, list | tuple) else [op]
        arrays = {i: a for i, a in enumerate(operands) if isinstance(a, GPUArray)}
        copies = op_dtypes is not None or _words([flags, op_flags]) & _COPYING_FLAGS
        if copies or not arrays:
            return np.nditer(op, flags, op_flags, op_dtypes, *args, **options)
        for i, a in arrays.items():
            operands[i] = _stand_in(a)
        self = super().__new__(cls)
        walk = np.nditer(operands, flags, op_flags, None, *args, **options)
        vars(self).update(_arrays=arrays, _walk=walk)
        return self

    def _on_device(self, operand: int, place: np.ndarray[Any, Any]) -> Any:
        if operand not in self._arrays:
            return place
        offset = place.ctypes.data - self._walk.operands[operand].ctypes.data
        view = _core.strided(self._arrays[operand], place.shape, place.strides, offset)
        return view if place.flags.writeable else read_only(view)

    def _all_on_device(self, places: Any) -> tuple[Any, ...]:
        return tuple(self._on_device(i, place) for i, place in enumerate(places))

    @property
    def value(self) -> Any:
        """The present place in each operand."""
        return self[:] if len(self) > 1 else self[0]

    @property
    def operands(self) -> tuple[Any, ...]:
        """The arrays that are iterated over."""
        return tuple(self._arrays.get(i, a) for i, a in enumerate(self._walk.operands))

    @property
    def itviews(self) -> tuple[Any, ...]:
        """A view of each operand whose C order is that of the iteration."""
        return self._all_on_device(self._walk.itviews)

    def copy(self) -> Self:
        """Another iterator at the same place."""
        other = super().__new__(type(self))
        vars(other).update(_arrays=self._arrays, _walk=self._walk.copy())
        return other

    def __len__(self) -> int:
        return len(self._walk)

    def __getitem__(self, key: int | slice) -> Any:
        return self._all_on_device(self._walk[:])[key]

    def __setitem__(self, operand: int, value: Any) -> None:
        self[operand][...] = value

    def __iter__(self) -> Iterator[Any]:
        return self

    def __next__(self) -> Any:
        next(self._walk)
        return self.value

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self._walk.close()

    def __getattr__(self, name: str) -> Any:
        return getattr(self._walk, name)

    def __setattr__(self, name: str, value: Any) -> None:
        setattr(self._walk, name, value)
