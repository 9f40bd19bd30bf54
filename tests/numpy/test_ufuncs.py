"""Every ufunc and cast against NumPy, on ordinary and special values, and the ufuncs' keywords."""

import itertools
import pickle
import warnings

import numpy as np
import pytest
from common import (
    COMPLEXES,
    DTYPES,
    LAYOUTS,
    assert_same,
    counting,
    laid_out,
    needs_numpy,
    numpy_is_before,
    sample,
)
from edges import assert_close, edge_grid, edge_values

import pygpu
from pygpu import _core

UFUNCS = [u for u in _core.by_numpy_ufunc if u.__name__ in vars(np) and u.signature is None]
UFUNCS = [u for u in UFUNCS if getattr(np, u.__name__) is u]

# CUDA's documented bounds (at most 4 ulps) plus those of NumPy's own vector routines.
INEXACT = dict.fromkeys(
    (
        *("sin", "cos", "tan", "arcsin", "arccos", "arctan", "arctan2", "hypot", "cbrt"),
        *("sinh", "cosh", "tanh", "arcsinh", "arccosh", "arctanh", "power", "float_power"),
        *("exp", "exp2", "expm1", "log", "log2", "log10", "log1p", "logaddexp", "logaddexp2"),
    ),
    6,
) | dict.fromkeys(("deg2rad", "rad2deg", "radians", "degrees"), 1)
# Which zero these give for 0.0 and -0.0 depends on NumPy's build.
EITHER_ZERO = {"maximum", "minimum", "fmax", "fmin"}
# The C standard fixes their special values. NumPy's other complex functions meet infinities in
# plain formulas, whose results depend on the processor.
ANNEX_G = {
    *("sin", "cos", "tan", "arcsin", "arccos", "arctan", "exp", "log", "log10", "log2", "sqrt"),
    *("sinh", "cosh", "tanh", "arcsinh", "arccosh", "arctanh", "absolute", "sign"),
}
PLAIN_FORMULAS = {
    *("multiply", "square", "divide", "reciprocal", "power", "float_power"),
    *("exp2", "expm1", "log1p"),
}


@pytest.fixture(autouse=True)
def _quiet_numpy():
    with np.errstate(all="ignore"), warnings.catch_warnings():
        warnings.simplefilter("ignore", np.exceptions.ComplexWarning)
        yield


def as_tuple(results):
    return results if isinstance(results, tuple) else (results,)


def check_all(ufuncs, x, y):
    """All results stay alive until the first is fetched, so that they share a few kernels."""
    device, pending = (pygpu.to_gpu(x), pygpu.to_gpu(y)), []
    for ufunc in ufuncs:
        name, host, arguments = ufunc.__name__, (x, y)[: ufunc.nin], device[: ufunc.nin]
        if name == "power" and x.dtype.kind == "i":
            host, arguments = (x, y & 63), (device[0], device[1] & 63)
        try:
            expected = ufunc(*host)
        except TypeError:
            with pytest.raises(TypeError):
                getattr(pygpu, name)(*arguments)
            continue
        results = zip(as_tuple(getattr(pygpu, name)(*arguments)), as_tuple(expected), strict=True)
        pending += [(name, host, *pair) for pair in results]

    failures = []
    for name, host, actual, expected in pending:
        ulps, atol, is_complex = INEXACT.get(name, 0), 0, x.dtype.kind == "c"
        if is_complex and name in ANNEX_G | PLAIN_FORMULAS:
            ulps = 64 if "power" in name else 8
        if name.startswith("logaddexp") or (is_complex and name == "log1p"):  # these cancel
            atol = 4 * np.finfo(expected.dtype).eps
        signed = name not in EITHER_ZERO and not (is_complex and name in PLAIN_FORMULAS)
        signed &= (name, expected.dtype) != ("nextafter", "f2")  # NumPy 2.5 changed its zero
        try:
            assert_close(actual, expected, ulps, atol, signed_zeros=signed, inputs=host)
        except AssertionError as error:
            failures.append(f"{name}: {error}")
    assert not failures, "\n".join(failures)


@pytest.mark.parametrize("dtype", DTYPES, ids=str)
def test_every_ufunc(dtype):
    x, y = sample(400, dtype, 1), sample(400, dtype, 2)
    if dtype.kind != "c":
        x, y = (np.concatenate(pair) for pair in zip((x, y), edge_grid(dtype), strict=True))
    check_all(UFUNCS, x, y)


