"""pygpu.special against SciPy, evaluated in float64."""

import pickle

import numpy as np
import pytest
import scipy.special
from common import LAYOUTS, assert_same, counting, laid_out, run_python, sample
from edges import assert_close

import pygpu
from pygpu import special

UFUNCS = [name for name in special.__all__ if isinstance(getattr(special, name), pygpu.ufunc)]
UNARY = [name for name in UFUNCS if getattr(special, name).nargs == 2]
EDGES = [0.0, -0.0, 1, -1, 2, -2, 0.5, np.inf, -np.inf, np.nan]

# CUDA's bounds reach 10 ulps, and SciPy's are alike. Where a function amplifies the rounding of an
# intermediate, as exp(-x * x) does, both sides err by more.
ULPS = dict.fromkeys(["erfc", "erfcx", "ndtr", "log_ndtr"], 1000) | dict.fromkeys(
    ["gamma", "rgamma"], 40
)
ULPS |= dict.fromkeys(["psi", "digamma"], 100)  # SciPy's reflection loses digits beside a pole
# Near their zeros these have an absolute error only, in float32 and float64. CUDA documents the
# figures for the Bessel functions.
ABSOLUTE = dict.fromkeys(["j0", "j1", "y0", "y1"], (2.2e-6, 5e-12))
ABSOLUTE |= dict.fromkeys(["gammaln", "psi", "digamma"], (4e-6, 8e-15))


@pytest.fixture(autouse=True)
def _quiet_numpy():
    with np.errstate(all="ignore"):
        yield


def check(calls):
    """Each call is a name, its host arguments, and a relative and an absolute tolerance."""
    uploads = {id(x): pygpu.to_gpu(x) for _, arguments, *_ in calls for x in arguments}
    results = [getattr(special, c[0])(*[uploads[id(x)] for x in c[1]]) for c in calls]
    failures = []
    for actual, (name, arguments, ulps, atol) in zip(results, calls, strict=True):
        dtype = arguments[0].dtype
        expected = getattr(scipy.special, name)(*[x.astype(float) for x in arguments]).astype(dtype)
        atol += 100 * float(np.finfo(dtype).tiny)  # SciPy gives up on subnormals
        try:
            assert_close(actual, expected, ulps, atol, signed_zeros=False, inputs=arguments)
        except AssertionError as error:
            failures.append(f"{name}: {error}")
    assert not failures, "\n".join(failures)


@pytest.mark.parametrize("dtype", ["f4", "f8"])
def test_functions_of_one_argument(dtype):
    small = np.geomspace(1e-30, 1, 60)
    ranges = [EDGES, small, -small, 1 - small, np.linspace(-1, 2, 101), 8 * sample(300, "f8")]
    x = np.concatenate([*ranges, np.linspace(2, 80, 100)]).astype(dtype)
    finite = np.where(np.isinf(x), np.nan, x)
    # At an infinity SciPy gives NaN for these, where their limit exists.
    limited = {"j0", "j1", "y0", "y1", "i0", "i1"}
    check(
        [
            (
                name,
                [finite if name in limited else x],
                ULPS.get(name, 20) if dtype == "f8" or name == "log_ndtr" else 12,
                ABSOLUTE.get(name, (0, 0))[dtype == "f8"],
            )
            for name in UNARY
        ]
    )


def test_far_tails():
    x = np.geomspace(1e2, 1e300, 50)
    calls = [(name, [x], 20, 0) for name in ("erfcx", "i0e", "i1e", "k0e", "k1e", "gammaln", "psi")]
    calls += [(name, [1 / x], 20, 0) for name in ("erfcinv", "ndtri", "k0", "k1", "logit")]
    check([*calls, ("log_ndtr", [-x], 20, 0), ("log_expit", [-x], 2, 0)])


@pytest.mark.parametrize("dtype", ["f4", "f8"])
def test_bessel_functions_of_any_order(dtype):
    rng = np.random.default_rng(0)
    large = np.geomspace(30, 400, 200) * rng.choice([-1, 1], 200)
    orders = [rng.uniform(-40, 60, 600), rng.integers(-20, 90, 300), large, rng.uniform(-1, 1, 100)]
    places = [rng.uniform(0.1, 90, 900), abs(large) * rng.uniform(0.8, 1.2, 200)]
    places += [np.geomspace(1e-30, 500, 100)]
    grid = np.meshgrid([0, 1, 2, -3, 0.5, 2.5], [0, 1.5, -1.5, -50, np.nan])
    v = np.concatenate([*orders, grid[0].ravel(), [np.nan]]).astype(dtype)
    x = np.concatenate([*places, grid[1].ravel(), [1]]).astype(dtype)
    # Each is the exponential of a number that may be in the hundreds, here and in SciPy.
    ulps = 2 if dtype == "f4" else 2e-12 / np.finfo(float).eps
    check(
        [(name, [v, x], ulps, 1e-14 * (name == "jv")) for name in ("jv", "iv", "ive", "kv", "kve")]
    )


