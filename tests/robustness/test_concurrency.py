"""Ctrl-C, threads, fork and exit."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from common import assert_same, output_of, sample

import pygpu
from pygpu import _core, driver

SIGNALS = """
import os, signal, threading
signal.signal(signal.SIGINT, signal.default_int_handler)
"""


@pytest.mark.trips_sanitizer
@pytest.mark.gpu
def test_ctrl_c_ends_each_kind_of_wait_and_leaves_arrays_usable():
    code = """
spin = SourceModule('''__global__ void spin(volatile int *go, int *x) {
    for (long long start = clock64(); !*go && clock64() - start < 20000000000ll;) {}
    *x += 1;
}''').get_function("spin")
go, a, stream = driver.pagelocked_zeros(1, "i4"), pygpu.zeros(1, "i4"), driver.Stream()
spin(go.base.get_device_pointer(), a, block=1)
on_default = driver.Event().record()
driver.Event().record(stream)
for wait in (pygpu.synchronize, a.get, a.item, stream.synchronize, on_default.synchronize):
    threading.Timer(0.1, os.kill, (os.getpid(), signal.SIGINT)).start()
    try:
        wait()
    except KeyboardInterrupt:
        print("interrupted")
go[0] = 1
print((a + 1).item())
"""
    assert output_of(SIGNALS + code).split() == ["interrupted"] * 5 + ["2"]


@pytest.mark.trips_sanitizer
def test_ctrl_c_that_also_ends_the_compiler(tmp_path):
    """A terminal signals the whole process group."""
    compiler = tmp_path / "compiler"
    compiler.write_text("#!/bin/sh\nkill -INT $PPID $$\n")
    compiler.chmod(0o700)
    code = f"""
a = pygpu.to_gpu([1, 2])
a += 1
os.environ["CXX"] = {str(compiler)!r}
try:
    a.get()
except KeyboardInterrupt as error:
    print("interrupted", error.__context__)
del os.environ["CXX"]
print(a.get())
"""
    output = output_of(SIGNALS + code, PYGPU_DEVICE="cpu", PYGPU_CACHE_DIR="")
    assert output == "interrupted None\n[2 3]\n"


@pytest.mark.parametrize(
    "work",
    [
        "pygpu.ElementwiseKernel('long *z', f'z[i] += {next(fresh)} * 0')(a)",
        "a.set(host); a.get()",
        "a += 1; a[1:] -= 1; a[0] -= 1; a.sum().item()",
    ],
    ids=["compile", "copy", "wait"],
)
def test_ctrl_c_at_any_moment(work):
    code = f"""
host, fresh = np.arange(1 << 21), iter(range(10**9))
a = pygpu.to_gpu(host)
{work}
pending = pygpu.to_gpu([1, 2]) * 2
signal.signal(signal.SIGALRM, signal.default_int_handler)
for delay in (0.001, 0.003, 0.01, 0.03, 0.1):
    try:
        signal.setitimer(signal.ITIMER_REAL, delay)
        while True:
            {work}
    except KeyboardInterrupt:
        pass
    assert abs(a.get() - host).max() <= 1
    a.set(host)
print(pending.get())
"""
    assert output_of(SIGNALS + code, PYGPU_CACHE_DIR="") == "[2 4]\n"


@pytest.mark.parametrize("shared_stream", [False, True], ids=["own streams", "one stream"])
def test_eight_threads_on_arrays_and_streams(shared_stream):
    add = pygpu.ElementwiseKernel("long *z, long k", "atomicAdd((unsigned long long *)z + i, k)")
    total = pygpu.ReductionKernel("i8", 0, "a + b")
    shared, common, signal = pygpu.zeros(5000, "i8"), driver.Stream(), sample(256, "c8")
    pygpu.flush()

    def work(number):
        stream, host = common if shared_stream else driver.Stream(), np.full(5000, number)
        for _ in range(10):
            own = pygpu.to_gpu(host)
            add(own, 1, stream=stream)
            add(shared, 1, stream=stream)
            pygpu.add(shared, number, out=shared)
            assert int(total(own * 2, stream=stream)) == 10_000 * (number + 1)
            assert_same(pygpu.fft.fft(signal * number), np.fft.fft(signal * number), atol=1e-3)
            with pytest.raises(ValueError, match=f"{number + 2}"):
                own.reshape(3, number + 2, 7)
            driver.Event().record(stream).synchronize()
            if number == 0:
                pygpu.free_cached_memory()
        return number

    _core.configure(fusion=False)  # each interleaving would be a new kernel
    with ThreadPoolExecutor(8) as pool:
        assert sum(pool.map(work, range(8), timeout=200)) == 28
    assert_same(shared, np.full(5000, 10 * (8 + 28)))


def test_threads_that_share_tapes_lose_no_update():
    shared = pygpu.zeros(64, "i8")

    def work(number):
        own = pygpu.zeros(64, "i8")
        for turn in range(2000):
            pygpu.add(shared, 1, out=shared)
            own = own + number
            if turn % 100 == 0:
                assert int(own[0]) == (turn + 1) * number
        return int(own[-1])

    _core.configure(kernels="either")  # each interleaving is a new tape
    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(work, range(8), timeout=200)) == [2000 * k for k in range(8)]
    assert_same(shared, np.full(64, 16_000))


BUSY_THREAD = """
import threading
a, started, stop = pygpu.zeros(1 << 16, "i8"), threading.Event(), threading.Event()
def work():
    while not stop.is_set():
        pygpu.add(a, 1, out=a)
        pygpu.flush()
        started.set()
thread = threading.Thread(target=work, daemon=True)
thread.start()
started.wait()
"""


def test_a_fork_copies_no_half_done_kernel_of_another_thread():
    code = """
import os, warnings
warnings.simplefilter("ignore", DeprecationWarning)
for _ in range(10):
    if not (child := os.fork()):
        os._exit(int(np.ptp(a.get())))
    print(os.waitpid(child, 0)[1], end="")
stop.set()
thread.join()
"""
    assert output_of(BUSY_THREAD + code, PYGPU_DEVICE="cpu") == "0" * 10


def test_exit_while_a_daemon_thread_computes():
    assert output_of(BUSY_THREAD + "pending = a * 2") == ""
