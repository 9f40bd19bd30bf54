// The length of (x, y), which the ufuncs and pycuda-complex.hpp share.
#pragma once
#include "pg/types.cuh"

namespace pg::math {
// hypot, less one fault: CUDA's may round the largest doubles up to infinity.
template <class T> PG_DEVICE T modulus(T x, T y) {
    const T size = ::hypot(x, y);
    if constexpr (same<T, f64>)
        if (isinf(size) && ::fmin(::fabs(x), ::fabs(y)) < 0x1p997)
            return ::fmax(::fabs(x), ::fabs(y));
    return size;
}
} // namespace pg::math
