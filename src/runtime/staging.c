#include "runtime/staging.h"

#include <stdlib.h>
#include <string.h>

#include "runtime/launch.h"

enum {
    /* The driver sends a little pageable data along with its commands, which is quicker than the
     * DMA that it would start for page-locked data. More than that it would have to copy again. */
    MAX_PAGEABLE_UPLOAD = 16 << 10,
    PAGEABLE_CHUNK = 8 * MAX_PAGEABLE_UPLOAD,
    PINNED_CHUNK = 4 * PG_MAX_STAGED_UPLOAD,
    MAX_RING_BYTES = 32 << 20,
    CACHE_LINE = 64,
};

typedef struct pg_chunk {
    struct pg_chunk *next;
    char *bytes;
    void *emptied; /* an event */
} chunk;

static size_t chunk_size(bool pinned) { return pinned ? PINNED_CHUNK : PAGEABLE_CHUNK; }

static int allocate_bytes(pg_device *device, bool pinned, char **bytes) {
    if (pinned)
        return PG_CALL(device, allocate_pinned, PINNED_CHUNK, (void **)bytes);
    return (*bytes = aligned_alloc(CACHE_LINE, PAGEABLE_CHUNK)) ? 0 : pg_fail_host_memory();
}

/* The new chunk becomes the current one. */
static int add_chunk(pg_device *device, pg_ring *ring, bool pinned) {
    chunk *added = calloc(1, sizeof *added);
    if (!added)
        return pg_fail_host_memory(), -1;
    if (PG_CALL(device, event_create, false, &added->emptied) < 0 ||
        allocate_bytes(device, pinned, &added->bytes) < 0) {
        if (added->emptied)
            PG_CALL(device, event_destroy, added->emptied);
        free(added);
        return -1;
    }
    chunk *before = ring->current ? ring->current : added;
    added->next = before->next;
    before->next = added;
    ring->current = added;
    ring->capacity += chunk_size(pinned);
    return 0;
}

/* Takes the oldest chunk if the device has finished with it, and otherwise grows the ring. */
static int take_next_chunk(pg_device *device, pg_ring *ring, bool pinned) {
    if (!ring->current)
        return add_chunk(device, ring, pinned);
    if (PG_CALL(device, event_record, ring->current->emptied, NULL) < 0)
        return -1;
    chunk *oldest = ring->current->next;
    if (ring->capacity < MAX_RING_BYTES && PG_CALL(device, event_is_done, oldest->emptied) == 0)
        return add_chunk(device, ring, pinned);
    if (PG_CALL(device, event_synchronize, oldest->emptied) < 0)
        return -1;
    ring->current = oldest;
    return 0;
}

int pg_upload_staged(pg_context *context, pg_staging *staging, pg_address to, const void *host,
                     size_t size) {
    bool pinned = size > MAX_PAGEABLE_UPLOAD;
    pg_ring *ring = pinned ? &staging->pinned : &staging->pageable;
    if (!ring->current || ring->used + size > chunk_size(pinned)) {
        if ((ring->current && pg_catch_up(context) < 0) ||
            take_next_chunk(context->device, ring, pinned) < 0)
            return -1;
        ring->used = 0;
    }
    char *place = memcpy(ring->current->bytes + ring->used, host, size);
    ring->used += pg_round_up(size, CACHE_LINE);
    return pg_queue_copy(context, to, (pg_address)place, size);
}
