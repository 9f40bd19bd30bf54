/* The primitive under pygpu.random: one PG_RANDOM operation over consecutive positions. */
#include "python/compute/compute.h"

enum { OPERATION, DTYPE, SHAPE, COUNTER, ARGUMENTS };

/* An array is cast on the tape. A number has the type of the device function's parameter. */
static int parse_argument(PyObject *object, pg_dtype dtype, const pg_view *space, pg_input *input) {
    if (!pg_is_array(object)) {
        *input = (pg_input){.kind = PG_INPUT_SCALAR, .dtype = dtype};
        return pg_convert_scalar(object, dtype, &input->value);
    }
    const pg_array *array = (pg_array *)object;
    *input = pg_array_input(&array->view, dtype);
    return pg_refuse_structs(array) < 0
               ? -1
               : pg_check_broadcasts_to(&array->view, space->rank, space->shape);
}

static pg_dtype parameter_type(pg_operation operation, int parameter, pg_dtype result) {
    if (parameter == 1) /* the generator's key */
        return PG_UINT64;
    switch (operation) {
    case PG_OP_STANDARD_GAMMA:
    case PG_OP_LOG_STANDARD_GAMMA: return result;
    case PG_OP_POISSON:
    case PG_OP_ZIPF:
    case PG_OP_VON_MISES: return PG_FLOAT64;
    case PG_OP_BINOMIAL: return parameter == 2 ? PG_INT64 : PG_FLOAT64;
    default: return PG_UINT64;
    }
}

static int64_t *parse_counter(PyObject *object, int64_t *start) {
    PyArrayObject *array = (PyArrayObject *)object;
    if (PyArray_IsZeroDim(object) && PyArray_TYPE(array) == NPY_INT64 && PyArray_ISBEHAVED(array))
        return PyArray_DATA(array);
    *start = PyLong_AsLongLong(object);
    return PyErr_Occurred() ? NULL : start;
}

static pg_array *draw(PyObject *Py_UNUSED(module), PyObject *const *args, Py_ssize_t nargs) {
    int operation = nargs > ARGUMENTS ? pg_parse_operation(args[OPERATION], PG_RANDOM) : -1;
    /* A permutation counts its elements from zero, and takes its position as a last argument. */
    bool permutes = operation == PG_OP_SHUFFLED;
    if (operation < 0 || nargs != ARGUMENTS + pg_operations[operation].arity - 1 - permutes)
        return PyErr_Occurred()
                   ? NULL
                   : (pg_array *)PyErr_Format(PyExc_TypeError, "draw() takes all of its arguments");
    pg_view positions = {0};
    int64_t start, *counter = parse_counter(args[COUNTER], &start);
    int dtype = !counter ? -1 : pg_parse_dtype(args[DTYPE], PG_FLOAT64);
    if (dtype < 0 || pg_parse_shape(args[SHAPE], &positions.rank, positions.shape) < 0)
        return NULL;

    pg_context *context = NULL;
    pg_input inputs[PG_MAX_ARITY] = {pg_index_input(&positions)};
    for (int i = 1; i < pg_operations[operation].arity - permutes; i++) {
        if (parse_argument(args[ARGUMENTS + i - 1], parameter_type(operation, i, dtype), &positions,
                           &inputs[i]) < 0)
            return NULL;
        context = inputs[i].view ? inputs[i].view->storage->context : context;
    }
    if (!context && !(context = pg_current_context()))
        return NULL;
    pg_array *result =
        pg_array_new(context, pg_descrs[dtype], positions.rank, positions.shape, NULL);
    if (!result)
        return NULL;
    result->is_scalar = positions.rank == 0;
    pg_view_set_dtype(&positions, PG_INT64);
    for (int axis = 0; axis < positions.rank; axis++)
        positions.strides[axis] = result->view.strides[axis] / result->view.itemsize;
    /* The GIL is held and no Python runs between reading and advancing, so threads, signal handlers
     * and finalizers all get positions of their own, with no lock that one could find taken. */
    int64_t first = *counter;
    *counter += pg_view_size(&result->view);
    if (permutes) {
        pg_input *last = &inputs[pg_operations[operation].arity - 1];
        *last = (pg_input){.kind = PG_INPUT_SCALAR, .dtype = PG_UINT64};
        memcpy(&last->value, &first, sizeof first);
    } else {
        positions.offset = first;
    }
    if (PG_ALLOCATING(context, pg_record(operation, inputs, dtype, &result->view)) < 0)
        Py_CLEAR(result);
    return result;
}

int pg_draws_init(PyObject *module) {
    static PyMethodDef functions[] = {
        {"draw", (PyCFunction)(void (*)(void))draw, METH_FASTCALL,
         "draw(operation, dtype, shape, counter, key, /, *parameters)\n--\n\n"
         "A function of kernels/pg/math/random.cuh at the next positions, in C order. "
         "The counter is an int, or a 0-d NumPy array of int64, which this advances."},
        {0},
    };
    return PyModule_AddFunctions(module, functions);
}
