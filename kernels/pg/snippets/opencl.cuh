// OpenCL C's built-in functions and vector arithmetic, for the snippets of pygpu.cl.
// Functions are templates, so that a program's own function of the same name wins.
#pragma once
#include "pg/snippets/snippet.cuh"
#include "pyopencl-complex.h"

#define __OPENCL_VERSION__ 120
#define cl_khr_fp64 1
// OpenCL's char is signed on every host.
#undef CHAR_MIN
#undef CHAR_MAX
#define CHAR_MIN SCHAR_MIN
#define CHAR_MAX SCHAR_MAX
#define MAXFLOAT FLT_MAX
#define M_PI_F float(M_PI)
#define M_PI_2_F float(M_PI_2)
#define M_PI_4_F float(M_PI_4)
#define M_1_PI_F float(M_1_PI)
#define M_2_PI_F float(M_2_PI)
#define M_E_F float(M_E)
#define M_LN2_F float(M_LN2)
#define M_LN10_F float(M_LN10)
#define M_LOG2E_F float(M_LOG2E)
#define M_LOG10E_F float(M_LOG10E)
#define M_SQRT2_F float(M_SQRT2)
#define M_SQRT1_2_F float(M_SQRT1_2)

PG_DEVICE size_t get_global_id(uint axis) { return axis ? 0 : pg::first_thread(); }
PG_DEVICE size_t get_global_size(uint axis) { return axis ? 1 : pg::all_threads(); }
PG_DEVICE size_t get_local_id(uint axis) { return axis ? 0 : threadIdx.x; }
PG_DEVICE size_t get_local_size(uint axis) { return axis ? 1 : blockDim.x; }
PG_DEVICE size_t get_group_id(uint axis) { return axis ? 0 : blockIdx.x; }
PG_DEVICE size_t get_num_groups(uint axis) { return axis ? 1 : gridDim.x; }

namespace pg {
// The type and the number of a vector's parts; absent for any other type.
template <class V> struct Vector {};
#define PG_VECTOR(V, count)                                                                        \
    template <> struct Vector<V> {                                                                 \
        typedef decltype(V::x) Part;                                                               \
        static constexpr int COUNT = count;                                                        \
    };
#define PG_VECTORS(T) PG_VECTOR(T##2, 2) PG_VECTOR(T##3, 3) PG_VECTOR(T##4, 4)
// clang-format off
PG_VECTORS(char) PG_VECTORS(short) PG_VECTORS(int) PG_VECTORS(long) PG_VECTORS(float)
PG_VECTORS(uchar) PG_VECTORS(ushort) PG_VECTORS(uint) PG_VECTORS(ulong) PG_VECTORS(double)
#undef PG_VECTORS
#undef PG_VECTOR

template <class V> using Part = typename Vector<V>::Part;
template <class N> using Number = decltype(double(N()));
// clang-format on

template <class V> PG_DEVICE Part<V> &part(V &vector, int k) { return (&vector.x)[k]; }
// A number stands for a vector of equal parts.
template <class N, class = pg::Number<N>> PG_DEVICE N part(N number, int) { return number; }

template <class V, class Function> PG_DEVICE V each_part(Function function) {
    V vector;
#pragma unroll
    for (int k = 0; k < Vector<V>::COUNT; k++)
        part(vector, k) = function(k);
    return vector;
}

// OpenCL's (float4)(a, b, c, d) and (float4)(a).
template <class V, class... N> PG_DEVICE V vector_of(N... values) {
    static_assert(sizeof...(N) == 1 || sizeof...(N) == Vector<V>::COUNT,
                  "give a vector one value, or one number for each of its parts");
    if constexpr (sizeof...(N) == 1)
        return each_part<V>([&](int k) { return part(values..., k); });
    else
        return {Part<V>(values)...};
}

template <class To, class From> PG_DEVICE To saturate(From x) {
    constexpr bool has_sign = To(-1) < To(0);
    constexpr To most = To(~0ull >> (64 - 8 * sizeof(To) + has_sign)), least = has_sign ? ~most : 0;
    if constexpr (is_float<From>)
        return x != x ? 0 : x <= From(least) ? least : x >= From(most) ? most : To(x);
    else
        return x < 0 ? (i64(x) < i64(least) ? least : To(x)) : u64(x) > u64(most) ? most : To(x);
}
} // namespace pg

