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
    uint16_t operation;
    uint16_t in, out; /* dtypes */
    uint16_t columns, one_row;
    uint16_t of_scaled; /* the input and output are pg::Scaled too */
} scan_key;

void pg_write_call(FILE *out, pg_operation operation, pg_dtype result) {
    const pg_operation_facts *facts = &pg_operations[operation];
    const char *widen = facts->flags & PG_KEEPS_HALF ? "" : "widen";
    fprintf(out, "cast<%s>(op::%s(%s%s(a)", pg_dtypes[result].kernel_type, facts->name,
            facts->flags & PG_REPORTS ? "Reporter{}, " : "", widen);
    if (facts->arity == 2)
        fprintf(out, ", %s(b)", widen);
    fputs("))", out);
}

bool pg_is_associative(pg_operation operation) {
    switch (operation) {
    case PG_OP_ADD:
    case PG_OP_MULTIPLY:
    case PG_OP_MAXIMUM:
    case PG_OP_MINIMUM:
    case PG_OP_FMAX:
    case PG_OP_FMIN:
    case PG_OP_LOGICAL_AND:
    case PG_OP_LOGICAL_OR:
    case PG_OP_LOGICAL_XOR:
    case PG_OP_BITWISE_AND:
    case PG_OP_BITWISE_OR:
    case PG_OP_BITWISE_XOR:
    case PG_OP_LOGADDEXP:
    case PG_OP_LOGADDEXP2:
    case PG_OP_HYPOT:
    case PG_OP_GCD: return true;
    default: return false;
    }
}

/* The dtype of the running result. */
static pg_dtype value_dtype(const scan_key *key) {
    return key->out == PG_FLOAT16 && pg_is_associative(key->operation) ? PG_FLOAT32 : key->out;
}

/* A product of floats keeps its exponent apart, as a pg::Scaled. Otherwise the product of one tile
 * could overflow where the running product does not. */
static bool is_scaled(const scan_key *key) {
    return key->operation == PG_OP_MULTIPLY && key->out != PG_BOOL && !pg_is_integer(key->out);
}

static int value_bytes(const scan_key *key) {
    return pg_dtypes[value_dtype(key)].size * (is_scaled(key) ? 2 : 1);
}

static void write_scan(FILE *out, const void *key_bytes) {
    const scan_key *key = key_bytes;
    pg_dtype number = value_dtype(key);
    pg_write_prelude(out, pg_is_complex(key->in) || pg_is_complex(key->out));
    fprintf(out,
            "#include \"pg/math/scaled.cuh\"\n"
            "struct Scan {\n    typedef %s Number;\n    typedef %s Value;\n",
            pg_dtypes[number].kernel_type, is_scaled(key) ? "Scaled<Number>" : "Number");
    if (key->of_scaled)
        fputs("    typedef Value In, Out;\n"
              "    static PG_DEVICE Value read(In x) { return x; }\n"
              "    static PG_DEVICE Out write(Value x) { return x; }\n",
              out);
    else
        fprintf(
            out,
            "    typedef %s In;\n    typedef %s Out;\n"
            "    static PG_DEVICE Value read(In x) { return Value(cast<Number>(cast<%s>(x))); }\n"
            "    static PG_DEVICE Out write(Value x) { return cast<Out>(Number(x)); }\n",
            pg_memory_type(key->in), pg_dtypes[key->out].kernel_type,
            pg_dtypes[key->in == PG_BOOL ? PG_BOOL : key->out].kernel_type);
    fputs("    static PG_DEVICE Value join(Value a, Value b) { return ", out);
    if (is_scaled(key))
        fputs("a * b", out);
    else
        pg_write_call(out, key->operation, number);
    fprintf(out,
            "; }\n"
            "    static constexpr bool EXCLUSIVE = false, ONE_ROW = %d,\n"
            "        MONOTONIC = %d && is_float<Value>;\n};\n",
            key->one_row, key->operation == PG_OP_ADD);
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
    if (!function)
        function = pg_scratch_kernel(scratch, &rows_family, key, sizeof *key);
    pg_scratch_launch(scratch, function, tiles, PG_TILE_THREADS,
                      (void *[]){&from, &to, &size, &length, &progress});
}

