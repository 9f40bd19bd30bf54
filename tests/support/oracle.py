"""Runs a line of NumPy code on both libraries and compares the outcomes."""

import re

import numpy as np
import pytest
from common import assert_same, laid_out, needs_numpy

import pygpu


def assert_same_result(actual, expected, ulps=0):
    if isinstance(expected, list | tuple):
        assert type(actual) is type(expected) and len(actual) == len(expected)
        for own, theirs in zip(actual, expected, strict=True):
            assert_same_result(own, theirs, ulps)
    elif isinstance(expected, np.ndarray) or isinstance(actual, pygpu.GPUArray):
        assert_same(actual, expected, ulps, atol=ulps * 1e-16)
    else:
        assert actual == expected


def run(code, names):
    """The value of the last of several statements."""
    *statements, result = code.split("; ")
    exec("\n".join(statements), names)
    return eval(result, names)


def public_type(error):
    """The type that a program would catch NumPy's error by."""
    if isinstance(error, TypeError):
        return TypeError
    return next(kind for kind in type(error).__mro__ if not kind.__name__.startswith("_"))


def check(code, arrays, layout="c", ulps=0):
    """`xp` is the library in the code, and `arrays` are its own. Afterwards they must agree too.

    Where NumPy raises an error, pygpu must raise the same type.
    """
    used = {name: a for name, a in arrays.items() if name in compile(code, "", "exec").co_names}
    host = {name: a.copy() for name, a in used.items()}
    device = {
        name: pygpu.to_gpu(a) if layout == "c" else laid_out(a, layout) for name, a in used.items()
    }
    try:
        expected = run(code, {"xp": np, "np": np, **host})
    except (ArithmeticError, LookupError, RuntimeError, TypeError, ValueError) as error:
        assert code.endswith("# fails"), f"NumPy raised {error!r}"
        with pytest.raises(public_type(error)):
            run(code, {"xp": pygpu, "np": np, **device})
    else:
        assert not code.endswith("# fails"), "NumPy raised nothing"
        assert_same_result(run(code, {"xp": pygpu, "np": np, **device}), expected, ulps)
    for name in used:
        assert_same(device[name], host[name])


def lines(text):
    """Parametrizes a test by the lines of a text, as `code`. `# NumPy 2.1` skips older ones."""
    cases = [
        pytest.param(code, marks=[*map(needs_numpy, re.findall(r"# NumPy ([\d.]+)", code))])
        for code in map(str.strip, text.strip().splitlines())
    ]
    return pytest.mark.parametrize("code", cases)
