"""Recursive filters and their design, against SciPy."""

import inspect
import pickle
import sys

import numpy as np
import pytest
from common import LAYOUTS, assert_same, counting, laid_out, sample

import pygpu
from pygpu.scipy import signal

host = pytest.importorskip("scipy.signal")

SOS = host.butter(4, 0.2, output="sos")
B, A = host.butter(2, 0.1)
thorough = pytest.mark.thorough


def assert_near(actual, expected, ulps=200):
    """A filter's rounding is relative to its largest results."""
    if isinstance(expected, tuple):
        for ours, theirs in zip(actual, expected, strict=True):
            assert_near(ours, theirs, ulps)
        return
    largest = np.abs(expected[np.isfinite(expected)]).max(initial=0)
    assert_same(actual, expected, atol=ulps * np.finfo(expected.dtype).eps * largest)


def check(name, *args, **kwargs):
    assert_near(getattr(signal, name)(*args, **kwargs), getattr(host, name)(*args, **kwargs))


def state_for(x, axis, order, *sections, dtype="f8"):
    shape = list(x.shape)
    shape[axis] = order
    return sample((*sections, *shape), dtype, 1)


# Within a chunk, a tile and a stretch, and beyond each; rows, and columns of each width.
SHAPES = [
    ((1,), 0), ((17,), 0), ((700,), -1), ((4224,), 0), ((30_000,), 0), ((3, 14_000), 1),
    ((70, 5), 1), ((9, 130), 1), ((6000, 3), 0), ((1800, 20), 0), ((5, 40, 2), 1),
    ((2, 35, 37), -2), ((20, 1100), 0),
]  # fmt: skip


@pytest.mark.parametrize("shape, axis", SHAPES)
def test_shapes_with_and_without_a_state(shape, axis):
    x = sample(shape, "f8")
    check("sosfilt", SOS, x, axis)
    check("sosfilt", SOS, x, axis, state_for(x, axis, 2, len(SOS)))
    check("lfilter", B, A, x, axis, state_for(x, axis, 2))


@pytest.mark.parametrize("a", [A, pytest.param([1, -1.99, 0.995], marks=thorough)])
def test_stretches_of_several_tiles(a):
    x = sample((221, 1600, 8), "f8")
    x[3, 100], x[5, 1000:] = np.nan, 0
    check("lfilter", B, a, x, 1, state_for(x, 1, 2))


@pytest.mark.parametrize(
    "coefficients, data",
    [("f4", "f4"), ("f8", "i2"), ("f4", "c8"), ("c16", "c16")]
    + [
        pytest.param(coefficients, data, marks=thorough)
        for coefficients in ("f4", "f8", "c8", "c16")
        for data in ("?", "u1", "i8", "f2", "f4", "f8", "c8")
    ],
)
def test_dtypes(coefficients, data):
    sos = SOS * np.exp(0.3j * np.array([0, 1, 2, 0, 1, 2])) if "c" in coefficients else SOS
    sos, x = sos.astype(coefficients), sample((2, 600), data)
    check("sosfilt", sos, x)
    # SciPy's steady state has only the coefficients' precision, and ours has the result's.
    wide = sos.astype(np.result_type(sos, x.real))
    assert_near(
        signal.sosfiltfilt(sos, x), host.sosfiltfilt(wide, x.astype("i1") if data == "?" else x)
    )


@thorough
def test_a_state_joins_in_the_dtype():
    x = sample(100)
    check("sosfilt", SOS.astype("f4"), x, zi=state_for(x, 0, 2, 2))
    check("lfilter", B, A, x, zi=state_for(x, 0, 2, dtype="c16"))
    check("lfilter", B, A, sample((3, 50), "f8"), zi=[[1, 2]])


@thorough
@pytest.mark.parametrize("layout", LAYOUTS)
def test_layouts(layout):
    x, zi = sample((30, 40), "f8"), sample((2, 2, 40), "f8")
    ours = signal.sosfilt(laid_out(SOS, layout), laid_out(x, layout), 0, laid_out(zi, layout))
    assert_near(ours, host.sosfilt(SOS, x, 0, zi))


def echo(delay):
    return np.r_[1, np.zeros(delay - 1), -0.5, 0.1]


