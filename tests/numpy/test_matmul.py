"""dot, matmul and @, over every method and layout."""

import numpy as np
import pytest
from common import DTYPES, LAYOUTS, assert_same, counting, laid_out, sample

import pygpu
from pygpu import _core


def assert_product(actual, a, b, product=np.matmul):
    """Within the rounding of a sum in the result's own precision, which TF32 would exceed."""
    expected = product(a, b)
    if expected.dtype.kind not in "fc":
        return assert_same(actual, expected)
    scale = np.max(product(abs(a).astype(float), abs(b).astype(float)), initial=0)
    exact = product(a.astype("c16"), b.astype("c16"))
    exact = (exact if expected.dtype.kind == "c" else exact.real).astype(expected.dtype)
    assert_same(actual, exact, atol=4 * float(np.finfo(expected.dtype).eps) * scale)


def check(left, right, dtype="f4"):
    a, b = sample(left, dtype, 1), sample(right, dtype, 2)
    assert_product(pygpu.to_gpu(a) @ pygpu.to_gpu(b), a, b)


@pytest.mark.parametrize("dtype", DTYPES, ids=str)
def test_every_dtype_by_every_method(dtype):
    check((3, 4), (4, 2), dtype)
    check((67, 70), (70, 65), dtype)
    check((67, 70), (70,), dtype)


def test_sparse_booleans():
    a, b = sample((70, 90), seed=1) > 1.5, sample((90, 66), seed=2) > 1.5
    assert_same(pygpu.to_gpu(a) @ pygpu.to_gpu(b), a @ b)


@pytest.mark.parametrize("dtype", ["f4", "i4"])
@pytest.mark.parametrize(
    "left, right",
    [
        ((70,), (70,)),
        ((70,), (70, 5)),
        ((70,), (3, 70, 5)),
        ((3, 5, 70), (70,)),
        ((3, 5, 70), (70, 6)),
        ((5, 70), (3, 70, 6)),
        ((3, 1, 70), (70, 6)),
        ((5, 70), (3, 70, 1)),
        ((3, 1, 70), (4, 1, 70, 1)),
        ((2, 3, 5, 70), (2, 3, 70, 6)),
        ((2, 1, 5, 70), (3, 70, 6)),
        ((2, 1, 3, 17, 70), (4, 1, 70, 18)),
        ((9, 1, 2, 70), (10, 70, 2)),
        ((9, 1, 2, 2), (10, 2, 2)),
        ((500, 3, 3), (500, 3, 3)),
        ((2, 2000), (2000, 3)),
        ((5, 1), (1, 6)),
        ((5, 0), (0, 6)),
        ((0,), (0,)),
        ((0, 5), (5, 6)),
        ((0, 2, 5), (5, 6)),
    ],
)
def test_shapes(left, right, dtype):
    check(left, right, dtype)


@pytest.mark.parametrize("dtype", ["c8", "i4"])
@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("batch", [(), (2,)])
def test_layouts_of_operands_and_out(layout, batch, dtype):
    a, b = sample((*batch, 17, 70), dtype, 1), sample((*batch, 70, 19), dtype, 2)
    assert_product(laid_out(a, layout) @ pygpu.to_gpu(b), a, b)
    assert_product(pygpu.to_gpu(a) @ laid_out(b, layout), a, b)
    out = laid_out(np.zeros_like(a @ b), layout)
    assert pygpu.matmul(laid_out(a, layout), laid_out(b, layout), out=out) is out
    assert_product(out, a, b)


@pytest.mark.parametrize("dtype", ["f2", "f4", "f8", "c8", "c16"])
def test_transposes_and_slices_are_not_copied(dtype):
    host = sample((3, 101, 103), dtype)
    a = pygpu.to_gpu(host)
    for take in (
        lambda x: (x[0].T, x[1]),
        lambda x: (x[0], x[1].T),
        lambda x: (x[0, 1:81, 3:73].T, x[1, ::2, 5:85].T),
        lambda x: (x[::2, 1:, 1:].transpose(0, 2, 1), x[1, 1:, 3:]),
    ):
        with counting() as used:
            product = pygpu.matmul(*take(a))
        assert used.launches == (pygpu.current_device().kind == "cuda")
        assert_product(product, *take(host))


