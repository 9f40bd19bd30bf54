/* Launching primitives/segments.cuh. src/engine/primitives/segments.c explains the terms. */
#ifndef PG_ABI_SEGMENTS_H
#define PG_ABI_SEGMENTS_H

#include "pg/abi/common.h"

#define PG_SEGMENT_LOADS 4 /* that each thread has in flight */

typedef enum { PG_MARK_TILES, PG_FOLD_TILES, PG_FOLD_SEGMENTS } pg_segments_task;

typedef struct {
    PG_POINTER(const void) in;
    PG_POINTER(const void) starts;
    PG_POINTER(bool) marks;  /* for each tile of level 1, whether a segment needs its total */
    PG_POINTER(void) totals; /* level after level, each of shape (outer, its tiles, inner) */
    PG_POINTER(void) out;    /* of shape (outer, count, inner) */
    long long outer, length, inner, strides[3]; /* of the input; the strides count elements */
    long long count;                            /* the segments or tiles in each line */
    long long patience;                         /* a team leaves a longer range to its whole warp */
    int task, tile_bits;
    int levels;    /* whose totals are ready; tiles are of the next one */
    int team_bits; /* the threads that share a range, as a power of two up to a warp */
} pg_segments;

#endif
