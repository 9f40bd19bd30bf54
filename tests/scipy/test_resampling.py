"""upfirdn and the resamplers, against SciPy."""

import numpy as np
import pytest
from common import LAYOUTS, assert_close, counting, laid_out, sample

import pygpu
from pygpu.scipy import signal

host = pytest.importorskip("scipy.signal")

thorough = pytest.mark.thorough
MODES = [
    "constant", "wrap", "edge", "smooth", "symmetric", "reflect", "antisymmetric", "antireflect",
    "line",
]  # fmt: skip


def check(name, *args, **kwargs):
    assert_close(getattr(signal, name)(*args, **kwargs), getattr(host, name)(*args, **kwargs))


@pytest.mark.parametrize(
    "up, down, taps",
    [
        (1, 1, 1), (1, 1, 40), (2, 3, 61), (3, 1, 2), (1, 2, 19), (4, 6, 30), (1, 25, 101),
        (1, 10, 3), (160, 147, 700), (601, 2, 900), (1, 900, 950),
    ],
)  # fmt: skip
@pytest.mark.parametrize(
    "shape, axis", [((1,), 0), ((5000,), 0), ((4, 11), 1), ((2, 600, 3), 1), ((170, 19), 0)]
)
def test_rates_and_shapes(up, down, taps, shape, axis):
    if up > 100 * down:
        shape = tuple(min(n, 20) for n in shape)
    check("upfirdn", sample(taps, "f8", 1), sample(shape, "f8"), up, down, axis)


@pytest.mark.parametrize("shape", [(1 << 21,), pytest.param((1 << 16, 35), marks=thorough)])
def test_large_arrays_have_kernels_of_their_own(shape):
    check("upfirdn", sample(20, "f4", 1), sample(shape), 2, 9, 0)


def test_a_filter_longer_than_shared_memory():
    check("upfirdn", sample(2000, "f8", 1), sample((40, 16), "f8"), 2, 3, 0, "wrap")


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize("length", [2, 5, 400])
def test_modes_at_any_distance(mode, length):
    x = sample((length, 2), "f8")
    check("upfirdn", sample(45, "f8", 1), x, 2, 3, 0, mode, 1.5)
    check("resample_poly", x, 3, 2, padtype=mode)


@pytest.mark.parametrize(
    "taps, data",
    [("f4", "f4"), ("f4", "c8"), ("c16", "f8")]
    + [
        pytest.param(taps, data, marks=thorough)
        for taps in ("f4", "f8", "c8")
        for data in ("?", "u1", "i8", "f2", "f4", "c16")
    ],
)
def test_dtypes(taps, data):
    h, x = (5 * sample(9, "c16" if "c" in taps else "f8")).astype(taps), sample(900, data)
    check("upfirdn", h, x, 2, 3, cval=2)
    check("resample_poly", x, 2, 3)


@thorough
@pytest.mark.parametrize("layout", LAYOUTS)
def test_layouts(layout):
    h, x = sample(7, "f8"), sample((50, 60), "f8")
    assert_close(signal.upfirdn(laid_out(h, layout), laid_out(x, layout), 2), host.upfirdn(h, x, 2))


@pytest.mark.parametrize(
    "padtype",
    ["mean", *(pytest.param(name, marks=thorough) for name in ("median", "minimum", "maximum"))],
)
def test_backgrounds(padtype):
    check("resample_poly", 5 + sample((2, 90), "f8"), 2, 5, 1, padtype=padtype)


def test_the_windows_of_resample_poly():
    x = sample(300, "f8")
    for window in ("hann", ("kaiser", 3), [1.0, 2, 3, 1], sample(31, "f8")):
        check("resample_poly", x, 6, 4, window=window, cval=1)
    check("resample_poly", x, 3, 3)
    assert signal.resample_poly(np.ones((0, 2)), 2, 3).shape == (0, 2)


def test_resampling_again_is_one_launch_and_no_upload():
    x = pygpu.to_gpu(sample(900))
    signal.resample_poly(x, 2, 3)
    with pygpu.profile() as profile, counting() as growth:
        signal.resample_poly(x, 2, 3)
    assert not profile.transfers and growth.launches == 1


@pytest.mark.parametrize("zero_phase", [True, False])
@pytest.mark.parametrize(
    "n, ftype",
    [
        (4, "iir"),
        (None, "fir"),
        (7, "fir"),
        (None, host.dlti(*host.butter(4, 0.3))),
        (None, host.dlti([1, 2, 1.0], [2.0])),
        (None, host.dlti([1, 1.0], [1, -0.5])),
        pytest.param(None, "iir", marks=thorough),
    ],
)
def test_decimate(n, ftype, zero_phase):
    x = sample((101, 3), "f8")
    expected = host.decimate(x, 3, n, ftype, 0, zero_phase)
    actual = signal.decimate(x, 3, n, ftype, 0, zero_phase).get()
    np.testing.assert_allclose(actual, expected, rtol=0, atol=1e-13, strict=True)


@pytest.mark.parametrize(
    "length, num, dtype",
    [(12, 8, "f8"), (7, 13, "f8"), (12, 8, "c16")]
    + [
        pytest.param(*lengths, dtype, marks=thorough)
        for lengths in [(12, 7), (11, 8), (8, 12), (7, 12), (8, 8), (5, 1)]
        for dtype in ("f4", "c16")
    ],
)
def test_resample(length, num, dtype):
    x = sample((length, 2), dtype)
    check("resample", x, num)
    check("resample", x.T, num, axis=1)


@thorough
def test_the_other_arguments_of_resample():
    x, t = sample(12, "f8"), 3 + np.arange(12) / 4
    check("resample", x, 8, window=lambda f: np.exp(-f * f - f))
    check("resample", x + 1j, 8, window="hamming")
    check("resample", x, 8, window=sample(12, "f8", 1))
    check("resample", sample(12, "c16"), 8, domain="freq")
    assert_close(signal.resample(x, 8, t)[1], host.resample(x, 8, t)[1])


@pytest.mark.parametrize(
    "name, args",
    [
        ("upfirdn", ([], [1.0])),
        ("upfirdn", ([[1.0]], [1.0])),
        ("upfirdn", ([1.0], [1.0], 0)),
        ("upfirdn", ([1.0], [1.0], 1, 1, 0, "mirror")),
        ("resample_poly", ([1.0], 1.5, 2)),
        ("resample_poly", ([1.0], 1, 0)),
        ("resample_poly", ([1.0], 1, 2, 0, "hann", "mirror")),
        ("resample_poly", ([1.0], 1, 2, 0, "hann", "mean", 1)),
        ("decimate", (np.ones(99), 2, None, "other")),
        ("resample", (np.ones(9), 4, None, 0, np.ones(3))),
        ("resample", (np.ones(9), 4, None, 0, None, "space")),
    ],
)
def test_bad_arguments(name, args):
    for module in (signal, host):
        with pytest.raises(ValueError):
            getattr(module, name)(*args)
