"""Convolution and correlation, against direct sums."""

import numpy as np
import pytest
import scipy.signal
from common import assert_close, assert_same, counting, laid_out, sample

import pygpu
from pygpu import fft

SHAPES = [
    ((11,), (4,)),
    ((4,), (13,)),
    ((9, 8), (3, 4)),
    ((2, 3), (7, 9)),
    ((9, 8), (1, 3)),
    ((1, 4), (3, 8)),
    ((1,), (5,)),
    ((6, 5, 7), (3, 2, 4)),
]


def circular(name, a, b):
    shape = np.maximum(a.shape, b.shape)
    a = np.pad(a, [(0, n) for n in shape - a.shape])
    axes = tuple(range(a.ndim))
    if name == "convolve":
        return sum(b[i] * np.roll(a, i, axes) for i in np.ndindex(b.shape))
    return sum(b[i].conj() * np.roll(a, np.negative(i), axes) for i in np.ndindex(b.shape))


@pytest.mark.parametrize("name", ["convolve", "correlate"])
@pytest.mark.parametrize("mode", ["full", "same", "valid", "circular"])
@pytest.mark.parametrize("dtype", ["f4", "c8"])
def test_modes(name, mode, dtype):
    for first, second in SHAPES if dtype == "f4" else SHAPES[2:7:2]:
        a, b = sample(first, dtype, 0), sample(second, dtype, 1)
        if mode == "circular":
            expected = circular(name, a, b)
        else:
            expected = getattr(scipy.signal, name)(a, b, mode, method="fft")
        a_gpu, b_gpu = pygpu.to_gpu(a), pygpu.to_gpu(b)
        assert_close(getattr(fft, name)(a_gpu, b_gpu, mode), expected)
        assert_same(a_gpu, a)
        assert_same(b_gpu, b)


def test_other_axes_broadcast():
    a, b = sample((1, 9)), sample((3, 4), seed=1)
    assert_close(fft.convolve(a, b, axes=1), np.stack([np.convolve(a[0], row) for row in b]))
    expected = np.stack([np.correlate(a[0], row, "valid") for row in b])
    assert_close(fft.correlate(a, b, "valid", axes=[-1]), expected)


@pytest.mark.parametrize("rows", [(1, 3), (1, 4), (3, 1), (3, 3)])
def test_mode_same_has_the_first_shape_on_every_axis(rows):
    a, b = sample((rows[0], 9)), sample((rows[1], 4), seed=1)
    assert_close(fft.convolve(a, b, "same", 1), scipy.signal.fftconvolve(a, b, "same", 1))


def test_fortran_order():
    a, b = sample((9, 8)), sample((3, 4), seed=1)
    actual = fft.convolve(laid_out(a, "fortran"), laid_out(b, "fortran"))
    assert_close(actual, scipy.signal.convolve(a, b, method="direct"))


@pytest.mark.parametrize(
    ("first", "second", "result"),
    [("i1", "?", "f8"), ("f4", "f8", "f8"), ("f2", "f4", "f4"), ("f8", "c8", "c16")],
)
def test_dtypes(first, second, result):
    a, b = sample(9, first), sample(4, second, 1)
    assert_close(fft.convolve(a, b), np.convolve(a.astype(result), b.astype(result)))


def test_lists_scalars_and_empty_arrays():
    assert_close(fft.convolve([1, 2, 3], [0, 1, 0.5]), np.array([0, 1, 2.5, 4, 1.5]))
    assert_same(fft.convolve(2.0, 3.0), np.float64(6))
    assert_same(fft.convolve([], [1.0]), np.zeros(0))


def test_circular_convolution_adds_one_kernel_to_its_transforms():
    for dtype in ("f4", "c8"):
        a, b = (pygpu.to_gpu(sample((8, 8), dtype, seed)) for seed in range(2))
        with counting() as growth:
            result = fft.correlate(a, b, "circular")
        assert (growth.launches, result.dtype) == (4, dtype)


@pytest.mark.parametrize(
    ("shape", "options"),
    [
        ((3,), {}),
        ((3, 3), {"mode": "wrap"}),
        ((3, 9), {"mode": "valid"}),
        ((3, 3), {"axes": 1}),
        ((3, 3), {"axes": (0, 0)}),
    ],
)
def test_bad_arguments(shape, options):
    with pytest.raises(ValueError):
        fft.convolve(pygpu.empty((5, 5)), pygpu.empty(shape), **options)


def test_next_fast_len():
    smooth = sorted(2**a * 3**b * 5**c * 7**d for a, b, c, d in np.ndindex(12, 8, 6, 5))
    for target in range(2, 1100):
        assert fft.next_fast_len(target) == next(n for n in smooth if n >= target)
        assert fft.next_fast_len(target, True) == next(
            n for n in smooth if n >= target and n % 2 == 0
        )
    assert fft.next_fast_len(2**40 - 1) == 2**40
    with pytest.raises(ValueError):
        fft.next_fast_len(-1)
