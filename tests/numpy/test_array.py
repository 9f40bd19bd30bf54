"""The array type: basic indexing, views, conversion, printing and NumPy's protocols."""
# ruff: noqa: E501

import copy
import pickle
import sys

import numpy as np
import pytest
from common import DTYPES, LAYOUTS, assert_same, counting, laid_out, sample
from oracle import check, lines

import pygpu

ARRAYS = {
    "a": sample((3, 4, 5)),
    "m": sample((4, 5), seed=1),
    "c": sample(4, "c8"),
    "z": np.array(2.5, "f4"),
    "e": np.empty((0, 3), "f4"),
}


@lines("""
    a[1], a[-1, 2], a[1, 2, 3], a[..., 1], a[None, :, None], a[()], z[()], z[...], z[None]
    m[::-1], m[5:2], m[-9:9:2, ::-3], m[np.int8(1) :], m[:: 2**70], m[np.array(1)], e[:, 1]
    m[1] = 1; m[:, -1].fill(2); m[0, 0] = z; m[2:] = a[:1, :2]; m[::-1, 0] = [1, 2, 3, 4]; z[()] = 7; m
    m[1:] = m[:-1]; m[:, ::-1] = m; m
    m[0, 0], m[1, 1] = m[1, 1], m[0, 0]; first = m[0, 1]; m[0] = 0; first
    a.reshape(5, -1), a.T.reshape(-1), a.reshape((12, 5), order='F'), e.reshape(3, -1), z.reshape(1, 1)
    a.reshape(12, 5).base is a, a.T.ravel('K').base is a, a.flatten().base, a[:, ::2].reshape(3, 10)
    a.ravel('F'), a.T.flatten('A'), a.transpose(1, 0, 2), a.transpose((2, 0, -2)), a[:1, :1].squeeze(1)
    m.view('i4'), m.view('u1'), m[:, :4].view('c8'), c.view('f4'), m.astype('i2'), m.astype(bool)
    c.real[0] = 1; c.imag = 2; c.real, c.imag, m.imag, m.real is m
    m.astype('f4', copy=False) is m, m.T.astype('f8').strides, m.T.copy().strides, m.T.copy('K').strides
    m.byteswap().view('u4'), c.byteswap().view('u4'), z.byteswap(True).view('u4')
    m.item(7), m.item(1, -1), m.item((0, 1)), z.item(), m.tolist(), m.T.tobytes(), float(z), int(z), bool(z)
    a.size, a.nbytes, a.ndim, a.itemsize, a[::-1].strides, len(a), list(m), list(c), 9 in m, z in z
    m.flags['C'], m.T.flags.f_contiguous, m[::2].flags.forc, m[0].flags.owndata, m.flags.aligned
    str(m), str(z), str(e), f'{z:.2f}', f'{m}', np.array2string(m, precision=1), round(z[()], 1)
    b = m + 0; b += 1; p = +m; p += 1; q = m * 1; q += 1; b
    e + e, xp.ones(4, 'i4') / xp.full(4, 2, 'i4'), xp.arange(4, dtype='i4') / 4
    m[4] # fails
    m[0, -6] # fails
    m[0, 0, 0] # fails
    m[..., ...] # fails
    m[::0] # fails
    m[1.0:] # fails
    z[0] # fails
    m[0] = c.real; m # fails
    m[0] = 'text'; m # fails
    m[0] = 1j; m # fails
    del m[0]; m # fails
    m.setflags(write=False); m[0] = 1; m # fails
    m.setflags(write=False); m[0] += 1; m # fails
    m.reshape(3, -1) # fails
    m.reshape(-1, -1) # fails
    m.T.reshape(-1, copy=False) # NumPy 2.1 # fails
    m.transpose(0, 0) # fails
    m.squeeze(0) # fails
    m.view('f8') # fails
    m.astype('i4', casting='safe') # fails
    m.item() # fails
    bool(m) # fails
    float(m) # fails
    len(z) # fails
    iter(z) # fails
    hash(m) # fails
    xp.zeros((-1, -1)) # fails
    xp.zeros((2**40, 2**40)) # fails
""")
def test_like_numpy(code):
    check(code, ARRAYS)


