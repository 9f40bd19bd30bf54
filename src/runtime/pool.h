/* The caching allocator for device memory.
 *
 * A freed block can be handed out again at once, because work on the default stream runs in order.
 * Whoever uses a block on another stream sets `used_on_stream`; the pool then joins all streams
 * before the block's next owner can touch it. Whoever gives it to another library sets
 * `used_by_peer`, which does the same for the streams that are not ours. */
#ifndef PG_POOL_H
#define PG_POOL_H

#include "runtime/context.h"

typedef struct pg_block {
    pg_address address;
    size_t size;
    bool used_on_stream, used_by_peer;
    /* The context's epoch when work on it was last launched. The backlog cannot name a block of an
     * earlier one, which can so be given back even while the backlog is stuck for lack of memory.
     */
    uint64_t epoch;
    struct pg_slab *slab; /* NULL for a large block, which is an allocation of its own */
    struct pg_block *next;
} pg_block;

/* Whoever launches work on a block that it has not just taken says so. Takes NULL. */
static inline void pg_note_block_used(const pg_context *context, pg_block *block) {
    if (block)
        block->epoch = context->epoch;
}

struct pg_pool *pg_pool_new(bool exact);
/* When the device is full, drops cached blocks and plans and tries again. */
pg_block *pg_pool_take(pg_context *, size_t size);
void pg_pool_give(pg_context *, pg_block *);
/* Returns every unused block to the device, but for those that the backlog may still use. */
void pg_pool_trim(pg_context *);
/* Refuses from now on to have more than so many bytes in use. SIZE_MAX lifts the limit. */
void pg_pool_limit(pg_context *, size_t bytes);
/* The most that can be in use: the limit, or else all of the device's memory. */
size_t pg_pool_capacity(const pg_context *);
size_t pg_pool_count_free_blocks(const pg_context *);
/* Whether the device would be short of memory, after so much more, to load a few dozen kernels. */
bool pg_lacks_room_for_kernels(pg_context *, size_t size);
/* If the last error was a lack of memory, drops cached plans and blocks and returns true. */
bool pg_make_room(pg_context *);
/* PG_BLOCKING for a call in which the driver allocates, as it does for a kernel's code and stack.
 * The pool may be holding all that is free. */
#define PG_NEEDING_ROOM(context, ...)                                                              \
    (PG_BLOCKING(context, __VA_ARGS__) == 0 ? 0                                                    \
     : pg_make_room(context)                ? PG_BLOCKING(context, __VA_ARGS__)                    \
                                            : -1)
/* Memory straight from the device, with the pool's retry. Free it with the backend's release. */
int pg_allocate_unpooled(pg_context *, size_t size, pg_address *address);

/* For tests: pg_pool_take succeeds `after` more times, then fails `count` times. Returns what was
 * left of the previous count. */
unsigned pg_pool_refuse(pg_context *, unsigned after, unsigned count);

/* Puts an event on the default stream. Like any work there, it comes after what other streams hold
 * now and before what they are given later. */
int pg_join_streams(pg_context *);
/* As pg_join_streams, and also after what other libraries' streams hold now. */
int pg_join_peers(pg_context *);

#endif
