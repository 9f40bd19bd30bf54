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

    // PG_CONSTANT leaves the coordinate as it is, which is right wherever the bound holds.
    static PG_DEVICE Count offset(const Arguments &a, const Count *positions) {
        const Count extent = word(a, first_word + 1), repeats_edge = rule == PG_SYMMETRIC;
        Count c = coordinate(a, positions);
        if constexpr (rule == PG_WRAP) {
            c += Index(c) < 0 ? extent : 0;
            c -= c < extent ? 0 : extent;
        } else if constexpr (rule == PG_EDGE) {
            c = Index(c) < 0 ? 0 : c;
            c = c < extent - 1 ? c : extent - 1;
        } else if constexpr (rule != PG_CONSTANT) {
            c = Index(c) < 0 ? -c - repeats_edge : c;
            c = c < extent ? c : 2 * extent - 2 + repeats_edge - c;
        }
        return c * word(a, stride_word);
    }
};
} // namespace pg
