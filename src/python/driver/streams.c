/* Stream and Event. Deferred work runs on the default stream, so whatever observes the order of
 * streams flushes first. */
#include "python/driver/driver.h"

typedef struct {
    PyObject_HEAD
    PyObject *weak_references;
    pg_context *context;
    pg_stream stream;
} stream_object;

typedef struct {
    PyObject_HEAD
    PyObject *weak_references;
    pg_context *context;
    void *native;
    bool recorded;
} event_object;

static PyTypeObject *stream_type, *event_type;

bool pg_is_stream(PyObject *object) { return PyObject_TypeCheck(object, stream_type); }

int pg_check_stream(PyObject *object) {
    if (!object || object == Py_None || pg_is_stream(object))
        return 0;
    PyErr_Format(PyExc_TypeError, "stream must be a pygpu.driver.Stream or None, not %R", object);
    return -1;
}

pg_stream *pg_parse_stream(PyObject *object, pg_context *context) {
    if (!object || object == Py_None)
        return &context->default_stream;
    if (pg_check_stream(object) < 0)
        return NULL;
    if (((stream_object *)object)->context == context)
        return &((stream_object *)object)->stream;
    PyErr_SetString(PyExc_ValueError, "the stream belongs to another device than the data");
    return NULL;
}

static event_object *recorded_event(PyObject *object) {
    if (!PyObject_TypeCheck(object, event_type))
        PyErr_Format(PyExc_TypeError, "expected a pygpu.driver.Event, not %R", object);
    else if (!((event_object *)object)->recorded)
        PyErr_SetString(PG_PYTHON(errors, LogicError),
                        "the event has no time yet; call its record() first");
    else
        return (event_object *)object;
    return NULL;
}

static PyObject *truth_or_error(int outcome) {
    return outcome < 0 ? (pg_raise(), NULL) : PyBool_FromLong(outcome);
}

/* Flags are accepted and ignored: every stream is ordered against the default one. */
static PyObject *new_on_current_device(PyTypeObject *type, PyObject *args, PyObject *kwargs,
                                       pg_context **context) {
    unsigned flags;
    if (!PyArg_ParseTupleAndKeywords(args, kwargs, "|I", (char *[]){"flags", NULL}, &flags) ||
        !(*context = pg_current_context()))
        return NULL;
    return type->tp_alloc(type, 0);
}

static PyObject *stream_new(PyTypeObject *type, PyObject *args, PyObject *kwargs) {
    pg_context *context;
    stream_object *self = (stream_object *)new_on_current_device(type, args, kwargs, &context);
    if (self && pg_stream_open(self->context = context, &self->stream) < 0) {
        pg_raise();
        Py_CLEAR(self);
    }
    return (PyObject *)self;
}

static void stream_dealloc(stream_object *self) {
    PyTypeObject *type = Py_TYPE(self);
    PyObject_ClearWeakRefs((PyObject *)self);
    if (self->stream.native && Py_IsInitialized()) /* closing may wait for the device */
        pg_stream_close(self->context, &self->stream);
    type->tp_free(self);
    Py_DECREF(type);
}

static PyObject *stream_synchronize(PyObject *object, PyObject *Py_UNUSED(ignored)) {
    stream_object *self = (stream_object *)object;
    return pg_synchronize(self->context, &self->stream) < 0 ? NULL : Py_NewRef(Py_None);
}

static PyObject *stream_is_done(PyObject *object, PyObject *Py_UNUSED(ignored)) {
    stream_object *self = (stream_object *)object;
    return truth_or_error(PG_CALL(self->context->device, stream_is_done, self->stream.native));
}

static PyObject *stream_wait_for_event(PyObject *object, PyObject *argument) {
    stream_object *self = (stream_object *)object;
    if (!PyObject_TypeCheck(argument, event_type))
        return (PyObject *)recorded_event(argument);
    if (((event_object *)argument)->context->device->is_cuda != self->context->device->is_cuda)
        return PyErr_Format(PyExc_ValueError, "the event belongs to another kind of device");
    void *event = ((event_object *)argument)->native;
    if (PG_CALL(self->context->device, stream_wait, self->stream.native, event) < 0)
        return pg_raise(), NULL;
    Py_RETURN_NONE;
}

static PyObject *stream_handle(PyObject *self, void *Py_UNUSED(closure)) {
    return PyLong_FromVoidPtr(((stream_object *)self)->stream.native);
}

static PyObject *event_new(PyTypeObject *type, PyObject *args, PyObject *kwargs) {
    pg_context *context;
    event_object *self = (event_object *)new_on_current_device(type, args, kwargs, &context);
    if (!self)
        return NULL;
    self->context = context;
    if (PG_CALL(context->device, event_create, true, &self->native) < 0) {
        pg_raise();
        Py_CLEAR(self);
    }
    return (PyObject *)self;
}

static void event_dealloc(event_object *self) {
    PyTypeObject *type = Py_TYPE(self);
    PyObject_ClearWeakRefs((PyObject *)self);
    if (self->native)
        PG_CALL(self->context->device, event_destroy, self->native);
    type->tp_free(self);
    Py_DECREF(type);
}

static PyObject *event_record(event_object *self, PG_FASTCALL) {
    static const pg_signature signature = {"record", 0, 1, {"stream"}};
    PyObject *given;
    pg_stream *stream;
    if (pg_parse(&signature, PG_ARGUMENTS, &given) < 0 ||
        !(stream = pg_parse_stream(given, self->context)) ||
        PG_ALLOCATING(self->context, pg_flush(self->context)) < 0)
        return NULL;
    if (PG_CALL(self->context->device, event_record, self->native, stream->native) < 0)
        return pg_raise(), NULL;
    self->recorded = true;
    return Py_NewRef(self);
}

