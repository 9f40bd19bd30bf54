/* The window filters of src/engine/windows/windows.h. */
#include "python/scipy/scipy.h"

#include "engine/windows/windows.h"

/* Farther than any window reaches, and near enough that positions cannot overflow. */
static const int64_t MAX_REACH = (int64_t)1 << 40;

static int refuse(const char *complaint) {
    PyErr_SetString(PyExc_ValueError, complaint);
    return -1;
}

static int parse_reducer(PyObject *name) {
    static const char *const names[] = {"sum", "mean", "minimum", "maximum"};
    for (size_t i = 0; PyUnicode_Check(name) && i < Py_ARRAY_LENGTH(names); i++)
        if (PyUnicode_CompareWithASCIIString(name, names[i]) == 0)
            return (int)i;
    return refuse("the reducer must be 'sum', 'mean', 'minimum' or 'maximum'");
}

/* The number goes into `room`. An integer stays one, as a double would round it. */
static int parse_fill(PyObject *cval, bool is_complex, pg_scalar *room, pg_host_numbers *fill) {
    int overflow = 1;
    if (PyLong_Check(cval))
        room->int64 = PyLong_AsLongLongAndOverflow(cval, &overflow);
    *fill = (pg_host_numbers){room, overflow ? PG_COMPLEX128 : PG_INT64};
    if (overflow) {
        Py_complex number =
            is_complex ? PyComplex_AsCComplex(cval) : (Py_complex){PyFloat_AsDouble(cval), 0};
        *room = (pg_scalar){.float64 = {number.real, number.imag}};
    }
    return PyErr_Occurred() ? -1 : 0;
}

/* Returns a new array that holds the numbers. */
static PyArrayObject *parse_host_weights(PyObject *object, pg_host_numbers *weights) {
    if (!PyArray_Check(object))
        return refuse("the weights must be an array"), NULL;
    char kind = PyArray_DESCR((PyArrayObject *)object)->kind;
    weights->dtype = kind == 'c' ? PG_COMPLEX128 : kind == 'f' ? PG_FLOAT64 : PG_INT64;
    PyArrayObject *array = (PyArrayObject *)PyArray_FromArray(
        (PyArrayObject *)object, (PyArray_Descr *)Py_NewRef(pg_descrs[weights->dtype]),
        NPY_ARRAY_IN_ARRAY | NPY_ARRAY_FORCECAST);
    weights->values = array ? PyArray_DATA(array) : NULL;
    return array;
}

static int parse_for_each_axis(PyObject *object, int rank, int64_t *values) {
    int count;
    if (pg_parse_shape(object, &count, values) < 0)
        return -1;
    for (int i = 0; i < count; i++)
        if (values[i] < -MAX_REACH || values[i] > MAX_REACH)
            return refuse("the window is too far from the array");
    return count == rank ? 0 : refuse("`before` and `shape` need an integer for each axis");
}

/* The array to fill, for input that is complex or not. */
static pg_array *result_for(PyObject *output, const pg_array *a, const int64_t *shape,
                            bool is_complex) {
    pg_array *result = pg_result_for(output, a, a->view.rank, shape);
    if (result && is_complex && !pg_is_complex(result->view.dtype)) {
        PyErr_SetString(PyExc_TypeError, "complex input or weights need a complex output");
        Py_CLEAR(result);
    }
    return result;
}

/* Takes the arguments (a, weights, before, output, mode, cval) and the result's shape or NULL, and
 * completes the window from them. */
static PyObject *filter(pg_window window, PyObject *const *given, PyObject *wanted_shape) {
    pg_array *a = pg_expect_numbers(given[0], "a"), *result = NULL, *copy = NULL;
    PyArrayObject *host = NULL;
    int64_t shape[PG_MAX_RANK];
    pg_scalar fill;
    int rule, rank = a ? a->view.rank : 0;
    if (!a || parse_for_each_axis(given[2], rank, window.before) < 0 ||
        (rule = pg_parse_filter_mode(given[4])) < 0 ||
        (wanted_shape && parse_for_each_axis(wanted_shape, rank, shape) < 0))
        return NULL;
    window.rule = (pg_boundary)rule;
    if (pg_is_array(given[1]) && window.reducer == PG_WINDOW_SUM) {
        /* The output may be the weights themselves. */
        pg_array *weights = pg_expect_numbers(given[1], "weights");
        if (weights && pg_is_array(given[3]) &&
            pg_may_share_memory(weights->view.storage, ((pg_array *)given[3])->view.storage))
            weights = copy = pg_array_astype(weights, weights->descr, 'C');
        if (!weights)
            return NULL;
        window.device_weights = &weights->view;
    } else if (!(host = parse_host_weights(given[1], &window.weights))) {
        return NULL;
    }
    if ((host ? PyArray_NDIM(host) : window.device_weights->rank) != rank) {
        refuse("the weights must have as many axes as the array");
        goto done;
    }
    for (int axis = 0; axis < rank; axis++)
        window.taps[axis] = host ? PyArray_DIM(host, axis) : window.device_weights->shape[axis];
    bool is_complex = pg_is_complex(a->view.dtype) ||
                      pg_is_complex(host ? window.weights.dtype : window.device_weights->dtype);
    if (is_complex && window.reducer != PG_WINDOW_SUM) {
        refuse("complex numbers have no extrema");
        goto done;
    }
    if (parse_fill(given[5], is_complex, &fill, &window.fill) < 0)
        goto done;
    result = result_for(given[3], a, wanted_shape ? shape : a->view.shape, is_complex);
    if (result && pg_view_size(&result->view) &&
        (pg_view_size(&a->view) && pg_shape_size(window.taps, rank)
             ? PG_ALLOCATING(pg_context_of(a), pg_filter(&window, &a->view, &result->view))
             : refuse("neither the array nor the weights may be empty")) < 0)
        Py_CLEAR(result);
done:
    Py_XDECREF(host);
    Py_XDECREF(copy);
    return pg_deliver(result, given[3]);
}