#define PG_OPERATOR(sign, assignment)                                                              \
    template <class V, class W, class = pg::Part<V>> PG_DEVICE V operator sign(V a, W b) {         \
        return pg::each_part<V>([&](int k) { return pg::part(a, k) sign pg::part(b, k); });        \
    }                                                                                              \
    template <class N, class V, class = pg::Number<N>, class = pg::Part<V>>                        \
    PG_DEVICE V operator sign(N a, V b) {                                                          \
        return pg::each_part<V>([&](int k) { return a sign pg::part(b, k); });                     \
    }                                                                                              \
    template <class V, class W, class = pg::Part<V>> PG_DEVICE V &operator assignment(V &a, W b) { \
        return a = a sign b;                                                                       \
    }
PG_OPERATOR(+, +=)
PG_OPERATOR(-, -=)
PG_OPERATOR(*, *=)
PG_OPERATOR(/, /=)
#undef PG_OPERATOR

#define PG_FOR_VECTORS template <class V, class T = pg::Part<V>> PG_DEVICE
PG_FOR_VECTORS V operator-(V a) { return T(-1) * a; }
PG_FOR_VECTORS T dot(V a, V b) {
    T total = 0;
#pragma unroll
    for (int k = 0; k < pg::Vector<V>::COUNT; k++)
        total += pg::part(a, k) * pg::part(b, k);
    return total;
}
PG_FOR_VECTORS T length(V a) { return sqrt(dot(a, a)); }
PG_FOR_VECTORS T distance(V a, V b) { return length(a - b); }
PG_FOR_VECTORS V normalize(V a) { return dot(a, a) == 0 ? a : a / length(a); }
PG_FOR_VECTORS T fast_length(V a) { return length(a); }
PG_FOR_VECTORS T fast_distance(V a, V b) { return distance(a, b); }
PG_FOR_VECTORS V fast_normalize(V a) { return normalize(a); }
PG_FOR_VECTORS V cross(V a, V b) {
    return {a.y * b.z - a.z * b.y, a.z * b.x - a.x * b.z, a.x * b.y - a.y * b.x};
}
#undef PG_FOR_VECTORS

#define PG_ONE template <class A> PG_DEVICE
#define PG_TWO template <class A, class B> PG_DEVICE
#define PG_THREE template <class A, class B, class C> PG_DEVICE
PG_THREE auto mad(A a, B b, C c) { return a * b + c; }
PG_THREE auto mix(A a, B b, C t) { return a + (b - a) * t; }
PG_THREE A clamp(A x, B low, C high) { return min(max(x, A(low)), A(high)); }
PG_THREE auto select(A otherwise, B chosen, C condition) { return condition ? chosen : otherwise; }
PG_THREE C smoothstep(A low, B high, C x) {
    const C t = clamp(C((x - low) / (high - low)), 0, 1);
    return t * t * (3 - 2 * t);
}
PG_TWO B step(A edge, B x) { return x < edge ? 0 : 1; }
PG_ONE A sign(A x) { return x > 0 ? 1 : x < 0 ? -1 : x == 0 ? x : 0; }
PG_ONE A degrees(A x) { return x * A(180 / M_PI); }
PG_ONE A radians(A x) { return x * A(M_PI / 180); }
PG_ONE A pown(A x, int power) { return pow(x, A(power)); }
PG_TWO A powr(A x, B power) { return pow(x, A(power)); }
PG_ONE A rootn(A x, int n) {
    return n % 2 ? copysign(pow(fabs(x), 1 / A(n)), x) : pow(x, 1 / A(n));
}
PG_ONE A sincos(A x, A *cosine) { return *cosine = cos(x), sin(x); }
PG_ONE A fract(A x, A *whole) { return *whole = floor(x), fmin(x - *whole, nextafter(A(1), A(0))); }
PG_TWO int isequal(A a, B b) { return a == b; }
PG_TWO int isnotequal(A a, B b) { return a != b; }
PG_TWO auto abs_diff(A a, B b) { return pg::wrapping<A>(max(a, A(b))) - min(a, A(b)); }
PG_TWO A hadd(A a, B b) { return (a >> 1) + (b >> 1) + (a & b & 1); }
PG_TWO A rhadd(A a, B b) { return (a >> 1) + (b >> 1) + ((a | b) & 1); }
PG_TWO A mul_hi(A a, B b) {
    if constexpr (sizeof a == 8)
        return A(-1) < 0 ? A(__mul64hi(a, b)) : A(__umul64hi(a, b));
    else
        return A(pg::u64(a) * pg::u64(A(b)) >> 8 * sizeof a);
}
PG_TWO auto mul24(A a, B b) { return a * b; }
PG_THREE auto mad24(A a, B b, C c) { return a * b + c; }
PG_ONE int popcount(A x) { return __popcll(pg::u64(x) << (64 - 8 * sizeof x)); }
PG_ONE int clz(A x) { return x ? __clzll(pg::u64(x) << (64 - 8 * sizeof x)) : 8 * sizeof x; }
PG_TWO A rotate(A x, B count) {
    constexpr int bits = 8 * sizeof x;
    const pg::u64 plain = pg::u64(x) << (64 - bits) >> (64 - bits);
    return A(plain << (count & (bits - 1)) | plain >> (-count & (bits - 1)));
}

