"""ndimage's label, find_objects and measurements against SciPy's."""

import numpy as np
import pytest
import scipy.ndimage as reference
from common import DTYPES, LAYOUTS, assert_same, counting, laid_out, sample
from numpy.testing import assert_allclose, assert_array_equal

import pygpu
from pygpu.scipy import ndimage

REALS = [dtype for dtype in DTYPES if dtype.kind != "c" and dtype != np.float16]
SUMS = ["sum_labels", "mean", "variance", "standard_deviation"]
pytestmark = pytest.mark.filterwarnings("ignore:invalid value:RuntimeWarning")


def noise(shape, density, seed=0):
    return np.random.default_rng(seed).random(shape) < density


def check_label(mask, structure=None):
    expected, count = reference.label(mask, structure)
    labels, found = ndimage.label(mask, structure)
    assert (type(found), found) == (int, count)
    assert_same(labels, expected)


@pytest.mark.parametrize(
    "shape",
    [(), (1,), (9000,), (70, 300), (3, 1200), (1100, 3), (5, 40, 70), (4, 1, 33), (6, 7, 1), (0, 3),
     (3, 4, 5, 40), (2, 3, 2, 3, 2, 3)],
)  # fmt: skip
def test_label_with_any_symmetric_structure(shape):
    for seed, density in enumerate([0.3, 0.6, 0.95]):
        half = noise((3,) * len(shape), 0.3, seed)
        for structure in (None, np.ones(half.shape), half | np.flip(half)):
            check_label(noise(shape, density, seed), structure)


def test_label_follows_a_snake_through_many_tiles():
    snake = np.zeros((101, 601), bool)
    snake[:, ::2] = snake[0, 1::4] = snake[-1, 3::4] = True
    for mask in (snake, snake.T, ~snake, np.ones_like(snake), np.zeros_like(snake)):
        check_label(mask)


@pytest.mark.thorough
@pytest.mark.parametrize("shape", [(1500, 1501), (100, 130, 170)])
def test_label_of_large_noise(shape):
    for density in (0.2, 0.33, 0.6):
        check_label(noise(shape, density))
        check_label(noise(shape, density), np.ones((3,) * len(shape)))


@pytest.mark.parametrize("layout", LAYOUTS)
def test_label_takes_any_layout(layout):
    mask = noise((9, 50), 0.5)
    assert_same(ndimage.label(laid_out(mask, layout))[0], reference.label(mask)[0])


def test_label_outputs():
    image = noise((20, 40), 0.4).astype("i4")
    expected, count = reference.label(image)
    assert_same(ndimage.label(image, output="u1")[0], expected.astype("u1"))
    host, device = np.zeros_like(image), pygpu.to_gpu(image)
    assert ndimage.label(device, output=host) == ndimage.label(device, output=device) == count
    assert_array_equal(host, expected)
    assert_same(device, expected)
    with pytest.raises(RuntimeError, match="uint8 cannot hold 256"):
        ndimage.label(np.arange(512) % 2 > 0, output="u1")


@pytest.mark.parametrize(
    ("error", "arguments"),
    [
        (TypeError, {"input": np.ones((2, 2), complex)}),
        (RuntimeError, {"structure": np.ones(3)}),
        (ValueError, {"structure": np.ones((3, 5))}),
        (AssertionError, {"structure": np.tri(3)}),
        (ValueError, {"output": np.zeros(4, "i4")}),
    ],
)
def test_label_refuses_what_scipy_does(error, arguments):
    for module in (reference, ndimage):
        with pytest.raises(error):
            module.label(**{"input": np.ones((2, 2)), **arguments})


