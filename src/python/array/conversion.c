/* Copies on the device: asarray, assignment, astype, copy and fill. */
#include "python/array/array.h"

#include "python/compute/compute.h"

static bool is_list(PyObject *object) { return PyList_Check(object) || PyTuple_Check(object); }

/* The first GPUArray in nested lists and tuples, borrowed, or NULL. Past NumPy's limit on depth, as
 * in a list that holds itself, it gives the list: the caller has to stop looking. */
static PyObject *first_array(PyObject *object, int depth) {
    if (PyFloat_CheckExact(object) || PyLong_CheckExact(object))
        return NULL;
    if (!is_list(object))
        return pg_is_array(object) ? object : NULL;
    PyObject *found = NULL;
    for (Py_ssize_t i = 0; !found && i < PySequence_Fast_GET_SIZE(object); i++)
        found = depth == NPY_MAXDIMS ? object
                                     : first_array(PySequence_Fast_GET_ITEM(object, i), depth + 1);
    return found;
}

static bool is_host_data(PyObject *object) {
    if (is_list(object))
        return !first_array(object, 0);
    return PyArray_CheckExact(object) || PyArray_IsAnyScalar(object);
}

/* A fill on the tape, so the number travels as a kernel argument and not in a copy of its own. */
static pg_array *from_number(PyObject *number, PyArray_Descr *descr, pg_context *context) {
    PyArray_Descr *own = descr ? NULL : PyArray_DescrFromObject(number, NULL);
    PyArray_Descr *native = descr || own ? pg_parse_descr((PyObject *)own, descr) : NULL;
    pg_array *array = native && (context || (context = pg_current_context()))
                          ? pg_array_new(context, native, 0, NULL, NULL)
                          : NULL;
    if (array && pg_assign(array, number) < 0)
        Py_CLEAR(array);
    Py_XDECREF(native);
    Py_XDECREF(own);
    return array;
}

pg_array *pg_plain_view(pg_array *array) {
    pg_array *view = pg_array_alias(array);
    if (view)
        view->is_scalar = array->is_scalar;
    return view;
}

static pg_array *convert(PyObject *, PyArray_Descr *, pg_context *);

/* For lists that hold device arrays, as in array([v, -sin(x)]). */
static pg_array *stack_nested(PyObject *nested, PyArray_Descr *descr, pg_context *context,
                              int depth) {
    if (pg_is_array(nested))
        return (pg_array *)Py_NewRef(nested);
    PyObject *first = first_array(nested, 0);
    if (!first)
        return convert(nested, descr, context);
    if (depth == PG_MAX_RANK || !pg_is_array(first))
        return (pg_array *)PyErr_Format(PyExc_ValueError, "the lists are nested more than %d deep",
                                        PG_MAX_RANK);
    context = context ? context : pg_context_of((pg_array *)first);
    PyObject *pieces = PySequence_List(nested);
    for (Py_ssize_t i = 0; pieces && i < PyList_GET_SIZE(pieces); i++) {
        pg_array *piece = stack_nested(PyList_GET_ITEM(pieces, i), descr, context, depth + 1);
        if (!piece || PyList_SetItem(pieces, i, (PyObject *)piece) < 0)
            Py_CLEAR(pieces);
    }
    pg_array *stacked = pieces ? pg_array_stack(pieces, descr) : NULL;
    Py_XDECREF(pieces);
    if (stacked && !depth && !pg_view_is_contiguous(&stacked->view, 'C'))
        Py_SETREF(stacked, pg_array_astype(stacked, stacked->descr, 'C'));
    return stacked;
}

