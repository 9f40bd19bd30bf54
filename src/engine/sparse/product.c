/* A CSR matrix times a dense vector or matrix: times_vector.cuh and times_matrix.cuh of
 * kernels/pg/sparse/.
 *
 * Terms
 *   entry    A stored element.
 *   pattern  Where the entries are: indptr and indices.
 *   step     A walk through the matrix takes one for each entry, and one at the end of each row. So
 *            steps measure work, whether the rows are empty or vast.
 *   tile     A stretch of steps, which one block takes.
 *   cut      Where a tile begins. Cuts are evenly spaced, but one that would fall in a short row
 *            moves back to its start. They are found once for a pattern.
 *   piece    One tile's sum for a row that is cut.
 *   worker   The threads that walk part of a tile together, each with its own columns of x.
 *   slice    The columns of a dense matrix that one block takes.
 *
 * The last of a row's tiles to finish adds up the pieces, in their own order. So a product is one
 * launch, and its bits depend only on its operands. */
#include "engine/sparse/sparse.h"
#include "engine/tuning.h"

typedef struct {
    uint8_t index, data, element, sum; /* dtypes */
    uint8_t lanes, pack;               /* both 1 for a vector */
} product_key;

/* Small blocks wait least at their barriers, but wide workers need more threads to be several. */
static int threads_of(const product_key *key) {
    return key->lanes > 8 ? PG_BLOCK_THREADS : PG_BLOCK_THREADS / 2;
}

static void write_product(FILE *out, const void *key_bytes) {
    const product_key *key = key_bytes;
    pg_write_prelude(out, pg_is_complex(key->sum));
    fprintf(out,
            "typedef %s Index;\ntypedef %s Data;\ntypedef %s Element;\ntypedef %s Sum;\n"
            "constexpr bool DATA_IS_BOOL = %d, ELEMENT_IS_BOOL = %d;\n"
            "constexpr unsigned THREADS = %d, LANES = %d, PACK = %d;\n"
            "#include \"pg/sparse/times_%s.cuh\"\n",
            pg_dtypes[key->index].kernel_type, pg_memory_type(key->data),
            pg_memory_type(key->element), pg_dtypes[key->sum].kernel_type, key->data == PG_BOOL,
            key->element == PG_BOOL, threads_of(key), key->lanes, key->pack,
            key->lanes * key->pack > 1 ? "matrix" : "vector");
}

/* A thread loads as many columns at once as divide the width. A slice is as wide as a warp can
 * take, unless the device needs more blocks: narrow ones also have more workers to share a tile. */
static void choose_slices(product_key *key, int64_t width, int64_t tiles) {
    enum { MOST_PACKED = 4, FEW_LANES = 4 };
    while (key->pack < MOST_PACKED && 2 * key->pack * pg_dtypes[key->sum].size <= PG_WORD_BYTES &&
           width % (2 * key->pack) == 0)
        key->pack *= 2;
    int64_t packs = width / key->pack;
    while (key->lanes < PG_WARP_THREADS && key->lanes < packs &&
           (key->lanes < FEW_LANES || tiles * packs / key->lanes > PG_BUSY_BLOCKS))
        key->lanes *= 2;
}

int pg_sparse_times_dense(const pg_csr *matrix, const pg_view *cuts, const pg_view *x,
                          const pg_view *out, const pg_view *dots) {
    static const pg_kernel_family families[] = {{"pygpu_sparse_times_vector", write_product},
                                                {"pygpu_sparse_times_matrix", write_product}};
    if (!pg_view_size(x)) {
        pg_input zero = pg_real_input(0, out->dtype);
        return pg_record(PG_OP_COPY, &zero, out->dtype, out);
    }
    product_key key = {.index = (uint8_t)matrix->indptr->dtype,
                       .data = (uint8_t)matrix->data->dtype,
                       .element = (uint8_t)x->dtype,
                       .sum = (uint8_t)out->dtype,
                       .lanes = 1,
                       .pack = 1};
    pg_sparse_product job = {.length = x->shape[0], .width = x->rank > 1 ? x->shape[1] : 1};
    int64_t tiles = pg_count_tiles(matrix);
    choose_slices(&key, job.width, tiles);
    int64_t slices = pg_divide_up(job.width, (int64_t)key.lanes * key.pack);
    if (tiles * slices > INT32_MAX || (job.width > 1 && job.length > INT32_MAX))
        return pg_fail(PG_VALUE_ERROR,
                       "an operand of shape %s is too large for one sparse product; multiply by "
                       "one column at a time",
                       pg_format_shape(x->rank, x->shape).text);

    pg_scratch scratch = pg_scratch_for(out);
    PG_SCRATCH_EXPECT(&scratch, matrix->indptr, matrix->indices, matrix->data, x);
    job.pattern = pg_scratch_pattern(&scratch, matrix);
    job.data = pg_scratch_input(&scratch, matrix->data);
    job.cuts = pg_scratch_input(&scratch, cuts);
    job.x = pg_scratch_input(&scratch, x);
    if (job.x % (pg_address)(key.pack * x->itemsize))
        job.x = pg_scratch_copy(&scratch, x);
    job.pieces = pg_scratch_bytes(&scratch, 2 * tiles * job.width * out->itemsize, false);
    if (slices > 1)
        job.arrivals = pg_scratch_bytes(&scratch, tiles * slices * (int64_t)sizeof(unsigned), true);
    job.out = pg_scratch_output(&scratch, out);
    job.dots = dots ? pg_scratch_output(&scratch, dots) : 0;
    scratch.work += (double)job.pattern.entries * (double)job.width;
    pg_scratch_launch(&scratch,
                      pg_scratch_kernel(&scratch, &families[job.width > 1], &key, sizeof key),
                      tiles * slices, threads_of(&key), PG_VALUES(job));
    return pg_scratch_release(&scratch);
}
