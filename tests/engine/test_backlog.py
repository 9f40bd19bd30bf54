"""Launches are held back while they are brief or their kernels compile, and nobody can tell."""

import numpy as np
import pytest
from common import assert_same, counting, output_of, sample

import pygpu
from pygpu import ElementwiseKernel, ReductionKernel, driver
from pygpu.compiler import SourceModule

ADD = ElementwiseKernel("int n, int *z", "z[i] = 3 * z[i] + n")


def held_work(size=8):
    """An array with two launches in the backlog, and its value."""
    z = pygpu.to_gpu(np.zeros(size, "i4"))
    ADD(0, z)  # a kernel's first launch is never held
    pygpu.synchronize()
    ADD(1, z), ADD(2, z)
    return z, np.full(size, 5, "i4")


def batches():
    return pygpu.stats()["batches"]


def test_a_loop_goes_out_in_batches_with_each_launch_s_own_arguments():
    host = sample(100, "i4")
    z = pygpu.to_gpu(host)
    with counting() as growth:
        for n in range(1000):
            ADD(n % 77, z[: 1 + n % 100])
            host[: 1 + n % 100] = 3 * host[: 1 + n % 100] + n % 77
    assert_same(z, host)
    assert growth.launches == 1000
    assert 1000 // 32 <= growth.batches <= 1000 // 25


def test_more_sequences_than_there_are_graphs():
    host = sample(5000, "i4")
    z = pygpu.to_gpu(host)
    for size in [*range(100, 5000, 200), *[300] * 4, *[4900] * 4]:  # each has its own grid
        for n in range(3):
            ADD(n + size, z[:size])
            host[:size] = 3 * host[:size] + n + size
        pygpu.flush()
    assert_same(z, host)


def test_tapes_snippets_and_primitives_keep_their_order():
    def run(xp, add, z):
        for n in range(150):
            z = xp.cumsum(z, dtype="i4") if n % 3 else xp.sort(z)[::-1] + z.max()
            add(n, z)
        return z

    host = sample(300, "i4")
    with counting() as growth:
        result = run(pygpu, ADD, pygpu.to_gpu(host))
    assert_same(result, run(np, lambda n, z: np.add(3 * z, n, out=z), host))
    assert 0 < growth.batches < growth.launches / 4


def launch_whole_kernel():
    SourceModule("__global__ void idle() {}").get_function("idle")(block=(1, 1, 1))


SENDERS = {
    "flush": lambda z: pygpu.flush(),
    "event": lambda z: driver.Event().record(),
    "wait": lambda z: driver.Stream().synchronize(),
    "question": lambda z: driver.Stream().is_done(),
    "export": lambda z: z.__dlpack__(),
    "address": lambda z: z.ptr,
    "another stream": lambda z: ADD(0, pygpu.empty(1, "i4"), stream=driver.Stream()),
    "whole kernel": lambda z: launch_whole_kernel(),
    "library": lambda z: pygpu.fft.fft(pygpu.empty(8, "c8")),
    "upload": lambda z: pygpu.to_gpu(np.ones(3)),
    "long kernel": lambda z: ADD(0, pygpu.empty(1 << 22, "i4")),
}


@pytest.mark.parametrize("name", SENDERS)
def test_what_sends_the_backlog(name):
    z, expected = held_work()
    before = batches()
    SENDERS[name](z)
    assert batches() == before + 1
    assert_same(z, expected)


def test_work_on_escaped_memory_is_never_held():
    z, _ = held_work()
    assert z.ptr
    with counting() as growth:
        for _ in range(40):
            ADD(1, z)
            z += 1
    assert growth.batches == 0


@pytest.mark.parametrize(
    ("body", "preamble", "is_held"),
    [
        ("z[i] = twice(z[i]) * n", "__device__ long twice(long x) { return 2 * x; }", True),
        ("for (int k = 0; k < n; k++) z[i] += k", "", False),
        ("z[i] = n ? *(long *)n : 0", "", False),
        ("z[i] = n ? AT(n) : 0", "#define AT(x) *(long *)(x)", False),
        ('if (n) printf("!")', "", False),
    ],
)
def test_only_plain_snippets_are_held(body, preamble, is_held):
    kernel, z = ElementwiseKernel("long n, long *z", body, preamble=preamble), pygpu.zeros(3, "i8")
    with counting() as growth:
        for _ in range(10):
            kernel(0, z)
    assert (growth.batches > 0) == is_held


