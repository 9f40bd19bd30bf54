/* Binary search in a sorted array: kernels/pg/primitives/search_sorted.cuh and repeat.cuh. */
#include "engine/primitives/primitives.h"
#include "engine/tuning.h"

typedef struct {
    uint8_t entry, query, common; /* dtypes */
} search_key;

void pg_write_search_types(FILE *out, pg_dtype entry, pg_dtype query, pg_dtype common) {
    pg_write_prelude(out, pg_is_complex(common));
    fprintf(out, "typedef %s Entry;\ntypedef %s Query;\ntypedef %s Common;\n",
            pg_memory_type(entry), pg_memory_type(query), pg_dtypes[common].kernel_type);
}

static void write_search(FILE *out, const void *key_bytes) {
    const search_key *key = key_bytes;
    pg_write_search_types(out, key->entry, key->query, key->common);
    fputs("#include \"pg/primitives/search_sorted.cuh\"\n", out);
}

int pg_search_sorted(const pg_view *sorted, const pg_view *queries, pg_dtype common, bool right,
                     const pg_view *out) {
    static const pg_kernel_family family = {"pygpu_search_sorted", write_search};
    search_key key = {.entry = (uint8_t)sorted->dtype,
                      .query = (uint8_t)queries->dtype,
                      .common = (uint8_t)common};
    int64_t count = pg_view_size(sorted), size = pg_view_size(out);
    uint32_t side = right;
    pg_scratch scratch = pg_scratch_for(out);
    PG_SCRATCH_EXPECT(&scratch, sorted, queries);
    pg_address entries = pg_scratch_input(&scratch, sorted);
    pg_address wanted = pg_scratch_input(&scratch, queries), to = pg_scratch_output(&scratch, out);
    pg_scratch_launch(&scratch, pg_scratch_kernel(&scratch, &family, &key, sizeof key),
                      pg_divide_up(size, PG_BLOCK_THREADS), PG_BLOCK_THREADS,
                      PG_VALUES(entries, count, wanted, size, side, to));
    return pg_scratch_release(&scratch);
}

static void write_repeat(FILE *out, const void *itemsize) {
    pg_write_search_types(out, PG_INT64, PG_INT64, PG_INT64);
    fprintf(out,
            "#include \"pg/lanes.cuh\"\ntypedef Word<%d> Item;\n"
            "#include \"pg/primitives/repeat.cuh\"\n",
            *(const int *)itemsize);
}

int pg_repeat(const pg_view *in, const pg_view *ends, const pg_view *out) {
    static const pg_kernel_family family = {"pygpu_repeat", write_repeat};
    int64_t count = pg_view_size(in), size = pg_view_size(out);
    enum { MOST_RUNS = 16 }; /* for a warp, once the device is busy */
    uint32_t runs =
        size / PG_BUSY_THREADS < MOST_RUNS ? 1 + (uint32_t)(size / PG_BUSY_THREADS) : MOST_RUNS;
    pg_scratch scratch = pg_scratch_for(out);
    PG_SCRATCH_EXPECT(&scratch, in, ends);
    pg_address from = pg_scratch_input(&scratch, in), limits = pg_scratch_input(&scratch, ends);
    pg_address to = pg_scratch_output(&scratch, out);
    pg_scratch_launch(&scratch,
                      pg_scratch_kernel(&scratch, &family, &in->itemsize, sizeof in->itemsize),
                      pg_divide_up(size, (int64_t)PG_BLOCK_THREADS * runs), PG_BLOCK_THREADS,
                      PG_VALUES(from, limits, count, to, size, runs));
    return pg_scratch_release(&scratch);
}
