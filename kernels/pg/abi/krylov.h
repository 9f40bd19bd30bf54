/* Launching one sweep of a Krylov method. solvers/sweep.cuh defines the terms. */
#ifndef PG_ABI_KRYLOV_H
#define PG_ABI_KRYLOV_H

#include "pg/abi/common.h"

#define PG_SWEEP_OPERANDS 8
#define PG_SWEEP_NUMBERS 5
#define PG_SWEEP_STATE_DOUBLES 48 /* the room for a method's State; its tables come after that */
#define PG_SWEEP_THREAD_BYTES 32  /* of each vector, that a thread loads before it computes */
#define PG_SWEEP_ROW_BYTES 32     /* of a block's partial sums for one row of a basis */

typedef struct {
    PG_POINTER(void) state;
    PG_POINTER(char) workspace;
    PG_POINTER(void) operands[PG_SWEEP_OPERANDS]; /* null for one that is left out */
    double numbers[PG_SWEEP_NUMBERS];
    long long length; /* of each vector */
    long long share;  /* the adjacent elements that one block takes */
    long long pitch;  /* the elements from one row of a basis to the next */
    int rows;         /* of a basis */
    int phase;
} pg_sweep;

#endif
