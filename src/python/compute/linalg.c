/* The way from pygpu.linalg, which lays out the arrays, to library/solver.h and
 * engine/primitives/factor.h. */
#include "python/array/array.h"

#include "engine/primitives/factor.h"
#include "library/solver.h"

enum { MAX_ARRAYS = 1 + PG_MAX_SOLVER_ARRAYS }; /* info comes first */

static int pass_gates(pg_array *const *arrays, int count, pg_problem *problem) {
    for (int i = 0; i < count; i++) {
        const pg_view *view = &arrays[i]->view;
        if (pg_gate(view->storage, PG_WRITE, &view->storage->context->default_stream) < 0)
            return -1;
        int64_t elements = pg_view_size(view) / problem->count;
        *(i ? &problem->arrays[i - 1] : &problem->info) =
            (pg_stack){pg_view_address(view), elements, elements * view->itemsize};
    }
    return 0;
}

static int solve_on_cuda(pg_context *context, pg_array *const *arrays, int count,
                         pg_problem *problem) {
    if (pg_solver_load(problem) < 0)
        return pg_raise();
    bool started = false;
    return PG_ALLOCATING_UNTIL(
        started, context,
        pass_gates(arrays, count, problem) < 0 ? -1 : pg_solver_run(context, problem, &started));
}

/* NumPy gets what the libraries would: each array as a flat part for each matrix, and the sizes. */
static int solve_by_numpy(pg_context *context, pg_array *const *arrays, int count,
                          pg_problem *problem) {
    if (PG_LOCKED(context, pass_gates(arrays, count, problem)) < 0)
        return -1;
    PyObject *parts = PyTuple_New(count), *done = NULL;
    for (int i = 0; parts && i < count; i++) {
        const pg_stack *stack = i ? &problem->arrays[i - 1] : &problem->info;
        PyObject *part =
            PyArray_SimpleNewFromData(2, ((npy_intp[]){problem->count, stack->elements}),
                                      arrays[i]->descr->type_num, (void *)stack->address);
        if (part)
            PyTuple_SET_ITEM(parts, i, part);
        else
            Py_CLEAR(parts);
    }
    if (parts)
        done =
            PG_CALL_PYTHON(cpu_linalg, solve, "sCiLLO", problem->routine, problem->job,
                           problem->batched, (long long)problem->m, (long long)problem->n, parts);
    Py_XDECREF(parts);
    return pg_status_of(done);
}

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
    for (; count < MAX_ARRAYS && arrays[count]; count++)
        fit &= pg_view_is_contiguous(&arrays[count]->view, 'C') &&
               pg_context_of(arrays[count]) == context;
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
    if ((context->device->is_cuda ? solve_on_cuda : solve_by_numpy)(context, arrays, count,
                                                                    &problem) < 0)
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
