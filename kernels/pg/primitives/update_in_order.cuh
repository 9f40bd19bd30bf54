// element = update(element, value) at each offset, for any function: the updates of one element
// come in their given order. The offsets are sorted, and one thread takes each run of equal ones.
// The text before it defines Element, its form in memory Stored, Given, `update` and ALIGNED.
#pragma once
#include "pg/abi/common.h"
#include "pg/lanes.cuh"
#include "pg/math/operations.cuh"

// `step` is 1, or 0 if there is a single value for all offsets.
extern "C" __global__ void __launch_bounds__(PG_BLOCK_THREADS)
    pygpu_update_in_order(char *target, const pg::i64 *__restrict__ offsets,
                          const Given *__restrict__ values, pg::i64 step, pg::i64 size) {
    using namespace pg;
    i64 at = i64(blockIdx.x) * blockDim.x + threadIdx.x;
    const i64 offset = at < size ? offsets[at] : PG_NOWHERE;
    if (offset == PG_NOWHERE || (at > 0 && offsets[at - 1] == offset))
        return;
    Element element = cast<Element>(load_one<Stored, ALIGNED>(target + offset));
    for (; at < size && offsets[at] == offset; at++)
        element = update(element, values[at * step]);
    store_one<ALIGNED>(target + offset, Stored(element));
}
