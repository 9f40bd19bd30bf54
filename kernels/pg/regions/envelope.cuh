// A later pass of a distance transform. Each element of a line has a cost from the passes before,
// and gets the least that any element of the line offers: for the Euclidean metric, that one's cost
// plus the square of the way to it. Of equal offers, the earliest is chosen.
//
// Two facts keep the search short. No element looks further than its own cost reaches, which is all
// that small shapes need. And choices never go backwards along a line, so an element only looks
// between those of the anchors on either side of it. The anchors, every 32nd element, choose first:
// the middle one, then those in the middle of each half, and so on. That is n log n steps at worst.
//
// The text before it defines METRIC, Cost (u32, or f64 for unequal sampling and long axes), In (a
// Cost, or a signed offset from the first pass), Out, IS_LAST, INDICES, and IS_SHARED: whether a
// block's tile of lines is in shared memory.
#pragma once
#include "pg/abi/distances.h"
#include "pg/combine.cuh"
#include "pg/shared.cuh"

namespace pg {
constexpr u32 SPACING = PG_ANCHOR_SPACING, THREADS = PG_BLOCK_THREADS;
constexpr int FEW = PG_CANDIDATES_AT_ONCE, MANY = 16; // offers that are loaded together
// A number of elements. Counting them in floats saves a slow conversion at each step.
typedef choose<is_float<Cost>, f64, int>::type Way;

// No integer cost or step comes to this, so two can be added.
PG_DEVICE Cost infinite() { return is_float<Cost> ? infinity<Cost>() : Cost(1u << 31); }

// The cost of going so many elements along an axis. Integers leave the sampling to the end.
PG_DEVICE Cost cost_of(Way way, f64 sampling) {
    if constexpr (is_float<Cost>)
        return (way * sampling) * (way * sampling);
    return METRIC == PG_EUCLIDEAN ? way * way : way < 0 ? -way : way;
}

struct Choice {
    Cost cost;
    u32 place;
};

struct Span {
    u32 first, last;
};

struct Line {
    Cost *costs;
    Span *anchors; // where each one's choice may be
    u32 length;
    f64 sampling;
    f32 per_unit;

    // How far from an element another can be, and still offer as little.
    PG_DEVICE u32 reach(u32 place) const {
        if constexpr (METRIC != PG_EUCLIDEAN)
            return costs[place];
        // Single precision with a margin, as an exact root would take longer than the search.
        f32 root = is_float<Cost> ? f32(costs[place] * (f64(per_unit) * per_unit)) : costs[place];
#ifdef PG_CPU
        root = sqrtf(root);
#else
        asm("sqrt.approx.ftz.f32 %0, %0;" : "+f"(root));
#endif
        return __float2uint_rz(fminf(root * 1.00001f, 0x1p31f));
    }

    PG_DEVICE Span within_reach(u32 place, Span span) const {
        const u32 way = costs[place] < infinite() ? reach(place) : length;
        return {place > span.first + way ? place - way : span.first,
                place + way < span.last ? place + way : span.last};
    }

    PG_DEVICE void consider(Choice &best, u32 other, Way way) const {
        const Cost own = costs[other], fare = cost_of(way, sampling);
        const Cost offer = METRIC != PG_CHESSBOARD ? own + fare : own > fare ? own : fare;
        if (offer < best.cost)
            best = {offer, other};
    }

    PG_DEVICE bool is_far(u32 anchor) const {
        return costs[anchor * SPACING] > cost_of(SPACING / 2, sampling);
    }

    // One member's share of a team's search.
    PG_DEVICE Choice search(u32 place, Span span, u32 member, u32 team) const {
        span = within_reach(place, span);
        Choice best = {infinite(), 0};
#pragma unroll 1
        for (u32 next = span.first + member; next <= span.last;) {
#pragma unroll
            for (int i = 0; i < FEW; i++, next += team) {
                const u32 other = next < span.last ? next : span.last;
                consider(best, other, int(other - place));
            }
        }
        return best;
    }

    // It may consider a few elements past the span, which does no harm.
    PG_DEVICE Choice choice_of(u32 place) const {
        const u32 anchor = place / SPACING;
        const Span span = within_reach(place, {anchors[anchor].first, anchors[anchor + 1].last});
        Choice best = {infinite(), place};
        u32 other = span.first;
        Way way = int(other - place);
#pragma unroll 1
        while (other + MANY <= span.last) {
#pragma unroll
            for (int i = 0; i < MANY; i++)
                consider(best, other++, way++);
        }
#pragma unroll 1
        do {
#pragma unroll
            for (int i = 0; i < FEW; i++)
                consider(best, other++, way++);
        } while (other <= span.last);
        return best;
    }
};

struct Tile {
    const pg_envelope &pass;
    char *memory;
    u32 lines, gaps; // between the anchors of a line, of which the first and last are only limits
    f32 per_unit;

    PG_DEVICE Line line(u32 number) const {
        Cost *costs =
            reinterpret_cast<Cost *>(reinterpret_cast<Span *>(memory) + lines * (gaps + 1));
        return {costs + u64(number) * pass.pitch,
                reinterpret_cast<Span *>(memory) + number * (gaps + 1), pass.length,
                pass.sampling[pass.axis], per_unit};
    }

