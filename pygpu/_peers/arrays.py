"""What the arrays of PyCUDA's and PyOpenCL's layers share. Their operators are in the extension.

A layer derives a class from PeerArray, registers its rules with _core.register_peer, and decorates
its functions with `giving`. src/python/peers/peers.h lists the rules.
"""

from collections.abc import Callable, Iterator
from functools import update_wrapper
from typing import Any, cast

from pygpu import _core
from pygpu._base.arguments import Function, iterate_rows
from pygpu._core import GPUArray, as_array
from pygpu._numpy.taking import take

# GPUArray's methods and attributes that make arrays of their own elements, and mean the same for a
# peer. A mask that is rearranged stays a mask, and one that is converted does not.
_REARRANGING = "compress diagonal flat flatten mT repeat squeeze swapaxes take to_device transpose"
_CONVERTING = "_new_like_me astype byteswap"
# Those that no peer has, so that a program that calls them expects NumPy's rules of the results.
_NUMPYS = """argpartition argsort choose clip cumprod cumsum dot nonzero partition put round
    searchsorted sort std trace var __matmul__"""


def _wrapped(function: Function, *cls: type, **options: bool) -> Function:
    return cast(Function, update_wrapper(_core.PeerFunction(function, *cls, **options), function))


def giving(*cls: type, keeps_masks: bool = False) -> Callable[[Function], Function]:
    """A decorator that gives a function's new arrays this class, or else that of its arguments.

    `keeps_masks` says that the function only rearranges the elements of its first argument.
    """
    return lambda function: _wrapped(function, *cls, keeps_masks=keeps_masks)


class _PeerArrayType(type):
    """A peer has one array type, so its programs take every device array for an instance."""

    def __instancecheck__(cls, instance: object) -> bool:
        return cls.__subclasscheck__(type(instance))

    def __subclasscheck__(cls, subclass: type) -> bool:
        return type.__subclasscheck__(GPUArray if cls.__base__ is PeerArray else cls, subclass)


class PeerArray(_core.PeerArray, metaclass=_PeerArrayType):
    """The base of each peer's array class, which sets `_upload` to its own to_gpu."""

    __slots__ = ()
    __hash__ = GPUArray.__hash__
    _upload: Callable[[Any], GPUArray]
    _mask_kind: int

    def __iter__(self) -> Iterator[Any]:
        """Views, even of single elements."""
        return iterate_rows(self) if self.ndim else super().__iter__()

    def __reduce__(self) -> tuple[Any, ...]:
        marks = self._mask_kind, self._is_scalar
        return type(self)._upload, (self.get(),), marks if any(marks) else None

    def __setstate__(self, marks: tuple[int, bool]) -> None:
        self._mask_kind, self._is_scalar = marks

    @giving()
    def conj(self, out: Any = None) -> GPUArray:
        """The complex conjugate; a real array itself."""
        return self if self.dtype.kind != "c" and out is None else _core.conjugate(self, out)

    conjugate = conj


def _inherit(names: str, **options: bool) -> None:
    """Gives PeerArray members of GPUArray, whose Python code must not meet a peer's operators."""

    def on_plain_views(function: Any) -> Any:
        return function and _wrapped(function, follows_numpy=True, **options)

    for name in names.split():
        member = getattr(GPUArray, name)
        if isinstance(member, property):
            member = property(on_plain_views(member.fget), on_plain_views(member.fset))
        else:
            member = on_plain_views(member)
        setattr(PeerArray, name, member)


_inherit(_REARRANGING, keeps_masks=True)
_inherit(_CONVERTING)
_inherit(_NUMPYS, gives_plain=True)

# Whether a peer's rules hold for an object. A layer's functions keep NumPy's values for others.
is_peers = _core.PeerArray.__instancecheck__


def as_stored(a: Any) -> GPUArray:
    """A plain view whose C order is the order in which a peer counts the elements."""
    return as_array(a).T if is_peers(a) and a._is_f_contiguous else as_array(a)


def as_numbers(indices: Any) -> Any:
    """Flat indices as they are, but a mask as the numbers 0 and 1, which a key would not be."""
    return indices.astype("int64") if getattr(indices, "_mask_kind", 0) else indices


@giving()
def gathered(a: GPUArray, indices: Any) -> GPUArray:
    """The elements at flat indices."""
    return take(as_stored(a), as_numbers(indices))


def total_dtype(a: Any) -> Any:
    """The dtype in which a peer adds up an array, or None for NumPy's."""
    if not is_peers(a):
        return None
    if a.dtype.kind == "b":
        raise TypeError(
            "a total of bools is a bool in PyCUDA, which is rarely meant; "
            "pass dtype=numpy.int64 to count them, or use any()"
        )
    return a.dtype
