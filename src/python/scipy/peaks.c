/* The primitives of src/engine/peaks/peaks.h, under find_peaks. */
#include "python/scipy/scipy.h"

#include "engine/peaks/peaks.h"

/* The view of an array with this dtype and size, or NULL with an exception. */
static const pg_view *expect(PyObject *given, const char *name, pg_dtype dtype, int64_t size) {
    const pg_array *array = pg_expect_numbers(given, name);
    if (!array || (array->view.dtype == dtype && pg_view_size(&array->view) == size))
        return array ? &array->view : NULL;
    PyErr_Format(PyExc_ValueError, "%s must have %lld elements of dtype %S", name, (long long)size,
                 pg_descrs[dtype]);
    return NULL;
}

static const pg_view *expect_signal(PyObject *given) {
    const pg_array *x = pg_expect_numbers(given, "x");
    if (!x || x->view.dtype == PG_FLOAT32 || x->view.dtype == PG_FLOAT64)
        return x ? &x->view : NULL;
    PyErr_Format(PyExc_TypeError, "x must have dtype float32 or float64, not %S", x->descr);
    return NULL;
}

static const pg_view *expect_pyramid(PyObject *given, const pg_view *x) {
    return expect(given, "pyramid", x->dtype, 2 * pg_pyramid_nodes(pg_view_size(x)));
}

static pg_array *pyramid(PyObject *Py_UNUSED(module), PG_FASTCALL) {
    static const pg_signature signature = {"pyramid", 1, 1, {"x"}};
    PyObject *given[1];
    const pg_view *x;
    if (pg_parse(&signature, PG_ARGUMENTS, given) < 0 || !(x = expect_signal(given[0])))
        return NULL;
    int64_t shape[] = {pg_pyramid_nodes(pg_view_size(x)), 2};
    pg_array *result = pg_array_new(x->storage->context, pg_descrs[x->dtype], 2, shape, NULL);
    return PG_FILLED(result, pg_build_pyramid(x, &result->view));
}

static pg_array *mark_peaks(PyObject *Py_UNUSED(module), PG_FASTCALL) {
    static const pg_signature signature = {"mark_peaks", 2, 2, {"x", "pyramid"}};
    PyObject *given[2];
    const pg_view *x, *nodes;
    if (pg_parse(&signature, PG_ARGUMENTS, given) < 0 || !(x = expect_signal(given[0])) ||
        !(nodes = expect_pyramid(given[1], x)))
        return NULL;
    int64_t length = pg_view_size(x);
    pg_array *result = pg_array_new(x->storage->context, pg_descrs[PG_BOOL], 1, &length, NULL);
    return PG_FILLED(result, pg_mark_peaks(x, nodes, &result->view));
}

static int parse_goal(PyObject *given) {
    static const char *const names[] = {[PG_PEAKS_EDGE] = "edge",
                                        [PG_PEAKS_BASE] = "base",
                                        [PG_PEAKS_CROSSING] = "crossing",
                                        [PG_PEAKS_HIGHEST] = "highest"};
    for (int goal = 0; PyUnicode_Check(given) && goal < (int)Py_ARRAY_LENGTH(names); goal++)
        if (PyUnicode_CompareWithASCIIString(given, names[goal]) == 0)
            return goal;
    PyErr_Format(PyExc_ValueError, "a walk cannot go to %R", given);
    return -1;
}

static pg_array *walk(PyObject *Py_UNUSED(module), PG_FASTCALL) {
    static const pg_signature signature = {
        "walk", 4, 6, {"x", "pyramid", "goal", "starts", "limits", "heights"}};
    PyObject *given[6];
    const pg_view *x, *nodes, *starts, *limits = NULL, *heights = NULL;
    const pg_array *listed;
    int goal;
    if (pg_parse(&signature, PG_ARGUMENTS, given) < 0 || !(x = expect_signal(given[0])) ||
        !(nodes = expect_pyramid(given[1], x)) || (goal = parse_goal(given[2])) < 0 ||
        !(listed = pg_expect_numbers(given[3], "starts")))
        return NULL;
    int64_t count = pg_view_size(x) ? pg_view_size(&listed->view) : 0, shape[] = {2, count};
    if (!(starts = expect(given[3], "starts", PG_INT64, count)) ||
        (given[4] && !(limits = expect(given[4], "limits", PG_INT64, 2 * count))) ||
        (goal == PG_PEAKS_CROSSING &&
         !(heights = expect(given[5] ? given[5] : Py_None, "heights", PG_FLOAT64, count))))
        return NULL;
    pg_array *result = pg_array_new(x->storage->context, pg_descrs[PG_INT64], 2, shape, NULL);
    return PG_FILLED(result,
                     pg_walk((pg_peaks_job)goal, x, nodes, starts, limits, heights, &result->view));
}

int pg_peaks_init(PyObject *module) {
    static PyMethodDef functions[] = {
        PG_METHOD("pyramid", pyramid,
                  "pyramid($module, x)\n--\n\n"
                  "The least and greatest of each 8, 64, 512, ... samples of a signal."),
        PG_METHOD("mark_peaks", mark_peaks,
                  "mark_peaks($module, x, pyramid)\n--\n\nWhether each sample is a peak."),
        PG_METHOD("walk", walk,
                  "walk($module, x, pyramid, goal, starts, limits=None, heights=None)\n--\n\n"
                  "The position of the edge, base, crossing or highest sample on each side of "
                  "each start."),
        {0},
    };
    return PyModule_AddFunctions(module, functions);
}