/* A GPUArray keeps its dtype, and so may a foreign device array. Others take `descr`, if given. */
static pg_array *convert(PyObject *object, PyArray_Descr *descr, pg_context *context) {
    if (Py_IS_TYPE(object, pg_array_type))
        return (pg_array *)Py_NewRef(object);
    if (pg_is_array(object))
        return pg_plain_view((pg_array *)object);
    if (pg_is_number(object))
        return from_number(object, descr, context);
    if (is_host_data(object))
        return pg_array_from_host(object, descr, context);
    if (is_list(object) && !(descr && PyDataType_HASFIELDS(descr)))
        return stack_nested(object, descr, context, 0);
    return (pg_array *)PG_CALL_PYTHON(conversion, from_any, "OOO", object,
                                      descr ? (PyObject *)descr : Py_None,
                                      context ? pg_device_object(context) : Py_None);
}

/* See host_origin in array.h. What counts is the array that owns the host's memory. */
static int note_host_origin(pg_array *upload, PyArrayObject *host) {
    if (!PyArray_ISWRITEABLE(host))
        return 0;
    while (PyArray_BASE(host) && PyArray_Check(PyArray_BASE(host)))
        host = (PyArrayObject *)PyArray_BASE(host);
    return (upload->host_origin = PyWeakref_NewRef((PyObject *)host, NULL)) ? 0 : -1;
}

pg_array *pg_as_array(PyObject *object, pg_context *context) {
    if (pg_is_sure_mask(object)) {
        pg_array *bools = (pg_array *)pg_as_truth(object);
        if (bools)
            bools->readonly = true; /* a write would not reach the mask */
        return bools;
    }
    if (pg_is_array(object))
        return convert(object, NULL, context);
    bool is_numpys = PyArray_Check(object);
    if (is_numpys && !PyArray_CheckExact(object) &&
        pg_status_of(PG_CALL_PYTHON(host_objects, check_subclass, "(O)", object)) < 0)
        return NULL;
    pg_array *array = convert(object, NULL, context);
    if (array && is_numpys && note_host_origin(array, (PyArrayObject *)object) < 0)
        Py_CLEAR(array);
    return array;
}

pg_array *pg_as_values(PyObject *object, const pg_array *target) {
    pg_array *array = convert(object, target->descr, pg_context_of(target));
    if (array && !PyArray_EquivTypes(array->descr, target->descr))
        Py_SETREF(array, pg_array_astype(array, target->descr, 'K'));
    return array;
}

int pg_check_broadcasts_to(const pg_view *view, int rank, const int64_t *shape) {
    bool fits = true;
    for (int axis = 0, other = rank - view->rank; axis < view->rank; axis++, other++)
        fits &= view->shape[axis] == 1 || (other >= 0 && view->shape[axis] == shape[other]);
    if (!fits)
        PyErr_Format(
            PyExc_ValueError, "could not broadcast input array from shape %s into shape %s",
            pg_format_shape(view->rank, view->shape).text, pg_format_shape(rank, shape).text);
    return fits ? 0 : -1;
}

/* Floats may overflow a narrower type, and NaN is no integer. */
static int check_cast(pg_array *target, pg_array *value) {
    pg_dtype from = value->view.dtype, to = target->view.dtype;
    if (from == to || from < PG_FLOAT16 || to == PG_BOOL)
        return 0;
    int checks = pg_watches_float_errors();
    return checks <= 0
               ? checks
               : pg_status_of(PG_CALL_PYTHON(float_errors, check_cast, "OO", value, target));
}

static int assign_array(pg_array *target, pg_array *value) {
    const pg_view *to = &target->view, *from = &value->view;
    if ((to->dtype == PG_OPAQUE || from->dtype == PG_OPAQUE) &&
        !PyArray_EquivTypes(target->descr, value->descr)) {
        PyErr_Format(PyExc_TypeError,
                     "cannot convert dtype %S to %S on the device; assign the "
                     "fields one by one",
                     value->descr, target->descr);
        return -1;
    }
    if (pg_is_complex(from->dtype) && !pg_is_complex(to->dtype) && to->dtype != PG_BOOL) {
        PyObject *category = PG_IMPORT("numpy.exceptions", "ComplexWarning");
        if (!category || PyErr_WarnEx(category,
                                      "Casting complex values to real discards the "
                                      "imaginary part",
                                      1) < 0)
            return -1;
    }
    if (pg_check_broadcasts_to(from, to->rank, to->shape) < 0 || check_cast(target, value) < 0)
        return -1;
    return PG_ALLOCATING(pg_context_of(target), pg_record_copy(from, to));
}

