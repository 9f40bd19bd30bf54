/* The primitives of src/engine/primitives/primitives.h, from which Python composes NumPy's
 * functions. */
#include "python/compute/compute.h"

#include "python/kernels/snippets.h"

#include "engine/primitives/primitives.h"

static pg_array *refuse(const char *complaint) {
    PyErr_SetString(PyExc_ValueError, complaint);
    return NULL;
}

/* Unlike pg_parse_operation, this searches from the front of the table, where add and maximum are.
 */
static int parse_operation(PyObject *name, int fewest_arguments) {
    const char *text = PyUnicode_AsUTF8(name);
    for (int i = 0; text && i < PG_OPERATION_COUNT; i++)
        if (pg_operations[i].arity >= fewest_arguments && pg_operations[i].arity <= 2 &&
            pg_operations[i].flags & (PG_UFUNC | PG_SPECIAL) &&
            strcmp(pg_operations[i].name, text) == 0)
            return i;
    if (text)
        PyErr_Format(PyExc_ValueError, "%s is not a ufunc with the right arguments", text);
    return -1;
}

static pg_array *scan(PyObject *Py_UNUSED(module), PG_FASTCALL) {
    static const pg_signature signature = {"scan", 4, 4, {"operation", "a", "axis", "dtype"}};
    PyObject *given[4];
    pg_array *a;
    int operation, axis, dtype;
    if (pg_parse(&signature, PG_ARGUMENTS, given) < 0 ||
        (operation = parse_operation(given[0], 2)) < 0 || !(a = pg_expect_numbers(given[1], "a")) ||
        pg_parse_axis(given[2], a->view.rank, &axis) < 0 ||
        (dtype = pg_parse_dtype(given[3], PG_BOOL)) < 0)
        return NULL;
    pg_array *result = pg_array_new_like(a, pg_descrs[dtype], 'C');
    return PG_FILLED(result, pg_scan((pg_operation)operation, &a->view, axis, &result->view));
}

static PyObject *scan_snippet(PyObject *Py_UNUSED(module), PG_FASTCALL) {
    static const pg_signature signature = {"scan_snippet", 3, 4, {"kernel", "a", "out", "stream"}};
    PyObject *given[4];
    const pg_loaded_snippet *kernel;
    pg_array *a, *out;
    pg_stream *stream;
    if (pg_parse(&signature, PG_ARGUMENTS, given) < 0 || !(kernel = pg_snippet_in(given[0])) ||
        !(a = pg_expect_array(given[1], "a")) || !(out = pg_expect_array(given[2], "out")) ||
        !(stream = pg_parse_stream(given[3], pg_context_of(a))) || pg_array_claim(out) < 0)
        return NULL;
    if (a->view.rank != 1 || !pg_same_shape(&a->view, &out->view) ||
        a->view.itemsize != out->view.itemsize)
        return PyErr_Format(PyExc_ValueError,
                            "the output of a scan has shape %s, but its input has %s",
                            pg_format_shape(out->view.rank, out->view.shape).text,
                            pg_format_shape(a->view.rank, a->view.shape).text);
    if (a->view.shape[0] &&
        PG_ALLOCATING(pg_context_of(out),
                      pg_gate_kept_pointers(pg_context_of(out), stream) < 0
                          ? -1
                          : pg_scan_with(kernel->function, &a->view, &out->view, stream)) < 0)
        return NULL;
    Py_RETURN_NONE;
}

static pg_array *compact(PyObject *Py_UNUSED(module), PG_FASTCALL) {
    static const pg_signature signature = {"compact", 2, 3, {"mask", "count", "a"}};
    PyObject *given[3];
    pg_array *mask, *a = NULL;
    if (pg_parse(&signature, PG_ARGUMENTS, given) < 0 ||
        !(mask = pg_expect_numbers(given[0], "mask")) ||
        (given[2] && !(a = pg_expect_numbers(given[2], "a"))))
        return NULL;
    int64_t count = PyArray_PyIntAsIntp(given[1]), size = pg_view_size(&mask->view);
    if (PyErr_Occurred())
        return NULL;
    if (mask->view.dtype != PG_BOOL || count > size || (a && pg_view_size(&a->view) != size))
        return refuse("the mask must be bool, with one element for each of a's");
    pg_array *result =
        pg_array_new(pg_context_of(mask), a ? a->descr : pg_descrs[PG_INT64], 1, &count, NULL);
    if (result && a)
        pg_array_inherit_byte_order(result, a);
    return PG_FILLED(result, pg_compact(&mask->view, a ? &a->view : NULL, &result->view));
}

