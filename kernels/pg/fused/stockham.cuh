// The Fourier transform of one line by the threads that share it, which have its points in their
// registers before and after. src/engine/tape/transforms/transforms.h has the terms.
//
// In Stockham's form, a round of radix R turns transforms of `span` points into ones of span * R,
// and writes them in order, so no digits are ever reversed.
//
// The generated text before this file defines `Real`, `Complex`, the butterflies and the tables.
// Contraction is off in fused kernels, so the products that may be fused say so.
#pragma once
#include "pg/abi/fused.h"
#include "pg/lanes.cuh"
#include "pg/shared.cuh"

namespace pg::fourier {
PG_DEVICE Complex product(Complex a, Complex b) {
    return {::fma(a.real(), b.real(), -(a.imag() * b.imag())),
            ::fma(a.real(), b.imag(), a.imag() * b.real())};
}

// sum + z * factor
PG_DEVICE Complex plus_times(Complex sum, Complex z, Real factor) {
    return {::fma(z.real(), factor, sum.real()), ::fma(z.imag(), factor, sum.imag())};
}

// The inverse transform is the forward one, with the two parts swapped before and after.
PG_DEVICE Complex swapped(Complex z) { return {z.imag(), z.real()}; }

// `Plan` is generated. Its lines lie in shared memory with their cells CELL_STRIDE apart.
template <class Plan> struct Line {
    static constexpr int POINTS = Plan::POINTS, STEPS = Plan::STEPS, THREADS = POINTS / STEPS;
    Complex *cells;
    u32 thread;

    PG_DEVICE Complex &cell(u32 first, int further) const {
        return (cells + first * Plan::CELL_STRIDE)[further * Plan::CELL_STRIDE];
    }

    static PG_DEVICE void wait_for_line() {
        if constexpr (Plan::IS_WITHIN_WARP)
            __syncwarp();
        else
            __syncthreads();
    }

    static PG_DEVICE Complex twiddle(u32 first, int further) {
        return (reinterpret_cast<const Complex *>(table) + first)[further];
    }

    // Multiplies x[r] by w to the power r. The table has only some powers, since a load costs more
    // than a product, but each of the others is just one product away.
    template <int span, int start, int R> static PG_DEVICE void turn(Complex (&x)[R], u32 k) {
        Complex low[PG_LOW_POWERS], high;
#pragma unroll
        for (int r = 1; r < R; r++) {
            const int rest = r % PG_LOW_POWERS;
            if (r < PG_LOW_POWERS)
                low[r] = twiddle(k, start + (r - 1) * span);
            else if (!rest)
                high = twiddle(k, start + PG_TABULATED_POWERS(r) * span);
            x[r] = product(x[r], r < PG_LOW_POWERS ? low[r]
                                 : rest            ? product(high, low[rest])
                                                   : high);
        }
    }

    // `gap` cells were left free after each `span` that the round before wrote. This round's
    // twiddles begin at `start` of the table.
    template <int round = 0, int span = 1, int gap = 0, int start = 0>
    PG_DEVICE void forward(Complex (&points)[STEPS]) const {
        constexpr int R = Plan::RADICES[round], BUTTERFLIES = POINTS / R;
        constexpr int TURNS = (BUTTERFLIES + THREADS - 1) / THREADS;
        const auto has = [&](int i) {
            return (i + 1) * THREADS <= BUTTERFLIES || thread + i * THREADS < BUTTERFLIES;
        };
        Complex x[TURNS][R];
#pragma unroll
        for (int i = 0; i < TURNS; i++) {
            if (!has(i))
                continue;
            const u32 j = thread + i * THREADS;
#pragma unroll
            for (int r = 0; r < R; r++)
                if constexpr (round == 0)
                    x[i][r] = points[i + r * TURNS];
                else
                    x[i][r] = cell(j + j / span * gap, r * (BUTTERFLIES / span * (span + gap)));
            if constexpr (round > 0)
                turn<span, start>(x[i], j % span);
            butterfly(x[i]);
        }
        if constexpr (round + 1 == Plan::ROUNDS) {
#pragma unroll
            for (int step = 0; step < STEPS; step++)
                points[step] = x[step % TURNS][step / TURNS];
        } else {
            constexpr int next_gap = Plan::GAPS[round];
            wait_for_line();
#pragma unroll
            for (int i = 0; i < TURNS; i++) {
                const u32 j = thread + i * THREADS;
#pragma unroll
                for (int r = 0; r < R; r++)
                    if (has(i))
                        cell(j / span * (span * R + next_gap) + j % span, r * span) = x[i][r];
            }
            wait_for_line();
            forward<round + 1, span * R, next_gap,
                    start + (round ? PG_TABULATED_POWERS(R) * span : 0)>(points);
        }
    }

    PG_DEVICE void inverse(Complex (&points)[STEPS]) const {
#pragma unroll
        for (int step = 0; step < STEPS; step++)
            points[step] = swapped(points[step]);
        forward(points);
#pragma unroll
        for (int step = 0; step < STEPS; step++)
            points[step] = swapped(points[step]);
    }

    // Real transforms

    static constexpr int FREQUENCIES = Plan::IS_PAIRED ? POINTS + 1 : POINTS / 2 + 1;
    static constexpr int HALF_STEPS = (FREQUENCIES + THREADS - 1) / THREADS;

    PG_DEVICE bool has_frequency(int step) const {
        return (step + 1) * THREADS <= FREQUENCIES || thread + step * THREADS < FREQUENCIES;
    }

    // Lets the line's other threads see these, and gives the first the last place too if it has
    // none.
    template <int count> PG_DEVICE void share(const Complex (&values)[count]) const {
        wait_for_line();
#pragma unroll
        for (int step = 0; step < count; step++)
            if (has_frequency(step))
                cell(thread, step * THREADS) = values[step];
        if (Plan::IS_PAIRED && count == STEPS && thread == 0)
            cell(0, POINTS) = values[0];
        wait_for_line();
    }

    // The conjugate of what was shared at POINTS - k, for this step's frequency k.
    PG_DEVICE Complex opposite(int step) const {
        return conj(cell(POINTS - thread, -step * THREADS));
    }

    // exp(-pi i k / POINTS) for that k, from the one of the thread's first step.
    static PG_DEVICE Complex half_twiddle(Complex first, int step) {
        return step == 0 ? first
               : 2 * step == STEPS
                   ? over_i(first)
                   : product(first, {step_roots[2 * step], step_roots[2 * step + 1]});
    }

    // With paired points, the even and the odd elements were transformed as one complex line. Their
    // spectra are its symmetric and antisymmetric parts, and one round of radix two joins them.
    PG_DEVICE void from_real(Complex (&points)[STEPS], Complex (&spectrum)[HALF_STEPS]) const {
        forward(points);
        if constexpr (Plan::IS_PAIRED) {
            const Complex first = twiddle(thread, Plan::HALF_TWIDDLES) * Real(0.5);
            share(points);
#pragma unroll
            for (int step = 0; step < STEPS; step++) {
                const Complex z = points[step], other = opposite(step);
                spectrum[step] = plus_times(product(over_i(z - other), half_twiddle(first, step)),
                                            z + other, Real(0.5));
            }
            spectrum[STEPS] = points[0].real() - points[0].imag();
        } else {
#pragma unroll
            for (int step = 0; step < HALF_STEPS; step++)
                spectrum[step] = points[step];
        }
        if (thread == 0)
            spectrum[0].imag(0);
    }

    // As NumPy does, it ignores the imaginary parts that no real line's spectrum could have.
    PG_DEVICE void to_real(Complex (&spectrum)[HALF_STEPS], Complex (&points)[STEPS]) const {
        if (thread == 0)
            spectrum[0].imag(0);
        if constexpr (Plan::IS_PAIRED) {
            const Complex first = twiddle(thread, Plan::HALF_TWIDDLES);
            spectrum[STEPS].imag(0);
            share(spectrum);
#pragma unroll
            for (int step = 0; step < STEPS; step++) {
                const Complex z = spectrum[step], other = opposite(step);
                points[step] =
                    z + other + times_i(product(z - other, conj(half_twiddle(first, step))));
            }
        } else {
            share(spectrum);
#pragma unroll
            for (int step = 0; step < STEPS; step++)
                points[step] = has_frequency(step) ? spectrum[step % HALF_STEPS] : opposite(step);
        }
        inverse(points);
    }
};
} // namespace pg::fourier
