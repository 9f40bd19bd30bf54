// Packs the mask, and joins the runs of each tile in shared memory. A thread has one word.
#pragma once
#include "pg/primitives/packed_bits.cuh"
#include "pg/regions/forest.cuh"

namespace pg {
struct Tile {
    Forest forest;
    const u32 *words;
    u32 top, left, width_bits;

    PG_DEVICE u32 number(u32 row, u32 column) const {
        return (row - top) << width_bits | (column - left);
    }
    PG_DEVICE u32 bits(u32 row, u32 column) const {
        return row >= top && !((column - left) >> width_bits) ? words[number(row, column)] : 0;
    }
    PG_DEVICE bool is_due(u32 row, u32) const { return row >= top; }
};
} // namespace pg

// It also clears the `progress` of the scan in label_roots.cuh.
extern "C" __global__ void __launch_bounds__(PG_BLOCK_THREADS)
    pygpu_label_tiles(const pg::u8 *__restrict__ mask, PG_PARAMETER(pg_runs) runs,
                      PG_PARAMETER(pg_row_links) links, pg::u64 *progress, pg::u32 progress_words) {
    using namespace pg;
    __shared__ u32 words[PG_BLOCK_THREADS], parents[32 * PG_BLOCK_THREADS];
    const u32 thread = threadIdx.x, tile_width = 1 << runs.tile_bits;
    const u32 across = (runs.row_words + tile_width - 1) >> runs.tile_bits;
    const Tile tile{{parents, PG_BLOCK_THREADS, runs.run_bits},
                    words,
                    blockIdx.x / across * (PG_BLOCK_THREADS >> runs.tile_bits),
                    blockIdx.x % across * tile_width,
                    runs.tile_bits};
    const auto row_of = [&](u32 number) { return tile.top + (number >> runs.tile_bits); };
    const auto column_of = [&](u32 number) { return tile.left + (number & (tile_width - 1)); };
    const u32 row = row_of(thread), column = column_of(thread);
    const u32 word = row * runs.row_words + column;
    if (const u32 at = blockIdx.x * PG_BLOCK_THREADS + thread; at < progress_words)
        progress[at] = 0;

    u32 bits = 0;
    if (row < runs.rows && column < runs.row_words) {
        const i64 x = 32 * i64(column), left = runs.width - x;
        bits = packed_bits(mask, runs.rows * runs.width, row * runs.width + x,
                           left < 32 ? u32(left) : 32);
        runs.bits[word] = bits;
    }
    words[thread] = bits;
    const u32 first = tile.forest.node(thread, 0), count = __popc(run_starts(runs, bits));
    for (u32 run = 0; run < count; run++)
        tile.forest.parent(first + run) = first + run;
    __syncthreads();
    join_earlier_runs(runs, links, tile, row, column);
    __syncthreads();

    const Forest whole = forest_of(runs);
    for (u32 run = 0; run < count; run++) {
        const u32 root = tile.forest.find(first + run), owner = root >> runs.run_bits;
        whole.parent(whole.node(word, run)) = whole.node(
            row_of(owner) * runs.row_words + column_of(owner), root - (owner << runs.run_bits));
    }
}