def test_each_held_reduction_keeps_its_result():
    dot = ReductionKernel("i4", "0", "a + b", "x[i] * x[i]", "int *x")
    x = pygpu.to_gpu(np.arange(50, dtype="i4"))
    results = [dot(x[:n]) for n in range(1, 50)]
    assert [int(each) for each in results[::-1]] == list(np.cumsum(np.arange(49) ** 2))[::-1]


def test_a_kernel_may_be_dropped_while_its_launches_are_held():
    z = pygpu.zeros(4, "i4")
    for n in range(3):
        kernel = ElementwiseKernel("int *z", f"z[i] += {n}")
        for _ in range(9):
            kernel(z)
        del kernel
        pygpu._kernels.snippet_source._load_remembered.cache_clear()
    assert z.tolist() == [27] * 4


def test_memory_that_held_launches_use_is_not_given_back():
    x = pygpu.to_gpu(np.arange(300_000, dtype="i4"))
    for _ in range(3):
        sums = pygpu.cumsum(x[:5] * 2)
        last = pygpu.cumsum(sums)
        del sums
        pygpu.free_cached_memory()
        assert last.tolist() == [0, 2, 8, 20, 40]


@pytest.mark.trips_sanitizer
def test_a_held_kernel_that_faults_is_reported_once_and_nothing_runs_twice():
    program = """
add = pygpu.ElementwiseKernel("long far, long *z", "z[i] += 1 + 0 * (z[i + far] = z[i])")
z = pygpu.zeros(1, int)
for far in [0, 0, 2**50, 0, 0, 0, 0]:
    add(far, z)
try:
    z.get()
except pygpu.LaunchError:
    print(z.get())
"""
    assert output_of(program, PYGPU_DEVICE="cpu") == "[6]\n"


# The compiler notes each start, and then waits for the file `go`.
GATED_COMPILER = """#!/bin/sh
touch "$GATE/started.$$"
while [ ! -e "$GATE/go" ]; do sleep 0.02; done
exec c++ "$@" $GATED_OPTION
"""
GATED = """
import os, pathlib, signal, threading, time
gate = pathlib.Path(os.environ["GATE"])
def started(count):
    while len(list(gate.glob("started.*"))) < count:
        time.sleep(0.01)
def go():
    (gate / "go").touch()
x = pygpu.to_gpu(np.arange(4))
"""


@pytest.fixture
def gated(tmp_path):
    """Runs a program on the cpu device, with an empty cache and a compiler that waits for go()."""
    compiler = tmp_path / "compiler"
    compiler.write_text(GATED_COMPILER)
    compiler.chmod(0o755)
    settings = {"CXX": str(compiler), "GATE": str(tmp_path), "PYGPU_CACHE_DIR": str(tmp_path)}
    return lambda code: output_of(GATED + code, PYGPU_DEVICE="cpu", **settings).split("\n")[:-1]


def test_a_program_goes_on_while_its_kernels_compile_side_by_side(gated):
    assert gated("""
y = pygpu.cumsum(x * 2)
y[:2] = pygpu.to_gpu(np.array([7, 8]))
z = pygpu.sort(y + pygpu.to_gpu(np.zeros(70_000, "i1")).sum())
started(2)
print(pygpu.stats()["launches"])
go()
print(z.tolist())
""") == ["6", "[6, 7, 8, 12]"]


@pytest.mark.parametrize(
    "wait",
    [
        "(x + 1).get()",
        "pygpu.cumsum(x).get()",
        "y = x + 1; pygpu.synchronize()",
        "pygpu.fft.fft(x)",
        "y = pygpu.cumsum(x); driver.memset_d8(y.gpudata, 0, 1)",
        "(x + 1).__dlpack__()",
        "pygpu.ElementwiseKernel('long *z', 'z[i] = 1')(x)",
        "SourceModule('__global__ void idle() {}')",
    ],
)
def test_no_lock_is_held_during_a_compile(gated, wait):
    assert gated(f"""
thread = threading.Thread(target=exec, args=({wait!r}, globals()))
thread.start()
started(1)
time.sleep(0.1)
print(pygpu.empty(3).shape, (x[:2] * 3).shape, pygpu.stats()["compiles"])
go()
thread.join()
""") == ["(3,) (2,) 1"]


