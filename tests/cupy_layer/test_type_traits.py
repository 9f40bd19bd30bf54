"""<type_traits>, as kernels that were written for CuPy use it."""

import pygpu.cupy as cp

PREAMBLE = """
#include <cupy/cuda_workaround.h>
#include <cupy/float16.cuh>
template <> struct std::is_floating_point<float16> : std::true_type {};
template <class T> typename std::enable_if<std::is_floating_point<T>::value, int>::type kind(T) {
    return 1;
}
template <class T> std::enable_if_t<std::is_integral_v<T>, int> kind(T) {
    return std::is_signed<const T>::value ? 2 : 3;
}
"""


def test_overloads_by_trait():
    body = "y = 1000 * kind(float16(x)) + 100 * kind(x) + 10 * kind(int(x)) + kind(bool(x))"
    kinds = cp.ElementwiseKernel("T x", "int32 y", body, preamble=PREAMBLE)
    assert kinds(cp.asarray([1.0])).tolist() == [1123]
