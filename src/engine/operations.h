/* The tables of elementwise operations and of reducers, from operations.def and reducers.def. */
#ifndef PG_OPERATIONS_H
#define PG_OPERATIONS_H

#include "engine/dtype.h"

enum { PG_MAX_ARITY = 4 };

enum {
    PG_UFUNC = 1,      /* NumPy has a ufunc of this name */
    PG_REPORTS = 2,    /* it can fault on integers, so its function takes a Reporter first */
    PG_KEEPS_HALF = 4, /* float16 arguments are not widened */
    PG_SPECIAL = 8,    /* its function is in special.cuh, which few kernels need to parse */
    PG_RANDOM = 16,    /* its function is in random.cuh, and takes a Batch first */
};

typedef enum {
#define PG_OPERATION(constant, name, arity, cost, flags) PG_OP_##constant,
#include "engine/operations.def"
#undef PG_OPERATION
    PG_OP_COPY, /* no function: only the conversion that every result gets */
    PG_OPERATION_COUNT = PG_OP_COPY
} pg_operation;

typedef struct {
    const char *name;
    int arity, cost, flags;
} pg_operation_facts;

extern const pg_operation_facts pg_operations[PG_OPERATION_COUNT + 1];

typedef enum {
#define PG_REDUCER(constant, name, positional) PG_REDUCER_##constant,
#include "engine/reducers.def"
#undef PG_REDUCER
    PG_REDUCER_COUNT
} pg_reducer;

typedef struct {
    const char *name;
    bool positional;
} pg_reducer_facts;

extern const pg_reducer_facts pg_reducers[PG_REDUCER_COUNT];

/* An estimate of the code that the operation adds to a kernel, for arguments of this type. */
static inline int pg_operation_cost(pg_operation operation, pg_dtype dtype) {
    int cost = pg_operations[operation].cost;
    if (cost > 2 && pg_real_dtype(dtype) == PG_FLOAT64)
        cost *= 2;
    return pg_is_complex(dtype) ? 4 * cost : cost;
}

#endif
