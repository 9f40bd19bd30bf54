"""Assigning to the layout, the memory and the own attributes of a peer's arrays."""

import copy
import gc
import itertools
import pickle
import weakref
from collections.abc import Iterable

import numpy as np
import pytest
from common import assert_same, counting

import pygpu
from pygpu import driver, gpuarray, tools
from pygpu.cl import array as cl_array
from pygpu.compiler import SourceModule
from pygpu.elementwise import ElementwiseKernel
from pygpu.gpuarray import GPUArray, to_gpu

X = np.arange(24, dtype="f4")
BOTH_PEERS = pytest.mark.parametrize("upload", [to_gpu, cl_array.to_device], ids=["cuda", "cl"])


@pytest.fixture(scope="module")
def increment():
    source = "__global__ void increment(float *x) { x[threadIdx.x] += 1; }"
    return SourceModule(source).get_function("increment")


def bytes_in_use():
    pygpu.synchronize()
    return pygpu.stats()["bytes_in_use"]


class Field(GPUArray):
    def __init__(self, name, size):
        super().__init__(size, "f4")
        self.name, self.offset, self.queue = name, 3, "mine"


class Exporter:
    def __init__(self, array):
        self.__dlpack__, self.__dlpack_device__ = array.__dlpack__, array.__dlpack_device__


class Buffer(driver.ArgumentHandler):
    def __init__(self, host):
        self.memory = driver.to_device(host)

    def __int__(self):
        return int(self.memory)

    def get_device_alloc(self):
        return self.memory


@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize("shape", [(2,), (2, 3), (4, 3, 2)])
def test_every_order_of_assignments_gives_the_same_array(shape, order):
    wanted = np.arange(np.prod(shape), dtype="i2").reshape(shape, order=order)
    values = {name: getattr(wanted, name) for name in ("shape", "strides", "dtype", "size")}
    values["gpudata"] = driver.to_device(wanted.ravel("K"))
    for names in itertools.permutations(values):
        a = gpuarray.empty((3, 2), "f4")
        for name in names:
            setattr(a, name, values[name])
            assert getattr(a, name) == values[name]
        assert (a.strides, a.mem_size, a.nbytes) == (wanted.strides, wanted.size, wanted.nbytes)
        assert_same(a, wanted)


def test_a_plane_of_a_fortran_array_by_hand(increment):
    host = X.reshape((2, 3, 4), order="F").copy("F")
    whole = to_gpu(host)
    plane = whole.ravel()
    plane.shape, plane.strides = whole.shape[:2], whole.strides[:2]
    plane.gpudata = int(whole.gpudata) + whole.strides[2]
    plane.nbytes, plane.mem_size = whole.strides[2], 6
    increment(plane, block=(6, 1, 1))
    host[:, :, 1] += 1
    assert_same(whole, host)
    assert_same(plane, host[:, :, 1])


@BOTH_PEERS
def test_a_shape_alone_keeps_an_array_contiguous(upload):
    a = upload(X)
    for shape, wanted in ((-1, 6), X.reshape(4, 6)), ((2, 5), X[:10].reshape(2, 5)), (24, X):
        a.shape = shape
        assert (a.size, a.strides) == (wanted.size, wanted.strides)
        assert_same(a, wanted)
    a.dtype = np.float64
    a.shape = 12
    assert_same(a, X.view("f8"))


@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize("names", [("shape", "strides"), ("strides", "shape")])
@pytest.mark.parametrize("shape", [(4, 6), (2, 3, 4), (2, 6, 2), (1, 24)])
def test_transposing_in_place(shape, names, order):
    host = X.reshape(shape, order=order)
    a = to_gpu(host)
    for name in names:
        setattr(a, name, getattr(a, name)[::-1])
    assert_same(a, host.T)


