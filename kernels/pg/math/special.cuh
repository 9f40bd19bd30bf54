// The PG_SPECIAL rows of src/engine/operations.def, with the results of scipy.special for real
// arguments. Those that CUDA's math library has come from there.
#pragma once
#include "pg/math/bessel.cuh"
#include "pg/math/fresnel.cuh"
#include "pg/math/stirling.cuh"
#ifdef PG_CPU
#include "pg/cpu/special.h"
#endif

namespace pg::math {
constexpr f64 EULER = 0.57721566490153286061;

template <class T> PG_DEVICE bool is_pole_of_gamma(T x) { return x <= 0 && x == ::floor(x); }

// exp(-|x|) times the modified Bessel function of the first kind.
template <int order, class T> PG_DEVICE T scaled_bessel_i(T x) {
    const T size = ::fabs(x);
    if (size < 50)
        return (order ? ::cyl_bessel_i1(x) : ::cyl_bessel_i0(x)) * ::exp(-size);
    const T inverse = 1 / size;
    T sum = 1;
#pragma unroll
    for (int k = sizeof(T) == 8 ? 12 : 4; k > 0; k--)
        sum = 1 + sum * inverse * T(((2 * k - 1) * (2 * k - 1) - 4 * order) / (8.0 * k));
    return (order ? ::copysign(sum, x) : sum) * T(0.39894228040143267794) / ::sqrt(size);
}

// The modified Bessel function of the second kind, times exp(x) if `scaled`.
template <int order, bool scaled> PG_DEVICE f64 bessel_k(f64 x) {
    f64 sum = 0;
    if (x <= 2) { // the series of DLMF 10.31.1
        f64 term = 1, offset = ::log(x) - ln2<f64> + EULER;
#pragma unroll
        for (int k = 1; k <= 14; k++) {
            sum += term * (order ? offset - 0.5 / k : -offset);
            term *= x * x * (0.25 / (k * (k + order)));
            offset -= 1.0 / k;
        }
        sum = x == 0 ? infinity<f64>() : order ? 1 / x + x / 2 * sum : sum;
        return scaled ? sum * ::exp(x) : sum;
    }
    // The integral over all s of exp(-s^2) (1 + order s^2 / x) / sqrt(2x + s^2). It is analytic in
    // a wide strip, so the trapezoidal rule converges geometrically.
    constexpr f64 step = 0.3, decay = 0.91393118527122818675; // exp(-step^2)
    const f64 inverse = 1 / x;
    f64 weight = 1, ratio = decay;
#pragma unroll
    for (int k = 0; k <= 21; k++, weight *= ratio, ratio *= decay * decay) {
        const f64 rise = k * k * step * step * inverse;
        sum += (k ? 2 : 1) * weight * (order ? 1 + rise : 1) * ::rsqrt(2 + rise);
    }
    return sum * step * ::rsqrt(x) * (scaled ? 1 : ::exp(-x));
}

// log(1 + t) - t, given 1 + t as well, without the cancellation near zero.
template <class T> PG_DEVICE T log1p_less_linear(T t, T one_plus_t) {
    if (!(::fabs(t) <= T(0.3)))
        return ::log(one_plus_t) - t;
    const T u = t / (2 + t);
    T sum = 0;
#pragma unroll
    for (int k = sizeof(T) == 8 ? 21 : 11; k > 1; k -= 2)
        sum = (sum + T(2.0 / k)) * (u * u);
    return u * (sum - t);
}

// The upper incomplete gamma function for small a and x (DLMF 8.7.3), where the lower one is so
// near to 1 that taking it from 1 would leave only rounding.
PG_DEVICE f64 upper_gamma_of_small(f64 a, f64 x) {
    const f64 rounded = 1 + a; // the slope of lgamma from 1 does not suffer from this rounding
    const f64 slope = rounded == 1 ? -EULER : ::lgamma(rounded) / (rounded - 1);
    const f64 excess = ::expm1(a * (::log(x) - slope)); // x^a / gamma(a + 1) - 1
    f64 sum = 0;
    for (f64 term = 1, k = 1; ::fabs(term) > 1e-17 * ::fabs(sum); k += 1)
        sum += (term *= -x / k) / (a + k);
    return -excess - (1 + excess) * a * sum;
}

// psi's Taylor series about one of its zeros, at a distance from it.
template <class T, int count> PG_DEVICE T series_about_zero(T distance, const f64 (&terms)[count]) {
    T sum = 0;
#pragma unroll
    for (int k = sizeof(T) == 8 ? count - 1 : count / 2; k >= 0; k--)
        sum = (sum + T(terms[k])) * distance;
    return sum;
}

// x less a constant that is given as a double and the rest.
template <class T> PG_DEVICE T less_constant(T x, f64 constant, f64 rest) {
    return (x - T(constant)) - T(constant - T(constant) + rest);
}

PG_DEVICE f64 abs_sin_pi(f64 x) { return ::fabs(::sin(pi<f64> * (x - ::rint(x)))); }

// log |B(small, large)|, where their sum is positive.
PG_DEVICE f64 log_beta_of_ordered(f64 small, f64 large) {
    if (isinf(large))
        return small > 0 ? -large : large;
    if (small < STIRLING_START)
        return ::lgamma(small) - log_rising(large, small);
    // Stirling's series for all three, whose leading terms would overflow one by one.
    const f64 ratio = small / large, growth = ::log1p(ratio);
    return (small - 0.5) * (::log(ratio) - growth) - large * growth +
           ::log(2 * pi<f64> / large) / 2 +
           (stirling_tail(small) + stirling_tail(large) - stirling_tail(small + large));
}

PG_DEVICE f64 log_beta(f64 x, f64 y) {
    if (x != x || y != y)
        return x + y;
    f64 small = ::fmin(x, y), large = ::fmax(x, y), reflection = 0;
    const f64 sum = x + y;
    const bool at_pole = is_pole_of_gamma(small) || is_pole_of_gamma(large);
    const bool poles_cancel = large > 0 && large == ::floor(large) && sum <= 0 && isfinite(sum);
    if (at_pole ? !poles_cancel : is_pole_of_gamma(sum))
        return at_pole ? infinity<f64>() : -infinity<f64>();
    if (sum <= 0) { // B(x, y) = B(1 - x - y, y) sin(pi (x + y)) / sin(pi x), even in the limit
        const f64 fraction = small - ::rint(small);
        if (!at_pole)
            reflection =
                ::log(abs_sin_pi(fraction + (large - ::rint(large)))) - ::log(abs_sin_pi(fraction));
        small = ::fmin(1 - sum, large), large = ::fmax(1 - sum, large);
    }
    return log_beta_of_ordered(small, large) + reflection;
}

// The regularised incomplete gamma function, lower or upper (DLMF 8.7.1, 8.9.2 and 8.12).
template <bool upper> PG_DEVICE f64 incomplete_gamma(f64 a, f64 x) {
    if (!(a >= 0 && x >= 0) || (a == x && (a == 0 || isinf(a))))
        return not_a_number<f64>();
    if (a == 0 || isinf(x) || x == 0 || isinf(a))
        return (a < x) != upper;
    if (upper && a < 1 && x < a + 1)
        return upper_gamma_of_small(a, x);
    const f64 t = (x - a) / a, excess = log1p_less_linear(t, x / a);
    if (a > 1e6) { // the sums below would take too many terms
        const f64 eta = ::copysign(::sqrt(-2 * excess), t);
        const f64 first = ::fabs(t) < 1e-4 ? eta / 12 - 1.0 / 3 : 1 / t - 1 / eta;
        const f64 rest = ::exp(a * excess) * ::rsqrt(2 * pi<f64> * a) * (first - 1 / (540 * a));
        return ::erfc((upper ? eta : -eta) * ::sqrt(a / 2)) / 2 + (upper ? rest : -rest);
    }
    const f64 front = a < STIRLING_START // x^a exp(-x) / gamma(a + 1)
                          ? ::exp(a * ::log(x) - x - ::lgamma(a + 1))
                          : ::exp(a * excess - stirling_tail(a)) * ::rsqrt(2 * pi<f64> * a);
    if (x < a + 1) {
        f64 sum = 1;
        for (f64 term = 1, k = a + 1; term > 1e-17 * sum; k += 1)
            sum += term *= x / k;
        return upper ? 1 - front * sum : ::fmin(front * sum, 1.0);
    }
    f64 b = x + 1 - a, d = 1 / b, change = d, fraction = d; // Steed's evaluation
    for (f64 k = 1; ::fabs(change) > 1e-17 * fraction; k += 1) {
        const f64 previous = k * (a - k) * d;
        d = 1 / ((b += 2) + previous);
        fraction += change *= -previous * d;
    }
    return upper ? front * a * fraction : 1 - front * a * fraction;
}
} // namespace pg::math

