/* Starts and stops a device's trace, for pygpu.profile. */
#include "python/driver/driver.h"

#include "runtime/trace.h"

static PyObject *start_trace(PyObject *Py_UNUSED(module), PyObject *device) {
    pg_context *context = pg_parse_device(device);
    if (!context ||
        PG_ALLOCATING(context, pg_flush_what_fits(context) < 0 ? -1 : pg_trace_start(context)) < 0)
        return NULL;
    Py_RETURN_NONE;
}

static PyObject *stop_trace(PyObject *Py_UNUSED(module), PyObject *device) {
    pg_context *context = pg_parse_device(device);
    if (!context)
        return NULL;
    pg_trace_entry *entries = NULL;
    /* The trace ends even if the deferred work cannot be launched. */
    int flushed = PG_ALLOCATING(context, pg_flush_what_fits(context));
    int stopped = PG_LOCKED(context, pg_trace_stop(context, &entries));
    PyObject *list = flushed < 0 || stopped < 0 ? NULL : PyList_New(0);
    for (const pg_trace_entry *entry = entries; entry && list; entry = entry->next) {
        const unsigned *grid = entry->grid.grid, *block = entry->grid.block;
        PyObject *row = Py_BuildValue("sdnzz(III)(III)z", entry->name ? entry->name : "kernel",
                                      1e-3 * entry->milliseconds, (Py_ssize_t)entry->bytes,
                                      entry->reason, entry->source, grid[0], grid[1], grid[2],
                                      block[0], block[1], block[2], entry->how);
        if (!row || PyList_Append(list, row) < 0)
            Py_CLEAR(list);
        Py_XDECREF(row);
    }
    pg_trace_free(context, entries);
    return list;
}

int pg_profiler_init(PyObject *module) {
    static PyMethodDef functions[] = {
        {"start_trace", start_trace, METH_O,
         "start_trace(device, /)\n--\n\nRecord the kernels that the device runs from now on."},
        {"stop_trace", stop_trace, METH_O,
         "stop_trace(device, /)\n--\n\nWait for the recorded kernels, and list their name, "
         "seconds, bytes, reason, source, grid, block and how each ran."},
        {0},
    };
    return PyModule_AddFunctions(module, functions);
}
