/* Launching kernels, and the other work that may follow them through the backlog (backlog.h). */
#ifndef PG_LAUNCH_H
#define PG_LAUNCH_H

#include "runtime/backlog.h"

/* The list for up to nine variables. */
#define PG_VALUES(...)                                                                             \
    PG_TEN_VALUES(__VA_ARGS__, pg_no_more, pg_no_more, pg_no_more, pg_no_more, pg_no_more,         \
                  pg_no_more, pg_no_more, pg_no_more, pg_no_more, )
#define PG_TEN_VALUES(a, b, c, d, e, f, g, h, i, j, ...)                                           \
    ((const pg_value[]){PG_VALUE(a), PG_VALUE(b), PG_VALUE(c), PG_VALUE(d), PG_VALUE(e),           \
                        PG_VALUE(f), PG_VALUE(g), PG_VALUE(h), PG_VALUE(i), PG_VALUE(j)})

/* From here on a kernel is sent at once, and not in a batch. */
enum { PG_LONG_DURATION = PG_MAX_BATCH };

/* A guess at the microseconds that a large GPU takes, from the bytes that a kernel moves plus the
 * instructions that it runs. It decides only when work is sent. */
static inline unsigned pg_duration_of(double work) {
    enum { WORK_PER_MICROSECOND = 2 << 20, LONG = 1 << 20 };
    return work < (double)LONG * WORK_PER_MICROSECOND ? 1 + (unsigned)(work / WORK_PER_MICROSECOND)
                                                      : LONG;
}

typedef struct {
    pg_kernel *kernel; /* a built-in one that is ready or ordered; or else NULL, */
    void *function;    /* and this is the user's */
    pg_grid grid;
    const pg_value *values;
    pg_stream *stream;
    unsigned duration;
    /* It must not be held back, as it touches escaped memory, or may touch memory that pygpu does
     * not know of. */
    bool is_urgent;
} pg_launch_request;

/* One that is urgent, or on another stream, first catches up: see pg_catch_up. */
int pg_launch(pg_context *, const pg_launch_request *);
/* At once, for a kernel whose arguments only the driver knows the sizes of. */
int pg_launch_whole_kernel(pg_context *, void *function, const pg_grid *, void **arguments,
                           pg_stream *);

/* The device's calls of these names, on the default stream. They never wait for a compile. */
int pg_queue_clear(pg_context *, pg_address, size_t size);
int pg_queue_copy(pg_context *, pg_address to, pg_address from, size_t size);
int pg_queue_event(pg_context *, void *event);

#endif
