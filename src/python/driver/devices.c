/* Device objects, each thread's current device, and what applies to a device as a whole. */
#include "python/driver/driver.h"

#include "device/nvrtc_compiler.h"
#include "runtime/disk_cache.h"
#include "runtime/kernel_cache.h"

typedef struct {
    PyObject_HEAD
    pg_context *context;
} device_object;

static PyTypeObject *device_type;
static device_object *opened[PG_MAX_DEVICES];
static pg_context *default_context;
static _Thread_local pg_context *thread_context;

static pg_context *context_of(PyObject *device) { return ((device_object *)device)->context; }

PyObject *pg_device_object(const pg_context *context) {
    return (PyObject *)opened[context->device->is_cuda ? context->device->ordinal + 1 : 0];
}

/* Devices are never freed, so the context outlives the reference. */
static pg_context *find_device(PyObject *name) {
    PyObject *device = PG_CALL_PYTHON(devices, find_device, "(O)", name);
    pg_context *context = device ? context_of(device) : NULL;
    Py_XDECREF(device);
    return context;
}

pg_context *pg_current_context(void) {
    if (thread_context)
        return thread_context;
    return default_context ? default_context : (default_context = find_device(Py_None));
}

pg_context *pg_parse_device(PyObject *object) {
    if (!object)
        return pg_current_context();
    return Py_IS_TYPE(object, device_type) ? context_of(object) : find_device(object);
}

static PyObject *get_kind(PyObject *self, void *Py_UNUSED(closure)) {
    return PyUnicode_FromString(context_of(self)->device->is_cuda ? "cuda" : "cpu");
}

static PyObject *get_ordinal(PyObject *self, void *Py_UNUSED(closure)) {
    return PyLong_FromLong(context_of(self)->device->ordinal);
}

static PyObject *get_name(PyObject *self, void *Py_UNUSED(closure)) {
    return PyUnicode_FromString(context_of(self)->device->name);
}

static PyObject *get_architecture(PyObject *self, void *Py_UNUSED(closure)) {
    return PyLong_FromLong(context_of(self)->device->architecture);
}

static PyObject *device_repr(PyObject *self) {
    const pg_device *device = context_of(self)->device;
    if (!device->is_cuda)
        return PyUnicode_FromString("<Device cpu>");
    return PyUnicode_FromFormat("<Device cuda:%d, %s>", device->ordinal, device->name);
}

/* Its number, so that a peer's object for the same device can be an equal key. */
static Py_hash_t device_hash(PyObject *self) {
    const pg_device *device = context_of(self)->device;
    return device->is_cuda ? device->ordinal : 0;
}

static PyObject *memory_info(PyObject *self, PyObject *Py_UNUSED(ignored)) {
    size_t free_bytes, total_bytes;
    if (PG_CALL(context_of(self)->device, memory_info, &free_bytes, &total_bytes) < 0)
        return pg_raise(), NULL;
    return Py_BuildValue("nn", (Py_ssize_t)free_bytes, (Py_ssize_t)total_bytes);
}

static PyObject *open_device(PyObject *Py_UNUSED(module), PyObject *number) {
    int ordinal = PyArray_PyIntAsInt(number);
    if (ordinal < -1 || ordinal >= PG_MAX_DEVICES - 1)
        return PyErr_Format(PyExc_ValueError, "there is no device cuda:%d", ordinal);
    if (PyErr_Occurred())
        return NULL;
    device_object **slot = &opened[ordinal + 1];
    if (!*slot) {
        pg_context *context = pg_context_open(ordinal);
        if (!context || pg_engine_start(context) < 0)
            return pg_raise(), NULL;
        if (!(*slot = PyObject_New(device_object, device_type)))
            return NULL;
        (*slot)->context = context;
    }
    return Py_NewRef(*slot);
}

static PyObject *cuda_count(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(ignored)) {
    int count = pg_cuda_count();
    return count < 0 ? (pg_raise(), NULL) : PyLong_FromLong(count);
}

static PyObject *has_cuda_driver(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(ignored)) {
    return PyBool_FromLong(pg_cuda_has_driver());
}

static PyObject *current_device(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(ignored)) {
    pg_context *context = pg_current_context();
    return context ? Py_NewRef(pg_device_object(context)) : NULL;
}

static PyObject *set_thread_device(PyObject *Py_UNUSED(module), PyObject *device) {
    pg_context *context = device == Py_None ? NULL : pg_parse_device(device);
    if (!context && PyErr_Occurred())
        return NULL;
    thread_context = context;
    Py_RETURN_NONE;
}

