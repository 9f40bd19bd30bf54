"""Past each limit comes a refusal or an eviction, and long runs do not grow."""

import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from common import assert_same, counting, kernels_of, output_of, teach_general_kernel

import pygpu
from pygpu import ElementwiseKernel, _core

TOO_MANY_AXES = """
pygpu.zeros((1,) * 33)
pygpu.to_gpu(np.zeros((1,) * 33))
a[None]
a[..., np.zeros((1, 1), int)]
a.reshape((1,) * 33)
a + np.zeros((1,) * 33)
pygpu.stack([a, a])
pygpu.expand_dims(a, 0)
pygpu.broadcast_to(a, (1,) * 33)
pygpu.multiply.outer(a, a)
pygpu.tensordot(a, a, 0)
"""


def test_the_most_axes():
    host = np.arange(64).reshape((2, 1, 1, 1, 1) * 6 + (1, 1))
    a = pygpu.to_gpu(host)
    assert_same((a + a.T).sum(axis=(0, 31)), (host + host.T).sum(axis=(0, 31)))


@pytest.mark.parametrize("code", TOO_MANY_AXES.strip().splitlines())
def test_one_axis_too_many(code):
    with pytest.raises((IndexError, ValueError), match="32"):
        eval(code, {"pygpu": pygpu, "np": np, "a": pygpu.zeros((1,) * 32)})


def test_the_most_parameters():
    def kernel_of(count):
        names = [f"x{k}" for k in range(count - 1)]
        arguments = ["long *z", *(f"pycuda::complex<double> {name}" for name in names)]
        return ElementwiseKernel(arguments, f"z[i] = ({' + '.join(names)}).real()")

    z = pygpu.empty(2, "i8")
    kernel_of(128)(z, *range(127))
    assert z.tolist() == [sum(range(127))] * 2
    with pytest.raises(ValueError, match="at most 128"):
        kernel_of(129)


def test_more_operands_than_a_kernel_takes():
    arrays = [pygpu.to_gpu(np.full(3, k)) for k in range(300)]
    assert sum(arrays).tolist() == [sum(range(300))] * 3


def test_a_long_expression_takes_launches_in_proportion_and_few_kernels():
    def run(length):
        x = pygpu.zeros(1000, "i4")
        with counting() as growth:
            for _ in range(length // 2):
                x = (x + 3) ^ 1
        assert_same(x, np.full(1000, length, "i4"))
        return growth

    short, long = run(10_000), run(100_000)
    assert long.launches <= 10 * short.launches < 10_000 // 5
    assert long.compiles + long.disk_hits <= 1
    assert (long.device_allocations, long.bytes_in_use) == (0, 0)


def test_more_kernels_than_the_table_holds():
    """Each new expression takes an entry, and those that were never compiled make way first."""
    x = pygpu.to_gpu(np.zeros(2, "i8"))

    def run(pattern):
        y = x
        for bit in range(14):
            y = y + 2**bit if pattern >> bit & 1 else y ^ 0
        return y

    teach_general_kernel(lambda: run(1).get())
    x.cumsum().get()
    with counting() as growth:
        for pattern in range(8300):
            assert run(pattern).tolist() == [pattern] * 2
        x.cumsum().get()
    assert (kernels_of(growth), growth.general_launches) == (0, 8300)


def test_compiled_kernels_are_dropped_after_their_launches_and_come_back_from_disk():
    def run(x):
        results = [x]
        for length in range(1, 9):
            y = results[-1]
            for _ in range(length):
                y = ~(y * 3)
            results.append(y.cumsum(dtype="u2"))
        return results

    _core.configure(kernels="own", max_kernels=4)
    host = np.arange(100, dtype="u2")
    for _ in range(2):  # while they are being compiled, and once they have been
        with counting() as growth:
            for got, wanted in zip(run(pygpu.to_gpu(host)), run(host), strict=True):
                assert_same(got, wanted)
    assert growth.compiles == 0
    assert growth.disk_hits >= 8 - 4


def test_the_disk_cache_drops_what_was_read_longest_ago(tmp_path):
    def add(name, mebibytes, age):
        with open(tmp_path / name, "wb") as file:
            file.truncate(mebibytes << 20)  # a hole, which takes no room
        os.utime(tmp_path / name, (1e9 - age, 1e9))
        return tmp_path / name

    newer, older = (add(f"{age:016x}.kernel", 300, age) for age in (1, 2))
    draft, foreign = add(f"{3:016x}.kernel.123", 1, 3), add("thesis.kernel", 600, 4)
    output_of("pygpu.ones(2).get()", PYGPU_CACHE_DIR=str(tmp_path))
    assert [path.exists() for path in (newer, older, draft, foreign)] == [True, False, False, True]
    assert len(list(tmp_path.iterdir())) == 3


@pytest.mark.trips_sanitizer
def test_mixed_operations_leave_references_and_memory_flat():
    command = [sys.executable, Path(__file__).parents[1] / "support" / "soak.py", "20000"]
    result = subprocess.run(command, capture_output=True, text=True, timeout=1200)
    assert result.returncode == 0, result.stdout + result.stderr
