"""A pyfft program: a batch of 2-D transforms on a stream, and back through raw pointers."""

import numpy as np
import pycuda.driver as cuda
import pycuda.gpuarray as gpuarray
from pycuda.tools import make_default_context
from pyfft.cuda import Plan

cuda.init()
context = make_default_context()
stream = cuda.Stream()
plan = Plan((16, 8), stream=stream)

data = np.random.default_rng(0).random((3, 16, 16), np.float32).view(np.complex64)
on_gpu = gpuarray.to_gpu(data)
plan.execute(on_gpu, batch=3).synchronize()
np.testing.assert_allclose(on_gpu.get(), np.fft.fft2(data), atol=1e-4)
back = cuda.mem_alloc(data.nbytes)
plan.execute(on_gpu.gpudata, back, inverse=True, batch=3, wait_for_finish=True)
np.testing.assert_allclose(cuda.from_device_like(back, data), data, atol=1e-6)
context.pop()
print("ok")
