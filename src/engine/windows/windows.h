/* Window filters: each result is a reducer's total of the elements around its place.
 *
 * Along each axis a window has `taps` elements, of which `before` come before the result's own.
 * Where it leaves the array a pg_boundary says what it finds, which for PG_CONSTANT is the *fill*.
 * A *pass* is a window along one axis, and a *box* is one whose taps all count alike.
 *
 * Inputs have any layout and are not empty. Outputs are dense in C order, not empty, and apart from
 * the inputs. Results that are integers have the bits of SciPy's, which are truncated doubles. */
#ifndef PG_WINDOWS_H
#define PG_WINDOWS_H

#include "engine/primitives/primitives.h"
#include "pg/abi/windows.h"

/* Numbers on the host: int64, float64 or complex128. */
typedef struct {
    const void *values;
    pg_dtype dtype;
} pg_host_numbers;

typedef struct {
    pg_window_reducer reducer; /* not a box */
    int64_t taps[PG_MAX_RANK], before[PG_MAX_RANK];
    pg_boundary rule;
    pg_host_numbers fill;
    /* In C order, on the device or else on the host. Those of an extremum are on the host. A sum is
     * exact, and wraps around, if they and both arrays are integers. */
    const pg_view *device_weights;
    pg_host_numbers weights;
    bool is_flipped;  /* the weights are taken from the last to the first */
    bool skips_zeros; /* a negligible weight hides even NaN */
} pg_window;

/* The two have one rank, and any shapes. A sum of few taps over a large array goes on the tape, and
 * so fuses. */
int pg_filter(const pg_window *, const pg_view *in, const pg_view *out);

typedef struct {
    int axis;
    pg_boundary rule;
    int64_t taps, before;
    const double *weights; /* NULL for a box */
} pg_window_pass;

/* One or more passes of a sum or a box, each on the results of the last in out's dtype. The arrays
 * have one shape. */
int pg_filter_in_passes(pg_window_reducer, const pg_window_pass *, int count, pg_host_numbers fill,
                        const pg_view *in, const pg_view *out);

#endif
