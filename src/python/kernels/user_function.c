/* Function: a kernel of a user's module, with its launch and its attributes. */
#include "python/kernels/user_kernels.h"

#include "device/clock.h"
#include "runtime/launch.h"
#include "runtime/trace.h"

typedef struct {
    PyObject_HEAD
    vectorcallfunc call;
    PyObject *module, *name, *weak_references;
    PyObject *attributes;          /* programs hang their launch geometry on a kernel */
    PyObject *sizes;               /* a tuple, or None if the driver cannot tell */
    PyObject *parameters;          /* the tuple that `declared` was made from, or NULL */
    PyObject *declared, *prepared; /* bytes that hold a signature, or NULL */
    pg_context *context;
    void *native;
    int max_threads, max_shared;
} function_object;

static PyTypeObject *function_type;

/* An integer or up to three. Those left out are 1, and none is below `least`. */
static int parse_extents(PyObject *object, const char *what, unsigned least, const unsigned *limits,
                         unsigned *extents) {
    bool is_one = !PyTuple_Check(object) && !PySequence_Check(object);
    PyObject *items = is_one ? PyTuple_Pack(1, object) : PySequence_Tuple(object);
    if (!items)
        return -1;
    Py_ssize_t count = PyTuple_GET_SIZE(items);
    bool fits = count >= 1 && count <= 3;
    for (int i = 0; fits && i < 3; i++) {
        Py_ssize_t extent = i < count ? PyNumber_AsSsize_t(PyTuple_GET_ITEM(items, i), NULL) : 1;
        fits = extent >= 0 && extent <= limits[i];
        extents[i] = extent ? (unsigned)extent : least;
    }
    Py_DECREF(items);
    if (fits)
        return 0;
    if (!PyErr_Occurred())
        PyErr_Format(PG_PYTHON(errors, LogicError),
                     "%s must be one to three sizes within (%u, %u, %u), not %R", what, limits[0],
                     limits[1], limits[2], object);
    else if (PyErr_ExceptionMatches(PyExc_TypeError))
        PyErr_Format(PyExc_TypeError, "%s must be integers, not %R; divide with //", what, object);
    return -1;
}

/* More than the default has to be asked for, once. */
static int allow_shared(function_object *self, Py_ssize_t bytes) {
    int allowed = bytes < INT_MAX ? (int)bytes : INT_MAX;
    if (bytes < 0 || PG_CALL(self->context->device, function_attribute, self->native,
                             PG_FUNCTION_MAX_DYNAMIC_SHARED, true, &allowed) < 0) {
        if (bytes < 0 || pg_last_error_kind() == PG_LOGIC_ERROR)
            pg_fail(PG_LOGIC_ERROR, "the device cannot give a block %zd bytes of shared memory",
                    bytes);
        return pg_raise();
    }
    self->max_shared = allowed;
    return 0;
}

static int parse_grid(function_object *self, PyObject *blocks, PyObject *threads, PyObject *shared,
                      unsigned least, pg_grid *grid) {
    static const unsigned grid_limits[] = {INT_MAX, 65535, 65535};
    static const unsigned block_limits[] = {PG_MAX_BLOCK_THREADS, PG_MAX_BLOCK_THREADS, 64};
    *grid = (pg_grid){.grid = {1, 1, 1}};
    if ((blocks && parse_extents(blocks, "grid", least, grid_limits, grid->grid) < 0) ||
        parse_extents(threads, "block", least, block_limits, grid->block) < 0)
        return -1;
    unsigned count = grid->block[0] * grid->block[1] * grid->block[2];
    if (!count || count > (unsigned)self->max_threads) {
        PyErr_Format(PG_PYTHON(errors, LogicError),
                     "block %R has %u threads, and %U runs with 1 to %d", threads, count,
                     self->name, self->max_threads);
        return -1;
    }
    Py_ssize_t bytes = shared ? PyNumber_AsSsize_t(shared, NULL) : 0;
    if ((bytes < 0 || bytes > self->max_shared) && (PyErr_Occurred() || allow_shared(self, bytes)))
        return -1;
    grid->shared_bytes = (unsigned)bytes;
    return 0;
}

