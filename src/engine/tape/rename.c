/* Renaming: giving storage a new block, as a CPU renames a register, so that a write need not wait
 * for the reads of the old contents.
 *
 * In u[1:-1] += f(u[2:], u[:-2]) the write must not race with the reads. Running the reads first
 * stores f and passes over memory five times. Giving u a new block, and copying the gaps, which are
 * the few elements that the write leaves out, takes two passes. Nobody can tell, as it is never
 * done to memory that has escaped, or whose address a user's kernel has seen. */
#include "engine/tape/promise.h"

/* Below this, the launches that copy the gaps cost more than the passes saved. */
static size_t min_bytes_with_gaps(void) { return 16 * pg_settings.large_bytes; }

/* The view with its axes from slowest to fastest, the dense ones merged into the last. False
 * unless it climbs through memory in such runs. u[1:-1, 1:-1] has a run in each of its rows. */
static bool as_runs(pg_view *runs, const pg_view *view) {
    int axes[PG_MAX_RANK];
    pg_common_order(&view, 1, view->rank, axes);
    int64_t shape[PG_MAX_RANK], strides[PG_MAX_RANK], run = view->itemsize, span = run;
    int count = 0;
    for (int i = view->rank - 1; i >= 0; i--) {
        int64_t extent = view->shape[axes[i]], stride = view->strides[axes[i]];
        if (extent == 1)
            continue;
        if (stride < span || stride % view->itemsize)
            return false;
        span += (extent - 1) * stride;
        if (!count && stride == run) {
            run = span;
        } else {
            shape[count] = extent;
            strides[count++] = stride;
        }
    }
    if (count == PG_MAX_RANK)
        return false;
    pg_view_copy(runs, view);
    runs->rank = count + 1;
    for (int i = 0; i < count; i++) {
        runs->shape[i] = shape[count - 1 - i];
        runs->strides[i] = strides[count - 1 - i];
    }
    runs->shape[count] = run / view->itemsize;
    runs->strides[count] = view->itemsize;
    return true;
}

bool pg_renaming_pays(const pg_view *out) {
    const pg_storage *storage = out->storage;
    size_t covered = pg_view_bytes(out), itemsize = (size_t)out->itemsize;
    pg_view runs;
    /* Booleans would be copied as 0 and 1, whatever another view has put in those bytes. */
    return !storage->known_to_kernels &&
           (covered == storage->size ||
            (!storage->writers && covered >= min_bytes_with_gaps() &&
             covered >= storage->size / 4 * 3 && out->dtype != PG_BOOL &&
             (size_t)out->offset % itemsize == 0 && storage->size % itemsize == 0)) &&
           as_runs(&runs, out);
}

/* Copies `bytes` at `offset`, once for each position on the first `rank` axes of `gaps`. */
static int copy_gaps(pg_view gaps, int rank, int64_t offset, int64_t bytes, pg_storage *to) {
    gaps.rank = rank + 1;
    gaps.offset = offset;
    gaps.shape[rank] = bytes / gaps.itemsize;
    gaps.strides[rank] = gaps.itemsize;
    pg_view target = gaps;
    target.storage = to;
    return pg_record_copy(&gaps, &target);
}

pg_storage *pg_rename_prepare(const pg_view *out) {
    pg_context *context = out->storage->context;
    if (out->storage->promise) {
        pg_storage *promised = pg_promise_new(context, out);
        if (promised)
            pg_note_origin(promised, out->storage->promise->origin);
        return promised;
    }
    /* A block and not a promise: without room for two, the write had better wait for the reads. */
    pg_storage *fresh = pg_storage_new_without_flush(context, out->storage->size);
    if (fresh && pg_view_bytes(out) == fresh->size)
        return fresh;
    pg_view runs;
    if (!fresh || !as_runs(&runs, out))
        goto fail;
    int64_t span = runs.shape[runs.rank - 1] * runs.itemsize;
    for (int axis = runs.rank - 2; axis >= 0; axis--) {
        runs.shape[axis]--; /* the gaps lie between this axis's steps */
        if (copy_gaps(runs, axis + 1, out->offset + span, runs.strides[axis] - span, fresh) < 0)
            goto fail;
        span += runs.shape[axis] * runs.strides[axis];
    }
    int64_t end = out->offset + span;
    if (copy_gaps(runs, 0, 0, out->offset, fresh) == 0 &&
        copy_gaps(runs, 0, end, (int64_t)fresh->size - end, fresh) == 0 &&
        pg_gate(fresh, PG_READ, &context->default_stream) == 0)
        return fresh;
fail:
    pg_storage_release(fresh);
    return NULL;
}

static void redirect_reads(pg_tape *tape, const pg_storage *from, pg_storage *to) {
    for (int i = 0; i < tape->read_count; i++)
        if (tape->reads[i].view.storage == from)
            tape->reads[i].view.storage = to;
}

void pg_rename_commit(pg_storage *storage, pg_storage *prepared) {
    struct pg_engine *engine = storage->context->engine;
    for (unsigned bits = storage->readers; bits; bits &= bits - 1)
        redirect_reads(&engine->tapes[__builtin_ctz(bits)], storage, prepared);
    for (pg_tape *recipe = engine->recipes; recipe && storage->dependents; recipe = recipe->next)
        redirect_reads(recipe, storage, prepared);
    pg_block *block = storage->block;
    pg_address address = storage->address;
    struct pg_promise *promise = storage->promise;
    storage->block = prepared->block;
    storage->address = prepared->address;
    storage->promise = prepared->promise;
    prepared->block = block;
    prepared->address = address;
    prepared->promise = promise;
    if (promise && promise->recipe)
        promise->recipe->writes[0].view.storage = prepared;
    prepared->readers = storage->readers;
    prepared->dependents = storage->dependents;
    storage->readers = 0;
    storage->dependents = 0;
}