@pytest.mark.parametrize(
    "b, a",
    [
        ([2.0], [4]),
        ([1, 2, 3.0], 2),
        ([1.0], [2, -1, 0.5]),
        (sample(50, "f8"), [1.0]),
        (sample(50, "f8"), A),
        ([1, 0.5], echo(40)),
        (sample(70, "f8"), np.r_[1, sample(35, "f8") / 40]),
        pytest.param(sample(5, "f8"), np.r_[1, sample(32, "f8") / 40], marks=thorough),
        pytest.param(sample(5, "c16"), np.r_[1, sample(32, "c16") / 50], marks=thorough),
        pytest.param([1j], np.r_[1, sample(33, "c16") / 50], marks=thorough),
    ],
)
@pytest.mark.parametrize(
    "shape, dtype, padlen",
    [
        ((230,), "f8", 0),
        *(
            pytest.param(*case, marks=thorough)
            for case in [((20, 3), "c16", 7), ((230, 2), "f4", None)]
        ),
    ],
)
def test_orders(b, a, shape, dtype, padlen):
    order, x = max(np.size(b), np.size(a)) - 1, sample(shape, dtype)
    check("lfilter", b, a, x, 0)
    check("lfilter", b, a, x, 0, state_for(x, 0, order))
    if order:
        check("filtfilt", b, a, x, 0, padlen=padlen)


def test_more_sections_than_one_kernel_takes():
    sos, x = np.tile(host.butter(2, 0.4, output="sos"), (16, 1)), sample((2, 300), "f8")
    check("sosfilt", sos, x, zi=state_for(x, 1, 2, 16))
    check("sosfiltfilt", sos, x)


@pytest.mark.parametrize("padtype", ["odd", "even", "constant", None])
@pytest.mark.parametrize("padlen", [None, 0, 199])
def test_padding(padtype, padlen):
    x = sample((200, 3), "f8")
    check("sosfiltfilt", SOS, x, 0, padtype, padlen)
    check("filtfilt", B, A, x, 0, padtype, padlen)
    check("filtfilt", [1, 2, 3.0], 1, x, 0, padtype, padlen)


def test_both_ways_along_a_long_signal():
    check("sosfiltfilt", SOS, sample(20_000, "f8"), padlen=5000)
    check("sosfiltfilt", host.butter(3, 0.2, output="sos"), sample(13, "f8"))


@pytest.mark.skipif(np.finfo(np.longdouble).nmant < 60, reason="needs a wider float")
@pytest.mark.parametrize(
    "name, design",
    [
        ("lfilter", host.butter(8, 0.02)),
        ("lfilter", host.butter(4, [0.01, 0.02], "bandpass")),
        ("lfilter", host.ellip(8, 1, 60, 0.03, "highpass")),
        ("lfilter", host.butter(2, 1e-4)),
        ("lfilter", ([1.0], [1, -2, 1])),
        ("lfilter", ([1.0], [1, -2 * np.cos(0.001), 1])),
        ("lfilter", ([1.0], [1, -2.002, 1.002001])),
        ("sosfilt", [host.butter(8, [0.01, 0.011], "bandpass", output="sos")]),
        ("sosfilt", [host.ellip(16, 0.1, 100, 0.05, output="sos")]),
        ("sosfilt", [host.butter(4, 0.002, "highpass", output="sos").astype("f4")]),
    ],
)
def test_hard_filters_are_as_accurate_as_the_serial_loop(name, design):
    args = (*design, 1 + sample(30_000, np.asarray(design[0]).dtype))
    exact = getattr(host, name)(*(np.asarray(arg, np.longdouble) for arg in args))
    ours, serial = getattr(signal, name)(*args).get(), getattr(host, name)(*args)
    assert abs(ours - exact).max() <= 4 * abs(serial - exact).max()


def test_a_running_sum_of_integers_is_exact():
    x = sample(30_000, "i2").astype("f8")
    assert_same(signal.lfilter([1.0], [1, -1], x), x.cumsum())


@pytest.mark.parametrize("place", [0, 32, 4223, 4224, 20_000])
def test_nan_reaches_all_later_samples_and_no_earlier_one(place):
    x = sample(25_000, "f8")
    x[place] = np.nan
    check("sosfilt", SOS, x)
    check("lfilter", np.ones(20), 1, x)


@thorough
def test_infinity_stays():
    x = np.zeros((221, 1600, 8))
    x[0, 5] = np.inf
    y = signal.lfilter([1.0, 1], [1, -0.9], x, 1).get()
    assert not np.isfinite(y[0, 5:]).any() and not y[1:].any()


def test_an_impulse_response_keeps_its_tail():
    x = np.zeros(20_000)
    x[4000] = 1
    assert_same(
        signal.lfilter([1], [1, -0.95, 0], x), host.lfilter([1], [1, -0.95, 0], x), 1000, 1e-300
    )


def test_an_unstable_filter_overflows_only_after_its_input_starts():
    x = np.zeros(30_000)
    x[20_000] = 1
    y = signal.lfilter([1], [1, -2, 0.0], x).get()
    assert not y[:20_000].any() and (y[20_000:21_000] == 2.0 ** np.arange(1000)).all()
    assert not np.isfinite(y[21_030:]).any()


