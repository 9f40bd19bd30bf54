/* The driver interface's copies and memsets: raw bytes, with sizes checked where they are known. */
#include "python/driver/driver.h"

#include "runtime/transfer.h"

static int start_copy(const pg_pointer *pointer, pg_address host, size_t size, bool upward,
                      pg_stream *stream) {
    pg_context *context = pointer->context;
    if (pg_gate_pointer(pointer, upward ? PG_WRITE : PG_READ, stream) < 0)
        return -1;
    pg_address device = pg_pointer_address(pointer);
    *(upward ? &context->stats.uploads : &context->stats.downloads) += 1;
    if (!size)
        return 0;
    return PG_BLOCKING(context, copy, upward ? device : host, upward ? host : device, size,
                       stream->native);
}

int pg_copy_async(const pg_pointer *pointer, void *host, size_t size, bool upward,
                  pg_stream *stream, PyObject *owner) {
    pg_context *context = pointer->context;
    if (PG_ALLOCATING(context, start_copy(pointer, (pg_address)host, size, upward, stream)) < 0)
        return -1;
    return pg_hold(context->device, stream->native, owner, 0) < 0 ? pg_raise() : 0;
}

/* A pointer to at least `size` bytes. */
static int parse_span(PyObject *object, const char *parameter, pg_intent intent, size_t size,
                      pg_pointer *pointer) {
    if ((intent == PG_WRITE && pg_is_array(object) && pg_array_claim((pg_array *)object) < 0) ||
        pg_parse_pointer(object, parameter, pointer) < 0)
        return -1;
    if (size <= pointer->room)
        return 0;
    pg_fail(PG_LOGIC_ERROR, "cannot %s %zu bytes: %s has only %zu on the device",
            intent == PG_WRITE ? "write" : "read", size, parameter, pointer->room);
    return pg_raise();
}

static int parse_count(PyObject *object, const char *parameter, size_t *count) {
    Py_ssize_t value = PyNumber_AsSsize_t(object, PyExc_OverflowError);
    if (value < 0 && !PyErr_Occurred())
        PyErr_Format(PyExc_ValueError, "%s must not be negative, and is %zd", parameter, value);
    *count = (size_t)value;
    return value < 0 ? -1 : 0;
}

/* A new reference to the object, or to a contiguous copy in the machine's byte order. */
static PyObject *plain_bytes_of(PyObject *object, bool may_copy) {
    PyArrayObject *array = (PyArrayObject *)object;
    if (pg_is_array(object) || pg_is_allocation(object))
        return PyErr_Format(PyExc_TypeError,
                            "%s must be host memory; between device buffers, use "
                            "memcpy_dtod",
                            may_copy ? "src" : "dest");
    if (!PyArray_Check(object))
        return Py_NewRef(object);
    if (PyDataType_REFCHK(PyArray_DESCR(array)))
        return PyErr_Format(PyExc_TypeError, "an array of Python objects has no bytes to copy");
    if (PyArray_ISONESEGMENT(array) && PyArray_ISNOTSWAPPED(array))
        return Py_NewRef(object);
    if (!may_copy)
        return PyErr_Format(PyExc_ValueError, "dest must be contiguous and in the machine's byte "
                                              "order; GPUArray.get() fills any array");
    PyArray_Descr *native = PyArray_DescrNewByteorder(PyArray_DESCR(array), NPY_NATIVE);
    return native ? PyArray_CastToType(array, native, PyArray_ISFORTRAN(array)) : NULL;
}

static int copy_now(const pg_pointer *pointer, void *host, size_t size, bool upward) {
    pg_context *context = pointer->context;
    if (pg_gate_pointer(pointer, upward ? PG_WRITE : PG_READ, &context->default_stream) < 0)
        return -1;
    if (!size)
        return 0;
    return upward ? pg_upload(context, pg_pointer_address(pointer), host, size)
                  : pg_download(context, host, pg_pointer_address(pointer), size);
}

