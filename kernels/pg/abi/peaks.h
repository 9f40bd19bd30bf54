/* Launching the kernel of peaks/walks.cuh. src/engine/peaks/peaks.h has the terms. */
#ifndef PG_ABI_PEAKS_H
#define PG_ABI_PEAKS_H

#include "pg/abi/common.h"

/* A node of the pyramid covers 1 << this many of the level below. */
#define PG_PYRAMID_BITS 3

typedef enum {
    /* Where a walk from a start, towards a limit, ends. */
    PG_PEAKS_EDGE,     /* the last sample of the start's plateau */
    PG_PEAKS_BASE,     /* the nearest of the lowest samples before any that is above the start */
    PG_PEAKS_CROSSING, /* the first sample that is not above a height, or else the limit */
    PG_PEAKS_HIGHEST,  /* the highest sample; of equal ones, the last in the signal */
    /* The kernel's other jobs. */
    PG_PEAKS_BUILD,
    PG_PEAKS_MARK,
} pg_peaks_job;

#endif
