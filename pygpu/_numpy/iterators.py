"""NumPy's iterators over elements. Each sees what the loop writes to its arrays."""

import math
import operator
from collections.abc import Callable, Iterator
from functools import cached_property
from typing import Any

import numpy as np

from pygpu._core import GPUArray
from pygpu._numpy import dtypes
from pygpu._numpy.flat import assign_flat, flat_selection
from pygpu._numpy.views import broadcast_to

__all__ = ["broadcast", "flatiter", "ndenumerate"]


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

    def __init__(self, array: GPUArray) -> None:
        self.base = array
        self.index = 0
        self._elements: Iterator[Any] | None = None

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

    def __init__(self, *arrays: Any) -> None:
        self._arrays = arrays
        self.shape = np.broadcast_shapes(*map(dtypes.shape, arrays))
        self.size, self.numiter = math.prod(self.shape), len(arrays)
        self.ndim = self.nd = len(self.shape)
        self.index = 0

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
