/* PinnedMemory: page-locked host memory, new or another object's, as a writable buffer. */
#include "python/driver/driver.h"

typedef struct {
    PyObject_HEAD
    pg_context *context;
    void *pointer;      /* NULL until it is pinned, and after it is unpinned */
    pg_address address; /* at which kernels see it */
    Py_ssize_t size;
    Py_buffer borrowed; /* its obj is NULL if the memory is our own */
} pinned_object;

static int pin(pinned_object *self, PyObject *what) {
    void *pointer = NULL;
    if (PyLong_Check(what)) {
        if ((self->size = PyLong_AsSsize_t(what)) < 0)
            return PyErr_Occurred() ? -1 : (PyErr_SetString(PyExc_ValueError, "negative size"), -1);
        size_t size = self->size ? (size_t)self->size : 1;
        if (PG_BLOCKING(self->context, allocate_pinned, size, &pointer) < 0)
            return pg_raise();
        self->address = (pg_address)pointer;
    } else {
        if (PyObject_GetBuffer(what, &self->borrowed, PyBUF_ANY_CONTIGUOUS | PyBUF_WRITABLE) < 0)
            return -1;
        pointer = self->borrowed.buf;
        self->size = self->borrowed.len;
        if (PG_BLOCKING(self->context, pin, pointer, (size_t)self->size, &self->address) < 0)
            return pg_raise();
    }
    self->pointer = pointer;
    return 0;
}

static PyObject *pinned_new(PyTypeObject *type, PyObject *args, PyObject *kwargs) {
    PyObject *what;
    pg_context *context;
    if (!PyArg_ParseTupleAndKeywords(args, kwargs, "O", (char *[]){"", NULL}, &what) ||
        !(context = pg_current_context()))
        return NULL;
    pinned_object *self = (pinned_object *)type->tp_alloc(type, 0);
    if (self) {
        self->context = context;
        if (pin(self, what) < 0)
            Py_CLEAR(self);
    }
    return (PyObject *)self;
}

/* Waits first, since a kernel may have been given the address. At exit the memory just stays. */
static void unpin(pinned_object *self) {
    void *pointer = self->pointer;
    self->pointer = NULL;
    if (!pointer || !Py_IsInitialized())
        return;
    pg_device *device = self->context->device;
    void *paused = pg_host.pause();
    pg_drain(device);
    (self->borrowed.obj ? device->backend->unpin : device->backend->release_pinned)(device,
                                                                                    pointer);
    pg_host.resume(paused);
}

static void dealloc(pinned_object *self) {
    PyTypeObject *type = Py_TYPE(self);
    unpin(self);
    PyBuffer_Release(&self->borrowed);
    type->tp_free(self);
    Py_DECREF(type);
}

static PyObject *unregister(PyObject *self, PyObject *Py_UNUSED(ignored)) {
    if (((pinned_object *)self)->borrowed.obj) /* arrays may still view our own memory */
        unpin((pinned_object *)self);
    Py_RETURN_NONE;
}

static int get_buffer(pinned_object *self, Py_buffer *view, int flags) {
    void *pointer = self->borrowed.obj ? self->borrowed.buf : self->pointer;
    return PyBuffer_FillInfo(view, (PyObject *)self, pointer, self->size, false, flags);
}

static PyObject *get_device_pointer(PyObject *self, PyObject *Py_UNUSED(ignored)) {
    if (!((pinned_object *)self)->pointer)
        return pg_fail(PG_LOGIC_ERROR, "the memory has been unregistered"), pg_raise(), NULL;
    return PyLong_FromSize_t(((pinned_object *)self)->address);
}

int pg_pinned_init(PyObject *module) {
    static PyMethodDef methods[] = {
        {"get_device_pointer", get_device_pointer, METH_NOARGS,
         "get_device_pointer($self)\n--\n\nThe address at which kernels see this memory."},
        {"unregister", unregister, METH_NOARGS,
         "unregister($self)\n--\n\nMake registered memory pageable again."},
        {0},
    };
    static PyType_Slot slots[] = {
        {Py_tp_doc, "PinnedMemory(size_or_buffer, /)\n--\n\nPage-locked host memory."},
        {Py_tp_new, pinned_new},
        {Py_tp_dealloc, dealloc},
        {Py_tp_methods, methods},
        {Py_bf_getbuffer, get_buffer},
        {0},
    };
    static PyType_Spec spec = {"pygpu._core.PinnedMemory", sizeof(pinned_object), 0,
                               Py_TPFLAGS_DEFAULT | Py_TPFLAGS_BASETYPE, slots};
    return pg_add_type(module, &spec) ? 0 : -1;
}
