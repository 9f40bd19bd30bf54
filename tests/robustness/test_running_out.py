"""Values that have no memory yet, and some that never could: errors, partial reads and gates."""

import re
import sys
from itertools import islice

import allocating
import numpy as np
import pytest
from common import assert_same, counting, output_of, sample

import pygpu
from pygpu import _core, driver, gpuarray

N = 10**6
HOST = np.arange(N, dtype="f4")
WORDING = (
    r"an array of shape \({shape}\) from test_running_out\.py:{line} has to be stored, but pygpu "
    r"cannot allocate \d+ MiB on .+: \d+ MiB of \d+ MiB are free, and pygpu's arrays hold \d+ MiB; "
    r"delete arrays or work in smaller pieces"
)


def this_line():
    return sys._getframe(1).f_lineno


@pytest.fixture(scope="module")
def x():
    return pygpu.to_gpu(HOST)


@pytest.fixture(scope="module")
def kernels():
    return allocating.kernels()


def message_of(code, **names):
    """Keeps no traceback, which would keep the arrays alive into the next test."""
    try:
        eval(code, {"pygpu": pygpu, "driver": driver, "gpuarray": gpuarray, "N": N, **names})
    except MemoryError as error:
        return str(error)
    pytest.fail(f"{code} found room")


@pytest.mark.parametrize(
    "code",
    [
        "d.get()",
        "d.ptr",
        "d.__dlpack__()",
        "d.cumsum()",
        "pygpu.sort(d.T)",
        "d[0].fill(0), d.get()",
        "negate(x, d, block=8)",
        "axpy(1, d, d)",
        "pygpu.flush()",
        "pygpu.synchronize()",
        "pygpu.benchmark(pygpu.negative, d)",
    ],
)
def test_the_error_names_shape_and_line_and_nothing_is_lost(x, kernels, code):
    pending = x + 1
    d, line = x[:, None] - x, this_line()
    message = message_of(code, d=d, x=x, **kernels)
    if "benchmark" in code:  # what it returns is made on no line of this file
        assert re.match(r"an array of shape \(1000000, 1000000\) from <string>:1 has", message)
    else:
        assert re.fullmatch(WORDING.format(shape=f"{N}, {N}", line=line), message)
    pygpu.flush()
    with pygpu.profile():
        assert_same(pending, HOST + 1)
    pygpu.synchronize()
    assert_same(x, HOST)
    assert d[5, 3].item() == 2


def test_the_line_is_the_users_when_pygpus_python_makes_the_value(x):
    for _ in range(2):  # the second time from the cache
        first, first_line = pygpu.outer(x, x), this_line()
        second, second_line = pygpu.outer(x, x), this_line()
        assert f"test_running_out.py:{first_line} " in message_of("d.ptr", d=first)
        assert f"test_running_out.py:{second_line} " in message_of("d.ptr", d=second)


def test_generated_code_gets_its_own_line_and_leaks_nothing(x):
    def make(line):
        return eval(compile("\n" * line + "x[:, None] - x", "/a/b/made.py", "eval"), {"x": x})

    def blocks_after(count):
        for i in range(count):
            make(i % 7)
        return sys.getallocatedblocks()

    blocks = blocks_after(10_000)
    assert blocks_after(10_000) - blocks < 1000
    for line in range(3):
        assert f"from made.py:{line + 1} has" in message_of("d.ptr", d=make(line))


def test_a_program_ends_quietly_with_an_unstorable_value():
    program = r"""
x = pygpu.ones(10**6, "f4")
SourceModule('__global__ void hello() { printf("hello\\n"); }').get_function("hello")(block=1)
d = x[:, None] - x
"""
    assert output_of(program) == "hello\n"


@pytest.mark.parametrize(
    "code",
    [
        "pygpu.empty((N, N))",
        "pygpu.zeros((N, N))",
        "pygpu.ones((N, N))",
        "pygpu.full((N, N), 2)",
        "pygpu.GPUArray((N, N))",
        "gpuarray.zeros((N, N))",
        "gpuarray.empty((N, N))",
        "driver.mem_alloc(N * N)",
    ],
)
def test_a_shape_beyond_the_device_fails_at_the_call(code):
    assert "cannot allocate" in message_of(code)


def test_what_takes_its_block_at_the_call(x):
    at_once = [pygpu.empty(N), pygpu.GPUArray(N), pygpu.zeros(9), x[:9] + 1]
    at_once.append(pygpu.GPUArray(N, gpudata=driver.mem_alloc(8 * N)))
    assert not any(array._is_promised for array in at_once)
    d = x[:, None] - x
    later = [pygpu.zeros(N), pygpu.full(N, 1), pygpu.empty_like(d), pygpu.ones_like(d)]
    assert all(array._is_promised for array in [*later, pygpu.eye(N)])


