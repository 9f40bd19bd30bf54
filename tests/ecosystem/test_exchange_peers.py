"""Exchange with the real PyTorch, CuPy, JAX and Numba, while a slow kernel is pending.

Each side's kernels run once beforehand: compiling or loading one would give the race away."""

import gc
import os
import weakref
from contextlib import contextmanager
from types import SimpleNamespace

import numpy as np
import pytest
from common import DTYPES, assert_same, sample
from numpy.testing import assert_array_equal

import pygpu
from pygpu import driver
from pygpu._base.exchange import import_array
from pygpu.compiler import SourceModule

os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")

pytestmark = pytest.mark.gpu

N = 1 << 16
CYCLES = 200_000_000
ONES = np.ones(N, "f4")
SPIN = r"""extern "C" __global__ void spin(long long cycles) {
    for (long long start = clock64(); clock64() - start < cycles;) {}
}"""

LATE_COPY = """__global__ void late_copy(float *to, const volatile float *from, long long cycles) {
    for (long long start = clock64(); clock64() - start < cycles;) {}
    to[threadIdx.x] = from[threadIdx.x];
}"""
AWAIT_FLAG = """__global__ void await_flag(volatile int *go) {
    for (long long start = clock64(); !*go && clock64() - start < 20000000000ll;) {}
}"""


@pytest.fixture
def torch():
    return pytest.importorskip("torch")


@pytest.fixture
def cupy():
    return pytest.importorskip("cupy")


@pytest.fixture
def jax():
    return pytest.importorskip("jax")


@pytest.fixture
def cuda():
    return pytest.importorskip("numba.cuda")


@pytest.fixture
def stall(cupy):
    """Keeps a stream busy: CuPy's current one, which by default is also pygpu's."""
    kernel = cupy.RawKernel(SPIN, "spin")
    return lambda: kernel((1,), (1,), (np.int64(CYCLES),))


@pytest.fixture
def busy_until_released():
    """For `with`: the default stream is busy throughout the block, which must not wait for it."""
    await_flag = SourceModule(AWAIT_FLAG).get_function("await_flag")
    go = driver.pagelocked_zeros(1, "i4")

    @contextmanager
    def busy():
        gc.collect()  # unloading a module would wait
        pygpu.synchronize()
        await_flag(go.base.get_device_pointer(), block=(1, 1, 1))
        ended = driver.Event().record()
        try:
            yield
            assert not ended.query()
        finally:
            go[0] = 1
            pygpu.synchronize()

    return busy


def twice(test):
    for _ in range(2):
        test()
        pygpu.synchronize()


def late_ones(stall):
    a = pygpu.to_gpu(np.zeros(N, "f4"))
    stall()
    a += 1
    return a


@pytest.mark.parametrize("dtype", DTYPES, ids=str)
def test_dtypes_and_strides(torch, cupy, dtype):
    host = sample((4, 6), dtype)
    a = pygpu.to_gpu(host)[1:, ::2].T
    for peer in (torch.from_dlpack(a), cupy.from_dlpack(a), cupy.asarray(a)):
        for back in (pygpu.from_dlpack(peer), import_array(peer)):
            assert (back.ptr, back.strides, back.dtype) == (a.ptr, a.strides, a.dtype)
    assert_array_equal(cupy.asarray(a).get(), host[1:, ::2].T, strict=True)


@pytest.mark.parametrize("shape", [(), (0,), (3, 0)])
def test_empty_and_0d(torch, cupy, shape):
    a = pygpu.ones(shape, "f4")
    for peer in (torch.from_dlpack(a), cupy.from_dlpack(a), cupy.asarray(a)):
        assert_same(import_array(peer), np.ones(shape, "f4"))


@pytest.mark.parametrize("side_stream", [False, True])
@pytest.mark.parametrize("take", [pygpu.from_dlpack, import_array])
def test_from_torch(torch, take, side_stream):
    @twice
    def _():
        with torch.cuda.stream(torch.cuda.Stream() if side_stream else None):
            t = torch.zeros(N, device="cuda")
            torch.cuda._sleep(CYCLES)
            t += 1
            assert_same(take(t) * 1, ONES)


def test_to_torch(torch, stall):
    @twice
    def _():
        a = late_ones(stall)
        with torch.cuda.stream(torch.cuda.Stream()):
            t = torch.from_dlpack(a)
            assert (t.data_ptr(), t.sum().item()) == (a.ptr, N)
        assert torch.as_tensor(late_ones(stall), device="cuda").sum().item() == N


