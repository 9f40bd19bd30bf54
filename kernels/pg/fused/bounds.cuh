// Bounded coordinates, along which a read may leave its array and a rule brings it back.
// src/engine/tape/tape.h defines them, and edges.c there chooses the constants.
#pragma once
#include "pg/fused/cursor.cuh"

namespace pg {
// `axes` has a bit for each axis on which it has a step. The other two numbers say where among the
// bounds' words it finds its start, extent and steps, and its stride.
template <pg_boundary rule, u32 axes, int first_word, int stride_word> struct Bound {
    static PG_DEVICE Count word(const Arguments &a, int number) {
        return a.strides[Layout::STRIDE_SETS * RANK + number];
    }

    static PG_DEVICE Count coordinate(const Arguments &a, const Count *positions) {
        Count c = word(a, first_word);
        int step = first_word + 2;
#pragma unroll
        for (int axis = 0; axis < RANK; axis++)
            if (u64(axes) >> axis & 1)
                c += positions[axis] * word(a, step++);
        return c;
    }

    // A negative coordinate is a large Count.
    static PG_DEVICE bool holds(const Arguments &a, const Count *positions) {
        return coordinate(a, positions) < word(a, first_word + 1);
    }

    static PG_DEVICE Count offset(const Arguments &a, const Count *positions) {
        return bring_within(rule, coordinate(a, positions), word(a, first_word + 1)) *
               word(a, stride_word);
    }
};
} // namespace pg
