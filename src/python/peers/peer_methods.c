/* The arguments that PyCUDA and PyOpenCL add to methods which GPUArray has anyway.
 *
 * As the extension starts, each of these methods gains a front that looks for such an argument. A
 * call without any goes straight on, and pygpu/_peers/methods.py takes them out of the others. */
#include "python/driver/driver.h"
#include "python/peers/peers.h"

/* Each method, and whether it takes `stream=` itself. */
#define METHODS(X)                                                                                 \
    X(get, true)                                                                                   \
    X(set, true) X(fill, true) X(astype, true) X(copy, false) X(any, false) X(all, false)

static bool is(PyObject *name, const char *text) {
    return PyUnicode_CompareWithASCIIString(name, text) == 0;
}

static bool is_peers_call(bool takes_stream, PG_FASTCALL) {
    for (Py_ssize_t i = 0; i < nargs && i < 2; i++) /* a queue comes first or second */
        if (pg_is_stream(args[i]))
            return true;
    for (Py_ssize_t k = 0; kwnames && k < PyTuple_GET_SIZE(kwnames); k++) {
        PyObject *name = PyTuple_GET_ITEM(kwnames, k);
        if (is(name, "queue") || is(name, "wait_for") ||
            (!takes_stream && (is(name, "stream") || is(name, "allocator"))))
            return true;
    }
    return false;
}

static PyObject *call(PyObject *own, bool takes_stream, PyObject *self, PG_FASTCALL) {
    if (!is_peers_call(takes_stream, PG_ARGUMENTS))
        return pg_call_descriptor(own, self, PG_ARGUMENTS);
    PyObject *adapt = PG_PYTHON(methods, call_as_peer);
    PyObject *with_own = adapt ? PyMethod_New(adapt, own) : NULL;
    PyObject *result = pg_call_with_self(with_own, self, PG_ARGUMENTS);
    Py_XDECREF(with_own);
    return result;
}

#define X(name, takes_stream)                                                                      \
    static PyObject *own_##name;                                                                   \
    static PyObject *front_##name(PyObject *self, PG_FASTCALL) {                                   \
        return call(own_##name, takes_stream, self, PG_ARGUMENTS);                                 \
    }
METHODS(X)
#undef X

int pg_peer_methods_init(PyObject *Py_UNUSED(module)) {
#define X(name, takes_stream) PG_METHOD(#name, front_##name, NULL),
    static PyMethodDef fronts[] = {METHODS(X){0}};
#undef X
#define X(name, takes_stream) &own_##name,
    PyObject **owns[] = {METHODS(X)};
#undef X
    for (size_t i = 0; i < PG_COUNT(owns); i++) {
        if (!(*owns[i] = PyObject_GetAttrString((PyObject *)pg_array_type, fronts[i].ml_name)))
            return -1;
        fronts[i].ml_doc = ((PyMethodDescrObject *)*owns[i])->d_method->ml_doc;
    }
    return pg_array_add_methods(fronts);
}
