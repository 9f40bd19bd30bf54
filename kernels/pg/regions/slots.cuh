// Finding a label's slot. The list of wanted labels may be on the device, and have any values in
// any order, so it is hashed there: that takes no wait, and memory only in proportion to its
// length.
#pragma once
#include "pg/abi/measures.h"
#include "pg/types.cuh"

namespace pg {
constexpr u32 NO_SLOT = ~0u;

// The label's entry of the table, or the first empty one that is tried. `read` gives an entry.
template <class Read> PG_DEVICE u32 probe(const pg_label_index &index, i64 label, Read read) {
    u32 place = u64(label) * 0x9e3779b97f4a7c15ull >> (64 - index.table_bits);
    for (;; place++) {
        const u32 slot = read(index.table + 1 + (place & ((1u << index.table_bits) - 1))) - 1;
        if (slot == NO_SLOT || index.labels[slot] == label)
            return slot;
    }
}

// A label that is listed twice has one slot, and either will do.
struct Slots {
    const pg_label_index &index;
    bool is_range;
    i64 first;
    u32 of_zero;

    PG_DEVICE explicit Slots(const pg_label_index &index)
        : index(index), is_range(!index.labels || !index.table[0]),
          first(index.labels ? index.labels[0] : index.first),
          of_zero(is_range ? in_range(0) : in_table(0)) {}

    PG_DEVICE u32 in_range(i64 label) const {
        return u64(label) - u64(first) < index.count ? u32(label) - u32(first) : NO_SLOT;
    }
    PG_DEVICE u32 in_table(i64 label) const {
        return probe(index, label, [](const u32 *entry) { return *entry; });
    }
    PG_DEVICE u32 of_listed(u32 place) const {
        return is_range ? place : in_table(index.labels[place]);
    }
};
} // namespace pg
