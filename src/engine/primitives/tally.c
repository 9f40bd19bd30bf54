/* Counts and weighted sums by bin, for bincount and histograms: kernels/pg/primitives/tally.cuh. */
#include "engine/primitives/primitives.h"
#include "pg/abi/tally.h"

typedef struct {
    uint8_t element, edge, total; /* dtypes; without edges, `edge` is that of a bin's number */
    uint8_t has_edges, weighted;
    uint8_t local; /* the bins fit in a block's shared memory */
} tally_key;

static void write_tally(FILE *out, const void *key_bytes) {
    const tally_key *key = key_bytes;
    pg_write_search_types(out, key->edge, key->element, key->edge);
    fprintf(out,
            "typedef %s Total;\n"
            "constexpr bool EDGES = %d, WEIGHTED = %d;\nconstexpr int LOCAL_BINS = %d;\n"
            "#include \"pg/primitives/tally.cuh\"\n",
            key->total == PG_FLOAT64 ? "f64" : "u64", key->has_edges, key->weighted,
            key->local ? PG_TALLY_LOCAL_BINS(key->weighted) : 0);
}

/* What is the same for every part of the input. */
typedef struct {
    tally_key key;
    const pg_view *edges, *out;
    size_t whole_bytes;
    bool has_started; /* the totals have been cleared */
} tally;

/* A large input that has no memory, such as the distances of all pairs, is computed and counted
 * a part at a time. */
enum { MIN_PARTS = 4 };

static size_t part_bytes(void) { return 32 * pg_settings.large_bytes; }

/* To read a part of a promise where it lies would have all of it stored. */
static pg_address read_part(pg_scratch *scratch, const pg_view *view, bool is_part) {
    return is_part && view->storage->promise ? pg_scratch_copy(scratch, view)
                                             : pg_scratch_input(scratch, view);
}

static int add_part(tally *t, const pg_view *in, const pg_view *weights) {
    static const pg_kernel_family family = {"pygpu_tally", write_tally};
    int64_t size = pg_view_size(in), count = pg_view_size(t->out);
    pg_scratch scratch = pg_scratch_for(t->out);
    bool is_part = pg_view_bytes(in) < t->whole_bytes;
    if (!is_part)
        PG_SCRATCH_EXPECT(&scratch, in, weights, t->edges);
    pg_address elements = read_part(&scratch, in, is_part);
    pg_address amounts = weights ? read_part(&scratch, weights, is_part) : 0;
    pg_address limits = t->edges ? pg_scratch_input(&scratch, t->edges) : 0;
    pg_address totals = pg_scratch_output(&scratch, t->out);
    if (!t->has_started)
        pg_scratch_clear(&scratch, totals, count * t->out->itemsize);
    t->has_started = true;
    if (size)
        pg_scratch_launch(&scratch, pg_scratch_kernel(&scratch, &family, &t->key, sizeof t->key),
                          pg_counting_blocks(&scratch, size, PG_TALLY_LOADS * PG_TALLY_THREADS, 1),
                          PG_TALLY_THREADS,
                          PG_VALUES(elements, amounts, size, limits, count, totals));
    return pg_scratch_release(&scratch);
}

static void take_slices(pg_view *part, const pg_view *whole, int axis, int64_t start,
                        int64_t most) {
    pg_view_copy(part, whole);
    part->offset += start * whole->strides[axis];
    part->shape[axis] = most < whole->shape[axis] - start ? most : whole->shape[axis] - start;
}

/* Cuts the input along this axis, and along later ones if a single slice is too large. */
static int add_in_parts(tally *t, const pg_view *in, const pg_view *weights, int axis) {
    size_t bytes = pg_view_bytes(in);
    if (bytes <= part_bytes() || axis >= in->rank)
        return add_part(t, in, weights);
    int64_t slices = (int64_t)(part_bytes() / (bytes / (size_t)in->shape[axis]));
    slices += !slices;
    for (int64_t start = 0; start < in->shape[axis]; start += slices) {
        pg_view part, its_weights;
        take_slices(&part, in, axis, start, slices);
        if (weights)
            take_slices(&its_weights, weights, axis, start, slices);
        if (add_in_parts(t, &part, weights ? &its_weights : NULL, axis + 1) < 0)
            return -1;
    }
    return 0;
}

int pg_tally(const pg_view *in, const pg_view *edges, const pg_view *weights, const pg_view *out) {
    tally t = {.key = {.element = (uint8_t)in->dtype,
                       .edge = (uint8_t)(edges ? edges->dtype : PG_INT64),
                       .has_edges = edges != NULL,
                       .weighted = weights != NULL,
                       .total = (uint8_t)out->dtype,
                       .local = pg_view_size(out) <= PG_TALLY_LOCAL_BINS(weights)},
               .edges = edges,
               .out = out,
               .whole_bytes = pg_view_bytes(in)};
    bool is_cut = in->storage->promise && t.whole_bytes > MIN_PARTS * part_bytes();
    return is_cut ? add_in_parts(&t, in, weights, 0) : add_part(&t, in, weights);
}
