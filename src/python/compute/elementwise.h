/* Calling an elementwise operation on Python objects, with NumPy's broadcasting and promotion. */
#ifndef PG_ELEMENTWISE_H
#define PG_ELEMENTWISE_H

#include "python/array/array.h"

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

/* ufunc.c: the ufunc of that operation, without keywords. `out` may be NULL. */
PyObject *pg_call_ufunc(pg_operation, PyObject *const *inputs, pg_array *out);
PyObject *pg_call_divmod(PyObject *left, PyObject *right);

#endif
