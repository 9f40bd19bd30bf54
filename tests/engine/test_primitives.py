"""Scans, compaction and sorts at the sizes where their kernels change course."""

import numpy as np
import pytest
from common import LAYOUTS, assert_same, counting, laid_out, sample

import pygpu
from pygpu._numpy.counting import compress_flat


def whole_numbers(shape, dtype):
    """Small enough that float sums are exact in any order."""
    return np.random.default_rng(0).integers(-3, 4, shape).astype(dtype)


@pytest.mark.parametrize("dtype", ["f4", "i8"])
@pytest.mark.parametrize(
    "shape", [1, 5, 1024, 1025, 8192, 8193, 290_000, (9000, 1), (3001, 7), (9, 2048), (3, 50_001)]
)
def test_scan_of_rows(shape, dtype):
    a = whole_numbers(shape, dtype)
    assert_same(pygpu.cumsum(a, -1), np.cumsum(a, -1))


@pytest.mark.parametrize("shape", [(1, 5, 3), (2, 5000, 3), (3, 301, 40)])
def test_scan_of_columns(shape):
    a = whole_numbers(shape, "f4")
    assert_same(pygpu.cumsum(a, 1), np.cumsum(a, 1))


@pytest.mark.parametrize("dtype", ["u1", "f4", "f8", "c16"])
@pytest.mark.parametrize("size", [0, 33, 8192, 70_001])
def test_compaction(size, dtype):
    a, mask = sample(size, dtype), sample(size, bool, seed=1)
    assert_same(compress_flat(pygpu.to_gpu(a), pygpu.to_gpu(mask)), a[mask])
    assert_same(pygpu.flatnonzero(mask), np.flatnonzero(mask))


@pytest.mark.parametrize("dtype", ["i1", "f4", "f8"])
@pytest.mark.parametrize("shape", [1, (700, 3), (70, 33), 4096, 4097, (2, 16_000)])
def test_sort_of_rows(shape, dtype):
    a = sample(shape, dtype)
    assert_same(pygpu.sort(a), np.sort(a))
    assert_same(pygpu.argsort(a), np.argsort(a, stable=True))


@pytest.mark.gpu
@pytest.mark.parametrize("shape", [2**24 + 5, (3, 3_000_001), (40_000, 301)])
def test_many_tiles_at_once(shape):
    steps, a = whole_numbers(shape, "i4"), sample(shape)
    for axis in (0, -1):
        assert_same(pygpu.cumsum(steps, axis), np.cumsum(steps, axis))
    assert_same(pygpu.cumsum(a, -1), pygpu.cumsum(a, -1).get())
    assert_same(compress_flat(pygpu.to_gpu(a), pygpu.to_gpu(a) > 0), a[a > 0])
    assert_same(pygpu.sort(a), np.sort(a))
    assert_same(pygpu.argsort(steps.astype("f8")), np.argsort(steps.astype("i1"), stable=True))


def test_variance_survives_a_large_mean():
    a = sample(100_000) + np.float32(1e6)
    assert_same(pygpu.var(a), a.var(dtype="f8").astype("f4"), ulps=16)


@pytest.mark.whole_gpu(gibibytes=64)
def test_scan_and_compaction_beyond_32_bits():
    size = 2**32 + 1
    a = pygpu.ones(size, "i1")
    sums = a.cumsum()
    assert int(sums[-1]) == size
    for start in range(0, size - 1, 2**28):
        assert (sums[start + 1 : start + 2**28 + 1] - sums[start : start + 2**28] == 1).all()
    del sums
    a[1:-1] = 0
    assert_same(pygpu.flatnonzero(a), [0, size - 1])


@pytest.mark.whole_gpu(gibibytes=64)
def test_sort_with_64_bit_counts():
    rows = 2**14
    a = pygpu.tile(pygpu.arange(2**15 - 1, -1, -1, dtype="i2"), rows)
    values = pygpu.arange(2**15)[:, None]
    assert (pygpu.sort(a).reshape(-1, rows) == values).all()
    assert (a.argsort().reshape(-1, rows) == pygpu.arange(1, rows + 1) * 2**15 - 1 - values).all()


@pytest.mark.parametrize("dtype", ["f4", "c8"])
def test_adding_at_indices_keeps_subnormals(dtype):
    host = np.array([1e-40, 1e-40, 1], dtype)
    array, indices, terms = pygpu.to_gpu(host), [0, 1, 1, 2], np.array([0, 1e-41, 1e-41, 2], dtype)
    pygpu.add.at(array, indices, terms)
    np.add.at(host, indices, terms)
    assert_same(array, host)


def uneven_weights(shape, dtype):
    """Many are far below a rounding error of the sum, and a third are zero."""
    rng = np.random.default_rng(0)
    return (rng.random(shape) ** 20 * (rng.random(shape) < 0.67)).astype(dtype)


