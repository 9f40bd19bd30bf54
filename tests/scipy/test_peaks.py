"""find_peaks, its measures and the relative extrema, against SciPy."""

import warnings

import numpy as np
import pytest
from common import DTYPES, LAYOUTS, assert_same, counting, laid_out, sample

import pygpu
from pygpu import _core
from pygpu.scipy import signal

reference = pytest.importorskip("scipy.signal")
pytestmark = pytest.mark.filterwarnings("ignore:some peaks have")

N = 1500
RNG = np.random.default_rng(0)
TIME = np.arange(N)
SIGNALS = {
    "noise": RNG.standard_normal(N),
    "walk": RNG.standard_normal(N).cumsum(),
    "rising": TIME / 10 + TIME % 2,
    "valley": abs(TIME - 700.3) / 10 + RNG.random(N),
    "waves": np.sin(TIME / 60) * 30 + RNG.random(N) + 2 * (TIME % 3),
    "plateaus": np.repeat(RNG.standard_normal(60), RNG.integers(1, 12, 60) ** 2),
    "giant": np.sin(TIME / 130) * (1 + TIME / N),
    "gaps": np.where(RNG.random(N) < 0.004, np.nan, RNG.standard_normal(N).cumsum()),
}
EVERYTHING = dict.fromkeys(
    ["height", "threshold", "prominence", "width", "plateau_size"], (None, None)
)


@pytest.fixture(autouse=True)
def _general_kernel():
    _core.configure(kernels="general")  # which needs no compile for each tape


def check(x, device=None, **conditions):
    peaks, found = signal.find_peaks(x if device is None else device, **conditions)
    expected, properties = reference.find_peaks(x, **conditions)
    assert_same(peaks, expected)
    assert list(found) == list(properties)
    for name, values in properties.items():
        assert_same(found[name], values)


@pytest.mark.parametrize("name", SIGNALS)
def test_every_property(name):
    check(SIGNALS[name], **EVERYTHING)
    check(SIGNALS[name], **EVERYTHING, wlen=40.5, rel_height=1.0)


@pytest.mark.parametrize("name", SIGNALS)
@pytest.mark.parametrize("distance", [1, 2.5, 7, 40, 10**6])
def test_distance(name, distance):
    check(SIGNALS[name], distance=distance)


def test_positions_of_64_bits():
    _core.configure(large_bytes=4)
    check(SIGNALS["walk"], prominence=1)


def test_equal_peaks_give_way_to_later_ones():
    assert signal.find_peaks(np.arange(13.0) % 2, distance=3)[0].tolist() == [3, 7, 11]


@pytest.mark.thorough
def test_a_long_chain_takes_few_rounds():
    def launches(n):
        with counting() as growth:
            check(np.arange(n) / 10 + np.arange(n) % 2, distance=3)
        return growth.launches

    assert launches(4096) < 2 * launches(64)


@pytest.mark.parametrize(
    "conditions",
    [
        {"height": (np.linspace(-1, 1, N), 2), "distance": 5},
        {"prominence": (1, np.linspace(2, 6, N)), "width": [1, 4]},
        pytest.param({"threshold": (0.1, 2.0), "height": 0}, marks=pytest.mark.thorough),
        pytest.param({"plateau_size": 2, "width": np.float32(1)}, marks=pytest.mark.thorough),
        pytest.param({"height": 100, "width": 1, "distance": 4}, marks=pytest.mark.thorough),
    ],
)
def test_conditions(conditions):
    check(SIGNALS["noise"], **conditions)


def test_float32_is_compared_in_float64():
    x = np.float32([0, 0.1, 0, 0.7, 0])
    check(x, height=(0.1, 0.1))
    check(x, height=0.7)


@pytest.mark.parametrize("x", [[], [1.0], [1.0, 2], [1.0, 2, 1], [2.0, 2, 1], [1.0, 2, 2]])
def test_short_signals(x):
    check(np.array(x), distance=3)


@pytest.mark.thorough
@pytest.mark.parametrize("dtype", [dtype for dtype in DTYPES if dtype.kind != "c"], ids=str)
def test_dtypes(dtype):
    check(sample(700, dtype), **EVERYTHING)


