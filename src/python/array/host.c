/* To and from the host: to_gpu, get, set, and the conversions to Python numbers. */
#include "python/array/array.h"

#include "python/driver/driver.h"

/* The host array's layout, as far as ordering its axes goes. */
static void describe(pg_view *view, PyArrayObject *host) {
    view->rank = PyArray_NDIM(host);
    view->itemsize = (int)PyArray_ITEMSIZE(host);
    for (int axis = 0; axis < view->rank; axis++) {
        view->shape[axis] = PyArray_DIM(host, axis);
        view->strides[axis] = PyArray_STRIDE(host, axis);
    }
}

static void order_of(int *axes, const pg_view *view) {
    pg_common_order(&view, 1, view->rank, axes);
}

/* If the host array is dense in some axis order, gives the device view in that order. */
static bool match_dense_host(pg_view *ordered, const pg_array *array, PyArrayObject *host) {
    pg_view layout;
    int axes[PG_MAX_RANK];
    describe(&layout, host);
    order_of(axes, &layout);
    pg_view_transpose(ordered, &layout, axes);
    if (!pg_view_is_contiguous(ordered, 'C'))
        return false;
    pg_view_transpose(ordered, &array->view, axes);
    return true;
}

/* Uninitialised, with the array's shape and dtype. */
static PyArrayObject *new_host_like(const pg_array *array, char order) {
    pg_view layout;
    int axes[PG_MAX_RANK];
    pg_view_copy(&layout, &array->view);
    pg_axis_order(array, order, axes);
    pg_view_set_strides(&layout, axes);
    return (PyArrayObject *)PyArray_NewFromDescr(
        &PyArray_Type, (PyArray_Descr *)Py_NewRef(array->descr), layout.rank,
        (npy_intp *)layout.shape, (npy_intp *)layout.strides, NULL, 0, NULL);
}

int pg_array_upload(pg_array *array, PyArrayObject *host) {
    pg_view ordered;
    pg_context *context = pg_context_of(array);
    if (match_dense_host(&ordered, array, host))
        return pg_note_transfer(context, PG_UPLOAD, pg_view_bytes(&ordered)) < 0
                   ? -1
                   : PG_ALLOCATING(context, pg_copy_from_host(&ordered, PyArray_DATA(host)));
    PyArrayObject *dense = new_host_like(array, 'K');
    int status = !dense || PyArray_CopyInto(dense, host) < 0 ? -1 : pg_array_upload(array, dense);
    Py_XDECREF(dense);
    return status;
}

static int download(pg_array *array, PyArrayObject *host, pg_transfer_kind kind) {
    pg_context *context = pg_context_of(array);
    pg_storage *storage = array->view.storage;
    /* The wait leaves some values to the copy. A part of a promise may be computed by itself. And a
     * small copy joins the tape that computes it, which would take two kernels if that depended on
     * the device being idle. */
    size_t size = pg_view_bytes(&array->view);
    bool is_left = size <= PG_READBACK_BYTES || (storage->promise && size < storage->size);
    pg_view ordered;
    if (pg_await_stream(context, &context->default_stream, is_left ? NULL : storage) < 0)
        return -1;
    if (match_dense_host(&ordered, array, host))
        return pg_note_transfer(context, kind, pg_view_bytes(&ordered)) < 0
                   ? -1
                   : PG_ALLOCATING(context, pg_copy_to_host(PyArray_DATA(host), &ordered));
    PyArrayObject *dense = pg_array_to_host(array, 'K');
    int status = dense ? PyArray_CopyInto(host, dense) : -1;
    Py_XDECREF(dense);
    return status;
}

/* Only a plain copy to or from page-locked memory can run beside other work. Any other is done at
 * once, as is one for a NULL stream. */
static int transfer(pg_array *array, PyArrayObject *host, bool upward, pg_stream *stream) {
    pg_context *context = pg_context_of(array);
    pg_view ordered;
    if (!stream || !match_dense_host(&ordered, array, host) ||
        !pg_view_is_contiguous(&ordered, 'C') ||
        (context->device->is_cuda && !PG_CALL(context->device, is_pinned, PyArray_DATA(host))))
        return upward ? pg_array_upload(array, host) : download(array, host, PG_DOWNLOAD);
    if (!upward && pg_is_part_of_unstorable(&ordered)) {
        pg_array *part = pg_array_astype(array, array->descr, 'K');
        int status = part ? transfer(part, host, false, stream) : -1;
        Py_XDECREF(part);
        return status;
    }
    pg_pointer pointer = {context, ordered.storage, ordered.offset, pg_view_bytes(&ordered)};
    if (pg_note_transfer(context, upward ? PG_UPLOAD : PG_DOWNLOAD, pointer.room) < 0)
        return -1;
    return pg_copy_async(&pointer, PyArray_DATA(host), pointer.room, upward, stream,
                         (PyObject *)host);
}

