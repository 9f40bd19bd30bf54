// The exchanges of an LU factorisation as a permutation: src/engine/solvers/pivots.h.
//
// They depend on one another, but the way of one row through them depends on no other row. So each
// thread follows its own, forward to where it ends or backward to where it came from.
#pragma once
#include "pg/abi/common.h"
#include "pg/types.cuh"

extern "C" __global__ void __launch_bounds__(PG_BLOCK_THREADS)
    pygpu_pivots(const int *__restrict__ pivots, int count, bool forward, int *__restrict__ order,
                 int rows, pg::i64 size) {
    using namespace pg;
    const i64 own = i64(blockIdx.x) * PG_BLOCK_THREADS + threadIdx.x;
    if (own >= size)
        return;
    pivots += own / rows * count;
    int row = own % rows;
    bool is_valid = true;
#pragma unroll 16
    for (int step = 0; step < count; step++) {
        const int k = forward ? step : count - 1 - step, other = pivots[k];
        is_valid &= u32(other) < u32(rows);
        row = row == k ? other : row == other ? k : row;
    }
    order[own] = is_valid ? row : 0x7fffffff;
}
