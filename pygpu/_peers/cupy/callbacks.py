"""A program's functions that pygpu calls, which must get arrays that follow CuPy."""

import inspect
from collections.abc import Callable
from functools import wraps
from typing import Any

import numpy as np

from pygpu import _core


def given_cupys(callback: Any) -> Any:
    """Takes a function or a list of them. Anything else stays as it is, and so does an operator."""
    if type(callback) in (list, tuple):
        return type(callback)(map(given_cupys, callback))
    if not callable(callback) or hasattr(callback, "shape"):
        return callback

    @wraps(callback)
    def wrapper(*args: Any, **keywords: Any) -> Any:
        if args and type(args[0]) is np.ndarray:  # which pygpu made on the host, as for a window
            args = _core.asarray(args[0]), *args[1:]
        return callback(*map(_core.as_cupys, args), **keywords)

    return wrapper


def calling_back(function: Callable[..., Any], *parameters: str) -> Callable[..., Any]:
    """For a function or class that takes the program's functions as any of these parameters."""
    names = inspect.signature(function).parameters
    places = {place for place, name in enumerate(names) if name in parameters}

    @wraps(function, updated=())
    def adapter(*args: Any, **keywords: Any) -> Any:
        keywords.update(
            {name: given_cupys(keywords[name]) for name in keywords.keys() & parameters}
        )
        adapted = (given_cupys(each) if at in places else each for at, each in enumerate(args))
        return function(*adapted, **keywords)

    return adapter
