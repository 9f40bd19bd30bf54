// The kernel for a tape with Fourier transforms. src/engine/tape/transforms/transforms.h has the
// terms.
//
// A block owns a few lines. The generated text defines `Program`, and after this file a function
// that lists its stages and transforms in order. A thread's part of its line stays in `held`, which
// is registers, from the first to the last.
#pragma once
#include "pg/fused/cosine.cuh"

namespace pg {
using fourier::Complex;
using fourier::Real;
typedef fourier::Line<Plan> Line;
constexpr int BLOCK_THREADS = Tiling::GROUPS * Line::THREADS * Tiling::ABREAST;

#if __CUDA_ARCH__ == 750
constexpr int MOST_BLOCKS = 1024 / ((BLOCK_THREADS + 31) / 32 * 32);
#else
constexpr int MOST_BLOCKS = 1536 / ((BLOCK_THREADS + 31) / 32 * 32);
#endif
// The compiler would ignore a request for more threads than a multiprocessor holds.
constexpr int MIN_BLOCKS = Tiling::MIN_BLOCKS < MOST_BLOCKS ? Tiling::MIN_BLOCKS : MOST_BLOCKS;

struct Place {
    Line line;
    u32 group;
    Count number; // of the line
};

// Worked out afresh for each stage and transform. If the compiler saw that it is the same, it would
// keep every address and twiddle of one for the next, and run out of registers.
PG_DEVICE Place locate() {
    u32 id = threadIdx.x;
    asm volatile("" : "+r"(id));
    id &= PG_MAX_BLOCK_THREADS - 1;
    const u32 beside = id % Tiling::ABREAST, down = id / Tiling::ABREAST;
    const u32 group = Tiling::GROUPS > 1 ? down / Line::THREADS : 0;
    Complex *cells = shared_values<Complex>();
    return {
        {cells + group * Tiling::PITCH * Tiling::ABREAST + beside, down - group * Line::THREADS},
        group,
        (Count(blockIdx.x) * Tiling::GROUPS + group) * Tiling::ABREAST + beside};
}

// Each line of a plane gets the column with its own number.
PG_DEVICE void transpose(Complex (&points)[Line::STEPS]) {
    constexpr int PITCH = Tiling::TRANSPOSING_PITCH;
    const Place at = locate();
    const u32 row = at.group % Line::POINTS;
    Complex *plane = shared_values<Complex>() + (at.group - row) * PITCH;
    __syncthreads();
#pragma unroll
    for (int step = 0; step < Line::STEPS; step++)
        (plane + row * PITCH + at.line.thread)[step * Line::THREADS] = points[step];
    __syncthreads();
#pragma unroll
    for (int step = 0; step < Line::STEPS; step++)
        points[step] = (plane + at.line.thread * PITCH + row)[step * Line::THREADS * PITCH];
    if constexpr (Plan::IS_WITHIN_WARP) // the next round waits for its own warp alone
        __syncthreads();
}

struct Lines {
    const Arguments &a;
    Program program;
    Program::Values held[Line::STEPS + 1];

    // The loads of each of the `batches` are issued before the first of them is used.
    template <int stage, bool halved, int batches> PG_DEVICE void sweep() {
        constexpr int STEPS = halved ? Line::HALF_STEPS : Line::STEPS;
        constexpr int BATCH = (STEPS + batches - 1) / batches;
        constexpr int PACE = Line::THREADS * (halved ? 1 : LANES);
        const Place at = locate();
        if (at.number >= a.threads[1])
            return;
        Cursor first(a, halved ? 0 : at.line.thread, at.number, halved ? at.line.thread : 0);
        first.count = halved ? 1 : LANES;
#pragma unroll
        for (int start = 0; start < STEPS; start += BATCH) {
#pragma unroll
            for (int step = start; step < start + BATCH; step++)
                if (step < STEPS && (!halved || at.line.has_frequency(step)))
                    program.load<false>(Stage<stage>(), first.further(step * PACE), held[step]);
#pragma unroll
            for (int step = start; step < start + BATCH; step++)
                if (step < STEPS && (!halved || at.line.has_frequency(step)))
                    program.step(Stage<stage>(), first.further(step * PACE), held[step]);
        }
    }

    // `kind` is a pg_transform. `from` and `to` are members of Values. The scale is that scalar
    // word, unless it is -1.
    template <int kind, auto from, auto to, int scale_word> PG_DEVICE void transform() {
        const Line line = locate().line;
        const auto scaled = [&](auto value) {
            if constexpr (scale_word < 0)
                return value;
            else
                return value * a.scalar<Real>(scale_word);
        };
        Complex points[Line::STEPS], spectrum[Line::HALF_STEPS];
        if constexpr (kind == PG_TRANSFORM_SWAP_HALVES) {
#pragma unroll
            for (int step = 0; step < Line::STEPS; step++)
                PG_EACH_LANE (lane) {
                    (held[step].*to)[lane] =
                        (held[(step + Line::STEPS / 2) % Line::STEPS].*from)[lane];
                }
        } else if constexpr (kind >= PG_TRANSFORM_COSINE) {
#pragma unroll
            for (int step = 0; step < Line::STEPS; step++)
                points[step] = {(held[step].*from)[0], (held[step].*from)[LANES - 1]};
            fourier::Cosine<Line, kind - PG_TRANSFORM_COSINE>{line}.run(points, scaled(Real(1)));
#pragma unroll
            for (int step = 0; step < Line::STEPS; step++)
                PG_EACH_LANE (lane) {
                    (held[step].*to)[lane] = lane ? points[step].imag() : points[step].real();
                }
        } else if constexpr (kind == PG_TRANSFORM_TO_REAL) {
#pragma unroll
            for (int step = 0; step < Line::HALF_STEPS; step++)
                spectrum[step] = (held[step].*from)[0];
            line.to_real(spectrum, points);
#pragma unroll
            for (int step = 0; step < Line::STEPS; step++)
                PG_EACH_LANE (lane) {
                    (held[step].*to)[lane] =
                        scaled(lane ? points[step].imag() : points[step].real());
                }
        } else if constexpr (kind == PG_TRANSFORM_FROM_REAL) {
#pragma unroll
            for (int step = 0; step < Line::STEPS; step++)
                points[step] = {(held[step].*from)[0],
                                LANES > 1 ? (held[step].*from)[LANES - 1] : 0};
            line.from_real(points, spectrum);
#pragma unroll
            for (int step = 0; step < Line::HALF_STEPS; step++)
                (held[step].*to)[0] = scaled(spectrum[step]);
        } else {
#pragma unroll
            for (int step = 0; step < Line::STEPS; step++)
                points[step] = (held[step].*from)[0];
            constexpr bool across = kind >= PG_TRANSFORM_FORWARD_ACROSS;
            if constexpr (across)
                transpose(points);
            if constexpr (kind == PG_TRANSFORM_INVERSE || kind == PG_TRANSFORM_INVERSE_ACROSS)
                line.inverse(points);
            else
                line.forward(points);
            if constexpr (across)
                transpose(points);
#pragma unroll
            for (int step = 0; step < Line::STEPS; step++)
                (held[step].*to)[0] = scaled(points[step]);
        }
    }

    PG_DEVICE Lines(const Arguments &arguments) : a(arguments) {}
    PG_DEVICE void run();
};
} // namespace pg

extern "C" __global__ void __launch_bounds__(pg::BLOCK_THREADS, pg::MIN_BLOCKS)
    pygpu_fused(PG_PARAMETER(pg::Arguments) a) {
    pg::Lines(a).run();
}
