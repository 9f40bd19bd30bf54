// Finds the last of the positions that name each element; see src/engine/primitives/repeats.h.
// The text before this file defines `Index` and `Position`.
#pragma once
#include "pg/abi/common.h"
#include "pg/types.cuh"

namespace pg {
// A bad index gives a number that is not below the extent.
PG_DEVICE u64 element_of(Index index, i64 extent) {
    return u64(index) + (is_signed<Index> && i64(index) < 0 ? extent : 0);
}

// Linear probing. An entry needs no key, as the position that it holds leads to its index.
PG_DEVICE u64 claim_entry(Position *table, u64 capacity, const Index *indices, i64 extent, i64 at) {
    const u64 element = element_of(indices[at], extent);
    u64 hash = element * 0x9e3779b97f4a7c15ull;
    hash = (hash ^ hash >> 32) * 0x9e3779b97f4a7c15ull; // once would leave some strides in clumps
    for (u64 entry = __umul64hi(hash, capacity);; entry = entry + 1 < capacity ? entry + 1 : 0) {
        const Position held = atomicCAS(table + entry, Position(0), Position(at + 1));
        if (!held)
            return entry;
        if (element_of(indices[held - 1], extent) == element) {
            atomicMax(table + entry, Position(at + 1));
            return entry;
        }
    }
}
} // namespace pg

extern "C" __global__ void __launch_bounds__(PG_BLOCK_THREADS)
    pygpu_note_latest(const Index *__restrict__ indices, pg::i64 count, pg::i64 extent,
                      Position *table, pg::i64 capacity, Position *slots) {
    using namespace pg;
    const i64 at = i64(blockIdx.x) * blockDim.x + threadIdx.x;
    if (at >= count)
        return;
    // Atomics on one address take turns, so only the end of a run of equal indices issues one.
    const u64 element = element_of(indices[at], extent);
    const bool may_be_last =
        element < u64(extent) && (at + 1 == count || indices[at + 1] != indices[at]);
    if (slots)
        slots[at] =
            may_be_last ? claim_entry(table, capacity, indices, extent, at) * sizeof(Position) : 0;
    else if (may_be_last)
        atomicMax(table + element, Position(at + 1));
}
