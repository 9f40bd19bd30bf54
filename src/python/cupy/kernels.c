/* The type under CuPy's ElementwiseKernel and ReductionKernel, and its call. */
#include "python/cupy/kernels.h"

#include "pg/abi/common.h"
#include "python/cupy/formulas.h"

enum { USUAL_BLOCK_THREADS = 128 };

typedef struct {
    pg_cupy_kernel *kernel;
    pg_typing *typing;
    int count;                                    /* of the objects so far */
    PyObject *objects[PG_MAX_SNIPPET_PARAMETERS]; /* owned: arrays, or numbers on the host */
    uint8_t types[PG_MAX_SNIPPET_PARAMETERS];
    void *guest; /* see pg_follow_stream */
    pg_loop_call loop;
} invocation;

static PyObject *name_of(const invocation *call, int k) {
    return PyTuple_GET_ITEM(call->kernel->parameter_names, k);
}

/* -1 for anything but a number of a type that kernels have. */
static int scalar_type(PyObject *object) {
    if (PyFloat_CheckExact(object))
        return PG_WEAK_FLOAT;
    if (PyLong_Check(object))
        return PyBool_Check(object) ? PG_BOOL : PG_WEAK_INT;
    if (PyComplex_CheckExact(object))
        return PG_WEAK_COMPLEX;
    for (int dtype = 0; dtype < PG_DTYPE_COUNT; dtype++)
        if (pg_is_scalar_of(object, (pg_dtype)dtype))
            return dtype;
    return -1;
}

static int take_array(invocation *call, int k, pg_array *array) {
    pg_loop_call *loop = &call->loop;
    if (pg_refuse_structs(array) < 0 || (k >= call->kernel->inputs && pg_array_claim(array) < 0))
        return -1;
    if (loop->context && loop->context != pg_context_of(array)) {
        PyErr_Format(PyExc_ValueError, "%s: '%U' is on %S but the first array is on %S; move one",
                     call->kernel->name, name_of(call, k), pg_device_object(pg_context_of(array)),
                     pg_device_object(loop->context));
        return -1;
    }
    loop->context = pg_context_of(array);
    loop->arguments[k].view = &array->view;
    call->types[k] = (uint8_t)array->view.dtype;
    return 0;
}

static int take_argument(invocation *call, PyObject *given) {
    int k = call->count;
    bool is_usual = pg_is_array(given) || (k < call->kernel->inputs && scalar_type(given) >= 0);
    PyObject *object =
        is_usual ? Py_NewRef(given)
                 : PyObject_CallMethod((PyObject *)call->kernel, "_convert", "iO", k, given);
    if (!object)
        return -1;
    call->objects[call->count++] = object;
    if (pg_is_array(object))
        return take_array(call, k, (pg_array *)object);
    PG_ASSUME(scalar_type(object) >= 0);
    call->loop.arguments[k].view = NULL;
    call->types[k] = (uint8_t)(PG_SCALAR_TYPE + scalar_type(object));
    return 0;
}

/* `out` may be NULL. Afterwards the call has its typing and its device. */
static int take_arguments(invocation *call, PyObject *const *args, Py_ssize_t nargs,
                          PyObject *out) {
    pg_cupy_kernel *kernel = call->kernel;
    if (out && (nargs != kernel->inputs || kernel->count != kernel->inputs + 1)) {
        PyErr_Format(nargs == kernel->count ? PyExc_ValueError : PyExc_TypeError,
                     "%s: out= goes with the %d inputs alone, of a kernel that has one output",
                     kernel->name, kernel->inputs);
        return -1;
    }
    if (nargs != kernel->inputs && nargs != kernel->count) {
        PyErr_Format(PyExc_TypeError,
                     "Wrong number of arguments for '%s': it takes %d, or %d with its outputs, "
                     "but got %zd",
                     kernel->name, kernel->inputs, kernel->count, nargs);
        return -1;
    }
    for (Py_ssize_t k = 0; k < nargs + (out != NULL); k++)
        if (take_argument(call, k < nargs ? args[k] : out) < 0)
            return -1;
    for (int k = call->count; k < kernel->count; k++)
        call->types[k] = PG_ABSENT_TYPE;
    if (!(call->typing = pg_find_typing(kernel, call->types)) ||
        (!call->loop.context && !(call->loop.context = pg_current_context())))
        return -1;
    for (int k = 0; k < kernel->inputs; k++)
        if (!call->loop.arguments[k].view &&
            pg_convert_scalar(call->objects[k], call->typing->snippet.parameters[k].dtype,
                              &call->loop.arguments[k].value) < 0)
            return -1;
    return 0;
}

