/* Keys of integers, slices, None, the ellipsis and integer arrays on the device. pygpu._numpy.keys
 * rewrites other keys, such as masks and lists, in these terms. */
#include "python/array/index_arrays.h"

typedef enum { FAILED = -1, OTHER, VIEW, ELEMENT, SELECTION } index_result;

static bool is_index_array(PyObject *item) {
    return pg_is_array(item) && pg_is_integer(((pg_array *)item)->view.dtype) &&
           !((pg_array *)item)->mask;
}

static bool is_integer(PyObject *item) {
    if (PyLong_Check(item))
        return !PyBool_Check(item);
    return PyIndex_Check(item) && !PySequence_Check(item) && !PyArray_IsScalar(item, Bool);
}

static int apply_slice(pg_view *to, const pg_view *from, int axis, PyObject *slice) {
    Py_ssize_t start, stop, step;
    if (PySlice_Unpack(slice, &start, &stop, &step) < 0)
        return -1;
    Py_ssize_t length = PySlice_AdjustIndices(from->shape[axis], &start, &stop, step);
    to->offset += length ? start * from->strides[axis] : 0;
    return pg_add_axis(to, length, from->strides[axis] * (length > 1 ? step : 1));
}

static int apply_integer(pg_view *to, const pg_view *from, int axis, PyObject *integer) {
    Py_ssize_t index = PyNumber_AsSsize_t(integer, PyExc_IndexError), extent = from->shape[axis];
    if (index == -1 && PyErr_Occurred())
        return -1;
    if (index < -extent || index >= extent) {
        PyErr_Format(PyExc_IndexError, "index %zd is out of bounds for axis %d with size %zd",
                     index, axis, extent);
        return -1;
    }
    to->offset += (index < 0 ? index + extent : index) * from->strides[axis];
    return 0;
}

static int apply_array(pg_view *to, const pg_view *from, int axis, PyObject *item,
                       pg_index_arrays *found) {
    const pg_array *array = (pg_array *)item;
    if (!from->shape[axis] && pg_view_size(&array->view)) {
        PyErr_Format(PyExc_IndexError, "every index is out of bounds for axis %d with size 0",
                     axis);
        return -1;
    }
    found->axes[found->count] = to->rank;
    found->arrays[found->count++] = array;
    return pg_add_axis(to, from->shape[axis], from->strides[axis]);
}

/* Narrows an alias's view, since an __index__ may reshape the array itself. */
static index_result apply_key(pg_view *to, PyObject *key, pg_index_arrays *found) {
    if (PySlice_Check(key) && to->rank) { /* the commonest key, which changes one axis in place */
        int rank = to->rank;
        to->rank = 0;
        int status = apply_slice(to, to, 0, key);
        to->rank = rank;
        return status < 0 ? FAILED : VIEW;
    }
    pg_view whole;
    pg_view_copy(&whole, to);
    const pg_view *from = &whole;
    bool several = PyTuple_Check(key);
    PyObject **items = several ? PySequence_Fast_ITEMS(key) : &key;
    Py_ssize_t count = several ? PyTuple_GET_SIZE(key) : 1, consumed = 0, ellipses = 0;
    for (Py_ssize_t i = 0; i < count; i++)
        if (items[i] == Py_Ellipsis)
            ellipses++;
        else if (PySlice_Check(items[i]) || is_integer(items[i]) || is_index_array(items[i]))
            consumed++;
        else if (items[i] != Py_None)
            return OTHER;
    if (ellipses > 1)
        PyErr_SetString(PyExc_IndexError, "an index can only have a single ellipsis ('...')");
    else if (consumed > from->rank)
        PyErr_Format(PyExc_IndexError,
                     "too many indices for array: array is %d-dimensional, but %zd were indexed",
                     from->rank, consumed);
    if (ellipses > 1 || consumed > from->rank)
        return FAILED;

    int axis = 0, status = 0;
    Py_ssize_t last_picked = -1;
    to->rank = found->count = 0;
    found->has_ellipsis = ellipses;
    for (Py_ssize_t i = 0; status == 0 && i < count + !ellipses; i++) {
        PyObject *item = i < count ? items[i] : Py_Ellipsis;
        if (item == Py_Ellipsis) {
            for (Py_ssize_t left = from->rank - consumed; status == 0 && left; left--, axis++)
                status = pg_add_axis(to, from->shape[axis], from->strides[axis]);
        } else if (item == Py_None) {
            status = pg_add_axis(to, 1, 0);
        } else if (PySlice_Check(item)) {
            PG_ASSUME(axis < from->rank);
            status = apply_slice(to, from, axis++, item);
        } else {
            PG_ASSUME(axis < from->rank);
            /* NumPy's rule: the arrays' axes go first unless all arrays and integers are adjacent.
             */
            found->place = last_picked < 0 ? to->rank : last_picked == i - 1 ? found->place : 0;
            last_picked = i;
            status = is_index_array(item) ? apply_array(to, from, axis++, item, found)
                                          : apply_integer(to, from, axis++, item);
        }
    }
    return status < 0 ? FAILED : found->count ? SELECTION : to->rank || ellipses ? VIEW : ELEMENT;
}

/* a[a.argmax()] needs no wait. But where NumPy's integer scalars give a view, the values of ours
 * have to come to the host. */
static bool gives_view(const pg_view *view, const pg_index_arrays *found) {
    for (int i = 0; i < found->count; i++)
        if (!found->arrays[i]->is_scalar)
            return false;
    return view->rank > found->count || found->has_ellipsis || view->dtype == PG_OPAQUE;
}

