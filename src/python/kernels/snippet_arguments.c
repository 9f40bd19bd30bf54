/* Checking and converting what a snippet kernel is called with. */
#include "python/kernels/snippets.h"

static PyObject *declaration_of(const pg_snippet_kernel *self, int number) {
    return PyTuple_GET_ITEM(PyTuple_GET_ITEM(self->parameters, number), 1);
}

static PyArray_Descr *descr_of(const pg_snippet_kernel *self, int number) {
    return (PyArray_Descr *)PyTuple_GET_ITEM(PyTuple_GET_ITEM(self->parameters, number), 2);
}

static PyObject *convert_in_python(const pg_snippet_kernel *self, int number, PyObject *given) {
    return PG_CALL_PYTHON(snippet_arguments, convert_argument, "OOOi", given,
                          declaration_of(self, number), descr_of(self, number),
                          self->snippet.parameters[number].is_array);
}

static int pack_number(const pg_snippet_kernel *self, int number, PyObject *given, void *value) {
    pg_dtype dtype = self->snippet.parameters[number].dtype;
    char kind = pg_dtypes[dtype].kind;
    int status = pg_convert_argument(given, dtype, value);
    if (status == PG_WRONG_KIND)
        PyErr_Format(PyExc_TypeError, "%s: '%U' takes %s, not the %s %R", self->snippet.name,
                     declaration_of(self, number),
                     kind == 'c'   ? "a number"
                     : kind == 'f' ? "a real number"
                                   : "an integer",
                     Py_TYPE(given)->tp_name, given);
    for (int own = PG_INT8; status == PG_OUT_OF_RANGE && own <= PG_UINT64; own++)
        if (pg_is_scalar_of(given, (pg_dtype)own) && pg_snippet_takes_bits(dtype, (pg_dtype)own))
            return pg_convert_scalar(given, (pg_dtype)own, value);
    if (status == PG_OUT_OF_RANGE)
        PyErr_Format(PyExc_OverflowError, "%s: %R is out of range for '%U'", self->snippet.name,
                     given, declaration_of(self, number));
    return status ? -1 : 0;
}

int pg_snippet_pack_scalar(const pg_snippet_kernel *self, int number, PyObject *given,
                           void *value) {
    const pg_snippet_parameter *parameter = &self->snippet.parameters[number];
    if (parameter->dtype != PG_OPAQUE && !PyArray_Check(given) && !pg_is_array(given))
        return pack_number(self, number, given, value);
    PyObject *converted = convert_in_python(self, number, given);
    char *bytes = NULL;
    int status = -1;
    if (converted && parameter->dtype != PG_OPAQUE) {
        status = pack_number(self, number, converted, value);
    } else if (converted && (bytes = PyBytes_AsString(converted))) {
        memcpy(value, bytes, (size_t)parameter->itemsize);
        status = 0;
    }
    Py_XDECREF(converted);
    return status;
}

static bool suits_parameter(const pg_snippet_kernel *self, int number, const pg_array *array) {
    const pg_snippet_parameter *parameter = &self->snippet.parameters[number];
    if (parameter->dtype == PG_OPAQUE)
        return PyArray_EquivTypes(array->descr, descr_of(self, number));
    /* PyCUDA's comparisons give numbers, so its programs pass masks as arrays of any type. */
    return pg_snippet_takes_bits(parameter->dtype, array->view.dtype) ||
           (array->view.dtype == PG_BOOL && !parameter->is_output);
}

static int check_device(const pg_snippet_kernel *self, const char *name, const pg_array *array,
                        pg_context *context) {
    if (!context || context == pg_context_of(array))
        return 0;
    PyErr_Format(PyExc_ValueError,
                 "%s: '%s' is on %S but the first array is on %S; move one with "
                 "to_gpu(array, device=...)",
                 self->snippet.name, name, pg_device_object(pg_context_of(array)),
                 pg_device_object(context));
    return -1;
}

