/* Other views of the same elements: reshape, transpose, view, real and imag. */
#include "python/array/array.h"

static pg_array *reversed_axes(pg_array *self) {
    int axes[PG_MAX_RANK];
    pg_fixed_order(self->view.rank, 'F', axes);
    pg_array *result = pg_array_alias(self);
    if (result)
        pg_view_transpose(&result->view, &self->view, axes);
    return result;
}

/* A scalar never changes, so its views are scalars too, or copies if they have axes. Takes the
 * reference to `view`. */
static pg_array *shielding_scalar(const pg_array *self, pg_array *view) {
    if (view && self->is_scalar && view->view.rank)
        Py_SETREF(view, pg_array_astype(view, view->descr, 'C'));
    else if (view && self->is_scalar)
        view->is_scalar = true;
    return view;
}

static void set_shape_of(pg_view *view, int rank, const int64_t *shape) {
    view->rank = rank;
    memcpy(view->shape, shape, (size_t)rank * sizeof *shape);
}

pg_array *pg_array_reshape(pg_array *self, int rank, const int64_t *shape) {
    pg_array *result = pg_array_alias(self);
    if (!result)
        return NULL;
    set_shape_of(&result->view, rank, shape);
    if (pg_view_reshape(&result->view, &self->view))
        return result;
    Py_SETREF(result, pg_array_astype(self, self->descr, 'C'));
    if (result) {
        set_shape_of(&result->view, rank, shape);
        pg_view_set_strides(&result->view, NULL);
    }
    return result;
}

/* Parses a shape for the array's elements, in which one extent may be left to work out. */
static int parse_new_shape(const pg_array *self, PyObject *object, pg_view *wanted) {
    if (pg_parse_shape(object, &wanted->rank, wanted->shape) < 0)
        return -1;
    int64_t size = pg_view_size(&self->view), *unknown = NULL;
    for (int axis = 0; axis < wanted->rank && !unknown; axis++)
        if (wanted->shape[axis] < 0)
            *(unknown = &wanted->shape[axis]) = 1;
    wanted->itemsize = self->view.itemsize;
    if (pg_view_check_size(wanted) == 0) {
        int64_t known = pg_view_size(wanted);
        if (unknown && known)
            *unknown = size / known;
        if ((known || !unknown) && pg_view_size(wanted) == size)
            return 0;
    }
    PyErr_Format(PyExc_ValueError, "cannot reshape array of size %lld into shape %R",
                 (long long)size, object);
    return -1;
}

/* Fortran order is C order with the axes reversed before and after. */
static pg_array *reshape_in_order(pg_array *self, const pg_view *wanted, char order) {
    if (pg_resolve_order(self, order) != 'F')
        return pg_array_reshape(self, wanted->rank, wanted->shape);
    int64_t backwards[PG_MAX_RANK];
    for (int axis = 0; axis < wanted->rank; axis++)
        backwards[axis] = wanted->shape[wanted->rank - 1 - axis];
    pg_array *result = reversed_axes(self);
    if (result)
        Py_SETREF(result, pg_array_reshape(result, wanted->rank, backwards));
    if (result)
        Py_SETREF(result, reversed_axes(result));
    return result;
}

/* Integers given one by one or as a single sequence. */
static PyObject *gather_positionals(PyObject *const *args, Py_ssize_t count) {
    if (count == 1)
        return Py_NewRef(args[0]);
    PyObject *tuple = PyTuple_New(count);
    for (Py_ssize_t i = 0; tuple && i < count; i++)
        PyTuple_SET_ITEM(tuple, i, Py_NewRef(args[i]));
    return tuple;
}

