"""pygpu.driver and pygpu.tools: memory, copies, streams and contexts."""

import gc
import weakref
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from common import LAYOUTS, assert_same, counting, laid_out, sample
from numpy.testing import assert_array_equal

import pygpu
from pygpu import GPUArray, driver, tools
from pygpu.compiler import SourceModule


@pytest.mark.parametrize("size", [0, 5, 300_000])
def test_bytes_go_there_and_back(size):
    host = sample(size)
    first, second = driver.to_device(host), driver.mem_alloc_like(host)
    driver.memcpy_dtod(second, first, host.nbytes)
    assert_array_equal(driver.from_device_like(second, host), host)
    assert_array_equal(driver.from_device(int(second), size, "f4"), host)


def test_host_buffers_as_they_come():
    host, memory = sample((3, 4)), driver.mem_alloc(48)
    for given in (host, host.astype(">f4"), host.tobytes(), np.repeat(host, 2, 1)[:, ::2]):
        driver.memset_d32(memory, 0, 12)
        driver.memcpy_htod(memory, given)
        assert_array_equal(driver.from_device(memory, (3, 4), "f4"), host)
    driver.memcpy_htod(memory, host.T)
    assert_array_equal(driver.from_device_like(memory, host.T), host.T)
    driver.memcpy_htod(memory + 4, np.float32(9))
    assert driver.from_device(memory, 2, "f4")[1] == 9


@pytest.mark.parametrize(
    ("call", "error"),
    [
        (lambda m: driver.memcpy_htod(m, bytes(17)), driver.LogicError),
        (lambda m: driver.memcpy_htod_async(m + 8, bytes(9)), driver.LogicError),
        (lambda m: driver.memcpy_dtoh(bytearray(17), m), driver.LogicError),
        (lambda m: driver.memcpy_dtod(m, driver.mem_alloc(32), 32), driver.LogicError),
        (lambda m: driver.memcpy_dtod(m, m, -1), ValueError),
        (lambda m: driver.memset_d32(m, 0, 5), driver.LogicError),
        (lambda m: driver.memset_d32(m, 0, 2**62), driver.LogicError),
        (lambda m: driver.memset_d32(m + 1, 0, 1), driver.LogicError),
        (lambda m: driver.memset_d8(m, 256, 1), OverflowError),
        (lambda m: driver.memcpy_htod(0, bytes(1)), driver.LogicError),
        (lambda m: driver.memcpy_htod(np.zeros(2), m), TypeError),
        (lambda m: driver.memcpy_htod(m, np.array([None])), TypeError),
        (lambda m: driver.memcpy_dtoh(bytes(4), m), BufferError),
        (lambda m: driver.memcpy_dtoh(np.zeros(4, "f4")[::2], m), ValueError),
        (lambda m: GPUArray(5, "f4", gpudata=m), ValueError),
        (lambda m: GPUArray(2, "f4", gpudata=m, strides=(-4,)), ValueError),
        (lambda m: (m + 4).free(), driver.LogicError),
        (lambda m: driver.mem_alloc(-1), driver.LogicError),
        (lambda m: driver.mem_alloc(2**60), driver.MemoryError),
    ],
)
def test_bad_copies_change_nothing(call, error):
    memory = driver.to_device(b"0123456789abcdef")
    with pytest.raises(error):
        call(memory)
    assert driver.from_device(memory, 16, "u1").tobytes() == b"0123456789abcdef"


def test_memsets():
    a, stream = pygpu.zeros(4, "u4"), driver.Stream()
    driver.memset_d32(a.gpudata, -1, 4)
    driver.memset_d16_async(a.gpudata + 4, 0x1234, 3, stream)
    driver.memset_d8(a[3:], 7, 2)
    assert_same(a, np.uint32([0xFFFFFFFF, 0x12341234, 0xFFFF1234, 0xFFFF0707]))


def test_gpudata_shares_storage_and_keeps_work_deferred():
    a = pygpu.arange(8, dtype="f4")
    alias = GPUArray(8, "f4", gpudata=a.gpudata)
    assert a[2:].gpudata == a.gpudata + 8
    assert a[2:].gpudata - a.gpudata == 8
    assert a.gpudata != pygpu.empty(1).gpudata
    with counting() as growth:
        a += 1
        alias *= 2
    assert growth.launches == 1
    del a
    assert_array_equal(driver.from_device(alias.gpudata, 8, "f4"), 2 * np.arange(1, 9))


def test_an_address_shows_pending_and_later_work():
    a = pygpu.arange(8, dtype="f4") + 1
    address = int(a.gpudata)
    assert address == a.ptr == a.gpudata
    assert {address: 1}[a.gpudata] == 1
    assert f"{a.gpudata:#x}" == hex(address)
    assert a.gpudata % 256 == 0
    a *= 2
    assert_array_equal(driver.from_device(address, 8, "f4"), 2 * np.arange(1, 9))


