/* The primitives of src/engine/regions/regions.h. */
#include "python/scipy/scipy.h"

#include "engine/regions/regions.h"

static PyObject *refuse(const char *complaint) {
    PyErr_SetString(PyExc_ValueError, complaint);
    return NULL;
}

static bool is_structure_for(PyObject *structure, int rank) {
    Py_ssize_t size = PyBytes_Check(structure) ? PyBytes_GET_SIZE(structure) : 0;
    while (rank && size % 3 == 0)
        size /= 3, rank--;
    return !rank && size == 1;
}

static PyObject *label_components(PyObject *Py_UNUSED(module), PG_FASTCALL) {
    static const pg_signature signature = {
        "label_components", 2, 3, {"mask", "output", "structure"}};
    PyObject *given[3];
    pg_array *mask;
    if (pg_parse(&signature, PG_ARGUMENTS, given) < 0 ||
        !(mask = pg_expect_numbers(given[0], "mask")))
        return NULL;
    const pg_view *in = &mask->view;
    if (in->dtype != PG_BOOL || !pg_view_size(in) ||
        (given[2] && !is_structure_for(given[2], in->rank)))
        return refuse("label_components takes some bools, and 3 ** ndim bytes or None");
    const char *structure = given[2] ? PyBytes_AS_STRING(given[2]) : NULL;
    pg_context *context = pg_context_of(mask);
    pg_array *result = pg_result_for(given[1], mask, in->rank, in->shape);
    pg_array *count =
        result ? pg_array_new(context, pg_descrs[PG_INT64], 0, in->shape, NULL) : NULL;
    if (!count || PG_ALLOCATING(context, pg_label(in, structure, &result->view, &count->view)) < 0)
        Py_CLEAR(result);
    return Py_BuildValue("NN", pg_deliver(result, given[1]), count);
}

/* The place of a name in a list that ends with NULL, or -1. */
static int parse_choice(PyObject *name, const char *const *choices) {
    for (int i = 0; PyUnicode_Check(name) && choices[i]; i++)
        if (PyUnicode_CompareWithASCIIString(name, choices[i]) == 0)
            return i;
    PyErr_Format(PyExc_ValueError, "%R is not one of this function's choices", name);
    return -1;
}

/* An array of that dtype, or NULL for an argument that was left out. */
static int parse_view(PyObject *given, pg_dtype dtype, int64_t size, const pg_view **view) {
    pg_array *array = given ? pg_expect_numbers(given, "an operand") : NULL;
    *view = array ? &array->view : NULL;
    if (array && (array->view.dtype != dtype || pg_view_size(*view) != size))
        return refuse("an operand is not the result of the step before"), -1;
    return given && !array ? -1 : 0;
}

static int parse_index(PyObject *index, pg_measure_request *request) {
    if (pg_is_array(index)) {
        request->count = pg_view_size(&((pg_array *)index)->view);
        if (parse_view(index, PG_INT64, request->count, &request->index) < 0)
            return -1;
    } else if (!PyTuple_Check(index)) {
        return refuse("the index is an int64 array, or a tuple of a start and a count"), -1;
    } else if (!PyArg_ParseTuple(index, "LL", &request->first, &request->count)) {
        return -1;
    }
    if (request->count < 1 << 30)
        return 0;
    PyErr_Format(PyExc_ValueError, "%lld labels are too many to measure; number them from 1 on",
                 (long long)request->count);
    return -1;
}

static pg_array *new_measurements(const pg_measure_request *request) {
    pg_context *context = request->labels->storage->context;
    int64_t count = request->count, rank = request->labels->rank;
    PyArray_Descr *reals = pg_descrs[PG_FLOAT64], *integers = pg_descrs[PG_INT64];
    switch (request->measure) {
    case PG_MEASURE_CENTRE: return pg_array_new(context, reals, 2, (int64_t[]){count, rank}, NULL);
    case PG_MEASURE_EXTREMES:
        return pg_array_new(context, pg_descrs[request->values->dtype], 2, (int64_t[]){2, count},
                            NULL);
    case PG_MEASURE_POSITIONS:
        return pg_array_new(context, integers, 2, (int64_t[]){2, count}, NULL);
    case PG_MEASURE_BOX:
        return pg_array_new(context, integers, 2, (int64_t[]){count, 2 * rank}, NULL);
    default: return pg_array_new(context, reals, 1, &count, NULL);
    }
}

