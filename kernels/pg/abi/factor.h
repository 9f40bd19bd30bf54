/* Launching the factorisations of small matrices. primitives/factor.cuh defines the terms. */
#ifndef PG_ABI_FACTOR_H
#define PG_ABI_FACTOR_H

#include "pg/abi/common.h"

#define PG_MAX_SMALL_MATRIX 32 /* rows or columns of `a` */

/* The numbers in a block's shared memory: enough for the largest team's two matrices and its row of
 * notes, with each row padded to an odd length. */
#define PG_FACTOR_CELLS ((2 * PG_MAX_SMALL_MATRIX + 1) * (PG_MAX_SMALL_MATRIX + 1))

/* Matrices are dense, in C order. src/engine/primitives/factor.h says what each routine gives. */
typedef struct {
    PG_POINTER(const void) a;
    PG_POINTER(const void) b;
    PG_POINTER(void) first;
    PG_POINTER(void) second;
    long long a_step, b_step; /* elements from one matrix to the next; 0 if one serves all */
    long long count, sides;   /* `first` is `count` matrices of `sides` columns */
    long long chunks; /* the teams that share those columns, each factoring the matrix for itself */
    int m, n;         /* the rows and columns of `a` */
} pg_factor_problem;

#endif
