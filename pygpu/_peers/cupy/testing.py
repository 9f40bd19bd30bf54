"""cupy.testing's sample arrays, and its decorators for the tests of packages on CuPy."""

import inspect
import itertools
import math
import sys
import unittest
from collections.abc import Callable, Iterable, Mapping
from functools import partial, wraps
from importlib import metadata
from typing import Any

import numpy as np

Test = Callable[..., Any]
Decorator = Callable[[Test], Test]


def _sample(values: Any, shape: Any, xp: Any, dtype: Any, order: str = "C") -> Any:
    host = np.asarray(values).astype(dtype).reshape(shape)
    return (xp or sys.modules["pygpu.cupy"]).array(host, order=order)


def _from_counts(counts: Any, dtype: Any) -> Any:
    kind = np.dtype(dtype).kind
    return counts % 2 == 0 if kind == "b" else counts * (1 + 1j) if kind == "c" else counts


def shaped_arange(shape: Any, xp: Any = None, dtype: Any = np.float32, order: str = "C") -> Any:
    """1, 2, 3 and so on. For bool, whether those are even."""
    return _sample(_from_counts(np.arange(math.prod(shape)) + 1, dtype), shape, xp, dtype, order)


def shaped_reverse_arange(shape: Any, xp: Any = None, dtype: Any = np.float32) -> Any:
    """As shaped_arange, down to 1."""
    return _sample(_from_counts(np.arange(math.prod(shape), 0, -1), dtype), shape, xp, dtype)


def shaped_random(
    shape: Any,
    xp: Any = None,
    dtype: Any = np.float32,
    scale: float = 10,
    seed: int = 0,
    order: str = "C",
) -> Any:
    """Uniform in [0, scale), and the same for NumPy as for the device."""
    state, kind = np.random.RandomState(seed), np.dtype(dtype).kind
    values = state.randint(2, size=shape) if kind == "b" else scale * state.random_sample(shape)
    if kind == "c":
        values = values + 1j * scale * state.random_sample(shape)
    return _sample(values, shape, xp, dtype, order)


def _supplying(test: Test, name: str, runner: Test) -> Test:
    """Makes `runner` stand for a test, less a parameter that pytest would take for a fixture."""
    signature, runner = inspect.signature(test), wraps(test)(runner)
    others = [each for each in signature.parameters.values() if each.name != name]
    runner.__signature__ = signature.replace(parameters=others)  # type: ignore[attr-defined]
    return runner


def _for_each(values: Iterable[Any], name: str) -> Decorator:
    values = list(values)

    def decorate(test: Test) -> Test:
        def run(*args: Any, **keywords: Any) -> None:
            for value in values:
                try:
                    test(*args, **keywords, **{name: value})
                except Exception as error:
                    error.add_note(f"{name} is {value!r}")
                    raise

        return _supplying(test, name, run)

    return decorate


def for_dtypes(dtypes: Iterable[Any], name: str = "dtype") -> Decorator:
    """Runs a test once for each dtype, as the keyword `name`."""
    return _for_each((np.dtype(each).type for each in dtypes), name)


def for_all_dtypes(
    name: str = "dtype", no_float16: bool = False, no_bool: bool = False, no_complex: bool = False
) -> Decorator:
    """for_dtypes, for all that a device has."""
    optional = "e" * (not no_float16) + "?" * (not no_bool) + "FD" * (not no_complex)
    return for_dtypes("dfbhilqBHILQ" + optional, name)


def for_float_dtypes(name: str = "dtype", no_float16: bool = False) -> Decorator:
    """for_dtypes, for the real floats."""
    return for_dtypes("df" + "e" * (not no_float16), name)


def for_int_dtypes(name: str = "dtype", no_bool: bool = False) -> Decorator:
    """for_dtypes, for the integers and bool."""
    return for_dtypes("bhilqBHILQ" + "?" * (not no_bool), name)


def for_orders(orders: Iterable[Any], name: str = "order") -> Decorator:
    """Runs a test once for each order."""
    return _for_each(orders, name)


for_complex_dtypes = partial(for_dtypes, "FD")
for_signed_dtypes = partial(for_dtypes, "bhilq")
for_unsigned_dtypes = partial(for_dtypes, "BHILQ")
for_CF_orders = partial(for_orders, [None, "C", "F", "c", "f"])


def product(parameter: Mapping[str, Iterable[Any]]) -> list[dict[str, Any]]:
    """A dictionary for each way to choose one value for each name."""
    choices = itertools.product(*parameter.values())
    return [dict(zip(parameter, values, strict=True)) for values in choices]


def product_dict(*parameters: Iterable[Mapping[str, Any]]) -> list[dict[str, Any]]:
    """A merged dictionary for each way to choose one from each list."""
    choices = itertools.product(*parameters)
    return [{name: value for part in parts for name, value in part.items()} for parts in choices]


def parameterize(*params: Mapping[str, Any]) -> Callable[[type], None]:
    """Replaces a class of tests, in its module, by a subclass with each set of attributes."""

    def decorate(cls: type) -> None:
        for number, attributes in enumerate(params):
            members = {
                name: staticmethod(value) if callable(value) else value
                for name, value in attributes.items()
            }
            name = f"{cls.__name__}_param_{number}"
            subclass = type(name, (cls,), {"__module__": cls.__module__, **members})
            setattr(sys.modules[cls.__module__], name, subclass)

    return decorate


def installed(*specifiers: str) -> bool:
    """Whether requirements such as "scipy>=1.8" are met. It needs `packaging`, as pytest does."""
    from packaging.requirements import Requirement

    try:
        return all(
            each.specifier.contains(metadata.version(each.name), prereleases=True)
            for each in map(Requirement, specifiers)
        )
    except metadata.PackageNotFoundError:
        return False


def with_requires(*requirements: str) -> Any:
    """Skips a test unless the requirements are met."""
    return unittest.skipUnless(installed(*requirements), f"needs {', '.join(requirements)}")
