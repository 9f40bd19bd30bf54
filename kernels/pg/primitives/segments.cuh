// Folds over segments of an axis; src/engine/primitives/segments.c has the algorithm. The text
// before it defines the struct Fold, the starts' type Index, and whether the fold SUBTRACTS.
#pragma once
#include "pg/abi/segments.h"
#include "pg/combine.cuh"
#include "pg/math/operations.cuh"

namespace pg {
typedef Fold::Value Value;

struct Range {
    i64 begin, end;
};

// A bad start has been reported already, and only has to stay inside the array.
PG_DEVICE Range segment_at(const pg_segments &job, i64 i) {
    const Index *starts = static_cast<const Index *>(job.starts);
    const i64 begin = u64(starts[i]) < u64(job.length) ? i64(starts[i]) : 0;
    const i64 next = i + 1 < job.count ? i64(starts[i + 1]) : job.length;
    return {begin, next > begin && next <= job.length ? next : begin + 1};
}

// The tiles whose totals stand in for most of a range. A short range has none.
PG_DEVICE Range tiles_in(Range range, int bits) {
    if (range.end - range.begin < i64(2) << bits)
        return {0, 0};
    return {(range.begin + (i64(1) << bits) - 1) >> bits, range.end >> bits};
}

// Not every operation has an identity, so this may be empty instead.
struct Partial {
    Value value = Value();
    bool is_empty = true;

    PG_DEVICE void take(Value x) {
        value = is_empty ? x : Fold::join(value, x);
        is_empty = false;
    }

    // Takes the elements that fall to one of `width` threads.
    template <class Load> PG_DEVICE void take(Range range, u32 member, u32 width, Load load) {
#pragma unroll 1
        for (i64 at = range.begin + member; at < range.end; at += PG_SEGMENT_LOADS * width) {
            const i64 left = range.end - at;
            Value loaded[PG_SEGMENT_LOADS];
#pragma unroll
            for (u32 i = 0; i < PG_SEGMENT_LOADS; i++)
                loaded[i] = load(i * width < left ? at + i * width : at);
#pragma unroll
            for (u32 i = 0; i < PG_SEGMENT_LOADS; i++)
                if (i * width < left)
                    take(loaded[i]);
        }
    }

    // The first of each `width` threads gets their total. The whole warp must call this.
    PG_DEVICE void gather_from_team(u32 width) {
#pragma unroll 1
        for (u32 distance = 1; distance < width; distance *= 2) {
            Words<Partial> words = Words<Partial>::of(*this);
#pragma unroll
            for (u32 &part : words.parts)
                part = __shfl_xor_sync(~0u, part, distance);
            Partial other;
            words.copy_to(other);
            if (!other.is_empty)
                take(other.value);
        }
    }
};

template <class T> PG_DEVICE T as_term(T x) {
    if constexpr (SUBTRACTS)
        return op::negative(x);
    else
        return x;
}

// One line of the input, and of each level of totals.
struct Line {
    const pg_segments &job;
    i64 row, column;

    PG_DEVICE Value element(i64 at) const {
        const i64 offset = row * job.strides[0] + column * job.strides[2];
        return Fold::read(static_cast<const Fold::In *>(job.in)[offset + at * job.strides[1]]);
    }

    PG_DEVICE Value *totals(int level) const {
        i64 before = 0, tiles = job.length >> job.tile_bits;
        for (; level > 1; level--, tiles >>= job.tile_bits)
            before += tiles;
        return static_cast<Value *>(job.totals) + (before * job.outer + row * tiles) * job.inner +
               column;
    }

