/* Spares a sampled load the taps that an affine map makes needless. */
#include "engine/sampling/sampling.h"

/* Whether a square map mixes the axis with no other. */
static bool is_independent(const pg_affine_map *map, int rank, int axis) {
    for (int other = 0; other < rank; other++)
        if (other != axis && (map->matrix[axis][other] != 0 || map->matrix[other][axis] != 0))
            return false;
    return true;
}

/* Whether carrying an axis gives the same results as sampling it, at much less cost. It does if the
 * map leaves the axis alone, and the spline passes through the data. But a linear sample has a tap
 * of weight zero, through which SciPy lets a NaN reach its neighbour. */
static bool can_carry(const pg_view *in, const pg_spline *spline, const pg_affine_map *map,
                      const pg_view *out, int axis) {
    bool is_exact =
        spline->order == 1 ? in->dtype < PG_FLOAT16 : spline->order == 0 || spline->needs_prefilter;
    return is_exact && in->rank == out->rank && out->shape[axis] <= in->shape[axis] &&
           map->matrix[axis][axis] == 1 && map->offset[axis] + map->shift[axis] == 0 &&
           is_independent(map, in->rank, axis);
}

/* Whether to sample the first of these axes by itself. A zoom of a volume then has 4 + 16 taps in
 * place of 64. The fill would be interpolated a second time, which only zero survives exactly. */
static bool should_split(const pg_view *in, const pg_spline *spline, const pg_affine_map *map,
                         uint32_t sampled, const pg_view *out) {
    int first = __builtin_ctz(sampled);
    bool has_fill = spline->mode == PG_MODE_CONSTANT || spline->mode == PG_MODE_GRID_CONSTANT;
    if (__builtin_popcount(sampled) < 3 || spline->order < 2 || in->rank != out->rank ||
        pg_view_size(out) <= PG_SMALL_SAMPLING || !pg_view_size(in) ||
        (has_fill && (spline->fill[0] != 0 || spline->fill[1] != 0)))
        return false;
    /* What lies between the two steps should be no larger than twice the output. */
    int64_t slice = pg_view_size(in) / in->shape[first];
    return is_independent(map, in->rank, first) &&
           slice <= 2 * (pg_view_size(out) / out->shape[first]);
}

static int sample_in_steps(const pg_view *in, const pg_spline *spline, const pg_affine_map *map,
                           uint32_t carried, const pg_view *out) {
    uint32_t all = (1U << in->rank) - 1;
    if (!should_split(in, spline, map, all & ~carried, out))
        return pg_sample_carrying(in, spline, map, carried, out);
    int first = __builtin_ctz(~carried);
    pg_dtype real = pg_sampling_dtype(pg_real_dtype(in->dtype), pg_real_dtype(out->dtype));
    pg_dtype complex_dtype = real == PG_FLOAT32 ? PG_COMPLEX64 : PG_COMPLEX128;
    pg_view between;
    pg_view_copy(&between, in);
    pg_view_set_dtype(&between, pg_is_complex(in->dtype) ? complex_dtype : real);
    between.shape[first] = out->shape[first];
    if (pg_view_allocate(&between, in->storage->context, NULL) < 0)
        return -1;
    int status = pg_sample_carrying(in, spline, map, all - (1U << first), &between) < 0
                     ? -1
                     : sample_in_steps(&between, spline, map, carried | 1U << first, out);
    pg_storage_release(between.storage);
    return status;
}

int pg_sample_affine(const pg_view *in, const pg_spline *spline, const pg_affine_map *map,
                     const pg_view *out) {
    uint32_t carried = map->carried, all = (1U << in->rank) - 1;
    for (int axis = 0; axis < in->rank; axis++)
        if ((carried | 1U << axis) != all && can_carry(in, spline, map, out, axis))
            carried |= 1U << axis;
    return sample_in_steps(in, spline, map, carried, out);
}
