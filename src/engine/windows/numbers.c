/* The types that a window computes in, and its weights and fill in those types. */
#include "engine/windows/plan.h"

#include <math.h>

double pg_number_at(pg_host_numbers numbers, int64_t index) {
    if (numbers.dtype == PG_INT64)
        return (double)((const int64_t *)numbers.values)[index];
    return ((const double *)numbers.values)[pg_is_complex(numbers.dtype) ? 2 * index : index];
}

static int64_t integer_at(pg_host_numbers numbers, int64_t index) {
    if (numbers.dtype == PG_INT64)
        return ((const int64_t *)numbers.values)[index];
    double number = pg_number_at(numbers, index);
    return fabs(number) < 0x1p63 ? (int64_t)number : INT64_MIN;
}

static void put_real(void *to, pg_dtype dtype, int64_t index, double number) {
    if (pg_real_dtype(dtype) == PG_FLOAT32)
        ((float *)to)[index] = (float)number;
    else
        ((double *)to)[index] = number;
}

void pg_convert_numbers(void *to, pg_dtype dtype, pg_host_numbers from, int64_t count) {
    for (int64_t i = 0; i < count; i++)
        if (dtype == PG_INT32) {
            ((int32_t *)to)[i] = (int32_t)integer_at(from, i);
        } else if (dtype == PG_INT64) {
            ((int64_t *)to)[i] = integer_at(from, i);
        } else if (pg_is_complex(dtype)) {
            put_real(to, dtype, 2 * i, pg_number_at(from, i));
            put_real(to, dtype, 2 * i + 1,
                     pg_is_complex(from.dtype) ? ((const double *)from.values)[2 * i + 1] : 0);
        } else {
            put_real(to, dtype, i, pg_number_at(from, i));
        }
}

static bool is_whole(pg_dtype dtype) { return dtype == PG_BOOL || pg_is_integer(dtype); }
static bool is_short(pg_dtype dtype) { return is_whole(dtype) && pg_dtypes[dtype].size <= 2; }

/* The sum of their sizes, or infinity if one has a fraction. */
static double whole_size(pg_host_numbers numbers, int64_t count) {
    double sum = 0;
    for (int64_t i = 0; i < count; i++) {
        double number = pg_number_at(numbers, i);
        if (number != trunc(number))
            return INFINITY;
        sum += fabs(number);
    }
    return sum;
}

/* Whether 32-bit integers give just what doubles would. They need half the registers, and none of
 * the conversions, which are slow. */
static bool fits_int32(const pg_window_plan *plan, pg_dtype in, pg_dtype out) {
    enum { MAX_ELEMENT = 1 << 16, MAX_GAIN = 1 << 15 };
    const pg_window_job *job = &plan->job;
    bool is_pair = plan->course == PG_GO_BOTH;
    if (!is_whole(out) || whole_size(plan->fill, 1) >= MAX_ELEMENT ||
        (is_pair && out != in && !is_short(out)) || plan->reducer >= PG_WINDOW_RAISED_MINIMUM)
        return false;
    if (plan->reducer >= PG_WINDOW_MINIMUM)
        return is_short(in) || in == PG_INT32;
    if (!is_short(in) || plan->device_weights)
        return false;
    if (plan->reducer == PG_WINDOW_MEAN)
        return job->y.taps < MAX_GAIN && job->x.taps < MAX_GAIN;
    return whole_size(plan->weights[0], is_pair ? job->y.taps : job->weight_count) < MAX_GAIN &&
           (!is_pair || whole_size(plan->weights[1], job->x.taps) < MAX_GAIN);
}

static bool fits_single(const pg_window_plan *plan, pg_dtype in, pg_dtype out) {
    enum { MAX_MEAN_TAPS = 256 }; /* the rounding errors of like elements do not cancel */
    if (plan->reducer == PG_WINDOW_MEAN &&
        (plan->job.y.taps > MAX_MEAN_TAPS || plan->job.x.taps > MAX_MEAN_TAPS))
        return false;
    return pg_real_dtype(out) == PG_FLOAT32 && (pg_real_dtype(in) == PG_FLOAT32 || is_short(in));
}

void pg_choose_arithmetic(pg_window_plan *plan, pg_dtype in, pg_dtype out) {
    pg_dtype given = plan->device_weights ? plan->device_weights->dtype : plan->weights[0].dtype;
    bool is_sum = plan->reducer == PG_WINDOW_SUM;
    if (is_sum && is_whole(given) && is_whole(in) && is_whole(out))
        plan->work = PG_INT64;
    else if (fits_int32(plan, in, out))
        plan->work = PG_INT32;
    else if (pg_is_complex(in) || (is_sum && pg_is_complex(given)))
        plan->work = fits_single(plan, in, out) ? PG_COMPLEX64 : PG_COMPLEX128;
    else
        plan->work = fits_single(plan, in, out) ? PG_FLOAT32 : PG_FLOAT64;
    plan->weight = is_sum && pg_is_complex(given) ? plan->work : pg_real_dtype(plan->work);
}
