/* A transform down columns too long for a block, as two turns of short ones. fft.h has the terms.
 *
 * Of n = a * b elements, the one at i * b + j is taken as (i, j) of a table. The first turn makes
 * frequencies k of i. Each value is multiplied by exp(-2 pi i k j / n), and the second turn makes
 * frequencies l of j. (k, l) is then frequency k + l * a. The first turn already stores in that
 * order, so the second is in place. */
#include <math.h>

#include "engine/fft/fft.h"

/* Gives a view one more axis, the last, and the table's two these strides, counted in elements of
 * the long axis. */
static void as_table(pg_view *table, const pg_view *view, const pg_fft_step *step, int64_t down,
                     int64_t across) {
    int axis = step->axis, added = view->rank;
    pg_view_copy(table, view);
    table->rank++;
    table->shape[axis] = step->first_length;
    table->shape[added] = view->shape[axis] / step->first_length;
    table->strides[axis] = down * view->strides[axis];
    table->strides[added] = across * view->strides[axis];
}

/* Allocates exp(i * angle * k * j). Release it even if this fails. */
static int record_phases(pg_view *phases, const pg_view *twiddles, int axis, double angle) {
    pg_view k = {.dtype = PG_INT64, .itemsize = sizeof(int64_t), .rank = twiddles->rank}, j;
    for (int i = 0; i < k.rank; i++)
        k.shape[i] = twiddles->shape[i];
    pg_view_copy(&j, &k);
    k.strides[axis] = j.strides[j.rank - 1] = 1;
    if (pg_view_allocate_like(phases, twiddles, PG_COMPLEX128, 'K') < 0)
        return -1;
    pg_input positions[] = {pg_index_input(&k), pg_index_input(&j)},
             factors[] = {
                 pg_array_input(phases, PG_COMPLEX128),
                 {.kind = PG_INPUT_SCALAR, .dtype = PG_COMPLEX128, .value.float64 = {0, angle}}};
    bool failed = pg_record(PG_OP_MULTIPLY, positions, PG_INT64, phases) < 0 ||
                  pg_record(PG_OP_MULTIPLY, factors, PG_COMPLEX128, phases) < 0 ||
                  pg_record(PG_OP_EXP, factors, PG_COMPLEX128, phases) < 0;
    return failed ? -1 : 0;
}

/* Rounding angles of up to 2 pi would err as much as the whole transform does. So the angle is
 * split into a coarse part, whose multiples are exact, and a tiny rest. */
static int record_twiddles(const pg_view *twiddles, int axis, long double angle) {
    pg_view coarse, fine;
    coarse.storage = fine.storage = NULL;
    bool failed = record_phases(&coarse, twiddles, axis, (float)angle) < 0 ||
                  record_phases(&fine, twiddles, axis, (double)(angle - (float)angle)) < 0 ||
                  pg_record(PG_OP_MULTIPLY,
                            (pg_input[]){pg_array_input(&coarse, PG_COMPLEX128),
                                         pg_array_input(&fine, PG_COMPLEX128)},
                            PG_COMPLEX128, twiddles) < 0;
    pg_storage_release(coarse.storage);
    pg_storage_release(fine.storage);
    return failed ? -1 : 0;
}

/* They are stored, or each column would compute them again. Release them even if this fails. */
static int make_twiddles(pg_view *twiddles, const pg_view *table, const pg_fft_step *step) {
    pg_context *context = table->storage->context;
    pg_view_copy(twiddles, table);
    twiddles->storage = NULL;
    twiddles->offset = 0;
    for (int axis = 0; axis < table->rank - 1; axis++)
        if (axis != step->axis)
            twiddles->shape[axis] = 1;
    long double angle = (step->transform == PG_TRANSFORM_INVERSE ? 2 : -2) * M_PIl /
                        (long double)step->from->shape[step->axis];
    if (pg_view_allocate(twiddles, context, NULL) < 0 ||
        record_twiddles(twiddles, step->axis, angle) < 0)
        return -1;
    return pg_gate(twiddles->storage, PG_READ, &context->default_stream);
}

int pg_fft_run_double_turn(const pg_fft_step *step, pg_dtype dtype) {
    pg_view spare, from, between, to, twiddles;
    spare.storage = twiddles.storage = NULL;
    bool needs_spare = step->to->dtype != dtype || pg_views_may_overlap(step->from, step->to);
    int status = -1;
    if (needs_spare && pg_view_allocate_like(&spare, step->to, dtype, 'K') < 0)
        goto done;
    as_table(&from, step->from, step, step->from->shape[step->axis] / step->first_length, 1);
    as_table(&between, needs_spare ? &spare : step->to, step, 1, step->first_length);
    as_table(&to, step->to, step, 1, step->first_length);
    pg_input factors[] = {pg_array_input(&between, dtype), pg_array_input(&twiddles, dtype)};
    if (make_twiddles(&twiddles, &between, step) < 0 ||
        pg_record_transform(step->transform, &from, step->axis, dtype, 1, &between) < 0 ||
        pg_record(PG_OP_MULTIPLY, factors, dtype, &between) < 0)
        goto done;
    status = pg_record_transform(step->transform, &between, to.rank - 1, dtype, step->scale, &to);
done:
    pg_storage_release(twiddles.storage);
    pg_storage_release(spare.storage);
    return status;
}
