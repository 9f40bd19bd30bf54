"""A PyOpenCL program: an elementwise kernel and a dot product."""

import numpy as np
import pyopencl as cl
import pyopencl.array as cl_array
import pyopencl.reduction
from pyopencl.elementwise import ElementwiseKernel

context = cl.create_some_context(interactive=False)
queue = cl.CommandQueue(context)
x = cl_array.arange(queue, 400, dtype=np.float32)
y = cl_array.empty_like(x)
ElementwiseKernel(context, "__global float *y, __global const float *x", "y[i] = 2 * x[i]")(y, x)
dot = cl.reduction.ReductionKernel(
    context, np.float32, "0", "a+b", "x[i]*y[i]", "__global float *x, __global float *y"
)
np.testing.assert_allclose(dot(x, y).get(), 2 * 21253400, rtol=1e-6)
print("ok")