static PyObject *flush(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(ignored)) {
    pg_context *context = pg_current_context();
    return !context || PG_ALLOCATING(context, pg_flush(context)) < 0 ? NULL : Py_NewRef(Py_None);
}

static PyObject *flush_what_fits(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(ignored)) {
    pg_context *context = pg_current_context();
    return !context || PG_ALLOCATING(context, pg_flush_what_fits(context)) < 0 ? NULL
                                                                               : Py_NewRef(Py_None);
}

static PyObject *synchronize(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(ignored)) {
    pg_context *context = pg_current_context();
    return !context || pg_synchronize(context, NULL) < 0 ? NULL : Py_NewRef(Py_None);
}

static PyObject *finish_compiling(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(ignored)) {
    pg_context *context = pg_current_context();
    if (!context ||
        PG_ALLOCATING(context,
                      pg_flush_what_fits(context) < 0 ? -1 : pg_order_wanted_kernels(context)) < 0)
        return NULL;
    while (pg_watch_jobs(), pg_unfinished_jobs(false))
        if (pg_await_compiler() < 0)
            return NULL;
    Py_RETURN_NONE;
}

static int trim(pg_context *context, bool drops_plans) {
    if (pg_flush_what_fits(context) < 0)
        return -1;
    if (drops_plans && context->drop_plans)
        context->drop_plans(context);
    pg_pool_trim(context);
    return 0;
}

static PyObject *free_cached_memory(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(ignored)) {
    pg_context *context = pg_current_context();
    return !context || PG_ALLOCATING(context, trim(context, true)) < 0 ? NULL : Py_NewRef(Py_None);
}

static PyObject *free_cached_blocks(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(ignored)) {
    pg_context *context = pg_current_context();
    return !context || PG_ALLOCATING(context, trim(context, false)) < 0 ? NULL : Py_NewRef(Py_None);
}

static PyObject *limit_memory(PyObject *Py_UNUSED(module), PyObject *bytes) {
    size_t limit = bytes == Py_None ? SIZE_MAX : PyLong_AsSize_t(bytes);
    pg_context *context = PyErr_Occurred() ? NULL : pg_current_context();
    if (!context)
        return NULL;
    pg_lock(context);
    pg_pool_limit(context, limit);
    pg_unlock(context);
    Py_RETURN_NONE;
}

static PyObject *count_free_blocks(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(ignored)) {
    pg_context *context = pg_current_context();
    if (!context)
        return NULL;
    pg_lock(context);
    size_t count = pg_pool_count_free_blocks(context);
    pg_unlock(context);
    return PyLong_FromSize_t(count);
}

static PyObject *stats(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(ignored)) {
    pg_context *context = pg_current_context();
    if (!context)
        return NULL;
    pg_lock(context);
    pg_stats now = context->stats;
    pg_unlock(context);
#define FIELD(name) #name, (unsigned long long)now.name
    return Py_BuildValue("{sKsKsKsKsKsKsKsKsKsKsK}", FIELD(launches), FIELD(general_launches),
                         FIELD(batches), FIELD(compiles), FIELD(disk_hits), FIELD(uploads),
                         FIELD(downloads), FIELD(device_allocations), FIELD(bytes_in_use),
                         FIELD(bytes_reserved), FIELD(peak_bytes_in_use));
#undef FIELD
}

static int parse_kernel_choice(PyObject *name, void *choice) {
    static const char *const names[] = {
        [PG_EITHER_KERNEL] = "either", [PG_OWN_KERNELS] = "own", [PG_GENERAL_KERNEL] = "general"};
    for (size_t i = 0; PyUnicode_Check(name) && i < PG_COUNT(names); i++)
        if (PyUnicode_CompareWithASCIIString(name, names[i]) == 0) {
            *(pg_kernel_choice *)choice = (pg_kernel_choice)i;
            return 1;
        }
    PyErr_Format(PyExc_ValueError, "kernels is %R, and must be 'either', 'own' or 'general'", name);
    return 0;
}

