/* Launching the histogram of primitives/tally.cuh. */
#ifndef PG_ABI_TALLY_H
#define PG_ABI_TALLY_H

#define PG_TALLY_THREADS 512
#define PG_TALLY_LOADS 4 /* that each thread has in flight */

/* A block keeps bins of its own if they fit in this much of its 48 KiB of shared memory. */
#define PG_TALLY_LOCAL_BYTES (40 << 10)
#define PG_TALLY_LOCAL_BINS(weighted) (PG_TALLY_LOCAL_BYTES / ((weighted) ? 8 : 4))

#endif
