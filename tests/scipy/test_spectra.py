"""scipy.signal's spectra, analytic signals, trends and smoothing, against SciPy."""

import numpy as np
import pytest
from common import DTYPES, LAYOUTS, assert_same, counting, laid_out, sample

import pygpu
from pygpu import _core
from pygpu.scipy import signal

reference = pytest.importorskip("scipy.signal")

thorough = pytest.mark.thorough
X, Y = sample((3, 400), "f4"), sample((3, 400), "f4", 1)


@pytest.fixture(autouse=True)
def _general_kernel():
    _core.configure(kernels="general")  # which needs no compile for each tape


def assert_near(actual, expected):
    """Rounding is relative to the largest elements, and grows with squares and averages."""
    largest = float(np.abs(expected).max(initial=0))
    assert_same(actual, expected, atol=64 * float(np.finfo(expected.dtype).eps) * largest)


def check(name, *args, **options):
    expected = getattr(reference, name)(*args, **options)
    actual = getattr(signal, name)(*args, **options)
    if not isinstance(expected, tuple):
        actual, expected = (actual,), (expected,)
    for got, wanted in zip(actual, expected, strict=True):
        assert_near(got, wanted)


def cases(quick, *others):
    return [*quick, *(pytest.param(options, marks=thorough) for options in others)]


OPTIONS = cases(
    [{}, {"fs": 50, "window": ("kaiser", 4), "noverlap": 20, "scaling": "spectrum"}],
    {"detrend": "linear"},
    {"detrend": False, "nfft": 100},
    {"detrend": lambda x: x - x[..., :1]},
    {"nperseg": 33, "noverlap": 0},
    {"nperseg": 22, "noverlap": -5, "window": "blackman"},
    {"nperseg": 1},
    {"return_onesided": False, "window": "hamming"},
    {"window": np.hanning(64)},
    {"window": ("general_cosine", [0.6, 0.4])},
)


@pytest.mark.parametrize("options", OPTIONS)
@pytest.mark.parametrize("name", ["welch", "spectrogram", pytest.param("stft", marks=thorough)])
def test_one_signal(name, options):
    check(name, X + 3, **{"nperseg": 64, **options})


@pytest.mark.parametrize("options", OPTIONS)
def test_cross_spectrum(options):
    check("csd", X, Y, **{"nperseg": 64, **options})


@pytest.mark.parametrize(
    ("samples", "nperseg", "noverlap"),
    [
        (9000, 16, 14),
        *(pytest.param(*case, marks=thorough) for case in [(3001, 1000, 333), (9000, 4096, 2048)]),
    ],
)
def test_many_or_long_segments(samples, nperseg, noverlap):
    x = sample((2 if nperseg > 16 else 33, samples)) + 1
    check("welch", x, nperseg=nperseg, noverlap=noverlap)


def test_coherence():
    check("coherence", X, X + Y, nperseg=64)


@thorough
def test_signals_broadcast_and_the_shorter_is_padded():
    check("csd", X[:1], Y, nperseg=64)
    check("csd", X[0].astype("f8"), Y[0, :300].astype("f8"), nperseg=64)
    check("csd", X[:, None], Y, nperseg=64)


@thorough
@pytest.mark.parametrize("length", [64, 96, 128, 160, 400])
def test_median(length):
    check("welch", X[:, :length], nperseg=64, average="median")
    check("csd", X[:, :length], Y[:, :length], nperseg=64, average="median")


@pytest.mark.parametrize(
    "options", cases([{}], {"nfft": 64}, {"nfft": 512, "window": "hann"}, {"axis": 0}), ids=str
)
def test_periodogram(options):
    check("periodogram", X, **options)


@thorough
@pytest.mark.parametrize("mode", ["complex", "magnitude", "angle", "phase"])
def test_spectrogram_modes(mode):
    # Detrending, or a real signal, would leave phases that are only rounding errors.
    check("spectrogram", sample(200, "c16"), 2, "hann", 32, 8, None, False, False, mode=mode)


@thorough
@pytest.mark.parametrize("name", ["welch", "spectrogram", "stft"])
@pytest.mark.parametrize("axis", [0, -2])
def test_axes(name, axis):
    check(name, sample((40, 50, 3)), nperseg=16, axis=axis)


