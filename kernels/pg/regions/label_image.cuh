// Writes each element's label. A thread finds the labels of one word's runs, and its warp then
// stores its 32 words one after another. The text before it defines Label.
#pragma once
#include "pg/regions/forest.cuh"

extern "C" __global__ void __launch_bounds__(PG_BLOCK_THREADS)
    pygpu_label_image(PG_PARAMETER(pg_runs) runs, Label *__restrict__ out) {
    using namespace pg;
    struct alignas(16) Stretch {
        u32 bits, starts, offset, length;
    };
    __shared__ Stretch stretches[PG_BLOCK_THREADS];
    __shared__ u32 labels[PG_BLOCK_THREADS][32 + 1];
    const Forest forest = forest_of(runs);
    const u32 thread = threadIdx.x, lane = thread % 32,
              word = blockIdx.x * PG_BLOCK_THREADS + thread;
    const i64 x = 32 * i64(word % runs.row_words), start = word / runs.row_words * runs.width + x;
    const i64 warps_start = __shfl_sync(~0u, start, 0);
    const u32 length = word >= forest.words ? 0 : runs.width - x < 32 ? u32(runs.width - x) : 32;
    const u32 bits = length ? runs.bits[word] : 0, starts = run_starts(runs, bits);
    stretches[thread] = {bits, starts, u32(start - warps_start), length};
    // Most runs are within two steps of a label. Taking those in turns lets their loads overlap.
    const u32 count = __popc(starts);
    for (u32 first = 0; first < count; first += 4) {
        u32 found[4];
#pragma unroll
        for (u32 i = 0; i < 4; i++)
            found[i] = first + i < count ? forest.parent(forest.node(word, first + i)) : NUMBERED;
#pragma unroll
        for (u32 i = 0; i < 4; i++)
            found[i] = found[i] < NUMBERED ? forest.parent(found[i]) : found[i];
#pragma unroll
        for (u32 i = 0; i < 4; i++)
            labels[thread][first + i] =
                (found[i] < NUMBERED ? forest.find(forest.node(word, first + i)) : found[i]) -
                NUMBERED;
    }
    __syncwarp();
    out += warps_start + lane;
#pragma unroll 8
    for (u32 i = 0; i < 32; i++) {
        const u32 owner = thread - lane + i;
        const Stretch stretch = stretches[owner];
        const u32 label =
            stretch.bits >> lane & 1 ? labels[owner][run_of(stretch.starts, lane)] : 0;
        if (lane < stretch.length)
            out[stretch.offset] = cast<Label>(label);
    }
}
