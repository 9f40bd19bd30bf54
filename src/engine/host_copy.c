/* Copies between views and dense host memory. */
#include <string.h>

#include "engine/tape/tape.h"
#include "runtime/transfer.h"

void pg_note_mirrored(pg_storage *storage) { storage->context->engine->mirrored = storage; }

static int read_mapped(pg_context *context, void *host, const char *mapped, size_t size) {
    context->stats.downloads++;
    if (pg_wait(context, &context->default_stream) < 0)
        return -1;
    memcpy(host, mapped, size);
    return 0;
}

/* The copy joins the tape that computes the view, so one kernel does both. */
static int read_through_mailbox(void *host, const pg_view *view, size_t size) {
    pg_context *context = view->storage->context;
    pg_view mailbox;
    pg_view_copy(&mailbox, view);
    mailbox.storage = context->engine->mailbox;
    mailbox.offset = 0;
    pg_view_set_strides(&mailbox, NULL);
    if (pg_record_copy(view, &mailbox) < 0) {
        pg_tapes_drop_writes(mailbox.storage);
        return -1;
    }
    return read_mapped(context, host, context->mapped->mailbox, size);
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
    pg_note_fetch(context, pg_storage_heed(storage));
    if (dense && context->engine->mirrored == storage)
        return read_mapped(context, host, context->mapped->mirror + view->offset, size);
    if (size <= PG_MAILBOX_BYTES && (!dense || (storage->writers && size == storage->size)))
        return read_through_mailbox(host, view, size);
    if (dense) {
        if (pg_gate(storage, PG_READ, &context->default_stream) < 0)
            return -1;
        return pg_download(context, host, pg_view_address(view), size);
    }
    pg_view packed;
    if (pg_view_allocate_like(&packed, view, view->dtype, 'C') < 0)
        return -1;
    int status = pg_record_copy(view, &packed) < 0 ? -1 : pg_copy_to_host(host, &packed);
    pg_storage_release(packed.storage);
    return status;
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