@pytest.mark.parametrize("dtype", DTYPES)
def test_round_trip(dtype):
    host = sample((3, 4), dtype)
    assert_same(pygpu.to_gpu(host), host)


@pytest.mark.parametrize("layout", LAYOUTS)
def test_set_and_get_in_any_layout(layout):
    host = ARRAYS["m"]
    a = laid_out(np.zeros_like(host), layout)
    a.set(host)
    assert_same(a, host)
    assert np.array_equal(a.get(np.empty_like(host, order="F")), host)
    assert a.flags.aligned == (layout != "misaligned")


def test_repr():
    assert repr(pygpu.asarray([1, 2])) == "GPUArray([1, 2])"
    assert repr(pygpu.asarray(ARRAYS["z"])) == "GPUArray(2.5, dtype=float32)"
    assert repr(pygpu.asarray(ARRAYS["e"])) == "GPUArray([], shape=(0, 3), dtype=float32)"


@pytest.mark.parametrize("shape", [(2000,), (50, 50), (2, 1000)])
def test_large_arrays_print_as_numpy_does(shape):
    host = sample(shape)
    assert str(pygpu.asarray(host)) == str(host)


@pytest.mark.parametrize(
    "duplicate", [copy.copy, copy.deepcopy, lambda a: pickle.loads(pickle.dumps(a))]
)
def test_duplicates_are_independent(duplicate):
    original = pygpu.asarray(ARRAYS["m"]).T
    other = duplicate(original)
    original[...] = 0
    assert_same(other, ARRAYS["m"].T)


def test_iteration_fetches_blocks():
    a = pygpu.asarray(np.arange(1000))
    with counting() as used:
        assert sum(a) == 499500
    assert used.downloads == 1


def test_a_function_that_is_missing_does_not_download():
    with pytest.raises(TypeError, match=r"pygpu has no numpy\.busday_count"):
        np.busday_count(pygpu.zeros(1, int), 1)


def test_the_type_takes_parameters_in_annotations():
    assert pygpu.ndarray[tuple[int], np.dtype].__origin__ is pygpu.GPUArray


def test_array_api():
    a, info = pygpu.zeros(2), pygpu.__array_namespace_info__()
    assert a.__array_namespace__(api_version=pygpu.__array_api_version__) is pygpu
    assert a.to_device(a.device) is a
    assert a.device is info.default_device() and a.device in info.devices()
    assert info.dtypes(kind="real floating") == {"float32": np.float32, "float64": np.float64}
    assert pygpu.finfo(a).bits == 64
    with pytest.raises(ValueError, match=r"1999\.01"):
        a.__array_namespace__(api_version="1999.01")


@pytest.mark.gpu
def test_moving_between_devices():
    on_cpu = pygpu.asarray(ARRAYS["m"]).to_device("cpu")
    assert on_cpu.device.kind == "cpu"
    assert_same(on_cpu.to_device("cuda")[[1, 0]], ARRAYS["m"][[1, 0]])
    with pytest.raises(ValueError, match="different devices"):
        pygpu.stack([on_cpu, on_cpu.to_device("cuda")])


def test_calls_leak_nothing():
    m, i = pygpu.asarray(ARRAYS["m"]), pygpu.asarray([0, 1])
    calls = [
        lambda: (m[i], m[i, 9]),
        lambda: m[i, pygpu.zeros(3, int)],
        lambda: (pygpu.stack([m, m]), pygpu.stack([m, i])),
        lambda: (pygpu.concatenate([m, i], None), pygpu.concatenate([m, "text"])),
        lambda: (pygpu.roll(m, 1), pygpu.roll(m, 1, 5)),
        lambda: (pygpu.asarray(1.5, m.dtype), pygpu.asarray(m, int, copy=False)),
    ]

    def usage():
        for call in calls:
            with pytest.raises((IndexError, TypeError, ValueError)):
                call()
        pygpu.flush()
        return [*map(sys.getrefcount, (m, i, m.dtype)), pygpu.stats()["bytes_in_use"]]

    assert usage() == usage()