int pg_assign(pg_array *target, PyObject *value) {
    if (pg_array_claim(target) < 0)
        return -1;
    if (pg_is_array(value))
        return assign_array(target, (pg_array *)value);
    pg_dtype dtype = target->view.dtype;
    if (dtype != PG_OPAQUE && PyArray_IsAnyScalar(value)) {
        pg_input input = {.kind = PG_INPUT_SCALAR, .dtype = dtype};
        if (pg_convert_scalar(value, dtype, &input.value) < 0)
            return -1;
        return PG_ALLOCATING(pg_context_of(target),
                             pg_record(PG_OP_COPY, &input, dtype, &target->view));
    }
    if (!is_host_data(value)) {
        pg_array *array = convert(value, target->descr, pg_context_of(target));
        int status = array ? assign_array(target, array) : -1;
        Py_XDECREF(array);
        return status;
    }
    PyArrayObject *host = (PyArrayObject *)PyArray_FromAny(
        value, (PyArray_Descr *)Py_NewRef(target->descr), 0, 0, NPY_ARRAY_FORCECAST, NULL);
    if (!host)
        return -1;
    int status = -1;
    if (PyArray_NDIM(host) == target->view.rank &&
        pg_same_extents((int64_t *)PyArray_DIMS(host), target->view.shape, target->view.rank)) {
        status = pg_array_upload(target, host);
    } else {
        pg_array *uploaded = pg_array_from_host((PyObject *)host, NULL, pg_context_of(target));
        status = uploaded ? assign_array(target, uploaded) : -1;
        Py_XDECREF(uploaded);
    }
    Py_DECREF(host);
    return status;
}

pg_array *pg_array_astype(pg_array *array, PyArray_Descr *descr, char order) {
    pg_array *result = pg_array_new_like(array, descr, order);
    if (result && assign_array(result, array) < 0)
        Py_CLEAR(result);
    if (result && descr == array->descr)
        pg_array_inherit_byte_order(result, array);
    return result;
}

/* The array is usually still pending, and then the copy adds no kernel. */
pg_array *pg_move_to_allocator(pg_array *array, PyObject *allocator) {
    if (!array)
        return NULL;
    const pg_view *view = &array->view;
    pg_array *moved = (pg_array *)PyObject_CallFunction(
        (PyObject *)pg_array_type, "NOOOON", pg_tuple_of(view->shape, view->rank), array->descr,
        allocator, Py_None, Py_None, pg_tuple_of(view->strides, view->rank));
    if (moved && assign_array(moved, array) < 0)
        Py_CLEAR(moved);
    Py_DECREF(array);
    return moved;
}

/* Takes the reference to an array that others may hold, and returns it or a view of it. */
static pg_array *in_byte_order(pg_array *array, PyArray_Descr *foreign) {
    if (!array || (foreign ? array->declared && PyArray_EquivTypes(foreign, array->declared)
                           : !array->byte_order))
        return array;
    if (Py_REFCNT(array) > 1)
        Py_SETREF(array, pg_plain_view(array));
    if (array)
        pg_array_declare(array, foreign);
    return array;
}

static bool has_order(const pg_array *array, char order) {
    return order == 'K' || pg_view_is_contiguous(&array->view, pg_resolve_order(array, order));
}

static pg_array *as_array(PyObject *Py_UNUSED(module), PG_FASTCALL) {
    static const pg_signature signature = {"as_array", 1, 2, {"a", "device"}};
    PyObject *given[2];
    pg_context *context = NULL;
    if (nargs == 1 && !kwnames)
        return pg_as_array(args[0], NULL);
    if (pg_parse(&signature, PG_ARGUMENTS, given) < 0 ||
        (given[1] && !(context = pg_parse_device(given[1]))))
        return NULL;
    return pg_as_array(given[0], context);
}

