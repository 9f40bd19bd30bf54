/* Finding the last of the positions that name an element. scatter.h defines the terms. */
#ifndef PG_REPEATS_H
#define PG_REPEATS_H

#include "engine/engine.h"

/* Fills a dense table of uint32 or uint64, with zero for an element that no position names. The
 * indices are into `extent` elements; negative ones count from the end, and bad ones are skipped.
 *
 * With `slots`, of the table's dtype, the table is hashed and has more entries than there are
 * indices. Each position's slot is then the byte offset of an entry that holds position + 1 if and
 * only if the position is the last. */
int pg_note_latest(const pg_view *indices, int64_t extent, const pg_view *table,
                   const pg_view *slots);

#endif
