/* Parsing arguments: vectorcall signatures, shapes, axes and orders. */
#include "python/driver/driver.h"

static bool is_named(PyObject *keyword, const char *name) {
    return PyUnicode_CompareWithASCIIString(keyword, name) == 0;
}

static bool is_opencl_keyword(PyObject *keyword) {
    return is_named(keyword, "queue") || is_named(keyword, "wait_for");
}

static bool is_cuda_keyword(PyObject *keyword) {
    return is_named(keyword, "stream") || is_named(keyword, "allocator");
}

/* `by_keyword` has a value for each of `kwnames`. */
static inline int parse(const pg_signature *signature, PG_FASTCALL, PyObject *const *by_keyword,
                        bool skips_peers_keywords, PyObject **values) {
    const char *function = signature->function;
    if (nargs > signature->positional) {
        PyErr_Format(PyExc_TypeError, "%s() takes at most %d positional arguments (%zd given)",
                     function, signature->positional, nargs);
        return -1;
    }
    int count = 0;
    for (; signature->names[count]; count++)
        values[count] = count < nargs ? args[count] : NULL;
    for (Py_ssize_t k = 0; kwnames && k < PyTuple_GET_SIZE(kwnames); k++) {
        PyObject *name = PyTuple_GET_ITEM(kwnames, k);
        if (skips_peers_keywords && (is_opencl_keyword(name) || is_cuda_keyword(name)))
            continue;
        int i = 0;
        while (i < count && !is_named(name, signature->names[i]))
            i++;
        if (i == count || values[i]) {
            PyErr_Format(PyExc_TypeError, "%s() got %s argument %R", function,
                         i == count ? "an unexpected keyword" : "multiple values for", name);
            return -1;
        }
        values[i] = by_keyword[k];
    }
    for (int i = 0; i < count; i++)
        if (i >= signature->required) {
            values[i] = values[i] == Py_None ? NULL : values[i];
        } else if (!values[i]) {
            PyErr_Format(PyExc_TypeError, "%s() is missing the argument '%s'", function,
                         signature->names[i]);
            return -1;
        }
    return 0;
}

int pg_parse(const pg_signature *signature, PG_FASTCALL, PyObject **values) {
    return parse(signature, PG_ARGUMENTS, args + nargs, false, values);
}

static bool has_stream_parameter(const pg_signature *signature) {
    for (const char *const *name = signature->names; *name; name++)
        if (strcmp(*name, "stream") == 0)
            return true;
    return false;
}

/* A method that lists `stream` in its signature already takes all that PyCUDA's does. */
static bool is_peers_call(const pg_signature *signature, PG_FASTCALL) {
    for (Py_ssize_t i = 0; i < nargs && i < 2; i++) /* a queue comes first or second */
        if (pg_is_stream(args[i]))
            return true;
    for (Py_ssize_t k = 0; kwnames && k < PyTuple_GET_SIZE(kwnames); k++) {
        PyObject *name = PyTuple_GET_ITEM(kwnames, k);
        if (is_opencl_keyword(name) || (is_cuda_keyword(name) && !has_stream_parameter(signature)))
            return true;
    }
    return false;
}

/* It comes by name, or after the stream, as in any(stream, allocator). */
static PyObject *find_allocator(Py_ssize_t position, PG_FASTCALL) {
    while (position < nargs && !PyCallable_Check(args[position]))
        position++;
    return pg_argument((int)position, "allocator", PG_ARGUMENTS);
}

/* Sets nothing for pygpu's own pool, which driver.mem_alloc stands for. */
static int parse_allocator(PyObject *given, PyObject **allocator) {
    if (!given || given == Py_None || given == (PyObject *)pg_allocation_type)
        return 0;
    if (!PyCallable_Check(given)) {
        PyErr_Format(PyExc_TypeError, "allocator must be a function like mem_alloc, not %R", given);
        return -1;
    }
    if (allocator)
        *allocator = given;
    return 0;
}

static int parse_peers_call(const pg_signature *signature, PG_FASTCALL, PyObject **values,
                            PyObject **allocator) {
    PyObject *own[PG_MAX_PARAMETERS + 1]; /* room for one too many, which parse() refuses */
    Py_ssize_t own_count = 0;
    for (Py_ssize_t i = 0; i < nargs && own_count <= signature->positional; i++)
        if (!pg_is_stream(args[i]))
            own[own_count++] = args[i];
        else if (allocator)
            break;
    if (pg_check_stream(pg_argument((int)nargs, "stream", PG_ARGUMENTS)) < 0 ||
        parse_allocator(find_allocator(own_count, PG_ARGUMENTS), allocator) < 0)
        return -1;
    return parse(signature, own, own_count, kwnames, args + nargs, true, values);
}

int pg_parse_with_peers(const pg_signature *signature, PG_FASTCALL, PyObject **values,
                        PyObject **allocator) {
    return is_peers_call(signature, PG_ARGUMENTS)
               ? parse_peers_call(signature, PG_ARGUMENTS, values, allocator)
               : pg_parse(signature, PG_ARGUMENTS, values);
}

int pg_parse_shape(PyObject *object, int *rank, int64_t *shape) {
    npy_intp extents[NPY_MAXDIMS];
    int count = PyArray_IntpFromSequence(object, extents, NPY_MAXDIMS);
    if (count > PG_MAX_RANK)
        PyErr_Format(PyExc_ValueError, "an array has at most %d axes, not %d", PG_MAX_RANK, count);
    if (count < 0 || count > PG_MAX_RANK)
        return -1;
    for (*rank = 0; *rank < count; ++*rank)
        shape[*rank] = extents[*rank];
    return 0;
}

