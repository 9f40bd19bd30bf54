// CUDA's intrinsics and its own additions to libm, for the cpu device. The fast approximate
// functions are exact here. Only rounding to nearest is offered for arithmetic.
#pragma once

namespace pg_cpu {
template <class To, class From> To reinterpret(From x) { return __builtin_bit_cast(To, x); }

// As on a GPU, values out of range saturate and NaN becomes zero.
template <class To> To saturate(double x) {
    constexpr To high = To(-1) < 0 ? To(~0ull >> (65 - 8 * sizeof(To))) : To(-1), low = ~high;
    return x != x ? 0 : x >= double(high) ? high : x <= double(low) ? low : To(x);
}
} // namespace pg_cpu

// clang-format off
inline int __float_as_int(float x) { return pg_cpu::reinterpret<int>(x); }
inline unsigned __float_as_uint(float x) { return pg_cpu::reinterpret<unsigned>(x); }
inline float __int_as_float(int x) { return pg_cpu::reinterpret<float>(x); }
inline float __uint_as_float(unsigned x) { return pg_cpu::reinterpret<float>(x); }
inline long long __double_as_longlong(double x) { return pg_cpu::reinterpret<long long>(x); }
inline double __longlong_as_double(long long x) { return pg_cpu::reinterpret<double>(x); }
inline int __double2hiint(double x) { return int(__double_as_longlong(x) >> 32); }
inline int __double2loint(double x) { return int(__double_as_longlong(x)); }
inline double __hiloint2double(int high, int low) {
    return __longlong_as_double((long long)high << 32 | unsigned(low));
}

// Templates, which cost nothing to compile until they are called.
#define PG_ALIAS(name, T, value) template <class = void> T name(T x) { return value; }
#define PG_ALIAS2(name, T, value) template <class = void> T name(T x, T y) { return value; }
#define PG_TO_INTEGER(name, To)                                                                    \
    template <class = void> To name##_rn(double x) { return pg_cpu::saturate<To>(rint(x)); }       \
    template <class = void> To name##_rz(double x) { return pg_cpu::saturate<To>(x); }             \
    template <class = void> To name##_rd(double x) { return pg_cpu::saturate<To>(floor(x)); }      \
    template <class = void> To name##_ru(double x) { return pg_cpu::saturate<To>(ceil(x)); }
PG_TO_INTEGER(__float2int, int) PG_TO_INTEGER(__float2uint, unsigned)
PG_TO_INTEGER(__double2int, int) PG_TO_INTEGER(__double2uint, unsigned)
PG_TO_INTEGER(__float2ll, long long) PG_TO_INTEGER(__double2ll, long long)
PG_TO_INTEGER(__float2ull, unsigned long long) PG_TO_INTEGER(__double2ull, unsigned long long)
PG_ALIAS(__int2float_rn, float, x) PG_ALIAS(__uint2float_rn, float, x)
PG_ALIAS(__ll2float_rn, float, x) PG_ALIAS(__ull2float_rn, float, x)
PG_ALIAS(__int2double_rn, double, x) PG_ALIAS(__uint2double_rn, double, x)
PG_ALIAS(__ll2double_rn, double, x) PG_ALIAS(__ull2double_rn, double, x)
PG_ALIAS(__double2float_rn, float, x)

PG_ALIAS(__expf, float, expf(x)) PG_ALIAS(__exp10f, float, exp10f(x))
PG_ALIAS(__logf, float, logf(x)) PG_ALIAS(__log2f, float, log2f(x))
PG_ALIAS(__log10f, float, log10f(x)) PG_ALIAS(__sinf, float, sinf(x))
PG_ALIAS(__cosf, float, cosf(x)) PG_ALIAS(__tanf, float, tanf(x))
PG_ALIAS(__saturatef, float, x > 1 ? 1 : x > 0 ? x : 0)
PG_ALIAS2(__powf, float, powf(x, y)) PG_ALIAS2(__fdividef, float, x / y)
PG_ALIAS2(fdividef, float, x / y)
inline void __sincosf(float x, float *sine, float *cosine) { sincosf(x, sine, cosine); }

