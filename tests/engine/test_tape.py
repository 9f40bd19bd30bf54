"""What fusion promises: few launches and compiles, errors at the call, and no memory held."""

import gc

import numpy as np
import pytest
from common import assert_same, counting, kernels_of, sample

import pygpu


@pytest.fixture
def pair():
    host = sample((12, 10), "f4")
    return host, pygpu.to_gpu(host)


def test_an_expression_is_one_launch(pair):
    host, a = pair
    with counting() as growth:
        result = (a * 2 + a) / (abs(a) + 1)
    assert growth.launches == 1
    assert_same(result, (host * 2 + host) / (abs(host) + 1))


def test_dropped_work_never_runs(pair):
    with counting() as growth:
        pygpu.exp(pair[1] * 3).sum()
    assert (growth.launches, growth.bytes_in_use) == (0, 0)


def test_views_do_not_flush(pair):
    pending = pair[1] + 1
    before = pygpu.stats()["launches"]
    views = [pending[1:], pending.T, pending.reshape(-1), pending.view("i4")]
    assert pygpu.stats()["launches"] == before
    assert_same(views[1], (pair[0] + 1).T)


def test_reductions_share_a_kernel_with_their_input_and_results(pair):
    host, a = pair
    with counting() as growth:
        spread = ((a * a).max(axis=1) - (a * a).min(axis=1)) * 0.5
    assert growth.launches == 1
    assert_same(spread, np.ptp(host * host, axis=1) * 0.5)


def test_small_work_does_not_interrupt_large(pair):
    host, a = pair
    dt = pygpu.to_gpu(np.float32(0.5))
    with counting() as growth:
        result = a * a + dt / 2 * a + pygpu.arange(10, dtype="f4")
    assert growth.launches == 1
    assert_same(result, host * host + np.float32(0.25) * host + np.arange(10, dtype="f4"))


@pytest.mark.parametrize(
    "expression",
    [
        "(a * a)[1:] - (a + 1)[:-1]",
        "(a * a).T * 2",
        "(a * a)[::-2, 3] + 1",
        "(a * a).reshape(4, 30)[1:].max()",
        "(a * a[0]).reshape(3, 4, 10)[:, ::-1].min(axis=1)",
        "(a * a)[:10].T + (a * a)[2:]",
        "((a[:, None, :3] - a[:, :3]) ** 2).sum(axis=2).argmax(axis=1)",
    ],
)
def test_another_view_of_cheap_work_joins_its_reader(pair, expression):
    with counting() as growth:
        result = eval(expression, {"a": pair[1]})
    assert growth.launches == 1
    assert_same(result, eval(expression, {"a": pair[0]}))


@pytest.mark.parametrize("dtype", ["f4", "c16"])
@pytest.mark.parametrize(("shape", "axis"), [((9, 7), 1), ((7, 9), 0)])
def test_a_short_sum_written_out_keeps_its_bits(shape, axis, dtype):
    a = pygpu.to_gpu(sample(shape, dtype))
    assert_same(a.sum(axis)[::-1] * 2, a.sum(axis).get()[::-1] * 2)


def test_a_mask_is_counted_again_only_once_it_has_changed(pair):
    host, a = pair
    mask = a > 0
    with counting() as growth:
        selected = a[mask], (a * 2)[mask]
    assert growth.downloads == 1
    assert_same(selected[1], host[host > 0] * 2)
    fill = pygpu.ElementwiseKernel("bool *mask", "mask[i] = i < 7")
    for change in (
        lambda: mask[0].fill(True),
        lambda: fill(mask),
        lambda: mask.set(host < 1),
        lambda: pygpu.from_dlpack(mask)[1].fill(False),
    ):
        change()
        assert_same(a[mask], host[mask.get()])
        assert_same(a[2:][mask[2:]], host[2:][mask.get()[2:]])
        assert_same(a[mask], host[mask.get()])


def test_disjoint_writes_share_a_kernel(pair):
    host, a = pair
    with counting() as growth:
        a[:, 0], a[:, -1] = a[:, 1], a[:, -2]
    host[:, 0], host[:, -1] = host[:, 1], host[:, -2]
    assert growth.launches == 1
    assert_same(a, host)


@pytest.mark.parametrize(
    "statement",
    ["a[1:] += a[:-1]", "a -= a[0]", "a[:] = a[::-1]", "a[:10] += a[:10].T", "a /= a[2, 3]"],
)
def test_an_operation_may_overlap_itself(pair, statement):
    for a in pair:
        exec(statement, {"a": a})
    assert_same(pair[1], pair[0])


