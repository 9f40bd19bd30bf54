/* Calls from the extension up into Python. callbacks.def lists those into pygpu's own modules. */
#include "python/core.h"

static struct {
    const char *module, *name;
    PyObject *found; /* owned for the life of the process */
} callbacks[] = {
#define PG_CALLBACK(package, module, name) {package "." #module, #name, NULL},
#include "python/callbacks.def"
#undef PG_CALLBACK
};

PyObject *pg_import(PyObject **cache, const char *module, const char *name) {
    PyObject *imported = PyImport_ImportModule(module);
    PyObject *found = imported ? PyObject_GetAttrString(imported, name) : NULL;
    Py_XDECREF(imported);
    if (found)
        Py_XSETREF(*cache, found);
    return found;
}

PyObject *pg_callback(pg_callback_row row) {
    PyObject **found = &callbacks[row].found;
    return *found ? *found : pg_import(found, callbacks[row].module, callbacks[row].name);
}

PyObject *pg_call_with_self(PyObject *function, PyObject *self, PG_FASTCALL) {
    PyObject *bound = function ? PyMethod_New(function, self) : NULL;
    PyObject *result = bound ? PyObject_Vectorcall(bound, args, (size_t)nargs, kwnames) : NULL;
    Py_XDECREF(bound);
    return result;
}

static PyObject *resolve_callbacks(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(ignored)) {
    PyObject *all = PyList_New(0);
    for (size_t row = 0; all && row < PG_COUNT(callbacks); row++) {
        PyObject *found = pg_callback((pg_callback_row)row);
        if (!found || PyList_Append(all, found) < 0)
            Py_CLEAR(all);
    }
    return all;
}

int pg_callbacks_init(PyObject *module) {
    static PyMethodDef functions[] = {
        {"resolve_callbacks", resolve_callbacks, METH_NOARGS,
         PyDoc_STR(
             "resolve_callbacks()\n--\n\nFor the tests: what each row of callbacks.def names.")},
        {0},
    };
    return PyModule_AddFunctions(module, functions);
}