namespace pg::op {
#define PG_UNARY(name) template <class T> PG_DEVICE T name(T x)
#define PG_BINARY(name) template <class T> PG_DEVICE T name(T x, T y)

// The error function and the normal distribution

PG_UNARY(erf) { return ::erf(x); }
PG_UNARY(erfc) { return ::erfc(x); }
PG_UNARY(erfcx) { return ::erfcx(x); }
PG_UNARY(erfinv) { return ::erfinv(x); }
PG_UNARY(erfcinv) { return ::erfcinv(x); }
PG_UNARY(ndtr) { return ::normcdf(x); }
PG_UNARY(ndtri) { return ::normcdfinv(x); }
PG_UNARY(log_ndtr) {
    return x < -1 ? ::log(::erfcx(x * T(-0.70710678118654752440)) / 2) - x / 2 * x
                  : ::log1p(-::normcdf(-x));
}

// The gamma function and its relatives

PG_UNARY(gamma) { return ::tgamma(x); }
PG_UNARY(gammaln) { return isinf(x) ? x : ::lgamma(x); }
PG_UNARY(gammasgn) {
    if (x >= 0)
        return ::copysign(T(1), x);
    const T below = ::floor(x);
    return !(below < x) ? not_a_number<T>() : ::floor(below / 2) * 2 == below ? 1 : -1;
}
PG_UNARY(rgamma) {
    if (math::is_pole_of_gamma(x))
        return x == 0 ? x : 0;
    return ::fabs(x) < T(1e-20) ? x : 1 / ::tgamma(x);
}
PG_UNARY(psi) {
    if (math::is_pole_of_gamma(x))
        return x == 0 ? -1 / x : not_a_number<T>();
    if (const T d = math::less_constant(x, 0x1.762d86356be3fp0, 9.549995429965697e-17);
        ::fabs(d) < T(0.06))
        return math::series_about_zero(
            d,
            {0.9676722454476212, -0.4427631689835921, 0.258499760955651, -0.16394270544240652,
             0.10782405069126237, -0.07219956125645471, 0.04880428816414311, -0.03316112647484736,
             0.022597648232218104, -0.01542476590494896, 0.010538791616612175});
    if (const T d = math::less_constant(x, -0x1.02172b05ee260p-1, -8.15428206243813e-18);
        ::fabs(d) < T(0.016))
        return math::series_about_zero(
            d, {8.939798558792134, -0.8093454625306507, 32.258572064915505, -2.761011648790828,
                128.27342343090902, -14.70672173553036, 513.2704629562862, -75.37700066344631,
                2055.5357119463315, -368.5783503832191, 8234.667099203069});
    T steps = 0;
    if (x < 0) {
        steps = pi<T> / ::tan(pi<T> * (x - ::rint(x)));
        x = 1 - x;
    }
    // psi(x) = psi(x + 1) - 1 / x, with the fractions summed over one denominator.
    T numerator = 0, denominator = 1;
    for (; x < (sizeof(T) == 8 ? 10 : 4); x += 1) {
        numerator = numerator * x + denominator;
        denominator *= x;
    }
    const T r = 1 / x, s = r * r;
    const T rest = T(1.0 / 240) - s * (T(1.0 / 132) - s * (T(691.0 / 32760) - s * T(1.0 / 12)));
    const T series = s * (T(1.0 / 12) - s * (T(1.0 / 120) - s * (T(1.0 / 252) - s * rest)));
    return ::log(x) - r / 2 - series - numerator / denominator - steps;
}
PG_BINARY(betaln) { return T(math::log_beta(x, y)); }
PG_BINARY(beta) {
    const f64 size = ::exp(math::log_beta(x, y)), sum = f64(x) + y;
    const bool x_is_pole = math::is_pole_of_gamma(x);
    if (!x_is_pole && !math::is_pole_of_gamma(y))
        return T(gammasgn(x) * gammasgn(y) * gammasgn(sum) < 0 ? -size : size);
    const T other = x_is_pole ? y : x; // SciPy gives the infinity at two poles this sign too
    return T(sum <= 0 && ::isfinite(sum) && ::fabs(other - 2 * ::rint(other / 2)) == 1 ? -size
                                                                                       : size);
}
PG_BINARY(gammainc) { return T(math::incomplete_gamma<false>(x, y)); }
PG_BINARY(gammaincc) { return T(math::incomplete_gamma<true>(x, y)); }

// Logistic functions and entropies

PG_UNARY(expit) { return 1 / (1 + ::exp(-x)); }
PG_UNARY(log_expit) { return (x < 0 ? x : T(-0.0)) - ::log1p(::exp(-::fabs(x))); }
PG_UNARY(logit) { return x > T(0.25) ? 2 * ::atanh(2 * x - 1) : ::log(x / (1 - x)); }
PG_UNARY(exp10) { return sizeof(T) == 4 ? ::exp10f(x) : ::exp10(f64(x)); }
PG_UNARY(exprel) {
    if (x == 0 || x == infinity<T>())
        return x + 1;
    const bool huge = x > 80; // exp(x) overflows before the quotient does
    const T grown = ::expm1(huge ? x / 2 : x);
    return grown / x * (huge ? grown : 1);
}
PG_BINARY(xlogy) { return x == 0 && y == y ? 0 : x * ::log(y); }
PG_BINARY(xlog1py) { return x == 0 && y == y ? 0 : x * ::log1p(y); }
PG_UNARY(entr) { return x == 0 ? 0 : x < 0 ? -infinity<T>() : -x * ::log(x); }
PG_BINARY(rel_entr) {
    if (x != x || y != y)
        return x + y;
    if (x <= 0 || y <= 0)
        return x == 0 && y >= 0 ? 0 : infinity<T>();
    const T ratio = x / y;
    if (ratio > T(0.5) && ratio < 2)
        return x * ::log1p((x - y) / y);
    return x * (ratio > T(1e-30) && ratio < T(1e30) ? ::log(ratio) : ::log(x) - ::log(y));
}
PG_BINARY(kl_div) {
    if (!(x > 0 && y > 0))
        return x != x || y != y ? x + y : x == 0 && y >= 0 ? y : infinity<T>();
    const T ratio = y / x;
    if (ratio > T(1e-30) && ratio < T(1e30))
        return 0 - x * math::log1p_less_linear((y - x) / x, ratio);
    return x * (::log(x) - ::log(y)) - x + y;
}

// Bessel functions

PG_UNARY(j0) { return ::j0(x); }
PG_UNARY(j1) { return ::j1(x); }
PG_UNARY(y0) { return ::y0(x); }
PG_UNARY(y1) { return ::y1(x); }
PG_UNARY(i0) { return ::cyl_bessel_i0(x); }
PG_UNARY(i1) { return ::cyl_bessel_i1(x); }
PG_UNARY(i0e) { return math::scaled_bessel_i<0>(x); }
PG_UNARY(i1e) { return math::scaled_bessel_i<1>(x); }
PG_UNARY(k0) { return T(math::bessel_k<0, false>(x)); }
PG_UNARY(k1) { return T(math::bessel_k<1, false>(x)); }
PG_UNARY(k0e) { return T(math::bessel_k<0, true>(x)); }
PG_UNARY(k1e) { return T(math::bessel_k<1, true>(x)); }
PG_BINARY(jv) { return T(math::bessel_jv(x, y)); }
PG_BINARY(iv) { return T(math::bessel_iv<false>(x, y)); }
PG_BINARY(ive) { return T(math::bessel_iv<true>(x, y)); }
PG_BINARY(kv) { return T(math::bessel_kv<false>(x, y)); }
PG_BINARY(kve) { return T(math::bessel_kv<true>(x, y)); }

PG_UNARY(fresnel_s) { return T(math::fresnel<true>(x)); }
PG_UNARY(fresnel_c) { return T(math::fresnel<false>(x)); }

#undef PG_UNARY
#undef PG_BINARY
} // namespace pg::op
