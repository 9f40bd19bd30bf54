/* The direct sum behind numpy.correlate and numpy.convolve: kernels/pg/primitives/correlate.cuh. */
#include "engine/primitives/primitives.h"
#include "engine/tuning.h"

enum { MIN_TERMS = 16 };

static void write_correlate(FILE *out, const void *key) {
    pg_dtype dtype = *(const pg_dtype *)key;
    pg_write_prelude(out, pg_is_complex(dtype));
    fprintf(out,
            "typedef %s Element;\ntypedef %s Stored;\ntypedef %s Sum;\n"
            "#include \"pg/primitives/correlate.cuh\"\n",
            pg_dtypes[dtype].kernel_type, pg_memory_type(dtype),
            pg_dtypes[dtype == PG_FLOAT16 ? PG_FLOAT32 : dtype].kernel_type);
}

int pg_correlate(const pg_view *signal, const pg_view *taps, int64_t first, const pg_view *out) {
    static const pg_kernel_family family = {"pygpu_correlate", write_correlate};
    int64_t length = pg_view_size(signal), tap_count = pg_view_size(taps), size = pg_view_size(out);
    /* The threads that share each result: more while the GPU has idle ones, and each would still
     * have some terms to add. */
    unsigned team = 1;
    while (team < PG_MAX_BLOCK_THREADS && team * size < PG_BUSY_THREADS &&
           team * MIN_TERMS < tap_count)
        team *= 2;
    unsigned teams = team < PG_BLOCK_THREADS ? PG_BLOCK_THREADS / team : 1;
    pg_scratch scratch = pg_scratch_for(out);
    PG_SCRATCH_EXPECT(&scratch, signal, taps);
    pg_address x = pg_scratch_input(&scratch, signal), y = pg_scratch_input(&scratch, taps);
    pg_address to = pg_scratch_output(&scratch, out);
    scratch.work += (double)size * (double)tap_count;
    pg_scratch_launch_grid(
        &scratch, pg_scratch_kernel(&scratch, &family, &out->dtype, sizeof out->dtype),
        (pg_grid){{(unsigned)pg_divide_up(size, teams), 1, 1}, {team, teams, 1}, 0},
        PG_VALUES(x, length, y, tap_count, first, to, size));
    return pg_scratch_release(&scratch);
}