/* Finds the loop's shape from the first `count` arguments, or else from `size`. */
static int settle_shape(invocation *call, int count, PyObject *size) {
    pg_loop_call *loop = &call->loop;
    const char *name = call->kernel->name;
    bool has_arrays = false;
    loop->rank = 0;
    for (int k = 0; k < count; k++) {
        const pg_view *view = loop->arguments[k].view;
        if (!pg_loop_walks(&call->typing->snippet, loop, k))
            continue;
        has_arrays = true;
        if (!pg_broadcast_shape(&loop->rank, loop->shape, view)) {
            PyErr_Format(PyExc_ValueError,
                         "%s: operands could not be broadcast together: '%U' has shape %s, and "
                         "those before it %s",
                         name, name_of(call, k), pg_format_shape(view->rank, view->shape).text,
                         pg_format_shape(loop->rank, loop->shape).text);
            return -1;
        }
    }
    int64_t length = size ? PyNumber_AsSsize_t(size, PyExc_OverflowError) : -1;
    if (length == -1 && PyErr_Occurred())
        return -1;
    if (length == -1 && has_arrays)
        return 0;
    if (length >= 0 && !has_arrays) {
        loop->shape[loop->rank++] = length;
        return 0;
    }
    PyErr_Format(
        PyExc_ValueError, "%s: %s", name,
        length < -1  ? "size= cannot be negative"
        : has_arrays ? "size= can be given only if all the arrays are raw"
        : call->kernel->reduces
            ? "the loop size is undecided, as no input is an array that is not raw"
            : "the loop size is undecided, as all arguments are scalars or raw; give size=");
    return -1;
}

/* Checks the outputs that were given, and makes the others. */
static int settle_outputs(invocation *call, int rank, const int64_t *shape, bool has_size) {
    const pg_cupy_kernel *kernel = call->kernel;
    for (int k = kernel->inputs; k < kernel->count; k++) {
        const pg_loop_parameter *parameter = &call->typing->snippet.parameters[k];
        if (k == call->count) {
            if (parameter->is_raw && !has_size) {
                PyErr_Format(PyExc_ValueError,
                             "%s: the size of the raw output '%U' is undecided; pass its array",
                             kernel->name, name_of(call, k));
                return -1;
            }
            pg_array *made = pg_as_cupys(
                pg_array_new(call->loop.context, pg_descrs[parameter->dtype], rank, shape, NULL));
            if (!made)
                return -1;
            call->objects[call->count++] = (PyObject *)made;
            call->loop.arguments[k].view = &made->view;
        }
        const pg_view *view = call->loop.arguments[k].view;
        if (!parameter->is_raw &&
            (view->rank != rank || !pg_same_extents(view->shape, shape, rank))) {
            PyErr_Format(PyExc_ValueError, "%s: Out shape is mismatched: '%U' has %s, not %s",
                         kernel->name, name_of(call, k),
                         pg_format_shape(view->rank, view->shape).text,
                         pg_format_shape(rank, shape).text);
            return -1;
        }
    }
    return 0;
}

static int launch(invocation *call) {
    const pg_loop_snippet *snippet = &call->typing->snippet;
    pg_loop_call *loop = &call->loop;
    if (pg_loop_plan(snippet, loop) < 0)
        return pg_raise();
    pg_loaded_snippet *kernel = pg_find_loop_variant(call->typing, loop);
    if (!kernel)
        return -1;
    loop->is_first = !kernel->has_run;
    loop->launched = false;
    int status =
        PG_ALLOCATING_UNTIL(loop->launched, loop->context,
                            pg_loop_launch(snippet, loop, kernel->function, kernel->source));
    kernel->has_run |= loop->launched;
    return status;
}

/* Runs the loop, with copies in place of the arrays from `k` on that it cannot take as they are. */
static int run_from(invocation *call, int k) {
    const pg_loop_snippet *snippet = &call->typing->snippet;
    pg_loop_argument *arguments = call->loop.arguments;
    while (k < snippet->count &&
           !(arguments[k].view && pg_loop_needs_copy(snippet, &call->loop, k)))
        k++;
    if (k == snippet->count)
        return launch(call);
    pg_array *array = (pg_array *)call->objects[k];
    pg_array *copy = pg_array_astype(array, array->descr, 'K');
    if (!copy)
        return -1;
    arguments[k].view = &copy->view;
    int status = run_from(call, k + 1);
    if (status == 0 && snippet->parameters[k].is_output)
        status = pg_assign(array, (PyObject *)copy);
    Py_DECREF(copy);
    return status;
}

