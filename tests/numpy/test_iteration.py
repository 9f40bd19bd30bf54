"""Loops over arrays see their own writes, and records are views, as in NumPy."""

import numpy as np
import pytest
from common import LAYOUTS, counting, laid_out
from oracle import check, lines

import pygpu
from pygpu.compiler import SourceModule

PARTICLE = np.dtype([("x", "f8"), ("n", "i4"), ("v", "f4", 2), ("inner", [("a", "u1")])])
ARRAYS = {"p": np.array([(k, -k, [k, 2 * k], (k,)) for k in range(3)], PARTICLE)}


def sieve(is_prime):
    primes = []
    for i, flag in enumerate(is_prime):
        if flag and i > 1:
            primes.append(i)
            is_prime[i * i :: i] = False
    return primes


@pytest.mark.parametrize("layout", LAYOUTS)
def test_sieve(layout):
    assert sieve(laid_out(np.ones(3000, bool), layout)) == sieve(np.ones(3000, bool))


def write_by_kernel(a, i):
    source = "__global__ void put(double *a, int i) { a[i] = a[i - 1] + 1; }"
    SourceModule(source).get_function("put")(a, i, block=1)


def write_by_loan(a, i):
    with a.host_view() as host:
        host[i] = i


WRITERS = {
    "element": lambda a, i: a.__setitem__(i, i),
    "view": lambda a, i: a[i:].fill(i),
    "upload": lambda a, i: a[i : i + 1].set(np.array([float(i)])),
    "indices": lambda a, i: a.put([i], i),
    "kernel": write_by_kernel,
    "loan": write_by_loan,
}


@pytest.mark.parametrize("escaped", [False, True])
@pytest.mark.parametrize("writer", WRITERS)
def test_each_kind_of_write_is_seen(writer, escaped):
    a, seen = pygpu.zeros(5), []
    if escaped:
        assert a.ptr
    for i, value in enumerate(a, 1):
        seen.append(value)
        if i < len(a):
            WRITERS[writer](a, i)
    assert seen == [0, 1, 2, 3, 4] and type(seen[0]) is np.float64


def test_another_librarys_write_is_seen():
    host = np.zeros(4)
    seen = []
    for i, value in enumerate(pygpu.from_dlpack(host, device="cpu")):
        seen.append(value)
        host[i + 1 :] += 1
    assert seen == [0, 1, 2, 3]


def test_an_array_at_rest_comes_in_few_blocks():
    a = pygpu.arange(200_000)
    with counting() as growth:
        assert list(a) == list(range(200_000))
    assert growth.downloads < 12


def test_a_loop_that_writes_fetches_only_what_it_uses():
    a = pygpu.zeros(100_000)
    with pygpu.profile() as p:
        for i, value in zip(range(50), a, strict=False):
            a[i + 1] = value + 1
    assert sum(transfer.nbytes for transfer in p.transfers) < 10_000 and a[50] == 50


@lines("""
    [q.__setitem__('x', 5) for q in p]; p['x']
    q = next(iter(p)); p['x'] += 7; q['x'], q['v'], q['inner']['a']
    [q['v'].__setitem__(0, 9) for q in p]; p['v']
    p[0]['x'], p[2]['x'] = p[2]['x'], p[0]['x']; p['x']
    p[0][1], p[2][-3] = p[2][1], p[0][1]; p['n']
    p[0]['inner']['a'], p[1]['inner']['a'] = p[1]['inner']['a'], p[0]['inner']['a']; p['inner']['a']
    saved = p[1]['x']; p['x'] = 9; saved += 1; saved, p['x']
    p[1]['x'] += 1; p[1]['v'] *= 2; p['x'], p['v']
    live = p[1, ...]['x']; p['x'] = 9; live
    x, n, v, inner = p[1]; v[0] = 8; inner['a'] = 7; x, n, len(p[1]), p['v'], p['inner']['a']
    p == p[1], p[0] != p[0], p[1] in p, p[::-1] == p
    p[0][4] # fails
    p == 1 # fails
""")
def test_records(code):
    check(code, ARRAYS)


@pytest.mark.parametrize("make", [pygpu.zeros, lambda *a: pygpu.zeros_like(pygpu.empty(*a))])
@pytest.mark.parametrize("dtype", [np.dtype([("a", "u1"), ("b", "f8")], align=True), "V5"])
def test_zeros_clears_every_byte(make, dtype):
    pygpu.full(512, 255, "u1").get()  # which leaves a dirty block in the pool
    assert not any(make(2, dtype).tobytes())