def test_our_block_is_not_reused_while_torch_reads_it(torch):
    @twice
    def _():
        with torch.cuda.stream(torch.cuda.Stream()):
            t = torch.from_dlpack(pygpu.ones(N, "f4"))
            torch.cuda._sleep(CYCLES)
            total = t.sum()
            del t
            successors = [pygpu.zeros(N, "f4") for _ in range(4)]
            pygpu.flush()
            assert total.item() == N
        assert not successors[0].any()


def test_a_block_of_torch_is_not_reused_while_we_read_it(torch, stall):
    @twice
    def _():
        with torch.cuda.stream(torch.cuda.Stream()):
            a = pygpu.from_dlpack(torch.ones(N, device="cuda"))
            stall()
            result = a * 1
            del a
            torch.zeros(N, device="cuda")
        assert_same(result, ONES)


def made_on_a_side_stream(torch, size):
    """PyTorch hands the memory out again on that stream as soon as the tensor dies."""
    side = torch.cuda.Stream()
    with torch.cuda.stream(side):
        t = torch.ones(size, device="cuda")
    side.synchronize()
    return side, t


@pytest.mark.parametrize("size", [N, 65 << 20], ids=["held", "too large to hold"])
@pytest.mark.parametrize("take", [pygpu.from_dlpack, pygpu.asarray])
def test_a_side_streams_tensor_is_not_reused_while_we_read_it(torch, stall, take, size):
    @twice
    def _():
        side, t = made_on_a_side_stream(torch, size)
        a = take(t)
        stall()
        result = a[:N] * 1
        del a, t
        with torch.cuda.stream(side):
            torch.zeros(size, device="cuda")
        assert_same(result, ONES)

    torch.cuda.empty_cache()


def test_an_import_is_not_reused_while_a_stream_of_ours_reads_it(torch):
    late_copy, ours = SourceModule(LATE_COPY).get_function("late_copy"), driver.Stream()

    @twice
    def _():
        side, t = made_on_a_side_stream(torch, 32)
        a, result = pygpu.asarray(t), pygpu.empty(32, "f4")
        pygpu.synchronize()
        late_copy(result, a, CYCLES, block=(32, 1, 1), stream=ours)
        del a, t
        with torch.cuda.stream(side):
            torch.zeros(32, device="cuda")
        assert_same(result, ONES[:32])


def test_an_owner_in_a_cycle_is_not_reused_while_we_read_it(cupy, stall):
    @twice
    def _():
        side = cupy.cuda.Stream(non_blocking=True)
        with side:
            owner = SimpleNamespace(memory=cupy.ones(N, "f4"))
        side.synchronize()
        owner.__cuda_array_interface__ = owner.memory.__cuda_array_interface__
        owner.view = pygpu.asarray(owner)
        for _ in range(5):  # longer than the collection takes
            stall()
        result = owner.view * 1
        del owner
        gc.collect()
        with side:
            cupy.full(N, 2, "f4")
        assert_same(result, ONES)


@pytest.mark.parametrize("route", ["dlpack", "interface"])
def test_an_export_is_not_reused_while_torch_reads_it_on_another_stream(torch, route):
    @twice
    def _():
        a, side = pygpu.ones(N, "f4"), torch.cuda.Stream()
        t = torch.from_dlpack(a) if route == "dlpack" else torch.as_tensor(a, device="cuda")
        side.wait_stream(torch.cuda.current_stream())
        with torch.cuda.stream(side):
            total = torch.empty((), device="cuda")
            torch.cuda._sleep(CYCLES)
            torch.sum(t, 0, out=total)
        del a, t
        successors = [pygpu.zeros(N, "f4") for _ in range(4)]
        pygpu.flush()
        side.synchronize()
        assert total.item() == N
        assert not successors[0].any()


@pytest.mark.parametrize("route", ["from_dlpack", "asarray"])
def test_an_export_is_not_reused_while_cupy_writes_it_on_another_stream(cupy, stall, route):
    side = cupy.cuda.Stream(non_blocking=True)

    @twice
    def _():
        c = getattr(cupy, route)(pygpu.ones(N, "f4"))
        pygpu.synchronize()
        with side:
            stall()
            c += 1
        del c
        successors = [pygpu.zeros(N, "f4") for _ in range(4)]
        pygpu.flush()
        side.synchronize()
        assert not any(a.any() for a in successors)


def test_we_see_what_a_side_stream_wrote_before_it_let_go(torch):
    @twice
    def _():
        a = pygpu.zeros(N, "f4")
        with torch.cuda.stream(torch.cuda.Stream()):
            t = torch.from_dlpack(a)
            torch.cuda._sleep(CYCLES)
            t += 1
            del t
        assert_same(a, ONES)


