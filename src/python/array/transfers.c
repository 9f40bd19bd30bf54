/* The extension's side of pygpu/_base/transfers.py, and errors that must survive a conversion. */
#include "python/array/array.h"

#include "python/driver/driver.h"

int pg_note_transfer(pg_context *context, pg_transfer_kind kind, size_t size) {
    if (!context->trace || !size)
        return 0;
    return pg_status_of(PG_CALL_PYTHON(transfers, record, "OOnO", pg_device_object(context),
                                       kind == PG_UPLOAD ? Py_True : Py_False, (Py_ssize_t)size,
                                       kind == PG_IMPLICIT_DOWNLOAD ? Py_True : Py_False));
}

int pg_check_implicit_download(pg_array *array) {
    if (pg_view_size(&array->view) <= 1)
        return 0;
    PyObject *setting = PG_PYTHON(transfers, forbidden), *forbidden;
    if (!setting || PyContextVar_Get(setting, NULL, &forbidden) < 0)
        return -1;
    bool allowed = forbidden == Py_False;
    Py_DECREF(forbidden);
    return allowed ? 0 : pg_status_of(PG_CALL_PYTHON(transfers, refuse_download, "(O)", array));
}

static PyObject *check_implicit_download(PyObject *Py_UNUSED(module), PyObject *object) {
    pg_array *array = pg_expect_array(object, "a");
    return !array || pg_check_implicit_download(array) < 0 ? NULL : Py_NewRef(Py_None);
}

/* NumPy converts an object by trying __index__, the buffer protocol and __array__ in turn, and
 * clears what the first ones raise. A bad index or Ctrl-C is raised only once, so the next try
 * would succeed. Hence a conversion keeps its exception, and the next one raises it again unless it
 * has reached Python code, which gives it a longer traceback or holds it as the cause of another.
 * NumPy holds the GIL between its tries, so one place does for all threads. */
static struct {
    PyObject *exception, *traceback;
    PyThreadState *thread;
} kept;

static bool has_reached_python(void) {
    PyObject *traceback = PyException_GetTraceback(kept.exception);
    Py_XDECREF(traceback);
    return traceback != kept.traceback || Py_REFCNT(kept.exception) > 1;
}

/* A traceback keeps frames alive, and with them arrays, so this runs as soon as Python does. */
static int drop_if_delivered(void *Py_UNUSED(nothing)) {
    if (kept.exception && has_reached_python()) {
        Py_CLEAR(kept.exception);
        Py_CLEAR(kept.traceback);
    }
    return 0;
}

int pg_raise_swallowed_error(void) {
    drop_if_delivered(NULL);
    if (!kept.exception || kept.thread != PyThreadState_Get())
        return 0;
    PyErr_Restore(Py_NewRef(Py_TYPE(kept.exception)), Py_NewRef(kept.exception),
                  Py_XNewRef(kept.traceback));
    return -1;
}

void pg_keep_error(void) {
    PyObject *type, *exception, *traceback;
    PyErr_Fetch(&type, &exception, &traceback);
    PyErr_NormalizeException(&type, &exception, &traceback);
    if (traceback)
        PyException_SetTraceback(exception, traceback);
    Py_XSETREF(kept.exception, Py_NewRef(exception));
    Py_XSETREF(kept.traceback, PyException_GetTraceback(exception));
    kept.thread = PyThreadState_Get();
    Py_AddPendingCall(drop_if_delivered, NULL);
    PyErr_Restore(type, exception, traceback);
}

int pg_transfers_init(PyObject *module) {
    static PyMethodDef functions[] = {
        {"check_implicit_download", check_implicit_download, METH_O,
         "check_implicit_download(a, /)\n--\n\nRaise if the program has forbidden such a "
         "download."},
        {0},
    };
    return PyModule_AddFunctions(module, functions);
}
