"""ndimage's linear filters, extrema and grey morphology, against SciPy."""

import inspect
import itertools

import numpy as np
import pytest
from common import DTYPES, LAYOUTS, assert_same, counting, kernels_of, laid_out, sample

import pygpu
from pygpu import _core
from pygpu.scipy import ndimage
from pygpu.scipy.ndimage import _extrema, _grey, _linear

reference = pytest.importorskip("scipy.ndimage")

thorough = pytest.mark.thorough
MODES = ["reflect", "constant", "nearest", "mirror", "wrap"]
IMAGE, VOLUME = sample((23, 57)), sample((7, 11, 13))
WEIGHTS, VECTOR = sample((4, 5), "f8", 1), sample(8, "f8", 2)
MASK = sample((4, 5), bool, 3)
DISC = np.hypot(*np.ogrid[-9:10, -9:10]) <= 9
REAL_DTYPES = [dtype for dtype in DTYPES if dtype.kind != "c" and dtype != np.float16]

# One call for each kind of window, none of which goes on the tape.
SUMS = [
    ("correlate", WEIGHTS),
    ("convolve1d", VECTOR),
    ("gaussian_filter", 1.5),
    ("uniform_filter", (4, 7)),
]
EXTREMA = [
    ("maximum_filter", (5, 2)),
    ("minimum_filter", None, MASK),
    ("grey_dilation", None, MASK, 3 * WEIGHTS),
]


def assert_near(actual, expected):
    """Integers are equal. Rounding is relative to the largest elements."""
    if expected.dtype.kind not in "fc":
        return assert_same(actual, expected)
    largest = float(np.abs(expected[np.isfinite(expected)]).max(initial=1))
    return assert_same(actual, expected, atol=16 * float(np.finfo(expected.dtype).eps) * largest)


def check(name, a, *args, **options):
    expected = getattr(reference, name)(a, *args, **options)
    assert_near(getattr(ndimage, name)(pygpu.to_gpu(a), *args, **options), expected)


def treat_arrays_as_large():
    _core.configure(large_bytes=16)


def name_of(call):
    return call[0]


@pytest.mark.parametrize("name", [*_linear.__all__, *_extrema.__all__, *_grey.__all__])
def test_signatures(name):
    ours, theirs = (inspect.signature(getattr(m, name)).parameters for m in (ndimage, reference))
    assert [(p.name, p.kind, p.default) for p in ours.values()] == [
        (p.name, p.kind, p.default) for p in theirs.values()
    ]


@pytest.mark.parametrize("mode", [*MODES, "grid-mirror", "grid-wrap", "grid-constant"])
@pytest.mark.parametrize("call", SUMS + EXTREMA, ids=name_of)
def test_modes(call, mode):
    check(call[0], IMAGE, *call[1:], mode=mode, cval=1.5)


def test_a_mode_for_each_axis():
    for modes in itertools.permutations(["constant", "wrap", "mirror"]):
        options = {"mode": modes, "cval": 2}
        check("gaussian_filter", VOLUME, 1, order=(0, 1, 2), **options)
        check("uniform_filter", VOLUME, 4, **options)
        check("maximum_filter", VOLUME, 3, **options)
        check("sobel", VOLUME, 1, **options)


@pytest.mark.parametrize("origin", [(-2, 2), (1, -2), (0, 1)])
def test_origins(origin):
    for name in ("correlate", "convolve"):
        check(name, IMAGE, WEIGHTS, origin=origin)
        check(f"{name}1d", IMAGE, VECTOR, 0, origin=origin[0])
    for name in ("uniform_filter", "maximum_filter", "grey_dilation"):
        check(name, IMAGE, (4, 5), origin=origin)
    check("grey_dilation", IMAGE, None, MASK, WEIGHTS, origin=origin)


@pytest.mark.parametrize("axis", [0, 1, 2, -1])
def test_each_axis(axis):
    for a in (VOLUME, VOLUME[..., :3].copy()):
        check("correlate1d", a, VECTOR, axis)
        check("gaussian_filter1d", a, 1.2, axis, 3)
        for name in ("uniform_filter1d", "minimum_filter1d", "maximum_filter1d"):
            check(name, a, 6, axis, origin=-1)
        check("sobel", a, axis)
        check("prewitt", a, axis)


