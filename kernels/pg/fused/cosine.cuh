// The cosine and sine transforms of types 2 and 3 of a real line of even length N, by one real
// Fourier transform of that length, as Makhoul did.
//
// The *folded* line has the even samples upwards and then the odd ones downwards. Its spectrum at
// k, times the phase exp(-pi i k / 2N), is half of y[k] - i y[N - k] for the cosine transform y of
// type 2. Type 3 takes the same steps from last to first. A sine transform is the cosine one with
// its odd samples negated and its frequencies reversed.
#pragma once
#include "pg/fused/stockham.cuh"

namespace pg::fourier {
template <class Line, int flags> struct Cosine {
    static constexpr int STEPS = Line::STEPS, THREADS = Line::THREADS, POINTS = Line::POINTS;
    static constexpr int N = 2 * POINTS;
    static constexpr Real ROOT_2 = Real(1.41421356237309504880);
    static constexpr Real ODD_SIGN = flags & PG_AS_SINE ? -1 : 1;
    Line line;

    // The line's cells as real numbers, at `first` plus `further`.
    PG_DEVICE Real &number(u32 first, int further) const {
        if (further % 2)
            first += further, further = 0;
        return reinterpret_cast<Real *>(&line.cell(first / 2, further / 2))[first % 2];
    }

    // This step's number counted from the start, or from `end` backwards.
    PG_DEVICE Real &upwards(int step, int start = 0) const {
        return number(start + line.thread, step * THREADS);
    }
    PG_DEVICE Real &downwards(int step, int end) const {
        return number(end - line.thread, -step * THREADS);
    }

    // The places of this step's frequencies k and N - k. In place of N, which is none, stands N
    // / 2.
    PG_DEVICE Real &low(int step) const {
        return flags & PG_AS_SINE ? downwards(step, N - 1) : upwards(step);
    }
    PG_DEVICE Real &high(int step) const {
        if (step == 0) {
            const u32 k = line.thread ? line.thread : POINTS;
            return number(flags & PG_AS_SINE ? k - 1 : N - k, 0);
        }
        return flags & PG_AS_SINE ? upwards(step - 1, THREADS - 1) : downwards(step, N);
    }

    // The phase of this step's k, from that of the thread's first.
    static PG_DEVICE Complex phase(Complex first, int step) {
        const int at = 2 * (THREADS + step);
        return step ? product(first, {phases[at], phases[at + 1]}) : first;
    }
    PG_DEVICE Complex first_phase() const {
        return reinterpret_cast<const Complex *>(phases)[line.thread];
    }

    // Between a thread's pairs of neighbours and the cells.
    PG_DEVICE void put(const Complex (&pairs)[STEPS]) const {
        Line::wait_for_line();
#pragma unroll
        for (int step = 0; step < STEPS; step++)
            line.cell(line.thread, step * THREADS) = pairs[step];
        Line::wait_for_line();
    }
    PG_DEVICE void take(Complex (&pairs)[STEPS]) const {
        Line::wait_for_line();
#pragma unroll
        for (int step = 0; step < STEPS; step++)
            pairs[step] = line.cell(line.thread, step * THREADS);
    }

    PG_DEVICE void type_2(Complex (&pairs)[STEPS], Real scale) const {
        Line::wait_for_line();
#pragma unroll
        for (int step = 0; step < STEPS; step++) {
            upwards(step) = pairs[step].real();
            downwards(step, N - 1) = ODD_SIGN * pairs[step].imag();
        }
        take(pairs);
        Complex spectrum[STEPS + 1];
        line.from_real(pairs, spectrum);
        const Complex first = first_phase() * (2 * scale);
        Line::wait_for_line();
#pragma unroll
        for (int step = 0; step < STEPS; step++) {
            Complex y = conj(product(spectrum[step], phase(first, step)));
            if (step == 0 && line.thread == 0)
                y = {spectrum[0].real() * (scale * (flags & PG_AS_ORTHOGONAL ? ROOT_2 : 2)),
                     spectrum[STEPS].real() * (scale * ROOT_2)};
            low(step) = y.real();
            high(step) = y.imag();
        }
        take(pairs);
    }

    PG_DEVICE void type_3(Complex (&pairs)[STEPS], Real scale) const {
        put(pairs);
        const Complex first = first_phase() * scale;
        Complex spectrum[STEPS + 1];
#pragma unroll
        for (int step = 0; step < STEPS; step++)
            spectrum[step] = conj(product({low(step), high(step)}, phase(first, step)));
        spectrum[STEPS] = high(0) * (scale * ROOT_2); // only the first thread's counts
        if (line.thread == 0)
            spectrum[0] = low(0) * (scale * (flags & PG_AS_ORTHOGONAL ? ROOT_2 : 1));
        line.to_real(spectrum, pairs);
        put(pairs);
#pragma unroll
        for (int step = 0; step < STEPS; step++)
            pairs[step] = {upwards(step), ODD_SIGN * downwards(step, N - 1)};
    }

    // A thread has samples 2 j and 2 j + 1 for each of its points j, before and after.
    PG_DEVICE void run(Complex (&pairs)[STEPS], Real scale) const {
        if constexpr (flags & PG_AS_TYPE_3)
            type_3(pairs, scale);
        else
            type_2(pairs, scale);
    }
};
} // namespace pg::fourier
