/* The filters of engine/lines/lines.h, from which pygpu/scipy/signal composes SciPy's. */
#include "python/scipy/scipy.h"

#include "engine/lines/lines.h"

static PyObject *refuse(const char *complaint) {
    PyErr_SetString(PyExc_ValueError, complaint);
    return NULL;
}

static bool is_computable(int dtype) { return dtype >= PG_FLOAT32 && dtype <= PG_COMPLEX128; }

/* The parse_ functions are converters for PyArg_ParseTuple, which give 0 for a failure. */
static int parse_array(PyObject *object, void *array) {
    return (*(pg_array **)array = pg_expect_numbers(object, "a filter's operand")) != NULL;
}

static int parse_view_or_none(PyObject *object, void *view) {
    pg_array *array = NULL;
    if (object != Py_None && !parse_array(object, &array))
        return 0;
    *(const pg_view **)view = array ? &array->view : NULL;
    return 1;
}

static int parse_cascade(PyObject *object, void *cascade) {
    PyArrayObject *array = (PyArrayObject *)object;
    bool is_fit = PyArray_Check(object) && PyArray_ISCARRAY_RO(array) && PyArray_NDIM(array) == 3;
    int dtype = is_fit ? pg_dtype_of(PyArray_DESCR(array)) : PG_BOOL;
    npy_intp sections = is_fit ? PyArray_DIM(array, 0) : 0;
    npy_intp order = is_fit ? PyArray_DIM(array, 2) - 1 : 0;
    if (!is_computable(dtype) || PyArray_DIM(array, 1) != 2 || sections * order < 1 ||
        sections * order > PG_MAX_STATES)
        return refuse("a cascade is floats of shape (sections, 2, order + 1), with few states") !=
               NULL;
    *(pg_cascade *)cascade =
        (pg_cascade){(pg_dtype)dtype, (int)sections, (int)order, PyArray_DATA(array)};
    return 1;
}

/* The names are those of scipy.signal.upfirdn. */
static int parse_extension(PyObject *name, void *extension) {
    static const char *const names[] = {[PG_CONSTANT] = "constant",
                                        [PG_WRAP] = "wrap",
                                        [PG_EDGE] = "edge",
                                        [PG_REFLECT] = "reflect",
                                        [PG_SYMMETRIC] = "symmetric",
                                        [PG_ANTISYMMETRIC] = "antisymmetric",
                                        [PG_ANTIREFLECT] = "antireflect",
                                        [PG_END_SLOPE] = "smooth",
                                        [PG_MEAN_SLOPE] = "line"};
    for (size_t i = 0; PyUnicode_Check(name) && i < Py_ARRAY_LENGTH(names); i++)
        if (PyUnicode_CompareWithASCIIString(name, names[i]) == 0) {
            *(int *)extension = (int)i;
            return 1;
        }
    PyErr_Format(PyExc_ValueError,
                 "there is no mode %R of extending a signal; use 'constant', 'wrap', 'edge', "
                 "'smooth', 'symmetric', 'reflect', 'antisymmetric', 'antireflect' or 'line'",
                 name);
    return 0;
}

static pg_dtype filtered_dtype(const pg_array *x, pg_dtype computed_in) {
    if (!pg_is_complex(x->view.dtype) || pg_is_complex(computed_in))
        return computed_in;
    return computed_in == PG_FLOAT32 ? PG_COMPLEX64 : PG_COMPLEX128;
}

static pg_array *new_result(const pg_array *x, int axis, int64_t length, pg_dtype computed_in) {
    if (x->view.dtype == PG_BOOL)
        return (pg_array *)refuse("a filter takes no bools; view them as uint8");
    pg_view like;
    pg_view_copy(&like, &x->view);
    like.shape[axis] = length;
    return pg_array_new(pg_context_of(x), pg_descrs[filtered_dtype(x, computed_in)], like.rank,
                        like.shape, NULL);
}

static bool holds(const pg_view *view, pg_dtype dtype, int64_t size) {
    return !view || (view->dtype == dtype && pg_view_size(view) == size);
}

static PyObject *recursion_table(PyObject *Py_UNUSED(module), PyObject *coefficients) {
    pg_cascade cascade;
    if (!parse_cascade(coefficients, &cascade))
        return NULL;
    npy_intp size = pg_table_values(&cascade);
    PyObject *table = PyArray_SimpleNew(1, &size, pg_descrs[cascade.dtype]->type_num);
    if (!table)
        return NULL;
    int64_t memory = pg_fill_recursion_table(&cascade, PyArray_DATA((PyArrayObject *)table));
    if (memory >= 0)
        return Py_BuildValue("NL", table, (long long)memory);
    Py_DECREF(table);
    pg_raise();
    return NULL;
}

