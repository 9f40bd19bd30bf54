#include "engine/primitives/repeats.h"

#include "engine/storing.h"
#include "runtime/kernel_cache.h"
#include "runtime/trace.h"

static void write_source(FILE *out, const void *key) {
    fprintf(out, "typedef unsigned %s Position;\n#include \"pg/primitives/repeats.cuh\"\n",
            *(const pg_dtype *)key == PG_UINT64 ? "long long" : "int");
}

int pg_note_latest(const pg_view *latest, const pg_view *places) {
    static const pg_kernel_family family = {"pygpu_note_latest", write_source};
    pg_context *context = latest->storage->context;
    pg_stream *stream = &context->default_stream;
    int64_t count = pg_view_size(places);
    if (!count)
        return 0;
    pg_use uses[] = {{places->storage, PG_READ}, {latest->storage, PG_WRITE}};
    if (pg_gate_all(uses, 2, stream) < 0)
        return -1;
    void *function = pg_kernel(context, &family, &latest->dtype, sizeof latest->dtype);
    if (!function)
        return -1;
    pg_address addresses[] = {pg_view_address(latest), pg_view_address(places)};
    pg_grid grid = {
        {(unsigned)pg_divide_up(count, PG_BLOCK_THREADS), 1, 1}, {PG_BLOCK_THREADS, 1, 1}, 0};
    pg_trace_describe(context, "repeated indices", NULL);
    return pg_launch(context, function, &grid, (void *[]){&addresses[0], &addresses[1], &count},
                     stream);
}
