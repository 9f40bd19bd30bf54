// CUDA's vector types for the cpu device, with the sizes and alignments that they have on a GPU.
#pragma once

// clang-format off
#define PG_VECTORS(name, T)                                                                        \
    struct name##1 { T x; };                                                                       \
    struct alignas(2 * sizeof(T)) name##2 { T x, y; };                                             \
    struct name##3 { T x, y, z; };                                                                 \
    struct alignas(sizeof(T) < 4 ? 4 * sizeof(T) : 16) name##4 { T x, y, z, w; };                  \
    inline name##1 make_##name##1(T x) { return {x}; }                                             \
    inline name##2 make_##name##2(T x, T y) { return {x, y}; }                                     \
    inline name##3 make_##name##3(T x, T y, T z) { return {x, y, z}; }                             \
    inline name##4 make_##name##4(T x, T y, T z, T w) { return {x, y, z, w}; }
PG_VECTORS(char, signed char) PG_VECTORS(uchar, unsigned char)
PG_VECTORS(short, short) PG_VECTORS(ushort, unsigned short)
PG_VECTORS(int, int) PG_VECTORS(uint, unsigned)
PG_VECTORS(long, long) PG_VECTORS(ulong, unsigned long)
PG_VECTORS(longlong, long long) PG_VECTORS(ulonglong, unsigned long long)
PG_VECTORS(float, float) PG_VECTORS(double, double)
#undef PG_VECTORS
    // clang-format on

    struct dim3 {
    unsigned x, y, z;
    constexpr dim3(unsigned x = 1, unsigned y = 1, unsigned z = 1) : x(x), y(y), z(z) {}
    constexpr dim3(uint3 v) : x(v.x), y(v.y), z(v.z) {}
    constexpr operator uint3() const { return {x, y, z}; }
};

// The toolkit's headers would define all this again.
#define __VECTOR_TYPES_H__
#define __VECTOR_FUNCTIONS_H__
#define __CUDA_RUNTIME_H__
#define __NV_SILENCE_DEPRECATION_BEGIN
#define __NV_SILENCE_DEPRECATION_END
// This one would also empty __global__ and __shared__.
#define __HOST_DEFINES_H__
#define __device_builtin__
#define __builtin_align__(bytes) __align__(bytes)
#define __cudart_builtin__
#define CUDARTAPI