@pytest.mark.parametrize("dtype", COMPLEXES, ids=str)
@needs_numpy("2.3")
def test_complex_special_values_and_branch_cuts(dtype):
    z = edge_values(dtype)
    z = z[
        np.isfinite(abs(z)) | ~np.isfinite(z)
    ]  # NumPy's sign is wrong where the modulus overflows
    ufuncs = [u for u in UFUNCS if u.__name__ not in PLAIN_FORMULAS]
    check_all(ufuncs, np.tile(z, 3), np.concatenate([z, z[::-1], np.roll(z, 1)]))


@pytest.mark.parametrize("dtype", COMPLEXES, ids=str)
def test_complex_division_and_powers_at_their_edges(dtype):
    huge = float(np.finfo(dtype).max) / 4
    x = np.array([1 + 1j, 0, 0, 0, 0, 1j, -8, huge + huge * 1j, 2, 1 - 1j], dtype)
    y = np.array([0, 0, 2, -1, 1 + 1j, 2, 1 / 3, huge - huge * 1j, -3, 7], dtype)
    a, b = pygpu.to_gpu(x), pygpu.to_gpu(y)
    quotient, power = a / b, a**b
    assert_close(quotient, x / y, 8, signed_zeros=False)
    assert_close(power[:7], (x**y)[:7], 8, signed_zeros=False)
    assert_same(power[8:], (x**y)[8:])


@needs_numpy("2.3")
def test_complex_arithmetic_with_infinities():
    parts = [0, 1, -1, 2, 4, -2.5, np.inf, -np.inf, np.nan]
    z = np.array([complex(re, im) for re in parts for im in parts])
    x, y = (axis.ravel() for axis in np.meshgrid(z, z))

    def results(x, y):
        inverse = np.where(x == 0, 1, x) ** -1  # NumPy's versions differ at zero
        return x * y, x / y, x**y, x**4, x**0.5, inverse, x**-1.0, np.power(x, 0.5)

    for pair in zip(results(pygpu.to_gpu(x), pygpu.to_gpu(y)), results(x, y), strict=True):
        assert_close(*pair, 64, signed_zeros=False, inputs=(x, y))


@pytest.mark.parametrize("dtype", ["f4", "f8"])
def test_hypot_is_accurate_at_every_size(dtype):
    info = np.finfo(dtype)
    x = np.ldexp(np.ones(1, dtype), np.arange(info.minexp - info.nmant, info.maxexp - 3))
    assert_same(pygpu.hypot(3 * x, -4 * x), 5 * x)
    x, y = (x * sample((9, len(x)), dtype, seed) for seed in (1, 2))
    assert_close(pygpu.hypot(x, y), np.hypot(x, y), 1, inputs=(x, y))
    assert_same(pygpu.hypot(x, np.zeros_like(x)), abs(x))


def test_complex_numbers_whose_modulus_overflows():
    z = np.array([1 + 1j, -1 + 1j], "c8") * np.finfo("f4").max
    a = pygpu.to_gpu(z)
    for actual, ufunc in [(f(a), f) for f in (np.sign, np.log, np.sqrt)]:
        assert_close(actual, ufunc(z.astype("c16")).astype("c8"), 4)


def test_complex_expm1_follows_the_array_api():
    inf, nan = np.inf, np.nan
    cases = [
        ((0, 0), (0, 0)),
        ((1, inf), (nan, nan)),
        ((inf, 0), (inf, 0)),
        ((-inf, 1), (-1, 0)),
        ((inf, 1), (inf, inf)),
        ((-inf, inf), (-1, 0)),
        ((inf, nan), (inf, nan)),
        ((nan, 0), (nan, 0)),
        ((nan, 1), (nan, nan)),
        ((1e-20, 1e-20), (1e-20, 1e-20)),
    ]
    given, expected = (np.array([complex(*c[i]) for c in cases]) for i in (0, 1))
    assert_close(pygpu.expm1(pygpu.to_gpu(given)), expected, 4)


def test_complex_log1p_keeps_small_arguments():
    z = np.array([1e-20 + 1e-20j, -1e-9 + 3e-9j, 1e-12j])
    assert_close(pygpu.log1p(pygpu.to_gpu(z)), z - z * z / 2, 4)


