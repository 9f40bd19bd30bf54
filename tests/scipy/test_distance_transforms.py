"""ndimage's distance transforms against SciPy's."""

import numpy as np
import pytest
import scipy.ndimage as reference
from common import LAYOUTS, assert_same, counting, laid_out
from numpy.testing import assert_array_equal

import pygpu
from pygpu.scipy import ndimage

thorough = pytest.mark.thorough


def masks(shape):
    """From small shapes, through a few far zeros and a ball, to no zeros at all."""
    rng = np.random.default_rng(0)
    yield from (rng.random(shape) > share for share in (0.5, 0.02, 4 / np.prod(shape)))
    yield (
        sum((axis / len(axis.ravel()) - 0.5) ** 2 for axis in np.indices(shape, sparse=True)) < 0.2
    )
    yield np.ones(shape, bool)


@pytest.mark.parametrize(
    "shape",
    [(70, 300), (1, 1), (500, 3), (200,), (9, 70, 40), (4, 100, 3), (2, 13000), (33000, 2),
     pytest.param((3, 4, 5, 40), marks=thorough), pytest.param((2, 13000, 2), marks=thorough),
     pytest.param((2100, 2200), marks=thorough), pytest.param((70, 300, 200), marks=thorough)],
)  # fmt: skip
def test_euclidean_distances_are_exact(shape):
    for mask in masks(shape):
        assert_same(ndimage.distance_transform_edt(mask), reference.distance_transform_edt(mask))


@pytest.mark.parametrize(
    ("shape", "sampling"),
    [((40, 150), 0.3), ((40, 150), (2.5, 0.7)), pytest.param((50,), 2, marks=thorough),
     pytest.param((8, 90, 70), (3, 1e-3, 1.1), marks=thorough),
     pytest.param((3, 7000), (1e-30, 3e-33), marks=thorough),
     pytest.param((2, 50000), None, marks=thorough)],
)  # fmt: skip
def test_sampling(shape, sampling):
    for mask in masks(shape):
        expected = reference.distance_transform_edt(mask, sampling)
        assert_same(ndimage.distance_transform_edt(mask, sampling), expected, ulps=4)


@pytest.mark.parametrize(
    ("shape", "sampling"),
    [((40, 150), None), pytest.param((90,), None, marks=thorough),
     pytest.param((33000, 2), None, marks=thorough),
     pytest.param((9, 70, 40), None, marks=thorough),
     pytest.param((9, 70, 40), (2, 1, 0.5), marks=thorough)],
)  # fmt: skip
def test_indices_settle_ties_as_scipy_does(shape, sampling):
    for mask in masks(shape):
        expected = reference.distance_transform_edt(mask, sampling, return_indices=True)
        found = ndimage.distance_transform_edt(mask, sampling, return_indices=True)
        assert_same(found[0], expected[0])
        assert_same(found[1], expected[1])


@pytest.mark.parametrize("metric", ["taxicab", "chessboard"])
@pytest.mark.parametrize("shape", [(60, 200), pytest.param((9, 70, 40), marks=thorough)])
def test_distances_on_the_grid(metric, shape):
    structure = reference.generate_binary_structure(len(shape), 1 if metric == "taxicab" else 3)
    for mask in masks(shape):
        expected = reference.distance_transform_cdt(mask, metric)
        assert_same(ndimage.distance_transform_cdt(mask, metric), expected)
        assert_same(ndimage.distance_transform_cdt(mask, structure), expected)


@thorough
@pytest.mark.parametrize("shape", [(30,), (20, 45), (6, 7, 9)])
@pytest.mark.parametrize(
    ("name", "metric"),
    [("bf", "euclidean"), ("bf", "cityblock"), ("bf", "chessboard"), ("cdt", "taxicab"),
     ("cdt", "chessboard")],
)  # fmt: skip
def test_indices_of_the_other_transforms(name, metric, shape):
    name = f"distance_transform_{name}"
    for mask in masks(shape):
        expected = getattr(reference, name)(mask, metric, return_indices=True)
        found = getattr(ndimage, name)(mask, metric, return_indices=True)
        assert_same(found[0], expected[0])
        assert_same(found[1], expected[1])


@pytest.mark.parametrize("layout", LAYOUTS)
def test_any_layout(layout):
    mask = next(masks((9, 50)))
    found = ndimage.distance_transform_edt(laid_out(mask, layout))
    assert_same(found, reference.distance_transform_edt(mask))


def test_empty_and_0d_input():
    assert ndimage.distance_transform_edt(np.ones((3, 0)), None, False, True).shape == (2, 3, 0)
    for mask in (np.ones((0, 3), bool), np.array(False)):
        assert_same(ndimage.distance_transform_edt(mask), reference.distance_transform_edt(mask))


def test_an_image_takes_two_launches_and_no_wait():
    mask = pygpu.to_gpu(next(masks((40, 150))))
    with counting() as growth:
        ndimage.distance_transform_edt(mask)
    assert (growth.launches, growth.downloads, growth.uploads) == (2, 0, 0)


def test_output_arrays():
    mask = next(masks((40, 150)))
    expected = reference.distance_transform_edt(mask, return_indices=True)
    distances, indices = pygpu.empty(mask.shape, "f8"), np.empty((2, *mask.shape), "i4")
    assert ndimage.distance_transform_edt(mask, None, True, True, distances, indices) is None
    assert_same(distances, expected[0])
    assert_array_equal(indices, expected[1])
    assert_same(ndimage.distance_transform_edt(mask, None, False, True), expected[1])


@pytest.mark.parametrize(
    ("name", "error", "arguments"),
    [
        ("edt", RuntimeError, {"return_distances": False}),
        ("edt", RuntimeError, {"sampling": (1, 2, 3)}),
        ("edt", RuntimeError, {"distances": np.empty((2, 2), "f4")}),
        ("edt", RuntimeError, {"indices": np.empty((2, 2, 2), "i4")}),
        ("edt", RuntimeError, {"indices": np.empty((2, 2), "i4"), "return_indices": True}),
        ("cdt", ValueError, {"distances": np.empty((2, 2))}),
        ("cdt", ValueError, {"metric": "euclidean"}),
        ("cdt", ValueError, {"metric": np.ones((5, 5))}),
        ("bf", RuntimeError, {"metric": "cosine"}),
    ],
)
def test_bad_arguments(name, error, arguments):
    for module in (reference, ndimage):
        with pytest.raises(error):
            getattr(module, f"distance_transform_{name}")(np.eye(2, dtype=bool), **arguments)


def test_other_structures_are_named_as_absent():
    with pytest.raises(NotImplementedError, match="taxicab and chessboard"):
        ndimage.distance_transform_cdt(np.eye(3), np.eye(3))
