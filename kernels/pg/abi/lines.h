/* Launching the filters of pg/lines/. Both see a dense array as (outer, length, inner), and filter
 * each of its lines along the middle axis. The files of src/engine/lines/ explain the terms. */
#ifndef PG_ABI_LINES_H
#define PG_ABI_LINES_H

#include "pg/abi/fused.h"

/* How a line goes on beyond its ends: by a pg_boundary, or by one of these. */
typedef enum {
    PG_ANTISYMMETRIC = PG_CONSTANT + 1, /* as PG_SYMMETRIC, but each mirror image is negated */
    PG_ANTIREFLECT,                     /* turned by half a circle about the end */
    PG_END_SLOPE,                       /* straight on from the last two samples */
    PG_MEAN_SLOPE,                      /* along the line through the first and the last sample */
} pg_extension;

/* A recursion's table is square matrices in C order, each padded to whole words. The last of them
 * are the powers: the k-th takes a state across 2**k chunks of zeros. */
#define PG_TO_BASIS 0
#define PG_FROM_BASIS 1
#define PG_FIRST_POWER 2
#define PG_POWERS 32
#define PG_MATRIX_VALUES(states) (((states) * (states) + 3) / 4 * 4)
/* Those that a block of at most 128 or 256 threads needs within a tile. */
#define PG_NEAR_VALUES(states, threads)                                                            \
    ((PG_FIRST_POWER + 7 + (threads) / 256) * PG_MATRIX_VALUES(states))

/* The samples that one thread filters. It is odd, so that threads meet in no bank of memory. */
#define PG_CHUNK 33
/* The chunks of a line that one thread joins in a scan: up to four, while that leaves a warp busy.
 * The states of all lines abreast then take so many slots. Chunks are a power of two. */
#define PG_SCAN_GROUP(abreast, chunks)                                                             \
    ((chunks) >= 4 && (abreast) * (chunks) > 64   ? 4                                              \
     : (chunks) >= 2 && (abreast) * (chunks) > 32 ? 2                                              \
                                                  : 1)
#define PG_SCAN_SLOTS(abreast, chunks)                                                             \
    ((abreast) * (chunks) / PG_SCAN_GROUP(abreast, chunks) * (PG_SCAN_GROUP(abreast, chunks) | 1))

/* A block is (lines abreast, chunks of a tile, sets of such lines). */
typedef struct {
    PG_POINTER(const void) in;
    PG_POINTER(void) out;
    PG_POINTER(const void) table;
    PG_POINTER(const void) steady;  /* the state to start from, for a first sample of one; or */
    PG_POINTER(const void) initial; /* the states, as (sections, outer, order, inner); or neither */
    PG_POINTER(void) final;
    PG_POINTER(void) totals; /* of shape (stretches, states, lines) */
    long long lines, inner;
    long long length;    /* that is filtered */
    long long pad, crop; /* how much of that the input and the output lack, at each end */
    long long stretch_tiles;
    int stretches, pitch; /* the cells from one of a tile's lines to the next */
    int extension, is_reversed, stores_guesses, is_mending;
} pg_recursion_launch;

#define PG_POLYPHASE_THREADS 512

typedef struct {
    PG_POINTER(const void) in;
    PG_POINTER(const void) taps; /* the first, which is the last in memory if they step back */
    PG_POINTER(void) out;
    long long outer, length, inner, results; /* the last is the output's length */
    long long tap_count, up, down;
    long long first_sample; /* the newest that the first result meets, with this tap: */
    int first_phase;
    double fill[2]; /* a complex number, or else the reals for even and odd columns */
    int extension, tap_step;
    /* Of tiles only */
    int abreast, parts, runs, span;
    unsigned tiles_across, tiles_along;
} pg_polyphase_launch;

#endif
