/* Launching kernels/pg/windows/filter.cuh. */
#include "engine/windows/plan.h"

#include <stdlib.h>
#include <string.h>

typedef struct {
    pg_window_types types;
    int is_fixed, blocks;
    pg_window_layout layout;
} kernel_key;

void pg_write_window_types(FILE *out, const pg_window_types *types) {
    if (pg_is_complex(types->work) || pg_is_complex(types->out))
        fputs("#include \"pycuda-complex.hpp\"\n", out);
    fprintf(out,
            "#include \"pg/abi/windows.h\"\n#include \"pg/types.cuh\"\nusing namespace pg;\n"
            "typedef %s In;\ntypedef %s Out;\ntypedef %s Work;\ntypedef %s Weight;\n"
            "constexpr int REDUCER = %d;\n",
            pg_memory_type(types->in), pg_dtypes[types->out].kernel_type,
            pg_dtypes[types->work].kernel_type, pg_dtypes[types->weight].kernel_type,
            types->reducer);
}

static void write_source(FILE *out, const void *bytes) {
    const kernel_key *key = bytes;
    pg_write_window_types(out, &key->types);
    fprintf(out,
            "constexpr int BLOCKS_AT_ONCE = %d;\nconstexpr bool IS_FIXED = %d;\n"
            "constexpr pg_window_layout FIXED = {",
            key->blocks, key->is_fixed);
    int fields[sizeof key->layout / sizeof(int)];
    memcpy(fields, &key->layout, sizeof fields);
    for (size_t i = 0; i < sizeof fields / sizeof *fields; i++)
        fprintf(out, "%d, ", fields[i]);
    fputs("};\n#include \"pg/windows/filter.cuh\"\n", out);
}

/* The steps that one result takes. */
static double steps_of(const pg_window_plan *plan) {
    const pg_window_job *job = &plan->job;
    return pg_is_box(plan->reducer) ? (double)(job->y.taps + job->x.taps) / 4
                                    : (double)job->weight_count;
}

/* Whether there is enough work to repay a kernel for just this window, and to fill the GPU with
 * that kernel's large tiles. */
static bool is_worth_fixing(const pg_window_plan *plan, int64_t results) {
    enum { MANY_STEPS = 128 };
    return (size_t)results * (steps_of(plan) >= MANY_STEPS ? 4 : 1) > pg_settings.large_bytes;
}

/* Deals out the tiles and the parts of the window. Returns the number of blocks, or -1. */
static int64_t count_blocks(pg_window_plan *plan) {
    enum { MAX_TILES_IN_STRIP = 48 };
    pg_window_job *job = &plan->job;
    const pg_window_layout *l = &job->layout;
    int64_t across = pg_divide_up(job->x.out_extent, l->columns / l->channels);
    int64_t down = pg_divide_up(job->y.out_extent, l->rows);
    int64_t strips = pg_divide_up(across, MAX_TILES_IN_STRIP),
            in_strip = pg_divide_up(across, strips);
    int64_t blocks = plan->planes * strips * down * in_strip, parts = 1;
    if (l->has_parts) {
        job->parts_down = (unsigned)pg_divide_up(job->y.taps, l->window_rows);
        job->parts_across = (unsigned)pg_divide_up(job->x.taps, l->across_taps);
        parts = (int64_t)job->parts_down * job->parts_across;
        for (int i = 0; i < job->outer_count; i++)
            parts *= job->outer[i].taps;
    }
    if (blocks > INT32_MAX || parts > INT32_MAX)
        return pg_fail(PG_VALUE_ERROR,
                       "a filter of %lld tiles and %lld parts is too large for one launch; filter "
                       "the array in pieces",
                       (long long)blocks, (long long)parts);
    job->tiles_in_strip = (unsigned)in_strip;
    job->tiles_down = (unsigned)down;
    job->strips = (unsigned)strips;
    job->parts = (unsigned)parts;
    return blocks;
}

int pg_launch_window(pg_window_plan *plan, const pg_view *in, const pg_view *out) {
    static const pg_kernel_family family = {"pygpu_window", write_source};
    pg_window_job *job = &plan->job;
    bool is_fixed = getenv("W_FIXED") || is_worth_fixing(plan, pg_view_size(out));
    int shared_bytes = pg_lay_out_tiles(plan, is_fixed);
    int64_t blocks = count_blocks(plan);
    kernel_key key = {pg_types_of(plan, in, out), is_fixed,
                      getenv("W_BLOCKS")               ? atoi(getenv("W_BLOCKS"))
                      : pg_dtypes[plan->work].size > 4 ? 2
                                                       : 3,
                      is_fixed ? job->layout : pg_flexible_layout};
    pg_convert_numbers(job->fill, plan->work, plan->fill, 1);
    pg_scratch scratch = pg_scratch_for(out);
    pg_view weights;
    weights.storage = NULL;
    scratch.failed = blocks < 0 || pg_place_weights(plan, scratch.context, &weights) < 0;
    PG_SCRATCH_EXPECT(&scratch, in, weights.storage ? &weights : NULL);
    job->in = pg_scratch_input(&scratch, in);
    job->weights = weights.storage ? pg_scratch_input(&scratch, &weights) : 0;
    job->out = pg_scratch_output(&scratch, out);
    scratch.work += (double)pg_view_size(out) * steps_of(plan) / 4;
    pg_grid grid = {
        {(unsigned)blocks, 1, 1}, {(unsigned)job->layout.threads, 1, 1}, (unsigned)shared_bytes};
    pg_scratch_launch_grid(&scratch, pg_scratch_kernel(&scratch, &family, &key, sizeof key), grid,
                           PG_VALUES(*job));
    pg_storage_release(weights.storage);
    return pg_scratch_release(&scratch);
}
