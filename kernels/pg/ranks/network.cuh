// A rank filter by a selection network, a tile of results to a thread. Threads load their own
// elements: the cache serves those that neighbours share, and no barrier is needed.
// The text before it defines Element, Index, AXES, WINDOW_SHAPE, TILE_SHAPE, PAIRED_AXIS and
// HAS_FILL, and the text after it run_network. src/engine/ranks/ranks.h defines the terms.
#pragma once
#include "pg/abi/ranks.h"
#include "pg/fused/positions.cuh"
#include "pg/lanes.cuh"

namespace pg {
typedef choose<sizeof(Index) == 8, u64, u32>::type Count;
constexpr bool IS_PAIRED = PAIRED_AXIS >= 0;

// Two elements, each of which goes through the network on its own.
struct Pair {
    u32 halves;
};
typedef choose<is_signed<Element>, i16, u16>::type Half;
typedef choose<IS_PAIRED, Pair, decltype(+Element())>::type Value;

// NaN is higher than any number.
template <class T> PG_DEVICE bool is_ordered(T a, T b) { return a < b || b != b; }
template <class T> PG_DEVICE T lower(T a, T b) { return is_ordered(a, b) ? a : b; }
template <class T> PG_DEVICE T higher(T a, T b) { return is_ordered(a, b) ? b : a; }

PG_DEVICE Pair pair_of(Half a, Half b) { return {__byte_perm(u32(a), u32(b), 0x5410)}; }
PG_DEVICE Half half_of(Pair pair, int which) { return Half(pair.halves >> 16 * which); }

#if !defined(PG_CPU) && __CUDA_ARCH__ >= 800
PG_DEVICE f32 lower(f32 a, f32 b) { return fminf(a, b); }
PG_DEVICE f32 higher(f32 a, f32 b) {
    asm("max.NaN.f32 %0, %0, %1;" : "+f"(a) : "f"(b));
    return a;
}
#endif

#if !defined(PG_CPU) && __CUDA_ARCH__ >= 900
#define PG_OF_PAIRS(name, instruction)                                                             \
    PG_DEVICE Pair name(Pair a, Pair b) {                                                          \
        if constexpr (is_signed<Half>)                                                             \
            asm(instruction ".s16x2 %0, %0, %1;" : "+r"(a.halves) : "r"(b.halves));                \
        else                                                                                       \
            asm(instruction ".u16x2 %0, %0, %1;" : "+r"(a.halves) : "r"(b.halves));                \
        return a;                                                                                  \
    }
#else
#define PG_OF_PAIRS(name, instruction)                                                             \
    inline __device__ Pair name(Pair a, Pair b) {                                                  \
        return pair_of(name(half_of(a, 0), half_of(b, 0)), name(half_of(a, 1), half_of(b, 1)));    \
    }
#endif
PG_OF_PAIRS(lower, "min")
PG_OF_PAIRS(higher, "max")

constexpr int tile_along(int axis) {
    constexpr int shape[] = {TILE_SHAPE};
    return shape[axis];
}
// What the windows of one tile cover.
constexpr int span_along(int axis) {
    constexpr int shape[] = {WINDOW_SHAPE};
    return shape[axis] + tile_along(axis) - 1;
}
// From a pair's first tile to its second.
constexpr int shift_along(int axis) { return axis == PAIRED_AXIS ? tile_along(axis) : 0; }
constexpr int results_from(int axis) {
    return axis < AXES ? tile_along(axis) * results_from(axis + 1) : 1;
}

// The offsets of the coordinates that a thread reads, along this axis and the slower ones. One that
// stands for the fill is negative.
template <int axis> struct Offsets {
    static constexpr int SPAN = span_along(axis), TILE = tile_along(axis),
                         SHIFT = shift_along(axis);
    Offsets<axis - 1> slower;
    Index offsets[SPAN + SHIFT], stride, corner;

    PG_DEVICE Offsets(const pg_network_call &call, Count thread)
        : slower(call, quotient(call.axes[axis], thread)) {
        const pg_rank_axis &along = call.axes[axis];
        const Index extent = along.extent, last = extent - TILE - SHIFT;
        stride = axis == AXES - 1 ? 1 : Index(along.stride);
        // The last tile moves back to end with the array, and so repeats some results.
        corner = Index(thread - quotient(along, thread) * Count(along.value)) * (TILE + SHIFT);
        corner = corner < last ? corner : last;
        const Index first = corner - call.before[axis];
        if (SPAN == 1 || (first >= 0 && first + SPAN + SHIFT <= extent)) {
#pragma unroll
            for (int i = 0; i < SPAN + SHIFT; i++)
                offsets[i] = (first + i) * stride;
        } else {
            // Beyond each end the rule is a straight line, which takes no branch for each element.
            const pg_boundary rule = pg_boundary(call.rule);
            const Index slope = rule == PG_WRAP ? 1 : rule == PG_EDGE ? 0 : -1;
            const Index low = Index(bring_within(rule, ~Count(0), Count(extent))) + slope;
            const Index high = Index(bring_within<Count>(rule, extent, extent)) - slope * extent;
#pragma unroll
            for (int i = 0; i < SPAN + SHIFT; i++) {
                const Index c = first + i, outside = slope * c + (c < 0 ? low : high);
                offsets[i] = Count(c) < Count(extent) ? c * stride
                             : HAS_FILL               ? -1
                                                      : outside * stride;
            }
        }
    }
    static PG_DEVICE Count quotient(const pg_rank_axis &along, Count thread) {
        const Divisor<Count> threads{Count(along.value), Count(along.magic), Count(along.shift)};
        return axis ? threads.quotient(thread) : 0;
    }
    // `signs` becomes negative if the place stands for the fill.
    PG_DEVICE Count source(int place, int half, Index &signs) const {
        const Index offset = offsets[place % SPAN + half * SHIFT];
        signs |= offset;
        return slower.source(place / SPAN, half, signs) + offset;
    }
    PG_DEVICE Index target(int result, int half) const {
        return slower.target(result / TILE, half) +
               (corner + result % TILE + half * SHIFT) * stride;
    }
};
template <> struct Offsets<-1> {
    PG_DEVICE Offsets(const pg_network_call &, u64) {}
    PG_DEVICE Count source(int, int, Index &) const { return 0; }
    PG_DEVICE Index target(int, int) const { return 0; }
};

// The elements that a thread's windows cover.
struct Region {
    Offsets<AXES - 1> offsets;
    const Element *from;
    Element fill;

