"""median_filter, rank_filter and percentile_filter, by networks and by planes."""

import numpy as np
import pytest
import scipy.ndimage
from common import INTEGERS, LAYOUTS, assert_same, counting, laid_out, output_of, sample
from numpy.lib.stride_tricks import sliding_window_view

import pygpu
from pygpu.scipy import ndimage

PAD_MODES = {
    "reflect": "symmetric",
    "mirror": "reflect",
    "nearest": "edge",
    "wrap": "wrap",
    "constant": "constant",
}
# Arrays of these shapes are filtered by a network and by planes.
LARGE, SMALL = (37, 42), (9, 13)
both_methods = pytest.mark.parametrize("shape", [LARGE, SMALL])
DISK = np.hypot(*np.ogrid[-2:3, -2:3]) <= 2


def check(name, a, *args, **options):
    expected = getattr(scipy.ndimage, name)(a, *args, **options)
    assert_same(getattr(ndimage, name)(pygpu.to_gpu(a), *args, **options), expected)


def by_sorting(a, rank, size, mode="reflect"):
    """The definition, for NaN, large integers and far reflections, where SciPy is no guide."""
    padded = np.pad(a, [(n // 2, (n - 1) // 2) for n in size], PAD_MODES[mode])
    return np.sort(sliding_window_view(padded, size).reshape(*a.shape, -1))[..., rank]


def kernels_for(a, **options):
    a = pygpu.to_gpu(a)
    with pygpu.profile() as profile:
        result = ndimage.median_filter(a, **options)
    assert result.shape == a.shape
    return " ".join(kernel.source for kernel in profile.kernels)


def test_each_method_is_reached():
    assert "network.cuh" in kernels_for(sample(LARGE), size=3)
    assert "planes.cuh" in kernels_for(sample(SMALL), size=3)
    assert "planes.cuh" in kernels_for(sample(LARGE), size=19)


@both_methods
@pytest.mark.parametrize("mode", [*PAD_MODES, "grid-mirror", "grid-constant", "grid-wrap"])
@pytest.mark.parametrize("origin", [0, -1, (1, -1)])
def test_modes_and_origins(shape, mode, origin):
    check("median_filter", sample(shape), 3, mode=mode, cval=0.25, origin=origin)


@both_methods
def test_footprints_and_even_sizes(shape):
    a = sample(shape)
    check("median_filter", a, footprint=DISK, origin=(2, -1))
    check("rank_filter", a, -3, (2, 4), origin=(-1, 1))
    expected = scipy.ndimage.median_filter(a, footprint=DISK)
    assert_same(
        ndimage.median_filter(a.astype(">f4"), footprint=pygpu.to_gpu(DISK * 3), output="f4"),
        expected,
    )


@pytest.mark.parametrize("rank", range(-1, 6))
def test_each_rank(rank):
    check("rank_filter", sample(SMALL), rank, (3, 2))


def test_the_extreme_ranks_take_a_mode_for_each_axis():
    check("rank_filter", sample((4, 5, 6)), -1, (3, 2), mode=["wrap", "mirror"], axes=(0, 2))


@pytest.mark.parametrize("percentile", [0, 12.5, 50, 99.9, 100, -20, -100, np.float32(30)])
def test_percentiles(percentile):
    check("percentile_filter", sample(SMALL), percentile, 4)


@pytest.mark.parametrize(
    "shape, size, axes",
    [
        ((1100,), 9, None),
        ((259, 260), 3, None),
        ((11, 10, 12), 3, None),
        ((20, 21, 3), 3, (0, 1)),
        ((4, 1, 5, 8, 9), 3, (-3,)),
        ((5, 6, 7), (2, 4), (2, 0)),
        ((4, 3, 5, 4), (2, 1, 3, 2), None),
        ((5, 6), 3, ()),
    ],
)
def test_dimensions_and_axes(shape, size, axes):
    check("median_filter", sample(shape), size, axes=axes)


@both_methods
@pytest.mark.parametrize("dtype", ["u1", pytest.param("i2", marks=pytest.mark.thorough)])
def test_narrow_integers(shape, dtype):
    check("median_filter", sample(shape, dtype), 3, mode="constant", cval=100)


@both_methods
@pytest.mark.parametrize("dtype", ["f4", pytest.param("f8", marks=pytest.mark.thorough)])
def test_nan_ranks_last(shape, dtype):
    a = sample(shape, dtype)
    a[a > 0.2], a[a < -1.5], a[a < -1.2] = np.nan, -np.nan, -np.inf
    assert_same(ndimage.median_filter(a, 3), by_sorting(a, 4, (3, 3)))


@pytest.mark.parametrize("options", [{}, {"mode": "constant", "cval": -0.3}])
@pytest.mark.parametrize("levels", [1, 2, 200])
def test_bits_that_do_not_vary(levels, options):
    check("median_filter", (sample(SMALL, "u1") % levels + 1).astype("f4"), 3, **options)


@pytest.mark.parametrize("mode", PAD_MODES)
@pytest.mark.parametrize("shape, size", [((3, 4), (31, 9)), ((1, 5), (4, 70)), ((6,), (1001,))])
def test_windows_larger_than_the_array(shape, size, mode):
    a, rank = sample(shape), np.prod(size) * 4 // 7
    assert_same(ndimage.rank_filter(a, rank, size, mode=mode), by_sorting(a, rank, size, mode))


@pytest.mark.parametrize("size", [(40, 37), (70, 200)])
def test_threads_share_a_large_window(size):
    a = sample((7, 9))
    assert_same(ndimage.rank_filter(a, 500, size), by_sorting(a, 500, size))


def test_memory_does_not_grow_with_the_window():
    code = """
from pygpu.scipy import ndimage
for shape, size in [((128, 128), (3, 91)), ((16384, 1), (1, 31))]:
    ndimage.median_filter(np.ones(shape, "f4"), size).get()
print(pygpu.stats()["peak_bytes_in_use"] / 65536 - 1)
"""
    assert 1 < float(output_of(code)) <= 3


@pytest.mark.parametrize("mode", PAD_MODES)
def test_lines_that_would_grow_too_much_go_in_slabs(mode, monkeypatch):
    monkeypatch.setattr(ndimage._ranks, "_MANY_WORDS", 9)  # which only a slow test would exceed
    a, size = sample((200, 2)), (3, 70)
    assert_same(ndimage.rank_filter(a, 90, size, mode=mode), by_sorting(a, 90, size, mode))


@pytest.mark.thorough
def test_memory_for_a_stack_of_images_smaller_than_the_window():
    code = """
from pygpu.scipy import ndimage
a = np.ones((1024, 8, 8), "f4")
ndimage.median_filter(a, (1, 65, 65)).get()
print(pygpu.stats()["peak_bytes_in_use"] / a.nbytes - 1)
"""
    assert 1 < float(output_of(code)) <= 3


def test_a_window_far_wider_than_many_short_lines():
    check("median_filter", sample((5000, 2)), (1, 61), mode="nearest")


@pytest.mark.parametrize("cval, output", [(2.5, None), (2.5, "i2"), (-1, "i2"), (300, None)])
def test_a_fill_that_the_input_cannot_hold(cval, output):
    check("median_filter", sample(SMALL, "u1"), 3, mode="constant", cval=cval, output=output)


@both_methods
@pytest.mark.parametrize(
    "layout",
    [n if n in ("c", "fortran") else pytest.param(n, marks=pytest.mark.thorough) for n in LAYOUTS],
)
def test_layouts_and_outputs(shape, layout):
    host = sample(shape)
    expected = scipy.ndimage.median_filter(host, 3)
    a, out = laid_out(host, layout), laid_out(host, layout)
    assert ndimage.median_filter(a, 3, output=out) is out
    assert_same(out, expected)
    assert ndimage.median_filter(a, 3, output=a) is a
    assert_same(a, expected)
    assert ndimage.median_filter(host, 3, output=host) is host
    np.testing.assert_array_equal(host, expected)


@pytest.mark.parametrize("shape", [(0,), (3, 0), ()])
def test_empty_and_zero_dimensional(shape):
    a = sample(shape)
    assert_same(ndimage.median_filter(a, 3), a)


def test_a_repeated_call_moves_nothing():
    a, footprint = pygpu.to_gpu(sample(SMALL)), pygpu.to_gpu(DISK)
    ndimage.median_filter(a, footprint=footprint)
    with counting() as growth:
        ndimage.median_filter(a, footprint=footprint)
    assert (growth.launches, growth.uploads, growth.downloads) == (2, 0, 0)


@pytest.mark.parametrize(
    "name, options",
    [
        ("median_filter", {}),
        ("median_filter", {"size": (3, 3, 3)}),
        ("median_filter", {"size": 0}),
        ("median_filter", {"size": -3}),
        ("median_filter", {"size": 2.5}),
        ("median_filter", {"footprint": [1, 1]}),
        ("median_filter", {"footprint": [[0, 0]]}),
        ("median_filter", {"size": 3, "origin": 2}),
        ("median_filter", {"size": 3, "axes": (0, 0)}),
        ("median_filter", {"size": 3, "mode": "edge"}),
        ("median_filter", {"size": 3, "mode": ["wrap", "nearest"]}),
        ("median_filter", {"size": 3, "output": np.empty(3)}),
        ("rank_filter", {"size": 3, "rank": 9}),
        ("rank_filter", {"size": 3, "rank": -10}),
        ("rank_filter", {"size": 3, "rank": 1.0}),
        ("percentile_filter", {"size": 3, "percentile": 101}),
    ],
)
def test_bad_arguments(name, options):
    with pytest.raises((RuntimeError, TypeError, ValueError)) as theirs:
        getattr(scipy.ndimage, name)(sample(SMALL), **options)
    with pytest.raises(theirs.type):
        getattr(ndimage, name)(sample(SMALL), **options)


def test_a_window_of_too_many_words_is_refused():
    with pytest.raises(ValueError, match="over 32768 rows"):
        ndimage.median_filter(sample(SMALL), (1100, 1100))


def test_complex_input_and_an_unused_size():
    with pytest.raises(TypeError, match="complex"):
        ndimage.median_filter(sample(SMALL, "c8"), 3)
    with pytest.warns(UserWarning, match="ignoring size") as caught:
        ndimage.median_filter(sample(SMALL), 3, DISK)
    assert caught[0].filename == __file__


@pytest.mark.thorough
@both_methods
@pytest.mark.parametrize("dtype", [bool, *INTEGERS, "f4", "f8"])
def test_each_dtype(shape, dtype):
    a = sample(shape, dtype)
    assert_same(ndimage.rank_filter(a, 5, (4, 3)), by_sorting(a, 5, (4, 3)))


@pytest.mark.thorough
@pytest.mark.parametrize("seed", range(24))
def test_random_networks(seed):
    rng, rank = np.random.default_rng(seed), 2 + seed % 2
    footprint = rng.random(rng.integers(2, 14 - 3 * rank, rank)) < rng.choice([0.6, 1])
    footprint.flat[0] = True
    a = sample((35, 34) if rank == 2 else (11, 12, 13), ["f4", "u2", "f8"][seed % 3], seed)
    mode = list(PAD_MODES)[seed % 5]
    check("rank_filter", a, rng.integers(footprint.sum()), footprint=footprint, mode=mode)


@pytest.mark.thorough
@pytest.mark.parametrize(
    "shape, size",
    [
        ((70, 66), 7),
        ((270, 250), 7),
        ((260, 260), 9),
        ((40, 41, 42), 3),
        ((40, 50), 11),
        ((12, 13, 14), 5),
        ((3000,), 101),
        ((9, 9, 9), 7),
    ],
)
def test_common_windows(shape, size):
    check("median_filter", sample(shape), size)
