"""What all of pygpu.scipy's modules share: their lists of names, and the host's SciPy."""

import importlib
from types import ModuleType
from typing import NoReturn

from pygpu._base.naming import finish_module


def missing(module_name: str, name: str) -> AttributeError:
    message = f"module {module_name!r} has no attribute {name!r}"
    if not name.startswith("_"):
        message += (
            f"; if SciPy has {module_name.removeprefix('pygpu.')}.{name}, it works on the host, "
            "with arrays fetched by get()"
        )
    return AttributeError(message)


def _refuse(module_name: str, name: str) -> NoReturn:
    raise missing(module_name, name)


def finish(module_name: str) -> None:
    """Ends a documented module: publishes its public names, and explains any other."""
    finish_module(module_name, _refuse)


def host_scipy(name: str, purpose: str) -> ModuleType:
    """SciPy's own module, for the few numbers that are made on the host, such as a window."""
    try:
        return importlib.import_module(f"scipy.{name}")
    except ModuleNotFoundError as error:
        raise ImportError(f"{purpose} needs SciPy; install pygpu[scipy]") from error
