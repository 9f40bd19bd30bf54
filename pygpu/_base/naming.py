"""The names under which pickles and tracebacks know functions and classes.

Python takes such a name from `__module__` and `__qualname__`, which start out as the place of the
definition: pygpu._numpy.sorting.sort. That is private and may move, so it is replaced by the
documented name, pygpu.sort. The first name that an object is given stays.
"""

import sys
from collections.abc import Callable
from functools import partial
from types import MethodType, ModuleType
from typing import Any

_named: dict[int, Any] = {}  # by id; holding each object keeps that id its own
when_published: list[Callable[[ModuleType], None]] = []  # each gets every documented module


def publish(module_name: str) -> None:
    """Names what a documented module has in `__all__`. Such a module ends with this call."""
    module = sys.modules[module_name]
    _give_names(module_name, {name: getattr(module, name) for name in module.__all__})
    for callback in when_published:
        callback(module)


def publish_in(module_name: str, *members: Any) -> None:
    """Names functions and classes where they are defined, before their module is loaded.

    It is for those that several modules list or derive from, or that a program can come by without
    importing theirs. A kernel's `arguments`, for example, are of the class pygpu.tools.VectorArg.
    """
    _give_names(module_name, {member.__name__: member for member in members})


def by_name(documented_name: str) -> tuple[Any, ...]:
    """The result of `__reduce__` for a constant whose class is private, such as pygpu.mgrid."""
    from pkgutil import resolve_name

    return resolve_name, (documented_name,)


def public_attributes(instance: Any) -> dict[str, Any]:
    """What a pickle keeps besides the constructor's arguments. A program may have added to them."""
    return {name: value for name, value in vars(instance).items() if not name.startswith("_")}


def _give_names(module_name: str, members: dict[str, Any], prefix: str = "") -> None:
    """Names the members that have no name yet, and then the methods of those that are classes."""
    unnamed = [(name, member) for name, member in members.items() if _can_be_named(member)]
    # An object may be listed twice, as `max` and `amax` are. Its own name goes first.
    unnamed.sort(key=lambda pair: pair[0] != pair[1].__name__)
    classes = []
    for name, member in unnamed:
        if id(member) in _named:
            continue
        _named[id(member)] = member
        member.__module__ = module_name
        if isinstance(member, type):
            classes.append(member)
        elif member.__name__ != name:
            member.__name__ = name  # a bound method is pickled by this
        if member.__qualname__ != prefix + name:  # that of a C function is right, and fixed
            member.__qualname__ = prefix + name
    for cls in classes:
        _give_names(module_name, _methods(cls), f"{cls.__qualname__}.")


def _can_be_named(member: Any) -> bool:
    """True for pygpu's own functions and classes. A bound method pickles with its object."""
    return (
        callable(member)
        and (getattr(member, "__module__", None) or "").startswith("pygpu")
        and hasattr(member, "__qualname__")
        and not isinstance(member, MethodType)
    )


def _methods(cls: type) -> dict[str, Any]:
    """A class's special members, and its public ones with those that it inherits within pygpu."""
    bases = [base for base in reversed(cls.__mro__) if base.__module__.startswith("pygpu")]
    return {
        name: member.__func__ if isinstance(member, staticmethod) else member
        for base in bases
        for name, member in vars(base).items()
        if not name.startswith("_") or (base is cls and name.startswith("__"))
    }


def finish_module(module_name: str, explain: Callable[[str, str], Any]) -> None:
    """Ends a documented module: publishes its public names, and hands any other to `explain`."""
    members = vars(sys.modules[module_name])
    members["__all__"] = sorted(
        name
        for name, member in members.items()
        if not name.startswith("_") and not isinstance(member, ModuleType)
    )
    members.setdefault("__getattr__", partial(explain, module_name))
    publish(module_name)
