"""cupy.vectorize. The oracle is the function itself, called on NumPy's scalars."""

import math
import pickle

import numpy as np
import pytest
from common import counting
from numpy.testing import assert_allclose, assert_array_equal

import pygpu
import pygpu.cupy as cp
from pygpu import to_gpu
from pygpu._peers.cupy.vectorize import vectorize

thorough = pytest.mark.thorough
LIMITS = (-2, 3.5)
X, Y = [-7, -2, 0, 1, 3, 9], [3, -3, 2, 5, -1, 4]


def branches(x, y):
    """It has a docstring."""
    if x < 0 and not y < 0:
        return 0
    elif 1 <= x < y:
        z = x // y
    else:
        z = x % y if x else -y
    return z * 2


def loops(x, y):
    total, count = 0, 0
    for k in range(int(y), -4, -2):
        if k == 1:
            continue
        for _ in range(2):
            total += x * k
        if total > 40:
            break
    while True:
        count += 1
        if count * count > x:
            return total, count


def changes_type(x, y):
    odd = int(x) & 1
    x = x / 2
    x, y = y, x
    half = größe = np.float32(y)
    return half + größe + np.float32(odd), x


def helper(x, scale=2):
    return x * scale, x > 0


def calls(x, y):
    double, is_positive = helper(x)
    triple = helper(y, scale=3)[0]
    return cp.maximum(double, triple) + abs(x) ** 2 + min(x, y, 2) + (is_positive and y)


def mathematics(x, y):
    angle = math.atan2(x, y) + math.log(abs(y) + 1, 3) + math.floor(x / 2) * math.pi
    return angle + math.erf(x) + np.float64(np.clip(x, LIMITS[0], LIMITS[1])) + 2**-1 + round(y / 2)


def check(function, dtype):
    x, y = np.array(X).astype(dtype), np.array(Y).astype(dtype)
    results = vectorize(function)(to_gpu(x), to_gpu(y))
    rows = [function(*pair) for pair in zip(x, y, strict=True)]
    columns = zip(*rows, strict=True) if isinstance(results, tuple) else [rows]
    for result, column in zip(
        results if isinstance(results, tuple) else [results], columns, strict=True
    ):
        assert result.dtype == np.result_type(*column)
        assert_allclose(result.get(), np.array(column, result.dtype), rtol=1e-6)


def test_branches():
    check(branches, "i4")


@thorough
@pytest.mark.parametrize("dtype", ["i2", "i8", "f2", "f4", "f8"])
@pytest.mark.parametrize("function", [branches, loops, changes_type, calls, mathematics])
def test_statements_and_calls(function, dtype):
    check(function, dtype)


@thorough
def test_complex_numbers():
    check(lambda x, y: (cp.exp(x * 1j) * y.real + complex(1, 2), abs(x), np.conj(y).imag), "c8")


@thorough
def test_integers_wrap_and_compare_as_in_numpy():
    with np.errstate(over="ignore"):
        check(lambda x, y: (x * y + 200, x < 300, y > -1, ~x >> 1, x ** (y % 3)), "u1")


@thorough
def test_lambdas_on_one_line_keywords_otypes_and_broadcasting():
    first, second = vectorize(lambda x, y=1: x - y), vectorize(lambda x, y: x / y, otypes=[int])
    x = np.arange(70_002, dtype="f4").reshape(-1, 2)
    assert_array_equal(first(to_gpu(x)).get(), x - 1, strict=True)
    assert_array_equal(first(y=to_gpu(x[0]), x=to_gpu(x)).get(), x - x[0], strict=True)
    assert_array_equal(second(to_gpu(x), 2).get(), (x / 2).astype(int), strict=True)
    assert vectorize(math.sqrt)(to_gpu(np.array([4]))).tolist() == [2]


def test_a_closure_may_change_and_nothing_is_fetched():
    x, shift = pygpu.ones(3, "f4"), 1
    shifted = vectorize(lambda x: x + shift)
    with counting() as growth:
        first = shifted(x)
        shift = 5
        second = shifted(x)
    assert growth.downloads == 0
    assert (first.tolist(), second.tolist()) == ([2] * 3, [6] * 3)


def falls_through(x):
    if x:
        return 1


def recurses(x):
    return recurses(x - 1) if x else 0


def prints(x):
    print(x)
    return x


def tries(x):
    try:
        return x
    finally:
        pass


def uneven(x):
    if x:
        return x, x
    return x


@pytest.mark.parametrize(
    ("function", "kind", "message"),
    [
        (falls_through, TypeError, "without returning"),
        (recurses, NotImplementedError, "recursive"),
        (prints, NotImplementedError, "call of print"),
        (tries, NotImplementedError, "Try statement"),
        (uneven, TypeError, "same number of values"),
        (lambda x: [x], NotImplementedError, "List"),
        (lambda x: X[x], NotImplementedError, "subscript"),
        (lambda x: x in (1, 2), NotImplementedError, "operator In"),
        (lambda x: "text", TypeError, "not str"),
        (lambda x: x + 300, OverflowError, "300"),
        (lambda x: x**-1, ValueError, "negative"),
        (lambda x: (x / 2) << 1, TypeError, "left_shift"),
    ],
)
def test_an_error_names_the_construct_and_the_line(function, kind, message):
    with pytest.raises(kind, match=rf"line \d+ of .*test_vectorize.py.*{message}"):
        vectorize(function)(pygpu.zeros(1, "i1"))


def test_bad_arguments():
    x = pygpu.zeros(1)
    for kind, message, call in [
        (TypeError, "asarray", lambda: vectorize(branches)(x.get(), x)),
        (TypeError, "missing", lambda: vectorize(branches)(x)),
        (TypeError, "def or lambda", lambda: vectorize(len)),
        (ValueError, "otypes has 2", lambda: vectorize(branches, "ff")(x, x)),
        (ValueError, "source", lambda: vectorize(eval("lambda x: x"))(x)),
        (NotImplementedError, "signature", lambda: vectorize(branches, signature="(n)->()")),
    ]:
        with pytest.raises(kind, match=message):
            call()


def test_pickles():
    copy = pickle.loads(pickle.dumps(vectorize(branches, [np.float32])))
    assert (copy.pyfunc, copy.otypes, copy.__doc__) == (branches, "f", branches.__doc__)
