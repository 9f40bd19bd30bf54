/* Finite filters with a change of rate: kernels/pg/lines/polyphase.cuh.
 *
 * Terms
 *   period  `down` samples, which give `up` results.
 *   phase   Every up-th tap. Only one phase meets the samples for any result, and the same one at
 *           the same place of each period.
 *   branch  Every down-th tap of a phase. From one period to the next, each sample moves on to the
 *           branch's next tap.
 *   run     The results at one place of a few consecutive periods. A thread keeps them in
 *           registers, and so needs only two loads for all the products of one tap.
 *   part    One of the threads among which a run's branches are dealt, if there are many.
 *   tile    The runs of one block, whose *span* of samples it first brings to shared memory.
 *   slice   As many taps of each phase as the span serves. A long filter has several.
 *
 * If no tile fits, or lines are too short to fill one, each thread computes one result instead. */
#include "engine/lines/lines.h"

enum { MANY_ELEMENTS = 1 << 21 };

typedef struct {
    int in, value, run; /* the last is 0 for no tiles */
    /* Copies of the launch's members, or zeros if the elements are too few to repay a compile. */
    int up, down, tap_step, abreast, parts, runs, is_one_across;
} polyphase_key;

static void write_polyphase(FILE *out, const void *key_bytes) {
    const polyphase_key *key = key_bytes;
    pg_write_line_types(out, (pg_dtype)key->in, (pg_dtype)key->value);
    fprintf(out,
            "constexpr int RUN = %d, UP = %d, DOWN = %d, TAP_STEP = %d, ABREAST = %d, PARTS = %d,\n"
            "    RUNS = %d, IS_ONE_ACROSS = %d;\n#include \"pg/lines/polyphase.cuh\"\n",
            key->run, key->up, key->down, key->tap_step, key->abreast, key->parts, key->runs,
            key->is_one_across);
}

static int64_t least(int64_t a, int64_t b) { return a < b ? a : b; }

/* Returns false if no tile of so many lines will do. */
static bool plan_tiles(pg_polyphase_launch *launch, pg_grid *grid, int abreast, int run, int size) {
    enum { SAMPLES_FOR_EACH_RESULT = 4 }; /* of one thread. More would leave room for too few. */
    int64_t up = launch->up, down = launch->down, phase_taps = pg_divide_up(launch->tap_count, up);
    int64_t parts = least(pg_divide_up(down, SAMPLES_FOR_EACH_RESULT * up), phase_taps);
    /* Runs then start in even banks only, and the second part reads the odd ones. */
    if (up == 1 && down % 2 == 0)
        parts += parts % 2;
    PG_ASSUME(abreast > 0 && parts > 0 && up > 0);
    int64_t run_threads = abreast * parts * up, cells = PG_LINE_SHARED_BYTES / size / abreast;
    if (run_threads > PG_POLYPHASE_THREADS || launch->tap_count > INT32_MAX / 2)
        return false;
    int64_t line_runs = pg_divide_up(launch->results, up * run);
    /* Small blocks wait less at barriers, but lines abreast would leave them few runs. */
    int threads = abreast == 1 ? PG_BLOCK_THREADS / 2 : PG_BLOCK_THREADS;
    int64_t runs = run_threads < threads ? threads / run_threads : 1;
    runs = least(least(runs, line_runs), (cells - least(phase_taps, cells / 3)) / (run * down));
    runs = least(runs, (cells / parts - 1) / (run * up));
    if (runs * run_threads < PG_WARP_THREADS)
        return false;
    launch->abreast = abreast;
    launch->parts = (int)parts;
    launch->runs = (int)runs;
    launch->span = (int)least(runs * run * down + phase_taps, cells);
    launch->tiles_across = (unsigned)pg_divide_up(launch->inner, abreast);
    launch->tiles_along = (unsigned)pg_divide_up(line_runs, runs);
    int64_t sums = parts * (runs * run * up + 1);
    *grid = (pg_grid){{(unsigned)launch->outer * launch->tiles_across * launch->tiles_along, 1, 1},
                      {(unsigned)abreast, (unsigned)(parts * up * runs), 1},
                      (unsigned)((sums > launch->span ? sums : launch->span) * abreast * size)};
    return true;
}

/* Returns the length of a run, or 0 for no tiles. */
static int plan(pg_polyphase_launch *launch, pg_grid *grid, int size) {
    enum { MOST_ABREAST = 16 };
    int run = size == 4 ? 15 : size == 8 ? 9 : 5; /* odd, so that threads meet in no bank */
    for (int most = MOST_ABREAST; most; most /= 2) {
        int64_t abreast = pg_divide_up(launch->inner, pg_divide_up(launch->inner, most));
        if (plan_tiles(launch, grid, (int)abreast, run, size))
            return run;
    }
    int64_t results = launch->outer * launch->results * launch->inner;
    *grid = (pg_grid){
        {(unsigned)pg_divide_up(results, PG_BLOCK_THREADS), 1, 1}, {PG_BLOCK_THREADS, 1, 1}, 0};
    return 0;
}

int pg_filter_polyphase(const pg_polyphase *filter, const pg_view *in, int axis,
                        const pg_view *out) {
    static const pg_kernel_family family = {"pygpu_polyphase", write_polyphase};
    const pg_view *taps = filter->taps;
    pg_lines lines = pg_lines_of(in, axis, taps->dtype);
    bool has_imaginary_fill = pg_is_complex(out->dtype);
    pg_polyphase_launch launch = {.outer = lines.outer,
                                  .length = lines.length,
                                  .inner = lines.inner,
                                  .results = out->shape[axis],
                                  .tap_count = pg_view_size(taps),
                                  .up = filter->up,
                                  .down = filter->down,
                                  .first_sample = filter->first / filter->up,
                                  .first_phase = (int)(filter->first % filter->up),
                                  .fill = {filter->fill[0], filter->fill[has_imaginary_fill]},
                                  .extension = lines.length ? filter->extension : PG_CONSTANT,
                                  .tap_step = filter->is_mirrored ? -1 : 1};
    pg_grid grid;
    polyphase_key key = {.in = (int)lines.dtype,
                         .value = (int)taps->dtype,
                         .run = plan(&launch, &grid, taps->itemsize)};
    if (key.run && pg_view_size(in) + pg_view_size(out) >= MANY_ELEMENTS) {
        key.up = (int)launch.up, key.down = (int)launch.down, key.tap_step = launch.tap_step;
        key.abreast = launch.abreast, key.parts = launch.parts, key.runs = launch.runs;
        key.is_one_across = launch.tiles_across == 1;
    }
    pg_scratch scratch = pg_scratch_for(out);
    PG_SCRATCH_EXPECT(&scratch, in, taps);
    launch.in = pg_scratch_input(&scratch, in);
    launch.taps = pg_scratch_input(&scratch, taps) +
                  (filter->is_mirrored ? pg_view_bytes(taps) - (size_t)taps->itemsize : 0);
    launch.out = pg_scratch_output(&scratch, out);
    scratch.work += (double)pg_view_size(out) * (double)launch.tap_count / (double)launch.up / 8;
    pg_scratch_launch_grid(&scratch, pg_scratch_kernel(&scratch, &family, &key, sizeof key), grid,
                           PG_VALUES(launch));
    return pg_scratch_release(&scratch);
}
