"""A PyCUDA program: threads and a spawned process, each with a context of its own."""

import multiprocessing
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor

import numpy as np
import pycuda.driver as cuda
from pycuda.compiler import SourceModule


def square(number):
    cuda.init()
    context = cuda.Device(0).make_context()
    try:
        module = SourceModule(
            "__global__ void square(int *x) { x[threadIdx.x] *= x[threadIdx.x]; }"
        )
        x = np.full(64, number, np.int32)
        module.get_function("square")(cuda.InOut(x), block=(64, 1, 1))
        return int(x.sum())
    finally:
        context.pop()
        context.detach()


if __name__ == "__main__":
    with ThreadPoolExecutor(3) as threads:
        assert list(threads.map(square, range(6))) == [64 * n * n for n in range(6)]
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as processes:
        assert processes.submit(square, 3).result() == 64 * 9
    print("ok")
