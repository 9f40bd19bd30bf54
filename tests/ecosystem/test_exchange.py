"""DLPack and the CUDA array interface, as far as NumPy and pygpu itself can play the peer."""

import ctypes
import gc
import sys
import threading
import weakref
from types import SimpleNamespace

import numpy as np
import pytest
from common import DTYPES, LAYOUTS, assert_same, counting, laid_out, run_python, sample
from numpy.testing import assert_array_equal

import pygpu
from pygpu import GPUArray, driver
from pygpu._base.exchange import from_interface, import_array, interface_of
from pygpu._kernels.addresses import device_address


class Producer:
    """Hides a GPUArray behind DLPack."""

    def __init__(self, array):
        self.__dlpack__, self.__dlpack_device__ = array.__dlpack__, array.__dlpack_device__


class OldProducer:
    def __init__(self, array):
        self.__dlpack__ = lambda stream=None: array.__dlpack__(stream=stream)
        self.__dlpack_device__ = array.__dlpack_device__


class Download:
    """What numpy.from_dlpack(array, device="cpu") asks for, which NumPy 2.0 cannot."""

    def __init__(self, array):
        self.array = array

    def __dlpack__(self, **options):
        return self.array.__dlpack__(**options | {"dl_device": (1, 0)})


class Versioned(ctypes.Structure):
    """DLManagedTensorVersioned, written out from the specification."""

    _fields_ = [
        *[(name, ctypes.c_uint32) for name in ("major", "minor")],
        *[(name, ctypes.c_uint64) for name in ("manager", "deleter", "flags", "data")],
        *[(name, ctypes.c_int32) for name in ("device_type", "device_id", "ndim")],
        *[(name, ctypes.c_uint8) for name in ("code", "bits")],
        ("lanes", ctypes.c_uint16),
        *[(name, ctypes.POINTER(ctypes.c_int64)) for name in ("shape", "strides")],
        ("byte_offset", ctypes.c_uint64),
    ]


def exported(array, **options):
    capsule = array.__dlpack__(max_version=(1, 0), **options)
    pointer = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)
    address = pointer(("PyCapsule_GetPointer", ctypes.pythonapi))(capsule, b"dltensor_versioned")
    tensor = Versioned.from_address(address)
    tensor.capsule = capsule
    return tensor


def through_interface(array):
    return from_interface(array, interface_of(array), array.device)


ROUTES = [
    pytest.param(lambda a: pygpu.from_dlpack(Producer(a)), id="dlpack"),
    pytest.param(lambda a: pygpu.from_dlpack(OldProducer(a)), id="old-dlpack"),
    pytest.param(lambda a: pygpu.from_dlpack(a.__dlpack__()), id="capsule"),
    pytest.param(through_interface, id="interface"),
]


@pytest.mark.parametrize("dtype", DTYPES, ids=str)
@pytest.mark.parametrize("shape", [(), (0, 3), (2, 3)])
def test_numpy_both_ways(dtype, shape):
    host = sample(shape, dtype)
    assert_same(pygpu.from_dlpack(host), host)
    assert_array_equal(np.from_dlpack(Download(pygpu.to_gpu(host))), host, strict=True)


@pytest.mark.parametrize("route", ROUTES)
@pytest.mark.parametrize("layout", LAYOUTS)
def test_layouts_survive(route, layout):
    host = sample((3, 4))
    if layout == "misaligned" and route is not through_interface:
        with pytest.raises(BufferError, match="multiples"):
            route(laid_out(host, layout))
    else:
        assert_same(route(laid_out(host, layout)), host)


@pytest.mark.parametrize("route", ROUTES)
def test_writes_show_on_both_sides_without_a_flush(route):
    a = pygpu.zeros(6) + 1
    b = route(a)
    before = a * 1
    b += 2
    a *= 10
    assert b.ptr == a.ptr
    assert_same(b, np.full(6, 30.0))
    assert_same(before, np.ones(6))


