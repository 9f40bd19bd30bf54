"""What PyCUDA's tools have for contexts: a default one, memoising by device, and tests' own."""

import functools
import weakref
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from pygpu import _core
from pygpu._peers.cuda.contexts import Context, Device, get_default_device

_memoized: weakref.WeakSet[Any] = weakref.WeakSet()


def make_default_context(ctx_maker: Callable[[Device], Context] | None = None) -> Context:
    """A pushed context on the default device, or whatever `ctx_maker` makes of that device."""
    return (ctx_maker or Device.make_context)(get_default_device())


def context_dependent_memoize(func: Callable[..., Any]) -> Callable[..., Any]:
    """Decorates a function so that it runs once for each device and set of arguments."""
    cached = functools.cache(lambda _device, /, *args, **kwargs: func(*args, **kwargs))
    _memoized.add(cached)

    @functools.wraps(func)
    def memoized(*args: Any, **kwargs: Any) -> Any:
        return cached(_core.current_device(), *args, **kwargs)

    return memoized


def clear_context_caches() -> None:
    """Forget the results of all functions under context_dependent_memoize."""
    for cached in list(_memoized):
        cached.cache_clear()


def init_cuda_context_fixture() -> Iterator[Context]:
    """The body of a pytest fixture that gives each test a context."""
    context = make_default_context()
    try:
        yield context
    finally:
        context.detach()
        clear_context_caches()


def mark_cuda_test(inner_f: Callable[..., Any]) -> Callable[..., Any]:
    """Decorates a test so that it runs in a context of its own."""

    @functools.wraps(inner_f)
    def test(*args: Any, **kwargs: Any) -> Any:
        with contextmanager(init_cuda_context_fixture)():
            return inner_f(*args, **kwargs)

    return test
