"""A saved a[i] keeps its value whatever reads it, and a write to a[i] reaches the array."""

import copy
import functools
import pickle

import numpy as np
import pytest
from common import assert_same, counting, sample

import pygpu
from pygpu import driver
from pygpu.compiler import SourceModule


@functools.cache
def kernel(name):
    return SourceModule("""
        __global__ void read(float *s) {}
        __global__ void read_const(const float *s) {}
        __global__ void divide(float *x, float *s) { x[threadIdx.x] /= *s; }
        __global__ void total(const float *x, float *s) { *s = x[0] + x[2]; }
    """).get_function(name)


READERS = {
    "const snippet": lambda s: pygpu.ElementwiseKernel("const float *s", "(void)*s")(s),
    "snippet": lambda s: pygpu.ElementwiseKernel("float *s", "(void)*s")(s),
    "kernel": lambda s: kernel("read")(s, block=1),
    "const kernel": lambda s: kernel("read_const")(s, block=1),
    "kernel by gpudata": lambda s: kernel("read")(s.gpudata, block=1),
    "ptr": lambda s: s.ptr,
    "copy to the host": lambda s: driver.memcpy_dtoh(np.empty(1, "f4"), s),
    "copy on the device": lambda s: driver.memcpy_dtod(driver.mem_alloc(4), s.gpudata, 4),
    "dlpack": lambda s: s.__dlpack__(),
    "array interface": lambda s: getattr(s, "__cuda_array_interface__", None),
    "buffer": lambda s: np.frombuffer(s, "f4").copy(),
}


@pytest.mark.parametrize("changed_before", [False, True])
@pytest.mark.parametrize("reader", READERS)
def test_reading_leaves_both_alone(reader, changed_before):
    x = pygpu.arange(4, dtype="f4")
    saved = x[1]
    if changed_before:
        x[1] = 8
    READERS[reader](saved)
    assert x[1] == (8 if changed_before else 1)
    x += 10
    assert saved.item() == 1


@pytest.mark.parametrize("changed_before", [False, True])
@pytest.mark.parametrize("whole", [False, True])
def test_a_pivot_divides_its_own_array(whole, changed_before):
    x = pygpu.arange(1, 5, dtype="f4")
    pivot = x[1]
    if changed_before:
        x[1] = 8
    if whole:
        kernel("divide")(x, pivot, block=4)
    else:
        pygpu.ElementwiseKernel("float *y, float *s", "y[i] /= *s")(x, pivot)
    assert (x.tolist(), pivot.item()) == ([0.5, 4 if changed_before else 1, 1.5, 2], 2)


def test_an_address_shows_the_saved_value():
    x, host = pygpu.arange(4, dtype="f4"), np.empty(1, "f4")
    saved = x[1]
    assert saved.ptr == x.ptr + 4
    x[1] = 8
    driver.memcpy_dtoh(host, saved.gpudata)
    assert host[0] == 1


WRITERS = {
    "fill": lambda x: x[1].fill(2),
    "out": lambda x: pygpu.add(x[0], 2, out=x[1]),
    "snippet": lambda x: pygpu.ElementwiseKernel("float *s", "s[i] = 2")(x[1]),
    "kernel": lambda x: kernel("total")(x, x[1], block=1),
    "kernel by gpudata": lambda x: kernel("total")(x, x[1].gpudata, block=1),
    "copy": lambda x: driver.memcpy_htod(x[1], np.float32(2)),
    "copy by gpudata": lambda x: driver.memcpy_htod(x[1].gpudata, np.float32(2)),
}


@pytest.mark.parametrize("writer", WRITERS)
def test_a_write_reaches_the_array(writer):
    x = pygpu.arange(3, dtype="f4")
    WRITERS[writer](x)
    assert x.tolist() == [0, 2, 2]


@pytest.mark.parametrize(
    "derive",
    [lambda s: s[None], lambda s: s[...], lambda s: s.view("i8"), pygpu.atleast_1d, copy.copy],
)
def test_nothing_made_of_a_scalar_changes_it(derive):
    total = pygpu.arange(4.0).sum()
    derived = derive(total)
    derived += 1
    assert total == 6


@pytest.mark.parametrize("protocol", [2, 5])
def test_an_unpickled_scalar_is_a_scalar(protocol):
    x = y = pickle.loads(pickle.dumps(pygpu.arange(4.0).sum(), protocol))
    x += 1
    assert y == 6 and pygpu.isscalar(y)
    assert not pygpu.isscalar(pickle.loads(pickle.dumps(pygpu.zeros(()), protocol)))


def test_an_element_beside_pending_writes_needs_no_launch_of_its_own():
    def eliminate(a):
        for i in range(1, 5):
            a[i, 1:] -= a[i, 0] * a[0, 1:]
        return a

    host = sample((5, 6), "f8")
    a = pygpu.asarray(host)
    with counting() as growth:
        eliminate(a)
    assert growth.launches == 1
    assert_same(a, eliminate(host))


@pytest.mark.parametrize("write", ["a[1] = 7", "a[:] = 7", "a[1] = b[0]; b[0] = 7"])
def test_an_element_that_is_broadcast_later_has_its_old_value(write):
    results = []
    for xp in np, pygpu:
        names = {"a": xp.asarray(sample(4, "f8")), "b": xp.asarray(sample(4, "f8", 1))}
        exec(f"e = a[1]; {write}; b *= e; a *= a[1]", names)
        results.append(xp.stack([names["a"], names["b"]]))
    assert_same(results[1], results[0])
