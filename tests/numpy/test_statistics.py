"""Each expression runs on NumPy arrays and, through NumPy's dispatch, on device arrays."""

import warnings

import numpy as np
import oracle
import pytest
from common import DTYPES, LAYOUTS, assert_same, counting, laid_out, needs_numpy, sample

import pygpu

nan, inf = np.nan, np.inf


def with_holes(a):
    a = a.copy()
    a.flat[::7] = nan
    a[1] = nan
    return a


HOST = {
    "x": sample((6, 10), "f8"),
    "h": with_holes(sample((6, 10), "f8")),
    "t": sample((3, 4, 5), "f8", seed=1),
    "v": sample(60, "f8", seed=2),
    "w": abs(sample(10, "f8", seed=3)),
    "f": sample(60, "f4"),
    "z": sample((6, 10), "c16"),
    "i": sample((6, 10), "u1").astype("i8") % 7,
    "k": sample(60, "u1", seed=1).astype("i8") % 10,
    "m": sample((6, 10), bool),
    "s": np.array([nan, 0.0, -0.0, inf, 1, -inf, -nan, 0.0, 1, -2]),
    "e": np.empty((0, 3)),
    "o": np.array(2.5),
}


def outcome(expression, arrays):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", RuntimeWarning)
        return eval(expression, {"np": np, "nan": nan, "inf": inf, **arrays})


def compare(actual, expected):
    if isinstance(expected, tuple | list):
        for pair in zip(actual, expected, strict=True):
            compare(*pair)
    elif isinstance(expected, bool):
        assert actual is expected
    else:
        dtype = np.asarray(expected).dtype
        atol = 16 * np.finfo(dtype).eps if dtype.kind in "fc" else 0
        assert_same(actual, expected, ulps=16, atol=atol)


def check(expression, layout="c"):
    used = set(compile(expression, "", "eval").co_names) & set(HOST)
    expected = outcome(expression, {name: HOST[name].copy() for name in used})
    compare(outcome(expression, {name: laid_out(HOST[name], layout) for name in used}), expected)


