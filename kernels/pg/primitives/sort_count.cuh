// The first step of the radix sort: how often each byte value occurs in each row's keys.
#pragma once
#include "pg/primitives/sort_keys.cuh"

// `counts` is zeroed, with shape (rows, bytes of a key, PG_SORT_DIGITS).
extern "C" __global__ void __launch_bounds__(PG_SORT_COUNT_THREADS)
    pygpu_sort_count(const Bits *__restrict__ from, Count *counts, pg::i64 length,
                     pg::u32 blocks_per_row, pg::u32 descending) {
    using namespace pg;
    constexpr u32 BINS = sizeof(Bits) * PG_SORT_DIGITS, BATCH = PG_SORT_COUNT_LOADS;
    constexpr int THREADS = PG_SORT_COUNT_THREADS;
    __shared__ u32 bins[BINS];
    for (u32 bin = threadIdx.x; bin < BINS; bin += THREADS)
        bins[bin] = 0;
    __syncthreads();
    const Order order(descending);
    const i64 row = blockIdx.x / blocks_per_row;
    from += row * length;
    for (i64 at = i64(blockIdx.x % blocks_per_row) * THREADS * BATCH + threadIdx.x; at < length;
         at += i64(blocks_per_row) * THREADS * BATCH) {
        const u32 left = length - at < THREADS * BATCH ? u32(length - at) : THREADS * BATCH;
        Bits batch[BATCH];
#pragma unroll
        for (u32 i = 0; i < BATCH; i++)
            batch[i] = i * THREADS < left ? from[at + i * THREADS] : 0;
#pragma unroll
        for (u32 i = 0; i < BATCH; i++)
            if (i * THREADS < left) {
                const Key key = order.key(batch[i]);
#pragma unroll
                for (u32 byte = 0; byte < sizeof(Bits); byte++)
                    atomicAdd(&bins[byte * PG_SORT_DIGITS + u32(key >> 8 * byte) % PG_SORT_DIGITS],
                              1u);
            }
    }
    __syncthreads();
    for (u32 bin = threadIdx.x; bin < BINS; bin += THREADS)
        if (bins[bin])
            atomicAdd(&counts[row * BINS + bin], Count(bins[bin]));
}