def test_what_was_taken_earlier_keeps_its_memory_and_layout():
    a, b = to_gpu(X), to_gpu(-X[:6])
    view, place = a[2:], a.gpudata
    pending = a + a
    launches = pygpu.stats()["launches"]
    a.gpudata, b.gpudata = b.gpudata, a.gpudata
    a.shape, b.shape = b.shape, a.shape
    assert pygpu.stats()["launches"] == launches
    assert_same(a, -X[:6])
    assert_same(b, X)
    del a, b
    assert_same(pending, X + X)
    assert_same(view, X[2:])
    assert_same(GPUArray(24, "f4", gpudata=place), X)


def test_an_element_does_not_write_to_its_arrays_new_memory():
    a = to_gpu(X)
    element = pygpu.asarray(a)[20]
    a.gpudata = driver.to_device(-X)
    element.fill(7)
    assert_same(a, -X)


def test_an_export_outlives_the_assignment():
    before = bytes_in_use()
    a = to_gpu(X)
    capsule = a.__dlpack__()
    a.gpudata = None
    assert bytes_in_use() > before
    del capsule
    assert bytes_in_use() == before


def test_swapping_does_not_end_fusion():
    old, new = to_gpu(X), to_gpu(X)
    with counting() as growth:
        for _ in range(3):
            new[:] = old + old
            old.gpudata, new.gpudata = new.gpudata, old.gpudata
        assert_same(old, 8 * X)
    assert growth.launches == 1


@pytest.mark.parametrize("how", [{"gpudata": 0}, {"allocator": lambda size: 0}])
def test_memory_that_comes_later(how):
    a = GPUArray((4, 6), "f4", **how)
    assert (a.shape, a.nbytes, a[1:].shape) == ((4, 6), 96, (3, 6))
    a.shape = 24
    with pytest.raises(ValueError, match="has no memory"):
        a.get()
    a.gpudata = memory = driver.to_device(X)
    assert a.gpudata is memory
    assert_same(a, X)
    del a.gpudata
    assert a.gpudata is None
    with pytest.raises(ValueError, match="has no memory"):
        a.get()
    with pytest.raises(ValueError, match="address 0"):
        pygpu.GPUArray(3, "f4", **how)


@pytest.mark.parametrize(
    ("name", "value", "message"),
    [
        ("shape", (25,), r"shape \(25,\) .* has 96 bytes"),
        ("strides", (8,), r"strides \(8,\) .* does not fit"),
        ("strides", (-4,), "does not fit"),
        ("strides", (24, 4), "do not match shape"),
        ("dtype", "f8", "float64 does not fit"),
        ("size", 5, "size 5 does not match"),
        ("mem_size", 25, "mem_size 25 does not match"),
        ("gpudata", 0, "has no memory"),
    ],
)
def test_an_array_that_does_not_add_up_reaches_no_kernel(name, value, message, increment):
    a, other = to_gpu(X), to_gpu(X)
    earlier = getattr(a, name)
    setattr(a, name, value)
    snippet = ElementwiseKernel(f"{tools.dtype_to_ctype(a.dtype)} *x", "x[i] = 0")
    uses = [a.get, a.copy, a[1:].get, lambda: a + 1, lambda: a.fill(0), lambda: a.ptr, a.__dlpack__]
    uses += [lambda: gpuarray.sum(a), lambda: other[:2].set(a[:2].astype("f4")), lambda: snippet(a)]
    uses += [lambda: a.set(np.zeros(a.shape, a.dtype)), lambda: pickle.dumps(a), a.cumsum, a.sort]
    uses += [lambda: increment(a[:1].view("f4"), block=(1, 1, 1))]
    with counting() as growth:
        for use in uses:
            with pytest.raises(ValueError, match=message):
                use()
    assert growth.launches == 0
    setattr(a, name, earlier)
    assert_same(a, X)


