"""A PyCUDA program: the least and the greatest element in one pass, through a struct."""

import numpy as np
import pycuda.autoprimaryctx
import pycuda.gpuarray as gpuarray
import pycuda.tools
from pycuda.reduction import ReductionKernel

span = np.dtype([("low", np.float32), ("high", np.float32)])
pycuda.tools.register_dtype(span, "span")
find_span = ReductionKernel(
    span,
    neutral="make_span(FLT_MAX, -FLT_MAX)",
    reduce_expr="make_span(fminf(a.low, b.low), fmaxf(a.high, b.high))",
    map_expr="make_span(x[i], x[i])",
    arguments="const float *x",
    preamble="""
    #include <float.h>
    struct span { float low, high; };
    __device__ span make_span(float low, float high) { span s = {low, high}; return s; }
    """,
)

x = np.random.default_rng(0).standard_normal(10_000, np.float32)
pool = pycuda.tools.DeviceMemoryPool()
found = find_span(gpuarray.to_gpu(x, allocator=pool.allocate)).get()
assert (found["low"], found["high"]) == (x.min(), x.max())
print("ok")
