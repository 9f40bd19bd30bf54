#include "python/array/keys.h"

/* Arrays of any library have __index__ too, but are not taken for integers. */
static bool is_integer(PyObject *item) {
    if (PyLong_Check(item))
        return !PyBool_Check(item);
    return PyIndex_Check(item) && !PyArray_IsScalar(item, Bool) &&
           !(PySequence_Check(item) && Py_TYPE(item)->tp_as_sequence->sq_length);
}

static pg_key_kind basic_kind(PyObject *item) {
    return item == Py_None       ? PG_KEY_NEW_AXIS
           : item == Py_Ellipsis ? PG_KEY_ELLIPSIS
           : PySlice_Check(item) ? PG_KEY_SLICE
           : is_integer(item)    ? PG_KEY_INTEGER
                                 : PG_KEY_NOT_BASIC;
}

/* Takes the reference. */
static int replace_object(pg_key_item *item, PyObject *object) {
    Py_XSETREF(item->owned, object);
    return (item->object = object) ? 0 : -1;
}

/* Makes an array of an item that is not basic, and sets its kind and width. */
static int convert_item(pg_key_item *item) {
    if (!pg_is_array(item->object) && !PyArray_Check(item->object) &&
        replace_object(item, PG_CALL_PYTHON(keys, as_index, "(O)", item->object)) < 0)
        return -1;
    if (pg_mask_kind_of(item->object) && replace_object(item, pg_as_truth(item->object)) < 0)
        return -1;
    pg_array *array = pg_is_array(item->object) ? (pg_array *)item->object : NULL;
    PyArrayObject *host = (PyArrayObject *)item->object;
    PyArray_Descr *descr = array ? array->descr : PyArray_DESCR(host);
    if (PyDataType_ISBOOL(descr)) {
        item->kind = PG_KEY_MASK;
        item->width = array ? array->view.rank : PyArray_NDIM(host);
        /* A view of our own keeps that many axes, whatever is assigned to the mask's shape. */
        return replace_object(item, array ? (PyObject *)pg_array_alias(array)
                                          : PyArray_View(host, NULL, &PyArray_Type));
    }
    if (PyDataType_ISINTEGER(descr)) {
        item->kind = array ? PG_KEY_DEVICE_INDICES : PG_KEY_HOST_INDICES;
        item->width = 1;
        return 0;
    }
    PyErr_Format(
        PyExc_IndexError,
        "only integers, slices (`:`), ellipsis (`...`), numpy.newaxis (`None`) and integer "
        "or boolean arrays are valid indices, not values of dtype %S",
        descr);
    return -1;
}

static int refuse_mask(const pg_key_item *mask, int rank, const int64_t *shape) {
    PyErr_Format(PyExc_IndexError,
                 "boolean index of shape %s did not match indexed array of shape %s from axis %d",
                 pg_format_shape(mask->width, pg_shape_of_mask(mask->object)).text,
                 pg_format_shape(rank, shape).text, mask->axis);
    return -1;
}

/* As in NumPy, an empty axis of a mask fits any extent. */
static int check_mask(const pg_key_item *mask, const pg_view *view) {
    const int64_t *extents = pg_shape_of_mask(mask->object);
    for (int i = 0; i < mask->width; i++)
        if (extents[i] && extents[i] != view->shape[mask->axis + i])
            return refuse_mask(mask, view->rank, view->shape);
    return 0;
}

/* The position on an axis that an integer names, counted from the start, or -1. */
static inline Py_ssize_t parse_position(PyObject *integer, int axis, Py_ssize_t extent) {
    int overflow;
    Py_ssize_t index = PyLong_AsLongAndOverflow(integer, &overflow);
    if (index == -1 && PyErr_Occurred())
        return -1;
    if (!overflow && index >= -extent && index < extent)
        return index < 0 ? index + extent : index;
    if (overflow)
        PyErr_Format(PyExc_IndexError, "the index for axis %d does not fit in 64 bits", axis);
    else
        PyErr_Format(PyExc_IndexError, "index %zd is out of bounds for axis %d with size %zd",
                     index, axis, extent);
    return -1;
}

/* Takes the reference to the largest or the smallest index, or NULL. */
static int check_extreme(PyObject *index, int axis, Py_ssize_t extent) {
    int status = index && parse_position(index, axis, extent) >= 0 ? 0 : -1;
    Py_XDECREF(index);
    return status;
}

static pg_array *upload_indices(PyObject *indices, int axis, Py_ssize_t extent,
                                pg_context *context) {
    PyArrayObject *host = (PyArrayObject *)PyArray_FROM_OF(indices, NPY_ARRAY_ENSUREARRAY);
    if (!host)
        return NULL;
    bool fit = !PyArray_SIZE(host) ||
               (check_extreme(PyArray_Max(host, NPY_RAVEL_AXIS, NULL), axis, extent) == 0 &&
                check_extreme(PyArray_Min(host, NPY_RAVEL_AXIS, NULL), axis, extent) == 0);
    pg_array *uploaded = fit ? pg_array_from_host((PyObject *)host, NULL, context) : NULL;
    Py_DECREF(host);
    return uploaded;
}

