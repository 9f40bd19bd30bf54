// pycuda::complex<float> and <double>, laid out like NumPy's complex64 and complex128.
// Built-in kernels and users' snippets share this one implementation. Special values and branch
// cuts follow Annex G of the C standard.
#pragma once

extern "C++" { // a user's header may include this inside SourceModule's extern "C"
#include "pg/math/modulus.cuh"

namespace pycuda {
// Lets a template take any plain number, and nothing else.
template <class N> using if_number = decltype(N() * 1.0 < 1.0);

template <class T> struct alignas(2 * sizeof(T)) complex {
    typedef T value_type;
    T _M_re, _M_im;

    complex() = default;
    __device__ constexpr complex(T re, T im = 0) : _M_re(re), _M_im(im) {}
    template <class U> __device__ complex(const complex<U> &z) : _M_re(z._M_re), _M_im(z._M_im) {}
    // Templates, so that the type stays trivially copyable.
    template <class U>
    __device__ complex(const volatile complex<U> &z) : _M_re(z._M_re), _M_im(z._M_im) {}
    template <class = void> __device__ void operator=(const complex &z) volatile {
        _M_re = z._M_re, _M_im = z._M_im;
    }

    __device__ T real() const { return _M_re; }
    __device__ T imag() const { return _M_im; }
    __device__ T real() const volatile { return _M_re; }
    __device__ T imag() const volatile { return _M_im; }
    __device__ void real(T value) { _M_re = value; }
    __device__ void imag(T value) { _M_im = value; }
    __device__ void set_real(T value) { _M_re = value; }
    __device__ void set_imag(T value) { _M_im = value; }

    template <class U> __device__ complex &operator+=(const U &z) { return *this = *this + z; }
    template <class U> __device__ complex &operator-=(const U &z) { return *this = *this - z; }
    template <class U> __device__ complex &operator*=(const U &z) { return *this = *this * z; }
    template <class U> __device__ complex &operator/=(const U &z) { return *this = *this / z; }
};

#define PG_COMPLEX template <class T> PG_DEVICE complex<T>
#define PG_REAL template <class T> PG_DEVICE T
// Two complex operands give the wider type; a plain number takes the complex operand's.
#define PG_BOTH template <class A, class B, class T = decltype(A() + B())> PG_DEVICE
#define PG_MIXED template <class T, class N, class = if_number<N>> PG_DEVICE

PG_REAL real(complex<T> z) { return z._M_re; }
PG_REAL imag(complex<T> z) { return z._M_im; }
PG_REAL abs(complex<T> z) { return pg::math::modulus(z._M_re, z._M_im); }
PG_REAL arg(complex<T> z) { return ::atan2(z._M_im, z._M_re); }
PG_REAL norm(complex<T> z) { return z._M_re * z._M_re + z._M_im * z._M_im; }
PG_COMPLEX conj(complex<T> z) { return {z._M_re, -z._M_im}; }
PG_COMPLEX proj(complex<T> z) {
    return isinf(abs(z * 0.5)) ? complex<T>(pg::infinity<T>(), ::copysign(T(0), z._M_im)) : z;
}
PG_COMPLEX operator+(complex<T> z) { return z; }
PG_COMPLEX operator-(complex<T> z) { return {-z._M_re, -z._M_im}; }

PG_BOTH complex<T> operator+(complex<A> a, complex<B> b) {
    return {a._M_re + b._M_re, a._M_im + b._M_im};
}
PG_BOTH complex<T> operator-(complex<A> a, complex<B> b) {
    return {a._M_re - b._M_re, a._M_im - b._M_im};
}
PG_BOTH complex<T> operator*(complex<A> a, complex<B> b) {
    return {a._M_re * b._M_re - a._M_im * b._M_im, a._M_re * b._M_im + a._M_im * b._M_re};
}
// Smith's method, which does not overflow on the way to a result that fits.
PG_BOTH complex<T> operator/(complex<A> a, complex<B> b) {
    const T p = a._M_re, q = a._M_im, r = b._M_re, s = b._M_im;
    if (r == 0 && s == 0)
        return {p / ::fabs(r), q / ::fabs(r)};
    const bool wide = ::fabs(r) >= ::fabs(s);
    const T large = wide ? r : s, small = wide ? s : r;
    const T ratio = small / large, scale = 1 / (large + small * ratio);
    if (wide)
        return {(p + q * ratio) * scale, (q - p * ratio) * scale};
    return {(p * ratio + q) * scale, (q * ratio - p) * scale};
}
PG_BOTH bool operator==(complex<A> a, complex<B> b) {
    return a._M_re == b._M_re && a._M_im == b._M_im;
}
PG_BOTH bool operator!=(complex<A> a, complex<B> b) { return !(a == b); }

PG_MIXED complex<T> operator+(complex<T> z, N x) { return {z._M_re + T(x), z._M_im}; }
PG_MIXED complex<T> operator+(N x, complex<T> z) { return z + x; }
PG_MIXED complex<T> operator-(complex<T> z, N x) { return {z._M_re - T(x), z._M_im}; }
PG_MIXED complex<T> operator-(N x, complex<T> z) { return -z + x; }
PG_MIXED complex<T> operator*(complex<T> z, N x) { return {z._M_re * T(x), z._M_im * T(x)}; }
PG_MIXED complex<T> operator*(N x, complex<T> z) { return z * x; }
PG_MIXED complex<T> operator/(complex<T> z, N x) { return {z._M_re / T(x), z._M_im / T(x)}; }
PG_MIXED complex<T> operator/(N x, complex<T> z) { return complex<T>(x) / z; }
PG_MIXED bool operator==(complex<T> z, N x) { return z == complex<T>(x); }
PG_MIXED bool operator==(N x, complex<T> z) { return z == x; }
PG_MIXED bool operator!=(complex<T> z, N x) { return !(z == x); }
PG_MIXED bool operator!=(N x, complex<T> z) { return !(z == x); }

template <class T, class N = T> PG_DEVICE complex<T> polar(T magnitude, N phase = 0) {
    T sine, cosine;
    ::sincos(T(phase), &sine, &cosine);
    return {magnitude * cosine, magnitude * sine};
}

PG_COMPLEX times_i(complex<T> z) { return {-z._M_im, z._M_re}; }
PG_COMPLEX over_i(complex<T> z) { return {z._M_im, -z._M_re}; }

// Past this, e^x overflows though its product with a sine or cosine may not.
template <class T> constexpr T exp_limit = sizeof(T) == 4 ? 88 : 709;

PG_COMPLEX exp(complex<T> z) {
    const T x = z._M_re, y = z._M_im;
    if (isinf(x) && !isfinite(y))
        return x < 0 ? complex<T>(0, ::copysign(T(0), y)) : complex<T>(x, y - y);
    const bool huge = x > exp_limit<T>;
    const T scale = ::exp(huge ? x / 2 : x);
    complex<T> result = polar(scale, y);
    if (huge)
        result = result * scale;
    return {result._M_re, y == 0 ? y : result._M_im};
}

PG_COMPLEX log(complex<T> z) {
    const T large = ::fmax(::fabs(z._M_re), ::fabs(z._M_im));
    const T small = ::fmin(::fabs(z._M_re), ::fabs(z._M_im));
    // Scaling keeps the modulus from overflowing, and from losing digits as a subnormal.
    const bool huge = large > T(0x1p100), tiny = large < T(0x1p-100);
    const T size = abs(z * (huge ? T(0.5) : tiny ? T(0x1p60) : 1));
    return {size > T(0.71) && size < T(1.73)
                ? ::log1p((large - 1) * (large + 1) + small * small) / 2
                : ::log(size) + (huge   ? 1
                                 : tiny ? -60
                                        : 0) *
                                    pg::ln2<T>,
            arg(z)};
}
PG_COMPLEX log10(complex<T> z) { return log(z) / pg::ln10<T>; }

PG_COMPLEX sqrt(complex<T> z) {
    const T x = z._M_re, y = z._M_im;
    if (isinf(y))
        return {pg::infinity<T>(), y};
    if (x == 0 && y == 0)
        return {0, y};
    if (isinf(x))
        return x > 0 ? complex<T>(x, ::copysign(y - y, y))
                     : complex<T>(::fabs(y - y), ::copysign(x, y));
    // Scaling by an even power of two keeps the sum below from overflowing or underflowing.
    const T large = ::fmax(::fabs(x), ::fabs(y));
    const T root_scale = large > T(0x1p100) ? T(0.5) : large < T(0x1p-100) ? T(0x1p30) : 1;
    const complex<T> scaled = z * (root_scale * root_scale);
    const T t = ::sqrt((::fabs(scaled._M_re) + abs(scaled)) / 2) / root_scale;
    return x >= 0 ? complex<T>(t, y / (2 * t)) : complex<T>(::fabs(y) / (2 * t), ::copysign(t, y));
}

// a * b, where an exact zero in either wins over an infinity or a NaN.
PG_REAL absorbing_product(T a, T b) {
    return a == 0 || b == 0 ? ::copysign(T(0), a) * ::copysign(T(1), b) : a * b;
}

// f(x) cos y + i g(x) sin y, for the hyperbolic functions f and g.
PG_COMPLEX hyperbolic(complex<T> z, bool odd) {
    const T x = z._M_re;
    const complex<T> turn = polar(T(1), z._M_im);
    const bool huge = ::fabs(x) > exp_limit<T>;
    const T rest = huge ? ::exp(::fabs(x) / 2) : 1, even = huge ? rest / 2 : ::cosh(x);
    const T uneven = huge ? ::copysign(even, x) : ::sinh(x);
    const T re = isinf(x) && isnan(turn._M_re) ? even : turn._M_re;
    return {absorbing_product(absorbing_product(odd ? uneven : even, re), rest),
            absorbing_product(absorbing_product(odd ? even : uneven, turn._M_im), rest)};
}
PG_COMPLEX sinh(complex<T> z) { return hyperbolic(z, true); }
PG_COMPLEX cosh(complex<T> z) { return hyperbolic(z, false); }

PG_COMPLEX tanh(complex<T> z) {
    const T x = z._M_re, y = z._M_im;
    if (isnan(x))
        return {x, y == 0 ? y : x};
    if (::fabs(x) > 22 && (isinf(x) || isfinite(y))) {
        const complex<T> turn = polar(T(1), isfinite(y) ? y : ::copysign(T(1), y));
        return {::copysign(T(1), x), 4 * turn._M_re * turn._M_im * ::exp(-2 * ::fabs(x))};
    }
    const T t = ::tan(y), secant2 = 1 + t * t, s = ::sinh(x), divisor = 1 + secant2 * s * s;
    return {x == 0 ? x : secant2 * ::sqrt(1 + s * s) * s / divisor, t / divisor};
}
PG_COMPLEX sin(complex<T> z) { return over_i(sinh(times_i(z))); }
PG_COMPLEX cos(complex<T> z) { return cosh(times_i(z)); }
PG_COMPLEX tan(complex<T> z) { return over_i(tanh(times_i(z))); }

// Where 1 + z rounds to z, the inverse functions come from log(2z).
template <class T> PG_DEVICE bool dwarfs_one(complex<T> z) {
    return ::fmax(::fabs(z._M_re), ::fabs(z._M_im)) > T(0x1p56);
}

// These follow Kahan, "Branch Cuts for Complex Elementary Functions" (1987).
PG_COMPLEX asin(complex<T> z) {
    const T x = z._M_re, y = z._M_im;
    if (dwarfs_one(z))
        return {::atan2(x, ::fabs(y)), ::copysign(log(z)._M_re + pg::ln2<T>, y)};
    const complex<T> a = sqrt(1 - z), b = sqrt(1 + z);
    return {x == 0 ? x : ::atan2(x, a._M_re * b._M_re - a._M_im * b._M_im),
            ::asinh(a._M_re * b._M_im - a._M_im * b._M_re)};
}
PG_COMPLEX acos(complex<T> z) {
    const T x = z._M_re, y = z._M_im;
    if (dwarfs_one(z))
        return {::fabs(arg(z)), ::copysign(log(z)._M_re + pg::ln2<T>, -y)};
    const complex<T> a = sqrt(1 - z), b = sqrt(1 + z);
    return {x == 0 ? pg::pi<T> / 2 : 2 * ::atan2(a._M_re, b._M_re),
            ::asinh(b._M_re * a._M_im - b._M_im * a._M_re)};
}
PG_COMPLEX acosh(complex<T> z) {
    const complex<T> w = acos(z);
    return {::fabs(w._M_im), ::copysign(w._M_re, z._M_im)};
}
PG_COMPLEX asinh(complex<T> z) { return over_i(asin(times_i(z))); }
PG_COMPLEX atanh(complex<T> z) {
    const T x = ::fabs(z._M_re), y = z._M_im;
    if (dwarfs_one(z)) {
        const T size = abs(z * 0.5), re = isinf(size) ? 0 : x / size / size / 4;
        return {::copysign(re, z._M_re), isnan(re + y) ? re + y : ::copysign(pg::pi<T> / 2, y)};
    }
    const T re = x == 0   ? 0
                 : x == 1 ? (::log(::hypot(T(2), y)) - ::log(::fabs(y))) / 2
                          : ::log1p(4 * x / ((1 - x) * (1 - x) + y * y)) / 4;
    return {::copysign(re, z._M_re), ::atan2(2 * y, (1 - x) * (1 + x) - y * y) / 2};
}
PG_COMPLEX atan(complex<T> z) { return over_i(atanh(times_i(z))); }

// a * b, where an infinity in either gives an infinity even beside a NaN (C11, G.5.1).
PG_COMPLEX product_keeping_infinity(complex<T> a, complex<T> b) {
    const complex<T> plain = a * b;
    const auto is_infinite = [](complex<T> z) { return isinf(z._M_re) || isinf(z._M_im); };
    if (!isnan(plain._M_re) || !isnan(plain._M_im) || !(is_infinite(a) || is_infinite(b)))
        return plain;
    const auto direction = [&](complex<T> z) {
        const auto part = [&](T x) {
            return is_infinite(z) || isnan(x) ? ::copysign(T(isinf(x)), x) : x;
        };
        return complex<T>(part(z._M_re), part(z._M_im));
    };
    return direction(a) * direction(b) * pg::infinity<T>();
}

// Small whole exponents go by multiplication, as in NumPy, so that (1j)**2 is exactly -1.
PG_BOTH complex<T> pow(complex<A> given_base, complex<B> exponent) {
    complex<T> base = given_base;
    if (exponent == 0)
        return 1;
    if (base == 0)
        return exponent._M_re > 0 ? complex<T>(0) : complex<T>(1, 1) * pg::not_a_number<T>();
    const T n = exponent._M_re;
    if (exponent._M_im != 0 || n != ::trunc(n) || ::fabs(n) >= 100)
        return exp(product_keeping_infinity<T>(exponent, log(base)));
    int bits = int(::fabs(n));
    for (; !(bits & 1); bits >>= 1)
        base *= base;
    // Past cubes NumPy starts from 1, whose imaginary zero turns an infinity into NaN.
    complex<T> result = n > 0 && n < 4 ? base : complex<T>(1) * base;
    while (bits >>= 1) {
        base *= base;
        if (bits & 1)
            result *= base;
    }
    return n < 0 ? 1 / result : result;
}
PG_MIXED complex<T> pow(complex<T> z, N x) { return pow(z, complex<T>(x)); }
PG_MIXED complex<T> pow(N x, complex<T> z) { return pow(complex<T>(x), z); }

#undef PG_COMPLEX
#undef PG_REAL
#undef PG_BOTH
#undef PG_MIXED
} // namespace pycuda
}
