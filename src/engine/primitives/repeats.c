#include "engine/primitives/repeats.h"

#include "engine/primitives/primitives.h"
#include "runtime/trace.h"

typedef struct {
    uint8_t index, position; /* dtypes */
} latest_key;

static void write_source(FILE *out, const void *key_bytes) {
    const latest_key *key = key_bytes;
    fprintf(out,
            "#include \"pg/types.cuh\"\ntypedef pg::%s Index;\ntypedef pg::%s Position;\n"
            "#include \"pg/primitives/repeats.cuh\"\n",
            pg_dtypes[key->index].kernel_type, pg_dtypes[key->position].kernel_type);
}

int pg_note_latest(const pg_view *indices, int64_t extent, const pg_view *table,
                   const pg_view *slots) {
    static const pg_kernel_family family = {"pygpu_note_latest", write_source};
    latest_key key = {(uint8_t)indices->dtype, (uint8_t)table->dtype};
    int64_t count = pg_view_size(indices), capacity = pg_view_size(table);
    if (!count || !capacity)
        return 0;
    pg_scratch scratch = pg_scratch_for(table);
    pg_address from = pg_scratch_input(&scratch, indices);
    pg_address entries = pg_scratch_output(&scratch, table);
    pg_address places = slots ? pg_scratch_output(&scratch, slots) : 0;
    pg_scratch_clear(&scratch, entries, capacity * table->itemsize);
    pg_kernel *kernel = pg_scratch_kernel(&scratch, &family, &key, sizeof key);
    if (kernel)
        pg_trace_describe(scratch.context, "repeated indices", NULL);
    pg_scratch_launch(&scratch, kernel, pg_divide_up(count, PG_BLOCK_THREADS), PG_BLOCK_THREADS,
                      PG_VALUES(from, count, extent, entries, capacity, places));
    return pg_scratch_release(&scratch);
}
