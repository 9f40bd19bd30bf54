/* The shape of a block's tile, and of each thread's share of it. */
#include "engine/windows/plan.h"

enum {
    SHARED_BYTES = 48 << 10, /* what every GPU gives a block */
    BANK_BYTES = 128,        /* of all banks together */
    RUN_BYTES = 128,         /* of a thread's totals: 32 registers */
    MAX_PART_TAPS = 1 << 13,
    MAX_STORE_RUN = 16,
};

/* The runs of small tiles are short, to spread the work widely. */
const pg_window_layout pg_flexible_layout = {.down_run = 4, .across_run = 3, .store_run = 1};

static int least(int64_t a, int64_t b) { return (int)(a < b ? a : b); }

/* The most results that a thread takes at once. A long sum needs registers for its elements too. */
static int longest_run(const pg_window_plan *plan) {
    enum { LONG_SUM = 20 };
    bool is_long = plan->course != PG_GO_ACROSS
                       ? plan->job.y.taps >= LONG_SUM
                       : plan->x_order == PG_TAPS_PAIRED && plan->job.x.taps >= LONG_SUM;
    return RUN_BYTES / pg_dtypes[plan->work].size / (is_long && !pg_is_box(plan->reducer) ? 2 : 1);
}

/* Places the row offsets, the weights and the tile, and returns the bytes of them all. */
static int64_t place_in_shared_memory(const pg_window_plan *plan, pg_window_layout *l) {
    int64_t loaded_rows = (int64_t)l->bands * l->down_run;
    int64_t weights = l->down_taps + (int64_t)l->window_rows * l->across_taps;
    size_t weight_bytes =
        pg_is_box(plan->reducer) ? 0 : (size_t)weights * pg_dtypes[plan->weight].size;
    l->weights_place = (int)pg_round_up((size_t)(loaded_rows + l->down_taps) * 8, PG_WORD_BYTES);
    l->tile_place = l->weights_place + (int)pg_round_up(weight_bytes, PG_WORD_BYTES);
    return l->tile_place + loaded_rows * l->pitch * pg_dtypes[plan->work].size;
}

static void lay_out_columns(const pg_window_plan *plan, pg_window_layout *l, bool is_large) {
    enum { LONG_WINDOW = 64 };
    const pg_window_job *job = &plan->job;
    if (is_large) {
        l->down_run = longest_run(plan);
        while (l->down_run / 2 >= job->y.out_extent)
            l->down_run /= 2;
    }
    /* Bands of one block find each other's rows in the nearest cache. */
    l->columns = job->y.taps >= LONG_WINDOW ? 2 * PG_WARP_THREADS : l->threads;
    while (l->columns / 2 >= job->x.out_extent)
        l->columns /= 2;
    l->loaded_columns = l->columns;
    for (l->bands = 1; l->bands * l->columns < l->threads && l->bands < PG_WARP_THREADS &&
                       (int64_t)l->bands * l->down_run < job->y.out_extent;)
        l->bands *= 2;
    l->rows = l->bands * l->down_run;
    l->threads = (int)pg_round_up((size_t)l->bands * l->columns, PG_WARP_THREADS);
}

/* The runs side by side in a row of the tile, for each channel. */
static int runs_in_row(const pg_window_layout *l, int rows) {
    return l->threads / rows / l->channels;
}

static int choose_rows(const pg_window_plan *plan, const pg_window_layout *l, int run,
                       bool is_large) {
    enum { FLAT_ROWS = 8 };
    const pg_window_job *job = &plan->job;
    int rows = is_large && job->y.taps > 1
                   ? (plan->course == PG_GO_BOTH ? run : RUN_BYTES / pg_dtypes[plan->work].size)
                   : FLAT_ROWS;
    while (rows / 2 >= job->y.out_extent)
        rows /= 2;
    while (rows < job->y.out_extent && (int64_t)runs_in_row(l, 2 * rows) * run >= job->x.out_extent)
        rows *= 2;
    return rows;
}

