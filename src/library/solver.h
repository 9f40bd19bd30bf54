/* Factorisations of stacks of matrices through cuSOLVER and cuBLAS, on the default stream.
 *
 * Matrices are dense and column-major, and none is empty. Each routine overwrites its m by n
 * matrix `a`, as LAPACK's of the same name does, and sets one int32 of `info` for each matrix.
 *
 *   routine  further arrays   job                      batched form
 *   getrf    pivots (int64)                            cuBLAS's; pivots are int32
 *   gesv     pivots, b                                 cuBLAS's; pivots are int32
 *   potrf                                              yes. Both use the lower triangle.
 *   geqrf    tau                                       none
 *   orgqr    tau                                       none
 *   syevd    w                V or N, for vectors      Jacobi's. Both use the lower triangle.
 *   gesvd    s, u, vh         A, S or N; needs m >= n  Jacobi's, up to 32 by 32: all of u, and v
 *                                                      in place of vh
 *   geev     w (complex), vr  V or N                   none
 *   trsm     b                L or U, for a's triangle cuBLAS's
 *   trsm_t   b                the same                 cuBLAS's
 *
 * The last two are cuBLAS's in either form. They solve with a triangle of `a` or with its
 * transpose, and write only b. A job in lower case takes the diagonal for ones.
 */
#ifndef PG_SOLVER_H
#define PG_SOLVER_H

#include "runtime/context.h"

enum { PG_MAX_SOLVER_ARRAYS = 4 };

/* An array of a routine: one part for each matrix, side by side. All zero if there is none. */
typedef struct {
    pg_address address;
    char kind; /* NumPy's letter: i, f or c */
    int itemsize;
    int64_t elements; /* of one part */
} pg_stack;

typedef struct {
    const char *routine;
    char type; /* NumPy's letter: f, d, F or D */
    char job;
    bool batched;
    int64_t m, n, count;
    pg_stack info, arrays[PG_MAX_SOLVER_ARRAYS]; /* `a` first */
} pg_problem;

/* Loads the libraries that the problem needs. Both functions may leave the lock for a while. */
int pg_solver_load(pg_context *, const pg_problem *);
/* Sets *started once a routine has its workspace, and so may have overwritten the arrays. */
int pg_solver_run(pg_context *, const pg_problem *, bool *started);

#endif
