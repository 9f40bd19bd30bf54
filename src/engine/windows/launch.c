/* Launching kernels/pg/windows/filter.cuh. */
#include "engine/windows/plan.h"

#include <string.h>

enum { MAX_GRID = 65535 }; /* along y and z */

typedef struct {
    pg_window_types types;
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

/* The blocks that a multiprocessor should hold, which limits their registers. A third hides more
 * latency, but leaves too few for a long run that goes straight to memory, or for wide elements. */
static int blocks_at_once(const kernel_key *key) {
    enum { LONG_RUN_BYTES = 128 };
    int size = pg_dtypes[key->types.work].size;
    bool is_narrow = size == 4 || (key->layout.down_taps && pg_dtypes[key->types.in].size <= 2);
    return is_narrow && (key->layout.across_taps || key->layout.down_run * size < LONG_RUN_BYTES)
               ? 3
               : 2;
}

static void write_source(FILE *out, const void *bytes) {
    const kernel_key *key = bytes;
    pg_write_window_types(out, &key->types);
    fprintf(out,
            "constexpr int BLOCKS_AT_ONCE = %d;\nconstexpr bool IS_FIXED = %d;\n"
            "constexpr pg_window_layout FIXED = {",
            blocks_at_once(key), key->layout.threads != 0);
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

/* Whether there is enough work to fill the GPU with large tiles, and to repay a wait for their
 * kernel. */
static bool is_large(const pg_window_plan *plan, int64_t results) {
    enum { MANY_STEPS = 128 };
    return (size_t)results * (steps_of(plan) >= MANY_STEPS ? 4 : 2) > pg_settings.large_bytes;
}

/* A small job gets a kernel of its own once it has recurred. Until that is ready it runs on the
 * flexible one, which gives the same bits a few microseconds later. */
static pg_kernel *kernel_for(pg_scratch *scratch, kernel_key key, bool is_large) {
    static const pg_kernel_family family = {"pygpu_window", write_source};
    enum { MISSES_BEFORE_COMPILING = 8 };
    pg_context *context = scratch->context;
    bool is_own = is_large;
    if (!is_own && !scratch->failed && pg_settings.kernels == PG_EITHER_KERNEL) {
        pg_kernel *own = pg_kernel_entry(context, &family, &key, sizeof key);
        if (!own)
            return NULL;
        if (own->misses) /* many never come twice */
            pg_kernel_seek_on_disk(context, own);
        is_own = pg_kernel_is_ready(context, own);
        if (!is_own)
            pg_kernel_note_miss(context, own);
        if (!is_own && own->misses >= MISSES_BEFORE_COMPILING &&
            pg_unfinished_jobs(false) < PG_MAX_JOBS)
            pg_kernel_order(context, own, false); /* it can do without */
    }
    if (!is_own)
        key.layout = pg_flexible_layout;
    return pg_scratch_kernel(scratch, &family, &key, sizeof key);
}

static int count_parts(pg_window_job *job) {
    int64_t down = pg_divide_up(job->y.taps, job->layout.window_rows);
    int64_t across = pg_divide_up(job->x.taps, job->layout.across_taps), parts = down * across;
    for (int i = 0; i < job->outer_count; i++)
        parts *= job->outer[i].taps;
    job->parts_down = (unsigned)down;
    job->parts_across = (unsigned)across;
    job->parts = (unsigned)parts;
    if (parts > INT32_MAX)
        return pg_fail(PG_VALUE_ERROR, "a window of %lld parts is too large; use a smaller one",
                       (long long)parts);
    return 0;
}

static unsigned at_most_a_grid(int64_t blocks) {
    return blocks < MAX_GRID ? (unsigned)blocks : MAX_GRID;
}

static void launch_tiles(pg_scratch *scratch, pg_kernel *kernel, pg_window_plan *plan,
                         int shared_bytes) {
    enum { MAX_TILES_IN_STRIP = 48 };
    pg_window_job *job = &plan->job;
    const pg_window_layout *l = &job->layout;
    int64_t across = pg_divide_up(job->x.out_extent, l->columns / l->channels);
    int64_t down = pg_divide_up(job->y.out_extent, l->rows);
    job->strips = (unsigned)pg_divide_up(across, MAX_TILES_IN_STRIP);
    int64_t strips = plan->planes * job->strips;
    if (strips > INT32_MAX) {
        pg_fail(PG_VALUE_ERROR, "%lld planes are too many for a filter; pass the array in pieces",
                (long long)plan->planes);
        scratch->failed = true;
        return;
    }
    for (job->first_strip = 0; job->first_strip < strips; job->first_strip += MAX_GRID)
        for (job->first_tile_down = 0; job->first_tile_down < down;
             job->first_tile_down += MAX_GRID) {
            pg_grid grid = {{(unsigned)pg_divide_up(across, job->strips),
                             at_most_a_grid(down - job->first_tile_down),
                             at_most_a_grid(strips - job->first_strip)},
                            {(unsigned)l->threads, 1, 1},
                            (unsigned)shared_bytes};
            pg_scratch_launch_grid(scratch, kernel, grid, PG_VALUES(*job));
        }
}

int pg_launch_window(pg_window_plan *plan, const pg_view *in, const pg_view *out) {
    pg_window_job *job = &plan->job;
    bool has_large_tiles = is_large(plan, pg_view_size(out));
    int shared_bytes = pg_lay_out_tiles(plan, has_large_tiles);
    pg_convert_numbers(job->fill, plan->work, plan->fill, 1);
    pg_scratch scratch = pg_scratch_for(out);
    pg_view weights;
    weights.storage = NULL;
    scratch.failed = (job->layout.has_parts && count_parts(job) < 0) ||
                     pg_place_weights(plan, scratch.context, &weights) < 0;
    PG_SCRATCH_EXPECT(&scratch, in, weights.storage ? &weights : NULL);
    job->in = pg_scratch_input(&scratch, in);
    job->weights = weights.storage ? pg_scratch_input(&scratch, &weights) : 0;
    job->out = pg_scratch_output(&scratch, out);
    job->layout.reads_table = !weights.storage;
    scratch.work += (double)pg_view_size(out) * steps_of(plan) / 4;
    kernel_key key = {pg_types_of(plan, in, out), job->layout};
    launch_tiles(&scratch, kernel_for(&scratch, key, has_large_tiles), plan, shared_bytes);
    pg_storage_release(weights.storage);
    return pg_scratch_release(&scratch);
}
