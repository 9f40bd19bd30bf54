"""Where CuPy's arrays differ from NumPy's, and that every result keeps those rules."""

import copy
import gc
import pickle
import sys

import numpy as np
import pytest
from common import assert_same, counting, sample

import pygpu
import pygpu.cupy as cp
from pygpu import cupyx

HOST = sample((3, 4))
INDICES = np.array([0, 5, -6, -1, 11])


def is_cupys(value):
    return type(value) is cp.ndarray


@pytest.fixture
def a():
    return cp.array(HOST)


RESULTS = """
    a + 1; 1 - a; -a; a > 0; a @ a.T; a ** 2; abs(a); a.T; a.real; a.mT; a[0]; a[0, 1]; a[..., None]
    a[a > 0]; a[[0, 1]]; a.sum(); a.sum(0); a.std(); a.copy(); a.astype("d"); a.reshape(-1)
    a.flat[2:]; next(iter(a[0])); cp.sin(a); cp.add(1, 2); cp.add.reduce(a); cp.zeros(2)
    cp.asarray([1]); cp.split(a, 3)[1]; cp.mgrid[:2]; cp.r_[a[0], 1]; cp.allclose(a, a); np.sin(a)
    np.float32(2) * a; np.concatenate([a, a]); pygpu.ones(4, "f") + a; cp.random.rand(2)
    cp.random.default_rng(0).random(); copy.copy(a); pickle.loads(pickle.dumps(a))
"""
MORE_RESULTS = """
    divmod(a, 2)[1]; cp.linalg.svd(a).U; cp.linalg.norm(a); cp.fft.fft(a); cp.unique(a); cp.sort(a)
    cp.poly1d([1, 2])(a); cp.nonzero(a)[0]; cp.lib.stride_tricks.sliding_window_view(a, (2, 2))
    np.linalg.norm(a); cupyx.scipy.special.erf(a); cupyx.scipy.signal.windows.hann(4)
    cupyx.scipy.ndimage.center_of_mass(a)[0]; cupyx.scipy.sparse.csr_matrix(a).T.toarray()
    cupyx.scipy.sparse.eye(2).data; (cupyx.scipy.sparse.csr_matrix(a) * 2) @ a[0]
    cupyx.scipy.interpolate.CubicSpline([0, 1, 2], a).derivative()(0.5); cupyx.rsqrt(a)
"""


def expressions(text, *marks):
    found = [each.strip() for each in text.replace("\n", ";").split(";")]
    return [pytest.param(each, marks=marks) for each in found if each]


@pytest.mark.parametrize(
    "expression", expressions(RESULTS) + expressions(MORE_RESULTS, pytest.mark.thorough)
)
def test_results_are_cupys(a, expression):
    result = eval(expression, globals() | {"a": a, "copy": copy, "pickle": pickle})
    assert is_cupys(result) and not cp.isscalar(result)


def test_pygpus_own_functions_keep_numpys_rules(a):
    plain = pygpu.asarray(a)
    assert type(plain) is type(pygpu.sin(a)) is type(plain + 1) is pygpu.GPUArray
    assert isinstance(plain, cp.ndarray) and not isinstance(HOST, cp.ndarray)
    with pytest.raises(IndexError):
        plain[[5]]


@pytest.mark.parametrize(
    "expression",
    expressions("f + 1; f * f; cp.exp(f); cp.where(f > 0, f, f); cp.concatenate([f, f]); f[[0, 1]]")
    + expressions(
        "f.clip(0, 1); f.round(); f.cumsum(0); cp.sort(f); cp.diff(f); cp.stack([f, f]).sum(0)",
        pytest.mark.thorough,
    ),
)
def test_results_are_in_c_order(a, expression):
    result = eval(expression, {"cp": cp, "f": a.T})
    assert result.flags.c_contiguous
    assert_same(result, eval(expression, {"cp": np, "f": HOST.T}), ulps=4)