/* Sets the columns and the pitch, for the rows and the part of the window that are set. */
static void lay_out_rows(const pg_window_plan *plan, pg_window_layout *l, int run, bool is_large) {
    int size = pg_dtypes[plan->work].size, halo = (l->across_taps - 1) * l->channels;
    int runs = runs_in_row(l, l->rows), positions = runs * run;
    /* Runs and rows are whole packs, each of which is one load. Shared memory serves the packs of
     * so many `lanes` at once if they are in different banks, which takes an odd pitch. Where those
     * lanes are more than the rows, the runs must be odd too. Loads that start anywhere are
     * single elements, which would share banks among packs. */
    bool starts_anywhere = pg_is_box(plan->reducer) || plan->x_order == PG_TAPS_IN_STRETCHES;
    bool is_packed = is_large && !l->down_taps && !starts_anywhere && l->channels == 1 &&
                     run * size >= 2 * PG_WORD_BYTES;
    int pack = is_packed ? PG_WORD_BYTES / size : 1, lanes = BANK_BYTES / size / pack;
    int is_odd = l->rows < lanes, spacing = is_odd ? lanes / l->rows * pack : pack;
    if (is_large) {
        int most = runs * (run - is_odd * pack);
        if (l->rows >= run && halo <= PG_MAX_SHARED_HALO) /* a column for each thread */
            most = least(most, (l->threads - halo) / l->channels / runs * runs);
        int64_t tiles = pg_divide_up(plan->job.x.out_extent, most);
        l->across_run =
            ((int)pg_divide_up(plan->job.x.out_extent, tiles * runs * pack) | is_odd) * pack;
        positions = least((int64_t)runs * l->across_run, most);
    }
    l->columns = positions * l->channels;
    l->loaded_columns = l->columns + halo;
    l->pitch =
        ((int)pg_divide_up(runs * l->across_run * l->channels + halo, spacing) | 1) * spacing;
}

/* Deals the rows that are loaded into bands. */
static void lay_out_bands(pg_window_layout *l, int run, bool is_large) {
    int loaded_rows = l->rows + l->window_rows - 1;
    if (is_large && l->down_taps) {
        l->down_run = least(l->rows, run);
    } else if (is_large) {
        int needed = (int)pg_divide_up(loaded_rows, run + run / 2),
            free = l->threads / l->loaded_columns;
        l->down_run = (int)pg_divide_up(loaded_rows, needed > free ? needed : free);
    }
    l->bands = (int)pg_divide_up(loaded_rows, l->down_run);
    bool is_wide = is_large && !l->down_taps && l->bands == 1 && l->loaded_columns > l->threads;
    l->wide_loads = is_wide ? (int)pg_divide_up(l->loaded_columns, l->threads) : 0;
}

static bool fits(const pg_window_plan *plan, pg_window_layout *l, int run, bool is_large) {
    lay_out_rows(plan, l, run, is_large);
    lay_out_bands(l, run, is_large);
    return place_in_shared_memory(plan, l) <= SHARED_BYTES;
}

static int half_of(int count) { return (count + 1) / 2; }

static void lay_out_tile(const pg_window_plan *plan, pg_window_layout *l, bool is_large) {
    const pg_window_job *job = &plan->job;
    int run = is_large ? longest_run(plan) : l->across_run,
        shortest = is_large && job->y.taps > 1 ? run / 2 : run;
    l->across_taps = least(job->x.taps, MAX_PART_TAPS);
    l->window_rows =
        l->down_taps ? 1 : least(job->y.taps, pg_divide_up(MAX_PART_TAPS, job->x.taps));
    l->rows = choose_rows(plan, l, run, is_large);
    /* Until the tile fits, give up what costs least. */
    while (!fits(plan, l, run, is_large))
        if (run > shortest)
            run /= 2;
        else if (l->window_rows > 1)
            l->window_rows = half_of(l->window_rows);
        else if (l->rows > (is_large ? 1 : l->down_run) && l->across_taps > 1)
            l->rows /= 2;
        else
            l->across_taps = half_of(l->across_taps);
    l->splits_rows = l->across_taps < job->x.taps;
    l->has_parts =
        l->splits_rows || job->outer_count || (!l->down_taps && l->window_rows < job->y.taps);
    l->across_order = l->splits_rows ? PG_TAPS_IN_ORDER : plan->x_order;
    if (is_large)
        l->store_run = least(l->rows, MAX_STORE_RUN);
}

int pg_lay_out_tiles(pg_window_plan *plan, bool is_large) {
    pg_window_layout *l = &plan->job.layout;
    *l = pg_flexible_layout;
    l->threads = is_large && plan->job.y.taps > 1 ? PG_BLOCK_THREADS : PG_BLOCK_THREADS / 2;
    l->channels = plan->channels;
    l->has_fill = plan->job.y_rule == PG_CONSTANT || plan->job.x_rule == PG_CONSTANT;
    l->skips_zeros = plan->skips_zeros;
    if (plan->course != PG_GO_ACROSS) {
        l->down_taps = (int)plan->job.y.taps;
        l->down_order = plan->y_order;
    }
    if (plan->course == PG_GO_DOWN)
        lay_out_columns(plan, l, is_large);
    else
        lay_out_tile(plan, l, is_large);
    return (int)place_in_shared_memory(plan, l);
}
