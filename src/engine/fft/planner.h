/* What the two halves of the planner of Fourier transforms share. fft.h has the terms. */
#ifndef PG_FFT_PLANNER_H
#define PG_FFT_PLANNER_H

#include "engine/fft/fft.h"

/* Where the transform will stand after the steps that are planned so far. */
typedef struct {
    pg_fft_plan *plan;
    const pg_fft *fft;
    pg_view *data; /* what the next step reads */
    bool owned;
    pg_view *out;       /* which the steps may use for the data, or NULL */
    pg_fft_kind kind;   /* of what remains to do */
    uint32_t remaining; /* the axes still to transform, all longer than one */
    double scale;       /* not yet applied */
} pg_fft_planner;

/* plan.c. The arrays are for the step that is added next. */

/* A new array of this dtype and shape, with the data's order of axes. */
pg_view *pg_fft_array_like_data(const pg_fft_planner *, pg_dtype, const int64_t *shape);
/* A new array with this layout, or the caller's `out` if it has that and is apart from the data. */
pg_view *pg_fft_array_for(const pg_fft_planner *, const pg_view *layout);
pg_fft_step *pg_fft_add_step(pg_fft_planner *, pg_fft_action, pg_view *from, pg_view *to,
                             double scale);

/* turns.c. `wanted` has the shape to which the input is padded. */

bool pg_fft_suits_tape(const pg_fft_planner *, const pg_view *wanted);
void pg_fft_add_turns(pg_fft_planner *, const pg_view *wanted, pg_dtype result);

#endif
