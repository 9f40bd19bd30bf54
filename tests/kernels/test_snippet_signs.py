"""Snippets take integers of the other sign as C does, and point CuPy's users to their classes."""

import numpy as np
import pytest

import pygpu
from pygpu import to_gpu
from pygpu.scan import InclusiveScanKernel

LARGE = np.array([1, 2**31 + 5, 2**32 - 1, 7], "u4")


@pytest.mark.parametrize("step", [1, 2])
def test_an_elementwise_kernel_takes_the_bits(step):
    kernel = pygpu.ElementwiseKernel("int *x, int a, unsigned *y", "y[i] = x[i] >> 1; x[i] ^= a")
    x, y = to_gpu(LARGE)[::step], pygpu.zeros(4 // step, "i4")
    kernel(x, np.uint32(2**31), y)
    assert y.tolist() == (LARGE.view("i4")[::step] >> 1).tolist()
    assert x.tolist() == (LARGE[::step] ^ 2**31).tolist()
    with pytest.raises(TypeError, match="not of uint64"):
        kernel(x.astype("u8"), 0, y)


@pytest.mark.thorough
def test_reductions_and_scans_take_the_bits():
    least = pygpu.ReductionKernel("i4", 0, "min(a, b)", "x[i]", "int *x")
    assert least(to_gpu(LARGE), out=pygpu.zeros((), "u4")).item() == 2**31 + 5
    scan = InclusiveScanKernel("i4", "a ^ b")
    expected = np.bitwise_xor.accumulate(LARGE).tolist()
    assert scan(to_gpu(LARGE), "new").tolist() == scan(to_gpu(LARGE)).tolist() == expected
    assert (
        scan(to_gpu(np.repeat(LARGE, 2))[::2], pygpu.zeros(4, "i4")).view("u4").tolist() == expected
    )


@pytest.mark.parametrize(
    ("kind", "args", "kwargs"),
    [
        ("ElementwiseKernel", ("float32 x, raw T y", "T z", "z = x", "name", True, ""), {}),
        ("ElementwiseKernel", ("", "int64 z"), {"operation": "z = i"}),
        ("ElementwiseKernel", (), {"in_params": "T x", "out_params": "T z", "operation": "z = x"}),
        ("ReductionKernel", ("T x", "T y", "x * x", "a + b", "y = a", "0", "name"), {}),
    ],
)
def test_cupys_signature_gets_directions(kind, args, kwargs):
    with pytest.raises(TypeError, match=rf"use pygpu\.cupy\.{kind}"):
        getattr(pygpu, kind)(*args, **kwargs)