def test_c_order_takes_no_kernel_of_its_own(a):
    with counting() as growth:
        result = a.T * a.T
    assert growth.launches == 1 and result.flags.c_contiguous


def test_conversions_and_views_keep_their_order(a):
    f = a.T
    for kept in (cp.array(f), cp.copy(f), f.astype("d"), cp.zeros_like(f), cp.asarray(HOST.T)):
        assert kept.flags.f_contiguous
    assert cp.asarray(np.ones((2, 3, 4)).transpose(1, 0, 2)).flags.c_contiguous
    assert f.get().flags.c_contiguous and cp.asnumpy(f, order="A").flags.f_contiguous
    cp.moveaxis(a, 0, 1)[0, 1] = 7
    cp.diagonal(a)[2] = 8
    assert (a[1, 0].item(), a[2, 2].item()) == (7, 8)


def test_a_conversion_gives_the_array_itself(a):
    for same in (cp.asarray(a), cp.ascontiguousarray(a), cp.array(a, copy=False), a.conj(), a.real):
        assert same is a
    assert cp.add(a, 1, out=a) is a and a.astype("f", copy=False) is a and cp.array(a) is not a


@pytest.mark.parametrize("place", [cp.asarray, np.asarray, list])
def test_indices_wrap(a, place):
    index = place(INDICES.tolist())
    assert_same(a[index], HOST[INDICES % 3])
    assert_same(a[index, index], HOST[INDICES % 3, INDICES % 4])
    assert_same(a.take(index, 1), HOST[:, INDICES % 4])
    expected = HOST.copy()
    a[:, index], expected[:, INDICES % 4] = 5, 5
    assert_same(a, expected)
    with pytest.raises(IndexError):
        a[3]


@pytest.mark.thorough
@pytest.mark.parametrize("dtype", ["i1", "u1", "i4", "i8", "u8"])
def test_indices_wrap_in_every_function(dtype):
    host, wide = sample(7), sample(40, dtype)
    index, wrapped = cp.asarray(wide), np.array([each % 7 for each in wide.tolist()])
    assert_same(cp.asarray(host)[index], host[wrapped])
    assert_same(np.take(cp.asarray(host), index), host[wrapped])
    assert_same(cp.take_along_axis(cp.asarray(host), index[:7], 0), host[wrapped[:7]])
    counts = cp.zeros((3, 7), "i4")
    cupyx.scatter_add(counts[0], index, 1)
    cupyx.scatter_max(counts[1], index, 1)
    counts[2].put(index, 1)
    expected = np.bincount(wrapped, minlength=7)
    assert_same(counts, np.array([expected, expected > 0, expected > 0], "i4"))


def test_one_of_the_values_for_an_element_wins():
    target = cp.zeros(3, "f")
    target[cp.asarray([0, 3, 1])] = cp.asarray([1, 2, 5], "f")
    assert target.tolist() in ([1, 5, 0], [2, 5, 0])


def test_elements_are_views_and_results_mutable(a):
    element, total = a[0, 0], a.sum()
    element += 1
    alias = total
    total *= 0
    assert (a[0, 0].item(), alias.item()) == (HOST[0, 0] + 1, 0)
    with pytest.raises(TypeError):
        hash(total)


@pytest.mark.parametrize(
    ("dtype", "expected"),
    [
        ("u1", [0, 44, 255, 0, 2]),
        pytest.param("i2", [-1, 300, -1, 0, 2], marks=pytest.mark.thorough),
        pytest.param("u4", [0, 300, 2**32 - 1, 0, 2], marks=pytest.mark.thorough),
        pytest.param("i4", [-1, 300, 2**31 - 1, -(2**31), 2], marks=pytest.mark.thorough),
        pytest.param("i8", [-1, 300, 2**63 - 1, -(2**63), 2], marks=pytest.mark.thorough),
    ],
)
def test_casts_saturate_as_cudas(dtype, expected):
    floats = cp.asarray([-1.5, 300.7, np.inf, -np.inf, 2.9], "f")
    target = cp.empty(5, dtype)
    target[:] = floats
    assert floats.astype(dtype).tolist() == target.tolist() == expected
    assert cp.asarray(floats, dtype).tolist() == cp.array(floats, dtype).tolist() == expected


