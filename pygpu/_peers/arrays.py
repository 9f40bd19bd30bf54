"""What the arrays of PyCUDA's and PyOpenCL's layers share. Their operators are in the extension.

A layer derives a class from PeerArray, registers its rules with _core.register_peer, and decorates
its functions with `giving`. src/python/peers/peers.h lists the rules.
"""

from collections.abc import Callable
from copy import deepcopy
from functools import update_wrapper, wraps
from typing import Any, cast

from pygpu import _core
from pygpu._base.arguments import Function
from pygpu._core import GPUArray, as_array
from pygpu._numpy.taking import take
from pygpu._peers import assigning

# GPUArray's methods and attributes that make arrays of their own elements, and mean the same for a
# peer. A mask that is rearranged stays a mask, and one that is converted does not.
_REARRANGING = "compress diagonal flat flatten mT repeat squeeze swapaxes take to_device transpose"
_CONVERTING = "_new_like_me astype byteswap"
# Those that no peer has, so that a program that calls them expects NumPy's rules of the results.
_NUMPYS = """argpartition argsort choose clip cumprod cumsum dot nonzero partition put round
    searchsorted sort std trace var __matmul__"""

# Those whose results the peers take from _new_like_me.
_MAKING_LIKE = """astype conj conjugate mul_add reverse __abs__ __add__ __mul__ __neg__ __pow__
    __radd__ __rmul__ __rpow__ __rsub__ __rtruediv__ __sub__ __truediv__"""


def _wrapped(function: Function, *cls: type, **options: bool) -> Function:
    return cast(Function, update_wrapper(_core.PeerFunction(function, *cls, **options), function))


def giving(*cls: type, keeps_masks: bool = False) -> Callable[[Function], Function]:
    """A decorator that gives a function's new arrays this class, or else that of its arguments.

    `keeps_masks` says that the function only rearranges the elements of its first argument.
    """
    return lambda function: _wrapped(function, *cls, keeps_masks=keeps_masks)


def _use_new_like_me(cls: type) -> None:
    """A subclass that defines _new_like_me gets its results in arrays from there, as in PyCUDA."""

    def delivering(method: Any) -> Any:
        @wraps(method)
        def deliver(self: Any, *args: Any, **kwargs: Any) -> Any:
            result = method(self, *args, **kwargs)
            is_given = any(result is each for each in (self, *args, *kwargs.values()))
            if is_given or not is_peers(result) or result.shape != self.shape:
                return result
            out = self._new_like_me(*([] if result.dtype == self.dtype else [result.dtype]))
            GPUArray.__setitem__(out, ..., result)
            return out

        return deliver

    for name in _MAKING_LIKE.split():
        if getattr(cls, name) is getattr(PeerArray, name):
            setattr(cls, name, delivering(getattr(cls, name)))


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

    # The peers' arrays iterate only by indexing, so programs tell them from lists of arrays with
    # isinstance(x, Iterable). This says no to that, and each class then gets its iteration back.
    __iter__ = None  # type: ignore[assignment]

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        if cls.__iter__ is None:
            _core.iterate_by_index(cls)
        if "_new_like_me" in vars(cls):
            _use_new_like_me(cls)

    def __reduce__(self) -> tuple[Any, ...]:
        """The state has the marks, any attributes of the program's, and a subclass's elements."""
        marks, own = (self._mask_kind, self._is_scalar), assigning.own_attributes(self)
        if type(self).__base__ is not PeerArray:  # whose constructor may take anything
            return GPUArray.__new__, (type(self), 0), (*marks, own, GPUArray.get(self))
        state = (*marks, own) if own else marks
        return type(self)._upload, (self.get(),), state if any(state) else None

    def __setstate__(self, state: tuple[Any, ...]) -> None:
        if len(state) > 3:
            assigning.take_over(self, _core.to_gpu(state[3]))
        self._mask_kind, self._is_scalar = state[:2]
        if len(state) > 2:
            vars(self).update(state[2])

    def __copy__(self) -> GPUArray:
        twin = self._twin()
        vars(twin).update(assigning.own_attributes(self))
        return twin

    def __deepcopy__(self, memo: dict[int, Any]) -> GPUArray:
        twin = memo[id(self)] = self._twin()
        vars(twin).update(deepcopy(assigning.own_attributes(self), memo))
        return twin

    def _twin(self) -> GPUArray:
        """A copy of the elements, in this very class."""
        elements = _core.PeerArray.copy(self, "K")
        if type(elements) is type(self):
            return elements
        twin = GPUArray.__new__(type(self), 0)
        assigning.take_over(twin, elements)
        return twin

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


assigning.make_assignable(PeerArray)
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
