// An accumulator: what one thread of a generated kernel holds of one reduction while it runs.
//
// A reducer (math/reducers.cuh) knows how to take an element and how to merge. The accumulator
// holds one for each lane, and merges them in a fixed order: lanes, then the threads of a block,
// then the blocks of a split line. general/kernel.cuh keeps to that order, as does
// src/engine/tape/expression.c for short sums.
#pragma once
#include "pg/combine.cuh"
#include "pg/math/reducers.cuh"

namespace pg {
// Lanes always lie along x. They are separate results when y is reduced, and one result otherwise.
constexpr bool ALONG_Y = Layout::REDUCES_Y;
constexpr int RESULTS = ALONG_Y ? LANES : 1;

// Whether it sets each run of RUN_LENGTH terms aside, by adding it to `earlier`.
template <class Reducer> constexpr bool drifts = false;
template <class T> constexpr bool drifts<reducer::sum<T>> = !is_integer<T>;
template <class T> constexpr bool drifts<reducer::signed_sum<T>> = true;

template <template <class> class Kind, class Element> struct Accumulator {
    typedef Kind<Element> Reducer;
    static_assert(sizeof(Words<Reducer>) <= PG_REDUCER_BYTES(sizeof(Element)));
    Reducer lanes[LANES], earlier[LANES];

    // The lanes of a row share one reducer, which saves registers, unless that would cost accuracy.
    static constexpr int USED = ALONG_Y || drifts<Reducer> ? LANES : 1;
    PG_DEVICE Reducer &of(int lane) { return lanes[lane % USED]; }

    PG_DEVICE void set_aside() {
#pragma unroll
        for (int lane = 0; drifts<Reducer> && lane < LANES; lane++) {
            earlier[lane].merge(lanes[lane]);
            lanes[lane] = Reducer();
        }
    }

    PG_DEVICE auto result(int lane) const { return lanes[ALONG_Y ? lane : 0].result(); }

    // The result goes to the first thread of the line, or with `to_all` to each.
    template <bool to_all> PG_DEVICE void combine_threads() {
#pragma unroll
        for (int lane = 0; drifts<Reducer> && lane < LANES; lane++)
            lanes[lane].merge(earlier[lane]);
#pragma unroll
        for (int lane = RESULTS; lane < USED; lane++)
            lanes[0].merge(lanes[lane]);
#pragma unroll
        for (int lane = 0; lane < RESULTS; lane++)
            lanes[lane] = combine<ALONG_Y, to_all>(lanes[lane], [](Reducer a, Reducer b) {
                a.merge(b);
                return a;
            });
    }

    // Among the workspace's partials, where one of the blocks that share a line puts its result.
    static PG_DEVICE u32 slot(u32 split, int lane) {
        const u32 lines = ALONG_Y ? blockDim.x : blockDim.y;
        const u32 line = ALONG_Y ? threadIdx.x : threadIdx.y;
        return ((blockIdx.x * gridDim.y + split) * lines + line) * RESULTS + lane;
    }
    static PG_DEVICE u32 partial_bytes() {
        return gridDim.x * gridDim.y * (ALONG_Y ? blockDim.x : blockDim.y) * RESULTS *
               sizeof(Words<Reducer>);
    }

    PG_DEVICE void publish_to(char *partials) const {
#pragma unroll
        for (int lane = 0; lane < RESULTS; lane++)
            publish(partials, slot(blockIdx.y, lane), lanes[lane]);
    }

    // Replaces this block's result by that of all the blocks that share its lines.
    PG_DEVICE void combine_blocks(const char *partials, u32 thread, u32 threads) {
        *this = Accumulator();
#pragma unroll 2
        for (u32 split = thread; split < gridDim.y; split += threads)
#pragma unroll
            for (int lane = 0; lane < RESULTS; lane++) {
                Reducer other;
                collect(partials, slot(split, lane), other);
                lanes[lane].merge(other);
            }
        combine_threads<false>();
    }
};
} // namespace pg
