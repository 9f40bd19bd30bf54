/* The sweeps of Krylov methods, whose terms kernels/pg/solvers/sweep.cuh defines. */
#ifndef PG_KRYLOV_H
#define PG_KRYLOV_H

#include "engine/engine.h"
#include "pg/abi/krylov.h"

/* The operands have one floating dtype, and are NULL where they are left out. One with two
 * axes is a basis, whose rows have at least the sweep's length. The state, and
 * the first operands, which are `written`, are dense. */
typedef struct {
    const char *method; /* the name of its file in kernels/pg/solvers/ */
    const pg_view *state, *operands[PG_SWEEP_OPERANDS];
    int written;
    pg_dtype dtype;
    pg_sweep sweep; /* with its phase, numbers and length */
} pg_krylov_call;

int pg_krylov_sweep(const pg_krylov_call *);

#endif