int pg_scan_with(void *function, const pg_view *in, const pg_view *out, pg_stream *stream) {
    pg_scratch scratch = {.context = out->storage->context, .stream = stream};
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
    pg_scratch scratch = {parent->context, parent->stream, parent->failed, 0, {0}};
    int64_t columns = outer * inner, piece = length;
    if (pg_is_associative(key.operation) && length > 4 * MIN_PIECE &&
        (columns < ENOUGH_COLUMNS || inner < NARROW))
        piece = MIN_PIECE * (inner < NARROW ? 1 : 1 + columns * length / WANTED_PIECES / MIN_PIECE);
    int64_t pieces = pg_divide_up(length, piece), threads = columns * pieces;
    pg_address totals = 0, ends = 0, target = 0; /* with no target, a launch stores only totals */
    void *arguments[] = {&from,   &target, &totals, &ends,  &threads,
                         &length, &inner,  &piece,  &pieces};
    if (pieces > 1) {
        pg_dtype value = value_dtype(&key);
        totals = pg_scratch_bytes(&scratch, threads * value_bytes(&key), false);
        ends = pg_scratch_bytes(&scratch, threads * value_bytes(&key), false);
        pg_scratch_launch(&scratch, pg_scratch_kernel(&scratch, &columns_family, &key, sizeof key),
                          pg_divide_up(threads, PG_BLOCK_THREADS), PG_BLOCK_THREADS, arguments);
        scan_key of_totals = {key.operation, (uint16_t)value, (uint16_t)value,
                              true,          false,           is_scaled(&key)};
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
    scan_key key = {(uint16_t)operation,  (uint16_t)in->dtype,
                    (uint16_t)out->dtype, inner > 1 || !pg_is_associative(operation),
                    outer * inner == 1,   false};
    pg_scratch scratch = pg_scratch_for(out);
    pg_address from = pg_scratch_input(&scratch, in), to = pg_scratch_output(&scratch, out);
    if (key.columns)
        scratch.failed = scan_columns(&scratch, key, from, to, outer, length, inner) < 0;
    else
        scan_rows(&scratch, NULL, &key, value_bytes(&key), from, to, outer * length, length);
    return pg_scratch_release(&scratch);
}

typedef struct {
    uint8_t itemsize, rounds, positions;
} compact_key;

static void write_compact(FILE *out, const void *key_bytes) {
    const compact_key *key = key_bytes;
    fprintf(out,
            "#include \"pg/lanes.cuh\"\n"
            "typedef pg::Word<%d> Item;\n"
            "constexpr int ROUNDS = %d, POSITIONS = %d;\n"
            "#include \"pg/primitives/compact.cuh\"\n",
            key->itemsize, key->rounds, key->positions);
}

int pg_compact(const pg_view *mask, const pg_view *in, const pg_view *out) {
    static const pg_kernel_family family = {"pygpu_compact", write_compact};
    compact_key key = {(uint8_t)out->itemsize,
                       (uint8_t)(in && in->itemsize > 4 ? 128 / in->itemsize : 32), !in};
    int64_t size = pg_view_size(mask), capacity = pg_view_size(out);
    int64_t tiles = pg_divide_up(size, PG_TILE_THREADS * key.rounds);
    pg_scratch scratch = pg_scratch_for(out);
    PG_SCRATCH_EXPECT(&scratch, mask, in);
    pg_address flags = pg_scratch_input(&scratch, mask);
    pg_address from = in ? pg_scratch_input(&scratch, in) : 0;
    pg_address to = pg_scratch_output(&scratch, out);
    pg_address progress = new_progress(&scratch, tiles, sizeof(int64_t));
    pg_scratch_launch(&scratch, pg_scratch_kernel(&scratch, &family, &key, sizeof key), tiles,
                      PG_TILE_THREADS, (void *[]){&flags, &from, &to, &size, &capacity, &progress});
    return pg_scratch_release(&scratch);
}
