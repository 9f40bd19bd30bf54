// Arithmetic on positions, which fused kernels and the general kernel share.
#pragma once
#include "pg/abi/fused.h"
#include "pg/types.cuh"

namespace pg {
// Division by multiplication, exact for dividends below half of Count's range.
template <class Count> struct Divisor {
    Count PG_DIVISOR_COUNTS;
    PG_DEVICE Count quotient(Count n) const {
        return (Count(sizeof n == 8 ? __umul64hi(n, magic) : __umulhi(n, magic)) + n) >> shift;
    }
};

// The coordinate within the extent that `c` stands for. A negative one is a large Count.
// PG_CONSTANT leaves it as it is, which is right wherever the bound holds.
template <class Count> PG_DEVICE Count bring_within(pg_boundary rule, Count c, Count extent) {
    typedef typename choose<sizeof(Count) == 8, i64, i32>::type Signed;
    const Count repeats_edge = rule == PG_SYMMETRIC;
    if (rule == PG_WRAP) {
        c += Signed(c) < 0 ? extent : 0;
        c -= c < extent ? 0 : extent;
    } else if (rule == PG_EDGE) {
        c = Signed(c) < 0 ? 0 : c;
        c = c < extent - 1 ? c : extent - 1;
    } else if (rule != PG_CONSTANT) {
        c = Signed(c) < 0 ? -c - repeats_edge : c;
        c = c < extent ? c : 2 * extent - 2 + repeats_edge - c;
    }
    return c;
}
} // namespace pg
