"""PyCUDA's InclusiveScanKernel and ExclusiveScanKernel."""

import pickle

import numpy as np
import pytest
from common import LAYOUTS, assert_same, laid_out, sample

import pygpu
from pygpu.driver import Stream
from pygpu.scan import ExclusiveScanKernel, InclusiveScanKernel
from pygpu.tools import get_or_register_dtype


@pytest.mark.parametrize("size", [0, 1, 10, 1025, 8192, 40_001])
def test_sums_in_place(size):
    host = sample(size, "i4")
    a, b = pygpu.to_gpu(host), pygpu.to_gpu(host)
    assert InclusiveScanKernel(np.int32, "a+b")(a) is a
    ExclusiveScanKernel(np.int32, "a+b", "0")(b)
    assert_same(a, host.cumsum(dtype="i4"))
    assert_same(b, host.cumsum(dtype="i4") - host)


@pytest.mark.parametrize("layout", LAYOUTS)
def test_any_layout_on_a_stream(layout):
    host = sample(100, "f8")
    kernel = ExclusiveScanKernel(np.float64, "fmax(a, b) // so far", -np.inf)
    expected = np.append(-np.inf, np.maximum.accumulate(host)[:-1])
    a, out = laid_out(host, layout), laid_out(host * 0, layout)
    assert kernel(a, out, stream=Stream()) is out
    assert_same(out, expected)
    assert_same(pickle.loads(pickle.dumps(kernel))(a, "new"), expected)
    assert_same(a, host)


def test_output_may_overlap_the_input():
    host = sample(20_000, "i4")
    a = pygpu.to_gpu(host)
    InclusiveScanKernel(np.int32, "a+b")(a[:-4], a[4:])
    assert_same(a[4:], host[:-4].cumsum(dtype="i4"))


def test_structs_keep_their_order():
    """Composing the maps x -> scale * x + shift is associative but not commutative."""
    dtype = np.dtype([("scale", "u4"), ("shift", "u4"), ("steps", "u4")])
    get_or_register_dtype("affine_map", dtype)
    preamble = """
        #define count 1
        struct affine_map { unsigned scale, shift, steps; };
        __device__ affine_map then(affine_map f, affine_map g) {
            return {f.scale * g.scale, f.shift * g.scale + g.shift, f.steps + g.steps * count};
        }"""
    maps = (sample(3 * 70_000, "u4") | 1).view(dtype)
    x, expected = 0, []
    for scale, shift, _ in maps.tolist():
        expected.append(x := (x * scale + shift) % 2**32)
    result = InclusiveScanKernel(dtype, "then(a, b)", preamble=preamble)(pygpu.to_gpu(maps))
    assert result.get()["shift"].tolist() == expected


def test_bad_input():
    kernel, a = InclusiveScanKernel(np.int32, "a+b"), pygpu.ones(4, np.int32)
    with pytest.raises(TypeError, match="dtype int32, not float64"):
        kernel(pygpu.ones(4))
    with pytest.raises(TypeError, match="to_gpu"):
        kernel(np.ones(4, np.int32))
    with pytest.raises(ValueError, match="one axis"):
        kernel(a.reshape(2, 2))
    with pytest.raises(ValueError, match="shape"):
        kernel(a, a[:3])
    with pytest.raises(ValueError, match="read-only"):
        kernel(pygpu.broadcast_to(a, 4))
    with pytest.raises(ValueError, match="neutral"):
        ExclusiveScanKernel(np.int32, "a+b")
    with pytest.raises(pygpu.CompileError, match="line 1 of scan_expr: a\\+c"):
        InclusiveScanKernel(np.int32, "a+c")
    assert_same(a, np.ones(4, np.int32))
