// Adds what its threads see of a pattern, which may be malformed in any way, to the findings of
// abi/sparse.h. The text before it defines Index.
#pragma once
#include "pg/abi/sparse.h"
#include "pg/combine.cuh"

extern "C" __global__ void __launch_bounds__(PG_BLOCK_THREADS)
    pygpu_sparse_survey(PG_PARAMETER(pg_pattern) pattern, pg::u64 *findings) {
    using namespace pg;
    const Index *indptr = (const Index *)pattern.indptr, *indices = (const Index *)pattern.indices;
    const i64 thread = i64(blockIdx.x) * blockDim.x + threadIdx.x,
              step = i64(gridDim.x) * blockDim.x;
    const i64 last = indptr[pattern.rows], end = last < pattern.entries ? last : pattern.entries;
    struct Seen {
        u64 highest, falling_pointers, falling, repeated;
    } seen = {};
    // Every index is compared with the one before it, and then those that start a row are taken
    // back. So no thread need know which row an entry is in.
#pragma unroll 4
    for (i64 at = thread; at < end; at += step) {
        const Index index = indices[at], before = indices[at - (at > 0)];
        seen.highest = u64(i64(index)) > seen.highest ? u64(i64(index)) : seen.highest;
        seen.falling += index < before;
        seen.repeated += at > 0 && index == before;
    }
    for (i64 row = thread; row < pattern.rows; row += step) {
        const i64 start = indptr[row], next = indptr[row + 1];
        seen.falling_pointers += next < start;
        if (0 < start && start < next && start < end) {
            seen.falling -= indices[start] < indices[start - 1];
            seen.repeated -= indices[start] == indices[start - 1];
        }
    }
    seen = combine<false>(seen, [](Seen a, Seen b) {
        return Seen{a.highest > b.highest ? a.highest : b.highest,
                    a.falling_pointers + b.falling_pointers, a.falling + b.falling,
                    a.repeated + b.repeated};
    });
    if (threadIdx.x == 0) {
        atomicMax(findings + PG_HIGHEST_INDEX, seen.highest);
        atomicAdd(findings + PG_FALLING_POINTERS, seen.falling_pointers);
        atomicAdd(findings + PG_FALLING_INDICES, seen.falling);
        atomicAdd(findings + PG_REPEATED_INDICES, seen.repeated);
    }
    if (thread == 0) {
        findings[PG_FIRST_POINTER] = u64(i64(indptr[0]));
        findings[PG_LAST_POINTER] = u64(last);
    }
}
