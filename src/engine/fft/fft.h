/* Fourier transforms of views of any rank and strides: first a plan, then running it.
 *
 * Terms
 *   turn     The transform along one axis, as a node of a tape (tape/transforms/transforms.h).
 *            A *double* turn takes long columns in two kernels.
 *   pass     One use of cuFFT, over up to three axes that are neighbours in memory.
 *   staging  A copy on the tape that casts, pads, rearranges and scales the data for a pass. It
 *            shares a kernel with the work that made the input.
 *   halved   The spectrum of real data has x[-k] = conj(x[k]), which is called Hermitian. A real
 *            transform so keeps only n / 2 + 1 of the n frequencies along one axis, the halved one.
 *   edges    The frequencies 0 and, for an even n, n / 2 of the halved axis. They are the only
 *            places where half a spectrum holds both x[k] and x[-k].
 *   owned    Data that is dense and may be overwritten.
 *
 * Algorithm
 *   If a tape can take every axis, the steps are a turn for each, with the scale in the last. That
 *   depends only on the shape, axes, layout and dtype, and on there being no stream.
 *
 *   Otherwise it is all cuFFT's. Each pass takes the fastest of the axes that remain. A
 * real-to-complex pass comes first, and a complex-to-real one last. A pass reads the data where it
 * lies if cuFFT can, and otherwise from a staged copy. Complex passes over owned data run in place.
 * The scale goes into the first staging; without one it goes on the tape at the end, and fuses with
 * the work on the result.
 *
 *   So irfft2(a) stages a, since cuFFT destroys the input of a complex-to-real pass, makes the
 *   copy's edges Hermitian, and runs one pass from the copy into the result.
 *
 * Planning needs no lock, and launches and allocates nothing. Running takes the memory of each
 * temporary at the step that first writes it, and gives it back after the last step that reads it.
 */
#ifndef PG_FFT_H
#define PG_FFT_H

#include "engine/storing.h"
#include "library/fft_layout.h"

typedef struct {
    pg_fft_kind kind;
    bool inverse;                 /* for a real transform, the kind says */
    pg_dtype dtype;               /* to compute in: complex64 or complex128 */
    uint32_t axes;                /* one bit for each */
    int halved;                   /* of a real transform */
    int64_t lengths[PG_MAX_RANK]; /* by axis, on the real side; the input is cut or padded to it */
    double scale;
    bool overwrite;    /* the input may be destroyed, and may become the result */
    bool hermitian;    /* a complex-to-real input is known to be a real array's spectrum */
    pg_stream *stream; /* for the passes; work on the tape runs on the default stream */
} pg_fft;

typedef enum {
    PG_FFT_STAGE,          /* to = from, cast, times scale, and padded with zeros */
    PG_FFT_MAKE_HERMITIAN, /* the edges of `to` = the Hermitian part of those of from * scale */
    PG_FFT_PAD,            /* to = from, padded with zeros, as one value on the tape */
    PG_FFT_TURN,           /* to = the transform of `from` along one axis, times scale */
    PG_FFT_DOUBLE_TURN,    /* the same, for long columns */
    PG_FFT_PASS,           /* to = the transform of `from`, by cuFFT */
    PG_FFT_UNFOLD,         /* to = the whole spectrum of which `from` is half, times scale */
    PG_FFT_DELIVER,        /* to = from * scale, cast */
} pg_fft_action;

typedef struct {
    pg_fft_action action;
    pg_view *from, *to; /* views that the plan holds; the same one for a step in place */
    double scale;
    pg_fft_calls calls;     /* of a pass */
    pg_transform transform; /* of a turn, with its axis */
    int axis;
    int64_t first_length; /* of the two whose product is a double turn's */
    pg_view fresh;        /* what `to` points at if it is a new array; without storage until then */
} pg_fft_step;

/* Two steps for each axis, one step for the edges, and one step into the result. */
enum { PG_FFT_MAX_STEPS = 2 * PG_MAX_RANK + 2 };

/* It points into itself and at the transform, so neither may move. */
typedef struct {
    const pg_fft *fft;
    int halved;      /* the transform's, or the axis along which the plan unfolds */
    bool inverse;    /* the direction of every pass */
    pg_view input;   /* cut to the lengths */
    pg_view out;     /* the caller's, if there is one */
    pg_view *result; /* `input`, `out`, or the layout of a new array for the caller to allocate */
    int count, done;
    bool spoilt; /* a pass failed after it may have overwritten its input */
    pg_fft_step steps[PG_FFT_MAX_STEPS];
} pg_fft_plan;

/* plan.c */

/* The result is not empty. It goes to `out`, which may overlap the input, or for NULL to an array
 * of dtype `result`. */
void pg_fft_make_plan(pg_fft_plan *, const pg_fft *, const pg_view *input, const pg_view *out,
                      pg_dtype result);

/* double_turn.c */

int pg_fft_run_double_turn(const pg_fft_step *, pg_dtype);

/* run.c */

/* Runs the steps that remain, but stops before writing a result that has no storage yet: give it
 * some, and call again. After a failure, another call resumes too, unless the plan is `spoilt`.
 * It may leave the lock while it works. */
int pg_fft_run(pg_fft_plan *);
/* Frees the temporaries of a plan that will not be run to its end. */
void pg_fft_abandon(pg_fft_plan *);

#endif
