// Fills the table of slots.cuh. If there is one block, it first clears some words of memory, which
// saves a small call a launch.
#pragma once
#include "pg/regions/slots.cuh"

extern "C" __global__ void __launch_bounds__(PG_MAX_BLOCK_THREADS)
    pygpu_list_labels(PG_PARAMETER(pg_label_index) index, pg::u64 *memory, pg::u32 words) {
    using namespace pg;
    for (u32 at = threadIdx.x; at < words; at += blockDim.x)
        memory[at] = 0;
    __syncthreads();
    for (u32 slot = blockIdx.x * blockDim.x + threadIdx.x; index.labels && slot < index.count;
         slot += gridDim.x * blockDim.x) {
        const i64 label = index.labels[slot];
        if (u64(label) - u64(index.labels[0]) != slot)
            index.table[0] = true;
        probe(index, label, [&](u32 *entry) { return atomicCAS(entry, 0u, slot + 1); });
    }
}
