/* When tapes run: a flush of one, a flush of all, and the gate. */
#include "engine/tape/promise.h"
#include "runtime/backlog.h"

static int flush_once(pg_context *context, pg_tape *tape, const pg_demand *demand) {
    for (int i = 0; i < tape->write_count; i++)
        if (tape->writes[i].view.storage->promise)
            return pg_tape_flush_sparingly(context, tape, demand);
    if (pg_tape_run(context, tape, demand->reason) < 0)
        return -1;
    pg_tape_reset(context, tape);
    return 0;
}

int pg_tape_flush(pg_context *context, pg_tape *tape, const pg_demand *demand) {
    tape->is_flushing = true;
    int status = flush_once(context, tape, demand);
    if (status < 0 && pg_reclaim_memory(context))
        status = flush_once(context, tape, demand);
    tape->is_flushing = false;
    return status;
}

static inline int flush_tapes(pg_context *context, unsigned bits, const pg_demand *demand) {
    for (; bits; bits &= bits - 1) {
        pg_tape *tape = &context->engine->tapes[__builtin_ctz(bits)];
        if (tape->node_count && pg_tape_flush(context, tape, demand) < 0)
            return -1;
    }
    return 0;
}

static bool reads_dead_storage(const pg_tape *tape) {
    for (int i = 0; i < tape->read_count; i++)
        if (tape->reads[i].view.storage && tape->reads[i].view.storage->dead)
            return true;
    return false;
}

void pg_drop_stale_reads(pg_context *context) {
    for (pg_tape *tape = context->engine->tapes; tape < context->engine->tapes + PG_TAPES; tape++)
        if (!tape->is_flushing && reads_dead_storage(tape))
            pg_tape_compact(tape);
}

bool pg_reclaim_memory(pg_context *context) {
    if (pg_last_error_kind() != PG_MEMORY_ERROR)
        return false;
    pg_demand demand = {PG_FOR_ROOM, NULL, "memory was short"};
    bool ran = false;
    for (pg_tape *tape = context->engine->tapes; tape < context->engine->tapes + PG_TAPES; tape++)
        if (!tape->is_flushing && reads_dead_storage(tape)) {
            if (pg_tape_flush(context, tape, &demand) < 0 &&
                pg_last_error_kind() != PG_MEMORY_ERROR)
                return false;
            ran = true;
        }
    return ran;
}

int pg_give_memory(pg_storage *storage) {
    int status = pg_promise_keep(storage);
    if (status < 0 && pg_reclaim_memory(storage->context))
        status = storage->promise ? pg_promise_keep(storage) : 0;
    if (status < 0 && storage->promise && pg_last_error_kind() == PG_MEMORY_ERROR)
        storage->promise->refusals++;
    return status;
}

/* Whether pg_flush stores the value of a recipe. */
static bool is_due(const pg_tape *recipe) {
    const pg_storage *storage = recipe->writes[0].view.storage;
    return !storage->dead && !pg_outlasts_flush(storage);
}

int pg_flush(pg_context *context) {
    struct pg_engine *engine = context->engine;
    /* On open tapes, values that have inputs in common can share a kernel. */
    for (pg_tape *recipe = engine->recipes; recipe;) {
        pg_tape *open =
            is_due(recipe) ? pg_tape_at_hand(context, recipe->rank, recipe->shape) : NULL;
        recipe = open && pg_recipe_reopen(recipe, open) ? engine->recipes : recipe->next;
    }
    pg_demand demand = {PG_FOR_ALL, NULL, "all work was flushed"};
    if (flush_tapes(context, (1u << PG_TAPES) - 1, &demand) < 0)
        return -1;
    for (pg_tape *recipe = engine->recipes; recipe;)
        if (!is_due(recipe))
            recipe = recipe->next;
        else if (pg_give_memory(recipe->writes[0].view.storage) < 0)
            return -1;
        else
            recipe = engine->recipes;
    return pg_catch_up(context);
}

int pg_gate(pg_storage *storage, pg_intent intent, pg_stream *stream) {
    pg_context *context = storage->context;
    pg_demand demand = {intent == PG_READ ? PG_FOR_MEMORY : PG_FOR_OVERWRITE, storage,
                        "a kernel, library or copy needed the memory"};
    if (pg_storage_check_usable(storage) < 0 ||
        flush_tapes(context, storage->writers | (intent == PG_READ ? 0 : storage->readers),
                    &demand) < 0 ||
        (storage->promise && pg_give_memory(storage) < 0) ||
        (storage->dependents && intent != PG_READ && pg_recipes_release(storage) < 0) ||
        (storage->escaped || stream->native ? pg_catch_up : pg_bound_backlog)(context) < 0)
        return -1;
    pg_storage_note_use(storage);
    pg_note_block_used(context, storage->block);
    if (intent != PG_READ)
        pg_forget_contents(storage);
    /* The new contents may come from all that this thread has used, so they get its tickets. */
    if (intent == PG_WRITE && context->tickets.issued)
        pg_add_tickets(context, &storage->tickets, pg_suspected_tickets(context));
    if (stream->native && storage->block)
        storage->block->used_on_stream = true;
    return 0;
}

void pg_note_known_to_kernels(pg_storage *storage) {
    storage->known_to_kernels = true;
    storage->context->engine->tapes_on_known_memory |= storage->readers | storage->writers;
    storage->context->engine->has_recipes_on_known_memory |= storage->dependents != 0;
}

int pg_gate_kept_pointers(pg_context *context, pg_stream *stream) {
    struct pg_engine *engine = context->engine;
    pg_demand demand = {PG_FOR_ROOM, NULL,
                        "a kernel of yours could have kept a pointer to the memory"};
    if (flush_tapes(context, engine->tapes_on_known_memory, &demand) < 0 ||
        (engine->has_recipes_on_known_memory && pg_recipes_release_known(context) < 0))
        return -1;
    engine->version_before_kernel = engine->latest_version;
    engine->has_kernels_on_streams |= stream->native != NULL;
    if (engine->copied_result && engine->copied_result->known_to_kernels)
        engine->copied_result = NULL;
    return 0;
}

int pg_gate_escape(pg_storage *storage) {
    if (pg_gate(storage, PG_WRITE, &storage->context->default_stream) < 0 ||
        pg_catch_up(storage->context) < 0)
        return -1;
    storage->escaped++;
    if (storage->block)
        storage->block->used_on_stream = true;
    return 0;
}
