"""cupy.fuse and cupy.memoize."""

from collections.abc import Callable
from functools import partial, wraps
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np

from pygpu import _core
from pygpu._core import GPUArray
from pygpu._peers.cupy.array_modules import get_array_module

_memos: WeakKeyDictionary[Any, dict[Any, Any]] = WeakKeyDictionary()


def fuse(function: Any = None, /, *, kernel_name: Any = None) -> Any:
    """CuPy's decorator. Operations fuse in any case, so it only gives host data a host result."""
    if function is None:
        return fuse

    @wraps(function)
    def fused(*args: Any, **keywords: Any) -> Any:
        result = function(*args, **keywords)
        if get_array_module(*args, *keywords.values()) is not np:
            return result
        results = result if isinstance(result, tuple) else (result,)
        fetched = tuple(each.get()[()] if isinstance(each, GPUArray) else each for each in results)
        return fetched if results is result else fetched[0]

    return fused


def memoize(for_each_device: bool = False) -> Callable[[Callable[..., Any]], Callable[..., Any]]:
    """A decorator that remembers results by arguments, and by the current device if asked."""
    return partial(_memoized, for_each_device)


def _memoized(for_each_device: bool, function: Callable[..., Any]) -> Callable[..., Any]:
    memo: dict[Any, Any] = {}

    @wraps(function)
    def remembering(*args: Any, **keywords: Any) -> Any:
        key = for_each_device and _core.current_device(), args, frozenset(keywords.items())
        if key not in memo:
            memo[key] = function(*args, **keywords)
        return memo[key]

    _memos[remembering] = memo
    return remembering


def clear_memo() -> None:
    """Forgets the results of all functions under memoize."""
    for memo in _memos.values():
        memo.clear()
