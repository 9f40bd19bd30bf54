"""cupy.cuda: devices, streams, memory and the runtime."""

import ctypes
import threading
from types import SimpleNamespace

import numpy as np
import pytest
from common import assert_same, counting

import pygpu
import pygpu.cupy as cp
from pygpu import cupyx, driver
from pygpu.cupy import cuda
from pygpu.cupy.cuda import runtime


def test_devices():
    a = cp.zeros(2)
    assert a.device == cuda.Device() == cuda.Device(a.device) and isinstance(a.device, cuda.Device)
    assert {cuda.Device(0): "found"}[a.device] and a.device.id == int(a.device) == 0
    with a.device as device:
        assert device.attributes["WarpSize"] == 32 and device.mem_info[1] > 0
    with pytest.raises(runtime.CUDARuntimeError, match="no device") as caught:
        cuda.Device(runtime.getDeviceCount()).use()
    assert caught.value.status == 101
    facts = runtime.getDeviceProperties(0)
    assert f"{facts['major']}{facts['minor']}" == a.device.compute_capability
    assert facts["maxThreadsPerBlock"] == runtime.deviceGetAttribute(
        runtime.cudaDevAttrMaxThreadsPerBlock, 0
    )


@pytest.mark.gpu
def test_an_array_of_another_device_comes_to_the_current_one():
    elsewhere = pygpu.ones(3, device="cpu")
    assert cp.asarray(elsewhere).device.kind == cp.zeros_like(elsewhere).device.kind == "cuda"


def test_the_current_stream_belongs_to_its_thread():
    seen, outer, inner = [], cuda.Stream(), cuda.Stream(non_blocking=True)
    with outer:
        with inner:
            thread = threading.Thread(target=lambda: seen.append(cuda.get_current_stream()))
            thread.start(), thread.join()
            seen.append(cuda.get_current_stream())
        seen.append(cuda.get_current_stream())
    assert [*seen, cuda.get_current_stream()] == [cuda.Stream.null, inner, outer, cuda.Stream.null]
    assert cuda.Stream.null.ptr == 0 and inner != outer


def test_fusion_goes_on_across_devices_and_streams():
    x = cp.asarray(np.ones(4, "f"))
    with counting() as growth:
        with cuda.Device(0), cuda.Stream():
            y = x + 1
        with cuda.Stream(non_blocking=True):
            y *= x
    assert growth.launches == 1 and y.tolist() == [2] * 4


def test_events_and_waits_launch_deferred_work():
    x, stream, start, end = cp.asarray(np.ones(4, "f")), cuda.Stream(), cuda.Event(), cuda.Event()
    assert start.done
    with pytest.raises(runtime.CUDARuntimeError, match="record"):
        cuda.get_elapsed_time(start, end)
    start.record()
    for wait in (lambda: stream.record(end), stream.synchronize, lambda: stream.done):
        before = pygpu.stats()["launches"]
        x += 1
        wait()
        assert pygpu.stats()["launches"] == before + 1
    stream.wait_event(end)
    stream.launch_host_func((seen := []).append, "called")
    assert cuda.get_elapsed_time(start, end) >= 0 and stream.done and seen == ["called"]


def test_an_external_stream_of_pygpus():
    native = driver.Stream()
    with cuda.ExternalStream(native.handle) as stream:
        x = cp.asarray(np.ones(4, "f")) + 1
        stream.record().synchronize()
    assert x.tolist() == [2] * 4


@pytest.mark.gpu
def test_calls_take_their_turn_in_another_librarys_stream():
    torch = pytest.importorskip("torch")
    side, tensor = torch.cuda.Stream(), torch.zeros(1 << 24, device="cuda")
    torch.cuda.synchronize()
    with torch.cuda.stream(side), cuda.ExternalStream(side.cuda_stream):
        shared = cp.asarray(tensor)
        for _ in range(10):
            torch.cuda._sleep(2_000_000)
            tensor += 1
            shared *= 2
        assert tensor.min().item() == tensor.max().item() == 2046


