// Cuts an array's sort keys into planes. After the last line comes one word of the fill.
// The text before it defines Element, Bits and Count. src/engine/ranks/ranks.h defines the terms.
#pragma once

#include "pg/boundary.cuh"

#include "pg/ranks/plane_layout.cuh"

namespace pg {
// Bit i of lane j's word becomes bit j of lane i's, by swapping ever smaller blocks of that square.
PG_DEVICE u32 transposed(u32 word, u32 lane) {
    u32 lows = 0xffff;
#pragma unroll
    for (u32 side = 16; side; side /= 2, lows ^= lows << side) {
        const u32 other = __shfl_xor_sync(~0u, word, side);
        word = lane & side ? (word & ~lows) | (other >> side & lows)
                           : (word & lows) | (other << side & ~lows);
    }
    return word;
}

PG_DEVICE Bits extended_element(const pg_planes_call &call, Count position) {
    const Count line = position / Count(call.pitch), step = call.step;
    const Count along = position - line * Count(call.pitch) - call.before;
    const Count within = position_within<Count>(pg_boundary(call.rule), along, call.length);
    if (line >= Count(call.lines) || within < 0)
        return call.rule == PG_CONSTANT ? Bits(call.fill) : first_element(call);
    const Count outer = step == 1 ? line : line / step;
    return static_cast<const Bits *>(
        call.from)[(outer * Count(call.length) + within) * step + (line - outer * step)];
}
} // namespace pg

extern "C" __global__ void __launch_bounds__(PG_BLOCK_THREADS)
    pygpu_rank_slice(PG_PARAMETER(pg_planes_call) call) {
    using namespace pg;
    constexpr u32 WARP = PG_WARP_THREADS, PLANES = 8 * sizeof(Bits);
    const u32 lane = threadIdx.x % WARP;
    const Count first = (Count(blockIdx.x) * blockDim.x + threadIdx.x) / WARP * PG_SLICED_WORDS;
    if (first >= call.plane_words)
        return;
    Key keys[PG_SLICED_WORDS];
#pragma unroll
    for (int i = 0; i < PG_SLICED_WORDS; i++)
        keys[i] = Order(false).key(extended_element(call, (first + i) * WARP + lane));
    const Key reference = Order(false).key(first_element(call));
#pragma unroll
    for (u32 lowest = 0; lowest < PLANES; lowest += WARP) {
        const u32 plane = lowest + lane, uniform = reference >> plane & 1 ? ~0u : 0;
        bool varies = false;
#pragma unroll
        for (int i = 0; i < PG_SLICED_WORDS; i++) {
            const u32 word = transposed(u32(keys[i] >> lowest), lane);
            varies |= word != uniform;
            if (plane < PLANES)
                *word_of(call, plane, first + i) = word;
        }
        const u32 varying = __ballot_sync(~0u, varies);
        u32 *known = call.varying + lowest / WARP; // a stale value costs only a needless update
        if (!lane && varying & ~*known)
            atomicOr(known, varying);
    }
}
