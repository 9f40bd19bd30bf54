/* The bracket around each call of an NVIDIA library: what pg_launch does for our own kernels. */
#ifndef PG_CALL_H
#define PG_CALL_H

#include "runtime/context.h"

/* Evaluates a call that runs Python outside the lock, to its status: loading a library, or one of
 * stand_ins.h. Other threads may use the device meanwhile, so load before passing the gates, and
 * hold a handle on each storage that a stand-in uses. */
#define PG_UNLOCKED(context, call)                                                                 \
    __extension__({                                                                                \
        pg_unlock(context);                                                                        \
        int unlocked_status_ = (call);                                                             \
        pg_lock(context);                                                                          \
        unlocked_status_;                                                                          \
    })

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
