"""When memory, the compiler or the cache's disk fails: a clear error, and nothing is lost."""

import gc
import itertools
import os
import re
import subprocess
from pathlib import Path

import allocating
import numpy as np
import pytest
from common import output_of

import pygpu
from pygpu import _core

SUPPORT = Path(__file__).parents[1] / "support"


@pytest.fixture(scope="module")
def kernels():
    return allocating.kernels()


@pytest.fixture(
    params=[(code, False) for code in allocating.OPERATIONS]
    + [(code, True) for code in allocating.ON_PROMISES],
    ids=lambda param: param[0] + " on promises" * param[1],
)
def line(request):
    """A line of code, and the function that makes the names it uses."""
    code, on_promises = request.param
    if not on_promises:
        return code, allocating.fresh_names
    _core.configure(large_bytes=allocating.LARGE_BYTES)
    return code, allocating.names_with_promises


@pytest.mark.parametrize("refusals", [1, 2, 1000], ids=["once", "twice", "for good"])
def test_each_device_allocation_fails_in_turn(kernels, line, refusals):
    """A single refusal leads to a flush in mid-call, and a second to a garbage collection."""

    def arm(after):
        return _core.refuse_allocations(after or 0, 0 if after is None else refusals) < refusals

    code, make_names = line
    allocating.fail_in_turn(code, kernels, arm, make_names)


class Garbage:
    """Stands for the arrays that fill the device."""

    def __del__(self):
        _core.refuse_allocations(0, 0)


def test_garbage_is_collected_before_an_allocation_is_given_up(kernels, line):
    code, make_names = line
    expected = allocating.outcome_of(code, make_names(kernels))
    for after in itertools.count():
        names = make_names(kernels)
        gc.disable()
        try:
            garbage = [Garbage()]
            garbage.append(garbage)
            del garbage
            _core.refuse_allocations(after, 1000)
            np.testing.assert_array_equal(allocating.outcome_of(code, names), expected)
            assert not gc.isenabled()
        finally:
            unspent = _core.refuse_allocations(0, 0)
            gc.enable()
            gc.collect(0)
        if unspent == 1000:
            break


def preloading(name, folder):
    """The settings under which a program takes functions of the C library from a support file."""
    shim = folder / f"{name}.so"
    subprocess.run(["c++", "-shared", "-fPIC", "-o", shim, SUPPORT / f"{name}.cpp"], check=True)
    return {
        "LD_PRELOAD": f"{shim} {os.environ.get('LD_PRELOAD', '')}",
        "ASAN_OPTIONS": f"{os.environ.get('ASAN_OPTIONS', '')}:verify_asan_link_order=0",
    }


@pytest.mark.trips_sanitizer
def test_each_host_allocation_fails_in_turn(tmp_path):
    program = f"""
import ctypes, sys
sys.path.append({str(SUPPORT)!r})
import allocating
fail_allocation, kernels = ctypes.CDLL(None).fail_allocation, allocating.kernels()
arm = lambda after: fail_allocation(ctypes.c_long(-1 if after is None else after))
print(sum(allocating.fail_in_turn(code, kernels, arm) for code in allocating.OPERATIONS))
pygpu._core.configure(large_bytes=allocating.LARGE_BYTES)
for code in allocating.ON_PROMISES:
    allocating.fail_in_turn(code, kernels, arm, allocating.names_with_promises)
"""
    # Only on the cpu device is each operation's result a host allocation too.
    fewest = len(allocating.OPERATIONS) if pygpu.current_device().kind == "cpu" else 0
    assert int(output_of(program, **preloading("failing_malloc", tmp_path))) > fewest


@pytest.mark.trips_sanitizer
def test_a_temporary_name_that_comes_back_loads_the_new_kernel(tmp_path):
    program = """
x = pygpu.to_gpu(np.array([3]))
print((x + 2).get(), (x * 2).get())
for value in (7, 8):
    SourceModule(f"__global__ void k(long *x) {{ *x = {value}; }}").get_function("k")(x, block=1)
    print(x.get())
"""
    settings = preloading("repeating_mkdtemp", tmp_path)
    printed = output_of(program, PYGPU_DEVICE="cpu", TMPDIR=str(tmp_path), **settings)
    assert printed.split() == ["[5]", "[6]", "[7]", "[8]"]


FAILS_ONCE_FOR_EACH_SOURCE = """#!/bin/sh
for each; do case $each in *.cpp) mark="$0.$(cksum < "$each")"; esac; done
[ -e "$mark" ] && exec c++ "$@"
touch "$mark"
exit 1
"""


