/* Factorisations of stacks of matrices: by our own kernels if they are small, else by a library. */
#ifndef PG_FACTOR_H
#define PG_FACTOR_H

#include "engine/engine.h"
#include "library/solver.h"
#include "pg/abi/factor.h"

/* One launch, where the libraries would take several.
 *
 *   routine   b            first                second
 *   solve     or NULL for  x, or NaN            int32: whether a is singular
 *             the inverse
 *   slogdet                the sign             float64: the logarithm
 *   cholesky               L                    int32: whether a is not positive definite
 *   qr                     Q                    R
 *
 * `a` and `b` have the dtype of `first` and any layout. Each is one matrix, or one for each result.
 * The results are dense in C order, and not empty. */
int pg_factor_small(const char *routine, const pg_view *a, const pg_view *b, const pg_view *first,
                    const pg_view *second);

/* Points the problem's stacks at these dense views, its `info` and then its `arrays`, and runs it
 * as pg_solver_run does. */
int pg_factor_by_library(pg_problem *, const pg_view *const *views, int count, bool *started);

#endif