static pg_array *as_values(PyObject *Py_UNUSED(module), PG_FASTCALL) {
    static const pg_signature signature = {"as_values", 2, 2, {"value", "target"}};
    PyObject *given[2];
    pg_array *target;
    if (pg_parse(&signature, PG_ARGUMENTS, given) < 0 ||
        !(target = pg_expect_array(given[1], "target")))
        return NULL;
    return pg_as_values(given[0], target);
}

static pg_array *refuse_copy(void) {
    PyErr_SetString(PyExc_ValueError, "this array cannot be had without a copy; use copy=None");
    return NULL;
}

static pg_array *asarray(PyObject *Py_UNUSED(module), PG_FASTCALL) {
    static const pg_signature signature = {
        "asarray", 1, 3, {"a", "dtype", "order", "device", "copy", "like"}};
    PyObject *given[6];
    char order = 'K';
    bool copy;
    pg_context *context = NULL;
    PyArray_Descr *descr = NULL, *foreign = NULL;
    if (pg_parse(&signature, PG_ARGUMENTS, given) < 0 ||
        pg_parse_order(given[2], "CFAK", &order) < 0 || pg_parse_flag(given[4], &copy) < 0 ||
        (given[3] && !(context = pg_parse_device(given[3]))) ||
        (given[1] && !(descr = pg_parse_descr_and_order(given[1], NULL, &foreign))))
        return NULL;
    bool must_share = given[4] && !copy;
    pg_array *array = pg_is_sure_mask(given[0]) && !must_share ? pg_as_array(given[0], NULL)
                                                               : convert(given[0], descr, context);
    if (array && context && pg_context_of(array) != context)
        Py_SETREF(array, pg_array_from_host((PyObject *)array, NULL, context));
    if (array) {
        bool is_new = (PyObject *)array != given[0] && !array->base;
        bool differs = (descr && !PyArray_EquivTypes(descr, array->descr)) ||
                       (order != 'A' && !has_order(array, order));
        if (must_share && (is_new || differs))
            Py_SETREF(array, refuse_copy());
        /* A scalar is immutable, so NumPy's array of one is always another object. */
        else if (differs || (copy && (array->readonly || array->host_origin)) ||
                 (!is_new && !must_share && (copy || array->is_scalar)))
            Py_SETREF(array, pg_array_astype(array, descr ? descr : array->descr, order));
    }
    if (descr)
        array = in_byte_order(array, foreign);
    Py_XDECREF(foreign);
    Py_XDECREF(descr);
    return array;
}

/* PyCUDA's methods take a stream. The default stream, where this work runs, is ordered against
 * every other, so checking the argument is all there is to do. */
static int check_stream(const pg_array *array, PyObject *stream) {
    return pg_parse_stream(stream, pg_context_of(array)) ? 0 : -1;
}

