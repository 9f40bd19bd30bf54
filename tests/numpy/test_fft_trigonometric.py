"""Cosine and sine transforms, against SciPy's."""

import inspect
import itertools

import numpy as np
import pytest
import scipy.fft
from common import DTYPES, LAYOUTS, assert_close, assert_same, counting, laid_out, sample

import pygpu
from pygpu import _core, fft, gpuarray

NAMES = ["dct", "idct", "dst", "idst"]
TYPES = [1, 2, 3, 4]
NORMS = [None, "backward", "ortho", "forward"]
each_transform = pytest.mark.parametrize(
    ("name", "type"), list(itertools.product(["dct", "dst"], TYPES))
)


@pytest.fixture(autouse=True)
def _general_kernel():
    _core.configure(kernels="general")  # which needs no compile for each tape


def check(name, host, *args, device=None, **kwargs):
    device = pygpu.to_gpu(host) if device is None else device
    actual = getattr(fft, name)(device, *args, **kwargs)
    assert_close(actual, getattr(scipy.fft, name)(host, *args, **kwargs))
    assert_same(device, host)


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize("type", TYPES)
def test_lengths_and_norms(name, type):
    shortest = 2 if type == 1 and "dct" in name else 1
    for dtype, n in itertools.product("fd", range(shortest, 7)):
        for norm, orthogonalize in itertools.product(NORMS, [None, False, True]):
            check(name, sample((3, n), dtype), type, norm=norm, orthogonalize=orthogonalize)


@each_transform
def test_padding_and_cutting(name, type):
    host = sample((4, 5), "d")
    for n, axis in itertools.product([2, 3, 5, 6], [0, -1]):
        check(name, host, type, n, axis, "ortho")
    check(name, host[0], type, 6)
    check(name, host[:, :1], type, 4)


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize("type", TYPES)
def test_many_axes(name, type):
    host = sample((3, 4, 5), "d")
    for norm in NORMS:
        check(name + "n", host, type, norm=norm)
    for axes in [1, (0,), (2, 0), [-1, -2], np.array([0, 1]), ()]:
        check(name + "n", host, type, axes=axes, orthogonalize=True)
    for s, axes in [(4, None), ((6, 2), None), ((-1, 5), (2, 0)), (np.array([2, 6, 3]), None)]:
        check(name + "n", host, type, s, axes)


@each_transform
def test_layouts(name, type):
    host = sample((3, 4, 5), "d")
    for layout in LAYOUTS:
        check(name + "n", host, type, (6, 4), (1, 2), device=laid_out(host, layout))
    device = pygpu.to_gpu(host)
    check(name, host.transpose(1, 2, 0), type, axis=0, device=device.transpose(1, 2, 0))
    repeated = pygpu.broadcast_to(device[:, :1], host.shape)
    check(name + "n", repeated.get(), type, device=repeated)


@pytest.mark.parametrize("dtype", DTYPES)
def test_dtypes(dtype):
    host = sample((2, 5), dtype)
    for name, type in [("dct", 1), ("dct", 2), ("dst", 1), ("dst", 3)]:
        check(name, host, type)
    check("dctn", host, 3, (3, 6), norm="ortho")


@each_transform
def test_orthogonalize_applies_to_both_parts(name, type):
    """SciPy ignores the option for complex input, so it is given each part."""
    host = sample((2, 5), "D")
    real, imag = (
        getattr(scipy.fft, name)(part, type, orthogonalize=True) for part in (host.real, host.imag)
    )
    assert_close(getattr(fft, name)(host, type, orthogonalize=True), real + 1j * imag)


@each_transform
def test_empty_arrays(name, type):
    check(name, np.zeros((0, 3), "e"), type)
    check(name, np.zeros((0, 1), "F"), type)
    check(name, np.zeros((2, 0), "i"), type, 3)
    check(name + "n", np.zeros((0, 2, 3)), type, (4, 2))


def test_other_kinds_of_input():
    rows = [[1, 2, 3], [4, 5, 7]]
    for x in [rows, np.array(rows, ">f4"), gpuarray.to_gpu(np.array(rows, "d"))]:
        host = x.get() if isinstance(x, pygpu.GPUArray) else x
        for type in TYPES:
            assert_close(fft.dstn(x, type), scipy.fft.dstn(host, type))
    assert_same(fft.dctn(3), np.array(3))


def test_overwrite_x_and_workers_change_nothing():
    host = sample((3, 4), "d")
    device = pygpu.to_gpu(host)
    for type in TYPES:
        assert_same(fft.dct(device, type, None, -1, None, True, 2), fft.dct(host, type).get())
    assert_same(device, host)


@pytest.mark.parametrize(
    ("name", "type", "dtype"), [("dct", 2, "f"), ("dst", 4, "f"), *[("dst", t, "d") for t in TYPES]]
)
def test_rounding_is_near_that_of_scipy(name, type, dtype):
    if np.finfo("g").eps >= np.finfo(dtype).eps:
        pytest.skip("needs a wider long double")
    host = sample((2, 1000), dtype)
    theirs = getattr(scipy.fft, name)
    exact = theirs(host.astype("g"), type)
    error = np.linalg.norm(getattr(fft, name)(host, type).get() - exact)
    assert error <= 3 * np.linalg.norm(theirs(host, type) - exact)


