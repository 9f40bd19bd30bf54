"""The peak of device memory in composed functions and keys, beside their results and NumPy's peak.

`python tests/support/memory_sweep.py [DTYPE [PATTERN [SIDE]]]` prints the calls that need more than
twice their result. Sizes are in units of the array `m`. The engine's thresholds shrink with SIDE,
so that a small sweep takes the paths of a large program.
"""

import re
import sys
import tracemalloc
import warnings

import numpy as np
import scipy.special
from common import sample
from oracle import run

import pygpu
from pygpu import _core

# m is square, v is as long as m is large, and r is one row. `order` permutes m's rows, `few` and
# `many` index v, and the masks k and kv fit m and v.
CALLS = """
m[order]
m[:, order]
m[order[:, None], order]
m.reshape(len(m), -1, 4)[order, ::2]
v[many]
v[few]
m[k]
m[k[0]]
m[:, k[0]]
m[order] = other; m
m[:, order] = other; m
m[order[:, None], order] = other; m
m[order] = r; m
m[order] = 1; m
v[many] = other.ravel(); v
v[few] = other.ravel()[: len(few)]; v[few]
m[k] = 1; m
m[k] = other[k]; m
m[k[0]] = other[k[0]]; m
m.T.flat[::3]
m.T.flat[::2] = r; m
xp.take(m, order, 1, mode='wrap')
xp.take_along_axis(m, xp.broadcast_to(order, m.shape), 1)
xp.put_along_axis(m, order[:, None], other[:, :1], 1); m
xp.put(v, many, r); v
xp.putmask(m, k, r); m
xp.place(m, k, r); m
xp.copyto(m, other, where=k); m
xp.fill_diagonal(m, 1); m
xp.compress(k[0], m, 1)
xp.extract(k, m)
xp.choose(k, [m, other])
xp.choose(k, r[:2])
xp.select([k, ~k], [m, other])
xp.piecewise(m, [k], [lambda t: t, 1])
xp.argwhere(k)
xp.triu(m)
xp.tril(m.reshape(-1, 16, 16), 1)
xp.tri(len(m), dtype=m.dtype)
xp.eye(len(m), dtype=m.dtype)
xp.diag(r)
xp.arange(m.size, dtype='f2')
xp.linspace(0, 1, m.size, dtype='f2')
xp.meshgrid(r, r)
xp.indices(m.shape, 'u1')
xp.triu_indices(len(m))
xp.concatenate([m, other], 1)
xp.block([[m, other], [other, m]])
xp.tile(m, (2, 2))
xp.repeat(m, 2, 1)
xp.repeat(r, order * 2)
xp.repeat(m, order % 3, 0)
xp.resize(m.T, 2 * m.size)
xp.roll(m, 3)
xp.delete(v, few)
xp.delete(v, np.s_[::3])
xp.insert(v, few, 1)
xp.trim_zeros(v).copy()
xp.pad(m, 3, 'reflect')
xp.pad(m, 3, 'mean')
xp.pad(m, 3, constant_values=(1, 0))
xp.packbits(k)
xp.unpackbits(k.view('u1')[::8])
xp.add.reduceat(v, xp.sort(few), dtype=m.dtype)
xp.maximum.reduceat(m, order[::2], 1)
xp.add.at(m, order, other); m
xp.add.at(m, (slice(None), order), other); m
xp.floor_divide.at(m, order, other); m
xp.subtract.reduce(m, 1)
xp.hypot.reduce(m, 1)
xp.maximum.accumulate(m, 1)
xp.cumsum(m, 0)
xp.cumulative_sum(v, include_initial=True)
xp.nancumsum(v)
xp.diff(m, 2)
xp.diff(m, prepend=m[:, :1])
xp.ediff1d(v, v[:1])
xp.gradient(m)
xp.gradient(m, axis=0, edge_order=2)
xp.trapezoid(m)
xp.unwrap(v)
xp.convolve(v, r[:5], 'same')
xp.interp(v, xp.arange(9), r[:9])
xp.isclose(m, other)
xp.isin(m, r[:3])
xp.isin(m, r)
xp.sort(m)
xp.sort(v)
xp.argsort(v)
xp.unique(v)
xp.searchsorted(xp.sort(r), v)
xp.median(m, 1)
xp.percentile(v, 30)
xp.nanmedian(m, 0)
xp.histogram(v, 16)
xp.histogram2d(v, other.ravel(), 8)
xp.bincount(kv)
xp.average(m, 1, other)
xp.cov(m.reshape(4, -1))
xp.nanargmax(m, 1)
xp.nan_to_num(m)
xp.polyval(r[:4], m)
xp.fft.fftshift(m)
xp.random.default_rng(0).integers(0, 9, m.shape, 'u1')
xp.random.default_rng(0).choice(r, m.shape)
xp.random.default_rng(0).permutation(m)
xp.random.default_rng(0).shuffle(m); m
""".strip().splitlines()

