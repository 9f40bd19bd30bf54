/* Launching the rank filters of kernels/pg/ranks/. src/engine/ranks/ranks.h defines the terms. */
#ifndef PG_ABI_RANKS_H
#define PG_ABI_RANKS_H

#include "pg/abi/fused.h"

#define PG_NETWORK_AXES 6
#define PG_NETWORK_THREADS 128
#define PG_PLANES_AXES 32
/* This many planes are interleaved word by word, so that one miss of the cache fetches them all. */
#define PG_PLANES_TOGETHER 8
#define PG_SLICED_WORDS 4 /* of each plane, that one warp makes */

/* Strides count elements. */
typedef struct {
    long long extent, stride;
    long long PG_DIVISOR_COUNTS; /* of the number of threads along it */
} pg_rank_axis;

typedef struct {
    PG_POINTER(const void) from;
    PG_POINTER(void) to;
    long long threads;
    unsigned long long fill; /* the bits of the element that PG_CONSTANT gives */
    pg_rank_axis axes[PG_NETWORK_AXES];
    int before[PG_NETWORK_AXES]; /* how far a window reaches back */
    int rule;                    /* a pg_boundary */
    int stores_packed;           /* each row of a tile is aligned as a whole */
} pg_network_call;

typedef struct {
    PG_POINTER(const void) from;
    PG_POINTER(void) to;
    PG_POINTER(unsigned) planes;
    PG_POINTER(unsigned) varying; /* zeroed; gets 64 bits, one for each plane that is not uniform */
    /* A column for each word of the footprint: its bits, then its offset along each axis. */
    PG_POINTER(const int) table;
    unsigned long long fill;
    long long size, lines, pitch, plane_words;
    long long length, step; /* the extent and the stride of the lines' axis */
    /* The other axes, and that one, from the slowest in memory to the fastest. */
    long long extents[PG_PLANES_AXES];
    int axis_count, axis, before, words, rank, rule;
} pg_planes_call;

#endif