def test_ctrl_c_ends_a_wait_for_the_compiler_and_loses_nothing(gated):
    assert gated("""
signal.signal(signal.SIGINT, signal.default_int_handler)
y = pygpu.cumsum(x)
x += 1
threading.Thread(target=lambda: (started(1), os.kill(os.getpid(), signal.SIGINT))).start()
try:
    x.get()
except KeyboardInterrupt:
    print("interrupted")
go()
print(x.tolist(), y.tolist())
""") == ["interrupted", "[1, 2, 3, 4] [0, 1, 3, 6]"]


def test_nvrtc_leaves_ctrl_c_to_the_program(request):
    if pygpu.current_device().kind == "cpu" and not request.config.getoption("--nvrtc"):
        pytest.skip("needs a GPU or --nvrtc")
    program = """
import os, signal, threading, time
reading, writing = os.pipe()
signal.signal(signal.SIGINT, lambda *_: os.write(writing, b"!"))
pygpu._core.configure(cross_check=90)
x = pygpu.to_gpu(np.arange(4))
thread = threading.Thread(target=lambda: print(pygpu.cumsum(x).tolist()))
thread.start()
while thread.is_alive():
    signal.raise_signal(signal.SIGINT)
    os.read(reading, 1)
    time.sleep(0.001)

# A handler that has lost its flags no longer interrupts a read, such as input()'s.
threading.Timer(0.1, signal.pthread_kill, (threading.get_ident(), signal.SIGINT)).start()
print(os.read(reading, 1))
"""
    assert output_of(program, PYGPU_CACHE_DIR="") == "[0, 1, 3, 6]\nb'!'\n"


def test_a_forked_child_finishes_the_compiles_that_were_in_flight(gated):
    assert gated("""
import warnings; warnings.simplefilter("ignore", DeprecationWarning)
y = pygpu.cumsum(x)
started(1)
if not (child := os.fork()):
    go()
    os._exit(y.tolist() != [0, 1, 3, 6])
print(os.waitpid(child, 0)[1], y.tolist())
""") == ["0 [0, 1, 3, 6]"]


def test_a_compile_keeps_the_environment_that_it_was_ordered_in(gated):
    assert gated("""
os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])
results = [pygpu.cumsum(x, dtype=dtype) for dtype in "bhil"]
started(2)  # the other two have no thread yet
os.environ.update(CXX="no-such-compiler", PATH="/nowhere", GATE="/nowhere")
go()
print([result.tolist() for result in results])
""") == [str([[0, 1, 3, 6]] * 4)]


def test_one_cure_is_enough_for_all_the_compiles_that_failed(gated):
    assert gated("""
os.environ["GATED_OPTION"] = "--no-such-option"
results = [pygpu.cumsum(x, dtype=dtype) for dtype in "bhil"]
go()
try:
    results[0].get()
except pygpu.CompileError as error:
    print("--no-such-option" in str(error))
del os.environ["GATED_OPTION"]
print([result.tolist() for result in results])
""") == ["True", str([[0, 1, 3, 6]] * 4)]


def test_the_compiler_is_the_first_program_of_its_name_on_the_path(gated, tmp_path):
    (tmp_path / "folder" / "compiler").mkdir(parents=True)
    (tmp_path / "text").mkdir()
    (tmp_path / "text" / "compiler").touch()
    assert gated("""
os.chdir(gate)
os.environ.update(CXX="compiler", PATH="absent:folder:text::" + os.environ["PATH"])
go()
print((x + 1).tolist())
""") == ["[1, 2, 3, 4]"]


def test_threads_are_few_and_exit_waits_for_no_kernel_that_nobody_needs(gated, tmp_path):
    assert gated("""
os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])
results = [pygpu.cumsum(x, dtype=dtype) for dtype in "bhilfd"]
started(2)
time.sleep(0.2)
print(pygpu.stats()["compiles"])
""") == ["6"]
    assert len(list(tmp_path.glob("started.*"))) == 2