int pg_parse_strides(PyObject *object, pg_view *view) {
    int count;
    if (pg_parse_shape(object, &count, view->strides) < 0)
        return -1;
    __int128 span = view->itemsize;
    for (int axis = 0; count == view->rank && axis < count && span <= INT64_MAX; axis++) {
        __int128 reach = ((__int128)view->shape[axis] - 1) * view->strides[axis];
        span += view->shape[axis] < 2 ? 0 : reach < 0 ? -reach : reach;
    }
    if (count == view->rank && span <= INT64_MAX)
        return 0;
    PyErr_Format(PyExc_ValueError, "strides %R %s shape %s", object,
                 count == view->rank ? "span over 2**63 bytes in" : "do not match",
                 pg_format_shape(view->rank, view->shape).text);
    return -1;
}

int pg_check_axis(int64_t given, int rank, int *axis) {
    if (given >= -rank && given < rank) {
        *axis = (int)(given < 0 ? given + rank : given);
        return 0;
    }
    PyObject *type = PG_IMPORT("numpy.exceptions", "AxisError");
    PyObject *error = type ? PyObject_CallFunction(type, "Li", (long long)given, rank) : NULL;
    if (error)
        PyErr_SetObject((PyObject *)Py_TYPE(error), error);
    Py_XDECREF(error);
    return -1;
}

int pg_parse_axis(PyObject *object, int rank, int *axis) {
    int given = PyArray_PyIntAsInt(object);
    return given == -1 && PyErr_Occurred() ? -1 : pg_check_axis(given, rank, axis);
}

int pg_parse_another_axis(PyObject *tuple, Py_ssize_t i, int rank, uint32_t *axes) {
    int axis;
    if (pg_parse_axis(PyTuple_GET_ITEM(tuple, i), rank, &axis) < 0)
        return -1;
    if (*axes >> axis & 1) {
        PyErr_Format(PyExc_ValueError, "duplicate value in 'axis': %R", tuple);
        return -1;
    }
    *axes |= 1u << axis;
    return axis;
}

int pg_parse_axes(PyObject *object, int rank, uint32_t *axes) {
    *axes = object ? 0 : (uint32_t)((UINT64_C(1) << rank) - 1);
    if (object && !PyTuple_Check(object)) {
        int axis;
        if (pg_parse_axis(object, rank, &axis) < 0)
            return -1;
        *axes = 1u << axis;
        return 0;
    }
    for (Py_ssize_t i = 0; object && i < PyTuple_GET_SIZE(object); i++)
        if (pg_parse_another_axis(object, i, rank, axes) < 0)
            return -1;
    return 0;
}

int pg_parse_order(PyObject *object, const char *allowed, char *order) {
    if (!object)
        return 0;
    NPY_ORDER parsed = NPY_CORDER;
    if (!PyArray_OrderConverter(object, &parsed))
        return -1;
    *order = "ACFK"[parsed - NPY_ANYORDER];
    if (strchr(allowed, *order))
        return 0;
    PyErr_Format(PyExc_ValueError, "order must be one of the letters %s here, not %R", allowed,
                 object);
    return -1;
}

int pg_parse_flag(PyObject *object, bool *flag) {
    int truth = object ? PyObject_IsTrue(object) : 0;
    *flag = truth > 0;
    return truth < 0 ? -1 : 0;
}

PyObject *pg_tuple_of(const int64_t *values, int count) {
    return PyArray_IntTupleFromIntp(count, (const npy_intp *)values);
}

/* A tuple of `total` objects, of which the first `count` are converted. */
static PyObject *convert_first(pg_converter convert, Py_ssize_t count, PyObject *const *objects,
                               Py_ssize_t total) {
    PyObject *tuple = PyTuple_New(total);
    for (Py_ssize_t i = 0; tuple && i < total; i++) {
        PyObject *item = i < count ? convert(objects[i]) : Py_NewRef(objects[i]);
        if (item)
            PyTuple_SET_ITEM(tuple, i, item);
        else
            Py_CLEAR(tuple);
    }
    return tuple;
}

PyObject *pg_convert_each(pg_converter convert, PyObject *const *objects, Py_ssize_t count) {
    return convert_first(convert, count, objects, count);
}

PyObject *pg_call_converted(PyObject *function, pg_converter convert, Py_ssize_t count,
                            PG_FASTCALL) {
    PyObject *converted =
        convert_first(convert, count, args, nargs + (kwnames ? PyTuple_GET_SIZE(kwnames) : 0));
    if (!converted)
        return NULL;
    PyObject *result =
        PyObject_Vectorcall(function, PySequence_Fast_ITEMS(converted), (size_t)nargs, kwnames);
    for (Py_ssize_t i = 0; result && i < count; i++)
        if (result == PyTuple_GET_ITEM(converted, i))
            Py_SETREF(result, Py_NewRef(args[i]));
    Py_DECREF(converted);
    return result;
}

const char **pg_parse_strings(PyObject *tuple) {
    Py_ssize_t count = PyTuple_GET_SIZE(tuple);
    const char **list = PyMem_Calloc((size_t)count + 1, sizeof *list);
    if (!list)
        return (const char **)PyErr_NoMemory();
    for (Py_ssize_t i = 0; i < count; i++)
        if (!PyArg_Parse(PyTuple_GET_ITEM(tuple, i), "s", &list[i])) {
            PyMem_Free(list);
            return NULL;
        }
    return list;
}

PyObject *pg_argument(int position, const char *name, PG_FASTCALL) {
    if (position < nargs)
        return args[position];
    for (Py_ssize_t k = 0; kwnames && k < PyTuple_GET_SIZE(kwnames); k++)
        if (is_named(PyTuple_GET_ITEM(kwnames, k), name))
            return args[nargs + k];
    return NULL;
}
