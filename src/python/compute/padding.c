/* pad, as one read with a boundary rule, which fuses with the work around it. The calls that no
 * such read can serve go to pygpu/_numpy/padding.py. */
#include "python/compute/compute.h"

typedef int64_t width_pair[2]; /* before and after */

static bool is_text(PyObject *object, const char *text) {
    return PyUnicode_Check(object) && PyUnicode_CompareWithASCIIString(object, text) == 0;
}

/* Returns the pg_boundary, or -1 if the mode and its `keywords` other arguments have none. */
static int find_rule(PyObject *mode, Py_ssize_t keywords, PyObject *fill, PyObject *reflect_type) {
    static const char *const names[] = {[PG_WRAP] = "wrap",
                                        [PG_EDGE] = "edge",
                                        [PG_REFLECT] = "reflect",
                                        [PG_SYMMETRIC] = "symmetric",
                                        [PG_CONSTANT] = "constant"};
    int rule = PG_CONSTANT;
    while (mode && rule >= 0 && !is_text(mode, names[rule]))
        rule--;
    if (rule == PG_CONSTANT && fill)
        keywords -= pg_is_number(fill) || (pg_is_array(fill) && !((pg_array *)fill)->view.rank);
    if ((rule == PG_REFLECT || rule == PG_SYMMETRIC) && reflect_type)
        keywords -= is_text(reflect_type, "even");
    return keywords ? -1 : rule;
}

static bool has_length(PyObject *object, Py_ssize_t length) {
    return (PyTuple_CheckExact(object) || PyList_CheckExact(object)) &&
           PySequence_Fast_GET_SIZE(object) == length;
}

static bool read_natural(PyObject *object, int64_t *number) {
    int overflow;
    return PyLong_CheckExact(object) &&
           (*number = PyLong_AsLongLongAndOverflow(object, &overflow)) >= 0;
}

static bool read_pair(PyObject *object, width_pair pair) {
    return has_length(object, 2) && read_natural(PySequence_Fast_GET_ITEM(object, 0), &pair[0]) &&
           read_natural(PySequence_Fast_GET_ITEM(object, 1), &pair[1]);
}

static bool read_pairs_by_axis(PyObject *dict, int rank, width_pair *widths) {
    PyObject *key, *pair;
    int64_t axis;
    memset(widths, 0, (size_t)rank * sizeof *widths);
    for (Py_ssize_t position = 0; PyDict_Next(dict, &position, &key, &pair);)
        if (!read_natural(key, &axis) || axis >= rank || !read_pair(pair, widths[axis]))
            return false;
    return true;
}

/* The usual spellings: one width, one pair, or pairs in a list or a dict. Sets no exception. */
static bool read_widths(PyObject *object, int rank, width_pair *widths) {
    if (PyDict_CheckExact(object))
        return read_pairs_by_axis(object, rank, widths);
    width_pair common;
    bool is_single = read_natural(object, &common[0]);
    bool is_common = is_single || read_pair(object, common);
    if (!is_common && !has_length(object, rank))
        return false;
    for (int axis = 0; axis < rank; axis++)
        if (is_common) {
            widths[axis][0] = common[0];
            widths[axis][1] = common[!is_single];
        } else if (!read_pair(PySequence_Fast_GET_ITEM(object, axis), widths[axis])) {
            return false;
        }
    return true;
}

/* Returns 1, 0 for widths that 64 bits cannot hold, or -1. */
static int parse_widths(PyObject *object, int rank, width_pair *widths) {
    if (read_widths(object, rank, widths))
        return 1;
    PyObject *pairs = PG_CALL_PYTHON(padding, width_pairs, "Oi", object, rank);
    int status = pairs ? read_widths(pairs, rank, widths) : -1;
    Py_XDECREF(pairs);
    return status;
}

