/* The sampled loads of src/engine/sampling/sampling.h, behind ndimage's interpolation. */
#include "python/scipy/scipy.h"

#include "engine/sampling/sampling.h"

/* Every function here starts with these parameters. */
#define SHARED_NAMES "input", "output", "order", "mode", "cval", "prefilter"
enum { INPUT, OUTPUT, ORDER, MODE, CVAL, PREFILTER, OWN };

/* The names are those of the filters, which do not tell "wrap" from "grid-wrap". */
static int parse_mode(PyObject *given, pg_sampling_mode *mode) {
    static const pg_sampling_mode modes[][2] = {
        [PG_WRAP] = {PG_MODE_WRAP, PG_MODE_GRID_WRAP},
        [PG_EDGE] = {PG_MODE_NEAREST},
        [PG_REFLECT] = {PG_MODE_MIRROR},
        [PG_SYMMETRIC] = {PG_MODE_REFLECT, PG_MODE_REFLECT},
        [PG_CONSTANT] = {PG_MODE_CONSTANT, PG_MODE_GRID_CONSTANT},
    };
    int rule = pg_parse_filter_mode(given);
    if (rule < 0)
        return -1;
    bool is_grid = PyUnicode_ReadChar(given, 0) == 'g';
    *mode = modes[rule][is_grid];
    return 0;
}

static int check_rank(Py_ssize_t rank) {
    if (rank >= 1 && rank <= PG_MAX_SAMPLED_RANK)
        return 0;
    PyErr_Format(PyExc_RuntimeError,
                 "input and output rank must be > 0 and at most %d, not %zd; reshape the array",
                 PG_MAX_SAMPLED_RANK, rank);
    return -1;
}

/* Returns the input, borrowed. */
static pg_array *parse_shared(PyObject *const *given, pg_spline *spline) {
    pg_array *in = pg_expect_numbers(given[INPUT], "input");
    if (!in || check_rank(in->view.rank) < 0 || parse_mode(given[MODE], &spline->mode) < 0 ||
        pg_parse_flag(given[PREFILTER], &spline->needs_prefilter) < 0)
        return NULL;
    long order = PyLong_AsLong(given[ORDER]);
    if (order == -1 && PyErr_Occurred())
        return NULL;
    if (order < 0 || order > PG_MAX_SPLINE_ORDER)
        return (pg_array *)PyErr_Format(PyExc_RuntimeError,
                                        "spline order not supported: %ld is not from 0 to %d",
                                        order, PG_MAX_SPLINE_ORDER);
    spline->order = (int)order;
    spline->needs_prefilter &= order > 1;
    Py_complex fill = pg_is_complex(in->view.dtype)
                          ? PyComplex_AsCComplex(given[CVAL])
                          : (Py_complex){PyFloat_AsDouble(given[CVAL]), 0};
    spline->fill[0] = fill.real;
    spline->fill[1] = fill.imag;
    return PyErr_Occurred() ? NULL : in;
}

static pg_array *result_for(PyObject *output, const pg_array *in, int rank, const int64_t *shape) {
    pg_array *result = check_rank(rank) < 0 ? NULL : pg_result_for(output, in, rank, shape);
    if (!result)
        return NULL;
    pg_dtype from = in->view.dtype, to = result->view.dtype;
    if (pg_is_complex(from) != pg_is_complex(to) || from == PG_FLOAT16 || to == PG_FLOAT16) {
        PyErr_Format(PyExc_RuntimeError,
                     "data type not supported: %S cannot be interpolated to %S; cast the result",
                     in->descr, result->descr);
        Py_CLEAR(result);
    }
    return result;
}

static PyObject *sample_at(PyObject *Py_UNUSED(module), PG_FASTCALL) {
    static const pg_signature signature = {"sample_at", 7, 7, {SHARED_NAMES, "coordinates"}};
    PyObject *given[OWN + 1];
    pg_array *in, *coordinates;
    pg_spline spline;
    if (pg_parse(&signature, PG_ARGUMENTS, given) < 0 || !(in = parse_shared(given, &spline)) ||
        !(coordinates = pg_expect_numbers(given[OWN], "coordinates")))
        return NULL;
    const pg_view *points = &coordinates->view;
    if (points->rank < 2 || points->shape[0] != in->view.rank ||
        (points->dtype != PG_FLOAT32 && points->dtype != PG_FLOAT64))
        return PyErr_Format(PyExc_RuntimeError,
                            "invalid shape for coordinate array: %s is not an array of floats for "
                            "each of the input's %d axes",
                            pg_format_shape(points->rank, points->shape).text, in->view.rank);
    /* An output that shares memory with the coordinates is filled by way of a new array. */
    PyObject *output = given[OUTPUT];
    if (pg_is_array(output) &&
        pg_may_share_memory(((pg_array *)output)->view.storage, points->storage))
        output = (PyObject *)((pg_array *)output)->descr;
    pg_array *result = result_for(output, in, points->rank - 1, points->shape + 1);
    return pg_deliver(PG_FILLED(result, pg_sample_at(&in->view, &spline, points, &result->view)),
                      given[OUTPUT]);
}

