/* Storage: a piece of device memory, and what the tapes have pending on it.
 *
 * A handle is a counted reference, such as each array has. When the last goes the storage is dead:
 * its pending writes are dropped, and its block returns to the pool as soon as nothing reads it.
 *
 * Large storage starts out as a promise, with no block. It takes one when its contents are first
 * stored, which for a temporary is never. Until then its address is 0, so two views are on the same
 * memory if their storage is the same, and only escaped storage can be compared by address. */
#ifndef PG_STORAGE_H
#define PG_STORAGE_H

#include <stdatomic.h>

#include "runtime/pool.h"

typedef struct pg_storage {
    pg_context *context;
    pg_block *block;            /* NULL for a promise, and for memory that is someone else's */
    struct pg_promise *promise; /* NULL once it has memory */
    pg_address address;
    size_t size;
    atomic_long handles;
    uint8_t readers, writers; /* one bit for each tape */
    bool dead;
    bool freed;        /* the user released its memory while handles remain */
    bool is_refusal;   /* it counts as freed, but never had memory; see pg_storage_refusing */
    bool lent_to_host; /* a writable buffer is out, and will overwrite it */
    /* A user's kernel was given its address and may have kept it, so any later one may use it. */
    bool known_to_kernels;
    bool holds_truths;  /* a peer's mask, known to be all 0 and 1; a write clears it */
    int pending_writes; /* on all those tapes */
    int dependents;     /* how many reads of it there are in recipes (tape/promise.h) */
    int64_t escaped;    /* how many others hold its address; while any does, no work is deferred */
    pg_ticket_set tickets; /* under which a fault would have spoilt its contents */
    union {
        int64_t version;              /* see pg_storage_version; a write clears it */
        struct pg_storage *next_free; /* while it is spare */
    };
    /* These stay with the struct when it is reused. */
    struct pg_storage *made_before; /* links all the structs of a context */
    char *refusal;                  /* the message, if is_refusal */
} pg_storage;

/* These return storage with one handle. A new one may flush the tapes to find memory. */
pg_storage *pg_storage_new(pg_context *, size_t size);
/* For use while a tape runs, when no other may be flushed. */
pg_storage *pg_storage_new_without_flush(pg_context *, size_t size);
pg_storage *pg_storage_without_memory(pg_context *, size_t size);
pg_storage *pg_storage_wrap(pg_context *, pg_address address, size_t size);
/* For an array that cannot be used: whatever would touch its memory fails with this message. */
pg_storage *pg_storage_refusing(pg_context *, size_t size, const char *message);
/* The escaped storage of our own that holds this address, or NULL with no error. It looks through
 * all the context's storage. */
pg_storage *pg_storage_holding(pg_context *, pg_address);

/* Needs no lock, as the caller has a handle already. */
static inline void pg_storage_retain(pg_storage *storage) {
    atomic_fetch_add_explicit(&storage->handles, 1, memory_order_relaxed);
}

/* Needs no lock. If it returns true, take the lock and call pg_storage_die. */
static inline bool pg_storage_drop_handle(pg_storage *storage) {
    /* Nobody can race for the only handle, which spares a temporary the atomic instruction. But
     * pg_storage_holding can find escaped storage, and must see that it is dying. */
    return (atomic_load_explicit(&storage->handles, memory_order_acquire) == 1 &&
            !storage->escaped) ||
           atomic_fetch_sub(&storage->handles, 1) == 1;
}

void pg_storage_die(pg_storage *);

static inline void pg_storage_release(pg_storage *storage) {
    if (storage && pg_storage_drop_handle(storage))
        pg_storage_die(storage);
}

/* Frees the storage if it is dead, and no tape or recipe reads it. */
void pg_storage_collect(pg_storage *);

/* Returns the memory to the pool at once. Later use of the storage fails. */
int pg_storage_free(pg_storage *);

/* The version of the contents: a number that no other contents have had, in any storage. A fact
 * about them, such as a mask's count, holds until it changes. 0 if they may change unseen. */
int64_t pg_storage_version(pg_storage *);

/* Call when this thread uses the contents. Returns the tickets that pass on to the results. */
static inline uint64_t pg_storage_note_use(pg_storage *storage) {
    return storage->tickets.members ? pg_note_use_of_tickets(storage->context, &storage->tickets)
                                    : 0;
}

/* Fails if the storage is freed or a refusal, or while it is lent to the host. */
int pg_storage_check_usable(const pg_storage *);

#endif
