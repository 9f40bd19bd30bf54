// Reduces an image by label, in one pass. The text before it defines Label, and what records.cuh
// needs.
//
// Atomics on one address take turns, so results are gathered in three steps before they reach the
// label's record. A thread keeps its own until it meets another wanted label. Neighbours in a warp
// that are done with the same label merge theirs. And a block has a cache of records in shared
// memory, which goes to the labels that come first.
#pragma once
#include "pg/lanes.cuh"
#include "pg/primitives/lookback.cuh"
#include "pg/regions/records.cuh"
#include "pg/regions/slots.cuh"

namespace pg {
constexpr int LANES = PG_MEASURE_LANES;

constexpr u32 cache_entries(u32 most = 1024) {
    return most * (sizeof(Record<u32>) + 4) <= 40 << 10 ? most : cache_entries(most / 2);
}
constexpr u32 ENTRIES = cache_entries();

// Where there are few labels, each has several entries, so that a warp's threads need not share.
struct Cache {
    Record<u32> *entries;
    u32 *owners;
    Record<u64> *records;
    u32 copies, used;

    PG_DEVICE Cache(Record<u32> *entries, u32 *owners, Record<u64> *records, u32 slots)
        : entries(entries), owners(owners), records(records), copies(1) {
        while (copies < 32 && slots <= ENTRIES / 2 / copies)
            copies *= 2;
        used = slots < ENTRIES ? slots * copies : ENTRIES;
        for (u32 i = threadIdx.x; i < used; i += PG_BLOCK_THREADS)
            entries[i] = {}, owners[i] = NO_SLOT;
        __syncthreads();
    }

    PG_DEVICE void add(u32 slot, const Partial &partial) const {
        const u32 i = (slot * copies + (threadIdx.x & (copies - 1))) % ENTRIES;
        u32 owner = owners[i];
        if (owner == NO_SLOT)
            owner = atomicCAS(owners + i, NO_SLOT, slot);
        if (owner == slot || owner == NO_SLOT)
            entries[i].add(partial);
        else
            records[slot].add(partial);
    }

    // All threads of a warp call it, with NO_SLOT if they have nothing to add.
    PG_DEVICE void add_together(u32 slot, Partial partial) const {
        const u32 lane = lane_number();
        const bool leads = __shfl_up_sync(~0u, slot, 1) != slot || lane == 0;
        const u32 leaders = __ballot_sync(~0u, leads || slot == NO_SLOT);
        const u32 later = leaders >> lane >> 1, team = later ? __ffs(later) : 32 - lane;
#pragma unroll 1
        for (u32 distance = 1; __any_sync(~0u, distance < team); distance *= 2) {
            const Partial other = from_lane(partial, lane + distance);
            if (distance < team)
                partial.merge(other);
        }
        if (leads && slot != NO_SLOT)
            add(slot, partial);
    }

