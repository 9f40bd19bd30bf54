/* The bracket around each call of an NVIDIA library: what pg_launch does for our own kernels. */
#ifndef PG_CALL_H
#define PG_CALL_H

#include "runtime/launch.h"

typedef struct {
    const char *name; /* in a trace; NULL to leave it out */
    int (*run)(pg_context *, const void *argument);
    const void *argument;
    /* Set by `run` once it may have overwritten its input. NULL if it never does. */
    const bool *started;
    size_t own_bytes; /* the most that the library allocates for this work's size, if any */
} pg_library_work;

/* Runs the work in the device's context while other Python threads run, and returns its status.
 *
 * The libraries allocate outside the pool, for handles, plans and the kernels that they load, and
 * report a lack of memory under many codes. So work that fails before it has started is tried again
 * with the caches dropped, and an unexplained failure on a full device is a memory error. */
int pg_library_call(pg_context *, pg_stream *, pg_library_work);

#endif
