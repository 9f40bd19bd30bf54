"""Python's operators on device arrays: plain, reflected and in place, with any kind of operand."""

import operator
import sys

import numpy as np
import pytest
from common import assert_same, sample
from edges import assert_close, edge_values

import pygpu

ARITHMETIC = ["add", "sub", "mul", "truediv", "floordiv", "mod", "pow"]
BITWISE = ["lshift", "rshift", "and", "or", "xor"]
COMPARISONS = ["lt", "le", "eq", "ne", "gt", "ge"]
X, Y = np.array([5, 1, 7, 2], "i2"), np.array([2, 3, 1, 4], "i2")


def function(name):
    return getattr(operator, f"__{name}__")


@pytest.mark.parametrize(
    "other",
    [
        Y,
        Y.astype(">i2"),
        Y[::-1],
        Y.tolist(),
        tuple(Y),
        range(1, 5),
        3,
        np.int16(3),
        np.array(Y[1]),
    ],
    ids=lambda other: type(other).__name__,
)
def test_binary_operators_with_host_operands_on_either_side(other):
    a, functions = pygpu.to_gpu(X), [function(n) for n in ARITHMETIC + BITWISE + COMPARISONS]
    pairs = [(f(a, other), f(X, other)) for f in functions]
    pairs += [(f(other, a), f(other, X)) for f in functions]
    pairs += zip(
        divmod(a, other) + divmod(other, a), divmod(X, other) + divmod(other, X), strict=True
    )
    for actual, expected in pairs:
        assert_same(actual, expected, ulps=1)


def test_unary_operators():
    a, functions = pygpu.to_gpu(-X), [operator.neg, operator.pos, abs, operator.invert]
    for actual, expected in [(f(a), f(-X)) for f in functions]:
        assert_same(actual, expected)
    with pytest.raises(TypeError):
        operator.neg(a > 0)


def test_in_place_operators_write_through_views():
    pairs = []
    for name in ARITHMETIC + BITWISE:
        x = X.astype("f4" if name == "truediv" else "i2")
        a = pygpu.to_gpu(x)
        view = a[...]
        assert function(f"i{name}")(view, Y) is view
        pairs.append((a, function(f"i{name}")(x.copy(), Y)))
    for actual, expected in pairs:
        assert_same(actual, expected)


def test_a_refused_in_place_operation_changes_nothing():
    a = pygpu.to_gpu(X)
    for error, name, other in [
        (TypeError, "itruediv", 2),
        (TypeError, "iadd", 0.5),
        (TypeError, "iadd", "text"),
        (OverflowError, "iadd", 1 << 20),
        (ValueError, "iadd", np.ones((2, 4), "i2")),
    ]:
        with pytest.raises(error):
            function(name)(a, other)
    assert_same(a, X)


def test_a_host_array_is_updated_in_place():
    host = alias = X.copy()
    host += pygpu.to_gpu(Y)
    assert host is alias
    np.testing.assert_array_equal(host, X + Y)


def test_host_operands_are_read_at_the_call():
    host = Y.copy()
    result = pygpu.to_gpu(X) + host
    host[:] = 0
    assert_same(result, X + Y)


def test_shortcuts_never_alias():
    x = sample(4, "f4")
    a = pygpu.to_gpu(x)
    results = [a + 0, +a, a * 1, a**1, a / 1, a - 0, a.conj(), a.clip(), a.astype("f4")]
    for result in results:
        result += 1
    assert_same(a, x)
    for result in results:
        assert_same(result, x + 1)


def test_integers_divide_to_floats():
    a = pygpu.to_gpu(np.arange(4, dtype="i4"))
    quarters, halves = a / 4, pygpu.ones(4, "i4") / pygpu.full(4, 2, "i4")
    assert_same(quarters, np.array([0, 0.25, 0.5, 0.75]))
    assert_same(halves, np.full(4, 0.5))


def test_empty_and_0d_operands():
    assert_same(pygpu.empty((0, 3)) + pygpu.ones(3), np.empty((0, 3)))
    assert_same(pygpu.to_gpu(np.float32(2)) * 3, np.float32(6))