def test_empty_signals():
    assert signal.sosfilt(SOS, np.ones((0, 5))).shape == (0, 5)
    assert signal.lfilter([1.0, 2], 1, np.ones((2, 0))).shape == (2, 0)
    y, zf = signal.lfilter(B, A, [], zi=[1, 2.0])
    assert y.shape == (0,) and zf.tolist() == [1, 2]


@pytest.mark.parametrize(
    "error, name, args",
    [
        (ValueError, "sosfilt", (np.ones((2, 5)), [1.0])),
        (ValueError, "sosfilt", (2 * SOS, [1.0])),
        (ValueError, "sosfilt", (SOS, 1.0)),
        (ValueError, "sosfilt", (SOS, [1.0], 0, np.ones(2))),
        (IndexError, "sosfilt", (SOS, [1.0], 1)),
        (NotImplementedError, "lfilter", ([1], [1, 2], [1, 2])),
        (ValueError, "lfilter", ([], A, [1.0])),
        (ValueError, "lfilter", ([[1.0]], A, [1.0])),
        (ValueError, "lfilter", (B, [0, 1], [1.0])),
        (ValueError, "lfilter", (B, A, [1.0], 0, [1.0])),
        (ValueError, "filtfilt", (B, A, np.ones(9))),
        (ValueError, "filtfilt", (B, A, np.ones(99), 0, "zero")),
        (ValueError, "filtfilt", (B, A, np.ones(99), 0, "odd", None, "other")),
        (ValueError, "filtfilt", (B, [1, -1], np.ones(99))),
        (ValueError, "sosfiltfilt", (SOS, np.ones(15))),
    ],
)
def test_bad_arguments(error, name, args):
    for module in (signal, host):
        with pytest.raises(error):
            getattr(module, name)(*args)


def test_a_loop_that_designs_its_filter_never_waits():
    x = pygpu.to_gpu(sample(500, "f8"))
    with pygpu.profile() as profile:
        for cutoff in (0.1, 0.2, 0.1):
            y = signal.sosfiltfilt(signal.butter(4, cutoff, output="sos"), x)
    assert all(transfer.direction == "upload" for transfer in profile.transfers)
    assert_near(y, host.sosfiltfilt(host.butter(4, 0.1, output="sos"), x.get()))


def test_coefficients_are_fetched_again_only_after_a_change():
    sos, x = pygpu.to_gpu(SOS), pygpu.to_gpu(sample(500, "f8"))
    y = signal.sosfilt(sos, x).get()
    with pygpu.profile() as profile, counting() as growth:
        signal.sosfilt(sos, x)
    assert not profile.transfers and growth.launches == 1
    sos[0, :3] *= 2
    assert_same(signal.sosfilt(sos, x), 2 * y)


@pytest.mark.parametrize(
    "name, args",
    [
        ("butter", (3, [0.1, 0.2], "bandpass")),
        ("cheby1", (3, 1, 0.2, "lowpass", False, "zpk")),
        ("buttord", (0.2, 0.3, 3, 40)),
        ("firwin", (11, 0.3)),
        ("get_window", (("kaiser", 4), 9)),
        ("freqz", (B, A, 8)),
        ("sosfilt_zi", (SOS,)),
    ],
)
def test_designs(name, args):
    expected = getattr(host, name)(*args)
    args = [pygpu.to_gpu(arg) if isinstance(arg, np.ndarray) else arg for arg in args]
    for _ in range(2):  # writing to one result must not change the next
        result = getattr(signal, name)(*args)
        pairs = (
            zip(result, expected, strict=True) if type(result) is tuple else [(result, expected)]
        )
        for ours, theirs in pairs:
            if isinstance(theirs, np.ndarray):
                assert_same(ours, theirs)
                ours.set(np.zeros_like(theirs))
            else:
                assert ours == theirs


def test_designs_have_scipys_names_and_signatures():
    for ours, theirs in ((signal, host), (signal.windows, host.windows)):
        for name in ours.__all__:
            function = getattr(ours, name)
            if isinstance(function, type(signal.butter)):
                assert inspect.signature(function) == inspect.signature(getattr(theirs, name))
                assert pickle.loads(pickle.dumps(function)) is function
    assert_same(signal.windows.hann(8, sym=False), host.windows.hann(8, sym=False))


def test_a_design_without_scipy_names_the_cure(monkeypatch):
    monkeypatch.setitem(sys.modules, "scipy.signal", None)
    with pytest.raises(ImportError, match=r"signal.butter needs SciPy; install pygpu\[scipy\]"):
        signal.butter(2, 0.123456)
