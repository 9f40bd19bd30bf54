// The sums of spectra over runs of segments. src/engine/fft/spectra.h has the terms.
//
// The text before this file has a line's Plan, and defines Sample, SIGNALS, the GROUPS of threads
// that each take a run, and the PITCH of their cells. With IS_PACKED, no segment is padded and the
// samples of a point are aligned together.
#pragma once
#include "pg/abi/spectra.h"
#include "pg/fused/stockham.cuh"

namespace pg {
using fourier::Complex;
using fourier::Real;
typedef fourier::Line<Plan> Line;
constexpr int STEPS = Line::STEPS, THREADS = Line::THREADS;
constexpr int FREQUENCIES = Line::POINTS + Plan::IS_PAIRED, HELD = STEPS + Plan::IS_PAIRED;
constexpr int QUANTITIES = SIGNALS * SIGNALS;
constexpr int BLOCK_THREADS = GROUPS * THREADS;
// One signal in single precision needs no more than 128 registers, which leaves room for 512
// threads.
constexpr int MIN_BLOCKS = SIGNALS == 1 && sizeof(Real) == 4 ? 512 / BLOCK_THREADS : 1;

// Worked out afresh for each segment. If the compiler saw that it is the same, it would keep every
// weight and twiddle for the next, and run out of registers.
PG_DEVICE Line own_line() {
    u32 id = threadIdx.x;
    asm volatile("" : "+r"(id));
    id &= PG_MAX_BLOCK_THREADS - 1;
    const u32 group = GROUPS > 1 ? id / THREADS : 0;
    return {shared_values<Complex>() + group * PITCH, id - group * THREADS};
}

// A point of a segment or of the window, which is zero beyond `length` numbers.
template <class T> PG_DEVICE Complex load_point(const T *from, int point, int length) {
    const auto one = [&](int at) { return IS_PACKED || at < length ? from[at] : T(); };
    if constexpr (!Plan::IS_PAIRED) {
        return cast<Complex>(one(point));
    } else if constexpr (IS_PACKED) {
        T pair[2];
        load_packed(pair, from + 2 * point);
        return {cast<Real>(pair[0]), cast<Real>(pair[1])};
    } else {
        return {cast<Real>(one(2 * point)), cast<Real>(one(2 * point + 1))};
    }
}

// For each of a line's threads, the sum of all their values. A few first add a share each.
PG_DEVICE Complex line_sum(const Line &line, Complex value) {
    constexpr int SHARES = THREADS > 64 ? 16 : THREADS > 16 ? 8 : 1;
    Line::wait_for_line();
    line.cell(line.thread, 0) = value;
    Line::wait_for_line();
    if (line.thread < SHARES) {
#pragma unroll
        for (int other = SHARES; other < THREADS; other += SHARES)
            if (line.thread + other < THREADS)
                value += line.cell(line.thread, other);
        line.cell(line.thread, 0) = value;
    }
    Line::wait_for_line();
    Complex sum = line.cell(0, 0);
#pragma unroll
    for (int share = 1; share < SHARES; share++)
        sum += line.cell(0, share);
    return sum;
}

PG_DEVICE void transform_segment(const pg_spectra_job &job, const Sample *samples,
                                 Complex (&spectrum)[HELD]) {
    const Line line = own_line();
    Complex points[STEPS], mean = 0;
#pragma unroll
    for (int step = 0; step < STEPS; step++)
        points[step] = load_point(samples, line.thread + step * THREADS, job.length);
    if (job.centres) {
#pragma unroll
        for (int step = 0; step < STEPS; step++)
            mean += points[step];
        mean = line_sum(line, mean);
        if constexpr (Plan::IS_PAIRED)
            mean += fourier::swapped(mean);
        mean = {mean.real() / Real(job.length), mean.imag() / Real(job.length)};
    }
#pragma unroll
    for (int step = 0; step < STEPS; step++) {
        const Complex centred = points[step] - mean;
        const Complex weights = load_point(static_cast<const Real *>(job.window),
                                           line.thread + step * THREADS, job.length);
        points[step] = {centred.real() * weights.real(),
                        centred.imag() * (Plan::IS_PAIRED ? weights.imag() : weights.real())};
    }
    [&](auto &result) { // a template, so that only the branch that is taken has to compile
        if constexpr (sizeof result > sizeof points) {
            line.from_real(points, result);
        } else {
            line.forward(points);
#pragma unroll
            for (int step = 0; step < STEPS; step++)
                result[step] = points[step];
        }
    }(spectrum);
}

// sum + the real part of conj(a) b
PG_DEVICE Real plus_dot(Real sum, Complex a, Complex b) {
    return ::fma(a.real(), b.real(), ::fma(a.imag(), b.imag(), sum));
}
} // namespace pg

extern "C" __global__ void __launch_bounds__(BLOCK_THREADS, MIN_BLOCKS)
    pygpu_average_spectra(PG_PARAMETER(pg_spectra_job) job) {
    // Threads beyond the last run, or its last segment, repeat it, as they must meet the barriers.
    const i64 number = i64(blockIdx.x) * GROUPS + threadIdx.x / THREADS;
    const i64 run = number < job.all_runs ? number : job.all_runs - 1;
    const i64 signal = run / job.runs, first = (run - signal * job.runs) * job.run;
    Real sums[QUANTITIES][HELD] = {};
#pragma unroll 1
    for (i64 segment = first; segment < first + job.run; segment++) {
        const i64 start =
            signal * job.samples + (segment < job.count ? segment : job.count - 1) * job.hop;
        Complex spectra[SIGNALS][HELD];
#pragma unroll
        for (int i = 0; i < SIGNALS; i++)
            transform_segment(job, static_cast<const Sample *>(job.signals[i]) + start, spectra[i]);
        if (segment >= job.count)
            continue;
#pragma unroll
        for (int step = 0; step < HELD; step++) {
            const Complex x = spectra[0][step], y = spectra[SIGNALS - 1][step];
            const Complex left[] = {x, y, x, times_i(x)}, right[] = {x, y, y, y};
#pragma unroll
            for (int i = 0; i < QUANTITIES; i++)
                sums[i][step] = plus_dot(sums[i][step], left[i], right[i]);
        }
    }
#pragma unroll
    for (int step = 0; step < HELD; step++) {
        const int k = threadIdx.x % THREADS + step * THREADS;
        const Real weight = Real(job.weight) * (Plan::IS_PAIRED && k > 0 && step < STEPS ? 2 : 1);
#pragma unroll
        for (int i = 0; i < QUANTITIES; i++)
            if (number == run && k < FREQUENCIES)
                static_cast<Real *>(job.out)[(i * job.all_runs + run) * FREQUENCIES + k] =
                    sums[i][step] * weight;
    }
}
