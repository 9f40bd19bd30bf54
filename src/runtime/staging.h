/* Small uploads, through host memory of our own.
 *
 * An asynchronous copy may read its source at any time until the stream has passed it, and the
 * caller wants its buffer back at once. So the data goes into a ring of chunks, and a chunk is
 * filled again only after an event says that the copies from it have ended. */
#ifndef PG_STAGING_H
#define PG_STAGING_H

#include "runtime/context.h"

enum { PG_MAX_STAGED_UPLOAD = 512 << 10 };

typedef struct {
    struct pg_chunk *current; /* the next in the ring is the oldest */
    size_t used, capacity;    /* bytes of the current chunk, and of all */
} pg_ring;

/* Starts as zeros. */
typedef struct {
    pg_ring pageable, pinned;
} pg_staging;

/* On the default stream. It waits only if tens of megabytes are still queued there. */
int pg_upload_staged(pg_context *, pg_staging *, pg_address to, const void *host, size_t size);

#endif
