/* The type under ElementwiseKernel and ReductionKernel, and its call. */
#include "python/kernels/snippets.h"

#include "python/peers/peers.h"

enum { VALUE_ALIGNMENT = 16 };

typedef struct variant {
    struct variant *next;
    unsigned bits;
    pg_loaded_snippet *loaded;
    PyObject *capsule;
} variant;

static size_t value_bytes(const pg_snippet_parameter *parameter) {
    return ((size_t)parameter->itemsize + VALUE_ALIGNMENT - 1) & -(size_t)VALUE_ALIGNMENT;
}

static pg_loaded_snippet *find_variant(pg_snippet_kernel *self, pg_context *context,
                                       unsigned bits) {
    for (const variant *known = self->variants; known; known = known->next)
        if (known->bits == bits && known->loaded->context == context)
            return known->loaded;
    PyObject *capsule = PyObject_CallMethod(
        (PyObject *)self, "_load", "ONNN", pg_device_object(context),
        PyBool_FromLong(bits & PG_SNIPPET_LANES), PyBool_FromLong(bits & PG_SNIPPET_RANGED),
        PyBool_FromLong(bits & PG_SNIPPET_CHECKED));
    pg_loaded_snippet *loaded = capsule ? pg_snippet_in(capsule) : NULL;
    variant *added = loaded ? PyMem_Malloc(sizeof *added) : NULL;
    if (!added) {
        if (loaded)
            PyErr_NoMemory();
        Py_XDECREF(capsule);
        return NULL;
    }
    *added = (variant){self->variants, bits, loaded, capsule};
    self->variants = added;
    return loaded;
}

/* A mask of numbers suits a parameter of any dtype, as one of bools does. */
static pg_array *take_array(const pg_snippet_kernel *self, int number, PyObject *given,
                            pg_context *context) {
    const pg_snippet_parameter *parameter = &self->snippet.parameters[number];
    if (!pg_mask_kind_of(given) || parameter->is_output ||
        ((pg_array *)given)->view.dtype == parameter->dtype || parameter->dtype == PG_OPAQUE)
        return pg_snippet_take_array(self, number, given, context);
    pg_array *array = pg_array_astype((pg_array *)given, pg_descrs[parameter->dtype], 'K');
    if (array)
        Py_SETREF(array, pg_snippet_take_array(self, number, (PyObject *)array, context));
    return array;
}

