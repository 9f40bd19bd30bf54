/* Launching the matrix products of primitives/matmul.cuh. */
#ifndef PG_ABI_MATMUL_H
#define PG_ABI_MATMUL_H

#include "pg/abi/common.h"

#define PG_MATMUL_TILE 64 /* the side of the square of results that a tiled block computes */

/* What a tiled block makes of a row and a column: their product, or a distance between them. */
typedef enum { PG_PRODUCTS, PG_SQUARED_GAPS, PG_GAPS, PG_LARGEST_GAP } pg_matmul_terms;

typedef struct {
    PG_POINTER(char) data;
    long long batch, row, column; /* bytes to the next matrix, row and column */
} pg_matmul_matrices;

/* c = a @ b for `count` matrices, where a is m by k and b is k by n. */
typedef struct {
    pg_matmul_matrices a, b, c;
    long long count, m, n, k;
} pg_matmul_problem;

#endif
