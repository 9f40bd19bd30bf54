"""Views, joining, rolling, repeating and padding."""
# ruff: noqa: E501

import numpy as np
import pytest
from common import LAYOUTS, assert_same, counting, sample
from oracle import check, lines

import pygpu

ARRAYS = {
    "a": sample((3, 4, 5)),
    "m": sample((4, 5), seed=1),
    "v": np.array([1, np.nan, -np.inf, -0.0, 5], "f4"),
    "z": np.array(2.5, "f4"),
    "e": np.empty((0, 5), "f4"),
    "i": np.array([2, 0, 1, 2]),
    "s": np.array([(n, -n) for n in range(4)], "f4, i2"),
}


@lines("""
    xp.reshape(a, (5, -1)), np.reshape(a, 60, order='F'), xp.ravel(a.T), xp.squeeze(a[:1])
    xp.transpose(a), xp.permute_dims(a, (1, 0, 2)), a.swapaxes(0, -1), a.mT, xp.matrix_transpose(m)
    xp.moveaxis(a, 0, -1), xp.moveaxis(a, (0, 1), (-1, 0)), xp.rollaxis(a, 2), xp.rollaxis(a, 0, 3)
    xp.expand_dims(m, 1), xp.expand_dims(z, (0, -1)), xp.expand_dims(e, -1)
    xp.broadcast_to(v, (2, 5)), xp.broadcast_to(z, 0), xp.broadcast_arrays(m, v, 1), xp.broadcast_arrays()
    xp.broadcast(m, v, 1).shape, list(xp.broadcast(i, 1)), list(xp.ndenumerate(i)), m.view(xp.ndarray)
    xp.atleast_1d(z), xp.atleast_2d(z, v, a), xp.atleast_3d(z, v, m, 1)
    xp.flip(a), xp.flip(a, (0, 2)), xp.fliplr(m), xp.flipud(v), xp.flip(z), xp.flip(e)
    xp.rot90(m), xp.rot90(m, 2), xp.rot90(a, -1, (2, 0)), xp.rot90(m, 4)
    m.diagonal(), m.diagonal(-2), m.diagonal(9), xp.diagonal(a, 1, 2, 0), e.diagonal()
    xp.unstack(m, axis=1), xp.split(m, 2), xp.split(v, [1, 9]), xp.array_split(m, 3, -1), xp.split(v, i) # NumPy 2.1
    xp.hsplit(m, [2]), xp.hsplit(v, 5), xp.vsplit(m, 4), xp.dsplit(a, [1])
    xp.lib.stride_tricks.sliding_window_view(m, (2, 3)), np.lib.stride_tricks.sliding_window_view(m, (2, 2), (1, 1))
    xp.lib.stride_tricks.as_strided(v, (4, 2), (4, 4)), xp.lib.stride_tricks.as_strided(m, (2, 3))
    xp.shares_memory(v[::2], v[1::2]), np.may_share_memory(v[::2], v[1::2]), xp.shares_memory(m.T, m[1]), xp.shares_memory(m, v)
    xp.flip(m)[0] = 1; xp.moveaxis(a, 0, 1)[0] = 2; xp.split(v, 5)[1][0] = 3; m
    total = m.max(); views = [total.squeeze(), total.T, total.reshape(1), xp.ravel(total)]; views[0] += 1; views[1] += 1; views[2] += 1; views[3] += 1; total
    m.diagonal()[0] = 1; m # fails
    xp.moveaxis(a, (0, 0), (1, 2)) # fails
    xp.moveaxis(a, 3, 0) # fails
    xp.expand_dims(m, 4) # fails
    xp.broadcast_to(m, (5,)) # fails
    xp.broadcast_to(v, (-1, 5)) # fails
    xp.broadcast_arrays(v, i) # fails
    v.mT # fails
    v.diagonal() # fails
    xp.fliplr(v) # fails
    xp.split(v, 2) # fails
    xp.array_split(v, 0) # fails
    xp.dsplit(m, 1) # fails
    xp.lib.stride_tricks.sliding_window_view(v, 6) # fails
""")
def test_views(code):
    check(code, ARRAYS)


def test_as_strided_stays_inside_the_array():
    with pytest.raises(ValueError, match="does not fit"):
        pygpu.lib.stride_tricks.as_strided(pygpu.empty(4), (10**6,), (8,))


