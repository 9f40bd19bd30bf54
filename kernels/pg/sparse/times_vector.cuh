// A CSR matrix times a vector. A block first puts its tile's terms in shared memory, for which all
// threads do the same work whatever the rows are, and then teams of threads add up the rows.
//
// Instructions limit this almost as much as memory does. So the terms are not padded against bank
// conflicts, and later tiles are not prefetched: neither pays for itself.
#pragma once
#include "pg/sparse/tile.cuh"

namespace pg {
// The sum of a range, in each of the `team` adjacent threads that call this for it.
PG_DEVICE Sum add_up(const Sum *terms, u32 start, u32 end, u32 team) {
    constexpr u32 BATCH = 4;
    Sum sum = Sum(0);
#pragma unroll 1
    for (u32 entry = start + (threadIdx.x & (team - 1)); entry < end; entry += BATCH * team)
#pragma unroll
        for (u32 i = 0, at = entry; i < BATCH; i++, at += team)
            sum = add(sum, at < end ? terms[at] : Sum(0));
    return combine_in_warp(sum, add, 1, team);
}

// Stores the tile's rows, and returns this thread's part of the dot product if that is wanted.
PG_DEVICE Sum add_rows(const Tile &tile, const u16 *starts, const Sum *terms) {
    constexpr u32 PATIENCE = 24; // terms for each thread of a team; its warp takes a longer row
    const u32 rows = tile.rows + tile.ends_within_row, lane = threadIdx.x % WARP;
    // Teams are as large as lets the block take all rows at once, up to a warp.
    const u32 team_bits = u32(min(max(__clz(rows - 1) - __clz(THREADS - 1), 0), 5));
    const u32 team = 1u << team_bits;
    Sum dot = Sum(0);
#pragma unroll 1
    for (u32 first = threadIdx.x - lane; first < rows << team_bits; first += THREADS) {
        const u32 row = (first + lane) >> team_bits;
        const u32 start = starts[min(row, rows)], end = starts[min(row + 1, rows)];
        const bool is_long = end > start + (PATIENCE << team_bits);
        const bool leads = row < rows && !(lane & (team - 1));
        const Element own = tile.job.dots && leads ? tile.x()[tile.cut.row + row] : Element();
        Sum sum = add_up(terms, start, is_long ? 0 : end, team);
        for (u32 left = __ballot_sync(~0u, leads && is_long); left; left &= left - 1) {
            const u32 leader = __ffs(left) - 1, long_row = (first + leader) >> team_bits;
            const Sum whole = add_up(terms, starts[long_row], starts[long_row + 1], WARP);
            sum = lane == leader ? whole : sum;
        }
        if (leads) {
            tile.store(row, Sums{sum});
            dot = add(dot, op::multiply(op::conjugate(as_sum<ELEMENT_IS_BOOL>(own)), sum));
        }
    }
    return dot;
}

// As `combine` would, in far fewer instructions since the size of the block is known.
PG_DEVICE void store_total(Sum *to, Sum value) {
    __shared__ Words<Sum> of_warps[THREADS / WARP];
    value = combine_in_warp(value, add, 1, WARP);
    if (threadIdx.x % WARP == 0)
        of_warps[threadIdx.x / WARP] = Words<Sum>::of(value);
    __syncthreads();
    if (threadIdx.x == 0) {
#pragma unroll
        for (u32 warp = 1; warp < THREADS / WARP; warp++) {
            Sum part;
            of_warps[warp].copy_to(part);
            value = add(value, part);
        }
        *to = value;
    }
}

// The most blocks on a multiprocessor that leave a thread the registers for all of its loads.
constexpr u32 RESIDENT_BLOCKS = sizeof(Sum) > 8 ? 5 : sizeof(Index) > 4 ? 8 : 10;
} // namespace pg

extern "C" __global__ void __launch_bounds__(THREADS, pg::RESIDENT_BLOCKS)
    pygpu_sparse_times_vector(PG_PARAMETER(pg_sparse_product) job) {
    using namespace pg;
    alignas(PG_WORD_BYTES) __shared__ Word<sizeof(Sum)> words[PG_SPARSE_TILE];
    __shared__ u16 starts[PG_SPARSE_TILE + 2];
    Sum *terms = reinterpret_cast<Sum *>(words);
    const Tile tile(job, blockIdx.x, 0);
    const Index first_pointer = tile.pointer(threadIdx.x);
    Place places[LOADS];
    Data values[LOADS];
    Element factors[LOADS];
    tile.load_entries(places, values);
#pragma unroll
    for (u32 i = 0; i < LOADS; i++)
        factors[i] = tile.x()[places[i]];
#pragma unroll
    for (u32 i = 0; i < LOADS; i++)
        terms[i * THREADS + threadIdx.x] = term(values[i], factors[i]);
    tile.find_starts(starts, first_pointer);

    const Sum dot = add_rows(tile, starts, terms);
    if (job.dots)
        store_total(static_cast<Sum *>(job.dots) + blockIdx.x, dot);
    tile.finish(0, 1, words);
}
