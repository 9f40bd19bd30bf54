// Bessel functions of any real order v, in a time that hardly depends on the arguments.
//
// Debye's expansions (DLMF 10.19 and 10.41) are series in 1 / r, where r^2 = v^2 + x^2 for I and K,
// and v^2 - x^2 for J. They serve wherever r is large. Elsewhere I takes its power series, K an
// integral, and J a recurrence from an order at which they do serve.
#pragma once
#include "pg/types.cuh"

namespace pg::math {
constexpr int DEBYE_TERMS = 16;
constexpr f64 DEBYE_START = 30; // the r from which so many terms reach double precision

// The coefficient of p^(k + 2j) in Debye's polynomial U_k(p), by DLMF 10.41.9.
struct DebyeCoefficients {
    f64 of[DEBYE_TERMS][DEBYE_TERMS] = {{1}};
    __device__ constexpr DebyeCoefficients() {
        for (int k = 0; k + 1 < DEBYE_TERMS; k++)
            for (int j = 0; j <= k; j++) {
                const f64 power = k + 2 * j;
                of[k + 1][j] += of[k][j] * (power / 2 + 0.125 / (power + 1));
                of[k + 1][j + 1] -= of[k][j] * (power / 2 + 0.625 / (power + 3));
            }
    }
};

// The series' terms of even and of odd degree. `sign` is that of r^2, and r is its modulus.
struct DebyeSums {
    f64 even, odd;
};

template <class = void> __device__ __noinline__ DebyeSums debye_sums(f64 v, f64 r, f64 sign) {
    constexpr DebyeCoefficients coefficients;
    const f64 inverse = 1 / r, step = sign * inverse * inverse;
    const f64 p_squared = sign * (v * inverse) * (v * inverse);
    f64 sums[2] = {0, 0};
#pragma unroll
    for (int k = DEBYE_TERMS - 1; k >= 0; k--) {
        f64 polynomial = 0;
#pragma unroll
        for (int j = k; j >= 0; j--)
            polynomial = ::fma(polynomial, p_squared, coefficients.of[k][j]);
        sums[k % 2] = ::fma(sums[k % 2], step, polynomial);
    }
    return {sums[0], sums[1] * inverse};
}

// The power series of I for sign 1, and of J for -1. v is no negative integer.
PG_DEVICE f64 bessel_series(f64 v, f64 x, f64 sign) {
    const f64 factor = sign * x * x / 4;
    f64 sum = 1;
    for (f64 term = 1, k = 1; k < 1 - v || ::fabs(term) > 1e-17 * ::fabs(sum); k += 1)
        sum += term *= factor / (k * (k + v));
    return sum / ::tgamma(v + 1) * ::exp2(-v) * ::pow(x, v);
}

// factor * exp(exponent), which may be finite where the exponential is not.
PG_DEVICE f64 times_exp(f64 factor, f64 exponent) {
    const f64 half = ::exp(exponent / 2);
    return factor * half * half;
}

// v log((v + r) / x), for v >= 0, given r - x.
PG_DEVICE f64 order_times_angle(f64 v, f64 x, f64 excess) {
    const f64 growth = (v + excess) / x;
    return v * (growth < 1e300 ? ::log1p(growth) : ::log(v + excess) - ::log(x));
}

// K times exp(scaling * x), for v >= 0 and finite x > 0.
template <class = void> __device__ __noinline__ f64 bessel_k_within(f64 v, f64 x, int scaling) {
    const f64 r = ::hypot(v, x), excess = v * (v / (r + x));
    const f64 exponent = order_times_angle(v, x, excess) - excess + (scaling - 1) * x;
    if (r >= DEBYE_START) {
        const DebyeSums sums = debye_sums(v, r, 1);
        return times_exp(::sqrt(pi<f64> / 2 / r) * (sums.even - sums.odd), exponent);
    }
    // Half the integral over all t of exp(v t - x cosh t), by the trapezoidal rule outward from its
    // peak. The step shrinks with the peak's width. `falling` lacks a factor x, lest it underflow.
    const f64 step = ::rsqrt(18 + 2.6 * r), rising = (r + v) / 2, falling = x / (r + v) / 2;
    const f64 growth = ::exp(step), decay = ::exp(-step);
    f64 sum = 1;
    for (int side = 1; side >= -1; side -= 2) {
        f64 up = rising, down = falling, term = 1;
        for (f64 k = side; term > 1e-17 * sum && ::fabs(k) < 8000; k += side) {
            up *= side > 0 ? growth : decay, down *= side > 0 ? decay : growth;
            sum += term = ::exp(v * step * k - (up - rising) - x * (down - falling));
        }
    }
    return times_exp(sum * step / 2, exponent);
}

template <bool scaled> PG_DEVICE f64 bessel_kv(f64 v, f64 x) {
    if (!(x >= 0 && isfinite(v)))
        return not_a_number<f64>();
    return x == 0 ? infinity<f64>() : isinf(x) ? 0 : bessel_k_within(::fabs(v), x, scaled);
}

// I, times exp(-x) if `scaled`, for finite x > 0.
template <class = void> __device__ __noinline__ f64 bessel_i_within(f64 order, f64 x, bool scaled) {
    const f64 v = ::fabs(order), r = ::hypot(v, x), excess = v * (v / (r + x));
    f64 value;
    if (r >= DEBYE_START) {
        const DebyeSums sums = debye_sums(v, r, 1);
        value = times_exp(::rsqrt(2 * pi<f64>) * ::rsqrt(r) * (sums.even + sums.odd),
                          (scaled ? excess : r) - order_times_angle(v, x, excess));
    } else {
        value = bessel_series(v, x, 1) * (scaled ? ::exp(-x) : 1);
    }
    if (order >= 0)
        return value;
    return value + 2 / pi<f64> * ::sinpi(v) * bessel_k_within(v, x, -scaled); // DLMF 10.27.2
}

// Whether Debye's expansions of J are good: r is large, also beside the turning point at x = |v|.
PG_DEVICE bool debye_serves(f64 v, f64 x) {
    const f64 r = ::sqrt(::fabs(::fabs(v) - x)) * ::sqrt(::fabs(v) + x);
    const f64 ratio = ::fmin(::fabs(v), x) / r;
    return r >= DEBYE_START * (1 + 3 * ratio * ratio);
}

template <class = void> __device__ __noinline__ f64 bessel_j_by_debye(f64 order, f64 x) {
    const f64 v = ::fabs(order), r = ::sqrt(::fabs(v - x)) * ::sqrt(v + x);
    const DebyeSums sums = debye_sums(v, r, v > x ? 1 : -1);
    const f64 front = ::sqrt(2 / pi<f64>) * ::rsqrt(r);
    if (v > x) {
        const f64 exponent = order_times_angle(v, x, r - x) - r;
        const f64 j = front / 2 * (sums.even + sums.odd) * ::exp(-exponent);
        return order > 0 ? j
                         : ::cospi(v) * j +
                               times_exp(::sinpi(v) * front * (sums.even - sums.odd), exponent);
    }
    // The phase is x + shift. The two are not added, as a large x would round the shift away.
    const f64 quarter_turns = order - 4 * ::rint(order / 4) + 0.5;
    const f64 shift = v * (::atan2(v, r) - v / (x + r)) - quarter_turns * (pi<f64> / 2);
    const f64 cosine = ::cos(shift), sine = ::sin(shift);
    return front * (::cos(x) * (sums.even * cosine + sums.odd * sine) +
                    ::sin(x) * (sums.odd * cosine - sums.even * sine));
}

// J for finite x > 0. v is no negative integer.
template <class = void> __device__ __noinline__ f64 bessel_j_within(f64 v, f64 x) {
    if (debye_serves(v, x))
        return bessel_j_by_debye(v, x);
    if (x <= 4)
        return bessel_series(v, x, -1);
    if (x > 1e15) // orders that differ by one would be rounded together
        return not_a_number<f64>();
    // Downward, J is the solution that grows, so errors do not. It takes some 20 x^(1/3) steps.
    f64 steps = 4;
    while (!debye_serves(v + steps, x) || !debye_serves(v + steps + 1, x))
        steps += 4;
    f64 above = bessel_j_by_debye(v + steps + 1, x), value = bessel_j_by_debye(v + steps, x);
    for (const f64 factor = 2 / x; steps > 0; steps -= 1) {
        const f64 below = ::fma((v + steps) * factor, value, -above);
        above = value, value = below;
    }
    return value;
}

// What J and I share: their symmetries at integer orders, and their values at zero. `within` takes
// the rest.
template <class Within> PG_DEVICE f64 bessel_of_first_kind(f64 v, f64 x, bool is_j, Within within) {
    const bool is_whole = v == ::floor(v), is_odd = is_whole && v != 2 * ::floor(v / 2);
    if (v != v || x != x || (x < 0 && !is_whole))
        return not_a_number<f64>();
    if (isinf(v))
        return isinf(x) ? not_a_number<f64>() : 0;
    const f64 sign = is_odd && (x < 0) != (is_j && v < 0) ? -1 : 1;
    v = is_whole ? ::fabs(v) : v;
    if (x == 0)
        return v >= 0 ? v == 0 : infinity<f64>() * ::sinpi(-v);
    return sign * within(v, ::fabs(x));
}

PG_DEVICE f64 bessel_jv(f64 v, f64 x) {
    return bessel_of_first_kind(v, x, true,
                                [](f64 v, f64 x) { return isinf(x) ? 0 : bessel_j_within(v, x); });
}

template <bool scaled> PG_DEVICE f64 bessel_iv(f64 v, f64 x) {
    return bessel_of_first_kind(v, x, false, [](f64 v, f64 x) {
        return isinf(x) ? (scaled ? 0 : x) : bessel_i_within(v, x, scaled);
    });
}
} // namespace pg::math
