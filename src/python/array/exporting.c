/* Lending an array's memory, or a copy of it, to another library: __dlpack__, or a bare address. */
#include "python/array/exchange.h"

enum { UNKNOWN_STREAM = -1, LEGACY_STREAM = 1 };

static dl_device dl_device_of(const pg_array *array) {
    const pg_device *device = pg_context_of(array)->device;
    return device->is_cuda ? (dl_device){DL_CUDA, device->ordinal} : (dl_device){DL_CPU, 0};
}

typedef struct {
    union { /* first, so that a deleter's argument is the whole record */
        dl_unversioned unversioned;
        dl_versioned versioned;
    };
    PyObject *owner;
    bool unordered;    /* unless the consumer said that it is on the default stream */
    int64_t extents[]; /* the shape, then the strides */
} export;

/* Whichever stream the consumer names now, it may go on to use the memory on another. */
static int lend(pg_storage *storage) {
    if (pg_gate_escape(storage) < 0)
        return -1;
    if (storage->block)
        storage->block->used_by_peer = true;
    return 0;
}

/* Our later work on the array must see what an unordered consumer has queued. */
static void take_back(const pg_array *array, bool unordered) {
    pg_context *context = pg_context_of(array);
    pg_lock(context);
    if (unordered) {
        void *current_gpu = pg_cuda_save_current();
        pg_join_peers(context);
        pg_cuda_restore_current(current_gpu);
    }
    pg_gate_take_back(array->view.storage);
    pg_unlock(context);
}

/* Consumers call this on any thread. Once Python has ended, all it can do is leak. */
static void end_export(export *self) {
    if (Py_IsInitialized()) {
        PyGILState_STATE state = PyGILState_Ensure();
        if (pg_is_array(self->owner)) /* rather than a download */
            take_back((pg_array *)self->owner, self->unordered);
        Py_DECREF(self->owner);
        PyGILState_Release(state);
    }
    free(self);
}

static void delete_unversioned(dl_unversioned *self) { end_export(self->manager); }

static void delete_versioned(dl_versioned *self) { end_export(self->manager); }

static void destroy_unless_consumed(PyObject *capsule) {
    const char *name = PyCapsule_GetName(capsule);
    if (PyCapsule_IsValid(capsule, DL_VERSIONED) || PyCapsule_IsValid(capsule, DL_UNVERSIONED))
        end_export(PyCapsule_GetPointer(capsule, name));
}

typedef struct {
    bool versioned, to_host, must_copy, must_share;
    intptr_t stream;
} export_request;

/* `strides` are in bytes. Takes a new reference to the owner. */
static PyObject *new_capsule(const export_request *request, dl_tensor tensor,
                             const int64_t *strides, uint64_t flags, PyObject *owner,
                             bool unordered) {
    export *self = malloc(sizeof *self + 2 * (size_t)tensor.rank * sizeof(int64_t));
    if (!self)
        return PyErr_NoMemory();
    for (int axis = 0; axis < tensor.rank; axis++) {
        self->extents[axis] = tensor.shape[axis];
        self->extents[tensor.rank + axis] = strides[axis] / (tensor.dtype.bits / 8);
    }
    tensor.shape = self->extents;
    tensor.strides = self->extents + tensor.rank;
    if (request->versioned)
        self->versioned = (dl_versioned){DL_MAJOR, DL_MINOR, self, delete_versioned, flags, tensor};
    else
        self->unversioned = (dl_unversioned){tensor, self, delete_unversioned};
    self->owner = Py_NewRef(owner);
    self->unordered = unordered;
    PyObject *capsule = PyCapsule_New(self, request->versioned ? DL_VERSIONED : DL_UNVERSIONED,
                                      destroy_unless_consumed);
    if (!capsule)
        end_export(self);
    return capsule;
}

static dl_tensor describe(pg_array *array, void *data, dl_device device) {
    return (dl_tensor){.data = pg_view_size(&array->view) ? data : NULL,
                       .device = device,
                       .rank = array->view.rank,
                       .dtype = dl_dtype_of(array->view.dtype),
                       .shape = array->view.shape};
}

static PyObject *export_download(pg_array *array, const export_request *request) {
    PyArrayObject *host = pg_array_to_host(array, 'K');
    if (!host)
        return NULL;
    dl_tensor tensor = describe(array, PyArray_DATA(host), (dl_device){DL_CPU, 0});
    PyObject *capsule = new_capsule(request, tensor, (int64_t *)PyArray_STRIDES(host), DL_COPIED,
                                    (PyObject *)host, false);
    Py_DECREF(host);
    return capsule;
}

static PyObject *export_memory(pg_array *array, const export_request *request, uint64_t flags) {
    pg_context *context = pg_context_of(array);
    pg_device *device = context->device;
    bool on_other_stream = request->stream > LEGACY_STREAM;
    if (PG_ALLOCATING(context, lend(array->view.storage)) < 0)
        return NULL;
    /* The host has no stream to order. */
    if (on_other_stream ? pg_order_streams(device, NULL, (void *)request->stream) < 0
                        : !device->is_cuda && pg_wait(context, NULL) < 0) {
        take_back(array, false);
        return pg_raise(), NULL;
    }
    bool unordered = on_other_stream || request->stream == UNKNOWN_STREAM;
    dl_tensor tensor = describe(array, (void *)pg_view_address(&array->view), dl_device_of(array));
    return new_capsule(request, tensor, array->view.strides,
                       flags | (array->readonly ? DL_READ_ONLY : 0), (PyObject *)array, unordered);
}