static PyArrayObject *to_host(pg_array *array, char order, pg_transfer_kind kind) {
    /* NumPy might refuse the host's array first, and could not say which line made the value. */
    if (array->view.storage->promise &&
        pg_view_bytes(&array->view) > pg_context_of(array)->device->total_bytes &&
        pg_array_store(array) < 0)
        return NULL;
    PyArrayObject *host = new_host_like(array, order);
    if (host && download(array, host, kind) < 0)
        Py_CLEAR(host);
    return host;
}

PyArrayObject *pg_array_to_host(pg_array *array, char order) {
    return to_host(array, order, PG_DOWNLOAD);
}

static PyArrayObject *for_conversion(pg_array *array, char order, pg_transfer_kind kind) {
    if (pg_raise_swallowed_error() < 0)
        return NULL;
    PyArrayObject *host = to_host(array, order, kind);
    if (!host)
        pg_keep_error();
    return host;
}

PyArrayObject *pg_array_to_host_implicitly(pg_array *array, char order) {
    return for_conversion(array, order, PG_IMPLICIT_DOWNLOAD);
}

PyArrayObject *pg_as_declared(PyArrayObject *host, const pg_array *array) {
    if (host && array->declared)
        Py_SETREF(host, (PyArrayObject *)PyArray_FromArray(
                            host, (PyArray_Descr *)Py_NewRef(array->declared), 0));
    return host;
}

/* What numpy.asarray gives, in the machine's byte order. Sets `swapped` if that was not its own. */
static PyArrayObject *native_host_array(PyObject *object, PyArray_Descr *descr, bool *swapped) {
    if (PyArray_CheckExact(object) && !descr && PyArray_TYPE((PyArrayObject *)object) != NPY_VOID &&
        PyArray_ISNOTSWAPPED((PyArrayObject *)object))
        return (PyArrayObject *)Py_NewRef(object);
    Py_XINCREF(descr);
    PyArrayObject *host = (PyArrayObject *)PyArray_FromAny(
        object, descr, 0, 0, NPY_ARRAY_FORCECAST | NPY_ARRAY_ENSUREARRAY, NULL);
    if (host) {
        PyArray_Descr *native = pg_parse_descr((PyObject *)PyArray_DESCR(host), NULL);
        *swapped = native && !PyArray_EquivTypes(native, PyArray_DESCR(host));
        Py_SETREF(host, native ? (PyArrayObject *)PyArray_FromArray(host, native, 0) : NULL);
    }
    return host;
}

pg_array *pg_array_from_host(PyObject *object, PyArray_Descr *descr, pg_context *context) {
    if (!context && !(context = pg_current_context()))
        return NULL;
    bool swapped = false;
    PyArrayObject *host = pg_is_array(object) ? pg_array_to_host((pg_array *)object, 'K')
                                              : native_host_array(object, descr, &swapped);
    int dtype = host ? pg_dtype_of(PyArray_DESCR(host)) : -1;
    pg_array *array = NULL;
    if (dtype >= 0 && PyArray_NDIM(host) > PG_MAX_RANK) {
        PyErr_Format(PyExc_ValueError, "an array has at most %d axes", PG_MAX_RANK);
    } else if (dtype >= 0) {
        pg_view layout;
        int axes[PG_MAX_RANK];
        describe(&layout, host);
        order_of(axes, &layout);
        array = pg_array_new(context, dtype == PG_OPAQUE ? PyArray_DESCR(host) : pg_descrs[dtype],
                             layout.rank, layout.shape, axes);
    }
    if (array)
        array->began_as_fortran = PyArray_ISFORTRAN(host);
    if (array && pg_is_array(object))
        pg_array_inherit_byte_order(array, (pg_array *)object);
    else if (array)
        array->byte_order = swapped;
    if (array && pg_array_upload(array, host) < 0)
        Py_CLEAR(array);
    Py_XDECREF(host);
    return array;
}

static pg_array *to_gpu(PyObject *Py_UNUSED(module), PG_FASTCALL) {
    static const pg_signature signature = {"to_gpu", 1, 2, {"ary", "allocator", "device"}};
    PyObject *given[3];
    pg_context *context;
    if (pg_parse(&signature, PG_ARGUMENTS, given) < 0 || !(context = pg_parse_device(given[2])))
        return NULL;
    pg_array *source = pg_is_array(given[0]) ? (pg_array *)given[0] : NULL;
    pg_array *array = source && pg_context_of(source) == context
                          ? pg_array_astype(source, source->descr, 'K')
                          : pg_array_from_host(given[0], NULL, context);
    return given[1] ? pg_move_to_allocator(array, given[1]) : array;
}

