// One thread's turn at its lanes. An operand has `load` and `store` for all of them, `lane` for one
// of those in registers, and `element` for one in memory.
#pragma once
#include "pg/lanes.cuh"

namespace pg {
// Calls visit(i, operands...) for the LANES indices from `first`, or for those below `count`.
template <int LANES, class Visit, class... Operand>
PG_DEVICE void visit_lanes(u64 first, u64 count, Visit visit, Operand... operands) {
    if (LANES == 1 || first + LANES <= count) {
        (operands.load(first), ...);
#pragma unroll
        for (int lane = 0; lane < LANES; lane++)
            visit(first + lane, operands.lane(lane)...);
        (operands.store(first), ...);
    } else {
#pragma unroll 1
        for (u64 i = first; i < count; i++)
            visit(i, operands.element(i)...);
    }
}
} // namespace pg
