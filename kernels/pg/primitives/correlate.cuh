// out[k] = the sum over j of signal[k + first + j] * taps[j], wherever both exist.
// The text before it defines Element, its form in memory Stored, and Sum. The blockDim.x threads
// of a row share one result.
#pragma once
#include "pg/combine.cuh"
#include "pg/math/operations.cuh"

extern "C" __global__ void __launch_bounds__(PG_MAX_BLOCK_THREADS)
    pygpu_correlate(const Stored *__restrict__ signal, pg::i64 length,
                    const Stored *__restrict__ taps, pg::i64 tap_count, pg::i64 first,
                    Element *__restrict__ out, pg::i64 size) {
    using namespace pg;
    constexpr u32 PIECE = 1024; // terms; summing in two levels keeps long sums accurate
    const i64 k = i64(blockIdx.x) * blockDim.y + threadIdx.y, start = k + first;
    const i64 end = k >= size ? 0 : length - start < tap_count ? length - start : tap_count;
    const auto add = [](Sum a, Sum b) { return Sum(op::add(a, b)); };
    const u32 step = blockDim.x;
    Sum sum = Sum(0);
    for (i64 j = (start < 0 ? -start : 0) + threadIdx.x; j < end; j += PIECE * step) {
        const Stored *x = signal + start + j, *y = taps + j;
        const u32 span = end - j < PIECE * step ? u32(end - j) : PIECE * step;
        Sum piece = Sum(0);
#pragma unroll 4
        for (u32 i = 0; i < span; i += step)
            piece = add(piece, op::multiply(cast<Sum>(x[i]), cast<Sum>(y[i])));
        sum = add(sum, piece);
    }
    sum = combine<false>(sum, add);
    if (k < size && threadIdx.x == 0)
        out[k] = cast<Element>(sum);
}