static PyObject *expand(PyObject *Py_UNUSED(module), PG_FASTCALL) {
    pg_array *target, *mask, *values;
    if (pg_parse_masked_store("expand", PG_ARGUMENTS, &target, &mask, &values) < 0)
        return NULL;
    const pg_view *out = &target->view, *in = &values->view, *chosen = &mask->view;
    if (chosen->dtype != PG_BOOL || !pg_same_shape(chosen, out) || in->dtype != out->dtype ||
        !pg_is_plain_buffer(out) || pg_may_share_memory(in->storage, out->storage) ||
        pg_may_share_memory(chosen->storage, out->storage))
        Py_RETURN_FALSE;
    if (pg_view_size(in) && pg_view_size(out) &&
        PG_ALLOCATING(pg_context_of(target), pg_expand(chosen, in, out)) < 0)
        return NULL;
    Py_RETURN_TRUE;
}

static pg_array *reduce_segments(PyObject *Py_UNUSED(module), PG_FASTCALL) {
    static const pg_signature signature = {
        "reduce_segments", 5, 6, {"operation", "a", "axis", "starts", "dtype", "checked"}};
    PyObject *given[6];
    pg_array *a, *starts;
    int operation, axis, dtype, order[PG_MAX_RANK], place = 0;
    bool checked;
    if (pg_parse(&signature, PG_ARGUMENTS, given) < 0 ||
        (operation = parse_operation(given[0], 2)) < 0 || !(a = pg_expect_numbers(given[1], "a")) ||
        pg_parse_axis(given[2], a->view.rank, &axis) < 0 ||
        !(starts = pg_expect_numbers(given[3], "starts")) ||
        (dtype = pg_parse_dtype(given[4], PG_BOOL)) < 0 || pg_parse_flag(given[5], &checked) < 0)
        return NULL;
    if (starts->view.rank != 1 || !pg_is_integer(starts->view.dtype))
        return refuse("reduce_segments takes a vector of integers as its starts");
    if (!a->view.shape[axis] && starts->view.shape[0])
        return (pg_array *)PyErr_Format(PyExc_IndexError, "no segment starts in empty axis %d",
                                        axis);
    pg_view in, out;
    pg_view_copy(&out, &a->view);
    out.shape[axis] = starts->view.shape[0];
    pg_axis_order(a, 'K', order);
    pg_array *result = pg_array_new(pg_context_of(a), pg_descrs[dtype], out.rank, out.shape, order);
    if (!result)
        return NULL;
    /* The primitive is given the axes in the order that they have in memory. */
    pg_view_transpose(&in, &a->view, order);
    pg_view_transpose(&out, &result->view, order);
    while (order[place] != axis)
        place++;
    return PG_FILLED(result, pg_reduce_segments((pg_operation)operation, &in, place, &starts->view,
                                                checked, &out));
}

static PyObject *contents_version(PyObject *Py_UNUSED(module), PyObject *object) {
    pg_array *a = pg_expect_array(object, "a");
    if (!a)
        return NULL;
    int64_t number = 0;
    if (pg_view_is_contiguous(&a->view, 'C') && pg_view_bytes(&a->view) == a->view.storage->size &&
        PG_LOCKED(pg_context_of(a), (number = pg_storage_version(a->view.storage), 0)) < 0)
        return NULL;
    return PyLong_FromLongLong(number);
}

static pg_array *sort_rows(PyObject *Py_UNUSED(module), PG_FASTCALL) {
    static const pg_signature signature = {"sort_rows", 1, 3, {"a", "indices", "descending"}};
    PyObject *given[3];
    pg_array *a;
    bool indices, descending;
    if (pg_parse(&signature, PG_ARGUMENTS, given) < 0 || !(a = pg_expect_numbers(given[0], "a")) ||
        pg_parse_flag(given[1], &indices) < 0 || pg_parse_flag(given[2], &descending) < 0)
        return NULL;
    if (!a->view.rank || pg_is_complex(a->view.dtype))
        return refuse("sort_rows takes rows of real numbers");
    pg_array *result = indices ? pg_array_new_like(a, pg_descrs[PG_INT64], 'C')
                               : pg_array_new_rearranged(a, a, 'C');
    return PG_FILLED(result, pg_sort(&a->view, indices, descending, &result->view));
}

static pg_array *search_sorted(PyObject *Py_UNUSED(module), PG_FASTCALL) {
    static const pg_signature signature = {"search_sorted", 4, 4, {"a", "v", "dtype", "right"}};
    PyObject *given[4];
    pg_array *a, *v;
    int dtype;
    bool right;
    if (pg_parse(&signature, PG_ARGUMENTS, given) < 0 || !(a = pg_expect_numbers(given[0], "a")) ||
        !(v = pg_expect_numbers(given[1], "v")) ||
        (dtype = pg_parse_dtype(given[2], PG_BOOL)) < 0 || pg_parse_flag(given[3], &right) < 0)
        return NULL;
    pg_array *result = pg_array_new_like(v, pg_descrs[PG_INT64], 'C');
    if (result)
        result->is_scalar = !result->view.rank;
    return PG_FILLED(result,
                     pg_search_sorted(&a->view, &v->view, (pg_dtype)dtype, right, &result->view));
}

