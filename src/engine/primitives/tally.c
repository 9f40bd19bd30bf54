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

int pg_tally(const pg_view *in, const pg_view *edges, const pg_view *weights, const pg_view *out) {
    static const pg_kernel_family family = {"pygpu_tally", write_tally};
    int64_t size = pg_view_size(in), count = pg_view_size(out);
    tally_key key = {.element = (uint8_t)in->dtype,
                     .edge = (uint8_t)(edges ? edges->dtype : PG_INT64),
                     .has_edges = edges != NULL,
                     .weighted = weights != NULL,
                     .total = (uint8_t)out->dtype,
                     .local = count <= PG_TALLY_LOCAL_BINS(weights)};
    pg_scratch scratch = pg_scratch_for(out);
    PG_SCRATCH_EXPECT(&scratch, in, weights, edges);
    pg_address elements = pg_scratch_input(&scratch, in);
    pg_address amounts = weights ? pg_scratch_input(&scratch, weights) : 0;
    pg_address limits = edges ? pg_scratch_input(&scratch, edges) : 0;
    pg_address totals = pg_scratch_output(&scratch, out);
    pg_scratch_clear(&scratch, totals, count * out->itemsize);
    if (size)
        pg_scratch_launch(&scratch, pg_scratch_kernel(&scratch, &family, &key, sizeof key),
                          pg_counting_blocks(&scratch, size, PG_TALLY_LOADS * PG_TALLY_THREADS, 1),
                          PG_TALLY_THREADS,
                          (void *[]){&elements, &amounts, &size, &limits, &count, &totals});
    return pg_scratch_release(&scratch);
}
