/* The number protocol and comparisons, each a ufunc call. */
#include "python/compute/compute.h"

/* As with NumPy's scalars, [0] * a.sum() repeats the list. */
static bool repeats(PyObject *sequence, PyObject *count) {
    return (PyList_Check(sequence) || PyTuple_Check(sequence)) && pg_is_array(count) &&
           ((pg_array *)count)->is_scalar && pg_is_integer(((pg_array *)count)->view.dtype);
}

static PyObject *repeated(PyObject *sequence, PyObject *count) {
    Py_ssize_t times = PyNumber_AsSsize_t(count, PyExc_OverflowError);
    return times == -1 && PyErr_Occurred() ? NULL : PySequence_Repeat(sequence, times);
}

/* Bitwise operators take a mask of numbers for its truth values. */
static PyObject *on_truths(pg_operation operation, PyObject *const *operands, pg_array *out) {
    PyObject *truths = pg_convert_each(pg_as_truth, operands, pg_operations[operation].arity);
    PyObject *result = truths ? pg_call_ufunc(operation, PySequence_Fast_ITEMS(truths), out) : NULL;
    Py_XDECREF(truths);
    return result;
}

/* NumPy's a ** 2 is square(a), whose dtype differs from power's for booleans. */
static bool is_two(PyObject *exponent) {
    int overflow;
    return PyLong_CheckExact(exponent) && PyLong_AsLongAndOverflow(exponent, &overflow) == 2;
}

PyObject *pg_operate(pg_operation operation, PyObject *left, PyObject *right, pg_array *out) {
    if (!pg_is_operand(left) || !pg_is_operand(right))
        Py_RETURN_NOTIMPLEMENTED;
    if (operation == PG_OP_MULTIPLY && repeats(left, right))
        return repeated(left, right);
    if (operation == PG_OP_MULTIPLY && repeats(right, left))
        return repeated(right, left);
    if (operation == PG_OP_POWER && !out && is_two(right))
        return pg_call_ufunc(PG_OP_SQUARE, &left, NULL);
    if (pg_is_bitwise(operation) && (pg_mask_kind_of(left) || pg_mask_kind_of(right)))
        return on_truths(operation, (PyObject *[]){left, right}, out);
    PyObject *result = pg_call_ufunc(operation, (PyObject *[]){left, right}, out);
    if (result && out)
        out->mask = PG_NO_MASK;
    return result;
}

#define UNARY_OPERATORS(X) X(negative, NEGATIVE) X(positive, POSITIVE) X(absolute, ABSOLUTE)

#define X(slot, operation)                                                                         \
    static PyObject *operator_##slot(PyObject *left, PyObject *right) {                            \
        return pg_operate(PG_OP_##operation, left, right, NULL);                                   \
    }                                                                                              \
    static PyObject *in_place_##slot(PyObject *left, PyObject *right) {                            \
        return pg_operate(PG_OP_##operation, left, right, pg_in_place_target(left));               \
    }
PG_BINARY_OPERATORS(X)
#undef X

#define X(slot, operation)                                                                         \
    static PyObject *operator_##slot(PyObject *self) {                                             \
        return pg_call_ufunc(PG_OP_##operation, &self, NULL);                                      \
    }
UNARY_OPERATORS(X)
#undef X

static PyObject *operator_invert(PyObject *self) {
    return (pg_mask_kind_of(self) ? on_truths : pg_call_ufunc)(PG_OP_INVERT, &self, NULL);
}

static PyObject *operator_power(PyObject *left, PyObject *right, PyObject *modulus) {
    if (modulus != Py_None)
        Py_RETURN_NOTIMPLEMENTED;
    return pg_operate(PG_OP_POWER, left, right, NULL);
}

static PyObject *in_place_power(PyObject *left, PyObject *right, PyObject *Py_UNUSED(modulus)) {
    return pg_operate(PG_OP_POWER, left, right, pg_in_place_target(left));
}

static PyObject *operator_divmod(PyObject *left, PyObject *right) {
    if (!pg_is_operand(left) || !pg_is_operand(right))
        Py_RETURN_NOTIMPLEMENTED;
    return pg_call_divmod(left, right);
}

static PyObject *compare(PyObject *left, PyObject *right, int comparison) {
    if ((comparison == Py_EQ || comparison == Py_NE) &&
        (!pg_is_operand(right) || ((pg_array *)left)->view.dtype == PG_OPAQUE))
        return PG_CALL_PYTHON(comparing, equality, "OOi", left, right, comparison == Py_NE);
    return pg_operate(pg_comparison(comparison), left, right, NULL);
}

// clang-format off
const PyType_Slot pg_operator_slots[] = {
#define X(slot, operation) {Py_nb_##slot, operator_##slot}, {Py_nb_inplace_##slot, in_place_##slot},
    PG_BINARY_OPERATORS(X)
#undef X
#define X(slot, operation) {Py_nb_##slot, operator_##slot},
    UNARY_OPERATORS(X)
#undef X
    {Py_nb_invert, operator_invert},
    {Py_nb_power, operator_power},
    {Py_nb_inplace_power, in_place_power},
    {Py_nb_divmod, operator_divmod},
    {Py_tp_richcompare, compare},
    {0},
};
// clang-format on
