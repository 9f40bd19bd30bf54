/* Batches: consecutive launches of the backlog, sent as one of the device's graphs.
 *
 * On an H200 a launch of its own takes the host 3 us. In a graph it takes 0.35 us if only its
 * arguments have changed since that graph last ran, and 1.6 us if its kernel or its grid has. So a
 * few graphs of each length are kept, and a batch takes the one that last had its kernels and
 * grids, or else the one that has gone unused longest. */
#ifndef PG_BATCHES_H
#define PG_BATCHES_H

#include "runtime/kernel_cache.h"

enum { PG_MAX_BATCH = PG_MAX_GRAPH_LAUNCHES, PG_MAX_VALUES = 160 };

typedef enum {
    PG_ENTRY_BRIEF_LAUNCH,
    PG_ENTRY_LONG_LAUNCH,
    PG_ENTRY_CLEAR,
    PG_ENTRY_COPY,
    PG_ENTRY_EVENT
} pg_entry_kind;

/* One piece of the backlog's work, followed by its values. It has no padding. */
typedef struct {
    pg_kernel *kernel; /* held until it is ready, and then NULL */
    void *function;
    pg_grid grid;
    uint32_t size; /* of the whole entry */
    uint32_t kind, value_count;
    uint16_t places[]; /* of the values, from the entry's start */
} pg_entry;

static inline void pg_entry_arguments(const pg_entry *entry, void **arguments) {
    for (uint32_t i = 0; i < entry->value_count; i++)
        arguments[i] = (char *)entry + entry->places[i];
}

/* Sends launches whose kernels are ready: all of them, or none if it fails, unless that is with
 * PG_LAUNCH_ERROR. */
int pg_send_batch(pg_context *, pg_entry *const *, int count);
/* Drops the graphs, which must not outlive any kernel of theirs. */
void pg_drop_batches(pg_context *);

#endif