@pytest.mark.parametrize(
    ("name", "value", "error"),
    [
        ("shape", (-2, 3), ValueError),
        ("shape", (2.5,), TypeError),
        ("shape", (2**62, 2**62), ValueError),
        ("strides", (2**62,), ValueError),
        ("strides", None, TypeError),
        ("dtype", ">f4", TypeError),
        ("dtype", object, TypeError),
        ("gpudata", "memory", TypeError),
        ("gpudata", X, TypeError),
        ("gpudata", -8, OverflowError),
        ("nbytes", 1.5, TypeError),
    ],
)
def test_a_bad_value_changes_nothing(name, value, error):
    a = to_gpu(X)
    with pytest.raises(error):
        setattr(a, name, value)
    assert not vars(a)
    assert_same(a, X)


def test_an_address_keeps_its_allocation_alive_and_knows_its_end():
    before = bytes_in_use()
    data, batch = to_gpu(X), gpuarray.empty(8, "f4")
    batch.gpudata = int(data.gpudata) - batch.nbytes
    batch.gpudata += batch.nbytes
    del data
    for rows in X.reshape(3, 8):
        assert_same(batch, rows)
        batch.gpudata += batch.nbytes
    with pytest.raises(ValueError, match="has 0 bytes"):
        batch.get()
    del batch
    assert bytes_in_use() == before


def test_an_array_made_at_an_address_can_grow_to_the_end_of_that_memory():
    whole = to_gpu(X)
    a = GPUArray(2, "f4", gpudata=whole.ptr + 16)
    a.shape = 20
    assert_same(a, X[4:])
    a.shape = 21
    with pytest.raises(ValueError, match="has 80 bytes"):
        a.get()


def test_imported_memory_has_an_end():
    a = GPUArray(2, "f4", gpudata=pygpu.from_dlpack(Exporter(to_gpu(X)[:6])).gpudata)
    a.shape = 6
    assert_same(a, X[:6])
    a.shape = 7
    with pytest.raises(ValueError, match="has 24 bytes"):
        a.get()


def test_a_pools_block_is_held_by_the_array_and_by_its_views():
    pool = tools.DeviceMemoryPool()
    a = gpuarray.empty(24, "f4", pool.allocate)
    view = a[1:]
    a.gpudata = pool.allocate(96)
    assert pool.active_blocks == 2
    del view
    assert pool.active_blocks == 1
    a.gpudata += 8
    a.shape = 22
    a.set(X[2:])
    assert pool.active_blocks == 1
    assert_same(a, X[2:])
    (a.gpudata - 8).free()
    a.gpudata = driver.to_device(X)
    assert pool.active_blocks == 0
    assert_same(a, X[:22])


def test_an_object_that_holds_memory(increment):
    buffer = Buffer(X)
    increment(buffer, block=(24, 1, 1))
    a, watched = gpuarray.empty(24, "f4"), weakref.ref(buffer)
    a.gpudata = buffer
    view = a[1:]
    del buffer
    a.gpudata = None
    assert watched() is not None
    assert_same(view, X[1:] + 1)
    del view
    assert watched() is None
    assert isinstance(driver.In(X), driver.ArgumentHandler)


def test_read_only_memory_stays_read_only():
    locked, a = to_gpu(X), to_gpu(X)
    locked.setflags(write=False)
    a.gpudata = locked.gpudata
    with pytest.raises(ValueError, match="read-only"):
        a.fill(0)


def test_labels_that_leave_the_layout_alone():
    a, pool = to_gpu(X), tools.DeviceMemoryPool()
    a.nbytes, a.base, a.allocator = 128, pool, pool.allocate
    assert (a.nbytes, a.base, a[1:].allocator) == (128, pool, pool.allocate)
    assert_same(a, X)


def test_pyopencls_arrays_move_with_their_buffer_and_offset():
    class Part(cl_array.Array):
        def __init__(self, size):
            super().__init__(None, size, "f4")
            self.queue = self.events = None

    a, whole = Part(4), cl_array.to_device(X)
    a.offset, a.base_data = 16, whole.base_data
    assert (type(a), a.offset, a.base_data, a.queue) == (Part, 16, whole.base_data, None)
    assert_same(a, X[4:8])