@thorough
@pytest.mark.filterwarnings("ignore:Input data is complex")
@pytest.mark.parametrize("dtype", DTYPES[1:], ids=str)
def test_dtypes(dtype):
    x = sample((2, 200), dtype)
    x = x // (2**40) if dtype.kind in "iu" and dtype.itemsize == 8 else x
    check("welch", x, nperseg=32, detrend="constant" if dtype != np.float16 else False)
    check("stft", x, nperseg=32)
    if dtype.kind != "c":
        check("hilbert", x)


@thorough
@pytest.mark.parametrize("layout", LAYOUTS)
def test_layouts(layout):
    x = laid_out(X, layout)
    assert_near(signal.welch(x, nperseg=64)[1], reference.welch(X, nperseg=64)[1])
    assert_near(signal.hilbert(x), reference.hilbert(X))


def test_a_window_may_be_on_the_device():
    window = np.hanning(64)
    assert_near(signal.welch(X, 1, pygpu.to_gpu(window))[1], reference.welch(X, 1, window)[1])


def test_a_second_call_uploads_and_makes_no_window():
    x = pygpu.to_gpu(X)
    signal.welch(x, window=("kaiser", 4), nperseg=64)[1].get()
    with counting() as growth:
        power = signal.welch(x, window=("kaiser", 4), nperseg=64)[1]
    assert growth.launches == 2
    assert power.shape == (3, 33)


def test_a_short_signal_shortens_the_window():
    with pytest.warns(UserWarning, match="greater than"):
        check("welch", X[:, :64])


@pytest.mark.parametrize("name", ["welch", "periodogram", "stft"])
@pytest.mark.parametrize("shape", [(0,), (3, 0), (0, 5)])
def test_empty_signals(name, shape):
    check(name, np.ones(shape))


@pytest.mark.parametrize(
    "options",
    cases(
        [{}],
        {"boundary": "even", "noverlap": 50},
        {"boundary": "odd", "nperseg": 31, "padded": False},
        {"boundary": "constant", "nfft": 80, "scaling": "psd", "fs": 3},
        {"boundary": None, "window": "hamming", "noverlap": 63},
        {"return_onesided": False},
    ),
    ids=str,
)
def test_there_and_back(options):
    options = {"nperseg": 64, **options}
    check("stft", X, **options)
    spectra = reference.stft(X, **options)[2]
    options.pop("padded", None)
    options["boundary"] = options.get("boundary", True) is not None
    options["input_onesided"] = options.pop("return_onesided", True)
    check("istft", spectra, **options)


@thorough
@pytest.mark.parametrize(("time_axis", "freq_axis"), [(0, 1), (1, 0), (2, 0), (0, 2), (-1, 1)])
def test_inverse_axes(time_axis, freq_axis):
    check("istft", sample((9, 9, 9), "c16"), time_axis=time_axis, freq_axis=freq_axis)


@thorough
def test_samples_that_no_window_covers():
    with pytest.warns(UserWarning, match="NOLA"):
        signal.istft(sample((17, 40), "c8"), noverlap=0)


@pytest.mark.parametrize(
    "options", cases([{}], {"N": 77}, {"N": 512}, {"N": 1}, {"N": 2}, {"axis": 0}), ids=str
)
def test_hilbert(options):
    _core.configure(kernels="own")
    check("hilbert", X, **options)


def test_hilbert_is_one_kernel_with_what_follows():
    _core.configure(kernels="own")
    x = pygpu.to_gpu(X)
    with counting() as growth:
        envelope = abs(signal.hilbert(x))
    assert growth.launches == 1
    assert_near(envelope, abs(reference.hilbert(X)))


@pytest.mark.parametrize(
    "options",
    cases([{"x": ((2, 2**15), "f4")}], {"x": ((18000, 2), "f8"), "axis": 0}, {"x": (16412, "f4")}),
    ids=str,
)
def test_long_hilbert(options):
    _core.configure(kernels="own", large_bytes=4096)
    check("hilbert", **{**options, "x": sample(*options["x"])})


@pytest.mark.parametrize("options", cases([{}], {"N": 17}, {"N": (8, 33)}), ids=str)
def test_hilbert2(options):
    check("hilbert2", sample((6, 9)), **options)