@lines("""
    xp.concatenate([m, e, m]), np.concatenate((m, m), -1), xp.concat([m, z], axis=None), xp.concatenate(a)
    xp.concatenate([v, i, [True]]), xp.concatenate([i, i], dtype='f4'), xp.concatenate([s, s[:1]])
    xp.concatenate([v[2:], v[:2]], out=m[1]), xp.stack([z, z], out=m[0, :2])
    xp.stack([m, m]), xp.stack([m, m], -1), xp.stack([z, 1]), xp.stack([e, e], 1), xp.stack(m, 1)
    xp.vstack([v, m]), xp.hstack([z, v]), xp.hstack([m, m]), xp.dstack([m, m]), xp.column_stack([m[:, 0], m])
    xp.block([[m, m], [v, v]]), xp.block([z, v]), xp.block(m), xp.block([[[z]], [[z]]])
    xp.concatenate((v.astype("f4"), 1.5, 2), None), xp.concatenate([i.astype("u1"), 3], axis=None)
    xp.concatenate((v.astype("f4"), 0.1), None, dtype=float), xp.concatenate((1, 2j), None)
    xp.concatenate((i.astype("u1"), 3), None, dtype="u2"), xp.union1d(v.astype("f4"), 1.5)
    xp.concatenate((i, 1.5), None, dtype=int)  # fails
    xp.append(v.astype("f4"), 1.5), xp.hstack((v.astype("f4"), 1.5))
    xp.append(m, v), xp.append(m, [v], 0), xp.append(i, 1.5)
    xp.tile(v, 2), xp.tile(v, (2, 1, 2)), xp.tile(m, 2), xp.tile(z, ()), xp.tile(m, (0, 1)), xp.tile(s, 2)
    m.repeat(2), m.repeat(2, 0), xp.repeat(z, 3), m.repeat(0, 1), e.repeat(2, 1), v.repeat([2])
    m.repeat(i, 0), v.repeat([0, 2, 1, 0, 0]), e.repeat([], 0)
    xp.resize(v, (3, 4)), xp.resize(m, 3), xp.resize(e, 2), xp.resize(v, 0)
    xp.delete(m, 1, 0), xp.delete(v, -1), xp.delete(m, i), xp.delete(m, np.s_[::2], 1), xp.delete(v, v > 0), xp.delete(v, [])
    xp.insert(v, 1, 9), xp.insert(m, -1, i, 1), xp.insert(m, [4], v, 0), xp.insert(v, 5, [1, 2]), xp.insert(m, 0, 1, 1)
    xp.insert(v, i, [6, 7, 8, 9]), xp.insert(m, [-1, 4], 0, 0), xp.insert(v, np.s_[1:3], 0), xp.insert(v, [], [])
    xp.trim_zeros(i[1:]), xp.trim_zeros(i[:2], 'f'), xp.trim_zeros(i[:2], 'b'), xp.trim_zeros(i * 0)
    xp.apply_along_axis(lambda x: x[:2], 1, a), xp.apply_along_axis(xp.max, -1, m), xp.apply_over_axes(xp.max, a, [0, 2])
    xp.concatenate([]) # fails
    xp.concatenate([m, v]) # fails
    xp.concatenate([m, m.T]) # fails
    xp.concatenate([z, z]) # fails
    xp.concatenate([m, m], 2) # fails
    xp.concatenate([v, v], dtype=int) # fails
    xp.concatenate([v, v], out=v) # fails
    xp.concatenate(iter([v])) # fails
    xp.stack([v, i]) # fails
    xp.stack([v], 2) # fails
    xp.block([[v], v]) # fails
    xp.block([(v, v)]) # fails
    xp.tile(v, -1) # fails
    v.repeat(-1) # fails
    v.repeat(i) # fails
    xp.delete(v, 5) # fails
    xp.delete(v, [0, 5]) # fails
    xp.insert(v, 6, 0) # fails
""")
def test_joining(code):
    check(code, ARRAYS)


def test_repeats_of_which_a_warp_writes_several_runs():
    counts = np.random.default_rng(0).zipf(2, 30000).clip(0, 9999) - 1
    counts[5000:9000], counts[-1] = 0, 2**17
    items = sample(counts.size)
    assert_same(pygpu.to_gpu(items).repeat(counts), items.repeat(counts))


def test_pieces_of_one_shape_share_a_kernel():
    v = pygpu.asarray(ARRAYS["v"])
    with counting() as used:
        result = pygpu.stack([v + 1, v * 2, v])
    assert used.launches == 1
    assert_same(result, np.stack([ARRAYS["v"] + 1, ARRAYS["v"] * 2, ARRAYS["v"]]))


@lines("""
    xp.roll(a, 1, 0), xp.roll(a, -1, 1), xp.roll(a, 12, -1), xp.roll(a, 0, 1)
    xp.roll(a, (1, 2), (0, 2)), xp.roll(a, 1, (0, 1)), xp.roll(a, (1, 2), 1), xp.roll(a, [1, 1], [2, -1])
    xp.roll(a, 7), xp.roll(a.T, 7), xp.roll(z, 1), xp.roll(e, 1, 0), xp.roll(s, 1), xp.roll(v, i[0])
    xp.roll(xp.roll(m, 1, 0), 2, 1), xp.roll(xp.roll(m, 3, 1), 4, 1), xp.roll(xp.roll(m, 1, 0).T, 1, 0)
    r = xp.roll(m, 1, 0); m += 1; xp.roll(r, 1, 1)
    r = xp.roll(m, 1, 0); r += 1; xp.roll(r, 1, 1)
    r = xp.roll(m, 1, 0); r[0] = 0; xp.roll(r, 1, 1)
    m[...] = xp.roll(m, 1, 1); m += xp.roll(m, 1, 0); m
    (m * xp.roll(m, 1, 1)).max(1), xp.roll(m, 1, 0).argmax(0), xp.roll(m.max(1), 1)
    xp.roll(m[:1, None], (1, 1, 1), (0, 1, 2)), xp.roll(xp.broadcast_to(v, (4, 5)), (1, 1), (0, 1))
    xp.roll(v, 1) + m, xp.roll(m, 1, 0) + a
    xp.roll(m, 1, 2) # fails
    xp.roll(m, (1, 2, 3), (0, 1)) # fails
""")
def test_roll(code):
    check(code, ARRAYS)