static int gate_and_launch(const function_object *self, const char *name, const pg_grid *grid,
                           pg_kernel_argument *packed, Py_ssize_t count, void **bytes,
                           pg_stream *stream) {
    pg_use uses[count + 1];
    for (Py_ssize_t i = 0; i < count; i++)
        uses[i] = (pg_use){packed[i].memory.storage, packed[i].intent};
    if (pg_gate_all(uses, (int)count, stream) < 0 ||
        pg_gate_kept_pointers(self->context, stream) < 0)
        return -1;
    for (pg_kernel_argument *a = packed; a < packed + count; a++)
        if (a->memory.storage) {
            pg_note_known_to_kernels(a->memory.storage);
            a->value.words[0] = pg_pointer_address(&a->memory);
        }
    if (!grid->grid[0] || !grid->grid[1] || !grid->grid[2])
        return 0;
    if (self->context->trace)
        pg_trace_describe(self->context, name, NULL);
    return pg_launch_whole_kernel(self->context, self->native, grid, bytes, stream);
}

/* If `seconds` is not NULL, waits for the kernel and gives the time that it took. */
static int launch(function_object *self, pg_argument_rules rules, PyObject *const *args,
                  Py_ssize_t count, const pg_grid *grid, PyObject *stream_object, double *seconds) {
    static const pg_kernel_parameter anything = {
        .dtype = PG_UNKNOWN, .element = PG_UNKNOWN, .may_write = true};
    PyObject *description = rules == PG_PREPARED_RULES ? self->prepared : self->declared;
    const pg_kernel_signature *expected =
        (const pg_kernel_signature *)PyBytes_AS_STRING(description);
    pg_context *context = self->context;
    pg_stream *stream = pg_parse_stream(stream_object, context);
    const char *name = PyUnicode_AsUTF8(self->name);
    if (!stream || !name)
        return -1;
    if (rules == PG_CUPYS_RULES && expected->count != PG_UNKNOWN && count > expected->count)
        count = expected->count; /* programs give one tuple to kernels that take less of it */
    if (expected->count == PG_UNKNOWN ? count > PG_MAX_KERNEL_PARAMETERS
                                      : count != expected->count) {
        PyErr_Format(PyExc_TypeError, "%U takes %d arguments, and %zd were given", self->name,
                     expected->count, count);
        return -1;
    }
    /* The driver reads as many entries as the kernel has parameters. */
    static const char zeros[4096];
    Py_ssize_t entries = expected->count == PG_UNKNOWN ? PG_MAX_KERNEL_PARAMETERS : count, used = 0;
    pg_kernel_argument packed[count + 1];
    void *bytes[entries + 1];
    for (Py_ssize_t i = count; i < entries; i++)
        bytes[i] = (void *)zeros;

    int status = 0;
    PyObject *elements = NULL;
    Py_INCREF(description); /* another thread may call prepare() */
    for (; status == 0 && used < count; used++) {
        const pg_kernel_parameter *wanted =
            used < expected->count ? &expected->parameters[used] : &anything;
        status = pg_pack_argument(
            &(pg_packing){self->name, context, wanted, rules, used, &packed[used], &bytes[used]},
            args[used]);
        if (status == 0 && packed[used].intent == PG_WRITE && pg_is_element(args[used]))
            status = pg_watch_element(args[used], &elements);
    }
    if (status == 0 && seconds && (status = pg_synchronize(context, NULL)) == 0)
        *seconds = -pg_seconds();
    if (status == 0)
        status =
            PG_ALLOCATING(context, gate_and_launch(self, name, grid, packed, count, bytes, stream));
    pg_expect_long_wait();
    if (status == 0 && seconds && (status = pg_synchronize(context, NULL)) == 0)
        *seconds += pg_seconds();
    for (Py_ssize_t i = 0; i < used; i++) {
        PyObject *replacement = packed[i].replacement;
        if (status == 0 && replacement && packed[i].memory.storage && packed[i].intent == PG_WRITE)
            status = pg_status_of(
                PG_CALL_PYTHON(launch_arguments, write_back, "OO", args[i], replacement));
        Py_XDECREF(replacement);
    }
    if (status == 0 && elements)
        status = pg_pass_on_writes(elements);
    Py_XDECREF(elements);
    Py_DECREF(description);
    return status;
}

