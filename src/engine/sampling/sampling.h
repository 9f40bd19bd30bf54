/* Sampled loads: the values of an array between its elements, as scipy.ndimage defines them.
 *
 * The array holds the *coefficients* of a B-spline of order 0 to 5. A sample is a weighted sum of
 * order + 1 of them along each axis, its *taps*. From order 2 on, a spline does not pass through
 * its coefficients, so the *prefilter* first finds those whose spline passes through the data.
 *
 * An axis is *sampled* if it has coordinates, or else *carried*: each result then reads the input
 * at its own index, as along the axis about which a volume is rotated. The elements of a short last
 * axis that is carried are *channels*, which one thread samples with the same weights. The two
 * parts of a complex number are such an axis.
 *
 * As in primitives.h, inputs have any layout, and outputs are dense in C order, not empty, and
 * apart from the inputs. Input and output are both real or both complex. */
#ifndef PG_SAMPLING_H
#define PG_SAMPLING_H

#include "engine/primitives/primitives.h"

#include "pg/abi/sampling.h"

/* The most axes of an input or an output, whose matrix has to fit among a kernel's arguments. */
enum { PG_MAX_SAMPLED_RANK = 16, PG_MAX_SPLINE_ORDER = 5, PG_MOST_CHANNELS = 4 };

/* Up to this size, a call's time is that of its launches and of its slowest thread. So it takes
 * as few launches as it can, and gives each thread little to do. */
enum { PG_SMALL_SAMPLING = 1 << 19 };

typedef struct {
    int order;
    pg_sampling_mode mode;
    double fill[2]; /* the value outside the array in the constant modes: real and imaginary */
    bool needs_prefilter;
} pg_spline;

/* coordinate[i] = offset[i] + the sum over j of matrix[i][j] * (index[j] + shift[j]), added in that
 * order. SciPy rounds in the same way, so a result on the very edge falls on the same side. */
typedef struct {
    double matrix[PG_MAX_SAMPLED_RANK][PG_MAX_SAMPLED_RANK];
    double offset[PG_MAX_SAMPLED_RANK], shift[PG_MAX_SAMPLED_RANK];
    uint32_t carried; /* a bit for each axis; the map leaves those as they are */
} pg_affine_map;

/* affine.c */

int pg_sample_affine(const pg_view *in, const pg_spline *, const pg_affine_map *,
                     const pg_view *out);

/* sample.c */

/* The dtype of the weights, for these real dtypes: float32 if the result is and it holds the input
 * exactly, and otherwise float64. */
pg_dtype pg_sampling_dtype(pg_dtype in, pg_dtype out);
/* `coordinates` is float32 or float64, with out's shape for each axis of `in`. */
int pg_sample_at(const pg_view *in, const pg_spline *, const pg_view *coordinates,
                 const pg_view *out);
/* pg_sample_affine in one sampled load, which carries just these axes. */
int pg_sample_carrying(const pg_view *in, const pg_spline *, const pg_affine_map *,
                       uint32_t carried, const pg_view *out);

/* prefilter.c */

/* out = the coefficients of `in` along these axes, of which there is at least one. It has the same
 * shape, and floats or complex numbers in which the work is done. */
int pg_spline_filter(const pg_view *in, const pg_spline *, uint32_t axes, const pg_view *out);

/* Real numbers on the device, dense in C order. A complex array has a last axis for its parts. */
typedef struct {
    pg_address address;
    pg_dtype dtype;
    bool is_complex;
    int rank;
    int64_t shape[PG_MAX_SAMPLED_RANK + 1];
} pg_samples;

void pg_samples_of(pg_scratch *, const pg_view *, pg_samples *);
/* Replaces the samples by their coefficients in the dtype `real`, which it puts at `to`, or in new
 * scratch for 0. It first extends each of the axes by `padding` at both ends. */
void pg_prefilter(pg_scratch *, pg_samples *, const pg_spline *, uint32_t axes, int padding,
                  pg_dtype real, pg_address to);
/* The type in which a kernel counts up to a few times this size. */
static inline pg_dtype pg_index_dtype(int64_t size) { return size >> 29 ? PG_INT64 : PG_INT32; }

#endif
