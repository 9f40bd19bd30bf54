/* Everything that pygpu keeps for one device. A context lives until the process ends.
 *
 * Its lock guards all of it, and the engine's storage and tapes too. Functions of the runtime, the
 * libraries and the engine expect the lock to be held unless they say otherwise. */
#ifndef PG_CONTEXT_H
#define PG_CONTEXT_H

#include <pthread.h>

#include "device/device.h"
#include "device/error.h"
#include "device/host.h"
#include "pg/abi/workspace.h"
#include "runtime/faults.h"

typedef struct {
    uint64_t launches, general_launches, batches, compiles, disk_hits, uploads, downloads,
        device_allocations;
    size_t bytes_in_use, bytes_reserved, peak_bytes_in_use;
} pg_stats;

typedef struct {
    void *native;         /* NULL for the default stream */
    pg_address workspace; /* see pg/abi/workspace.h; each has its own, as they run side by side */
} pg_stream;

enum { PG_READBACK_BYTES = 64 << 10, PG_RESULT_COPY_BYTES = 64 };

/* Mapped memory: host memory that kernels can write. A small result that is put here needs a wait,
 * but no call to copy it. */
typedef struct {
    /* For one download at a time. Whoever fills it waits and empties it before unlocking. */
    _Alignas(PG_ALIGNMENT) char readback[PG_READBACK_BYTES];
    /* A second copy of the latest ReductionKernel's result, in case the host asks for it next. */
    _Alignas(PG_RESULT_COPY_BYTES) char result_copy[PG_RESULT_COPY_BYTES];
    volatile pg_fault faults[PG_TICKETS];
} pg_mapped;

typedef struct pg_context {
    pg_device *device;
    pthread_mutex_t lock;
    pg_stats stats;
    pg_stream default_stream;
    pg_mapped *mapped;
    struct pg_pool *pool;
    struct pg_kernel_cache *kernels;
    struct pg_backlog *backlog;
    uint64_t entries_added, entries_sent; /* to the backlog and from it, so far */
    uint64_t epoch; /* counts the calls that began with the backlog empty; see pg_block */
    /* Whether the call that holds the lock can no longer be made again; NULL if it never can. */
    const bool *is_past_retrying;
    struct pg_batches *batches;
    struct pg_copiers *copiers;
    struct pg_engine *engine;
    struct pg_trace *trace; /* NULL unless a profile is being taken */
    bool debug;             /* PYGPU_DEBUG: nothing is deferred, and each call waits for its work */
    int guests;             /* how many threads have one (ordering.h); the GIL guards it */
    /* Set by layers above that cache device memory; called when the device has none left. */
    void (*drop_plans)(struct pg_context *);
    pg_ticket_table tickets;
    pg_backend ordered_backend, unordered_backend; /* see ordering.h; the device has the first */
} pg_context;

/* Opens cuda:ordinal, or the cpu device for -1. Needs no lock. */
pg_context *pg_context_open(int ordinal);
/* NULL unless it has been opened. Needs no lock. */
pg_context *pg_cpu_context(void);

/* Takes the lock, letting other Python threads run if it has to wait. */
static inline void pg_lock(pg_context *context) {
    if (pthread_mutex_trylock(&context->lock) == 0)
        return;
    void *paused = pg_host.pause();
    pthread_mutex_lock(&context->lock);
    pg_host.resume(paused);
}

/* Under the lock, before a call from Python does anything else. */
static inline void pg_begin_call(pg_context *context, const bool *is_past_retrying) {
    context->is_past_retrying = is_past_retrying;
    context->epoch += context->entries_sent == context->entries_added;
}

static inline void pg_unlock(pg_context *context) { pthread_mutex_unlock(&context->lock); }

/* Evaluates a call outside the lock, to its status: one that runs Python, or a wait for the
 * compiler. Other threads may use the device meanwhile, so do it before passing the gates, or hold
 * a handle on each storage whose address is kept. */
#define PG_UNLOCKED(context, call)                                                                 \
    __extension__({                                                                                \
        const bool *is_past_retrying_ = (context)->is_past_retrying;                               \
        pg_unlock(context);                                                                        \
        int unlocked_status_ = (call);                                                             \
        pg_lock(context);                                                                          \
        (context)->is_past_retrying = is_past_retrying_;                                           \
        unlocked_status_;                                                                          \
    })

/* A backend call that may block. Evaluates to its status. */
#define PG_BLOCKING(context, function, ...)                                                        \
    __extension__({                                                                                \
        void *paused_ = pg_host.pause();                                                           \
        int status_ = PG_CALL((context)->device, function, __VA_ARGS__);                           \
        pg_host.resume(paused_);                                                                   \
        status_;                                                                                   \
    })

/* Waits for a stream, or for the whole device if it is NULL, then raises any fault that concerns
 * this thread. Needs no lock. */
int pg_wait(pg_context *, pg_stream *);
/* Waits for the whole device, before freeing what kernels may still use. A reported fault is left
 * for the next pg_wait. Needs no lock. */
int pg_drain(pg_device *);

int pg_stream_open(pg_context *, pg_stream *);
void pg_stream_close(pg_context *, pg_stream *);
/* The stream's workspace, made at first use; 0 on failure. */
pg_address pg_stream_workspace(pg_context *, pg_stream *);

#endif