static int refuse_textures(PyObject *texrefs) {
    return pg_status_of(PG_CALL_PYTHON(launch, refuse_textures, "(O)", texrefs));
}

static PyObject *call(PyObject *object, PyObject *const *args, size_t nargsf, PyObject *kwnames) {
    enum { BLOCK, GRID, STREAM, SHARED, TEXREFS, TIME_KERNEL, KEYWORDS };
    static const pg_signature keywords = {
        "kernel", 0, 0, {"block", "grid", "stream", "shared", "texrefs", "time_kernel"}};
    function_object *self = (function_object *)object;
    Py_ssize_t count = PyVectorcall_NARGS(nargsf);
    PyObject *given[KEYWORDS];
    pg_grid grid;
    bool timed;
    double seconds = 0;
    if (pg_parse(&keywords, args + count, 0, kwnames, given) < 0)
        return NULL;
    if (!given[BLOCK])
        return PyErr_Format(PyExc_ValueError, "%U needs the size of a block: block=(x, y, z)",
                            self->name);
    if ((given[TEXREFS] && refuse_textures(given[TEXREFS]) < 0) ||
        pg_parse_flag(given[TIME_KERNEL], &timed) < 0 ||
        parse_grid(self, given[GRID], given[BLOCK], given[SHARED], 0, &grid) < 0 ||
        launch(self, PG_PYCUDAS_RULES, args, count, &grid, given[STREAM], timed ? &seconds : NULL))
        return NULL;
    return timed ? PyFloat_FromDouble(seconds) : Py_NewRef(Py_None);
}

int pg_launch_as_cupy(PyObject *function, PyObject *blocks, PyObject *threads, PyObject *arguments,
                      PyObject *shared) {
    function_object *self = (function_object *)function;
    if (!Py_IS_TYPE(function, function_type))
        return PyErr_BadArgument(), -1;
    pg_grid grid;
    if (parse_grid(self, blocks, threads, shared, 1, &grid) < 0) /* programs write (n, 0, 0) */
        return -1;
    return launch(self, PG_CUPYS_RULES, &PyTuple_GET_ITEM(arguments, 0),
                  PyTuple_GET_SIZE(arguments), &grid, NULL, NULL);
}

/* The kernel's arguments follow the grid, the block and perhaps a stream. */
static PyObject *call_prepared(function_object *self, const char *method, int leading,
                               PG_FASTCALL) {
    const pg_signature keywords = {method, 0, 0, {"shared_size"}};
    PyObject *shared;
    pg_grid grid;
    if (!self->prepared)
        return PyErr_Format(PyExc_TypeError, "call prepare() before %s()", method);
    if (nargs < leading)
        return PyErr_Format(PyExc_TypeError, "%s() takes grid, block%s before the arguments",
                            method, leading == 3 ? ", stream" : "");
    if (pg_parse(&keywords, args + nargs, 0, kwnames, &shared) < 0 ||
        parse_grid(self, args[0], args[1], shared, 0, &grid) < 0 ||
        launch(self, PG_PREPARED_RULES, args + leading, nargs - leading, &grid,
               leading == 3 ? args[2] : NULL, NULL) < 0)
        return NULL;
    Py_RETURN_NONE;
}

static PyObject *prepared_call(function_object *self, PG_FASTCALL) {
    return call_prepared(self, "prepared_call", 2, PG_ARGUMENTS);
}

static PyObject *prepared_async_call(function_object *self, PG_FASTCALL) {
    return call_prepared(self, "prepared_async_call", 3, PG_ARGUMENTS);
}

static PyObject *describe(PyObject *object, PyObject *args) {
    function_object *self = (function_object *)object;
    PyObject *parameters, *made;
    int prepared;
    if (!PyArg_ParseTuple(args, "O!p", &PyTuple_Type, &parameters, &prepared) ||
        !(made = pg_new_kernel_signature(parameters)))
        return NULL;
    PyObject **slot = prepared ? &self->prepared : &self->declared;
    Py_XSETREF(*slot, made);
    if (!prepared)
        Py_XSETREF(self->parameters, Py_NewRef(parameters));
    Py_RETURN_NONE;
}

static int read_attribute(const function_object *self, int which, int *value) {
    return PG_CALL(self->context->device, function_attribute, self->native, which, false, value);
}