def test_bessel_functions_far_out():
    v, x = np.array([0, 1e-3, 0.02, 0.9]), np.array([1e-300, 1e-180, 1e-163, 1e-200])
    check([("kv", [v, x], 2000, 0)])
    v, x = np.array([0, 2.5, 40, 1e5, 1e5]), np.array([1e8, 3e7, 1e6, 1e5, 1.001e5])
    check(
        [("jv", [v, x], 0, 1e-12), ("kve", [v[:3], x[:3]], 20, 0), ("ive", [v[:3], x[:3]], 20, 0)]
    )


@pytest.mark.parametrize("dtype", ["f4", "f8"])
def test_fresnel_integrals(dtype):
    x = np.concatenate([EDGES, np.linspace(-9, 9, 721), [1e-20, 1000.5, 1e30]]).astype(dtype)
    results = scipy.special.fresnel(pygpu.to_gpu(x))
    for actual, expected in zip(results, scipy.special.fresnel(x.astype(float)), strict=True):
        assert_same(actual, expected.astype(dtype), ulps=16)


@pytest.mark.parametrize("dtype", ["f4", "f8"])
def test_entropies(dtype):
    values = np.array([*EDGES, 1e-30, 0.3, 0.31, 7, 1e30], dtype)
    pair = [axis.ravel() for axis in np.meshgrid(values, values)]
    calls = [(name, pair, 6, 0) for name in ("xlogy", "xlog1py", "rel_entr")]
    moderate = [np.where(np.isfinite(x) & (abs(x) > 10), 3, x) for x in pair]
    check([*calls, ("kl_div", moderate, 20, np.finfo(dtype).eps)])


@pytest.mark.parametrize("dtype", ["f4", "f8"])
def test_beta_and_incomplete_gamma(dtype):
    values = np.array([1e-3, 0.1, 0.5, 1, 2.5, 9.5, 10, 31, 120], dtype)
    a, b = (axis.ravel() for axis in np.meshgrid(values, values))
    shapes = np.repeat(np.geomspace(1e-2, 1e9, 23), 7)
    near = [
        shapes.astype(dtype),
        abs(shapes + np.tile(range(-3, 4), 23) * shapes**0.5).astype(dtype),
    ]
    edges = [axis.ravel().astype(dtype) for axis in np.meshgrid(EDGES, EDGES)]
    ulps = 2 if dtype == "f4" else 2e-12 / np.finfo(float).eps
    calls = [(name, [a, b], ulps, 1e-15 * (name == "betaln")) for name in ("beta", "betaln")]
    calls += [("beta", [a - 3.25, b], ulps, 0)]
    for arguments in ([a, b], near, edges):
        calls += [(name, arguments, ulps, 0) for name in ("gammainc", "gammaincc")]
    check(calls)


@pytest.mark.parametrize("dtype", ["f4", "f8"])
def test_beta_at_poles_and_incomplete_gamma_of_small_shapes(dtype):
    values = np.array([*range(-6, 6), -2.5, -0.5, 0.5, 1.25, -np.inf], dtype)
    poles = [axis.ravel() for axis in np.meshgrid(values, values)]
    shapes = np.geomspace(1e-30, 1, 30)  # below, SciPy loses digits
    small = [x.ravel().astype(dtype) for x in np.meshgrid(shapes, [1e-30, 0.01, 0.99, 1.5, 9])]
    ulps = 2 if dtype == "f4" else 500
    calls = [("beta", poles, ulps, 0), ("betaln", poles, ulps, 4e-15)]
    check([*calls, ("gammaincc", small, ulps, 0), ("gammainc", small, ulps, 0)])
    assert special.gammainc(*small).max() <= 1