@pytest.mark.parametrize(
    "name", ["label", "offset", "queue", "base_data", "data", "events", "context", "device"]
)
def test_own_attributes(name):
    for a in to_gpu(X), Field("f", 24):
        a.set(X)
        setattr(a, name, ["own"])
        assert getattr(a[1:], name, None) != ["own"]
        for twin in copy.copy(a), copy.deepcopy(a), pickle.loads(pickle.dumps(a)):
            assert (type(twin), vars(twin)) == (type(a), vars(a))
            assert twin.gpudata != a.gpudata
            assert_same(twin, X)
        assert getattr(copy.copy(a), name) is getattr(a, name)
    with pytest.raises(AttributeError):
        setattr(pygpu.zeros(1), name, 1)


@BOTH_PEERS
def test_a_copy_does_not_take_what_was_assigned_to_the_layout(upload):
    a = upload(X)
    a.gpudata, a.shape, a.strides, a.itself = a.gpudata + 4, (3,), (8,), a
    for twin in copy.deepcopy(a), pickle.loads(pickle.dumps(a)):
        assert list(vars(twin)) == ["itself"] and twin.itself is twin
        assert_same(twin, X[1:7:2])


def test_cycles_are_collected_and_assignments_leave_nothing_behind():
    gc.collect()
    before = bytes_in_use()
    a, b = to_gpu(X), Field("f", 24)
    a.view_of_itself, a.other, b.base = a[1:], b, b
    a.gpudata = pygpu.asarray(a).gpudata
    b.allocator = lambda size, b=b: b
    objects = len(gc.get_objects())
    for _ in range(1000):
        b.gpudata = b[:].gpudata
    assert len(gc.get_objects()) < objects + 100
    del a, b
    gc.collect()
    assert bytes_in_use() == before
    assert not vars(to_gpu(X))


@pytest.mark.parametrize("name", ["strides", "gpudata", "nbytes", "size", "dtype", "base"])
def test_plain_arrays_take_none(name):
    a = pygpu.zeros(3)
    with pytest.raises(AttributeError):
        setattr(a, name, getattr(a, name))


def test_arrays_iterate_but_are_no_iterables():
    for a in to_gpu(X[:3]), Field("f", 3).fill(0), cl_array.to_device(X[:3]):
        assert not isinstance(a, Iterable)
        for element in a:
            element.fill(7)
        assert [*map(float, a)] == [7, 7, 7]
        with pytest.raises(TypeError, match="0-d"):
            iter(a[0])


def test_an_array_can_be_given_a_subclass():
    a = to_gpu(X)
    a.__class__, a.name = Field, "late"
    twin = copy.copy(a)
    assert (type(twin), twin.name) == (Field, "late")
    assert_same(twin, X)


def test_a_subclass_that_makes_its_own_results():
    class Tagged(Field):
        def _new_like_me(self, dtype=None):
            made = Tagged(self.name + "'", self.size)
            made.dtype = dtype or self.dtype
            return made

    a = Tagged("a", 24)
    a.set(X)
    for result, name, wanted in (a + a, "a'", X + X), (a.astype("i4"), "a'", X.astype("i4")):
        assert (type(result), result.name) == (Tagged, name)
        assert_same(result, wanted)
    assert a.conj() is a and a.mul_add(1, a, 1, out=a) is a


def test_copying_between_any_strides():
    a, host = gpuarray.zeros((4, 6), "f4"), np.zeros((4, 6), "f4")
    gpuarray._memcpy_discontig(a[:, ::2], X[:12].reshape(4, 3))
    gpuarray._memcpy_discontig(host[:, 1::2], a[:, ::2], async_=True, stream=driver.Stream())
    np.testing.assert_array_equal(host[:, 1::2], X[:12].reshape(4, 3))
    with pytest.raises(ValueError, match="cannot copy"):
        gpuarray._memcpy_discontig(a, host[0])
