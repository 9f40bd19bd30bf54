// Upsampling, a finite filter and downsampling along lines. src/engine/lines/polyphase.c explains
// the method and its terms. The text before it defines In, Value and the other members of its key.
#pragma once
#include "pg/lines/samples.cuh"

namespace pg {
// A complex number, or the part of it that a real column holds.
template <class T> PG_DEVICE T from_parts(f64 real, f64 imag, bool is_odd_column) {
    if constexpr (is_complex<T>)
        return T(real, imag);
    else
        return T(is_odd_column ? imag : real);
}

struct Line {
    const pg_polyphase_launch &launch;
    i64 outer, column;

    PG_DEVICE const In *input(i64 position) const {
        return static_cast<const In *>(launch.in) +
               ((outer * launch.length + position) * launch.inner + column);
    }
    PG_DEVICE Value *output(i64 position) const {
        return static_cast<Value *>(launch.out) +
               ((outer * launch.results + position) * launch.inner + column);
    }
    PG_DEVICE Value sample(i64 position) const {
        const Value fill = from_parts<Value>(launch.fill[0], launch.fill[1], column % 2);
        return extended(launch.extension, position, launch.length, fill,
                        [&](i64 within) { return cast<Value>(*input(within)); });
    }
};

PG_DEVICE void compute_one_result(const pg_polyphase_launch &launch) {
    const i64 index = i64(blockIdx.x) * blockDim.x + threadIdx.x, row = index / launch.inner;
    const i64 outer = row / launch.results, result = row - outer * launch.results;
    if (outer >= launch.outer)
        return;
    const Line line = {launch, outer, index - row * launch.inner};
    const i64 upsampled = result * launch.down + launch.first_phase;
    const Value *taps = static_cast<const Value *>(launch.taps);
    Value sum = Value(0);
    i64 position = upsampled / launch.up + launch.first_sample;
#pragma unroll 2
    for (i64 tap = upsampled % launch.up; tap < launch.tap_count; tap += launch.up) {
        const bool is_within = u64(position) < u64(launch.length);
        const Value x = is_within ? cast<Value>(*line.input(position)) : line.sample(position);
        sum = multiply_add(taps[tap * launch.tap_step], x, sum);
        position--;
    }
    *line.output(result) = sum;
}

// Puts the `span` samples from `start` on into the cells. This thread takes every `step`-th.
PG_DEVICE void load_tile(const Line &line, i64 start, u32 own, u32 step, Value *cells) {
    constexpr int AT_ONCE = 8;
    const pg_polyphase_launch &launch = line.launch;
    const u32 span = launch.span, skipped = u32(clamped<i64>(-start, 0, span));
    const u32 end = u32(clamped<i64>(launch.length - start, 0, span));
    const In *from = line.input(start + skipped + own);
    const i64 stride = step * launch.inner;
#pragma unroll 1
    for (u32 cell = skipped + own; cell < end; cell += AT_ONCE * step, from += AT_ONCE * stride) {
        In samples[AT_ONCE] = {};
#pragma unroll
        for (int i = 0; i < AT_ONCE; i++)
            if (cell + i * step < end)
                samples[i] = from[i * stride];
#pragma unroll
        for (int i = 0; i < AT_ONCE; i++)
            if (cell + i * step < end)
                cells[(cell + i * step) * launch.abreast] = cast<Value>(samples[i]);
    }
#pragma unroll 1
    for (u32 outside = own; outside < span - (end - skipped); outside += step) {
        const u32 cell = outside < skipped ? outside : outside + (end - skipped);
        cells[cell * launch.abreast] = line.sample(start + cell);
    }
}

// sums[k] += taps[j * tap_step] * x[(k - j) * step] for each j below count. Each tap needs only one
// new sample, since the others stay in a ring of registers.
template <int N>
PG_DEVICE void add_branch(Value (&sums)[N], const Value *taps, int tap_step, int count,
                          const Value *x, int step) {
    Value ring[N];
#pragma unroll
    for (int k = 1; k < N; k++)
        ring[k] = x[k * step];
    const auto add_tap = [&](int j) {
        const Value tap = taps[i64(j) * tap_step];
        ring[(N - j) % N] = x[-j * step];
#pragma unroll
        for (int k = N - 1; k >= 0; k--)
            sums[k] = multiply_add(tap, ring[(N + k - j) % N], sums[k]);
    };
#pragma unroll 1
    for (; count >= N; count -= N, taps += i64(N) * tap_step, x -= N * step)
#pragma unroll
        for (int j = 0; j < N; j++)
            add_tap(j);
#pragma unroll
    for (int j = 0; j < N - 1; j++) {
        if (j == count)
            break;
        add_tap(j);
    }
}

template <int N> PG_DEVICE void compute_tile(const pg_polyphase_launch &launch) {
    const u32 up = u32(launch.up), down = u32(launch.down), tap_count = u32(launch.tap_count);
    const u32 abreast = launch.abreast, parts = launch.parts, periods = launch.runs * N;
    const u32 own = threadIdx.y, step = parts * up * launch.runs; // among the threads of this line
    const u32 row = blockIdx.x / launch.tiles_across;
    const i64 column = i64(blockIdx.x % launch.tiles_across) * abreast + threadIdx.x;
    const i64 first_period = i64(row % launch.tiles_along) * periods;
    const Line line = {launch, row / launch.tiles_along, column};
    const bool is_active = column < launch.inner;
    Value *const cells = shared_values<Value>() + threadIdx.x;

    const u32 part = own % parts, place = own / parts % up, run = own / parts / up;
    const u32 upsampled = place * down + launch.first_phase, phase = upsampled % up;
    const u32 slice = launch.span - periods * down,
              newest = slice - 1 + run * N * down + upsampled / up;
    i64 start = first_period * down + launch.first_sample - (slice - 1);
    Value sums[N] = {};
#pragma unroll 1
    for (u32 first_tap = 0; first_tap < tap_count; first_tap += slice * up, start -= slice) {
        if (is_active)
            load_tile(line, start, own, step, cells);
        __syncthreads();
        const u32 count = clamped<u32>((tap_count - first_tap + up - 1 - phase) / up, 0, slice);
        const u32 whole = count / down, rest = count % down;
#pragma unroll 1
        for (u32 branch = part; branch < down && branch < count; branch += parts)
            add_branch(sums,
                       static_cast<const Value *>(launch.taps) +
                           int(first_tap + phase + branch * up) * launch.tap_step,
                       int(up * down) * launch.tap_step, whole + (branch < rest),
                       cells + (newest - branch) * abreast, down * abreast);
        __syncthreads();
    }

    // Through the cells, to add up the parts and to store neighbours together.
    const u32 results = periods * up, part_cells = (results | 1) * abreast;
#pragma unroll
    for (int k = 0; k < N; k++)
        cells[part * part_cells + ((run * N + k) * up + place) * abreast] = sums[k];
    __syncthreads();
    const u32 end =
        is_active ? u32(clamped<i64>(launch.results - first_period * up, 0, results)) : 0;
    Value *to = line.output(first_period * up + own);
    const i64 stride = step * launch.inner;
    if (parts == 1) {
#pragma unroll
        for (int k = 0; k < N; k++)
            if (own + k * step < end)
                to[k * stride] = cells[(own + k * step) * abreast];
        return;
    }
#pragma unroll 1
    for (u32 result = own; result < end; result += step, to += stride) {
        Value sum = cells[result * abreast];
#pragma unroll 2
        for (u32 other = 1; other < parts; other++)
            sum += cells[other * part_cells + result * abreast];
        *to = sum;
    }
}
} // namespace pg

extern "C" __global__ void __launch_bounds__(PG_POLYPHASE_THREADS)
    pygpu_polyphase(PG_PARAMETER(pg_polyphase_launch) given) {
    pg_polyphase_launch launch = given;
    if (UP) { // as constants, which spare the arithmetic on addresses
        launch.up = UP, launch.down = DOWN, launch.tap_step = TAP_STEP;
        launch.abreast = ABREAST, launch.parts = PARTS, launch.runs = RUNS;
        if (IS_ONE_ACROSS)
            launch.inner = ABREAST, launch.tiles_across = 1;
    }
    if (RUN)
        pg::compute_tile<RUN ? RUN : 1>(launch);
    else
        pg::compute_one_result(launch);
}
