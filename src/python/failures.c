/* For the tests: allocations that fail on demand. */
#include "python/driver/driver.h"

static PyObject *refuse_allocations(PyObject *Py_UNUSED(module), PyObject *args) {
    unsigned after, count;
    pg_context *context;
    if (!PyArg_ParseTuple(args, "II", &after, &count) || !(context = pg_current_context()))
        return NULL;
    pg_lock(context);
    unsigned unspent = pg_pool_refuse(context, after, count);
    pg_unlock(context);
    return PyLong_FromUnsignedLong(unspent);
}

int pg_failures_init(PyObject *module) {
    static PyMethodDef functions[] = {
        {"refuse_allocations", refuse_allocations, METH_VARARGS,
         "refuse_allocations(after, count, /)\n--\n\nGrant `after` more blocks, then refuse "
         "`count`. Returns how many of the previous call's refusals never happened."},
        {0},
    };
    return PyModule_AddFunctions(module, functions);
}
