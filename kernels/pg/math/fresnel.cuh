// The Fresnel integrals: C + iS is the integral from 0 to x of exp(i pi t^2 / 2).
#pragma once
#include "pg/types.cuh"

namespace pg::math {
template <bool is_sine> __device__ __noinline__ f64 fresnel(f64 x) {
    const f64 size = ::fabs(x), square = x * x;
    if (size > 1e17)
        return ::copysign(0.5, x);
    if (!(size > 1.6)) { // DLMF 7.6.4 and 7.6.6
        const f64 phase = pi<f64> / 2 * square;
        f64 sum = 0;
#pragma unroll
        for (int k = 32 + is_sine; k >= 0; k -= 2)
            sum = 1.0 / (2 * k + 1) - sum * (phase * phase) * (1.0 / ((k + 1) * (k + 2)));
        return x * sum * (is_sine ? phase : 1);
    }
    // The continued fraction of erfc (DLMF 7.9.2) at 2 z^2 = -i pi x^2, from its far end.
    const f64 turn = pi<f64> * square;
    f64 real = 0, imaginary = 0;
    for (f64 k = ::floor(4 + 130 / square); k >= 0; k -= 1) {
        real = 4 * k + 1 - real, imaginary = turn + imaginary;
        const f64 scale = (k ? 2 * k * (2 * k - 1) : size) / (real * real + imaginary * imaginary);
        real *= scale, imaginary *= scale;
    }
    // The square's rounding error is many turns for a large x, so it is kept.
    const f64 half_turns = ::fmod(square, 4.0) / 2 + ::fmod(::fma(x, x, -square), 4.0) / 2;
    const f64 cosine = ::cospi(half_turns), sine = ::sinpi(half_turns);
    return ::copysign(
        0.5 - (is_sine ? real * sine + imaginary * cosine : real * cosine - imaginary * sine), x);
}
} // namespace pg::math