static pg_array *repeat_until(PyObject *Py_UNUSED(module), PG_FASTCALL) {
    static const pg_signature signature = {"repeat_until", 3, 3, {"a", "ends", "size"}};
    PyObject *given[3];
    pg_array *a, *ends;
    if (pg_parse(&signature, PG_ARGUMENTS, given) < 0 || !(a = pg_expect_numbers(given[0], "a")) ||
        !(ends = pg_expect_numbers(given[1], "ends")))
        return NULL;
    int64_t size = PyArray_PyIntAsIntp(given[2]);
    if (PyErr_Occurred())
        return NULL;
    if (ends->view.dtype != PG_INT64 || !pg_same_shape(&a->view, &ends->view) ||
        (size && !pg_view_size(&a->view)))
        return refuse("repeat_until takes some elements, and an int64 end for each");
    pg_array *result = pg_array_new(pg_context_of(a), a->descr, 1, &size, NULL);
    if (result)
        pg_array_inherit_byte_order(result, a);
    return PG_FILLED(result, pg_repeat(&a->view, &ends->view, &result->view));
}

static pg_array *tally(PyObject *Py_UNUSED(module), PG_FASTCALL) {
    static const pg_signature signature = {"tally", 2, 4, {"a", "bins", "edges", "weights"}};
    PyObject *given[4];
    pg_array *a, *edges = NULL, *weights = NULL;
    if (pg_parse(&signature, PG_ARGUMENTS, given) < 0 || !(a = pg_expect_numbers(given[0], "a")) ||
        (given[2] && !(edges = pg_expect_numbers(given[2], "edges"))) ||
        (given[3] && !(weights = pg_expect_numbers(given[3], "weights"))))
        return NULL;
    int64_t bins = PyArray_PyIntAsIntp(given[1]);
    pg_dtype total = weights ? weights->view.dtype : PG_INT64;
    if (PyErr_Occurred())
        return NULL;
    if ((edges && bins && pg_view_size(&edges->view) - 1 != bins) ||
        (total != PG_INT64 && total != PG_FLOAT64) ||
        (weights && !pg_same_shape(&weights->view, &a->view)))
        return refuse(
            "tally takes bins + 1 edges, and an int64 or float64 weight for each element");
    pg_array *result = pg_array_new(pg_context_of(a), pg_descrs[total], 1, &bins, NULL);
    return PG_FILLED(result, pg_tally(&a->view, edges ? &edges->view : NULL,
                                      weights ? &weights->view : NULL, &result->view));
}

typedef struct {
    pg_operation operation;
    pg_array *target, *offsets, *values;
    int64_t run;
} update_call;

static int parse_update(PyObject *const *given, int fewest_arguments, update_call *call) {
    int operation = parse_operation(given[0], fewest_arguments);
    if (operation < 0 || !(call->target = pg_expect_numbers(given[1], "target")) ||
        !(call->offsets = pg_expect_numbers(given[2], "offsets")) ||
        !(call->values = pg_expect_numbers(given[4], "values")) || pg_array_claim(call->target) < 0)
        return -1;
    call->operation = (pg_operation)operation;
    const pg_view *offsets = &call->offsets->view, *values = &call->values->view;
    if ((call->run = PyArray_PyIntAsIntp(given[3])) == -1 && PyErr_Occurred())
        return -1;
    if (offsets->dtype != PG_INT64 || call->run < 1 ||
        (pg_view_size(values) != 1 && pg_view_size(values) != pg_view_size(offsets) * call->run))
        return refuse("an update takes int64 offsets, and one value for each element or all"), -1;
    return 0;
}

static PyObject *update(PyObject *Py_UNUSED(module), PG_FASTCALL) {
    static const pg_signature signature = {
        "update", 5, 5, {"operation", "target", "offsets", "run", "values"}};
    PyObject *given[5];
    update_call c;
    if (pg_parse(&signature, PG_ARGUMENTS, given) < 0 || parse_update(given, 2, &c) < 0)
        return NULL;
    if (!pg_can_update(c.operation, &c.target->view))
        Py_RETURN_FALSE;
    if (pg_view_size(&c.offsets->view) &&
        PG_ALLOCATING(
            pg_context_of(c.target),
            pg_update(c.operation, &c.target->view, &c.offsets->view, c.run, &c.values->view)) < 0)
        return NULL;
    Py_RETURN_TRUE;
}