def test_use_after_free_raises():
    a = pygpu.ones(1000, "f4")
    pending, view, handle = a + 1, a[1:], a.gpudata
    pygpu.flush()
    before = pygpu.stats()["bytes_in_use"]
    handle.free()
    assert pygpu.stats()["bytes_in_use"] < before
    for use in (a.get, lambda: view + 1, lambda: int(handle), lambda: driver.memset_d8(a, 0, 1)):
        with pytest.raises(ValueError, match="free"):
            use()
    with pytest.raises(driver.LogicError, match="twice"):
        handle.free()
    assert_same(pending, np.full(1000, 2, "f4"))


def test_pitched_copies():
    host, (memory, pitch) = sample((4, 5)), driver.mem_alloc_pitch(20, 4, 4)
    copy = driver.Memcpy2D()
    copy.set_src_host(host)
    copy.set_dst_device(memory)
    copy.width_in_bytes, copy.height, copy.dst_pitch = 20, 4, pitch
    copy(aligned=True)
    driver.memset_d2d32(memory + 8, pitch, 0, 1, 4)
    host[:, 2] = 0
    corner = np.ones((2, 3), "f4")
    copy = driver.Memcpy2D()
    copy.set_src_device(memory)
    copy.set_dst_host(corner)
    copy.width_in_bytes, copy.height, copy.src_pitch = 12, 2, pitch
    copy.src_x_in_bytes, copy.src_y = 8, 2
    copy(driver.Stream())
    assert_array_equal(corner, host[2:, 2:])


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("order", "CF")
def test_async_set_and_get(layout, order):
    host, stream = sample((3, 4)), driver.Stream()
    up, down = (driver.pagelocked_zeros((3, 4), "f4", order) for _ in range(2))
    up[...] = host
    a = laid_out(np.zeros_like(host), layout)
    a.set_async(up, stream)
    assert a.get_async(stream, down) is down
    fresh = a.get(pagelocked=True, async_=True, stream=stream)
    stream.synchronize()
    assert_array_equal(down, host)
    assert_array_equal(fresh, host)
    assert fresh.base.get_device_pointer() == fresh.ctypes.data


def test_a_copy_keeps_its_host_memory_until_it_ends():
    stream, a = driver.Stream(), pygpu.empty(1 << 20, "f4")
    host = driver.pagelocked_empty(1 << 20, "f4")
    host[:] = 3
    driver.memcpy_htod_async(a.gpudata, host, stream)
    alive = weakref.ref(host)
    del host
    stream.synchronize()
    assert alive() is None
    assert (a.get() == 3).all()


@pytest.mark.parametrize("width", [5, 8])
def test_unified_ends_of_a_pitched_copy(width):
    host, back = np.arange(48, dtype="u1").reshape(3, 16), np.zeros((3, width), "u1")
    memory, pitch = driver.mem_alloc_pitch(width, 3, 4)
    driver.memset_d2d8_async(memory, pitch, -1, pitch, 3, driver.Stream())
    for source, target in [(host, memory.as_buffer(3 * pitch)), (memory, back)]:
        copy = driver.Memcpy2D()
        copy.set_src_unified(source)
        copy.set_dst_unified(target)
        copy.src_pitch, copy.dst_pitch = (16, pitch) if source is host else (pitch, width)
        copy.width_in_bytes, copy.height = width, 3
        copy(driver.Stream())
    assert (back == host[:, :width]).all()
    assert driver.from_device(memory, (3, pitch), "i1")[:, width:].max() == -1
    copy.src_pitch = width - 1
    with pytest.raises(ValueError, match="src_pitch"):
        copy()


def test_the_bases_of_host_arrays():
    flags = driver.host_alloc_flags.DEVICEMAP
    locked = driver.pagelocked_zeros_like(np.ones(3), flags)
    assert (locked.base.get_flags(), locked.base.get_device_pointer()) == (
        flags,
        locked.ctypes.data,
    )
    aligned = driver.aligned_zeros(1024, "f4")
    assert isinstance(aligned.base, driver.AlignedHostAllocation)
    assert driver.register_host_memory(aligned).base.base is aligned
    pool = tools.PageLockedMemoryPool(tools.PageLockedAllocator(flags))
    pooled = pool.allocate(5, "f8")
    assert (len(pooled.base), pool.active_blocks) == (40, 1)
    pooled.base.free()
    del pooled
    assert (pool.active_blocks, pool.held_blocks) == (0, 1)


def test_registered_memory():
    host = driver.aligned_zeros(2048, "f4")
    assert host.ctypes.data % 4096 == 0
    locked, stream = driver.register_host_memory(host), driver.Stream()
    pygpu.ones(2048, "f4").get_async(stream, locked)
    stream.synchronize()
    locked.base.unregister()
    assert (host == 1).all()


SPIN = """__global__ void spin(volatile int *go) {
    for (long long start = clock64(); !*go && clock64() - start < 20000000000ll;) {}
}"""


@pytest.mark.gpu
def test_copies_overlap_with_a_kernel_on_another_stream():
    go, up, down = (driver.pagelocked_zeros(1 << 18, "i4") for _ in range(3))
    up[:] = 5
    a, busy, copying = pygpu.empty(1 << 18, "i4"), driver.Stream(), driver.Stream()
    spin = SourceModule(SPIN).get_function("spin")
    spin(go.base.get_device_pointer(), block=1, stream=busy)
    a.set_async(up, copying)
    a.get_async(copying, down)
    copying.synchronize()
    overlapped = not busy.is_done()
    down[:] -= 5
    a.get_async(busy, down)
    held_back = not down.any()
    go[0] = 1
    busy.synchronize()
    assert (overlapped, held_back) == (True, True)
    assert (down == 5).all()