@pytest.mark.parametrize("side_stream", [False, True])
def test_letting_go_does_not_make_the_host_wait(torch, busy_until_released, side_stream):
    if driver.get_driver_version() < 12050:
        pytest.skip("this driver cannot order all streams at once")
    side = torch.cuda.Stream() if side_stream else None

    def exchange(t):
        with torch.cuda.stream(side):
            a = pygpu.from_dlpack(t)
            a += 1
            del a
            torch.from_dlpack(pygpu.ones(N, "f4"))
            torch.from_dlpack(pygpu.ones(N, "f4"))

    t = torch.zeros(N, device="cuda")
    exchange(t)
    with busy_until_released():
        exchange(t)
    assert t.sum().item() == 2 * N


@pytest.mark.parametrize("size", [8, 16 << 10, 100 << 10, 500 << 10])
def test_small_uploads_neither_wait_nor_read_late(busy_until_released, size):
    host, arrays = np.zeros(size, "u1"), [pygpu.empty(size, "u1") for _ in range(12)]
    arrays[0].set(host)
    with busy_until_released():
        for value, a in enumerate(arrays):
            host[:] = value
            a.set(host)
    assert all((a.get() == value).all() for value, a in enumerate(arrays))


def test_uploads_beyond_the_staging_ring_wait_their_turn(stall):
    host, whole = np.zeros(500 << 10, "u1"), pygpu.empty((100, 500 << 10), "u1")
    stall()
    for value in range(100):
        host[:] = value
        whole[value].set(host)
    assert (whole.get() == np.arange(100)[:, None]).all()


@pytest.mark.parametrize("then", [pygpu.synchronize, gc.collect])
def test_torch_memory_is_given_back(torch, stall, then):
    gc.collect()
    pygpu.synchronize()
    before = torch.cuda.memory_allocated()
    view = pygpu.from_dlpack(torch.ones(N, device="cuda"))[1:]
    assert torch.cuda.memory_allocated() > before
    stall()
    view += 1
    del view
    torch.cuda.synchronize()
    then()
    assert torch.cuda.memory_allocated() == before


def test_an_idle_device_gives_memory_back_at_once(torch):
    view = pygpu.from_dlpack(torch.ones(N, device="cuda"))
    pygpu.synchronize()
    before = torch.cuda.memory_allocated()
    del view
    assert torch.cuda.memory_allocated() < before


@pytest.mark.parametrize("view", [lambda z: z.conj(), lambda z: z.conj().imag])
def test_lazy_views_of_torch(torch, view):
    host = sample(8, "c8")
    t, expected = view(torch.from_numpy(host).cuda()), view(host)
    for array in pygpu.from_dlpack(t), pygpu.asarray(t):
        assert_same(array, expected)
        assert not array.flags.writeable
    assert_same(pygpu.from_dlpack(view(torch.from_numpy(host))), expected)
    assert pygpu.array(t).flags.writeable
    with pytest.raises(ValueError, match="without a copy"):
        pygpu.asarray(t, copy=False)
    clear = SourceModule("__global__ void clear(char *x) { *x = 0; }").get_function("clear")
    for share in (
        lambda: pygpu.from_dlpack(t, copy=False),
        lambda: pygpu.ElementwiseKernel("float *x", "x[i] = 0")(t),
        lambda: clear(t, block=(1, 1, 1)),
        lambda: pygpu.fft.Plan(8).execute(t),
    ):
        with pytest.raises(BufferError, match="resolve_neg"):
            share()


def test_a_tensor_on_a_gpu_that_is_not_current(torch):
    if torch.cuda.device_count() < 2:
        pytest.skip("needs two GPUs")
    t = torch.ones(N, device="cuda:1")
    with torch.cuda.device(0):
        a = pygpu.asarray(t)
        assert (a.device.ordinal, torch.cuda.current_device()) == (1, 0)
    assert_same(a, ONES)
    with torch.cuda.device(0):
        del a
        assert torch.cuda.current_device() == 0


def test_a_tensors_gpu_is_made_current_for_its_export(torch, monkeypatch):
    t, entered = torch.ones(N, device="cuda"), []

    class Watched(torch.cuda.device):
        def __enter__(self):
            entered.append(self.idx)
            return super().__enter__()

    monkeypatch.setattr(torch.cuda, "device", Watched)
    assert_same(pygpu.from_dlpack(t), ONES)
    assert t.device.index in entered


def test_what_torch_cannot_share(torch):
    with pytest.raises(BufferError, match="float32"):
        pygpu.from_dlpack(torch.ones(3, dtype=torch.bfloat16, device="cuda"))
    with pytest.raises((BufferError, RuntimeError), match="detach"):
        import_array(torch.ones(3, device="cuda", requires_grad=True))
    assert import_array(torch.ones(3)) is None
    assert pygpu.from_dlpack(torch.ones(3)).device is pygpu.current_device()
    with pytest.raises(BufferError, match="copy"):
        pygpu.from_dlpack(torch.ones(3), copy=False)


