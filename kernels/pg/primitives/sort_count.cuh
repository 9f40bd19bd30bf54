// The first step of the radix sort: how often each byte value occurs in each row's keys.
#pragma once
#include "pg/primitives/sort_keys.cuh"

// `counts` is zeroed, with shape (rows, bytes of a key, 256).
extern "C" __global__ void __launch_bounds__(512)
    pygpu_sort_count(const Bits *__restrict__ from, Count *counts, pg::i64 length,
                     pg::u32 blocks_per_row, pg::u32 descending) {
    using namespace pg;
    constexpr u32 BINS = sizeof(Bits) * 256, BATCH = 8;
    __shared__ u32 bins[BINS];
    for (u32 bin = threadIdx.x; bin < BINS; bin += 512)
        bins[bin] = 0;
    __syncthreads();
    const Order order(descending);
    const i64 row = blockIdx.x / blocks_per_row;
    from += row * length;
    for (i64 at = i64(blockIdx.x % blocks_per_row) * 512 * BATCH + threadIdx.x; at < length;
         at += i64(blocks_per_row) * 512 * BATCH) {
        const u32 left = length - at < 512 * BATCH ? u32(length - at) : 512 * BATCH;
        Bits batch[BATCH];
#pragma unroll
        for (u32 i = 0; i < BATCH; i++)
            batch[i] = i * 512 < left ? from[at + i * 512] : 0;
#pragma unroll
        for (u32 i = 0; i < BATCH; i++)
            if (i * 512 < left) {
                const Key key = order.key(batch[i]);
#pragma unroll
                for (u32 byte = 0; byte < sizeof(Bits); byte++)
                    atomicAdd(&bins[byte * 256 + u32(key >> 8 * byte) % 256], 1u);
            }
    }
    __syncthreads();
    for (u32 bin = threadIdx.x; bin < BINS; bin += 512)
        if (bins[bin])
            atomicAdd(&counts[row * BINS + bin], Count(bins[bin]));
}
