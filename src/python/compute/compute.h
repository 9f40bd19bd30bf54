/* Computing with arrays: operators, ufuncs, reductions and the engine's primitives. */
#ifndef PG_COMPUTE_H
#define PG_COMPUTE_H

#include "python/driver/driver.h"

/* Evaluates to the new array `result` once the call has filled it, or to NULL if either failed.
 * An empty array needs no call. */
#define PG_FILLED(result, call)                                                                    \
    __extension__({                                                                                \
        if (result && pg_view_size(&result->view) &&                                               \
            PG_ALLOCATING(pg_context_of(result), call) < 0)                                        \
            Py_CLEAR(result);                                                                      \
        result;                                                                                    \
    })

/* elementwise.c */

/* Python's own numbers give way to an array's dtype, so they count as types of their own. */
enum { PG_WEAK_INT = PG_DTYPE_COUNT, PG_WEAK_FLOAT, PG_WEAK_COMPLEX, PG_TYPE_COUNT };

/* The operands of one call. Start it with pg_operands_parse and always end it with _release. */
typedef struct {
    pg_context *context;
    int count, types[PG_MAX_ARITY];
    PyObject *objects[PG_MAX_ARITY];    /* owned: device arrays, or numbers on the host */
    const pg_view *views[PG_MAX_ARITY]; /* NULL for a number */
} pg_operands;

/* The dtypes that an operation computes in, and those of its results. */
typedef struct {
    bool known;
    uint8_t inputs[PG_MAX_ARITY], results[2];
} pg_loop;

/* Whether an operator takes this object, rather than leave it to the object's own type. */
bool pg_is_operand(PyObject *);
/* Whether this is one of Python's own numbers, or a 0-d array that gives way as they do. */
bool pg_stands_for_number(PyObject *);
/* Uploads host arrays to the device of the other operands or of `out`, which may be NULL. */
int pg_operands_parse(pg_operands *, PyObject *const *objects, int count, const pg_array *out);
void pg_operands_release(pg_operands *);
/* A NumPy dtype, or int, float or complex. Borrowed. */
PyObject *pg_type_object(int type);
/* The operation of that name among those with the flag, or -1. */
int pg_parse_operation(PyObject *name, int flag);
/* Records the operation into `out`, or into a new array for NULL, and returns a new reference. */
pg_array *pg_apply(pg_operation, const pg_operands *, const uint8_t *input_dtypes, pg_dtype result,
                   pg_array *out);

/* ufunc.c */

/* The ufunc of that operation, as an operator calls it: without keywords. `out` may be NULL. */
PyObject *pg_call_ufunc(pg_operation, PyObject *const *inputs, pg_array *out);
PyObject *pg_call_divmod(PyObject *left, PyObject *right);

/* operators.c */

extern const PyType_Slot pg_operator_slots[];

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

/* matmul.c */

extern const PyType_Slot pg_matmul_slots[];

/* joining.c */

/* The arrays joined along a new first axis, and cast to the dtype if one is given. */
pg_array *pg_array_stack(PyObject *sequence, PyArray_Descr *);

/* offsets.c */

/* The elements of `source` at int64 byte offsets from its first. */
pg_array *pg_array_gather(const pg_array *source, const pg_array *offsets);
/* `values` is a number, or an array that broadcasts to the offsets. Claim the target first.
 * Of several values for one element, any may win. */
int pg_array_scatter(const pg_array *target, const pg_array *offsets, PyObject *values);

/* Parses (target, mask, values), and claims the target. The arrays are borrowed. */
int pg_parse_masked_store(const char *function, PG_FASTCALL, pg_array **target, pg_array **mask,
                          pg_array **values);

/* float_errors.c */

/* 1 if numpy.errstate asks for more than a warning, 0 if not, or -1. */
int pg_watches_float_errors(void);
/* For when it does: calls the extension's function of that name, and checks the result. `self` may
 * be NULL; otherwise it goes first. */
PyObject *pg_call_checked(const char *name, PyObject *self, PG_FASTCALL);

#endif
