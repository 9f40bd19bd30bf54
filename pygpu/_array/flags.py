"""An array's `flags`."""

import math
from typing import Any

from pygpu._array.attaching import attribute, method
from pygpu._core import GPUArray

_FLAG_LETTERS = {
    "C": "c_contiguous",
    "F": "f_contiguous",
    "O": "owndata",
    "W": "writeable",
    "A": "aligned",
}


class Flags:
    """An array's layout, under NumPy's and PyCUDA's names."""

    def __init__(self, array: GPUArray) -> None:
        self._array = array
        self.c_contiguous = self.contiguous = array._is_c_contiguous
        self.f_contiguous = self.fortran = array._is_f_contiguous
        self.forc = self.c_contiguous or self.f_contiguous
        self.fnc = self.f_contiguous and not self.c_contiguous
        self.owndata = array.base is None
        self.writebackifcopy = False

    @property
    def aligned(self) -> bool:
        array = self._array
        steps = (step for step, n in zip(array.strides, array.shape, strict=True) if n > 1)
        return not array.size or math.gcd(array._address, *steps) % array.dtype.alignment == 0

    @property
    def writeable(self) -> bool:
        return not self._array._readonly

    @writeable.setter
    def writeable(self, value: bool) -> None:
        base = self._array.base
        if value and isinstance(base, GPUArray) and base._readonly:
            raise ValueError("a view of a read-only array cannot be made writeable")
        self._array._readonly = not value

    @property
    def behaved(self) -> bool:
        return self.aligned and self.writeable

    @property
    def carray(self) -> bool:
        return self.behaved and self.c_contiguous

    @property
    def farray(self) -> bool:
        return self.behaved and self.fnc

    def __setitem__(self, key: str, value: bool) -> None:
        if key not in ("W", "WRITEABLE"):
            raise KeyError(f"only WRITEABLE can be set, not {key!r}")
        self.writeable = value

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Flags) and repr(self) == repr(other)

    def __getitem__(self, key: str) -> bool:
        name = _FLAG_LETTERS.get(key)
        if not key.isupper() or not hasattr(self, name or key.lower()):
            raise KeyError(key)
        return bool(getattr(self, name or key.lower()))

    def __reduce__(self) -> tuple[Any, ...]:
        return getattr, (self._array, "flags")

    def __repr__(self) -> str:
        return "".join(f"  {name.upper()} : {self[key]}\n" for key, name in _FLAG_LETTERS.items())


@attribute
def flags(self: GPUArray) -> Flags:
    """Whether the array is contiguous, writeable and the owner of its memory."""
    return Flags(self)


@method
def setflags(self: GPUArray, write: bool | None = None, align: Any = None, uic: Any = None) -> None:
    """Make the array writeable or read-only. The other flags follow from its layout."""
    if write is not None:
        self.flags.writeable = write
