// The boundary rules at any distance from an array, as for a window that is larger than it.
#pragma once
#include "pg/fused/positions.cuh"

namespace pg {
// The position within the extent that `c` stands for, or -1 where PG_CONSTANT has none. Index is
// signed, and holds twice the extent.
template <class Index> PG_DEVICE Index position_within(pg_boundary rule, Index c, Index extent) {
    typedef typename choose<sizeof(Index) == 8, u64, u32>::type Count;
    if (Count(c) < Count(extent))
        return c;
    if (rule == PG_CONSTANT)
        return -1;
    if (rule != PG_EDGE && (c <= -extent || c >= 2 * extent - 1)) {
        const Index period = rule == PG_WRAP ? extent : 2 * extent - (rule == PG_REFLECT ? 2 : 0);
        c = period ? c % period : 0;
        c += c < 0 ? period : 0;
    }
    return Index(bring_within(rule, Count(c), Count(extent)));
}
} // namespace pg
