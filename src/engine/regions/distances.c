/* Distance transforms, an axis at a time: kernels/pg/regions/nearest.cuh and envelope.cuh. */
#include "engine/regions/regions.h"
#include "engine/tuning.h"

enum { SHARED_BYTES = 48 << 10 };

typedef struct {
    uint8_t lanes, word_rows;
} nearest_key;

static void write_nearest(FILE *out, const void *key_bytes) {
    const nearest_key *key = key_bytes;
    fprintf(out, "constexpr int LANES = %d, ROWS = %d;\n#include \"pg/regions/nearest.cuh\"\n",
            key->lanes, key->word_rows);
}

int pg_nearest_zeros(const pg_view *mask, const pg_view *out) {
    static const pg_kernel_family family = {"pygpu_nearest", write_nearest};
    int rows = (int)mask->shape[0];
    int64_t size = pg_view_size(mask), columns = size / rows;
    pg_scratch scratch = pg_scratch_for(out);
    pg_address from = pg_scratch_input(&scratch, mask), to = pg_scratch_output(&scratch, out);
    /* A small image takes as long as one thread does, so each gets little to do. */
    nearest_key key = {.lanes = columns % 4 || from % 4 || size / 32 < PG_BUSY_THREADS ? 1 : 4,
                       .word_rows = size <= 2 * PG_BUSY_THREADS && rows <= 512 ? 8 : 32};
    int lanes = key.lanes, words = (int)pg_divide_up(rows, key.word_rows);
    int across = key.word_rows, down = 1;
    while (across * words < PG_BLOCK_THREADS)
        across *= 2;
    while (across * lanes * words > PG_NEAREST_WORDS || across >= 2 * columns)
        across /= 2;
    while (down < words && down * across < PG_MAX_BLOCK_THREADS)
        down *= 2;
    pg_grid grid = {{(unsigned)pg_divide_up(columns, (int64_t)across * lanes), 1, 1},
                    {(unsigned)across, (unsigned)down, 1},
                    0};
    pg_scratch_launch_grid(&scratch, pg_scratch_kernel(&scratch, &family, &key, sizeof key), grid,
                           PG_VALUES(from, to, rows, columns));
    return pg_scratch_release(&scratch);
}

typedef struct {
    uint8_t metric, cost, in, out; /* the last three are dtypes */
    uint8_t is_last, indices, is_shared;
} envelope_key;

static void write_envelope(FILE *out, const void *key_bytes) {
    const envelope_key *key = key_bytes;
    fprintf(out,
            "#include \"pg/types.cuh\"\n"
            "typedef pg::%s Cost;\ntypedef pg::%s In;\ntypedef pg::%s Out;\n"
            "constexpr int METRIC = %d;\n"
            "constexpr bool IS_LAST = %d, INDICES = %d, IS_SHARED = %d;\n"
            "#include \"pg/regions/envelope.cuh\"\n",
            pg_memory_type(key->cost), pg_memory_type(key->in), pg_memory_type(key->out),
            key->metric, key->is_last, key->indices, key->is_shared);
}

pg_dtype pg_cost_dtype(int metric, const pg_view *like, const double *sampling) {
    double greatest = 0;
    bool is_even = true;
    for (int axis = 0; axis < like->rank; axis++) {
        double way = (double)like->shape[axis] + PG_CANDIDATES_AT_ONCE;
        greatest += way * way;
        is_even &= sampling[axis] == sampling[0];
    }
    return metric != PG_EUCLIDEAN || (is_even && greatest < INT32_MAX) ? PG_UINT32 : PG_FLOAT64;
}