def test_ordered_with_a_torch_stream(torch, stall):
    @twice
    def _():
        stream = torch.cuda.Stream()
        with torch.cuda.stream(stream):
            t = torch.zeros(N, device="cuda")
            a = pygpu.from_dlpack(t)
            torch.cuda._sleep(CYCLES)
            t += 1
            with pygpu.ordered_with(stream):
                stall()
                a *= 3
            assert t.sum().item() == 3 * N


@pytest.mark.parametrize("take", [pygpu.from_dlpack, import_array])
def test_from_cupy(cupy, stall, take):
    @twice
    def _():
        with cupy.cuda.Stream(non_blocking=True):
            c = cupy.zeros(N, "f4")
            stall()
            c += 1
            assert_same(take(c) * 1, ONES)


def test_to_cupy(cupy, stall):
    @twice
    def _():
        a = late_ones(stall)
        with cupy.cuda.Stream(non_blocking=True):
            assert float(cupy.from_dlpack(a).sum()) == N
        assert float(cupy.asarray(late_ones(stall)).sum()) == N


def test_the_stream_of_cupy_is_held_back_until_our_work_is_done(cupy, stall):
    @twice
    def _():
        with cupy.cuda.Stream(non_blocking=True) as stream:
            c = cupy.zeros(N, "f4")
            a = import_array(c)
        stall()
        a += 1
        del a
        with stream:
            assert float(c.sum()) == N


def test_cupy_takes_our_stream(cupy):
    stream = pygpu._core.Stream()
    if not hasattr(cupy.cuda.Stream, "from_external"):
        pytest.skip("this CuPy predates __cuda_stream__")
    assert cupy.cuda.Stream.from_external(stream).ptr == stream.handle


def test_cupy_keeps_our_array_alive(cupy):
    a = pygpu.ones(N, "f4")
    alive, peers = weakref.ref(a), [cupy.asarray(a), cupy.from_dlpack(a)]
    del a
    assert alive() is not None
    peers.clear()
    gc.collect()
    assert alive() is None


@pytest.mark.parametrize("take", [pygpu.from_dlpack, import_array])
@pytest.mark.trips_sanitizer
def test_from_jax(jax, take):
    slow = jax.jit(lambda x: jax.lax.fori_loop(0, 64, lambda _, y: y @ x, x))

    @twice
    def _():
        x = slow(jax.numpy.eye(4096, dtype="float32"))
        a = take(x)
        assert float(a.sum()) == 4096
        assert a.ptr == x.unsafe_buffer_pointer()
        assert not a.flags.writeable


def test_to_jax(jax, stall):
    @twice
    def _():
        a = late_ones(stall)
        x = jax.numpy.from_dlpack(a)
        assert (float(x.sum()), x.unsafe_buffer_pointer()) == (N, a.ptr)


def test_from_numba(cuda, cupy, stall):
    @twice
    def _():
        with cupy.cuda.Stream(non_blocking=True) as stream:
            theirs = cuda.external_stream(stream.ptr)
            target, ones = cuda.to_device(ONES * 0, theirs), cuda.to_device(ONES, theirs)
            stall()
            target.copy_to_device(ones, theirs)
            assert_same(import_array(target) * 1, ONES)


def test_to_numba(cuda, stall):
    @twice
    def _():
        a = late_ones(stall)
        view = cuda.as_cuda_array(a)
        assert_array_equal(view.copy_to_host(), ONES)
        view.copy_to_device(ONES * 2)
        assert_same(a, ONES * 2)


def test_a_numba_kernel_takes_our_array(cuda, stall, monkeypatch):
    # Numba's compiler looks this name up as it starts, and NumPy 2.5 has removed it.
    monkeypatch.setattr(np, "row_stack", lambda arrays: np.vstack(arrays), raising=False)

    @cuda.jit
    def double(x):
        x[cuda.grid(1)] *= 2

    @twice
    def _():
        a = late_ones(stall)
        double[N // 256, 256](a)
        assert_same(a, ONES * 2)


def test_user_kernels_take_their_arrays(torch, cupy):
    add = pygpu.ElementwiseKernel("float *out, const float *x", "out[i] += x[i]")

    @twice
    def _():
        with torch.cuda.stream(torch.cuda.Stream()):
            t = torch.zeros(N, device="cuda")
            torch.cuda._sleep(CYCLES)
            t += 1
            add(t, cupy.ones(N, "f4"))
            assert t.sum().item() == 2 * N
