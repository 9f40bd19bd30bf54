"""scipy.signal's convolutions and correlations, by each of their methods."""

import numpy as np
import pytest
from common import LAYOUTS, assert_close, assert_same, counting, laid_out, sample

import pygpu
from pygpu.scipy import signal
from pygpu.scipy.signal import _convolution

host = pytest.importorskip("scipy.signal")

MODES = ["full", "same", "valid"]
thorough = pytest.mark.thorough


@pytest.fixture
def force(monkeypatch):
    """Makes a method the fastest for small arrays, where it applies."""

    def choose(method):
        monkeypatch.setattr(_convolution, "_WHOLE_CALL", -1e9 if method == "whole" else 1e9)
        monkeypatch.setattr(_convolution, "_BLOCKS_CALL", -1e9 if method == "blocks" else 2e9)
        monkeypatch.setattr(_convolution, "_LONGEST_FUSED", 128)
        _convolution._plan.cache_clear()

    yield choose
    _convolution._plan.cache_clear()


def check(name, *args, **kwargs):
    actual, expected = getattr(signal, name)(*args, **kwargs), getattr(host, name)(*args, **kwargs)
    (assert_close if expected.dtype.kind in "fc" else assert_same)(actual, expected)


@pytest.mark.parametrize("method", ["direct", "whole"])
@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize(
    "first, second",
    [((9,), (4,)), ((4,), (9,)), ((6,), (6,)), ((9,), (1,)), ((7, 6), (4, 3)), ((2, 3), (5, 6))],
)
def test_modes(force, method, mode, first, second):
    force(method)
    a, b = sample(first, "f8"), sample(second, "f8", 1)
    for name in ("convolve", "correlate", "fftconvolve", "oaconvolve"):
        check(name, a, b, mode)


@pytest.mark.parametrize("method", ["direct", "whole"])
@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize(
    "first, second, axes",
    [
        ((3, 9), (1, 4), 1),
        ((3, 9), (3, 4), -1),
        pytest.param((1, 9), (3, 4), [1], marks=thorough),
        ((1, 4), (3, 9), None),
        ((9, 2), (4, 2), (0,)),
        pytest.param((1, 5), (3, 1), None, marks=thorough),
        pytest.param((3, 6, 5), (1, 2, 3), (2, 1), marks=thorough),
    ],
)
def test_other_axes_broadcast(force, method, mode, first, second, axes):
    force(method)
    check("fftconvolve", sample(first, "f8"), sample(second, "f8", 1), mode, axes)


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize(
    "first, second, axis, dtype",
    [
        ((400,), (10,), 0, "f8"),
        pytest.param((9,), (392,), 0, "f8", marks=thorough),
        pytest.param((230,), (90,), 0, "f8", marks=thorough),
        pytest.param((3, 301), (1, 17), 1, "f4", marks=thorough),
        pytest.param((3, 301), (3, 2), 1, "c8", marks=thorough),
        pytest.param((2, 300, 5), (1, 6, 5), 1, "f8", marks=thorough),
    ],
)
def test_blocks(force, mode, first, second, axis, dtype):
    force("blocks")
    a, b = sample(first, dtype), sample(second, dtype, 1)
    assert _convolution._plan(first, second, (a.dtype, b.dtype), mode, axis, False).block or (
        mode == "same" and first < second
    )
    check("fftconvolve", a, b, mode, axis)


@pytest.mark.parametrize("method", ["direct", "whole"])
@pytest.mark.parametrize(
    "first, second",
    [("f8", "f8")]
    + [
        pytest.param(*pair, marks=thorough)
        for pair in [
            ("f4", "f4"),
            ("f4", "f8"),
            ("c16", "c16"),
            ("i8", "i8"),
            ("f2", "f2"),
            ("u1", "i1"),
            ("f4", "c8"),
            ("c8", "f8"),
            ("i2", "f4"),
            ("?", "?"),
            ("?", "u2"),
        ]
    ],
)
def test_dtypes(force, method, first, second):
    force(method)
    a, b = sample(12, first), sample(4, second, 1)
    for pair in ((a, b), (b, a)):
        for name in ("convolve", "correlate"):
            actual = getattr(signal, name)(*pair)
            expected = getattr(np, name)(*pair, "full")
            (assert_close if expected.dtype.kind in "fc" else assert_same)(actual, expected)
    assert signal.fftconvolve(a, b).dtype == host.fftconvolve(a, b).dtype


