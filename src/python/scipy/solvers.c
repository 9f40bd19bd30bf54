/* The way from pygpu.scipy.sparse.linalg and pygpu.scipy.linalg to engine/solvers/. */
#include "python/scipy/scipy.h"

#include "engine/primitives/primitives.h"
#include "engine/solvers/krylov.h"
#include "engine/solvers/pivots.h"

static int refuse(void) {
    PyErr_SetString(PyExc_ValueError, "the operands of a sweep must agree in dtype, and "
                                      "those that it writes must be dense and on its device");
    return -1;
}

/* Adds a tuple of arrays and Nones to the call's operands, of which there are `*count`. */
static int parse_operands(PyObject *tuple, pg_krylov_call *call, int *count) {
    if (!PyTuple_Check(tuple) || *count + PyTuple_GET_SIZE(tuple) > PG_SWEEP_OPERANDS)
        return refuse();
    for (Py_ssize_t i = 0; i < PyTuple_GET_SIZE(tuple); i++, ++*count) {
        PyObject *item = PyTuple_GET_ITEM(tuple, i);
        if (item == Py_None)
            continue;
        const pg_array *array = pg_expect_numbers(item, "operand");
        if (!array)
            return -1;
        call->operands[*count] = &array->view;
        call->dtype = array->view.dtype;
        if (array->view.rank == 1 && !call->sweep.length)
            call->sweep.length = array->view.shape[0];
    }
    return 0;
}

static int check_operands(const pg_krylov_call *call) {
    bool fit = call->dtype >= PG_FLOAT32 && call->dtype <= PG_COMPLEX128 &&
               pg_view_bytes(call->state) >= PG_SWEEP_STATE_DOUBLES * sizeof(double);
    for (int i = 0; i < PG_SWEEP_OPERANDS; i++) {
        const pg_view *view = call->operands[i];
        if (!view)
            continue;
        fit &= view->dtype == call->dtype;
        if (i < call->written)
            fit &=
                pg_is_plain_buffer(view) && view->storage->context == call->state->storage->context;
    }
    return fit ? 0 : refuse();
}

static PyObject *krylov_sweep(PyObject *Py_UNUSED(module), PyObject *const *args,
                              Py_ssize_t nargs) {
    enum { METHOD, STATE, PHASE, WRITTEN, READ, NUMBERS };
    if (nargs < NUMBERS || nargs > NUMBERS + PG_SWEEP_NUMBERS)
        return PyErr_Format(PyExc_TypeError, "krylov_sweep cannot take %zd arguments", nargs);
    pg_krylov_call call = {.method = PyUnicode_AsUTF8(args[METHOD])};
    pg_array *state = call.method ? pg_expect_numbers(args[STATE], "state") : NULL;
    if (!state || parse_operands(args[WRITTEN], &call, &call.written) < 0)
        return NULL;
    int count = call.written;
    call.state = &state->view;
    if (parse_operands(args[READ], &call, &count) < 0 || check_operands(&call) < 0)
        return NULL;
    call.sweep.phase = (int)PyLong_AsLong(args[PHASE]);
    for (Py_ssize_t i = NUMBERS; i < nargs && !PyErr_Occurred(); i++)
        call.sweep.numbers[i - NUMBERS] = PyFloat_AsDouble(args[i]);
    if (PyErr_Occurred() || PG_ALLOCATING(pg_context_of(state), pg_krylov_sweep(&call)) < 0)
        return NULL;
    Py_RETURN_NONE;
}

static pg_array *order_of_pivots(PyObject *Py_UNUSED(module), PyObject *args) {
    pg_array *pivots;
    long long rows;
    int inverse;
    if (!PyArg_ParseTuple(args, "O!Lp:order_of_pivots", pg_array_type, &pivots, &rows, &inverse))
        return NULL;
    pg_view shape = pivots->view;
    if (!shape.rank || shape.dtype != PG_INT32 || rows > INT32_MAX) {
        PyErr_SetString(PyExc_ValueError, "pivots must be vectors of int32");
        return NULL;
    }
    shape.shape[shape.rank - 1] = rows;
    pg_array *order =
        pg_array_new(pg_context_of(pivots), pg_descrs[PG_INT32], shape.rank, shape.shape, NULL);
    return PG_FILLED(order, pg_order_of_pivots(&pivots->view, inverse, &order->view));
}

int pg_solvers_init(PyObject *module) {
    static PyMethodDef functions[] = {
        {"krylov_sweep", (PyCFunction)(void (*)(void))krylov_sweep, METH_FASTCALL,
         "krylov_sweep(method, state, phase, written, read, /, *numbers)\n--\n\n"
         "A phase of a method of kernels/pg/solvers/. The first vector gives the length. The "
         "number and the sizes of the operands are not checked."},
        {"order_of_pivots", (PyCFunction)(void (*)(void))order_of_pivots, METH_VARARGS,
         "order_of_pivots(pivots, rows, inverse, /)\n--\n\n"
         "The permutation of src/engine/solvers/pivots.h."},
        {0},
    };
    if (PyModule_AddIntConstant(module, "KRYLOV_STATE_DOUBLES", PG_SWEEP_STATE_DOUBLES) < 0)
        return -1;
    return PyModule_AddFunctions(module, functions);
}