def assert_steps_follow_signs(a, axis):
    sums = pygpu.cumsum(a, axis).get()
    steps, signs = np.diff(sums, axis=axis), np.sign(np.delete(a, 0, axis))
    assert ((steps == 0) | (np.sign(steps) == signs)).all()
    bound = 16 * np.finfo(a.dtype).eps * abs(a).cumsum(axis, np.longdouble)
    assert (abs(sums - a.cumsum(axis, np.longdouble)) <= bound).all()


@pytest.mark.parametrize("dtype", ["f4", "f8"])
@pytest.mark.parametrize(
    ("shape", "axis"),
    [(300_000, 0), ((3, 100_001), 1), ((301, 67), 1), ((9000, 3), 0), ((2, 700, 40), 1)],
)
def test_a_running_sum_never_steps_against_its_term(shape, axis, dtype):
    weights = uneven_weights(shape, dtype)
    assert_steps_follow_signs(weights, axis)
    assert_steps_follow_signs(np.where(sample(shape) < 1, -weights, weights), axis)


@pytest.mark.gpu
@pytest.mark.parametrize("dtype", ["f4", "f8"])
@pytest.mark.parametrize(("shape", "axis"), [(2**24, 0), ((2, 9_000_001), 1), ((2**21, 3), 0)])
def test_a_long_running_sum_never_falls(shape, axis, dtype):
    assert_steps_follow_signs(uneven_weights(shape, dtype), axis)


@pytest.mark.parametrize("dtype", ["f4", "f8", "c16"])
def test_a_stretch_of_factors_may_leave_the_range(dtype):
    large = 2.0 ** (np.finfo(dtype).maxexp - 10)
    swings = np.tile([1 / large, large, large, 1 / large], 2500).astype(dtype)
    for a in (swings, np.arange(10_000).astype(dtype)):
        assert_same(pygpu.prod(a), a.prod())
        assert_same(pygpu.cumprod(a), a.cumprod())
    columns = np.stack([swings, -swings], 1)
    if dtype == "f8":
        assert_same(pygpu.cumprod(columns, 0), columns.cumprod(0))


def test_products_reach_both_ends_of_the_range():
    info = np.finfo("f8")
    pairs = [(info.max, 1), (info.smallest_subnormal, -3), (info.max, 2), (info.tiny, -info.tiny)]
    a = np.array([*pairs, (np.inf, 0), (np.inf, -info.tiny), (np.nan, 0)])
    with np.errstate(all="ignore"):
        assert_same(pygpu.prod(a, 1), a.prod(1))


@pytest.mark.parametrize(
    ("name", "dtype", "values"),
    [
        ("add", "i8", [0.75, -1.5, 2.5]),
        ("maximum", "i1", [300, 5, -200]),
        ("divide", "f4", [1.001, -0.999, 1]),
        ("logical_xor", "i4", [2, 0, 0]),
    ],
)
def test_updates_in_order_take_few_launches(name, dtype, values):
    host, places = np.arange(4).astype(dtype), sample(900, "u1") % 3
    a, values = pygpu.to_gpu(host), np.resize(values, 900)
    with counting() as growth:
        getattr(pygpu, name).at(a, places, values)
    getattr(np, name).at(host, places, values)
    assert_same(a, host)
    assert growth.launches < 20


@pytest.mark.parametrize(("name", "dtype"), [("add", "f2"), ("add", "f4"), ("multiply", "f4")])
def test_updates_round_only_their_results(name, dtype):
    top = float(np.finfo(dtype).max)
    host = np.array([1, 1, -top, 1 / top, np.inf, *sample(200)], dtype)
    values = np.array(
        [-1 - 2**-30, 2**-24 + 2**-50, 1.5 * top, 4 * top, 0.1, *sample(200, "f8", 1)]
    )
    a = pygpu.to_gpu(host)
    getattr(pygpu, name).at(a, np.arange(len(a)), values)
    with np.errstate(over="ignore"):
        getattr(np, name).at(host, np.arange(len(a)), values)
    assert_same(a, host)


