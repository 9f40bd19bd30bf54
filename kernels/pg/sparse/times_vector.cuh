// A CSR matrix times a vector. A block first puts its tile's terms in shared memory, for which all
// threads do the same work whatever the rows are, and then teams of threads add up the rows.
#pragma once
#include "pg/sparse/tile.cuh"

namespace pg {
// With a gap after each sweep of the banks, rows of 8, 16 or 32 entries start in different ones.
__host__ PG_DEVICE constexpr u32 padded(u32 entry) {
    return entry + PAD * (entry / (sizeof(Sum) > 4 ? 16 : 32));
}

// The sum of a range, in the first of the `team` adjacent threads that call this for it.
PG_DEVICE Sums add_up(const Sum *terms, u32 start, u32 end, u32 team) {
    Sums sum = Sums::zero();
#pragma unroll 4
    for (u32 entry = start + (threadIdx.x & (team - 1)); entry < end; entry += team)
        sum = sum + Sums{terms[padded(entry)]};
    return combine_in_warp(sum, add_sums, 1, team);
}
} // namespace pg

extern "C" __global__ void __launch_bounds__(PG_SPARSE_THREADS, MINB)
    pygpu_sparse_times_vector(PG_PARAMETER(pg_sparse_product) job) {
    using namespace pg;
    constexpr u32 WARP = PG_WARP_THREADS, LOADS = PG_SPARSE_LOADS;
    constexpr u32 PATIENCE = 24; // terms for each thread of a team; its warp takes a longer row
    alignas(PG_WORD_BYTES) __shared__ Word<sizeof(Sum)> term_words[padded(PG_SPARSE_TILE)];
    __shared__ u16 starts[PG_SPARSE_TILE + 2];
    Sum *terms = reinterpret_cast<Sum *>(term_words);
    const Element *elements = static_cast<const Element *>(job.x);
    const Tile tile(job, blockIdx.x, 0);
#if __CUDA_ARCH__ >= 900
    if (AHEAD && threadIdx.x == THREADS - 1 && blockIdx.x + AHEAD + 1 < gridDim.x) {
        const i64 a = job.cuts[blockIdx.x + AHEAD].entry & ~15ll,
                  b = job.cuts[blockIdx.x + AHEAD + 1].entry & ~15ll;
        if (b > a) {
            asm volatile("cp.async.bulk.prefetch.L2.global [%0], %1;" ::"l"(
                             u64((const Data *)job.data + a) & ~15ull),
                         "r"(u32((b - a) * sizeof(Data))));
            asm volatile("cp.async.bulk.prefetch.L2.global [%0], %1;" ::"l"(
                             u64((const Index *)job.pattern.indices + a) & ~15ull),
                         "r"(u32((b - a) * sizeof(Index))));
        }
    }
#endif

    const Index first_pointer = tile.pointer(threadIdx.x);
    if (tile.entries) { // threads past the end repeat the last, so that no load is behind a branch
        wrapping<Index> indices[LOADS];
        Data values[LOADS];
        Element factors[LOADS];
#pragma unroll
        for (u32 i = 0; i < LOADS; i++)
            indices[i] = tile.index(min(i * THREADS + threadIdx.x, tile.entries - 1));
#pragma unroll
        for (u32 i = 0; i < LOADS; i++)
            values[i] = tile.value(min(i * THREADS + threadIdx.x, tile.entries - 1));
#pragma unroll
        for (u32 i = 0; i < LOADS; i++)
            factors[i] = elements[indices[i]];
#pragma unroll
        for (u32 i = 0; i < LOADS; i++)
            terms[padded(i * THREADS + threadIdx.x)] = term(values[i], factors[i]);
    }
    tile.find_starts(starts, first_pointer);
    __syncthreads();

    const u32 rows = tile.rows + tile.ends_within_row;
    u32 team_bits = 0;
    while (1u << team_bits < WARP && rows << (team_bits + 1) <= THREADS)
        team_bits++;
    const u32 team = 1u << team_bits, lane = threadIdx.x % WARP;
    Sums dot = Sums::zero();
    const auto store = [&](u32 row, const Sums &sum) {
        tile.store(row, sum);
        if (job.dots) {
            const Sum x = as_sum<ELEMENT_IS_BOOL>(elements[tile.cut.row + row]);
            dot = dot + Sums{op::multiply(op::conjugate(x), sum.of[0])};
        }
    };
    for (u32 first = threadIdx.x - lane; first < rows << team_bits; first += THREADS) {
        const u32 row = (first + lane) >> team_bits;
        const u32 start = row < rows ? starts[row] : 0, end = row < rows ? starts[row + 1] : 0;
        const bool is_long = end > start + (PATIENCE << team_bits), leads = !(lane & (team - 1));
        const Sums sum = add_up(terms, start, is_long ? start : end, team);
        if (leads && row < rows && !is_long)
            store(row, sum);
        for (u32 left = __ballot_sync(~0u, leads && is_long); left; left &= left - 1) {
            const u32 long_row = (first + __ffs(left) - 1) >> team_bits;
            const Sums long_sum = add_up(terms, starts[long_row], starts[long_row + 1], WARP);
            if (lane == 0)
                store(long_row, long_sum);
        }
    }
    if (job.dots) {
        dot = combine<false>(dot, add_sums);
        if (threadIdx.x == 0)
            static_cast<Sum *>(job.dots)[blockIdx.x] = dot.of[0];
    }
    tile.finish(0, 1, term_words);
}
