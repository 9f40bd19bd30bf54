/* Sharing device memory with other libraries: what exporting.c and importing.c agree on.
 *
 * All of pygpu's work is ordered against the legacy default stream, so a peer on that stream needs
 * nothing more. For a peer on another, an event orders the handover. By the time that memory goes
 * back to its pool, the peer may have used it on any stream and destroyed that stream. So its reuse
 * is ordered against all streams at once, or waits for an event. The host does not wait. */
#ifndef PG_EXCHANGE_H
#define PG_EXCHANGE_H

#include "python/array/array.h"
#include "python/array/dlpack.h"

static inline dl_dtype dl_dtype_of(pg_dtype dtype) {
    static const uint8_t codes[] = {
        ['b'] = DL_BOOL, ['i'] = DL_INT, ['u'] = DL_UINT, ['f'] = DL_FLOAT, ['c'] = DL_COMPLEX};
    const pg_dtype_facts *facts = &pg_dtypes[dtype];
    return (dl_dtype){codes[(int)facts->kind], (uint8_t)(8 * facts->size), 1};
}

#endif
