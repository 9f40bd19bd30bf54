/* Scans and compaction: kernels/pg/primitives/scan.cuh, scan_columns.cuh and compact.cuh.
 *
 * A scan sees its array as (outer, length, inner). Along rows, where inner is 1, each block scans a
 * tile and learns the total of the tiles before it, in one launch. Down columns, or for an
 * operation that is not associative, each thread walks one column. If that leaves too few threads,
 * an associative scan cuts the columns into pieces: one launch totals each piece, the totals are
 * scanned in the same way, and a last launch scans each piece from the total before it. */
#include "engine/primitives/primitives.h"
#include "pg/abi/scan.h"

enum {
    MIN_PIECE = 16,           /* of a column, for one thread */
    ENOUGH_COLUMNS = 1 << 16, /* to keep a GPU busy without cutting them */
    WANTED_PIECES = 1 << 18,  /* in all columns together */
    NARROW = 8, /* with fewer columns, only short pieces keep a warp's loads close together */
};

typedef struct {
    pg_fold fold;
    uint16_t columns, one_row;
} scan_key;

static void write_scan(FILE *out, const void *key_bytes) {
    const scan_key *key = key_bytes;
    pg_write_fold(out, &key->fold);
    fprintf(out,
            "struct Scan : Fold {\n"
            "    static constexpr bool EXCLUSIVE = false, ONE_ROW = %d,\n"
            "        MONOTONIC = %d && is_float<Value>;\n};\n",
            key->one_row, key->fold.operation == PG_OP_ADD);
    fputs(key->columns ? "#include \"pg/primitives/scan_columns.cuh\"\n"
                       : "#include \"pg/primitives/scan.cuh\"\nPG_SCAN_KERNEL(pygpu_scan, Scan)\n",
          out);
}

static const pg_kernel_family rows_family = {"pygpu_scan", write_scan};
static const pg_kernel_family columns_family = {"pygpu_scan_columns", write_scan};

/* The memory of a pg::Progress. A single tile needs none. */
static pg_address new_progress(pg_scratch *scratch, int64_t tiles, int value_size) {
    int64_t words = PG_PROGRESS_WORDS(tiles, value_size);
    return tiles > 1 ? pg_scratch_bytes(scratch, 8 * words, true) : 0;
}

/* A NULL function stands for the key's kernel. That is looked up last, since allocating may flush
 * the tapes, whose kernels could push it out of the cache. */
static void scan_rows(pg_scratch *scratch, void *function, const scan_key *key, int value_size,
                      pg_address from, pg_address to, int64_t size, int64_t length) {
    int64_t tiles = pg_divide_up(size, PG_TILE_THREADS * PG_SCAN_VALUES(value_size));
    pg_address progress = new_progress(scratch, tiles, value_size);
    pg_kernel users = {.function = function};
    pg_scratch_launch(
        scratch, function ? &users : pg_scratch_kernel(scratch, &rows_family, key, sizeof *key),
        tiles, PG_TILE_THREADS, PG_VALUES(from, to, size, length, progress));
}

int pg_scan_with(void *function, const pg_view *in, const pg_view *out, pg_stream *stream) {
    pg_scratch scratch = {.context = out->storage->context, .stream = stream, .is_urgent = true};
    bool direct =
        pg_is_plain_buffer(out) && (pg_views_coincide(in, out) || !pg_views_may_overlap(in, out));
    pg_view result;
    if (!direct && pg_view_allocate_like(&result, out, out->dtype, 'C') < 0)
        return -1;
    PG_SCRATCH_EXPECT(&scratch, in, out);
    pg_address from = pg_scratch_input(&scratch, in);
    pg_address to = pg_scratch_output(&scratch, direct ? out : &result);
    scan_rows(&scratch, function, NULL, in->itemsize, from, to, in->shape[0], in->shape[0]);
    if (!direct) {
        scratch.failed = scratch.failed || pg_record_copy(&result, out) < 0;
        pg_storage_release(result.storage);
    }
    return pg_scratch_release(&scratch);
}