static PyObject *correlate_window(PyObject *Py_UNUSED(module), PG_FASTCALL) {
    static const pg_signature signature = {
        "correlate_window",
        6,
        9,
        {"a", "weights", "before", "output", "mode", "cval", "shape", "flip", "skip_zeros"}};
    PyObject *given[9];
    pg_window window = {.reducer = PG_WINDOW_SUM};
    if (pg_parse(&signature, PG_ARGUMENTS, given) < 0 ||
        pg_parse_flag(given[7], &window.is_flipped) < 0 ||
        pg_parse_flag(given[8], &window.skips_zeros) < 0)
        return NULL;
    return filter(window, given, given[6]);
}

static PyObject *window_extremum(PyObject *Py_UNUSED(module), PG_FASTCALL) {
    static const pg_signature signature = {
        "window_extremum",
        8,
        8,
        {"a", "weights", "before", "output", "mode", "cval", "is_maximum", "is_raised"}};
    PyObject *given[8];
    bool is_maximum, is_raised;
    if (pg_parse(&signature, PG_ARGUMENTS, given) < 0 || pg_parse_flag(given[6], &is_maximum) < 0 ||
        pg_parse_flag(given[7], &is_raised) < 0)
        return NULL;
    pg_window window = {
        .reducer = (is_raised ? PG_WINDOW_RAISED_MINIMUM : PG_WINDOW_MASKED_MINIMUM) + is_maximum,
        .skips_zeros = true};
    return filter(window, given, NULL);
}

/* (axis, taps, before, mode), where a sum's taps are the bytes of its float64 weights. */
static int parse_pass(PyObject *tuple, bool has_weights, int rank, pg_window_pass *pass) {
    if (!PyTuple_Check(tuple) || PyTuple_GET_SIZE(tuple) != 4)
        return refuse("a pass is a tuple of axis, taps, before and mode");
    PyObject *taps = PyTuple_GET_ITEM(tuple, 1);
    int rule;
    if (pg_parse_axis(PyTuple_GET_ITEM(tuple, 0), rank, &pass->axis) < 0 ||
        (rule = pg_parse_filter_mode(PyTuple_GET_ITEM(tuple, 3))) < 0)
        return -1;
    pass->rule = (pg_boundary)rule;
    pass->weights = has_weights ? (const double *)PyBytes_AsString(taps) : NULL;
    pass->taps = PyErr_Occurred() ? 0
                 : has_weights    ? PyBytes_GET_SIZE(taps) / 8
                                  : PyLong_AsLongLong(taps);
    pass->before = PyErr_Occurred() ? 0 : PyLong_AsLongLong(PyTuple_GET_ITEM(tuple, 2));
    if (PyErr_Occurred())
        return -1;
    return pass->before >= 0 && pass->before < pass->taps && pass->taps <= MAX_REACH
               ? 0
               : refuse("a window must cover its own place, and have at most 2**40 taps");
}

static PyObject *filter_in_passes(PyObject *Py_UNUSED(module), PG_FASTCALL) {
    static const pg_signature signature = {
        "filter_in_passes", 5, 5, {"a", "reducer", "passes", "output", "cval"}};
    PyObject *given[5];
    pg_array *a;
    pg_window_pass passes[PG_MAX_RANK];
    pg_scalar room;
    pg_host_numbers fill;
    int reducer;
    if (pg_parse(&signature, PG_ARGUMENTS, given) < 0 || !(a = pg_expect_numbers(given[0], "a")) ||
        (reducer = parse_reducer(given[1])) < 0 ||
        parse_fill(given[4], pg_is_complex(a->view.dtype), &room, &fill) < 0)
        return NULL;
    Py_ssize_t count = PyTuple_Check(given[2]) ? PyTuple_GET_SIZE(given[2]) : 0;
    if (count < 1 || count > PG_MAX_RANK)
        return refuse("the passes must be a tuple of 1 to 32"), NULL;
    for (int i = 0; i < count; i++)
        if (parse_pass(PyTuple_GET_ITEM(given[2], i), reducer == PG_WINDOW_SUM, a->view.rank,
                       &passes[i]) < 0)
            return NULL;
    pg_array *result = result_for(given[3], a, a->view.shape, pg_is_complex(a->view.dtype));
    PG_FILLED(result, pg_filter_in_passes((pg_window_reducer)reducer, passes, (int)count, fill,
                                          &a->view, &result->view));
    return pg_deliver(result, given[3]);
}

int pg_windows_init(PyObject *module) {
    static PyMethodDef functions[] = {
        PG_METHOD(
            "correlate_window", correlate_window,
            "correlate_window(a, weights, before, output, mode, cval, shape=None, flip=False, "
            "skip_zeros=False)\n--\n\nout[i] = the sum of weights[j] * a[i + j - before]."),
        PG_METHOD(
            "window_extremum", window_extremum,
            "window_extremum(a, weights, before, output, mode, cval, is_maximum, is_raised)\n--\n\n"
            "The extremum of a[i + j - before] where weights[j] is not zero or, if raised, of "
            "that plus weights[j] where it is not NaN."),
        PG_METHOD(
            "filter_in_passes", filter_in_passes,
            "filter_in_passes(a, reducer, passes, output, cval)\n--\n\nA window along one axis "
            "after another. Each pass is (axis, taps, before, mode)."),
        {0},
    };
    return PyModule_AddFunctions(module, functions);
}