@pytest.mark.parametrize("axes", [(0, 1), (0, 2), (2, 1), (-2, -1)])
def test_some_axes(axes):
    check("convolve", VOLUME, WEIGHTS, origin=(1, -2) if axes != (2, 1) else 0, axes=axes)
    check("gaussian_filter", VOLUME, (1, 2), radius=(3, None), axes=axes)
    check("uniform_filter", VOLUME, (2, 5), axes=axes)
    check("minimum_filter", VOLUME, footprint=MASK, axes=axes)
    check("grey_opening", VOLUME, (3, 4), axes=axes)
    check("gaussian_laplace", VOLUME, (1, 1.5), axes=axes)


@pytest.mark.parametrize("shape", [(700,), (1, 90), (90, 1), (20, 30, 3), (9, 8, 6), (3, 4, 5, 6)])
def test_any_number_of_axes(shape):
    a, rank = sample(shape), len(shape)
    for mode in ("constant", "mirror"):
        check("correlate", a, sample((11, 2, 3, 2)[:rank], "f8"), mode=mode, cval=-1)
        check("gaussian_filter", a, (1, 0.7, 0, 1)[:rank], mode=mode, cval=-1)
        check("maximum_filter", a, 3, mode=mode, cval=1)


@pytest.mark.parametrize("mode", MODES)
def test_windows_larger_than_the_array(mode):
    for a in (IMAGE[:3, :4], IMAGE[:1, :2]):
        check("gaussian_filter", a, 6, mode=mode)
        check("uniform_filter", a, (40, 17), mode=mode)
        check("maximum_filter", a, 5000, mode=mode)
    check("correlate", IMAGE[:3, :4], sample((7, 9), "f8"), mode=mode)


def test_windows_larger_than_a_tile():
    check("correlate", IMAGE, sample((90, 130), "f8") / 100, mode="wrap", output="f8")
    long = sample(9001, "f8") / 100
    for axis in (0, 1):
        check("correlate1d", IMAGE[:6, :7], long, axis, mode="mirror", output="f8")


@pytest.mark.parametrize("mode", MODES)
def test_boxes_of_thousands_of_taps(mode):
    a = sample((2, 5003, 5))
    check("uniform_filter1d", a, 2017, 1, mode=mode, cval=3, origin=-500)
    check("maximum_filter1d", a, 2048, 1, mode=mode, cval=3, origin=70)
    check("uniform_filter1d", a.ravel(), 20000, mode=mode)


def test_footprints_with_long_stretches():
    ring = DISC.copy()
    ring[8:11, 6:12] = False
    for footprint in (DISC, ring, DISC[2:, :-3]):
        check("minimum_filter", IMAGE, footprint=footprint)


@pytest.mark.parametrize(
    "call",
    [
        *SUMS,
        *EXTREMA,
        ("gaussian_filter1d", 5, 0),
        ("gaussian_filter1d", 5),
        ("minimum_filter", None, DISC),
    ],
    ids=name_of,
)
def test_the_kernels_of_large_arrays(call):
    treat_arrays_as_large()
    check(call[0], sample((45, 530)), *call[1:], mode="constant", cval=1)


@thorough
@pytest.mark.parametrize("shape", [(9000,), (300, 5), (70, 90, 3), (9, 40, 33), (3, 600, 8)])
@pytest.mark.parametrize("dtype", ["f4", "u1", "c16"])
def test_tiles_of_every_form(shape, dtype):
    treat_arrays_as_large()
    a = sample(shape, dtype)
    check("gaussian_filter", a, 2)
    check("uniform_filter", a, 6, mode="wrap")
    check("convolve", a, sample((12, 5, 1)[: a.ndim], "f8"), mode="nearest")


def test_small_arrays_share_one_kernel():
    a = pygpu.to_gpu(IMAGE)
    ndimage.gaussian_filter(a, 1)
    with counting() as growth:
        for sigma in (0.7, 2, 3, (0, 4)):
            ndimage.gaussian_filter(a, sigma)
    assert (kernels_of(growth), growth.launches, growth.uploads) == (0, 4, 0)


