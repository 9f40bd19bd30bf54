// The spline prefilter of a run: consecutive results along a line, which one thread makes.
//
// For each pole z, the filter is the recurrence y[k] = x[k] + z * y[k - 1] run forward and then
// backward, which spreads a sample as z^|k|. That fades within the HALO, so a run that reads this
// far outside itself needs nothing from any other run.
//
// The text before it defines In, its form in memory Stored, Real, Index, ORDER, HALO, and the
// lengths RUN and RUN_ACROSS.
#pragma once
#include "pg/abi/sampling.h"
#include "pg/types.cuh"

// Runs at an edge would take more registers than the rest need, and leave room for fewer blocks.
constexpr int RESIDENT_BLOCKS = 3;
constexpr f64 ALL_POLES[][2] = PG_SPLINE_POLES;
constexpr f64 LARGE_POLE = ALL_POLES[ORDER - 2][0], SMALL_POLE = ALL_POLES[ORDER - 2][1];
constexpr int POLES = ORDER / 2;

// The filters of the two poles, one after the other, equal a weighted sum of them side by side.
PG_DEVICE constexpr f64 gain_of(f64 z, f64 other) {
    return z / (z / ((1 - z) * (1 - z)) - other / ((1 - other) * (1 - other)));
}

// next() gives the samples in order, from HALO before the run to HALO after it.
template <int count, class Next> PG_DEVICE void filter_run(Next next, Real (&results)[count]) {
    constexpr f64 poles[] = {LARGE_POLE, SMALL_POLE};
    constexpr Real gains[] = {gain_of(LARGE_POLE, SMALL_POLE), gain_of(SMALL_POLE, LARGE_POLE)};
    Real samples[count], left[POLES] = {}, right[POLES] = {};
#pragma unroll
    for (int k = 0; k < HALO; k++) {
        const Real sample = next();
#pragma unroll
        for (int p = 0; p < POLES; p++)
            left[p] = fma(left[p], Real(poles[p]), sample);
    }
#pragma unroll
    for (int k = 0; k < count; k++)
        samples[k] = next();
    f64 powers[] = {1, 1};
#pragma unroll
    for (int k = 0; k < HALO; k++) {
        const Real sample = next();
#pragma unroll
        for (int p = 0; p < POLES; p++) {
            right[p] = fma(sample, Real(powers[p]), right[p]);
            powers[p] *= poles[p];
        }
    }
#pragma unroll
    for (int p = 0; p < POLES; p++) {
        const Real z = poles[p];
        Real forward[count];
#pragma unroll
        for (int k = 0; k < count; k++)
            forward[k] = fma(k ? forward[k - 1] : left[p], z, samples[k]);
        // What the backward recurrence would have reached, had both run on beyond the run.
        Real backward = fma(forward[count - 1], z, right[p]) * Real(1 / (1 - poles[p] * poles[p]));
#pragma unroll
        for (int k = count - 1; k >= 0; k--) {
            backward = fma(backward, z, forward[k]);
            results[k] = p ? fma(backward, gains[p], results[k]) : backward * gains[p];
        }
    }
}

// Walks along a padded line and on past its ends, where it repeats, forward or back and forth. It
// has no branches, so that all the loads of a run are under way together.
struct Walk {
    typedef wrapping<Index> Count;
    Index length, padding, period, turn, phase;
    Count last_unfilled;

    PG_DEVICE Walk(const pg_prefilter_task &task, Index length, Index start)
        : length(length), padding(task.padding),
          last_unfilled(Count(length - 1) | -Count(task.mode != PG_MODE_GRID_CONSTANT)) {
        const Index padded = length + 2 * padding;
        const bool repeats_ends = task.mode == PG_MODE_REFLECT || task.mode == PG_MODE_NEAREST;
        turn = 2 * padded - (repeats_ends ? 1 : 2);
        period = task.mode == PG_MODE_GRID_WRAP || padded == 1 ? padded : turn + repeats_ends;
        phase = start % period;
        phase += phase < 0 ? period : 0;
    }

    // The next position in the input. `is_fill` says if the fill stands there instead.
    PG_DEVICE Index next(bool &is_fill) {
        const Index position = min(phase, turn - phase) - padding;
        phase = phase + 1 == period ? 0 : phase + 1;
        is_fill = Count(position) > last_unfilled;
        return max(min(position, length - 1), Index(0));
    }
};

// The run that begins at `start` of a padded line along the task's `length`.
PG_DEVICE void filter_from_memory(const pg_prefilter_task &task, const Stored *__restrict__ line,
                                  Index stride, Index start, Real fill, Real (&results)[RUN]) {
    const Index first = start - HALO - task.padding;
    if (first >= 0 && first + RUN + 2 * HALO <= Index(task.length)) {
        Index position = first;
        filter_run([&] { return Real(In(line[position++ * stride])); }, results);
        return;
    }
    Walk walk(task, task.length, start - HALO);
    filter_run(
        [&] {
            bool is_fill;
            const Real sample = Real(In(line[walk.next(is_fill) * stride]));
            return is_fill ? fill : sample;
        },
        results);
}