/* A tuple of the indices where a mask is true, one array for each of its axes. It waits for the
 * device, to learn their number. */
static PyObject *indices_of_mask(PyObject *given, pg_context *context) {
    pg_array *mask = pg_is_array(given) && pg_context_of((pg_array *)given) == context
                         ? (pg_array *)Py_NewRef(given)
                         : pg_array_from_host(given, NULL, context);
    if (mask && !mask->view.rank)
        Py_SETREF(mask, pg_array_reshape(mask, 1, (int64_t[]){1}));
    PyObject *indices = mask ? PG_CALL_PYTHON(counting, nonzero, "(O)", mask) : NULL;
    Py_XDECREF(mask);
    return indices;
}

static int refuse_key(const pg_key *key, int rank) {
    if (key->counts[PG_KEY_ELLIPSIS] > 1)
        PyErr_SetString(PyExc_IndexError, "an index can only have a single ellipsis ('...')");
    else
        PyErr_Format(PyExc_IndexError,
                     "too many indices for array: array is %d-dimensional, but %d were indexed",
                     rank, rank - key->untaken_axes);
    return -1;
}

/* Step 1. Returns as pg_key_apply does. */
static int parse_items(pg_key *key, PyObject *given, const pg_view *view, bool only_basic) {
    bool several = PyTuple_Check(given);
    PyObject **objects = several ? PySequence_Fast_ITEMS(given) : &given;
    Py_ssize_t count = several ? PyTuple_GET_SIZE(given) : 1;
    memset(key, 0, offsetof(pg_key, arrays));
    if (count > PG_MAX_KEY_ITEMS) {
        PyErr_Format(PyExc_IndexError, "too many indices for array: the key has %zd items", count);
        return -1;
    }
    key->count = (int)count;
    int taken = 0;
    for (int i = 0; i < count; i++) {
        pg_key_item *item = &key->items[i];
        item->object = objects[i];
        item->kind = basic_kind(item->object);
        item->width = item->kind == PG_KEY_SLICE || item->kind == PG_KEY_INTEGER;
        if (item->kind == PG_KEY_NOT_BASIC) {
            if (only_basic)
                return 0;
            item->owned = NULL;
            key->arrays[key->array_count++] = item;
            if (convert_item(item) < 0)
                return -1;
        }
        key->counts[item->kind]++;
        item->axis = taken;
        taken += item->width;
    }
    key->untaken_axes = view->rank - taken;
    if (key->untaken_axes < 0 || key->counts[PG_KEY_ELLIPSIS] > 1)
        return refuse_key(key, view->rank);
    for (int i = key->count - 1;
         key->counts[PG_KEY_ELLIPSIS] && key->items[i].kind != PG_KEY_ELLIPSIS; i--)
        key->items[i].axis += key->untaken_axes;
    for (int i = 0; i < key->array_count; i++)
        if (key->arrays[i]->kind == PG_KEY_MASK && check_mask(key->arrays[i], view) < 0)
            return -1;
    return 1;
}

static inline int keep_axes(pg_view *to, const pg_view *from, int first, int count) {
    for (int axis = first; axis < first + count; axis++)
        if (pg_add_axis(to, from->shape[axis], from->strides[axis]) < 0)
            return -1;
    return 0;
}

static inline int add_sliced_axis(pg_view *to, const pg_view *from, int axis, Py_ssize_t start,
                                  Py_ssize_t step, Py_ssize_t length) {
    to->offset += length ? start * from->strides[axis] : 0;
    return pg_add_axis(to, length, from->strides[axis] * (length > 1 ? step : 1));
}

static inline int apply_slice(pg_view *to, const pg_view *from, int axis, PyObject *slice) {
    Py_ssize_t start, stop, step;
    if (PySlice_Unpack(slice, &start, &stop, &step) < 0)
        return -1;
    Py_ssize_t length = PySlice_AdjustIndices(from->shape[axis], &start, &stop, step);
    return add_sliced_axis(to, from, axis, start, step, length);
}

static int apply_integer(pg_view *to, const pg_view *from, int axis, PyObject *integer) {
    Py_ssize_t position = parse_position(integer, axis, from->shape[axis]);
    if (position < 0)
        return -1;
    to->offset += position * from->strides[axis];
    return 0;
}