@oracle.lines("""
    t.sum((0, 2)), t.sum((0, 2), keepdims=True), t.max((2, 0)), t.mean((0, -1)), t.prod(())
    x.sum(0, "f4").dtype == "f4", i.sum(0, "i1"), i.mean(0), m.sum(0), m.any(0), m.all(0)
    x.sum(1, initial=3, where=m), x.max(1, initial=0, where=m), x.mean(1, where=m)
    x.any(1, where=m)
    i.sum(1, out=w[:6]), x.min(1, initial=-1), x.prod(1, initial=2), m.all(1, where=m)
    h.max(1), h.min(1), h.argmax(1), h.argmin(1), h.sum(1), i.argmax(1), i.argmin(1, keepdims=True)
    e.sum(), e.prod(0), e.any(0), e.all(0), e.mean(0), e.max(1), e.max(0, initial=1), o.sum()
    o.argmax()
    x.var(), x.std(ddof=1), x.var(0), np.std(t, (0, 2), keepdims=True), o.var(), e.var(0)
    s[3:5].var()
    z.var(1), i.std(1), h.var(1), np.var(x, 1, correction=10), x.var(1, out=w[:6])
    x.var(1, where=m), np.std(x, 1, mean=x.mean(1, keepdims=True))
    np.nansum(h, 1), np.nanprod(h, 1), np.nanmean(h, 1), np.nanmax(h, 1), np.nanmin(h, 1)
    np.nanvar(h, 1), np.nanstd(h, 1, ddof=9), np.nanmean(i, 1), np.nanmax(i, 1)
    np.nanargmax(h, 0), np.nanargmin(h, 0), np.count_nonzero(i, 0), np.ptp(x, 0)
    np.average(x, 1, w, True), np.average(i, 1, returned=True), np.average(x, (1, 0), abs(x.T))
    np.cov(x), np.cov(x, w, bias=True), np.cov(v), np.cov(x, fweights=k[:10], aweights=w)
    np.corrcoef(x, rowvar=False), np.corrcoef(z), np.corrcoef(v, v * v)
    np.allclose(x, x + 1e-9), np.allclose(h, h), np.array_equal(h, h, True), np.array_equal(x, v)
    np.array_equiv(w, w[None]), np.array_equiv(w, v), np.array_equal(w, [[1], []])
    x.cumsum(), x.cumprod(1), m.cumsum(1), np.nancumsum(h, 1), np.nancumprod(h, 1), e.cumsum(0)
    o.cumsum()
    np.cumulative_sum(x, axis=1, include_initial=True) # NumPy 2.1
    np.cumulative_prod(w, include_initial=True) # NumPy 2.1
    z.cumsum(1), i.cumsum(1, "i1"), i.cumsum(1, out=x)
    np.cumulative_sum(e, axis=0, include_initial=True) # NumPy 2.1
    np.diff(x, 2), np.diff(m), np.diff(x, 1, 0, 0, x[:2]), np.diff(e), np.ediff1d(w, [1, 2], 3)
    np.gradient(x), np.gradient(i, 0.5, axis=1, edge_order=2)
    np.gradient(x, np.arange(10) ** 2, axis=1, edge_order=2)
    np.gradient(w, k[:10].cumsum() + np.arange(10))
    np.trapezoid(x, w), np.trapezoid(x, dx=2, axis=0), np.trapezoid(x, x)
    np.convolve(v, w), np.convolve(w, v, "same"), np.convolve(v, w, "valid"), np.convolve(k, k)
    np.convolve(w, s[3:5])
    np.correlate(v, v), np.correlate(w, v, "same"), np.correlate(v, w, "same")
    np.correlate(w[:3], v, "same")
    np.correlate(z[0], z[1, :4], "full"), np.correlate(z[1, :4], z[0], "full")
    np.convolve(m[0], m[1])
    i.nonzero(), np.argwhere(m), np.argwhere(o), np.argwhere(e), np.extract(m, x)
    x.compress([1, 0, 1], 1)
    np.sort(t, 1), np.sort(t, None), np.argsort(i, 0, stable=True), np.sort(e), np.argsort(o)
    np.sort_complex(w)
    np.lexsort(i), np.lexsort((x, i), 0), (x.sort(0), x)[1], np.partition(v, 7)[7:8]
    v.argpartition(-1)[-1:]
    np.sort(s).searchsorted(s), np.searchsorted(np.sort(s), s, "right")
    np.searchsorted(w, 1, sorter=w.argsort())
    np.sort(z[0]).searchsorted(z), np.searchsorted(e[:, 0], w), np.digitize(i, [1, 3, 5])
    np.digitize(i, [5, 3], True)
    np.interp(v, np.sort(w), x[0]), np.interp(s, [0, 1], [2, 3], -1, 9)
    np.interp(v, w, z[0], period=1.5)
    np.interp(s, [0, 1, 2], [inf, inf, 0]), np.interp(o, [1], [2])
    np.unique(i, True, True, True), np.unique(s, True, True, True), np.unique_all(s)[1:]
    np.unique(e, True, True, True)
    np.unique(i[:, :2] // 3, True, True, True, 0) # NumPy 2.0.1
    np.unique(i // 6, axis=1), np.unique(e, axis=1)
    np.unique(o)
    np.isin(i, [1, 5]), np.isin(s, s, invert=True), np.isin(i, [])
    np.isin(i - 3, np.uint64([1, 2**64 - 1]))
    np.intersect1d(i, k), np.intersect1d(i, k, return_indices=True), np.union1d(i, k)
    np.setdiff1d(k, i), np.setxor1d(i, k)
    np.median(x), np.median(t, (0, 1), keepdims=True), np.median(i, 1), np.median(h, 1)
    np.nanmedian(h, 1)
    np.median(e, 0), np.median(o), np.median(f), np.median(s[3:4]), np.nanquantile(e, 0.5, 0)
    np.quantile(x, [[0, 0.3], [0.5, 1]], 1), np.percentile(i, 35)
    np.quantile(h, 0.2, 1, keepdims=True)
    np.percentile(f, 30), np.quantile(i, 1), np.nanpercentile(h, [10, 50], 1)
    np.nanquantile(h, 0.4, 1, method="hazen")
    np.quantile(x, [0, 0.3, 1], 1, method="inverted_cdf", weights=w)
    np.bincount(k), np.bincount(k, v, 12), np.bincount(k[:0], minlength=2), np.bincount(k * 2000)
    np.bincount(m[0])
    np.histogram(v), np.histogram(f, 7, (-1, 1)), np.histogram(s, [-1, 0, 0.5, 1])
    np.histogram(k, 9), np.histogram(e)
    np.histogram(v, 5, None, True, v * v), np.histogram(x, weights=z), np.histogram(x, weights=i)
    np.histogram(o)
    np.histogram2d(v, f, (3, 4)), np.histogramdd(x.T[:, :3], 2, weights=w, density=True)
    np.histogram2d(v, k, [-1, 0, 1]), np.histogramdd((v, k), [2, [0, 4, 9]], [(0, 1), None])
    np.add.reduce(x), np.maximum.reduce(t, None), np.logical_xor.reduce(i)
    np.bitwise_and.reduce(i, 0, where=m)
    np.subtract.reduce(x, 1), np.divide.reduce(x, initial=2), np.hypot.reduce(t, (0, 2))
    np.gcd.reduce(i - 9, 1, keepdims=True)
    np.logaddexp.reduce(e), np.add.reduce(o), np.multiply.reduce(x, initial=2, out=w)
    np.logical_and.reduce(e)
    np.maximum.accumulate(h, 1), np.subtract.accumulate(x), np.logical_or.accumulate(i)
    np.divide.accumulate(i + 1)
    np.add.reduceat(v, [0, 4, 4, 50, 9]), np.subtract.reduceat(i, [1, 5], 1)
    np.multiply.outer(w, i)
    (np.add.at(w, k, v), w)[1], (np.subtract.at(i, (k % 6, k), 2), i)[1]
    (np.maximum.at(x, k[:6] % 6, h), x)[1]
    (np.add.at(z, k % 6, 1j), z)[1], (np.multiply.at(z, [1, 1], z[1]), z)[1]
    (np.negative.at(w, k), w)[1]
    (np.add.at(i, [0, 0], 0.6), i)[1], (np.arctan2.at(w, k, v), w)[1], (np.add.at(x, m, 1), x)[1]
    (np.add.at(v, [], 1), v)[1]
""")
def test_like_numpy(code):
    check(code)


