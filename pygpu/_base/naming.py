"""The names under which pickles and tracebacks know functions and classes.

Python takes such a name from `__module__` and `__qualname__`, which start out as the place of the
definition: pygpu._numpy.sorting.sort. That is private and may move, so it is replaced by the
documented name, pygpu.sort. The first name that an object is given stays.
"""

import sys
from collections.abc import Callable
from types import MethodType, ModuleType
from typing import Any

_named: dict[int, Any] = {}  # by id; holding each object keeps that id its own
when_published: list[Callable[[ModuleType], None]] = []  # each gets every documented module


def publish(module_name: str) -> None:
    """Names what a documented module has in `__all__`. Each such module ends with this call."""
    module = sys.modules[module_name]
    publish_in(module_name, **{name: getattr(module, name) for name in module.__all__})
    for callback in when_published:
        callback(module)


def publish_in(module_name: str, /, **members: Any) -> None:
    """Names functions and classes, and their methods, after a module that may not be loaded yet.

    Call it beside the definitions of objects that users can get without importing that module.
    A kernel's `arguments` are such a case: their class is pygpu.tools.VectorArg, though several
    modules list it and `import pygpu` loads none of them.
    """
    for member in _give_names(module_name, "", members):
        if isinstance(member, type):
            _give_names(module_name, f"{member.__qualname__}.", _methods(member))


def by_name(documented_name: str) -> tuple[Any, ...]:
    """The result of `__reduce__` for a constant whose class is private, such as pygpu.mgrid."""
    from pkgutil import resolve_name

    return resolve_name, (documented_name,)


def _give_names(module_name: str, prefix: str, members: dict[str, Any]) -> list[Any]:
    """Returns the members that had no name yet."""
    unnamed = [(name, member) for name, member in members.items() if _needs_name(member)]
    # An object may be listed twice, as `max` and `amax` are. Its own name goes first.
    unnamed.sort(key=lambda pair: pair[0] != pair[1].__name__)
    newly_named = []
    for name, member in unnamed:
        if id(member) not in _named:
            _named[id(member)] = member
            newly_named.append(member)
            member.__module__ = module_name
            if member.__qualname__ != prefix + name:  # that of a C function is right, and fixed
                member.__qualname__ = prefix + name
                if not isinstance(member, type):
                    member.__name__ = name  # by which it is pickled when bound
    return newly_named


def _needs_name(member: Any) -> bool:
    """True for pygpu's own functions and classes. A bound method pickles with its object."""
    return (
        callable(member)
        and (getattr(member, "__module__", None) or "").startswith("pygpu")
        and hasattr(member, "__qualname__")
        and not isinstance(member, MethodType)
    )


def _methods(cls: type) -> dict[str, Any]:
    """The public and special members, with those that a class inherits from pygpu's others."""
    bases = [base for base in reversed(cls.__mro__) if base.__module__.startswith("pygpu")]
    return {
        name: member.__func__ if isinstance(member, staticmethod) else member
        for base in bases
        for name, member in vars(base).items()
        if name[0] != "_" or name[1] == "_"
    }
