/* Products of matrices and tensors: which method suits the operands, and their layout for it.
 *
 * - With a vector or a few columns, a product is a multiplication and a sum on the tape. That runs
 *   at the speed of memory, and fuses with the work before and after it.
 * - Tiny matrices, thin ones and integers have kernels of their own, in
 *   kernels/pg/primitives/matmul.cuh.
 * - The rest goes to a BLAS, which takes transposed and sliced operands as they lie.
 * - Those last two need their operands in memory, so sliding windows and huge operands go to them a
 *   block at a time.
 *
 * Each method adds in its own order. So the choice never depends on whether an operand is pending,
 * or fusion would change the bits. */
#ifndef PG_MATMUL_H
#define PG_MATMUL_H

#include "engine/engine.h"
#include "pg/abi/matmul.h"

/* c = a @ b as in numpy.matmul, computed in `dtype`: an operand may be a vector, and stacks
 * broadcast to c's. `c` may overlap the operands. This may leave the lock while it works. */
int pg_multiply_matrices(const pg_view *a, const pg_view *b, pg_dtype dtype, const pg_view *c);

/* The same with any number of axes in the place of each of a matrix's, and no broadcasting:
 * c[batch, rows, columns] is the sum of a[batch, rows, summed] * b[batch, summed, columns]. */
int pg_contract(const pg_view *a, const pg_view *b, int batch_axes, int summed_axes, pg_dtype dtype,
                const pg_view *c);
/* c = the distance from each row of a to each column of b. The matrices are aligned float64 and not
 * empty, and c is apart from the others. */
int pg_distances(pg_matmul_terms, const pg_view *a, const pg_view *b, const pg_view *c);

#endif