@pytest.mark.parametrize("call", [("gaussian_filter", 2), ("uniform_filter", 3)], ids=name_of)
def test_a_small_filter_that_recurs_gets_its_own_kernel_with_the_same_bits(call):
    function, a = getattr(ndimage, call[0]), pygpu.to_gpu(IMAGE)
    expected = function(a, call[1]).get()
    _core.configure(kernels="either")
    function(a, call[1])
    pygpu.finish_compiling()
    with pygpu.profile() as profile:
        assert_same(function(a, call[1]), expected)
    assert "IS_FIXED = 1" in profile.kernels[0].source


@thorough
def test_more_planes_than_a_grid_has():
    check("maximum_filter", sample((70000, 2, 5)), (1, 2, 2))


def test_integers_equal_scipys():
    for a in (sample((23, 57), "u1"), np.full((9, 9), 100, "u1")):
        for name, *args in [*SUMS, *EXTREMA, ("sobel",), ("gaussian_filter", (2, 1), (1, 0))]:
            check(name, a, *args)
        check("uniform_filter", a, 4, mode="constant", cval=2.5)
        check("prewitt", a, mode="constant", cval=7)


@thorough
@pytest.mark.parametrize("dtype", [*REAL_DTYPES, np.dtype("c8"), np.dtype("c16")], ids=str)
def test_each_dtype(dtype):
    a = sample((23, 57), dtype)
    if dtype.kind in "iu" and dtype.itemsize == 8:
        a >>= 24  # SciPy computes in doubles
    calls = [*SUMS, ("sobel",), ("laplace",)] + EXTREMA * (dtype.kind != "c")
    for name, *args in calls:
        if dtype.kind != "b" or name in ("uniform_filter", "maximum_filter", "minimum_filter"):
            check(name, a, *args)


@thorough
@pytest.mark.parametrize(
    ("dtype", "output"), [("u1", "f4"), ("u2", "i4"), ("f4", "i2"), ("f8", "f4"), ("i4", "f8")]
)
def test_an_output_of_another_dtype(dtype, output):
    a = sample((23, 57), dtype)
    a = a * 100 if a.dtype.kind == "f" else a
    for name, *args in [*SUMS[:3], *EXTREMA, ("sobel",), ("laplace",)]:
        check(name, a, *args, output=output)


def test_complex_data():
    a, weights = sample((9, 14), "c8"), sample((4, 3), "c16")
    for name in ("correlate", "convolve"):
        check(name, a, weights, mode="constant", cval=1 - 2j)
        check(f"{name}1d", a, weights[0], 0)
    check("correlate", IMAGE, weights)
    check("gaussian_filter", a, 1, mode="constant", cval=2j)
    check("uniform_filter", a, 3)


def test_derivatives():
    for name in ("sobel", "prewitt", "laplace"):
        check(name, IMAGE)
    check("laplace", VOLUME, mode="constant", cval=2)
    check("laplace", IMAGE, mode=("wrap", "nearest"))
    check("gaussian_gradient_magnitude", VOLUME, 1.3, truncate=3)


def test_generic_derivatives():
    def scaled(module):
        def derivative(a, axis, output, mode, cval, weights, *, scale):
            return module.correlate1d(a, weights * scale, axis, output, mode, cval)

        return derivative

    options = {"extra_arguments": (VECTOR,), "extra_keywords": {"scale": 2}, "mode": "wrap"}
    for name in ("generic_laplace", "generic_gradient_magnitude"):
        expected = getattr(reference, name)(IMAGE, scaled(reference), **options)
        assert_near(getattr(ndimage, name)(IMAGE, scaled(ndimage), **options), expected)


@thorough
@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize("dtype", ["f4", "u1", "c8"])
def test_sums_on_the_tape(dtype, mode):
    treat_arrays_as_large()
    a = sample((23, 57), dtype)
    check("sobel", a, mode=mode)
    check("convolve", a, [[1, 0, 3], [-2, 5, 2]], mode=mode, cval=3, origin=(-1, 1))


