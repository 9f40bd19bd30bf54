/* Launching a user's elementwise or reduction snippet. */
#ifndef PG_ABI_SNIPPET_H
#define PG_ABI_SNIPPET_H

#include "pg/abi/common.h"

/* Under PYGPU_DEBUG=1, one of these for each parameter lies in mapped host memory. */
typedef struct {
    long long size;            /* of the array, from the host */
    long long index, exceeded; /* from the kernel: an index outside it, and whether there was one */
} pg_snippet_bounds;

/* Values of `exceeded`. For an axis, the kernel sets `size` to its extent. */
#define PG_EXCEEDED_SIZE 1
#define PG_EXCEEDED_AXIS 2

/* The kernel's first parameter; the user's follow. */
typedef struct {
    unsigned long long size, count;       /* of the first array, and of the loop */
    long long start, stop, step;          /* of a loop over a range */
    PG_POINTER(char) result;              /* of a reduction */
    PG_POINTER(char) result_copy;         /* null, or mapped host memory that gets the result too */
    PG_POINTER(char) workspace;           /* of a reduction with several blocks */
    PG_POINTER(pg_snippet_bounds) bounds; /* null unless indices are checked */
} pg_snippet_loop;

#endif
