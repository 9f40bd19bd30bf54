"""nditer. NumPy's own walks over stand-ins, and each place that it reaches is a device view."""

from collections.abc import Iterator
from typing import Any, Self

import numpy as np
from numpy.lib.stride_tricks import as_strided

from pygpu import _core
from pygpu._base.arguments import read_only
from pygpu._core import GPUArray

__all__ = ["nditer"]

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
    """NumPy's general iterator, which gives views of the device arrays among its operands."""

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
