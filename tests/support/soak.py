"""Runs many mixed operations, failing ones included, and checks that nothing grows.

python tests/support/soak.py 1000000
"""

import ctypes
import gc
import itertools
import random
import sys

import allocating
import numpy as np

import pygpu
from pygpu import _core

MORE = """
float(a[0, 0])
repr(index)
a[0].tolist()
bytes(memoryview(index))
with b.host_view() as view: view[0] = 1
a.__dlpack__()
a.gpudata
driver.mem_alloc(100).free()
driver.Event().record().synchronize()
pygpu.asarray([[1, 2.5]], dtype="f4").T.copy()
pygpu.ElementwiseKernel("float *z", "z[i] = 1")(b)
list(index), list(a[:2])
axpy(2, a[0, 0], b[0, 0])
a[0, 0].gpudata
a.astype(">f4")[0].view("u1").tobytes()
pygpu.ravel(host)
[record["f0"] for record in a[0, :4].view("f4, f4")]
with pygpu.profile(): a.__array__()
gpuarray.to_gpu(host)[gpuarray.to_gpu(host) > 0]
""".strip().splitlines()

FAILING = """
a + index
a[99]
a[index * 99].get()
a[0, 0, 0] = 1
a["x"]
index[...] = 2**70
index += a[0, :4]
a & b
a.reshape(7)
a.sum(axis=5)
a[:0].max()
a.astype(object)
a.set(host[1:])
a.get(index)
bool(a)
pygpu.empty(2**50)
pygpu.add(a, b, out=index)
pygpu.concatenate([a, index])
pygpu.fft.fft(a, n=0)
pygpu.linalg.inv(a[:2, :2] * 0)
a @ b
axpy(1j, a, b)
axpy(1, a, index)
axpy(1, a, b[0])
dot(a, b, out=index)
negate(a, block=1)
driver.memcpy_htod(index, host)
np.asarray(a[index * 99])
pygpu.ravel(host).fill(0)
with np.errstate(all="raise"): (a * 0 + 1) / 0
with pygpu.forbid_implicit_downloads(): np.asarray(a)
""".strip().splitlines()

FAILING_ON_PROMISES = """
unstorable.get()
unstorable.cumsum()
negate(c, unstorable, block=8)
""".strip().splitlines()

WARM_ROUNDS = 20
PROMISES_IN_A_ROUND = 3  # each needs fresh arrays, and takes many launches
SLACK = {"references": 0, "device bytes": 0, "Python blocks": 100, "host bytes": 1 << 20}


class MallocFacts(ctypes.Structure):
    _fields_ = [("counts", ctypes.c_size_t * 10)]


def host_bytes():
    """What malloc has handed out, from its heaps and as mappings of their own."""
    mallinfo = ctypes.CDLL(None).mallinfo2
    mallinfo.restype = MallocFacts
    counts = mallinfo().counts
    return counts[7] + counts[4]


def measure(watched):
    sys._clear_type_cache()  # it keeps the names that were looked up
    gc.collect()
    pygpu.synchronize()
    pygpu.free_cached_memory()
    stats = pygpu.stats()
    return {
        "references": sum(map(sys.getrefcount, watched)),
        "device bytes": stats["bytes_in_use"] + stats["bytes_reserved"],
        "Python blocks": sys.getallocatedblocks(),
        "host bytes": host_bytes(),
    }


def compiled(lines):
    """Each line, and whether it fails. Shuffled once, as each order has its own kernels."""
    failing = [*FAILING, *FAILING_ON_PROMISES]
    codes = [(compile(line, line, "exec"), line in failing) for line in lines]
    random.Random(0).shuffle(codes)
    return codes


def run_lines(lines, names):
    for code, fails in lines:
        try:
            exec(code, names)
        except (ArithmeticError, IndexError, MemoryError, TypeError, ValueError, pygpu.Error):
            if not fails:
                raise
        else:
            assert not fails, f"{code.co_filename} raised nothing"


def run_round(lines, lines_on_promises, names, kernels):
    run_lines(lines, names)
    for name in "ab":
        names[name].set(names["host"])
    _core.configure(large_bytes=allocating.LARGE_BYTES)
    for line in itertools.islice(lines_on_promises, PROMISES_IN_A_ROUND):
        promises = allocating.names_with_promises(kernels)
        if line[1]:
            promises["unstorable"] = pygpu.broadcast_to(promises["a"], (2**32, 32, 48)) + 1
        run_lines([line], promises)
        promises.clear()
    _core.configure(large_bytes=1 << 20)


def growth_over(count):
    """How much each measure grows over `count` operations, once the caches are warm."""
    kernels = allocating.kernels()
    names = allocating.fresh_names(kernels)
    lines = compiled([*allocating.OPERATIONS, *MORE, *FAILING])
    lines_on_promises = itertools.cycle(compiled([*allocating.ON_PROMISES, *FAILING_ON_PROMISES]))
    types = [kind for kind in vars(_core).values() if isinstance(kind, type)]
    dtypes = [np.dtype(code) for code in "?BlfdFD"]
    watched = [
        *names.values(),
        *types,
        *dtypes,
        pygpu.current_device(),
        True,
        False,
        NotImplemented,
        ...,
    ]
    for _ in range(WARM_ROUNDS):
        run_round(lines, lines_on_promises, names, kernels)
    measure(watched)
    gc.freeze()  # each round's refused allocation makes a collection
    before = measure(watched)
    for _ in range(count // (len(lines) + PROMISES_IN_A_ROUND)):
        run_round(lines, lines_on_promises, names, kernels)
    return {name: value - before[name] for name, value in measure(watched).items()}


if __name__ == "__main__":
    _core.configure(kernels="own")
    growth = growth_over(int(sys.argv[1]))
    print(growth)
    sys.exit(any(growth[name] > slack for name, slack in SLACK.items()))