/* Puts a map on the tape if it can go there, and otherwise runs its kernel. */
static int record_or_run(invocation *call) {
    const pg_typing *typing = call->typing;
    /* A formula reads all before it writes, where a kernel would see its own stores. */
    if (typing->formula == Py_None || pg_loop_has_aliases(&typing->snippet, &call->loop))
        return run_from(call, 0);
    pg_input inputs[PG_MAX_SNIPPET_PARAMETERS];
    pg_array *outputs[PG_MAX_SNIPPET_PARAMETERS];
    for (int k = 0; k < call->count; k++) {
        const pg_loop_argument *argument = &call->loop.arguments[k];
        pg_dtype dtype = typing->snippet.parameters[k].dtype;
        if (k >= call->kernel->inputs)
            outputs[k - call->kernel->inputs] = (pg_array *)call->objects[k];
        else
            inputs[k] = argument->view ? pg_array_input(argument->view, dtype)
                                       : (pg_input){PG_INPUT_SCALAR, dtype, NULL, argument->value};
    }
    return pg_formula_suits(typing->formula, inputs, outputs)
               ? pg_formula_record(typing->formula, inputs, outputs)
               : run_from(call, 0);
}

static PyObject *outputs_of(const invocation *call) {
    const pg_cupy_kernel *kernel = call->kernel;
    int count = kernel->count - kernel->inputs;
    if (kernel->returns_nothing)
        Py_RETURN_NONE;
    if (kernel->reduces || (count == 1 && !kernel->returns_tuple))
        return Py_NewRef(call->objects[kernel->inputs]);
    PyObject *outputs = PyTuple_New(count);
    for (int k = 0; outputs && k < count; k++)
        PyTuple_SET_ITEM(outputs, k, Py_NewRef(call->objects[kernel->inputs + k]));
    return outputs;
}

static int map(invocation *call, PG_FASTCALL) {
    enum { SIZE, BLOCK_SIZE, STREAM, KEYWORDS };
    static const pg_signature signature = {
        "ElementwiseKernel", 0, 0, {"size", "block_size", "stream"}};
    PyObject *keywords[KEYWORDS] = {NULL};
    pg_loop_call *loop = &call->loop;
    if (kwnames && pg_parse(&signature, args + nargs, 0, kwnames, keywords) < 0)
        return -1;
    Py_ssize_t threads =
        keywords[BLOCK_SIZE] ? PyNumber_AsSsize_t(keywords[BLOCK_SIZE], NULL) : USUAL_BLOCK_THREADS;
    if (threads < 1 || threads > PG_MAX_BLOCK_THREADS) {
        if (!PyErr_Occurred())
            PyErr_Format(PyExc_ValueError, "%s: block_size must be from 1 to %d, not %zd",
                         call->kernel->name, PG_MAX_BLOCK_THREADS, threads);
        return -1;
    }
    loop->block_threads = (int)threads;
    if (pg_follow_stream(keywords[STREAM], &call->guest) < 0 ||
        take_arguments(call, args, nargs, NULL) < 0 ||
        settle_shape(call, call->count, keywords[SIZE]) < 0 ||
        settle_outputs(call, loop->rank, loop->shape, keywords[SIZE]) < 0)
        return -1;
    return pg_shape_size(loop->shape, loop->rank) ? record_or_run(call) : 0;
}

