"""Making arrays from data, from ranges and from other arrays."""
# ruff: noqa: E501

import array
import io

import numpy as np
import pytest
from common import assert_same, counting, sample
from oracle import check, lines

import pygpu

ARRAYS = {"m": sample((3, 4)), "v": sample(4, seed=1), "z": np.array(2.5, "f4"), "i": np.arange(3)}


@lines("""
    xp.asarray([[1, 2], [3, 4]]), xp.asarray([]), xp.asarray(range(3), 'f4'), xp.array([1, 2.5, 1j])
    xp.asarray(1), xp.asarray(2.5, 'f4'), xp.asarray(True), xp.asarray(np.int8(3)), xp.asarray(2**63)
    xp.array([v, v]), xp.array([[z, 1], [2, 3]]), xp.array((i, [4, 5, 6]), 'f4'), xp.array([v[0], v[1]])
    m[0, :2] = [z, v[0]]; m
    xp.asarray(m) is m, xp.asarray(m, 'f4', copy=False) is m, xp.array(m) is m, xp.asarray(m.T, order='A').strides
    xp.asarray(m, order='F').strides, xp.array(m.T).strides, xp.array(v, ndmin=3), xp.array(1, ndmin=1)
    xp.ascontiguousarray(m.T).strides, xp.asfortranarray(m).strides, xp.ascontiguousarray(z), xp.copy(m.T).strides
    xp.require(m, 'f8', 'F').strides, xp.require(m, requirements=['C', 'A', 'W']) is m
    copied = xp.array(m); copied[0] = 0; element = xp.asarray(v[0]); element[...] = 0; copied
    xp.astype(i, 'f4'), xp.asarray_chkfinite(m), xp.fromiter(range(3), 'i2'), xp.frombuffer(b'abcd', 'u2')
    xp.shape(m), xp.ndim([v, v]), xp.size(m, -1), np.size(m), xp.shape(1), xp.isfortran(m.T)
    xp.result_type(m, 1.0, 'i1'), np.can_cast(i, 'f4'), xp.common_type(m), xp.isscalar(v[0]), xp.isscalar(z)
    np.iscomplexobj(m), xp.iscomplexobj(1j), xp.isrealobj(m)
    xp.asarray([v, i]) # fails
    xp.asarray([[1], [1, 2]]) # fails
    xp.asarray(300, 'u1') # fails
    xp.asarray(m, 'f8', copy=False) # fails
    xp.asarray([1], copy=False) # fails
    xp.asarray_chkfinite([np.inf]) # fails
""")
def test_conversion(code):
    check(code, ARRAYS)


def test_other_sources():
    assert_same(pygpu.asarray(np.arange(3, dtype=">f4")[::-1]), np.array([2, 1, 0], "f4"))
    assert_same(pygpu.asarray(array.array("h", [1, 2])), np.array([1, 2], "i2"))


def test_a_container_that_hands_over_a_device_array():
    class Image:
        pixels = pygpu.asarray(ARRAYS["v"])

        def __array__(self, dtype=None, copy=None):
            return pygpu.asarray(self.pixels, dtype)

    assert pygpu.shares_memory(pygpu.asarray(Image()), Image.pixels)
    assert not pygpu.shares_memory(pygpu.array(Image()), Image.pixels)
    assert_same(pygpu.asarray(Image(), "f8"), ARRAYS["v"].astype("f8"))
    assert_same(pygpu.negative(Image()), -ARRAYS["v"])


@pytest.mark.parametrize("source", ["text", [None], {1}, 2**70, np.ones(1, "M8[s]")])
def test_data_that_a_device_cannot_hold(source):
    with pytest.raises(TypeError, match="cannot hold"):
        pygpu.asarray(source)


def test_a_list_that_holds_itself():
    endless = []
    endless += [endless, endless]
    with pytest.raises(ValueError, match="nested"):
        pygpu.asarray(endless)


def test_lists_of_device_arrays_stay_on_the_device():
    v = pygpu.asarray(ARRAYS["v"])
    with counting() as used:
        pygpu.array([[v[0], 1.0], [v[1], v.sum()]])
    assert used.downloads == 0


def test_asnumpy_is_a_writable_copy():
    host = pygpu.asnumpy(pygpu.asarray(ARRAYS["m"]), order="F")
    assert host.flags.writeable and host.flags.fnc and np.array_equal(host, ARRAYS["m"])


