"""pygpu.scipy.fft and ndimage's Fourier filters, against SciPy."""

import inspect
import pickle

import numpy as np
import pytest
from common import assert_close, assert_same, counting, sample

import pygpu
from pygpu import _core
from pygpu.scipy import fft, ndimage

reference = pytest.importorskip("scipy.fft")
reference_ndimage = pytest.importorskip("scipy.ndimage")

thorough = pytest.mark.thorough
KINDS = ["fft", "ifft", "rfft", "irfft", "hfft", "ihfft"]
TRANSFORMS = [kind + suffix for kind in KINDS for suffix in ("", "2", "n")]


@pytest.fixture(autouse=True)
def _general_kernel():
    _core.configure(kernels="general")  # which needs no compile for each tape


@pytest.mark.parametrize("name", sorted(set(fft.__all__) - {"next_fast_len", "prev_fast_len"}))
def test_signatures(name):
    def parameters(module):
        listed = inspect.signature(getattr(module, name)).parameters.values()
        return [(parameter.name, parameter.default) for parameter in listed]

    assert parameters(fft) == parameters(reference)
    assert pickle.loads(pickle.dumps(getattr(fft, name))) is getattr(fft, name)


@pytest.mark.parametrize("name", TRANSFORMS)
@pytest.mark.parametrize("dtype", ["f4", *(pytest.param(t, marks=thorough) for t in ("f2", "i2"))])
def test_transforms(name, dtype):
    x = sample((3, 4, 6), dtype)
    assert_close(getattr(fft, name)(x), getattr(reference, name)(x))


@thorough
@pytest.mark.parametrize("name", [name for name in TRANSFORMS if name[-1] == "n"])
@pytest.mark.parametrize("args", [(5, 1), (5,), (None, [2, 0], "ortho", False, -1), ((-1, 7),)])
def test_lengths_and_axes(name, args):
    x = sample((3, 4, 6), "f8")
    assert_close(getattr(fft, name)(x, *args), getattr(reference, name)(x, *args))


@pytest.mark.parametrize(
    ("name", "options", "error"),
    [
        ("fftn", {"axes": (0, -2)}, ValueError),
        ("fftn", {"axes": 2}, ValueError),
        ("fftn", {"s": (2, 2, 2)}, ValueError),
        ("fft2", {"s": (2.5, 2)}, ValueError),
        ("fft2", {"s": 4}, ValueError),
        ("rfftn", {"axes": ()}, ValueError),
        ("fft", {"axis": 2}, IndexError),
        ("fft", {"workers": 0}, ValueError),
        ("fft", {"plan": 1}, NotImplementedError),
    ],
    ids=str,
)
def test_bad_arguments(name, options, error):
    for module in (reference, fft):
        with pytest.raises(error):
            getattr(module, name)(np.ones((4, 4)), **options)


@pytest.mark.parametrize("name", ["next_fast_len", "prev_fast_len"])
@pytest.mark.parametrize("real", [False, True])
def test_fast_lengths(name, real):
    for target in [*range(300), 93059, 10**12 + 1]:
        assert getattr(fft, name)(target, real) == getattr(reference, name)(target, real)
    with pytest.raises(ValueError, match="negative"):
        getattr(fft, name)(-1)


def test_workers():
    with fft.set_workers(-1), reference.set_workers(-1):
        assert fft.get_workers() == reference.get_workers()
    assert fft.get_workers() == 1


def test_frequencies():
    assert_same(fft.fftfreq(5, 0.5), reference.fftfreq(5, 0.5))
    assert_same(fft.rfftfreq(5, 0.5), reference.rfftfreq(5, 0.5))


FILTERS = ["fourier_gaussian", "fourier_uniform", "fourier_ellipsoid", "fourier_shift"]


def check_filter(name, x, *args, **options):
    expected = getattr(reference_ndimage, name)(x, *args, **options)
    actual = getattr(ndimage, name)(x, *args, **options)
    # SciPy's own Bessel function here is good to eight digits.
    if name == "fourier_ellipsoid" and x.ndim == 2 and expected.dtype.char in "dD":
        assert_same(actual, expected, atol=1e-7 * abs(x).max())
    else:
        assert_close(actual, expected)


@pytest.mark.parametrize("name", FILTERS)
def test_filters(name):
    check_filter(name, sample((7, 6), "c8"), (1.5, 2.5), 10)


@thorough
@pytest.mark.parametrize("name", FILTERS)
@pytest.mark.parametrize(
    ("shape", "dtype", "args"),
    [
        (9, "f4", (2.0,)),
        (9, "c16", (-2.0,)),
        ((4, 1, 5), "c16", ((2, 3, 1), 7, 0)),
        ((4, 3, 5), "i2", ((0, 3, 1),)),
        ((4, 6), "f8", (3, -1, 0, np.complex64)),
        ((1, 1), "c16", (3,)),
        ((0, 3), "c8", (3,)),
    ],
    ids=str,
)
def test_filters_of_any_array(name, shape, dtype, args):
    check_filter(name, sample(shape, dtype), *args)


@thorough
def test_a_filter_shares_a_kernel_with_the_transforms():
    _core.configure(kernels="own")
    image = sample((16, 32))
    x = pygpu.to_gpu(image)
    for _ in range(2):
        with counting() as growth:
            smooth = fft.irfft2(ndimage.fourier_gaussian(fft.rfft2(x), 2, 32))
    assert growth.launches == 3
    spectrum = reference_ndimage.fourier_gaussian(reference.rfft2(image), 2, 32)
    assert_close(smooth, reference.irfft2(spectrum))


def test_filters_fill_an_output():
    x = sample((7, 6), "c8")
    y = pygpu.to_gpu(x)
    assert ndimage.fourier_shift(y, (1.5, 2.5), 10, output=y) is y
    assert_close(y, reference_ndimage.fourier_shift(x, (1.5, 2.5), 10))
    for output in (np.float32, np.int32, np.ones(3, complex)):
        with pytest.raises(RuntimeError, match="output"):
            ndimage.fourier_gaussian(x, 1, output=output)
