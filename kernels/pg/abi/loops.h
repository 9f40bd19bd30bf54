/* How a loop around a user's snippet reaches each of its arguments. See engine/loops/loops.h. */
#ifndef PG_ABI_LOOPS_H
#define PG_ABI_LOOPS_H

#define PG_BY_VALUE 0 /* a scalar */
#define PG_STRIDED 1  /* an array whose lanes move one at a time */
#define PG_PACKED 2   /* its lanes are adjacent and aligned, and move as a word */
#define PG_REPEATED 3 /* its lanes are one element */
/* An array that the snippet indexes itself has this bit, and may have the next two. */
#define PG_RAW 4
#define PG_RAW_CONTIGUOUS 1 /* in C order */
#define PG_RAW_NARROW 2     /* its offsets fit in 32 bits */

/* The largest value that a reduction may carry. */
#define PG_MAX_REDUCED_BYTES 128

#endif
