/* Launching the kernels of sampling/. src/engine/sampling/sampling.h explains the terms. */
#ifndef PG_ABI_SAMPLING_H
#define PG_ABI_SAMPLING_H

#include "pg/abi/fused.h"

/* ndimage's modes of interpolation. Those named GRID take the array to reach half a sample beyond
 * its ends, and the two of the same name without it take it to stop at them. */
typedef enum {
    PG_MODE_CONSTANT,
    PG_MODE_GRID_CONSTANT,
    PG_MODE_NEAREST,
    PG_MODE_MIRROR,
    PG_MODE_REFLECT,
    PG_MODE_WRAP,
    PG_MODE_GRID_WRAP,
} pg_sampling_mode;

/* A block that stages makes a square tile of results from a box of the input in shared memory. The
 * pitch puts the 4 rows of 8 results that a warp makes in different banks. */
#define PG_STAGED_TILE 32
#define PG_BOX_SIDE 52 /* enough for any rotation */
#define PG_BOX_PITCH 56

/* An axis of the input along which there are coordinates. Strides count real numbers. */
typedef struct {
    long long extent, stride;
    double offset; /* of an affine map */
} pg_sampled_axis;

typedef struct {
    long long extent;
    long long carried_stride; /* the input's, if this axis is carried, and otherwise 0 */
    double shift;             /* added to an index before an affine map scales it */
} pg_result_axis;

typedef struct {
    PG_POINTER(const void) in;
    PG_POINTER(const void) coordinates;
    PG_POINTER(void) out;
    long long size; /* of the output, not counting channels */
    double fill[2]; /* for even and for odd channels */
    unsigned tiles_across, tiles_down;
    int mode, padding;
} pg_sample_task;

/* For each order from 2, the roots inside the unit circle of the polynomial whose coefficients are
 * the B-spline's values at the integers. The larger comes first. */
#define PG_SPLINE_POLES                                                                            \
    {                                                                                              \
        {-0.17157287525380990240, 0}, {-0.26794919243112270647, 0},                                \
            {-0.36134122590022017709, -0.013725429297339121360}, {                                 \
            -0.43057534709997379185, -0.043096288203264653823                                      \
        }                                                                                          \
    }

/* The prefilter sees an array as (outer, length, inner), or (outer, length, width, inner) if it
 * works in tiles. These extents are the input's, to which padding adds at each end. */
typedef struct {
    PG_POINTER(const void) in;
    PG_POINTER(void) out;
    long long outer, length, width, inner;
    double fill[2]; /* for even and for odd places along `inner` */
    int mode, padding;
} pg_prefilter_task;

#endif
