"""A line of code for each path through pygpu that allocates, and the arrays that they work on."""

import pickle

import numpy as np
from common import sample

import pygpu
from pygpu import driver, gpuarray
from pygpu.compiler import SourceModule

OPERATIONS = """
a * b + 1
a + host
pygpu.to_gpu(host[::-1])
a[:, ::2].get()
pygpu.broadcast_to(a, (64, *a.shape)).get()
pygpu.where(a > 0, a, b).astype("f8")
a.T.reshape(-1)
(a - a.max(axis=1, keepdims=True)).sum()
a.var(axis=0)
a.argmax()
a[index]
a[a > 0]
a[[3, 1], 2:]
a.T.cumsum(axis=1)
pygpu.sort(a.T)
pygpu.unique(index)
pygpu.searchsorted(pygpu.arange(9), index)
pygpu.bincount(index)
pygpu.concatenate([a, b])
pygpu.roll(a, 1, axis=0)
pygpu.convolve(a[0, ::2], b[0])
a[:, ::2] @ b[:, ::2].T
pygpu.tile(a[:2], 50) @ pygpu.tile(b[:3], 50).T
index[::2] @ index[1::2]
pygpu.linalg.solve(9 * pygpu.eye(4) + pygpu.tanh(a[:4, :4]), b[:4, 0])
pygpu.linalg.solve(99 * pygpu.eye(48) + pygpu.tanh(a.T @ a), b[0])
pygpu.fft.irfft2(pygpu.fft.rfft2(a[::2]))
pygpu.fft.hfft2(a + 1j * b)
pygpu.fft.fft2(a)
pygpu.random.default_rng(1).normal(size=5)
pygpu.from_dlpack(b.__dlpack__(copy=True))
pickle.loads(pickle.dumps(a))
dot(a[:, ::2], b[:, ::2], stream=driver.Stream())
a[index[0]].get_async(driver.Stream(), driver.pagelocked_empty(48, "f4"))
a += b
with pygpu.profile(): a += b
a[1:] += a[:-1]
a[...] = a[::-1]
a[:, ::2] = host[:, :24]
a[:, ::2].set(host[:, :24].copy())
a[index[:2]] = a[:2]
a[a > 0] = 0
a.sort()
pygpu.add.at(a, index, 1)
pygpu.cumsum(b, axis=0, out=a)
pygpu.matmul(a[:, :32], b, out=a)
axpy(2, b[:, ::2], a[:, ::2])
running(a[:, 0])
negate(driver.InOut(host), a, block=8)
""".strip().splitlines()

# For `large_bytes=LARGE_BYTES`, at which `a` is large, `c` a recipe, and `v` and `sums` vast.
LARGE_BYTES = 256
ON_PROMISES = """
c + 1
v.get()
v[3].get()
float(v[1, 2, 3])
(v * v).sum(axis=2).min(axis=1)
sums.min(axis=1)
pygpu.sort(c)
pygpu.fft.fft(c)
c @ b.T
pygpu.empty(a.shape).shape
pygpu.from_dlpack(c)
c.ptr > 0
pygpu.flush()
pygpu.free_cached_memory()
driver.Event().record() is None
driver.memcpy_dtod(a.gpudata, c.gpudata, 64)
driver.memset_d32(a.gpudata, 0, 8)
with pygpu.profile(): a += b
with c.host_view(): pass
a += c
a[...] = a[::-1]
a[1:-1] = a[2:] + a[:-2]
a[0] = 1
a.set(host * 3)
axpy(2, c, a)
axpy(2, c[:, ::2], a[:, ::2])
negate(a, a[1], block=8)
""".strip().splitlines()

NEGATE = """__global__ void negate(float *x, float *y) {
    x[threadIdx.x] *= -1, y[threadIdx.x] *= -1;
}"""


def kernels():
    return {
        "axpy": pygpu.ElementwiseKernel("float a, float *x, float *y", "y[i] += a * x[i]"),
        "dot": pygpu.ReductionKernel("f4", 0, "a + b", "x[i] * y[i]", "float *x, float *y"),
        "running": pygpu.scan.InclusiveScanKernel("f4", "a + b"),
        "negate": SourceModule(NEGATE).get_function("negate"),
    }


def fresh_names(kernels):
    """`b` has work pending, which must survive whatever happens to the operation."""
    host = sample((32, 48))
    a, index = pygpu.to_gpu(host), pygpu.to_gpu([5, 1, 5, 7])
    arrays = {"host": host, "a": a, "b": a * 2, "index": index}
    modules = {"np": np, "pygpu": pygpu, "driver": driver, "gpuarray": gpuarray, "pickle": pickle}
    return modules | kernels | arrays


def names_with_promises(kernels):
    """All of these but `a` and `index` are computed from `a`, and have no memory."""
    names = fresh_names(kernels)
    a = names["a"]
    names["c"] = a + 1
    names["v"] = a[:, None] - a[:16]
    names["sums"] = (a.reshape(-1, 1, 12)[:64] - a.reshape(-1, 12)).sum(axis=2)
    a.sum().item()  # a flush that has no need of `b` and `c`
    names["b"] = a * 2
    return names


def bystanders(names):
    """The values that no line changes."""
    return {name: names[name].get() for name in ("b", "c", "v", "sums") if name in names}


def outcome_of(code, names):
    """The value of an expression, or `a` after a statement, on the host."""
    try:
        result = eval(code, names)
    except SyntaxError:
        result = exec(code, names)
    pygpu.synchronize()
    return np.array(names["a"] if result is None else result)


def fail_in_turn(code, kernels, arm, make_names=fresh_names):
    """Runs a line with its first allocation failing, then its second, and so on.

    arm(n) makes the allocation after the next n fail, and arm(None) ends that and says whether
    one did. Returns how many allocations there were.
    """
    expected, before = outcome_of(code, make_names(kernels)), sample((32, 48))
    others = bystanders(make_names(kernels))
    in_use = pygpu.stats()["bytes_in_use"]
    for after in range(1000):
        pygpu.free_cached_memory()
        names, outcome = make_names(kernels), None
        arm(after)
        try:
            outcome = outcome_of(code, names)
        except MemoryError as error:
            assert "memory" in str(error) or "cannot allocate" in str(error) or not error.args
        finally:
            failed = arm(None)
        np.testing.assert_equal(bystanders(names), others, f"{code}, after {after}")
        if outcome is None and np.array_equal(names["a"].get(), before):
            outcome = outcome_of(code, names)
        elif outcome is None:  # the statement had succeeded, and fetching its result failed
            outcome = names["a"].get()
        np.testing.assert_array_equal(outcome, expected, err_msg=f"{code}, after {after}")
        del names
        pygpu.synchronize()
        assert pygpu.stats()["bytes_in_use"] <= in_use, f"{code} leaks, after {after}"
        if not failed:
            return after
    raise AssertionError(f"{code} never stops allocating")
