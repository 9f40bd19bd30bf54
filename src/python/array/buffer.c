/* The buffer protocol. Device memory is not host memory, so every buffer is a snapshot of its own.
 *
 * A read-only one is a NumPy array that the consumer keeps alive. A writable one belongs to a host
 * view, as in `with a.host_view()`, which writes it back when it closes. While a host view is open,
 * the array's storage refuses all other use. */
#include "python/array/array.h"

typedef struct {
    PyObject_HEAD
    pg_array *array;
    PyArrayObject *snapshot; /* outlives the closing, for consumers that keep its pointer */
    PyArrayObject *shown;    /* while open, a view of it that the user may reshape */
    PyObject *elements;      /* see pg_watch_element */
} host_view;

static PyTypeObject *host_view_type;

static int reserve_for_host(pg_storage *storage) {
    if (pg_gate(storage, PG_WRITE, &storage->context->default_stream) < 0)
        return -1;
    storage->lent_to_host = true;
    return 0;
}

static PyObject *new_host_view(PyObject *self, PyObject *Py_UNUSED(ignored)) {
    host_view *view = (host_view *)host_view_type->tp_alloc(host_view_type, 0);
    if (view)
        view->array = (pg_array *)Py_NewRef(self);
    return (PyObject *)view;
}

/* A consumer may ask for a writable buffer only to read it, so an element stays a copy. */
static int claim(host_view *self) {
    return self->array->source && !self->array->readonly
               ? pg_watch_element((PyObject *)self->array, &self->elements)
               : pg_array_claim(self->array);
}

static int open_host_view(host_view *self, char order,
                          PyArrayObject *(*download)(pg_array *, char)) {
    /* An alias keeps the snapshot's shape, whatever is assigned to the array's meanwhile. */
    pg_array *array = claim(self) < 0 ? NULL : pg_array_alias(self->array);
    PyArrayObject *snapshot = array ? pg_as_declared(download(array, order), array) : NULL;
    PyObject *shown = snapshot ? PyArray_View(snapshot, NULL, NULL) : NULL;
    if (!shown || PG_ALLOCATING(pg_context_of(array), reserve_for_host(array->view.storage)) < 0) {
        Py_XDECREF(shown);
        Py_XDECREF(snapshot);
        Py_XDECREF(array);
        return -1;
    }
    Py_SETREF(self->array, array);
    Py_XSETREF(self->snapshot, snapshot);
    self->shown = (PyArrayObject *)shown;
    return 0;
}

static int close_host_view(host_view *self) {
    if (!self->shown)
        return 0;
    PyArray_CLEARFLAGS(self->shown, NPY_ARRAY_WRITEABLE); /* a later write would be lost */
    PyArray_CLEARFLAGS(self->snapshot, NPY_ARRAY_WRITEABLE);
    Py_CLEAR(self->shown);
    self->array->view.storage->lent_to_host = false;
    int status = pg_assign(self->array, (PyObject *)self->snapshot);
    if (status == 0 && self->elements)
        status = pg_pass_on_writes(self->elements);
    Py_CLEAR(self->elements);
    return status;
}

/* For callers that cannot raise, and may be in the middle of raising something else. */
static void close_host_view_quietly(host_view *self) {
    PyObject *type, *value, *traceback;
    PyErr_Fetch(&type, &value, &traceback);
    if (close_host_view(self) < 0)
        PyErr_WriteUnraisable(NULL);
    PyErr_Restore(type, value, traceback);
}

static void host_view_release_buffer(host_view *self, Py_buffer *Py_UNUSED(view)) {
    close_host_view_quietly(self);
}

static void host_view_dealloc(host_view *self) {
    close_host_view_quietly(self);
    Py_DECREF(self->array);
    Py_XDECREF(self->snapshot);
    Py_XDECREF(self->elements);
    host_view_type->tp_free(self);
    Py_DECREF(host_view_type);
}

static PyObject *host_view_enter(PyObject *self, PyObject *Py_UNUSED(ignored)) {
    host_view *view = (host_view *)self;
    return open_host_view(view, 'K', pg_array_to_host) < 0 ? NULL : Py_NewRef(view->shown);
}

static PyObject *host_view_exit(PyObject *self, PyObject *Py_UNUSED(args)) {
    return close_host_view((host_view *)self) < 0 ? NULL : Py_NewRef(Py_None);
}

static bool asks_for(int flags, int request) { return (flags & request) == request; }