static PyObject *call_kernel(PyObject *object, PyObject *const *args, size_t flags,
                             PyObject *kwnames) {
    enum { STREAM, RANGE, SLICE, OUT, ALLOCATOR, KEYWORDS };
    static const pg_signature signatures[] = {
        {"ElementwiseKernel", 0, 0, {"stream", "range", "slice"}},
        {"ReductionKernel", 0, 0, {"stream", "range", "slice", "out", "allocator"}}};
    pg_snippet_kernel *self = (pg_snippet_kernel *)object;
    const pg_snippet *snippet = &self->snippet;
    Py_ssize_t nargs = PyVectorcall_NARGS(flags);
    PyObject *keywords[KEYWORDS] = {NULL}, *outcome = NULL, *elements = NULL;
    if (kwnames && pg_parse(&signatures[snippet->reduces], args + nargs, 0, kwnames, keywords) < 0)
        return NULL;
    if (nargs != snippet->count)
        return pg_snippet_refuse_count(self, nargs);
    const pg_peer_rules *rules = pg_first_rules(args, nargs);
    if (rules && pg_refuse_mixed_orders(args, nargs, false) < 0)
        return NULL;

    _Alignas(VALUE_ALIGNMENT) char
        values[PG_MAX_SNIPPET_BYTES + VALUE_ALIGNMENT * PG_MAX_SNIPPET_PARAMETERS];
    char *next_value = values;
    pg_snippet_argument arguments[PG_MAX_SNIPPET_PARAMETERS];
    pg_array *arrays[PG_MAX_SNIPPET_PARAMETERS], *result = NULL;
    pg_context *context = NULL;
    int taken = 0;
    for (int k = 0; k < snippet->count; k++) {
        if (snippet->parameters[k].is_array) {
            if (!(arrays[taken] = take_array(self, k, args[k], context)))
                goto done;
            context = pg_context_of(arrays[taken]);
            arguments[k] = (pg_snippet_argument){.view = &arrays[taken++]->view};
            if (snippet->parameters[k].may_write && pg_is_element(args[k]) &&
                pg_watch_element(args[k], &elements) < 0)
                goto done;
        } else {
            if (pg_snippet_pack_scalar(self, k, args[k], next_value) < 0)
                goto done;
            arguments[k] = (pg_snippet_argument){.value = next_value};
            next_value += value_bytes(&snippet->parameters[k]);
        }
    }
    pg_snippet_call call = {.arguments = arguments};
    int64_t size = pg_view_size(arguments[snippet->first_array].view);
    if (!(call.stream = pg_parse_stream(keywords[STREAM], context)) ||
        pg_snippet_parse_loop(keywords[RANGE], keywords[SLICE], size, &call) < 0 ||
        (snippet->reduces &&
         !(result = pg_snippet_take_result(self, keywords[OUT], keywords[ALLOCATOR], context))))
        goto done;
    call.result = result ? &result->view : NULL;
    if (pg_snippet_plan(context, snippet, &call) < 0) {
        pg_raise();
        goto done;
    }
    pg_loaded_snippet *kernel = find_variant(self, context, call.variant);
    if (!kernel)
        goto done;
    call.is_first = !kernel->has_run;
    /* NOLINTNEXTLINE(clang-analyzer-core.NullDereference): some array has set the context. */
    if (PG_ALLOCATING_UNTIL(
            call.launched, context,
            pg_snippet_launch(context, snippet, &call, kernel->function, kernel->source)) < 0)
        goto done;
    kernel->has_run |= call.launched;
    if (!elements || pg_pass_on_writes(elements) == 0)
        outcome = Py_NewRef(result ? (PyObject *)result : Py_None);
done:
    Py_XDECREF(elements);
    Py_XDECREF(result);
    while (taken)
        Py_DECREF(arrays[--taken]);
    return pg_adopt(rules, outcome);
}

static int describe_parameter(PyObject *facts, pg_snippet_parameter *parameter) {
    PyObject *declaration;
    PyArray_Descr *descr;
    int is_array, may_write, is_output, shows_address, unconditional, only_at_i, by_lane, dtype;
    const char *name;
    if (!PyArg_ParseTuple(facts, "sUO!ppppppp", &name, &declaration, &PyArrayDescr_Type, &descr,
                          &is_array, &may_write, &is_output, &shows_address, &unconditional,
                          &only_at_i, &by_lane) ||
        (dtype = pg_dtype_of(descr)) < 0)
        return -1;
    *parameter = (pg_snippet_parameter){.name = name,
                                        .dtype = (pg_dtype)dtype,
                                        .itemsize = (int)descr->elsize,
                                        .is_array = is_array,
                                        .may_write = may_write,
                                        .is_output = is_output,
                                        .shows_address = shows_address,
                                        .unconditional = unconditional,
                                        .only_at_i = only_at_i,
                                        .by_lane = by_lane};
    return 0;
}

static int describe_parameters(pg_snippet *snippet, PyObject *parameters) {
    Py_ssize_t count = PyTuple_GET_SIZE(parameters);
    size_t bytes = 0;
    if (!(snippet->parameters = PyMem_Calloc((size_t)count + 1, sizeof *snippet->parameters)))
        return PyErr_NoMemory(), -1;
    snippet->first_array = -1;
    for (Py_ssize_t k = count - 1; k >= 0; k--) {
        pg_snippet_parameter *parameter = &snippet->parameters[k];
        if (describe_parameter(PyTuple_GET_ITEM(parameters, k), parameter) < 0)
            return -1;
        bytes += parameter->is_array ? VALUE_ALIGNMENT : value_bytes(parameter);
        snippet->first_array = parameter->is_array ? (int)k : snippet->first_array;
    }
    snippet->count = (int)count;
    if (snippet->first_array < 0)
        PyErr_SetString(PyExc_ValueError,
                        "a kernel needs at least one array parameter, which sets its length");
    else if (count > PG_MAX_SNIPPET_PARAMETERS || bytes > PG_MAX_SNIPPET_BYTES)
        PyErr_Format(PyExc_ValueError,
                     "a kernel takes at most %d parameters in %d bytes, not %zd in %zu; pass "
                     "the rest in an array",
                     PG_MAX_SNIPPET_PARAMETERS, PG_MAX_SNIPPET_BYTES, count, bytes);
    return PyErr_Occurred() ? -1 : 0;
}

