// What the kernels that follow a pattern share. The text before it defines Index.
//
// Patterns are surveyed before they are used, but another thread may write to one in between. So
// whatever is read from a pattern is clamped before it becomes an address.
#pragma once
#include "pg/abi/sparse.h"
#include "pg/types.cuh"

namespace pg {
PG_DEVICE i64 clamped(i64 value, i64 low, i64 high) {
    return value < low ? low : value > high ? high : value;
}

PG_DEVICE i64 start_of_row(const pg_pattern &pattern, i64 row) {
    return clamped(static_cast<const Index *>(pattern.indptr)[row], 0, pattern.entries);
}

// The first place from `low` at which `is_passed` no longer holds, or else `high`.
template <class Place, class Test> PG_DEVICE Place bisect(Place low, Place high, Test is_passed) {
    while (low < high) {
        const Place middle = low + (high - low) / 2;
        if (is_passed(middle))
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}
} // namespace pg
