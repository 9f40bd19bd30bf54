"""numpy.fft on the device, mostly at lengths that are cuFFT's. test_transforms.py has the others.

On the cpu device all but the innermost cuFFT call is the same code.
"""

import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import scipy.fft
from common import (
    DTYPES,
    LAYOUTS,
    assert_close,
    assert_same,
    counting,
    laid_out,
    run_python,
    sample,
)
from numpy.exceptions import AxisError

import pygpu
from pygpu import _core, fft

NORMS = [None, "backward", "ortho", "forward"]


def check(name, host, *args, device=None, **kwargs):
    device = pygpu.to_gpu(host) if device is None else device
    actual = getattr(fft, name)(device, *args, **kwargs)
    assert_close(actual, getattr(np.fft, name)(host, *args, **kwargs))
    assert_same(device, host)
    return actual


def input_for(name, shape, precision="f", seed=0):
    real = name.startswith(("rfft", "ihfft"))
    return sample(shape, precision if real else precision.upper(), seed)


@pytest.mark.parametrize("name", ["fft", "ifft", "rfft", "irfft", "hfft", "ihfft"])
@pytest.mark.parametrize("precision", "fd")
def test_one_axis(name, precision):
    host = input_for(name, (6, 10), precision)
    for norm in NORMS:
        check(name, host, norm=norm)
    for n in (1, 2, 3, 7, 24):
        check(name, host[0], n)
    check(name, host, axis=0)


@pytest.mark.parametrize("stem", ["fft", "ifft", "rfft", "irfft"])
def test_many_axes(stem):
    host = input_for(stem, (6, 5, 8))
    check(stem + "2", host)
    check(stem + "2", host, axes=None)
    check(stem + "n", host, norm="ortho")
    for axes in [(0,), (1,), (0, 1), (0, 2), (2, 0), [-1, -2], (1, 2, 0), (0, 0), (2, 1, 2)]:
        check(stem + "n", host, axes=axes)
    for s in [(4, 12), (7, 3), (-1, 5), (1, 6), (5, 1), (1, 1), np.array([2, 2])]:
        check(stem + "n", host, s, (1, 2))
    assert getattr(fft, stem + "n")(host, (3, 4)).shape[:2] == (6, 3)


@pytest.mark.parametrize("name", ["fftn", "rfftn", "irfftn"])
@pytest.mark.parametrize("layout", LAYOUTS)
def test_layouts(name, layout):
    host = input_for(name, (5, 6))
    for axes in [(0, 1), (0,), (1,)]:
        check(name, host, axes=axes, device=laid_out(host, layout))


@pytest.mark.parametrize("seed", range(4))
def test_random_views_axes_and_lengths(seed):
    rng = np.random.default_rng(seed)
    _core.configure(fusion=False)  # so that the many cases share a few kernels
    for _ in range(40):
        name = rng.choice(["fftn", "ifftn", "rfftn", "irfftn"])
        rank = rng.choice([2, 3])
        host = input_for(name, rng.integers(3, 9, rank), seed=seed)
        key = tuple(slice(rng.integers(2), None, rng.choice([1, 1, 1, 2])) for _ in range(rank))
        order = rng.permutation(rank).tolist()
        axes = rng.permutation(rank)[: rng.integers(1, rank + 1)].tolist()
        s = rng.integers(1, 9, len(axes)).tolist() if name == "irfftn" or seed % 2 else None
        device = pygpu.to_gpu(host)[key].transpose(order)
        check(name, host[key].transpose(order), s, axes, device=device)


@pytest.mark.parametrize("name", ["fftn", "rfftn", "irfftn"])
def test_more_axes_than_cufft_has(name):
    host = input_for(name, (5, 2, 3, 4, 6))
    check(name, host)
    check(name, host, axes=(1, 2, 3, 4))
    check(name, host, axes=(3, 1))


@pytest.mark.parametrize("name", ["fft", "rfft", "irfft"])
def test_middle_axis(name):
    for shape in [(2, 6, 4), (3, 5, 3), (9, 6, 4)]:  # a loop, a loop of odd slabs, a transpose
        check(name, input_for(name, shape), axis=1)


