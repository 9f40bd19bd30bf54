/* Launching kernels/pg/binary/morph.cuh. src/engine/binary/binary.h defines the terms. */
#ifndef PG_ABI_BINARY_H
#define PG_ABI_BINARY_H

#include "pg/abi/fused.h"

#define PG_MORPH_AXES 16
#define PG_MORPH_WORDS 4  /* that a thread takes in a step, a warp's width apart */
#define PG_MORPH_STAGES 3 /* erosions, dilations, and erosions again */
/* Two take turns as a step's source, and the third has the bits that may change. */
#define PG_MORPH_BITMAPS 3
#define PG_MORPH_SHARED_SPAN 4096 /* the words of each that fit in 48 KiB */

typedef struct {
    long long PG_DIVISOR_COUNTS;
} pg_morph_length;

typedef struct {
    PG_POINTER(const unsigned char) from;
    PG_POINTER(const unsigned char) mask; /* or null */
    PG_POINTER(unsigned char) to;
    PG_POINTER(unsigned) bitmaps; /* unless each block has its own */
    PG_POINTER(const int) runs;
    long long size, words; /* of the whole array */
    /* In words: a stretch gives `own` results, has a halo before them, and is `span` long in all.
     * Steps leave out a guard at each end. */
    long long own, halo, span, guard;
    int stage_ends[PG_MORPH_STAGES]; /* the last phase of each */
    int phase;                       /* of a launch that has only one */
    int axis_count, run_count;
    unsigned border; /* in every bit */
    pg_morph_length extents[PG_MORPH_AXES], pitches[PG_MORPH_AXES];
} pg_morph_call;

#endif
