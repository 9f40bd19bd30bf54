"""A cache for the small tables, such as windows and twiddles, that calls would make again."""

from collections.abc import Callable
from functools import lru_cache, wraps
from typing import Any, TypeVar

Table = TypeVar("Table")

# Nothing frees a remembered table, so each function keeps at most 32 MiB, in complex128.
MOST_ELEMENTS = 1 << 17
_MOST_TABLES = 16


def remembered(make: Callable[..., Table]) -> Callable[..., Table]:
    """Decorates a function whose first argument is the number of elements that it makes.

    Its arguments are positional, and one must be the device. Nobody may change or hand out a
    result. A call with too many elements, or with an argument that has no hash, is not remembered.
    """
    cached = lru_cache(_MOST_TABLES)(make)

    @wraps(make)
    def table(size: int, *args: Any) -> Table:
        try:
            hash(args)
        except TypeError:
            is_kept = False
        else:
            is_kept = size <= MOST_ELEMENTS
        return cached(size, *args) if is_kept else make(size, *args)

    return table
