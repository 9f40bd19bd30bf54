#include "engine/storing.h"

#include "engine/tape/promise.h"

/* Storage that has a block is no promise, so any flush stores its pending write. */
void pg_expect(pg_storage *storage) {
    if (storage->promise && storage->writers)
        pg_promise_keep(storage);
}

void pg_expect_unless_vast(pg_storage *storage) {
    if (!pg_is_vast(storage))
        pg_expect(storage);
}

static inline bool writes(const pg_use *use) { return use->storage && use->intent != PG_READ; }

/* The tapes that have to run before this use, a bit for each. */
static inline unsigned tapes_before(const pg_use *use) {
    return use->storage ? use->storage->writers | (writes(use) ? use->storage->readers : 0) : 0;
}

/* A flush that knows what is about to be overwritten spares no value that is computed from it. */
static int flush_for_overwrite(const pg_use *use) {
    pg_context *context = use->storage->context;
    pg_demand demand = {PG_FOR_OVERWRITE, use->storage,
                        "a kernel, library or copy needed the memory"};
    for (unsigned bits = tapes_before(use); bits; bits &= bits - 1) {
        pg_tape *tape = &context->engine->tapes[__builtin_ctz(bits)];
        if (tape->node_count && pg_tape_flush(context, tape, &demand) < 0)
            return -1;
    }
    return 0;
}

static int flush_ahead(const pg_use *first, const pg_use *end, int waiting) {
    /* If only one operand waits, its own flush may yet give it the block of a dead array. */
    for (const pg_use *use = first; use < end && waiting > 1; use++)
        if (use->storage)
            pg_expect(use->storage);
    for (const pg_use *use = first; use < end; use++)
        if (writes(use) && flush_for_overwrite(use) < 0)
            return -1;
    return 0;
}

/* Outputs pass for writing last, when every operand has memory. So a lack of it leaves them as they
 * were, and they get the tickets of all the inputs. */
int pg_gate_all(const pg_use *uses, int count, pg_stream *stream) {
    const pg_use *end = uses + count;
    int waiting = 0;
    for (const pg_use *use = uses; use < end; use++)
        waiting += tapes_before(use) != 0;
    if (waiting && flush_ahead(uses, end, waiting) < 0)
        return -1;
    for (const pg_use *use = uses; use < end; use++)
        if (use->storage && !writes(use) && pg_gate(use->storage, PG_READ, stream) < 0)
            return -1;
    /* A new output takes its block only now that the flushes have freed what they can. */
    for (const pg_use *use = uses; use < end; use++)
        if (writes(use) && use->storage->promise && pg_gate(use->storage, PG_READ, stream) < 0)
            return -1;
    for (const pg_use *use = uses; use < end; use++)
        if (writes(use) && pg_gate(use->storage, use->intent, stream) < 0)
            return -1;
    return 0;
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
