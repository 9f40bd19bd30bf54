/* Python's operators on arrays, by NumPy's rules. */
#ifndef PG_OPERATORS_H
#define PG_OPERATORS_H

#include "python/compute/elementwise.h"

/* Each slot of the number protocol, with its operation. */
#define PG_BINARY_OPERATORS(X)                                                                     \
    X(add, ADD)                                                                                    \
    X(subtract, SUBTRACT)                                                                          \
    X(multiply, MULTIPLY)                                                                          \
    X(true_divide, DIVIDE)                                                                         \
    X(floor_divide, FLOOR_DIVIDE)                                                                  \
    X(remainder, REMAINDER)                                                                        \
    X(lshift, LEFT_SHIFT)                                                                          \
    X(rshift, RIGHT_SHIFT)                                                                         \
    X(and, BITWISE_AND)                                                                            \
    X(or, BITWISE_OR)                                                                              \
    X(xor, BITWISE_XOR)

static inline bool pg_is_bitwise(pg_operation operation) {
    return operation == PG_OP_BITWISE_AND || operation == PG_OP_BITWISE_OR ||
           operation == PG_OP_BITWISE_XOR;
}

/* The operation of Py_LT and its kin. */
static inline pg_operation pg_comparison(int comparison) {
    static const pg_operation operations[] = {
        [Py_LT] = PG_OP_LESS,      [Py_LE] = PG_OP_LESS_EQUAL, [Py_EQ] = PG_OP_EQUAL,
        [Py_NE] = PG_OP_NOT_EQUAL, [Py_GT] = PG_OP_GREATER,    [Py_GE] = PG_OP_GREATER_EQUAL};
    return operations[comparison];
}

/* What `left += right` writes to. NumPy's scalars are immutable, so they give NULL. */
static inline pg_array *pg_in_place_target(PyObject *left) {
    return ((pg_array *)left)->is_scalar ? NULL : (pg_array *)left;
}

/* An operator's result, which is new if `out` is NULL, or NotImplemented. */
PyObject *pg_operate(pg_operation, PyObject *left, PyObject *right, pg_array *out);

#endif
