// CUDA's math functions for the cpu device, on the host's libm.
#pragma once

namespace pg_cpu {
// The type in which numbers with this sum enter a function.
float floating(float);
template <class T> double floating(T);
} // namespace pg_cpu

// Declares libm's pair and the C++ overloads: float stays float, integers become double.
#define PG_MATH1(name)                                                                             \
    extern "C" double name(double) noexcept;                                                       \
    extern "C" float name##f(float) noexcept;                                                      \
    inline float name(float x) { return name##f(x); }                                              \
    template <class T, class = decltype(T() % 1)> double name(T x) { return name(double(x)); }
#define PG_MATH2(name)                                                                             \
    extern "C" double name(double, double) noexcept;                                               \
    extern "C" float name##f(float, float) noexcept;                                               \
    inline float name(float x, float y) { return name##f(x, y); }                                  \
    template <class T, class U, class = decltype(double(T()) + double(U()))> auto name(T x, U y) { \
        return decltype(pg_cpu::floating(x + y))(name(double(x), double(y)));                      \
    }
// clang-format off
PG_MATH1(sin) PG_MATH1(cos) PG_MATH1(tan) PG_MATH1(asin) PG_MATH1(acos) PG_MATH1(atan)
PG_MATH1(sinh) PG_MATH1(cosh) PG_MATH1(tanh) PG_MATH1(asinh) PG_MATH1(acosh) PG_MATH1(atanh)
PG_MATH1(exp) PG_MATH1(exp2) PG_MATH1(exp10) PG_MATH1(expm1) PG_MATH1(sqrt) PG_MATH1(cbrt)
PG_MATH1(log) PG_MATH1(log2) PG_MATH1(log10) PG_MATH1(log1p) PG_MATH1(logb) PG_MATH1(fabs)
PG_MATH1(floor) PG_MATH1(ceil) PG_MATH1(trunc) PG_MATH1(rint) PG_MATH1(round) PG_MATH1(nearbyint)
PG_MATH1(erf) PG_MATH1(erfc) PG_MATH1(lgamma) PG_MATH1(tgamma)
PG_MATH2(pow) PG_MATH2(atan2) PG_MATH2(hypot) PG_MATH2(fmod) PG_MATH2(remainder) PG_MATH2(fmin)
PG_MATH2(fmax) PG_MATH2(fdim) PG_MATH2(copysign) PG_MATH2(nextafter)
#undef PG_MATH1
#undef PG_MATH2

extern "C" {
double fma(double, double, double) noexcept;
float fmaf(float, float, float) noexcept;
double ldexp(double, int) noexcept;
float ldexpf(float, int) noexcept;
double frexp(double, int *) noexcept;
float frexpf(float, int *) noexcept;
double modf(double, double *) noexcept;
float modff(float, float *) noexcept;
void sincos(double, double *, double *) noexcept;
void sincosf(float, float *, float *) noexcept;
}
// clang-format on
inline float fma(float x, float y, float z) { return fmaf(x, y, z); }
template <class A, class B, class C, class = decltype(double(A() + B() + C()))>
auto fma(A x, B y, C z) {
    typedef decltype(pg_cpu::floating(x + y + z)) T;
    return fma(T(x), T(y), T(z));
}
inline float ldexp(float x, int exponent) { return ldexpf(x, exponent); }
inline float frexp(float x, int *exponent) { return frexpf(x, exponent); }
inline float modf(float x, float *whole) { return modff(x, whole); }
inline void sincos(float x, float *sine, float *cosine) { sincosf(x, sine, cosine); }
inline double rsqrt(double x) { return 1 / sqrt(x); }
inline float rsqrt(float x) { return 1 / sqrtf(x); }
inline float rsqrtf(float x) { return rsqrt(x); }

template <class T> bool isnan(T x) { return x != x; }
template <class T> bool isinf(T x) { return __builtin_isinf(x + 0.0f); }
template <class T> bool isfinite(T x) { return __builtin_isfinite(x + 0.0f); }
template <class T> bool signbit(T x) { return __builtin_signbit(x * 1.0f); }

inline int abs(int x) { return x < 0 ? -x : x; }
inline long abs(long x) { return x < 0 ? -x : x; }
inline long long abs(long long x) { return x < 0 ? -x : x; }
inline float abs(float x) { return fabsf(x); }
inline double abs(double x) { return fabs(x); }
// As on a GPU, these skip a NaN.
template <class T, class U> auto min(T x, U y) -> decltype(x < y, x + y) {
    return y < x || x != x ? y : x;
}
template <class T, class U> auto max(T x, U y) -> decltype(x < y, x + y) {
    return x < y || x != x ? y : x;
}
