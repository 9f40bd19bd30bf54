"""ndimage's binary morphology."""

import numpy as np
import pytest
import scipy.ndimage
from common import LAYOUTS, assert_same, counting, laid_out, sample

import pygpu
from pygpu.scipy import ndimage

OPERATIONS = ["binary_erosion", "binary_dilation", "binary_opening", "binary_closing"]
each_operation = pytest.mark.parametrize("name", OPERATIONS)
LOPSIDED = np.array([[1, 0, 0, 1], [0, 1, 1, 0], [0, 1, 0, 0]], bool)


def blobs(shape, seed=0, share=0.5):
    smooth = scipy.ndimage.uniform_filter(sample(shape, "f8", seed), 5)
    return smooth > np.quantile(smooth, 1 - share)


def ball(radius, rank):
    return sum(x * x for x in np.ogrid[(slice(-radius, radius + 1),) * rank]) <= radius**2


def check(name, a, *args, **options):
    expected = getattr(scipy.ndimage, name)(a, *args, **options)
    assert_same(getattr(ndimage, name)(pygpu.to_gpu(a), *args, **options), expected)


@each_operation
@pytest.mark.parametrize("border_value", [0, 1])
@pytest.mark.parametrize(
    "shape", [(75,), (20, 31), (9, 32), (7, 161), (40, 3), (7, 8, 33), (4, 5, 1, 6)]
)
def test_shapes(name, shape, border_value):
    check(name, blobs(shape), iterations=2, border_value=border_value)


@each_operation
@pytest.mark.parametrize("origin", [0, (1, -2), (-1, 1)])
@pytest.mark.parametrize("iterations", [1, 3])
def test_structures_origins_and_masks(name, origin, iterations):
    a, mask = blobs((21, 45)), blobs((21, 45), 1, 0.8)
    check(name, a, LOPSIDED, iterations, origin=origin, brute_force=True)
    check(name, a, LOPSIDED, iterations, origin=origin, mask=mask * 2.5, border_value=1)


