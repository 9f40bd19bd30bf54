/* For the tests: allocations that fail on demand, and a peak that starts afresh. */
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

static PyObject *reset_peak(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(ignored)) {
    pg_context *context = pg_current_context();
    if (!context)
        return NULL;
    pg_lock(context);
    context->stats.peak_bytes_in_use = context->stats.bytes_in_use;
    pg_unlock(context);
    Py_RETURN_NONE;
}

int pg_failures_init(PyObject *module) {
    static PyMethodDef functions[] = {
        {"refuse_allocations", refuse_allocations, METH_VARARGS,
         "refuse_allocations(after, count, /)\n--\n\nGrant `after` more blocks, then refuse "
         "`count`. Returns how many of the previous call's refusals never happened."},
        {"reset_peak", reset_peak, METH_NOARGS,
         "reset_peak()\n--\n\nMake peak_bytes_in_use count from now."},
        {0},
    };
    return PyModule_AddFunctions(module, functions);
}