@pytest.mark.parametrize("name", ["rfft", "irfft"])
def test_a_large_real_transform_makes_its_axis_the_fastest(name):
    result = check(name, input_for(name, (606, 500)), axis=0)
    assert result.flags.f_contiguous


@pytest.mark.parametrize("name", ["fftn", "ifftn"])
def test_large_real_input_is_transformed_by_halves(name):
    host = sample((2, 725, 726))
    for axes in [(1, 2), (1, 0), (0,)]:
        check(name, host, axes=axes)
    out = pygpu.empty((726, 730, 2), "c8")
    assert check(name, host.T, (730, 726), (1, 0)).shape == out.shape
    assert getattr(fft, name)(host.T, (730, 726), (1, 0), out=out) is out
    assert_close(out, getattr(np.fft, name)(host.T, (730, 726), (1, 0)))


@pytest.mark.parametrize("dtype", DTYPES, ids=str)
def test_dtypes(dtype):
    host = sample(6, dtype)
    check("fft", host)
    if dtype == np.float16:
        check("irfft", host)


def test_views_that_repeat_elements():
    host = sample(40)
    device = pygpu.to_gpu(host)
    windows = np.lib.stride_tricks.sliding_window_view(host, 8)[::3]
    frames = pygpu.GPUArray(windows.shape, "f4", gpudata=device.ptr, strides=windows.strides)
    check("rfft", windows, device=frames)
    check("rfft2", np.broadcast_to(host, (3, 40)), device=pygpu.broadcast_to(device, (3, 40)))
    check("rfft", host[1:9], device=device[1:9])  # aligned for floats, but not for cuFFT


def test_empty_and_zero_dimensional():
    check("fft", np.zeros((0, 4), "c8"))
    check("irfftn", np.zeros((0, 4, 3), "c8"), axes=(1, 2))
    assert_same(fft.fft(pygpu.zeros((2, 0), "f4"), 3), np.zeros((2, 3), "c8"))
    assert_same(fft.fftn(pygpu.to_gpu(np.float32(3))), np.float32(3))


def test_nan_and_infinity_stay_in_their_rows():
    host = sample((3, 8), "c8")
    host[0, 1], host[1, 2] = np.nan, np.inf
    result = fft.ifft(pygpu.to_gpu(host))
    assert not np.isfinite(result.get()[:2]).any()
    assert_close(result[2], np.fft.ifft(host[2]))


@pytest.mark.parametrize("name", ["fft2", "ifft2", "rfft2", "irfft2", "hfft", "ihfft"])
@pytest.mark.parametrize("layout", ["c", "fortran", "stepped"])
def test_out(name, layout):
    host = input_for(name, (5, 6))
    expected = getattr(np.fft, name)(host)
    out = laid_out(np.zeros_like(expected), layout)
    assert getattr(fft, name)(pygpu.to_gpu(host), out=out) is out
    assert_close(out, expected)


@pytest.mark.parametrize(("size", "dtype"), [(12, "c8"), (2**20, "f4")], ids=["whole", "by halves"])
def test_a_double_out_asks_for_double_precision(size, dtype):
    host = sample(size, dtype)
    assert_close(fft.fft(host, out=pygpu.empty(size, "c16")), np.fft.fft(host.astype("c16")))


def test_out_that_overlaps_the_input():
    host = sample(12, "c8")
    for source, target in [(slice(8), slice(8)), (slice(8), slice(2, 10)), (slice(6), slice(8))]:
        device, expected = pygpu.to_gpu(host), host.copy()
        fft.ifft(device[source], 8, out=device[target])
        expected[target] = np.fft.ifft(host[source], 8)
        assert_close(device, expected)


def test_overwrite_needs_no_second_array():
    host = sample((5, 6), "c8")
    device = pygpu.to_gpu(host)
    assert fft.ifft2(device, overwrite_x=True) is device
    assert_close(device, np.fft.ifft2(host))
    assert_close(fft.irfft2(pygpu.to_gpu(host), overwrite_x=True), np.fft.irfft2(host))
    frozen = pygpu.to_gpu(host)
    frozen.flags.writeable = False
    fft.fft2(frozen, overwrite_x=True)
    assert_same(frozen, host)


