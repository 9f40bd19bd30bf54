"""A few calls of memory_sweep.py, which has them all."""

import sys

import numpy as np
import pytest
from common import assert_same, clean_output, environment, run_python, sample

import pygpu

# Each call's peak is measured against the highest so far, so they get a process of their own.
SWEEP = """
import sys
sys.path[:] = {path}
import numpy as np, memory_sweep
from oracle import assert_same_result
for code, most in {limits}.items():
    result, expected, (peak, _, _) = memory_sweep.measure(code, {dtype!r}, 512)
    assert peak <= most + memory_sweep.SLACK, (code, peak)
    assert_same_result(result, expected, {ulps})
"""


def assert_peaks(limits, dtype, ulps=0):
    """Each limit is in units of the sweep's matrix."""
    code = SWEEP.format(path=sys.path, limits=limits, dtype=dtype, ulps=ulps)
    assert not clean_output(run_python(code, env=environment()))


def test_indexing_bytes_stores_no_offsets():
    limits = {
        "m[order]": 1,
        "m[order] = other; m": 0,
        "m[order[:, None], order] = other; m": 0,
        "v[few] = other.ravel()[: len(few)]; v": 0,
        "m[k] = other[k]; m": 0.5,
        "xp.add.at(m, order, other); m": 0,
        "xp.add.reduceat(v, few, dtype=m.dtype)": 0,
        "xp.repeat(r, order * 2)": 1,
        "xp.triu(m)": 1,
    }
    assert_peaks(limits, "u1")


def test_functions_of_all_pairs_do_not_store_them():
    calls = [
        "(r[:, None] - r).var(1)",
        "xp.logaddexp.reduce(xp.subtract.outer(r, r), 0)",
        "xp.histogram(r[:, None] - r, 16, (-2, 2))[0]",
        "d = abs(r[:, None] - r); xp.fill_diagonal(d, 99); d.argmin(1)",
    ]
    assert_peaks(dict.fromkeys(calls, 0), "f4", ulps=16)


@pytest.mark.parametrize("invert", [False, True])
def test_isin_looks_up_narrow_integers(invert):
    a, tests = sample(300, "i1"), sample(40, "i1", seed=1)
    assert_same(pygpu.isin(a, tests, invert=invert), np.isin(a, tests, invert=invert))
