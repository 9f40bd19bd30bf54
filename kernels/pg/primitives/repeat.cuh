// Repeats each item until its end. The text before it defines Item, and the types of search.cuh.
#pragma once
#include "pg/abi/common.h"
#include "pg/primitives/search.cuh"

extern "C" __global__ void __launch_bounds__(PG_BLOCK_THREADS)
    pygpu_repeat(const Item *__restrict__ items, const Entry *__restrict__ ends, pg::i64 count,
                 Item *__restrict__ out, pg::i64 size) {
    const pg::i64 at = pg::i64(blockIdx.x) * blockDim.x + threadIdx.x;
    if (at < size) // the last item takes all that is left, whatever its end
        out[at] = items[pg::search(ends, count - 1, at, true)];
}
