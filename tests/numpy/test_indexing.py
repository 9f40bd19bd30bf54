"""Indexing with arrays, masks and fields, and the functions that take and put."""
# ruff: noqa: E501

import itertools
import sys
import threading

import numpy as np
import pytest
from common import LAYOUTS, assert_same, counting, sample
from oracle import check, lines

import pygpu

POINT = np.dtype([("x", "f4"), ("tag", "u1"), ("v", "f8", (2,))])
POINTS = np.array([(i, i, (i, -i)) for i in range(5)], POINT)
ARRAYS = {
    "a": sample((3, 4, 5)),
    "m": sample((4, 5), seed=1),
    "v": np.array([1, np.nan, -np.inf, -0.0, 5], "f4"),
    "z": np.array(2.5, "f4"),
    "e": np.empty((0, 3), "f4"),
    "i": np.array([2, -1, 0, 2]),
    "j": np.array([[1], [0]]),
    "k": np.array([True, False, True, True]),
    "s": POINTS,
}


@lines("""
    a[i], a[:, i], a[..., i], a[i, i], a[i, :, i], a[:, i, i], a[j, i], a[None, j, ..., i]
    a[1, :, i], a[:, 1, i], a[i, ..., 1], a[:, i, ..., 1], a[:, i, None, 1], a[::-1, i, 1:4]
    m[[0, 2]], m[[[0], [1]], [1, 2]], m[np.array([1], '>i2')], m[range(2)], m[(0, 1),], m[[]]
    m[i.astype('i1')], m[abs(i).astype('u8')], m[[i[0], i[1]]], m[np.int8(1), [0]]
    m[m > 0], a[:, k], a[:, m > 0], a[1, k], a[1, k, ::2], m[k, [0, 1, 2]], a[[0, 1, 2], k]
    m[[True, False, True, False]], m[np.eye(4, 5, dtype=bool)], m[m > 9], v[xp.isnan(v)]
    v[True], v[False], v[np.True_, 1], m[i, True], z[z > 0], z[z < 0], m[..., z > 0], z[True]
    e[[]], e[:, [0]], e[e > 0], m[i[:0]], m[i[:0], 1]
    m[i[0]], m[i[0], i[1]], v[v[3:].argmax()], m[i[0], ...], m[xp.asarray(1)]
    m[i[0]][1] = 7; m
    row = m[xp.asarray(1)]; row[0] = 7; row
    s[i], s[1:][k], s['x'], s['v'], s['v'][i, 1], s[i]['tag'], s[['x', 'v']]['v'], s[j]
    m[[4]] # fails
    m[:, np.array([-6])] # fails
    m[np.array([2**63], 'u8') // 2] # fails
    m[[0, 1], [0, 1, 2]] # fails
    m[i, i[:3]] # fails
    m[i, i, i] # fails
    m[k, k] # fails
    m[m > 0, 0] # fails
    m[..., i, ...] # fails
    m[1.0] # fails
    m[v] # fails
    m['x'] # fails
    m[[0.5]] # fails
    e[i] # fails
    s['nothing'] # fails
""")
def test_get(code):
    check(code, ARRAYS)