def test_freeing_a_promise_takes_no_memory(x):
    d = x[:, None] - x
    row = d[2] + 1
    d.gpudata.free()
    assert_same(row, 3 - HOST)
    with pytest.raises(ValueError, match="released by free"):
        d[5, 3].item()


def test_layouts_are_known_without_memory(x):
    y, z = x + 1, x + 2
    assert not pygpu.shares_memory(y, z)
    assert not pygpu.may_share_memory(y, z)
    assert not pygpu.shares_memory(y[:1], y[1:])
    assert not pygpu.shares_memory(y.view("u1")[:1], y.view("u1")[1:2])
    assert pygpu.shares_memory(y[:2], y[1:])
    assert y.gpudata != z.gpudata
    assert y.gpudata + 4 == y[1:].gpudata
    assert y.flags.aligned
    assert not y.view("u1")[1:5].view("f4").flags.aligned
    assert pygpu.GPUArray(N, "f4", base=x, gpudata=y.gpudata).base is x
    assert y._is_promised
    assert z._is_promised


PARTS = {
    "d[5, 3].item()": 2,
    "float(d[3, 5])": -2,
    "d[7].get()": 7 - HOST,
    "d[:, 7].get()": HOST - 7,
    "d[7].get_async(driver.Stream(), driver.pagelocked_empty(N, 'f4'))": 7 - HOST,
    "[row[:2].tolist() for row in islice(d, 2)]": [[0, -1], [1, 0]],
    "next(iter(d[3]))": 3,
    "d[4, :3].cumsum().get()": [4, 7, 9],
    "dot(d[2, :3], x[:3]).item()": 1,
    "repr(d).endswith('shape=(1000000, 1000000), dtype=float32)')": True,
    "str(d).count('...')": 7,
}


@pytest.mark.parametrize("code", PARTS)
def test_a_part_of_an_unstorable_value_can_be_read(x, kernels, code):
    d = x[:, None] - x
    names = {"pygpu": pygpu, "driver": driver, "islice": islice, "N": N, "x": x, "d": d}
    part = eval(code, names | kernels)
    pygpu.synchronize()
    np.testing.assert_array_equal(part, PARTS[code])


@pytest.mark.gpu
def test_a_wait_on_a_busy_device_stores_only_the_part(x):
    busy = pygpu.ones((8192, 8192), "f4")
    d = x[:, None] - x
    for row in range(3):
        busy = busy @ busy
        assert_same(d[row], row - HOST)


def test_tools_pass_over_an_unstorable_value(x):
    kept = [x[:, None] - x, x[:, None] + x]
    pygpu.free_cached_memory()
    kept.append(x[:, None] - x)
    with pygpu.profile() as found:
        kept += [x[:, None] - x, x + 1]
    assert [kernel.nbytes for kernel in found.kernels] == [8 * N]
    kept.append(x[:, None] - x)
    assert pygpu.benchmark(lambda: x + 1, repeat=1, number=1).launches == 1
    assert [d[5, 3].item() for d in kept[:2]] == [2, 8]


def test_benchmark_stores_a_vast_result_that_was_read():
    _core.configure(large_bytes=allocating.LARGE_BYTES)
    a, results = pygpu.to_gpu(HOST[:100]), []

    def function():
        d = a[:, None] - a
        results.append(d)
        return {"both": (d, d.sum())}

    pygpu.benchmark(function, repeat=1, number=1)
    assert [d._is_promised for d in results] == [False, False]


@pytest.mark.parametrize(
    "code",
    [
        "axpy(2, y, z)",
        "dot(y, z)",
        "negate(y, z, block=8)",
        "axpy(2, y, a)",
        "(w := z + 1, axpy(2, y, z))[0]",
        "driver.memcpy_dtod(z.gpudata, y.gpudata, 4)",
        "y @ z.T",
        "pygpu.searchsorted(y[0], z)",
        "pygpu.correlate(y[0], z[0])",
    ],
)
def test_the_operands_of_one_call_are_stored_by_one_kernel(kernels, code):
    def run(**settings):
        _core.configure(**settings)
        a = pygpu.to_gpu(sample((128, 96)))
        names = {"pygpu": pygpu, "driver": driver, "a": a} | kernels
        with counting() as growth:
            names |= {"y": a + 1, "z": a * 2}
            result = eval(code, names)
        arrays = [names["a"], names["y"], names["z"], result]
        return growth.launches, [array.get() for array in arrays if array is not None]

    np.testing.assert_equal(run(large_bytes=allocating.LARGE_BYTES), run(large_bytes=1 << 20))


def test_a_kernel_that_fails_at_a_later_gate_changes_nothing(x, kernels):
    out, d = x + 1, x[:, None] - x
    assert "has to be stored" in message_of("negate(out, d, block=8)", out=out, d=d, **kernels)
    assert_same(out, HOST + 1)
    assert d._is_promised
    assert d[5, 3].item() == 2