    PG_DEVICE void pass_on() const {
        __syncthreads();
        for (u32 i = threadIdx.x; i < used; i += PG_BLOCK_THREADS)
            if (i & (copies - 1) && entries[i].count)
                entries[i & -copies].add(entries[i]);
        __syncthreads();
        for (u32 i = threadIdx.x; i * copies < used; i += PG_BLOCK_THREADS)
            if (entries[i * copies].count)
                records[copies > 1 ? i : owners[i]].add(entries[i * copies]);
    }
};

template <class T>
PG_DEVICE void load_lanes(T (&lanes)[LANES], const void *array, i64 at, i64 size) {
    const T *from = static_cast<const T *>(array) + at;
    if (at + LANES <= size && u64(array) % PG_WORD_BYTES == 0)
        return load_packed(lanes, from);
#pragma unroll
    for (int i = 0; i < LANES; i++)
        lanes[i] = at + i < size ? from[i] : T{};
}

PG_DEVICE void find_slots(u32 (&found)[LANES], const Label (&labels)[LANES], const Slots &slots,
                          i64 left) {
    if (slots.is_range) {
#pragma unroll
        for (int i = 0; i < LANES; i++)
            found[i] = slots.in_range(labels[i]);
    } else {
#pragma unroll
        for (int i = 0; i < LANES; i++)
            found[i] = !labels[i]                        ? slots.of_zero
                       : i && labels[i] == labels[i - 1] ? found[i - 1]
                                                         : slots.in_table(labels[i]);
    }
    if (left < LANES) {
#pragma unroll
        for (int i = 0; i < LANES; i++)
            found[i] = i < left ? found[i] : NO_SLOT;
    }
}

PG_DEVICE void measure_block(const pg_measurement &m, const Slots &slots) {
    constexpr u32 STEP = PG_BLOCK_THREADS * LANES;
    __shared__ Record<u32> entries[ENTRIES];
    __shared__ u32 owners[ENTRIES];
    const Cache cache(entries, owners, reinterpret_cast<Record<u64> *>(m.records), m.slots);
    const i64 start = blockIdx.x * m.block_size;
    const i64 end = m.size - start < m.block_size ? m.size : start + m.block_size;
    const Place stride(m, STEP - LANES);
    Place place(m, start + threadIdx.x * LANES);
    // Label 0 usually lies between all the others, so it would be passed on at every edge.
    Partial partial = {}, background = {};
    u32 current = NO_SLOT;
    for (i64 base = start; base < end; base += STEP, place.advance(m, &stride)) {
        const i64 at = base + threadIdx.x * LANES;
        Label labels[LANES];
        Element values[LANES] = {};
        load_lanes(labels, m.labels, at, end);
        if constexpr (MEASURE != PG_MEASURE_BOX)
            load_lanes(values, m.values, at, end);
        u32 found[LANES], first = NO_SLOT;
        find_slots(found, labels, slots, end - at);
        if (slots.of_zero != NO_SLOT) {
            Place own = place;
#pragma unroll
            for (int i = 0; i < LANES; i++, own.advance(m, nullptr))
                if (found[i] == slots.of_zero) {
                    background.take(m, found[i], values[i], at + i, own);
                    found[i] = NO_SLOT;
                }
        }
#pragma unroll
        for (int i = LANES - 1; i >= 0; i--)
            first = found[i] != NO_SLOT ? found[i] : first;
        const bool moves_on = first != NO_SLOT && first != current;
        if (__any_sync(~0u, moves_on))
            cache.add_together(moves_on ? current : NO_SLOT, partial);
        if (moves_on)
            current = first, partial = {};
#pragma unroll
        for (int i = 0; i < LANES; i++, place.advance(m, nullptr)) {
            if (found[i] == NO_SLOT)
                continue;
            if (i && found[i] != current) {
                cache.add(current, partial);
                current = found[i], partial = {};
            }
            partial.take(m, current, values[i], at + i, place);
        }
    }
    cache.add_together(current, partial);
    if (slots.of_zero != NO_SLOT)
        cache.add_together(background.count ? slots.of_zero : NO_SLOT, background);
    cache.pass_on();
}
} // namespace pg

extern "C" __global__ void __launch_bounds__(PG_BLOCK_THREADS)
    pygpu_measure(PG_PARAMETER(pg_measurement) m, PG_PARAMETER(pg_label_index) index) {
    using namespace pg;
    static_assert(sizeof(Record<u64>) <= PG_RECORD_BYTES(MEASURE, RANK));
    const Slots slots(index);
    u32 place = blockIdx.x * PG_BLOCK_THREADS + threadIdx.x, step = gridDim.x * PG_BLOCK_THREADS;
    if (m.block_size) {
        measure_block(m, slots);
        if (!m.workspace || !arrives_last(m.workspace, 0, gridDim.x))
            return;
        place = threadIdx.x, step = PG_BLOCK_THREADS;
    }
    for (; place < index.count; place += step) {
        Record<u64> record;
        collect(m.records, slots.of_listed(place), record);
        record.write_result(m, place);
    }
}
