/* Copies between views and dense host memory. A small download whose values are still pending, as
 * in float(a.sum()), is stored in mapped memory by the kernel that computes it. */
#include <string.h>

#include "engine/tape/promise.h"
#include "runtime/backlog.h"
#include "runtime/transfer.h"

pg_address pg_result_copy_for(const pg_view *result) {
    const pg_storage *storage = result->storage;
    bool suits = !storage->escaped && storage->size == (size_t)result->itemsize &&
                 storage->size <= PG_RESULT_COPY_BYTES;
    return suits ? (pg_address)storage->context->mapped->result_copy : 0;
}

void pg_note_result_copied(pg_storage *storage) {
    storage->context->engine->copied_result = storage;
}

static int read_mapped(pg_context *context, void *host, const char *mapped, size_t size) {
    if (pg_catch_up(context) < 0)
        return -1;
    context->stats.downloads++;
    if (pg_wait(context, &context->default_stream) < 0)
        return -1;
    memcpy(host, mapped, size);
    return 0;
}

/* The copy joins the tape that computes the view, so one kernel does both. */
static int store_and_read_back(void *host, const pg_view *view, size_t size) {
    pg_context *context = view->storage->context;
    pg_view readback;
    pg_view_copy(&readback, view);
    readback.storage = context->engine->readback;
    readback.offset = 0;
    pg_view_set_strides(&readback, NULL);
    if (pg_record_copy(view, &readback) < 0) {
        pg_tapes_drop_writes(readback.storage);
        return -1;
    }
    return read_mapped(context, host, context->mapped->readback, size);
}

/* Whether so many bytes of a value without memory are better computed by themselves. */
static bool is_computed_apart(const pg_storage *storage, size_t size) {
    return storage->promise && size < storage->size &&
           (size <= storage->size / 4 || pg_is_too_large_to_keep(storage));
}

int pg_copy_to_host(void *host, const pg_view *view) {
    pg_storage *storage = view->storage;
    pg_context *context = storage->context;
    size_t size = pg_view_bytes(view);
    bool dense = pg_view_is_contiguous(view, 'C');
    if (pg_storage_check_usable(storage) < 0)
        return -1;
    if (!size)
        return 0;
    pg_note_fetch(context, pg_storage_note_use(storage));
    if (dense && context->engine->copied_result == storage)
        return read_mapped(context, host, context->mapped->result_copy + view->offset, size);
    if (size <= PG_READBACK_BYTES &&
        (!dense || storage->promise || (storage->writers && size == storage->size)))
        return store_and_read_back(host, view, size);
    if (dense && !is_computed_apart(storage, size)) {
        if (pg_gate(storage, PG_READ, &context->default_stream) < 0)
            return -1;
        return pg_download(context, host, pg_view_address(view), size);
    }
    pg_view packed;
    if (pg_view_allocate_like(&packed, view, view->dtype, 'C') < 0)
        return -1;
    bool failed = pg_record_copy(view, &packed) < 0 ||
                  pg_gate(packed.storage, PG_READ, &context->default_stream) < 0 ||
                  pg_catch_up_unlocked(context) < 0 ||
                  pg_download(context, host, pg_view_address(&packed), size) < 0;
    pg_storage_release(packed.storage);
    return failed ? -1 : 0;
}

int pg_copy_from_host(const pg_view *view, const void *host) {
    pg_context *context = view->storage->context;
    size_t size = pg_view_bytes(view);
    if (pg_view_is_contiguous(view, 'C')) {
        if (pg_gate(view->storage, PG_WRITE_FROM_HOST, &context->default_stream) < 0)
            return -1;
        return size ? pg_upload(context, pg_view_address(view), host, size) : 0;
    }
    pg_view packed;
    if (pg_view_allocate_like(&packed, view, view->dtype, 'C') < 0)
        return -1;
    int status = pg_copy_from_host(&packed, host) < 0 ? -1 : pg_record_copy(&packed, view);
    pg_storage_release(packed.storage);
    return status;
}