pg_array *pg_snippet_take_array(const pg_snippet_kernel *self, int number, PyObject *given,
                                pg_context *context) {
    const pg_snippet_parameter *parameter = &self->snippet.parameters[number];
    bool suits = pg_is_array(given) && suits_parameter(self, number, (pg_array *)given);
    PyObject *object = suits ? Py_NewRef(given) : convert_in_python(self, number, given);
    pg_array *array = object ? pg_expect_array(object, parameter->name) : NULL;
    if (!array || check_device(self, parameter->name, array, context) < 0)
        goto fail;
    if (!suits && !suits_parameter(self, number, array)) {
        PyErr_Format(PyExc_TypeError,
                     "%s: '%U' takes an array of %S, not of %S; convert it with astype(), or "
                     "change the declaration",
                     self->snippet.name, declaration_of(self, number), descr_of(self, number),
                     array->descr);
        goto fail;
    }
    if (parameter->is_output && array->readonly) {
        PyErr_Format(PyExc_ValueError,
                     "%s: '%s' may be written, but its array is read-only; pass a copy(), or "
                     "declare it const if it is only read",
                     self->snippet.name, parameter->name);
        goto fail;
    }
    return array;
fail:
    Py_XDECREF(object);
    return NULL;
}

static int parse_bound(PyObject *range, const char *name, int64_t *bound) {
    PyObject *value = PyObject_GetAttrString(range, name);
    if (value && value != Py_None)
        *bound = PyNumber_AsSsize_t(value, PyExc_OverflowError);
    Py_XDECREF(value);
    return PyErr_Occurred() ? -1 : 0;
}

int pg_snippet_parse_loop(PyObject *range, PyObject *slice, int64_t size, pg_snippet_call *call) {
    call->ranged = range || slice;
    call->start = 0, call->step = 1, call->stop = call->count = size;
    if (!call->ranged)
        return 0;
    if (range && slice) {
        PyErr_SetString(PyExc_TypeError, "a kernel takes range= or slice=, not both");
        return -1;
    }
    if (slice ? !PySlice_Check(slice) : !PySlice_Check(range) && !PyRange_Check(range)) {
        PyErr_Format(PyExc_TypeError, "%s= takes a slice such as slice(0, 100, 2), not %R",
                     slice ? "slice" : "range", slice ? slice : range);
        return -1;
    }
    if (slice) {
        Py_ssize_t start, stop, step;
        if (PySlice_Unpack(slice, &start, &stop, &step) < 0)
            return -1;
        call->count = PySlice_AdjustIndices(size, &start, &stop, step);
        call->start = start, call->stop = stop, call->step = step;
        return 0;
    }
    if (parse_bound(range, "step", &call->step) < 0)
        return -1;
    if (call->step < 0)
        call->start = size - 1, call->stop = -1;
    if (parse_bound(range, "start", &call->start) < 0 ||
        parse_bound(range, "stop", &call->stop) < 0)
        return -1;
    __int128_t span = (__int128_t)call->stop - call->start, step = call->step;
    __int128_t count = step && span * step > 0 ? (span - (step > 0 ? 1 : -1)) / step + 1 : 0;
    if (!step || count > INT64_MAX / 2) {
        PyErr_Format(PyExc_ValueError, "the range %R has no end", range);
        return -1;
    }
    call->count = (int64_t)count;
    return 0;
}

pg_array *pg_snippet_take_result(const pg_snippet_kernel *self, PyObject *out, PyObject *allocator,
                                 pg_context *context) {
    if (!out && !allocator)
        return pg_array_new(context, self->result, 0, NULL, NULL);
    PyObject *object =
        out ? Py_NewRef(out)
            : PyObject_CallFunction((PyObject *)pg_array_type, "()OO", self->result, allocator);
    pg_array *array = object ? pg_expect_array(object, "out") : NULL;
    if (!array || check_device(self, "out", array, context) < 0)
        goto fail;
    if (!PyArray_EquivTypes(array->descr, self->result) &&
        !(pg_is_integer(array->view.dtype) &&
          pg_snippet_takes_bits((pg_dtype)pg_dtype_of(self->result), array->view.dtype)))
        PyErr_Format(PyExc_TypeError, "%s: 'out' must be an array of %S, not of %S",
                     self->snippet.name, self->result, array->descr);
    else if (!pg_view_size(&array->view))
        PyErr_Format(PyExc_ValueError, "%s: 'out' is empty, with no room for the result",
                     self->snippet.name);
    else if (pg_array_claim(array) == 0)
        return array;
fail:
    Py_XDECREF(object);
    return NULL;
}

PyObject *pg_snippet_refuse_count(const pg_snippet_kernel *self, Py_ssize_t given) {
    const pg_snippet *snippet = &self->snippet;
    bool missing = given < snippet->count;
    return PyErr_Format(PyExc_TypeError, "%s takes %d arguments but got %zd: %s '%U'",
                        snippet->name, snippet->count, given,
                        missing ? "nothing was given for" : "its last parameter is",
                        declaration_of(self, missing ? (int)given : snippet->count - 1));
}
