/* A view: strided elements of a storage. A view holds no handle; its owner does.
 * Nothing here needs the lock, except what allocates. */
#ifndef PG_VIEW_H
#define PG_VIEW_H

#include "engine/dtype.h"
#include "engine/storage.h"

enum { PG_MAX_RANK = 32 };

typedef struct {
    pg_storage *storage;
    int64_t offset; /* of the first element, in bytes, as strides are */
    pg_dtype dtype;
    int itemsize, rank;
    int64_t shape[PG_MAX_RANK], strides[PG_MAX_RANK];
} pg_view;

/* Copies the axes in use; plain assignment would copy them all. */
static inline void pg_view_copy(pg_view *to, const pg_view *from) {
    to->storage = from->storage;
    to->offset = from->offset;
    to->dtype = from->dtype;
    to->itemsize = from->itemsize;
    to->rank = from->rank;
    for (int axis = 0; axis < from->rank; axis++) {
        to->shape[axis] = from->shape[axis];
        to->strides[axis] = from->strides[axis];
    }
}

/* The elements in an array with these extents. */
static inline int64_t pg_shape_size(const int64_t *extents, int count) {
    int64_t size = 1;
    for (int i = 0; i < count; i++)
        size *= extents[i];
    return size;
}

static inline bool pg_same_extents(const int64_t *a, const int64_t *b, int count) {
    for (int i = 0; i < count; i++)
        if (a[i] != b[i])
            return false;
    return true;
}

static inline bool pg_same_shape(const pg_view *a, const pg_view *b) {
    return a->rank == b->rank && pg_same_extents(a->shape, b->shape, a->rank);
}

static inline int64_t pg_view_size(const pg_view *view) {
    return pg_shape_size(view->shape, view->rank);
}

static inline size_t pg_view_bytes(const pg_view *view) {
    return (size_t)(pg_view_size(view) * view->itemsize);
}

/* For alignment, and to compare views of escaped storage. To touch the memory, get the address from
 * pg_gate. */
static inline pg_address pg_view_address(const pg_view *view) {
    return view->storage->address + (pg_address)view->offset;
}

static inline void pg_view_set_dtype(pg_view *view, pg_dtype dtype) {
    view->dtype = dtype;
    view->itemsize = pg_dtypes[dtype].size;
}

/* `order` is 'C' or 'F'. As in NumPy, axes of length one do not count. */
bool pg_view_is_contiguous(const pg_view *, char order);
/* Whether the elements fill the memory from the first one on, in any axis order. */
bool pg_view_is_dense(const pg_view *);
/* Whether each element's address is a multiple of `bytes`, a power of two. */
bool pg_view_is_aligned(const pg_view *, int64_t bytes);
/* Whether the elements are all of the storage, each once. */
static inline bool pg_view_fills_storage(const pg_view *view) {
    return !view->offset && pg_view_bytes(view) == view->storage->size && pg_view_is_dense(view);
}
/* The bytes spanned, relative to the first element: low <= 0 < high. The view is not empty. */
static inline void pg_view_bounds(const pg_view *view, int64_t *low, int64_t *high) {
    int64_t below = 0, above = view->itemsize;
    for (int axis = 0; axis < view->rank; axis++) {
        int64_t reach = (view->shape[axis] - 1) * view->strides[axis];
        below += reach < 0 ? reach : 0;
        above += reach < 0 ? 0 : reach;
    }
    *low = below;
    *high = above;
}

/* Only escaped storage can be a second name for other storage's memory. */
static inline bool pg_may_share_memory(const pg_storage *a, const pg_storage *b) {
    return a == b || (a->escaped && b->escaped);
}
/* The same bytes in the same order, whatever the dtypes. */
bool pg_views_coincide(const pg_view *, const pg_view *);
/* False only if no byte is in both. Exact for the slices that programs usually take. */
bool pg_views_may_overlap(const pg_view *, const pg_view *);

/* Axis orders list the axes from the slowest in memory to the fastest. */
void pg_fixed_order(int rank, char order, int *axes);
/* NumPy's order 'K' for a result of this rank, computed from views that broadcast to it. */
void pg_common_order(const pg_view *const *views, int count, int rank, int *axes);
/* Sets dense strides in an axis order, or in C order for NULL. */
void pg_view_set_strides(pg_view *, const int *axes);

/* Fails for a negative extent, or for more bytes than 64 bits can count. */
int pg_view_check_size(const pg_view *);
/* Gives a view whose dtype, itemsize, rank and shape are set new storage, dense in `axes` order.
 * The caller owns the storage's handle. Large storage is only promised, so pg_gate may yet fail. */
int pg_view_allocate(pg_view *, pg_context *, const int *axes);
/* The same, with a promise whatever the size. */
int pg_view_promise(pg_view *, pg_context *, const int *axes);
/* New storage for `like`'s shape, in order 'C', 'F' or 'K'. PG_OPAQUE keeps `like`'s itemsize. */
int pg_view_allocate_like(pg_view *, const pg_view *like, pg_dtype, char order);

/* Adds an axis along which each element repeats. The rank is below PG_MAX_RANK. */
static inline void pg_view_insert_axis(pg_view *view, int axis, int64_t length) {
    for (int i = view->rank++; i > axis; i--) {
        view->shape[i] = view->shape[i - 1];
        view->strides[i] = view->strides[i - 1];
    }
    view->shape[axis] = length;
    view->strides[axis] = 0;
}
/* `to` is not `from`. */
void pg_view_transpose(pg_view *to, const pg_view *from, const int *axes);
/* Fills in `to`, whose rank and shape are set, as the same elements in C order. Returns false if
 * that takes a copy. */
bool pg_view_reshape(pg_view *to, const pg_view *from);
/* Widens `shape` to what it and the view broadcast to. Returns false if they do not. */
bool pg_broadcast_shape(int *rank, int64_t *shape, const pg_view *);
/* The view's stride along an axis of a result that it broadcasts to. */
static inline int64_t pg_broadcast_stride(const pg_view *view, int rank, int axis) {
    int own = axis - (rank - view->rank);
    return own < 0 || view->shape[own] == 1 ? 0 : view->strides[own];
}

/* "(2, 3)", for messages. */
typedef struct {
    char text[PG_MAX_RANK * 22 + 4];
} pg_shape_text;
pg_shape_text pg_format_shape(int rank, const int64_t *shape);

#endif
