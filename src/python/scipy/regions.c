/* The primitives of src/engine/regions/regions.h. */
#include "python/scipy/scipy.h"

#include "engine/regions/regions.h"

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
        return PyErr_Format(PyExc_ValueError,
                            "label_components takes some bools, and 3 ** ndim bytes or None");
    const char *structure = given[2] ? PyBytes_AS_STRING(given[2]) : NULL;
    pg_context *context = pg_context_of(mask);
    pg_array *result = pg_result_for(given[1], mask, in->rank, in->shape);
    pg_array *count =
        result ? pg_array_new(context, pg_descrs[PG_INT64], 0, in->shape, NULL) : NULL;
    if (!count || PG_ALLOCATING(context, pg_label(in, structure, &result->view, &count->view)) < 0)
        Py_CLEAR(result);
    return Py_BuildValue("NN", pg_deliver(result, given[1]), count);
}

int pg_regions_init(PyObject *module) {
    static PyMethodDef functions[] = {
        PG_METHOD(
            "label_components", label_components,
            "label_components(mask, output, structure=None)\n--\n\nThe labels of a mask's "
            "connected components, and their count as a 0-d array. The structure is the bytes "
            "of a symmetric one; None joins neighbours along one axis."),
        {0},
    };
    return PyModule_AddFunctions(module, functions);
}
