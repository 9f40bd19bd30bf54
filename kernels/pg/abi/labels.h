/* Launching the labelling of connected components. regions/forest.cuh explains the terms. */
#ifndef PG_ABI_LABELS_H
#define PG_ABI_LABELS_H

#include "pg/abi/common.h"

#define PG_LINKS_AT_ONCE 16 /* a structure with more takes further launches */
#define PG_NUMBERED_WORDS 4 /* by each thread that numbers roots */

/* How the structure joins a row to an earlier one. Bit 0 of a set of axes is the last axis but one,
 * bit 1 the axis before that, and so on. */
typedef struct {
    unsigned rows_back;
    unsigned backward, forward; /* the axes along which the other row lies one step that way */
    unsigned steps;             /* bit 1 + s: an element touches the one s further along that row */
} pg_row_link;

typedef struct {
    PG_POINTER(unsigned) bits;
    PG_POINTER(unsigned) parents;
    long long width;
    unsigned rows, row_words;
    unsigned run_bits;                  /* a word has at most 1 << run_bits runs */
    unsigned tile_bits;                 /* a tile is 1 << tile_bits words wide */
    unsigned joins_columns, joins_rows; /* the structure has a step along the last axis, or the one
                                           before */
} pg_runs;

typedef struct {
    unsigned axis_count, extents[31]; /* of the axes that number the rows, last first */
    unsigned count, are_done_in_tiles;
    pg_row_link links[PG_LINKS_AT_ONCE];
} pg_row_links;

#endif
