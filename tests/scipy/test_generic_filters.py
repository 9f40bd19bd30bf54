"""Filters by the user's own function."""

import numpy as np
import pytest
import scipy.ndimage
from common import assert_same, laid_out, output_of, sample

import pygpu
from pygpu.scipy import ndimage

MODES = ["reflect", "mirror", "nearest", "wrap", "constant"]
WEIGHTED = "double sum = 0; for (int k = 0; k < n; k++) sum += (k + 1) * x[k]; return sum;"
DIFFERENCE = "for (long k = 0; k < n; k++) y[k] = arg0 * x[k + 3] - x[k];"
FOOTPRINT = np.array([[1, 0, 1, 1], [0, 1, 1, 0], [1, 0, 0, 0]], bool)


def weighted(x):
    return x @ np.arange(1, x.size + 1)


def integers(shape):
    """Their sums are exact in any order."""
    return sample(shape, "i1").astype("f4")


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize("origin", [0, (1, -2)])
def test_windows(mode, origin):
    a = integers((7, 9))
    options = {"footprint": FOOTPRINT, "mode": mode, "cval": 2.5, "origin": origin}
    expected = scipy.ndimage.generic_filter(a, weighted, **options)
    assert_same(ndimage.generic_filter(laid_out(a, "fortran"), WEIGHTED, **options), expected)


def test_a_large_window_on_some_axes_and_in_place():
    host = integers((20, 2, 19))
    expected = scipy.ndimage.generic_filter(host, weighted, 17, axes=(0, 2))
    a = pygpu.to_gpu(host)
    assert ndimage.generic_filter(a, WEIGHTED, 17, output=a, axes=(0, 2)) is a
    assert_same(a, expected)


def test_an_expression_with_extra_values():
    a, weights, edge = sample(11, "u1"), [0.5, 0.25], {"mode": "constant", "cval": -20.5}
    expected = scipy.ndimage.generic_filter(
        a, lambda x: x[2] * 0.25 - 3 + x[0], 3, output="i2", **edge
    )
    function = "x[n - 1] * weights[1] - arg0 + x[0]"
    extras = {"extra_arguments": (3,), "extra_keywords": {"weights": weights}}
    assert_same(ndimage.generic_filter(a, function, 3, output="i2", **extras, **edge), expected)


def test_a_function_may_sort_its_window():
    function = """
        for (int k = 1; k < n; k++)
            for (int j = k; j && x[j] < x[j - 1]; j--) {
                double lower = x[j]; x[j] = x[j - 1]; x[j - 1] = lower;
            }
        return x[n / 2];"""
    a = sample((6, 8))
    assert_same(ndimage.generic_filter(a, function, 3), scipy.ndimage.median_filter(a, 3))


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize("axis, origin", [(0, 0), (1, -2), (-1, 1)])
def test_lines(mode, axis, origin):
    def difference(x, y, gain):
        y[:] = gain * x[3:] - x[:-3]

    a = integers((2, 5, 6))
    options = {"mode": mode, "cval": -4, "origin": origin, "extra_arguments": (2,)}
    expected = scipy.ndimage.generic_filter1d(a, difference, 4, axis, **options)
    assert_same(ndimage.generic_filter1d(a, DIFFERENCE, 4, axis, **options), expected)


@pytest.mark.parametrize(
    "function, options",
    [
        (np.max, {"size": (2, 3), "origin": (-1, 1), "mode": "grid-mirror"}),
        pytest.param(
            np.mean,
            {"footprint": FOOTPRINT, "mode": "constant", "cval": 3},
            marks=pytest.mark.thorough,
        ),
    ],
)
def test_numpys_reductions(function, options):
    a = integers((7, 8))
    expected = scipy.ndimage.generic_filter(a, function, **options)
    assert_same(ndimage.generic_filter(a, function, **options), expected)


