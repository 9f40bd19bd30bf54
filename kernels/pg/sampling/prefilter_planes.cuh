// The spline prefilter along two axes in one pass. A block takes a tile of RUN rows in one channel.
// Each thread filters a column of the tile or of its halo, and then a part of a row.
// Unless FILTERS_COLUMNS, it only copies the column, so that rows alone are read in whole sectors.
#pragma once
#include "pg/sampling/prefilter.cuh"

extern "C" __global__ void __launch_bounds__(PG_BLOCK_THREADS, RESIDENT_BLOCKS)
    pygpu_prefilter(PG_PARAMETER(pg_prefilter_task) task) {
    constexpr int TILE_WIDTH = RUN_ACROSS * (PG_BLOCK_THREADS / RUN);
    __shared__ Real tile[RUN][PG_BLOCK_THREADS + 1]; // an odd pitch spreads a column over the banks
    const Index channels = task.inner, length = task.length, width = task.width;
    const Index rows = length + 2 * FILTERS_COLUMNS * task.padding,
                columns = width + 2 * task.padding;
    const u32 across = (columns + TILE_WIDTH - 1) / TILE_WIDTH, down = (rows + RUN - 1) / RUN;
    const u32 channel = blockIdx.x % u32(channels), place = blockIdx.x / u32(channels);
    const Index left = Index(place % across) * TILE_WIDTH, top = Index(place / across % down) * RUN;
    const Index plane = place / across / down;
    const int thread = threadIdx.x,
              used = columns - left < TILE_WIDTH ? columns - left : TILE_WIDTH;

    Real column[RUN] = {};
    if (thread < used + 2 * HALO) {
        bool is_fill;
        const Index x = Walk(task, width, left - HALO + thread).next(is_fill);
        const Real fill = channel & 1 ? task.fill[1] : task.fill[0];
        const Stored *__restrict__ in = static_cast<const Stored *>(task.in) +
                                        (plane * length * width + x) * channels + channel;
        if constexpr (FILTERS_COLUMNS) {
            filter_from_memory(task, in, width * channels, top, fill, column);
        } else {
#pragma unroll
            for (int k = 0; k < RUN; k++)
                column[k] = Real(In(in[min(top + k, length - 1) * width * channels]));
        }
        if (is_fill) {
#pragma unroll
            for (int k = 0; k < RUN; k++)
                column[k] = fill;
        }
    }
#pragma unroll
    for (int k = 0; k < RUN; k++)
        tile[k][thread] = column[k];
    __syncthreads();

    Real *const part = &tile[thread % RUN][thread / RUN * RUN_ACROSS], results[RUN_ACROSS];
    const Real *sample = part;
    filter_run([&] { return *sample++; }, results);
    __syncthreads();
#pragma unroll
    for (int k = 0; k < RUN_ACROSS; k++)
        part[k] = results[k];
    __syncthreads();

    if (thread >= used)
        return;
    Real *out = static_cast<Real *>(task.out) +
                ((plane * rows + top) * columns + left + thread) * channels + channel;
#pragma unroll
    for (int k = 0; k < RUN; k++)
        if (top + k < rows)
            out[k * columns * channels] = tile[k][thread];
}
