/* The primitives under ndimage's rank filters and binary morphology. */
#include "python/scipy/scipy.h"

#include "engine/binary/binary.h"
#include "engine/ranks/ranks.h"

static int refuse(const char *complaint) {
    PyErr_SetString(PyExc_ValueError, complaint);
    return -1;
}

static int parse_for_each_axis(PyObject *sequence, int rank, int64_t *values) {
    int count;
    if (pg_parse_shape(sequence, &count, values) < 0)
        return -1;
    return count == rank ? 0 : refuse("there must be one number for each axis");
}

static pg_array *expect_table(PyObject *object, int64_t rows) {
    pg_array *table = pg_expect_numbers(object, "table");
    if (!table ||
        (table->view.dtype == PG_INT32 && table->view.rank == 2 && table->view.shape[0] == rows))
        return table;
    refuse("the table has the wrong shape or dtype");
    return NULL;
}

/* The first arguments of both rank filters. */
#define RANK_PARAMETERS "a", "output", "shape", "before", "count", "rank", "mode", "fill"
enum { RANK_PARAMETER_COUNT = 8 };

/* Returns the array to fill. */
static pg_array *parse_rank_filter(PyObject **given, pg_array **a, pg_rank_window *window) {
    if (!(*a = pg_expect_numbers(given[0], "a")))
        return NULL;
    const pg_view *in = &(*a)->view;
    int rule;
    window->fill = (pg_scalar){0};
    if (parse_for_each_axis(given[2], in->rank, window->shape) < 0 ||
        parse_for_each_axis(given[3], in->rank, window->before) < 0 ||
        (window->count = PyLong_AsLongLong(given[4])) < 0 ||
        (window->rank = PyLong_AsLongLong(given[5])) < 0 ||
        (rule = pg_parse_filter_mode(given[6])) < 0 ||
        (rule == PG_CONSTANT && pg_convert_scalar(given[7], in->dtype, &window->fill) < 0))
        return NULL;
    window->rule = (pg_boundary)rule;
    pg_array *result = pg_result_for(given[1], *a, in->rank, in->shape);
    if (result && result->view.dtype != in->dtype) {
        refuse("a rank filter's output must have its input's dtype");
        Py_CLEAR(result);
    }
    return result;
}

static PyObject *rank_by_network(PyObject *Py_UNUSED(module), PG_FASTCALL) {
    static const pg_signature signature = {"rank_by_network", 8, 9, {RANK_PARAMETERS, "footprint"}};
    PyObject *given[RANK_PARAMETER_COUNT + 1];
    const char *footprint = NULL;
    pg_rank_window window;
    pg_array *a, *result;
    if (pg_parse(&signature, PG_ARGUMENTS, given) < 0 ||
        (given[8] && !(footprint = PyBytes_AsString(given[8]))) ||
        !(result = parse_rank_filter(given, &a, &window)))
        return NULL;
    int status = 1;
    if (pg_view_size(&a->view))
        status = PG_ALLOCATING(
            pg_context_of(a),
            pg_rank_by_network(&a->view, &window, (const uint8_t *)footprint, &result->view));
    if (status > 0)
        return pg_deliver(result, given[1]);
    Py_DECREF(result);
    return status < 0 ? NULL : Py_NewRef(Py_None);
}

static PyObject *rank_by_planes(PyObject *Py_UNUSED(module), PG_FASTCALL) {
    static const pg_signature signature = {
        "rank_by_planes", 9, 10, {RANK_PARAMETERS, "table", "axis"}};
    PyObject *given[RANK_PARAMETER_COUNT + 2];
    pg_rank_window window;
    pg_array *a, *table, *result;
    int axis = -1;
    if (pg_parse(&signature, PG_ARGUMENTS, given) < 0 || !(a = pg_expect_numbers(given[0], "a")) ||
        !(table = expect_table(given[8], a->view.rank + 1)) ||
        (given[9] && pg_parse_axis(given[9], a->view.rank, &axis) < 0))
        return NULL;
    result = parse_rank_filter(given, &a, &window);
    return pg_deliver(
        PG_FILLED(result, pg_rank_by_planes(&a->view, &window, axis, &table->view, &result->view)),
        given[1]);
}

static pg_array *expect_bytes(PyObject *object, const char *parameter, int64_t size) {
    pg_array *array = pg_expect_numbers(object, parameter);
    if (!array || (array->view.itemsize == 1 && pg_view_size(&array->view) == size))
        return array;
    refuse("the arrays of morph must have one byte for each element of the layout");
    return NULL;
}

static PyObject *morph(PyObject *Py_UNUSED(module), PG_FASTCALL) {
    static const pg_signature signature = {
        "morph",
        8,
        9,
        {"a", "output", "extents", "pitches", "reach", "table", "steps", "border", "mask"}};
    PyObject *given[9];
    pg_morphology work;
    pg_array *a, *table, *mask = NULL;
    if (pg_parse(&signature, PG_ARGUMENTS, given) < 0 ||
        pg_parse_shape(given[2], &work.axis_count, work.extents) < 0 ||
        parse_for_each_axis(given[3], work.axis_count, work.pitches) < 0 ||
        (work.reach = PyLong_AsLongLong(given[4])) < 0 || !(table = expect_table(given[5], 2)) ||
        parse_for_each_axis(given[6], PG_MORPH_STAGES, work.steps) < 0 ||
        pg_parse_flag(given[7], &work.border) < 0)
        return NULL;
    int64_t size = pg_shape_size(work.extents, work.axis_count);
    if (!(a = expect_bytes(given[0], "a", size)) ||
        (given[8] && !(mask = expect_bytes(given[8], "mask", size))))
        return NULL;
    pg_array *result = pg_result_for(given[1], a, a->view.rank, a->view.shape);
    if (result && !expect_bytes((PyObject *)result, "output", size))
        Py_CLEAR(result);
    return pg_deliver(PG_FILLED(result, pg_morph(&a->view, mask ? &mask->view : NULL, &work,
                                                 &table->view, &result->view)),
                      given[1]);
}

static PyObject *filter_mode(PyObject *Py_UNUSED(module), PyObject *mode) {
    int rule = pg_parse_filter_mode(mode);
    return rule < 0 ? NULL : PyLong_FromLong(rule);
}

int pg_ranks_init(PyObject *module) {
    static PyMethodDef functions[] = {
        PG_METHOD(
            "rank_by_network", rank_by_network,
            "rank_by_network(a, output, shape, before, count, rank, mode, fill, "
            "footprint=None)\n--\n\nA rank filter, or None if a network does not suit it. The "
            "footprint is bytes, with a bit for each place of the window's box."),
        PG_METHOD(
            "rank_by_planes", rank_by_planes,
            "rank_by_planes(a, output, shape, before, count, rank, mode, fill, table, "
            "axis=None)\n--\n\nA rank filter of any window, whose words along the axis are in "
            "the table."),
        PG_METHOD(
            "morph", morph,
            "morph(a, output, extents, pitches, reach, table, steps, border, mask=None)\n--\n"
            "\nErodes, dilates and erodes again, as often as the three steps say, by the runs "
            "in the table."),
        {"filter_mode", filter_mode, METH_O,
         "filter_mode(mode, /)\n--\n\nThe number by which kernels know a mode of ndimage's."},
        {0},
    };
    return PyModule_AddFunctions(module, functions);
}