static PyObject *reduce_by_label(PyObject *Py_UNUSED(module), PG_FASTCALL) {
    static const pg_signature signature = {
        "reduce_by_label", 3, 5, {"measure", "labels", "index", "values", "given"}};
    static const char *const measures[] = {
        [PG_MEASURE_SUM] = "sum",           [PG_MEASURE_MEAN] = "mean",
        [PG_MEASURE_VARIANCE] = "variance", [PG_MEASURE_CENTRE] = "centre",
        [PG_MEASURE_EXTREMES] = "extremes", [PG_MEASURE_POSITIONS] = "positions",
        [PG_MEASURE_BOX] = "box",           NULL};
    PyObject *given[5];
    pg_array *labels, *values = NULL;
    pg_measure_request r = {0};
    if (pg_parse(&signature, PG_ARGUMENTS, given) < 0 ||
        (r.measure = parse_choice(given[0], measures)) < 0 ||
        !(labels = pg_expect_numbers(given[1], "labels")) || parse_index(given[2], &r) < 0 ||
        (given[3] && !(values = pg_expect_numbers(given[3], "values"))))
        return NULL;
    r.labels = &labels->view;
    r.values = values ? &values->view : NULL;
    bool takes_extremes = r.measure == PG_MEASURE_POSITIONS;
    if (!r.labels->rank || r.labels->dtype > PG_UINT64 ||
        !values != (r.measure == PG_MEASURE_BOX) ||
        (values && (pg_is_complex(r.values->dtype) || !pg_same_shape(r.values, r.labels))) ||
        !given[4] == (takes_extremes || r.measure == PG_MEASURE_VARIANCE))
        return refuse("reduce_by_label takes integer labels, and what its measure needs");
    if (parse_view(given[4], takes_extremes ? r.values->dtype : PG_FLOAT64,
                   r.count << takes_extremes, &r.given) < 0)
        return NULL;
    pg_array *result = new_measurements(&r);
    if (result && r.count &&
        PG_ALLOCATING(pg_context_of(result), pg_measure(&r, &result->view)) < 0)
        Py_CLEAR(result);
    return (PyObject *)result;
}

static PyObject *nearest_zeros(PyObject *Py_UNUSED(module), PyObject *object) {
    pg_array *mask = pg_expect_numbers(object, "mask");
    if (!mask)
        return NULL;
    const pg_view *in = &mask->view;
    if (in->dtype != PG_BOOL || !in->rank || !pg_view_size(in) || in->shape[0] >= INT16_MAX)
        return refuse("nearest_zeros takes some bools, in fewer than 32767 rows");
    pg_array *result = pg_array_new_like(mask, pg_descrs[PG_INT16], 'C');
    if (result && PG_ALLOCATING(pg_context_of(mask), pg_nearest_zeros(in, &result->view)) < 0)
        Py_CLEAR(result);
    return (PyObject *)result;
}

static int parse_sampling(PyObject *given, const pg_view *like, double *sampling) {
    if (!PyTuple_Check(given) || PyTuple_GET_SIZE(given) != like->rank)
        return refuse("the sampling is a tuple with a number for each axis"), -1;
    for (int axis = 0; axis < like->rank; axis++)
        if ((sampling[axis] = PyFloat_AsDouble(PyTuple_GET_ITEM(given, axis))) == -1 &&
            PyErr_Occurred())
            return -1;
    return 0;
}

