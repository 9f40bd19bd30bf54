/* Assignment to some of a view's elements, through index arrays or a mask.
 *
 * Terms, beside those of offsets.h
 *   position  A place in the index arrays, counted in C order once they are broadcast together.
 *   table     For each element of the indexed axes, one more than the last position that names it.
 *             If the elements far outnumber the positions it is hashed, and holds only those named.
 *
 * Algorithm
 *   In NumPy the last value for an element wins, while threads store in any order. If no element is
 *   named twice, or all its values are the same, a plain scatter on the tape does. Otherwise one
 *   launch fills the table (repeats.h): for a[[2, 0, 2]] = [x, y, z] it is [2, 0, 3]. Then
 *
 *   - each position looks itself up, and stores nowhere unless it is the last, as x does here; or,
 *   - if the indices are many and cover much of the view, each element fetches its own value. That
 *     is one access at random where looking up and storing are two.
 *
 * A call that fails has not changed the view, and may be made again. */
#ifndef PG_SCATTER_H
#define PG_SCATTER_H

#include "engine/primitives/offsets.h"

/* view[arrays] = values, which have the view's dtype and broadcast to the layout. The view is not
 * opaque. Without `may_repeat`, the caller vouches that no element is named twice. */
int pg_scatter(const pg_indexing *, const pg_input *values, bool may_repeat);
/* As pg_record_offsets, but PG_NOWHERE where a later value would overwrite this one. For a caller
 * that stores the values itself. */
int pg_record_scatter_offsets(const pg_indexing *, const pg_input *values, bool may_repeat,
                              const pg_view *offsets);

/* Stores the values where the mask is true. Both broadcast to the target. */
int pg_assign_where(const pg_view *target, const pg_view *mask, const pg_view *values);

#endif
