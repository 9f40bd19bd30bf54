// Finds elements in a pattern whose rows are sorted. Each gets the number of its entry, or if it
// has none, the complement of the number of entries before it.
#pragma once
#include "pg/sparse/rows.cuh"

extern "C" __global__ void __launch_bounds__(PG_BLOCK_THREADS)
    pygpu_sparse_locate(PG_PARAMETER(pg_pattern) pattern, const Index *__restrict__ rows,
                        const Index *__restrict__ columns, Index *__restrict__ out, pg::i64 size) {
    using namespace pg;
    const i64 at = i64(blockIdx.x) * blockDim.x + threadIdx.x;
    if (at >= size)
        return;
    const Index *indices = (const Index *)pattern.indices, column = columns[at];
    const i64 row = clamped(rows[at], 0, pattern.rows - 1);
    const Index end = Index(start_of_row(pattern, row + 1));
    const Index place = bisect(Index(start_of_row(pattern, row)), end,
                               [&](Index entry) { return indices[entry] < column; });
    out[at] = place < end && indices[place] == column ? place : ~place;
}
