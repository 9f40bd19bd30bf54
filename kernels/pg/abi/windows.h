/* Launching the window filter of windows/filter.cuh. src/engine/windows/windows.h has the terms. */
#ifndef PG_ABI_WINDOWS_H
#define PG_ABI_WINDOWS_H

#include "pg/abi/fused.h"

#define PG_WINDOW_OUTER_AXES 10
#define PG_WINDOW_TABLE_BYTES 1024
#define PG_NEGLIGIBLE_WEIGHT 0x1p-52

typedef enum {
    PG_WINDOW_SUM, /* of each element times its weight */
    /* Boxes, which have no weights. */
    PG_WINDOW_MEAN,
    PG_WINDOW_MINIMUM,
    PG_WINDOW_MAXIMUM,
    /* Of the elements whose weight is not zero. */
    PG_WINDOW_MASKED_MINIMUM,
    PG_WINDOW_MASKED_MAXIMUM,
    /* Of each element plus its weight, where that is not NaN. */
    PG_WINDOW_RAISED_MINIMUM,
    PG_WINDOW_RAISED_MAXIMUM,
} pg_window_reducer;

/* The order of the taps along one axis. Truncating a sum to an integer shows its last bit, so the
 * second and third are the orders that SciPy has. */
typedef enum {
    PG_TAPS_IN_ORDER,
    PG_TAPS_LAST_FIRST,
    PG_TAPS_PAIRED, /* the middle, then from the ends inward, two that mirror each other at once */
    /* For a mask, whose weights count the taps that are present from each one on: as a box for each
     * stretch of those. */
    PG_TAPS_IN_STRETCHES,
} pg_tap_order;

/* How a block covers its tile. Columns count elements, and so each channel. */
typedef struct {
    int threads;
    int rows, columns; /* of results */
    int channels;
    /* Going down, a thread takes `down_run` rows of one of the loaded columns. In a wide tile,
     * which is one band of such rows, it takes `wide_loads` columns at once. */
    int down_run, bands, loaded_columns, wide_loads;
    int down_taps, down_order; /* no taps: the runs are only loaded */
    /* Going across, a thread takes `across_run` neighbours of one row and channel. */
    int across_run, pitch;
    int window_rows, across_taps, across_order; /* of one part. No taps: there is no such stage */
    int has_parts,
        splits_rows; /* whether there are several, and whether they cut the window's rows */
    int store_run;   /* the rows of a column that a thread stores */
    int has_fill, skips_zeros, reads_table;
    int weights_place, tile_place; /* in shared memory, in bytes */
} pg_window_layout;

typedef struct {
    long long extent, out_extent, taps, before;
} pg_window_axis;

typedef struct {
    PG_POINTER(const void) in;
    PG_POINTER(void) out;
    PG_POINTER(const void) weights; /* or null, for those in `table` */
    long long weight_count, first_present;
    pg_window_axis y, x;
    pg_boundary y_rule, x_rule; /* the outer axes have y's */
    int is_flipped;             /* only for `weights` */
    int outer_count;
    float y_sign, x_sign; /* of the second tap of a pair */
    /* The grid goes along a strip's row of tiles and then down the strip, so that the rows which
     * two tiles share are still in the cache. Its z counts the strips of all planes. */
    long long first_tile_down;
    unsigned first_strip, strips;
    unsigned parts, parts_down, parts_across;
    pg_window_layout layout;
    pg_window_axis outer[PG_WINDOW_OUTER_AXES];
    unsigned long long fill[2], table[PG_WINDOW_TABLE_BYTES / 8];
} pg_window_job;

/* A box along the middle axis of (lines, extent, width), for windows/long_box.cuh. */
#define PG_LONG_BOX_RUN 32
#define PG_LONG_BOX_THREADS 64

typedef struct {
    PG_POINTER(const void) in;
    PG_POINTER(void) totals; /* of each run of the lines, with what lies beyond their ends */
    PG_POINTER(void) out;    /* or null, for the launch that makes the totals */
    long long lines, extent, width, taps, before;
    long long total_runs, runs; /* in a line: of the totals, and of this launch */
    unsigned long long fill[2];
    pg_boundary rule;
} pg_long_box_job;

#endif