@lines("""
    a[i] = 1; a[:, [1, 3]] = 2; a[j, :, i] = z; a
    a[i] = xp.stack([m, 2 * m, 3 * m, 4 * m]); a
    a[:, i] = m; a[i, :, i] = m[:, :4]; a[i] = m; a
    v[i] = m[:, 0]; v
    v[[0, -5, 0, 1]] = [1, 2, 3, 4]; v
    a[i, i, i] = v[:4]; a
    m[j, i] = a[:2, 0, :4]; m[i, 1] = [[1, 2, 3, 4]]; m
    m[i] += 1; m[m > 0] *= 2; v[i[0]] += 1; m
    v[[4, 3, 2, 1, 0]] = v; v[[1, 2]] = v[:2]; v # NumPy 2.0.1
    i[i] = i; i[[0]] = 2.7; i[[1, 2]] = v[3:]; i # NumPy 2.3
    m[m > 0] = 0; v[xp.isnan(v)] = z; a[:, k] = v; a[1, None, k, ::2] = -1; a[..., k, 0] = [3]; m
    m[k] = a[0, :3]; a[:, k] = a[:, :3]; a[1, k, 0] = [1, 2, 3]; m # NumPy 2.0.1
    m[[True, False, True, False]] = 1; m[k, [0, 0, 1]] = v[:3]; m
    z[z > 0] = 1; v[True] = 2; m[False] = 3; e[e > 0] = 1; m[[]] = 4; m[m > 9] = v[:0]; z
    s['x'] = 1; s['v'][:, 1] = v; s[1] = (7, 8, (9, 10)); s[2]['tag'] = 3; s['x'][i] = 0; s['x']
    s[i] = s[:4]; s[[1]] = (7, 8, (9, 10)); s[1:][k] = s[0]; s['v'] # NumPy 2.0.1
    s[['x', 'tag']] = (4, 5); s[['x', 'tag']] = s[['tag', 'x']]; s['v']
    m[[0, 4]] = 1; m # fails
    m[i] = v[:2]; m # fails
    m[k] = v[:2]; m # fails
    m[m > 0] = v[:2]; m # fails
    i[k] = 2**70; i # fails
    xp.broadcast_to(v, (4, 5))[k] = 1; v # fails
""")
def test_set(code):
    check(code, ARRAYS)


@lines("""
    xp.take(m, i), m.take(i, 1), xp.take(m, [[1]], -1), m.take(1, 0), z.take([0]), m.take([])
    m.take(i * 9, 1, mode='wrap'), m.take(i * 9, 0, mode='clip'), v.take(k), np.take(v, 1)
    xp.take(v, [0, 1, 1, 0, 4], out=m[0])
    row = m.take(1, 0); row[0] = 9; row
    xp.take_along_axis(m, i[:, None], 1), xp.take_along_axis(m, j, 0), xp.take_along_axis(m, i, None)
    xp.take_along_axis(m, np.array([[1, 2]]), 1), xp.take_along_axis(m[:1], j, 1)
    xp.put_along_axis(m, i[:, None], 7, 1), xp.put_along_axis(m, j, v, 0)
    xp.put(m, i, [1, 2, 3]), a.T.put(i * 40, 5, mode='wrap'), v.put([9], z, 'clip'), v.put([0], [])
    xp.putmask(m, m > 0, v[:3]), xp.place(a, a > 0, [1, 2]), xp.putmask(v, [1, 0, 0, 0, 1], 3)
    xp.copyto(m, v), xp.copyto(a, 1, where=m > 0), np.copyto(i, z, 'unsafe'), xp.copyto(s[:4], s[0], where=k)
    xp.fill_diagonal(m, [1, 2]), xp.fill_diagonal(a[:, :3, :3], 0), xp.fill_diagonal(a[0].T[:, :2], 9, True)
    m.flat[3], m.T.flat[i], m.flat[::7], m.flat.copy(), list(m.T.flat), len(m.flat), xp.asarray(m.flat)
    m.T.flat[::3] = [1, 2]; v.flat = [7, 8]; a.flat[i] = 0; a.flat[5] = 1; m
    xp.choose(i % 3, [v[:4], 7, z]), i.choose(v, mode='wrap'), xp.choose(i, [1, 2], mode='clip')
    xp.select([m > 1, m > 0], [m, 2], -1), xp.select([k], [i])
    xp.piecewise(m, [m < 0, m > 1], [lambda x: -x, 1, lambda x: x * 2])
    xp.ix_(i, [0, 1]), xp.ix_(k, []), m[xp.ix_(k, [0, 2])]
    xp.unravel_index(abs(i), (2, 2)), xp.unravel_index(j, (2, 3), 'F'), xp.unravel_index(5, (2, 3))
    m[xp.unravel_index(m.argmax(), m.shape)]
    xp.ravel_multi_index((abs(i), j), (3, 2)), xp.ravel_multi_index((i, i), (2, 2), ('wrap', 'clip'), 'F')
    xp.diag_indices(3, 3), xp.diag_indices_from(m[:, :4]), xp.mask_indices(3, xp.triu, 1)
    xp.tril_indices(4, -1), xp.triu_indices(4, 1, 5), xp.tril_indices_from(m), xp.triu_indices_from(m, 2)
    m.T.flat[7], m.T.flat[-1], m.T.flat[3:17:4], m.T.flat[[-20, 19]], m.T.flat[m.ravel() > 0], m.T.flat[i[0]]
    m.T.flat[-2] = 1; m.T.flat[::-3] = v; a.T.flat[i] = [1, 2, 3]; a[:, ::2].flat[a.ravel()[:30] > 0] = v; m
    m.T.flat = v[:3]; a[::2].flat[:] = m.flat; s[:4].reshape(2, 2).T.flat[1:3] = s[4]; m.flat < 0, v.flat >= v.flat
    m.take(i, mode=None), m.astype('f8').take(i[:1], out=i[:1]), xp.choose(i % 2, [1.5, 2], out=i), xp.unravel_index(j, (2, 3), None)
    xp.copyto(i, 2.5, 'unsafe', where=k), xp.piecewise(m[:2, :2], k.reshape(2, 2), [1, 2])
    m.T.flat[20] # fails
    m.T.flat[[-21]] = 0; m # fails
    m.flat[0, 1] # fails
    m.flat[0] = [1, 2]; m # fails
    xp.putmask(i, k, v[:4]) # fails
    xp.place(i, k, v) # fails
    xp.take_along_axis(z, i[:0], 0) # fails
    m.take([20]) # fails
    m.take(v) # fails
    m.take(i, 2) # fails
    m.take(i, mode='other') # fails
    e.take([0], 0, mode='wrap') # fails
    xp.take_along_axis(m, i, 0) # fails
    xp.take_along_axis(m, j, 1) # fails
    xp.put(m, [20], 1) # fails
    xp.put([1], [0], 1) # fails
    xp.putmask(m, k, 1) # fails
    xp.place(m, m > 0, []) # fails
    xp.copyto(i, 1.5) # fails
    xp.copyto(i, z) # fails
    xp.copyto(v, 1, where=m > 0) # fails
    xp.fill_diagonal(a, 0) # fails
    xp.choose(i, [1, 2, 3]) # fails
    xp.select([i], [i]) # fails
    xp.unravel_index(i, (2, 2)) # fails
    xp.ravel_multi_index((i,), (3,)) # fails
""")
def test_functions(code):
    check(code, ARRAYS)


