/* Matrix products through cuBLAS, on the default stream. */
#ifndef PG_BLAS_H
#define PG_BLAS_H

#include "runtime/context.h"

/* Evenly spaced column-major matrices. Distances are in elements. */
typedef struct {
    pg_address address;
    int64_t leading; /* from one column to the next */
    int64_t stride;  /* from one matrix to the next */
    bool transposed;
} pg_matrices;

/* c = a b, where a is m by k and b is k by n after any transposition. No size is zero. */
typedef struct {
    char type; /* NumPy's letter: e, f, d, F or D */
    int64_t m, n, k, count;
    pg_matrices a, b, c;
} pg_gemm;

/* Loads cuBLAS, if the device needs it. Both functions may leave the lock for a while. */
int pg_blas_load(pg_context *);
/* Never rounds to TF32, and sums float16 in float32. */
int pg_blas_gemm(pg_context *, const pg_gemm *);

#endif