@pytest.mark.parametrize("route", ROUTES)
def test_a_result_is_not_read_from_a_stale_mirror(route):
    total = pygpu.zeros(())
    other = route(total)
    pygpu.sum(pygpu.ones(5), out=total)
    other.set(np.array(7.0))
    assert float(total) == 7


@pytest.mark.parametrize("route", ROUTES)
def test_overlap_between_two_imports(route):
    a = pygpu.to_gpu(np.arange(5000.0))
    target = route(a[1:])
    target += route(a[:-1])
    assert_same(a, np.maximum(2 * np.arange(5000.0) - 1, 0))


@pytest.mark.parametrize("route", ROUTES)
def test_the_owner_lives_as_long_as_any_view(route):
    a = pygpu.to_gpu(np.arange(6.0))
    alive = weakref.ref(a)
    view = route(a)[2:]
    del a
    gc.collect()
    assert alive() is not None
    doubled = view * 2
    del view
    pygpu.synchronize()
    assert alive() is None
    assert_same(doubled, np.arange(2.0, 6.0) * 2)


def test_fusion_resumes_when_the_last_capsule_dies():
    def launches():
        with counting() as count:
            a.__iadd__(1).__imul__(2)
        return count.launches

    a = pygpu.zeros(6)
    capsules = [a.__dlpack__(), a.__dlpack__()]
    capsules.pop()
    assert launches() == 2
    capsules.pop()
    assert launches() == 1


def test_the_cpu_device_shares_with_numpy():
    host = np.arange(6.0)
    a = pygpu.from_dlpack(host[::-2], device="cpu", copy=False)
    a += 10
    assert_array_equal(host, [0, 11, 2, 13, 4, 15])
    assert np.shares_memory(np.from_dlpack(a), host)


def test_strides_count_elements():
    tensor = exported(pygpu.zeros((3, 4), "f4")[:, ::-1].T)
    assert (tensor.shape[:2], tensor.strides[:2]) == ([4, 3], [-1, 4])
    assert (tensor.major, tensor.flags, tensor.code, tensor.bits, tensor.lanes) == (1, 0, 2, 32, 1)


def test_import_adds_the_byte_offset_and_accepts_no_strides():
    tensor = exported(pygpu.to_gpu(np.arange(6.0).reshape(2, 3)))
    tensor.data -= 16
    tensor.byte_offset, tensor.strides = 16, None
    assert_same(pygpu.from_dlpack(tensor.capsule), np.arange(6.0).reshape(2, 3))


@pytest.mark.parametrize(
    ("field", "value"),
    [("major", 2), ("code", 4), ("lanes", 4), ("ndim", 33), ("device_type", 10), ("data", 0)],
)
def test_a_refused_capsule_is_still_released(field, value):
    a = pygpu.zeros(3, "f2")
    count = sys.getrefcount(a)
    tensor = exported(a)
    setattr(tensor, field, value)
    with pytest.raises(BufferError):
        pygpu.from_dlpack(tensor.capsule)
    del tensor
    assert sys.getrefcount(a) == count


def test_a_capsule_is_consumed_once():
    capsule = pygpu.zeros(3).__dlpack__()
    pygpu.from_dlpack(capsule)
    with pytest.raises(ValueError, match="unused DLPack capsule"):
        pygpu.from_dlpack(capsule)


def test_the_deleter_takes_the_gil_on_any_thread():
    a = pygpu.zeros(3)
    count = sys.getrefcount(a)
    tensor = exported(a)
    rename = ctypes.PYFUNCTYPE(ctypes.c_int, ctypes.py_object, ctypes.c_char_p)
    rename(("PyCapsule_SetName", ctypes.pythonapi))(tensor.capsule, None)
    deleter = ctypes.CFUNCTYPE(None, ctypes.c_void_p)(tensor.deleter)
    thread = threading.Thread(target=deleter, args=[ctypes.addressof(tensor)])
    thread.start()
    thread.join()
    assert sys.getrefcount(a) == count


