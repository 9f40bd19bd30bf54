/* Fourier transforms of arrays of any rank and strides, as passes that cuFFT can run. */
#ifndef PG_TRANSFORM_H
#define PG_TRANSFORM_H

#include "library/fft_layout.h"
#include "python/array/array.h"

typedef struct {
    pg_fft_kind kind;
    bool inverse;                 /* for a real transform, the kind says */
    uint32_t axes;                /* one bit for each */
    int halved;                   /* the axis that a real transform halves */
    int64_t lengths[PG_MAX_RANK]; /* by axis, on the real side; the input is cut or padded to it */
    double scale;
    bool overwrite;    /* the input may be destroyed, and may become the result */
    bool hermitian;    /* a complex-to-real input is known to be a real array's spectrum */
    pg_array *out;     /* or NULL */
    pg_stream *stream; /* for cuFFT; work on the tape runs on the default stream */
} pg_transform;

/* The result, with NumPy's dtype, as a new reference. */
pg_array *pg_array_transform(pg_array *, const pg_transform *);

#endif
