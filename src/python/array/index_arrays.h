/* Getting and setting through index arrays. engine/primitives/offsets.h turns them into byte
 * offsets, and scatter.h beside it stores through those. */
#ifndef PG_INDEX_ARRAYS_H
#define PG_INDEX_ARRAYS_H

#include "python/array/array.h"

/* The index arrays of a key, borrowed. They go with the view that the rest of the key gives, in
 * which their axes stay whole. */
typedef struct {
    int count, axes[PG_MAX_RANK];
    const pg_array *arrays[PG_MAX_RANK];
    int place; /* how many of the other axes come before theirs in the result */
    bool has_ellipsis;
    bool wraps; /* see pg_indexing */
} pg_index_arrays;

/* The subclass on whose arrays index arrays wrap around, or NULL. Of several values that are
 * assigned to one element of such an array, any may win. */
extern PyTypeObject *pg_wrapping_type;

static inline bool pg_wraps_indices(const pg_array *array) {
    return !Py_IS_TYPE(array, pg_array_type) && pg_wrapping_type &&
           PyType_IsSubtype(Py_TYPE(array), pg_wrapping_type);
}

/* For each element of the result, its byte offset from the view's first, or NOWHERE for a bad
 * index. */
pg_array *pg_index_arrays_locate(const pg_array *view, const pg_index_arrays *);
pg_array *pg_index_arrays_get(const pg_array *view, const pg_index_arrays *);
/* If indices may repeat, extra work makes the last value win. Claim the view's array first. */
int pg_index_arrays_set(pg_array *view, const pg_index_arrays *, PyObject *value, bool may_repeat);

/* Appends an axis to the view that a key gives. */
static inline int pg_add_axis(pg_view *view, int64_t extent, int64_t stride) {
    if (view->rank == PG_MAX_RANK) {
        PyErr_Format(PyExc_IndexError, "the result would have more than %d axes", PG_MAX_RANK);
        return -1;
    }
    view->shape[view->rank] = extent;
    view->strides[view->rank++] = stride;
    return 0;
}

#endif
