/* Launching the passes of a distance transform: regions/nearest.cuh and regions/envelope.cuh. */
#ifndef PG_ABI_DISTANCES_H
#define PG_ABI_DISTANCES_H

#include "pg/abi/common.h"

#define PG_EUCLIDEAN 0
#define PG_TAXICAB 1
#define PG_CHESSBOARD 2

#define PG_NEAREST_WORDS 8192 /* each for some rows of one column, that a block holds */
#define PG_ANCHOR_SPACING 32
#define PG_CANDIDATES_AT_ONCE 4 /* a line is followed by one fewer infinite costs */

/* The array is seen as having three axes, with lines along the middle one. */
typedef struct {
    PG_POINTER(const void) in;
    PG_POINTER(void) out;
    PG_POINTER(const int) nearest_in;
    PG_POINTER(int) nearest_out;
    PG_POINTER(char) memory; /* for each block's tile, if that does not fit in shared memory */
    long long lines, inner, tile_bytes;
    unsigned length, pitch; /* of a line, and from one to the next in a tile */
    unsigned axis, rank;
    unsigned extents[32];
    double sampling[32];
} pg_envelope;

#endif