PG_ALIAS2(__fadd_rn, float, x + y) PG_ALIAS2(__dadd_rn, double, x + y)
PG_ALIAS2(__fsub_rn, float, x - y) PG_ALIAS2(__dsub_rn, double, x - y)
PG_ALIAS2(__fmul_rn, float, x * y) PG_ALIAS2(__dmul_rn, double, x * y)
PG_ALIAS2(__fdiv_rn, float, x / y) PG_ALIAS2(__ddiv_rn, double, x / y)
PG_ALIAS(__frcp_rn, float, 1 / x) PG_ALIAS(__drcp_rn, double, 1 / x)
PG_ALIAS(__fsqrt_rn, float, sqrtf(x)) PG_ALIAS(__dsqrt_rn, double, sqrt(x))
PG_ALIAS(__frsqrt_rn, float, 1 / sqrt(double(x)))
inline float __fmaf_rn(float x, float y, float z) { return fmaf(x, y, z); }
inline double __fma_rn(double x, double y, double z) { return fma(x, y, z); }

PG_ALIAS2(__mul24, int, (x << 8 >> 8) * (y << 8 >> 8))
PG_ALIAS2(__umul24, unsigned, (x & 0xffffff) * (y & 0xffffff))
PG_ALIAS2(__mulhi, int, (long long)x * y >> 32)
PG_ALIAS2(__mul64hi, long long, (__int128)x * y >> 64)
PG_ALIAS2(__hadd, int, ((long long)x + y) >> 1)
PG_ALIAS2(umin, unsigned, x < y ? x : y) PG_ALIAS2(umax, unsigned, x < y ? y : x)
PG_ALIAS(labs, long, abs(x)) PG_ALIAS(llabs, long long, abs(x))
#undef PG_ALIAS
#undef PG_ALIAS2
#undef PG_TO_INTEGER
    // clang-format on

    template <class = void>
    unsigned long long __brevll(unsigned long long x) {
    unsigned long long reversed = 0;
    for (int bit = 0; bit < 64; bit++)
        reversed = reversed << 1 | (x >> bit & 1);
    return reversed;
}
template <class = void> unsigned __brev(unsigned x) { return __brevll(x) >> 32; }
template <class = void> unsigned __sad(int x, int y, unsigned z) {
    return z + (x < y ? y - x : x - y);
}
template <class = void> unsigned __byte_perm(unsigned x, unsigned y, unsigned selectors) {
    unsigned long long bytes = (unsigned long long)y << 32 | x;
    unsigned result = 0;
    for (int i = 0; i < 4; i++)
        result |= unsigned(bytes >> 8 * (selectors >> 4 * i & 7) & 255) << 8 * i;
    return result;
}
template <class = void> unsigned __funnelshift_l(unsigned low, unsigned high, unsigned shift) {
    return ((unsigned long long)high << 32 | low) << (shift & 31) >> 32;
}
template <class = void> unsigned __funnelshift_r(unsigned low, unsigned high, unsigned shift) {
    return ((unsigned long long)high << 32 | low) >> (shift & 31);
}

// The argument is reduced before it meets pi, so whole and half turns are exact.
template <class = void> double sinpi(double x) {
    double turns = remainder(x, 2.0);
    if (fabs(turns) > 0.5)
        turns = copysign(1.0, turns) - turns;
    return sin(3.14159265358979323846 * turns);
}
template <class = void> double cospi(double x) { return sinpi(0.5 - fabs(remainder(x, 2.0))); }
template <class = void> float sinpif(float x) { return sinpi(x); }
template <class = void> float cospif(float x) { return cospi(x); }
template <class T, class U> void sincospi(U x, T *sine, T *cosine) {
    *sine = sinpi(x), *cosine = cospi(x);
}
template <class = void> void sincospif(float x, float *sine, float *cosine) {
    sincospi(x, sine, cosine);
}

// Each in a double and a float form.
// clang-format off
#define PG_BOTH(name, Result, value, ...)                                                          \
    template <class = void> auto name(__VA_ARGS__) { typedef double Real; return Result(value); }  \
    template <class = void> auto name##f(__VA_ARGS__) { typedef float Real; return Result(value); }
PG_BOTH(lround, long, round(x), double x) PG_BOTH(llround, (long long), round(x), double x)
PG_BOTH(lrint, long, rint(x), double x) PG_BOTH(llrint, (long long), rint(x), double x)
PG_BOTH(ilogb, int, __builtin_ilogb(x), double x)
PG_BOTH(scalbn, Real, ldexp(x, exponent), double x, int exponent)
PG_BOTH(rcbrt, Real, 1 / cbrt(x), double x)
PG_BOTH(rhypot, Real, 1 / hypot(x, y), double x, double y)
PG_BOTH(norm3d, Real, hypot(hypot(x, y), z), double x, double y, double z)
PG_BOTH(rnorm3d, Real, 1 / hypot(hypot(x, y), z), double x, double y, double z)
PG_BOTH(nan, Real, __builtin_nan(""), const char *)
#undef PG_BOTH
    // clang-format on
