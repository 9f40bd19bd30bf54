/* The backlog: work for the default stream that has been launched, but not yet sent to the device.
 * Work is held back for two reasons.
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

#include "runtime/batches.h"

/* One argument of a kernel. A list of them ends with PG_NO_MORE_VALUES. */
typedef struct {
    const void *bytes;
    size_t size;
} pg_value;

extern const char pg_no_more;
#define PG_VALUE(variable) ((pg_value){&(variable), sizeof(variable)})
#define PG_NO_MORE_VALUES PG_VALUE(pg_no_more)

struct pg_backlog *pg_backlog_new(void);

/* Adds a launch, and sends what has gathered if that would take the device long enough. A failure
 * to send stays with its entry, and is raised by the next wait. */
int pg_hold_entry(pg_context *, const pg_entry *head, const pg_value *, unsigned duration);
/* For work that needs no compile and gains nothing by waiting: it stays only behind a stall. If it
 * fails, it is taken back. */
int pg_send_entry(pg_context *, const pg_entry *head, const pg_value *);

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
