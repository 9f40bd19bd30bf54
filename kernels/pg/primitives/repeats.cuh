// Finds the last of the positions that name each element; see src/engine/primitives/repeats.h.
// The text before this file defines `Position`.
#pragma once
#include "pg/abi/common.h"
#include "pg/types.cuh"

extern "C" __global__ void __launch_bounds__(PG_BLOCK_THREADS)
    pygpu_note_latest(char *latest, const pg::i64 *places, pg::i64 count) {
    const pg::i64 i = pg::i64(blockIdx.x) * blockDim.x + threadIdx.x;
    if (i >= count)
        return;
    // Atomics on one address take turns, so only the end of a run of equal places issues one.
    const pg::i64 place = places[i];
    if (place >= 0 && (i + 1 == count || places[i + 1] != place))
        atomicMax(reinterpret_cast<Position *>(latest + place), Position(i + 1));
}
