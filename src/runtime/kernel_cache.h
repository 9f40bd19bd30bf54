/* From source to a launchable kernel, through a table in memory and the cache on disk. */
#ifndef PG_KERNEL_CACHE_H
#define PG_KERNEL_CACHE_H

#include <stdio.h>

#include "runtime/context.h"

/* The table is emptied when it reaches this many entries. */
enum { PG_MAX_CACHED_KERNELS = 8192 };

/* A family of built-in kernels, told apart by a binary key that decides their source. */
typedef struct {
    const char *name; /* of the extern "C" kernel in the source */
    void (*write_source)(FILE *out, const void *key);
} pg_kernel_family;

struct pg_kernel_cache *pg_kernel_cache_new(void);

/* The family's kernel for a key, or NULL. A hit builds no text. Padding in the key must be zero.
 * The function stays valid until the next call, so launch it before asking for another. */
void *pg_kernel(pg_context *, const pg_kernel_family *, const void *key, size_t key_size);

/* As pg_kernel, but compiles only a key that has been asked for `min_repeats` times before. Returns
 * 1 with the function, 0 if it declined to compile, or -1. */
int pg_kernel_if_recurring(pg_context *, const pg_kernel_family *, const void *key, size_t key_size,
                           unsigned min_repeats, void **function);

/* Users' source, compiled or from disk, as a loaded module and as its image. Either may be NULL,
 * and the caller owns what it asks for. */
int pg_module_build(pg_context *, const pg_source *, void **module, pg_bytes *image);

/* Makes the cpu device also compile every source with NVRTC for this architecture, so that a
 * machine without a GPU checks what a GPU would run. 0 turns it off. */
void pg_cross_check_with_nvrtc(int architecture);

#endif
