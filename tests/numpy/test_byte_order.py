"""Bytes in the other order are NumPy's, or refused where either order could be meant."""
# ruff: noqa: E501

import io
import pickle

import numpy as np
import pytest
from oracle import check, lines

import pygpu

ARRAYS = {
    "i": np.array([1, 2, 300, 4]),
    "m": np.arange(6.0).reshape(2, 3),
    "p": np.array([(1, 2.5), (3, 4)], "u2, f4"),
}


@lines("""
    b = i.astype('>u2'); b, b.tobytes(), b.dtype, np.asarray(b).tobytes(), bytes(memoryview(b)), b.tolist()
    b = m.astype('>f4'); [x.tobytes() for x in (b.T, b[::-1, 1:], b.copy(), b.T.reshape(-1), b.flatten(), b[[1, 0]])]
    b = m.astype('>f8'); b + 1, b.sum(), b[0, 1], xp.sqrt(b), b @ b.T, b.astype('f8').tobytes(), b.astype(float, copy=False).tobytes()
    b = i.astype('>i4'); b += 1; b[0] = 9; b[b > 99] = 0; b.tobytes(), xp.asarray(b) is b, b.astype('>i4', copy=False) is b
    [x.tobytes() for x in (xp.ones(2, '>f4'), xp.full(2, 7, '>i2'), xp.array([1, 2], '>u4'), xp.asarray(i, '>i8'), xp.ones_like(i, '>u2'))]
    [x.tobytes() for x in (xp.arange(3, dtype='>i4'), xp.linspace(0, 1, 3, dtype='>f8'), xp.eye(2, dtype='>f4'), xp.ones_like(i.astype('>i2')))]
    b = i.astype('>u2'); b.view('u1'), b.view('<u2'), b.view('>u4'), b.view('>i2'), b.byteswap(), b.byteswap().tobytes()
    b = i.astype('>u2'); b.view('>i2')[0] = -1; b.byteswap().view(b.dtype.newbyteorder()), b
    m.astype('>f4').view('>u4'), m.ravel().astype('>f8').view('>c16').tobytes(), i.view('>i8').tobytes()
    b = p.astype('>u2, <f4'); b.tobytes(), b['f0'].tobytes(), b['f1'].tobytes(), b[[1, 0]].tobytes(), b.view('u1'), b[1]['f0']
    b = i.astype('>u2'); [x.tobytes() for x in (xp.flip(b), xp.roll(b, 1), xp.sort(b), b[b > 0], xp.insert(b, 0, 1), xp.tile(b, 2), xp.concatenate([b, b]))]
    i.astype('>u2').astype('<u2').tobytes(), xp.ascontiguousarray(m.T, '>f4').tobytes(), xp.frombuffer(i.astype('>u2'), 'u1')
""")
def test_like_numpy(code):
    check(code, ARRAYS)


def test_files(tmp_path):
    big = pygpu.asarray([1, 2, 3]).astype(">u2")
    big.tofile(tmp_path / "raw")
    assert (tmp_path / "raw").read_bytes() == b"\0\1\0\2\0\3"
    assert pygpu.fromfile(tmp_path / "raw", ">u2").tolist() == [1, 2, 3]
    pygpu.save(tmp_path / "saved", big)
    assert np.load(tmp_path / "saved.npy").dtype == ">u2"
    assert pickle.loads(pickle.dumps(big)).tobytes() == b"\0\1\0\2\0\3"


def test_reading_into_an_array():
    big = pygpu.empty(2, ">u2")
    io.BytesIO(b"\1\0\0\1").readinto(big)
    assert big.tolist() == [256, 1]


def test_kernels_and_other_libraries_get_the_values():
    big = pygpu.arange(3).astype(">f4")
    pygpu.ElementwiseKernel("float *x", "x[i] += 1")(big)
    assert pygpu.from_dlpack(big.__dlpack__()).tolist() == [1, 2, 3]


@pytest.mark.parametrize(
    "upload",
    [
        pygpu.asarray,
        pygpu.to_gpu,
        lambda host: pygpu.frombuffer(host.tobytes(), host.dtype),
        lambda host: pygpu.flip(pygpu.asarray(host)[::-1]).copy(),
    ],
)
def test_converted_data_must_say_which_bytes_it_means(upload, tmp_path):
    host = np.array([1, 2], ">u2")
    a = upload(host)
    assert a.dtype == np.uint16 and (a + 0).tobytes() == b"\1\0\2\0"
    for show in (a.tobytes, lambda: a.tofile(tmp_path / "raw"), lambda: a.view("u1")):
        with pytest.raises(ValueError, match="either order"):
            show()
    assert a.astype(">u2").tobytes() == host.tobytes()
    assert a.astype(a.dtype, copy=False).tobytes() == b"\1\0\2\0"
    assert a.byteswap().view(a.dtype.newbyteorder()).tobytes() == b"\1\0\2\0"
