/* Matrix products: which method suits the operands, and their layout for it.
 *
 * - With a vector, a product is a multiplication and a sum on the tape. That runs at the speed of
 *   memory, and fuses with the work before and after it.
 * - Tiny matrices, thin ones and integers have kernels of their own, in
 *   kernels/pg/primitives/matmul.cuh.
 * - The rest goes to a BLAS, which takes transposed and sliced operands as they lie. */
#ifndef PG_MATMUL_H
#define PG_MATMUL_H

#include "engine/engine.h"

/* c = a @ b as in numpy.matmul, computed in `dtype`: an operand may be a vector, and stacks
 * broadcast to c's. `c` may overlap the operands. This may leave the lock while it works. */
int pg_multiply_matrices(const pg_view *a, const pg_view *b, pg_dtype dtype, const pg_view *c);

#endif
