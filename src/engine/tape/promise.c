/* Promises: making and keeping them, and deciding when a value deserves memory. See promise.h. */
#include "engine/tape/promise.h"

#include <stdlib.h>
#include <string.h>

#include "runtime/launch.h"

enum {
    /* An H100 runs about eight float32 instructions in the time that it moves a byte. So a value
     * that costs less than that for each of its bytes is as quick to compute as to load. */
    INSTRUCTIONS_PER_BYTE = 8,
    /* Memory counts for something too, so a value is stored only after computing it has lost the
     * time of this many passes over it. */
    PASSES_TO_LOSE = 8,
    VAST_RATIO = 8, /* at 4, computing a mixture's few densities again lost more than it saved */
    MAX_VIEWS = 2,  /* a difference or a + a.T, but no stencil, whose loop would nest */
};

pg_storage *pg_promise_new(pg_context *context, const pg_view *view) {
    struct pg_promise *promise = malloc(sizeof *promise);
    if (!promise)
        return pg_fail_host_memory(), NULL;
    pg_storage *storage = pg_storage_without_memory(context, pg_view_bytes(view));
    if (!storage)
        return free(promise), NULL;
    memset(promise, 0, offsetof(struct pg_promise, shape));
    promise->rank = view->rank;
    memcpy(promise->shape, view->shape, (size_t)view->rank * sizeof *view->shape);
    storage->promise = promise;
    return storage;
}

void pg_note_origin(pg_storage *storage, const char *line) { storage->promise->origin = line; }

void pg_promise_end(pg_storage *storage) {
    struct pg_promise *promise = storage->promise;
    storage->promise = NULL;
    pg_forecast_forget(promise);
    pg_recipe_free(storage->context, promise->recipe);
    free(promise);
}

static int explain_lack_of_room(const struct pg_promise *promise) {
    if (pg_last_error_kind() != PG_MEMORY_ERROR)
        return -1;
    return pg_fail(PG_MEMORY_ERROR, "an array of shape %s%s%s has to be stored, but pygpu %s",
                   pg_format_shape(promise->rank, promise->shape).text,
                   promise->origin ? " from " : "", promise->origin ? promise->origin : "",
                   pg_last_error_message());
}

static int keep(pg_storage *storage) {
    pg_context *context = storage->context;
    pg_drop_stale_reads(context);
    if (!(storage->block = pg_pool_take(context, storage->size)))
        return explain_lack_of_room(storage->promise);
    storage->address = storage->block->address;
    pg_tape *recipe = storage->promise->recipe;
    if (recipe && pg_tape_run_in_pieces(context, recipe, "a value was needed in memory") < 0) {
        pg_pool_give(context, storage->block);
        storage->block = NULL;
        storage->address = 0;
        return -1;
    }
    if (recipe && storage->promise->forecast)
        pg_forecast_note_miss(storage->promise->forecast);
    pg_promise_end(storage);
    return 0;
}

int pg_promise_keep(pg_storage *storage) {
    storage->dependents++; /* if it is dead, a stale read may be all that holds it */
    int status = keep(storage);
    storage->dependents--;
    pg_storage_collect(storage);
    return status;
}

bool pg_is_too_large_to_keep(const pg_storage *storage) {
    return storage->size > pg_piecewise_bytes() &&
           (storage->promise->refusals ||
            storage->size > storage->context->device->total_bytes / 4);
}

bool pg_outlasts_flush(const pg_storage *storage) {
    const struct pg_promise *promise = storage->promise;
    return promise->refusals >= 2 ||
           (promise->is_vast && promise->was_read && storage->size > pg_piecewise_bytes());
}

static size_t distinct_elements(const pg_operand *read) {
    size_t count = 1;
    for (int axis = 0; axis < read->view.rank; axis++)
        count *=
            pg_varies_along(&read->view, &read->bounds, axis) ? (size_t)read->view.shape[axis] : 1;
    return count;
}

static size_t memory_behind(const pg_operand *read) {
    const pg_storage *storage = read->view.storage;
    return storage->promise && storage->promise->is_vast
               ? storage->promise->source_bytes
               : pg_snapshot_bytes(&read->view, &read->bounds);
}

