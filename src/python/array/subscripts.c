/* a[key] and a[key] = value: what each kind of key gives, and how it is written to. */
#include "python/array/keys.h"

/* One name or a list of names, or in a record the number of a field. */
static bool names_fields(const pg_array *self, PyObject *key) {
    if (self->view.dtype != PG_OPAQUE || !PyDataType_HASFIELDS(self->descr))
        return false;
    if ((PyLong_Check(key) && !PyBool_Check(key)) || PyArray_IsScalar(key, Integer))
        return self->is_scalar;
    if (!PyList_Check(key))
        return PyUnicode_Check(key);
    for (Py_ssize_t i = 0; i < PyList_GET_SIZE(key); i++)
        if (!PyUnicode_Check(PyList_GET_ITEM(key, i)))
            return false;
    return PyList_GET_SIZE(key) > 0;
}

static bool gives_element(const pg_key *key, const pg_array *view) {
    return !view->view.rank && !key->counts[PG_KEY_ELLIPSIS];
}

/* Takes the reference to the view. A record is a view, as in NumPy, and a number is a copy. So is
 * what NumPy would make of a number by giving it axes. */
static pg_array *from_basic_view(const pg_array *self, pg_array *view, bool is_element) {
    if (PyDataType_HASFIELDS(self->descr))
        view->is_scalar = is_element;
    else if (is_element)
        Py_SETREF(view, pg_element_from(view, &view->view));
    else if (self->is_scalar)
        Py_SETREF(view, pg_array_astype(view, view->descr, 'C'));
    return view;
}

static pg_array *get_selection(const pg_array *view, pg_key *key) {
    pg_index_arrays found;
    return pg_key_find_arrays(&found, key, view) < 0 ? NULL : pg_index_arrays_get(view, &found);
}

static inline pg_array *get_items(pg_array *self, PyObject *given) {
    pg_key key;
    pg_array *result = pg_array_alias(self);
    if (!result)
        return NULL;
    if (pg_key_apply(&key, self, given, &result->view, PG_KEY_TO_READ) < 0)
        Py_CLEAR(result);
    else if (key.gives_view)
        result = from_basic_view(self, result, gives_element(&key, result));
    else
        Py_SETREF(result, get_selection(result, &key));
    pg_key_release(&key);
    return result;
}

static pg_array *take_along_first_axis(pg_array *self, const pg_array *indices) {
    pg_index_arrays found = {.count = 1, .arrays = {indices}, .wraps = pg_wraps_indices(self)};
    pg_array *view = pg_array_alias(self); /* whose shape no other thread can assign meanwhile */
    pg_array *result = view ? pg_index_arrays_get(view, &found) : NULL;
    Py_XDECREF(view);
    return result;
}

/* A key that is one array on the device is common, and usually needs no parsing. */
static PyObject *get_by_array(pg_array *self, pg_array *key) {
    const pg_view *view = &self->view;
    if (pg_is_sure_mask((PyObject *)key))
        return pg_select_by_mask(self, key);
    /* As in a[a > 0]. The elements are copied in one pass, with no indices. */
    if (key->view.dtype == PG_BOOL && view->rank && view->dtype != PG_OPAQUE &&
        pg_same_shape(&key->view, view))
        return PG_CALL_PYTHON(counting, compress_flat, "OO", self, key);
    if (pg_is_integer(key->view.dtype) && !key->mask && key->view.rank && view->rank &&
        view->shape[0])
        return (PyObject *)take_along_first_axis(self, key);
    return (PyObject *)get_items(self, (PyObject *)key);
}

PyObject *pg_array_subscript(pg_array *self, PyObject *key) {
    pg_view part;
    if (pg_key_apply_if_plain(&part, &self->view, key))
        return (PyObject *)(part.rank ? pg_array_view(self, &part) : pg_element_from(self, &part));
    if (names_fields(self, key))
        return PG_CALL_PYTHON(structs, fields, "OO", self, key);
    return pg_is_array(key) ? get_by_array(self, (pg_array *)key)
                            : (PyObject *)get_items(self, key);
}

PyObject *pg_array_item(pg_array *self, Py_ssize_t index) {
    PyObject *key = PyLong_FromSsize_t(index), *item = key ? pg_array_subscript(self, key) : NULL;
    Py_XDECREF(key);
    return item;
}

int pg_array_basic_view(pg_array *self, PyObject *given, pg_array **view) {
    pg_view part;
    if (pg_key_apply_if_plain(&part, &self->view, given) && part.rank)
        return (*view = pg_array_view(self, &part)) ? 1 : -1;
    pg_key key; /* which will own nothing */
    int status = (*view = pg_array_alias(self))
                     ? pg_key_apply(&key, self, given, &(*view)->view, PG_KEY_IF_BASIC)
                     : -1;
    if (status > 0)
        (*view)->is_scalar = gives_element(&key, *view) && self->view.dtype != PG_OPAQUE;
    else
        Py_CLEAR(*view);
    return status;
}