def test_a_flat_image_has_no_slope():
    flat, zeros = np.full((12, 20), 0.1, "f4"), np.zeros((12, 20), "f4")
    assert_same(ndimage.sobel(flat), zeros)
    assert_same(ndimage.laplace(flat), zeros)
    assert_same(ndimage.gaussian_filter(flat, 2, order=(0, 1)), zeros)
    assert_same(ndimage.uniform_filter(zeros + 1, 41), zeros + 1)


def test_few_taps_fuse_with_the_arithmetic_around_them():
    treat_arrays_as_large()
    a = pygpu.to_gpu(IMAGE)
    with counting() as growth:
        edges = np.hypot(ndimage.sobel(a, 0), ndimage.sobel(a, 1)) + 0.1 * ndimage.laplace(a)
    assert growth.launches == 1
    slopes = [reference.sobel(IMAGE, axis) for axis in (0, 1)]
    assert_near(edges, np.hypot(*slopes) + 0.1 * reference.laplace(IMAGE))


def test_memory_that_others_hold_is_copied_once_and_not_for_each_tap():
    treat_arrays_as_large()
    a = pygpu.to_gpu(IMAGE)
    assert a.ptr
    with counting() as growth:
        result = ndimage.laplace(a)
    assert growth.launches == 2
    assert_near(result, reference.laplace(IMAGE))


def test_zeros_among_device_weights_hide_a_nan():
    treat_arrays_as_large()
    a = IMAGE.copy()
    a[10, 20] = np.nan
    for weights in (WEIGHTS, WEIGHTS * MASK):
        result = ndimage.correlate(a, pygpu.to_gpu(weights.astype("f4")))
        assert_near(result, reference.correlate(a, weights))


def test_what_a_nan_reaches():
    a = IMAGE.copy()
    a[10, 20], a[3, 40] = np.nan, np.inf
    check("correlate", a, WEIGHTS * MASK)
    check("gaussian_filter", a, 1)
    a[3, 40] = 0
    check("sobel", a)
    check("laplace", a)
    assert np.isnan(ndimage.uniform_filter(a, 5).get()).sum() == 25
    assert_same(ndimage.maximum_filter(a, 3), reference.maximum_filter(np.fmax(a, -np.inf), 3))


@pytest.mark.parametrize("name", _grey.__all__)
def test_grey_morphology(name):
    check(name, IMAGE, (3, 4))
    check(name, IMAGE, footprint=MASK, mode="constant", cval=0.5)
    check(name, IMAGE, structure=WEIGHTS, origin=(-1, 1))


@thorough
@pytest.mark.parametrize("name", ["white_tophat", "black_tophat"])
def test_tophats_of_bools(name):
    a = sample((12, 15), bool)
    check(name, a, 3)
    check(name, a, structure=np.ones((3, 3), bool))


def test_device_weights_are_not_fetched_and_host_weights_are_uploaded_once():
    a, weights, large = pygpu.to_gpu(IMAGE), pygpu.to_gpu(WEIGHTS.astype("f4")), sample((20, 20))
    ndimage.correlate(a, large)
    with counting() as growth:
        results = [ndimage.convolve(a, weights), ndimage.correlate(a, large)]
    assert (growth.launches, growth.uploads, growth.downloads) == (2, 0, 0)
    assert_near(results[0], reference.convolve(IMAGE, WEIGHTS))
    assert_near(results[1], reference.correlate(IMAGE, large))
    large[3, 3] += 1
    check("correlate", IMAGE, large)
    assert_near(ndimage.convolve1d(a, weights[1], 0), reference.convolve1d(IMAGE, WEIGHTS[1], 0))


def test_results_of_another_shape_and_exact_integers():
    a, weights = sample(40, "i8") >> 8, sample(5, "i8") >> 60
    full = _core.correlate_window(pygpu.to_gpu(a), weights, [4], "i8", "constant", 0, [44], True)
    assert_same(full, np.convolve(a, weights))
    valid = _core.correlate_window(pygpu.to_gpu(IMAGE), WEIGHTS, (0, 0), "f4", "wrap", 0, (20, 53))
    assert_near(valid, reference.correlate(IMAGE, WEIGHTS)[2:-1, 2:-2])


@pytest.mark.parametrize("layout", LAYOUTS)
def test_layouts(layout):
    output = laid_out(np.zeros_like(IMAGE), layout)
    assert ndimage.gaussian_filter(laid_out(IMAGE, layout), 1, output=output) is output
    assert_near(output, reference.gaussian_filter(IMAGE, 1))


