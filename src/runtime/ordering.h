/* Keeping a device's calls in order with its backlog (backlog.h).
 *
 * The device gets a backend in which each call that comes after the default stream's work empties
 * the backlog first. So no caller can forget to.
 *
 * A thread may also have a guest: another library's stream, on which the user says that our work
 * runs. It stays on the default stream, but each call comes after what the guest holds, and the
 * guest's later work after what the call launched. That is enough, since work on memory that the
 * other library can see is never deferred. */
#ifndef PG_ORDERING_H
#define PG_ORDERING_H

#include "runtime/context.h"

/* Call it once, when the device has been opened. */
void pg_keep_in_order(pg_context *);

/* None of the rest needs the lock. */

/* Makes one stream wait for the work so far on another. */
int pg_order_streams(pg_device *, void *earlier, void *later);
/* NULL for none. */
void pg_set_guest(pg_context *, void *stream);
/* Before and after a call. They do nothing unless this thread has a guest on this device. */
PG_COLD int pg_follow_guest(pg_context *);
PG_COLD int pg_lead_guest(pg_context *);

#endif