def test_a_pending_read_sees_the_value_before_a_later_write(pair):
    host, a = pair
    shifted = a[1:] * 2
    a[...] = 0
    assert_same(shifted, host[1:] * 2)


def test_host_operands_are_copied_at_the_call(pair):
    host, a = pair
    other = np.ones_like(host)
    result = a + other
    other[...] = 7
    assert_same(result, host + 1)


def test_an_exception_keeps_the_tape(pair):
    host, a = pair
    a += 1
    with pytest.raises(ValueError, match=r"\(12, 10\) \(3,\)"):
        a += pygpu.ones(3, "f4")
    with pytest.raises(MemoryError, match="MiB"):
        pygpu.empty(2**50, "u1")
    assert_same(a, host + 1)


def test_escaped_memory_is_never_deferred(pair):
    a = pair[1]
    assert a.ptr
    before = pygpu.stats()["launches"]
    a += 1
    doubled = a * 2
    assert pygpu.stats()["launches"] == before + 2
    assert_same(doubled, (pair[0] + 1) * 2)


def test_escaped_memory_keeps_its_address(pair):
    host, a = pair
    address = a.ptr
    a[:] = a[::-1]
    assert a.ptr == address
    assert_same(a, host[::-1])


def test_no_contraction_and_no_signed_overflow():
    x = pygpu.full(4, 1 + 2**-12, "f4")
    top = pygpu.full(4, 2**31 - 1, "i4")
    pygpu.flush()
    assert_same(x * x - 1, x.get() * x.get() - 1)
    assert not ((top + 1) > top).any()


def test_changing_scalars_and_sizes_share_kernels():
    with counting() as growth:
        for step in range(2, 1000):
            a = pygpu.full(step, step * 0.5)
            most = (a[1:] * step - 1).max()  # inside an assert, pytest would keep temporaries
            pygpu.flush()  # a fetch joins the kernel only if the device happens to be idle
            assert float(most) == step * step * 0.5 - 1
    assert kernels_of(growth) <= 4  # one for each class of size and alignment


@pytest.mark.parametrize("period", [7, 101])
def test_a_long_loop_is_cut_at_one_point_of_its_body(period):
    def run(xp):
        x = xp.arange(5)
        for _ in range(6000 // period):
            y = x ^ 3
            for k in range(period - 2):
                y = y + x if k % 3 else y * 3
            x = x - y
        return x

    with counting() as growth:
        result = run(pygpu)
    assert kernels_of(growth) <= 6
    assert_same(result, run(np))


def test_a_loop_of_reductions_is_cut_before_one():
    steps = 60
    rows, targets = sample((steps, 16), "f8"), sample((steps, 1), "f8", 1)

    def descend(xp, rows, targets):
        weights, bias = xp.zeros(16), xp.zeros(())
        for i in range(steps):
            error = 1 / (1 + xp.exp(-(rows[i] @ weights + bias))) - (targets[i, 0, ...] > 1)
            weights -= 0.05 * error * rows[i]
            bias -= 0.05 * error
        return weights

    on_device = pygpu.to_gpu(rows), pygpu.to_gpu(targets)
    with counting() as growth:
        result = descend(pygpu, *on_device)
    assert growth.launches <= steps / 3 + 3
    assert_same(result, descend(np, rows, targets), atol=1e-12)


def test_more_shapes_and_results_than_tapes_hold():
    arrays = [pygpu.full(n % 20 + 2, n) for n in range(120)]
    for n, array in enumerate(arrays):
        assert array.tolist() == [n] * (n % 20 + 2)


def test_an_element_is_a_snapshot_that_can_be_written_through():
    a = pygpu.arange(4)
    first = a[0]
    a[0], a[3] = a[3], a[0]
    first += 10
    a[1].fill(9)
    assert (int(first), a.tolist()) == (10, [3, 9, 2, 0])


def test_cycles_are_collected_before_memory_is_refused():
    thresholds = gc.get_threshold()
    gc.set_threshold(0)
    try:
        with counting() as growth:
            cycle = [pygpu.empty(2**22)]
            cycle.append(cycle)
            del cycle
            with pytest.raises(MemoryError):
                pygpu.empty(2**50, "u1")
        assert growth.bytes_in_use <= 0
    finally:
        gc.set_threshold(*thresholds)
