/* Module: a user's compiled source on one device. Its functions and variables keep it alive. */
#include "python/kernels/user_kernels.h"

#include "python/kernels/building.h"
#include "runtime/modules.h"

typedef struct loaded_module {
    struct loaded_module *next;
    pg_context *context;
    void *native;
} loaded_module;

typedef struct {
    PyObject_HEAD
    loaded_module *loaded;
    PyObject *image; /* bytes */
} module_object;

/* Modules that nothing refers to, but whose kernels may still run. Guarded by the GIL. */
static loaded_module *retired;

/* Dropping a module never waits for a busy device; a later call unloads it. */
static void unload_retired(void) {
    loaded_module *waiting = retired;
    retired = NULL;
    for (loaded_module *module; (module = waiting);) {
        waiting = module->next;
        pg_device *device = module->context->device;
        if (PG_CALL(device, stream_is_done, NULL) == 0) {
            module->next = retired;
            retired = module;
            continue;
        }
        void *paused = pg_host.pause();
        if (pg_drain(device) == 0)
            PG_CALL(device, module_unload, module->native);
        pg_host.resume(paused);
        free(module);
    }
}

/* Returns the image as bytes, after loading it unless `module` is NULL. */
static PyObject *build(pg_context *context, PyObject *text, PyObject *options, void **module) {
    pg_source source = {.kernels = (const char *const[]){NULL}};
    const char **list;
    if (!PyArg_Parse(text, "s", &source.text) ||
        !(source.options = list = pg_parse_strings(options)))
        return NULL;
    PyObject *result = NULL;
    pg_build_module(context, &source, module, &result);
    PyMem_Free(list);
    return result;
}

/* Returns the image. */
static PyObject *load(loaded_module *module, PyObject *code, PyObject *options) {
    if (!PyBytes_Check(code))
        return build(module->context, code, options, &module->native);
    pg_bytes image = {PyBytes_AS_STRING(code), (size_t)PyBytes_GET_SIZE(code)};
    if (PG_ALLOCATING(module->context, pg_module_load(module->context, &image, &module->native)) <
        0)
        return NULL;
    return Py_NewRef(code);
}

static PyObject *module_new(PyTypeObject *type, PyObject *args, PyObject *kwargs) {
    PyObject *code, *options;
    pg_context *context;
    if (!PyArg_ParseTupleAndKeywords(args, kwargs, "OO!", (char *[]){"", "", NULL}, &code,
                                     &PyTuple_Type, &options) ||
        !(context = pg_current_context()))
        return NULL;
    unload_retired();
    module_object *self = (module_object *)type->tp_alloc(type, 0);
    if (!self)
        return NULL;
    if ((self->loaded = calloc(1, sizeof *self->loaded)))
        self->loaded->context = context;
    else
        PyErr_NoMemory();
    if (!self->loaded || !(self->image = load(self->loaded, code, options)))
        Py_CLEAR(self);
    return (PyObject *)self;
}

static void dealloc(module_object *self) {
    PyTypeObject *type = Py_TYPE(self);
    if (self->loaded && self->loaded->native && Py_IsInitialized()) {
        self->loaded->next = retired;
        retired = self->loaded;
        unload_retired();
    } else {
        free(self->loaded);
    }
    Py_XDECREF(self->image);
    type->tp_free(self);
    Py_DECREF(type);
}

static PyObject *find_function(PyObject *self, PyObject *args) {
    const loaded_module *module = ((module_object *)self)->loaded;
    const char *text;
    PyObject *name;
    void *native;
    if (!PyArg_ParseTuple(args, "sU", &text, &name))
        return NULL;
    if (PG_ALLOCATING(module->context, PG_NEEDING_ROOM(module->context, module_function,
                                                       module->native, text, &native)) < 0)
        return NULL;
    return pg_function_new(self, module->context, native, name);
}

static PyObject *find_variable(PyObject *self, PyObject *name) {
    const loaded_module *module = ((module_object *)self)->loaded;
    const char *text;
    pg_address address;
    size_t size;
    if (!PyArg_Parse(name, "s", &text))
        return NULL;
    if (PG_ALLOCATING(module->context, PG_NEEDING_ROOM(module->context, module_variable,
                                                       module->native, text, &address, &size)) < 0)
        return NULL;
    return (PyObject *)pg_array_wrap(module->context, pg_descrs[PG_UINT8], 1,
                                     &(int64_t){(int64_t)size}, NULL, address, self);
}

static PyObject *get_device(PyObject *self, void *Py_UNUSED(closure)) {
    return Py_NewRef(pg_device_object(((module_object *)self)->loaded->context));
}

static PyObject *compile_image(PyObject *Py_UNUSED(module), PyObject *args) {
    PyObject *text, *options, *device = NULL;
    pg_context *context;
    if (!PyArg_ParseTuple(args, "UO!|O", &text, &PyTuple_Type, &options, &device) ||
        !(context = pg_parse_device(device)))
        return NULL;
    return build(context, text, options, NULL);
}

int pg_user_module_init(PyObject *module) {
    static PyMethodDef methods[] = {
        {"function", find_function, METH_VARARGS,
         "function($self, symbol, name, /)\n--\n\nA kernel, which messages call by `name`."},
        {"variable", find_variable, METH_O,
         "variable($self, name, /)\n--\n\nA __device__ or __constant__ variable's bytes."},
        {0},
    };
    static PyMethodDef functions[] = {
        {"compile_image", compile_image, METH_VARARGS,
         "compile_image(source, options, device=None, /)\n--\n\nWhat Module loads."},
        {0},
    };
    static PyMemberDef members[] = {
        {"image", T_OBJECT, offsetof(module_object, image), READONLY, "What was loaded."},
        {0},
    };
    static PyGetSetDef properties[] = {{"device", get_device, NULL, "Where it is loaded.", NULL},
                                       {0}};
    static PyType_Slot slots[] = {
        {Py_tp_doc, "Module(code, options, /)\n--\n\nSource text or a compiled image, loaded."},
        {Py_tp_new, module_new},
        {Py_tp_dealloc, dealloc},
        {Py_tp_methods, methods},
        {Py_tp_members, members},
        {Py_tp_getset, properties},
        {0},
    };
    static PyType_Spec spec = {"pygpu._core.Module", sizeof(module_object), 0, Py_TPFLAGS_DEFAULT,
                               slots};
    return pg_add_type(module, &spec) ? PyModule_AddFunctions(module, functions) : -1;
}
