/* sum, prod, min, max, any, all, mean, argmin and argmax, as functions and as methods.
 * The keywords `initial` and `where` are composed in pygpu/_numpy/math/reductions.py. */
#include "python/compute/compute.h"

#include <math.h>

/* Name, reducer, and whether NumPy's function takes a dtype. */
#define REDUCTIONS(X)                                                                              \
    X(sum, SUM, true)                                                                              \
    X(prod, PROD, true)                                                                            \
    X(mean, SUM, true)                                                                             \
    X(max, MAX, false)                                                                             \
    X(min, MIN, false)                                                                             \
    X(any, MAX, false)                                                                             \
    X(all, MIN, false)                                                                             \
    X(argmax, ARGMAX, false)                                                                       \
    X(argmin, ARGMIN, false)

typedef struct {
    const char *name;
    pg_reducer reducer;
    bool takes_dtype;
    pg_signature as_method, as_function;
    uint8_t results[PG_DTYPE_COUNT]; /* NumPy's for each input dtype, plus one; 0 until asked */
} reduction;

#define NAMES_true "axis", "dtype", "out", "keepdims", "initial", "where"
#define NAMES_false "axis", "out", "keepdims", "initial", "where"
#define X(name, reducer, takes_dtype)                                                              \
    static reduction name##_reduction = {#name,                                                    \
                                         PG_REDUCER_##reducer,                                     \
                                         takes_dtype,                                              \
                                         {#name, 0, 5 + takes_dtype, {NAMES_##takes_dtype}},       \
                                         {#name, 1, 6 + takes_dtype, {"a", NAMES_##takes_dtype}},  \
                                         {0}};
REDUCTIONS(X)
#undef X

typedef struct {
    pg_array *input, *out;
    uint32_t axes;
    bool keepdims;
    int64_t line; /* the elements behind each result */
    pg_dtype accumulator, result;
} job;

static int default_result(reduction *kind, pg_dtype input) {
    if (!kind->results[input]) {
        PyObject *descr =
            PG_CALL_PYTHON(reductions, result_dtype, "sO", kind->name, pg_descrs[input]);
        kind->results[input] = (uint8_t)(descr ? pg_parse_dtype(descr, PG_BOOL) + 1 : 0);
        Py_XDECREF(descr);
    }
    return kind->results[input] - 1;
}

/* `kind` is NULL for a reducer that was given by name. */
static int start_job(job *work, const reduction *kind, PyObject *axis, PyObject *out,
                     PyObject *keepdims) {
    const pg_view *view = &work->input->view;
    bool over_nothing = pg_is_axis_of_0d(view, axis) && kind != &mean_reduction; /* as in NumPy */
    if (pg_refuse_structs(work->input) < 0 ||
        pg_parse_axes(axis, view->rank + over_nothing, &work->axes) < 0 ||
        pg_parse_flag(keepdims, &work->keepdims) < 0)
        return -1;
    work->out = out ? pg_expect_numbers(out, "out") : NULL;
    if (out && !work->out)
        return -1;
    work->line = 1;
    for (int i = 0; i < view->rank; i++)
        work->line *= work->axes >> i & 1 ? view->shape[i] : 1;
    return 0;
}

/* A new array for the results, with the input's rank. */
static pg_array *new_results(const job *work, pg_dtype dtype) {
    const pg_view *view = &work->input->view;
    int64_t shape[PG_MAX_RANK];
    int axes[PG_MAX_RANK];
    for (int axis = 0; axis < view->rank; axis++)
        shape[axis] = work->axes >> axis & 1 ? 1 : view->shape[axis];
    pg_common_order(&view, 1, view->rank, axes);
    return pg_array_new(pg_context_of(work->input), pg_descrs[dtype], view->rank, shape, axes);
}

/* `empty` is the result over no elements, or NULL if that is an error. */
static pg_array *reduce(const job *work, pg_reducer reducer, pg_dtype result, PyObject *empty) {
    if (!work->line && !empty)
        return (pg_array *)PyErr_Format(PyExc_ValueError,
                                        "zero-size array to reduction operation %s which has no "
                                        "identity",
                                        pg_reducers[reducer].name);
    pg_array *results = new_results(work, result);
    pg_input input = pg_array_input(&work->input->view, work->accumulator);
    if (results && (work->line ? PG_ALLOCATING(pg_context_of(results),
                                               pg_record_reduction(reducer, &input, work->axes,
                                                                   &results->view))
                               : pg_assign(results, empty)) < 0)
        Py_CLEAR(results);
    return results;
}

static pg_array *average(job *work) {
    if (!work->line && PyErr_WarnEx(PyExc_RuntimeWarning, "Mean of empty slice.", 1) < 0)
        return NULL;
    if (work->accumulator == PG_FLOAT16)
        work->accumulator = PG_FLOAT32;
    pg_array *sums = reduce(work, PG_REDUCER_SUM, work->accumulator, Py_False);
    pg_array *means = sums ? new_results(work, work->result) : NULL;
    if (means) {
        /* Single precision holds the count exactly up to 2**24. */
        bool single = pg_real_dtype(work->accumulator) == PG_FLOAT32 && work->line <= 1 << 24;
        pg_dtype dtype = single                             ? work->accumulator
                         : pg_is_complex(work->accumulator) ? PG_COMPLEX128
                                                            : PG_FLOAT64;
        pg_input inputs[] = {pg_array_input(&sums->view, dtype),
                             pg_real_input((double)work->line, dtype)};
        if (PG_ALLOCATING(pg_context_of(means),
                          pg_record(PG_OP_DIVIDE, inputs, dtype, &means->view)) < 0)
            Py_CLEAR(means);
    }
    Py_XDECREF(sums);
    return means;
}

/* Takes the reference to `results`. */
static PyObject *deliver(const job *work, pg_array *results) {
    if (!results)
        return NULL;
    pg_view *view = &results->view;
    int rank = 0;
    for (int axis = 0; axis < view->rank; axis++)
        if (work->keepdims || !(work->axes >> axis & 1)) {
            view->shape[rank] = view->shape[axis];
            view->strides[rank++] = view->strides[axis];
        }
    view->rank = rank;
    results->is_scalar = rank == 0;
    if (!work->out)
        return (PyObject *)results;
    int status = -1;
    if (pg_same_shape(view, &work->out->view))
        status = pg_assign(work->out, (PyObject *)results);
    else
        PyErr_Format(PyExc_ValueError, "out has shape %s, but the reduction gives %s",
                     pg_format_shape(work->out->view.rank, work->out->view.shape).text,
                     pg_format_shape(rank, view->shape).text);
    Py_DECREF(results);
    return status < 0 ? NULL : Py_NewRef(work->out);
}

static PyObject *result_over_nothing(const reduction *kind) {
    if (kind == &sum_reduction || kind == &any_reduction)
        return Py_False;
    return kind == &prod_reduction || kind == &all_reduction ? Py_True : NULL;
}

static PyObject *run(reduction *kind, job *work, PyObject *dtype) {
    pg_dtype input = work->input->view.dtype;
    int result = dtype ? pg_parse_dtype(dtype, PG_BOOL) : default_result(kind, input);
    if (result < 0)
        return NULL;
    if (!dtype && work->out && kind->takes_dtype) { /* a wider output widens the sum */
        PyArray_Descr *wider = PyArray_PromoteTypes(pg_descrs[result], work->out->descr);
        result = wider ? pg_dtype_of(wider) : -1;
        Py_XDECREF(wider);
        if (result < 0)
            return NULL;
    }
    work->result = (pg_dtype)result;
    work->accumulator = pg_reducers[kind->reducer].positional ? input : work->result;
    return deliver(work, kind == &mean_reduction ? average(work)
                                                 : reduce(work, kind->reducer, work->result,
                                                          result_over_nothing(kind)));
}

static int check_out_for_positions(const reduction *kind, PyObject *out) {
    PyArray_Descr *descr = pg_is_array(out)     ? ((pg_array *)out)->descr
                           : PyArray_Check(out) ? PyArray_DESCR((PyArrayObject *)out)
                                                : NULL;
    if (!descr || PyArray_CanCastTypeTo(descr, pg_descrs[PG_INT64], NPY_SAFE_CASTING))
        return 0;
    PyErr_Format(PyExc_TypeError, "%s() needs an out of an integer dtype within int64, not %S",
                 kind->name, descr);
    return -1;
}

/* `self` is NULL for a function, whose first parameter is the array. */
static PyObject *call(reduction *kind, PyObject *self, PG_FASTCALL) {
    enum { AXIS, OUT, KEEPDIMS, INITIAL, WHERE, DTYPE, COUNT };
    int checks = kind->takes_dtype ? pg_watches_float_errors() : 0;
    if (checks)
        return checks < 0 ? NULL : pg_call_checked(kind->name, self, PG_ARGUMENTS);
    const pg_signature *signature = self ? &kind->as_method : &kind->as_function;
    PyObject *arguments[1 + COUNT] = {self}, **given = arguments + 1, *allocator = NULL;
    bool peers_have_it = self && (kind == &any_reduction || kind == &all_reduction);
    if ((peers_have_it ? pg_parse_with_peers(signature, PG_ARGUMENTS, given, &allocator)
                       : pg_parse(signature, PG_ARGUMENTS, self ? given : arguments)) < 0)
        return NULL;
    if (kind->takes_dtype) {
        PyObject *dtype = given[1];
        memmove(&given[OUT], &given[OUT + 1], (DTYPE - OUT) * sizeof(PyObject *));
        given[DTYPE] = dtype;
    }
    if (!pg_is_array(arguments[0]) && !PyArray_Check(arguments[0]) &&
        pg_status_of(PG_CALL_PYTHON(host_objects, check_missing, "Os", arguments[0], kind->name)) <
            0)
        return NULL;
    if (pg_reducers[kind->reducer].positional && given[AXIS] && PyTuple_Check(given[AXIS]))
        return PyErr_Format(PyExc_TypeError, "%s() takes one axis or None, not a tuple",
                            kind->name);
    if (pg_reducers[kind->reducer].positional && given[OUT] &&
        check_out_for_positions(kind, given[OUT]) < 0)
        return NULL;
    bool is_composed = given[INITIAL] || (given[WHERE] && given[WHERE] != Py_True);
    job work = {.input = is_composed ? pg_as_array(arguments[0], NULL)
                                     : pg_as_array_to_read(arguments[0], NULL)};
    if (!work.input)
        return NULL;
    PyObject *result = NULL;
    if (is_composed) {
        for (int i = 0; i < COUNT; i++)
            given[i] = given[i] ? given[i] : Py_None;
        result = PG_CALL_PYTHON(reductions, reduce_selected, "sOOOOOOO", kind->name, work.input,
                                given[AXIS], given[DTYPE], given[OUT], given[KEEPDIMS],
                                given[INITIAL], given[WHERE]);
    } else if (given[OUT] && PyArray_Check(given[OUT])) {
        if (start_job(&work, kind, given[AXIS], NULL, given[KEEPDIMS]) == 0 &&
            (result = run(kind, &work, given[DTYPE])))
            Py_SETREF(result,
                      PG_CALL_PYTHON(arguments, deliver, "OOs", result, given[OUT], "unsafe"));
    } else if (start_job(&work, kind, given[AXIS], given[OUT], given[KEEPDIMS]) == 0) {
        result = run(kind, &work, given[DTYPE]);
    }
    Py_DECREF(work.input);
    if (allocator && result && pg_is_array(result)) /* `out` may be on the host */
        return (PyObject *)pg_move_to_allocator((pg_array *)result, allocator);
    return result;
}

#define X(name, reducer, takes_dtype)                                                              \
    static PyObject *name##_method(PyObject *self, PG_FASTCALL) {                                  \
        return call(&name##_reduction, self, PG_ARGUMENTS);                                        \
    }                                                                                              \
    static PyObject *name##_function(PyObject *Py_UNUSED(module), PG_FASTCALL) {                   \
        return call(&name##_reduction, NULL, PG_ARGUMENTS);                                        \
    }
REDUCTIONS(X)
#undef X

static PyObject *reduce_by_name(PyObject *Py_UNUSED(module), PG_FASTCALL) {
    static const pg_signature signature = {
        "reduce", 2, 7, {"reducer", "a", "axis", "dtype", "out", "keepdims", "empty"}};
    PyObject *given[7];
    job work = {0};
    if (pg_parse(&signature, PG_ARGUMENTS, given) < 0 ||
        !(work.input = pg_expect_array(given[1], "a")) ||
        start_job(&work, NULL, given[2], given[4], given[5]) < 0)
        return NULL;
    const char *name = PyUnicode_AsUTF8(given[0]);
    int dtype = name ? pg_parse_dtype(given[3], work.input->view.dtype) : -1;
    if (dtype < 0)
        return NULL;
    work.accumulator = (pg_dtype)dtype;
    for (pg_reducer reducer = 0; reducer < PG_REDUCER_COUNT; reducer++)
        if (strcmp(pg_reducers[reducer].name, name) == 0)
            return deliver(&work,
                           reduce(&work, reducer,
                                  pg_reducers[reducer].positional ? PG_INT64 : work.accumulator,
                                  given[6]));
    return PyErr_Format(PyExc_ValueError, "there is no reducer %R", given[0]);
}

#define PARAMETERS_true "axis=None, dtype=None, out=None, keepdims=False, initial=None, where=True"
#define PARAMETERS_false "axis=None, out=None, keepdims=False, initial=None, where=True"
#define DOC(name, first, parameters)                                                               \
#name "(" first ", " parameters ")\n--\n\nAs numpy." #name ", fused with the expression "      \
          "that feeds it. A single result is a 0-d array on the device."

int pg_reduction_init(PyObject *module) {
    // clang-format off
    static PyMethodDef methods[] = {
#define X(name, reducer, dtype) PG_METHOD(#name, name##_method, DOC(name, "$self, /", PARAMETERS_##dtype)),
        REDUCTIONS(X)
#undef X
        {0},
    };
    static PyMethodDef functions[] = {
#define X(name, reducer, dtype) PG_METHOD(#name, name##_function, DOC(name, "a", PARAMETERS_##dtype)),
        REDUCTIONS(X)
#undef X
        PG_METHOD("reduce", reduce_by_name,
                  "reduce(reducer, a, axis=None, dtype=None, out=None, keepdims=False, empty=None)"
                  "\n--\n\nAny row of src/engine/reducers.def; `empty` is its result over nothing."),
        {0},
    };
    // clang-format on
    return pg_array_add_methods(methods) < 0 ? -1 : PyModule_AddFunctions(module, functions);
}
