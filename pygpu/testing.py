"""numpy.testing. The assertions fetch device arrays and compare them on the host."""

import functools
from collections.abc import Callable
from typing import Any

from numpy import testing as _testing

from pygpu._base.arguments import on_host

__all__ = [name for name in _testing.__all__ if name.startswith("assert_")]


def _fetched(value: Any) -> Any:
    if type(value) in (list, tuple):
        return type(value)(map(_fetched, value))
    if type(value) is dict:
        return {key: _fetched(item) for key, item in value.items()}
    return on_host(value)


def _fetching(assertion: Callable[..., Any]) -> Callable[..., Any]:
    @functools.wraps(assertion)
    def wrapper(*args: Any, **options: Any) -> Any:
        __tracebackhide__ = True  # pytest then shows the caller's line
        return assertion(*_fetched(args), **_fetched(options))

    return wrapper


def __getattr__(name: str) -> Any:
    if name not in __all__:
        raise AttributeError(f"module 'pygpu.testing' has no attribute {name!r}")
    assertion = getattr(_testing, name)
    compares = name.endswith(("equal", "allclose", "less", "compare", "ulp"))
    return _fetching(assertion) if compares else assertion
