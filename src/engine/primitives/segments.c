/* Segmented reductions: kernels/pg/primitives/segments.cuh.
 *
 * Terms
 *   line   The array is seen as (outer, length, inner), and a line runs along the middle axis.
 *   tile   A whole, aligned stretch of a line. One of level 1 has 2^tile_bits elements, one of
 *          level 2 has that many tiles of level 1, and so on.
 *   team   The threads of a warp that fold one segment or tile.
 *
 * Algorithm
 *   The host does not know the starts, so it sizes the teams for the average segment. One that is
 *   much longer is left to the team's whole warp. One that spans tiles reads their totals in place
 *   of their elements, so no warp has much to do, however the lengths are mixed and even if the
 *   segments overlap. For a long line, these launches therefore come first:
 *
 *   - one that marks the tiles which segments span, so that short segments are read only once;
 *   - one for each level, which totals its tiles.
 *
 *   There are no atomics, so the same arguments give the same bits. An operation that is not
 *   associative has no tiles, and one thread takes each segment in order. */
#include "pg/abi/segments.h"

#include "engine/primitives/offsets.h"
#include "engine/primitives/primitives.h"
#include "engine/tuning.h"

enum {
    MIN_TILE_BITS = 8,
    MIN_TILES = 8,            /* that make a level worth its launch */
    TOTALS_BYTES = 512 << 10, /* that level 1 may take, or half of the result if that is more */
    ELEMENTS_PER_THREAD = 2 * PG_SEGMENT_LOADS, /* past which a team grows */
    PATIENCE_PER_THREAD = 4 * ELEMENTS_PER_THREAD,
};

typedef struct {
    pg_fold fold;
    uint16_t index;     /* the dtype of the starts */
    uint16_t subtracts; /* the fold adds, with all but a segment's first element negated */
} segments_key;

static void write_segments(FILE *out, const void *key_bytes) {
    const segments_key *key = key_bytes;
    pg_write_fold(out, &key->fold);
    fprintf(out,
            "typedef %s Index;\nconstexpr bool SUBTRACTS = %d;\n"
            "#include \"pg/primitives/segments.cuh\"\n",
            pg_dtypes[key->index].kernel_type, key->subtracts);
}

static void launch(pg_scratch *scratch, const segments_key *key, pg_segments *job,
                   int64_t threads) {
    static const pg_kernel_family family = {"pygpu_segments", write_segments};
    pg_scratch_launch(scratch, pg_scratch_kernel(scratch, &family, key, sizeof *key),
                      pg_divide_up(threads, PG_BLOCK_THREADS), PG_BLOCK_THREADS, PG_VALUES(*job));
}

/* Neighbouring columns already make a warp's loads adjacent, so there a team grows only while the
 * device has idle threads. */
static void launch_teams(pg_scratch *scratch, const segments_key *key, pg_segments job,
                         int64_t usual_length) {
    bool in_any_order = pg_is_associative(key->fold.operation);
    int64_t ranges = job.outer * job.count * job.inner, team = 1;
    for (; in_any_order && team < PG_WARP_THREADS && team * ELEMENTS_PER_THREAD < usual_length &&
           (team * job.inner < PG_WARP_THREADS || team * ranges < PG_BUSY_THREADS);
         team *= 2)
        job.team_bits++;
    bool warp_can_help =
        in_any_order && job.task == PG_FOLD_SEGMENTS && team * job.inner < PG_WARP_THREADS;
    job.patience = warp_can_help ? team * PATIENCE_PER_THREAD : job.length;
    launch(scratch, key, &job, ranges * team);
}

/* Sets the job's tiles, and launches what fills in their totals. */
static void total_tiles(pg_scratch *scratch, const segments_key *key, pg_segments *job,
                        int64_t result_bytes) {
    int64_t room = result_bytes / 2 > TOTALS_BYTES ? result_bytes / 2 : TOTALS_BYTES;
    int64_t tile_bytes = job->outer * job->inner * pg_fold_bytes(&key->fold), all_tiles = 0;
    int bits = MIN_TILE_BITS, levels = 0;
    while (job->length >> bits > room / tile_bytes)
        bits++;
    for (int64_t tiles = job->length >> bits; tiles >= MIN_TILES; tiles >>= bits, levels++)
        all_tiles += tiles;
    if (!levels)
        return;
    job->tile_bits = bits;
    job->marks = pg_scratch_bytes(scratch, job->length >> bits, true);
    job->totals = pg_scratch_bytes(scratch, all_tiles * tile_bytes, false);
    pg_segments step = *job;
    step.task = PG_MARK_TILES;
    launch(scratch, key, &step, job->count);
    step.task = PG_FOLD_TILES;
    for (step.count = job->length >> bits; step.levels < levels; step.levels++, step.count >>= bits)
        launch_teams(scratch, key, step, (int64_t)1 << bits);
    job->levels = levels;
}

/* The kernel reads the input where it lies if three strides describe it, and else a copy. */
static void set_input(pg_scratch *scratch, pg_segments *job, const pg_view *in) {
    pg_view lines = {.rank = 3, .shape = {job->outer, job->length, job->inner}};
    if (pg_view_is_aligned(in, in->itemsize) && !pg_is_part_of_unstorable(in) &&
        pg_view_reshape(&lines, in)) {
        scratch->failed = scratch->failed || pg_gate(in->storage, PG_READ, scratch->stream) < 0;
        job->in = pg_view_address(in);
    } else {
        job->in = pg_scratch_copy(scratch, in);
        pg_view_set_dtype(&lines, in->dtype);
        pg_view_set_strides(&lines, NULL);
    }
    for (int axis = 0; axis < 3; axis++)
        job->strides[axis] = lines.strides[axis] / in->itemsize;
}

int pg_reduce_segments(pg_operation operation, const pg_view *in, int axis, const pg_view *starts,
                       bool checked, const pg_view *out) {
    bool subtracts = operation == PG_OP_SUBTRACT;
    segments_key key = {pg_fold_of(subtracts ? PG_OP_ADD : operation, in, out),
                        (uint16_t)starts->dtype, subtracts};
    pg_segments job = {.outer = pg_shape_size(in->shape, axis),
                       .length = in->shape[axis],
                       .inner = pg_shape_size(in->shape + axis + 1, in->rank - axis - 1),
                       .count = starts->shape[0],
                       .task = PG_FOLD_SEGMENTS};
    pg_scratch scratch = pg_scratch_for(out);
    PG_SCRATCH_EXPECT(&scratch, starts, in);
    scratch.failed = !checked && pg_check_indices(starts, job.length, false) < 0;
    job.starts = pg_scratch_input(&scratch, starts);
    set_input(&scratch, &job, in);
    job.out = pg_scratch_output(&scratch, out);
    if (pg_is_associative(key.fold.operation))
        total_tiles(&scratch, &key, &job, (int64_t)pg_view_bytes(out));
    launch_teams(&scratch, &key, job, job.length / job.count);
    return pg_scratch_release(&scratch);
}