def doubling_kernels():
    code = 'extern "C" __global__ void twice(float *x) { x[threadIdx.x] *= 2; }'
    raw, mapping = cp.RawKernel(code, "twice"), cp.ElementwiseKernel("", "T x", "x *= 2")
    total = cp.ReductionKernel("T x", "T y", "x", "a + b", "y = 2 * a", "0")
    return [
        lambda x, stream: raw((1,), (x.size,), (x.data.ptr,), stream=stream),
        lambda x, stream: mapping(x, stream=stream),
        lambda x, stream: total(x[:, None], axis=1, out=x, stream=stream),
    ]


def test_the_streams_that_a_kernel_takes():
    native, x = driver.Stream(), cp.ones(4, "f")
    streams = cuda.Stream(), cuda.ExternalStream(native.handle), SimpleNamespace(ptr=np.intp(0))
    for double, stream in zip(doubling_kernels(), streams, strict=True):
        double(x, stream)
    assert x.tolist() == [8] * 4


@pytest.mark.gpu
@pytest.mark.parametrize("kind", [cuda.ExternalStream, SimpleNamespace])
def test_a_kernel_takes_its_turn_in_the_stream_that_it_is_given(kind):
    torch = pytest.importorskip("torch")
    for double in doubling_kernels():
        for side in torch.cuda.Stream(), torch.cuda.default_stream():
            tensor = torch.zeros(32, device="cuda")
            shared = cp.asarray(tensor)
            torch.cuda.synchronize()
            with torch.cuda.stream(side):
                for _ in range(10):
                    torch.cuda._sleep(2_000_000)
                    tensor += 1
                    double(shared, kind(ptr=side.cuda_stream))
                assert tensor.tolist() == [2046] * 32


def test_pointers():
    a = cp.asarray(np.arange(4.0))
    with counting() as growth:
        assert_same(cp.ndarray(2, "d", a[1:].data, (16,)), np.array([1.0, 3.0]))
        a.data.copy_from(a.data + 24, 8)
    assert growth.uploads == 0 and a[0].item() == 3
    assert a[1:].data.ptr - 8 == a.data.ptr == a[1:].data.mem.ptr and cp.empty(0).data.ptr == 0
    with pytest.raises(ValueError, match="does not fit"):
        cp.ndarray(5, "d", a.data)
    host = np.zeros(2)
    a.data.memset(0, 8)
    a.data.copy_to_host(host.ctypes.data, 16)
    assert host.tolist() == [0, 1]


@pytest.mark.parametrize("size", [0, 32])
def test_unowned_memory_keeps_its_owner(size):
    owner = cp.asarray(np.arange(4.0))
    memory = cuda.UnownedMemory(owner.data.ptr, size, owner)
    view = cp.ndarray(3, "d", cuda.MemoryPointer(memory, 8))[1:]
    del owner, memory
    others = [cp.asarray(np.zeros(4)) for _ in range(3)]
    assert view.tolist() == [2, 3] and others[0].sum() == 0


def test_the_runtimes_copies():
    source, target, address = np.arange(4, dtype="u1"), np.zeros(4, "u1"), runtime.malloc(4)
    runtime.memcpy(address, source.ctypes.data, 4, runtime.memcpyHostToDevice)
    runtime.memsetAsync(address, 9, 1, 0)
    runtime.memcpyAsync(target.ctypes.data, address, 4, runtime.memcpyDeviceToHost, 0)
    runtime.free(address)
    assert target.tolist() == [9, 1, 2, 3]
    with pytest.raises(runtime.CUDARuntimeError, match="freed"):
        runtime.free(address)


def test_the_pool_counts_deferred_results():
    pool = cp.get_default_memory_pool()
    before = pool.used_bytes()
    a = cp.zeros(4 << 20, "u1")
    assert pool.used_bytes() - before >= a.nbytes
    del a
    assert pool.used_bytes() == before and pool.n_free_blocks() > 0
    held = pool.total_bytes()
    assert pool.free_bytes() == held - before
    pool.free_all_blocks()
    assert pool.total_bytes() <= held - (4 << 20)