/* Step 2. */
static int narrow_view(pg_view *to, pg_key *key) {
    pg_view from;
    pg_view_copy(&from, to);
    to->rank = 0;
    int status = 0, last_picker = -1;
    for (int i = 0; status == 0 && i < key->count; i++) {
        pg_key_item *item = &key->items[i];
        if (item->kind == PG_KEY_NEW_AXIS) {
            status = pg_add_axis(to, 1, 0);
        } else if (item->kind == PG_KEY_ELLIPSIS) {
            status = keep_axes(to, &from, item->axis, key->untaken_axes);
        } else if (item->kind == PG_KEY_SLICE) {
            status = apply_slice(to, &from, item->axis, item->object);
        } else {
            /* Arrays and integers pick elements. In the result, the arrays' axes stand where those
             * items did if they are all adjacent, and otherwise first. */
            key->place = last_picker < 0 ? to->rank : last_picker == i - 1 ? key->place : 0;
            last_picker = i;
            item->view_axis = to->rank;
            if (item->kind == PG_KEY_INTEGER)
                status = apply_integer(to, &from, item->axis, item->object);
            else if (item->width)
                status = keep_axes(to, &from, item->axis, item->width);
            else /* a 0-d mask indexes a new axis */
                status = pg_add_axis(to, 1, 0);
        }
    }
    if (status < 0 || key->counts[PG_KEY_ELLIPSIS])
        return status;
    return keep_axes(to, &from, from.rank - key->untaken_axes, key->untaken_axes);
}

/* A scalar on the device is an index array, so that a[a.argmax()] needs no wait. But where NumPy's
 * integer scalars give a view, as in matrix[a.argmax()], the values have to come to the host. */
static void take_scalars_as_integers(pg_key *key, const pg_view *view) {
    for (int i = 0; i < key->array_count; i++) {
        const pg_key_item *item = key->arrays[i];
        if (item->kind != PG_KEY_DEVICE_INDICES || !((pg_array *)item->object)->is_scalar)
            return;
    }
    bool gives_number = key->array_count + key->counts[PG_KEY_INTEGER] == key->count &&
                        !key->untaken_axes && view->dtype != PG_OPAQUE;
    if (gives_number)
        return;
    for (int i = 0; i < key->array_count; i++)
        key->arrays[i]->kind = PG_KEY_INTEGER;
    key->gives_view = true;
}

int pg_key_apply(pg_key *key, const pg_array *array, PyObject *given, pg_view *view,
                 pg_key_use use) {
    int status = parse_items(key, given, view, use == PG_KEY_IF_BASIC);
    if (status <= 0)
        return status;
    key->gives_view = !key->array_count;
    key->wraps = key->array_count && pg_wraps_indices(array);
    if (key->array_count && use == PG_KEY_TO_READ)
        take_scalars_as_integers(key, view);
    return narrow_view(view, key) < 0 ? -1 : 1;
}

static void add_index_array(pg_index_arrays *found, PyObject *indices, int view_axis) {
    found->axes[found->count] = view_axis;
    found->arrays[found->count++] = (pg_array *)indices;
}

static int add_index_arrays(pg_index_arrays *found, pg_key_item *item, const pg_array *view) {
    if (item->kind == PG_KEY_MASK) {
        if (replace_object(item, indices_of_mask(item->object, pg_context_of(view))) < 0)
            return -1;
        for (int i = 0; i < PyTuple_GET_SIZE(item->object); i++)
            add_index_array(found, PyTuple_GET_ITEM(item->object, i), item->view_axis + i);
        return 0;
    }
    int64_t extent = view->view.shape[item->view_axis];
    if (item->kind == PG_KEY_HOST_INDICES) {
        pg_context *context = pg_context_of(view);
        pg_array *uploaded = found->wraps
                                 ? pg_array_from_host(item->object, NULL, context)
                                 : upload_indices(item->object, item->axis, extent, context);
        if (replace_object(item, (PyObject *)uploaded) < 0)
            return -1;
    }
    if (!extent && pg_view_size(&((pg_array *)item->object)->view)) {
        PyErr_Format(PyExc_IndexError, "every index is out of bounds for axis %d with size 0",
                     item->axis);
        return -1;
    }
    add_index_array(found, item->object, item->view_axis);
    return 0;
}

int pg_key_find_arrays(pg_index_arrays *found, pg_key *key, const pg_array *view) {
    found->count = 0;
    found->place = key->place;
    found->wraps = key->wraps;
    found->has_ellipsis = key->counts[PG_KEY_ELLIPSIS];
    for (int i = 0; i < key->array_count; i++)
        if (add_index_arrays(found, key->arrays[i], view) < 0)
            return -1;
    return 0;
}

/* Plain keys */

