// float16 for snippets, without the vendor's header: it computes as float and rounds when stored.
#pragma once
#include "pg/types.cuh"

struct __half {
    pg::f16 stored;

    __half() = default;
    template <class T, class = decltype(float(T()))> // any number, or the toolkit's own half
    PG_DEVICE __half(T value) : stored(pg::cast<pg::f16>(value)) {}
    PG_DEVICE operator float() const { return pg::widen(stored); }

    PG_DEVICE __half &operator+=(float value) { return *this = *this + value; }
    PG_DEVICE __half &operator-=(float value) { return *this = *this - value; }
    PG_DEVICE __half &operator*=(float value) { return *this = *this * value; }
    PG_DEVICE __half &operator/=(float value) { return *this = *this / value; }
};
typedef __half half;

PG_DEVICE float __half2float(__half value) { return value; }
PG_DEVICE __half __float2half(float value) { return value; }
PG_DEVICE __half __float2half_rn(float value) { return value; }