/* get and set take host arrays of the same size in any shape, but never cast: a mismatch there
 * is a mistake. Returns the host array in the device array's shape. */
static PyArrayObject *shaped_like(PyArrayObject *host, const pg_array *array, PyObject *error) {
    if (PyArray_SIZE(host) != pg_view_size(&array->view))
        return (PyArrayObject *)PyErr_Format(
            PyExc_ValueError, "the host array has %zd elements and the device array %lld",
            PyArray_SIZE(host), (long long)pg_view_size(&array->view));
    if (!PyArray_CanCastTypeTo(PyArray_DESCR(host), array->descr, NPY_EQUIV_CASTING))
        return (PyArrayObject *)PyErr_Format(
            error, "the host array has dtype %S and the device array %S; convert with astype()",
            PyArray_DESCR(host), array->descr);
    PyArray_Dims shape = {(npy_intp *)array->view.shape, array->view.rank};
    /* A subclass may insist on a shape of its own, as numpy.matrix does. */
    PyObject *plain = PyArray_View(host, NULL, &PyArray_Type);
    PyObject *shaped = plain ? PyArray_Newshape((PyArrayObject *)plain, &shape, NPY_CORDER) : NULL;
    Py_XDECREF(plain);
    return (PyArrayObject *)shaped;
}

static int get_into(pg_array *self, PyObject *target, pg_stream *stream) {
    if (!PyArray_Check(target)) {
        PyErr_Format(PyExc_TypeError, "ary must be a numpy.ndarray, not %R", Py_TYPE(target));
        return -1;
    }
    PyArrayObject *host = (PyArrayObject *)target, *shaped;
    if (PyArray_FailUnlessWriteable(host, "ary") < 0 ||
        !(shaped = shaped_like(host, self, PyExc_TypeError)))
        return -1;
    int status = -1;
    if (PyArray_DATA(shaped) == PyArray_DATA(host) &&
        PyArray_EquivTypes(PyArray_DESCR(host), self->descr)) {
        status = transfer(self, shaped, false, stream);
    } else { /* reshaping made a copy, or the bytes need swapping */
        PyArrayObject *values = pg_array_to_host(self, 'C');
        status = values ? PyArray_CopyAnyInto(host, values) : -1;
        Py_XDECREF(values);
    }
    Py_DECREF(shaped);
    return status;
}

/* Gives the stream of an asynchronous copy, and NULL for one that has to end first. */
static int parse_async(pg_array *self, bool asynchronous, PyObject *given, pg_stream **stream) {
    if (!(*stream = pg_parse_stream(given, pg_context_of(self))))
        return -1;
    *stream = asynchronous ? *stream : NULL;
    return 0;
}

static PyObject *fetch(pg_array *self, PyObject *target, bool pagelocked, bool asynchronous,
                       PyObject *stream_object) {
    pg_stream *stream;
    if (parse_async(self, asynchronous, stream_object, &stream) < 0)
        return NULL;
    if (!target && !pagelocked)
        return (PyObject *)pg_as_declared(pg_array_to_host(self, 'K'), self);
    target =
        target ? Py_NewRef(target) : PG_CALL_PYTHON(pagelocked, pagelocked_empty_like, "(O)", self);
    if (target && get_into(self, target, stream) < 0)
        Py_CLEAR(target);
    return target;
}

static PyObject *get(pg_array *self, PG_FASTCALL) {
    static const pg_signature signature = {"get", 0, 4, {"ary", "pagelocked", "async_", "stream"}};
    PyObject *given[4];
    bool pagelocked, asynchronous;
    if (pg_parse_with_peers(&signature, PG_ARGUMENTS, given, NULL) < 0 ||
        pg_parse_flag(given[1], &pagelocked) < 0 || pg_parse_flag(given[2], &asynchronous) < 0)
        return NULL;
    return fetch(self, given[0], pagelocked, asynchronous, given[3]);
}

static PyObject *get_async(pg_array *self, PG_FASTCALL) {
    static const pg_signature signature = {"get_async", 0, 2, {"stream", "ary"}};
    PyObject *given[2];
    return pg_parse(&signature, PG_ARGUMENTS, given) < 0
               ? NULL
               : fetch(self, given[1], false, true, given[0]);
}

static PyObject *overwrite(pg_array *self, PyObject *values, bool asynchronous,
                           PyObject *stream_object) {
    pg_stream *stream;
    if (parse_async(self, asynchronous, stream_object, &stream) < 0)
        return NULL;
    bool has_dtype = PyArray_Check(values) || pg_is_array(values), swapped;
    PyArrayObject *host =
        pg_is_sure_mask(values) && self->view.dtype != PG_BOOL
            ? pg_array_to_host((pg_array *)values, 'K') /* NumPy would get bools */
            : native_host_array(values, has_dtype ? NULL : self->descr, &swapped);
    if (host)
        Py_SETREF(host, shaped_like(host, self, PyExc_ValueError));
    int status = !host || pg_array_claim(self) < 0 ? -1 : transfer(self, host, true, stream);
    Py_XDECREF(host);
    return status < 0 ? NULL : Py_NewRef(Py_None);
}

