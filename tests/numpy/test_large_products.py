"""Products of sliding windows and of vast values, which need no memory for either.

The tests lower the size from which a value counts as large, so that they can be small.
"""

import numpy as np
import pytest
from common import assert_same, sample
from numpy.lib.stride_tricks import sliding_window_view

import pygpu
from pygpu import _core


@pytest.fixture(autouse=True)
def _small_counts_as_large():
    _core.configure(large_bytes=1024)


def whole_numbers(*shape, dtype="f4"):
    """Their sums are exact in any order."""
    return np.round(abs(sample(shape, "f8", len(shape)))).astype(dtype)


def windows(x, *shape):
    view = sliding_window_view
    if isinstance(x, pygpu.GPUArray):
        view = pygpu.lib.stride_tricks.sliding_window_view
    return view(x, shape, tuple(range(len(shape))))


def distances(x, y):
    return abs(x[:, None] - y)


def memory_beyond_result(program, *hosts):
    """Checks the result against NumPy's, and gives the most bytes that anything else took."""
    arrays = [pygpu.asarray(host) for host in hosts]
    pygpu.flush()
    _core.reset_peak()
    before = pygpu.stats()["bytes_in_use"]
    result = program(*arrays)
    assert_same(result, program(*hosts))
    return pygpu.stats()["peak_bytes_in_use"] - before - result.nbytes


LINE, IMAGE = (2063,), (66, 50)  # their windows have 128,000 and 76,800 elements, or more


@pytest.mark.parametrize("dtype", ["f4", "u1"])
@pytest.mark.parametrize(
    "program, left, right",
    [
        (lambda x, w: windows(x, 64) @ w, LINE, (64,)),
        (lambda x, w: np.dot(windows(x, 64), w), LINE, (64, 3)),
        (lambda x, w: np.inner(w, windows(x, 64)), LINE, (20, 64)),
        (lambda x, w: windows(x, 64).T @ w, LINE, (2000, 20)),
        (lambda x, w: np.vecdot(windows(x, 64), w), LINE, (64,)),
        (lambda x, w: np.broadcast_to(x, (2000, 64)) @ w, (64,), (64,)),
        (lambda x, w: np.einsum("ijkl,kl->ij", windows(x, 5, 6), w), IMAGE, (5, 6)),
        (lambda x, w: np.tensordot(windows(np.pad(x, 2), 5, 6), w), IMAGE, (5, 6)),
        (lambda x, w: np.einsum("ijckl,dckl", windows(x, 5, 6), w), (*IMAGE, 2), (12, 2, 5, 6)),
    ],
)
def test_windows_are_not_copied(program, left, right, dtype):
    x, w = whole_numbers(*left, dtype=dtype), whole_numbers(*right)
    assert memory_beyond_result(program, x, w) < 100_000


@pytest.mark.parametrize("dtype", ["f2", "c8", "i4"])
def test_windows_times_windows(dtype):
    x = whole_numbers(*LINE, dtype=dtype)
    peak = memory_beyond_result(lambda x: windows(x, 40).T @ windows(x, 40), x)
    assert peak < 2024 * 40 * x.itemsize * (1.5 if dtype == "f2" else 0.75)


@pytest.mark.parametrize(
    "program, shape",
    [
        (lambda x, y, w: distances(x, y) @ w, (1001,)),
        (lambda x, y, w: distances(x, y) @ w, (1001, 3)),
        (lambda x, y, w: distances(x, y) @ w, (1001, 20)),
        (lambda x, y, w: w @ distances(x, y), (900,)),
        (lambda x, y, w: w @ distances(x, y), (3, 900)),
        (lambda x, y, w: w @ distances(x, y), (20, 900)),
        (lambda x, y, w: distances(x, y).T @ w, (900, 20)),
    ],
)
def test_a_vast_operand_is_not_stored(program, shape):
    x, y, w = whole_numbers(900), whole_numbers(1001), whole_numbers(*shape)
    assert memory_beyond_result(program, x, y, w) < 900 * 1001 * 4 / 8


def test_einsum_of_vast_operands():
    def forces(x, y):
        apart = x[:, None] - y
        return np.einsum("ij,ijk->ik", np.einsum("ijk,ijk->ij", apart, apart), apart)

    assert memory_beyond_result(forces, whole_numbers(300, 3), whole_numbers(400, 3)) < 100_000


def test_the_sum_of_all_products_of_vast_sums():
    def total(x):
        apart = np.minimum(abs(x[:, None] - x).sum(-1), 2)
        return np.einsum("ij,ij", apart, apart)

    assert memory_beyond_result(total, whole_numbers(600, 12)) < 600 * 600 * 4 / 8


def test_a_few_columns_share_a_pass():
    a, w = pygpu.asarray(whole_numbers(300, 400)), pygpu.asarray(whole_numbers(400, 3))
    with pygpu.profile() as profile:
        product = a @ w
    assert sum(kernel.nbytes for kernel in profile.kernels) < 1.1 * a.nbytes
    assert_same(product, a.get() @ w.get())


@pytest.mark.parametrize("columns", [3, 20])
def test_the_bits_do_not_depend_on_what_is_stored(columns):
    x, y, w = (pygpu.asarray(sample(shape)) for shape in (900, 1001, (1001, columns)))
    fused = (distances(x, y) @ w).get()
    _core.configure(fusion=False)
    assert_same(distances(x, y) @ w, fused)


@pytest.mark.parametrize("columns", [3, 20])
def test_out_may_be_what_the_windows_are_of(columns):
    host, w = whole_numbers(2000 * columns), whole_numbers(64, columns)
    x = pygpu.asarray(host)
    pygpu.matmul(windows(x, 64)[:2000], w, out=x.reshape(2000, columns))
    assert_same(x.reshape(2000, columns), windows(host, 64)[:2000] @ w)
