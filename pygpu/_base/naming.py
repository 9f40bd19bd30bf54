"""The module that a function or class names as its own, as pickles and tracebacks show it."""

import sys


def publish(module_name: str) -> None:
    """Makes a documented module the home of what it lists, unless that has one already."""
    module = sys.modules[module_name]
    for name in module.__all__:
        member = getattr(module, name)
        home = getattr(member, "__module__", None) or ""
        if (
            callable(member)
            and home.startswith("pygpu.")
            and "._" in home
            and name == getattr(member, "__name__", None)
        ):
            member.__module__ = module_name
