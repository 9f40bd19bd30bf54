/* For the users of memory: which promises (storage.h) to have stored, and when. */
#ifndef PG_STORING_H
#define PG_STORING_H

#include "engine/engine.h"

/* Whether the view is part of a promise that is larger than the device, as a row of x[:, None] - x
 * may be. A reader can gate only a copy of it. Other parts are read where they lie, since a library
 * may round differently in another layout. Needs no lock. */
static inline bool pg_is_part_of_unstorable(const pg_view *view) {
    pg_storage *storage = view->storage;
    return storage->promise && pg_view_bytes(view) < storage->size &&
           storage->size > storage->context->device->total_bytes;
}

/* Says that the storage is about to pass the gate. Otherwise the flush for an earlier operand could
 * leave its value unstored, to cost a launch and a pass of its own. A lack of room is left for the
 * gate to report. */
void pg_expect(pg_storage *);
/* For a reader that can take a vast value in parts. */
void pg_expect_unless_vast(pg_storage *);

typedef struct {
    pg_storage *storage; /* or NULL, for none */
    pg_intent intent;
} pg_use;

/* pg_gate for all the operands of one call, in as few launches as it can. */
int pg_gate_all(const pg_use *, int count, pg_stream *);

/* pg_flush for a caller that needs no value itself: those that find no room stay unstored. */
int pg_flush_what_fits(pg_context *);

#endif