static int reduce(invocation *call, PG_FASTCALL) {
    enum { OUT, AXIS, KEEPDIMS, STREAM, KEYWORDS };
    static const pg_signature signature = {
        "ReductionKernel", 0, 0, {"out", "axis", "keepdims", "stream"}};
    PyObject *keywords[KEYWORDS] = {NULL};
    pg_loop_call *loop = &call->loop;
    bool keeps_dims;
    if ((kwnames && pg_parse(&signature, args + nargs, 0, kwnames, keywords) < 0) ||
        pg_parse_flag(keywords[KEEPDIMS], &keeps_dims) < 0 ||
        pg_follow_stream(keywords[STREAM], &call->guest) < 0 ||
        take_arguments(call, args, nargs, keywords[OUT]) < 0 ||
        settle_shape(call, call->kernel->inputs, NULL) < 0)
        return -1;
    PyObject *axes = keywords[AXIS] && PyList_Check(keywords[AXIS]) ? PyList_AsTuple(keywords[AXIS])
                                                                    : Py_XNewRef(keywords[AXIS]);
    int status =
        keywords[AXIS] && !axes ? -1 : pg_parse_axes(axes, loop->rank, &loop->reduced_axes);
    Py_XDECREF(axes);
    int rank = 0;
    int64_t shape[PG_MAX_RANK];
    for (int axis = 0; status == 0 && axis < loop->rank; axis++)
        if (!(loop->reduced_axes >> axis & 1))
            shape[rank++] = loop->shape[axis];
        else if (keeps_dims)
            shape[rank++] = 1;
    if (status < 0 || settle_outputs(call, rank, shape, false) < 0)
        return -1;
    if (!pg_shape_size(shape, rank))
        return 0;
    if (call->kernel->has_identity || pg_shape_size(loop->shape, loop->rank))
        return run_from(call, 0);
    PyErr_Format(PyExc_ValueError,
                 "zero-size array to reduction operation %s which has no identity",
                 call->kernel->name);
    return -1;
}

static PyObject *call_kernel(PyObject *self, PyObject *const *args, size_t flags,
                             PyObject *kwnames) {
    invocation call; /* too large to clear at each call */
    call.kernel = (pg_cupy_kernel *)self;
    call.count = 0;
    call.loop.context = NULL;
    call.loop.reduced_axes = 0;
    int status =
        (call.kernel->reduces ? reduce : map)(&call, args, PyVectorcall_NARGS(flags), kwnames);
    PyObject *outcome = status < 0 || pg_lead_stream(call.guest) < 0 ? NULL : outputs_of(&call);
    while (call.count)
        Py_DECREF(call.objects[--call.count]);
    return outcome;
}

static int kernel_init(pg_cupy_kernel *self, PyObject *args, PyObject *Py_UNUSED(kwargs)) {
    int reduces, has_identity, returns_nothing, returns_tuple;
    if (self->description) { /* another thread may be calling it */
        PyErr_SetString(PyExc_TypeError, "a kernel cannot be changed; make a new one");
        return -1;
    }
    if (!PyArg_ParseTuple(args, "sO!ipppp", &self->name, &PyTuple_Type, &self->parameter_names,
                          &self->inputs, &reduces, &has_identity, &returns_nothing, &returns_tuple))
        return -1;
    Py_ssize_t count = PyTuple_GET_SIZE(self->parameter_names);
    if (count > PG_MAX_SNIPPET_PARAMETERS || self->inputs < 0 || self->inputs + reduces > count) {
        PyErr_Format(PyExc_ValueError,
                     "%s: a kernel takes at most %d parameters, and a reduction needs an output",
                     self->name, PG_MAX_SNIPPET_PARAMETERS);
        return -1;
    }
    self->count = (int)count;
    self->reduces = reduces;
    self->has_identity = has_identity;
    self->returns_nothing = returns_nothing;
    self->returns_tuple = returns_tuple;
    self->description = Py_NewRef(args);
    self->vectorcall = call_kernel;
    return 0;
}

static void kernel_dealloc(pg_cupy_kernel *self) {
    PyTypeObject *type = Py_TYPE(self);
    pg_free_typings(self);
    Py_XDECREF(self->description);
    type->tp_free(self);
    Py_DECREF(type);
}

int pg_cupy_kernels_init(PyObject *module) {
    static PyMemberDef members[] = {
        {"__vectorcalloffset__", T_PYSSIZET, offsetof(pg_cupy_kernel, vectorcall), READONLY, NULL},
        {0},
    };
    static PyType_Slot slots[] = {
        {Py_tp_doc, "The base of CuPy's ElementwiseKernel and ReductionKernel."},
        {Py_tp_new, PyType_GenericNew},
        {Py_tp_init, kernel_init},
        {Py_tp_dealloc, kernel_dealloc},
        {Py_tp_call, PyVectorcall_Call},
        {Py_tp_members, members},
        {0},
    };
    PyType_Spec spec = {"pygpu._core.LoopKernel", sizeof(pg_cupy_kernel), 0,
                        Py_TPFLAGS_DEFAULT | Py_TPFLAGS_BASETYPE | Py_TPFLAGS_HAVE_VECTORCALL,
                        slots};
    return pg_add_type(module, &spec) ? 0 : -1;
}