# Each of these reduces a value that is far larger than its input, and must not store it.
VAST_CALLS = """
(r[:, None] - r).var(1)
(r[:, None] - r).std()
(r[:, None] - r).var(1, where=r > 0)
xp.nansum(r[:, None] - r, 1)
xp.nanmean(r[:, None] - r, 1)
xp.nanstd(r[:, None] - r, 0)
xp.nanmax(r[:, None] - r, 1)
xp.nanargmin(r[:, None] - r, 1)
xp.average(r[:, None] - r, 1, abs(r) + 1)
xp.average(r[:, None] - r, 1, abs(r[:, None] * r) + 1)
xp.count_nonzero(r[:, None] < r, 1)
xp.ptp(r[:, None] - r, 1)
xp.trace(r[:, None] * r)
xp.diagonal(r[:, None] * r, 1).copy()
xp.triu(r[:, None] * r, 1).sum()
xp.linalg.norm(r[:, None] - r)
xp.linalg.norm(r[:, None] - r, 1)
xp.linalg.norm(r.reshape(-1, 1, 2) - r.reshape(-1, 2), axis=-1).max(1)
special.logsumexp(r[:, None] - r, 1)
special.logsumexp(r[:, None] - r, 1, abs(r))
(special.softmax(r[:, None] * r, 1) * r).sum(1)
special.log_softmax(r[:, None] * r, 1).sum(0)
xp.allclose(r[:, None] - r, r - r[:, None])
xp.array_equal(r[:, None] * r, r * r[:, None])
(r[:, None] - r).min(1, where=r[:, None] > r, initial=9)
(r[:, None] - r).mean(1, where=r > 0)
xp.minimum.reduce(xp.subtract.outer(r, r), 1)
xp.hypot.reduce(xp.subtract.outer(r, r), 1)
xp.logaddexp.reduce(xp.subtract.outer(r, r), 0)
xp.trapezoid(r[:, None] * r)
xp.histogram(r[:, None] - r, 16, (-2, 2))
xp.histogram(r[:, None] - r, 16)
xp.bincount((r[:, None] - r).astype('i4').ravel() & 7)
xp.histogram(r[:, None] - r, 16, weights=r[:, None] * r)
xp.argwhere(r[:, None] == r)
d = abs(r[:, None] - r); xp.fill_diagonal(d, 99); d.argmin(1)
""".strip().splitlines()

SLACK = 0.25
_ballast = []


def inputs(dtype, side):
    rng, size = np.random.default_rng(0), side * side
    m, k = sample((side, side), dtype), sample((side, side), bool, seed=1)
    return {
        **{"m": m, "v": m.ravel().copy(), "r": m[0].copy(), "other": m[::-1].copy()},
        **{"k": k, "kv": k.ravel(), "order": rng.permutation(side)},
        **{"few": rng.integers(size, size=size // 100), "many": rng.integers(size, size=size)},
    }


def result_bytes(result):
    if isinstance(result, list | tuple):
        return sum(map(result_bytes, result))
    return getattr(result, "nbytes", 0)


def device_peak(code, arrays):
    """The result, and the most memory that the call had in use at once beyond its inputs."""
    names = {name: pygpu.to_gpu(a) for name, a in arrays.items()}
    pygpu.flush()
    # The peak cannot be reset, so memory is taken until it is reached.
    while (gap := pygpu.stats()["peak_bytes_in_use"] - pygpu.stats()["bytes_in_use"]) > 0:
        _ballast.append(pygpu.driver.mem_alloc(gap))
    before = pygpu.stats()["bytes_in_use"]
    result = run(code, {"xp": pygpu, "np": np, "special": pygpu.special, **names})
    pygpu.synchronize()
    return result, pygpu.stats()["peak_bytes_in_use"] - before


def host_peak(code, arrays):
    names = {name: a.copy() for name, a in arrays.items()}
    tracemalloc.start()
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            result = run(code, {"xp": np, "np": np, "special": scipy.special, **names})
        return result, tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


def measure(code, dtype, side):
    """Our result and NumPy's, and in units of m: our peak, NumPy's, and the result's size."""
    arrays = inputs(dtype, side)
    unit = arrays["m"].nbytes
    used = {name: a for name, a in arrays.items() if name in compile(code, "", "exec").co_names}
    _core.configure(large_bytes=unit // 256)
    (expected, numpys), (result, peak) = host_peak(code, used), device_peak(code, used)
    return result, expected, (peak / unit, numpys / unit, result_bytes(expected) / unit)


def main(dtype="u1", pattern="", side=512):
    for code in CALLS + VAST_CALLS * (np.dtype(dtype).kind == "f"):
        if not re.search(pattern, code):
            continue
        try:
            peak, numpys, size = measure(code, dtype, int(side))[2]
        except TypeError:  # the function does not take this dtype
            continue
        if peak > 2 * size + SLACK:
            print(f"{peak:5.1f}, NumPy {numpys:5.1f}, result {size:5.1f}: {code}", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