@pytest.mark.parametrize("call", [*SUMS, ("laplace",), ("white_tophat", 3)], ids=name_of)
def test_the_output_may_be_the_input_or_on_the_host(call):
    name, *args = call
    expected = getattr(reference, name)(IMAGE, *args)
    a, host = pygpu.to_gpu(IMAGE), np.empty_like(IMAGE)
    assert getattr(ndimage, name)(IMAGE.astype(">f4"), *args, output=host) is host
    assert getattr(ndimage, name)(a, *args, output=a) is a
    assert_near(a, expected)
    assert_same(a, host)


def test_the_output_may_be_the_weights():
    weights = pygpu.to_gpu(IMAGE[::-1] / 30)
    ndimage.correlate(IMAGE, weights, weights, "wrap")
    assert_near(weights, reference.correlate(IMAGE, IMAGE[::-1] / 30, mode="wrap"))


def test_empty_and_trivial_calls():
    for name, *args in [*SUMS, *EXTREMA, ("sobel",), ("laplace",)]:
        check(name, IMAGE[:0], *args)
    a = pygpu.to_gpu(IMAGE)
    for result in (ndimage.gaussian_filter(a, 0), ndimage.uniform_filter(a, 1)):
        assert not np.shares_memory(result, a)
        assert_same(result, IMAGE)
    check("gaussian_filter", IMAGE, [np.float32(1), 0.1])
    check("correlate", np.array(3, "f4"), np.array(2.0))


@pytest.mark.parametrize(
    "call", [("gaussian_filter", 2), ("white_tophat", 5), ("gaussian_laplace", 1)], ids=name_of
)
@thorough
def test_a_filter_takes_three_times_its_input_at_most(call):
    a = pygpu.to_gpu(sample((64, 64, 128)))
    before = pygpu.stats()["bytes_in_use"]
    _core.reset_peak()
    result = getattr(ndimage, call[0])(a, *call[1:])
    pygpu.synchronize()
    assert pygpu.stats()["peak_bytes_in_use"] - before <= 3 * result.nbytes


@pytest.mark.parametrize(
    ("name", "args", "options"),
    [
        ("correlate", [VECTOR], {}),
        ("correlate", [WEIGHTS[:0]], {}),
        ("correlate", [WEIGHTS], {"origin": 2}),
        ("convolve", [WEIGHTS], {"mode": ["wrap", "wrap"]}),
        ("convolve", [WEIGHTS], {"mode": "edge"}),
        ("convolve", [WEIGHTS * 1j], {"cval": 1j}),
        ("correlate1d", [[]], {}),
        ("correlate1d", [VECTOR, 2], {}),
        ("gaussian_filter", [(1, 2, 3)], {}),
        ("gaussian_filter", [1, -1], {}),
        ("gaussian_filter", [1], {"radius": 1.5}),
        ("gaussian_filter", [1], {"cval": 1j}),
        ("gaussian_filter", [1], {"axes": (0, 0)}),
        ("uniform_filter", [3], {"output": np.empty(3)}),
        ("uniform_filter1d", [0], {}),
        ("minimum_filter", [], {}),
        ("minimum_filter", [None, np.zeros((2, 2))], {}),
        ("maximum_filter1d", [3], {"origin": 2}),
        ("grey_opening", [], {}),
        ("sobel", [2], {}),
    ],
)
def test_bad_arguments_raise_what_scipy_does(name, args, options):
    with pytest.raises((ValueError, RuntimeError, TypeError)) as expected:
        getattr(reference, name)(IMAGE, *args, **options)
    with pytest.raises(expected.type):
        getattr(ndimage, name)(IMAGE, *args, **options)


def test_other_refusals():
    with pytest.raises(TypeError, match="complex"):
        ndimage.maximum_filter(IMAGE * 1j, 3)
    with pytest.raises(ValueError, match="may span 12 axes"):
        ndimage.correlate(np.ones((2,) * 13), np.ones((2,) * 13))
    with pytest.warns(UserWarning, match="ignoring size"):
        ndimage.minimum_filter(IMAGE, 3, MASK)
