/* The operators of CuPy's arrays: GPUArray's own, with adopted results. In place they give the
 * array itself, and so are inherited. */
#include "python/cupy/cupy.h"

static inline PyObject *adopted(PyObject *result) {
    return pg_cupy_adopt(result, PG_IN_C_ORDER, NULL, 0);
}

#define PLAIN(slot) pg_array_type->tp_as_number->nb_##slot
#define BINARY(slot)                                                                               \
    static PyObject *cupy_##slot(PyObject *left, PyObject *right) {                                \
        return adopted(PLAIN(slot)(left, right));                                                  \
    }
#define X(slot, operation) BINARY(slot)
PG_BINARY_OPERATORS(X)
#undef X
BINARY(divmod)
BINARY(matrix_multiply)

#define UNARY_OPERATORS(X) X(negative) X(positive) X(absolute) X(invert)
#define X(slot)                                                                                    \
    static PyObject *cupy_##slot(PyObject *self) { return adopted(PLAIN(slot)(self)); }
UNARY_OPERATORS(X)
#undef X

static PyObject *cupy_power(PyObject *left, PyObject *right, PyObject *modulus) {
    return adopted(PLAIN(power)(left, right, modulus));
}

static PyObject *compare(PyObject *left, PyObject *right, int comparison) {
    return adopted(pg_array_type->tp_richcompare(left, right, comparison));
}

// clang-format off
const PyType_Slot pg_cupy_operator_slots[] = {
#define X(slot, operation) {Py_nb_##slot, cupy_##slot},
    PG_BINARY_OPERATORS(X)
#undef X
#define X(slot) {Py_nb_##slot, cupy_##slot},
    UNARY_OPERATORS(X)
    X(divmod)
    X(matrix_multiply)
    X(power)
#undef X
    {Py_tp_richcompare, compare},
    {0},
};
// clang-format on