    PG_DEVICE Element element(int place, int half) const {
        Index signs = 0;
        const Count offset = offsets.source(place, half, signs);
        return HAS_FILL && signs < 0 ? fill : __ldg(from + offset);
    }
    template <class T = Value> PG_DEVICE T operator()(int place) const {
        if constexpr (same<T, Pair>)
            return pair_of(element(place, 0), element(place, 1));
        else
            return element(place, 0);
    }
};

template <class T> PG_DEVICE T half_of(T single, int) { return single; }

PG_DEVICE void run_network(const Region &at, Value *results);
} // namespace pg

extern "C" __global__ void __launch_bounds__(PG_NETWORK_THREADS)
    pygpu_rank_network(PG_PARAMETER(pg_network_call) call) {
    using namespace pg;
    constexpr int RESULTS = results_from(0), ROW = tile_along(AXES - 1);
    const Index thread = Index(blockIdx.x) * PG_NETWORK_THREADS + threadIdx.x;
    if (thread >= Index(call.threads))
        return;
    const Region region{Offsets<AXES - 1>(call, thread), static_cast<const Element *>(call.from),
                        bit_cast<Element>(call.fill)};
    Value results[RESULTS];
    run_network(region, results);
#pragma unroll
    for (int half = 0; half <= IS_PAIRED; half++)
#pragma unroll
        for (int first = 0; first < RESULTS; first += ROW) {
            Element row[ROW];
            Element *to = static_cast<Element *>(call.to) + region.offsets.target(first, half);
#pragma unroll
            for (int i = 0; i < ROW; i++)
                row[i] = half_of(results[first + i], half);
            if (call.stores_packed)
                store_packed(to, row);
            else
#pragma unroll
                for (int i = 0; i < ROW; i++)
                    to[i] = row[i];
        }
}
