"""ndimage's interpolation and its spline prefilter, against SciPy."""

import inspect

import numpy as np
import pytest
from common import INTEGERS, LAYOUTS, assert_same, counting, laid_out, sample

import pygpu
from pygpu.scipy import ndimage
from pygpu.scipy.ndimage._arguments import MODES

reference = pytest.importorskip("scipy.ndimage")
thorough = pytest.mark.thorough
pytestmark = pytest.mark.filterwarnings("ignore:It is recommended")

RNG = np.random.default_rng(0)
# Far and near, and on the elements and half way between them, where the modes' ties are.
POINTS = np.hstack(
    [RNG.uniform(-90, 90, (2, 200)), RNG.integers(-30, 30, (2, 600)) / 2, RNG.random((2, 200)) * 9]
)
LARGE = (730, 723)  # enough for each thread to take several results


def or_thoroughly(usual, others):
    return [*usual, *(pytest.param(other, marks=thorough) for other in others)]


def check(name, a, *args, **options):
    expected = getattr(reference, name)(a, *args, **options)
    actual = getattr(ndimage, name)(pygpu.asarray(a), *args, **options)
    if expected.dtype.kind in "fc":
        largest = float(np.abs(expected[np.isfinite(expected)]).max(initial=1))
        epsilons = 16 if expected.dtype.char in "fF" else 512  # coordinates are float64 in both
        assert_same(actual, expected, atol=epsilons * float(np.finfo(expected.dtype).eps) * largest)
    else:
        assert_same(actual, expected)


def is_exact_in_scipy(mode, shape):
    """Before 1.18, SciPy's prefilter is slightly wrong on a short line that it reflects."""
    if mode not in ("reflect", "grid-mirror") or min(shape) > 24:
        return True
    return abs(reference.shift([1.0, 9.0], 0, mode=mode)[0] - 1) < 1e-12


@pytest.mark.parametrize("name", ndimage._interpolation.__all__)
def test_signatures(name):
    ours, theirs = (inspect.signature(getattr(m, name)).parameters for m in (ndimage, reference))
    assert [(p.name, p.default, p.kind) for p in ours.values()] == [
        (p.name, p.default, p.kind) for p in theirs.values()
    ]


@pytest.mark.parametrize("order", or_thoroughly([0, 1, 3], [2, 4, 5]))
def test_each_mode_and_order(order):
    for mode in MODES:
        for shape in (1, 2), (3, 7), (41, 26):
            a = sample(shape, "f8")
            prefilter = is_exact_in_scipy(mode, shape)
            check("map_coordinates", a, POINTS, None, order, mode, 0.3, prefilter)


@pytest.mark.parametrize("mode", MODES)
def test_a_short_line_is_interpolated_exactly(mode):
    a = sample((3, 2), "f8")
    assert_same(ndimage.map_coordinates(a, np.indices(a.shape), mode=mode), a, atol=1e-14)


@pytest.mark.parametrize("mode", MODES)
def test_affine_maps(mode):
    a, matrix = sample((41, 26), "f8"), np.array([[0.9, -0.4], [1.3, 0.7]])
    options = {"mode": mode, "cval": -2}
    check("affine_transform", a, matrix, (3, -4.5), (20, 50), **options)
    check("affine_transform", a, [0.7, -1.5], 2.25, **options)
    check("affine_transform", a, np.c_[matrix, [1, 2]], **options)
    check("affine_transform", a, np.r_[np.c_[matrix, [1, 2]], [[0, 0, 1]]], **options)
    check("shift", a, (1.3, -50), **options)
    check("zoom", a, (1.7, 0.04), **options)
    check("zoom", a, 0.6, grid_mode=True, **options)
    for angle in 0, 90, -180, 33.3, 765:
        check("rotate", a, angle, **options)
        check("rotate", a, angle, reshape=False, **options)


@pytest.mark.parametrize("mode", ["constant", "grid-constant", "reflect"])
def test_large_images(mode):
    a = sample(LARGE)
    check("rotate", a, -110, mode=mode, cval=2)
    grid = np.indices(LARGE, "f4")
    check("map_coordinates", a, grid + 3 * np.sin(grid[::-1] / 40), order=1, mode=mode)


def test_a_flat_region_keeps_its_value():
    flat, points = np.full((9, 9), 255, "f4"), RNG.random((2, 999), "f4") * 8
    assert_same(ndimage.map_coordinates(flat, points, order=1), np.full(999, 255, "f4"))


@thorough
def test_float32_coordinates_just_below_a_half():
    points = np.nextafter(np.float32([[0.5, 1.5, 2.5]]), np.float32(0))
    check("map_coordinates", sample(5), points, order=0)


@pytest.mark.parametrize("axes", or_thoroughly([(-1, 0)], [(1, 0), (1, 2)]))
def test_planes_of_a_volume(axes):
    check("rotate", sample((9, 20, 17)), 33, axes, mode="nearest")


