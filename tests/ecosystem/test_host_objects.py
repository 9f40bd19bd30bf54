"""Host objects that NumPy would view, or that mean more than their numbers."""

import array
import mmap

import numpy as np
import pytest
from common import assert_same

import pygpu

pytestmark = pytest.mark.filterwarnings("ignore:the matrix subclass")

MASKED = np.ma.array([1.0, 2, 1000], mask=[0, 0, 1])


class Metres(np.ndarray):
    def __array_ufunc__(self, *args, **kwargs):
        return NotImplemented


USES = {
    "mean": pygpu.mean,
    "std": pygpu.std,
    "cumsum": pygpu.cumsum,
    "sort": pygpu.sort,
    "median": pygpu.median,
    "reshape": lambda x: pygpu.reshape(x, -1),
    "stack": lambda x: pygpu.stack([x, x]),
    "dot": lambda x: pygpu.dot(x, pygpu.ones(3)),
    "operator": lambda x: pygpu.ones(3) * x,
    "average": lambda x: pygpu.average(x, weights=pygpu.ones(np.shape(x))),
    "asanyarray": pygpu.asanyarray,
    "subok": lambda x: pygpu.array(x, subok=True),
}


@pytest.mark.parametrize("use", USES)
@pytest.mark.parametrize(
    "value, cure",
    [
        (MASKED, "filled"),
        (np.ones((1, 3)).view(np.matrix), "with @"),
        (np.ones(3).view(Metres), "bare numbers"),
    ],
)
def test_meaning_is_not_dropped(use, value, cure):
    with pytest.raises(TypeError, match=cure):
        USES[use](value)


def test_a_matrix_times_a_vector_is_not_elementwise():
    with pytest.raises(TypeError, match="with @"):
        np.eye(2).view(np.matrix) * pygpu.ones((2, 1))


def test_what_drops_the_mask_in_numpy_does_here():
    target = pygpu.zeros(3)
    target[:] = MASKED
    for a in (target, pygpu.asarray(MASKED), pygpu.array(MASKED), pygpu.to_gpu(MASKED)):
        assert_same(a, MASKED.data)
    assert pygpu.mean(np.ma.array([1.0, 2], mask=False)) == 1.5


@pytest.mark.parametrize("name", ["sum", "mean", "max", "argmin", "std", "cumsum", "prod"])
def test_missing_values_of_pandas(name):
    pd = pytest.importorskip("pandas")
    whole, holed = pd.Series([1.0, 2, 4]), pd.Series([1.0, np.nan, 4])
    assert_same(getattr(pygpu, name)(whole), getattr(np, name)(whole.to_numpy()), ulps=2)
    with pytest.raises(TypeError, match="dropna"):
        getattr(pygpu, name)(holed)
    assert pygpu.nansum(holed) == 5 and pygpu.isnan(holed).tolist() == [False, True, False]


def test_labels_of_pandas():
    pd = pytest.importorskip("pandas")
    series = pd.Series([1.0, 2])
    assert pygpu.add(series, series).tolist() == [2, 4]
    with pytest.raises(TypeError, match="labels"):
        pygpu.add(series, series[::-1])


BUFFERS = {
    "bytearray": lambda: bytearray(4),
    "memoryview": lambda: memoryview(bytearray(4)),
    "array": lambda: array.array("B", bytes(4)),
    "mmap": lambda: mmap.mmap(-1, 4),
}


@pytest.mark.parametrize("kind", BUFFERS)
def test_frombuffer_shares_a_writable_buffer(kind):
    memory = BUFFERS[kind]()
    view = pygpu.frombuffer(memory, "u1")
    view[:] = pygpu.arange(4)
    memory[0] = 9
    assert bytes(memory) == b"\x09\1\2\3" and view[0] == 9


def test_frombuffer_of_bytes_and_of_a_device_array():
    assert_same(pygpu.frombuffer(b"\1\2", "u1"), np.array([1, 2], "u1"))
    a = pygpu.zeros((2, 2), "u2")
    pygpu.frombuffer(a, "u1", 2, offset=2)[:] = 1
    assert a.tolist() == [[0, 257], [0, 0]]
    with pytest.raises(ValueError, match="8 bytes"):
        pygpu.frombuffer(a, "u4", offset=2)


@pytest.mark.parametrize("kind", [*BUFFERS, "memmap"])
def test_asarray_of_a_buffer_takes_no_write(kind, tmp_path):
    memory = BUFFERS.get(kind, lambda: np.memmap(tmp_path / "f", "u1", "w+", shape=4))()
    with pytest.raises(ValueError, match="would not reach"):
        pygpu.asarray(memory)[1:] = 7
    for copy in (pygpu.array(memory), pygpu.asarray(memory, float)):
        copy += 1
        assert copy.tolist() == [1] * 4


@pytest.mark.parametrize(
    "view",
    [pygpu.ravel, pygpu.transpose, pygpu.atleast_2d, pygpu.real, lambda h: pygpu.split(h[:], 2)[0]],
)
def test_a_view_of_a_host_array_takes_no_write_while_that_lives(view):
    host = np.zeros((2, 2))
    viewed = view(host)
    with pytest.raises(ValueError, match="would not reach"):
        viewed += 1
    del host
    viewed += 1
    assert viewed.all()


def test_a_list_of_fortran_arrays_gives_c_order():
    pieces = [pygpu.ones((3, 4), order="F")] * 2
    assert pygpu.array(pieces).flags.c_contiguous
    assert pygpu.array(pieces, order="F").flags.f_contiguous