@pytest.mark.parametrize(
    "shape, structure",
    [
        ((70, 90), ball(20, 2)),
        ((14, 15, 40), ball(4, 3)),
        ((3, 300), np.ones((1, 32))),
        ((3, 300), np.ones((2, 33))),
        ((400,), np.ones(70)),
        ((4, 5), np.ones((11, 13))),
        ((6, 7), np.zeros((3, 3))),
    ],
)
def test_long_runs_and_large_structures(shape, structure):
    sparse = np.zeros(shape, bool)
    sparse.flat[[3, sparse.size // 2 + 5]] = True
    check("binary_dilation", sparse, structure)
    check("binary_erosion", ~sparse, structure, border_value=1)
    check("binary_erosion", ~sparse, structure)


@pytest.mark.parametrize("axes", [0, (-1,), (0, 1), (2, 0), (1, 2), ()])
@pytest.mark.parametrize("name", [*OPERATIONS, "binary_fill_holes", "binary_hit_or_miss"])
def test_axes(name, axes):
    check(name, blobs((9, 20, 5)), axes=axes)


@each_operation
@pytest.mark.parametrize("iterations", [0, -1, 260])
def test_many_iterations(name, iterations):
    a = np.arange(700) < 400
    check(name, a, iterations=iterations, border_value=name == "binary_erosion")
    check(name, blobs((20, 40)), iterations=iterations, mask=blobs((20, 40), 1, 0.7))


@pytest.mark.parametrize(
    "shape, launches", [((900, 700), 1), ((400, 20, 37), 1), ((5, 200, 201), 6)]
)
def test_blocks_meet_at_their_halos_or_each_phase_is_a_launch(shape, launches):
    host, mask = blobs(shape), sample(shape) < 2
    a, out = pygpu.to_gpu(host), pygpu.to_gpu(mask)
    with counting() as growth:
        closed = ndimage.binary_closing(a, None, 2, mask=out, border_value=1)
    assert growth.launches == launches
    assert_same(closed, scipy.ndimage.binary_closing(host, None, 2, mask=mask, border_value=1))
    ndimage.binary_opening(a, None, 2, output=out, mask=out)
    assert_same(out, scipy.ndimage.binary_opening(host, None, 2, mask=mask))


def test_a_result_that_never_settles_is_refused():
    with pytest.raises(RuntimeError, match="never stops changing"):
        ndimage.binary_dilation([0, 1, 0, 0], [1, 0, 1], iterations=0)


@pytest.mark.parametrize("structure", [None, np.ones((3, 3)), np.eye(3), LOPSIDED, ball(2, 2)])
@pytest.mark.parametrize("border_value", [0, 1])
def test_propagation_and_holes(structure, border_value):
    mask, seeds = blobs((40, 50)), sample((40, 50)) > 2.3
    check("binary_propagation", seeds, structure, mask, border_value=border_value)
    check("binary_propagation", seeds, structure, border_value=border_value)
    check("binary_fill_holes", blobs((40, 50), border_value, 0.6), structure)


def test_filling_holes_does_not_wait():
    a = pygpu.to_gpu(blobs((9, 20, 20), share=0.8))
    ndimage.binary_fill_holes(a)
    with counting() as growth:
        filled = ndimage.binary_fill_holes(a)
    assert (growth.downloads, growth.uploads) == (0, 0)
    assert_same(filled, scipy.ndimage.binary_fill_holes(a.get()))


def test_a_structure_along_too_many_axes_is_refused():
    with pytest.raises(ValueError, match="at most 15 axes"):
        ndimage.binary_erosion(np.ones((1,) * 17, bool), np.ones((2,) * 17, bool))


def test_hit_or_miss():
    a = sample((30, 70), bool)
    check("binary_hit_or_miss", a)
    check("binary_hit_or_miss", a, [[1, 1, 0]])
    check("binary_hit_or_miss", a, [[1, 1]], [[1], [0], [1]], origin1=(0, -1), origin2=(1, 0))


@pytest.mark.parametrize("dtype", ["i1", "f4"])
def test_numbers_as_truths_and_outputs(dtype):
    host = (blobs((12, 37)) * -128).astype(dtype)
    expected = scipy.ndimage.binary_closing(host)
    assert_same(ndimage.binary_closing(host, output="f8"), expected)
    a = pygpu.to_gpu(host)
    assert ndimage.binary_closing(a, output=a) is a
    assert_same(a, expected.astype(dtype))
    assert ndimage.binary_closing(host, output=host) is host
    np.testing.assert_array_equal(host, expected)


@pytest.mark.parametrize(
    "layout",
    [n if n in ("c", "fortran") else pytest.param(n, marks=pytest.mark.thorough) for n in LAYOUTS],
)
def test_layouts(layout):
    host, mask = blobs((12, 37)), blobs((12, 37), 1)
    out = laid_out(mask, layout)
    assert ndimage.binary_dilation(laid_out(host, layout), mask=out, output=out) is out
    assert_same(out, scipy.ndimage.binary_dilation(host, mask=mask))


@pytest.mark.parametrize("shape", [(0,), (4, 0), ()])
@pytest.mark.parametrize("name", ["binary_opening", "binary_propagation", "binary_fill_holes"])
def test_empty_and_zero_dimensional(name, shape):
    check(name, np.ones(shape, bool))


def test_a_small_opening_is_one_launch():
    a, structure = pygpu.to_gpu(blobs((8, 30, 30))), ndimage.generate_binary_structure(3, 2)
    ndimage.binary_opening(a, structure, 3)
    with counting() as growth:
        ndimage.binary_opening(a, structure, 3)
    assert (growth.launches, growth.uploads, growth.downloads) == (1, 0, 0)


@pytest.mark.parametrize("rank", range(5))
@pytest.mark.parametrize("connectivity", [0, 1, 2, 5])
def test_generate_binary_structure(rank, connectivity):
    expected = scipy.ndimage.generate_binary_structure(rank, connectivity)
    assert_same(ndimage.generate_binary_structure(rank, connectivity), expected)


@pytest.mark.parametrize("iterations", [1, 2, 4])
def test_iterate_structure(iterations):
    check("iterate_structure", LOPSIDED, iterations)
    grown, origin = ndimage.iterate_structure(LOPSIDED, iterations + 1, (1, -1))
    assert_same(grown, scipy.ndimage.iterate_structure(LOPSIDED, iterations + 1))
    assert origin == [iterations + 1, -iterations - 1]


@pytest.mark.parametrize(
    "options",
    [
        {"iterations": 1.0},
        {"structure": [1, 1, 1]},
        {"structure": np.ones((0, 3))},
        {"mask": np.ones((2, 2))},
        {"origin": 2},
        {"origin": (0, 0, 0)},
        {"axes": (2,)},
        {"output": np.empty((5, 6), complex)},
        {"output": np.empty((6, 5), bool)},
    ],
)
def test_bad_arguments(options):
    with pytest.raises((RuntimeError, TypeError, ValueError, IndexError)) as theirs:
        scipy.ndimage.binary_erosion(np.ones((5, 6)), **options)
    with pytest.raises(theirs.type):
        ndimage.binary_erosion(np.ones((5, 6)), **options)
