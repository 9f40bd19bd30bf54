"""The corners of NumPy's namespace, and the names that come from CuPy."""
# ruff: noqa: E501

import pickle

import numpy as np
import pytest
from common import assert_same, counting, needs_numpy
from oracle import assert_same_result, check, lines

import pygpu

ARRAYS = {
    "v": np.array([3, -1, 4, 1.5]),
    "i": np.array([2, 0, 1, 2]),
    "m": np.arange(12.0).reshape(3, 4),
    "u": np.array([0, 200, 255, 7, 7, 1], "u1"),
}


@lines("""
    xp.vectorize(lambda x: x if x > 0 else 0.0)(v), xp.vectorize(divmod)(i, 2), xp.vectorize(otypes='f')(abs)(v)
    xp.vectorize(xp.max, signature='(n)->()')(m), xp.vectorize(lambda p, x: p[0] * x, excluded=['p'])(p=v, x=i)
    xp.emath.sqrt(v), xp.emath.sqrt(i), np.emath.log(v), xp.emath.log2(i + 1), xp.emath.log10(v), xp.emath.logn(2, v)
    xp.emath.arccos(v), xp.emath.arcsin(v / 4), xp.emath.arctanh(v / 5), xp.lib.scimath.power(v, 0.5), xp.emath.power(i + 1, -1)
    p = xp.poly1d(v); p(v), p(2), p.order, len(p), p[0], p[9], list(p), str(p), repr(p), p == p, p != -p
    p = xp.poly1d(v); [q.c for q in (p * p, p + 1, 1 - p, 2 * p, p / 2, +p, 2 / (p + 1), p**2, p(p), *(p / xp.poly1d([1, 1])))]
    p = xp.poly1d(v); p.deriv().c, p.integ(2, k=1).c, xp.polyder(p).c, xp.polyval(p, v), xp.array(p)
    p = xp.poly1d(v[:2], True); p[4] = 2; p.c, xp.poly1d([0, 0]).c, xp.sort(xp.poly1d([0, 1, -3, 2]).r).round(9)
    xp.poly1d(m) # fails
    xp.poly1d(v) ** -1 # fails
    u.view('>u2').tolist(), u.view('>u2, <u2, u1, u1').tolist(), v.byteswap().view('>f8').tolist(), m.view(type=xp.ndarray)
    u.flags['WRITEABLE'] = False; u.flags.behaved, v.flags.carray, m.T.flags.farray, v.flags == i.flags
    elements = m.flat; next(elements); elements.index, elements.coords, m.flat == m.flat, m.flat != 1
    xp.sum(a=v), m.max(0, np.zeros(4)).tolist(), xp.clip(v, a_min=0, a_max=3), (i % 2).choose(v, i)
    xp.array_equal(['a'], ['a']), xp.array_equiv(['a'], 'a'), xp.array_equal(v, None), xp.fromstring('1 2', sep=' ')
    xp.loadtxt(['a b'], str).tolist(), xp.genfromtxt(['a,b', '1,2'], delimiter=',', names=True)['b']
    xp.triu_indices(4, 1), xp.tril_indices(3, -1, 5), xp.triu_indices(3, -5), xp.tril_indices(0), xp.triu_indices(4, 9, 2)
    xp.min_scalar_type(i[0]), xp.min_scalar_type(v), xp.min_scalar_type(-300), xp.array(u.view('u2, i4').byteswap().tolist())
    xp.diff(v, 0), xp.ediff1d(m), xp.cumulative_sum(v), xp.cumulative_prod(m, axis=1), v.conjugate(), xp.lexsort((1, 2)) # NumPy 2.1
    tuple(xp.unique_counts(i)), tuple(xp.unique_inverse(i)), xp.sort(xp.unique_values(i)), xp.corrcoef(v), xp.cov(m[:0])
    xp.put_along_axis(m, i[:2], v[:2], None); v.partition(1); xp.insert(i, i > 1, 9), xp.shares_memory(v, [1]) # NumPy 2.2
    host = np.zeros(4); xp.copyto(host, v, where=i > 0); host.tolist()
    xp.add.at(u, i, i * 100); xp.maximum.at(u, [4], i[:1] * 9); xp.histogram(i[:2], 'doane'), xp.histogram(v[:1], 'fd')
    xp.nanquantile(xp.where(v > 0, v, np.nan), 0.5, weights=i, method='inverted_cdf')
    xp.isin(i, v), xp.isin(u, [7, -1, 300], invert=True), xp.isin(u, range(7, 230, 2)), xp.isin(u, np.arange(-99, 8))
    xp.isin(xp.array([2**63 - 1, -1]), np.array([2**63, 2**64 - 1], 'u8')), xp.isin(v * np.nan, v * np.nan)
    xp.gradient(m.T, 0.5), xp.gradient(m.astype('f4'), np.float64(0.1), v[0]), xp.gradient(v[:2] * 1j), xp.gradient(m.T)[0].strides
    h = np.zeros(4); np.add.at(h, i, v); np.put(h, i[:1], 5); np.putmask(h, i == 0, v); h.tolist()
    h = np.zeros((2, 2), '>f8').T; np.place(h, i > 1, v); xp.fill_diagonal(h[::-1], v); xp.put_along_axis(h, i[None, 1:3], 9, 0); h.tolist()
    h = np.array([np.nan]); xp.nan_to_num(h, copy=False); v.put(indices=[0], values=1); h.tolist()
    s = xp.zeros(4, [('k', 'i8'), ('x', 'f8', 2)]); s['k'] = v; s['x'][:, 1] = v[::-1]; xp.sort(s)['x'], next(iter(s[0]))
    xp.nanvar(v[None], 0), xp.nanstd(v[:1]), xp.random.Generator(xp.random.Philox(i[0])).random(2)
    xp.isin(v, [None, 3, 2**70]), xp.isin(['a', 3], i), xp.isin([None, 2], i, invert=True), xp.isin(v, {3}), xp.isin(['a'], ['a'])
    xp.nan_to_num(v[0, ...], False), xp.round(u, -1, np.zeros(6)).tolist(), xp.isclose(v, 3, atol=(1.5,))
    y = xp.asarray([complex(np.inf, 1), 2j]); xp.vander(y, 2), xp.interp(v, [0, 2], y), xp.interp(v, [0, 2], y, 1, 3j)
    xp.indices((2, 1), None, True), xp.ogrid[3:0, :2], xp.trim_zeros([0, 1, 0]), xp.logspace(np.float32(0), 0, 2, base=v[0])
    xp.partition(v, [0, 1, 2], descending=True), xp.argpartition(v, [0, 1, 2], descending=True) # NumPy 2.6
    np.top_k(v, 2), xp.top_k(m, 2, axis=0, mode='smallest'), np.minmax(m, 1), xp.minmax(v, initial=(-9, 0)) # NumPy 2.6
    xp.linspace(0, 1, axis=None) # fails
    xp.pad(i, 1, constant_values=np.nan) # fails
    xp.split(v, 2.5) # fails
    from fractions import Fraction; v == Fraction(3, 2), i != Fraction(1, 3), Fraction(3) in v, None in v, v == {3}, v != object()
    import array, collections; v == array.array('d', [3, 0, 0, 0]), i != collections.deque([2, 0, 0, 0]), v[0] == None
    xp.array_equal(v, np.array([3, -1, 4, 1.5], object)), xp.array_equal(v, [3, None, 4, 1.5]), xp.array_equiv(v[:0], None)
    xp.put([1], 0, 0) # fails
    m.fill(v) # fails
    v[v > 0] = [[1, 2, 3]]; v # fails
    v.sum(where=i) # fails
    v.var(where=i) # fails
""")
def test_like_numpy(code):
    check(code, ARRAYS, ulps=8)


