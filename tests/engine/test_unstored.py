"""Large values take memory only when stored, and a flush stores only what it must.

The tests lower the size from which a value counts as large, so that they can be small.
"""

import numpy as np
import pytest
from common import assert_same, counting, sample
from numpy.lib.stride_tricks import sliding_window_view

import pygpu
from pygpu import _core

N = 300
PAIRS = N * N * 8  # the bytes of one double for each pair
LONG = 70_000  # past the size up to which all is borrowed


@pytest.fixture(autouse=True)
def _small_counts_as_large():
    _core.configure(large_bytes=4096)


def whole_numbers(*shape, seed=0):
    """Doubles whose sums are exact in any order."""
    return np.round(4 * sample(shape, "f8", seed))


def measured(program, *hosts):
    """Checks the result against NumPy's. Gives the profile, and the most memory that was added."""
    arrays = [pygpu.asarray(host) for host in hosts]
    pygpu.flush()
    _core.reset_peak()
    before = pygpu.stats()["bytes_in_use"]
    with pygpu.profile() as profile:
        result = program(pygpu, *arrays)
    peak = pygpu.stats()["peak_bytes_in_use"] - before
    assert_same(result, program(np, *hosts), ulps=200)
    return profile, peak


def passes(profile, array):
    return sum(kernel.nbytes for kernel in profile.kernels) / array.nbytes


def nearest(xp, x, y):
    return ((x[:, None] - y) ** 2).sum(-1).min(1)


def forces(xp, x, y):
    apart = x[:, None] - y
    squares = (apart**2).sum(-1) + 1
    return (abs(apart) / squares[..., None]).sum(1)


def both_axes(xp, x, y):
    weights = abs(x[:, :1] - y[:, 0]) + 1
    rows = weights.sum(1)
    return (weights / rows[:, None]).sum(0) + weights.max(0)


def shares_by_column(xp, x, y):
    scores = x[:, :1] * y[:, 0]
    lifted = scores - scores.min(1, keepdims=True) + 1
    return (lifted / lifted.sum(1, keepdims=True)).sum(0)


def moving_points(xp, x, y):
    x = x[:, 0].copy()
    for _ in range(2):
        apart = x[:, None] - x
        x += xp.sign(apart).sum(1)
    return x + apart.sum(0)


@pytest.mark.parametrize("program", [nearest, forces, both_axes, shares_by_column, moving_points])
def test_all_pairs_need_only_their_inputs_and_results(program):
    x, y = whole_numbers(N, 3), whole_numbers(N, 3, seed=1)
    profile, peak = measured(program, x, y)
    assert peak <= 4 * x.nbytes
    assert passes(profile, x) <= 12


def three_reductions(xp, x, y):
    return abs(x[:40, None, None] + x[:50, None] * y[:45]).max(-1).min(-1).sum(-1)


def by_column(xp, x, y):
    return ((x[:, None] - y) ** 2).sum(-1).sum(0)


@pytest.mark.parametrize("program", [nearest, forces, by_column, three_reductions])
def test_what_cannot_be_borrowed_is_computed_in_pieces(program):
    profile, peak = measured(program, whole_numbers(N, 10), whole_numbers(N, 10, seed=1))
    assert peak <= PAIRS / 4
    assert "a piece of a large value was needed" in {kernel.reason for kernel in profile.kernels}


@pytest.mark.parametrize("axis", [0, 1, None])
def test_pieces_give_the_bits_of_one_run(axis):
    _core.configure(large_bytes=128)
    x = pygpu.asarray(sample((N, 10), "f4"))
    fused = ((x[:, None] - x) ** 2).sum(-1).sum(axis).get()
    _core.configure(fusion=False)
    assert_same(((x[:, None] - x) ** 2).sum(-1).sum(axis), fused)


def test_a_sum_of_everything_needs_no_memory_either():
    _core.configure(large_bytes=256)
    x = whole_numbers(N, 10)
    assert measured(lambda xp, x: (x[:, None] * x).sum(-1).sum(), x)[1] <= PAIRS / 4


def test_windows_are_not_copied():
    signal, taps = whole_numbers(5000), whole_numbers(100, seed=1)
    profile, peak = measured(
        lambda xp, a, b: (sliding_window_view(a, 100) * b).sum(1), signal, taps
    )
    assert peak <= 1.2 * signal.nbytes
    assert passes(profile, signal) <= 2.1


def test_a_small_escaped_operand_is_copied_at_the_call():
    host = whole_numbers(N)
    x = pygpu.asarray(host)
    assert x.ptr
    with counting() as growth:
        apart = x[:, None] - x
        x[...] = 0
        totals = abs(apart).sum(1)
        del apart
    assert growth.bytes_in_use <= 2 * host.nbytes
    assert_same(totals, abs(host[:, None] - host).sum(1))


ZERO = pygpu.ElementwiseKernel("double *x", "x[i] = 0")