/* Deals lines to blocks and threads to lines, and lays out a block's tile. */
static pg_grid plan_tiles(pg_envelope *pass, int cost_bytes) {
    enum { ELEMENTS_PER_THREAD = 16, LINES_SIDE_BY_SIDE = 16, ENOUGH_BLOCKS = 256 };
    int64_t length = pass->length, anchors = 1 + pg_divide_up(length, PG_ANCHOR_SPACING);
    /* Lines that lie side by side start in different banks. */
    pass->pitch = (unsigned)(length + PG_CANDIDATES_AT_ONCE - 1);
    pass->pitch += pass->inner > 1 ? (2 - pass->pitch) % 4 : 0;
    int64_t line_bytes = 8 * anchors + (int64_t)cost_bytes * pass->pitch;
    int64_t along = 1, lines = 1;
    while (along < PG_BLOCK_THREADS && along < length &&
           (along * ELEMENTS_PER_THREAD < length || along * pass->lines < PG_BUSY_THREADS ||
            (pass->inner == 1 && along < PG_WARP_THREADS && 4 * along < length)))
        along *= 2;
    while (
        (along * lines < PG_BLOCK_THREADS || (lines < LINES_SIDE_BY_SIDE && lines < pass->inner &&
                                              ENOUGH_BLOCKS * lines < pass->lines)) &&
        2 * lines * line_bytes <= SHARED_BYTES)
        lines *= 2;
    along = PG_BLOCK_THREADS / lines;
    pass->tile_bytes = (int64_t)pg_round_up((size_t)(lines * line_bytes), PG_WORD_BYTES);
    int64_t blocks = pg_divide_up(pass->lines, lines);
    return (pg_grid){{(unsigned)(blocks < INT32_MAX ? blocks : INT32_MAX), 1, 1},
                     {(unsigned)(pass->inner == 1 ? along : lines),
                      (unsigned)(pass->inner == 1 ? lines : along), 1},
                     0};
}

int pg_spread_distances(const pg_distance_pass *request, const pg_view *out,
                        const pg_view *nearest_out) {
    static const pg_kernel_family family = {"pygpu_envelope", write_envelope};
    const pg_view *in = request->in;
    int axis = request->axis;
    pg_envelope pass = {.lines = pg_view_size(in) / in->shape[axis],
                        .inner = pg_shape_size(in->shape + axis + 1, in->rank - axis - 1),
                        .length = (unsigned)in->shape[axis],
                        .axis = (unsigned)axis,
                        .rank = (unsigned)in->rank};
    for (int i = 0; i < in->rank; i++) {
        pass.extents[i] = (unsigned)in->shape[i];
        pass.sampling[i] = request->sampling[i];
    }
    pg_dtype cost = pg_cost_dtype(request->metric, in, request->sampling);
    pg_grid grid = plan_tiles(&pass, pg_dtypes[cost].size);
    envelope_key key = {.metric = (uint8_t)request->metric,
                        .cost = (uint8_t)cost,
                        .in = (uint8_t)in->dtype,
                        .out = (uint8_t)out->dtype,
                        .is_last = axis == in->rank - 1,
                        .indices = nearest_out != NULL,
                        .is_shared = pass.tile_bytes <= SHARED_BYTES};
    pg_scratch scratch = pg_scratch_for(out);
    pass.in = pg_scratch_input(&scratch, in);
    pass.nearest_in = request->nearest ? pg_scratch_input(&scratch, request->nearest) : 0;
    pass.out = pg_scratch_output(&scratch, out);
    pass.nearest_out = nearest_out ? pg_scratch_output(&scratch, nearest_out) : 0;
    if (key.is_shared) {
        grid.shared_bytes = (unsigned)pass.tile_bytes;
    } else { /* only as many blocks as run at once, so that their tiles stay in the cache */
        unsigned most = 6 * (unsigned)scratch.context->device->multiprocessors;
        grid.grid[0] = grid.grid[0] < most ? grid.grid[0] : most;
        pass.memory = pg_scratch_bytes(&scratch, grid.grid[0] * pass.tile_bytes, false);
    }
    pg_scratch_launch_grid(&scratch, pg_scratch_kernel(&scratch, &family, &key, sizeof key), grid,
                           PG_VALUES(pass));
    return pg_scratch_release(&scratch);
}
