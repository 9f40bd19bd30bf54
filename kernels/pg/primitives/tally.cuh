// Adds one, or a weight, to the bin of each element; those that have no bin are skipped.
//
// With EDGES, elements are values and the types are those of search.cuh; otherwise they are bin
// numbers. The text before it also defines WEIGHTED, Total, and LOCAL_BINS: if it is not zero, the
// bins fit in shared memory, where each block fills its own.
#pragma once
#include "pg/abi/tally.h"
#include "pg/primitives/search.cuh"

namespace pg {
struct Bins {
    const Entry *edges;
    i64 count;
    f32 first = 0, per_unit = 0;

    PG_DEVICE Bins(const Entry *edges, i64 count) : edges(edges), count(count) {
        if (EDGES) {
            first = cast<f32>(edges[0]);
            per_unit = count / (cast<f32>(edges[count]) - first);
        }
    }

    // Edges are usually evenly spaced, so a guess saves the search. The last bin is closed.
    PG_DEVICE i64 of(Query element) const {
        if (!EDGES)
            return cast<i64>(element);
        const auto x = comparable(element);
        const i64 guess = cast<i32>((cast<f32>(x) - first) * per_unit);
        if (u64(guess) < u64(count) && comparable(edges[guess]) <= x &&
            x < comparable(edges[guess + 1]))
            return guess;
        return x <= comparable(edges[count]) ? search(edges, count, x, true) - 1 : -1;
    }
};
} // namespace pg

extern "C" __global__ void __launch_bounds__(PG_TALLY_THREADS)
    pygpu_tally(const Query *__restrict__ elements, const Total *__restrict__ weights, pg::i64 size,
                const Entry *__restrict__ edges, pg::i64 count, Total *totals) {
    using namespace pg;
    typedef choose<WEIGHTED, Total, u32>::type Local;
    constexpr int THREADS = PG_TALLY_THREADS, BATCH = PG_TALLY_LOADS;
    __shared__ Local local[LOCAL_BINS ? LOCAL_BINS : 1];
    if (LOCAL_BINS) {
        for (u32 bin = threadIdx.x; bin < count; bin += THREADS)
            local[bin] = 0;
        __syncthreads();
    }
    const Bins bins(edges, count);
    for (i64 at = i64(blockIdx.x) * THREADS * BATCH + threadIdx.x; at < size;
         at += i64(gridDim.x) * THREADS * BATCH) {
        Query batch[BATCH];
        Local amounts[BATCH];
#pragma unroll
        for (int i = 0; i < BATCH; i++)
            if (at + i * THREADS < size) {
                batch[i] = elements[at + i * THREADS];
                amounts[i] = WEIGHTED ? weights[at + i * THREADS] : 1;
            }
#pragma unroll
        for (int i = 0; i < BATCH; i++) {
            const i64 bin = at + i * THREADS < size ? bins.of(batch[i]) : -1;
            if (u64(bin) < u64(count) && LOCAL_BINS)
                atomicAdd(&local[bin], amounts[i]);
            else if (u64(bin) < u64(count))
                atomicAdd(&totals[bin], Total(amounts[i]));
        }
    }
    if (LOCAL_BINS) {
        __syncthreads();
        for (u32 bin = threadIdx.x; bin < count; bin += THREADS)
            if (local[bin] != 0)
                atomicAdd(&totals[bin], Total(local[bin]));
    }
}
