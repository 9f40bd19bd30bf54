/* What one cuFFT call can do, and how strided arrays map onto such calls. Nothing here needs the
 * lock or a device.
 *
 * A call transforms one to three axes, for one evenly spaced batch, without normalising. Both of
 * its addresses are aligned to the complex type. A complex-to-real call destroys its input, which
 * has to be exactly Hermitian. */
#ifndef PG_FFT_LAYOUT_H
#define PG_FFT_LAYOUT_H

#include <stdbool.h>
#include <stdint.h>

enum { PG_FFT_MAX_RANK = 3 };

/* Complex to complex, real to complex, and complex to real. */
typedef enum { PG_FFT_C2C, PG_FFT_R2C, PG_FFT_C2R } pg_fft_kind;

/* The frequencies that a real transform keeps along its last axis. */
static inline int64_t pg_fft_half_length(int64_t length) { return length / 2 + 1; }

/* The input or the output of a call, in cuFFT's terms. Counting in elements, element (x, y, z) of
 * the batch's member b is at b * distance + ((x * embed[1] + y) * embed[2] + z) * stride. */
typedef struct {
    long long embed[PG_FFT_MAX_RANK], stride, distance;
} pg_fft_side;

/* The key of a plan, compared as bytes: it has no padding, and unused entries are zero. */
typedef struct {
    long long kind, complex_size, rank, batch;
    long long lengths[PG_FFT_MAX_RANK]; /* on the real side; a real transform halves the last */
    pg_fft_side in, out;
} pg_fft_layout;

/* One layout, run `count` times at addresses that advance by these bytes. */
typedef struct {
    pg_fft_layout layout;
    int64_t count, in_step, out_step;
} pg_fft_calls;

/* An axis of the arrays, with strides in bytes. */
typedef struct {
    bool transformed;
    int64_t length, in_stride, out_stride;
} pg_fft_axis;

/* Maps a transform onto calls. The axes are longer than one and listed from slowest to fastest in
 * the output, which is dense; the transformed ones are neighbours. False if the input's strides do
 * not allow it, or if rearranging the data first would be faster. */
bool pg_fft_fit(pg_fft_calls *, pg_fft_kind, int complex_size, const pg_fft_axis *, int count);

/* Whether both sides are packed, member after member. */
bool pg_fft_is_packed(const pg_fft_layout *);

#endif
