// The spline prefilter along one axis. Neighbouring threads take neighbouring lines.
#pragma once
#include "pg/sampling/prefilter.cuh"

extern "C" __global__ void __launch_bounds__(PG_BLOCK_THREADS, RESIDENT_BLOCKS)
    pygpu_prefilter(PG_PARAMETER(pg_prefilter_task) task) {
    const Index inner = task.inner, length = task.length, padded = length + 2 * task.padding;
    const Index runs = (padded + RUN - 1) / RUN;
    const Index thread = Index(blockIdx.x) * PG_BLOCK_THREADS + threadIdx.x;
    const Index line = thread % inner, start = thread / inner % runs * RUN;
    const Index outer = thread / inner / runs;
    if (outer >= task.outer)
        return;
    Real results[RUN];
    filter_from_memory(task, static_cast<const Stored *>(task.in) + outer * length * inner + line,
                       inner, start, line & 1 ? task.fill[1] : task.fill[0], results);
    Real *out = static_cast<Real *>(task.out) + (outer * padded + start) * inner + line;
#pragma unroll
    for (int k = 0; k < RUN; k++)
        if (start + k < padded)
            out[k * inner] = results[k];
}