static pg_array *astype(pg_array *self, PG_FASTCALL) {
    static const pg_signature signature = {
        "astype", 1, 5, {"dtype", "order", "casting", "subok", "copy", "stream"}};
    PyObject *given[6], *allocator = NULL;
    char order = 'K';
    NPY_CASTING casting = NPY_UNSAFE_CASTING;
    bool copy;
    PyArray_Descr *descr, *foreign;
    if (pg_parse_with_peers(&signature, PG_ARGUMENTS, given, &allocator) < 0)
        return NULL;
    /* PyCUDA has astype(dtype, stream), so what cannot be an order is checked as a stream. */
    if (given[1] && !given[5] && !PyUnicode_Check(given[1])) {
        given[5] = given[1];
        given[1] = NULL;
    }
    if (pg_parse_order(given[1], "CFAK", &order) < 0 ||
        (given[2] && !PyArray_CastingConverter(given[2], &casting)) ||
        pg_parse_flag(given[4] ? given[4] : Py_True, &copy) < 0 ||
        check_stream(self, given[5]) < 0 ||
        !(descr = pg_parse_descr_and_order(given[0], NULL, &foreign)))
        return NULL;
    pg_array *result = NULL;
    if (given[2] && !PyArray_CanCastTypeTo(self->descr, descr, casting))
        PyErr_Format(PyExc_TypeError, "cannot cast from %R to %R according to the rule %R",
                     self->descr, descr, given[2]);
    else if (!copy && PyArray_EquivTypes(descr, self->descr) && has_order(self, order))
        result = (pg_array *)Py_NewRef(self);
    else if ((result = pg_array_astype(self, descr, order)))
        result->is_scalar = self->is_scalar;
    result = in_byte_order(result, foreign);
    Py_XDECREF(foreign);
    Py_DECREF(descr);
    return allocator ? pg_move_to_allocator(result, allocator) : result;
}

static pg_array *copy(pg_array *self, PG_FASTCALL) {
    static const pg_signature signature = {"copy", 0, 1, {"order"}};
    PyObject *given, *allocator = NULL;
    char order = 'C';
    if (pg_parse_with_peers(&signature, PG_ARGUMENTS, &given, &allocator) < 0 ||
        pg_parse_order(given, "CFAK", &order) < 0)
        return NULL;
    pg_array *result = pg_array_astype(self, self->descr, order);
    if (result)
        result->is_scalar = self->is_scalar;
    return allocator ? pg_move_to_allocator(result, allocator) : result;
}

static int fill_with_one(pg_array *self, PyObject *value) {
    if (PyArray_IsAnyScalar(value))
        return pg_assign(self, value);
    pg_array *values = pg_as_values(value, self);
    int status = -1;
    if (values && pg_view_size(&values->view) != 1)
        PyErr_SetString(PyExc_ValueError, "fill() takes one value; assign more with a[...] = ");
    else if (values)
        status = pg_assign(self, (PyObject *)values);
    Py_XDECREF(values);
    return status;
}

static PyObject *fill(pg_array *self, PG_FASTCALL) {
    static const pg_signature signature = {"fill", 1, 2, {"value", "stream"}};
    PyObject *given[2], *unused_allocator = NULL;
    if (pg_parse_with_peers(&signature, PG_ARGUMENTS, given, &unused_allocator) < 0 ||
        check_stream(self, given[1]) < 0 || fill_with_one(self, given[0]) < 0)
        return NULL;
    return Py_NewRef(self);
}

const char pg_astype_doc[] =
    "astype($self, dtype, order='K', casting='unsafe', subok=True, copy=True, *, stream=None)\n"
    "--\n\nThe elements converted to another dtype.";

int pg_conversion_init(PyObject *module) {
    static PyMethodDef methods[] = {
        PG_METHOD("astype", astype, pg_astype_doc),
        PG_METHOD("copy", copy, "copy($self, order='C')\n--\n\nA copy on the same device."),
        PG_METHOD("fill", fill,
                  "fill($self, value, stream=None)\n--\n\nSet every element; returns the array."),
        {0},
    };
    static PyMethodDef functions[] = {
        PG_METHOD("asarray", asarray,
                  "asarray(a, dtype=None, order=None, *, device=None, copy=None, like=None)\n--\n\n"
                  "A device array of anything that NumPy takes; a copy only if it has to be."),
        PG_METHOD("as_values", as_values,
                  "as_values(value, target)\n--\n\nThe value as an array of the target's dtype."),
        PG_METHOD("as_array", as_array,
                  "as_array(a, device=None)\n--\n\nA function's argument as a plain GPUArray. "
                  "`device` is for an upload."),
        {0},
    };
    return pg_array_add_methods(methods) < 0 ? -1 : PyModule_AddFunctions(module, functions);
}
