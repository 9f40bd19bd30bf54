// Roots and reciprocals of numbers that are known to be far from zero and infinity.
//
// The compiler's own sqrt and division each test their argument, and branch for the extremes. A
// function that makes such a test anyway, for its own rare cases, saves theirs by calling these.
#pragma once
#include "pg/types.cuh"

// For the rare cases: a kernel holds one copy, however often it is called.
#define PG_RARE __device__ __noinline__

namespace pg::math {
// Whether x is positive, with room for all its digits above the subnormals, and so is 1 / x. As
// integers, the leading bits take one comparison, which NaN and negative numbers fail too.
template <class T> PG_DEVICE bool is_moderate(T x) {
    constexpr u32 DOUBLING = same<T, f32> ? 1 << 23 : 1 << 20, BIAS = same<T, f32> ? 127 : 1023;
    constexpr u32 REACH = same<T, f32> ? 100 : 960; // in doublings, either way from 1
    const u32 leading = u32(bit_cast<wrapping<T>>(x) >> (8 * sizeof x - 32));
    return leading - (BIAS - REACH) * DOUBLING < 2 * REACH * DOUBLING;
}

template <class T> PG_DEVICE T moderate_rsqrt(T x) { return ::rsqrt(x); }
template <class T> PG_DEVICE T moderate_sqrt(T x) { return ::sqrt(x); }
template <class T> PG_DEVICE T moderate_reciprocal(T x) { return 1 / x; }

#ifndef PG_CPU
PG_DEVICE f32 moderate_rsqrt(f32 x) {
    f32 result;
    asm("rsqrt.approx.ftz.f32 %0, %1;" : "=f"(result) : "f"(x));
    return result;
}

// The hardware's estimate and a step of Newton's method. They round correctly, as sqrt and / do.
PG_DEVICE f32 moderate_sqrt(f32 x) {
    const f32 inverse = moderate_rsqrt(x), root = x * inverse;
    return ::fma(::fma(-root, root, x), inverse / 2, root);
}
PG_DEVICE f32 moderate_reciprocal(f32 x) {
    f32 estimate;
    asm("rcp.approx.ftz.f32 %0, %1;" : "=f"(estimate) : "f"(x));
    return ::fma(estimate, ::fma(-x, estimate, 1.0f), estimate);
}
#endif
} // namespace pg::math
