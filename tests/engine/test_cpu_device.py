"""The cpu device behaves as a GPU does, so most of these tests run on both."""

import os

import numpy as np
import pytest
from common import assert_same, output_of, run_python

import pygpu
from pygpu.compiler import SourceModule


def run_one_thread(body, count, **options):
    out = pygpu.zeros(count)
    module = SourceModule(f"__global__ void run(double *out) {{ {body} }}", **options)
    module.get_function("run")(out, block=(1, 1, 1))
    return out


def test_functions_of_mixed_numbers_take_the_wider_type():
    out = run_one_thread("out[0] = pow(7, 10); out[1] = fma(0.5f, 0.1, 0);", 2)
    assert_same(out, np.array([7.0**10, 0.05]), ulps=2)


def test_a_header_given_as_an_option_is_device_code(tmp_path):
    header = tmp_path / "seven.h"
    header.write_text(
        "#ifndef N\n#define N 1\n#endif\n__device__ int seven() { return N + threadIdx.x; }"
    )
    out = run_one_thread("out[0] = seven();", 1, options=["--pre-include", str(header), "-DN=7"])
    assert_same(out, np.array([7.0]))


def test_a_kernel_takes_its_branch_for_the_device():
    body = "\n#if defined(__CUDACC__) && __CUDA_ARCH__ >= 600\nout[0] = 1;\n#endif\n"
    assert_same(run_one_thread(body, 1), np.ones(1))


IN_STEP = """
#define ADD(k) s[t] += s[t + k];
__device__ void finish(volatile int *s, int t) {
    ADD(32) ADD(16) ADD(8)
    for (int k = 4; k; k /= 2) s[t] = s[t] + s[t + k];
}
__global__ void total(int *x) {
    __shared__ int s[64];
    s[threadIdx.x] = x[threadIdx.x];
    __syncthreads();
    if (threadIdx.x < 32) finish(s, threadIdx.x);
    if (threadIdx.x == 0) x[0] = s[0];
}
__global__ void running(int *x) {
    __shared__ volatile int unused[2 * 2], rows[2][32];
    int t = threadIdx.x % 32, row = threadIdx.x / 32;
    rows[row][t] = x[threadIdx.x];
    if (t >= 1) rows[row][t] += rows[row][t - 1];
    if (t >= 2) rows[row][t] += rows[row][t - 2];
    for (int k = 4; k < 32; k *= 2)
        if (t >= k) rows[row][t] += rows[row][t - k];
    x[threadIdx.x] = rows[row][t];
}
__global__ void spread(int *x) {
    extern __shared__ volatile int tree[];
    int t = threadIdx.x, k = 16;
    tree[t] = x[t];
    while (k) {
        if (t % (2 * k) == k) tree[t] = tree[t - k] + k;
        k /= 2;
    }
    x[t] = tree[t];
}"""


def test_a_warp_runs_in_step_around_volatile_arrays():
    if pygpu.current_device().kind != "cpu":
        pytest.skip("a GPU does not promise it")
    kernel = SourceModule(IN_STEP).get_function
    host = np.arange(64, dtype="i4") ** 2
    total, running, spread = (pygpu.to_gpu(host) for _ in range(3))
    kernel("total")(total, block=64)
    kernel("running")(running, block=64)
    kernel("spread")(spread, block=32, shared=128)
    assert total[0] == host.sum()
    assert_same(running, host.reshape(2, 32).cumsum(1, dtype="i4").ravel())
    assert_same(spread[:32], np.arange(32, dtype="i4"))


@pytest.mark.parametrize("script, cause", [("exit 3", "status 3"), ("kill -9 $$", "signal 9")])
def test_a_compiler_that_dies_is_named(tmp_path, script, cause):
    compiler = tmp_path / "compiler"
    compiler.write_text(f"#!/bin/sh\n{script}\n")
    compiler.chmod(0o700)
    settings = {"CXX": str(compiler), "PYGPU_DEVICE": "cpu"}
    result = run_python("import pygpu; (pygpu.ones(3) * 2).get()", env=os.environ | settings)
    assert f"DeviceError: the compiler '{compiler}' ended with {cause}" in result.stderr


@pytest.mark.parametrize("work", ["deeper(*x)", "wide(*x)"])
def test_a_kernel_that_overflows_its_stack_leaves_the_device_usable(work):
    source = (
        "__device__ int deeper(int n) { volatile int a = n; return n < 0 ? 0 : deeper(n + 1) + a; }"
        "__device__ int wide(int n) { volatile int a[1 << 18]; a[n] = 1; return a[0]; }"
        f"__global__ void k(int *x) {{ *x = {work}; }}"
    )
    code = f"""
try:
    SourceModule({source!r}).get_function("k")(pygpu.zeros(1, "i4"), block=1)
except driver.LaunchError as error:
    print(error)
print(pygpu.ones(2))
"""
    error, after = output_of(code, PYGPU_DEVICE="cpu").splitlines()
    assert "overflowed its stack" in error
    assert after == "[1. 1.]"
