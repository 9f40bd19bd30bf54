/* Rank filters of any window: kernels/pg/ranks/slice.cuh, then planes.cuh. */
#include "engine/ranks/ranks.h"

enum {
    EASY_WORDS = 32, /* for one thread, which needs three registers for each */
    MAX_WORDS = 128,
};

typedef struct {
    uint8_t dtype, is_wide;
    uint8_t words; /* of each thread; 0 for the kernel that slices */
} planes_key;

static void write_kernel(FILE *out, const void *bytes) {
    const planes_key *key = bytes;
    fprintf(out,
            "#include \"pg/types.cuh\"\ntypedef pg::%s Element;\ntypedef pg::u%d Bits;\n"
            "typedef pg::%s Count;\nconstexpr int WORDS = %d;\n#include \"pg/ranks/%s.cuh\"\n",
            pg_memory_type(key->dtype), 8 * pg_dtypes[key->dtype].size,
            key->is_wide ? "i64" : "i32", key->words, key->words ? "planes" : "slice");
}

static pg_planes_call planned(const pg_view *in, const pg_rank_window *window, int axis) {
    pg_planes_call call = {.fill = window->fill.words[0],
                           .size = pg_view_size(in),
                           .pitch = 1,
                           .length = 1,
                           .step = 1,
                           .axis_count = in->rank,
                           .axis = axis,
                           .rank = (int)window->rank,
                           .rule = (int)window->rule};
    for (int i = 0; i < in->rank; i++)
        call.extents[i] = in->shape[i];
    if (axis >= 0) {
        call.length = in->shape[axis];
        call.step = pg_shape_size(in->shape + axis + 1, in->rank - axis - 1);
        call.pitch = call.length + window->shape[axis] - 1;
        call.before = (int)window->before[axis];
    }
    call.lines = call.size / call.length;
    /* One more word holds the fill, and a read of that takes the next too. */
    int64_t words = pg_divide_up(call.lines * call.pitch, 32) + 2;
    call.plane_words = pg_divide_up(words, PG_SLICED_WORDS) * PG_SLICED_WORDS;
    return call;
}

int pg_rank_by_planes(const pg_view *in, const pg_rank_window *window, int axis,
                      const pg_view *table, const pg_view *out) {
    static const pg_kernel_family slice = {"pygpu_rank_slice", write_kernel},
                                  select = {"pygpu_rank_planes", write_kernel};
    if (table->shape[1] > (int64_t)MAX_WORDS * PG_BLOCK_THREADS)
        return pg_fail(PG_VALUE_ERROR,
                       "a rank filter cannot take a window of shape %s, which has over %d rows of "
                       "up to 32 elements; use a smaller one on a subsampled array",
                       pg_format_shape(in->rank, window->shape).text, MAX_WORDS * PG_BLOCK_THREADS);
    pg_planes_call call = planned(in, window, axis);
    call.words = (int)table->shape[1];
    unsigned team = 1; /* the threads that share a result */
    while (team < PG_BLOCK_THREADS && (int)team * EASY_WORDS < call.words)
        team *= 2;
    unsigned teams = PG_BLOCK_THREADS / team;
    int64_t blocks = pg_divide_up(call.size, teams);
    if (blocks > INT32_MAX)
        return pg_fail(PG_VALUE_ERROR,
                       "an array of shape %s is too large for a rank filter with this window; "
                       "filter it in parts",
                       pg_format_shape(in->rank, in->shape).text);
    planes_key key = {(uint8_t)in->dtype, pg_needs_wide_index(32 * call.plane_words), 0};

    pg_scratch scratch = pg_scratch_for(out);
    call.from = pg_scratch_input(&scratch, in);
    call.table = pg_scratch_input(&scratch, table);
    call.planes = pg_scratch_bytes(&scratch, 32 * call.plane_words * in->itemsize, false);
    call.varying = pg_scratch_bytes(&scratch, sizeof(uint64_t), true);
    call.to = pg_scratch_output(&scratch, out);
    pg_scratch_launch(&scratch, pg_scratch_kernel(&scratch, &slice, &key, sizeof key),
                      pg_divide_up(call.plane_words / PG_SLICED_WORDS * 32, PG_BLOCK_THREADS),
                      PG_BLOCK_THREADS, PG_VALUES(call));
    key.words = (uint8_t)(4 * pg_divide_up(call.words, 4 * (int64_t)team));
    scratch.work += (double)pg_view_bytes(in) * 8 * call.words;
    pg_scratch_launch_grid(&scratch, pg_scratch_kernel(&scratch, &select, &key, sizeof key),
                           (pg_grid){{(unsigned)blocks, 1, 1}, {teams, team, 1}, 0},
                           PG_VALUES(call));
    return pg_scratch_release(&scratch);
}
