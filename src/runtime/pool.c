/* Small requests are rounded to one of four size classes an octave and carved from slabs. Large
 * ones are rounded to the device's page size and reuse the closest cached block. In an exact pool
 * each is an allocation of whole words, so that compute-sanitizer sees where it ends. */
#include "runtime/pool.h"

#include <stdlib.h>

#include "runtime/backlog.h"

enum {
    ATOMIC_WORD = 4, /* an atomic on a narrower element takes the whole word around it */
    MEBIBYTE = 1 << 20,
    MAX_SMALL = MEBIBYTE,
    PAGE = 2 * MEBIBYTE,
    CLASS_COUNT = 48, /* enough for MAX_SMALL */
    MAX_BLOCKS_PER_SLAB = 512,
    MIN_CACHE_BYTES = 256 * MEBIBYTE, /* that freed large blocks may hold, beyond the peak in use */
};

/* One allocation from the device, cut into small blocks of one size class. */
typedef struct pg_slab {
    pg_address address;
    size_t size, blocks_in_all;
    int size_class, blocks_in_use;
    uint64_t epoch; /* the latest of its free blocks' */
    struct pg_slab *next;
    pg_block blocks[];
} pg_slab;

struct pg_pool {
    pg_block *small[CLASS_COUNT];     /* the free blocks of each class */
    size_t small_counts[CLASS_COUNT]; /* and how many it has, free or not */
    pg_block *large;                  /* most recently freed first */
    size_t large_cached_bytes;
    size_t limit;
    pg_slab *slabs;
    void *join_event;
    bool exact;
    unsigned refusals, grants_before_refusing; /* see pg_pool_refuse */
};

struct pg_pool *pg_pool_new(bool exact) {
    struct pg_pool *pool = calloc(1, sizeof *pool);
    if (!pool)
        return pg_fail_host_memory(), NULL;
    pool->exact = exact;
    pool->limit = SIZE_MAX;
    return pool;
}

/* Rounds *size up to its class, and returns the class's number. In units of PG_ALIGNMENT the sizes
 * are 1 to 8, then 10 12 14 16, then 20 24 28 32, and so on. */
static int size_class_of(size_t *size) {
    size_t last_unit = *size ? (*size - 1) / PG_ALIGNMENT : 0;
    int shift = last_unit < 8 ? 0 : 61 - __builtin_clzll(last_unit);
    size_t step = last_unit >> shift;
    *size = ((step + 1) << shift) * PG_ALIGNMENT;
    return 4 * shift + (int)step;
}

static void release(pg_context *context, pg_address address, size_t size) {
    void *paused = pg_host.pause(); /* freeing waits for the device */
    PG_CALL(context->device, release, address);
    pg_host.resume(paused);
    context->stats.bytes_reserved -= size;
}

static bool backlog_may_use(const pg_context *context, uint64_t epoch) {
    return epoch == context->epoch && context->entries_sent < context->entries_added;
}

/* Releases the large blocks that have gone unused longest, until at most `keep` bytes remain. */
static void trim_large(pg_context *context, size_t keep) {
    struct pg_pool *pool = context->pool;
    pg_block **link = &pool->large;
    for (size_t kept = 0; *link && (kept += (*link)->size) <= keep;)
        link = &(*link)->next;
    while (*link) {
        pg_block *block = *link;
        if (backlog_may_use(context, block->epoch)) {
            link = &block->next;
            continue;
        }
        *link = block->next;
        pool->large_cached_bytes -= block->size;
        release(context, block->address, block->size);
        free(block);
    }
}

static bool is_in_use(const pg_context *context, const pg_slab *slab) {
    return slab->blocks_in_use || backlog_may_use(context, slab->epoch);
}

void pg_pool_trim(pg_context *context) {
    struct pg_pool *pool = context->pool;
    trim_large(context, 0);
    for (int size_class = 0; size_class < CLASS_COUNT; size_class++)
        for (pg_block **link = &pool->small[size_class]; *link;)
            if (is_in_use(context, (*link)->slab))
                link = &(*link)->next;
            else
                *link = (*link)->next;
    for (pg_slab **link = &pool->slabs; *link;) {
        pg_slab *slab = *link;
        if (is_in_use(context, slab)) {
            link = &slab->next;
            continue;
        }
        *link = slab->next;
        pool->small_counts[slab->size_class] -= slab->blocks_in_all;
        release(context, slab->address, slab->size);
        free(slab);
    }
}

void pg_pool_limit(pg_context *context, size_t bytes) { context->pool->limit = bytes; }