@oracle.lines("""
    e.max(0)
    e.argmin()
    x.sum(2)
    x.sum((0, 0))
    x.max(where=m)
    x.sum(0, out=v)
    x.cumsum(2)
    np.cumulative_sum(x)
    np.nanargmax(h, 1)
    np.average(x, weights=w)
    np.average(w, weights=w * 0)
    np.diff(o)
    np.gradient(w[:1])
    np.convolve(w, [])
    np.sort(o)
    np.sort(x, kind="best")
    np.partition(v, 60)
    np.lexsort((v, w))
    np.searchsorted(x, 1)
    np.digitize(v, [0, 2, 1])
    np.interp(v, w, v)
    np.compress([1] * 11, w)
    np.quantile(v, 1.5)
    np.quantile(v, nan)
    np.quantile(z, 0.5)
    np.quantile(v, 0.5, method="best")
    np.bincount(k - 1)
    np.bincount(v)
    np.histogram(s)
    np.histogram(v, 0)
    np.histogram(v, [1, 0])
    np.subtract.reduce(x, None)
    np.sin.reduce(x)
    np.bitwise_or.reduce(x)
    np.power.accumulate(k - 5)
    np.add.reduceat(v, [60])
    np.add.at(w, [10], 1)
    np.add.at(w, [1, 2], v)
""")
def test_raises_like_numpy(code):
    with pytest.raises(Exception) as expected:
        outcome(code, {name: a.copy() for name, a in HOST.items()})
    builtin = next(kind for kind in expected.type.__mro__ if kind.__module__ == "builtins")
    with pytest.raises(builtin):
        outcome(code, {name: pygpu.to_gpu(a) for name, a in HOST.items()})


@pytest.mark.parametrize("layout", LAYOUTS[1:])
def test_layouts(layout):
    check("x.cumsum(1), np.sort(x), np.extract(m, x), x.var(1), np.histogram(x)", layout)
    check("np.convolve(v, w), np.sort(w).searchsorted(x), (np.add.at(w, k, v), w)[1]", layout)


