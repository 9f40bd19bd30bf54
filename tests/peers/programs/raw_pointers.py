"""A PyCUDA program that works with addresses: ragged rows, constants and pitched memory."""

import struct

import numpy as np
import pycuda.autoinit  # noqa: F401
import pycuda.driver as cuda
from pycuda import gpuarray, tools
from pycuda.compiler import SourceModule

TEMPLATE = """
#include <cuda_runtime.h>
#include <math.h>

struct Row { int length; %(real)s *values; };
__constant__ %(real)s weights[2];

template <class T> __device__ T weigh(T x) { return weights[0] * pow(x, 2.0) + weights[1]; }

extern "C" __global__ void total(const Row *rows, char *sums, size_t pitch) {
    extern __shared__ %(real)s parts[];
    const Row row = rows[blockIdx.x];
    parts[threadIdx.x] = 0;
    for (int i = threadIdx.x; i < row.length; i += blockDim.x)
        parts[threadIdx.x] += weigh(row.values[i]);
    __syncthreads();
    for (int i = 0; threadIdx.x == 0 && i < blockDim.x; i++)
        *(%(real)s *)(sums + blockIdx.x * pitch) += parts[i];
}
"""


@tools.context_dependent_memoize
def get_module(dtype):
    source = TEMPLATE % {"real": tools.dtype_to_ctype(dtype)}
    return SourceModule(source, no_extern_c=True, options=["-O3", "-std=c++11"])


pool = tools.DeviceMemoryPool()
host = np.linspace(0, 1, 100, dtype=np.float32)
flat = gpuarray.to_gpu(host / 2, allocator=pool.allocate)
starts, lengths = [0, 7, 60], [7, 53, 40]
table = cuda.mem_alloc(16 * len(starts))
for k, (start, length) in enumerate(zip(starts, lengths, strict=True)):
    record = struct.pack("iP", length, int(flat.gpudata) + start * flat.dtype.itemsize)
    cuda.memcpy_htod(int(table) + 16 * k, record)
flat *= 2  # after its address was stored

module = get_module(flat.dtype)
cuda.memcpy_htod(module.get_global("weights")[0], np.float32([3, 1]))
sums, pitch = cuda.mem_alloc_pitch(4, len(starts), 4)
cuda.memset_d2d32(sums, pitch, 0, 1, len(starts))
total = module.get_function("total").prepare("PPN")
total.prepared_call((len(starts), 1), (32, 1, 1), table, sums, pitch, shared_size=32 * 4)

result = np.empty(len(starts), np.float32)
copy = cuda.Memcpy2D()
copy.set_src_device(sums)
copy.set_dst_host(result)
copy.src_pitch, copy.dst_pitch, copy.width_in_bytes, copy.height = pitch, 4, 4, len(starts)
copy(aligned=True)
np.testing.assert_allclose(result, np.add.reduceat(3 * host**2 + 1, starts), rtol=1e-5)

middle = gpuarray.GPUArray((53,), flat.dtype, gpudata=flat.ptr + 7 * 4, base=flat)
np.testing.assert_allclose(gpuarray.dot(middle, middle).get(), host[7:60] @ host[7:60], rtol=1e-5)
print("ok")
