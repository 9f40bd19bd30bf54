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

// Merges the values of each row of the block's threads, or with `along_y` of each column, and gives
// the result to all of that row or column: first by shuffles within a warp, then through shared
// memory. All threads of the block must call it; along y there are at most PG_BLOCK_THREADS.
template <bool along_y, class T, class Merge> PG_DEVICE T combine(T value, Merge merge) {
    const u32 thread = threadIdx.y * blockDim.x + threadIdx.x;
    const u32 spacing = along_y ? blockDim.x : 1,
              span = along_y ? blockDim.x * blockDim.y : blockDim.x;
    T other = value;
#pragma unroll 1
    for (u32 distance = spacing; distance < span && distance < 32; distance *= 2) {
        Words<T> words = Words<T>::of(value);
#pragma unroll
        for (u32 &part : words.parts)
            part = __shfl_xor_sync(~0u, part, distance);
        words.copy_to(other);
        // Both partners put the lower thread first, so they agree to the last bit.
        const bool upper = thread & distance;
        value = merge(upper ? other : value, upper ? value : other);
    }
    const u32 apart = spacing > 32 ? spacing : 32; // threads this far apart still differ
    if (span <= apart)
        return value;
    __shared__ Words<T> slots[along_y ? PG_BLOCK_THREADS : PG_MAX_BLOCK_THREADS / 32];
    __syncthreads(); // an earlier call may still be reading
    if (along_y || thread % 32 == 0)
        slots[along_y ? thread : thread / 32] = Words<T>::of(value);
    __syncthreads();
    const u32 first = along_y ? threadIdx.x : threadIdx.y * (span / 32);
    if ((along_y ? threadIdx.y : threadIdx.x) == 0) { // a merge may be dear, as a variance's is
#pragma unroll 1
        for (u32 i = 1; i < span / apart; i++) {
            slots[first + i * (along_y ? apart : 1)].copy_to(other);
            value = merge(value, other);
        }
        slots[first] = Words<T>::of(value);
    }
    __syncthreads();
    slots[first].copy_to(value);
    return value;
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
