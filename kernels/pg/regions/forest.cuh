// Connected components, as a forest of runs.
//
// Each row of the image is packed into words of 32 bits. A run is a stretch of set bits within one
// word, or a single bit if the structure does not join neighbours in a row. Its node is the number
// of its word followed by its place among that word's runs, so nodes rise in raster order. A parent
// is always earlier than its child, which makes each component's first run its root.
//
// Four kernels follow one another: label_tiles.cuh joins runs within tiles, label_seams.cuh joins
// the tiles, label_roots.cuh numbers the roots, and label_image.cuh writes the labels.
#pragma once
#include "pg/abi/labels.h"
#include "pg/types.cuh"

namespace pg {
constexpr u32 NUMBERED = 1u << 31; // in place of a parent, with the component's label

PG_DEVICE u32 run_starts(const pg_runs &runs, u32 bits) {
    return runs.joins_columns ? bits & ~(bits << 1) : bits;
}

// The place of the run that holds a set bit.
PG_DEVICE u32 run_of(u32 starts, u32 bit) { return __popc(starts << (31 - bit)) - 1; }

// Threads work on it at once, through their caches. A stale parent is still an ancestor, and only a
// compare-and-swap ever changes a root, so they can lose time that way but never a link.
struct Forest {
    u32 *parents;
    u32 words, run_bits;

    PG_DEVICE u32 node(u32 word, u32 run) const { return word << run_bits | run; }

    // The first runs of all words lie together, so that smooth shapes touch little memory.
    PG_DEVICE u32 &parent(u32 node) const {
        return parents[(node & ((1u << run_bits) - 1)) * words + (node >> run_bits)];
    }

    // The root above a node, or its label once roots have those. It shortens the path on its way.
    PG_DEVICE u32 find(u32 node) const {
        u32 above = parent(node);
        while (above < node) {
            const u32 higher = parent(above);
            if (higher != above)
                parent(node) = higher;
            node = above, above = higher;
        }
        return above;
    }

    PG_DEVICE void join(u32 a, u32 b) const {
        while ((a = find(a)) != (b = find(b))) {
            const u32 later = a < b ? b : a, earlier = a < b ? a : b;
            a = atomicCAS(&parent(later), later, earlier), b = earlier;
            if (a == later)
                return;
        }
    }
};

PG_DEVICE Forest forest_of(const pg_runs &runs) {
    return {runs.parents, runs.rows * runs.row_words, runs.run_bits};
}

// Joins the runs of a word to the earlier ones that they touch. The Area has a `forest`, gives the
// `bits` of the word at a row and column (zero if it is outside) and its `number`, and says whether
// it `is_due`.
//
// Most contacts are implied by others and are skipped: one that continues a contact to its left, a
// diagonal one that two straight ones go around, and one between planes that continues a contact
// in the row above.
template <class Area>
PG_DEVICE void join_earlier_runs(const pg_runs &runs, const pg_row_links &links, const Area &area,
                                 u32 row, u32 column) {
    const u32 own = area.bits(row, column), starts = run_starts(runs, own);
    if (!own)
        return;
    const auto shifted = [&](u32 row, int step) {
        const u32 bits = area.bits(row, column), beside = step ? area.bits(row, column + step) : 0;
        return step < 0 ? bits << 1 | beside >> 31 : step ? bits >> 1 | beside << 31 : bits;
    };
    const auto join_all = [&](u32 contacts, u32 other_row, int step) {
        for (; contacts; contacts &= contacts - 1) {
            const int bit = __ffs(contacts) - 1, other_bit = bit + step;
            const u32 other_column = column + (other_bit >> 5);
            if (!area.is_due(other_row, other_column))
                continue;
            const u32 other_starts = run_starts(runs, area.bits(other_row, other_column));
            area.forest.join(area.forest.node(area.number(row, column), run_of(starts, bit)),
                             area.forest.node(area.number(other_row, other_column),
                                              run_of(other_starts, other_bit & 31)));
        }
    };
    u32 at_start = 0, at_end = 0, row_in_plane = 0;
    for (u32 axis = 0, rest = row; axis < links.axis_count; axis++) {
        const u32 extent = links.extents[axis];
        u32 coordinate = rest;
        if (axis + 1 < links.axis_count)
            coordinate = rest % extent, rest /= extent;
        at_start |= u32(coordinate == 0) << axis;
        at_end |= u32(coordinate + 1 == extent) << axis;
        row_in_plane = axis ? row_in_plane : coordinate;
    }
#pragma unroll 1
    for (u32 i = 0; i < links.count; i++) {
        const pg_row_link link = links.links[i];
        if (at_start & link.backward || at_end & link.forward)
            continue;
        const u32 other = row - link.rows_back;
        const bool has_rows_above = runs.joins_rows && (link.backward | link.forward) > 1 &&
                                    row_in_plane > (link.backward & 1);
#pragma unroll 1
        for (u32 steps = link.steps; steps; steps &= steps - 1) {
            const int step = __ffs(steps) - 2;
            if (!area.is_due(other, column + step))
                continue;
            u32 contacts = own & shifted(other, step);
            if (other == row)
                contacts &= 1; // the others are within runs
            else if (runs.joins_columns)
                contacts &= ~(contacts << 1);
            if (contacts && step && runs.joins_columns && link.steps & 2)
                contacts &= ~(shifted(other, 0) | shifted(row, step));
            if (contacts && has_rows_above)
                contacts &= ~(shifted(row - 1, 0) & shifted(other - 1, step));
            join_all(contacts, other, step);
        }
    }
}
} // namespace pg