@pytest.mark.parametrize(
    "change",
    [
        lambda x: x.fill(0),
        lambda x: x[:7].fill(0),
        lambda x: x.set(np.zeros(N)),
        lambda x: x.__setitem__([1, 2], 0),
        ZERO,
    ],
)
def test_a_recipe_keeps_the_values_that_its_inputs_had(change):
    host = whole_numbers(N)
    x = pygpu.asarray(host)
    with counting() as growth:
        apart = x[:, None] - x
        apart.max().get()
        change(x)
    assert growth.bytes_in_use <= 3 * host.nbytes
    assert_same(apart, host[:, None] - host)


def test_a_flush_stores_a_result_but_not_a_step():
    x = pygpu.asarray(whole_numbers(N))
    with counting() as growth:
        step = x[:, None] - x
        result = step * step
    assert PAIRS <= growth.bytes_in_use < 1.5 * PAIRS
    assert_same(result, step.get() ** 2)


def test_a_dear_value_that_is_used_again_and_again_is_stored():
    x = pygpu.asarray(sample(N, "f8"))
    dear = pygpu.tan(pygpu.sin(x[:, None] - x) ** x)
    dear.sum(0).get()
    with counting() as growth:
        for _ in range(6):
            dear.sum(0).get()
    assert growth.bytes_in_use >= PAIRS


def gradients(spelling):
    def solve(xp, b):
        x, r, p, rr = xp.zeros_like(b), b, b, xp.sum(b * b)
        for _ in range(10):
            ap = eval(spelling, {"p": p, "roll": xp.roll})
            alpha = rr / xp.sum(p * ap)
            x, r = x + alpha * p, r - alpha * ap
            rr, previous = xp.sum(r * r), rr
            p = r + (rr / previous) * p
        return abs(x).max()

    return solve


@pytest.mark.parametrize(
    "spelling", ["4 * p - roll(p, 1) - roll(p, -1)", "-roll(p, 1) - roll(p, -1) + 4 * p"]
)
def test_conjugate_gradients_take_eight_passes_a_step(spelling):
    b = sample(LONG, "f8")
    profile, peak = measured(gradients(spelling), b)
    assert passes(profile, b) <= 80
    assert len(profile.kernels) <= 22
    assert peak <= 5 * b.nbytes * 1.25  # the pool rounds sizes up by as much as a quarter


def test_the_order_of_terms_does_not_matter():
    def first(xp, a, b):
        dear = xp.sqrt(abs(a)) / (1 + a * a)
        return 2 * dear + a * b + xp.roll(dear, 1)

    def last(xp, a, b):
        dear = xp.sqrt(abs(a)) / (1 + a * a)
        return xp.roll(dear, 1) + a * b + 2 * dear

    a, b = abs(sample(LONG, "f8")), abs(sample(LONG, "f8", 1))
    assert passes(measured(first, a, b)[0], a) == passes(measured(last, a, b)[0], a) == 6


def test_a_new_state_takes_the_old_one_s_memory():
    def iterate(xp, x):
        x = x + 1
        for _ in range(5):
            x = x / 2 + 1
            float(x.max())
        return x

    start = whole_numbers(LONG)
    profile, peak = measured(iterate, start)
    assert peak <= 1.25 * start.nbytes
    assert len({kernel.source for kernel in profile.kernels}) <= 4


@pytest.mark.whole_gpu
@pytest.mark.parametrize("program", [nearest, forces, both_axes])
def test_all_pairs_of_a_million_points(program):
    _core.configure(large_bytes=1 << 20)
    host = whole_numbers(10**6, 3).astype("f4")
    x = pygpu.asarray(host)
    _core.reset_peak()
    before = pygpu.stats()["bytes_in_use"]
    result = program(pygpu, x, x + 1).get()
    assert pygpu.stats()["peak_bytes_in_use"] - before + x.nbytes < 100 << 20
    if program is both_axes:  # each row's shares add up to one
        tallest = np.maximum(host[:, 0].max() - host[:, 0] - 1, host[:, 0] + 1 - host[:, 0].min())
        assert (result - tallest - 1).sum(dtype="f8") == pytest.approx(10**6, rel=1e-3)
    else:
        expected = program(np, host[:5].astype("f8"), host.astype("f8") + 1)
        np.testing.assert_allclose(result[:5], expected, rtol=1e-5)


@pytest.mark.whole_gpu
def test_pieces_of_more_than_the_device_holds():
    _core.configure(large_bytes=1 << 20)
    host = whole_numbers(200_000, 12).astype("f4")
    x = pygpu.asarray(host)
    _core.reset_peak()
    before = pygpu.stats()["bytes_in_use"]
    result = nearest(pygpu, x, x + 1)
    assert_same(result[:5], nearest(np, host[:5], host + 1))
    assert pygpu.stats()["peak_bytes_in_use"] - before < 200 << 20
