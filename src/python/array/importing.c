/* Arrays on another library's memory, from a DLPack capsule or a bare address. */
#include "python/array/exchange.h"

#include "python/driver/driver.h"

/* The producer's allocator cannot reclaim what we hold, so a host that runs far ahead of the device
 * must not come to hold much. */
enum { MAX_HELD_BYTES = 256 << 20 };

/* The base of an array on foreign memory. No work on such memory is deferred, so the producer may
 * have it back once the work queued so far has ended. */
typedef struct {
    PyObject_HEAD
    pg_device *device;
    size_t size;
    bool ordered;    /* the producer is known to be on the default stream */
    PyObject *owner; /* NULL until the import has succeeded */
} foreign_memory;

static PyTypeObject *foreign_type;

static int foreign_traverse(foreign_memory *self, visitproc visit, void *arg) {
    Py_VISIT(Py_TYPE(self));
    Py_VISIT(self->owner);
    return 0;
}

/* The producer's allocator knows nothing of our work, and may reuse the memory on any stream. So we
 * hold the owner until that work ends, or else make all streams wait for it. Those of a producer
 * that is not ordered wait in any case, so that it sees our writes. */
static void finish_using(foreign_memory *self, bool may_hold) {
    pg_device *device = self->device;
    if (!self->owner || !device->is_cuda || !Py_IsInitialized())
        return;
    void *current_gpu = pg_cuda_save_current();
    pg_release_finished();
    if (PG_CALL(device, stream_is_done, NULL) == 0) {
        bool holds = may_hold && pg_held_bytes() + self->size <= MAX_HELD_BYTES;
        if (holds)
            pg_hold(device, NULL, self->owner, self->size);
        if (!holds || !self->ordered) {
            void *paused = pg_host.pause();
            device->backend->lead_all_streams(device);
            pg_host.resume(paused);
        }
    }
    pg_cuda_restore_current(current_gpu);
}

/* The collector takes an owner in a cycle apart before this object dies, held or not. */
static void foreign_finalize(foreign_memory *self) {
    PyObject *type, *value, *traceback;
    PyErr_Fetch(&type, &value, &traceback);
    finish_using(self, false);
    PyErr_Restore(type, value, traceback);
}

static void foreign_dealloc(foreign_memory *self) {
    PyObject *type, *value, *traceback;
    PyObject_GC_UnTrack(self);
    PyErr_Fetch(&type, &value, &traceback); /* a deleter may run Python */
    finish_using(self, true);
    Py_XDECREF(self->owner);
    PyErr_Restore(type, value, traceback);
    foreign_type->tp_free(self);
    Py_DECREF(foreign_type);
}

static pg_array *wrap_foreign(pg_context *context, PyArray_Descr *descr, pg_view *layout,
                              const int64_t *strides, pg_address address, PyObject *owner,
                              bool ordered) {
    if (pg_view_check_size(layout) < 0)
        return pg_raise(), NULL;
    if (!address && pg_view_size(layout))
        return (pg_array *)PyErr_Format(PyExc_BufferError, "the array has elements but no memory");
    foreign_memory *memory = (foreign_memory *)foreign_type->tp_alloc(foreign_type, 0);
    if (!memory)
        return NULL;
    pg_array *array = pg_array_wrap(context, descr, layout->rank, layout->shape, strides, address,
                                    (PyObject *)memory);
    if (array) {
        memory->device = context->device;
        memory->size = array->view.storage->size;
        memory->ordered = ordered;
        memory->owner = Py_NewRef(owner);
    }
    Py_DECREF(memory);
    return array;
}

static PyArray_Descr *descr_of(dl_dtype wanted) {
    for (int dtype = 0; dtype < PG_DTYPE_COUNT; dtype++) {
        dl_dtype own = dl_dtype_of((pg_dtype)dtype);
        if (own.code == wanted.code && own.bits == wanted.bits && wanted.lanes == 1)
            return pg_descrs[dtype];
    }
    PyErr_Format(PyExc_BufferError,
                 "NumPy has no dtype for DLPack's type %d with %d bits and %d lanes; convert the "
                 "array first, to float32 for example",
                 wanted.code, wanted.bits, wanted.lanes);
    return NULL;
}

static pg_context *context_holding(dl_device where) {
    bool on_host = where.type == DL_CPU || where.type == DL_CUDA_HOST;
    if (!on_host && where.type != DL_CUDA && where.type != DL_CUDA_MANAGED) {
        PyErr_Format(PyExc_BufferError,
                     "DLPack's device type %d is neither a CUDA GPU nor the host", where.type);
        return NULL;
    }
    PyObject *name = PyUnicode_FromFormat(on_host ? "cpu" : "cuda:%d", where.id);
    pg_context *context = name ? pg_parse_device(name) : NULL;
    Py_XDECREF(name);
    return context;
}

static pg_array *wrap_tensor(const dl_tensor *tensor, PyObject *owner, bool ordered) {
    if (tensor->rank < 0 || tensor->rank > PG_MAX_RANK)
        return (pg_array *)PyErr_Format(PyExc_BufferError, "an array has at most %d axes, not %d",
                                        PG_MAX_RANK, tensor->rank);
    PyArray_Descr *descr = descr_of(tensor->dtype);
    pg_context *context = descr ? context_holding(tensor->device) : NULL;
    if (!context)
        return NULL;
    pg_view layout = {.itemsize = (int)descr->elsize, .rank = tensor->rank};
    for (int axis = 0; axis < tensor->rank; axis++) {
        layout.shape[axis] = tensor->shape[axis];
        if (tensor->strides) /* unsigned, since an axis of length one may have any stride */
            layout.strides[axis] = (int64_t)((uint64_t)tensor->strides[axis] * descr->elsize);
    }
    return wrap_foreign(context, descr, &layout, tensor->strides ? layout.strides : NULL,
                        (pg_address)tensor->data + tensor->byte_offset, owner, ordered);
}

