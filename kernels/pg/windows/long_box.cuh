// A box along one axis that is far longer than a thread's run, in two launches. The first totals
// each run. The second is take_boxes of sliding.cuh, with those totals for most of the middle. So a
// thousand more taps cost each result one more load.
#pragma once
#include "pg/boundary.cuh"
#include "pg/lanes.cuh"
#include "pg/windows/reducers.cuh"

extern "C" __global__ void __launch_bounds__(PG_LONG_BOX_THREADS)
    pygpu_long_box(PG_PARAMETER(pg_long_box_job) job) {
    using namespace pg::windows;
    constexpr int RUN = PG_LONG_BOX_RUN;
    const i64 thread = i64(blockIdx.x) * PG_LONG_BOX_THREADS + threadIdx.x;
    const i64 column = thread % job.width, run = thread / job.width % job.runs,
              line = thread / job.width / job.runs;
    if (line >= job.lines)
        return;
    const i64 top = line * job.extent * job.width + column;
    const auto at = [&](i64 tap) {
        const i64 place = position_within(job.rule, run * RUN + tap - job.before, job.extent);
        return place < 0 ? argument_at<Work>(job.fill)
                         : cast<Work>(static_cast<const In *>(job.in)[top + place * job.width]);
    };
    Work *totals =
        static_cast<Work *>(job.totals) + (line * job.total_runs + run) * job.width + column;
    const i64 whole_runs = job.out ? job.taps / RUN : 0;
    Work total = nothing<Work>();
#pragma unroll 1
    for (i64 tap = whole_runs * RUN; tap < (job.out ? job.taps : RUN); tap++)
        total = join(total, at(tap));
    if (!job.out) {
        *totals = total;
        return;
    }
#pragma unroll 8
    for (i64 later = 1; later < whole_runs; later++)
        total = join(total, totals[later * job.width]);

    __shared__ Word<sizeof(Work)> heads[RUN][PG_LONG_BOX_THREADS];
#pragma unroll 1
    for (int r = RUN - 1; r >= 0; r--) {
        total = join(total, at(r));
        heads[r][threadIdx.x] = bit_cast<Word<sizeof(Work)>>(total);
    }
    Work tail = nothing<Work>();
#pragma unroll 1
    for (int r = 0; r < RUN && run * RUN + r < job.extent; r++) {
        const Work box = join(bit_cast<Work>(heads[r][threadIdx.x]), tail);
        static_cast<Out *>(job.out)[top + (run * RUN + r) * job.width] =
            as_result(finish(box, job.taps));
        tail = join(tail, at(job.taps + r));
    }
}