static int parse_floats(PyObject *given, int count, double *values) {
    if (!PyList_Check(given) || PyList_GET_SIZE(given) != count) {
        PyErr_Format(PyExc_ValueError, "expected a list of %d floats, not %R", count, given);
        return -1;
    }
    for (int i = 0; i < count; i++) {
        PyObject *item = PyList_GET_ITEM(given, i);
        if (!PyFloat_Check(item)) {
            PyErr_Format(PyExc_TypeError, "expected a float, not %R", item);
            return -1;
        }
        values[i] = PyFloat_AS_DOUBLE(item);
    }
    return 0;
}

static PyObject *sample_affine(PyObject *Py_UNUSED(module), PG_FASTCALL) {
    static const pg_signature signature = {
        "sample_affine", 8, 9, {SHARED_NAMES, "shape", "numbers", "carried"}};
    PyObject *given[OWN + 3];
    pg_array *in;
    pg_spline spline;
    pg_affine_map map;
    int64_t shape[PG_MAX_RANK];
    int rank;
    if (pg_parse(&signature, PG_ARGUMENTS, given) < 0 || !(in = parse_shared(given, &spline)) ||
        pg_parse_shape(given[OWN], &rank, shape) < 0 || check_rank(rank) < 0)
        return NULL;
    int rows = in->view.rank;
    double numbers[(PG_MAX_SAMPLED_RANK + 2) * PG_MAX_SAMPLED_RANK];
    map.carried = 0;
    if (parse_floats(given[OWN + 1], rows * rank + rows + rank, numbers) < 0 ||
        (given[OWN + 2] && pg_parse_axes(given[OWN + 2], rows, &map.carried) < 0))
        return NULL;
    for (int i = 0; i < rows; i++) {
        if (map.carried >> i & 1 &&
            (rank != rows || shape[i] != in->view.shape[i] || map.carried == (1U << rows) - 1))
            return PyErr_Format(PyExc_ValueError, "axis %d cannot be carried over as it is", i);
        for (int j = 0; j < rank; j++)
            map.matrix[i][j] = numbers[i * rank + j];
        map.offset[i] = numbers[rows * rank + i];
    }
    for (int j = 0; j < rank; j++)
        map.shift[j] = numbers[rows * rank + rows + j];
    pg_array *result = result_for(given[OUTPUT], in, rank, shape);
    return pg_deliver(PG_FILLED(result, pg_sample_affine(&in->view, &spline, &map, &result->view)),
                      given[OUTPUT]);
}

static PyObject *spline_filter(PyObject *Py_UNUSED(module), PG_FASTCALL) {
    static const pg_signature signature = {"spline_filter", 7, 7, {SHARED_NAMES, "axes"}};
    PyObject *given[OWN + 1];
    pg_array *in;
    pg_spline spline;
    uint32_t axes;
    if (pg_parse(&signature, PG_ARGUMENTS, given) < 0 || !(in = parse_shared(given, &spline)) ||
        pg_parse_axes(given[OWN], in->view.rank, &axes) < 0)
        return NULL;
    pg_array *result = result_for(given[OUTPUT], in, in->view.rank, in->view.shape);
    if (result && (!axes || !spline.needs_prefilter || result->view.dtype < PG_FLOAT32)) {
        Py_DECREF(result);
        return PyErr_Format(PyExc_ValueError,
                            "spline_filter takes an axis, an order from 2 and an output of floats");
    }
    return pg_deliver(PG_FILLED(result, pg_spline_filter(&in->view, &spline, axes, &result->view)),
                      given[OUTPUT]);
}

int pg_sampling_init(PyObject *module) {
    static PyMethodDef functions[] = {
        PG_METHOD("sample_at", sample_at,
                  "sample_at(input, output, order, mode, cval, prefilter, coordinates)\n--\n\n"
                  "ndimage.map_coordinates. The output is a dtype or an array."),
        PG_METHOD("sample_affine", sample_affine,
                  "sample_affine(input, output, order, mode, cval, prefilter, shape, numbers, "
                  "carried=None)\n--\n\nAs sample_at, at offset + matrix @ (index + shift). "
                  "`numbers` lists the matrix by rows, the offset and the shift. Nothing is "
                  "interpolated along the carried axes."),
        PG_METHOD("spline_filter", spline_filter,
                  "spline_filter(input, output, order, mode, cval, prefilter, axes)\n--\n\n"
                  "The coefficients along these axes of the spline through the input."),
        {0},
    };
    return PyModule_AddFunctions(module, functions);
}