@thorough
def test_other_ranks():
    check("zoom", sample(70), 2.2, mode="grid-wrap")
    check("shift", sample((9, 20, 17)), (1.5, 0.2, -3), mode="grid-constant", cval=1)
    check("shift", sample((9, 20, 17)), (0, 0.2, -3))
    check("affine_transform", sample((9, 20, 17)), RNG.random((3, 2)), 1, (6, 7), order=1)
    check("zoom", sample((3, 4, 2, 5, 3), "f8"), 1.4, order=2, mode="mirror")


@pytest.mark.parametrize("order", or_thoroughly([1], [0, 3]))
def test_integers_equal_scipys(order):
    a = sample((30, 40, 3), "u1")
    for angle in 45, 90, 30:
        check("rotate", a, angle, order=order, cval=300)
    check("zoom", a, (3, 1.5, 1), order=order, grid_mode=True, mode="grid-constant", cval=7.7)


@thorough
def test_rounding_and_clamping():
    a = np.array([-1e30, -40000, -2.5, -0.5, -0.4, 0.5, 0.99, 1.5, 2.5, 40000, 1e15])
    for output in "i2", "u4", "i8":
        check("map_coordinates", a, [range(len(a))], output, order=0)
    check("map_coordinates", a[5:9], [range(4)], bool, order=0)


def test_complex():
    a = sample((20, 33), "c8")
    check("shift", a, (1.5, -3), mode="grid-constant", cval=1 + 2j)
    with pytest.warns(UserWarning, match="promoting"):
        assert ndimage.shift(a, 1, np.float32).dtype == np.complex64


@pytest.mark.parametrize("mode", MODES)
def test_prefilter(mode):
    a = sample((110, 250), "f8")
    check("spline_filter", a, mode=mode)
    for axis in 0, -1:
        check("spline_filter1d", a, 4, axis, mode=mode)


@thorough
def test_prefilter_outputs():
    a = sample((5, 1, 30), "f8") * 50
    check("spline_filter", a, output="f4")
    check("spline_filter1d", a, output=np.int16)
    check("spline_filter1d", a, 1)
    check("spline_filter", np.array(2.0))


@thorough
def test_a_zero_weight_passes_a_nan_on_as_in_scipy():
    a = sample((6, 7), "f8")
    a[3, 3] = np.nan
    check("shift", a, (0, 0.5), order=1)


@pytest.mark.parametrize("mode", MODES)
def test_wild_coordinates(mode):
    a = sample((41, 26), "f8")
    wild = [np.nan, np.inf, -np.inf, 1e300, -1e300, 2.0**31, -(2.0**31), 2.0**63, 2.0**32 + 3]
    points = np.array([wild + [3] * len(wild), [3] * len(wild) + wild])
    for order in 0, 1, 3:
        result = ndimage.map_coordinates(a, points, order=order, mode=mode, cval=7).get()
        assert not (abs(result) > 7.001).any()
        if mode == "constant":
            assert (result == 7).all()
    for value in wild:
        turned = ndimage.affine_transform(a, [[1, value], [0, 1]], value, mode=mode).get()
        assert not (abs(turned) > 7).any()
    check("map_coordinates", a, [[np.nan], [3]], order=1, mode=mode, cval=7)


@pytest.mark.parametrize("layout", LAYOUTS)
def test_layouts(layout):
    a, points = sample((41, 26), "f8"), POINTS.reshape(2, 20, 50)
    output = laid_out(np.zeros((20, 50)), layout)
    assert ndimage.map_coordinates(laid_out(a, layout), laid_out(points, layout), output) is output
    assert_same(output, reference.map_coordinates(a, points), atol=1e-13)


def test_outputs_that_are_inputs_or_on_the_host():
    a = sample((41, 26), "f8")
    image, host = pygpu.asarray(a), np.empty_like(a)
    assert ndimage.shift(image, 1.5, host) is host
    assert ndimage.shift(image, 1.5, image) is image
    assert_same(image, host)
    points = pygpu.asarray(POINTS)
    ndimage.map_coordinates(a, points, points[0])
    assert_same(points[0], reference.map_coordinates(a, POINTS), atol=1e-13)


def test_parameters_on_the_device():
    a, matrix = sample((41, 26), "f8"), np.array([[0.9, -0.4], [1.3, 0.7]])
    on_device = pygpu.asarray(matrix)
    expected = reference.affine_transform(a, matrix, matrix[0])
    assert_same(ndimage.affine_transform(a, on_device, on_device[0]), expected, atol=1e-13)
    expected = reference.shift(a, matrix[1])
    assert_same(ndimage.shift(a, [on_device[1, 0], on_device[1, 1]]), expected, atol=1e-13)


