/* The way from pygpu.linalg, which lays out the arrays, to engine/primitives/factor.h. */
#include "python/compute/compute.h"

#include "engine/primitives/factor.h"

enum { MAX_ARRAYS = 1 + PG_MAX_SOLVER_ARRAYS }; /* info comes first */

static bool holds_matrices(const pg_view *view) {
    return view->rank >= 2 && view->dtype >= PG_FLOAT32 && view->dtype <= PG_COMPLEX128;
}

static PyObject *lapack(PyObject *Py_UNUSED(module), PyObject *args) {
    pg_problem problem = {0};
    pg_array *arrays[MAX_ARRAYS] = {0};
    PyTypeObject *type = pg_array_type;
    int job, batched, count = 0;
    if (!PyArg_ParseTuple(args, "sCpO!O!|O!O!O!:lapack", &problem.routine, &job, &batched, type,
                          &arrays[0], type, &arrays[1], type, &arrays[2], type, &arrays[3], type,
                          &arrays[4]))
        return NULL;
    const pg_view *a = &arrays[1]->view;
    pg_context *context = a->storage->context;
    bool fit = holds_matrices(a);
    const pg_view *views[MAX_ARRAYS];
    for (; count < MAX_ARRAYS && arrays[count]; count++) {
        views[count] = &arrays[count]->view;
        fit &= pg_view_is_contiguous(views[count], 'C') && pg_context_of(arrays[count]) == context;
    }
    if (!fit)
        return PyErr_Format(PyExc_ValueError, "lapack takes dense matrices on one device");
    if (!pg_view_size(a))
        Py_RETURN_NONE;
    problem.type = arrays[1]->descr->type;
    problem.job = (char)job;
    problem.batched = batched;
    problem.m = a->shape[a->rank - 1];
    problem.n = a->shape[a->rank - 2];
    problem.count = pg_shape_size(a->shape, a->rank - 2);
    bool started = false;
    if (PG_ALLOCATING_UNTIL(started, context,
                            pg_factor_by_library(&problem, views, count, &started)) < 0)
        return NULL;
    Py_RETURN_NONE;
}

static PyObject *factor_small(PyObject *Py_UNUSED(module), PyObject *args) {
    const char *routine;
    pg_array *a, *first, *second, *b = NULL;
    PyTypeObject *type = pg_array_type;
    if (!PyArg_ParseTuple(args, "sO!O!O!|O!:factor_small", &routine, type, &first, type, &second,
                          type, &a, type, &b))
        return NULL;
    const pg_view *view = &a->view;
    if (!holds_matrices(view) || !pg_view_size(view) ||
        view->shape[view->rank - 2] > PG_MAX_SMALL_MATRIX ||
        view->shape[view->rank - 1] > PG_MAX_SMALL_MATRIX)
        return PyErr_Format(PyExc_ValueError, "factor_small takes matrices of 1 to %d rows",
                            PG_MAX_SMALL_MATRIX);
    if (PG_ALLOCATING(pg_context_of(first), pg_factor_small(routine, view, b ? &b->view : NULL,
                                                            &first->view, &second->view)) < 0)
        return NULL;
    Py_RETURN_NONE;
}

int pg_linalg_init(PyObject *module) {
    static PyMethodDef functions[] = {
        {"lapack", lapack, METH_VARARGS,
         "lapack(routine, job, batched, info, a, /, *arrays)\n--\n\n"
         "A routine of src/library/solver.h. Each matrix is passed as its transpose in C order; "
         "the sizes of the arrays are not checked."},
        {"factor_small", factor_small, METH_VARARGS,
         "factor_small(routine, first, second, a, /, *b)\n--\n\n"
         "A routine of src/engine/primitives/factor.h. The sizes of the other arrays are not "
         "checked."},
        {0},
    };
    if (PyModule_AddIntConstant(module, "MAX_SMALL_MATRIX", PG_MAX_SMALL_MATRIX) < 0)
        return -1;
    return PyModule_AddFunctions(module, functions);
}
