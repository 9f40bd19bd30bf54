/* The launch that fills scatter.h's table: which position is the last to name each element. */
#ifndef PG_REPEATS_H
#define PG_REPEATS_H

#include "engine/engine.h"

/* `places` holds int64 byte offsets into `latest`, which is uint32 or uint64; both are dense in C
 * order. Raises each element to one more than the last position in `places` that names it.
 * Negative places are skipped. */
int pg_note_latest(const pg_view *latest, const pg_view *places);

#endif
