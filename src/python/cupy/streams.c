/* The `stream=` of a kernel's call. The kernel runs on the default stream in any case, but takes
 * its turn in another library's stream, as with a guest (runtime/ordering.h). */
#include "python/cupy/cupy.h"

enum { LAST_DEFAULT_HANDLE = 2 };

/* The layer's streams say which handle needs ordering. For anything else CuPy asks only for `ptr`,
 * so programs pass PyTorch's handle in a named tuple. */
static PyObject *handle_of(PyObject *stream) {
    PyObject *handle = PyObject_GetAttrString(stream, "_guest");
    if (handle || !PyErr_ExceptionMatches(PyExc_AttributeError))
        return handle;
    PyErr_Clear();
    if (!(handle = PyObject_GetAttrString(stream, "ptr")))
        PyErr_Format(PyExc_TypeError,
                     "stream must be None, a cupy.cuda.Stream or an object with a CUDA stream's "
                     "handle as `ptr`, not %R",
                     stream);
    return handle;
}

static int order(void *earlier, void *later) {
    pg_context *context = pg_current_context();
    if (!context)
        return -1;
    return pg_order_streams(context->device, earlier, later) < 0 ? pg_raise() : 0;
}

int pg_follow_stream(PyObject *stream, void **guest) {
    *guest = NULL;
    if (!stream)
        return 0;
    PyObject *handle = handle_of(stream), *number = handle ? PyNumber_Index(handle) : NULL;
    void *native = number ? PyLong_AsVoidPtr(number) : NULL;
    Py_XDECREF(handle);
    Py_XDECREF(number);
    if (PyErr_Occurred())
        return -1;
    return (uintptr_t)native > LAST_DEFAULT_HANDLE ? order(*guest = native, NULL) : 0;
}

int pg_lead_stream(void *guest) { return guest ? order(NULL, guest) : 0; }