def test_the_extremes():
    v = pygpu.asarray([3, np.nan, -1, 4])
    assert_same_result(pygpu.top_k(v, 2), (np.array([4.0, 3]), np.array([3, 0])))
    assert_same_result(pygpu.top_k(v, 1, mode="smallest"), (np.array([-1.0]), np.array([2])))
    assert_same(pygpu.partition(v, 0, descending=True)[0], 4.0)
    with pytest.raises(ValueError, match="5"):
        pygpu.top_k(v, 5)
    m = pygpu.asarray(ARRAYS["m"])
    with counting() as growth:
        extremes = pygpu.minmax(m, 1)
    assert growth.launches == 1
    assert_same_result(extremes, (ARRAYS["m"].min(1), ARRAYS["m"].max(1)))


def test_triangle_indices_need_no_wait():
    with counting() as growth:
        pygpu.triu_indices(5, 1)
    assert growth.downloads == 0


def test_a_range_is_the_coordinates_of_one_axis():
    square = np.arange(9.0).reshape(3, 3) ** 2
    assert_same(pygpu.gradient(square, range(3), axis=0), np.gradient(square, range(3), axis=0))
    for xp in np, pygpu:
        with pytest.raises(TypeError):
            xp.gradient(square, range(3))


def test_a_gradient_fuses_with_its_use():
    image = pygpu.asarray(ARRAYS["m"])
    with counting() as growth:
        steepness = pygpu.hypot(*pygpu.gradient(image))
    assert growth.launches == 1
    assert_same(steepness, np.hypot(*np.gradient(ARRAYS["m"])), ulps=2)