size_t pg_pool_capacity(const pg_context *context) {
    size_t limit = context->pool->limit, total = context->device->total_bytes;
    return limit < total ? limit : total;
}

static size_t length_of(const pg_block *list) {
    size_t length = 0;
    for (; list; list = list->next)
        length++;
    return length;
}

size_t pg_pool_count_free_blocks(const pg_context *context) {
    size_t count = length_of(context->pool->large);
    for (int size_class = 0; size_class < CLASS_COUNT; size_class++)
        count += length_of(context->pool->small[size_class]);
    return count;
}

bool pg_make_room(pg_context *context) {
    if (pg_last_error_kind() != PG_MEMORY_ERROR)
        return false;
    if (context->drop_plans)
        context->drop_plans(context);
    pg_pool_trim(context); /* first, as the backlog's kernels may need room too */
    if (context->entries_sent < context->entries_added && pg_empty_backlog(context) == 0)
        pg_pool_trim(context);
    return true;
}

PG_COLD static int fail_for_lack_of_room(pg_context *context, size_t size) {
    size_t free_bytes = 0, total_bytes = 0;
    if (PG_CALL(context->device, memory_info, &free_bytes, &total_bytes) < 0)
        return -1;
    return pg_fail(PG_MEMORY_ERROR,
                   "cannot allocate %zu MiB on %s: %zu MiB of %zu MiB are free, and pygpu's arrays "
                   "hold %zu MiB; delete arrays or work in smaller pieces",
                   (size_t)pg_divide_up(size, MEBIBYTE), context->device->name,
                   free_bytes / MEBIBYTE, total_bytes / MEBIBYTE,
                   context->stats.bytes_in_use / MEBIBYTE);
}

bool pg_lacks_room_for_kernels(pg_context *context, size_t size) {
    enum { ROOM = 64 * MEBIBYTE };
    size_t free_bytes, total_bytes;
    return context->device->is_cuda &&
           (PG_CALL(context->device, memory_info, &free_bytes, &total_bytes) < 0 ||
            free_bytes < size + ROOM);
}

int pg_allocate_unpooled(pg_context *context, size_t size, pg_address *address) {
    /* Kernels that the backlog has yet to load come first, as all later work waits for them. */
    if (context->entries_sent < context->entries_added &&
        pg_lacks_room_for_kernels(context, size) && pg_catch_up(context) < 0)
        return -1;
    context->stats.device_allocations++;
    if (PG_NEEDING_ROOM(context, allocate, size, address) == 0)
        return 0;
    return pg_last_error_kind() == PG_MEMORY_ERROR ? fail_for_lack_of_room(context, size) : -1;
}

/* All of the pool's errors start with "cannot", so that a caller can say what it was for. */
static void *fail_for_lack_of_host_memory(void) {
    pg_fail(PG_MEMORY_ERROR, "cannot allocate device memory, as the host is out of memory");
    return NULL;
}

/* Returns the first of its blocks, which are now on their class's list. It doubles the blocks of
 * the class, up to a page of them, so that a few arrays do not hold a page for each size. */
PG_RARE static pg_block *add_slab(pg_context *context, int size_class, size_t block_size) {
    struct pg_pool *pool = context->pool;
    size_t most = PAGE / block_size < MAX_BLOCKS_PER_SLAB ? PAGE / block_size : MAX_BLOCKS_PER_SLAB;
    size_t count = pool->small_counts[size_class] ? pool->small_counts[size_class] : 1;
    count = count < most ? count : most;
    pg_slab *slab = calloc(1, sizeof *slab + count * sizeof(pg_block));
    if (!slab)
        return fail_for_lack_of_host_memory();
    slab->size = count * block_size;
    if (pg_allocate_unpooled(context, slab->size, &slab->address) < 0) {
        free(slab);
        return NULL;
    }
    context->stats.bytes_reserved += slab->size;
    pool->small_counts[size_class] += slab->blocks_in_all = count;
    slab->size_class = size_class;
    slab->next = pool->slabs;
    pool->slabs = slab;
    while (count--) {
        slab->blocks[count] = (pg_block){.address = slab->address + count * block_size,
                                         .size = block_size,
                                         .slab = slab,
                                         .next = pool->small[size_class]};
        pool->small[size_class] = &slab->blocks[count];
    }
    return slab->blocks;
}

static pg_block *take_small(pg_context *context, size_t size) {
    int size_class = size_class_of(&size);
    pg_block **list = &context->pool->small[size_class];
    pg_block *block = *list ? *list : add_slab(context, size_class, size);
    if (!block)
        return NULL;
    *list = block->next;
    block->slab->blocks_in_use++;
    return block;
}

