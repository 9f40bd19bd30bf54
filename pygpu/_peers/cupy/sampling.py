"""CuPy's random states, whose distributions all take a dtype."""

import inspect
import os
from typing import Any

from pygpu import random
from pygpu._base.arguments import on_host
from pygpu._core import GPUArray
from pygpu._peers.cupy.mirrors import class_mirror, function_mirror


class BitGenerator(random.Philox):
    """Each of the layer's is Philox."""

    def __init__(self, seed: Any = None, *, size: int = -1) -> None:
        super().__init__(seed)


class XORWOW(BitGenerator):
    """Philox, under the name of one of cuRAND's generators."""


class MRG32k3a(BitGenerator):
    """As XORWOW."""


class Philox4x3210(BitGenerator):
    """As XORWOW."""


def default_rng(seed: Any = None) -> random.Generator:
    """A Generator from a seed, a SeedSequence or a bit generator; unpredictable for None."""
    is_seed = not isinstance(seed, random.Generator | random.Philox)
    return random.default_rng(XORWOW(seed) if is_seed else seed)


class RandomState(class_mirror(random.RandomState)):  # type: ignore[misc]
    """NumPy's legacy interface, with a `dtype` after each `size`. `method` is ignored."""

    def __init__(self, seed: Any = None, method: Any = None) -> None:
        super().__init__(on_host(seed))

    def seed(self, seed: Any = None) -> None:
        """Starts the sequence anew."""
        super().seed(on_host(seed))


def _with_dtype(draw: Any, count: int) -> Any:
    """The mirror of a method that takes `count` arguments, and no dtype after them."""

    def adapter(*args: Any, dtype: Any = None, **keywords: Any) -> GPUArray:
        dtype = args[count] if len(args) > count else dtype
        drawn = draw(*args[:count], **keywords)
        return drawn if dtype is None else drawn.astype(dtype, copy=False)

    options = {"adapter": adapter, "keywords": ["dtype"], "positional": count}
    return function_mirror(draw, only_users=True, **options)


def _add_dtypes() -> None:
    for name, draw in inspect.getmembers(random.RandomState, inspect.isfunction):
        parameters = draw.__code__.co_varnames[: draw.__code__.co_argcount]
        if not name.startswith("_") and "size" in parameters and "dtype" not in parameters:
            setattr(RandomState, name, _with_dtype(draw, len(parameters)))


_add_dtypes()
_current = RandomState(int(seed) if (seed := os.environ.get("CUPY_SEED")) else None)
# The functions of cupy.random are its methods. Its attributes are the current state's very own.
shared = RandomState.__new__(RandomState)
shared.__dict__ = _current.__dict__


def get_random_state() -> RandomState:
    """The state that the functions of cupy.random draw from."""
    return _current


def set_random_state(rs: RandomState) -> None:
    """Makes the functions of cupy.random go on with another state's sequence."""
    global _current
    if not isinstance(rs, random.RandomState):
        raise TypeError(f"expected a RandomState, not {type(rs).__name__}")
    _current, shared.__dict__ = rs, rs.__dict__


def reset_states() -> None:
    """Makes the functions of cupy.random start an unpredictable sequence."""
    set_random_state(RandomState())
