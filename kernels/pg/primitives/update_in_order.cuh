// element = update(element, value) at each offset, for any function: the updates of one element
// come in their given order. The offsets are sorted, and one thread makes all of an element's.
// The text before it defines Element, its form in memory Stored, Given, `update` and ALIGNED.
#pragma once
#include "pg/abi/common.h"
#include "pg/lanes.cuh"
#include "pg/math/operations.cuh"

// Each offset names a `run` of adjacent elements. `step` is 1, or 0 if there is a single value.
extern "C" __global__ void __launch_bounds__(PG_BLOCK_THREADS)
    pygpu_update_in_order(char *target, const pg::i64 *__restrict__ offsets,
                          const Given *__restrict__ values, pg::i64 step, pg::i64 run,
                          pg::i64 size) {
    using namespace pg;
    i64 at = i64(blockIdx.x) * blockDim.x + threadIdx.x, position = run > 1 ? at / run : at;
    const i64 offset = at < size ? offsets[position] : PG_NOWHERE;
    if (offset == PG_NOWHERE || (position > 0 && offsets[position - 1] == offset))
        return;
    char *const place = target + offset + (at - position * run) * sizeof(Stored);
    Element element = cast<Element>(load_one<Stored, ALIGNED>(place));
    for (; at < size && offsets[position] == offset; at += run, position++)
        element = update(element, values[at * step]);
    store_one<ALIGNED>(place, Stored(element));
}
