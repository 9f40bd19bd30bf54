"""A PyCUDA program: a matrix product through tiles in shared memory."""

import numpy as np
import pycuda.autoinit  # noqa: F401
import pycuda.driver as cuda
from pycuda import gpuarray
from pycuda.compiler import SourceModule

TILE = 16
module = SourceModule(
    """
    __global__ void multiply(const float *a, const float *b, float *c, int m, int k, int n) {
        __shared__ float left[T][T], right[T][T];
        int x = threadIdx.x, y = threadIdx.y;
        int row = blockIdx.y * T + y, column = blockIdx.x * T + x;
        float sum = 0;
        for (int start = 0; start < k; start += T) {
            left[y][x] = row < m && start + x < k ? a[row * k + start + x] : 0;
            right[y][x] = column < n && start + y < k ? b[(start + y) * n + column] : 0;
            __syncthreads();
            #pragma unroll
            for (int j = 0; j < T; j++)
                sum += left[y][j] * right[j][x];
            __syncthreads();
        }
        if (row < m && column < n)
            c[row * n + column] = sum;
    }""",
    options=["-O3", f"-DT={TILE}"],
)

m, k, n = 37, 50, 21
rng = np.random.default_rng(0)
a, b = rng.random((m, k), np.float32), rng.random((k, n), np.float32)
b_gpu, c_gpu = cuda.mem_alloc(b.nbytes), gpuarray.empty((m, n), np.float32)
cuda.memcpy_htod(b_gpu, b)
module.get_function("multiply")(
    cuda.In(a),
    b_gpu,
    c_gpu,
    *map(np.int32, (m, k, n)),
    block=(TILE, TILE, 1),
    grid=(-(-n // TILE), -(-m // TILE)),
)
b_gpu.free()
np.testing.assert_allclose(c_gpu.get(), a @ b, rtol=1e-5)
print("ok")