@pytest.mark.parametrize("index", [20, -21])
def test_a_bad_flat_index_on_the_device_stores_nothing(index):
    m = pygpu.zeros((4, 5), "f4")
    m.T.flat[pygpu.asarray([1, index])] = 1
    with pytest.raises(IndexError, match="out of bounds"):
        m.get()
    assert_same(m.ravel(), (np.arange(20) == 5).astype("f4"))


def only(a, k):
    return (np.arange(a.size) == k).reshape(a.shape)


WRITES_OF_ONE_ELEMENT = {
    "flat": lambda a, k: a.flat.__setitem__(k, 1),
    "flat slice": lambda a, k: a.flat.__setitem__(slice(k, k + 1), 1),
    "put": lambda a, k: pygpu.put(a, [k], 1),
    "put_along_axis": lambda a, k: pygpu.put_along_axis(a, pygpu.asarray([k]), 1, None),
    "putmask": lambda a, k: pygpu.putmask(a, only(a, k), 1),
    "copyto": lambda a, k: pygpu.copyto(a, 1, where=only(a, k)),
    "mask": lambda a, k: a.__setitem__(only(a, k), 1),
    "device mask": lambda a, k: a.__setitem__(pygpu.asarray(only(a, k)), 1),
    "ufunc": lambda a, k: pygpu.add(a, 1, out=a, where=only(a, k)),
}


