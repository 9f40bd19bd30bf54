// One device function for each row of src/engine/operations.def, most with NumPy's results.
// Arguments arrive in the types of NumPy's loop, float16 widened to float; the caller converts the
// result to the loop's type. Functions of complex numbers are found in pycuda-complex.hpp.
#pragma once
#include "pg/math/modulus.cuh"

// Outside pg::op, whose names would hide the math library's.
namespace pg::math {
#define PG_FORWARD(name)                                                                           \
    template <class... T> PG_DEVICE auto name##_of(T... x) { return name(x...); }
// clang-format off
PG_FORWARD(sin) PG_FORWARD(cos) PG_FORWARD(tan) PG_FORWARD(asin) PG_FORWARD(acos) PG_FORWARD(atan)
PG_FORWARD(sinh) PG_FORWARD(cosh) PG_FORWARD(tanh) PG_FORWARD(asinh) PG_FORWARD(acosh)
PG_FORWARD(atanh) PG_FORWARD(exp) PG_FORWARD(log) PG_FORWARD(log10) PG_FORWARD(sqrt) PG_FORWARD(pow)
// clang-format on
#undef PG_FORWARD
} // namespace pg::math

namespace pg::op {
#define PG_UNARY(name) template <class T> PG_DEVICE auto name(T x)
#define PG_BINARY(name) template <class T, class U> PG_DEVICE auto name(T x, U y)

PG_UNARY(real) { return x.real(); }
PG_UNARY(imag) { return x.imag(); }
PG_BINARY(make_complex) { return complex<T>(x, y); }
template <class T> PG_DEVICE T where(bool condition, T x, T y) { return condition ? x : y; }

// Classification and comparison

PG_UNARY(isnan) { return x != x; }
PG_UNARY(isinf) {
    if constexpr (is_complex<T>)
        return ::isinf(x.real()) || ::isinf(x.imag());
    else if constexpr (is_float<T>)
        return ::isinf(x);
    else
        return false;
}
PG_UNARY(isfinite) { return !isnan(x) && !isinf(x); }
PG_UNARY(signbit) { return ::signbit(x); }

// NumPy compares int64 with uint64 exactly, and complex numbers by real part first.
PG_BINARY(less) {
    if constexpr (is_complex<T>)
        return !isnan(x) && !isnan(y) &&
               (x.real() < y.real() || (x.real() == y.real() && x.imag() < y.imag()));
    else if constexpr (same<T, U>)
        return x < y;
    else
        return x < 0 || (y >= 0 && u64(x) < u64(y));
}
PG_BINARY(equal) {
    if constexpr (same<T, U>)
        return x == y;
    else
        return x >= 0 && y >= 0 && u64(x) == u64(y);
}
PG_BINARY(less_equal) {
    if constexpr (same<T, U> && !is_complex<T>)
        return x <= y;
    else
        return less(x, y) || equal(x, y);
}
PG_BINARY(not_equal) { return !equal(x, y); }
PG_BINARY(greater) { return less(y, x); }
PG_BINARY(greater_equal) { return less_equal(y, x); }
PG_BINARY(maximum) { return isnan(x) || less(y, x) ? x : y; }
PG_BINARY(minimum) { return isnan(x) || less(x, y) ? x : y; }
PG_BINARY(fmax) { return isnan(y) || less_equal(y, x) ? x : y; }
PG_BINARY(fmin) { return isnan(y) || less_equal(x, y) ? x : y; }

// Logic and bits

PG_UNARY(logical_not) { return !cast<bool>(x); }
PG_BINARY(logical_and) { return cast<bool>(x) && cast<bool>(y); }
PG_BINARY(logical_or) { return cast<bool>(x) || cast<bool>(y); }
PG_BINARY(logical_xor) { return cast<bool>(x) != cast<bool>(y); }
PG_UNARY(invert) { return is_bool<T> ? T(!x) : T(~x); }
PG_BINARY(bitwise_and) { return T(x & y); }
PG_BINARY(bitwise_or) { return T(x | y); }
PG_BINARY(bitwise_xor) { return T(x ^ y); }
PG_BINARY(left_shift) { return u64(y) < 8 * sizeof x ? T(wrapping<T>(x) << y) : T(0); }
PG_BINARY(right_shift) { return u64(y) < 8 * sizeof x ? T(x >> y) : T(x < 0 ? -1 : 0); }

// Arithmetic

#define PG_WRAPPING(name, symbol)                                                                  \
    PG_BINARY(name) {                                                                              \
        if constexpr (is_integer<T>)                                                               \
            return T(wrapping<T>(x) symbol wrapping<T>(y));                                        \
        else                                                                                       \
            return x symbol y;                                                                     \
    }
PG_WRAPPING(add, +)
PG_WRAPPING(subtract, -)
PG_WRAPPING(multiply, *)
#undef PG_WRAPPING
PG_BINARY(divide) { return x / y; }
PG_UNARY(positive) { return x; }
PG_UNARY(square) { return multiply(x, x); }
// A complex number times a real one, in either order. NumPy gives the real one an imaginary zero,
// which turns an infinity into NaN. Products with that zero are exact, so they can be contracted.
PG_BINARY(scale) {
    if constexpr (is_complex<T>)
        return T(::fma(x.real(), y, -(x.imag() * 0)), ::fma(x.imag(), y, x.real() * 0));
    else
        return scale(y, x);
}
PG_UNARY(negative) {
    if constexpr (is_integer<T>)
        return subtract(T(0), x);
    else
        return -x;
}
PG_UNARY(reciprocal) {
    if constexpr (is_integer<T>)
        return cast<T>(1.0 / x);
    else if constexpr (is_complex<T>) // NumPy's differs from its 1 / x at zero
        return x == T(0) ? T(1, 1) * not_a_number<typename T::value_type>() : 1 / x;
    else
        return 1 / x;
}
PG_UNARY(absolute) {
    if constexpr (is_complex<T>)
        return abs(x);
    else if constexpr (is_float<T>)
        return ::fabs(x);
    else
        return x < 0 ? negative(x) : x;
}
PG_UNARY(fabs) { return ::fabs(x); }
PG_UNARY(conjugate) {
    if constexpr (is_complex<T>)
        return conj(x);
    else
        return x;
}
PG_UNARY(sign) {
    if constexpr (is_complex<T>) {
        const auto re = x.real(), im = x.imag();
        if (::isinf(re) != ::isinf(im))
            return ::isinf(re) ? T(re > 0 ? 1 : -1, 0) : T(0, im > 0 ? 1 : -1);
        const T scaled = x * (::fabs(re) > 1 ? 0.5f : 1.0f); // so that its modulus is finite
        return x == 0 ? T(0) : scaled / abs(scaled);
    } else {
        return x > 0 ? T(1) : x < 0 ? T(-1) : x == 0 ? T(0) : x;
    }
}
PG_UNARY(bitwise_count) { return __popcll(x < 0 ? 0 - u64(x) : u64(x)); }
PG_BINARY(heaviside) { return isnan(x) ? x : x == 0 ? y : T(x > 0); }
PG_BINARY(copysign) { return ::copysign(x, y); }

// Division by zero gives 0, and the lowest integer over -1 wraps around.
PG_BINARY(fmod) {
    if constexpr (is_float<T>)
        return ::fmod(x, y);
    else
        return y == 0 || (is_signed<T> && y == T(-1)) ? T(0) : T(x % y);
}
PG_BINARY(remainder) {
    const T rest = fmod(x, y);
    if constexpr (is_float<T>)
        if (rest == 0)
            return ::copysign(T(0), y);
    return rest != 0 && (rest < 0) != (y < 0) ? add(rest, y) : rest;
}
PG_BINARY(floor_divide) {
    const T rest = fmod(x, y);
    const bool rounded_up = rest != 0 && (rest < 0) != (y < 0);
    if constexpr (is_float<T>) {
        // x - rest is a multiple of y, so the quotient is within rounding of a whole number.
        const T near = (x - rest) / y - T(rounded_up), below = ::floor(near);
        if (y == 0 || near == 0)
            return y == 0 ? x / y : ::copysign(T(0), x / y);
        return near - below > T(0.5) ? below + 1 : below;
    } else {
        if (y == 0 || (is_signed<T> && y == T(-1)))
            return y == 0 ? T(0) : negative(x);
        return T(x / y - rounded_up);
    }
}

template <class T> PG_DEVICE wrapping<T> magnitude(T x) {
    return x < 0 ? 0 - wrapping<T>(x) : wrapping<T>(x);
}
PG_BINARY(gcd) {
    wrapping<T> a = magnitude(x), b = magnitude(y);
    while (b) {
        const wrapping<T> rest = a % b;
        a = b, b = rest;
    }
    return a;
}
PG_BINARY(lcm) { return x == 0 ? 0 : magnitude(x) / gcd(x, y) * magnitude(y); }

template <class T> PG_DEVICE T power(Reporter report, T x, T y) {
    if constexpr (is_integer<T>) {
        if (y < 0)
            report(PG_FAULT_NEGATIVE_POWER);
        wrapping<T> result = 1, base = x;
        for (; y > 0; y >>= 1, base *= base)
            result *= y & 1 ? base : 1;
        return T(result);
    } else {
        return math::pow_of(x, y);
    }
}
PG_BINARY(float_power) { return math::pow_of(x, y); }

// By squaring. Every step lies between x and the result, so none overflows or underflows first.
template <int N, class T> PG_DEVICE T whole_power(T x) {
    if constexpr (N == 1)
        return x;
    else if constexpr (N % 2)
        return multiply(x, whole_power<N - 1>(x));
    else
        return square(whole_power<N / 2>(x));
}

template <class T> PG_RARE T rare_power(T x, T y) { return math::pow_of(x, y); }

// x to the power of HALVES / 2, with pow's special values.
template <int HALVES, class T> PG_DEVICE T fixed_power(T x) {
    constexpr bool has_root = HALVES % 2;
    if constexpr (HALVES < 0) {
        const T inverse = whole_power < has_root ? -HALVES : -HALVES / 2 > (x);
        if (!math::is_moderate(has_root ? inverse : ::fabs(inverse)))
            return rare_power(x, T(HALVES) / 2);
        return has_root ? math::moderate_rsqrt(inverse) : math::moderate_reciprocal(inverse);
    } else if constexpr (has_root) { // pow drops the signs of -0 and -infinity
        const T root = ::sqrt(x == -infinity<T>() ? -x : x);
        return ::fabs(whole_power<HALVES / 2>(x) * root);
    } else if constexpr (is_complex<T> && HALVES > 6) { // NumPy starts these from 1
        return multiply(T(1), whole_power<HALVES / 2>(x));
    } else {
        return whole_power<HALVES / 2>(x);
    }
}

// Rounding and the parts of a float

#define PG_ROUNDING(name)                                                                          \
    PG_UNARY(name) {                                                                               \
        if constexpr (is_complex<T>)                                                               \
            return T(::name(x.real()), ::name(x.imag()));                                          \
        else if constexpr (is_float<T>)                                                            \
            return ::name(x);                                                                      \
        else                                                                                       \
            return x;                                                                              \
    }
PG_ROUNDING(floor)
PG_ROUNDING(ceil)
PG_ROUNDING(trunc)
PG_ROUNDING(rint)
#undef PG_ROUNDING
PG_UNARY(fraction) { return ::copysign(isinf(x) ? T(0) : x - ::trunc(x), x); }
PG_UNARY(mantissa) {
    int exponent;
    return ::frexp(x, &exponent);
}
PG_UNARY(exponent) {
    int exponent;
    ::frexp(x, &exponent);
    return isfinite(x) ? exponent : 0;
}
PG_BINARY(ldexp) { return ::ldexp(x, int(y > 9999 ? 9999 : y < -9999 ? -9999 : y)); }

// These two depend on the precision, so float16 arrives as it is.
PG_BINARY(nextafter) {
    if constexpr (same<T, f16>) {
        const f32 from = widen(x), to = widen(y);
        if (isnan(from) || isnan(to) || from == to)
            return from == to ? y : cast<f16>(from + to);
        if (from == 0)
            return f16{u16((y.bits & 0x8000) | 1)};
        return f16{u16(x.bits + ((from < to) == (from > 0) ? 1 : -1))};
    } else {
        return ::nextafter(x, y);
    }
}
PG_UNARY(spacing) {
    const auto wide = widen(x);
    // NumPy steps away from zero, except in float16, where it always steps up.
    const bool down = wide < 0 && !same<T, f16>;
    const T target = cast<T>(down ? -infinity<f32>() : infinity<f32>());
    return isinf(wide) ? wide - wide : widen(nextafter(x, target)) - wide;
}

// Elementary functions

#define PG_ELEMENTARY(name, function)                                                              \
    PG_UNARY(name) { return math::function##_of(x); }
// clang-format off
PG_ELEMENTARY(sin, sin) PG_ELEMENTARY(cos, cos) PG_ELEMENTARY(tan, tan)
PG_ELEMENTARY(arcsin, asin) PG_ELEMENTARY(arccos, acos) PG_ELEMENTARY(arctan, atan)
PG_ELEMENTARY(sinh, sinh) PG_ELEMENTARY(cosh, cosh) PG_ELEMENTARY(tanh, tanh)
PG_ELEMENTARY(arcsinh, asinh) PG_ELEMENTARY(arccosh, acosh) PG_ELEMENTARY(arctanh, atanh)
PG_ELEMENTARY(exp, exp) PG_ELEMENTARY(log, log) PG_ELEMENTARY(log10, log10)
PG_ELEMENTARY(sqrt, sqrt)
#undef PG_ELEMENTARY

PG_UNARY(cbrt) { return ::cbrt(x); }
// clang-format on
PG_BINARY(arctan2) { return ::atan2(x, y); }
PG_BINARY(hypot) { return math::modulus(x, y); }
PG_UNARY(deg2rad) { return x * (pi<T> / 180); }
PG_UNARY(rad2deg) { return x * (180 / pi<T>); }
PG_UNARY(exp2) {
    if constexpr (is_complex<T>)
        return exp(x * ln2<f64>);
    else
        return ::exp2(x);
}
PG_UNARY(log2) {
    if constexpr (is_complex<T>)
        return log(x) / ln2<f64>;
    else
        return ::log2(x);
}
PG_UNARY(expm1) {
    if constexpr (is_complex<T>) {
        if (!isfinite(x) || x.real() > 1)
            return exp(x) - 1;
        const auto half_sine = ::sin(x.imag() / 2);
        return T(::expm1(x.real()) * ::cos(x.imag()) - 2 * half_sine * half_sine,
                 ::exp(x.real()) * ::sin(x.imag()));
    } else {
        return ::expm1(x);
    }
}
PG_UNARY(log1p) {
    if constexpr (is_complex<T>) {
        const auto re = x.real(), im = x.imag();
        const T result = log(x + 1);
        return norm(x) < 0.25f ? T(::log1p(re * (2 + re) + im * im) / 2, result.imag()) : result;
    } else {
        return ::log1p(x);
    }
}
PG_BINARY(logaddexp) {
    return x == y ? x + ln2<T> : maximum(x, y) + ::log1p(::exp(-::fabs(x - y)));
}
PG_BINARY(logaddexp2) {
    return x == y ? x + 1 : maximum(x, y) + ::log1p(::exp2(-::fabs(x - y))) / ln2<T>;
}

// What C and CUDA compute, where NumPy has no such function or differs at zeros and extremes

template <class T> PG_DEVICE T c_fma(T x, T y, T z) { return ::fma(x, y, z); }
PG_BINARY(c_fmax) { return ::fmax(x, y); }
PG_BINARY(c_fmin) { return ::fmin(x, y); }
PG_UNARY(c_round) { return ::round(x); }
PG_UNARY(c_rsqrt) { return ::rsqrt(x); }
PG_BINARY(c_hypot) { return ::hypot(x, y); }
// Where C leaves it undefined, it is floor_divide's.
PG_BINARY(c_quotient) { return y == 0 ? T(0) : is_signed<T> && y == T(-1) ? negative(x) : x / y; }
// A GPU's conversions saturate.
PG_UNARY(c_int32) { return same<T, f32> ? __float2int_rz(x) : __double2int_rz(x); }
PG_UNARY(c_int64) { return same<T, f32> ? __float2ll_rz(x) : __double2ll_rz(x); }
PG_UNARY(c_uint32) { return same<T, f32> ? __float2uint_rz(x) : __double2uint_rz(x); }
PG_UNARY(c_uint64) { return same<T, f32> ? __float2ull_rz(x) : __double2ull_rz(x); }

// Indexed access

// Moves `offset` to element `index` of an axis, counting a negative index from the end.
template <class T>
PG_DEVICE i64 index_step(Reporter report, i64 offset, T index, i64 extent, i64 stride) {
    const i64 position = index < 0 ? i64(index) + extent : i64(index);
    if (u64(position) >= u64(extent)) {
        report(PG_FAULT_INDEX, i64(index), extent);
        return PG_NOWHERE;
    }
    return offset == PG_NOWHERE ? PG_NOWHERE : offset + position * stride;
}

// The same for an index that goes around its axis. Few need the division, which is slow.
template <class T> PG_DEVICE i64 wrapped_step(i64 offset, T index, i64 extent, i64 stride) {
    i64 position = index < 0 ? i64(index) + extent : i64(index);
    if (u64(position) >= u64(extent))
        position = remainder(index, T(extent));
    return offset + position * stride;
}

#undef PG_UNARY
#undef PG_BINARY
} // namespace pg::op
