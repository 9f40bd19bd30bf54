/* Recursive filters along lines: kernels/pg/lines/recursion.cuh and feedback.cuh.
 *
 * Terms
 *   chunk    The few samples that one thread filters, with the plain serial loop.
 *   tile     The chunks that a block holds in shared memory, of each of its lines.
 *   stretch  The tiles that one block takes, one after another.
 *   total    The state after a chunk or a stretch, had it started from zero.
 *
 * A filter is linear, so the true state after a chunk is its total, plus the state before it times
 * a power of the transition matrix (transitions.c). A block thus finds the totals of a tile's
 * chunks, joins them in a scan, and filters each chunk again from its true state.
 *
 * With many lines a stretch is a whole line, and that is all. Otherwise a first launch *guesses*
 * that each stretch starts from zero, and leaves its total. A second joins the totals and *mends*
 * each stretch: it filters it from its true state, until what the guess missed is too small to
 * change the state. Most filters forget within a tile, so this adds little to one pass over memory.
 * One that does not, such as an integrator, has no guesses stored, and its input is read twice. */
#include "engine/lines/lines.h"

enum {
    /* Of a large GPU. They are constants, as the stretches decide the bits. */
    MULTIPROCESSORS = 132,
    MULTIPROCESSOR_SHARED_BYTES = 224 << 10,
    BANK_BYTES = 128, /* of all banks of shared memory, and of a line of the cache */
    MOST_SETS = 64,   /* CUDA's limit for a block's third extent */
};

typedef struct {
    int in, value, sections, order;
    int most_threads, least_blocks; /* of that size, for which a multiprocessor has registers */
    int has_near_table;             /* in shared memory */
    /* For long rows of float32, where the arithmetic on addresses would show. Otherwise zeros. */
    int row_threads, is_reversed;
} recursion_key;

static void write_recursion(FILE *out, const void *key_bytes) {
    const recursion_key *key = key_bytes;
    pg_write_line_types(out, (pg_dtype)key->in, (pg_dtype)key->value);
    fprintf(out,
            "constexpr int SECTIONS = %d, ORDER = %d, MOST_THREADS = %d, LEAST_BLOCKS = %d,\n"
            "    HAS_NEAR_TABLE = %d, ROW_THREADS = %d, IS_REVERSED = %d;\n"
            "#include \"pg/lines/recursion.cuh\"\n",
            key->sections, key->order, key->most_threads, key->least_blocks, key->has_near_table,
            key->row_threads, key->is_reversed);
}

static recursion_key key_for(pg_dtype in, const pg_cascade *cascade) {
    int size = pg_dtypes[cascade->dtype].size;
    bool has_few_states = size <= 8 && cascade->sections * cascade->order <= 8;
    recursion_key key = {.in = (int)in,
                         .value = (int)cascade->dtype,
                         .sections = cascade->sections,
                         .order = cascade->order,
                         .has_near_table = has_few_states};
    key.most_threads = size == 4 ? PG_BLOCK_THREADS : PG_BLOCK_THREADS / 2;
    key.least_blocks = !has_few_states ? 2 : size == 4 ? 4 : 5;
    return key;
}

/* Deals at most so many threads to lines and chunks, and sets the pitch. */
static pg_grid shape_block(pg_recursion_launch *launch, const recursion_key *key, int threads) {
    int size = pg_dtypes[key->value].size, banks = BANK_BYTES / size;
    /* More lines abreast leave less to join, but few lines need many chunks to keep a GPU busy. */
    int abreast = threads;
    while (abreast > banks && launch->lines / abreast < 8 * MULTIPROCESSORS)
        abreast /= 2;
    if (launch->inner < banks)
        abreast = launch->inner < threads ? (int)launch->inner : threads;
    int chunks = 1;
    while (2 * chunks * abreast <= threads && chunks * PG_CHUNK < launch->length)
        chunks *= 2;
    int sets = 1;
    while (2 * sets * chunks * abreast <= threads && sets < MOST_SETS &&
           sets * abreast < launch->lines)
        sets *= 2;

    /* Neighbouring lines start so many banks apart that the threads of a warp meet in none. */
    launch->pitch = chunks * PG_CHUNK;
    if (abreast > 1) {
        int skew = banks / abreast < chunks ? (int)pg_divide_up(banks, abreast) : chunks;
        launch->pitch += (banks + skew - launch->pitch % banks) % banks;
    }
    int lines = abreast * sets, states = key->sections * key->order;
    int values = lines * launch->pitch +
                 (sets * PG_SCAN_SLOTS(abreast, chunks) + 2 * lines) * states +
                 (key->has_near_table ? PG_NEAR_VALUES(states, key->most_threads) : 0);
    return (pg_grid){{(unsigned)pg_divide_up(launch->lines, lines), 1, 1},
                     {(unsigned)abreast, (unsigned)chunks, (unsigned)sets},
                     (unsigned)(values * size)};
}

