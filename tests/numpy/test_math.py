"""The elementwise functions that NumPy composes from ufuncs, called through NumPy's own names."""

import numpy as np
import oracle
import pytest
from common import LAYOUTS, assert_same, counting, laid_out, needs_numpy, sample
from edges import assert_close, edge_grid, edge_values

import pygpu


@pytest.fixture(autouse=True)
def _quiet_numpy():
    with np.errstate(all="ignore"):
        yield


def check(calls, *hosts, layout="c", ulps=0, atol=0):
    arrays = [laid_out(host, layout) for host in hosts]
    for actual, expected in [(call(*arrays), call(*hosts)) for call in calls]:
        assert isinstance(actual, pygpu.GPUArray)
        assert_close(actual, expected, ulps, atol, signed_zeros=False)


def values(dtype):
    return np.concatenate([edge_values(dtype), 100 * sample(60, dtype)], dtype=dtype)


EXACT = [np.round, np.nan_to_num, np.isreal, np.iscomplex, np.real, np.imag, np.real_if_close]
EXACT += [lambda x: np.around(x, 2), lambda x: x.round(-1), lambda x: x.conj()]


@pytest.mark.filterwarnings("ignore:numpy.fix is deprecated")
@pytest.mark.parametrize("dtype", ["u1", "i4", "f2", "f4", "f8", "c8"])
def test_exact_functions(dtype):
    x = values(dtype)
    if x.dtype.kind in "iu":
        x = x // 2  # rounded up, the largest would overflow
    real_only = [] if dtype == "c8" else [np.isposinf, np.isneginf, np.fix, lambda x: x.clip(1, 9)]
    check(EXACT + real_only, x)


@pytest.mark.parametrize("shape", [(), (0, 2)])
def test_0d_and_empty(shape):
    calls = [*EXACT, np.sinc, np.i0, np.angle, lambda x: np.polyval([1, 2], x)]
    check(calls, sample(shape, "f8"), ulps=8)


@pytest.mark.parametrize("layout", LAYOUTS[1:])
def test_layouts(layout):
    calls = [lambda z: np.round(z, 1), np.nan_to_num, np.angle]
    check(calls, sample((3, 4), "c16"), layout=layout, ulps=4)


@pytest.mark.parametrize("dtype", ["?", "i2", "f4", "c8", "c16"])
def test_angle(dtype):
    check([np.angle, lambda z: np.angle(z, deg=True)], edge_values(dtype), ulps=4)


@needs_numpy("2.1")
def test_clip():
    x, low = np.array([[-3, 0.5, np.nan], [9, 2, -np.inf]], "f4"), np.array([0, np.nan, 1], "f4")
    calls = [
        lambda x, low: np.clip(x, low, 4),
        lambda x, low: np.clip(x, a_min=3, a_max=1),
        lambda x, low: np.clip(x, None, low),
        lambda x, low: np.clip(x, min=np.float64(0)),
        lambda x, low: x.clip(max=1, out=x.copy()),
        lambda x, low: np.clip(x.clip(0, 9, dtype="f8"), None, None),
        lambda x, low: np.clip((x > 1).astype("u1"), -5, 1000),
        lambda x, low: np.clip((x > 1).astype("i1"), 0.5, 1000),
        lambda x, low: np.clip((x > 1).astype("i1"), 200, 300.0),
    ]
    check(calls, x, low)
    with pytest.raises(ValueError, match="min"):
        np.clip(pygpu.to_gpu(x), a_min=1, a_max=2, min=0)


@pytest.mark.parametrize("dtype", ["u1", "i8", "f4"])
def test_isclose(dtype):
    calls = [
        np.isclose,
        lambda a, b: np.isclose(a, b, 0.4, 0, equal_nan=True),
        lambda a, b: np.isclose(a, 1, atol=1),
        lambda a, b: np.isclose(2.0, b, rtol=abs(a * 0.1)),
    ]
    check(calls, *edge_grid(dtype))


def test_nan_to_num_in_place():
    x = np.array([np.nan, np.inf, -np.inf, 1], "f4")
    a = pygpu.to_gpu(x)
    assert np.nan_to_num(a, copy=False, nan=-1, posinf=2, neginf=np.float64(3)) is a
    assert_same(a, np.array([-1, 2, 3, 1], "f4"))


def test_real_if_close():
    check([np.real_if_close, lambda z: np.real_if_close(z, 1e-20)], np.array([2 + 4e-15j, 1]))


@pytest.mark.parametrize("dtype", ["i2", "f4", "f8"])
def test_sinc_and_i0(dtype):
    x = np.linspace(-9, 9, 37).astype(dtype)
    check([np.sinc, np.i0], x, ulps=12)
    with pytest.raises(TypeError):
        np.i0(pygpu.ones(2, complex))


