// OpenCL's vectors of three, which take the room of four.
// pygpu/_peers/opencl/dialect.py writes pg_float3 wherever a snippet says float3.
#pragma once
#include "pg/snippets/opencl.cuh"

#define PG_TRIPLE(T)                                                                               \
    struct alignas(T##4) pg_##T##3 {                                                               \
        pg::Part<T##2> x, y, z, padding;                                                           \
    };                                                                                             \
    namespace pg {                                                                                 \
    template <> struct Vector<pg_##T##3> : Vector<T##3> {};                                        \
    }                                                                                              \
    template <class A> PG_DEVICE pg_##T##3 convert_pg_##T##3(A x) {                                \
        return pg::vector_of<pg_##T##3>(x);                                                        \
    }
// clang-format off
PG_TRIPLE(char) PG_TRIPLE(short) PG_TRIPLE(int) PG_TRIPLE(long) PG_TRIPLE(float)
PG_TRIPLE(uchar) PG_TRIPLE(ushort) PG_TRIPLE(uint) PG_TRIPLE(ulong) PG_TRIPLE(double)
// clang-format on
#undef PG_TRIPLE