static void delete_versioned(PyObject *owner) {
    dl_versioned *managed = PyCapsule_GetPointer(owner, NULL);
    if (managed->deleter)
        managed->deleter(managed);
}

static void delete_unversioned(PyObject *owner) {
    dl_unversioned *managed = PyCapsule_GetPointer(owner, NULL);
    if (managed->deleter)
        managed->deleter(managed);
}

/* A capsule that is refused stays unconsumed, and its own destructor releases the memory. */
static PyObject *from_capsule(PyObject *Py_UNUSED(module), PyObject *args) {
    PyObject *capsule;
    int ordered;
    if (!PyArg_ParseTuple(args, "Op:from_capsule", &capsule, &ordered))
        return NULL;
    dl_versioned *versioned = NULL;
    dl_unversioned *unversioned = NULL;
    if (PyCapsule_IsValid(capsule, DL_VERSIONED))
        versioned = PyCapsule_GetPointer(capsule, DL_VERSIONED);
    else if (PyCapsule_IsValid(capsule, DL_UNVERSIONED))
        unversioned = PyCapsule_GetPointer(capsule, DL_UNVERSIONED);
    if (!versioned && !unversioned)
        return PyErr_Format(PyExc_ValueError,
                            "%R is not an unused DLPack capsule; export the "
                            "array again",
                            capsule);
    if (versioned && versioned->major != DL_MAJOR)
        return PyErr_Format(PyExc_BufferError, "pygpu reads DLPack %d, and the array is DLPack %u",
                            DL_MAJOR, versioned->major);
    PyObject *owner = PyCapsule_New(versioned ? (void *)versioned : unversioned, NULL, NULL);
    if (!owner)
        return NULL;
    pg_array *array =
        wrap_tensor(versioned ? &versioned->tensor : &unversioned->tensor, owner, ordered);
    uint64_t flags = versioned ? versioned->flags : 0;
    if (array) {
        PyCapsule_SetName(capsule, versioned ? DL_USED_VERSIONED : DL_USED_UNVERSIONED);
        PyCapsule_SetDestructor(owner, versioned ? delete_versioned : delete_unversioned);
        array->readonly = flags & DL_READ_ONLY;
    }
    Py_DECREF(owner);
    return array ? Py_BuildValue("NO", array, flags & DL_COPIED ? Py_True : Py_False) : NULL;
}

static PyObject *from_address(PyObject *Py_UNUSED(module), PyObject *args) {
    PyObject *shape, *dtype, *strides, *owner, *device;
    Py_ssize_t address;
    int ordered;
    pg_view layout;
    pg_context *context;
    if (!PyArg_ParseTuple(args, "nOOOOOp:from_address", &address, &shape, &dtype, &strides, &owner,
                          &device, &ordered) ||
        pg_parse_shape(shape, &layout.rank, layout.shape) < 0 ||
        !(context = pg_parse_device(device)))
        return NULL;
    PyArray_Descr *descr = pg_parse_descr(dtype, NULL);
    if (!descr)
        return NULL;
    layout.itemsize = (int)descr->elsize;
    pg_array *array = NULL;
    if (strides == Py_None || pg_parse_strides(strides, &layout) == 0)
        array = wrap_foreign(context, descr, &layout, strides == Py_None ? NULL : layout.strides,
                             address, owner, ordered);
    Py_DECREF(descr);
    return (PyObject *)array;
}

static PyObject *order(PyObject *Py_UNUSED(module), PyObject *args) {
    PyObject *device;
    Py_ssize_t earlier, later;
    pg_context *context;
    if (!PyArg_ParseTuple(args, "Onn:order_streams", &device, &earlier, &later) ||
        !(context = pg_parse_device(device)))
        return NULL;
    if (pg_order_streams(context->device, (void *)earlier, (void *)later) < 0)
        return pg_raise(), NULL;
    Py_RETURN_NONE;
}

int pg_importing_init(PyObject *module) {
    static PyMethodDef functions[] = {
        {"from_capsule", from_capsule, METH_VARARGS,
         "from_capsule(capsule, ordered, /)\n--\n\nConsume a DLPack capsule. `ordered` says that "
         "the producer works on the default stream. Gives the array, and whether the producer made "
         "a copy for it."},
        {"from_address", from_address, METH_VARARGS,
         "from_address(address, shape, dtype, strides, owner, device, ordered, /)\n--\n\n"
         "An array on the memory that `owner` keeps alive."},
        {"order_streams", order, METH_VARARGS,
         "order_streams(device, earlier, later, /)\n--\n\n"
         "Make one stream wait for the work so far on another. Both are handles."},
        {0},
    };
    static PyType_Slot slots[] = {{Py_tp_doc, "Keeps another library's memory alive."},
                                  {Py_tp_dealloc, foreign_dealloc},
                                  {Py_tp_traverse, foreign_traverse},
                                  {Py_tp_finalize, foreign_finalize},
                                  {0}};
    static PyType_Spec spec = {
        "pygpu._core.ForeignMemory", sizeof(foreign_memory), 0,
        Py_TPFLAGS_DEFAULT | Py_TPFLAGS_HAVE_GC | Py_TPFLAGS_DISALLOW_INSTANTIATION, slots};
    foreign_type = pg_add_type(module, &spec);
    return foreign_type ? PyModule_AddFunctions(module, functions) : -1;
}