/* Each array counts once, by the most that one read reaches of it. */
static size_t source_bytes_of(const pg_survey *found) {
    size_t total = 0;
    for (int i = 0; i < found->read_count; i++) {
        const pg_storage *storage = found->reads[i]->view.storage;
        size_t bytes = storage ? memory_behind(found->reads[i]) : 0, counted = 0;
        for (int k = 0; k < i && counted < bytes; k++)
            if (found->reads[k]->view.storage == storage &&
                memory_behind(found->reads[k]) > counted)
                counted = memory_behind(found->reads[k]);
        total += bytes > counted ? bytes - counted : 0;
    }
    return total;
}

void pg_assess_promise(const pg_survey *found, const pg_tape *tape, const pg_operand *write) {
    const pg_storage *storage = write->view.storage;
    struct pg_promise *promise = storage->promise;
    size_t elements = storage->size / (size_t)write->view.itemsize;
    /* A fill, a range or a draw needs no memory either. But it is most often a loop's first state,
     * and would only get kernels of its own. Widening a dtype does not count either. */
    bool spreads = found->read_count > 0;
    for (int i = 0; i < found->read_count; i++) {
        const pg_operand *read = found->reads[i];
        const pg_storage *source = read->view.storage;
        size_t distinct =
            source ? memory_behind(read) / (size_t)read->view.itemsize : distinct_elements(read);
        spreads &= distinct <= elements / VAST_RATIO;
    }
    promise->source_bytes = source_bytes_of(found);
    promise->is_vast = !found->transforms && promise->source_bytes <= storage->size / VAST_RATIO &&
                       (spreads || pg_is_too_large_to_keep(storage));
    promise->cost_per_byte =
        found->cost * (double)pg_shape_size(tape->shape, tape->rank) / (double)storage->size;
}

bool pg_is_vast(const pg_storage *storage) {
    pg_tape *tape;
    const pg_operand *write = storage->promise ? pg_sole_pending_write(storage, &tape) : NULL;
    if (write) {
        pg_expression e;
        pg_survey found;
        pg_expression_in_place(&e, tape);
        if (pg_survey_value(&found, &e, write->node))
            pg_assess_promise(&found, tape, write);
    }
    return storage->promise && storage->promise->is_vast;
}

/* The first evaluation is always free, as most values have only the one. */
bool pg_is_worth_storing(const pg_storage *storage, int more_views) {
    const struct pg_promise *promise = storage->promise;
    double passes_lost =
        promise->evaluations * (promise->cost_per_byte / INSTRUCTIONS_PER_BYTE - 1);
    return (promise->views + more_views > MAX_VIEWS ||
            (promise->evaluations >= 1 && passes_lost > PASSES_TO_LOSE)) &&
           !pg_is_too_large_to_keep(storage);
}

void pg_note_evaluation(pg_storage *storage, double bytes) {
    storage->promise->evaluations += bytes / (double)storage->size;
}

void pg_note_view(pg_storage *storage, const pg_view *view) {
    storage->promise->views += pg_view_bytes(view) >= storage->size / 2;
}

/* The bytes that a read may touch, relative to its storage. */
static void find_span(const pg_view *view, const pg_bounds *bounds, int64_t *low, int64_t *high) {
    pg_view room;
    const pg_view *reach = pg_reach_of(view, bounds, &room);
    *low = -view->offset;
    *high = (int64_t)view->storage->size - view->offset;
    if (reach && pg_view_size(reach))
        pg_view_bounds(reach, low, high);
    *low += view->offset;
    *high += view->offset;
}

size_t pg_snapshot_bytes(const pg_view *view, const pg_bounds *bounds) {
    int64_t low, high;
    find_span(view, bounds, &low, &high);
    return (size_t)(high - low);
}

int pg_take_snapshot(pg_view *view, const pg_bounds *bounds) {
    enum { WIDEST_ACCESS = 16 };
    pg_storage *original = view->storage;
    pg_context *context = original->context;
    int64_t low, high;
    find_span(view, bounds, &low, &high);
    pg_address from = original->address + (pg_address)low;
    size_t size = (size_t)(high - low), misalignment = from % WIDEST_ACCESS;
    pg_storage *copy = pg_storage_new_without_flush(context, misalignment + size);
    if (!copy || (original->escaped && pg_catch_up(context) < 0) ||
        pg_queue_copy(context, copy->address + misalignment, from, size) < 0) {
        pg_storage_release(copy);
        return -1;
    }
    pg_note_block_used(context, original->block);
    copy->tickets = original->tickets;
    view->storage = copy;
    view->offset += (int64_t)misalignment - low;
    return 0;
}