def test_no_implicit_download(a):
    for convert in (np.asarray, np.array, memoryview):
        with pytest.raises(TypeError, match=r"get\(\)"):
            convert(a)
    cp.testing.assert_array_equal(a, HOST)


def test_cupys_arguments(a):
    assert_same(a.sum([0, 1]), HOST.sum(), ulps=8)
    assert_same(cp.max(a, axis=range(1)), HOST.max(0))
    assert_same(cp.argmax(a, 0, "i4"), HOST.argmax(0).astype("i4"))
    assert_same(cp.array([1, 2], "f", False, "C"), np.array([1, 2], "f"))
    assert_same(cp.reshape(a, newshape=-1), HOST.ravel())
    assert_same(cp.asarray(HOST, blocking=True, device=cp.cuda.Device(0)), HOST)
    assert cp.random.exponential(1, 2, "f").dtype == cp.random.gamma(1, dtype="f").dtype == "f"


@pytest.mark.thorough
def test_cupys_defaults_and_shapes(a):
    expected = np.percentile(HOST, 95, 0, keepdims=True)
    assert_same(cp.percentile(a, [95], axis=[0], keepdims=True).astype("f"), expected, ulps=4)
    assert cp.quantile(a, [0.5], 0, interpolation="lower").shape == (1, 4)
    nearly_singular = cp.asarray([[1, 0], [0, 1e-9]], "f")
    assert cp.linalg.lstsq(nearly_singular, cp.ones(2, "f"))[0].tolist() == [1, 0]


def test_get_and_set(a):
    out = cupyx.zeros_like_pinned(a)
    with cp.cuda.Stream() as stream:
        assert a.get(out=out, blocking=False) is out
        stream.synchronize()
        assert (out == HOST).all()
        out += 1
        a.set(out)
    assert (a.get(stream, "F") == HOST + 1).all() and cp.asnumpy([1]).tolist() == [1]
    with pytest.raises(TypeError, match="float64"):
        a.set(np.ones((3, 4)))


def test_a_prototype_on_the_host_is_not_uploaded():
    with counting() as growth:
        like = cp.empty_like(HOST.T, shape=(5, 2))
    assert (growth.uploads, like.dtype, like.strides) == (0, "f", (4, 20))


def test_a_subclass():
    class Tagged(cp.ndarray):
        def __new__(cls, shape, tag):
            return super().__new__(cls, shape, "f")

        def __init__(self, shape, tag):
            super().__init__()
            self.tag = tag

    tagged = Tagged(3, "x")
    tagged[:] = 1
    assert tagged.tag == "x" and is_cupys(tagged.sum()) and not isinstance(tagged.sum(), Tagged)
    assert tagged[cp.asarray([4])].tolist() == [1]


def test_nothing_leaks(a):
    def work():
        return cp.asarray(a), cp.split(a.T + 1, 2), a.sum([0]), a[0, 0], a.data.mem, a.get(None)

    work()
    gc.collect()
    before = sys.getrefcount(a), sys.getrefcount(cp.ndarray), pygpu.stats()["bytes_in_use"]
    for _ in range(20):
        work()
    assert before == (
        sys.getrefcount(a),
        sys.getrefcount(cp.ndarray),
        pygpu.stats()["bytes_in_use"],
    )


def test_memoize_and_fuse(a):
    calls = []
    remembered = cp.memoize(for_each_device=True)(calls.append)
    remembered(1), remembered(1), cp.clear_memo(), remembered(1)
    assert calls == [1, 1]
    twice = cp.fuse()(lambda x: cp.add(x, x))
    assert is_cupys(twice(a)) and type(twice(HOST)) is np.ndarray
    assert cp.get_array_module(HOST, a) is cp and cp.get_array_module(HOST, 1) is np