def test_read_only_stays_read_only():
    a = pygpu.zeros(3)
    a.flags.writeable = False
    for b in (pygpu.from_dlpack(Producer(a)), through_interface(a)):
        with pytest.raises(ValueError, match="read-only"):
            b += 1
    with pytest.raises(BufferError, match=r"read-only.*copy\(\)"):
        pygpu.from_dlpack(OldProducer(a))
    assert_same(pygpu.from_dlpack(a.__dlpack__(copy=True)), np.zeros(3))


def test_a_read_only_numpy_array():
    host = np.arange(6.0)
    frozen = np.broadcast_to(host[::-2], (2, 3))
    assert_same(pygpu.from_dlpack(frozen), frozen)
    shared = pygpu.from_dlpack(frozen, device="cpu", copy=False)
    assert (shared.ptr, shared.flags.writeable) == (frozen.ctypes.data, False)


def test_copies_are_flagged():
    a = pygpu.zeros(3)
    assert exported(a, copy=True).flags == 2
    assert pygpu.from_dlpack(a, copy=True).ptr != a.ptr == pygpu.from_dlpack(a).ptr
    misaligned = laid_out(sample(3), "misaligned")
    assert exported(misaligned, copy=True).flags == 2
    for copy in None, False:
        with pytest.raises(BufferError, match=r"multiples.*copy\(\)"):
            exported(misaligned, copy=copy)


class CopyingProducer(Producer):
    """Exports a copy, whatever it is asked."""

    def __init__(self, array):
        super().__init__(array)
        self.requests = []

        def export(copy=None, **options):
            self.requests.append(copy)
            return array.__dlpack__(copy=True, **options)

        self.__dlpack__ = export


class LazyView(Producer):
    """As in PyTorch, a flag says that the values are not those in memory."""

    def __init__(self, array, negated=False, conjugated=False):
        super().__init__(array)
        self.is_neg, self.is_conj = lambda: negated, lambda: conjugated
        self.resolve_neg = lambda: LazyView(-array, False, conjugated) if negated else self
        self.resolve_conj = lambda: LazyView(array.conj(), negated) if conjugated else self


def assert_stands_in(producer, expected):
    """The producer's memory cannot be shared, and no write to its stand-in can get lost."""
    stand_in = pygpu.from_dlpack(producer)
    assert_same(stand_in, expected)
    with pytest.raises(ValueError, match="read-only"):
        stand_in += 1
    own = pygpu.from_dlpack(producer, copy=True)
    own += 1
    assert_same(own, expected + 1)
    with pytest.raises(BufferError, match="cannot share"):
        pygpu.from_dlpack(producer, copy=False)


def test_a_producer_that_copies():
    a = pygpu.zeros(3)
    producer = CopyingProducer(a)
    assert_stands_in(producer, np.zeros(3))
    assert producer.requests[-1] is False
    with pytest.raises(BufferError, match="cannot share"):
        pygpu.from_dlpack(a.__dlpack__(max_version=(1, 0), copy=True), copy=False)


def test_lazy_views():
    host = sample(3, "c16")
    z = pygpu.to_gpu(host)
    assert_stands_in(LazyView(z, negated=True), -host)
    assert_stands_in(LazyView(z, conjugated=True), host.conj())
    assert_stands_in(LazyView(z, True, True), -host.conj())
    assert pygpu.from_dlpack(LazyView(z), copy=False).ptr == z.ptr


@pytest.mark.gpu
def test_an_upload_that_nobody_asked_for_is_read_only():
    host, device = np.zeros(3), pygpu.current_device()
    with pytest.raises(ValueError, match="read-only"):
        pygpu.from_dlpack(host)[0] = 1
    assert pygpu.from_dlpack(host, copy=True).flags.writeable
    assert pygpu.from_dlpack(host, device=device).flags.writeable


@pytest.mark.parametrize("size", [1, 5000, 16 << 10, (16 << 10) + 1, (512 << 10) - 1, 512 << 10])
def test_an_upload_has_read_its_source_when_it_returns(size):
    host, arrays = np.zeros(size, "u1"), []
    for value in range(40):
        host[:] = value
        arrays.append(pygpu.to_gpu(host))
    assert all((a.get() == value).all() for value, a in enumerate(arrays))