@pytest.mark.parametrize("setup", ["", "a.ptr"], ids=["deferred", "at once"])
def test_a_failing_compiler_loses_nothing_and_repeats_nothing(tmp_path, setup):
    compiler = tmp_path / "compiler"
    compiler.write_text(FAILS_ONCE_FOR_EACH_SOURCE)
    compiler.chmod(0o700)
    program = f"""
a, failures = pygpu.to_gpu([3, 1, 2]), 0
{setup}
lines = ["b = a * 2", "a += 1", "a[1:] += a[:-1]", "a.sort()", "c = b.cumsum()", "pygpu.flush()"]
for line in lines:
    while True:
        try:
            exec(line)
            break
        except pygpu.Error:
            failures += 1
print(a.get(), b.get(), c.get())
print(failures, pygpu.stats()["compiles"])
"""
    settings = {"CXX": str(compiler), "PYGPU_CACHE_DIR": "", "PYGPU_GENERAL_KERNEL": "0"}
    values, counts = output_of(program, PYGPU_DEVICE="cpu", **settings).splitlines()
    assert values == "[4 5 6] [6 2 4] [ 6  8 12]"
    failures, compiles = map(int, counts.split())
    sources = len(list(tmp_path.glob("compiler.*")))
    assert compiles == 2 * sources > 4
    assert 0 < failures <= sources  # one error stands for all that were compiling with it


def test_the_caches_disk_fails_under_a_running_program(tmp_path):
    program = """
import os, pathlib, resource, shutil
folder, a = pathlib.Path(os.environ["PYGPU_CACHE_DIR"]), pygpu.to_gpu([0])
def compile_one(number):
    pygpu.ElementwiseKernel("long *a", f"a[i] = 10 * a[i] + {number}")(a)

compile_one(1)
shutil.rmtree(folder)
folder.touch()
compile_one(2)
folder.unlink()
limits = resource.getrlimit(resource.RLIMIT_FSIZE)
resource.setrlimit(resource.RLIMIT_FSIZE, (100, limits[1]))
try:
    compile_one(3)
except pygpu.DeviceError as error:  # the cpu device's compiler needs files of its own
    assert "TMPDIR" in str(error)
    a.set([123])
resource.setrlimit(resource.RLIMIT_FSIZE, limits)
compile_one(4)
print(a.get(), len(list(folder.iterdir())))
"""
    assert output_of(program, PYGPU_CACHE_DIR=str(tmp_path / "cache")) == "[1234] 1\n"


def test_names_and_options_reach_no_shell_and_form_no_path(tmp_path):
    program = f"""
import os
os.chdir({str(tmp_path)!r})
z, text = pygpu.to_gpu([0]), "../up; touch a `touch b` $(touch c) %s%n"
options = [f'-DTEXT="{{text}}"']
pygpu.ElementwiseKernel("long *z", "z[i] = sizeof TEXT", text * 99, options=options)(z)
pygpu.ElementwiseKernel("long *z", "z[i]--", options=["-I", text])(z)
print(z.item() == len(text))
"""
    assert output_of(program, PYGPU_CACHE_DIR=str(tmp_path / "cache")) == "True\n"
    cache, entry = sorted(tmp_path.rglob("*"))
    assert re.fullmatch(r"[0-9a-f]{16}\.kernel", entry.name)
    assert [path.stat().st_mode & 0o777 for path in (cache, entry)] == [0o700, 0o600]


def test_a_second_process_compiles_nothing(tmp_path):
    program = """
a = pygpu.ones(3, "c8") * 2
pygpu.ElementwiseKernel("pycuda::complex<float> *z", "z[i] = 1 // no #include here")(a)
pygpu.ReductionKernel("c8", 0, "a + b")(a.cumsum())
SourceModule("#include <stdint.h>\\n__global__ void k() {}")
print(pygpu.stats()["compiles"])
"""
    first, second = (int(output_of(program, PYGPU_CACHE_DIR=str(tmp_path))) for _ in range(2))
    assert first > second == 0


def test_a_header_named_by_a_macro_is_never_stale(tmp_path):
    header, z = tmp_path / "value.h", pygpu.zeros(1, "i8")
    preamble = f'#define HEADER "{header}"\n#include HEADER'
    for value in (3, 4):
        header.write_text(f"#define VALUE {value}")
        pygpu.ElementwiseKernel("long *z", "z[i] = VALUE", preamble=preamble)(z)
        assert z.item() == value