static pg_array *reshape(pg_array *self, PG_FASTCALL) {
    static const pg_signature signature = {"reshape", 0, 0, {"order", "copy"}};
    PyObject *given[2], *shape;
    char order = 'C';
    bool copy;
    if (!nargs)
        return (pg_array *)PyErr_Format(PyExc_TypeError, "reshape() needs the new shape");
    if (pg_parse(&signature, args + nargs, 0, kwnames, given) < 0 ||
        pg_parse_order(given[0], "CFA", &order) < 0 || pg_parse_flag(given[1], &copy) < 0 ||
        !(shape = gather_positionals(args, nargs)))
        return NULL;
    pg_view wanted;
    pg_array *result =
        parse_new_shape(self, shape, &wanted) < 0 ? NULL : reshape_in_order(self, &wanted, order);
    Py_DECREF(shape);
    if (result && given[1] && copy == (result->view.storage == self->view.storage))
        Py_SETREF(result, copy ? pg_array_astype(result, result->descr, 'K')
                               : (pg_array *)PyErr_Format(PyExc_ValueError,
                                                          "these strides cannot be reshaped "
                                                          "without a copy; drop copy=False"));
    return shielding_scalar(self, result);
}

static pg_array *flattened(pg_array *self, PG_FASTCALL, bool always_copy) {
    const pg_signature signature = {always_copy ? "flatten" : "ravel", 0, 1, {"order"}};
    PyObject *given;
    char order = 'C';
    if (pg_parse(&signature, PG_ARGUMENTS, &given) < 0 || pg_parse_order(given, "CFAK", &order) < 0)
        return NULL;
    const pg_view *view = &self->view;
    int axes[PG_MAX_RANK];
    pg_axis_order(self, order, axes);
    pg_array *result = pg_array_alias(self);
    if (!result)
        return NULL;
    pg_view_transpose(&result->view, view, axes);
    if (always_copy || !pg_view_is_contiguous(&result->view, 'C'))
        Py_SETREF(result, pg_array_astype(result, self->descr, 'C'));
    if (result) {
        set_shape_of(&result->view, 1, (int64_t[]){pg_view_size(view)});
        pg_view_set_strides(&result->view, NULL);
    }
    return result;
}

static pg_array *ravel(pg_array *self, PG_FASTCALL) {
    return shielding_scalar(self, flattened(self, PG_ARGUMENTS, false));
}

static pg_array *flatten(pg_array *self, PG_FASTCALL) {
    return flattened(self, PG_ARGUMENTS, true);
}

static int parse_permutation(PyObject *object, int rank, int *axes) {
    PyObject *items = PyIndex_Check(object) && !PySequence_Check(object) ? PyTuple_Pack(1, object)
                                                                         : PySequence_Tuple(object);
    int status = items ? 0 : -1;
    if (items && PyTuple_GET_SIZE(items) != rank) {
        PyErr_Format(PyExc_ValueError, "axes %R don't match an array of %d axes", object, rank);
        status = -1;
    }
    uint32_t seen = 0;
    for (int i = 0; status == 0 && i < rank; i++)
        status = (axes[i] = pg_parse_another_axis(items, i, rank, &seen)) < 0 ? -1 : 0;
    Py_XDECREF(items);
    return status;
}

static pg_array *transpose(pg_array *self, PG_FASTCALL) {
    static const pg_signature signature = {"transpose", 0, 1, {"axes"}};
    PyObject *given;
    if (pg_parse(&signature, args + nargs - (nargs > 0), nargs > 0, kwnames, &given) < 0)
        return NULL;
    if (!given && nargs <= 1)
        return shielding_scalar(self, reversed_axes(self));
    PyObject *order = nargs > 1 ? gather_positionals(args, nargs) : Py_NewRef(given);
    int axes[PG_MAX_RANK];
    pg_array *result = NULL;
    if (order && parse_permutation(order, self->view.rank, axes) == 0 &&
        (result = pg_array_alias(self)))
        pg_view_transpose(&result->view, &self->view, axes);
    Py_XDECREF(order);
    return shielding_scalar(self, result);
}

static pg_array *squeeze(pg_array *self, PG_FASTCALL) {
    static const pg_signature signature = {"squeeze", 0, 1, {"axis"}};
    PyObject *given;
    uint32_t axes;
    pg_array *result;
    if (pg_parse(&signature, PG_ARGUMENTS, &given) < 0 ||
        pg_parse_axes(given, self->view.rank + pg_is_axis_of_0d(&self->view, given), &axes) < 0 ||
        !(result = pg_array_alias(self)))
        return NULL;
    pg_view *view = &result->view;
    view->rank = 0;
    for (int axis = 0; axis < self->view.rank; axis++) {
        int64_t extent = self->view.shape[axis];
        if (axes >> axis & 1 && extent == 1)
            continue;
        if (axes >> axis & 1 && given) {
            Py_DECREF(result);
            return (pg_array *)PyErr_Format(PyExc_ValueError,
                                            "cannot squeeze out axis %d, whose size is %lld", axis,
                                            (long long)extent);
        }
        view->shape[view->rank] = extent;
        view->strides[view->rank++] = self->view.strides[axis];
    }
    return shielding_scalar(self, result);
}

