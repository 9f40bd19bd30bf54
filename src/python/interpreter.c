/* What the lower layers get from the interpreter, and how their errors become exceptions. */
#include "python/core.h"

#include "runtime/compiler.h"

static _Thread_local bool paused;

static void *pause_python(void) {
    if (paused)
        return NULL;
    paused = true;
    return PyEval_SaveThread();
}

static void resume_python(void *token) {
    if (!token)
        return;
    PyEval_RestoreThread(token);
    paused = false;
}

static void *load_library(const char *name) {
    PyObject *result = PG_CALL_PYTHON(devices, load_library, "s", name);
    void *handle = result ? PyLong_AsVoidPtr(result) : NULL;
    Py_XDECREF(result);
    if (!handle) /* pg_raise keeps the exception, which says more */
        pg_fail(PG_DEVICE_ERROR, "cannot load %s", name);
    return handle;
}

static PyObject *exception_type(pg_error_kind kind) {
    switch (kind) {
    case PG_VALUE_ERROR: return PyExc_ValueError;
    case PG_TYPE_ERROR: return PyExc_TypeError;
    case PG_INDEX_ERROR: return PyExc_IndexError;
    case PG_BUFFER_ERROR: return PyExc_BufferError;
    case PG_MEMORY_ERROR: return PG_PYTHON(errors, OutOfMemoryError);
    case PG_COMPILE_ERROR: return PG_PYTHON(errors, CompileError);
    case PG_LAUNCH_ERROR: return PG_PYTHON(errors, LaunchError);
    case PG_LOGIC_ERROR: return PG_PYTHON(errors, LogicError);
    default: return PG_PYTHON(errors, DeviceError);
    }
}

int pg_raise(void) {
    if (PyErr_Occurred())
        return -1;
    /* Taken first, since Python code may record another error on this thread. */
    pg_error_kind kind = pg_last_error_kind();
    PyObject *message = PyUnicode_FromFormat("%s", pg_last_error_message());
    PyObject *type = message ? exception_type(kind) : NULL;
    if (type)
        PyErr_SetObject(type, message);
    Py_XDECREF(message);
    return -1;
}

/* If the exception is a MemoryError, clears it and frees the arrays in reference cycles. */
static bool collect_if_out_of_memory(void) {
    if (!PyErr_ExceptionMatches(PyExc_MemoryError))
        return false;
    PyErr_Clear();
    int was_enabled = PyGC_Enable(); /* else nothing is collected */
    PyGC_Collect();
    if (!was_enabled)
        PyGC_Disable();
    return true;
}

int pg_await_compiler(void) {
    static const double SLICE = 0.05;
    while (!pg_wait_for_jobs(SLICE) && pg_unfinished_jobs(false))
        if (PyErr_CheckSignals() < 0)
            return -1;
    return PyErr_CheckSignals();
}

const bool pg_never_started;

bool pg_is_worth_retrying(bool started, bool *has_collected) {
    if (!PyErr_Occurred() && pg_last_error_kind() == PG_NOT_READY)
        return pg_await_compiler() == 0;
    pg_raise();
    if (started || *has_collected)
        return false;
    return *has_collected = collect_if_out_of_memory();
}

PyTypeObject *pg_add_type(PyObject *module, PyType_Spec *spec) {
    PyTypeObject *type = (PyTypeObject *)PyType_FromSpec(spec);
    if (type && PyModule_AddType(module, type) < 0)
        Py_CLEAR(type);
    return type;
}

/* A forked child goes on using the cpu device, so it must not inherit another thread's half-done
 * call. These are Python's hooks, as pthread_atfork's cannot give up the GIL to wait. */
static _Thread_local pg_context *held_over_fork;

static PyObject *before_fork(PyObject *Py_UNUSED(self), PyObject *Py_UNUSED(ignored)) {
    if ((held_over_fork = pg_cpu_context()))
        pg_lock(held_over_fork);
    Py_RETURN_NONE;
}

static PyObject *after_fork_in_parent(PyObject *Py_UNUSED(self), PyObject *Py_UNUSED(ignored)) {
    if (held_over_fork)
        pg_unlock(held_over_fork);
    Py_RETURN_NONE;
}

static int register_fork_hooks(void) {
    static PyMethodDef before = {"before", before_fork, METH_NOARGS, NULL},
                       after = {"after_in_parent", after_fork_in_parent, METH_NOARGS, NULL};
    PyObject *registrar = PG_IMPORT("os", "register_at_fork");
    PyObject *hooks = registrar
                          ? Py_BuildValue("{sNsN}", before.ml_name, PyCFunction_New(&before, NULL),
                                          after.ml_name, PyCFunction_New(&after, NULL))
                          : NULL;
    PyObject *done = hooks ? PyObject_VectorcallDict(registrar, NULL, 0, hooks) : NULL;
    Py_XDECREF(hooks);
    return pg_status_of(done);
}

int pg_interpreter_init(PyObject *Py_UNUSED(module)) {
    pg_host = (pg_host_calls){pause_python, resume_python, load_library};
    Py_AtExit(pg_stop_compiling);
    return register_fork_hooks();
}