@pytest.mark.parametrize("dtype", DTYPES, ids=str)
def test_order_of_every_dtype(dtype):
    a = sample(200, dtype)
    if dtype.kind in "fc":
        parts = a.view(a.real.dtype)
        parts[::2] = np.random.default_rng(0).choice(HOST["s"], len(parts) // 2)
        parts[1::6] = nan
    assert_same(pygpu.argsort(a), np.argsort(a, stable=True))
    assert pygpu.sort(a).tobytes() == np.sort(a, stable=True).tobytes()


@pytest.mark.parametrize("size", [10, 5000])
@pytest.mark.parametrize("dtype", ["i1", "f8"])
def test_descending_is_stable_with_nans_last(size, dtype):
    a = np.resize(HOST["s"], size) if dtype == "f8" else sample(size, dtype)
    assert_same(pygpu.argsort(a, descending=True), np.argsort(-a.astype(float), stable=True))


def test_structs_sort_by_field():
    a = np.zeros(10, [("count", "i8"), ("mass", "f8")])
    a["count"], a["mass"] = HOST["i"][0], HOST["w"]
    assert_same(pygpu.sort(a), np.sort(a))
    assert_same(pygpu.argsort(a, order="mass"), np.argsort(a, order="mass"))


@pytest.mark.parametrize("dtype", ["?", "i1", "f2", "f4"])
def test_updates_of_narrow_elements(dtype):
    host, places, values = np.zeros(10, dtype), HOST["k"], (HOST["i"].ravel() % 3).astype(dtype)
    a = pygpu.to_gpu(host)
    pygpu.add.at(a[1:], places[places < 9], values[places < 9])
    np.add.at(host[1:], places[places < 9], values[places < 9])
    assert_same(a, host)


@pytest.mark.parametrize(
    "method",
    [
        "inverted_cdf",
        "averaged_inverted_cdf",
        pytest.param("closest_observation", marks=needs_numpy("2.0.1")),
        "interpolated_inverted_cdf",
        "hazen",
        "weibull",
        "linear",
        "median_unbiased",
        "normal_unbiased",
        "lower",
        "higher",
        "midpoint",
        "nearest",
    ],
)
def test_quantile_methods(method):
    check(f"np.quantile(x, np.arange(21) / 20, 1, method={method!r}),")


@pytest.mark.parametrize(
    "rule", ["auto", "doane", "fd", "rice", "scott", "sqrt", "stone", "sturges"]
)
def test_rules_for_bins(rule):
    check(f"np.histogram_bin_edges(v, {rule!r}),")


@pytest.mark.parametrize("axis", [None, 0])
def test_single_precision_sums_are_as_accurate_as_pairwise_ones(axis):
    a = np.full((200_000, 2), 0.1, "f4")
    assert_same(pygpu.sum(a, axis), a.sum(axis, "f8").astype("f4"), ulps=4)


def test_only_results_of_unknown_size_wait():
    a = pygpu.to_gpu(HOST["h"])
    with counting() as growth:
        results = a.var(1), a.cumsum(), pygpu.sort(a), pygpu.nanmedian(a, 1), pygpu.diff(a)
    assert growth.downloads == 0
    assert all(isinstance(result, pygpu.GPUArray) for result in results)


@pytest.mark.gpu
def test_contended_bins():
    x, k = sample(2**22, "f4"), sample(2**22, "u1").astype("i8") % 5
    compare(pygpu.histogram(x, 100), np.histogram(x, 100))
    compare(pygpu.bincount(k * 9000, k), np.bincount(k * 9000, k))
    for dtype in ("i2", "i8", "f8"):
        a = pygpu.zeros(5, dtype)
        pygpu.add.at(a, k[:100_000], 1)
        assert_same(a, np.bincount(k[:100_000]).astype(dtype))


@oracle.lines("""
xp.sum(z[:1]), xp.sum(z), xp.sum(z[:, None], 1), xp.sum(z[:0]), xp.mean(z[:1])
xp.sum(z, initial=-0.0), xp.sum(z[:1], initial=-0.0), xp.sum(z[:0], initial=-0.0)
xp.sum(-z, initial=-0.0), xp.sum(-z, initial=-0.0, where=z > 0), xp.sum(z - 1, initial=-0.0)
xp.sum(z, initial=0.0), xp.sum(z.astype("f2"), initial=-0.0), xp.sum(z, initial=z[0])
xp.sum(-xp.zeros(70001), initial=-0.0), xp.sum(-xp.zeros((70001, 3)), 0, initial=-0.0)
(s := xp.sum(-xp.zeros(3, "F"), initial=-0j)).real, s.imag
(s := xp.sum(-xp.zeros(3, "D"), initial=complex(0.0, -0.0), where=z > 0)).real, s.imag
""")
def test_the_sign_of_a_sum_of_zeros(code):
    oracle.check(f"sums = {code}; sums, [xp.signbit(x) for x in sums]", {"z": -np.zeros(3)})


@oracle.lines("""
xp.nanmean(x, dtype=int)  # fails
xp.nanstd(x, dtype=int)  # fails
xp.nanvar(x, out=xp.zeros((), int))  # fails
""")
def test_skipping_nan_takes_a_result_that_can_be_nan(code):
    oracle.check(code, {"x": np.ones(3)})


@oracle.lines("""
xp.sum(o, 0), xp.max(o, -1), xp.sum(o, np.int64(0)), xp.argmax(o, np.int8(0)), o.squeeze(0)
xp.mean(o, 0)  # fails
xp.sum(o, 1)  # fails
""")
def test_an_axis_of_a_0d_array(code):
    oracle.check(code, {"o": np.array(2.5)})


@oracle.lines("""
xp.sum(x, initial=2.7, out=xp.zeros((), int))
xp.prod(x, initial=2.5, out=xp.zeros((), int))
xp.prod(xp.stack([x, x]), 0, initial=2.5, out=xp.zeros(3, int))
xp.sum(x, initial=2.7, out=[])  # fails
""")
def test_initial_takes_the_type_of_out(code):
    oracle.check(code, {"x": np.array([1.5, 2.5, 3.5])})


@oracle.lines("""
xp.gradient(n, np.arange(5.0)), xp.gradient(n, np.arange(5) * 3, edge_order=2), xp.gradient(n, u)
xp.gradient(p, u), xp.gradient(p, u, edge_order=2)
xp.gradient(u, u > 2)  # fails
xp.correlate(u, 2)  # fails
xp.convolve(u, u, None)  # fails
xp.quantile(p, [0, 0.25, 0.5, 0.9]), xp.quantile(p, np.int64(1)), xp.percentile(p, 100)
xp.quantile(p, [0.2, 0.4, 0.5], method="averaged_inverted_cdf")
xp.median(u[1:], out=xp.zeros((), int)), xp.nanquantile(n, 0.3, out=xp.zeros((), int))
xp.quantile(u, 0.3, out=xp.zeros((), int))  # fails
xp.nanargmax(n, out=xp.zeros(()))  # fails
xp.var(u, dtype=int), xp.std(u, dtype=int), xp.mean(u, dtype=int, where=u > 1)
xp.var(u.astype("f4"), mean=xp.mean(u))
xp.std(u[None], 1, int)  # fails
xp.var(u, None, u)  # fails
xp.cumsum(u, None, u)  # fails
xp.histogram(u, []), xp.histogram(u, [1])
xp.subtract.reduce(xp.stack([u, n]), 1, initial=1, where=u != 4.75)
""")
def test_edges_like_numpy(code):
    arrays = {"n": [0, 1, nan, 3, 4], "p": [1, inf, 2, inf, inf], "u": [1, 2.5, 4.75, 7, 11.5]}
    with np.errstate(invalid="ignore"):
        oracle.check(code, {name: np.array(a) for name, a in arrays.items()}, ulps=8)


def test_compress_into_integers():
    assert_same(pygpu.compress([1, 0, 1], [1.5, 2, -3.5], out=pygpu.zeros(2, int)), [1, -3])


@pytest.mark.filterwarnings("ignore::numpy.exceptions.ComplexWarning")
def test_a_real_dtype_takes_deviations_from_the_real_mean():
    check("z.var(1, float), z.std(1, float)")


@pytest.mark.parametrize("name", ["average", "bincount"])
def test_weights_from_the_host_are_uploaded_once(name):
    values, weights = np.arange(10) % 3, HOST["w"]
    own = pygpu.to_gpu(values)
    with counting() as used:
        result = getattr(pygpu, name)(own, weights=weights)
    assert used.uploads == 1
    assert_same(result, getattr(np, name)(values, weights=weights), ulps=4)
