// The loops around users' snippets, and what every snippet may use without an #include.
// pygpu/_kernels/snippets.py writes the text that follows this file, and
// src/engine/primitives/snippet.c launches the kernel.
#pragma once
#include "float.h"
#include "limits.h"
#include "math.h"
#include "pg/combine.cuh"
#include "pg/snippets/checking.cuh"
#include "pg/snippets/visit.cuh"
#include "pycuda-complex.hpp"
#ifndef PG_OWN_STDINT
#include "stdint.h"
#endif

typedef unsigned char uchar;
typedef unsigned short ushort;
typedef unsigned uint;
typedef unsigned long ulong;
typedef long ssize_t;
#define __global

#define PG_SNIPPET_KERNEL extern "C" __global__ void __launch_bounds__(PG_BLOCK_THREADS)

namespace pg {
typedef pg_snippet_bounds Bounds;
typedef pg_snippet_loop Call;

// For the text after a user's preamble, where `size` or `count` may be a macro.
PG_DEVICE u64 size_of(const Call &call) { return call.size; }
PG_DEVICE i64 count_of(const Call &call) { return call.count; }
PG_DEVICE Bounds *bounds_of(const Call &call) { return call.bounds; }

PG_DEVICE u64 first_thread() { return u64(blockIdx.x) * blockDim.x + threadIdx.x; }
PG_DEVICE u64 all_threads() { return u64(gridDim.x) * blockDim.x; }

// Macros, so that continue, break and return mean in a snippet what they mean in any loop.
#define PG_FOR_ALL(Index, end)                                                                     \
    _Pragma("unroll 1") for (Index i = pg::first_thread(); i < Index(end); i += pg::all_threads())
#define PG_FOR_RANGE                                                                               \
    _Pragma("unroll 1") for (long pg_turn = pg::first_thread(), i = 0;                             \
                             pg_turn < pg::count_of(pg_call) &&                                    \
                             (i = pg_call.start + pg_turn * pg_call.step, true);                   \
                             pg_turn += pg::all_threads())

// Stands for an array under PYGPU_DEBUG=1.
template <class T> struct Checked {
    T *elements;
    volatile Bounds *bounds;
    i64 size = bounds->size;

    PG_DEVICE T &operator[](i64 index) const {
        if (index >= 0 && index < size)
            return elements[index];
        return *report_bad_index<T>(bounds, index, size, PG_EXCEEDED_SIZE);
    }
};

// An operand that is the same for every i: a scalar, or an array as a raw pointer.
template <class T> struct Uniform {
    T &value;
    PG_DEVICE void load(u64) {}
    PG_DEVICE void store(u64) {}
    PG_DEVICE T &lane(int) { return value; }
    PG_DEVICE T &element(u64) { return value; }
};
template <class T> PG_DEVICE Uniform<T> uniform(T &value) { return {value}; }

// An array that is used only as name[i], so that a thread can move its lanes as one word. The
// compiler drops the load of an output that is never read.
template <class T, int LANES, bool stored> struct Lanes {
    T *elements;
    T held[LANES];
    PG_DEVICE void load(u64 first) { load_packed(held, elements + first); }
    PG_DEVICE void store(u64 first) {
        if constexpr (stored)
            store_packed(elements + first, held);
    }
    PG_DEVICE T &lane(int lane) { return held[lane]; }
    PG_DEVICE T &element(u64 i) { return elements[i]; }
};

template <auto body> struct Map {
    const Call &call;
    template <class... Value> PG_DEVICE void operator()(u64 i, Value &...values) const {
        body(call, i, values...);
    }
};

template <int LANES, auto body, class... Operand>
PG_DEVICE void map_lanes(const Call &call, Operand... operands) {
    visit_lanes<LANES>(first_thread() * LANES, call.count, Map<body>{call}, operands...);
}

template <bool ranged, auto map, class T, class Merge> struct Accumulate {
    const Call &call;
    T &total;
    Merge &merge;
    template <class... Value> PG_DEVICE void operator()(u64 turn, Value &...values) const {
        total = merge(total, map(call, ranged ? call.start + turn * call.step : turn, values...));
    }
};

// The order of merging depends on the count alone: operands that cannot move as whole words are
// still visited LANES at a time.
template <int LANES, bool ranged, auto map, class T, class Merge, class... Operand>
PG_DEVICE void reduce_lanes(const Call &call, T neutral, Merge merge, Operand... operands) {
    T total = neutral;
    const Accumulate<ranged, map, T, Merge> accumulate{call, total, merge};
#pragma unroll 1
    for (u64 first = first_thread() * LANES; first < call.count; first += all_threads() * LANES)
        visit_lanes<LANES>(first, call.count, accumulate, operands...);
    total = combine<false>(total, merge);

    if (gridDim.x > 1) {
        char *partials = call.workspace + PG_COUNTER_BYTES;
        if (threadIdx.x == 0)
            publish(partials, blockIdx.x, total);
        if (!arrives_last(call.workspace, 0, gridDim.x))
            return;
        total = neutral;
#pragma unroll 4
        for (u32 block = threadIdx.x; block < gridDim.x; block += blockDim.x) {
            T other = neutral;
            collect(partials, block, other);
            total = merge(total, other);
        }
        total = combine<false>(total, merge);
    }
    if (threadIdx.x == 0) {
        memcpy(call.result, &total, sizeof total); // out= may be misaligned
        if (call.result_copy)
            *reinterpret_cast<Words<T> *>(call.result_copy) = Words<T>::of(total);
    }
}
} // namespace pg