def test_products_with_vectors_fuse():
    host = sample((96, 96))
    a = pygpu.to_gpu(host)
    with counting() as used:
        result = ((a * 2) @ a[0]) + 1
    assert used.launches == 1
    assert_same(result, (host * 2) @ host[0] + 1, atol=1e-4)
    assert_same(a.T @ (a @ a[0]), host.T @ (host @ host[0]), atol=1e-3)


def test_a_long_sum_reserves_little_memory():
    a = sample((32, 66_000), "i8")  # the terms would take 516 MiB
    x = pygpu.to_gpu(a)
    before = pygpu.stats()
    assert_same(x @ x.T, a @ a.T)
    limit = max(before["peak_bytes_in_use"], before["bytes_in_use"] + (128 << 20))
    assert pygpu.stats()["peak_bytes_in_use"] <= limit


def test_float16_sums_in_float32():
    ones = pygpu.ones((9, 5000), "f2")
    assert_same(ones @ ones.T, np.full((9, 9), 5000, "f2"))
    assert_same(ones[0] @ ones[1], np.float16(5000))


@pytest.mark.parametrize("n", [3, 70])
def test_out_may_be_an_operand(n):
    a, b = sample((n, n), seed=1), sample((n, n), seed=2)
    x = same = pygpu.to_gpu(a)
    x @= b
    assert x is same
    assert_product(x, a, b)
    x = pygpu.to_gpu(a)
    assert_product(pygpu.dot(x, x, out=x), a, a)
    x = pygpu.to_gpu(a)
    assert_product(pygpu.matmul(x, x[0], out=x[0]), a, a[0])


def test_a_product_is_tried_again_when_its_temporary_finds_no_memory():
    host = sample((70, 70), "i4") % 9
    a = pygpu.to_gpu(host)
    _core.refuse_allocations(0, 1)
    a @= a
    assert _core.refuse_allocations(0, 0) == 0
    assert_same(a, host @ host)


def test_pending_work_is_ordered_around_a_product():
    a = sample((70, 70))
    x, out = pygpu.to_gpu(a) * 2, pygpu.ones((70, 70), "f4")
    before = out + 1
    pygpu.matmul(x, x, out=out)
    x += 1
    assert_product(out, a * 2, a * 2)
    assert_same(before, np.full((70, 70), 2, "f4"))


def test_nan_and_infinity_spread_and_old_contents_do_not():
    a, b = np.ones((70, 70), "f4"), np.ones((70, 70), "f4")
    a[1, 2], b[3, 4] = np.nan, np.inf
    with np.errstate(all="ignore"):
        assert_same(pygpu.matmul(a, b, out=pygpu.full((70, 70), np.nan, "f4")), a @ b)


def test_mixed_dtypes_and_host_operands():
    a, b = sample((9, 70), "i2"), sample((70, 9), "f4")
    x, y = pygpu.to_gpu(a), pygpu.to_gpu(b)
    for product in x @ y, a @ y, x @ b, np.matmul(x, y), np.dot(x, y), x.dot(y), x.dot(b):
        assert_product(product, a, b)
    assert_product(a.tolist() @ y, a.astype(int), b)
    host = b @ a
    expected = host @ b
    host = host[:9].copy()
    host @= pygpu.to_gpu(np.eye(70, dtype="f4"))
    np.testing.assert_allclose(host @ b, expected[:9], atol=1e-5 * abs(expected).max())


