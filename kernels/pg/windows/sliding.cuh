// A thread's run of results along one axis. Neighbouring windows overlap, so each element is loaded
// once into a register and serves them all.
//
// totals[r] takes the elements at(r) to at(r + taps - 1). TAPS is `taps` if the compiler knows it,
// and otherwise 0.
#pragma once
#include "pg/windows/reducers.cuh"

namespace pg::windows {
template <int N> struct Constant { static constexpr int VALUE = N; };

// Calls step(Constant<n>, first) for chunks of n that cover `count`, which is COUNT if IS_KNOWN.
template <bool IS_KNOWN, int COUNT, class Step> PG_DEVICE void in_chunks(int count, Step step) {
    constexpr int CHUNK = IS_FIXED ? 64 / sizeof(Work) : 4;
    int first = 0;
#pragma unroll 1
    for (; first + CHUNK <= (IS_KNOWN ? COUNT : count); first += CHUNK)
        step(Constant<CHUNK>(), first);
    if constexpr (!IS_KNOWN) {
#pragma unroll 1
        for (; first < count; first++)
            step(Constant<1>(), first);
    } else if constexpr (COUNT % CHUNK != 0) {
        step(Constant<COUNT % CHUNK>(), COUNT - COUNT % CHUNK);
    }
}

template <int COUNT, class At> PG_DEVICE void load_run(Work (&values)[COUNT], At at, int first) {
#pragma unroll
    for (int i = 0; i < COUNT; i++)
        values[i] = at(first + i);
}

template <int COUNT, int RUN, class At, class Taps>
PG_DEVICE void take_taps(Work (&totals)[RUN], At at, Taps tap_at, int first, bool skips_zeros) {
    Work values[RUN + COUNT - 1];
    load_run(values, at, first);
#pragma unroll
    for (int j = 0; j < COUNT; j++) {
        const Tap tap = tap_at(first + j);
        if (is_present(tap.weight, skips_zeros)) {
#pragma unroll
            for (int r = 0; r < RUN; r++)
                totals[r] = take(totals[r], values[j + r], tap);
        }
    }
}

// The taps from `first` up, each with its mirror image from `last` down.
template <int COUNT, int RUN, class At, class Taps>
PG_DEVICE void take_pairs(Work (&totals)[RUN], At at, Taps tap_at, int first, int last,
                          float sign) {
    Work low[RUN + COUNT - 1], high[RUN + COUNT - 1];
    load_run(low, at, first);
    load_run(high, at, last - (COUNT - 1));
#pragma unroll
    for (int j = 0; j < COUNT; j++) {
        const Tap tap = tap_at(first + j);
#pragma unroll
        for (int r = 0; r < RUN; r++)
            totals[r] = take(totals[r], add_signed(low[j + r], high[COUNT - 1 - j + r], sign), tap);
    }
}

// COUNT boxes in a row, none shorter than that. All share a middle, and each adds the end of what
// comes before it and the start of what follows. So a result costs three steps, and its share of
// the middle. Nothing is subtracted, which would let one huge or infinite element spoil later
// results.
template <int COUNT, class At> PG_DEVICE void take_boxes(Work *totals, At at, int first, int taps) {
    Work heads[COUNT];
    load_run(heads, at, first);
#pragma unroll 8
    for (int j = COUNT; j < taps; j++)
        heads[COUNT - 1] = join(heads[COUNT - 1], at(first + j));
#pragma unroll
    for (int r = COUNT - 2; r >= 0; r--)
        heads[r] = join(heads[r], heads[r + 1]);
    Work tail = nothing<Work>();
#pragma unroll
    for (int r = 0; r < COUNT; r++) {
        if (r)
            tail = r == 1 ? at(first + taps) : join(tail, at(first + taps + r - 1));
        totals[r] = r ? join(heads[r], tail) : heads[r];
    }
}

// If the box `is_whole`, the totals have nothing yet.
template <int GROUP, int RUN, class At>
PG_DEVICE void take_boxes_in_groups(Work (&totals)[RUN], At at, int taps, bool is_whole) {
    Work boxes[RUN];
#pragma unroll
    for (int first = 0; first + GROUP <= RUN; first += GROUP)
        take_boxes<GROUP>(boxes + first, at, first, taps);
    if constexpr (RUN % GROUP != 0)
        take_boxes<RUN % GROUP>(boxes + RUN - RUN % GROUP, at, RUN - RUN % GROUP, taps);
#pragma unroll
    for (int r = 0; r < RUN; r++)
        totals[r] = is_whole ? boxes[r] : join(totals[r], boxes[r]);
}

// For a length that the compiler does not know.
template <int RUN, class At> PG_DEVICE void take_any_boxes(Work (&totals)[RUN], At at, int taps) {
    constexpr int SHORT_GROUP = 6;
    if (taps >= RUN) {
        take_boxes_in_groups<RUN>(totals, at, taps, false);
    } else if (RUN > SHORT_GROUP && taps >= SHORT_GROUP) {
        take_boxes_in_groups<(RUN > SHORT_GROUP ? SHORT_GROUP : RUN)>(totals, at, taps, false);
    } else {
#pragma unroll 1
        for (int j = 0; j < taps; j++) {
#pragma unroll
            for (int r = 0; r < RUN; r++)
                totals[r] = join(totals[r], at(j + r));
        }
    }
}

struct Slide {
    int taps, order;
    float sign;
    bool skips_zeros;
    bool is_whole; // the totals have nothing yet, and will take no more
};

template <int TAPS, int RUN, class At, class Taps>
PG_DEVICE void slide(Work (&totals)[RUN], At at, Taps tap_at, Slide how) {
    const int taps = TAPS ? TAPS : how.taps;
    // Short runs keep to one grouping, as both kinds of kernel take them and must round alike.
    if constexpr (IS_BOX && TAPS && RUN > 4) {
        take_boxes_in_groups<(TAPS < RUN ? TAPS : RUN)>(totals, at, taps, how.is_whole);
    } else if constexpr (IS_BOX) {
        take_any_boxes(totals, at, taps);
    } else if (IS_MASKED && how.order == PG_TAPS_IN_STRETCHES) {
#pragma unroll 1
        for (int first = 0; first < taps; first++) {
            const int length = cast<int>(tap_at(first).weight);
            take_any_boxes(
                totals, [&](int i) { return at(first + i); }, length);
            first += length;
        }
    } else if (CAN_PAIR && how.order == PG_TAPS_PAIRED) {
        take_taps<1>(totals, at, tap_at, taps / 2, false);
        in_chunks<TAPS != 0, TAPS / 2>(taps / 2, [&](auto count, int first) {
            take_pairs<decltype(count)::VALUE>(totals, at, tap_at, first, taps - 1 - first,
                                               how.sign);
        });
    } else {
        const auto step = [&](auto count, int first) {
            take_taps<decltype(count)::VALUE>(totals, at, tap_at, first, how.skips_zeros);
        };
        const bool starts_with_last =
            CAN_PAIR && is_integer<Out> && how.order == PG_TAPS_LAST_FIRST;
        if (starts_with_last)
            step(Constant<1>(), taps - 1);
        if (TAPS && starts_with_last)
            in_chunks<true, (TAPS ? TAPS - 1 : 0)>(taps - 1, step);
        else
            in_chunks<TAPS != 0, TAPS>(taps - starts_with_last, step);
    }
}
} // namespace pg::windows