@pytest.mark.parametrize("source", DTYPES, ids=str)
def test_every_cast(source):
    host = np.concatenate([edge_values(source), sample(100, source)])
    if source.kind in "fc":
        host = np.concatenate([host, 100 * sample(100, source)])
    array = pygpu.to_gpu(host)
    for target, actual in [(target, array.astype(target)) for target in DTYPES]:
        defined = np.ones(host.shape, bool)
        if source.kind in "fc" and target.kind in "iu":
            whole, limits = np.trunc(host.real.astype(float)), np.iinfo(target)
            defined = (whole >= limits.min) & (whole < float(limits.max) + 1)
        assert_close(actual.get()[defined], host.astype(target)[defined], inputs=[host[defined]])


def test_floats_out_of_an_integer_range_give_what_numpy_gives_on_x86():
    array = pygpu.to_gpu(np.array([np.nan, np.inf, -np.inf, 1e30]))
    narrow, wide = array.astype("i4"), array.astype("i8")
    assert_same(narrow, np.full(4, -(2**31), "i4"))
    assert_same(wide, np.full(4, -(2**63), "i8"))


def test_ldexp_and_shifts_with_extreme_counts():
    counts = np.array([0, 1, -1, 31, 32, 64, 200, -200, 5000, -5000, 2**40, -(2**40)])
    hosts = [np.full(counts.shape, 3, dtype) for dtype in ("f2", "f4", "f8", "i8")]
    calls = [(np.ldexp, host) for host in hosts[:3]]
    calls += [(np.left_shift, hosts[3]), (np.right_shift, -hosts[3])]
    n = pygpu.to_gpu(counts)
    for actual, expected in [(f(pygpu.to_gpu(x), n), f(x, counts)) for f, x in calls]:
        assert_same(actual, expected)


def test_signed_and_unsigned_64_bit_integers_compare_exactly():
    x, y = (v.ravel() for v in np.meshgrid(edge_values("i8"), edge_values("u8")))
    a, b = pygpu.to_gpu(x), pygpu.to_gpu(y)
    ufuncs = [np.less, np.less_equal, np.greater, np.greater_equal, np.equal, np.not_equal]
    pairs = [(f(a, b), f(x, y)) for f in ufuncs] + [(f(b, a), f(y, x)) for f in ufuncs]
    for actual, expected in pairs:
        assert_same(actual, expected)


def test_negative_integer_powers_raise():
    a = pygpu.to_gpu(np.array([1, 2, -3]))
    with pytest.raises(ValueError, match="negative"):
        a**-1
    with pytest.raises(ValueError, match="negative"):
        (a**a).get()
    assert_same(a, np.array([1, 2, -3]))


def outcome(ufunc, *arguments, **options):
    try:
        return [result.dtype for result in as_tuple(ufunc(*arguments, **options))]
    except (TypeError, OverflowError, ValueError) as error:
        return next(k for k in (TypeError, OverflowError, ValueError) if isinstance(error, k))