def test_a_limit_holds_while_its_pool_is_the_allocator():
    pool = cuda.MemoryPool()
    pool.set_limit(limit := pool.used_bytes() + (6 << 20))
    assert cp.empty(2 * limit, "u1").size and pool.get_limit() == limit
    with cuda.using_allocator(pool.malloc):
        kept = cp.empty(4 << 20, "u1")
        for make, size in [(cp.empty, kept.size), (cp.zeros, 2 * limit)]:
            with pytest.raises(cuda.memory.OutOfMemoryError, match="limited"):
                make(size, "u1")
    assert cp.empty(2 * limit, "u1").size


def test_pinned_memory_is_reused():
    pool = cp.get_default_pinned_memory_pool()
    pool.free_all_blocks()
    array = np.frombuffer(memory := cuda.alloc_pinned_memory(64), "f", 16)
    address = memory.ptr
    del memory
    assert pool.n_free_blocks() == 0
    del array
    assert pool.n_free_blocks() == 1 and cupyx.zeros_pinned(8).ctypes.data == address
    like = cupyx.empty_like_pinned(np.ones((2, 3, 4), "f").transpose(1, 0, 2))
    assert (like.shape, like.strides) == ((3, 2, 4), (16, 48, 4))


def test_benchmark_runs_the_work():
    x, before = cp.asarray(np.ones(4, "f")), pygpu.stats()["launches"]
    with cupyx.profiler.time_range("all"):
        times = cupyx.profiler.benchmark(cp.add, (x, 1), n_repeat=3, n_warmup=1)
    assert pygpu.stats()["launches"] - before >= 4 and "GPU-0" in str(times)
    assert (times.cpu_times.shape, times.gpu_times.shape) == ((3,), (1, 3))


def test_a_pinned_pointer_is_a_pointer_and_a_buffer():
    for start in (cuda.alloc_pinned_memory(16), cuda.PinnedMemoryPointer(cuda.PinnedMemory(16), 0)):
        later = start + 12 - 4
        assert later and (int(later) - start.ptr, later.size(), later.mem.size) == (8, 8, 16)
        np.frombuffer(start, "i4")[:] = range(4)
        assert np.frombuffer(later, "i4").tolist() == [2, 3]
        with pytest.raises(ValueError, match="outside"):
            start - 1


def test_freed_memory_stays_for_the_arrays_on_it():
    pool = cp.get_default_memory_pool()
    before, pointer = pool.used_bytes(), cuda.alloc(4096)
    a = cp.ndarray(2, "d", pointer)
    a.set(np.ones(2))
    pointer.mem.free()
    assert a.tolist() == [1, 1] and pool.used_bytes() > before
    del a
    assert pool.used_bytes() <= before


def test_a_programs_own_memory_class_and_ctypes_pointers():
    class Borrowed(cuda.BaseMemory):
        def __init__(self, array):
            self.array, self.ptr, self.size = array, array.data.ptr, array.nbytes

    a, host = cp.empty(3), np.arange(3.0)
    pointer = cuda.MemoryPointer(Borrowed(a), 0)
    pointer.copy_from_host(host.ctypes.data_as(ctypes.POINTER(ctypes.c_double)), 24)
    assert cp.ndarray(2, "d", pointer + 8).tolist() == [1, 2]


def test_a_copy_of_rows():
    a, host = cp.array(np.zeros((2, 3), "u1")), np.arange(8, dtype="u1").reshape(2, 4)
    runtime.memcpy2DAsync(a.data.ptr, 3, host.ctypes.data, 4, 2, 2, runtime.memcpyHostToDevice, 0)
    assert a.tolist() == [[0, 1, 0], [4, 5, 0]]


def test_a_memory_hook_fails_only_when_it_is_entered():
    hook = type("Peak", (cuda.memory_hook.MemoryHook,), {})()
    with pytest.raises(NotImplementedError, match=r"pygpu\.profile"), hook:
        pass
