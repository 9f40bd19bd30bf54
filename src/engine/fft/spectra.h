/* Welch's average of the spectra of a signal's segments, in one pass that stores none of them.
 *
 * Terms
 *   segment  `length` samples, `hop` after the last segment's. Less their mean, times a window and
 *            padded with zeros to `points`, they are a line as in tape/transforms/transforms.h.
 *   run      Consecutive segments, whose spectra the threads of one line add up in registers. The
 *            caller adds the runs. They depend only on the shapes, and so do the bits.
 *
 * Inputs and outputs are as in primitives/primitives.h. */
#ifndef PG_SPECTRA_H
#define PG_SPECTRA_H

#include "engine/primitives/primitives.h"
#include "engine/tape/transforms/transforms.h"

typedef struct {
    const pg_view *x, *y;  /* signals along the last axis, of one shape and dtype; y may be NULL */
    const pg_view *window; /* no longer than they are, in float32 or float64 as the result is */
    int64_t hop, points;
    bool centres;
    bool is_half; /* each frequency of real signals also stands for its negative */

    /* Set by pg_plan_spectra. */
    pg_rounds rounds;
    int64_t count, run, runs, frequencies;
} pg_spectra;

/* False if the kernel cannot take such segments. It needs the lock. */
bool pg_plan_spectra(pg_spectra *);
/* `out` has each run's share of the average, in the shape (quantities, signals, runs, frequencies).
 * The quantities are |X|^2, and with y also |Y|^2 and the two parts of conj(X) Y. */
int pg_average_spectra(const pg_spectra *, const pg_view *out);

#endif
