"""A PyCUDA program: chunks pass through two streams, and a third joins them by events."""

import numpy as np
import pycuda.autoinit
import pycuda.driver as cuda
from pycuda import gpuarray
from pycuda.compiler import SourceModule

N = 1 << 14
add = SourceModule("""
__global__ void add(int *x, const int *y, int shift) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    x[i] += y[i] + shift;
}""").get_function("add")
add.prepare("PPi")
geometry = (N // 256, 1), (256, 1, 1)

chunks = cuda.pagelocked_empty((2, N), np.int32)
chunks[...] = np.arange(2 * N).reshape(2, N)
result = cuda.pagelocked_zeros(N, np.int32)
streams, joiner = [cuda.Stream(), cuda.Stream()], cuda.Stream()
start, end, parts = cuda.Event().record(), cuda.Event(), []
for chunk, stream in zip(chunks, streams, strict=True):
    part = gpuarray.to_gpu_async(chunk, stream=stream)
    add.prepared_async_call(*geometry, stream, part.gpudata, part.gpudata, 1)
    joiner.wait_for_event(cuda.Event().record(stream))
    parts.append(part)
add.prepared_async_call(*geometry, joiner, parts[0].gpudata, parts[1].gpudata, 0)
cuda.memcpy_dtoh_async(result, parts[0].gpudata, joiner)
end.record(joiner).synchronize()

np.testing.assert_array_equal(result, (2 * chunks + 1).sum(axis=0))
assert start.time_till(end) > 0
assert joiner.is_done()
pycuda.autoinit.context.synchronize()
print("ok")
