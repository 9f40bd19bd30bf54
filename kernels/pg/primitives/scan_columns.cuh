// A scan along the middle axis of a dense (outer, length, inner) array, with `Scan` as in scan.cuh.
//
// A thread walks down one piece of one column. If columns are cut into several pieces, a first
// launch stores only the pieces' totals, and the scan of those, `ends`, seeds the second.
#pragma once
#include "pg/abi/common.h"

// The result where a piece's own running sum has reached `sum`, for a MONOTONIC scan. The results
// `before` the piece and at its `end` come from a scan that rounded in another order. Stopping at
// `end`, on the side where the piece's `total` lies, keeps the steps across both ends in order.
template <class T> PG_DEVICE T between_ends(T sum, T total, T before, T end) {
    const T value = before + sum;
    return (sum <= total && value > end) || (sum >= total && value < end) ? end : value;
}

extern "C" __global__ void __launch_bounds__(PG_BLOCK_THREADS, 4)
    pygpu_scan_columns(const Scan::In *__restrict__ from, Scan::Out *__restrict__ to,
                       Scan::Value *totals, const Scan::Value *__restrict__ ends, pg::i64 threads,
                       pg::i64 length, pg::i64 inner, pg::i64 piece_length, pg::i64 pieces) {
    using namespace pg;
    typedef Scan::Value Value;
    constexpr int BATCH = sizeof(Scan::In) <= 8 ? 8 : 4; // loads in flight
    const i64 thread = i64(blockIdx.x) * blockDim.x + threadIdx.x;
    if (thread >= threads)
        return;
    const i64 piece = thread / inner % pieces, first = piece * piece_length;
    i64 at = (thread / inner / pieces * length + first) * inner + thread % inner;
    const bool seeded = to && piece > 0, bounded = seeded && Scan::MONOTONIC;
    const Value before = seeded ? ends[thread - inner] : Value();
    const Value total = bounded ? totals[thread] : Value(), end = bounded ? ends[thread] : Value();
    const auto result = [&](auto sum) {
        if constexpr (Scan::MONOTONIC)
            return bounded ? between_ends<decltype(sum)>(sum, total, before, end) : sum;
        else
            return sum;
    };
    bool started = seeded && !bounded;
    Value sum = before;
    for (i64 left = length - first < piece_length ? length - first : piece_length; left > 0;
         left -= BATCH, at += BATCH * inner) {
        Scan::In batch[BATCH];
#pragma unroll
        for (int i = 0; i < BATCH; i++)
            if (i < left)
                batch[i] = from[at + i * inner];
#pragma unroll
        for (int i = 0; i < BATCH; i++)
            if (i < left) {
                sum = started ? Scan::join(sum, Scan::read(batch[i])) : Scan::read(batch[i]);
                started = true;
                if (to)
                    to[at + i * inner] = Scan::write(result(sum));
            }
    }
    if (!to)
        totals[thread] = sum;
}
