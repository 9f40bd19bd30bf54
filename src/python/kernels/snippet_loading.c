/* Compiling and loading one variant of a snippet. */
#include "python/kernels/snippets.h"

#include "python/kernels/building.h"

static const char capsule_name[] = "pygpu.snippet";

static void unload(pg_loaded_snippet *loaded) {
    if (loaded->module && Py_IsInitialized()) {
        pg_device *device = loaded->context->device;
        void *paused = pg_host.pause();
        if (pg_drain(device) == 0) /* it may still be running */
            PG_CALL(device, module_unload, loaded->module);
        pg_host.resume(paused);
    }
    PyMem_Free(loaded);
}

static void destroy_capsule(PyObject *capsule) {
    unload(PyCapsule_GetPointer(capsule, capsule_name));
}

static int build(pg_loaded_snippet *loaded, const char *symbol, const char *const *options) {
    const pg_source source = {
        .text = loaded->source, .options = options, .kernels = (const char *const[]){symbol, NULL}};
    if (pg_build_module(loaded->context, &source, &loaded->module, NULL) < 0)
        return -1;
    return PG_LOCKED(loaded->context, PG_NEEDING_ROOM(loaded->context, module_function,
                                                      loaded->module, symbol, &loaded->function));
}

static PyObject *load_snippet(PyObject *Py_UNUSED(module), PyObject *args) {
    PyObject *device, *options, *capsule = NULL;
    const char *source, *symbol;
    pg_context *context;
    if (!PyArg_ParseTuple(args, "OssO!", &device, &source, &symbol, &PyTuple_Type, &options) ||
        !(context = pg_parse_device(device)))
        return NULL;
    const char **words = pg_parse_strings(options);
    if (!words)
        return NULL;
    pg_loaded_snippet *loaded = PyMem_Calloc(1, sizeof *loaded + strlen(source) + 1);
    if (!loaded) {
        PyErr_NoMemory();
        goto done;
    }
    loaded->context = context;
    strcpy(loaded->source, source);
    if (build(loaded, symbol, words) == 0)
        capsule = PyCapsule_New(loaded, capsule_name, destroy_capsule);
done:
    if (loaded && !capsule)
        unload(loaded);
    PyMem_Free(words);
    return capsule;
}

pg_loaded_snippet *pg_snippet_in(PyObject *capsule) {
    return PyCapsule_GetPointer(capsule, capsule_name);
}

int pg_snippet_loading_init(PyObject *module) {
    static PyMethodDef functions[] = {
        {"load_snippet", load_snippet, METH_VARARGS,
         "load_snippet(device, source, symbol, options, /)\n--\n\nCompile and load one kernel."},
        {0},
    };
    return PyModule_AddFunctions(module, functions);
}
