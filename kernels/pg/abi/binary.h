/* Launching kernels/pg/binary/morph.cuh. src/engine/binary/binary.h defines the terms. */
#ifndef PG_ABI_BINARY_H
#define PG_ABI_BINARY_H

#include "pg/abi/fused.h"

#define PG_MORPH_AXES 16
#define PG_MORPH_WORDS 4  /* that a thread takes in a step, a warp's width apart */
#define PG_MORPH_STAGES 3 /* erosions, dilations, and erosions again */

typedef struct {
    long long PG_DIVISOR_COUNTS;
} pg_morph_length;

/* The phases are packing, each step, and unpacking. A launch of several has only one block. */
typedef struct {
    PG_POINTER(const unsigned char) from;
    PG_POINTER(const unsigned char) mask; /* or null */
    PG_POINTER(unsigned char) to;
    /* Two bitmaps, which take turns as a step's source, and one of the bits that may change. */
    PG_POINTER(unsigned) bitmaps;
    PG_POINTER(const int) runs;
    long long size, words, guard_words;
    pg_morph_length extents[PG_MORPH_AXES], pitches[PG_MORPH_AXES];
    int stage_ends[PG_MORPH_STAGES]; /* the last phase of each */
    int first_phase, last_phase;
    int axis_count, run_count;
    unsigned border; /* in every bit */
} pg_morph_call;

#endif