def test_events_need_recording():
    with pytest.raises(driver.LogicError, match="record"):
        driver.Event().time_till(driver.Event().record())


def test_devices():
    device = driver.Context.get_device()
    assert device.name() == pygpu.current_device().name
    assert device.total_memory() >= driver.mem_get_info()[0] > 0
    assert device.compute_capability() >= (5, 0)
    assert device.get_attributes()[driver.device_attribute.WARP_SIZE] == device.warp_size == 32
    assert driver.Device(device.pci_bus_id()) == device
    assert driver.get_version() >= (12, 0, 0)
    assert driver.get_driver_version() >= 12000
    with pytest.raises(driver.LogicError, match="no device"):
        driver.Device(driver.Device.count())
    record = tools.OccupancyRecord(tools.DeviceData(), 1024, registers=64)
    assert (record.tb_per_mp, record.warps_per_mp) == (1, 32)


def test_each_thread_has_its_own_stack_of_contexts():
    def work():
        assert driver.Context.get_current() is None
        outer, inner = tools.make_default_context(), driver.Device(0).retain_primary_context()
        inner.push()
        assert driver.Context.get_current() is inner
        driver.Context.set_limit(driver.limit.STACK_SIZE, 2048)
        assert driver.Context.get_limit(driver.limit.STACK_SIZE) >= 2048
        a = pygpu.ones(3)
        inner.pop()
        assert driver.Context.get_current() is outer
        outer.detach()
        for misuse in (outer.push, outer.pop):
            with pytest.raises(driver.LogicError):
                misuse()
        return a

    with ThreadPoolExecutor(1) as pool:
        assert_same(pool.submit(work).result(), np.ones(3))


@pytest.mark.gpu
def test_copies_between_gpus():
    if driver.Device.count() < 2:
        pytest.skip("needs two GPUs")
    a, b = pygpu.ones(9, device="cuda:0") + 1, pygpu.zeros(9, device="cuda:1")
    driver.memcpy_peer(b.gpudata, a.gpudata, a.nbytes)
    assert_same(b, np.full(9, 2.0))


def test_memoize():
    calls = []
    double = tools.context_dependent_memoize(lambda x: calls.append(x) or 2 * x)
    assert (double(1), double(1), double(x=2)) == (2, 2, 4)
    tools.clear_context_caches()
    assert (double(1), calls) == (2, [1, 2, 1])


def test_the_device_pool_counts_arrays():
    pool = tools.DeviceMemoryPool()
    a, b = (pygpu.to_gpu(np.ones(100), allocator=pool.allocate) for _ in range(2))
    view = a[1:]
    assert (pool.active_blocks, pool.active_bytes, pool.held_blocks) == (2, 1600, 0)
    del a
    b.gpudata.free()
    assert (pool.active_blocks, pool.held_blocks) == (1, 1)
    assert_same(view, np.ones(99))
    del view, b
    gc.collect()
    assert (pool.active_blocks, pool.held_blocks) == (0, 2)
    pool.stop_holding()
    pool.allocate(8)
    assert pool.managed_bytes == 0


def test_the_host_pool_reuses_only_what_is_dead():
    pool = tools.PageLockedMemoryPool()
    for size in [*range(70), 1000, 2**31, 2**31 - 1]:
        number = pool.bin_number(size)
        assert size <= pool.alloc_size(number) < pool.alloc_size(number + 1)
        assert pool.bin_number(pool.alloc_size(number)) == number
    view = pool.allocate((10, 10), "f4")[1:]
    address = view.ctypes.data - 40
    assert pool.allocate(100, "f4").ctypes.data != address
    del view
    assert pool.allocate(100, "f4").ctypes.data == address


@pytest.mark.parametrize(
    "make",
    [
        driver.Stream,
        driver.Event,
        lambda: driver.mem_alloc(4),
        lambda: SourceModule("__global__ void k() {}").get_function("k"),
    ],
)
def test_weak_references(make):
    held = make()
    reference = weakref.ref(held)
    assert reference() is held
    del held
    gc.collect()
    assert reference() is None


def test_a_pitched_copy_waits_for_the_kernel_that_writes_its_host_rows():
    late = SourceModule("""__global__ void late(int *x) {
        for (long long start = clock64(); clock64() - start < 20000000;) {}
        x[0] = x[2] = 7;
    }""").get_function("late")
    host, target = driver.pagelocked_zeros(4, "i4"), pygpu.zeros(2, "i4")
    copy = driver.Memcpy2D()
    copy.set_src_host(host)
    copy.set_dst_device(target.gpudata)
    copy.width_in_bytes, copy.height, copy.src_pitch = 4, 2, 8
    late(host, block=1)
    copy(aligned=True)
    assert target.tolist() == [7, 7]