@pytest.mark.parametrize("name", WRITES_OF_ONE_ELEMENT)
def test_threads_keep_each_others_writes(name):
    a = pygpu.zeros((20, 20), "f4").T

    def work(first):
        for k in range(first, a.size, 4):
            WRITES_OF_ONE_ELEMENT[name](a, k)

    threads = [threading.Thread(target=work, args=(first,)) for first in range(4)]
    interval = sys.getswitchinterval()
    sys.setswitchinterval(1e-5)
    try:
        for thread in threads:
            thread.start()
        for thread in threads:
            thread.join()
    finally:
        sys.setswitchinterval(interval)
    assert_same(a, np.ones((20, 20), "f4"))


@lines("""
    w = xp.lib.stride_tricks.sliding_window_view(v, 2, writeable=True); xp.copyto(w, 7, where=np.eye(4, 2, -1, bool)); v
    w = xp.lib.stride_tricks.sliding_window_view(v, 2, writeable=True); w.flat[2] = 7; w[np.eye(4, 2, -2, bool)] = 8; v
""")
def test_an_element_that_a_view_repeats(code):
    check(code, ARRAYS)


@lines("""
    list(a.T.flat), list(a[:, ::-2, :2].flat), list(a[:, :2, :2].flat), list(xp.ndenumerate(m.T)), list(xp.ndenumerate([[1]]))
    both = xp.broadcast(i, j); next(both); first = list(both), both.index; both.reset(); first, next(both)
    list(xp.nditer(m[::-1, ::2].T)), list(xp.nditer([i, j], order='F')), list(xp.nditer(m[:, 1:], ['external_loop']))
    [x.__imul__(2) for x in xp.nditer(m[::2], op_flags=['readwrite'])]; m
    [(m.fill(n), float(x))[1] for n, x in enumerate(xp.nditer(m))]
    it = xp.nditer(m.T, ['multi_index'], ['readwrite']); it.multi_index = 2, 1; it[0] = 9; it.copy().value, it.iterindex, it.itersize, it.operands
    list(xp.nditer(m, op_dtypes='f8', flags=['buffered']))[3].item(), xp.nditer(m[::-1]).itviews, list(xp.nditer(e, ['zerosize_ok']))
    next(xp.nditer(m))[...] = 0; m # fails
    xp.nditer(m.diagonal(), op_flags=['readwrite']) # fails
""")
def test_iterators(code):
    check(code, ARRAYS)


@pytest.mark.parametrize("view", ["m", "m.T", "m[:, :2]"])
@pytest.mark.parametrize("items", ["{}.flat", "xp.ndenumerate({})", "xp.broadcast({}, 1)"])
def test_iterators_see_the_loops_writes(view, items):
    check(f"[(item, m.fill(n))[0] for n, item in enumerate({items.format(view)})]", ARRAYS)


@pytest.mark.parametrize("layout", LAYOUTS[1:])
def test_layouts(layout):
    check("r = m[j, i], m[m > 0]; m[i, 1] = v[:4]; m[k] = 0; r", ARRAYS, layout)


@pytest.mark.parametrize("size", [1, 50, 70_000, 10**6])
def test_the_last_value_wins(size):
    index = np.random.default_rng(0).integers(-size, size, 70_001)
    check("t[n] = w; t", {"t": sample(size), "n": index, "w": sample(index.shape, seed=1)})


@pytest.mark.parametrize("size", [5, 500])
@pytest.mark.parametrize("values", [1, [1, 1, 1]])
def test_a_bad_device_index_stores_nothing(size, values):
    whole = pygpu.zeros(size + 2, "f4")
    whole[1:-1][pygpu.asarray([0, size, -size - 1])] = values
    with pytest.raises(IndexError, match="out of bounds"):
        whole.get()
    assert_same(whole, (np.arange(size + 2) == 1).astype("f4"))


def test_a_bad_device_index_raises_before_data_comes_back():
    with pytest.raises(IndexError, match="7"):
        pygpu.ones(3, "f4")[pygpu.asarray([0, 7])].get()


def test_index_arrays_fuse():
    a, i = pygpu.asarray(ARRAYS["v"]), pygpu.asarray(ARRAYS["i"])
    with counting() as used:
        result = a[i - 1] * a[i]
    assert (used.launches, used.downloads) == (1, 0)
    assert_same(result, ARRAYS["v"][ARRAYS["i"] - 1] * ARRAYS["v"][ARRAYS["i"]])