/* `given` is dest, src and stream. */
static PyObject *copy_with_host(PyObject **given, bool upward, bool asynchronous) {
    PyObject *host = plain_bytes_of(given[upward], upward);
    Py_buffer bytes;
    int flags = PyBUF_ANY_CONTIGUOUS | (upward ? 0 : PyBUF_WRITABLE), status = -1;
    if (!host || PyObject_GetBuffer(host, &bytes, flags) < 0) {
        Py_XDECREF(host);
        return NULL;
    }
    size_t size = (size_t)bytes.len;
    pg_pointer pointer;
    pg_stream *stream;
    if (parse_span(given[!upward], upward ? "dest" : "src", upward ? PG_WRITE : PG_READ, size,
                   &pointer) < 0 ||
        !(stream = pg_parse_stream(given[2], pointer.context)) ||
        pg_note_transfer(pointer.context, upward ? PG_UPLOAD : PG_DOWNLOAD, size) < 0)
        goto done;
    if (asynchronous)
        status = pg_copy_async(&pointer, bytes.buf, size, upward, stream, host);
    else if (upward || pg_await_stream(pointer.context, stream, pointer.storage) == 0)
        status = PG_ALLOCATING(pointer.context, copy_now(&pointer, bytes.buf, size, upward));
done:
    PyBuffer_Release(&bytes);
    Py_DECREF(host);
    return status < 0 ? NULL : Py_NewRef(Py_None);
}

static int copy_on_device(const pg_pointer *to, const pg_pointer *from, size_t size,
                          pg_stream *stream) {
    if (pg_gate_all((pg_use[]){{from->storage, PG_READ}, {to->storage, PG_WRITE}}, 2, stream) < 0 ||
        pg_catch_up(to->context) < 0)
        return -1;
    if (!size)
        return 0;
    return PG_BLOCKING(to->context, copy, pg_pointer_address(to), pg_pointer_address(from), size,
                       stream->native);
}

/* The two devices' streams know nothing of each other, so this waits on both sides. The source
 * escapes, as its address must hold while its lock is not held. */
static int copy_between_devices(const pg_pointer *to, pg_pointer from, size_t size) {
    if (!from.context->device->is_cuda || !to->context->device->is_cuda) {
        PyErr_SetString(PyExc_ValueError, "dest and src are on different kinds of device; move "
                                          "arrays with to_gpu(a, device=...)");
        return -1;
    }
    if (PG_ALLOCATING(from.context, pg_gate_escape(from.storage)) < 0 ||
        pg_synchronize(from.context, NULL) < 0)
        return -1;
    from = (pg_pointer){.offset = (int64_t)pg_pointer_address(&from)};
    if (PG_ALLOCATING(to->context, copy_on_device(to, &from, size, &to->context->default_stream)) <
        0)
        return -1;
    return pg_wait(to->context, NULL) < 0 ? pg_raise() : 0;
}

/* `given` is dest, src, size and stream. */
static PyObject *copy_device_bytes(PyObject **given) {
    size_t size;
    pg_pointer to, from;
    pg_stream *stream;
    if (parse_count(given[2], "size", &size) < 0 ||
        parse_span(given[0], "dest", PG_WRITE, size, &to) < 0 ||
        parse_span(given[1], "src", PG_READ, size, &from) < 0)
        return NULL;
    if (!to.storage)
        to.context = from.context;
    if (from.storage && from.context != to.context)
        return copy_between_devices(&to, from, size) < 0 ? NULL : Py_NewRef(Py_None);
    if (!(stream = pg_parse_stream(given[3], to.context)) ||
        PG_ALLOCATING(to.context, copy_on_device(&to, &from, size, stream)) < 0)
        return NULL;
    Py_RETURN_NONE;
}