PG_TWO A atomic_add(volatile A *at, B value) { return atomicAdd((A *)at, A(value)); }
PG_TWO A atomic_sub(volatile A *at, B value) { return atomicAdd((A *)at, A(-value)); }
PG_TWO A atomic_xchg(volatile A *at, B value) { return atomicExch((A *)at, A(value)); }
PG_TWO A atomic_min(volatile A *at, B value) { return atomicMin((A *)at, A(value)); }
PG_TWO A atomic_max(volatile A *at, B value) { return atomicMax((A *)at, A(value)); }
PG_TWO A atomic_and(volatile A *at, B value) { return atomicAnd((A *)at, A(value)); }
PG_TWO A atomic_or(volatile A *at, B value) { return atomicOr((A *)at, A(value)); }
PG_TWO A atomic_xor(volatile A *at, B value) { return atomicXor((A *)at, A(value)); }
PG_ONE A atomic_inc(volatile A *at) { return atomic_add(at, 1); }
PG_ONE A atomic_dec(volatile A *at) { return atomic_sub(at, 1); }
PG_THREE A atomic_cmpxchg(volatile A *at, B old, C value) {
    return atomicCAS((A *)at, A(old), A(value));
}

// The native_ and half_ forms may be less exact than the plain ones, but need not be.
// clang-format off
#define PG_RELAXED(name)                                                                           \
    PG_ONE A native_##name(A x) { return name(x); }                                                \
    PG_ONE A half_##name(A x) { return name(x); }
PG_RELAXED(sin) PG_RELAXED(cos) PG_RELAXED(tan) PG_RELAXED(exp) PG_RELAXED(exp2) PG_RELAXED(exp10)
PG_RELAXED(log) PG_RELAXED(log2) PG_RELAXED(log10) PG_RELAXED(sqrt) PG_RELAXED(rsqrt)
PG_ONE A native_recip(A x) { return 1 / x; }
PG_TWO A native_divide(A a, B b) { return a / b; }
PG_TWO A native_powr(A x, B power) { return powr(x, power); }

#define PG_PART(T) pg::Part<T##2> // T, but signed for char
#define PG_CONVERSIONS(T)                                                                          \
    PG_ONE PG_PART(T) convert_##T(A x) { return PG_PART(T)(x); }                                   \
    PG_ONE T##2 convert_##T##2(A x) { return pg::vector_of<T##2>(x); }                             \
    PG_ONE T##3 convert_##T##3(A x) { return pg::vector_of<T##3>(x); }                             \
    PG_ONE T##4 convert_##T##4(A x) { return pg::vector_of<T##4>(x); }                             \
    PG_ONE PG_PART(T) as_##T(A x) {                                                                \
        static_assert(sizeof x == sizeof(T), "as_type needs two types of one size");               \
        return pg::bit_cast<PG_PART(T)>(x);                                                        \
    }
#define PG_INTEGER(T)                                                                              \
    PG_CONVERSIONS(T)                                                                              \
    PG_ONE PG_PART(T) convert_##T##_sat(A x) { return pg::saturate<PG_PART(T)>(x); }               \
    PG_ONE PG_PART(T) convert_##T##_sat_rte(A x) { return pg::saturate<PG_PART(T)>(rint(x)); }     \
    PG_ONE PG_PART(T) convert_##T##_rte(A x) { return PG_PART(T)(rint(x)); }                       \
    PG_ONE PG_PART(T) convert_##T##_rtz(A x) { return PG_PART(T)(x); }                             \
    PG_ONE PG_PART(T) convert_##T##_rtn(A x) { return PG_PART(T)(floor(x)); }                      \
    PG_ONE PG_PART(T) convert_##T##_rtp(A x) { return PG_PART(T)(ceil(x)); }
PG_INTEGER(char) PG_INTEGER(short) PG_INTEGER(int) PG_INTEGER(long) PG_CONVERSIONS(float)
PG_INTEGER(uchar) PG_INTEGER(ushort) PG_INTEGER(uint) PG_INTEGER(ulong) PG_CONVERSIONS(double)
#undef PG_INTEGER
#undef PG_PART
#undef PG_CONVERSIONS
#undef PG_RELAXED
#undef PG_THREE
#undef PG_TWO
#undef PG_ONE
    // clang-format on