static int scan_columns(const pg_scratch *parent, scan_key key, pg_address from, pg_address to,
                        int64_t outer, int64_t length, int64_t inner) {
    pg_scratch scratch = *parent;
    scratch.count = 0;
    int64_t columns = outer * inner, piece = length;
    if (pg_is_associative(key.fold.operation) && length > 4 * MIN_PIECE &&
        (columns < ENOUGH_COLUMNS || inner < NARROW))
        piece = MIN_PIECE * (inner < NARROW ? 1 : 1 + columns * length / WANTED_PIECES / MIN_PIECE);
    int64_t pieces = pg_divide_up(length, piece), threads = columns * pieces;
    pg_address totals = 0, ends = 0, target = 0; /* with no target, a launch stores only totals */
    const pg_value *arguments =
        PG_VALUES(from, target, totals, ends, threads, length, inner, piece, pieces);
    if (pieces > 1) {
        uint16_t value = (uint16_t)pg_fold_dtype(&key.fold);
        totals = pg_scratch_bytes(&scratch, threads * pg_fold_bytes(&key.fold), false);
        ends = pg_scratch_bytes(&scratch, threads * pg_fold_bytes(&key.fold), false);
        pg_scratch_launch(&scratch, pg_scratch_kernel(&scratch, &columns_family, &key, sizeof key),
                          pg_divide_up(threads, PG_BLOCK_THREADS), PG_BLOCK_THREADS, arguments);
        scan_key of_totals = {
            {key.fold.operation, value, value, pg_fold_is_scaled(&key.fold)}, true, false};
        scratch.failed = scan_columns(&scratch, of_totals, totals, ends, outer, pieces, inner) < 0;
    }
    target = to;
    pg_scratch_launch(&scratch, pg_scratch_kernel(&scratch, &columns_family, &key, sizeof key),
                      pg_divide_up(threads, PG_BLOCK_THREADS), PG_BLOCK_THREADS, arguments);
    return pg_scratch_release(&scratch);
}

int pg_scan(pg_operation operation, const pg_view *in, int axis, const pg_view *out) {
    int64_t outer = pg_shape_size(in->shape, axis), length = in->shape[axis];
    int64_t inner = pg_shape_size(in->shape + axis + 1, in->rank - axis - 1);
    scan_key key = {pg_fold_of(operation, in, out), inner > 1 || !pg_is_associative(operation),
                    outer * inner == 1};
    pg_scratch scratch = pg_scratch_for(out);
    pg_address from = pg_scratch_input(&scratch, in), to = pg_scratch_output(&scratch, out);
    if (key.columns)
        scratch.failed = scan_columns(&scratch, key, from, to, outer, length, inner) < 0;
    else
        scan_rows(&scratch, NULL, &key, pg_fold_bytes(&key.fold), from, to, outer * length, length);
    return pg_scratch_release(&scratch);
}

typedef struct {
    uint8_t itemsize, rounds, positions, expands;
} compact_key;

static void write_compact(FILE *out, const void *key_bytes) {
    const compact_key *key = key_bytes;
    fprintf(out,
            "#include \"pg/lanes.cuh\"\n"
            "typedef pg::Word<%d> Item;\n"
            "constexpr int ROUNDS = %d, POSITIONS = %d, EXPANDS = %d;\n"
            "#include \"pg/primitives/compact.cuh\"\n",
            key->itemsize, key->rounds, key->positions, key->expands);
}

static int move_chosen(const pg_view *mask, const pg_view *in, const pg_view *out, bool expands) {
    static const pg_kernel_family family = {"pygpu_compact", write_compact};
    compact_key key = {(uint8_t)out->itemsize,
                       (uint8_t)(in && in->itemsize > 4 ? 128 / in->itemsize : 32), !in, expands};
    int64_t size = pg_view_size(mask), capacity = pg_view_size(in && expands ? in : out);
    int64_t tiles = pg_divide_up(size, PG_TILE_THREADS * key.rounds);
    pg_scratch scratch = pg_scratch_for(out);
    PG_SCRATCH_EXPECT(&scratch, mask, in, expands ? out : NULL);
    pg_address flags = pg_scratch_input(&scratch, mask);
    pg_address from = in ? pg_scratch_input(&scratch, in) : 0;
    pg_address to = pg_scratch_output(&scratch, out);
    pg_address progress = new_progress(&scratch, tiles, sizeof(int64_t));
    pg_scratch_launch(&scratch, pg_scratch_kernel(&scratch, &family, &key, sizeof key), tiles,
                      PG_TILE_THREADS, PG_VALUES(flags, from, to, size, capacity, progress));
    return pg_scratch_release(&scratch);
}

int pg_compact(const pg_view *mask, const pg_view *in, const pg_view *out) {
    return move_chosen(mask, in, out, false);
}

int pg_expand(const pg_view *mask, const pg_view *in, const pg_view *out) {
    return move_chosen(mask, in, out, true);
}