def test_host_input_is_left_alone():
    host = sample((5, 6), "c8")
    for given in (host.copy(), host.astype(">c8"), np.asfortranarray(host)):
        assert_close(fft.ifft2(given), np.fft.ifft2(host))
        np.testing.assert_array_equal(given, host)


@pytest.mark.parametrize(
    ("error", "name", "options"),
    [
        (ValueError, "fft", {"n": 0}),
        (ValueError, "fft", {"n": -1}),
        (TypeError, "fft", {"n": 2.5}),
        (ValueError, "fft", {"n": 2**62}),
        (ValueError, "fft", {"norm": "unitary"}),
        (ValueError, "hfft", {"norm": "unitary"}),
        (AxisError, "fft", {"axis": 2}),
        (AxisError, "fftn", {"axes": (0, -3)}),
        (AxisError, "fftn", {"s": (2, 2, 2)}),
        (ValueError, "fftn", {"s": (2,), "axes": (0, 1)}),
        (TypeError, "fftn", {"axes": 0}),
        (IndexError, "irfftn", {"axes": ()}),
        (ValueError, "irfft", {"axis": 0}),
        (TypeError, "rfft", {}),
        (TypeError, "fft", {"out": np.zeros((1, 4), "c8")}),
    ],
)
def test_bad_arguments(error, name, options):
    with pytest.raises(error):
        getattr(fft, name)(pygpu.empty((1, 4), "c8"), **options)


def test_bad_out_is_left_alone():
    a = pygpu.to_gpu(sample(4, "c8"))
    frozen = pygpu.to_gpu(np.ones(4, "c8"))
    frozen.flags.writeable = False
    for error, out in [
        (ValueError, pygpu.to_gpu(np.ones(5, "c8"))),
        (TypeError, pygpu.to_gpu(np.ones(4, "f4"))),
        (ValueError, frozen),
    ]:
        with pytest.raises(error):
            fft.fft(a, out=out)
        assert (out.get() == 1).all()


def test_passes_over_memory():
    a, real = pygpu.to_gpu(sample((8, 8), "c8")), pygpu.to_gpu(sample((8, 8)))
    programs = [
        (1, lambda: fft.fftn(a)),
        (1, lambda: fft.fft(a, axis=0)),
        (1, lambda: fft.fftn(a.T)),
        (1, lambda: fft.fftn(a[1:-1, ::2])),
        (1, lambda: fft.rfftn(real)),
        (2, lambda: fft.fftn(real)),
        (2, lambda: abs(fft.ifftn(a)) + 1),
        (3, lambda: fft.irfftn(a * a)),
    ]
    for launches, program in programs:
        with counting() as growth:
            result = program()
        assert (growth.launches, growth.downloads) == (launches, 0)
        del result


@pytest.mark.parametrize("side", [127, 512], ids=["cuFFT", "on the tape"])
def test_a_convolution_holds_five_arrays_at_most(side):
    """The inputs, their spectra and the product: the result takes a dead spectrum's block."""
    program = f"""
import pygpu
from pygpu.fft import fftn, ifftn
a, b = (pygpu.ones(({side}, {side}), "c8") for _ in "ab")
pygpu.flush()
ifftn(fftn(a) * fftn(b)).get()
print(pygpu.stats()["peak_bytes_in_use"] // a.nbytes)
"""
    assert run_python(program).stdout.split() == ["5"]


def test_nothing_leaks():
    a = pygpu.to_gpu(sample((9, 6, 4), "c8"))
    pygpu.synchronize()
    before = sys.getrefcount(a), pygpu.stats()["bytes_in_use"]
    for name in ("fftn", "ifftn", "irfftn"):
        getattr(fft, name)(a, axes=(1,))
        getattr(fft, name)(a, (3, 9), (0, 0))
        with pytest.raises(ValueError):
            getattr(fft, name)(a, out=a[0])
    pygpu.synchronize()
    assert (sys.getrefcount(a), pygpu.stats()["bytes_in_use"]) == before