/* Returns 1 if the key's one array is a mask, and it could assign with no wait; else 0, or -1. */
static int assign_through_mask(pg_array *view, const pg_key *key, pg_array *values) {
    if (key->array_count > 1 || !key->counts[PG_KEY_MASK] || view->view.dtype == PG_OPAQUE)
        return 0;
    const pg_key_item *mask = key->arrays[0];
    if (!pg_same_extents(pg_shape_of_mask(mask->object), view->view.shape + mask->view_axis,
                         mask->width))
        return 0;
    PyObject *done = PG_CALL_PYTHON(keys, assign_through_mask, "OOiO", view, mask->object,
                                    mask->view_axis, values);
    int status = done ? done == Py_True : -1;
    Py_XDECREF(done);
    return status;
}

/* NumPy has this rule for a mask that is the whole key. */
static int check_values_for_mask(const pg_array *values, const pg_key *key, PyObject *given) {
    bool is_array = pg_is_array(given) || PyArray_Check(given);
    if (values->view.rank <= 1 || !is_array || !key->counts[PG_KEY_MASK] || key->untaken_axes)
        return 0;
    PyErr_Format(PyExc_TypeError, "values for a mask over every axis have 0 or 1 axes, not %d",
                 values->view.rank);
    return -1;
}

static int assign_selection(pg_array *view, pg_key *key, PyObject *value, bool may_repeat) {
    pg_index_arrays found;
    if (pg_key_find_arrays(&found, key, view) < 0)
        return -1;
    /* Masks name no element twice. */
    bool only_masks = key->counts[PG_KEY_MASK] == key->array_count;
    return pg_index_arrays_set(view, &found, value, may_repeat && !only_masks);
}

static int assign_through_arrays(pg_array *view, pg_key *key, PyObject *given, PyObject *value,
                                 bool may_repeat) {
    if (key->counts[PG_KEY_DEVICE_INDICES] == key->array_count)
        return assign_selection(view, key, value, may_repeat);
    /* A bad value is found before a bad index on the host, and before any wait for a mask. */
    pg_array *values = pg_as_values(value, view);
    int status = !values || check_values_for_mask(values, key, given) < 0
                     ? -1
                     : assign_through_mask(view, key, values);
    if (status == 0)
        status = assign_selection(view, key, (PyObject *)values, may_repeat);
    Py_XDECREF(values);
    return status < 0 ? -1 : 0;
}

static int set_items(pg_array *self, PyObject *given, PyObject *value, bool may_repeat) {
    pg_key key;
    pg_array *view = pg_array_alias(self);
    if (!view)
        return -1;
    int status = -1;
    if (pg_key_apply(&key, self, given, &view->view, PG_KEY_TO_WRITE) > 0)
        status = key.gives_view ? pg_assign(view, value)
                                : assign_through_arrays(view, &key, given, value, may_repeat);
    pg_key_release(&key);
    Py_DECREF(view);
    return status;
}

int pg_array_assign_subscript(pg_array *self, PyObject *key, PyObject *value) {
    if (!value) {
        PyErr_SetString(PyExc_ValueError, "cannot delete array elements");
        return -1;
    }
    if (pg_array_claim(self) < 0)
        return -1;
    pg_view part;
    if (pg_key_apply_if_plain(&part, &self->view, key)) {
        pg_array *view = pg_array_view(self, &part);
        int status = view ? pg_assign(view, value) : -1;
        Py_XDECREF(view);
        return status;
    }
    if (names_fields(self, key))
        return pg_status_of(PG_CALL_PYTHON(structs, assign_fields, "OOO", self, key, value));
    return set_items(self, key, value, true);
}

static PyObject *assign_distinct(PyObject *Py_UNUSED(module), PG_FASTCALL) {
    static const pg_signature signature = {"assign_distinct", 3, 3, {"a", "key", "value"}};
    PyObject *given[3];
    pg_array *array;
    if (pg_parse(&signature, PG_ARGUMENTS, given) < 0 ||
        !(array = pg_expect_array(given[0], "a")) || pg_array_claim(array) < 0 ||
        set_items(array, given[1], given[2], false) < 0)
        return NULL;
    Py_RETURN_NONE;
}

static PyObject *locate(PyObject *Py_UNUSED(module), PG_FASTCALL) {
    static const pg_signature signature = {"locate", 2, 2, {"a", "key"}};
    PyObject *given[2], *result = NULL;
    pg_array *array, *view;
    if (pg_parse(&signature, PG_ARGUMENTS, given) < 0 ||
        !(array = pg_expect_array(given[0], "a")) || !(view = pg_array_alias(array)))
        return NULL;
    pg_key key;
    pg_index_arrays found;
    if (pg_key_apply(&key, array, given[1], &view->view, PG_KEY_TO_WRITE) > 0 &&
        pg_key_find_arrays(&found, &key, view) == 0)
        result = found.count ? Py_BuildValue("ON", view, pg_index_arrays_locate(view, &found))
                             : PyTuple_Pack(2, view, Py_None);
    pg_key_release(&key);
    Py_DECREF(view);
    return result;
}

int pg_subscripts_init(PyObject *module) {
    static PyMethodDef functions[] = {
        PG_METHOD("assign_distinct", assign_distinct,
                  "assign_distinct(a, key, value)\n--\n\na[key] = value, for index arrays that "
                  "name no element twice."),
        PG_METHOD("locate", locate,
                  "locate(a, key)\n--\n\nA view of a, and the byte offsets of a[key] from its "
                  "first element. They are None if a[key] is that view."),
        {0},
    };
    return PyModule_AddFunctions(module, functions);
}
