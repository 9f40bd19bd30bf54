/* Keeping a device's calls in order with its backlog (backlog.h).
 *
 * The device gets a backend in which each call that comes after the default stream's work empties
 * the backlog first. So no caller can forget to. */
#ifndef PG_ORDERING_H
#define PG_ORDERING_H

#include "runtime/context.h"

/* Call it once, when the device has been opened. */
void pg_keep_in_order(pg_context *);

#endif