    // Anchors whose reach is short keep that as their span. Teams of threads search for the others.
    // All counts are powers of two here, since divisions would take longer than most searches.
    PG_DEVICE void narrow_anchors(u32 thread) const {
        const u32 levels = 32 - __clz(gaps - 1);
        for (u32 level = 0; level < levels; level++) {
            const u32 apart = 1u << (levels - 1 - level), tasks = lines << level;
            const u32 team_bits = tasks <= THREADS / 32 ? 5 : tasks <= THREADS / 16 ? 4 : 3;
            const u32 team = 1 << team_bits, member = thread & (team - 1);
            for (u32 round = 0; round < tasks; round += THREADS >> team_bits) {
                const u32 task = round + (thread >> team_bits);
                const u32 anchor = ((task & ((1u << level) - 1)) * 2 + 1) * apart;
                const u32 right = anchor + apart < gaps ? anchor + apart : gaps;
                const Line own = line(task < tasks ? task >> level : 0);
                const bool is_due = task < tasks && anchor < gaps && own.is_far(anchor);
                if (!__any_sync(~0u, is_due))
                    continue;
                Choice best = {infinite(), 0};
                if (is_due)
                    best = own.search(anchor * SPACING,
                                      {own.anchors[anchor - apart].first, own.anchors[right].last},
                                      member, team);
                const auto better = [](Choice a, Choice b) {
                    return b.cost < a.cost || (b.cost == a.cost && b.place < a.place) ? b : a;
                };
                best = combine_in_warp(best, better, 1, team);
                if (is_due && member == 0) // in a line without offers, nothing need be searched
                    own.anchors[anchor] = best.cost < infinite() ? Span{best.place, best.place}
                                                                 : Span{own.length - 1, 0};
            }
            __syncthreads();
        }
    }
};

// Where there is no zero at all, SciPy measures Euclidean distances from the place (-1, 0, 0, ...).
PG_DEVICE f64 distance_without_zeros(const pg_envelope &pass, i64 position) {
    f64 sum = 0;
    i64 stride = pass.lines * pass.length;
    for (u32 axis = 0; axis < pass.rank; axis++) {
        stride /= pass.extents[axis];
        const f64 way = (position / stride % pass.extents[axis] + !axis) * pass.sampling[axis];
        sum += way * way;
    }
    return sqrt(sum);
}

PG_DEVICE Cost loaded_cost(const pg_envelope &pass, In in) {
    if constexpr (is_signed<In>)
        return in == (1u << (8 * sizeof(In) - 1)) - 1 ? infinite() : cost_of(in, pass.sampling[0]);
    return in;
}

PG_DEVICE Out result_of(const pg_envelope &pass, Cost cost, i64 position) {
    if constexpr (!IS_LAST)
        return cost;
    else if constexpr (METRIC != PG_EUCLIDEAN)
        return cost < infinite() ? cost : -1;
    else if (cost == infinite())
        return distance_without_zeros(pass, position);
    else // the root of zero would take the slow path
        return cost ? sqrt(f64(cost ? cost : 1)) * (is_float<Cost> ? 1 : pass.sampling[0]) : 0;
}
} // namespace pg

// Adjacent threads take adjacent elements of memory: x goes along lines of the last axis, and
// across any others.
extern "C" __global__ void __launch_bounds__(PG_BLOCK_THREADS, 6)
    pygpu_envelope(PG_PARAMETER(pg_envelope) pass) {
    using namespace pg;
    const bool is_along = pass.inner == 1;
    const u32 number = is_along ? threadIdx.y : threadIdx.x,
              lines = is_along ? blockDim.y : blockDim.x;
    const u32 first = is_along ? threadIdx.x : threadIdx.y,
              step = is_along ? blockDim.x : blockDim.y;
    const Tile tile{pass,
                    IS_SHARED ? shared_values<char>() : pass.memory + blockIdx.x * pass.tile_bytes,
                    lines, (pass.length + SPACING - 1) / SPACING,
                    is_float<Cost> ? fabsf(1 / f32(pass.sampling[pass.axis])) : 1};
    const Line line = tile.line(number);
    const In *in = static_cast<const In *>(pass.in);
    for (i64 base = i64(blockIdx.x) * lines; base < pass.lines; base += i64(gridDim.x) * lines) {
        const i64 which = base + number, stride = step * pass.inner;
        const i64 start = is_along ? which * pass.length
                                   : which + which / pass.inner * pass.inner * (pass.length - 1);
        const u32 length = which < pass.lines ? pass.length : 0;
        i64 at = start + first * pass.inner;
#pragma unroll 8
        for (u32 place = first; place < length; place += step, at += stride)
            line.costs[place] = loaded_cost(pass, in[at]);
        for (u32 place = length + first; place < pass.length + FEW - 1; place += step)
            line.costs[place] = length ? infinite() : 0;
        __syncthreads();
        bool is_far = false;
        for (u32 anchor = first; anchor <= tile.gaps; anchor += step) {
            Span span = {0, pass.length - 1};
            if (anchor && anchor < tile.gaps) {
                span = line.within_reach(anchor * SPACING, span);
                is_far |= line.is_far(anchor);
            }
            line.anchors[anchor] = span;
        }
        if (__syncthreads_or(is_far))
            tile.narrow_anchors(threadIdx.y * blockDim.x + threadIdx.x);
        at = start + first * pass.inner;
        for (u32 place = first; place < length; place += step, at += stride) {
            const Choice best = line.choice_of(place);
            static_cast<Out *>(pass.out)[at] = result_of(pass, best.cost, at);
            if constexpr (INDICES) {
                const i64 from = start + best.place * pass.inner;
                const i64 row = pass.lines * pass.length / pass.extents[0];
                pass.nearest_out[at] = best.cost == infinite() ? -row
                                       : is_signed<In>         ? from + i64(in[from]) * row
                                                               : pass.nearest_in[from];
            }
        }
        __syncthreads();
    }
}