/* Takes the reference to the view. A record is a view, as in NumPy, and a number is a copy. So is
 * what NumPy would make of a number by giving it axes. */
static pg_array *from_basic_view(const pg_array *self, pg_array *view, index_result kind) {
    if (PyDataType_HASFIELDS(self->descr))
        view->is_scalar = kind == ELEMENT;
    else if (kind == ELEMENT)
        Py_SETREF(view, pg_element_from(view));
    else if (self->is_scalar)
        Py_SETREF(view, pg_array_astype(view, view->descr, 'C'));
    return view;
}

/* A record takes the number of a field, as it does its name. */
static bool numbers_field(const pg_array *self, PyObject *key) {
    return self->is_scalar && PyDataType_HASFIELDS(self->descr) && is_integer(key);
}

PyObject *pg_array_subscript(pg_array *self, PyObject *key) {
    pg_index_arrays found;
    pg_array *view = pg_array_alias(self);
    index_result kind = !view                      ? FAILED
                        : numbers_field(self, key) ? OTHER
                                                   : apply_key(&view->view, key, &found);
    if (kind == VIEW || kind == ELEMENT)
        return (PyObject *)from_basic_view(self, view, kind);
    PyObject *result = NULL;
    if (kind == SELECTION && !gives_view(&view->view, &found))
        result = (PyObject *)pg_index_arrays_get(view, &found);
    else if (kind != FAILED)
        result = pg_get_items(self, key);
    Py_XDECREF(view);
    return result;
}

PyObject *pg_array_item(pg_array *self, Py_ssize_t index) {
    PyObject *key = PyLong_FromSsize_t(index), *item = key ? pg_array_subscript(self, key) : NULL;
    Py_XDECREF(key);
    return item;
}

int pg_array_assign_subscript(pg_array *self, PyObject *key, PyObject *value) {
    if (!value) {
        PyErr_SetString(PyExc_ValueError, "cannot delete array elements");
        return -1;
    }
    pg_array *view = pg_array_claim(self) < 0 ? NULL : pg_array_alias(self);
    pg_index_arrays found;
    index_result kind = !view                      ? FAILED
                        : numbers_field(self, key) ? OTHER
                                                   : apply_key(&view->view, key, &found);
    int status = -1;
    if (kind == SELECTION) {
        status = pg_index_arrays_set(view, &found, value, true);
    } else if (kind == OTHER) {
        status = pg_status_of(
            PG_CALL_PYTHON(keys, set_items, "ONO", self, pg_key_with_truths(key), value));
    } else if (kind != FAILED) {
        status = pg_assign(view, value);
    }
    Py_XDECREF(view);
    return status;
}

int pg_array_basic_view(pg_array *self, PyObject *key, pg_array **view) {
    pg_index_arrays found;
    index_result kind =
        (*view = pg_array_alias(self)) ? apply_key(&(*view)->view, key, &found) : FAILED;
    if (kind == VIEW || kind == ELEMENT) {
        (*view)->is_scalar = kind == ELEMENT && self->view.dtype != PG_OPAQUE;
        return 1;
    }
    Py_CLEAR(*view);
    return kind == FAILED ? -1 : 0;
}

/* The view that a key with index arrays on the device gives. */
static pg_array *parse_selection(PyObject *object, PyObject *key, pg_index_arrays *found) {
    pg_array *array = pg_expect_array(object, "a"), *view = array ? pg_array_alias(array) : NULL;
    index_result kind = view ? apply_key(&view->view, key, found) : FAILED;
    if (kind != SELECTION && kind != FAILED)
        PyErr_SetString(PyExc_IndexError, "the key must have integer arrays on the device");
    if (kind != SELECTION)
        Py_CLEAR(view);
    return view;
}

static PyObject *locate(PyObject *Py_UNUSED(module), PG_FASTCALL) {
    static const pg_signature signature = {"locate", 2, 2, {"a", "key"}};
    PyObject *given[2];
    pg_array *view;
    pg_index_arrays found;
    if (pg_parse(&signature, PG_ARGUMENTS, given) < 0 ||
        !(view = parse_selection(given[0], given[1], &found)))
        return NULL;
    return Py_BuildValue("NN", view, pg_index_arrays_locate(view, &found));
}

static PyObject *assign_distinct(PyObject *Py_UNUSED(module), PG_FASTCALL) {
    static const pg_signature signature = {"assign_distinct", 3, 3, {"a", "key", "value"}};
    PyObject *given[3];
    pg_array *view;
    pg_index_arrays found;
    if (pg_parse(&signature, PG_ARGUMENTS, given) < 0 ||
        !(view = parse_selection(given[0], given[1], &found)))
        return NULL;
    int status = pg_array_claim(view) < 0 ? -1 : pg_index_arrays_set(view, &found, given[2], false);
    Py_DECREF(view);
    return status < 0 ? NULL : Py_NewRef(Py_None);
}

int pg_keys_init(PyObject *module) {
    static PyMethodDef functions[] = {
        PG_METHOD("locate", locate,
                  "locate(a, key)\n--\n\nA view of a, and the byte offsets of a[key] from its "
                  "first element."),
        PG_METHOD("assign_distinct", assign_distinct,
                  "assign_distinct(a, key, value)\n--\n\na[key] = value, for index arrays that "
                  "name no element twice."),
        {0},
    };
    return PyModule_AddFunctions(module, functions);
}
