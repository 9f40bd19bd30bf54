/* A box of thousands of taps, from the totals of short runs: kernels/pg/windows/long_box.cuh. */
#include "engine/windows/plan.h"

static void write_source(FILE *out, const void *key) {
    pg_write_window_types(out, key);
    fputs("#include \"pg/windows/long_box.cuh\"\n", out);
}

static int64_t total_runs(const pg_window_pass *pass, const pg_view *in) {
    return pg_divide_up(in->shape[pass->axis] + pass->taps, PG_LONG_BOX_RUN);
}

/* The totals must take no more memory than the array does. */
bool pg_is_long_box(const pg_window_pass *pass, const pg_window_plan *plan, const pg_view *in) {
    /* Up to here tiles are faster. A type twice as wide also halves their runs. */
    enum { MAX_ACROSS_TAPS = 16000 };
    int words = pg_dtypes[plan->work].size / 4;
    return !pass->weights && plan->course != PG_GO_BOTH &&
           pass->taps * words * words >
               (plan->job.x.taps > 1 ? MAX_ACROSS_TAPS : PG_MAX_DOWN_TAPS) &&
           total_runs(pass, in) * pg_dtypes[plan->work].size <=
               in->shape[pass->axis] * in->itemsize;
}

static void launch(pg_scratch *scratch, pg_window_types types, pg_long_box_job job) {
    static const pg_kernel_family family = {"pygpu_long_box", write_source};
    pg_scratch_launch(scratch, pg_scratch_kernel(scratch, &family, &types, sizeof types),
                      pg_divide_up(job.lines * job.runs * job.width, PG_LONG_BOX_THREADS),
                      PG_LONG_BOX_THREADS, PG_VALUES(job));
}

int pg_launch_long_box(const pg_window_pass *pass, const pg_window_plan *plan, const pg_view *in,
                       const pg_view *out) {
    pg_long_box_job job = {.lines = pg_shape_size(in->shape, pass->axis),
                           .extent = in->shape[pass->axis],
                           .width =
                               pg_shape_size(in->shape + pass->axis + 1, in->rank - pass->axis - 1),
                           .taps = pass->taps,
                           .before = pass->before,
                           .rule = pass->rule};
    pg_convert_numbers(job.fill, plan->work, plan->fill, 1);
    job.runs = job.total_runs = total_runs(pass, in);
    pg_scratch scratch = pg_scratch_for(out);
    job.in = pg_scratch_input(&scratch, in);
    job.totals = pg_scratch_bytes(
        &scratch, job.lines * job.runs * job.width * pg_dtypes[plan->work].size, false);
    pg_address results = pg_scratch_output(&scratch, out);
    launch(&scratch, pg_types_of(plan, in, out), job);
    job.out = results;
    job.runs = pg_divide_up(job.extent, PG_LONG_BOX_RUN);
    launch(&scratch, pg_types_of(plan, in, out), job);
    return pg_scratch_release(&scratch);
}