@pytest.mark.thorough
@pytest.mark.parametrize("layout", LAYOUTS)
def test_layouts(layout):
    check(SIGNALS["walk"], laid_out(SIGNALS["walk"], layout), prominence=1, distance=9)


@pytest.mark.thorough
@pytest.mark.parametrize("seed", range(40))
def test_random_signals(seed):
    rng = np.random.default_rng(seed)
    x = rng.standard_normal(rng.integers(600))
    x = (x + rng.normal(0, 0.5)).cumsum() * rng.random() + 3 * rng.random(x.size)
    check(x, distance=rng.integers(3, 30))
    check(x.round(), **EVERYTHING, wlen=rng.integers(2, 200), rel_height=rng.random() * 1.2)


def test_measures_of_any_samples():
    x, peaks = SIGNALS["gaps"], np.arange(N)[::-1]
    prominences = reference.peak_prominences(x, peaks, 300)
    widths = reference.peak_widths(x, peaks, 0.7, prominences)
    with pytest.warns(RuntimeWarning, match="some peaks have"):
        results = (
            *signal.peak_prominences(x, peaks, 300),
            *signal.peak_widths(x, peaks, 0.7, prominences),
            *signal.peak_widths(x, peaks, 0.7, wlen=300),
        )
    for actual, expected in zip(results, (*prominences, *widths, *widths), strict=True):
        assert_same(actual, expected)
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        assert [part.shape for part in signal.peak_widths([], [])] == [(0,)] * 4


@pytest.mark.parametrize(
    ("name", "args", "options", "error"),
    [
        ("find_peaks", (np.ones((2, 2)),), {}, ValueError),
        ("find_peaks", (np.ones(5),), {"distance": 0.5}, ValueError),
        ("find_peaks", (np.ones(5),), {"height": np.ones(4)}, ValueError),
        ("find_peaks", (np.ones(5),), {"prominence": 1, "wlen": 1}, ValueError),
        ("peak_prominences", (np.ones(5), [1, 5]), {}, ValueError),
        ("peak_prominences", (np.ones(5), [-1, 2]), {}, ValueError),
        ("peak_prominences", (np.ones(5), [1.5]), {}, TypeError),
        ("peak_prominences", (np.ones(5), [[1]]), {}, ValueError),
        ("peak_widths", (np.ones(5), [1], -1), {}, ValueError),
        ("peak_widths", (np.ones(5), [1], 1, (np.ones(1), *np.array([[0], [9]]))), {}, ValueError),
        ("peak_widths", (np.ones(5), [1], 1, (np.ones(2), *np.array([[0], [2]]))), {}, ValueError),
        ("argrelmax", (np.ones(5),), {"order": 0}, ValueError),
        ("argrelmax", (np.ones(5),), {"mode": "raise"}, IndexError),
    ],
)
def test_bad_arguments(name, args, options, error):
    for module in (reference, signal):
        with pytest.raises(error):
            getattr(module, name)(*args, **options)
    pygpu.synchronize()


def check_extrema(name, *args):
    expected = getattr(reference, name)(*args)
    for actual, indices in zip(getattr(signal, name)(*args), expected, strict=True):
        assert_same(actual, indices)


def test_relative_extrema():
    check_extrema("argrelmax", SIGNALS["gaps"])
    check_extrema("argrelmin", sample((3, 40), "f8"), 1, 5, "wrap")
    check_extrema("argrelmax", np.ones((0, 3)))


@pytest.mark.thorough
@pytest.mark.parametrize("comparator", [np.greater_equal, np.less, lambda a, b: a > b - 2])
@pytest.mark.parametrize("mode", ["clip", "wrap"])
@pytest.mark.parametrize(("axis", "order"), [(0, 1), (0, 20), (-1, 3)])
def test_any_comparator(comparator, mode, axis, order):
    check_extrema("argrelextrema", sample((9, 30), "f8").round(), comparator, axis, order, mode)


def test_a_height_above_a_flat_top_divides_by_no_zero():
    result = signal.peak_widths([0, 1, 1], [1], prominence_data=([-1.0], [0], [2]))
    assert [part.item() for part in result] == [0.5, 1.5, 1, 1.5]