@pytest.mark.parametrize(
    ("shape", "dtype"), [((2**17 + 3,), "f8"), ((260, 512), "i1"), ((9, 130, 67), "c8")]
)
def test_roll_of_large_arrays(shape, dtype):
    code = "r = xp.roll(u, 1, -1), xp.roll(u, -5, 0); u += xp.roll(r[0], 3, 0); r, r[1].argmax(-1)"
    check(code, {"u": sample(shape, dtype)})


def test_a_periodic_stencil_is_one_kernel():
    host = ARRAYS["m"]
    m = pygpu.asarray(host)
    with counting() as used:
        result = sum(pygpu.roll(m, step, axis) for step in (1, -1) for axis in (0, 1))
    assert used.launches == 1
    assert_same(result, sum(np.roll(host, step, axis) for step in (1, -1) for axis in (0, 1)))


@pytest.mark.parametrize("layout", LAYOUTS[1:])
def test_layouts(layout):
    code = "xp.roll(m, (1, 2), (0, 1)), xp.stack([m, m]), xp.tile(m, 2), m.diagonal(1)"
    check(code, ARRAYS, layout)


@pytest.mark.parametrize(
    "mode",
    [
        "'constant'",
        "constant_values=((1, 2), (np.nan, 4))",
        "'edge'",
        "'wrap'",
        "'reflect'",
        "'symmetric'",
        "'reflect', reflect_type='odd'",
        "'symmetric', reflect_type='odd'",
        "'maximum', stat_length=2",
        "'minimum'",
        "'mean', stat_length=(1, 2)",
        "'median'",
        "'linear_ramp', end_values=(1, -2)",
    ],
)
def test_pad_modes(mode):
    check(f"xp.pad(m, ((9, 2), (0, 14)), {mode})", ARRAYS, ulps=4 * ("ramp" in mode))


@pytest.mark.parametrize("mode", ["constant", "edge", "wrap", "reflect", "symmetric"])
def test_pad_fuses_with_its_reader(mode):
    host, widths = sample((3, 5), "i4"), ((2, 0), (1, 4))
    a = pygpu.to_gpu(host)
    with counting() as growth:
        doubled = pygpu.pad(a, widths, mode) * 2
    assert growth.launches == 1
    assert_same(doubled, np.pad(host, widths, mode) * 2)


@lines("""
    xp.pad(m, np.array([1, 2]), mode='edge'), xp.pad(array=m.T, pad_width=[[1], [2]]), xp.pad(m.T, 1).strides
    xp.pad(v, (4, 4), 'wrap'), xp.pad(v, 4, 'symmetric', reflect_type='even'), xp.pad(i.astype('u1'), 1, constant_values=-1)
    xp.pad(v, 2), xp.pad(z, 1), xp.pad(e, 1), xp.pad(v, [(1, 0)], constant_values=z), xp.pad(m, 0, 'wrap')
    xp.pad(v[:1], 2, 'reflect'), xp.pad(i, 2, 'mean'), xp.pad(i.astype('u1'), 2, constant_values=255)
    xp.pad(v, 2, lambda line, widths, axis, options: line[: widths[0]].fill(7)), xp.pad(v, 1, 'empty')[1:-1]
    xp.pad(v, -1) # fails
    xp.pad(v, 1.0) # fails
    xp.pad(m, (1, 2, 3)) # fails
    xp.pad(e, 1, 'edge') # fails
    xp.pad(v, 1, 'other') # fails
    xp.pad(v, 1, 'edge', end_values=0) # fails
""")
def test_pad(code):
    check(code, ARRAYS)


@lines("""
    xp.packbits(m > 0), xp.packbits(m > 0, 0, 'little'), xp.packbits(i), xp.packbits(e > 0, 1)
    b = i.view('u1').reshape(4, 8); xp.unpackbits(b), xp.unpackbits(b, 0, -3, 'little'), xp.unpackbits(b, 0, 40)
    xp.packbits(v) # fails
    xp.packbits(i, bitorder='middle') # fails
    xp.unpackbits(i) # fails
    xp.unpackbits(i.view('u1'), count=-300) # fails
""")
def test_bits(code):
    check(code, ARRAYS)