static int kernel_init(pg_snippet_kernel *self, PyObject *args, PyObject *Py_UNUSED(kwargs)) {
    pg_snippet snippet = {0};
    PyObject *parameters, *result;
    int stores_last, is_plain;
    if (self->description) { /* another thread may be calling it */
        PyErr_SetString(PyExc_TypeError, "a kernel cannot be changed; make a new one");
        return -1;
    }
    if (!PyArg_ParseTuple(args, "sO!ippO", &snippet.name, &PyTuple_Type, &parameters,
                          &snippet.lanes, &stores_last, &is_plain, &result) ||
        describe_parameters(&snippet, parameters) < 0 ||
        (result != Py_None && !(self->result = pg_parse_descr(result, NULL)))) {
        PyMem_Free(snippet.parameters);
        return -1;
    }
    snippet.stores_last = stores_last;
    snippet.is_plain = is_plain;
    snippet.reduces = self->result;
    self->snippet = snippet;
    self->parameters = parameters;
    self->description = Py_NewRef(args);
    self->vectorcall = call_kernel;
    return 0;
}

static void kernel_dealloc(pg_snippet_kernel *self) {
    PyTypeObject *type = Py_TYPE(self);
    for (variant *next; self->variants; self->variants = next) {
        next = self->variants->next;
        Py_DECREF(self->variants->capsule);
        PyMem_Free(self->variants);
    }
    PyMem_Free(self->snippet.parameters);
    Py_XDECREF(self->description);
    Py_XDECREF(self->result);
    type->tp_free(self);
    Py_DECREF(type);
}

static PyObject *kernel_compile(pg_snippet_kernel *self, PyObject *Py_UNUSED(none)) {
    pg_context *context = pg_current_context();
    if (!context ||
        !find_variant(self, context, pg_snippet_usual_variant(context, &self->snippet, 0)))
        return NULL;
    Py_RETURN_NONE;
}

static PyObject *snippet_grid(PyObject *Py_UNUSED(module), PyObject *args) {
    long long count;
    PyObject *device = NULL;
    pg_context *context;
    if (!PyArg_ParseTuple(args, "L|O", &count, &device) || !(context = pg_parse_device(device)))
        return NULL;
    pg_grid grid = pg_snippet_plain_grid(context->device, count);
    return Py_BuildValue("(Ii)(Iii)", grid.grid[0], 1, grid.block[0], 1, 1);
}

int pg_snippets_init(PyObject *module) {
    static PyMethodDef methods[] = {
        {"_compile", (PyCFunction)kernel_compile, METH_NOARGS,
         "Load the usual variant on the current device."},
        {0},
    };
    static PyMemberDef members[] = {
        {"__vectorcalloffset__", T_PYSSIZET, offsetof(pg_snippet_kernel, vectorcall), READONLY,
         NULL},
        {0},
    };
    static PyType_Slot slots[] = {
        {Py_tp_doc, "The base of ElementwiseKernel and ReductionKernel."},
        {Py_tp_new, PyType_GenericNew},
        {Py_tp_init, kernel_init},
        {Py_tp_dealloc, kernel_dealloc},
        {Py_tp_call, PyVectorcall_Call},
        {Py_tp_methods, methods},
        {Py_tp_members, members},
        {0},
    };
    static PyMethodDef functions[] = {
        {"snippet_grid", snippet_grid, METH_VARARGS,
         "snippet_grid(count, device=None, /)\n--\n\nThe grid and block of an elementwise loop."},
        {0},
    };
    PyType_Spec spec = {"pygpu._core.SnippetKernel", sizeof(pg_snippet_kernel), 0,
                        Py_TPFLAGS_DEFAULT | Py_TPFLAGS_BASETYPE | Py_TPFLAGS_HAVE_VECTORCALL,
                        slots};
    if (PyModule_AddIntConstant(module, "WORD_BYTES", PG_WORD_BYTES) < 0)
        return -1;
    return pg_add_type(module, &spec) ? PyModule_AddFunctions(module, functions) : -1;
}
