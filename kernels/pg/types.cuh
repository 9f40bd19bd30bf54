// The element types, their traits and the conversions between them.
#pragma once
#include "pg/abi/faults.h"

#define PG_DEVICE __device__ __forceinline__
// A kernel's parameter of struct type. The cpu device would copy it for every thread.
#ifdef PG_CPU
#define PG_PARAMETER(Type) const Type &
#else
#define PG_PARAMETER(Type) const Type
#endif

namespace pycuda {
template <class T> struct complex;
}

namespace pg {
using pycuda::complex;
typedef signed char i8;
typedef short i16;
typedef int i32;
typedef long long i64;
typedef unsigned char u8;
typedef unsigned short u16;
typedef unsigned u32;
typedef unsigned long long u64;
typedef float f32;
typedef double f64;
typedef complex<float> c64;
typedef complex<double> c128;

// Storage only: arithmetic is done in float and rounded back after each step, as NumPy does.
struct f16 {
    u16 bits;
};

template <class A, class B> constexpr bool same = false;
template <class A> constexpr bool same<A, A> = true;
template <class T> constexpr bool is_bool = same<T, bool>;
template <class T> constexpr bool is_float = same<T, f32> || same<T, f64>;
template <class T> constexpr bool is_complex = same<T, c64> || same<T, c128>;
template <class T>
constexpr bool is_signed = same<T, i8> || same<T, i16> || same<T, i32> || same<T, i64>;
template <class T> constexpr bool is_integer = !is_float<T> && !is_complex<T> && !same<T, f16>;

template <bool condition, class A, class B> struct choose { typedef A type; };
template <class A, class B> struct choose<false, A, B> { typedef B type; };
// The type in which T's arithmetic wraps around, where signed overflow would be undefined.
template <class T> using wrapping = typename choose<sizeof(T) == 8, u64, u32>::type;

template <class To, class From> PG_DEVICE To bit_cast(From value) {
    To result;
    memcpy(&result, &value, sizeof result);
    return result;
}

template <class T> PG_DEVICE T infinity() { return T(bit_cast<f32>(0x7f800000u)); }
template <class T> PG_DEVICE T not_a_number() { return T(bit_cast<f32>(0x7fc00000u)); }
template <class T> constexpr T pi = T(3.14159265358979323846);
template <class T> constexpr T ln2 = T(0.693147180559945309417);
template <class T> constexpr T ln10 = T(2.30258509299404568402);

#ifdef PG_CPU
PG_DEVICE f32 widen(f16 x) { return bit_cast<_Float16>(x); }
template <class T> PG_DEVICE f16 to_half(T x) { return bit_cast<f16>(_Float16(x)); }
#else
PG_DEVICE f32 widen(f16 x) {
    f32 result;
    asm("cvt.f32.f16 %0, %1;" : "=f"(result) : "h"(x.bits));
    return result;
}
PG_DEVICE f16 to_half(f32 x) {
    f16 result;
    asm("cvt.rn.f16.f32 %0, %1;" : "=h"(result.bits) : "f"(x));
    return result;
}
PG_DEVICE f16 to_half(f64 x) {
    f16 result;
    asm("cvt.rn.f16.f64 %0, %1;" : "=h"(result.bits) : "d"(x));
    return result;
}
#endif
template <class T> PG_DEVICE T widen(T x) { return x; }

// C leaves NaN and out-of-range values undefined. These give what NumPy gives on x86-64.
template <class To, class From> PG_DEVICE To float_to_integer(From x) {
    if constexpr (sizeof(To) < 4 || same<To, i32>)
        return To(fabs(x) < From(0x1p31) ? i32(x) : i32(1u << 31));
    else if (same<To, u64> && x >= From(0x1p63))
        return x < From(0x1p64) ? To(x) : 0;
    else
        return To(fabs(x) < From(0x1p63) ? i64(x) : i64(1ull << 63));
}

// NumPy's astype.
template <class To, class From> PG_DEVICE To cast(From x) {
    if constexpr (same<To, From>)
        return x;
    else if constexpr (same<From, f16>)
        return cast<To>(widen(x));
    else if constexpr (is_complex<From> && is_complex<To>)
        return To(x.real(), x.imag());
    else if constexpr (is_complex<From> && is_bool<To>)
        return x.real() != 0 || x.imag() != 0;
    else if constexpr (is_complex<From>)
        return cast<To>(x.real());
    else if constexpr (is_complex<To>)
        return To(typename To::value_type(x));
    else if constexpr (same<To, f16>)
        return to_half(typename choose<same<From, f64>, f64, f32>::type(x));
    else if constexpr (is_float<From> && is_integer<To> && !is_bool<To>)
        return float_to_integer<To>(x);
    else
        return To(x);
}

// Writes a fault to its record in host memory, because a trap would end CUDA for the process.
// Lanes past the end of the data compute on zeros; they are not `active`, and report nothing.
struct Reporter {
    volatile pg_fault *fault;
    bool active;
    PG_DEVICE void operator()(pg_fault_code code, i64 value = 0, i64 limit = 0) const {
        if (active) {
            fault->value = value;
            fault->limit = limit;
            fault->code = code;
        }
    }
};
} // namespace pg