/* The closure is a CUfunction_attribute. */
static PyObject *get_numbered(PyObject *self, void *closure) {
    int value;
    if (read_attribute((function_object *)self, (int)(intptr_t)closure, &value) < 0)
        return pg_raise(), NULL;
    return PyLong_FromLong(value);
}

static PyObject *get_attribute(PyObject *self, PyObject *number) {
    int which;
    return PyArg_Parse(number, "i", &which) ? get_numbered(self, (void *)(intptr_t)which) : NULL;
}

static PyObject *set_attribute(PyObject *object, PyObject *args) {
    function_object *self = (function_object *)object;
    int which, value;
    if (!PyArg_ParseTuple(args, "ii:set_attribute", &which, &value))
        return NULL;
    if (PG_CALL(self->context->device, function_attribute, self->native, which, true, &value) < 0 ||
        read_attribute(self, PG_FUNCTION_MAX_DYNAMIC_SHARED, &self->max_shared) < 0)
        return pg_raise(), NULL;
    Py_RETURN_NONE;
}

static PyObject *ignore(PyObject *Py_UNUSED(self), PyObject *Py_UNUSED(preference)) {
    Py_RETURN_NONE;
}

PG_METHOD_IN_PYTHON(launch, prepare)
PG_METHOD_IN_PYTHON(launch, prepared_timed_call)
PG_METHOD_IN_PYTHON(launch, launch_in_steps)

PyObject *pg_function_new(PyObject *module, pg_context *context, void *native, PyObject *name) {
    function_object *self = (function_object *)function_type->tp_alloc(function_type, 0);
    if (!self)
        return NULL;
    self->call = call;
    self->module = Py_NewRef(module);
    self->name = Py_NewRef(name);
    self->context = context;
    self->native = native;
    int count;
    unsigned sizes[PG_MAX_KERNEL_PARAMETERS];
    if (PG_CALL(context->device, function_parameters, native, &count, sizes) < 0 ||
        read_attribute(self, PG_FUNCTION_MAX_THREADS, &self->max_threads) < 0 ||
        read_attribute(self, PG_FUNCTION_MAX_DYNAMIC_SHARED, &self->max_shared) < 0) {
        pg_raise();
        goto fail;
    }
    int64_t wide[PG_MAX_KERNEL_PARAMETERS];
    for (int i = 0; i < count; i++)
        wide[i] = sizes[i];
    if ((self->sizes = count < 0 ? Py_NewRef(Py_None) : pg_tuple_of(wide, count)) &&
        (self->declared = pg_new_kernel_signature(NULL)))
        return (PyObject *)self;
fail:
    Py_DECREF(self);
    return NULL;
}

static int traverse(function_object *self, visitproc visit, void *arg) {
    Py_VISIT(Py_TYPE(self));
    Py_VISIT(self->attributes);
    return 0;
}

static void dealloc(function_object *self) {
    PyTypeObject *type = Py_TYPE(self);
    PyObject_GC_UnTrack(self);
    PyObject_ClearWeakRefs((PyObject *)self);
    Py_XDECREF(self->attributes);
    Py_XDECREF(self->module);
    Py_XDECREF(self->name);
    Py_XDECREF(self->sizes);
    Py_XDECREF(self->parameters);
    Py_XDECREF(self->declared);
    Py_XDECREF(self->prepared);
    type->tp_free(self);
    Py_DECREF(type);
}

static PyObject *repr(function_object *self) {
    return PyUnicode_FromFormat("<Function %U>", self->name);
}

static PyObject *get_handle(PyObject *self, void *Py_UNUSED(closure)) {
    return PyLong_FromVoidPtr(((function_object *)self)->native);
}

