/* Index arrays as byte offsets. The offsets are computed on the tape, so they fuse with the work
 * that makes the indices and with the gather or scatter that uses them, and are seldom stored.
 *
 * For a view of shape (5, 6, 7), the key [:, i, j] with i and j of shape (2, 3) has
 *
 *   count 2, axes {1, 2}   the axes that the arrays index
 *   place 1                how many of the other axes come before the arrays' in the result
 *   trailing 0             and how many after
 *   layout (5, 2, 3)       the result's shape, with the view's strides on the other axes
 *
 * Each offset is the layout's own, plus i * strides[1] + j * strides[2]. */
#ifndef PG_OFFSETS_H
#define PG_OFFSETS_H

#include "engine/engine.h"

/* The views are borrowed. */
typedef struct {
    const pg_view *view;
    int count, axes[PG_MAX_RANK]; /* in rising order */
    const pg_view *arrays[PG_MAX_RANK];
    int place;
    bool wraps; /* an index out of range goes around its axis, and is no fault */
    /* pg_lay_out_offsets sets these. */
    int trailing;
    pg_view layout;
} pg_indexing;

/* Fails if the arrays do not broadcast together, or give too many axes. Needs no lock. */
int pg_lay_out_offsets(pg_indexing *);
/* `offsets` is int64, of the layout's shape. A bad index gives PG_NOWHERE, and reports a fault. */
int pg_record_offsets(const pg_indexing *, const pg_view *offsets);
/* Launches only that report, for indices into one axis, of which there is at least one. Negative
 * ones are bad unless they count `from_end`. */
int pg_check_indices(const pg_view *indices, int64_t extent, bool from_end);

/* `to` is `from`, which broadcasts with the index arrays, lined up with their axes in the result.
 */
void pg_align_with_layout(pg_view *to, const pg_view *from, const pg_indexing *);

/* Makes a view whose shape and strides are set into one for pg_index_input, with no memory behind
 * it: each element is `start`, plus its position along each axis times that stride. */
static inline void pg_view_make_index(pg_view *view, int64_t start) {
    view->storage = NULL;
    view->offset = start;
    pg_view_set_dtype(view, PG_INT64);
}

#endif
