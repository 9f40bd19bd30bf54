/* Whether numpy.errstate asks to hear of floating-point errors; see pygpu/_base/float_errors.py. */
#include "python/compute/compute.h"

#include "python/wrappers.h"

/* NumPy keeps its settings in a context variable, and makes a new object of each change. */
static PyObject *numpys_variable, *latest_settings;
static bool latest_watch;

int pg_watches_float_errors(void) {
    PyObject *settings;
    if (PyContextVar_Get(numpys_variable, NULL, &settings) < 0)
        return -1;
    if (settings == latest_settings) {
        Py_XDECREF(settings);
        return latest_watch;
    }
    PyObject *kinds = PG_CALL_PYTHON(float_errors, watched_kinds, NULL);
    int watches = kinds ? PyObject_IsTrue(kinds) : -1;
    Py_XDECREF(kinds);
    if (watches < 0) {
        Py_XDECREF(settings);
        return -1;
    }
    latest_watch = watches;
    Py_XSETREF(latest_settings, settings);
    return watches;
}

PyObject *pg_call_checked(const char *name, PyObject *self, PG_FASTCALL) {
    PyObject *checked = PG_CALL_PYTHON(float_errors, checked_builtin, "s", name);
    if (checked && self)
        Py_SETREF(checked, PyMethod_New(checked, self));
    if (checked)
        Py_SETREF(checked, PyObject_Vectorcall(checked, args, (size_t)nargs, kwnames));
    return checked;
}

static PyObject *call_heeding(PyObject *self, PyObject *const *args, size_t flagged,
                              PyObject *kwnames) {
    PyObject *function = ((pg_wrapper *)self)->function;
    int checks = pg_watches_float_errors();
    if (!checks)
        return PyObject_Vectorcall(function, args, flagged, kwnames);
    return checks < 0 ? NULL
                      : pg_call_with_self(PG_PYTHON(float_errors, call_whole), function, args,
                                          PyVectorcall_NARGS(flagged), kwnames);
}

static PyObject *create_heeding(PyTypeObject *type, PyObject *args, PyObject *kwargs) {
    PyObject *function;
    return PyArg_ParseTupleAndKeywords(args, kwargs, "O", (char *[]){"function", NULL}, &function)
               ? (PyObject *)pg_wrap(type, function, call_heeding)
               : NULL;
}

/* NumPy does not name its variable, but it is the only one that seterr sets in an empty context. */
static PyObject *find_numpys_variable(void) {
    PyObject *seterr = PG_IMPORT("numpy", "seterr"), *context = seterr ? PyContext_New() : NULL;
    PyObject *variables =
        context && pg_status_of(PyObject_CallMethod(context, "run", "Os", seterr, "ignore")) == 0
            ? PySequence_List(context)
            : NULL;
    PyObject *variable = variables ? PySequence_GetItem(variables, 0) : NULL;
    Py_XDECREF(variables);
    Py_XDECREF(context);
    return variable;
}

int pg_float_errors_init(PyObject *module) {
    if (!(numpys_variable = find_numpys_variable()))
        return -1;
    return pg_add_wrapper_type(
        module, "pygpu._core.HeedingFunction",
        "HeedingFunction(function)\n--\n\nThe function, checked as numpy.errstate asks.",
        sizeof(pg_wrapper), create_heeding);
}
