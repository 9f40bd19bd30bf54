/* The table of built-in kernels. A kernel is in it from the first time that it is wanted, and is
 * *ready* once it has been loaded. One that is not can still be launched: see backlog.h. */
#ifndef PG_KERNEL_CACHE_H
#define PG_KERNEL_CACHE_H

#include <stdio.h>

#include "runtime/modules.h"

/* The table is thinned when it reaches this many entries. Tests lower it. */
extern int pg_max_kernels;

/* A family of built-in kernels, told apart by a binary key that decides their source. */
typedef struct {
    const char *name; /* of the extern "C" kernel in the source */
    void (*write_source)(FILE *out, const void *key);
} pg_kernel_family;

typedef struct pg_kernel {
    struct pg_kernel *next;
    const pg_kernel_family *family;
    void *module, *function;    /* NULL until it is ready */
    pg_job *job;                /* from its order until then */
    int holders;                /* it stays in the table while it has any */
    unsigned misses;            /* how often another kernel has stood in for it */
    uint64_t latest_miss;       /* as a count of all kernels' misses */
    unsigned failures_at_order; /* the table's count of them, when its job was ordered */
    int shared_bytes;           /* dynamic ones, which it is allowed when it is loaded */
    bool was_sought_on_disk;
    size_t key_size;
    _Alignas(8) char key[];
} pg_kernel;

struct pg_kernel_cache *pg_kernel_cache_new(void);

/* The family's entry for a key, or NULL. It builds no text. Padding in the key must be zero. Unless
 * it is held, the entry is valid only until the next is asked for. */
pg_kernel *pg_kernel_entry(pg_context *, const pg_kernel_family *, const void *key,
                           size_t key_size);
/* Loads it if it is on disk. Only the first call looks. */
void pg_kernel_seek_on_disk(pg_context *, pg_kernel *);
/* Has it compiled, unless it is ready or on disk. */
int pg_kernel_order(pg_context *, pg_kernel *, bool awaited);
/* Loads it if its compile has ended. A failure is left for pg_kernel_check. */
bool pg_kernel_is_ready(pg_context *, pg_kernel *);
/* For whoever waits: 1 if it is ready, 0 if it is being compiled, or -1. After a failure, the next
 * call has it compiled again. */
int pg_kernel_check(pg_context *, pg_kernel *);
void pg_kernel_note_miss(pg_context *, pg_kernel *);
/* Orders the kernels of the last few dozen misses. */
int pg_order_missed_kernels(pg_context *);
/* Names the next launch after this kernel, with its source. Only while a trace is on. */
void pg_kernel_describe(pg_context *, const pg_kernel *);

/* For a launch that can use no other kernel: the entry, ordered and described, or NULL. */
pg_kernel *pg_kernel_for(pg_context *, const pg_kernel_family *, const void *key, size_t key_size);

#endif