def test_empty_arrays():
    check("shift", np.zeros((0, 3)), 1)
    check("map_coordinates", np.ones((2, 3)), np.zeros((2, 0)))
    assert_same(ndimage.map_coordinates(np.zeros((0, 3)), [[0], [0]], cval=4), [4.0])


def test_geometric_transform():
    def mapping(index, step, scale):
        return index[0] * scale - step, 2.5

    options = {"extra_arguments": (0.5,), "extra_keywords": {"scale": 1.2}}
    check("geometric_transform", sample((41, 26), "f8"), mapping, (7, 9), **options)
    with pytest.raises(ValueError, match="calls mapping once"):
        ndimage.geometric_transform(np.ones(4), lambda i: (1 if i[0] else 2,))


def test_launches():
    a, points = pygpu.asarray(sample((41, 26), "f8")), pygpu.asarray(POINTS)
    with counting() as growth:
        ndimage.rotate(a, 20)
        ndimage.map_coordinates(a, points, order=1)
    assert growth.launches == 3


@pytest.mark.parametrize(
    "call",
    [
        lambda m, a: m.shift(a, 1, order=6),
        lambda m, a: m.shift(a, 1, order=2.5),
        lambda m, a: m.shift(a, 1, mode="edge"),
        lambda m, a: m.shift(a, (1, 2, 3)),
        lambda m, a: m.shift(a[0, 0], 1),
        lambda m, a: m.shift(a, 1, np.empty((2, 2))),
        lambda m, a: m.shift(a.astype("f2"), 1),
        lambda m, a: m.shift(a, 1, cval=1j),
        lambda m, a: m.zoom(a, -1),
        lambda m, a: m.zoom(a, 1, order=-1),
        lambda m, a: m.spline_filter(a, 1),
        lambda m, a: m.spline_filter1d(a, axis=2),
        lambda m, a: m.map_coordinates(a, [1, 2]),
        lambda m, a: m.map_coordinates(a, [[1]]),
        lambda m, a: m.map_coordinates(a, [[1j], [1]]),
        lambda m, a: m.affine_transform(a, 2),
        lambda m, a: m.affine_transform(a, np.ones((3, 3))),
        lambda m, a: m.affine_transform(a, np.ones((3, 2))),
        lambda m, a: m.affine_transform(a, np.ones((2, 4))),
        lambda m, a: m.affine_transform(a, np.eye(2), np.eye(2)),
        lambda m, a: m.rotate(a[0], 1),
        lambda m, a: m.rotate(a, 1, (0, 2)),
        lambda m, a: m.rotate(a, 1, (0, 0.5)),
    ],
)
def test_bad_arguments(call):
    a = np.ones((3, 4))
    with pytest.raises((RuntimeError, ValueError, TypeError)) as expected:
        call(reference, a)
    with pytest.raises(expected.type):
        call(ndimage, a)


@pytest.mark.parametrize("dtype", or_thoroughly(["f4"], ["u1", "c8"]))
def test_a_large_zoom_of_a_volume_takes_its_first_axis_apart(dtype):
    check("zoom", sample((30, 31, 32), dtype), (2.1, 3, 2.9), mode="nearest")


@thorough
@pytest.mark.parametrize("mode", ["nearest", "grid-constant", "grid-wrap"])
def test_shifts_along_rows(mode):
    check("shift", sample(LARGE), (0, 2.5), mode=mode, cval=2)
    check("shift", sample(LARGE, "f8"), (2.5, 0), mode=mode, cval=2)
    check("shift", sample((37, 300)), (0, 2.5), mode=mode, cval=2)
    check("shift", sample((3, 7, 40, 3), "u1"), (0, 0, -1.3, 0), mode=mode, cval=2)


@thorough
@pytest.mark.parametrize("dtype", [*INTEGERS, "f4", "c16", bool])
def test_each_dtype(dtype):
    a = sample((41, 26), dtype)
    if a.dtype.kind in "iu" and a.itemsize == 8:
        a >>= 32
    for order in 0, 1:
        check("affine_transform", a, [2 / 3, 0.5], -1 / 6, order=order, mode="nearest")
    check("map_coordinates", a, POINTS, order=1)
    check("rotate", a, 20, output="f4" if dtype is bool else None)


@thorough
@pytest.mark.parametrize("order", range(6))
def test_large_arrays_of_each_order(order):
    check("rotate", sample(LARGE), 160, order=order, mode="nearest")
    check("rotate", sample((*LARGE, 3), "u1"), 10, order=order)
    check("zoom", sample((30, 31, 32)), 2.8, order=order, mode="reflect")
    check("rotate", sample((5, 300, 290), "f8"), 70, (1, 2), order=order)
    check("affine_transform", sample(LARGE), [[3, 0.1], [-0.2, 1]], -300, order=order)  # too steep
    check("zoom", sample(9000), 60.1, order=order)
