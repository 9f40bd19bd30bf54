"""Mirrors: pygpu's functions, classes and modules, with results that follow CuPy.

A function's mirror is a wrapper in C (src/python/cupy/functions.c). A class's mirror is a subclass
whose methods are such wrappers, and which its instances take on as they reach the program. When
pygpu's own code calls those methods, their results stay plain.
"""

import importlib
import sys
from collections.abc import Callable, Iterable, Mapping
from functools import update_wrapper
from types import FunctionType
from typing import Any

from pygpu import _core
from pygpu._base.naming import finish_module
from pygpu._peers.cupy.left_out import absent

# They give no arrays, or run before an instance has its mirror's class.
_PLAIN_METHODS = {
    "__bool__", "__class_getitem__", "__del__", "__getattr__", "__getstate__", "__hash__",
    "__init__", "__init_subclass__", "__len__", "__new__", "__reduce__", "__repr__", "__setattr__",
    "__setstate__", "__str__",
}  # fmt: skip
_UFUNC_METHODS = ("accumulate", "at", "outer", "reduce", "reduceat")
_ufuncs: dict[Any, Any] = {}


def function_mirror(function: Callable[..., Any], **options: Any) -> Any:
    """`options` are those of _core.CuPyFunction."""
    return update_wrapper(_core.CuPyFunction(function, **options), function, updated=())


def translating(
    function: Callable[..., Any], names: Mapping[str, str | None], **options: Any
) -> Any:
    """The mirror of a function that has other `names` for some keywords; None drops one."""

    def adapter(*args: Any, **keywords: Any) -> Any:
        renamed = {names.get(name, name): value for name, value in keywords.items()}
        return function(*args, **{name: value for name, value in renamed.items() if name})

    return function_mirror(function, adapter=adapter, keywords=names, **options)


def _ufunc_mirror(ufunc: _core.ufunc) -> Any:
    if ufunc not in _ufuncs:
        mirror = _ufuncs[ufunc] = _core.CuPyUfunc(ufunc)
        name = ufunc.__name__
        vars(mirror).update(name=name, __name__=name, __qualname__=name, __wrapped__=ufunc)
    return _ufuncs[ufunc]


def _ufunc_attribute(mirror: Any, name: str) -> Any:
    member = getattr(mirror.__wrapped__, name)
    if name in _UFUNC_METHODS:
        member = vars(mirror)[name] = _core.CuPyFunction(member)
    return member


ufunc: Any = _core.CuPyUfunc
ufunc.__getattr__ = _ufunc_attribute
ufunc.__repr__ = lambda mirror: f"<ufunc 'cupy_{mirror.name}'>"


class _MirrorType(type):
    """A mirror stands for its original in every way. A program's subclass of it is ordinary.

    Calling it calls the original, or the mirror's own `_make`.
    """

    def _original(cls) -> Any:
        return cls.__base__ if _core.cupy_mirrors.get(cls.__base__) is cls else None

    def __call__(cls, *args: Any, **keywords: Any) -> Any:
        if original := cls._original():
            return _core.as_cupys(vars(cls).get("_make", original)(*args, **keywords))
        return super().__call__(*args, **keywords)

    def __instancecheck__(cls, instance: object) -> bool:
        return cls.__subclasscheck__(type(instance))

    def __subclasscheck__(cls, subclass: type) -> bool:
        return type.__subclasscheck__(cls._original() or cls, subclass)


def _member_mirror(cls: type, name: str, member: Any) -> Any:
    """None for a member that is inherited as it is."""
    if name in _PLAIN_METHODS or (name.startswith("_") and not name.endswith("__")):
        return None
    if isinstance(member, property) and member.fget:
        return member.getter(function_mirror(member.fget, only_users=True, keeps_order=True))
    if isinstance(member, classmethod | staticmethod):
        return staticmethod(function_mirror(getattr(cls, name), only_users=True))
    if isinstance(member, FunctionType | _core.HeedingFunction):
        return function_mirror(member, only_users=True)
    return None


def class_mirror(cls: type) -> Any:
    """Also mirrors pygpu's subclasses of it, which its methods may return.

    It derives from the mirrors of its public bases, as libraries dispatch by a class's `__mro__`.
    """
    public = [base for base in cls.__mro__[1:] if _is_ours(base) and base.__name__[0] != "_"]
    bases = [] if cls in _core.cupy_mirrors else [class_mirror(base) for base in public]
    if cls not in _core.cupy_mirrors:
        members = {name: each for base in cls.__mro__[-2::-1] for name, each in vars(base).items()}
        mirrors = {name: _member_mirror(cls, name, member) for name, member in members.items()}
        own: dict[str, Any] = {"__slots__": (), "__doc__": cls.__doc__, "__hash__": cls.__hash__}
        subclasses: list[type] = type.__subclasses__(cls)
        own = {name: each for name, each in mirrors.items() if each} | own
        _core.cupy_mirrors[cls] = _MirrorType(cls.__name__, (cls, *bases), own)
        for subclass in filter(_is_ours, subclasses):
            if not isinstance(subclass, _MirrorType):
                class_mirror(subclass)
    return _core.cupy_mirrors[cls]


def _is_ours(member: Any) -> bool:
    return (getattr(member, "__module__", None) or "").startswith("pygpu")


def mirror(member: Any, **options: Any) -> Any:
    """The mirror of anything in a module. Constants, errors and NumPy's own are their own."""
    if isinstance(member, _core.ufunc):
        return _ufunc_mirror(member)
    if not _is_ours(member):
        return member
    if isinstance(member, type):
        return member if issubclass(member, BaseException | tuple) else class_mirror(member)
    if callable(member):
        return function_mirror(member, **options)
    twin = object.__new__(class_mirror(type(member)))  # an object to index, such as mgrid
    vars(twin).update(vars(member))
    return twin


def mirror_module(
    name: str, source: str, names: Iterable[str] | None = None, keeping_order: Iterable[str] = ()
) -> None:
    """Finishes a module, with mirrors of those of another's names that it does not have yet."""
    members, original = vars(sys.modules[name]), importlib.import_module(source)
    keeping_order, mirrors = set(keeping_order), {}
    for each in original.__all__ if names is None else names:
        if each not in members:
            member = getattr(original, each)
            if id(member) not in mirrors:  # so that two names for one function stay so
                mirrors[id(member)] = mirror(member, keeps_order=each in keeping_order)
            members[each] = mirrors[id(member)]
    finish(name)


def finish(name: str) -> None:
    """Ends a module of the layer: publishes its public names, and explains any other."""
    finish_module(name, _absent)


def _absent(package: str, name: str) -> Any:
    """A module's `__getattr__`. Submodules load at first use."""
    if not name.startswith("__") and "__path__" in vars(sys.modules[package]):
        try:
            return importlib.import_module(f"{package}.{name}")
        except ModuleNotFoundError as error:
            if error.name != f"{package}.{name}":
                raise
    return absent(package, name, sys._getframe(1))
