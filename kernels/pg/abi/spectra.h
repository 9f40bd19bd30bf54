/* Launching spectra/averages.cuh. src/engine/fft/spectra.h has the terms. */
#ifndef PG_ABI_SPECTRA_H
#define PG_ABI_SPECTRA_H

#include "pg/abi/common.h"

typedef struct {
    PG_POINTER(const void) signals[2];
    PG_POINTER(const void) window;
    PG_POINTER(void) out;
    long long samples, hop;
    long long count;     /* the segments of a signal */
    long long run, runs; /* the segments of a run, and the runs of a signal */
    long long all_runs;  /* of all signals */
    double weight;       /* of a segment in the average */
    int length, centres; /* a segment's samples, and whether their mean is taken from them */
} pg_spectra_job;

#endif