class Field(cp.ndarray):
    def __array_finalize__(self, obj):
        self.unit = getattr(obj, "unit", "none")


def test_a_subclass_is_kept_by_views_and_operators(a):
    assert Field(2).unit == "none"
    field = a.view(Field)
    field.unit = "m"
    for each in (field[1:], field.T, field.reshape(-1), field.view(), field + 1, 1 - field):
        assert (type(each), each.unit) == (Field, "m")
    assert (field > 0).unit == (field == field).unit == "m"
    assert cp.add(1, field).unit == "m" and is_cupys(cp.add(field, 0, out=cp.empty_like(a)))
    assert_same((field + 1).view(cp.ndarray), HOST + 1)
    field[1:].T[0, 0] = 7
    assert a[1, 0].item() == 7 and is_cupys(field.view(type=cp.ndarray))
    with pytest.raises(TypeError, match="subclass"):
        a.view(type=np.ndarray)


@pytest.mark.parametrize(
    "call",
    [
        "cp.apply_along_axis(note, 0, a[:, :1])",
        "cp.apply_over_axes(note, a, 0)",
        "cp.fromfunction(function=note, shape=(2,))",
        "cp.piecewise(a, [a > 0], [note, 0])",
        "note(cp.poly1d(a[0]).coeffs)",
    ],
)
@pytest.mark.thorough
def test_a_programs_function_is_given_cupys_arrays(a, call):
    given = []
    assert is_cupys(eval(call, {"cp": cp, "a": a, "note": lambda x, *_: given.append(x) or x}))
    assert given and all(map(is_cupys, given))


def test_an_archives_members_are_on_the_device(a, tmp_path):
    cp.savez(tmp_path / "saved.npz", a=a)
    with cp.load(tmp_path / "saved.npz") as archive:
        assert list(archive) == ["a"] and "b" not in archive and is_cupys(archive["a"])
        assert_same(archive["a"], HOST)


def test_a_random_state_can_be_put_back():
    cp.random.seed(5)
    expected = cp.random.rand(2).tolist()
    cp.random.seed(5)
    earlier, other = cp.random.get_random_state(), cp.random.RandomState(1)
    cp.random.set_random_state(other)
    cp.random.seed(5)
    assert cp.random.get_random_state() is other and other.rand(2).tolist() == expected
    cp.random.set_random_state(earlier)
    assert cp.random.rand(2).tolist() == expected


def test_a_reduced_view_has_the_fewest_axes():
    a = cp.empty((2, 3, 1, 4))
    cases = [(a, (24,)), (a[..., :2], (6, 2)), (a[:, :2], (2, 8)), (a[..., ::2], (12,))]
    for view, shape in [*cases, (a.T, (4, 3, 2)), (a[0, 0, 0, 0], ()), (a[:0], (0,))]:
        reduced = view.reduced_view()
        assert reduced.shape == shape and reduced.data.ptr == view.data.ptr and is_cupys(reduced)


@pytest.mark.thorough
def test_rsqrt_takes_a_dtype():
    assert_same(cupyx.rsqrt(cp.array([4, 16]), dtype="f"), np.array([0.5, 0.25], "f"))


@pytest.mark.thorough
def test_raw_bytes_compare_as_in_numpy():
    """Zarr tells 0.0 from -0.0 that way."""
    host, zero = np.array([[0.0, -0.0], [1.0, 0.0]], "f").T, np.zeros((), "f")
    assert_same(cp.asarray(host).view("V4") == zero.view("V4"), host.view("V4") == zero.view("V4"))


def test_a_count_may_be_an_array():
    assert len(cp.diag_indices(2, cp.array(3))) == 3


def test_reshaping_leaves_another_librarys_array_its_own():
    da = pytest.importorskip("dask.array")
    assert type(cp.squeeze(da.ones((2, 1)), 1)) is da.Array
    assert type(cp.reshape(HOST, newshape=-1)) is np.ndarray and is_cupys(cp.ravel([[1]]))
