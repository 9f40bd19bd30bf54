/* Sorting: kernels/pg/primitives/sort_block.cuh for short rows, sort_count.cuh and sort_radix.cuh
 * for long.
 *
 * A short row fits in one block, which merges it in shared memory. Long rows take one launch that
 * counts the digits of every byte, and then a radix pass for each byte, from the lowest. */
#include "engine/primitives/primitives.h"
#include "pg/abi/sort.h"

enum {
    COUNT_BATCH = PG_SORT_COUNT_LOADS * PG_SORT_COUNT_THREADS,
    MAX_ITEMS = 20,
    MAX_UNSHARED_STATUS_BYTES = 4 << 20,
    STAGED_BYTES = 88, /* for each thread, which keeps a block within 48 KiB of shared memory */
};

typedef enum { BLOCK, COUNT, RADIX } sort_step;

typedef struct {
    uint8_t step, dtype, indices;
    uint8_t count_size; /* the bytes of a place in a row */
} sort_key;

static int items_per_thread(const sort_key *key) {
    int bytes = pg_dtypes[key->dtype].size + (key->indices ? key->count_size : 0);
    int items = (STAGED_BYTES - (key->count_size > 4 ? 8 : 0)) / bytes;
    return items < MAX_ITEMS ? items : MAX_ITEMS;
}

static void write_sort(FILE *out, const void *key_bytes) {
    const sort_key *key = key_bytes;
    fprintf(out,
            "#include \"pg/types.cuh\"\n"
            "typedef pg::%s Element;\ntypedef pg::u%d Bits;\ntypedef pg::u%d Count;\n"
            "constexpr unsigned INDICES = %d, ITEMS = %d;\n"
            "#include \"pg/primitives/sort_%s.cuh\"\n",
            pg_memory_type(key->dtype), 8 * pg_dtypes[key->dtype].size, 8 * key->count_size,
            key->indices, items_per_thread(key),
            (const char *[]){"block", "count", "radix"}[key->step]);
}

static pg_kernel *kernel_for(pg_scratch *scratch, sort_key key, sort_step step) {
    static const pg_kernel_family families[] = {{"pygpu_sort_block", write_sort},
                                                {"pygpu_sort_count", write_sort},
                                                {"pygpu_sort_radix", write_sort}};
    key.step = (uint8_t)step;
    key.indices = key.indices && step != COUNT;
    return pg_scratch_kernel(scratch, &families[step], &key, sizeof key);
}

static void sort_short_rows(pg_scratch *scratch, sort_key key, pg_address from, pg_address to,
                            int64_t rows, uint32_t length, uint32_t descending) {
    uint32_t row_bits = length > 1 ? 32 - (uint32_t)__builtin_clz(length - 1) : 0;
    int threads = 32;
    while (threads * PG_SORT_RUN < 1 << row_bits ||
           (threads < 256 && threads * PG_SORT_RUN < rows << row_bits))
        threads *= 2;
    pg_scratch_launch(scratch, kernel_for(scratch, key, BLOCK),
                      pg_divide_up(rows, threads * PG_SORT_RUN >> row_bits), threads,
                      PG_VALUES(from, to, rows, length, row_bits, descending));
}

static void sort_long_rows(pg_scratch *scratch, sort_key key, pg_address from, pg_address to,
                           int64_t rows, int64_t length, uint32_t descending) {
    int passes = pg_dtypes[key.dtype].size;
    int64_t size = rows * length, per_digit = PG_SORT_DIGITS * key.count_size;
    int64_t tiles_per_row = pg_divide_up(length, PG_SORT_RADIX_THREADS * items_per_thread(&key));
    int64_t tiles = rows * tiles_per_row;
    /* Each pass's count of claimed tiles, the counts of digits, and the statuses. One clearing
     * serves all passes, unless their statuses are large enough to be worth sharing. */
    int sets = per_digit * tiles > MAX_UNSHARED_STATUS_BYTES ? 1 : passes;
    pg_address claims =
        pg_scratch_bytes(scratch, per_digit * (1 + passes * rows + sets * tiles), true);
    pg_address counts = claims + (pg_address)per_digit;
    /* Passes alternate between two buffers, of which the last one writes the first. */
    pg_address elements[2] = {to, 0}, indices[2] = {to, 0};
    if (passes > 1)
        elements[1] = pg_scratch_bytes(scratch, size * passes, false);
    if (passes > 1 && key.indices)
        indices[1] = pg_scratch_bytes(scratch, size * key.count_size, false);
    if (passes > 2 && key.indices)
        elements[0] = pg_scratch_bytes(scratch, size * passes, false);

    uint32_t blocks_per_row = (uint32_t)pg_counting_blocks(scratch, length, COUNT_BATCH, rows);
    pg_scratch_launch(scratch, kernel_for(scratch, key, COUNT), rows * blocks_per_row,
                      PG_SORT_COUNT_THREADS,
                      PG_VALUES(from, counts, length, blocks_per_row, descending));
    pg_kernel *kernel = kernel_for(scratch, key, RADIX);
    pg_radix_pass pass = {.to = from,
                          .counts = counts,
                          .length = length,
                          .tiles_per_row = (uint32_t)tiles_per_row,
                          .descending = descending};
    for (int byte = 0; byte < passes; byte++) {
        int left = passes - 1 - byte;
        pass.from = pass.to;
        pass.from_indices = pass.to_indices;
        pass.to = key.indices && !left ? 0 : elements[left % 2];
        pass.to_indices = indices[left % 2];
        pass.statuses = counts + (pg_address)(per_digit * (passes * rows + byte % sets * tiles));
        if (byte >= sets)
            pg_scratch_clear(scratch, pass.statuses, per_digit * tiles);
        pass.tiles_claimed = claims + sizeof(uint32_t) * (size_t)byte;
        pass.byte = (uint32_t)byte;
        pg_scratch_launch(scratch, kernel, tiles, PG_SORT_RADIX_THREADS, PG_VALUES(pass));
    }
}

int pg_sort(const pg_view *in, bool indices, bool descending, const pg_view *out) {
    int64_t length = in->shape[in->rank - 1], rows = pg_view_size(in) / length;
    sort_key key = {.dtype = (uint8_t)(in->dtype == PG_BOOL ? PG_UINT8 : in->dtype),
                    .indices = indices,
                    .count_size = length < 1 << 29 ? 4 : 8};
    pg_scratch scratch = pg_scratch_for(out);
    pg_address from = pg_scratch_input(&scratch, in), to = pg_scratch_output(&scratch, out);
    if (length <= PG_SORT_MAX_SHORT_ROW)
        sort_short_rows(&scratch, key, from, to, rows, (uint32_t)length, descending);
    else
        sort_long_rows(&scratch, key, from, to, rows, length, descending);
    return pg_scratch_release(&scratch);
}