/* Why the consumer cannot have the array's own memory, or NULL. */
static const char *obstacle_to_sharing(const pg_array *array, const export_request *request) {
    const pg_view *view = &array->view;
    if (array->readonly && !request->versioned)
        return "it is read-only, which the consumer's DLPack is too old to express";
    if (pg_view_size(view) && !pg_view_is_aligned(view, view->itemsize))
        return "its address or strides are not multiples of the element size";
    return NULL;
}

static int parse_pair(PyObject *pair, const char *name, int *first, int *second) {
    if (PyTuple_Check(pair) && PyTuple_GET_SIZE(pair) == 2)
        return PyArg_ParseTuple(pair, "ii", first, second) ? 0 : -1;
    PyErr_Format(PyExc_TypeError, "%s must be None or a tuple of two integers, not %R", name, pair);
    return -1;
}

static int parse_request(export_request *request, const pg_array *array, PG_FASTCALL) {
    static const pg_signature signature = {
        "__dlpack__", 0, 0, {"stream", "max_version", "dl_device", "copy"}};
    PyObject *given[4];
    int major = 0, minor;
    dl_device own = dl_device_of(array), wanted = own;
    if (pg_parse(&signature, PG_ARGUMENTS, given) < 0 ||
        (given[1] && parse_pair(given[1], "max_version", &major, &minor) < 0) ||
        (given[2] && parse_pair(given[2], "dl_device", &wanted.type, &wanted.id) < 0) ||
        pg_parse_flag(given[3], &request->must_copy) < 0)
        return -1;
    request->versioned = major >= 1;
    request->must_share = given[3] && !request->must_copy;
    request->to_host = own.type != DL_CPU && wanted.type == DL_CPU;
    /* The standard forbids 0 as ambiguous, but either meaning is ordered against our stream. */
    request->stream = given[0] ? PyNumber_AsSsize_t(given[0], PyExc_ValueError) : LEGACY_STREAM;
    if (PyErr_Occurred())
        return -1;
    if (request->stream < UNKNOWN_STREAM ||
        (own.type == DL_CPU && given[0] && request->stream != UNKNOWN_STREAM))
        PyErr_Format(PyExc_ValueError, "%R is not a stream of this array's device", given[0]);
    else if (!request->to_host && (wanted.type != own.type || wanted.id != own.id))
        PyErr_Format(PyExc_BufferError,
                     "cannot export from DLPack device (%d, %d) to %R; move the array first",
                     own.type, own.id, given[2]);
    return PyErr_Occurred() ? -1 : 0;
}

static PyObject *dlpack(pg_array *self, PG_FASTCALL) {
    export_request request;
    if (parse_request(&request, self, PG_ARGUMENTS) < 0)
        return NULL;
    if (self->view.dtype == PG_OPAQUE)
        return PyErr_Format(PyExc_BufferError, "DLPack cannot express dtype %S; export its fields",
                            self->descr);
    if (request.to_host && request.must_share)
        return PyErr_Format(
            PyExc_BufferError,
            "cannot export the array with copy=False: the host cannot address a GPU's memory");
    if (request.to_host)
        return export_download(self, &request);
    if (!request.must_copy) {
        /* A copy that nobody asked for would hide each side's writes from the other. */
        const char *obstacle = obstacle_to_sharing(self, &request);
        if (obstacle)
            return PyErr_Format(PyExc_BufferError,
                                "cannot share the array, as %s; export a copy() of it", obstacle);
        return export_memory(self, &request, 0);
    }
    pg_array *copy = pg_array_astype(self, self->descr, 'K');
    PyObject *capsule = copy ? export_memory(copy, &request, DL_COPIED) : NULL;
    Py_XDECREF(copy);
    return capsule;
}

static PyObject *dlpack_device(PyObject *self, PyObject *Py_UNUSED(ignored)) {
    dl_device device = dl_device_of((pg_array *)self);
    return Py_BuildValue("ii", device.type, device.id);
}

static PyObject *lend_for_good(PyObject *Py_UNUSED(module), PyObject *object) {
    pg_array *array = pg_expect_array(object, "array");
    if (!array || PG_ALLOCATING(pg_context_of(array), lend(array->view.storage)) < 0)
        return NULL;
    Py_RETURN_NONE;
}

int pg_exporting_init(PyObject *module) {
    static PyMethodDef functions[] = {
        {"lend", lend_for_good, METH_O,
         "lend(array, /)\n--\n\nSay that another library may use the memory, on any stream."},
        {0},
    };
    static PyMethodDef methods[] = {
        PG_METHOD("__dlpack__", dlpack,
                  "__dlpack__($self, *, stream=None, max_version=None, dl_device=None, copy=None)"
                  "\n--\n\nA DLPack capsule whose data is ready for the consumer's stream.\n\n"
                  "PyTorch takes no negative strides, and its release 2.12 aborts the process on "
                  "them. Give it a copy() of a reversed view."),
        {"__dlpack_device__", dlpack_device, METH_NOARGS,
         "__dlpack_device__($self)\n--\n\nDLPack's type and number of the array's device."},
        {0},
    };
    return pg_array_add_methods(methods) < 0 ? -1 : PyModule_AddFunctions(module, functions);
}