static int fill_on_device(const pg_pointer *pointer, unsigned value, int width, size_t count,
                          pg_stream *stream) {
    if (pg_gate_pointer(pointer, PG_WRITE, stream) < 0)
        return -1;
    pg_address address = pg_pointer_address(pointer);
    if (address % (unsigned)width)
        return pg_fail(PG_LOGIC_ERROR, "dest is not aligned to %d bytes; use memset_d8", width);
    return count ? PG_BLOCKING(pointer->context, fill, address, value, width, count, stream->native)
                 : 0;
}

/* `given` is dest, data, count and stream. */
static PyObject *fill_device_bytes(PyObject **given, int width) {
    Py_ssize_t value = PyNumber_AsSsize_t(given[1], PyExc_OverflowError);
    if (value == -1 && PyErr_Occurred())
        return NULL;
    if (value >> 8 * width != 0 && value >> (8 * width - 1) != -1)
        return PyErr_Format(PyExc_OverflowError, "%zd does not fit in %d bits", value, 8 * width);
    size_t count, size;
    pg_pointer pointer;
    pg_stream *stream;
    if (parse_count(given[2], "count", &count) < 0 ||
        parse_span(given[0], "dest", PG_WRITE,
                   __builtin_mul_overflow(count, width, &size) ? SIZE_MAX : size, &pointer) < 0 ||
        !(stream = pg_parse_stream(given[3], pointer.context)) ||
        PG_ALLOCATING(pointer.context,
                      fill_on_device(&pointer, (unsigned)value, width, count, stream)))
        return NULL;
    Py_RETURN_NONE;
}

/* Defines a function and its _async form, which also takes a stream. */
#define DEFINE(name, count, call, ...)                                                             \
    DEFINE_ONE(name, false, count, call, __VA_ARGS__)                                              \
    DEFINE_ONE(name##_async, true, count, call, __VA_ARGS__, "stream")
#define DEFINE_ONE(name, is_async, count, call, ...)                                               \
    static PyObject *name(PyObject *Py_UNUSED(module), PG_FASTCALL) {                              \
        enum { ASYNCHRONOUS = is_async };                                                          \
        static const pg_signature signature = {#name, count, count + is_async, {__VA_ARGS__}};     \
        PyObject *given[count + 1] = {0};                                                          \
        return pg_parse(&signature, PG_ARGUMENTS, given) < 0 ? NULL : call;                        \
    }
DEFINE(memcpy_htod, 2, copy_with_host(given, true, ASYNCHRONOUS), "dest", "src")
DEFINE(memcpy_dtoh, 2, copy_with_host(given, false, ASYNCHRONOUS), "dest", "src")
DEFINE(memcpy_dtod, 3, copy_device_bytes(given), "dest", "src", "size")
DEFINE(memset_d8, 3, fill_device_bytes(given, 1), "dest", "data", "count")
DEFINE(memset_d16, 3, fill_device_bytes(given, 2), "dest", "data", "count")
DEFINE(memset_d32, 3, fill_device_bytes(given, 4), "dest", "data", "count")

#define BOTH(name, parameters, doc)                                                                \
    PG_METHOD(#name, name, #name "(" parameters ")\n--\n\n" doc "."),                              \
        PG_METHOD(#name "_async", name##_async,                                                    \
                  #name "_async(" parameters ", stream=None)\n--\n\n" doc ", on a stream.")

int pg_copies_init(PyObject *module) {
    static PyMethodDef functions[] = {
        BOTH(memcpy_htod, "dest, src", "Copy all of a host buffer to the device"),
        BOTH(memcpy_dtoh, "dest, src", "Fill all of a host buffer from the device"),
        BOTH(memcpy_dtod, "dest, src, size", "Copy bytes from device memory to device memory"),
        BOTH(memset_d8, "dest, data, count", "Store an 8-bit value `count` times"),
        BOTH(memset_d16, "dest, data, count", "Store a 16-bit value `count` times"),
        BOTH(memset_d32, "dest, data, count", "Store a 32-bit value `count` times"),
        {0},
    };
    return PyModule_AddFunctions(module, functions);
}