/* Replaces the costs, and the nearest zeros if they are wanted, by those after one more pass. */
static int spread_along_axis(pg_distance_pass *pass, pg_array **costs, pg_array **nearest,
                             bool wants_nearest) {
    pass->in = &(*costs)->view;
    pass->nearest = *nearest ? &(*nearest)->view : NULL;
    pg_dtype dtype = pass->axis < pass->in->rank - 1
                         ? pg_cost_dtype(pass->metric, pass->in, pass->sampling)
                     : pass->metric == PG_EUCLIDEAN ? PG_FLOAT64
                                                    : PG_INT32;
    pg_array *out = pg_array_new_like(*costs, pg_descrs[dtype], 'C');
    pg_array *places =
        out && wants_nearest ? pg_array_new_like(out, pg_descrs[PG_INT32], 'C') : NULL;
    int status = -1;
    if (out && (places || !wants_nearest))
        status =
            PG_ALLOCATING(pg_context_of(out),
                          pg_spread_distances(pass, &out->view, places ? &places->view : NULL));
    Py_SETREF(*costs, out);
    Py_XSETREF(*nearest, places);
    return status;
}

static PyObject *spread_distances(PyObject *Py_UNUSED(module), PG_FASTCALL) {
    static const pg_signature signature = {
        "spread_distances", 4, 4, {"offsets", "metric", "sampling", "wants_nearest"}};
    static const char *const metrics[] = {[PG_EUCLIDEAN] = "euclidean",
                                          [PG_TAXICAB] = "taxicab",
                                          [PG_CHESSBOARD] = "chessboard",
                                          NULL};
    PyObject *given[4];
    double sampling[PG_MAX_RANK];
    pg_distance_pass pass = {.sampling = sampling};
    pg_array *costs, *nearest = NULL;
    bool wants_nearest;
    if (pg_parse(&signature, PG_ARGUMENTS, given) < 0 ||
        !(costs = pg_expect_numbers(given[0], "offsets")) ||
        (pass.metric = parse_choice(given[1], metrics)) < 0 ||
        parse_sampling(given[2], &costs->view, sampling) < 0 ||
        pg_parse_flag(given[3], &wants_nearest) < 0)
        return NULL;
    const pg_view *in = &costs->view;
    if (in->rank < 2 || !pg_view_size(in) || (in->dtype != PG_INT16 && in->dtype != PG_INT32))
        return refuse("spread_distances takes some int16 or int32 offsets, with two axes or more");
    int rank = in->rank, status = 0;
    Py_INCREF(costs);
    for (pass.axis = 1; pass.axis < rank && status >= 0; pass.axis++)
        status = spread_along_axis(&pass, &costs, &nearest, wants_nearest);
    PyObject *result =
        status < 0 ? NULL : PyTuple_Pack(2, costs, nearest ? (PyObject *)nearest : Py_None);
    Py_XDECREF(costs);
    Py_XDECREF(nearest);
    return result;
}

int pg_regions_init(PyObject *module) {
    static PyMethodDef functions[] = {
        PG_METHOD(
            "label_components", label_components,
            "label_components(mask, output, structure=None)\n--\n\nThe labels of a mask's "
            "connected components, and their count as a 0-d array. The structure is the bytes "
            "of a symmetric one; None joins neighbours along one axis."),
        PG_METHOD(
            "reduce_by_label", reduce_by_label,
            "reduce_by_label(measure, labels, index, values=None, given=None)\n--\n\nA "
            "measure of each label in the index: an int64 array, or a range's (start, count). "
            "kernels/pg/abi/measures.h lists the measures."),
        {"nearest_zeros", nearest_zeros, METH_O,
         "nearest_zeros(mask, /)\n--\n\nThe int16 offset along axis 0 to the nearest zero, or "
         "32767 if there is none."},
        PG_METHOD("spread_distances", spread_distances,
                  "spread_distances(offsets, metric, sampling, wants_nearest)\n--\n\nFrom such "
                  "offsets, the distance to the nearest zero along all axes, and its int32 flat "
                  "index or None."),
        {0},
    };
    return PyModule_AddFunctions(module, functions);
}
