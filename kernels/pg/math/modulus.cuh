// The length of (x, y), which the ufuncs and pycuda-complex.hpp share.
#pragma once
#include "pg/math/moderate.cuh"

namespace pg::math {
// A power of two, which changes no digit, brings the squares into range. CUDA's hypot is less
// accurate than this, and may round the largest doubles up to infinity.
template <class T> PG_RARE T extreme_modulus(T x, T y) {
    if (isinf(x) || isinf(y))
        return ::fmax(::fabs(x), ::fabs(y)); // even beside a NaN
    constexpr T STEP = same<T, f32> ? 0x1p90 : 0x1p600;
    const bool is_huge = ::fabs(x) + ::fabs(y) > 1;
    const T scale = is_huge ? 1 / STEP : STEP;
    x *= scale, y *= scale;
    return ::sqrt(::fma(x, x, y * y)) * (is_huge ? STEP : 1 / STEP);
}

// Most of hypot's work is scaling, which only the extremes need.
template <class T> PG_DEVICE T modulus(T x, T y) {
    const T square = ::fma(x, x, y * y);
    return is_moderate(square) ? moderate_sqrt(square) : extreme_modulus(x, y);
}
} // namespace pg::math
