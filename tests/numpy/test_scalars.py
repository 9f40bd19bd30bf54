"""0-d results in the places where a NumPy program has a scalar."""
# ruff: noqa: E501

import math

import numpy as np
import pytest
from oracle import check, lines

import pygpu

ARRAYS = {"v": np.array([3, -1, 4, 1.5]), "i": np.array([2, 0, 1, 2]), "m": np.eye(3, 4)}


@lines("""
    [0] * i.sum(), i.max() * (1, 2), '#' * i[0], [1, 2] + v[0], [1, 2] * xp.asarray(2), [1, 2, 3][i[0]]
    {i[0]: 1}[2], {2.0: 1}[i[3]], len({i[0], i[3], v[0]}), hash(v[3]), hash(v[0].copy()), list(range(i[0]))
    v[0].is_integer(), v[3].is_integer(), i[0].is_integer(), v[3].__trunc__(), '%d %.1f %x' % (v[3], v[1], i[0])
    middle = xp.median(i); kept = middle; middle += 1; count = i.sum(); count += 0.5; kept, count
    xp.zeros((i[0], 1)), v[i[2] : i[0]], xp.arange(v[1], v[0], v[3]), xp.pad(v, i[0]), xp.eye(i[0]), xp.tile(v, i[0])
    xp.roll(v, i[0]), xp.roll(v, -1.5), xp.roll(v, v[0]), xp.roll(m, (1.0, 2), (0, 1)), m.sum(axis=i[2]) # NumPy 2.2
    xp.fft.fftfreq(i[0]), xp.fft.rfftfreq(i[0])
    xp.random.default_rng(0).choice(999, xp.asarray([20, 30], 'u1'), False).shape
    xp.array([(v[0], i[0])], 'f4, i4'), xp.binary_repr(i[0]), xp.format_float_positional(v[3])
    hash(xp.asarray(2)) # fails
    xp.roll(v, 'a') # NumPy 2.2 # fails
""")
def test_like_numpy(code):
    check(code, ARRAYS)


@lines("""
    xp.median(v), xp.nanmedian(v), xp.quantile(v, 0.3), xp.round(i[0]), xp.interp(1.5, [1, 2], [3, 4])
    xp.sinc(0.5), xp.nan_to_num(v[0]), xp.choose(1, [4, 5]), xp.iscomplex(1), xp.subtract.reduce(v)
    xp.average(v, returned=True)[1], v.var(), xp.ptp(v), xp.take(v, 1), v.flat[1], xp.polyval([1, 2], 3)
    xp.random.weibull(1), xp.random.triangular(0, 1, 2), xp.random.wald(1, 1), xp.random.choice(v)
    xp.random.choice(2, None, False), xp.random.choice(2, None, False, [0.5, 0.5])
""")
def test_results_are_scalars_where_numpys_are(code):
    for xp in (np, pygpu):
        results = eval(code, {"xp": xp} | {name: xp.asarray(a) for name, a in ARRAYS.items()})
        assert list(map(xp.isscalar, results)) == [True] * len(results)


def test_a_nan_is_found_again_in_a_set():
    nan = pygpu.full(1, math.nan)[0]
    assert nan in {nan}


def test_truncation_needs_one_number():
    with pytest.raises(TypeError, match="0-d"):
        math.trunc(pygpu.empty(2))
