/* The primitives for the regions of an image: finding them, measuring them, and the distances
 * within them. They keep the rules of engine/primitives/primitives.h. */
#ifndef PG_REGIONS_H
#define PG_REGIONS_H

#include "engine/primitives/primitives.h"
#include "pg/abi/distances.h"
#include "pg/abi/measures.h"

/* label.c */

/* Numbers the connected components of a bool mask from 1, in the order of their first elements.
 * The structure is 3 ** rank bytes that are symmetric about their centre, or NULL for one step
 * along any axis. `count` is a new 0-d int64 array. */
int pg_label(const pg_view *mask, const char *structure, const pg_view *out, const pg_view *count);

/* measure.c */

typedef struct {
    int measure;                    /* see pg/abi/measures.h */
    const pg_view *values, *labels; /* real numbers (or NULL) and integers, of one shape */
    const pg_view *index;           /* the int64 labels that are wanted, or NULL for a range */
    int64_t first, count;           /* of that range; the count is below 2 ** 30 either way */
    const pg_view *given;
} pg_measure_request;

int pg_measure(const pg_measure_request *, const pg_view *out);

/* distances.c */

/* out = the int16 offset along axis 0, which is shorter than INT16_MAX, to the nearest zero of a
 * bool mask, or INT16_MAX if there is none. */
int pg_nearest_zeros(const pg_view *mask, const pg_view *out);

typedef struct {
    int metric, axis; /* see pg/abi/distances.h; the passes take axes 1 and up in turn */
    const double *sampling;
    /* The pass before gave these. For axis 1, `in` is offsets as above, of any signed dtype. */
    const pg_view *in, *nearest;
} pg_distance_pass;

/* The dtype of `out` for all passes but the last. */
pg_dtype pg_cost_dtype(int metric, const pg_view *like, const double *sampling);
/* The last pass gives distances: Euclidean ones as float64, others as int32. `nearest_out` is NULL,
 * or gets the int32 flat index of the nearest zero. */
int pg_spread_distances(const pg_distance_pass *, const pg_view *out, const pg_view *nearest_out);

#endif