def test_more_shapes_than_the_plan_cache_holds():
    host = sample((80, 8), "c8")
    device = pygpu.to_gpu(host)
    for rows, result in [(rows, fft.fft(device[:rows])) for rows in (*range(2, 72), 2, 3)]:
        assert_close(result, np.fft.fft(host[:rows]))


def test_threads():
    hosts = [sample((16, 131), "c8", seed) for seed in range(16)]
    with ThreadPoolExecutor(4) as pool:
        results = list(pool.map(lambda host: fft.fft2(pygpu.to_gpu(host)), hosts))
    for host, result in zip(hosts, results, strict=True):
        assert_close(result, np.fft.fft2(host))


@pytest.mark.gpu
@pytest.mark.parametrize("name", ["fftn", "rfftn", "irfftn"])
@pytest.mark.parametrize("shared_bytes", [0, 1 << 30], ids=["cuFFT", "default"])
def test_large_layouts(name, shared_bytes):
    """cuFFT picks other kernels for large sizes, some of which read the edges' imaginary parts."""
    _core.configure(shared_bytes=shared_bytes)
    for shape, axes in [
        ((5, 1025, 512), (1,)),
        ((2049, 300), (0,)),
        ((30, 4097), (1,)),
        ((3, 256, 257), (1, 2)),
        ((128, 129, 3), (0, 1)),
        ((64, 96, 65), (0, 1, 2)),
        ((2**20 + 1,), (0,)),
    ]:
        check(name, input_for(name, shape), axes=axes)


@pytest.mark.parametrize("name", ["irfft", "hfft"])
@pytest.mark.parametrize("dtype", ["c8", "c16"])
def test_imaginary_parts_of_the_edges_are_ignored(name, dtype):
    host = sample((2, 1025), dtype)
    host[:, [0, -1]] += 100j
    check(name, host)
    check(name, host, 2047)


def test_frequencies():
    for name in ("fftfreq", "rfftfreq"):
        for n, d in [(1, 1.0), (8, 0.1), (np.int32(9), 2)]:
            assert_same(getattr(fft, name)(n, d), getattr(np.fft, name)(n, d))
        assert getattr(fft, name)(4, dtype=pygpu.float32).dtype == np.float32
        with pytest.raises(ValueError):
            getattr(fft, name)(4.0)


@pytest.mark.parametrize("name", ["fftshift", "ifftshift"])
def test_shifts(name):
    host = sample((5, 6))
    for axes in (None, 0, (-1,), [1, 0]):
        assert_same(getattr(fft, name)(host, axes), getattr(np.fft, name)(host, axes))


def test_numpy_dispatches_to_the_device():
    host = sample((5, 6))
    result = np.fft.fftshift(np.fft.rfft2(pygpu.to_gpu(host), norm="ortho"))
    assert_close(result, np.fft.fftshift(np.fft.rfft2(host, norm="ortho")))
    assert set(np.fft.__all__) <= set(fft.__all__)


@pytest.mark.parametrize("stem", ["fft", "ifft", "rfft", "irfft", "hfft", "ihfft"])
def test_scipy_backend(stem):
    host = input_for(stem, (5, 6))
    for suffix, options in [("", {"n": 4}), ("2", {"workers": 2}), ("n", {"s": 4, "axes": 1})]:
        function = getattr(scipy.fft, stem + suffix)
        expected = function(host, **options)
        with scipy.fft.set_backend(fft, only=True):
            assert_close(function(x=pygpu.to_gpu(host), overwrite_x=True, **options), expected)
            from_host = function(host, **options)
        assert isinstance(from_host, np.ndarray)
        assert_close(pygpu.to_gpu(from_host), expected)


def test_scipy_backend_never_downloads_for_what_it_lacks():
    host = sample(6, "g")  # so that the rfft within fht is SciPy's too
    expected = scipy.fft.fht(host, 0.1, 0)
    with scipy.fft.set_backend(fft):
        np.testing.assert_array_equal(scipy.fft.fht(host, 0.1, 0), expected)
        with pytest.raises(TypeError, match="fht"):
            scipy.fft.fht(pygpu.ones(6), 0.1, 0)