def test_unwrap():
    phase = np.angle(np.exp(1j * np.cumsum(sample((5, 40), "f8"), 1)))
    calls = [np.unwrap, lambda p: np.unwrap(p, 4, 0), lambda p: np.unwrap(p[:, :1])]
    check(calls, phase, atol=1e-13)
    steps = np.array([0, 2, 0, 3, 1, -1, 5, 2])
    check([lambda p: np.unwrap(p, period=4), lambda p: np.unwrap(p, period=5)], steps)
    check([np.unwrap], steps > 0)


def test_polynomials():
    x, p = sample(7, "f4"), np.array([3, 0, -2, 1])
    calls = [
        lambda x, p: np.polyval(p, x),
        lambda x, p: np.polyval(np.array([0.5, 2], "f4"), x),
        lambda x, p: np.polyval([], x),
        lambda x, p: np.polyval(p, 2.5),
        lambda x, p: np.polyder(p, 2),
        lambda x, p: np.polyint(p),
        lambda x, p: np.polyint(p, 2, [1, 4]),
    ]
    check(calls, x, p)
    a = pygpu.to_gpu(x)
    with counting() as grown:
        result = pygpu.polyval([1, 2, 3, 4, 5], a)
    assert (grown.launches, result.shape) == (1, (7,))


def test_polynomial_arithmetic():
    calls = [
        np.polyadd,
        lambda p, q: np.polysub(q, p),
        lambda p, q: np.polyadd(p, 2.5),
        np.polymul,
        lambda p, q: np.polydiv(p, q)[0],
        lambda p, q: np.polydiv(p, q)[1],
        lambda p, q: np.polydiv(q, p)[0],
        lambda p, q: np.polydiv(p.astype("i1"), q.astype("f4"))[0],
        lambda p, q: np.polydiv(np.polymul(p, q), q)[1],
    ]
    check(calls, np.array([3, 0, -2, 1, 7]), np.array([2, 1, -4]), ulps=4)


def test_polynomials_from_roots_and_back():
    for zeros in ([2, 1, -4], [1 + 2j, 3], [2j, -2j, 1], [[1, 2], [3, 4]]):
        assert_close(pygpu.poly(zeros), np.poly(zeros), atol=1e-14)
    for p in ([0, 1, -3, 2, 0], [1, 0, 4], [1j, 2], [5, 0], [0]):
        assert_close(
            np.sort(pygpu.roots(p).get()).astype("D"),
            np.sort(np.roots(p)).astype("D"),
            16,
            signed_zeros=False,
        )
    assert pygpu.roots([1, -3, 2]).dtype == np.float64


def test_polyfit():
    x, y, w = np.linspace(1, 3, 20), sample((20, 2), "f8"), abs(sample(20, "f8", 1))
    calls = [
        lambda x, y, w: np.polyfit(x, y[:, 0], 3),
        lambda x, y, w: np.polyfit(x, y, 2, w=w),
        lambda x, y, w: np.polyfit(x, y, 2, cov=True)[1],
        lambda x, y, w: np.polyfit(x, y[:, 0], 1, w=w, cov="unscaled")[1],
        lambda x, y, w: np.polyfit(x, y, 2, full=True)[1],
    ]
    check(calls, x, y, w, atol=1e-10)
    with pytest.warns(np.exceptions.RankWarning):
        pygpu.polyfit([1, 1, 1], [1, 2, 3], 1)
    with pytest.raises(TypeError, match="length"):
        pygpu.polyfit(x, w[1:], 1)


@pytest.mark.parametrize(("x_scale", "y_scale"), [(1, 2.0**1019), (2.0**600, 1), (2.0**-600, 1)])
def test_polyfit_near_the_ends_of_the_range(x_scale, y_scale):
    x = np.arange(1.0, 9)
    line = pygpu.polyfit(x * x_scale, (x + 20) * y_scale, 1)
    assert_same(line, [y_scale / x_scale, 20 * y_scale], ulps=32)


@oracle.lines("""
xp.poly1d(v) ** 3.5  # fails
xp.poly1d(v) ** [2]  # fails
(xp.poly1d(v.astype("f4")) * 2).c, [q.c for q in xp.poly1d(v) / [0, 1, 2]]
v - xp.poly1d(v), np.float64(2) - xp.poly1d(v), xp.poly1d(v) == v, xp.poly1d(v) != v
xp.poly([]), xp.poly([1, np.inf, 2])
xp.polydiv(xp.ones((2, 2)), xp.ones((2, 2)))  # fails
xp.polyder(2.5)  # fails
""")
def test_polynomials_at_their_edges(code):
    oracle.check(code, {"v": np.array([1.0, 2, 4])})
