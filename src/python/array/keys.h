/* Keys, as in a[key].
 *
 * A key is one item or a tuple of them. Integers, slices, None and the ellipsis are the basic
 * items, and give a view. Any other item stands for an array: indices, or a mask of bools. A key is
 * taken in three steps, which find its errors in NumPy's order:
 *
 * 1. Each item gets its kind, and the axis of the array at which it starts.
 * 2. The basic items narrow a view of the array. The axes that arrays index stay whole.
 * 3. Those arrays become indices on the device, for index_arrays.c.
 *
 * Indices on the host are checked at the call, and those on the device by the kernel. */
#ifndef PG_KEYS_H
#define PG_KEYS_H

#include "python/array/index_arrays.h"

typedef enum {
    PG_KEY_NEW_AXIS,
    PG_KEY_ELLIPSIS,
    PG_KEY_SLICE,
    PG_KEY_INTEGER,
    PG_KEY_DEVICE_INDICES,
    PG_KEY_HOST_INDICES,
    PG_KEY_MASK,
    PG_KEY_KIND_COUNT,
    PG_KEY_NOT_BASIC = PG_KEY_KIND_COUNT /* while it is being parsed */
} pg_key_kind;

typedef struct {
    PyObject *object; /* borrowed from the key, or from `owned` */
    PyObject *owned;  /* of an array: what it was converted to, or NULL */
    pg_key_kind kind;
    int axis, width; /* it takes `width` axes of the array, from `axis` on */
    int view_axis;   /* of an array: where those axes start in the narrowed view */
} pg_key_item;

/* An item for each axis of the array, one for each that the result gains, and the ellipsis. */
enum { PG_MAX_KEY_ITEMS = 2 * PG_MAX_RANK + 1 };

typedef struct {
    uint8_t counts[PG_KEY_KIND_COUNT]; /* of the items of each kind */
    int count, array_count;
    int untaken_axes; /* those that the ellipsis stands for, or else that follow the last item */
    int place;        /* see pg_index_arrays */
    bool gives_view;  /* step 3 is not needed */
    bool wraps;       /* see pg_indexing */
    pg_key_item *arrays[PG_MAX_KEY_ITEMS]; /* the items that are not basic */
    pg_key_item items[PG_MAX_KEY_ITEMS];
} pg_key;

/* Only for reading may scalars on the device be fetched, to give a view as integers do. */
typedef enum { PG_KEY_TO_READ, PG_KEY_TO_WRITE, PG_KEY_IF_BASIC } pg_key_use;

/* Steps 1 and 2, on the view of an alias, since an item's __index__ may reshape the `array` itself.
 * Returns 1, -1, or for PG_KEY_IF_BASIC 0 if an item is not basic. Always release the key. */
int pg_key_apply(pg_key *, const pg_array *array, PyObject *given, pg_view *, pg_key_use);
/* Step 3. What it finds is borrowed from the key. A mask makes it wait for the device. */
int pg_key_find_arrays(pg_index_arrays *found, pg_key *, const pg_array *view);

static inline void pg_key_release(pg_key *key) {
    for (int i = 0; i < key->array_count; i++)
        Py_XDECREF(key->arrays[i]->owned);
}

/* Most keys are plain: ordinary integers within range, and forward slices of such integers,
 * in an array of numbers. They can neither fail nor run Python, and so need none of the steps.
 * Returns false, with no exception, for any other key. */
bool pg_key_apply_if_plain(pg_view *to, const pg_view *from, PyObject *key);

/* It may be on the host. */
static inline const int64_t *pg_shape_of_mask(PyObject *mask) {
    return pg_is_array(mask) ? ((pg_array *)mask)->view.shape
                             : (int64_t *)PyArray_DIMS((PyArrayObject *)mask);
}

#endif
