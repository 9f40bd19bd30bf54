/* The distances between all pairs of points, under scipy.spatial.distance.cdist. */
#include "python/scipy/scipy.h"

#include "engine/primitives/matmul.h"

static bool is_plain_matrix(const pg_view *view) {
    return view->rank == 2 && view->dtype == PG_FLOAT64 && pg_view_size(view) &&
           pg_view_is_aligned(view, view->itemsize);
}

static pg_array *distances(PyObject *Py_UNUSED(module), PyObject *args) {
    pg_array *a, *b;
    double power;
    if (!PyArg_ParseTuple(args, "O!O!d", pg_array_type, &a, pg_array_type, &b, &power))
        return NULL;
    if (!is_plain_matrix(&a->view) || !is_plain_matrix(&b->view) ||
        a->view.shape[1] != b->view.shape[0] || pg_context_of(a) != pg_context_of(b))
        return (pg_array *)PyErr_Format(
            PyExc_ValueError, "distances takes aligned float64 matrices that could be multiplied");
    pg_matmul_terms terms = power == 1 ? PG_GAPS : power == 2 ? PG_SQUARED_GAPS : PG_LARGEST_GAP;
    int64_t shape[] = {a->view.shape[0], b->view.shape[1]};
    pg_array *result = pg_array_new(pg_context_of(a), pg_descrs[PG_FLOAT64], 2, shape, NULL);
    return PG_FILLED(result, pg_distances(terms, &a->view, &b->view, &result->view));
}

int pg_spatial_init(PyObject *module) {
    static PyMethodDef functions[] = {
        {"distances", (PyCFunction)(void (*)(void))distances, METH_VARARGS,
         "distances(a, b, power, /)\n--\n\nFor each row of a and column of b, the sum of their "
         "gaps to the power 1 or 2, or for any other the largest gap."},
        {0},
    };
    return PyModule_AddFunctions(module, functions);
}
