// How a tile, the stretch of elements that one block takes, learns the total of all tiles before it
// within one pass over the data. Here and in the kernels that use this, a lane is a thread of a
// warp.
//
// Totals are published in a tree with 32 children to a node: for each tile, for each 32 tiles, and
// so on. A tile's prefix is the sum of its earlier siblings on every level, and each warp fetches
// one level. So tile 70 = 2 * 32 + 6 adds tiles 64 to 69 and the first two groups of 32. No tile
// waits for another's prefix, so there is no serial chain, and the order of the sum is fixed, so
// floats give the same bits in every run.
#pragma once
#include "pg/abi/scan.h"
#include "pg/combine.cuh"

namespace pg {
constexpr int TILE_WARPS = PG_TILE_THREADS / 32;

// Tiles are numbered in the order in which blocks start, so a block only waits for running ones.
PG_DEVICE u32 claim_tile(u32 *tiles_claimed) {
    __shared__ u32 claimed;
    if (gridDim.x == 1)
        return 0;
    if (threadIdx.x == 0)
        claimed = atomicAdd(tiles_claimed, 1u);
    __syncthreads();
    return claimed;
}

// A tile holds its registers while it waits for the slowest load of all tiles before it, and memory
// idles. So each asks for the elements of one that starts a little later, which finds them in L2.
template <class T>
PG_DEVICE void prefetch_later_tile(const T *array, i64 start, u32 tile, i64 size) {
#if __CUDA_ARCH__ >= 900
    constexpr i64 TILES_AHEAD = 192;
    const i64 later = start + TILES_AHEAD * tile;
    if (threadIdx.x == 0 && later + tile <= size)
        asm volatile(
            "cp.async.bulk.prefetch.L2.global [%0], %1;" ::"l"(u64(array + later) & ~15ull),
            "r"(u32(tile * sizeof(T))));
#endif
}

// Lanes are numbered anew in each group of `width`.
template <class T> PG_DEVICE T from_lane(T value, u32 lane, u32 width = 32) {
    Words<T> words = Words<T>::of(value);
#pragma unroll
    for (u32 &part : words.parts)
        part = __shfl_sync(~0u, part, lane % width, width);
    words.copy_to(value);
    return value;
}

PG_DEVICE u32 lane_number() { return threadIdx.x % 32; }

template <class T> PG_DEVICE T warp_running_sum(T value) {
#pragma unroll
    for (u32 distance = 1; distance < 32; distance *= 2) {
        const T earlier = __shfl_up_sync(~0u, value, distance);
        value += lane_number() >= distance ? earlier : 0;
    }
    return value;
}

// The totals that tiles have published so far, laid out as abi/scan.h says.
template <class T> struct Progress {
    u64 *memory;

    PG_DEVICE u32 claim() const { return claim_tile(reinterpret_cast<u32 *>(memory)); }

    PG_DEVICE volatile u64 *node(u32 level, u32 number) const {
        u64 start = 0;
        for (u32 below = 0; below < level; below++)
            start += gridDim.x >> 5 * below;
        return memory + PG_PROGRESS_TREE_START + (start + number) * Words<T>::COUNT;
    }

    // Each 32 bits travel with their own flag in one word, which saves the fences.
    PG_DEVICE void publish(u32 level, u32 tile, const T &total) const {
        volatile u64 *to = node(level, tile >> 5 * level);
        const Words<T> words = Words<T>::of(total);
#pragma unroll
        for (int i = 0; i < Words<T>::COUNT; i++)
            to[i] = 1ull << 32 | words.parts[i];
    }

    PG_DEVICE void await(u32 level, u32 number, T &total) const {
        const volatile u64 *from = node(level, number);
        Words<T> words;
        for (u32 ready = 0; !ready;) {
            ready = 1;
#pragma unroll
            for (int i = 0; i < Words<T>::COUNT; i++) {
                const u64 word = from[i];
                words.parts[i] = u32(word);
                ready &= u32(word >> 32);
            }
        }
        words.copy_to(total);
    }

    // The total of the first `count` lanes' values. A monotonic sum of floats goes one by one, so
    // that it is exactly the sum of one lane fewer plus the last value.
    template <bool monotonic, class Join>
    static PG_DEVICE T join_lanes(T value, u32 count, Join join) {
        if constexpr (monotonic) {
            // Through shared memory: 30 shuffles would hold up every later tile, by 10% in all.
            __shared__ __align__(16) T parts[TILE_WARPS][32];
            T(&own)[32] = parts[threadIdx.x / 32];
            own[lane_number()] = lane_number() < count ? value : T(-0.0);
            __syncwarp();
            T sum = own[0];
#pragma unroll
            for (u32 lane = 1; lane < 31; lane++)
                sum = join(sum, own[lane]);
            return sum;
        } else {
            const u32 lane = lane_number();
#pragma unroll
            for (u32 distance = 1; distance < 32; distance *= 2) {
                const T earlier = from_lane(value, lane - distance);
                if (lane >= distance && lane < count)
                    value = join(earlier, value);
            }
            return from_lane(value, count - 1);
        }
    }

    // Gives `take` the totals of a few stretches that make up tiles first..tile-1, nearest first.
    // `total` is this tile's, needed in warp 0; it `continues` them unless a new row starts within
    // the tile. All PG_TILE_THREADS threads call it. For `monotonic`, see scan.cuh.
    template <bool monotonic, class Join, class Take>
    PG_DEVICE void look_back(u32 first, u32 tile, T total, bool continues, Join join,
                             Take take) const {
        constexpr u32 LEVELS = 7; // enough for 2**32 tiles
        __shared__ Words<T> sums[LEVELS];
        if (gridDim.x == 1)
            return;
        const bool has_successor = tile + 1 < gridDim.x;
        const auto siblings = [&](u32 level) {
            const u32 own = tile >> 5 * level, reach = own - (first >> 5 * level);
            return reach < own % 32 ? reach : own % 32;
        };
        const u32 level = threadIdx.x / 32, lane = lane_number();
        if (threadIdx.x == 0 && has_successor)
            publish(0, tile, total);
        const u32 count = level < LEVELS ? siblings(level) : 0;
        T sum = total;
        if (count) {
            if (lane < count)
                await(level, (tile >> 5 * level) - count + lane, sum);
            sum = join_lanes<monotonic>(sum, count, join);
            if (lane == 0)
                sums[level] = Words<T>::of(sum);
        }
        // Before the barrier, or each group of 32 would have to wait for the one before it.
        const bool closes_group = threadIdx.x == 0 && has_successor && tile % 32 == 31;
        if (closes_group)
            publish(1, tile, count && continues ? join(sum, total) : total);
        __syncthreads();
#pragma unroll 1
        for (u32 up = 0; up < LEVELS && tile >> 5 * up; up++) {
            if (siblings(up)) {
                sums[up].copy_to(sum);
                if (closes_group && continues)
                    total = join(sum, total);
                take(sum);
            }
            if (closes_group && up > 0 && (tile + 1) % (32ull << 5 * up) == 0)
                publish(up + 1, tile, total);
        }
    }
};
} // namespace pg