def test_padding_by_axis():
    assert_same(pygpu.pad([[1]], {-1: (0, 1)}), [[1, 0]])


def test_a_view_in_the_other_byte_order_takes_no_write():
    with pytest.raises(ValueError, match="read-only"):
        pygpu.empty(2).view(">f8")[0] = 1


def test_older_names():
    assert_same(pygpu.in1d([[1, 2]], [2], invert=True), [True, False])
    assert_same(pygpu.row_stack([[1], [2]]), [[1], [2]])
    assert_same(pygpu.trapz([1, 3]), 2.0)


def test_files_that_stay_on_the_host(tmp_path):
    path = tmp_path / "a.npy"
    pygpu.save(path, pygpu.zeros(2))
    mapped = pygpu.load(path, mmap_mode="r+")
    mapped[0] = 1
    del mapped
    assert_same(pygpu.load(path), [1.0, 0.0])
    pygpu.savez_compressed(tmp_path / "b", pygpu.ones(1), b=pygpu.zeros(1))
    with pygpu.load(tmp_path / "b.npz") as archive:
        assert (archive["arr_0"], archive["b"]) == (1, 0)
    pygpu.save(path, {"steps": 3})
    assert pygpu.load(path, allow_pickle=True).item() == {"steps": 3}


def test_dumps_are_numpys(tmp_path):
    a = pygpu.asarray([1, 2])
    a.dump(tmp_path / "a")
    for dumped in (a.dumps(), (tmp_path / "a").read_bytes()):
        np.testing.assert_array_equal(pickle.loads(dumped), np.array([1, 2]), strict=True)


def test_assertions_take_device_arrays():
    v = pygpu.asarray(ARRAYS["v"])
    pygpu.testing.assert_equal({"all": [v], "sum": v.sum()}, {"all": [ARRAYS["v"]], "sum": 7.5})
    with pygpu.testing.assert_raises(AssertionError):
        pygpu.testing.assert_almost_equal(v, v + 1)


@needs_numpy("2.1")
def test_the_inspection_api_names_numpys_dtypes():
    own, theirs = pygpu.__array_namespace_info__(), np.__array_namespace_info__()
    assert own.default_dtypes() == theirs.default_dtypes()
    for kind in None, "bool", "integral", "numeric", ("unsigned integer", "complex floating"):
        assert own.dtypes(kind=kind) == theirs.dtypes(kind=kind)
    with pytest.raises(ValueError, match="kind"):
        own.dtypes(kind="other")


def test_annotations():
    assert pygpu.typing.NDArray[pygpu.float32].__origin__ is pygpu.ndarray


def test_cupys_names():
    assert pygpu.get_array_module(1, pygpu.empty(1)) is pygpu
    assert pygpu.get_array_module(ARRAYS["v"]) is np
    assert pygpu.fuse(abs) is pygpu.fuse(kernel_name="name")(abs) is abs
    for draw in ("rand", "randn", "random_sample", "normal", "uniform"):
        assert getattr(pygpu.random, draw)(dtype="f4").dtype == "f4"


@pytest.mark.parametrize(("name", "cure"), [("ma", "nanmean"), ("rec", "get"), ("cuda", "cupy")])
def test_a_missing_name_says_what_to_use(name, cure):
    with pytest.raises(AttributeError, match=cure):
        getattr(pygpu, name)


def test_sampling_text():
    rng, names = pygpu.random.default_rng(1), ["a", "b", "c"]
    assert sorted(rng.permutation(names)) == sorted(rng.choice(names, 3, replace=False)) == names
    assert rng.choice(names, p=[0, 1, 0]) == "b"


def test_random_integers_include_both_ends():
    assert_same(pygpu.unique(pygpu.random.RandomState(1).random_integers(3, size=99)), [1, 2, 3])


def test_multivariate_hypergeometric():
    rng, colors = pygpu.random.default_rng(1), np.array([30, 0, 5, 15])
    counts = rng.multivariate_hypergeometric(colors, 20, 4000).get()
    assert (counts.sum(1) == 20).all() and (counts <= colors).all()
    np.testing.assert_allclose(counts.mean(0), colors * 0.4, atol=0.12)
    np.testing.assert_allclose(
        counts.var(0), 20 * colors * (50 - colors) / 2500 * 30 / 49, rtol=0.1
    )
    with pytest.raises(ValueError, match="nsample"):
        rng.multivariate_hypergeometric(colors, 51)
