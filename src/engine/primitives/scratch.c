/* Temporaries and launches for the primitives. */
#include "engine/primitives/primitives.h"

static pg_address gated(pg_scratch *scratch, pg_storage *storage, pg_intent intent) {
    scratch->failed = scratch->failed || pg_gate(storage, intent, scratch->stream) < 0;
    if (scratch->failed)
        return 0;
    scratch->is_urgent |= storage->escaped != 0;
    scratch->work += (double)storage->size;
    return storage->address;
}

pg_address pg_scratch_bytes(pg_scratch *scratch, int64_t size, bool zeroed) {
    pg_storage *storage = scratch->failed ? NULL : pg_storage_new(scratch->context, (size_t)size);
    if (storage)
        scratch->held[scratch->count++] = storage;
    scratch->failed = !storage;
    pg_address address = gated(scratch, storage, PG_WRITE);
    if (zeroed)
        pg_scratch_clear(scratch, address, size);
    return address;
}

static bool serves_as_input(const pg_view *view) {
    return pg_is_plain_buffer(view) && !pg_is_part_of_unstorable(view);
}

void pg_scratch_expect(const pg_scratch *scratch, const pg_view *const *views, int count) {
    for (int i = 0; i < count; i++)
        if (views[i] && views[i]->storage->promise &&
            views[i]->storage->context == scratch->context && pg_view_size(views[i]) &&
            serves_as_input(views[i]))
            pg_expect(views[i]->storage);
}

pg_address pg_scratch_input(pg_scratch *scratch, const pg_view *view) {
    if (!scratch->failed && view->storage->context != scratch->context) {
        pg_fail(PG_VALUE_ERROR, "the arrays are on different devices; move one with to_gpu");
        scratch->failed = true;
    }
    if (!pg_view_size(view))
        return 0;
    if (serves_as_input(view))
        return gated(scratch, view->storage, PG_READ) + (pg_address)view->offset;
    return pg_scratch_copy(scratch, view);
}

pg_address pg_scratch_copy(pg_scratch *scratch, const pg_view *view) {
    pg_view copy;
    scratch->failed = scratch->failed || pg_view_allocate_like(&copy, view, view->dtype, 'C') < 0;
    if (scratch->failed)
        return 0;
    scratch->held[scratch->count++] = copy.storage;
    scratch->failed = pg_record_copy(view, &copy) < 0;
    return gated(scratch, copy.storage, PG_READ);
}

pg_address pg_scratch_output(pg_scratch *scratch, const pg_view *view) {
    return gated(scratch, view->storage, PG_WRITE) + (pg_address)view->offset;
}

pg_kernel *pg_scratch_kernel(pg_scratch *scratch, const pg_kernel_family *family, const void *key,
                             size_t key_size) {
    return scratch->failed ? NULL : pg_kernel_for(scratch->context, family, key, key_size);
}

void pg_scratch_clear(pg_scratch *scratch, pg_address address, int64_t size) {
    pg_context *context = scratch->context;
    if (scratch->failed)
        return;
    int status = scratch->is_urgent ? PG_BLOCKING(context, fill, address, 0, 1, (size_t)size,
                                                  scratch->stream->native)
                                    : pg_queue_clear(context, address, (size_t)size);
    scratch->failed = status < 0;
}

void pg_scratch_launch_grid(pg_scratch *scratch, pg_kernel *kernel, pg_grid grid,
                            const pg_value *values) {
    enum { LEAST_DURATION = 2 }; /* these kernels go through memory or a barrier several times */
    unsigned duration = LEAST_DURATION + pg_duration_of(scratch->work);
    scratch->failed = scratch->failed || !kernel ||
                      pg_launch(scratch->context,
                                &(pg_launch_request){kernel, NULL, grid, values, scratch->stream,
                                                     duration, scratch->is_urgent}) < 0;
}

void pg_scratch_launch(pg_scratch *scratch, pg_kernel *kernel, int64_t blocks, int threads,
                       const pg_value *values) {
    pg_grid grid = {{(unsigned)blocks, 1, 1}, {(unsigned)threads, 1, 1}, 0};
    pg_scratch_launch_grid(scratch, kernel, grid, values);
}

int pg_scratch_release(pg_scratch *scratch) {
    while (scratch->count)
        pg_storage_release(scratch->held[--scratch->count]);
    return scratch->failed ? -1 : 0;
}

int64_t pg_counting_blocks(const pg_scratch *scratch, int64_t length, int batch, int64_t rows) {
    int64_t share = 1 + (4 * scratch->context->device->multiprocessors - 1) / rows + (length >> 31);
    int64_t batches = pg_divide_up(length, batch);
    return share < batches ? share : batches;
}

void pg_write_prelude(FILE *out, bool uses_complex) {
    if (uses_complex)
        fputs("#include \"pycuda-complex.hpp\"\n", out);
    fputs("#include \"pg/math/operations.cuh\"\nusing namespace pg;\n", out);
}
