#include "engine/storing.h"

#include "engine/tape/promise.h"

/* Storage that has a block is no promise, so any flush stores its pending write. */
void pg_expect(pg_storage *storage) {
    if (storage->promise && storage->writers)
        pg_promise_keep(storage);
}

/* A flush that knows what is about to be overwritten spares no value that is computed from it. */
static int flush_readers(pg_storage *storage) {
    pg_demand demand = {PG_FOR_OVERWRITE, storage, "a kernel, library or copy needed the memory"};
    for (unsigned bits = storage->readers; bits; bits &= bits - 1) {
        pg_tape *tape = &storage->context->engine->tapes[__builtin_ctz(bits)];
        if (tape->node_count && pg_tape_flush(storage->context, tape, &demand) < 0)
            return -1;
    }
    return 0;
}

static inline bool writes(const pg_use *use) { return use->storage && use->intent != PG_READ; }

static int gate_each(const pg_use *first, const pg_use *end, bool written, pg_stream *stream) {
    for (const pg_use *use = first; use < end; use++)
        if (use->storage && writes(use) == written &&
            pg_gate(use->storage, use->intent, stream) < 0)
            return -1;
    return 0;
}

/* Outputs pass last. A new one then takes its block after the flushes have freed what they can, and
 * gets the tickets of all the inputs. */
int pg_gate_all(const pg_use *uses, int count, pg_stream *stream) {
    const pg_use *end = uses + count;
    int pending = 0;
    bool overwrites = false;
    for (const pg_use *use = uses; use < end; use++) {
        pending += use->storage && use->storage->writers;
        overwrites |= writes(use) && use->storage->readers;
    }
    /* If only one is pending, its own flush may yet give it the block of a dead array. */
    for (const pg_use *use = uses; use < end && pending + overwrites > 1; use++)
        if (use->storage)
            pg_expect(use->storage);
    for (const pg_use *use = uses; use < end && overwrites; use++)
        if (writes(use) && flush_readers(use->storage) < 0)
            return -1;
    return gate_each(uses, end, false, stream) < 0 ? -1 : gate_each(uses, end, true, stream);
}

/* pg_flush passes over a value after two refusals, so any more failures have another cause. */
int pg_flush_what_fits(pg_context *context) {
    int values = context->engine->recipe_count;
    for (int i = 0; i < PG_TAPES; i++)
        values += context->engine->tapes[i].write_count;
    for (int refusals = 2 * values; pg_flush(context) < 0; refusals--)
        if (!refusals || pg_last_error_kind() != PG_MEMORY_ERROR)
            return -1;
    return 0;
}