int pg_array_get_buffer(pg_array *self, Py_buffer *view, int flags) {
    view->obj = NULL;
    /* numpy.ndarray(buffer=a) asks in this way, then releases the buffer and keeps its pointer. */
    if (asks_for(flags, PyBUF_ANY_CONTIGUOUS) && !asks_for(flags, PyBUF_FORMAT)) {
        PyErr_SetString(PyExc_BufferError, "a GPUArray's buffer is a temporary snapshot, which "
                                           "cannot back another array; use get()");
        return -1;
    }
    bool writable = asks_for(flags, PyBUF_WRITABLE);
    if (writable && self->readonly) {
        PyErr_SetString(PyExc_BufferError, "the array is read-only");
        return -1;
    }
    /* NumPy asks with a format. Whoever asks without one wants the bytes. */
    if (!writable && asks_for(flags, PyBUF_FORMAT) && pg_is_sure_mask((PyObject *)self)) {
        PyObject *bools = pg_as_truth((PyObject *)self);
        int status = bools ? pg_array_get_buffer((pg_array *)bools, view, flags) : -1;
        Py_XDECREF(bools);
        return status;
    }
    char order = 'K';
    if (asks_for(flags, PyBUF_F_CONTIGUOUS))
        order = 'F';
    else if (!asks_for(flags, PyBUF_STRIDES) || asks_for(flags, PyBUF_C_CONTIGUOUS) ||
             asks_for(flags, PyBUF_ANY_CONTIGUOUS))
        order = 'C';
    if (pg_check_implicit_download(self) < 0)
        return -1;
    PyObject *owner =
        writable ? new_host_view((PyObject *)self, NULL)
                 : (PyObject *)pg_as_declared(pg_array_to_host_implicitly(self, order), self);
    if (owner && writable &&
        open_host_view((host_view *)owner, order, pg_array_to_host_implicitly) < 0)
        Py_CLEAR(owner);
    if (!owner)
        return -1;
    PyArrayObject *snapshot = writable ? ((host_view *)owner)->snapshot : (PyArrayObject *)owner;
    if (!writable)
        PyArray_CLEARFLAGS(snapshot, NPY_ARRAY_WRITEABLE);
    int status = PyObject_GetBuffer((PyObject *)snapshot, view, flags);
    if (status == 0)
        Py_SETREF(view->obj, Py_NewRef(owner));
    Py_DECREF(owner);
    return status;
}

/* Never called, as view->obj is the snapshot's owner. Its presence tells NumPy that the pointer
 * does not outlive the buffer. */
void pg_array_release_buffer(pg_array *Py_UNUSED(self), Py_buffer *Py_UNUSED(view)) {}

static PyObject *to_numpy(pg_array *self, PG_FASTCALL) {
    static const pg_signature signature = {"__array__", 0, 2, {"dtype", "copy"}};
    PyObject *given[2];
    bool copy;
    PyArray_Descr *descr = NULL;
    if (pg_parse(&signature, PG_ARGUMENTS, given) < 0 || pg_parse_flag(given[1], &copy) < 0)
        return NULL;
    if (given[1] && !copy)
        return PyErr_Format(PyExc_ValueError,
                            "device memory cannot be viewed from the host without a copy");
    PyArrayObject *host = pg_check_implicit_download(self) < 0
                              ? NULL
                              : pg_as_declared(pg_array_to_host_implicitly(self, 'K'), self);
    if (host && given[0])
        Py_SETREF(host, PyArray_DescrConverter(given[0], &descr)
                            ? (PyArrayObject *)PyArray_FromArray(host, descr, NPY_ARRAY_FORCECAST)
                            : NULL);
    if (host && !copy)
        PyArray_CLEARFLAGS(host, NPY_ARRAY_WRITEABLE); /* so that no write is lost silently */
    return (PyObject *)host;
}

int pg_buffer_init(PyObject *module) {
    static PyMethodDef host_view_methods[] = {{"__enter__", host_view_enter, METH_NOARGS, NULL},
                                              {"__exit__", host_view_exit, METH_VARARGS, NULL},
                                              {0}};
    static PyType_Slot slots[] = {{Py_tp_dealloc, host_view_dealloc},
                                  {Py_tp_methods, host_view_methods},
                                  {Py_bf_releasebuffer, host_view_release_buffer},
                                  {0}};
    static PyType_Spec spec = {"pygpu._core.HostView", sizeof(host_view), 0,
                               Py_TPFLAGS_DEFAULT | Py_TPFLAGS_DISALLOW_INSTANTIATION, slots};
    static PyMethodDef methods[] = {
        {"host_view", new_host_view, METH_NOARGS,
         "host_view($self)\n--\n\nFor `with`: a writable NumPy copy that is written back on exit."},
        PG_METHOD("__array__", to_numpy,
                  "__array__($self, dtype=None, copy=None)\n--\n\nA NumPy copy, which is read-only "
                  "unless `copy` is true."),
        {0},
    };
    return (host_view_type = pg_add_type(module, &spec)) ? pg_array_add_methods(methods) : -1;
}
