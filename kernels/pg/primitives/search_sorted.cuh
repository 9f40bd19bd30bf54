// numpy.searchsorted, with the types of search.cuh.
#pragma once
#include "pg/abi/common.h"
#include "pg/primitives/search.cuh"

extern "C" __global__ void __launch_bounds__(PG_BLOCK_THREADS)
    pygpu_search_sorted(const Entry *__restrict__ entries, pg::i64 count,
                        const Query *__restrict__ queries, pg::i64 size, pg::u32 right,
                        pg::i64 *__restrict__ places) {
    const pg::i64 at = pg::i64(blockIdx.x) * blockDim.x + threadIdx.x;
    if (at < size)
        places[at] = pg::search(entries, count, pg::comparable(queries[at]), right);
}