@pytest.mark.parametrize(
    ("name", "arguments", "expected"),
    [
        ("gammaincc", (1e-100, 0.01), 1e-100 * scipy.special.exp1(0.01)),
        ("beta", (-1e12 + 0.5, 2.0), 1 / (-1e12 + 0.5) / (-1e12 + 1.5)),
        ("betaln", (1e308, 1e308), -1e308 * np.log(4)),
        ("kl_div", (1.0, 1 + 2.0**-30), 2.0**-61 - 2.0**-90 / 3),
        ("exprel", (712.0,), np.exp(356) / 712 * np.exp(356)),
        ("psi", (1.4616321449683622,), -9.241265521729427e-17),
        ("psi", (-0.5040830082644554,), 7.289763902976895e-17),
    ],
)
def test_where_the_plain_formula_cancels_or_overflows(name, arguments, expected):
    assert_same(getattr(special, name)(*map(pygpu.asarray, arguments)), expected, ulps=100)


def test_log_beta_of_very_unequal_arguments():
    x = np.geomspace(1e3, 1e18, 16)
    assert_same(special.betaln(pygpu.to_gpu(x), 2), -np.log(x) - np.log1p(x), ulps=8)


def test_dtypes_and_keywords():
    x = sample(4, "f4")
    a = pygpu.to_gpu(x)
    assert [special.erf(pygpu.empty(0, code)).dtype for code in "?bqefd"] == list("ddddfd")
    assert_same(special.exp2(pygpu.asarray([20], "i1")), [2.0**20])
    assert special.log1p(a * 1j).dtype == np.complex64
    assert special.xlogy(2.0, a).dtype == np.float32
    assert special.erf(a, dtype="f8").dtype == np.float64
    out = pygpu.zeros(4, "f4")
    assert special.erf(a, out=out, where=a > 0) is out
    assert_same(out, np.where(x > 0, scipy.special.erf(x), 0), ulps=4)
    for call in (lambda: special.erf(a * 1j), lambda: special.erf(a, out=pygpu.empty(4, int))):
        with pytest.raises(TypeError, match="erf"):
            call()
    assert pickle.loads(pickle.dumps(special.erf)) is special.erf


def test_scipy_ufuncs_stay_on_the_device_and_fuse():
    x = abs(sample(5, "f8"))
    a = pygpu.to_gpu(x)
    with counting() as grown:
        result = scipy.special.erf(a) + scipy.special.digamma(a + 2) * scipy.special.log1p(a)
    assert grown.launches == 1
    assert_same(result, scipy.special.erf(x) + scipy.special.psi(x + 2) * np.log1p(x), ulps=20)
    with pytest.raises(TypeError, match=r"struve.*get\(\)"):
        scipy.special.struve(1, a)


def test_scipy_is_not_imported():
    assert run_python("import sys, pygpu.special; sys.exit('scipy' in sys.modules)").returncode == 0


@pytest.mark.parametrize("axis", [None, 0, -1])
def test_softmax_and_logsumexp(axis):
    x = 300 * sample((4, 6), "f8") + 1000
    x[1, 2] = -np.inf
    a, names = pygpu.to_gpu(x), ["softmax", "log_softmax", "logsumexp"]
    for name, actual in [(name, getattr(special, name)(a, axis)) for name in names]:
        assert_same(actual, getattr(scipy.special, name)(x, axis), ulps=8, atol=1e-15)


@pytest.mark.parametrize("layout", [LAYOUTS[1], LAYOUTS[-1]])
def test_logsumexp_with_weights_and_special_values(layout):
    x = np.array([[1, 2, 3], [-np.inf] * 3, [np.inf, 0, 1], [np.nan, 0, 1], [0, 1, 900]])
    b = np.array([1, -2.0, 0])
    options = {"axis": 1, "b": b, "keepdims": True, "return_sign": True}
    results = special.logsumexp(laid_out(x, layout), **options)
    for actual, expected in zip(results, scipy.special.logsumexp(x, **options), strict=True):
        assert_same(actual, expected, ulps=8)


def test_small_terms_survive_beside_the_largest():
    x, tiny = pygpu.asarray([0, -40.0, -np.inf]), np.exp(-40)
    assert_same(special.logsumexp(x), tiny, ulps=4)
    assert_same(special.log_softmax(x), [-tiny, -40, -np.inf], ulps=4)
    size, sign = special.logsumexp(x, b=[-1.0, 3, 1], return_sign=True)
    assert_same(size, -3 * tiny, ulps=4)
    assert_same(sign, -1.0)
    assert_same(special.logsumexp(x, b=[-1.0, 3, 1]), np.nan)


def test_empty_and_0d():
    assert_same(special.logsumexp(pygpu.empty((2, 0)), 1), np.full(2, -np.inf))
    assert_same(special.logsumexp(2), np.float64(2))
    assert_same(special.softplus(800.0), np.float64(800))
    assert_same(special.gamma(pygpu.empty((0, 3))), np.empty((0, 3)))