@pytest.mark.parametrize("type", TYPES)
def test_large_arrays_in_kernels_of_their_own(type):
    _core.configure(kernels="own", large_bytes=64)
    host = sample((5, 6))
    result = fft.dstn(pygpu.to_gpu(host) * 2, type, norm="ortho") + 1
    assert_close(result, scipy.fft.dstn(host * 2, type, norm="ortho") + 1)


@each_transform
def test_a_call_transfers_nothing_and_keeps_nothing(name, type):
    device = pygpu.to_gpu(sample((4, 5), "d"))
    with counting() as growth:
        result = getattr(fft, name + "n")(device, type, (6, 3), norm="ortho")
        pygpu.flush()
        del result
    assert growth.launches
    assert (growth.uploads, growth.downloads, growth.bytes_in_use) == (0, 0, 0)


@pytest.mark.parametrize(
    ("error", "name", "options"),
    [
        (ValueError, "dct", {"type": 0}),
        (ValueError, "idstn", {"type": 5}),
        (TypeError, "dct", {"type": 2.0}),
        (RuntimeError, "dct", {"type": 1, "n": 1}),
        (RuntimeError, "idctn", {"type": 1}),
        (ValueError, "dct", {"n": 0}),
        (ValueError, "dst", {"n": -1}),
        (TypeError, "dct", {"n": 2.5}),
        *[(ValueError, "dst", {"type": type, "n": 2**62}) for type in TYPES],
        (ValueError, "idct", {"norm": "unitary"}),
        (IndexError, "dct", {"axis": 2}),
        (TypeError, "dct", {"axis": None}),
        (ValueError, "dctn", {"axes": (0, -3)}),
        (ValueError, "dctn", {"axes": (1, -1)}),
        (ValueError, "dctn", {"axes": 1.0}),
        (ValueError, "dctn", {"s": (2, 2, 2)}),
        (ValueError, "dctn", {"s": (2,), "axes": (0, 1)}),
        (ValueError, "dctn", {"s": (2, 0)}),
        (ValueError, "dctn", {"s": (None, 2)}),
        (IndexError, "dct", {"x": 3.0}),
        (ValueError, "dct", {"x": np.zeros((3, 0))}),
        (TypeError, "dct", {"x": np.zeros(3, "f4,f4")}),
    ],
)
def test_bad_arguments(error, name, options):
    for module in (scipy.fft, fft):
        with pytest.raises(error):
            getattr(module, name)(**{"x": np.ones((1, 4)), **options})


@pytest.mark.parametrize("name", [*NAMES, *(name + "n" for name in NAMES)])
def test_scipy_backend(name):
    function, host = getattr(scipy.fft, name), sample((3, 4), "d")
    defaults = [
        [(p.name, p.default) for p in inspect.signature(each).parameters.values()]
        for each in (function, getattr(fft, name))
    ]
    assert defaults[0] == defaults[1]
    args, options = (3, 5, 0, "ortho"), {"workers": 2, "orthogonalize": False}
    expected, plain = function(host, *args, **options), function(host)
    with scipy.fft.set_backend(fft, only=True):
        assert_close(function(pygpu.to_gpu(host), *args, **options), expected)
        assert_close(function(x=pygpu.to_gpu(host)), plain)
        from_host = function(host, *args, **options)
    assert isinstance(from_host, np.ndarray)
    assert_close(pygpu.to_gpu(from_host), expected)


def test_scipy_keeps_long_double_for_itself():
    host = sample(5, "g")
    expected = scipy.fft.dct(host)
    with scipy.fft.set_backend(fft):
        np.testing.assert_array_equal(scipy.fft.dct(host), expected, strict=True)


@pytest.mark.parametrize(
    ("name", "shape", "dtype", "options"),
    [
        ("dct", (3, 64), "f", {"norm": "ortho"}),
        ("idct", (30, 5), "d", {"axis": 0, "norm": "ortho"}),
        ("dst", (2, 200), "h", {"n": 250}),
        ("idst", (3, 48), "f", {"orthogonalize": True}),
        *[
            pytest.param(name, shape, dtype, options, marks=pytest.mark.thorough)
            for name in NAMES
            for shape, dtype, options in [
                ((2, 4096), "f", {}),
                ((2**14, 4), "f", {"norm": "forward"}),
                ((2**13, 8), "e", {"norm": "ortho"}),
                ((3, 18), "d", {"norm": "ortho", "orthogonalize": False}),
                ((2, 512, 19), "f", {"axis": 1, "orthogonalize": True}),
            ]
        ],
    ],
    ids=str,
)
def test_lines_that_the_tape_takes(name, shape, dtype, options):
    check(name, sample(shape, dtype), **options)


def test_a_transform_and_its_inverse_share_a_kernel():
    _core.configure(kernels="own")
    host = sample((16, 32))
    device = pygpu.to_gpu(host)
    with counting() as growth:
        result = fft.idctn(fft.dctn(device) * device) + 1
    assert growth.launches == 3
    assert_close(result, scipy.fft.idctn(scipy.fft.dctn(host) * host) + 1)