/* False unless it is an int that fits, or an int64 such as a loop over a NumPy array gives. */
static inline bool parse_plain_integer(PyObject *object, Py_ssize_t *value) {
    int overflow;
    if (PyLong_CheckExact(object)) {
        *value = PyLong_AsLongAndOverflow(object, &overflow);
        return !overflow;
    }
    if (!pg_is_scalar_of(object, PG_INT64))
        return false;
    *value = PyArrayScalar_VAL(object, Int64);
    return true;
}

/* Leaves *end as it is for None. */
static inline bool parse_plain_end(PyObject *object, Py_ssize_t extent, Py_ssize_t *end) {
    if (object == Py_None)
        return true;
    if (!parse_plain_integer(object, end))
        return false;
    *end += *end < 0 ? extent : 0;
    *end = *end < 0 ? 0 : *end < extent ? *end : extent;
    return true;
}

static inline bool apply_plain_slice(pg_view *to, const pg_view *from, int axis,
                                     const PySliceObject *slice) {
    Py_ssize_t extent = from->shape[axis], start = 0, stop = extent, step = 1;
    if (!parse_plain_end(slice->start, extent, &start) ||
        !parse_plain_end(slice->stop, extent, &stop) ||
        (slice->step != Py_None && (!parse_plain_integer(slice->step, &step) || step < 1)))
        return false;
    Py_ssize_t length = stop <= start ? 0
                        : step == 1   ? stop - start
                                      : (stop - start - 1) / step + 1;
    return add_sliced_axis(to, from, axis, start, step, length) == 0;
}

bool pg_key_apply_if_plain(pg_view *to, const pg_view *from, PyObject *key) {
    bool several = PyTuple_CheckExact(key);
    PyObject *const *items = several ? ((PyTupleObject *)key)->ob_item : &key;
    Py_ssize_t count = several ? PyTuple_GET_SIZE(key) : 1, index;
    if (!count || count > from->rank || from->dtype == PG_OPAQUE)
        return false;
    to->storage = from->storage;
    to->offset = from->offset;
    to->dtype = from->dtype;
    to->itemsize = from->itemsize;
    to->rank = 0;
    for (int axis = 0; axis < count; axis++) {
        int64_t extent = from->shape[axis];
        if (parse_plain_integer(items[axis], &index) && index >= -extent && index < extent)
            to->offset += (index < 0 ? index + extent : index) * from->strides[axis];
        else if (!PySlice_Check(items[axis]) ||
                 !apply_plain_slice(to, from, axis, (PySliceObject *)items[axis]))
            return false;
    }
    return keep_axes(to, from, (int)count, from->rank - (int)count) == 0;
}

static pg_array *checked_indices(PyObject *Py_UNUSED(module), PG_FASTCALL) {
    static const pg_signature signature = {"checked_indices", 3, 3, {"indices", "a", "axis"}};
    PyObject *given[3];
    pg_array *array;
    int axis;
    if (pg_parse(&signature, PG_ARGUMENTS, given) < 0 ||
        !(array = pg_expect_array(given[1], "a")) ||
        pg_parse_axis(given[2], array->view.rank, &axis) < 0)
        return NULL;
    return pg_is_array(given[0])
               ? (pg_array *)Py_NewRef(given[0])
               : upload_indices(given[0], axis, array->view.shape[axis], pg_context_of(array));
}

static PyObject *parse_flat_index(PyObject *Py_UNUSED(module), PG_FASTCALL) {
    static const pg_signature signature = {"parse_flat_index", 2, 2, {"index", "size"}};
    PyObject *given[2], *result = NULL;
    int64_t size;
    if (pg_parse(&signature, PG_ARGUMENTS, given) < 0 || (size = PyLong_AsSsize_t(given[1])) < 0)
        return NULL;
    if (is_integer(given[0])) {
        Py_ssize_t position = parse_position(given[0], 0, size);
        return position < 0 ? NULL : PyLong_FromSsize_t(position);
    }
    pg_key_item item = {.object = given[0]};
    if (convert_item(&item) < 0)
        goto done;
    if (item.kind == PG_KEY_MASK && (item.width != 1 || pg_shape_of_mask(item.object)[0] != size))
        refuse_mask(&item, 1, &size);
    else if (pg_is_array(item.object))
        result = (PyObject *)pg_as_array(item.object, NULL);
    else
        result = Py_NewRef(item.object);
done:
    Py_XDECREF(item.owned);
    return result;
}

int pg_keys_init(PyObject *module) {
    static PyMethodDef functions[] = {
        PG_METHOD("checked_indices", checked_indices,
                  "checked_indices(indices, a, axis)\n--\n\nAn array of integers on a device. One "
                  "from the host is checked against that axis, and uploaded."),
        PG_METHOD("parse_flat_index", parse_flat_index,
                  "parse_flat_index(index, size)\n--\n\nAn int counted from the start, an array of "
                  "integers, or a mask of exactly that size."),
        {0},
    };
    return PyModule_AddFunctions(module, functions);
}