def test_a_scalar_result_is_not_changed_through_another_name():
    total = before = pygpu.to_gpu(np.float32(2)) * 3
    total += 1
    assert (float(before), float(total)) == (6, 7)


def test_fused_integers_still_wrap():
    x = edge_values("i4")
    a = pygpu.to_gpu(x)
    pairs = [(a + 1 > a, x + 1 > x), (a * 2 // 2, x * 2 // 2), (abs(a) >= 0, abs(x) >= 0)]
    for actual, expected in pairs:
        assert_same(actual, expected)


def test_comparison_with_integers_of_any_size():
    x = edge_values("u1")
    a = pygpu.to_gpu(x)
    calls = [(function(name), n) for name in COMPARISONS for n in (-1, 256, 2**80, -(2**80))]
    for actual, expected in [(f(a, n), f(x, n)) for f, n in calls]:
        assert_same(actual, expected)


@pytest.mark.parametrize("dtype", ["f2", "f4", "f8"])
def test_common_exponents(dtype):
    info = np.finfo(dtype)
    # Every power then passes through overflow and through the subnormals.
    sizes = np.exp2(np.linspace(info.minexp - info.nmant, info.maxexp - 0.1, 2000)).astype(dtype)
    x = np.concatenate([edge_values(dtype), sample(50, dtype), sizes, -sizes])
    a, exponents = pygpu.to_gpu(x), [*range(-13, 14), *np.arange(-4.5, 5).tolist(), 2.0]
    with np.errstate(all="ignore"):
        for actual, expected in [(a**n, x**n) for n in exponents]:
            assert_close(actual, expected, 6, inputs=[x])


def test_constant_powers_of_integers_wrap():
    x = edge_values("i2")
    a = pygpu.to_gpu(x)
    for actual, expected in [(a**n, x**n) for n in range(14)]:
        assert_same(actual, expected)


@pytest.mark.parametrize("dtype", ["c8", "c16"])
def test_a_real_factor_has_an_imaginary_zero(dtype):
    parts = [0, -0.0, 1.1, -2.5, np.inf, -np.inf, np.nan]
    z = np.array([complex(re, im) for re in parts for im in parts], dtype)[:, None]
    reals, a = np.array(parts, "f4"), pygpu.to_gpu(z)
    factors = [3, -0.7, 0, np.inf, np.float64(0.1), True, reals, np.arange(-2, 3, dtype="i1")]
    with np.errstate(all="ignore"):
        for actual, expected in [(f * a, f * z) for f in factors] + [(a * reals, z * reals)]:
            assert_close(actual, expected)


def test_equality_with_other_objects_is_elementwise():
    a = pygpu.to_gpu(X)
    assert_same(operator.eq(a, None), np.zeros(4, bool))
    assert_same(a != "text", np.ones(4, bool))
    with pytest.raises(TypeError):
        operator.lt(a, None)


def test_other_types_get_their_turn():
    class Wrapper:
        def __radd__(self, other):
            return "sum"

        def __eq__(self, other):
            return "comparison"

        __hash__ = None

    a = pygpu.to_gpu(X)
    assert a + Wrapper() == "sum"
    assert (a == Wrapper()) == "comparison"
    with pytest.raises(TypeError):
        pow(a, 2, 3)


def test_a_masked_array_does_not_lose_its_mask_silently():
    with pytest.raises(TypeError, match="filled"):
        pygpu.to_gpu(X) + np.ma.masked_equal(Y, 3)


def test_operators_leak_no_references():
    a, number, host = pygpu.to_gpu(X), 12345.678, Y.copy()
    before = [sys.getrefcount(x) for x in (a, number, host)]
    for _ in range(3):
        _ = a * number, host + a, divmod(a, host), pygpu.add(a, a, out=a)
        with pytest.raises(TypeError):
            a &= number
    del _
    assert [sys.getrefcount(x) for x in (a, number, host)] == before