static PyObject *set(pg_array *self, PG_FASTCALL) {
    static const pg_signature signature = {"set", 1, 3, {"ary", "async_", "stream"}};
    PyObject *given[3];
    bool asynchronous;
    if (pg_parse_with_peers(&signature, PG_ARGUMENTS, given, NULL) < 0 ||
        pg_parse_flag(given[1], &asynchronous) < 0)
        return NULL;
    return overwrite(self, given[0], asynchronous, given[2]);
}

static PyObject *set_async(pg_array *self, PG_FASTCALL) {
    static const pg_signature signature = {"set_async", 1, 2, {"ary", "stream"}};
    PyObject *given[2];
    return pg_parse(&signature, PG_ARGUMENTS, given) < 0
               ? NULL
               : overwrite(self, given[0], true, given[1]);
}

/* The one element as a Python object. Nothing is fetched from an array of another size. */
static PyObject *only_element(pg_array *self, PyObject *error, const char *advice) {
    if (pg_view_size(&self->view) != 1)
        return PyErr_Format(error, "an array of %lld elements is not one value; %s",
                            (long long)pg_view_size(&self->view), advice);
    PyArrayObject *host = for_conversion(self, 'C', PG_DOWNLOAD);
    PyObject *element = host ? PyArray_GETITEM(host, PyArray_DATA(host)) : NULL;
    Py_XDECREF(host);
    return element;
}

static PyObject *converted(pg_array *self, PyTypeObject *type) {
    PyObject *element = only_element(self, PyExc_TypeError, "index it, or fetch it with get()");
    if (element)
        Py_SETREF(element, PyObject_CallOneArg((PyObject *)type, element));
    return element;
}

static PyObject *to_float(pg_array *self) { return converted(self, &PyFloat_Type); }

static PyObject *to_int(pg_array *self) { return converted(self, &PyLong_Type); }

static PyObject *to_complex(PyObject *self, PyObject *Py_UNUSED(ignored)) {
    return converted((pg_array *)self, &PyComplex_Type);
}

static PyObject *to_index(pg_array *self) {
    if (self->view.rank || !pg_is_integer(self->view.dtype))
        return PyErr_Format(PyExc_TypeError, "only a 0-d integer array can serve as an integer");
    return to_int(self);
}

static int to_bool(pg_array *self) {
    PyObject *element = only_element(self, PyExc_ValueError,
                                     "its truth value is ambiguous: use "
                                     "any(), all() or size");
    int truth = element ? PyObject_IsTrue(element) : -1;
    Py_XDECREF(element);
    return truth;
}

static PyObject *item(PyObject *self, PyObject *args) {
    if (!PyTuple_GET_SIZE(args))
        return only_element((pg_array *)self, PyExc_ValueError, "give item() an index");
    return PG_CALL_PYTHON(methods, item_at, "OO", self, args);
}

const PyType_Slot pg_scalar_slots[] = {{Py_nb_float, to_float},
                                       {Py_nb_int, to_int},
                                       {Py_nb_index, to_index},
                                       {Py_nb_bool, to_bool},
                                       {0}};

int pg_host_init(PyObject *module) {
    static PyMethodDef methods[] = {
        PG_METHOD("get", get,
                  "get($self, ary=None, pagelocked=False, async_=False, stream=None)\n--\n\n"
                  "A NumPy copy of the array, new or in `ary`."),
        PG_METHOD("set", set,
                  "set($self, ary, async_=False, stream=None)\n--\n\n"
                  "Overwrite the array from a host array of the same size and dtype."),
        PG_METHOD("get_async", get_async,
                  "get_async($self, stream=None, ary=None)\n--\n\n"
                  "As get(). If `ary` is page-locked, it is filled in the stream's turn."),
        PG_METHOD("set_async", set_async,
                  "set_async($self, ary, stream=None)\n--\n\n"
                  "As set(). If `ary` is page-locked, it is read in the stream's turn."),
        {"item", item, METH_VARARGS, "item($self, *index)\n--\n\nOne element as a Python number."},
        {"__complex__", to_complex, METH_NOARGS, NULL},
        {0},
    };
    static PyMethodDef functions[] = {
        PG_METHOD("to_gpu", to_gpu,
                  "to_gpu(ary, allocator=None, *, device=None)\n--\n\n"
                  "A device copy of anything that numpy.asarray takes, in the same order."),
        {0},
    };
    return pg_array_add_methods(methods) < 0 ? -1 : PyModule_AddFunctions(module, functions);
}