def regions(shape=(30, 150), count=12, patch=7, seed=1):
    """Distinct float32 values, and patches with labels below `count`."""
    rng = np.random.default_rng(seed)
    labels = rng.integers(count, size=[-(-n // patch) for n in shape], dtype="i4")
    for axis, extent in enumerate(shape):
        labels = labels.repeat(patch, axis).take(range(extent), axis)
    values = (rng.permutation(labels.size).reshape(shape) - 1000) / 7
    return values.astype("f4"), labels


def check_measurements(values, labels, index):
    host_index = index.get() if isinstance(index, pygpu.GPUArray) else index
    ours = pygpu.to_gpu(values), labels, index
    theirs = values, labels, host_index
    for name in SUMS:
        found, expected = getattr(ndimage, name)(*ours), getattr(reference, name)(*theirs)
        # Both add one region's values in their own dtype, and a list's in float64.
        assert_allclose(found.get(), expected, 1e-12 if np.ndim(host_index) else 1e-6, strict=True)
    assert_same(ndimage.minimum(*ours), reference.minimum(*theirs))
    assert_same(ndimage.maximum(*ours), reference.maximum(*theirs))
    centres = ndimage.center_of_mass(*ours)
    assert type(centres) is type(reference.center_of_mass(*theirs))
    assert_allclose(centres, reference.center_of_mass(values.astype("f8"), *theirs[1:]), 1e-9)


def check_positions(values, labels, index):
    least, greatest, *places = reference.extrema(values, labels, index)
    found = ndimage.extrema(values, labels, index)
    assert_same(found[0], least)
    assert_same(found[1], greatest)
    assert [*found[2:]] == places
    assert ndimage.minimum_position(values, labels, index) == places[0]
    assert ndimage.maximum_position(values, labels, index) == places[1]


@pytest.mark.parametrize(
    "index", [range(1, 12), [0, 1, 2], [7, 99, 3, 7, -4, 0], range(9, 0, -2), np.arange(3000), []]
)
def test_measurements_of_listed_labels(index):
    check_measurements(*regions(), index)
    check_measurements(*regions(), pygpu.to_gpu(np.array(index, "i8")))
    check_positions(*regions(), index)


def test_one_region_is_a_fused_reduction():
    values, labels = regions()
    arguments = pygpu.to_gpu(values), pygpu.to_gpu(labels)
    with counting() as growth:
        found = ndimage.mean(*arguments, 3)
    assert growth.downloads == 0 and growth.launches <= 2
    assert_allclose(found.get(), reference.mean(values, labels, 3), 1e-6, strict=True)


@pytest.mark.thorough
@pytest.mark.parametrize("index", [None, 3])
def test_measurements_of_one_region(index):
    check_measurements(*regions(), index)
    check_positions(*regions(), index)


@pytest.mark.thorough
def test_measurements_without_labels():
    values, _ = regions()
    check_measurements(values, None, None)
    check_positions(values, None, None)
    assert_same(ndimage.median(values), reference.median(values))
    assert_same(ndimage.histogram(values, 0, 90, 4), reference.histogram(values, 0, 90, 4))


@pytest.mark.parametrize(("count", "patch"), [(3, 1), (700, 2), (5000, 1), (2, 200)])
def test_measurements_from_specks_to_giants(count, patch):
    values, labels = regions((61, 203), count, patch)
    for index in (range(count), np.random.default_rng(0).permutation(count)):
        check_measurements(values, labels, index)


@pytest.mark.thorough
@pytest.mark.parametrize(("count", "patch"), [(3, 1), (10**5, 3), (50, 40)])
def test_measurements_of_a_large_volume(count, patch):
    values, labels = regions((140, 161, 190), count, patch)
    arguments = abs(values), labels, range(count)
    for name in ("mean", "variance"):
        expected = getattr(reference, name)(*arguments)
        assert_allclose(getattr(ndimage, name)(*arguments).get(), expected, 1e-11)
    assert_allclose(ndimage.center_of_mass(*arguments), reference.center_of_mass(*arguments), 1e-11)
    assert ndimage.find_objects(labels) == reference.find_objects(labels)


@pytest.mark.thorough
@pytest.mark.parametrize("dtype", REALS)
def test_measurements_of_each_dtype(dtype):
    _, labels = regions()
    values = sample(labels.shape, dtype)
    for name in ("sum_labels", "minimum", "maximum", "median"):
        expected = getattr(reference, name)(values, labels, [4, 2, 9])
        assert_same(getattr(ndimage, name)(values, labels, [4, 2, 9]), expected, ulps=1000)
    labels = labels.astype(dtype)
    expected = reference.mean(regions()[0], labels, [1, 0, 30])
    assert_same(ndimage.mean(regions()[0], labels, [1, 0, 30]), expected, ulps=1000)


def test_huge_labels_take_no_memory_or_wait():
    values, labels = regions()
    labels, index = labels * 10**8 - 5, np.array([11, 2, 5]) * 10**8 - 5
    arguments = [pygpu.to_gpu(array) for array in (values, labels, index)]
    with counting() as growth:
        means = ndimage.mean(*arguments)
    assert (growth.launches, growth.downloads, growth.uploads) == (2, 0, 0)
    assert growth.bytes_in_use < 10**4
    assert_same(means, reference.mean(values, labels, index), ulps=1000)


def test_sums_do_not_depend_on_the_order_of_atomics():
    values = np.zeros((3, 2048), "f4")
    values[:, 0] = 2.0**60, 1, -(2.0**60)
    for shift in range(3):
        total = ndimage.sum(np.roll(values, shift, 0), np.ones(values.shape, "i4"), [1])
        assert total.tolist() == [1]


def test_nan_and_infinity_stay_in_their_regions():
    values = np.array([[1, np.nan, 2, np.inf, -3, 4]], "f4")
    labels = np.array([[1, 1, 2, 2, 3, 3]], "i4")
    check_measurements(values, labels, [1, 2, 3])


def test_measurements_broadcast_and_keep_the_shape_of_the_index():
    values, labels = regions()
    expected = reference.mean(values, labels[0], [[1, 2], [3, 4]])
    assert_same(ndimage.mean(values, labels[0], [[1, 2], [3, 4]]), expected, ulps=1000)
    shifted = [pygpu.to_gpu(array).reshape(-1)[1:] for array in (values, labels)]
    expected = reference.mean(values.ravel()[1:], labels.ravel()[1:], [5])
    assert_same(ndimage.mean(*shifted, [5]), expected, ulps=1000)
    assert ndimage.sum(values[:0], labels[:0], [1, 5]).tolist() == [0, 0]


def test_measurements_refuse_bad_arguments():
    values, labels = regions()
    with pytest.raises(ValueError, match="no element has the label"):
        ndimage.minimum(values, labels, 99)
    with pytest.raises(TypeError, match="complex64"):
        ndimage.mean(values.astype("c8"), labels, [1])
    with pytest.raises(ValueError, match="broadcast"):
        ndimage.mean(values, labels[:, :7], [1])
    with pytest.raises(ValueError, match="without defined labels"):
        ndimage.histogram(values, 0, 1, 2, None, [1])
    with pytest.raises(ValueError, match="cannot equal"):
        ndimage.labeled_comprehension(values, labels, [1.5], len, int, 0)
    with pytest.raises(ValueError, match="too many"):
        ndimage.find_objects(labels, 2**40)
    with pytest.raises(ValueError, match="integer array"):
        ndimage.value_indices(values)


def test_find_objects():
    _, labels = regions(count=200)
    for limit in (0, 5, 3000):
        assert ndimage.find_objects(labels, limit) == reference.find_objects(labels, limit)
    assert ndimage.find_objects(labels * 0) == []


def with_thorough(usual, *others):
    return [usual, *(pytest.param(other, marks=pytest.mark.thorough) for other in others)]


@pytest.mark.parametrize("index", with_thorough(range(1, 12), [7, 3, 7, 0], None, 3))
def test_median(index):
    values, labels = regions()
    assert_same(ndimage.median(values, labels, index), reference.median(values, labels, index))


@pytest.mark.thorough
def test_median_of_an_absent_label_is_nan():
    assert np.isnan(ndimage.median(*regions(), [3, 99]).get()).tolist() == [False, True]
    assert np.isnan(ndimage.median(*regions(), [99]).get()).all()


@pytest.mark.thorough
@pytest.mark.parametrize("index", [range(1, 14), [7, 99, 7, 0], 3, 99, None])
def test_histogram_and_comprehension(index):
    values, labels = regions()
    expected = reference.histogram(values, 0, 200, 5, labels, index)
    found = ndimage.histogram(values, 0, 200, 5, labels, index)
    rows = zip(found, expected, strict=True) if np.ndim(index) else [(found, expected)]
    for row, wanted in rows:
        assert row is None if wanted is None else row.tolist() == wanted.tolist()
    for function in (lambda v, at: v.max() + at.min(), lambda v, at: len(v)):
        arguments = values, labels, index, function, float, -1, True
        found = ndimage.labeled_comprehension(*arguments)
        assert_array_equal(pygpu.asnumpy(found), reference.labeled_comprehension(*arguments))


@pytest.mark.parametrize("ignored", with_thorough(None, 0))
def test_value_indices(ignored):
    for labels in (regions()[1], np.zeros((2, 3), "i4"), np.zeros(0, "i4")):
        expected = reference.value_indices(labels, ignore_value=ignored)
        found = ndimage.value_indices(labels, ignore_value=ignored)
        assert [*found] == [*expected]
        for value, indices in expected.items():
            assert_same(pygpu.stack(found[value]), np.stack(indices))
