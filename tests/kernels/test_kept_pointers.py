"""A kernel keeps a pointer, and a later one uses it without being given the array."""

import functools

import numpy as np
import pytest
from common import counting

import pygpu
from pygpu import driver
from pygpu.compiler import SourceModule

KEEP = pygpu.ElementwiseKernel("long *table, const float *x", "table[i] = (long)&x[i]")
BUMP = pygpu.ElementwiseKernel("const long *table", "*(float *)table[i] += 1")


@functools.cache
def module():
    return SourceModule("""__device__ float *kept;
        __global__ void bind(const float *p) { kept = (float *)p; }
        __global__ void bump() { kept[threadIdx.x] += 1; }
        __global__ void raise_flag() { *(bool *)kept = true; }""")


def through_a_variable(a, **options):
    module().get_function("bind")(a.gpudata, block=1)
    return lambda: module().get_function("bump")(block=a.size, **options)


def through_a_table(a):
    table = pygpu.empty(a.size, int)
    KEEP(table, a)
    return lambda: BUMP(table)


@pytest.fixture(
    params=[
        through_a_variable,
        through_a_table,
        lambda a: through_a_variable(a, stream=driver.Stream()),
    ],
    ids=["variable", "table", "stream"],
)
def keep(request):
    return request.param


def test_earlier_writes_come_first(keep):
    a = pygpu.zeros(4, "f4")
    bump = keep(a)
    a.fill(3)
    bump()
    assert a.tolist() == [4] * 4


def test_earlier_reads_see_the_old_values(keep):
    a = pygpu.zeros(4, "f4")
    pygpu.flush()
    before = a + 1
    bump = keep(a)
    element, doubled = a[0], a * 2
    bump()
    assert (before.tolist(), element.item(), doubled.tolist()) == ([1] * 4, 0, [0] * 4)


def test_the_array_keeps_its_address(keep):
    a = pygpu.arange(4, dtype="f4")
    bump = keep(a)
    a[...] = a[::-1]
    bump()
    assert a.tolist() == [4, 3, 2, 1]


def test_a_result_that_the_host_has_a_copy_of(keep):
    total = pygpu.zeros((), "f4")
    bump = keep(total.reshape(1))
    pygpu.ReductionKernel("f4", 0, "a + b", "x[i]", "float *x")(pygpu.ones(2, "f4"), out=total)
    bump()
    assert total.item() == 3


def test_a_mask_is_counted_again():
    mask, values = pygpu.zeros(4, bool), pygpu.arange(4)
    module().get_function("bind")(mask.view("u1").gpudata, block=1)
    assert values[mask].tolist() == []
    module().get_function("raise_flag")(block=1)
    assert values[mask].tolist() == [0]


def test_such_an_array_still_fuses():
    a = pygpu.zeros(4, "f4")
    bump = through_a_variable(a)
    with counting() as growth:
        a += 1
        a *= 2
        other = pygpu.ones(5)
        bump()
        other += 1
    assert growth.launches == 3
    assert np.array_equal(a.get(), [3] * 4)