def segment_starts(kind, length):
    rng = np.random.default_rng(0)
    some = np.sort(rng.integers(0, length, 40))
    return {
        "short": np.sort(rng.integers(0, length, length // 50)),
        "huge": np.array([1, length // 50]),
        "mixed": np.concatenate([np.arange(0, 900, 3), some, length - np.arange(99, 0, -1)]),
        "overlapping": rng.permutation(some),
    }[kind]


@pytest.mark.parametrize("kind", ["short", "huge", "mixed", "overlapping"])
@pytest.mark.parametrize("shape", [(1, 600_000, 1), (3, 5000, 1), (2, 5000, 3), (1, 3000, 40)])
def test_segments_of_any_length(shape, kind):
    a, starts = whole_numbers(shape, "f4"), segment_starts(kind, shape[1])
    for ufunc in ("add", "subtract"):
        result = getattr(pygpu, ufunc).reduceat(a, pygpu.to_gpu(starts), 1)
        assert_same(result, getattr(np, ufunc).reduceat(a, starts, 1))


@pytest.mark.parametrize("layout", LAYOUTS)
def test_segments_in_any_layout(layout):
    a = whole_numbers((4, 9, 5), "f4")
    for axis in range(3):
        result = pygpu.add.reduceat(laid_out(a, layout), [0, 3, 1, 1], axis)
        assert_same(result, np.add.reduceat(a, [0, 3, 1, 1], axis))


@pytest.mark.parametrize(
    "ufunc, dtype",
    [("add", "u1"), ("maximum", "f2"), ("multiply", "c8"), ("bitwise_xor", "?"), ("power", "i4")],
)
def test_segments_of_other_operations(ufunc, dtype):
    a, starts = sample(3000, dtype), segment_starts("mixed", 3000)[:310].astype("i4")
    a = (1j ** np.arange(3000) ** 2).round().astype(dtype) if ufunc == "multiply" else a
    a = a % 3 + 1 if ufunc == "power" else a
    result = getattr(pygpu, ufunc).reduceat(a, pygpu.to_gpu(starts))
    assert_same(result, getattr(np, ufunc).reduceat(a, starts))


def test_only_a_segments_base_may_be_negative():
    a, starts = np.array([-2, 3, -1, 2], "i4"), np.array([0, 2], "i4")
    assert_same(pygpu.power.reduceat(a, starts), np.power.reduceat(a, starts))
    with pytest.raises(ValueError, match="negative integer powers"):
        pygpu.power.reduceat(a, starts[:1])


@pytest.mark.parametrize("bad", [-1, 5000, 2**62])
def test_a_bad_start_on_the_device_is_reported_at_the_next_wait(bad):
    a, starts = pygpu.ones(5000, "f4"), np.array([0, bad, 7])
    with pytest.raises(IndexError):
        pygpu.add.reduceat(a, starts)
    result = pygpu.add.reduceat(a, pygpu.to_gpu(starts))
    with pytest.raises(IndexError, match=str(bad)):
        result.get()


def test_segments_fetch_nothing_and_repeat_their_bits():
    a, starts = pygpu.to_gpu(sample(5000)), pygpu.to_gpu(segment_starts("mixed", 5000))
    with counting() as growth:
        result = pygpu.add.reduceat(a, starts)
    assert growth.downloads == 0
    assert_same(pygpu.add.reduceat(a, starts), result.get())


@pytest.mark.gpu
@pytest.mark.parametrize("kind", ["short", "huge", "mixed", "overlapping"])
@pytest.mark.parametrize("shape", [(1, 2**25 + 5, 1), (2, 300_001, 3), (1, 100_000, 70)])
def test_many_segments_at_once(shape, kind):
    a, starts = whole_numbers(shape, "f4"), segment_starts(kind, shape[1])
    assert_same(pygpu.add.reduceat(a, starts, 1), np.add.reduceat(a, starts, 1))
    a = pygpu.to_gpu(sample(shape))
    assert_same(pygpu.add.reduceat(a, starts, 1), pygpu.add.reduceat(a, starts, 1).get())


@pytest.mark.parametrize("size", [33, 70_001])
def test_values_through_a_mask(size):
    a, mask = sample(size, "u1"), sample(size, bool, seed=1)
    values, own = sample(mask.sum(), "u1", seed=2), pygpu.to_gpu(a)
    a[mask] = own[pygpu.to_gpu(mask)] = values
    assert_same(own, a)


@pytest.mark.parametrize("count", [50, 4000, 70_000], ids=["hashed", "table", "fetched"])
@pytest.mark.parametrize("shape", [(9000,), (90, 100)])
def test_the_last_value_for_an_element_wins(shape, count):
    rng, a, values = np.random.default_rng(0), sample(shape, "u1"), sample(count, "u1")
    key = [rng.integers(-n, n, count // 2)[rng.integers(count // 2, size=count)] for n in shape]
    own, own_key = pygpu.to_gpu(a), tuple(map(pygpu.to_gpu, key))
    a[tuple(key)] = own[own_key] = values
    assert_same(own, a)
    own_key[0][7] = -shape[0] - 1
    own[own_key] = values
    with pytest.raises(IndexError, match=str(-shape[0] - 1)):
        own.get()


def test_the_last_value_wins_among_all_pairs_of_indices():
    rows, columns = np.random.default_rng(0).integers(-90, 90, (2, 300))
    a, values = sample((90, 100), "u1"), sample((300, 300), "u1")
    own = pygpu.to_gpu(a)
    a[rows[:, None], columns] = own[rows[:, None], columns] = values
    assert_same(own, a)


@pytest.mark.parametrize("ufunc", ["add", "floor_divide"])
def test_updates_of_whole_rows(ufunc):
    a, rows = sample((6, 2, 5), "u1"), np.array([[4, -2], [0, 4]])
    values, own = sample((2, 2, 1, 5), "u1") % 3 + 1, pygpu.to_gpu(a)
    getattr(np, ufunc).at(a[::2], rows // 2, values)
    getattr(pygpu, ufunc).at(own[::2], pygpu.to_gpu(rows // 2), values)
    assert_same(own, a)
