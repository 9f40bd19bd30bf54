// Merging the partial results of threads and of blocks, in an order that the geometry fixes.
// Block sizes are powers of two and at least a warp.
#pragma once
#include "pg/abi/common.h"
#include "pg/abi/workspace.h"
#include "pg/types.cuh"

namespace pg {
// Any type as plain words, for shuffles, shared memory and reads that bypass the cache.
template <class T> struct Words {
    static constexpr int COUNT = (sizeof(T) + 3) / 4;
    u32 parts[COUNT];

    static PG_DEVICE Words of(const T &value) {
        Words words = {};
        memcpy(&words, &value, sizeof value);
        return words;
    }
    PG_DEVICE void copy_to(T &value) const { memcpy((void *)&value, parts, sizeof value); }
};

// The value of the warp's thread whose number differs from this one's in these bits.
template <class T> PG_DEVICE T from_partner(T value, u32 bits) {
    Words<T> words = Words<T>::of(value);
#pragma unroll
    for (u32 &part : words.parts)
        part = __shfl_xor_sync(~0u, part, bits);
    words.copy_to(value);
    return value;
}

// Among each `span` threads of a warp, merges the values of those that are `spacing` apart, as a
// tree. Only the first of them always has the lower thread on the left, and so has the result.
template <class T, class Merge>
PG_DEVICE T combine_in_warp(T value, Merge merge, u32 spacing, u32 span) {
#pragma unroll 1
    for (u32 distance = spacing; distance < span; distance *= 2)
        value = merge(value, from_partner(value, distance));
    return value;
}

// Merges the values of each row of the block's threads, or with `along_y` of each column: first by
// shuffles within a warp, then through shared memory. The result goes to the first thread of that
// row or column, or with `to_all` to each. All threads of the block must call it; along y there
// are at most PG_BLOCK_THREADS.
template <bool along_y, bool to_all = false, class T, class Merge>
PG_DEVICE T combine(T value, Merge merge) {
    constexpr u32 WARP = PG_WARP_THREADS;
    const u32 thread = threadIdx.y * blockDim.x + threadIdx.x;
    const u32 spacing = along_y ? blockDim.x : 1,
              span = along_y ? blockDim.x * blockDim.y : blockDim.x;
    value = combine_in_warp(value, merge, spacing, span < WARP ? span : WARP);
    const u32 apart = spacing > WARP ? spacing : WARP; // threads this far apart still differ
    if (span > apart) {
        __shared__ Words<T> slots[along_y ? PG_BLOCK_THREADS : PG_MAX_BLOCK_THREADS / WARP];
        __syncthreads(); // an earlier call may still be reading
        if (along_y || thread % WARP == 0)
            slots[along_y ? thread : thread / WARP] = Words<T>::of(value);
        __syncthreads();
        if constexpr (along_y) { // a column has at most eight, and each thread walks its own
            if (to_all || threadIdx.y == 0) {
                T other = value;
                slots[threadIdx.x].copy_to(value);
#pragma unroll 1
                for (u32 slot = threadIdx.x + apart; slot < span; slot += apart) {
                    slots[slot].copy_to(other);
                    value = merge(value, other);
                }
            }
            return value;
        } else if (to_all || threadIdx.x < WARP) { // a thread for each warp of the row
            const u32 warps = span / WARP;
            slots[threadIdx.y * warps + (thread & (warps - 1))].copy_to(value);
            value = combine_in_warp(value, merge, 1, warps);
        }
    }
    return to_all ? from_partner(value, thread & (span - spacing) % WARP) : value;
}

// The blocks of one reduction meet in the workspace. Each publishes its partial result in a slot of
// its own, and the last to arrive collects them all.
template <class T> PG_DEVICE void publish(char *partials, u32 slot, const T &value) {
    reinterpret_cast<Words<T> *>(partials)[slot] = Words<T>::of(value);
}

// Reads what another block published; this multiprocessor's cache may not have seen it.
template <class T> PG_DEVICE void collect(const char *partials, u32 slot, T &value) {
    Words<T> words;
#pragma unroll
    for (int i = 0; i < Words<T>::COUNT; i++)
        words.parts[i] = __ldcg(&reinterpret_cast<const Words<T> *>(partials)[slot].parts[i]);
    words.copy_to(value);
}

// True in the last of `blocks` blocks to arrive, which then sees all that they published.
// It leaves the counter at zero for the next kernel.
PG_DEVICE bool arrives_last(char *workspace, u32 counter, u32 blocks) {
    __threadfence();
    __syncthreads();
    bool last = false;
    if (threadIdx.x == 0 && threadIdx.y == 0) {
        last = atomicInc(reinterpret_cast<u32 *>(workspace) + counter, blocks - 1) == blocks - 1;
        __threadfence();
    }
    return __syncthreads_or(last);
}
} // namespace pg
