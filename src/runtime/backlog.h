/* The backlog: work for the default stream that has been launched, but not yet sent to the device.
 * Every kernel of pygpu's goes through here. Work is held back for two reasons.
 *
 * - It is brief. The driver takes longer over a launch than the device does over a small kernel,
 *   and far less over each kernel of a *batch* (batches.h). So launches gather until they would
 *   keep the device busy for a while. A long kernel sends them, and itself, at once.
 * - Its kernel, or an earlier one, is still being compiled. The backlog is then *stalled*. The
 *   program goes on meanwhile and orders the other kernels that it needs, which compile side by
 *   side.
 *
 * Nobody can tell, because the backlog is emptied first by each device call that is ordered against
 * the default stream (ordering.h), by each call of a library, and before memory escapes. What is
 * in it stays there until it has been sent, so an error is raised by such a wait and loses nothing.
 */
#ifndef PG_BACKLOG_H
#define PG_BACKLOG_H

#include "runtime/kernel_cache.h"

/* One argument of a kernel. A list of them ends with PG_NO_MORE_VALUES. */
typedef struct {
    const void *bytes;
    size_t size;
} pg_value;

extern const char pg_no_more;
#define PG_VALUE(variable) ((pg_value){&(variable), sizeof(variable)})
#define PG_NO_MORE_VALUES PG_VALUE(pg_no_more)
/* The list for up to nine variables. */
#define PG_VALUES(...)                                                                             \
    PG_TEN_VALUES(__VA_ARGS__, pg_no_more, pg_no_more, pg_no_more, pg_no_more, pg_no_more,         \
                  pg_no_more, pg_no_more, pg_no_more, pg_no_more, )
#define PG_TEN_VALUES(a, b, c, d, e, f, g, h, i, j, ...)                                           \
    ((const pg_value[]){PG_VALUE(a), PG_VALUE(b), PG_VALUE(c), PG_VALUE(d), PG_VALUE(e),           \
                        PG_VALUE(f), PG_VALUE(g), PG_VALUE(h), PG_VALUE(i), PG_VALUE(j)})
enum { PG_MAX_VALUES = 160 };

/* In place of a duration, for a launch that must not be held back: one that touches escaped memory,
 * or may touch memory that pygpu does not know of. */
enum { PG_AT_ONCE = 0 };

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
} pg_launch_request;

struct pg_backlog *pg_backlog_new(void);

/* One that is at once, or on another stream, first catches up as below. */
int pg_launch(pg_context *, const pg_launch_request *);
/* At once, for a kernel whose arguments only the driver knows the sizes of. */
int pg_launch_whole_kernel(pg_context *, void *function, const pg_grid *, void **arguments,
                           pg_stream *);

/* The device's calls of these names, on the default stream. They never wait for a compile. */
int pg_queue_clear(pg_context *, pg_address, size_t size);
int pg_queue_copy(pg_context *, pg_address to, pg_address from, size_t size);
int pg_queue_event(pg_context *, void *event);

/* Sends all that is ready. Returns 1 if the backlog is then empty, 0 if it is stalled, or -1. Takes
 * the lock itself, and only if there is work. */
int pg_send_backlog(pg_context *);
/* Empties it, waiting for the compiler if need be. Takes the lock in the same way, so a caller that
 * does not hold it waits without it. */
int pg_empty_backlog(pg_context *);

/* The same under the lock, for a place where the call may fail and be made again. Where it would
 * wait, it fails with PG_NOT_READY unless the call `is_past_retrying`. The caller then unlocks,
 * waits with pg_wait_for_jobs, and starts over. */
int pg_catch_up(pg_context *);
/* The same for one kernel to be ready. */
int pg_await_kernel(pg_context *, pg_kernel *);
/* The same for a stalled backlog to shrink, if it is long or has ordered many kernels. */
int pg_bound_backlog(pg_context *);
/* For a place from which starting over would repeat work, and where PG_UNLOCKED is safe. */
int pg_catch_up_unlocked(pg_context *);

#endif
