#include "engine/storage.h"

#include <stdlib.h>
#include <string.h>

#include "engine/tape/promise.h"

static pg_storage **newest_struct(const pg_context *context) {
    static pg_storage *newest[PG_MAX_DEVICES];
    return &newest[context->device->is_cuda ? context->device->ordinal + 1 : 0];
}

PG_RARE static pg_storage *new_struct(const pg_context *context) {
    pg_storage **newest = newest_struct(context), *storage = calloc(1, sizeof *storage);
    if (storage) {
        storage->made_before = *newest;
        *newest = storage;
    }
    return storage;
}

/* The structs of collected storage are kept for reuse, so an operation seldom calls malloc. */
pg_storage *pg_storage_without_memory(pg_context *context, size_t size) {
    pg_storage **spare = &context->engine->spare_storage, *storage = *spare;
    if (storage)
        *spare = storage->next_free;
    else if (!(storage = new_struct(context)))
        return pg_fail_host_memory(), NULL;
    /* In two parts, since the compiler clears over 80 bytes with an instruction that starts slowly.
     */
    memset(storage, 0, offsetof(pg_storage, escaped));
    storage->escaped = storage->version = 0;
    storage->tickets = (pg_ticket_set){0};
    storage->context = context;
    storage->size = size;
    atomic_init(&storage->handles, 1);
    return storage;
}

pg_storage *pg_storage_new_without_flush(pg_context *context, size_t size) {
    pg_block *block = pg_pool_take(context, size);
    if (!block)
        return NULL;
    pg_storage *storage = pg_storage_without_memory(context, size);
    if (!storage)
        return pg_pool_give(context, block), NULL;
    storage->block = block;
    storage->address = block->address;
    return storage;
}

pg_storage *pg_storage_new(pg_context *context, size_t size) {
    pg_storage *storage = pg_storage_new_without_flush(context, size);
    if (!storage && pg_reclaim_memory(context))
        storage = pg_storage_new_without_flush(context, size);
    return storage;
}

pg_storage *pg_storage_wrap(pg_context *context, pg_address address, size_t size) {
    pg_storage *storage = pg_storage_without_memory(context, size);
    if (storage) {
        storage->address = address;
        storage->escaped = 1;
    }
    return storage;
}

pg_storage *pg_storage_refusing(pg_context *context, size_t size, const char *message) {
    char *copy = strdup(message);
    if (!copy)
        return pg_fail_host_memory(), NULL;
    pg_storage *storage = pg_storage_without_memory(context, size);
    if (!storage)
        return free(copy), NULL;
    free(storage->refusal);
    storage->refusal = copy;
    storage->freed = storage->is_refusal = true;
    return storage;
}

pg_storage *pg_storage_holding(pg_context *context, pg_address address) {
    for (pg_storage *storage = *newest_struct(context); storage; storage = storage->made_before) {
        if (storage->dead || !storage->block || !storage->escaped ||
            address - storage->address >= storage->size)
            continue;
        long handles = atomic_load(&storage->handles);
        while (handles && !atomic_compare_exchange_weak(&storage->handles, &handles, handles + 1))
            continue;
        return handles ? storage : NULL;
    }
    return NULL;
}

static void give_back_block(pg_storage *storage) {
    pg_context *context = storage->context;
    if (!storage->block)
        return;
    if (storage->known_to_kernels && context->engine->has_kernels_on_streams)
        storage->block->used_on_stream = true;
    pg_pool_give(context, storage->block);
    storage->block = NULL;
}

void pg_storage_collect(pg_storage *storage) {
    if (!storage->dead || storage->readers || storage->dependents)
        return;
    struct pg_engine *engine = storage->context->engine;
    if (engine->copied_result == storage)
        engine->copied_result = NULL;
    if (storage->promise)
        pg_promise_end(storage);
    give_back_block(storage);
    storage->next_free = engine->spare_storage;
    engine->spare_storage = storage;
}

void pg_storage_die(pg_storage *storage) {
    if (storage->writers)
        pg_tapes_drop_writes(storage);
    storage->dead = true;
    pg_storage_collect(storage);
}

int pg_storage_free(pg_storage *storage) {
    if (storage->promise && !storage->readers &&
        !storage->dependents) { /* nobody needs its value */
        pg_tapes_drop_writes(storage);
        pg_forget_contents(storage);
        pg_promise_end(storage);
    }
    if (pg_gate(storage, PG_WRITE, &storage->context->default_stream) < 0)
        return -1;
    give_back_block(storage);
    storage->freed = true;
    return 0;
}

int64_t pg_storage_version(pg_storage *storage) {
    static atomic_llong versions;
    struct pg_engine *engine = storage->context->engine;
    if (storage->known_to_kernels && storage->version <= engine->version_before_kernel)
        storage->version = 0;
    if (!storage->version && !storage->escaped && !storage->lent_to_host)
        storage->version = engine->latest_version = ++versions;
    return storage->version;
}

int pg_storage_check_usable(const pg_storage *storage) {
    if (storage->is_refusal)
        return pg_fail(PG_VALUE_ERROR, "%s", storage->refusal);
    if (storage->freed)
        return pg_fail(
            PG_VALUE_ERROR,
            "this memory was released by free(); keep the allocation for as long as it is used");
    if (!storage->lent_to_host)
        return 0;
    return pg_fail(PG_BUFFER_ERROR, "the array's memory is lent to a writable host buffer; release "
                                    "that buffer (leave its `with` block) first");
}