static int reinterpret(pg_array *array, PyArray_Descr *descr) {
    pg_view *view = &array->view;
    if (descr->elsize != view->itemsize) {
        int last = view->rank - 1;
        if (last < 0 || view->shape[last] * view->itemsize % descr->elsize ||
            (view->shape[last] > 1 && pg_view_size(view) &&
             view->strides[last] != view->itemsize)) {
            PyErr_Format(PyExc_ValueError,
                         "to view dtype %S as %S, the last axis must be contiguous and hold a "
                         "whole number of the new elements",
                         array->descr, descr);
            return -1;
        }
        view->shape[last] = view->shape[last] * view->itemsize / descr->elsize;
        view->strides[last] = descr->elsize;
    }
    pg_array_set_descr(array, descr);
    return 0;
}

static pg_array *view_as(pg_array *self, PG_FASTCALL) {
    static const pg_signature signature = {"view", 0, 2, {"dtype", "type"}};
    PyObject *given[2];
    if (pg_parse(&signature, PG_ARGUMENTS, given) < 0)
        return NULL;
    if (given[1] && given[1] != (PyObject *)pg_array_type)
        return (pg_array *)PyErr_Format(PyExc_ValueError, "a view is a GPUArray, not %R", given[1]);
    if (!given[0] || given[0] == (PyObject *)pg_array_type) /* as in a.view(xp.ndarray) */
        return shielding_scalar(self, pg_array_alias(self));
    PyArray_Descr *foreign, *native = pg_parse_descr_and_order(given[0], NULL, &foreign);
    if (!native)
        return NULL;
    pg_array *result;
    if (foreign || self->byte_order)
        result =
            (pg_array *)PG_CALL_PYTHON(byte_order, view, "OO", self, foreign ? foreign : native);
    else if ((result = pg_array_alias(self)) && reinterpret(result, native) < 0)
        Py_CLEAR(result);
    Py_XDECREF(foreign);
    Py_DECREF(native);
    return shielding_scalar(self, result);
}

/* The closure is NULL for the real part. */
static PyObject *get_part(PyObject *object, void *imaginary) {
    pg_array *self = (pg_array *)object, *part;
    if (pg_is_complex(self->view.dtype)) {
        if ((part = pg_array_alias(self))) {
            pg_array_set_descr(part, pg_descrs[pg_real_dtype(self->view.dtype)]);
            part->view.offset += imaginary ? part->view.itemsize : 0;
            part->is_scalar = self->is_scalar;
        }
    } else if (!imaginary) {
        return Py_NewRef(self);
    } else if ((part = pg_array_new_like(self, self->descr, 'K'))) {
        if (pg_assign(part, Py_False) < 0)
            Py_CLEAR(part);
        else
            part->readonly = true;
    }
    return (PyObject *)part;
}

static int refuse_deletion(PyObject *value) {
    if (!value)
        PyErr_SetString(PyExc_AttributeError, "an array's attributes cannot be deleted");
    return value ? 0 : -1;
}

static int set_part(PyObject *object, PyObject *value, void *imaginary) {
    pg_array *self = (pg_array *)object;
    if (refuse_deletion(value) < 0 || pg_array_claim(self) < 0)
        return -1;
    if (imaginary && !pg_is_complex(self->view.dtype)) {
        PyErr_Format(PyExc_TypeError, "an array of dtype %S has no imaginary part to set",
                     self->descr);
        return -1;
    }
    PyObject *part = get_part(object, imaginary);
    int status = part ? pg_assign((pg_array *)part, value) : -1;
    Py_XDECREF(part);
    return status;
}

