/* Products of sparse matrices and triangular solves through cuSPARSE, on the default stream.
 * cuSPARSE trusts its indices, so every matrix here must be well formed, with sorted rows and no
 * element twice. All functions that take a context may leave the lock for a while. */
#ifndef PG_CUSPARSE_H
#define PG_CUSPARSE_H

#include "runtime/pool.h"

/* CSR with int32 indices. No size is zero. */
typedef struct {
    char type; /* NumPy's letter: f, d, F or D */
    int64_t rows, columns, entries;
    pg_address indptr, indices, data;
} pg_sparse_matrix;

/* c = a b. The `entries` of c are those that it has room for, which are enough. */
typedef struct {
    pg_sparse_matrix a, b, c;
} pg_spgemm;

/* A triangular matrix with all of its diagonal, and what cuSPARSE has learnt of it. That takes far
 * longer than a solve, and so is kept for the next. */
typedef struct {
    bool is_lower, is_analysed;
    void *matrix, *of_vectors, *of_matrices; /* descriptors */
    pg_block *workspace;
} pg_triangle;

/* a x = b, where b and x have `width` columns and are in C order. */
typedef struct {
    pg_triangle *triangle;
    pg_sparse_matrix a;
    pg_address b, x;
    int64_t width;
} pg_spsm;

enum { PG_CUSPARSE_DECLINES = 1 }; /* the product is beyond its resources */

/* Loads cuSPARSE, if the device needs it. */
int pg_cusparse_load(pg_context *);
/* Returns 0, -1 or PG_CUSPARSE_DECLINES. */
int pg_cusparse_multiply(pg_context *, const pg_spgemm *);
int pg_cusparse_solve(pg_context *, const pg_spsm *);
/* Frees the analysis. */
void pg_triangle_forget(pg_context *, pg_triangle *);

#endif
