// Keeps the elements whose mask byte is not zero, in order and in a single pass.
// The text before it defines the type Item, ROUNDS, the elements for each thread, POSITIONS:
// whether to keep their indices instead, and EXPANDS: whether to store to them instead.
#pragma once
#include "pg/lanes.cuh"
#include "pg/primitives/lookback.cuh"

namespace pg {
struct Position { // as large as any Item
    i64 index, unused;
};

// One bit for each of ROUNDS mask bytes.
PG_DEVICE u32 mask_bits(const u8 *mask, i64 start, i64 size) {
    u32 bits = 0;
    if (start + ROUNDS <= size && u64(mask) % 16 == 0) {
        u32 words[ROUNDS / 4];
        load_packed(words, mask + start);
#pragma unroll
        for (int i = 0; i < ROUNDS / 4; i++)
            bits |= nonzero_bytes(words[i]) << 4 * i;
    } else {
        for (int i = 0; i < ROUNDS && start + i < size; i++)
            bits |= u32(mask[start + i] != 0) << i;
    }
    return bits;
}
} // namespace pg

// A thread reads adjacent mask bytes, but moves every 32nd element, so both are coalesced.
extern "C" __global__ void __launch_bounds__(PG_TILE_THREADS, 4)
    pygpu_compact(const pg::u8 *mask, const Item *__restrict__ from, Item *__restrict__ to,
                  pg::i64 size, pg::i64 capacity, pg::u64 *memory) {
    using namespace pg;
    __shared__ u32 totals[TILE_WARPS], bits_of[PG_TILE_THREADS];
    const Progress<i64> progress{memory};
    const u32 tile = progress.claim(), warp = threadIdx.x / 32, lane = lane_number();
    const i64 start = (i64(tile) * TILE_WARPS + warp) * 32 * ROUNDS;
    const u32 bits = mask_bits(mask, start + lane * ROUNDS, size);
    prefetch_later_tile(mask, start, PG_TILE_THREADS * ROUNDS, size);
    const u32 running = warp_running_sum<u32>(__popc(bits));
    bits_of[threadIdx.x] = bits;
    if (lane == 31)
        totals[warp] = running;
    __syncthreads();

    const auto votes = [&](int round) {
        u32 all = 0;
#pragma unroll
        for (int i = 0; i < 32 / ROUNDS; i++)
            all |= bits_of[warp * 32 + round * (32 / ROUNDS) + i] << i * ROUNDS;
        return all;
    };
    Item items[ROUNDS]; // on their way while the tile looks back
    if constexpr (!POSITIONS && !EXPANDS) {
#pragma unroll
        for (int round = 0; round < ROUNDS; round++)
            if (votes(round) >> lane & 1)
                items[round] = from[start + round * 32 + lane];
    }
    u32 total = 0, before = 0;
#pragma unroll
    for (u32 other = 0; other < TILE_WARPS; other++) {
        before = other == warp ? total : before;
        total += totals[other];
    }
    if (!POSITIONS && !EXPANDS &&
        8 * total > PG_TILE_THREADS * ROUNDS) // a sparse mask leaves most of them unread
        prefetch_later_tile(from, start, PG_TILE_THREADS * ROUNDS, size);
    i64 prefix = 0;
    progress.look_back<false>(
        0, tile, total, true, [](i64 a, i64 b) { return a + b; },
        [&](i64 earlier) { prefix += earlier; });
    if (prefix + total > capacity) // someone changed the mask after it was counted
        return;
    if (EXPANDS)
        from += prefix;
    else
        to += prefix;
#pragma unroll
    for (int round = 0; round < ROUNDS; round++) {
        const u32 all = votes(round);
        const u32 rank = before + __popc(all & ((1u << lane) - 1));
        const i64 at = start + round * 32 + lane;
        if (EXPANDS && all >> lane & 1)
            to[at] = from[rank];
        else if (all >> lane & 1)
            to[rank] = POSITIONS ? bit_cast<Item>(Position{at}) : items[round];
        before += __popc(all);
    }
}
