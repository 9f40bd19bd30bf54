"""The memory pool, host transfers and the kernel cache on disk."""

import gc
import os
import stat
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from common import counting, run_python, sample
from numpy.testing import assert_array_equal
from oracle import lines

import pygpu
from pygpu._base.exchange import (
    from_interface,  # noqa: F401
    interface_of,  # noqa: F401
)


def test_freed_blocks_are_reused():
    sizes = [1, 300, 5000, 2**20, 2**20 + 1, 2**24]
    for size in sizes:
        pygpu.empty(size, "u1")
    with counting() as growth:
        for size in sizes:
            pygpu.empty(size, "u1")
    assert growth.device_allocations == 0


def test_blocks_never_overlap():
    sizes = np.random.default_rng(0).integers(1, 2 ** np.arange(1, 23).repeat(8))
    arrays = [pygpu.empty(size, "u1") for size in sizes]
    spans = sorted((array.ptr, array.ptr + array.nbytes) for array in arrays)
    assert all(start % 256 == 0 for start, _ in spans)
    assert all(spans[i][1] <= spans[i + 1][0] for i in range(len(spans) - 1))


def test_growing_sizes_do_not_pile_up():
    program = """
import pygpu
for mebibytes in range(2, 200, 2):
    pygpu.empty(mebibytes << 20, "u1")
print(pygpu.stats()["bytes_reserved"] >> 20)
pygpu.free_cached_memory()
print(pygpu.stats()["bytes_reserved"])
"""
    before, after = map(int, run_python(program).stdout.split())
    assert before < 1000  # of 9900 in all
    assert after == 0


@pytest.mark.parametrize(
    "size", [0, 1, 2**16, 2**16 + 1, 2**19 - 1, 2**19, 3 * 2**20 + 5, 2**26 + 3]
)
def test_round_trip(size):
    host = sample(size + 1, "u1")[1:]
    assert_array_equal(pygpu.to_gpu(host).get(), host)


def test_the_host_array_may_change_as_soon_as_the_upload_returns():
    host = np.ones(2**24, "i4")
    arrays = []
    for value in range(4):
        host[...] = value
        arrays.append(pygpu.to_gpu(host))
    assert [int(array.sum()) for array in arrays] == [value * 2**24 for value in range(4)]


PROGRAM = """
import pygpu
assert (pygpu.ones(3) * 2).tolist() == [2, 2, 2]
print(pygpu.stats()["compiles"])
"""


def compiles_with(folder, **settings):
    finished = run_python(PROGRAM, env=os.environ | {"PYGPU_CACHE_DIR": str(folder)} | settings)
    assert finished.returncode == 0, finished.stderr
    return int(finished.stdout)


def test_the_disk_cache_survives_writers_and_damage(tmp_path):
    folder = tmp_path / "a folder; $(true)" / "kernels"
    with ThreadPoolExecutor() as pool:
        assert 1 in pool.map(compiles_with, [folder] * 3)
    (entry,) = folder.iterdir()
    assert stat.S_IMODE(folder.stat().st_mode) == 0o700
    assert compiles_with(folder) == 0
    whole = entry.read_bytes()
    for damaged in (whole[: len(whole) // 2], whole[:-1] + bytes([whole[-1] ^ 1]), b""):
        entry.write_bytes(damaged)
        assert compiles_with(folder) == 1
    assert compiles_with(folder) == 0
    folder.chmod(0o777)  # now anyone could have put code there
    assert compiles_with(folder) == 1


@pytest.mark.trips_sanitizer
def test_works_without_a_usable_cache(tmp_path):
    (tmp_path / "file").touch()
    assert compiles_with(tmp_path / "file" / "kernels") == 1
    assert compiles_with("") == 1


@pytest.mark.trips_sanitizer
def test_a_missing_compiler_loses_nothing(tmp_path):
    program = """
import os, pygpu
a = pygpu.to_gpu([1, 2])
a += 1
os.environ["CXX"] = "no-such-compiler"
try:
    a.get()
except pygpu.DeviceError as error:
    print(error)
del os.environ["CXX"]
print(a.tolist())
"""
    settings = {"PYGPU_DEVICE": "cpu", "PYGPU_CACHE_DIR": ""}
    message, values = run_python(program, env=os.environ | settings).stdout.splitlines()
    assert "no-such-compiler" in message
    assert values == "[2, 3]"


@pytest.mark.filterwarnings("ignore::PendingDeprecationWarning")
@pytest.mark.parametrize("shape", [(6,), (3, 2), (1, 2, 3)])
def test_a_host_array_that_insists_on_two_axes(shape):
    source, target = np.matrix(sample((2, 3))), np.matrix(np.zeros((2, 3), "f4"))
    a = pygpu.empty(shape, "f4")
    a.set(source)
    assert a.get(target) is target
    assert_array_equal(target, source)


class Holder(pygpu.GPUArray):
    def allocate(self, size):
        return pygpu.driver.mem_alloc(size)


@lines("""
holder[::2]
holder.gpudata
holder.gpudata + 4
pygpu.GPUArray(3, "f4", gpudata=holder.gpudata)
pygpu.GPUArray(3, "f4", gpudata=holder.ptr, base=holder)
pygpu.GPUArray(3, "f4", holder.allocate)[1:]
from_interface(holder, interface_of(holder), holder.device).T
""")
def test_a_cycle_through_an_array_is_collected(code):
    gc.collect()
    in_use = pygpu.stats()["bytes_in_use"]
    holder = Holder(1000, "f4").fill(1)
    holder.kept = eval(code, {**globals(), "holder": holder})
    pygpu.flush()
    del holder
    gc.collect()
    assert pygpu.stats()["bytes_in_use"] == in_use