static PyObject *filter_recursively(PyObject *Py_UNUSED(module), PyObject *args) {
    pg_recursion r = {.extension = PG_EDGE};
    pg_array *x, *table;
    long long given_axis, memory, pad = 0, crop = 0;
    int axis, is_reversed = false;
    if (!PyArg_ParseTuple(args, "(O&O&L)O&L|O&O&O&O&LLp:filter_recursively", parse_cascade,
                          &r.cascade, parse_array, &table, &memory, parse_array, &x, &given_axis,
                          parse_view_or_none, &r.initial, parse_view_or_none, &r.final,
                          parse_view_or_none, &r.steady, parse_extension, &r.extension, &pad, &crop,
                          &is_reversed) ||
        pg_check_axis(given_axis, x->view.rank, &axis) < 0)
        return NULL;
    r.table = &table->view, r.memory = memory;
    r.pad = pad, r.crop = crop, r.is_reversed = is_reversed;
    int64_t length = x->view.shape[axis], states = (int64_t)r.cascade.sections * r.cascade.order;
    int64_t all_states = length ? pg_view_size(&x->view) / length * states : 0;
    pg_dtype dtype = filtered_dtype(x, r.cascade.dtype);
    if (pad < 0 || crop < 0 || (pad && (pad >= length || is_reversed)) || crop > length / 2 + pad ||
        !holds(r.table, r.cascade.dtype, pg_table_values(&r.cascade)) ||
        !holds(r.steady, r.cascade.dtype, states) || !holds(r.initial, dtype, all_states) ||
        !holds(r.final, dtype, all_states) || (r.final && !pg_is_plain_buffer(r.final)))
        return refuse("the table, states or margins do not fit this filter and signal");
    pg_array *y = new_result(x, axis, length + 2 * (pad - crop), r.cascade.dtype);
    return (PyObject *)PG_FILLED(y, pg_filter_recursively(&r, &x->view, axis, &y->view));
}

static PyObject *feed_back(PyObject *Py_UNUSED(module), PyObject *args) {
    pg_array *y, *a;
    int given_axis, axis, delay;
    if (!PyArg_ParseTuple(args, "O&iO&i:feed_back", parse_array, &y, &given_axis, parse_array, &a,
                          &delay) ||
        pg_check_axis(given_axis, y->view.rank, &axis) < 0 || pg_array_claim(y) < 0)
        return NULL;
    int64_t order = pg_view_size(&a->view) - 1;
    if (!is_computable(a->view.dtype) || y->view.dtype != filtered_dtype(y, a->view.dtype) ||
        !pg_view_fills_storage(&y->view) || !pg_is_plain_buffer(&y->view) || delay < 1 ||
        delay > order || order > y->view.shape[axis] || order > INT32_MAX / 4)
        return refuse("feed_back takes a new array, with room for the state after each line");
    if (pg_view_size(&y->view) &&
        PG_ALLOCATING(pg_context_of(y), pg_feed_back(&y->view, axis, &a->view, delay)) < 0)
        return NULL;
    Py_RETURN_NONE;
}

static PyObject *filter_polyphase(PyObject *Py_UNUSED(module), PyObject *args) {
    pg_array *x, *taps;
    long long given_axis, first, count, up = 1, down = 1;
    int axis, extension = PG_CONSTANT, is_mirrored = false;
    Py_complex fill = {0, 0};
    if (!PyArg_ParseTuple(args, "O&O&LLL|LLO&Dp:filter_polyphase", parse_array, &taps, parse_array,
                          &x, &given_axis, &first, &count, &up, &down, parse_extension, &extension,
                          &fill, &is_mirrored) ||
        pg_check_axis(given_axis, x->view.rank, &axis) < 0)
        return NULL;
    pg_dtype dtype = taps->view.dtype;
    if (!is_computable(dtype) || !pg_view_size(&taps->view) || first < 0)
        return refuse("filter_polyphase takes some floats as taps, and no negative start");
    if (up < 1 || down < 1 || up > INT32_MAX || down > INT32_MAX)
        return PyErr_Format(PyExc_ValueError,
                            "up is %lld and down is %lld, but both must be from 1 to 2**31 - 1", up,
                            down);
    pg_polyphase filter = {&taps->view, is_mirrored,           up, down, first,
                           extension,   {fill.real, fill.imag}};
    pg_array *y = new_result(x, axis, count, dtype);
    return (PyObject *)PG_FILLED(y, pg_filter_polyphase(&filter, &x->view, axis, &y->view));
}

int pg_lines_init(PyObject *module) {
    static PyMethodDef functions[] = {
        {"recursion_table", recursion_table, METH_O,
         "recursion_table(cascade, /)\n--\n\nThe table, on the host, and the memory of a filter "
         "whose "
         "coefficients are a NumPy array of shape (sections, 2, order + 1)."},
        {"filter_recursively", filter_recursively, METH_VARARGS,
         "filter_recursively(recursion, x, axis, initial=None, final=None, steady=None, "
         "extension='edge', pad=0, crop=0, reversed=False, /)\n--\n\nRun a recursive filter, given "
         "as (cascade, table on the device, memory), along an axis. `final` is a new array."},
        {"feed_back", feed_back, METH_VARARGS,
         "feed_back(y, axis, a, delay, /)\n--\n\nDivide by the polynomial a in place, leaving the "
         "remainder at the end of each line. a[0] is one, and a[delay] is the next that is not "
         "zero."},
        {"filter_polyphase", filter_polyphase, METH_VARARGS,
         "filter_polyphase(taps, x, axis, first, count, up=1, down=1, extension='constant', "
         "fill=0, "
         "mirrored=False, /)\n--\n\nEvery down-th element from `first` on of the convolution of "
         "the "
         "taps with x, upsampled by inserting zeros."},
        {0},
    };
    return PyModule_AddFunctions(module, functions);
}
