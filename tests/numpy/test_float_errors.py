"""numpy.errstate raises, calls and logs for device arrays where it does for NumPy's."""

import numpy as np
from common import counting
from edges import assert_close
from oracle import lines, run

import pygpu
from pygpu import gpuarray

ARRAYS = {
    "v": np.array([1.0, 0, -2]),
    "w": np.array([np.inf, -np.inf, 1]),
    "n": np.array([np.nan, 1, 2]),
    "huge": np.array([1e308, 1e308, 1]),
    "i": np.array([4, 0, -(2**63)]),
}


def outcome(code, xp, kind):
    """The kinds of error that were raised and called for, and the arrays afterwards."""
    arrays, called = {name: xp.array(a) for name, a in ARRAYS.items()}, set()
    try:
        with xp.errstate(**{"all": "ignore", kind: "raise"}):
            run(code, {"xp": xp, "np": np, **arrays})
    except FloatingPointError as error:
        called.add(str(error).partition(" encountered")[0])
    return called, arrays


@lines("""
    1 / v
    v / v
    v /= 0; v
    xp.divide(1, v, out=n)
    xp.divide(1, v, out=n, where=v != 0)
    xp.divide(1, v[:, None], out=xp.zeros((3, 3)), where=n > 1)
    np.log(v)
    xp.sqrt(v)
    w - w
    n + n, n / 2, n > 1, w * 2, w / 0, xp.exp(w), v - v
    huge * 10
    xp.exp(-huge)
    xp.add(huge, 1, out=xp.zeros(3, 'f4'))
    i // i[1], i % 0
    i // -1
    huge.astype('f4')
    n.astype(int)
    v.astype(int), w.astype('f4')
    huge.sum()
    np.mean(w)
    n.sum(), xp.var(n), xp.nansum(n), w[:1].sum()
    xp.cumsum(huge)
    xp.prod(1 / huge)
    xp.vander(huge)
    w[1] = 1e308; w[2] = np.inf; xp.cumsum(w[1:], out=w[1:]); xp.cumsum(w, out=w)
    xp.std(w)
    xp.diff(w[[0, 0]])
    xp.multiply.outer(huge, huge)
    huge[None] @ huge[:, None]
    xp.sinc(v), xp.interp(v, [0, 1], [2, 2]), xp.sign(v * 1j), xp.nanmax(n)
""")
def test_like_numpy(code):
    for kind in ("divide", "invalid", "over", "under"):
        (own, own_arrays), (theirs, arrays) = outcome(code, pygpu, kind), outcome(code, np, kind)
        assert own == theirs, kind
        for name, a in arrays.items():
            assert_close(own_arrays[name].get(), a, ulps=1)


def test_a_callback():
    calls = []
    with np.errstate(divide="call", call=lambda kind, flag: calls.append(kind)):
        result = 1 / pygpu.zeros(2)
    assert calls == ["divide by zero"] and result.tolist() == [np.inf] * 2


def test_other_settings_cost_no_wait():
    a = pygpu.zeros(4)
    with np.errstate(divide="raise"):
        a + 1
    for mode in ("ignore", "warn"):
        with np.errstate(all=mode), counting() as growth:
            result = (1 / a).sum()
        assert (growth.launches, growth.downloads) == (1, 0) and result == np.inf


def test_pycudas_arrays_take_no_notice():
    with np.errstate(all="raise"):
        assert (1 / gpuarray.zeros(1, "f8")).tolist() == [np.inf]