    // Each level gives what lies before and after the tiles that the next one stands in for.
    PG_DEVICE void fold(Partial &partial, Range range, u32 member, u32 width) const {
        const int bits = job.tile_bits;
#pragma unroll 1
        for (int level = 0; range.begin < range.end; level++) {
            const Range tiles = level < job.levels ? tiles_in(range, bits) : Range{0, 0};
            const Value *const line = level ? totals(level) : nullptr;
            Range part = {range.begin, tiles.end ? tiles.begin << bits : range.end};
#pragma unroll 1
            for (int parts = tiles.end ? 2 : 1; parts; parts--) {
                if (level)
                    partial.take(part, member, width, [&](i64 at) { return line[at * job.inner]; });
                else
                    partial.take(part, member, width, [&](i64 at) { return as_term(element(at)); });
                part = {tiles.end << bits, range.end};
            }
            range = tiles;
        }
    }
};

// Folds the segment or tile for one element of the output, with `width` threads. Returns true, and
// does nothing, if it is longer than their patience. The whole warp must call this.
PG_DEVICE bool fold_range(const pg_segments &job, i64 number, u32 width, i64 patience) {
    const u32 member = threadIdx.x & (width - 1);
    const i64 slice = job.inner > 1 ? number / job.inner : number;
    const i64 row = job.outer > 1 ? slice / job.count : 0, i = slice - row * job.count;
    const Line line = {job, row, number - slice * job.inner};
    const bool exists = slice < job.outer * job.count, is_segment = job.task == PG_FOLD_SEGMENTS;
    Range range = {0, 0};
    if (exists && is_segment) {
        range = segment_at(job, i);
    } else if (exists && (job.levels || job.marks[i])) {
        const int bits = (job.levels + 1) * job.tile_bits;
        range = {i << bits, (i + 1) << bits};
    }
    const bool is_left = range.end - range.begin > patience, is_done = exists && !is_left;
    Partial partial;
    if (is_done && is_segment && member == 0) // the one element that is never subtracted
        partial.take(line.element(range.begin));
    if (is_done)
        line.fold(partial, {range.begin + is_segment, range.end}, member, width);
    partial.gather_from_team(width);
    if (is_done && member == 0 && is_segment)
        static_cast<Fold::Out *>(job.out)[number] = Fold::write(partial.value);
    else if (is_done && member == 0)
        line.totals(job.levels + 1)[i * job.inner] = partial.value;
    return is_left && member == 0;
}

PG_DEVICE Range tiles_of_segment(const pg_segments &job, i64 i) {
    const Range range = i < job.count ? segment_at(job, i) : Range{0, 0};
    return tiles_in({range.begin + 1, range.end}, job.tile_bits);
}

// Each thread looks at one segment, and the whole warp marks the tiles of those that have any.
PG_DEVICE void mark_tiles(const pg_segments &job, i64 first, u32 lane) {
    const bool has_tiles = tiles_of_segment(job, first + lane).end != 0;
    for (u32 waiting = __ballot_sync(~0u, has_tiles); waiting; waiting &= waiting - 1) {
        const Range tiles = tiles_of_segment(job, first + __ffs(waiting) - 1);
        for (i64 tile = tiles.begin + lane; tile < tiles.end; tile += PG_WARP_THREADS)
            job.marks[tile] = true;
    }
}
} // namespace pg

extern "C" __global__ void __launch_bounds__(PG_BLOCK_THREADS)
    pygpu_segments(PG_PARAMETER(pg_segments) job) {
    using namespace pg;
    const u32 lane = threadIdx.x % PG_WARP_THREADS;
    const i64 first = i64(blockIdx.x) * PG_BLOCK_THREADS + (threadIdx.x - lane);
    if (job.task == PG_MARK_TILES)
        return mark_tiles(job, first, lane);
    // Each team takes its own range, and then the warp takes those that were left, in turn.
    u32 owner = lane, width = 1u << job.team_bits, waiting = 0;
    i64 patience = job.patience;
#pragma unroll 1
    for (;;) {
        const bool is_left = fold_range(job, (first + owner) >> job.team_bits, width, patience);
        waiting |= __ballot_sync(~0u, is_left);
        if (!waiting)
            return;
        owner = __ffs(waiting) - 1, width = PG_WARP_THREADS, patience = job.length;
        waiting &= waiting - 1;
    }
}