def test_files(tmp_path):
    m = pygpu.asarray(ARRAYS["m"])
    np.save(tmp_path / "m.npy", m)
    np.savez(tmp_path / "m.npz", m, named=m)
    m.T.tofile(tmp_path / "m.raw")
    np.savetxt(text := io.StringIO(), m)
    assert_same(pygpu.load(tmp_path / "m.npy"), ARRAYS["m"])
    with pygpu.load(tmp_path / "m.npz") as archive:
        assert np.array_equal(archive["named"], ARRAYS["m"])
    assert_same(pygpu.fromfile(tmp_path / "m.raw", "f4"), ARRAYS["m"].T.ravel())
    assert_same(pygpu.genfromtxt(["1,", "3,4"], delimiter=","), [[1, np.nan], [3, 4]])
    assert_same(pygpu.loadtxt(text.getvalue().splitlines(), "f4"), ARRAYS["m"])


@lines("""
    xp.arange(5), xp.arange(9, 0, -2), xp.arange(0.5, 1, 0.1), xp.arange(5, dtype='f4'), xp.arange(3, 1)
    xp.arange(2, 3, np.inf), xp.arange(2, 3, -np.inf), xp.arange(0, -1e-300, -1e300), xp.arange(2, 2, np.inf)
    xp.linspace(0, 1, 7), xp.linspace(-3, 8, 7, False), xp.linspace(0, 1, 0), xp.linspace(2, 3, 1)
    xp.linspace(-4, 5, 7, dtype=int), xp.linspace(np.float32(0), 1, 7), xp.linspace(0, 1j, 5, retstep=True)
    xp.linspace(v, 2, 5, axis=-1), xp.linspace([0, 1], [[1], [3]], 3), xp.linspace(z, 3, 5), xp.linspace(0, 5e-324, 7)
    xp.eye(3), xp.eye(3, 4, -1, 'i4'), xp.eye(0), xp.identity(3), xp.eye(3, order='F').strides
    xp.tri(3), xp.tri(3, 4, 1, bool), xp.tril(m), xp.triu(m, -1), xp.tril(v), xp.triu(xp.stack([m, m]))
    xp.diag(v), xp.diag(v, -2), xp.diag(m, 1), xp.diagflat(m[:2, :2], 1), xp.diag(v[:0])
    xp.vander(i), xp.vander(v, 3, True), xp.vander(i, 0)
    xp.meshgrid(v, i), xp.meshgrid(v, i, [1], indexing='ij'), xp.meshgrid(v, i, sparse=True), xp.meshgrid(v)
    xp.indices((3, 4)), xp.indices((3, 4), 'f4', True), xp.indices(()), xp.fromfunction(lambda r, c: r - c, (3, 4))
    xp.mgrid[:3, 1:5], xp.mgrid[0:1:3j, -1:1:0.5], xp.mgrid[2:5], xp.mgrid[0:1:4j], xp.ogrid[:3, 0:1:4j]
    xp.mgrid[np.float32(0) : 1 : 3j], xp.mgrid[5:0:-2, :1], xp.ogrid[: i[2]]
    xp.r_[v, 0, v], xp.r_[1:4, 0:1:3j], xp.r_['0,2', v, m], xp.r_['1,2,0', i, m], xp.c_[i, m], xp.c_[1, 2]
    xp.linspace(0, 1, -1) # fails
    xp.linspace(0, 1, 2.0) # fails
    xp.eye(-1) # fails
    xp.diag(z) # fails
    xp.meshgrid(v, indexing='yx') # fails
    xp.geomspace(0, 1) # fails
""")
def test_exact_values(code):
    check(code, ARRAYS)


@lines("""
    xp.logspace(0, 3, 7), xp.logspace(0, 1, 3, base=[2, 3], axis=1), xp.logspace(0, 3, 7, False, 2, 'f4')
    xp.geomspace(1, 1000, 7), xp.geomspace(-8, -1, 7, False), xp.geomspace([1, 2], 9, 3, axis=1)
    xp.bartlett(8), xp.blackman(8), xp.hamming(8), xp.hanning(7), xp.hanning(1), xp.hanning(0)
    xp.kaiser(8, 5)
    xp.hanning(np.uint8(7)), xp.bartlett(xp.asarray(8, 'u8')), xp.hamming(np.int8(8))
""")
def test_rounded_values(code):
    check(code, ARRAYS, ulps=16)