static PyObject *update_in_order(PyObject *Py_UNUSED(module), PG_FASTCALL) {
    static const pg_signature signature = {
        "update_in_order",
        7,
        7,
        {"operation", "target", "offsets", "run", "values", "first", "result"}};
    PyObject *given[7];
    update_call c;
    int first, result;
    if (pg_parse(&signature, PG_ARGUMENTS, given) < 0 || parse_update(given, 1, &c) < 0 ||
        (first = pg_parse_dtype(given[5], PG_BOOL)) < 0 ||
        (result = pg_parse_dtype(given[6], PG_BOOL)) < 0 ||
        (pg_view_size(&c.offsets->view) &&
         PG_ALLOCATING(pg_context_of(c.target),
                       pg_update_in_order(c.operation, (pg_dtype)first, (pg_dtype)result,
                                          &c.target->view, &c.offsets->view, c.run,
                                          &c.values->view)) < 0))
        return NULL;
    Py_RETURN_NONE;
}

static pg_array *correlate(PyObject *Py_UNUSED(module), PG_FASTCALL) {
    static const pg_signature signature = {"correlate", 4, 4, {"signal", "taps", "first", "size"}};
    PyObject *given[4];
    pg_array *signal, *taps;
    if (pg_parse(&signature, PG_ARGUMENTS, given) < 0 ||
        !(signal = pg_expect_numbers(given[0], "signal")) ||
        !(taps = pg_expect_numbers(given[1], "taps")))
        return NULL;
    int64_t first = PyArray_PyIntAsIntp(given[2]), size = PyArray_PyIntAsIntp(given[3]);
    if (PyErr_Occurred())
        return NULL;
    if (signal->view.dtype != taps->view.dtype)
        return refuse("correlate takes two arrays of one dtype");
    pg_array *result = pg_array_new(pg_context_of(signal), signal->descr, 1, &size, NULL);
    return PG_FILLED(result, pg_correlate(&signal->view, &taps->view, first, &result->view));
}

int pg_primitives_init(PyObject *module) {
    static PyMethodDef functions[] = {
        PG_METHOD("scan", scan,
                  "scan(operation, a, axis, dtype)\n--\n\nThe running results of the ufunc of that "
                  "name, which must have a loop from dtype to dtype."),
        PG_METHOD("scan_snippet", scan_snippet,
                  "scan_snippet(kernel, a, out, stream=None)\n--\n\nRun a scan kernel that "
                  "load_snippet gave for a's device and dtype."),
        PG_METHOD(
            "compact", compact,
            "compact(mask, count, a=None)\n--\n\nThe elements of a, or else the flat indices, "
            "at the `count` places where the mask is true."),
        PG_METHOD(
            "expand", expand,
            "expand(target, mask, values)\n--\n\nThe inverse of compact, for one value at each "
            "true place. Returns False, having done nothing, unless the target is dense in C "
            "order and apart from the others."),
        PG_METHOD(
            "reduce_segments", reduce_segments,
            "reduce_segments(operation, a, axis, starts, dtype, checked=False)\n--\n\nAs "
            "scan, but the ufunc's reduceat. Unless the starts are checked, one out of bounds "
            "gives IndexError at the next wait."),
        {"contents_version", contents_version, METH_O,
         "contents_version(a, /)\n--\n\nA number that is the same for two calls only if a holds "
         "the same bytes in both; 0 if that cannot be told."},
        PG_METHOD(
            "sort_rows", sort_rows,
            "sort_rows(a, indices=False, descending=False)\n--\n\nA stable sort or argsort of "
            "real numbers along the last axis."),
        PG_METHOD(
            "search_sorted", search_sorted,
            "search_sorted(a, v, dtype, right)\n--\n\nnumpy.searchsorted, comparing in dtype."),
        PG_METHOD("repeat_until", repeat_until,
                  "repeat_until(a, ends, size)\n--\n\nA vector of that size, in which each element "
                  "of a is repeated until its end. The ends rise."),
        PG_METHOD(
            "tally", tally,
            "tally(a, bins, edges=None, weights=None)\n--\n\nThe count or weight in each bin. "
            "a holds bin numbers, or values if there are edges; those with no bin are skipped."),
        PG_METHOD(
            "update", update,
            "update(operation, target, offsets, run, values)\n--\n\nAs scatter, but combines each "
            "value with its element by the ufunc of that name. An offset names a run of adjacent "
            "elements. Returns False, having done "
            "nothing, if that cannot be done atomically."),
        PG_METHOD(
            "update_in_order", update_in_order,
            "update_in_order(operation, target, offsets, run, values, first, result)\n--\n\nAs "
            "update, for sorted offsets and the ufunc's loop from the dtype `first` and that "
            "of the values to `result`."),
        PG_METHOD("correlate", correlate,
                  "correlate(signal, taps, first, size)\n--\n\nFor each k below size, the sum of "
                  "signal[k + first + j] * taps[j] wherever both exist."),
        {0},
    };
    return PyModule_AddFunctions(module, functions);
}
