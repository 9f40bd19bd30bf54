// A float or complex number with an exponent of its own, for products.
//
// Factors are multiplied in a tree. A stretch of them may overflow or underflow where the running
// product does not, and its infinity would then meet another stretch's zero. Scaling by powers of
// two prevents that, and changes no bit of a product that stays in range.
#pragma once
#include "pg/types.cuh"

namespace pg {
template <class T> struct Scaled {
    T value; // near one in size, unless it is zero, infinite or NaN
    i32 exponent;

    Scaled() = default;
    PG_DEVICE explicit Scaled(T x, i32 doublings = 0) : exponent(doublings) {
        if constexpr (is_complex<T>)
            value = x * factor_towards_one(::fmax(::fabs(x.real()), ::fabs(x.imag())));
        else
            value = x * factor_towards_one(x);
    }

    PG_DEVICE Scaled operator*(Scaled other) const {
        constexpr i32 LIMIT = 1 << 29; // far beyond any float, and two of them still fit
        return Scaled(value * other.value, ::max(-LIMIT, ::min(exponent + other.exponent, LIMIT)));
    }

    PG_DEVICE explicit operator T() const {
        if constexpr (is_complex<T>)
            return T(::ldexp(value.real(), exponent), ::ldexp(value.imag(), exponent));
        else
            return ::ldexp(value, exponent);
    }

  private:
    // A normal power of two near 1 / x, read from x's bits. Our exponent makes up for it.
    template <class Real> PG_DEVICE Real factor_towards_one(Real x) {
        constexpr i32 DIGITS = same<Real, f32> ? 23 : 52, BIAS = same<Real, f32> ? 127 : 1023;
        const i32 field = i32(bit_cast<wrapping<Real>>(x) >> DIGITS) & (2 * BIAS + 1);
        const i32 power = ::min(field - BIAS, BIAS - 1);
        exponent += power;
        return bit_cast<Real>(wrapping<Real>(BIAS - power) << DIGITS);
    }
};
} // namespace pg
