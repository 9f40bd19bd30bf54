/* Launching the sorts of primitives/sort_block.cuh, sort_count.cuh and sort_radix.cuh. */
#ifndef PG_ABI_SORT_H
#define PG_ABI_SORT_H

#include "pg/abi/common.h"

/* One block sorts a row of up to PG_SORT_MAX_SHORT_ROW elements, each thread holding a run. */
#define PG_SORT_RUN 8
#define PG_SORT_MAX_SHORT_ROW (512 * PG_SORT_RUN)

/* Longer rows are sorted by one digit at a time, which is a byte of the key. */
#define PG_SORT_DIGITS 256
#define PG_SORT_COUNT_THREADS 512
#define PG_SORT_COUNT_LOADS 8 /* that each of those has in flight */
#define PG_SORT_RADIX_THREADS 384

/* One pass of the radix sort. The kernel's generated text defines Bits and Count. */
typedef struct {
    PG_POINTER(const Bits) from;
    PG_POINTER(Bits) to;                  /* null in an argsort's last pass */
    PG_POINTER(const Count) from_indices; /* null in the first pass */
    PG_POINTER(void) to_indices;          /* Count, but int64 in the last pass */
    PG_POINTER(const Count) counts;       /* from pygpu_sort_count */
    PG_POINTER(Count) statuses;           /* zeroed, with shape (tiles, PG_SORT_DIGITS) */
    PG_POINTER(unsigned) tiles_claimed;   /* zeroed */
    long long length;                     /* of a row */
    unsigned tiles_per_row, byte, descending;
} pg_radix_pass;

#endif