def test_keywords():
    a, b = sample((4, 2, 3), "i4") % 9, sample((3, 2, 5), "i4") % 9
    x, y = pygpu.to_gpu(a), pygpu.to_gpu(b)
    options = {"axes": [(0, 2), (0, 2), (2, 0)], "dtype": "f4", "casting": "unsafe"}
    assert_same(np.matmul(x, y, **options), np.matmul(a, b, **options))
    wide = pygpu.empty((6, 4, 5), "f8")
    assert np.matmul(x[:, 0], y[:, 0], out=wide) is wide
    assert_same(wide, np.matmul(a[:, 0], b[:, 0], out=np.empty((6, 4, 5))))
    assert pygpu.matmul(x[:, 0], y[:, 0], order="F").flags.f_contiguous
    for options in {"signature": "dd->d"}, {"out": (None,)}:
        assert_same(np.matmul(x[:, 0], y[:, 0], **options), np.matmul(a[:, 0], b[:, 0], **options))
    assert_same(pygpu.matmul(x[0, 0], x[0, 0], out=...), a[0, 0] @ a[0, 0])
    assert np.vecdot(x, x, out=wide[:, :, :2]).shape == (6, 4, 2)
    assert_same(wide[5, :, :2], np.vecdot(a, a).astype("f8"))
    options = {"axes": [0, 0], "keepdims": True}
    assert_same(np.vecdot(x, x, **options), np.vecdot(a, a, **options))


@pytest.mark.parametrize(
    "left, right", [((), ()), ((), (3,)), ((2, 3), ()), ((2, 4, 3), (5, 3, 2)), ((4, 3), (2, 3, 5))]
)
def test_dot_beyond_matrices(left, right):
    a, b = sample(left, seed=1), sample(right, seed=2)
    assert_product(pygpu.dot(pygpu.to_gpu(a), b), a, b, np.dot)


@pytest.mark.parametrize(
    "error, call",
    [
        (ValueError, lambda xp: xp.ones((2, 3)) @ xp.ones((2, 3))),
        (ValueError, lambda xp: xp.ones(3) @ 2),
        (ValueError, lambda xp: xp.ones((2, 3, 3)) @ xp.ones((4, 3, 3))),
        (ValueError, lambda xp: xp.dot(xp.ones(3), xp.ones(4))),
        (ValueError, lambda xp: xp.ones((2, 3)).__imatmul__(xp.ones((3, 4)))),
        (ValueError, lambda xp: xp.ones(3).__imatmul__(xp.ones(3))),
        (TypeError, lambda xp: xp.ones((3, 3), int).__imatmul__(xp.ones((3, 3)))),
        (ValueError, lambda xp: xp.matmul(xp.ones((2, 3)), xp.ones(3), out=xp.ones(3))),
        (ValueError, lambda xp: xp.dot(xp.ones((2, 3)), xp.ones(3), out=xp.ones(2, "f4"))),
        (TypeError, lambda xp: xp.ones(3) @ "abc"),
    ],
)
@pytest.mark.parametrize("xp", [np, pygpu])
def test_errors_are_numpys(xp, error, call):
    with pytest.raises(error):
        call(xp)


@pytest.mark.gpu
@pytest.mark.parametrize("dtype", ["f2", "f4", "f8", "c8", "i8"])
def test_large(dtype):
    check((300, 520), (520, 410), dtype)
    check((70000, 9, 9), (70000, 9, 9), dtype)


@pytest.mark.parametrize("dtype", ["f4", "f8", "c8", "c16"])
@pytest.mark.parametrize("m, k, n", [(3, 2048, 3), (2, 70_001, 16), (8, 5000, 8)])
def test_thin_products(m, k, n, dtype):
    check((m, k), (k, n), dtype)


@pytest.mark.parametrize("layout", LAYOUTS)
def test_thin_products_of_any_layout_into_their_own_operand(layout):
    a, b = sample((3000, 3), "f8", 1), sample((3000, 3), "i2", 2)
    left = laid_out(a, layout)
    assert_product(left.T @ laid_out(b, layout), a.T, b)
    assert_product(pygpu.matmul(left.T, left + 1, out=left[:3].T), a.T, a + 1)


@pytest.mark.gpu
def test_a_thin_product_has_the_same_bits_on_every_device():
    a = sample((600_000, 2), "f4")
    on_cpu, here = (pygpu.to_gpu(a, device=device) for device in ("cpu", pygpu.current_device()))
    assert_same(here.T @ here, (on_cpu.T @ on_cpu).get())