@pytest.mark.parametrize(
    ("options", "error"),
    [
        ({"stream": -2}, ValueError),
        ({"stream": "default"}, TypeError),
        ({"max_version": 1}, TypeError),
        ({"dl_device": (10, 0)}, BufferError),
    ],
)
def test_bad_requests(options, error):
    with pytest.raises(error):
        pygpu.zeros(3).__dlpack__(**options)


def test_structs_pass_only_through_the_interface():
    host = np.array([(1, 2.5), (3, 4.5)], np.dtype([("a", "i1"), ("b", "f8")], align=True))
    a = pygpu.to_gpu(host)
    assert through_interface(a).get().tolist() == host.tolist()
    with pytest.raises(BufferError, match="fields"):
        a.__dlpack__()


def test_the_interface_in_detail():
    a = pygpu.zeros((4, 6), "f4")
    assert interface_of(a[:, 1::2]) == {
        "version": 3,
        "shape": (4, 3),
        "typestr": "<f4",
        "descr": [("", "<f4")],
        "strides": (24, 8),
        "data": (a.ptr + 4, False),
        "stream": 1,
    }
    assert interface_of(a)["strides"] is None
    assert interface_of(a[:0])["data"] == (0, False)
    assert through_interface(a[:0]).shape == (0, 6)
    assert hasattr(a, "__cuda_array_interface__") == (a.device.kind == "cuda")


@pytest.mark.parametrize(
    ("change", "error"),
    [
        ({"stream": 0}, ValueError),
        ({"mask": object()}, BufferError),
        ({"typestr": ">f8"}, BufferError),
        ({"typestr": "|O"}, TypeError),
        ({"shape": (-1,)}, ValueError),
        ({"strides": (8, 8)}, ValueError),
    ],
)
def test_bad_interfaces(change, error):
    a = pygpu.zeros(3)
    with pytest.raises(error):
        from_interface(a, interface_of(a) | change, a.device)


@pytest.mark.parametrize("obj", [np.zeros(3), [1], 2.0, None, Producer(np.zeros(3)), np.ndarray])
def test_host_objects_are_not_imported(obj):
    assert import_array(obj) is None


@pytest.mark.gpu
def test_a_strided_host_array_reaches_a_gpu_without_a_host_compiler(monkeypatch):
    monkeypatch.setenv("CXX", "no-such-compiler")
    host = np.arange(24.0).reshape(4, 6)[::-1, ::2]
    assert_same(pygpu.from_dlpack(host), host)


def test_streams():
    stream = pygpu._core.Stream()
    assert stream.__cuda_stream__() == (0, stream.handle)
    for peer in (stream, stream.handle, SimpleNamespace(cuda_stream=stream.handle)):
        with pygpu.ordered_with(peer):
            a = pygpu.zeros(6) + 1
        assert_same(a, np.ones(6))
    with pytest.raises(TypeError, match="__cuda_stream__"), pygpu.ordered_with("fast"):
        pass


def test_exit_with_shared_memory_alive():
    result = run_python(
        "import numpy, pygpu; a = pygpu.to_gpu([1.0]); capsule = a.__dlpack__()\n"
        "numpy.kept = pygpu.from_dlpack(a.__dlpack__()), "
        "numpy.from_dlpack(pygpu.to_gpu(a, device='cpu'))"
    )
    assert result.returncode == 0
    assert "Error" not in result.stderr


def test_registered_memory_is_addressed_as_the_driver_says(monkeypatch):
    host = driver.register_host_memory(driver.aligned_zeros((4, 1024), "f4"))
    GPUArray(1024, "f4", gpudata=device_address(host[2])).fill(7)
    pygpu.synchronize()
    assert host.sum(axis=1).tolist() == [0, 0, 7 * 1024, 0]
    monkeypatch.setattr(host.base, "get_device_pointer", lambda: 1 << 40)
    assert device_address(host[2]) == (1 << 40) + 2 * 4096
    assert device_address(np.zeros(3)) is None
