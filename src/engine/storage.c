#include "engine/storage.h"

#include <stdlib.h>

#include "engine/tape/tape.h"

/* The structs of collected storage are kept for reuse, so an operation seldom calls malloc. */
static pg_storage *new_record(pg_context *context, pg_address address, size_t size) {
    pg_storage **spare = &context->engine->spare_storage, *storage = *spare;
    if (storage)
        *spare = storage->next_free;
    else if (!(storage = malloc(sizeof *storage)))
        return pg_fail_host_memory(), NULL;
    *storage = (pg_storage){.context = context, .address = address, .size = size, .handles = 1};
    return storage;
}

pg_storage *pg_storage_new(pg_context *context, size_t size) {
    pg_block *block = pg_pool_take(context, size);
    /* The tapes may be all that keeps some dead inputs in memory. */
    if (!block && pg_last_error_kind() == PG_MEMORY_ERROR && pg_flush(context) == 0)
        block = pg_pool_take(context, size);
    if (!block)
        return NULL;
    pg_storage *storage = new_record(context, block->address, size);
    if (storage)
        storage->block = block;
    else
        pg_pool_give(context, block);
    return storage;
}

pg_storage *pg_storage_wrap(pg_context *context, pg_address address, size_t size) {
    pg_storage *storage = new_record(context, address, size);
    if (storage)
        storage->escaped = 1;
    return storage;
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
    if (!storage->dead || storage->readers || storage->kept_for_call)
        return;
    struct pg_engine *engine = storage->context->engine;
    if (engine->copied_result == storage)
        engine->copied_result = NULL;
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
    if (storage->freed)
        return pg_fail(
            PG_VALUE_ERROR,
            "this memory was released by free(); keep the allocation for as long as it is used");
    if (!storage->lent_to_host)
        return 0;
    return pg_fail(PG_BUFFER_ERROR, "the array's memory is lent to a writable host buffer; release "
                                    "that buffer (leave its `with` block) first");
}
