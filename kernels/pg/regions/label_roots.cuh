// Numbers the roots from 1 in raster order, by a scan, and counts them.
#pragma once
#include "pg/primitives/lookback.cuh"
#include "pg/regions/forest.cuh"

extern "C" __global__ void __launch_bounds__(PG_TILE_THREADS)
    pygpu_label_roots(PG_PARAMETER(pg_runs) runs, pg::u64 *memory, pg::i64 *count,
                      pg::i64 *count_for_host) {
    using namespace pg;
    constexpr u32 WORDS = PG_NUMBERED_WORDS;
    __shared__ u32 totals[TILE_WARPS];
    const Forest forest = forest_of(runs);
    const Progress<u32> progress{memory};
    const u32 tile = progress.claim(), first = (tile * PG_TILE_THREADS + threadIdx.x) * WORDS;
    u32 run_counts[WORDS], roots[WORDS] = {}, most = 0, own = 0;
#pragma unroll
    for (u32 i = 0; i < WORDS; i++) {
        run_counts[i] =
            __popc(run_starts(runs, first + i < forest.words ? runs.bits[first + i] : 0));
        most = run_counts[i] > most ? run_counts[i] : most;
    }
    for (u32 run = 0; run < most; run++) {
#pragma unroll
        for (u32 i = 0; i < WORDS; i++) {
            const u32 node = forest.node(first + i, run);
            const u32 is_root = run < run_counts[i] && forest.parent(node) == node;
            roots[i] |= is_root << run;
            own += is_root;
        }
    }
    const u32 running = warp_running_sum(own);
    if (lane_number() == 31)
        totals[threadIdx.x / 32] = running;
    __syncthreads();
    u32 total = 0, label = running - own;
#pragma unroll
    for (u32 warp = 0; warp < TILE_WARPS; warp++) {
        label += warp < threadIdx.x / 32 ? totals[warp] : 0;
        total += totals[warp];
    }
    progress.look_back<false>(
        0, tile, total, true, [](u32 a, u32 b) { return a + b; },
        [&](u32 earlier) { label += earlier; });
#pragma unroll
    for (u32 i = 0; i < WORDS; i++)
        for (u32 left = roots[i]; left; left &= left - 1)
            forest.parent(forest.node(first + i, __ffs(left) - 1)) = NUMBERED | ++label;
    if (tile + 1 == gridDim.x && threadIdx.x + 1 == PG_TILE_THREADS)
        *count = *count_for_host = label;
}