static int wait_for(const event_object *event) {
    if (pg_await_event(event->context, event->native) < 0)
        return -1;
    if (PG_BLOCKING(event->context, event_synchronize, event->native) < 0 ||
        pg_check_faults(event->context) < 0)
        return pg_raise();
    pg_release_finished();
    return 0;
}

static PyObject *event_synchronize(PyObject *self, PyObject *Py_UNUSED(ignored)) {
    return wait_for((event_object *)self) < 0 ? NULL : Py_NewRef(self);
}

static PyObject *event_query(PyObject *object, PyObject *Py_UNUSED(ignored)) {
    event_object *self = (event_object *)object;
    return truth_or_error(PG_CALL(self->context->device, event_is_done, self->native));
}

static PyObject *event_time_till(PyObject *first, PyObject *second) {
    event_object *start = recorded_event(first), *end = start ? recorded_event(second) : NULL;
    if (end && end->context != start->context)
        return PyErr_Format(PyExc_ValueError, "the events belong to different devices");
    if (!end || wait_for(start) < 0 || wait_for(end) < 0)
        return NULL;
    float milliseconds;
    if (PG_CALL(end->context->device, event_elapsed, start->native, end->native, &milliseconds) < 0)
        return pg_raise(), NULL;
    return PyFloat_FromDouble(milliseconds);
}

static PyObject *event_time_since(PyObject *self, PyObject *start) {
    return event_time_till(start, self);
}

static PyObject *refuse_ipc(PyObject *Py_UNUSED(self), PyObject *Py_UNUSED(args)) {
    return PyErr_Format(PyExc_NotImplementedError,
                        "pygpu has no IPC handles; synchronize() and tell the other process");
}

static PyObject *is_idle(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(ignored)) {
    pg_context *context = pg_current_context();
    return context ? truth_or_error(PG_CALL(context->device, stream_is_done, NULL)) : NULL;
}

static PyObject *set_guest_stream(PyObject *Py_UNUSED(module), PyObject *handle) {
    void *stream = PyLong_AsVoidPtr(handle);
    pg_context *context = PyErr_Occurred() ? NULL : pg_current_context();
    if (!context)
        return NULL;
    pg_set_guest(context, stream);
    Py_RETURN_NONE;
}

static PyMethodDef stream_methods[] = {
    {"synchronize", stream_synchronize, METH_NOARGS,
     "synchronize($self)\n--\n\nWait until the stream's work is done."},
    {"is_done", stream_is_done, METH_NOARGS,
     "is_done($self)\n--\n\nWhether the stream's work is done."},
    {"wait_for_event", stream_wait_for_event, METH_O,
     "wait_for_event($self, event, /)\n--\n\nHold back later work until the event happens."},
    {0},
};

static PyMethodDef event_methods[] = {
    PG_METHOD("record", event_record,
              "record($self, stream=None)\n--\n\nPlace the event after the work so far."),
    {"synchronize", event_synchronize, METH_NOARGS,
     "synchronize($self)\n--\n\nWait until the event happens."},
    {"query", event_query, METH_NOARGS, "query($self)\n--\n\nWhether the event has happened."},
    {"time_till", event_time_till, METH_O,
     "time_till($self, end, /)\n--\n\nMilliseconds until another event; waits for both."},
    {"time_since", event_time_since, METH_O,
     "time_since($self, start, /)\n--\n\nMilliseconds since another event; waits for both."},
    {"ipc_handle", refuse_ipc, METH_VARARGS, "ipc_handle($self, /, *args)\n--\n\nNot available."},
    {0},
};

int pg_streams_init(PyObject *module) {
    static PyGetSetDef stream_properties[] = {
        {"handle", stream_handle, NULL, "The CUstream, as an integer.", NULL}, {0}};
    static PyMemberDef stream_members[] = {PG_WEAK_REFERENCES(stream_object), {0}};
    static PyType_Slot stream_slots[] = {
        {Py_tp_doc, "Stream(flags=0)\n--\n\nA queue of work that may overlap with other streams."},
        {Py_tp_new, stream_new},
        {Py_tp_dealloc, stream_dealloc},
        {Py_tp_methods, stream_methods},
        {Py_tp_members, stream_members},
        {Py_tp_getset, stream_properties},
        {0}};
    static PyMemberDef event_members[] = {PG_WEAK_REFERENCES(event_object), {0}};
    static PyType_Slot event_slots[] = {
        {Py_tp_doc, "Event(flags=0)\n--\n\nA point in a stream, to wait for or to time."},
        {Py_tp_new, event_new},
        {Py_tp_dealloc, event_dealloc},
        {Py_tp_methods, event_methods},
        {Py_tp_members, event_members},
        {0}};
    static PyMethodDef functions[] = {
        {"is_idle", is_idle, METH_NOARGS,
         "is_idle()\n--\n\nWhether the work launched on the default stream is done."},
        {"set_guest_stream", set_guest_stream, METH_O,
         "set_guest_stream(handle, /)\n--\n\nKeep this thread's calls in order with another "
         "library's stream on the current device, or for 0 with none."},
        {0}};
    unsigned flags = Py_TPFLAGS_DEFAULT | Py_TPFLAGS_BASETYPE;
    stream_type = pg_add_type(module, &(PyType_Spec){"pygpu.driver.Stream", sizeof(stream_object),
                                                     0, flags, stream_slots});
    if (stream_type)
        event_type = pg_add_type(module, &(PyType_Spec){"pygpu.driver.Event", sizeof(event_object),
                                                        0, flags, event_slots});
    return event_type ? PyModule_AddFunctions(module, functions) : -1;
}
