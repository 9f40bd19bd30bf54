"""Checking a distribution's parameters, and the shape that they give to a draw."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from pygpu._base.arguments import Shape, as_shape
from pygpu._core import GPUArray, as_array


class Rule(NamedTuple):
    text: str  # completes "the parameter must be ..."
    broken: Callable[[Any], Any]  # by a number, or by each element of an array


def within(low: float, high: float, text: str) -> Rule:
    return Rule(text, lambda x: (x < low) | (x > high) | (x != x))


# As in NumPy, a NaN passes the first two and gives a NaN.
NON_NEGATIVE = Rule("at least 0", lambda x: x < 0)
POSITIVE = Rule("above 0", lambda x: x <= 0)
PROBABILITY = within(0, 1, "from 0 to 1")
POSITIVE_PROBABILITY = within(math.ulp(0), 1, "above 0 and at most 1")
POISSON_MEAN = within(0, 2**63 - 10 * 2**31.5, "from 0 to about 9.2e18")
URN_COUNT = within(0, 10**9 - 1, "at least 0 and below 10**9")


def holds_anywhere(condition: Any) -> bool:
    """Waits for the device if the condition is there."""
    return condition if type(condition) is bool else bool(condition.any())


def parameter(name: str, value: Any, rule: Rule | None = None, kind: type = float) -> Any:
    """A checked Python number, or a device array of float64 or int64."""
    if not isinstance(value, kind):
        if value is None:  # which would be converted to NaN
            raise TypeError(f"{name} must be a number or an array, not None")
        if isinstance(value, GPUArray):
            value = as_array(value)
        elif not isinstance(value, np.ndarray):
            value = np.asarray(value, kind)
        value = value.astype(kind, casting="same_kind", copy=False)
        value = value.item() if isinstance(value, np.ndarray) and not value.ndim else value
    if rule and holds_anywhere(rule.broken(value)):
        found = f", not {value}" if isinstance(value, kind) else " in every element"
        raise ValueError(f"{name} must be {rule.text}{found}")
    return as_array(value) if isinstance(value, np.ndarray) else value


def vector_parameter(name: str, value: Any, rule: Rule | None = None) -> GPUArray:
    vector = parameter(name, value, rule)
    if not isinstance(vector, GPUArray) or vector.ndim != 1:
        raise ValueError(f"{name} must have one axis")
    return vector


def drawn_shape(size: Any, *parameters: Any) -> Shape:
    """The size that is asked for, or for None, the shape that the parameters broadcast to."""
    shapes = [p.shape for p in parameters if isinstance(p, GPUArray)]
    if size is None:
        return np.broadcast_shapes(*shapes) if shapes else ()
    shape = (size,) if type(size) is int else as_shape(size)
    if shapes and np.broadcast_shapes(shape, *shapes) != shape:
        raise ValueError(f"parameters of shapes {shapes} do not broadcast to the size {shape}")
    return shape
