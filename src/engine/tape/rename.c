/* Renaming: giving storage a new block, as a CPU renames a register, so that a write need not wait
 * for the reads of the old contents.
 *
 * In u[1:-1] += f(u[2:], u[:-2]) the write must not race with the reads. Running the reads first
 * stores f and passes over memory five times. Giving u a new block, and copying the gaps, which are
 * the few elements that the write leaves out, takes two passes. Nobody can tell, as it is never
 * done to memory that has escaped, or whose address a user's kernel has seen. */
#include "engine/tape/tape.h"

/* Below this, the launches that copy the gaps cost more than the passes saved. */
enum { MIN_BYTES_WITH_GAPS = 16 << 20 };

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
    return !storage->writers && !storage->known_to_kernels &&
           (covered == storage->size ||
            (covered >= MIN_BYTES_WITH_GAPS && covered >= storage->size / 4 * 3 &&
             out->dtype != PG_BOOL && (size_t)out->offset % itemsize == 0 &&
             storage->size % itemsize == 0)) &&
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
    pg_storage *fresh = pg_storage_new(context, out->storage->size);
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

void pg_rename_commit(pg_storage *storage, pg_storage *prepared) {
    for (unsigned bits = storage->readers; bits; bits &= bits - 1) {
        pg_tape *tape = &storage->context->engine->tapes[__builtin_ctz(bits)];
        for (int i = 0; i < tape->read_count; i++)
            if (tape->reads[i].view.storage == storage)
                tape->reads[i].view.storage = prepared;
    }
    pg_block *old = storage->block;
    storage->block = prepared->block;
    storage->address = storage->block->address;
    prepared->block = old;
    prepared->address = old->address;
    prepared->readers = storage->readers;
    storage->readers = 0;
}