@pytest.mark.parametrize(
    "options",
    cases([{}, {"bp": [90, 1, 200, 90]}], {"type": "c"}, {"axis": 0}, {"bp": 400}, {"bp": 7}),
    ids=str,
)
@pytest.mark.parametrize("dtype", ["f4", *(pytest.param(t, marks=thorough) for t in ("i2", "c16"))])
def test_detrend(options, dtype):
    check("detrend", sample((3, 400), dtype), **options)


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("welch", {"nperseg": 0}),
        ("welch", {"noverlap": 256}),
        ("welch", {"nfft": 100}),
        ("welch", {"scaling": "psd"}),
        ("welch", {"average": "mode"}),
        ("welch", {"detrend": "cubic"}),
        ("welch", {"window": "nothing"}),
        ("welch", {"window": np.ones((4, 4))}),
        ("welch", {"window": np.ones(8), "nperseg": 9}),
        ("periodogram", {"window": np.ones(8)}),
        ("spectrogram", {"mode": "power"}),
        ("spectrogram", {"window": np.ones(401)}),
        ("stft", {"boundary": "wrap"}),
        ("istft", {"time_axis": -2}),
        ("istft", {"scaling": "density"}),
        ("hilbert", {"N": 0}),
        ("hilbert2", {"N": (1, 2, 3)}),
        ("detrend", {"type": "cubic"}),
        ("detrend", {"bp": 401}),
        ("savgol_filter", {"window_length": 3, "polyorder": 3}),
        ("savgol_filter", {"window_length": 401, "polyorder": 3}),
        ("savgol_filter", {"window_length": 5, "polyorder": 3, "mode": "reflect"}),
        ("medfilt", {"kernel_size": 2}),
        ("medfilt2d", {"kernel_size": (3, 4)}),
        ("order_filter", {"domain": np.ones((2, 3)), "rank": 1}),
    ],
    ids=str,
)
def test_bad_arguments(name, options):
    for module in (reference, signal):
        with pytest.raises(ValueError):
            getattr(module, name)(X, **options)


@pytest.mark.parametrize(
    "options",
    cases(
        [{}, {"deriv": 2, "delta": 0.5, "mode": "mirror"}],
        {"window_length": 6, "deriv": 1},
        {"window_length": 3, "polyorder": 1, "axis": 0},
        {"window_length": 1, "polyorder": 0},
        {"window_length": 8, "mode": "wrap", "deriv": 1},
        {"mode": "constant", "cval": 2},
        {"mode": "nearest", "axis": 0},
        {"deriv": 4},
    ),
    ids=str,
)
@pytest.mark.parametrize("dtype", ["f4", pytest.param("i2", marks=thorough)])
def test_savgol_filter(options, dtype):
    x, options = sample((3, 400), dtype), {"window_length": 7, "polyorder": 3, **options}
    expected = reference.savgol_filter(x, **options)
    # SciPy fits the ends by powers of the position, which costs it some 80 epsilons.
    atol = 200 * np.finfo(expected.dtype).eps * abs(expected).max()
    assert_same(signal.savgol_filter(x, **options), expected, atol=atol)


@thorough
def test_savgol_filter_keeps_a_polynomial_in_a_long_window():
    x = np.polyval(sample(8, "f8"), np.linspace(-1, 1, 700))
    assert_near(signal.savgol_filter(x, 501, 7), x)


@pytest.mark.thorough
def test_savgol_filter_with_samples_that_are_far_apart():
    """SciPy takes the tiny weights for symmetric, and is wrong."""
    x = sample(50, "f8")
    assert_near(signal.savgol_filter(x, 7, 3, 3, 1e6) * 1e18, reference.savgol_filter(x, 7, 3, 3))


@pytest.mark.parametrize("options", cases([{}], {"mysize": (2, 5), "noise": 0.8}), ids=str)
def test_wiener(options):
    check("wiener", sample((9, 20), "f8"), **options)
    assert signal.wiener(X, **options).dtype == reference.wiener(X, **options).dtype


@pytest.mark.parametrize("dtype", ["f4", *(pytest.param(t, marks=thorough) for t in ("u1", "i4"))])
def test_rank_filters(dtype):
    x = sample((9, 20), dtype)
    for name, args in [("medfilt", ()), ("medfilt2d", ([1, 5],)), ("order_filter", (np.eye(3), 2))]:
        assert_same(getattr(signal, name)(x, *args), getattr(reference, name)(x, *args))
    with pytest.warns(UserWarning, match="zero-padded"):
        signal.medfilt(x[:2])
