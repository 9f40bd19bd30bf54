"""The buffer protocol: every buffer is a host snapshot, and no write to one is lost silently."""

import gc
import hashlib
import io
import struct
import sys

import numpy as np
import pytest
from common import DTYPES, LAYOUTS, assert_same, counting, laid_out, sample
from numpy.testing import assert_array_equal

import pygpu


@pytest.mark.parametrize("dtype", DTYPES, ids=str)
@pytest.mark.parametrize("shape", [(), (0, 2), (2, 3)])
def test_memoryview_is_like_numpy(dtype, shape):
    host = sample(shape, dtype)
    ours, theirs = memoryview(pygpu.to_gpu(host)), memoryview(host)
    assert (ours.format, ours.shape, ours.nbytes) == (theirs.format, theirs.shape, theirs.nbytes)
    assert ours.readonly
    assert ours.tobytes() == theirs.tobytes()


@pytest.mark.parametrize("layout", LAYOUTS)
def test_readers_see_c_order(layout):
    host = sample((3, 4))
    a, file = laid_out(host, layout), io.BytesIO()
    file.write(a)
    assert file.getvalue() == bytes(a) == host.tobytes()
    assert hashlib.sha256(a).digest() == hashlib.sha256(host).digest()
    assert_array_equal(np.asarray(a), host, strict=True)


def test_snapshots_are_read_only_and_never_shared():
    a = pygpu.zeros(3)
    first, second = np.asarray(a), np.asarray(a)
    a += 1
    assert not np.shares_memory(first, second)
    assert_array_equal(first, 0)
    assert_array_equal(np.asarray(a), 1)
    with pytest.raises(ValueError, match="read-only"):
        first[0] = 1
    assert np.array(a).flags.writeable


def test_a_snapshot_takes_one_download_and_outlives_the_array():
    a = pygpu.to_gpu(np.arange(1e5))
    with counting() as count:
        host = np.asarray(a)
    del a
    gc.collect()
    assert count.downloads == 1
    assert_array_equal(host, np.arange(1e5))


@pytest.mark.parametrize("layout", LAYOUTS)
def test_readinto_writes_back(layout):
    old, new = sample((3, 4)), sample((3, 4), seed=1)
    a = laid_out(old, layout)
    assert io.BytesIO(new[:2].tobytes()).readinto(a) == 32
    assert_same(a, np.concatenate([new[:2], old[2:]]))


def test_pack_into_an_element():
    a = pygpu.zeros(3)
    struct.pack_into("d", a[1], 0, 2.5)
    assert_same(a, [0, 2.5, 0])


@pytest.mark.parametrize("layout", LAYOUTS)
def test_host_view_writes_back(layout):
    host = sample((3, 4))
    a = laid_out(host, layout)
    earlier = a * 2
    with a.host_view() as view:
        view[1] = 7
    assert_same(earlier, host * 2)
    host[1] = 7
    assert_same(a, host)
    with pytest.raises(ValueError, match="read-only"):
        view[0] = 0


@pytest.mark.parametrize(
    "use",
    [
        lambda a: a + 1,
        lambda a: a[1:].fill(0),
        lambda a: a.get(),
        lambda a: a.set(np.ones(4)),
        lambda a: a.sum(),
        lambda a: a.ptr,
        lambda a: a.__dlpack__(),
        lambda a: a.host_view().__enter__(),
        memoryview,
        np.asarray,
    ],
)
def test_lent_memory_refuses_other_use(use):
    a = pygpu.zeros(4)
    with a.host_view() as view:
        view += 1
        with pytest.raises(BufferError, match="lent"):
            use(a)
    assert_same(a, np.ones(4))


def test_an_exception_still_writes_back():
    a = pygpu.zeros(2)
    with pytest.raises(KeyError), a.host_view() as view:
        view[0] = 1
        raise KeyError
    assert_same(a, [1.0, 0.0])


def test_a_host_view_lends_only_inside_its_block():
    a = pygpu.zeros(2)
    loan = a.host_view()
    for expected in (2.0, 4.0):
        a += 1
        with loan as view:
            view += 1
        assert_same(a, np.full(2, expected))


def test_read_only_arrays_refuse_writers():
    a = pygpu.zeros(2)
    a.flags.writeable = False
    with pytest.raises(TypeError, match="read-write"):
        io.BytesIO(bytes(16)).readinto(a)
    with pytest.raises(ValueError, match="read-only"), a.host_view():
        pass


def test_no_array_is_built_on_a_released_buffer():
    with pytest.raises((BufferError, TypeError)):
        np.ndarray(3, buffer=pygpu.zeros(3))


def test_frombuffer_neither_dangles_nor_locks_the_array():
    a = pygpu.to_gpu(np.arange(1000.0))
    host = np.frombuffer(a)
    a += 1
    clutter = [np.ones(1000) for _ in range(8)]
    assert_array_equal(host, np.arange(1000.0) * clutter[0])
    assert not host.flags.writeable


def test_no_reference_leaks():
    a = pygpu.zeros(4)
    count = sys.getrefcount(a)
    memoryview(a).release()
    io.BytesIO(bytes(32)).readinto(a)
    with a.host_view():
        pass
    assert sys.getrefcount(a) == count


def test_either_side_of_a_host_view_may_be_reshaped():
    a = pygpu.zeros(6, "u1")
    with a.host_view() as view:
        view[:] = range(6)
        a.shape, view.dtype = (2, 3), "u2"
    assert a.tolist() == [[0, 1, 2], [3, 4, 5]]