/* Completes the launch and the key, and returns the grid for one stretch of each line. */
static pg_grid plan(pg_recursion_launch *launch, const pg_recursion *recursion,
                    recursion_key *key) {
    /* On a busy GPU, small blocks wait less at barriers. Otherwise large ones have fewer tiles to
     * go through, and fewer totals to join. */
    bool is_busy =
        launch->lines * launch->length > (int64_t)4 * MULTIPROCESSORS * PG_BLOCK_THREADS * PG_CHUNK;
    int threads = is_busy && launch->inner == 1 ? PG_BLOCK_THREADS / 2 : key->most_threads;
    pg_grid grid = shape_block(launch, key, threads);
    while (grid.shared_bytes > PG_LINE_SHARED_BYTES) {
        threads /= key->has_near_table ? 1 : 2; /* the table gives way first */
        key->has_near_table = false;
        grid = shape_block(launch, key, threads);
    }
    if (key->value == PG_FLOAT32 && grid.block[1] == (unsigned)threads && launch->inner == 1 &&
        threads >= PG_BLOCK_THREADS / 2)
        key->row_threads = threads, key->is_reversed = launch->is_reversed;

    /* As many blocks as run at once: a few more would take as long again. */
    int64_t by_memory = MULTIPROCESSOR_SHARED_BYTES / (grid.shared_bytes + 1024);
    int64_t by_registers = key->least_blocks * key->most_threads / threads;
    int64_t blocks = MULTIPROCESSORS * (by_memory < by_registers ? by_memory : by_registers);
    int64_t tile = (int64_t)grid.block[1] * PG_CHUNK;
    int64_t tiles = pg_divide_up(launch->length, tile), stretches = blocks / grid.grid[0];
    launch->stretch_tiles = tiles > 2 && stretches ? pg_divide_up(tiles, stretches) : tiles;
    launch->stretches = (int)pg_divide_up(tiles, launch->stretch_tiles);
    launch->stores_guesses = recursion->memory <= launch->stretch_tiles * tile;
    return grid;
}

int pg_filter_recursively(const pg_recursion *recursion, const pg_view *in, int axis,
                          const pg_view *out) {
    static const pg_kernel_family family = {"pygpu_recursion", write_recursion};
    const pg_cascade *cascade = &recursion->cascade;
    pg_lines lines = pg_lines_of(in, axis, cascade->dtype);
    pg_recursion_launch launch = {.lines = lines.outer * lines.inner,
                                  .inner = lines.inner,
                                  .length = lines.length + 2 * recursion->pad,
                                  .pad = recursion->pad,
                                  .crop = recursion->crop,
                                  .extension = recursion->extension,
                                  .is_reversed = recursion->is_reversed};
    recursion_key key = key_for(lines.dtype, cascade);
    pg_grid grid = plan(&launch, recursion, &key);
    int64_t section_bytes = (int64_t)cascade->sections * pg_dtypes[cascade->dtype].size;

    pg_scratch scratch = pg_scratch_for(out);
    PG_SCRATCH_EXPECT(&scratch, in, recursion->initial);
    launch.in = pg_scratch_input(&scratch, in);
    launch.table = pg_scratch_input(&scratch, recursion->table);
    launch.steady = recursion->steady ? pg_scratch_input(&scratch, recursion->steady) : 0;
    launch.initial = recursion->initial ? pg_scratch_input(&scratch, recursion->initial) : 0;
    launch.out = pg_scratch_output(&scratch, out);
    launch.final = recursion->final ? pg_scratch_output(&scratch, recursion->final) : 0;
    if (launch.stretches > 1)
        launch.totals = pg_scratch_bytes(
            &scratch, launch.stretches * launch.lines * cascade->order * section_bytes, false);

    pg_kernel *kernel = pg_scratch_kernel(&scratch, &family, &key, sizeof key);
    const pg_value values[] = {
        PG_VALUE(launch),
        {cascade->coefficients, (size_t)(2 * section_bytes * (cascade->order + 1))},
        PG_NO_MORE_VALUES};
    for (; launch.is_mending < 2 && launch.is_mending < launch.stretches; launch.is_mending++) {
        grid.grid[1] = (unsigned)(launch.stretches - launch.is_mending);
        pg_scratch_launch_grid(&scratch, kernel, grid, values);
    }
    return pg_scratch_release(&scratch);
}

static void write_feedback(FILE *out, const void *key) {
    pg_write_line_types(out, *(const pg_dtype *)key, *(const pg_dtype *)key);
    fputs("#include \"pg/lines/feedback.cuh\"\n", out);
}

int pg_feed_back(const pg_view *y, int axis, const pg_view *a, int delay) {
    static const pg_kernel_family family = {"pygpu_feedback", write_feedback};
    pg_lines lines = pg_lines_of(y, axis, a->dtype);
    int order = (int)pg_view_size(a) - 1;
    int64_t length = lines.length - order;
    pg_scratch scratch = pg_scratch_for(y);
    pg_address coefficients = pg_scratch_input(&scratch, a), to = pg_scratch_input(&scratch, y);
    pg_scratch_output(&scratch, y);
    scratch.work *= order;
    pg_scratch_launch(&scratch, pg_scratch_kernel(&scratch, &family, &a->dtype, sizeof a->dtype),
                      lines.outer * lines.inner,
                      order < PG_MAX_BLOCK_THREADS ? order : PG_MAX_BLOCK_THREADS,
                      PG_VALUES(to, length, lines.inner, coefficients, delay, order));
    return pg_scratch_release(&scratch);
}
