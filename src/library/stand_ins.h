/* The cpu device has none of NVIDIA's libraries, so NumPy stands in for their calls.
 *
 * Each file here turns to its stand-in at the last moment, with the arguments that the library
 * would get, so all planning and layout is the same code on both devices. A stand-in runs Python:
 * call it through PG_UNLOCKED. It returns 0, or -1 with an exception. */
#ifndef PG_STAND_INS_H
#define PG_STAND_INS_H

#include "library/blas.h"
#include "library/cusparse.h"
#include "library/fft_layout.h"
#include "library/solver.h"

typedef struct {
    int (*fft)(const pg_fft_calls *, pg_address in, pg_address out, bool inverse);
    int (*gemm)(const pg_gemm *);
    int (*solve)(const pg_problem *);
    int (*spgemm)(const pg_spgemm *);
    int (*spsm)(const pg_spsm *);
} pg_stand_in_calls;

/* src/python/compute/stand_ins.c fills this in at import. */
extern pg_stand_in_calls pg_stand_ins;

#endif