static PyObject *get_transposed(PyObject *self, void *Py_UNUSED(closure)) {
    return (PyObject *)shielding_scalar((pg_array *)self, reversed_axes((pg_array *)self));
}

static PyObject *get_shape(PyObject *self, void *Py_UNUSED(closure)) {
    return pg_tuple_of(((pg_array *)self)->view.shape, ((pg_array *)self)->view.rank);
}

static int set_shape(PyObject *object, PyObject *value, void *Py_UNUSED(closure)) {
    pg_array *self = (pg_array *)object;
    pg_view wanted;
    if (refuse_deletion(value) < 0 || parse_new_shape(self, value, &wanted) < 0)
        return -1;
    if (!pg_view_reshape(&wanted, &self->view)) {
        PyErr_SetString(PyExc_AttributeError, "these strides cannot take that shape in place; use "
                                              "reshape(), which copies");
        return -1;
    }
    /* Another thread may be recording this view, without the GIL. */
    pg_lock(pg_context_of(self));
    pg_view_copy(&self->view, &wanted);
    pg_unlock(pg_context_of(self));
    self->is_scalar = false;
    return 0;
}

static pg_array *strided(PyObject *Py_UNUSED(module), PG_FASTCALL) {
    static const pg_signature signature = {
        "strided", 3, 5, {"a", "shape", "strides", "offset", "dtype"}};
    PyObject *given[5];
    pg_array *source, *result;
    PyArray_Descr *descr;
    if (pg_parse(&signature, PG_ARGUMENTS, given) < 0 ||
        !(source = pg_expect_array(given[0], "a")) ||
        !(descr = pg_parse_descr(given[4], source->descr)))
        return NULL;
    if ((result = pg_array_alias(source)))
        pg_array_set_descr(result, descr);
    Py_DECREF(descr);
    if (!result)
        return NULL;
    pg_view *view = &result->view;
    if (pg_parse_shape(given[1], &view->rank, view->shape) < 0 ||
        pg_parse_strides(given[2], view) < 0 || (pg_view_check_size(view) < 0 && pg_raise()))
        goto fail;
    view->offset += given[3] ? PyArray_PyIntAsIntp(given[3]) : 0;
    if (PyErr_Occurred())
        goto fail;
    if (pg_lies_in_storage(view))
        return result;
    PyErr_Format(PyExc_ValueError, "shape %R with strides %R does not fit the array's memory",
                 given[1], given[2]);
fail:
    Py_DECREF(result);
    return NULL;
}

int pg_shapes_init(PyObject *module) {
    static PyMethodDef methods[] = {
        PG_METHOD("reshape", reshape,
                  "reshape($self, *shape, order='C', copy=None)\n--\n\n"
                  "The same elements in another shape; a view where the strides allow."),
        PG_METHOD("ravel", ravel,
                  "ravel($self, order='C')\n--\n\nOne contiguous axis; a view where possible."),
        PG_METHOD("flatten", flatten, "flatten($self, order='C')\n--\n\nA copy with one axis."),
        PG_METHOD("transpose", transpose,
                  "transpose($self, *axes)\n--\n\nA view with the axes permuted or reversed."),
        PG_METHOD("squeeze", squeeze,
                  "squeeze($self, axis=None)\n--\n\nA view without axes of length one."),
        PG_METHOD("view", view_as,
                  "view($self, dtype=None, type=None)\n--\n\nThe same bytes as another dtype."),
        {0},
    };
    static PyGetSetDef properties[] = {
        {"shape", get_shape, set_shape, "The length of each axis.", NULL},
        {"T", get_transposed, NULL, "A view with the axes reversed.", NULL},
        {"real", get_part, set_part, "A writable view of the real parts.", NULL},
        {"imag", get_part, set_part, "A writable view of the imaginary parts.", "imaginary"},
        {0},
    };
    static PyMethodDef functions[] = {
        PG_METHOD("strided", strided,
                  "strided(a, shape, strides, offset=0, dtype=None)\n--\n\n"
                  "Any view of a's memory, `offset` bytes from its first element."),
        {0},
    };
    if (pg_array_add_methods(methods) < 0 || pg_array_add_properties(properties) < 0)
        return -1;
    return PyModule_AddFunctions(module, functions);
}
