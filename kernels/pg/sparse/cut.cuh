// Cuts a pattern into tiles, with a thread for each cut.
#pragma once
#include "pg/sparse/rows.cuh"

extern "C" __global__ void __launch_bounds__(PG_BLOCK_THREADS)
    pygpu_sparse_cut(PG_PARAMETER(pg_pattern) pattern, pg_cut *cuts, pg::i64 count) {
    using namespace pg;
    const i64 tile = i64(blockIdx.x) * blockDim.x + threadIdx.x, step = tile * PG_SPARSE_SPACING;
    if (tile >= count)
        return;
    const i64 row = bisect(i64(0), pattern.rows, [&](i64 earlier) {
        return start_of_row(pattern, earlier + 1) + earlier < step;
    });
    pg_cut cut = {row, start_of_row(pattern, row)};
    const i64 first_step = cut.entry + row;
    const i64 length = row < pattern.rows ? start_of_row(pattern, row + 1) - cut.entry : 0;
    if (length > PG_SPARSE_SHORT_ROW && first_step < step) {
        cut.entry = clamped(step - row, 0, pattern.entries);
        cut.first_tile = u32(first_step / PG_SPARSE_SPACING);
        cut.last_tile = u32((first_step + length) / PG_SPARSE_SPACING);
    }
    cuts[tile] = cut;
}