/* Returns false if one read cannot reach that far. */
static bool lay_out(const pg_view *view, width_pair *widths, pg_boundary rule, int64_t *shifts,
                    int64_t *shape) {
    for (int axis = 0; axis < view->rank; axis++) {
        int64_t before = widths[axis][0], after = widths[axis][1], length = view->shape[axis];
        int64_t reach = length - (rule == PG_REFLECT);
        if (rule != PG_CONSTANT && rule != PG_EDGE && (before > reach || after > reach))
            return false;
        if (__builtin_add_overflow(length, before, &shape[axis]) ||
            __builtin_add_overflow(shape[axis], after, &shape[axis]))
            return false;
        shifts[axis] = before;
    }
    return view->dtype != PG_OPAQUE && pg_view_size(view);
}

static int parse_fill(PyObject *fill, pg_input *input) {
    if (pg_is_array(fill)) {
        *input = pg_array_input(&((pg_array *)fill)->view, input->dtype);
        return pg_refuse_structs((pg_array *)fill);
    }
    /* By way of NumPy's scalar, as in NumPy, where -1 thus fills unsigned types. */
    PyObject *host = PyArray_FROM_O(fill);
    PyObject *scalar = host ? PyArray_Return((PyArrayObject *)host) : NULL;
    int status = scalar ? pg_convert_scalar(scalar, input->dtype, &input->value) : -1;
    Py_XDECREF(scalar);
    return status;
}

/* Returns NULL with no exception if the call is one for Python. */
static pg_array *pad_by_rule(pg_array *array, PyObject *pad_width, pg_boundary rule,
                             PyObject *fill) {
    const pg_view *view = &array->view;
    width_pair widths[PG_MAX_RANK];
    int64_t shifts[PG_MAX_RANK], shape[PG_MAX_RANK];
    int order[PG_MAX_RANK];
    pg_input input = pg_real_input(0, view->dtype);
    if (parse_widths(pad_width, view->rank, widths) <= 0 ||
        !lay_out(view, widths, rule, shifts, shape) || (fill && parse_fill(fill, &input) < 0))
        return NULL;
    pg_context *context = pg_context_of(array);
    pg_axis_order(array, 'A', order);
    pg_array *result = pg_array_new(context, array->descr, view->rank, shape, order);
    if (result &&
        PG_ALLOCATING(context, pg_record_shift(view, shifts, rule, &input, &result->view)) < 0)
        Py_CLEAR(result);
    if (result)
        pg_array_inherit_byte_order(result, array);
    return result;
}

static PyObject *pad(PyObject *Py_UNUSED(module), PG_FASTCALL) {
    PyObject *given = pg_argument(0, "array", PG_ARGUMENTS);
    PyObject *pad_width = pg_argument(1, "pad_width", PG_ARGUMENTS);
    PyObject *mode = pg_argument(2, "mode", PG_ARGUMENTS);
    PyObject *fill = pg_argument(INT_MAX, "constant_values", PG_ARGUMENTS);
    Py_ssize_t keywords = nargs + (kwnames ? PyTuple_GET_SIZE(kwnames) : 0) - (mode ? 3 : 2);
    int rule = find_rule(mode, keywords, fill, pg_argument(INT_MAX, "reflect_type", PG_ARGUMENTS));
    if (given && pad_width && rule >= 0) {
        pg_array *array = pg_as_array(given, NULL);
        pg_array *result = array ? pad_by_rule(array, pad_width, (pg_boundary)rule, fill) : NULL;
        Py_XDECREF(array);
        if (result || PyErr_Occurred())
            return (PyObject *)result;
    }
    PyObject *general = PG_PYTHON(padding, pad_each_axis);
    return general ? PyObject_Vectorcall(general, args, (size_t)nargs, kwnames) : NULL;
}

int pg_padding_init(PyObject *module) {
    static PyMethodDef functions[] = {
        PG_METHOD(
            "pad", pad,
            "pad(array, pad_width, mode='constant', **kwargs)\n--\n\nA copy with borders. The "
            "modes and their keywords are those of numpy.pad."),
        {0},
    };
    return PyModule_AddFunctions(module, functions);
}
