// CUDA's special functions for the cpu device: libm's Bessel functions, and those that libm lacks.
// All compute in double. They are templates, so a kernel that calls none does not compile them.
#pragma once

namespace pg_cpu {
extern "C" {
double libm_j0(double) noexcept __asm__("j0");
double libm_j1(double) noexcept __asm__("j1");
double libm_y0(double) noexcept __asm__("y0");
double libm_y1(double) noexcept __asm__("y1");
}

constexpr double ROOT_PI = 1.7724538509055160273, ROOT_2 = 1.4142135623730950488;

template <class = void> double scaled_erfc(double x) {
    if (x < 25) // the last factor makes up for the rounding of the square
        return x < -27 ? __builtin_inf() : erfc(x) * exp(x * x) * (1 + fma(x, x, -x * x));
    double sum = 1;
    for (int k = 15; k > 0; k -= 2)
        sum = 1 - sum * k / (2 * x * x);
    return sum / ROOT_PI / x;
}

// By Newton's method, for |y| up to one half.
template <class = void> double central_erfinv(double y) {
    double x = y * (ROOT_PI / 2);
    for (int step = 0; step < 5 && fabs(y) > 1e-9; step++)
        x -= (erf(x) - y) * (ROOT_PI / 2) * exp(x * x);
    return x;
}

// By Newton's method on log(erfc(x)), which is concave and does not underflow.
template <class = void> double inverse_erfc(double y) {
    if (y >= 0.5)
        return y <= 1.5 ? central_erfinv(1 - y) : -inverse_erfc(2 - y);
    double x = sqrt(-log(y));
    for (int step = 0; step < 7 && y > 0; step++) {
        const double scaled = scaled_erfc(x);
        x += (log(scaled) - x * x - log(y)) * scaled * (ROOT_PI / 2);
    }
    return x;
}

template <class = void> double inverse_erf(double y) {
    return fabs(y) <= 0.5 ? central_erfinv(y) : copysign(inverse_erfc(1 - fabs(y)), y);
}

// The power series, all of whose terms have one sign; for large x, the asymptotic one.
template <int order> double bessel_i(double x) {
    const double size = fabs(x);
    double sum = 1;
    if (size < 25) {
        for (int k = 45; k > 0; k--)
            sum = 1 + sum * (x * x / 4) / (k * (k + order));
        return order ? sum * x / 2 : sum;
    }
    for (int k = 24; k > 0; k--)
        sum = 1 + sum * ((2 * k - 1) * (2 * k - 1) - 4 * order) / (8 * k * size);
    const double half = exp(size / 2);
    const double value = isinf(x) ? size : half * (sum / (ROOT_PI * ROOT_2 * sqrt(size))) * half;
    return order ? copysign(value, x) : value;
}
} // namespace pg_cpu

#define PG_SPECIAL(name, value)                                                                    \
    template <class T> auto name(T given)->decltype(sqrt(given)) {                                 \
        using namespace pg_cpu;                                                                    \
        const double x = given;                                                                    \
        return value;                                                                              \
    }                                                                                              \
    template <class = void> float name##f(float x) { return name(x); }
PG_SPECIAL(j0, libm_j0(x))
PG_SPECIAL(j1, libm_j1(x))
PG_SPECIAL(y0, libm_y0(x))
PG_SPECIAL(y1, libm_y1(x))
PG_SPECIAL(cyl_bessel_i0, bessel_i<0>(x))
PG_SPECIAL(cyl_bessel_i1, bessel_i<1>(x))
PG_SPECIAL(erfcx, scaled_erfc(x))
PG_SPECIAL(erfinv, inverse_erf(x))
PG_SPECIAL(erfcinv, inverse_erfc(x))
PG_SPECIAL(normcdf, erfc(-x / ROOT_2) / 2)
PG_SPECIAL(normcdfinv, 0 - ROOT_2 * inverse_erfc(2 * x))
#undef PG_SPECIAL
