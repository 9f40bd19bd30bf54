/* Matrix products: which method suits the operands, and their layout for it.
 *
 * - With a vector, a product is a multiplication and a sum on the tape. That runs at the speed of
 *   memory, and fuses with the work before and after it.
 * - Tiny matrices, thin ones and integers have kernels of their own, in
 * kernels/pg/primitives/matmul.cuh.
 * - The rest goes to a BLAS, which takes transposed and sliced operands as they lie. */
#ifndef PG_MATMUL_H
#define PG_MATMUL_H

#include "engine/engine.h"
#include "library/blas.h"

/* c = a @ b. The views have one rank, at least two, and one shape before their last two axes. */
typedef struct {
    pg_view a, b, c;
    pg_dtype dtype; /* to compute in */
} pg_matmul;

/* It may leave the lock while it works, and returns with the lock held. */
typedef int pg_gemm_function(pg_context *, const pg_gemm *);

/* `c` may overlap the operands. Scribbles on the product's views. */
int pg_multiply_matrices(pg_matmul *, pg_gemm_function *);

#endif