NAMES = ["sum", "prod", "mean", "std", "var", "min", "max", "median"]


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize(
    "name, size",
    [
        ("nanmedian", (2, 5)),
        *(
            pytest.param(name, size, marks=pytest.mark.thorough)
            for name in [*NAMES, *("nan" + n for n in NAMES), "ptp", "any", "all", "count_nonzero"]
            for size in (3, 6)
        ),
    ],
)
def test_reductions_have_numpys_bits_with_ties_and_nan(name, size):
    a = sample((15, 16), "i1") % 7 / 3
    a[2, 3] = a[8:, 9:] = np.nan
    a[0, 9], a[14, 0] = np.inf, -np.inf
    expected = scipy.ndimage.generic_filter(a, getattr(np, name), size)
    np.testing.assert_array_equal(
        ndimage.generic_filter(a, getattr(np, name), size).get(), expected
    )


@pytest.mark.thorough
@pytest.mark.parametrize("axis", range(3))
def test_lines_of_bytes_go_in_slabs(axis):
    a = sample((41, 52, 33), "u1") // 4
    expected = scipy.ndimage.correlate1d(a, [1, 0, 0, 2], axis)
    function = "for (long k = 0; k < n; k++) y[k] = 2 * x[k + 3] + x[k];"
    assert_same(ndimage.generic_filter1d(a, function, 4, axis), expected)


def test_memory_does_not_grow_with_the_window():
    code = """
from pygpu.scipy import ndimage
a = np.ones((256, 512), "u1")
ndimage.generic_filter(a, np.median, 5).get()
ndimage.generic_filter1d(a, "y[0] = x[0];", 3, 0).get()
print(pygpu.stats()["peak_bytes_in_use"] / a.nbytes - 1)
"""
    assert 1 <= float(output_of(code)) <= 3


def test_empty_input():
    a = sample((3, 0))
    assert_same(ndimage.generic_filter(a, WEIGHTED, 3), a)
    assert_same(ndimage.generic_filter1d(a, DIFFERENCE, 4), a)
    assert_same(ndimage.vectorized_filter(a, np.max, size=3), a)


def test_errors_show_the_way():
    a = sample(5)
    with pytest.raises(TypeError, match=r"string of C such as .*x\[k\]"):
        ndimage.generic_filter(a, weighted, 3)
    with pytest.raises(TypeError, match=r"string of C such as .*y\[k\]"):
        ndimage.generic_filter1d(a, print, 3)
    with pytest.raises(ValueError, match="must return"):
        ndimage.generic_filter(a, "double s = x[0]; s += 1;", 3)
    with pytest.raises(pygpu.CompileError, match=r"line 2 of function: return z \* s;"):
        ndimage.generic_filter(a, "double s = x[0];\nreturn z * s;", 3)
    with pytest.raises(RuntimeError, match="filter size"):
        ndimage.generic_filter1d(a, DIFFERENCE, 0)
    with pytest.raises(ValueError, match="origin"):
        ndimage.generic_filter1d(a, print, 3, origin=2)


@pytest.mark.parametrize(
    "options",
    [
        {"size": (3, 2), "origin": (1, 0)},
        {"size": 3, "mode": "valid"},
        pytest.param(
            {"size": 3, "mode": "constant", "cval": 0.5, "axes": 0}, marks=pytest.mark.thorough
        ),
        {"size": 3, "batch_memory": 700},
        {"footprint": FOOTPRINT, "mode": "wrap", "axes": (1, 0)},
    ],
)
def test_vectorized_filter(options):
    a = sample((7, 8))
    expected = scipy.ndimage.vectorized_filter(a, np.max, **options)
    assert_same(ndimage.vectorized_filter(a, np.max, **options), expected)
    out = pygpu.empty(expected.shape, "f4")
    assert ndimage.vectorized_filter(a, np.max, output=out, **options) is out
    assert_same(out, expected)


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"size": 3, "footprint": FOOTPRINT},
        {"size": 0},
        {"size": 1.5},
        {"size": (3, 3, 3)},
        {"size": 3, "mode": "edge"},
        {"size": 3, "mode": "valid", "origin": 1},
        {"size": 3, "cval": 1},
        {"size": 3, "mode": "constant", "cval": "one"},
        {"size": 3, "batch_memory": 0},
        {"size": 3, "batch_memory": 8},
    ],
)
def test_bad_arguments_of_vectorized_filter(options):
    with pytest.raises(ValueError):
        ndimage.vectorized_filter(sample((7, 8)), np.max, **options)
