// Repeats each item until its end. The text before it defines Item, and the types of search.cuh.
//
// A warp writes up to 31 runs of 32 places. Its lanes first search all the ends for where each run
// starts, so that a place then has only the few ends within its own run to search.
#pragma once
#include "pg/abi/common.h"
#include "pg/primitives/search.cuh"

extern "C" __global__ void __launch_bounds__(PG_BLOCK_THREADS)
    pygpu_repeat(const Item *__restrict__ items, const Entry *__restrict__ ends, pg::i64 count,
                 Item *__restrict__ out, pg::i64 size, pg::u32 runs) {
    using namespace pg;
    constexpr u32 WARP = PG_WARP_THREADS;
    const u32 lane = threadIdx.x % WARP;
    const i64 first = (i64(blockIdx.x) * blockDim.x + threadIdx.x - lane) * runs;
    // The last item takes all that is left, whatever its end.
    const i64 passed = search(ends, count - 1, first + min(lane, runs) * WARP, true);
#pragma unroll 1
    for (u32 run = 0; run < runs; run++) {
        const i64 low = __shfl_sync(~0u, passed, run), high = __shfl_sync(~0u, passed, run + 1);
        const i64 at = first + run * WARP + lane;
        if (at < size)
            out[at] = items[low + search(ends + low, high - low, at, true)];
    }
}