def test_integers_are_transformed_only_while_that_is_exact(force):
    force("whole")
    a, b = sample(12, "i8") >> 50, sample(4, "i8", 1) >> 50
    assert signal.choose_conv_method(a, b) == "fft"
    assert signal.choose_conv_method(a << 20, b) == "direct"
    for first in (a, a << 40):
        assert_same(signal.convolve(first, b, method="fft"), np.convolve(first, b))


def test_the_method_follows_the_shapes():
    long = pygpu.empty(1 << 20, "f4")
    assert signal.choose_conv_method(long, long[:9]) == "direct"
    assert signal.choose_conv_method(long, long[:5000]) == "fft"
    assert signal.choose_conv_method(long[:5000], long[:5000], "valid") == "direct"
    method, times = signal.choose_conv_method(np.ones(9), np.ones(4), measure=True)
    assert times[method] == min(times["fft"], times["direct"])


def test_a_short_kernel_takes_one_launch():
    a, b = pygpu.to_gpu(sample((3, 500), "f8")), sample((1, 9), "f8")
    signal.fftconvolve(a, b, "same", axes=1)
    with pygpu.profile() as profile, counting() as growth:
        result = signal.fftconvolve(a, b, "same", axes=1)
    assert growth.launches == 1 and not profile.transfers
    assert_close(result, host.fftconvolve(a.get(), b, "same", axes=1))


@pytest.mark.parametrize("name", ["convolve2d", "correlate2d"])
@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize("boundary", ["fill", "wrap", "symm"])
@pytest.mark.parametrize(
    "dtype", ["f8", *(pytest.param(dtype, marks=thorough) for dtype in ("i2", "c16"))]
)
def test_images(name, mode, boundary, dtype):
    a, b = sample((7, 6), dtype), sample((4, 3), dtype, 1)
    check(name, a, b, mode, boundary, np.array([2], dtype))
    check(name, b, a, mode, boundary)


@thorough
@pytest.mark.parametrize("layout", LAYOUTS)
def test_layouts(layout):
    a, b = sample((7, 6), "f8"), sample((4, 3), "f8", 1)
    assert_close(signal.convolve(laid_out(a, layout), laid_out(b, layout)), host.convolve(a, b))
    assert_close(signal.convolve(a.tolist(), b.T.astype(">f8").T), host.convolve(a, b))


@pytest.mark.parametrize("mode", MODES)
def test_with_nothing_to_sum_integers_stay_integers(mode):
    for pair in ([2, 4], [3]), ([3], [2, 4, 5]), ([[2, 4]], [[3], [5], [7]]):
        assert_same(signal.fftconvolve(*pair, mode), host.fftconvolve(*pair, mode))


@thorough
def test_numbers_and_empty_arrays():
    assert signal.convolve(2, 3).item() == signal.fftconvolve(2, 3).item() == 6
    assert signal.correlate(1j, 1j).item() == 1
    check("fftconvolve", [], [1.0])


@pytest.mark.parametrize("mode", MODES)
def test_lags(mode):
    for lengths in np.ndindex(5, 5):
        check("correlation_lags", lengths[0] + 1, lengths[1] + 1, mode)


@pytest.mark.filterwarnings("ignore")  # SciPy's, on its way to the error
@pytest.mark.parametrize(
    "name, args",
    [
        ("convolve", ([1.0], [[1.0]])),
        ("convolve", ([], [1.0])),
        ("convolve", ([1.0], [1.0], "circular")),
        ("correlate", ([1.0], [1.0], "full", "other")),
        ("convolve", (np.ones((1, 5)), np.ones((3, 2)), "valid")),
        ("fftconvolve", (np.ones((2, 5)), np.ones((3, 2)), "valid")),
        ("fftconvolve", (np.ones((2, 5)), np.ones((3, 2)), "full", 1)),
        ("fftconvolve", ([1.0], [1.0], "full", [])),
        ("fftconvolve", ([1.0], [1.0], "full", 1)),
        ("fftconvolve", ([1.0], [1.0], "full", [0, 0])),
        ("convolve2d", ([1.0], [1.0])),
        ("convolve2d", ([[1.0]], [[1.0]], "full", "edge")),
        ("convolve2d", ([[1.0]], [[1.0]], "full", "fill", 1j)),
        ("convolve2d", ([[1.0]], [[1.0]], "full", "fill", [1, 2])),
        ("correlation_lags", (1, 1, "other")),
    ],
)
def test_bad_arguments(name, args):
    for module in (signal, host):
        with pytest.raises(ValueError):
            getattr(module, name)(*args)
