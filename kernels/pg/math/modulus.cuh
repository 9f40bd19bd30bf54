// The length of (x, y), which the ufuncs and pycuda-complex.hpp share.
#pragma once
#include "pg/math/moderate.cuh"

namespace pg::math {
// hypot, less one fault: CUDA's may round the largest doubles up to infinity.
template <class T> PG_RARE T extreme_modulus(T x, T y) {
    const T size = ::hypot(x, y);
    if constexpr (same<T, f64>)
        if (isinf(size) && ::fmin(::fabs(x), ::fabs(y)) < 0x1p997)
            return ::fmax(::fabs(x), ::fabs(y));
    return size;
}

// Most of hypot's work is scaling, which only the extremes need.
template <class T> PG_DEVICE T modulus(T x, T y) {
    const T square = ::fma(x, x, y * y);
    return is_moderate(square) ? moderate_sqrt(square) : extreme_modulus(x, y);
}
} // namespace pg::math