def test_result_dtypes_and_exception_types_for_all_operand_types():
    numbers = [True, 3, -3, 300, 2**62, 2.5, 1j, np.int8(3), np.float32(2), np.array(2.0)]
    operands = [(np.empty(0, d), pygpu.empty(0, d)) for d in DTYPES] + [(n, n) for n in numbers]
    failures = []
    for ufunc in UFUNCS:
        for chosen in itertools.product(operands, repeat=ufunc.nin):
            host, device = zip(*chosen, strict=True)
            if not any(isinstance(operand, pygpu.GPUArray) for operand in device):
                continue
            expected, actual = outcome(ufunc, *host), outcome(ufunc, *device)
            # NumPy finds a negative integer exponent only when there is an element to raise.
            if actual != expected and (ufunc, actual) != (np.power, ValueError):
                failures.append(f"{ufunc.__name__}{host}: {actual} for {expected}")
    assert not failures, "\n".join(failures[:: len(failures) // 30 + 1])


@pytest.mark.parametrize("casting", [None, "no", "safe", "same_kind", "unsafe"])
def test_dtype_casting_and_out_are_checked_as_in_numpy(casting):
    dtypes = ["?", "u1", "i4", "f4", "f8", "c8"]
    for ufunc, given, dtype, out in itertools.product(
        [np.add, np.less, np.sqrt, np.divide], dtypes, [None, *dtypes], [None, *dtypes]
    ):
        outcomes = []
        for xp in (np, pygpu):
            options = {"dtype": dtype, "out": out and xp.empty(0, out)}
            options |= {"casting": casting} if casting else {}
            outcomes.append(outcome(ufunc, *[xp.empty(0, given)] * ufunc.nin, **options))
        assert outcomes[0] == outcomes[1], (ufunc, given, dtype, out)


def test_dtype_sets_the_arithmetic():
    x = np.array([100, 120, -128], "i1")
    a = pygpu.to_gpu(x)
    calls = [
        lambda v, xp: xp.add(v, v, dtype="i4"),
        lambda v, xp: xp.add(v, v, out=xp.empty(3, "i4")),
        lambda v, xp: xp.multiply(v, 0.7, dtype="i2", casting="unsafe"),
        lambda v, xp: xp.add(v, v, signature="ff->f"),
    ]
    for actual, expected in [(call(a, pygpu), call(x, np)) for call in calls]:
        assert_same(actual, expected)


@pytest.mark.parametrize("layout", LAYOUTS)
def test_out_in_any_layout(layout):
    x, y = sample((3, 5), "f4"), sample(5, "f8", 1)
    out = laid_out(np.zeros((3, 5)), layout)
    assert pygpu.multiply(laid_out(x, layout), laid_out(y, layout), out) is out
    assert_same(out, x * y)


def test_two_outputs_may_be_the_inputs():
    x, y = np.array([7.5, -7.5, 1]), np.array([2.0, 2, -4])
    a, b = pygpu.to_gpu(x), pygpu.to_gpu(y)
    quotient, rest = pygpu.divmod(a, b, out=(a, b))
    assert quotient is a
    assert rest is b
    assert_same(a, x // y)
    assert_same(b, x % y)
    fraction, whole = pygpu.modf(a / 8, None, b)
    assert whole is b
    assert_same(fraction, np.modf(x // y / 8)[0])


def test_a_bad_second_output_leaves_the_first_alone():
    a, first = pygpu.ones(3), pygpu.full(3, 9.0)
    frozen = pygpu.zeros(3)
    frozen.flags.writeable = False
    for second in (pygpu.zeros(4), frozen):
        with pytest.raises(ValueError, match=r"broadcast|read-only"):
            pygpu.modf(a, out=(first, second))
        assert_same(first, np.full(3, 9.0))


def test_where_keeps_the_rest_of_out():
    x, mask = sample((2, 3), "f8"), np.array([True, False, True])
    for where in (mask, pygpu.to_gpu(mask), mask.tolist(), False, np.True_, [1, 0, 1]):
        out = pygpu.full((2, 3), 7.0)
        assert pygpu.negative(pygpu.to_gpu(x), out=out, where=where) is out
        host_where = where.get() if isinstance(where, pygpu.GPUArray) else where
        assert_same(out, np.negative(x, out=np.full((2, 3), 7.0), where=host_where))
    with pytest.raises(TypeError, match="bool"):
        pygpu.negative(out, out=out, where=np.ones(3))
    with pytest.raises(ValueError, match="broadcast"):
        pygpu.negative(out, out=out, where=np.ones((4, 2, 3), bool))


def test_where_hides_negative_exponents():
    x, y = np.array([2, 3, 4]), np.array([2, -1, 3])
    a, b = pygpu.to_gpu(x), pygpu.to_gpu(y)
    assert_same(pygpu.power(a, b, out=a, where=b >= 0), np.power(x, y, out=x, where=y >= 0))


def test_results_keep_the_order_of_their_inputs():
    a = laid_out(sample((3, 4)), "fortran")
    assert (a + 1).flags.f_contiguous
    assert pygpu.add(a, 1, order="C").flags.c_contiguous
    assert pygpu.add(a, a.copy("C"), order="A").flags.c_contiguous
    assert pygpu.add(a.copy("C"), 1, order="F").flags.f_contiguous


@pytest.mark.parametrize(
    ("error", "call"),
    [
        (ValueError, lambda xp: xp.add(xp.ones(3), xp.ones(4))),
        (ValueError, lambda xp: xp.add(xp.ones((2, 3)), 1, out=xp.ones(3))),
        (ValueError, lambda xp: xp.add(xp.ones(3), 1, out=(xp.ones(3), xp.ones(3)))),
        (ValueError, lambda xp: xp.add(xp.ones(3), 1, out=())),
        (ValueError, lambda xp: xp.modf(xp.ones(3), out=(xp.ones(3),))),
        (TypeError, lambda xp: xp.modf(xp.ones(3), out=xp.ones(3))),
        (ValueError, lambda xp: xp.add(xp.ones(3), 1, casting="sometimes")),
        (ValueError, lambda xp: xp.add(xp.ones(3), 1, order="Z")),
        (ValueError, lambda xp: xp.add(xp.ones(2), [[1, 2], [3]])),
        (TypeError, lambda xp: xp.add(xp.ones(3))),
        (TypeError, lambda xp: xp.add(xp.ones(3), 1, None, None)),
        (TypeError, lambda xp: xp.add(xp.ones(3), 1, xp.ones(3), out=xp.ones(3))),
        (TypeError, lambda xp: xp.add(xp.ones(3), 1, out=[0, 0, 0])),
        (TypeError, lambda xp: xp.add(xp.ones(3), 1, colour="red")),
        (TypeError, lambda xp: xp.add(xp.ones(3), "1")),
        (TypeError, lambda xp: xp.add(xp.ones(3), None)),
        (TypeError, lambda xp: xp.add(xp.ones(3), 1, dtype="f4", signature="ff->f")),
        (TypeError, lambda xp: xp.sin(xp.zeros(3, "f4,f4"))),
        (ValueError, lambda xp: xp.where(xp.ones(3), 1)),
    ],
)
def test_bad_calls_raise_what_numpy_raises(error, call):
    for xp in (np, pygpu):
        with pytest.raises(error):
            call(xp)


def test_host_operands_alone_give_device_arrays():
    assert_same(pygpu.add(1, 2.5), np.add(1, 2.5))
    assert_same(pygpu.add([1, 2], 2.5), np.add([1, 2], 2.5))
    assert_same(pygpu.add(np.array([1, 2], ">i8"), 2.5), np.array([3.5, 4.5]))


def test_a_list_of_device_arrays_is_not_fetched():
    x = sample(3, "f8")
    a = pygpu.to_gpu(x)
    with counting() as grown:
        result = pygpu.negative([a, a])
    assert grown.downloads == 0
    assert_same(result, -np.stack([x, x]))


def test_numpy_ufuncs_stay_on_the_device():
    x = sample(5, "f8")
    a, host_out = pygpu.to_gpu(x), np.zeros(5)
    assert_same(np.negative(a), -x)
    assert np.negative(a, out=host_out) is host_out
    np.testing.assert_array_equal(host_out, -x)
    assert np.negative(host_out, out=a) is a
    assert_same(a, x)
    with pytest.raises(TypeError, match=r"get\(\)"):
        np.isnat(a)


def test_where_selects_and_promotes():
    mask, x = sample((2, 3), "?"), sample(3, "f4")
    m, a = pygpu.to_gpu(mask), pygpu.to_gpu(x)
    calls = [
        lambda m, a: np.where(m, a, 0),
        lambda m, a: np.where(m, 1, 2.5),
        lambda m, a: np.where(m, a, np.float64(1)),
        lambda m, a: np.where(m, 1j, a),
        lambda m, a: np.where(m * a, True, False),
        lambda m, a: np.where(m, a.astype("f2"), [1, 2, 3]),
    ]
    for actual, expected in [(call(m, a), call(mask, x)) for call in calls]:
        assert_same(actual, expected)


def test_ufuncs_describe_themselves_and_pickle():
    assert (pygpu.add.nin, pygpu.add.nout, pygpu.add.nargs) == (2, 1, 3)
    assert pygpu.add.identity == 0
    assert "ff->f" in pygpu.add.types
    assert pickle.loads(pickle.dumps(pygpu.arctan2)) is pygpu.arctan2


@pytest.mark.skipif(not numpy_is_before("2.6"), reason="NumPy 2.6 makes the real part infinite")
def test_the_reciprocal_of_complex_zero():
    host = np.array([0, 2j], "c8")
    with np.errstate(all="ignore"):
        assert_same((pygpu.to_gpu(host) ** -1).view("f4"), (host**-1).view("f4"))