int pg_user_function_init(PyObject *module) {
    static PyMethodDef methods[] = {
        PG_METHOD("prepare", prepare,
                  "prepare($self, arg_types, texrefs=None)\n--\n\nFix the types for prepared "
                  "calls, as a struct format or a list of dtypes and letters."),
        PG_METHOD("prepared_timed_call", prepared_timed_call,
                  "prepared_timed_call($self, grid, block, *args, shared_size=0)\n--\n\n"
                  "As prepared_call. Returns a function that waits and gives the time in seconds."),
        PG_METHOD("prepared_call", prepared_call,
                  "prepared_call($self, grid, block, /, *args, shared_size=0)\n--\n\n"
                  "Launch, converting the arguments to the types given to prepare()."),
        PG_METHOD("prepared_async_call", prepared_async_call,
                  "prepared_async_call($self, grid, block, stream, /, *args, shared_size=0)\n--\n\n"
                  "As prepared_call, on a stream."),
        {"get_attribute", get_attribute, METH_O,
         "get_attribute($self, attr, /)\n--\n\nOne of driver.function_attribute."},
        {"set_attribute", set_attribute, METH_VARARGS,
         "set_attribute($self, attr, value, /)\n--\n\nChange one of driver.function_attribute."},
        {"set_cache_config", ignore, METH_O,
         "set_cache_config($self, fc, /)\n--\n\nIgnored: the driver chooses for each launch."},
        {"set_shared_config", ignore, METH_O, "set_shared_config($self, sc, /)\n--\n\nIgnored."},
        PG_METHOD(
            "set_block_shape", launch_in_steps,
            "set_block_shape($self, /, *args, **kwargs)\n--\n\nNot available; call the kernel."),
        PG_METHOD(
            "set_shared_size", launch_in_steps,
            "set_shared_size($self, /, *args, **kwargs)\n--\n\nNot available; call the kernel."),
        PG_METHOD("param_set", launch_in_steps,
                  "param_set($self, /, *args, **kwargs)\n--\n\nNot available; call the kernel."),
        PG_METHOD("launch_grid", launch_in_steps,
                  "launch_grid($self, /, *args, **kwargs)\n--\n\nNot available; call the kernel."),
        {"_describe", describe, METH_VARARGS, NULL},
        {0},
    };
    static PyMemberDef members[] = {
        {"__vectorcalloffset__", T_PYSSIZET, offsetof(function_object, call), READONLY, NULL},
        {"__dictoffset__", T_PYSSIZET, offsetof(function_object, attributes), READONLY, NULL},
        PG_WEAK_REFERENCES(function_object),
        {"name", T_OBJECT, offsetof(function_object, name), READONLY, "The kernel's name."},
        {"_sizes", T_OBJECT, offsetof(function_object, sizes), READONLY, NULL},
        {"_parameters", T_OBJECT, offsetof(function_object, parameters), READONLY, NULL},
        {0},
    };
#define NUMBERED(name, which)                                                                      \
    { name, get_numbered, NULL, NULL, (void *)(which) }
    static PyGetSetDef properties[] = {
        {"handle", get_handle, NULL, "The CUfunction, as an integer.", NULL},
        NUMBERED("max_threads_per_block", PG_FUNCTION_MAX_THREADS),
        NUMBERED("shared_size_bytes", 1),
        NUMBERED("const_size_bytes", 2),
        NUMBERED("local_size_bytes", 3),
        NUMBERED("num_regs", 4),
        NUMBERED("ptx_version", 5),
        NUMBERED("binary_version", 6),
        NUMBERED("cache_mode_ca", 7),
        NUMBERED("max_dynamic_shared_size_bytes", PG_FUNCTION_MAX_DYNAMIC_SHARED),
        NUMBERED("preferred_shared_memory_carveout", 9),
        {0},
    };
#undef NUMBERED
    static PyType_Slot slots[] = {
        {Py_tp_doc, "A kernel. Call it as f(*args, block, grid=(1, 1), stream=None, shared=0)."},
        {Py_tp_call, PyVectorcall_Call},
        {Py_tp_dealloc, dealloc},
        {Py_tp_traverse, traverse},
        {Py_tp_repr, repr},
        {Py_tp_methods, methods},
        {Py_tp_members, members},
        {Py_tp_getset, properties},
        {0},
    };
    static PyType_Spec spec = {"pygpu.driver.Function", sizeof(function_object), 0,
                               Py_TPFLAGS_DEFAULT | Py_TPFLAGS_HAVE_GC |
                                   Py_TPFLAGS_HAVE_VECTORCALL | Py_TPFLAGS_DISALLOW_INSTANTIATION,
                               slots};
    return (function_type = pg_add_type(module, &spec)) ? 0 : -1;
}
