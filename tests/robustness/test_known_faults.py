"""Faults that users have met in other GPU array libraries, one test for each kind."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from common import assert_same, output_of, sample

import pygpu
from pygpu import driver, fft
from pygpu._base.exchange import from_interface, interface_of
from pygpu.compiler import SourceModule


def test_set_follows_the_layout():
    source, a = np.arange(12.0).reshape(3, 4), pygpu.empty((3, 4), order="F")
    a.set(source)
    assert_same(a, source)


def test_fill_follows_the_strides():
    z = pygpu.zeros((3, 3))
    z[:, -1].fill(1)
    assert z.tolist() == [[0, 0, 1]] * 3


def test_negative_strides():
    assert pygpu.arange(9).reshape(3, 3)[::-1].get().tolist() == [[6, 7, 8], [3, 4, 5], [0, 1, 2]]


def test_integers_divide_to_float64():
    assert_same(pygpu.ones(3, "i4") / pygpu.full(3, 2, "i4"), np.full(3, 0.5))
    assert_same(pygpu.arange(4, dtype="i4") / 4, [0, 0.25, 0.5, 0.75])


def test_empty_arrays():
    empty = pygpu.empty(0)
    assert_same(empty + empty, np.empty(0))
    assert_same(pygpu.ones(9)[5:2], np.empty(0))


@pytest.mark.parametrize("shape", [(-1, -1), (2**61,), (2**32, 2**32), (2**63,)])
def test_impossible_shapes(shape):
    with pytest.raises(ValueError):
        pygpu.zeros(shape)


@pytest.mark.parametrize("shortcut", ["a + 0", "+a", "a * 1", "a / 1", "a ** 1", "a.conj()"])
def test_a_result_never_aliases_its_input(shortcut):
    a = pygpu.to_gpu([1j, 2j])
    b = eval(shortcut)
    b += 1
    assert a.tolist() == [1j, 2j]


@pytest.mark.whole_gpu(gibibytes=24)
def test_adding_to_2_to_the_32_elements():
    a = pygpu.zeros(2**32, "f4")
    pygpu.flush()
    a += 1
    pygpu.flush()
    assert (float(a.min()), float(a.max()), float(a[-1])) == (1, 1, 1)


@pytest.mark.whole_gpu(gibibytes=72)
def test_a_running_sum_beyond_2_to_the_32_elements():
    size, piece = 2**32 + 1, 2**26
    sums = pygpu.ones(size, "i8").cumsum()
    for start in range(0, size, piece):
        stop = min(start + piece, size)
        assert (sums[start:stop] == pygpu.arange(start + 1, stop + 1)).all()


@pytest.mark.gpu
def test_few_elements_at_offsets_beyond_32_bits():
    a = pygpu.ones(2**28 + 1, "c8")
    pygpu.flush()
    assert float(a.real.sum()) == pytest.approx(268435457)
    assert float(a.real.sum(dtype="f8")) == 268435457


def test_a_python_float_becomes_the_declared_type():
    z = pygpu.zeros(3, "f4")
    pygpu.ElementwiseKernel("float a, float *z", "z[i] = a")(5.0, z)
    assert z.tolist() == [5] * 3
    module = SourceModule("__global__ void add(float a, float *z) { z[threadIdx.x] += a; }")
    module.get_function("add")(5.0, z, block=(3, 1, 1))
    assert z.tolist() == [10] * 3


@pytest.mark.parametrize("values", [[np.nan] * 3, [1, np.nan, np.nan], [np.nan, np.nan, 1]])
def test_the_maximum_of_nans(values):
    assert_same(pygpu.to_gpu(values).max(), np.nan)


def test_an_inverse_real_transform_keeps_its_input():
    spectrum = fft.rfft2(pygpu.to_gpu([[0, 1], [2, 3]]))
    assert fft.irfft2(spectrum).tolist() == [[0, 1], [2, 3]]
    assert spectrum.tolist() == [[6, -2], [-4, 0]]


def test_a_cached_plan_gives_the_same_answer():
    host = sample((151, 2229), "f8")
    a = pygpu.to_gpu(host)
    for _ in range(2):
        assert_same(fft.rfft2(a), np.fft.rfft2(host), atol=1e-9)


def test_equal_transforms_on_two_streams_equal_their_serial_results():
    shape = (256, 4099) if pygpu.current_device().kind == "cuda" else (2, 131)
    inputs = [pygpu.to_gpu(sample(shape, "c8", seed)) for seed in range(2)]
    plans = [fft.Plan(shape[1], stream=driver.Stream()) for _ in inputs]
    serial, together = ([pygpu.empty_like(a) for a in inputs] for _ in range(2))
    for plan, a, out in zip(plans, inputs, serial, strict=True):
        plan.execute(a, out, batch=shape[0])
        pygpu.synchronize()
    for plan, a, out in zip(plans, inputs, together, strict=True):
        plan.execute(a, out, batch=shape[0])
    for expected, out in zip(serial, together, strict=True):
        assert_same(out, expected.get())


def test_a_worker_thread_needs_no_context_call():
    with ThreadPoolExecutor(1) as pool:
        assert pool.submit(lambda: int((pygpu.arange(5) * 2).sum())).result() == 20


@pytest.mark.whole_gpu
@pytest.mark.parametrize("then", ["plan", "array", "stack"])
def test_a_cached_block_causes_no_false_out_of_memory(then):
    host = sample((64, 8209), "c8")
    a = pygpu.to_gpu(host)
    free = pygpu.current_device().memory_info()[0]
    if then == "plan":
        pygpu.empty(free - (16 << 20), "u1")
        assert_same(fft.fft(a), np.fft.fft(host), atol=1e-2)
    elif then == "stack":  # the driver reserves 2 KiB for each thread that the GPU can hold
        operation = "volatile int own[512]; own[z[i]] = 7; z[i] = own[z[i]]"
        z = pygpu.to_gpu([1, 2])
        pygpu.empty(free - (16 << 20), "u1")
        pygpu.ElementwiseKernel("long *z", operation)(z)
        assert z.tolist() == [7, 7]
    else:
        pygpu.empty(free // 10 * 6, "u1")
        assert pygpu.empty(free // 10 * 8, "u1").size == free // 10 * 8


LATE_COPY = """__global__ void late_copy(int *to, const volatile int *from, long long cycles) {
    for (long long start = clock64(); clock64() - start < cycles;) {}
    to[threadIdx.x] = from[threadIdx.x];
}"""


@pytest.mark.gpu
def test_a_block_is_not_reused_while_another_stream_reads_it():
    late_copy = SourceModule(LATE_COPY).get_function("late_copy")
    fill = pygpu.ElementwiseKernel("int *z, int value", "z[i] = value")
    reading, writing = driver.Stream(), driver.Stream()
    copy, source = pygpu.zeros(64, "i4"), pygpu.empty(64, "i4")
    fill(source, 1)
    address = source._address
    late_copy(copy, source, np.int64(10**8), block=64, stream=reading)
    del source
    successor = pygpu.empty(64, "i4")
    fill(successor, 2, stream=writing)
    assert successor._address == address
    assert (copy.tolist(), successor.tolist()) == ([1] * 64, [2] * 64)


def test_dlpack_keeps_negative_strides():
    host = np.arange(12, dtype="f4").reshape(3, 4)
    imported = pygpu.from_dlpack(pygpu.to_gpu(host)[:, ::-1].T.__dlpack__())
    assert (imported.shape, imported.strides) == ((4, 3), (-1 * 4, 4 * 4))
    assert_same(imported, host[:, ::-1].T)


def test_the_details_of_the_array_interface():
    stepped, empty = pygpu.zeros((4, 6), "f4")[::2, ::3], pygpu.empty((0, 3))
    interface = interface_of(stepped)
    assert (interface["shape"], interface["strides"], interface["stream"]) == ((2, 2), (48, 12), 1)
    assert interface["data"] == (stepped.ptr, False)
    assert from_interface(empty, interface_of(empty), empty.device).shape == (0, 3)


def test_the_kernel_cache_with_no_home_with_many_writers_and_cut_short(tmp_path):
    def run(**settings):
        assert output_of("print(pygpu.ones(2) * 2)", **settings) == "[2. 2.]\n"

    (tmp_path / "file").touch()  # unlike permissions, this stops root too
    run(PYGPU_CACHE_DIR=str(tmp_path / "file" / ".cache"))
    shared = tmp_path / "shared"
    with ThreadPoolExecutor() as pool:
        list(pool.map(lambda _: run(PYGPU_CACHE_DIR=str(shared)), range(3)))
    (entry,) = shared.iterdir()
    size = entry.stat().st_size
    entry.write_bytes(entry.read_bytes()[: size // 2])
    run(PYGPU_CACHE_DIR=str(shared))
    assert entry.stat().st_size == size


def test_exit_with_work_pending_is_silent_and_prints_what_kernels_print():
    code = r"""