PG_RARE static pg_block *take_large(pg_context *context, size_t size) {
    struct pg_pool *pool = context->pool;
    size_t unit = pool->exact ? ATOMIC_WORD : PAGE;
    size = size ? pg_round_up(size, unit) : unit;
    size_t slack = pool->exact ? 0 : size / 4;
    pg_block **best = NULL;
    for (pg_block **link = &pool->large; *link && !(best && (*best)->size == size);
         link = &(*link)->next) {
        size_t found = (*link)->size;
        if (found >= size && found - size <= slack && (!best || found < (*best)->size))
            best = link;
    }
    if (best) {
        pg_block *block = *best;
        *best = block->next;
        pool->large_cached_bytes -= block->size;
        return block;
    }
    /* A program whose sizes keep changing must not come to hold the whole device. */
    size_t keep = context->stats.bytes_reserved + size > pool->limit
                      ? 0
                      : context->stats.peak_bytes_in_use + MIN_CACHE_BYTES;
    if (pool->large_cached_bytes > keep)
        trim_large(context, keep);
    pg_block *block = calloc(1, sizeof *block);
    if (!block)
        return fail_for_lack_of_host_memory();
    if (pg_allocate_unpooled(context, size, &block->address) < 0) {
        free(block);
        return NULL;
    }
    context->stats.bytes_reserved += block->size = size;
    return block;
}

int pg_join_streams(pg_context *context) {
    void **event = &context->pool->join_event;
    if ((!*event && PG_CALL(context->device, event_create, false, event) < 0) ||
        pg_catch_up(context) < 0)
        return -1;
    return PG_CALL(context->device, event_record, *event, NULL);
}

int pg_join_peers(pg_context *context) {
    if (pg_catch_up(context) < 0)
        return -1;
    void *paused = pg_host.pause();
    int status = context->device->backend->follow_all_streams(context->device);
    pg_host.resume(paused);
    return status < 0 ? -1 : pg_join_streams(context);
}

unsigned pg_pool_refuse(pg_context *context, unsigned after, unsigned count) {
    unsigned unspent = context->pool->refusals;
    context->pool->grants_before_refusing = after;
    context->pool->refusals = count;
    return unspent;
}

static bool is_refused(struct pg_pool *pool) {
    bool refused = !pool->grants_before_refusing;
    --*(refused ? &pool->refusals : &pool->grants_before_refusing);
    return refused;
}

/* Fails if so many more bytes in use would pass the limit. */
static int check_limit(const pg_context *context, size_t size) {
    size_t limit = context->pool->limit, in_use = context->stats.bytes_in_use;
    if (in_use + size <= limit)
        return 0;
    return pg_fail(PG_MEMORY_ERROR,
                   "cannot allocate %zu bytes on %s: arrays hold %zu, and the memory pool is "
                   "limited to %zu; raise the limit, or delete arrays",
                   size, context->device->name, in_use, limit);
}

pg_block *pg_pool_take(pg_context *context, size_t size) {
    /* For more than the whole device, dropping cached blocks and plans would be in vain. */
    if (size > context->device->total_bytes ||
        (context->pool->refusals && is_refused(context->pool)))
        return fail_for_lack_of_room(context, size), NULL;
    if (check_limit(context, size) < 0)
        return NULL;
    bool small = size <= MAX_SMALL && !context->pool->exact;
    pg_block *block = small ? take_small(context, size) : take_large(context, size);
    if (!block)
        return NULL;
    pg_note_block_used(context, block);
    pg_stats *stats = &context->stats;
    stats->bytes_in_use += block->size;
    if (stats->bytes_in_use > stats->peak_bytes_in_use)
        stats->peak_bytes_in_use = stats->bytes_in_use;
    if (block->used_by_peer ? pg_join_peers(context) < 0
                            : block->used_on_stream && pg_join_streams(context) < 0) {
        pg_pool_give(context, block);
        return NULL;
    }
    block->used_on_stream = block->used_by_peer = false;
    return block;
}

void pg_pool_give(pg_context *context, pg_block *block) {
    struct pg_pool *pool = context->pool;
    pg_block **list = block->slab ? &pool->small[block->slab->size_class] : &pool->large;
    if (block->slab) {
        block->slab->blocks_in_use--;
        block->slab->epoch = block->epoch > block->slab->epoch ? block->epoch : block->slab->epoch;
    } else {
        pool->large_cached_bytes += block->size;
    }
    context->stats.bytes_in_use -= block->size;
    block->next = *list;
    *list = block;
}
