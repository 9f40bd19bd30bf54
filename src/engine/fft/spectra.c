/* Planning and launching kernels/pg/spectra/averages.cuh. */
#include "engine/fft/spectra.h"

#include <string.h>

#include "engine/tape/program.h"
#include "engine/tuning.h"
#include "pg/abi/spectra.h"

enum {
    MIN_POINTS = 16,
    MIN_THREADS = 128,
    /* A larger block would leave each thread too few registers for its sums. */
    MAX_THREADS = PG_MEDIUM_BLOCK_THREADS,
    MAX_SHARED_BYTES = 48 << 10,
    /* Enough to fill a GPU several times, so that the last blocks leave it idle only briefly. */
    ALL_THREADS = 4 * PG_BUSY_THREADS,
};

typedef struct {
    pg_key_lines lines;
    uint8_t sample, signals, is_packed;
} spectra_key;

static void write_averages(FILE *out, const void *bytes) {
    const spectra_key *key = bytes;
    pg_write_prelude(out, true);
    pg_write_line(out, &key->lines, false);
    fprintf(out,
            "typedef %s Sample;\nconstexpr int SIGNALS = %d, GROUPS = %d, PITCH = %d;\n"
            "constexpr bool IS_PACKED = %d;\n#include \"pg/spectra/averages.cuh\"\n",
            pg_memory_type(key->sample), key->signals, key->lines.groups,
            pg_line_pitch(&key->lines), key->is_packed);
}

static void lay_out_lines(pg_key_lines *lines, const pg_rounds *rounds) {
    int groups = MIN_THREADS / pg_line_threads(rounds);
    lines->rounds = *rounds;
    lines->abreast = 1;
    lines->groups = (uint16_t)(groups ? groups : 1);
}

/* Even a line of one round needs cells, to find its mean. */
static unsigned shared_bytes(const pg_key_lines *lines) {
    return (unsigned)(lines->groups * pg_line_pitch(lines) * pg_dtypes[lines->rounds.dtype].size);
}

static int64_t samples_of(const pg_spectra *s) { return s->x->shape[s->x->rank - 1]; }

bool pg_plan_spectra(pg_spectra *s) {
    pg_context *context = s->x->storage->context;
    pg_dtype dtype = s->window->dtype == PG_FLOAT32 ? PG_COMPLEX64 : PG_COMPLEX128;
    if (s->points < MIN_POINTS || (s->is_half && s->points % 2) ||
        !pg_can_transform(context, s->points, dtype, s->is_half, true))
        return false;
    s->count = (samples_of(s) - pg_view_size(s->window)) / s->hop + 1;
    s->frequencies = s->is_half ? s->points / 2 + 1 : s->points;
    int64_t segments = pg_view_size(s->x) / samples_of(s) * s->count;
    /* Two signals take the rounds of a small array, which hold the fewest points in a thread. */
    int64_t shape[] = {s->y ? 1 : segments, s->points};
    pg_transform_plan plan = {.order = {0, 1}};
    pg_plan_transform(context, &plan, shape, 2, 1, dtype, s->is_half);
    s->rounds = plan.rounds;
    int threads = pg_line_threads(&s->rounds);
    int64_t run = pg_divide_up(segments, ALL_THREADS / threads);
    s->runs = pg_divide_up(s->count, run);
    s->run = pg_divide_up(s->count, s->runs);
    pg_key_lines lines;
    lay_out_lines(&lines, &s->rounds);
    return threads <= MAX_THREADS && shared_bytes(&lines) <= MAX_SHARED_BYTES;
}

int pg_average_spectra(const pg_spectra *s, const pg_view *out) {
    static const pg_kernel_family family = {"pygpu_average_spectra", write_averages};
    pg_scratch scratch = pg_scratch_for(out);
    PG_SCRATCH_EXPECT(&scratch, s->x, s->y, s->window);
    pg_spectra_job job = {.samples = samples_of(s),
                          .hop = s->hop,
                          .count = s->count,
                          .run = s->run,
                          .runs = s->runs,
                          .all_runs = pg_view_size(s->x) / samples_of(s) * s->runs,
                          .weight = 1 / (double)s->count,
                          .length = (int)pg_view_size(s->window),
                          .centres = s->centres};
    job.signals[0] = pg_scratch_input(&scratch, s->x);
    job.signals[1] = s->y ? pg_scratch_input(&scratch, s->y) : 0;
    job.window = pg_scratch_input(&scratch, s->window);
    job.out = pg_scratch_output(&scratch, out);

    spectra_key key;
    memset(&key, 0, sizeof key);
    lay_out_lines(&key.lines, &s->rounds);
    key.sample = (uint8_t)s->x->dtype;
    key.signals = s->y ? 2 : 1;
    bool are_pairs_aligned =
        (job.signals[0] | job.signals[1]) % (2 * (pg_address)s->x->itemsize) == 0 &&
        job.window % (2 * (pg_address)s->window->itemsize) == 0 && job.hop % 2 == 0 &&
        (job.samples % 2 == 0 || job.all_runs == job.runs);
    key.is_packed = job.length == s->points && (are_pairs_aligned || !s->is_half);
    scratch.work += (double)job.all_runs * (double)(s->run * s->points * s->window->itemsize);
    pg_grid grid = {{(unsigned)pg_divide_up(job.all_runs, key.lines.groups), 1, 1},
                    {(unsigned)pg_block_threads(&key.lines), 1, 1},
                    shared_bytes(&key.lines)};
    pg_scratch_launch_grid(&scratch, pg_scratch_kernel(&scratch, &family, &key, sizeof key), grid,
                           PG_VALUES(job));
    return pg_scratch_release(&scratch);
}