import pygpu.autoinit, pygpu.fft
from pygpu import tools
say = SourceModule('__global__ void say(int n) { printf("%d\\n", n); }').get_function("say")
stream, event, pool = driver.Stream(), driver.Event(), tools.DeviceMemoryPool()
a = pygpu.to_gpu(np.ones(1000), allocator=pool.allocate)
host = a.get(pagelocked=True, async_=True, stream=stream)
plan = pygpu.fft.Plan(16, stream=stream)
plan.execute(pygpu.ones(16, "c8"))
pending = pygpu.ones(5) + 1
driver.Device(0).make_context()
say(42, block=1, stream=stream)
"""
    assert output_of(code) == "42\n"


@pytest.mark.trips_sanitizer
@pytest.mark.parametrize("fault", ["x[1ll << 44] = 1", "__trap()"])
def test_a_faulty_kernel_gives_one_clear_error(fault):
    code = f"""
module = SourceModule("__global__ void k(int *x) {{ __syncthreads(); {fault}; }}")
snippet = pygpu.ReductionKernel("i4", 0, "a + b")
kept = pygpu.zeros(4, "i4"), driver.Stream(), driver.Event(), driver.pagelocked_zeros(4, "i4")
try:
    module.get_function("k")(kept[0], block=64)
    pygpu.synchronize()
except driver.LaunchError as error:
    print(error)
del module, snippet, kept
if pygpu.current_device().kind == "cpu":
    assert pygpu.ones(1000).sum() == 1000
"""
    (line,) = output_of(code).splitlines()
    assert line.startswith("a kernel failed on the")
    assert ("restart the process" in line) == (pygpu.current_device().kind == "cuda")


@pytest.mark.trips_sanitizer
def test_fork():
    code = """
import os, warnings
warnings.simplefilter("ignore", DeprecationWarning)
host = np.ones(1 << 20)
a = pygpu.to_gpu(host)
if not (child := os.fork()):
    for use in (lambda: a.set(host), lambda: (a + 1).get(), lambda: driver.Device(0).name()):
        try:
            use()
            print("works")
        except pygpu.DeviceError as error:
            print("refused" if "fork" in str(error) and "spawn" in str(error) else error)
    raise SystemExit
assert os.waitpid(child, 0)[1] == 0
assert (a.get() == 1).all()
"""
    outcome = "works" if pygpu.current_device().kind == "cpu" else "refused"
    assert output_of(code).split() == [outcome] * 3