def test_assigning_a_number_through_a_mask_does_not_wait():
    m = pygpu.asarray(ARRAYS["m"])
    with counting() as used:
        m[m < 0] = 0
        m[m > 1] = 1
    assert (used.launches, used.uploads, used.downloads) == (1, 0, 0)
    assert_same(m, ARRAYS["m"].clip(0, 1))


def test_an_index_from_the_device_does_not_wait():
    m = pygpu.asarray(ARRAYS["m"]).ravel()
    with counting() as used:
        largest = m[m.argmax()]
    assert used.downloads == 0
    assert_same(largest, ARRAYS["m"].max())


@pytest.mark.parametrize(
    ("key", "error"),
    [
        (np.s_[::0, [True]], IndexError),  # the mask's shape comes before the slice
        (np.s_[[9], ::0], ValueError),  # and the slice before the bounds of a list
        (np.s_[[1.5]], IndexError),  # and the key's types before the value
        (np.s_[[9]], ValueError),  # and the value before those bounds
        ((None,) * 200, IndexError),
    ],
)
def test_the_first_of_two_errors_is_numpys(key, error):
    for a in (np.zeros((2, 3)), pygpu.zeros((2, 3))):
        with pytest.raises(error):
            a[key] = "text"


@pytest.mark.parametrize("upload", [np.array, pygpu.array])
def test_an_index_may_reshape_a_mask_in_the_same_key(upload):
    mask = upload([True, False, True])

    class One:
        def __index__(self):
            mask.shape = (1, 1, 3)
            return 1

    assert_same(pygpu.arange(6).reshape(3, 2)[mask, One()], np.array([1, 5]))


def test_flat_takes_any_object_with_index():
    class Four:
        def __index__(self):
            return 4

    assert_same(pygpu.arange(6).reshape(2, 3).T.flat[Four()], np.int64(2))


def test_a_view_of_some_fields_cannot_overwrite_the_others():
    points = pygpu.asarray(POINTS)
    with pytest.raises(ValueError, match="read-only"):
        points[["x", "v"]][0] = (1, (2, 3))
    assert_same(points, POINTS)


@lines("""
    t.ravel()[n % t.size] = t.ravel()[: n.size]; t # NumPy 2.0.1
    t.T[n % 300, n % 256] = n; t
    t[None, n % 256, None, n % 299] = n[::-1, None, None]; t
    t[n % 256, :2] = n[:, None]; t
""")
def test_many_repeated_indices(code):
    check(code, {"t": sample((256, 300)), "n": np.random.default_rng(0).permutation(2**16)})


def test_a_bad_index_among_many():
    index = np.arange(2**16)
    index[5] = 2**16
    a = pygpu.zeros(2**16, "f4")
    a[pygpu.asarray(index)] = np.ones(2**16, "f4")
    with pytest.raises(IndexError, match="65536"):
        a.get()
    assert_same(a, (np.arange(2**16) != 5).astype("f4"))


@pytest.mark.whole_gpu(gibibytes=16)
def test_positions_beyond_32_bits():
    size = 2**32 + 5
    a = pygpu.zeros(size, "u1")
    a[[2**31, -1, 2**32]] = [1, 2, 3]
    assert a[[2**32 + 4, 2**31, 2**32, 0]].tolist() == [2, 1, 3, 0]
    assert pygpu.roll(a, 1)[[0, 2**31 + 1, 2**32 + 1]].tolist() == [2, 1, 3]
    a += 1
    assert a.sum().item() == size + 6


def test_slices_of_every_small_start_stop_and_step():
    host = np.arange(12).reshape(3, 4)
    a = pygpu.asarray(host)
    ends = [None, -(2**70), -(2**63), -5, -4, -1, 0, 1, 4, 5, 2**63 - 1, 2**70]
    for start, stop, step in itertools.product(ends, ends, [None, 1, 3, -1, 2**63 - 1, 2**70]):
        key = -2, slice(start, stop, step)
        assert a[key].tolist() == host[key].tolist(), key