static PyObject *configure(PyObject *Py_UNUSED(module), PyObject *args, PyObject *kwargs) {
    static char *names[] = {"fusion",      "kernels",     "cache_folder", "cross_check",
                            "large_bytes", "max_kernels", "shared_bytes", NULL};
    int fusion = pg_settings.fusion, architecture = -1;
    Py_ssize_t large_bytes = (Py_ssize_t)pg_settings.large_bytes;
    PyObject *folder = NULL;
    if (!PyArg_ParseTupleAndKeywords(args, kwargs, "|$pO&O&inii", names, &fusion,
                                     parse_kernel_choice, &pg_settings.kernels,
                                     PyUnicode_FSConverter, &folder, &architecture, &large_bytes,
                                     &pg_max_kernels, &pg_settings.shared_bytes))
        return NULL;
    pg_settings.fusion = fusion;
    pg_settings.large_bytes = (size_t)large_bytes;
    if (folder)
        pg_disk_cache_set_folder(PyBytes_AS_STRING(folder));
    Py_XDECREF(folder);
    if (architecture > 0 && pg_nvrtc_load() < 0)
        return pg_raise(), NULL;
    if (architecture >= 0)
        pg_cross_check_architecture = architecture;
    Py_RETURN_NONE;
}

static PyMethodDef functions[] = {
    {"open_device", open_device, METH_O, "The Device cuda:ordinal, or the cpu for -1."},
    {"cuda_count", cuda_count, METH_NOARGS, "The number of NVIDIA GPUs."},
    {"has_cuda_driver", has_cuda_driver, METH_NOARGS, "Whether the NVIDIA driver is installed."},
    {"set_thread_device", set_thread_device, METH_O,
     "Make a device current on this thread, or the default one for None."},
    {"configure", (PyCFunction)(void (*)(void))configure, METH_VARARGS | METH_KEYWORDS,
     "Set fusion, kernels, cache_folder, cross_check, large_bytes, max_kernels or shared_bytes."},
    {"current_device", current_device, METH_NOARGS,
     "current_device()\n--\n\nThe device on which this thread creates arrays."},
    {"flush", flush, METH_NOARGS,
     "flush()\n--\n\nLaunch deferred work, without waiting. A vast intermediate stays unstored."},
    {"flush_what_fits", flush_what_fits, METH_NOARGS,
     "flush_what_fits()\n--\n\nAs flush(), but values that find no room stay unstored."},
    {"synchronize", synchronize, METH_NOARGS,
     "synchronize()\n--\n\nLaunch deferred work as flush() does, and wait until the device is "
     "idle."},
    {"finish_compiling", finish_compiling, METH_NOARGS,
     "finish_compiling()\n--\n\nWait until the expressions that ran recently have their own "
     "kernels, and so run at full speed."},
    {"free_cached_memory", free_cached_memory, METH_NOARGS,
     "free_cached_memory()\n--\n\nReturn unused memory and cached plans to the device."},
    {"free_cached_blocks", free_cached_blocks, METH_NOARGS,
     "free_cached_blocks()\n--\n\nAs free_cached_memory(), but the plans stay."},
    {"limit_memory", limit_memory, METH_O,
     "limit_memory(bytes, /)\n--\n\nLimit what the current device's arrays hold; None lifts it."},
    {"count_free_blocks", count_free_blocks, METH_NOARGS,
     "count_free_blocks()\n--\n\nHow many blocks rest in the current device's pool."},
    {"stats", stats, METH_NOARGS,
     "stats()\n--\n\nThe current device's counters: launches, compiles, copies and bytes."},
    {0},
};

int pg_devices_init(PyObject *module) {
    static PyGetSetDef properties[] = {
        {"kind", get_kind, NULL, "'cuda' or 'cpu'.", NULL},
        {"ordinal", get_ordinal, NULL, "The GPU's number.", NULL},
        {"name", get_name, NULL, "The name of the model.", NULL},
        {"architecture", get_architecture, NULL, "90 for sm_90; 0 for the cpu.", NULL},
        {0},
    };
    static PyMethodDef methods[] = {
        {"memory_info", memory_info, METH_NOARGS,
         "memory_info($self)\n--\n\nThe free and the total bytes."},
        {0},
    };
    static PyType_Slot slots[] = {{Py_tp_doc, "A GPU, or the cpu standing in for one."},
                                  {Py_tp_repr, device_repr},
                                  {Py_tp_hash, device_hash},
                                  {Py_tp_getset, properties},
                                  {Py_tp_methods, methods},
                                  {0}};
    static PyType_Spec spec = {"pygpu.Device", sizeof(device_object), 0,
                               Py_TPFLAGS_DEFAULT | Py_TPFLAGS_DISALLOW_INSTANTIATION, slots};
    device_type = pg_add_type(module, &spec);
    return device_type ? PyModule_AddFunctions(module, functions) : -1;
}
