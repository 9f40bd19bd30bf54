/* The workspace: device memory in which several blocks finish one reduction. Each stream has one.
 *
 *     counters    a 32-bit count of the blocks that have arrived, for each group of blocks
 *     partials    each block's partial results, which the last of its group to arrive merges
 *
 * The host zeroes the counters once, and every kernel leaves them at zero. */
#ifndef PG_ABI_WORKSPACE_H
#define PG_ABI_WORKSPACE_H

#define PG_COUNTER_BYTES (16 << 10)
#define PG_PARTIAL_BYTES (8 << 20)

/* The room for one partial result of any reducer, by the size of the elements that it takes. */
#define PG_REDUCER_BYTES(element_bytes) ((element_bytes) <= 4 ? 16 : 32)

#endif
