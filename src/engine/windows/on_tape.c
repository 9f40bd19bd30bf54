/* A weighted sum of a few taps as shifted loads on the tape, where it fuses with the work around
 * it. */
#include "engine/windows/plan.h"

#include <math.h>
#include <stdlib.h>

enum { MAX_TAPS = 9, MAX_WEIGHTS = 81 };

static double weight_at(const pg_window *window, int64_t count, int64_t tap) {
    return pg_number_at(window->weights, window->is_flipped ? count - 1 - tap : tap);
}

static bool is_skipped(const pg_window *window, double weight) {
    return window->skips_zeros && fabs(weight) <= PG_NEGLIGIBLE_WEIGHT;
}

bool pg_window_suits_tape(const pg_window *window, const pg_window_plan *plan, const pg_view *in,
                          const pg_view *out) {
    int64_t count = plan->job.weight_count, present = 0;
    /* On a small array, recording the taps takes longer than a kernel of their own does, unless
     * that must load several planes in turn. */
    if (pg_view_bytes(out) <= pg_settings.large_bytes && !plan->job.outer_count)
        return false;
    /* The tape adds in an order of its own, which the truncation of a double would show. */
    bool takes_any_order =
        out->dtype > PG_FLOAT16 || (plan->work == PG_INT32 && out->dtype != PG_BOOL);
    if (window->reducer != PG_WINDOW_SUM || window->device_weights || pg_is_complex(plan->weight) ||
        !takes_any_order || count > MAX_WEIGHTS || !pg_same_shape(in, out))
        return false;
    for (int axis = 0; axis < in->rank;
         axis++) /* a load reaches only one repetition of the array */
        if (llabs(window->before[axis]) >= in->shape[axis] ||
            llabs(window->taps[axis] - 1 - window->before[axis]) >= in->shape[axis])
            return false;
    for (int64_t tap = 0; tap < count; tap++)
        present += !is_skipped(window, weight_at(window, count, tap));
    return present && present <= MAX_TAPS;
}

/* A sum as it is recorded. Its temporaries die before anything runs, and so are never stored. After
 * a failure the functions on it do nothing. */
typedef struct {
    const pg_window *window;
    const pg_view *in;
    pg_dtype work;
    pg_input fill;
    bool failed;
} recording;

static bool allocate(recording *r, pg_view *view) {
    r->failed =
        r->failed || (!view->storage && pg_view_allocate_like(view, r->in, r->work, 'C') < 0);
    return !r->failed;
}

static void load(recording *r, pg_view *value, int64_t tap) {
    int64_t shifts[PG_MAX_RANK];
    for (int axis = r->in->rank - 1; axis >= 0; tap /= r->window->taps[axis--])
        shifts[axis] = r->window->before[axis] - tap % r->window->taps[axis];
    if (allocate(r, value))
        r->failed = pg_record_shift(r->in, shifts, r->window->rule, &r->fill, value) < 0;
}

static void update(recording *r, const pg_view *value, pg_operation operation, pg_input other) {
    pg_input inputs[] = {pg_array_input(value, r->work), other};
    r->failed = r->failed || pg_record(operation, inputs, r->work, value) < 0;
}

static pg_input scalar_of(pg_host_numbers number, pg_dtype dtype) {
    pg_input input = {.kind = PG_INPUT_SCALAR, .dtype = dtype};
    pg_convert_numbers(&input.value, dtype, number, 1);
    return input;
}

int pg_record_window(const pg_window *window, const pg_window_plan *plan, const pg_view *in,
                     const pg_view *out) {
    recording r = {window, in, plan->work, scalar_of(plan->fill, plan->work), false};
    int64_t count = plan->job.weight_count;
    pg_view total, term, partner, snapshot;
    total.storage = term.storage = partner.storage = snapshot.storage = NULL;
    if (in->storage->escaped && allocate(&r, &snapshot)) { /* each load from it would run at once */
        r.failed = pg_record_copy(in, &snapshot) < 0;
        r.in = &snapshot;
    }
    for (int64_t tap = 0; tap < count; tap++) {
        /* Opposite taps of one size are paired, so that a derivative is zero where all is flat. */
        int64_t opposite = count - 1 - tap;
        double weight = weight_at(window, count, tap), other = weight_at(window, count, opposite);
        bool is_paired = opposite != tap && fabs(weight) == fabs(other);
        if (is_skipped(window, weight) || (is_paired && opposite < tap))
            continue;
        pg_view *value = total.storage ? &term : &total;
        load(&r, value, tap);
        if (is_paired) {
            load(&r, &partner, opposite);
            update(&r, value, weight == other ? PG_OP_ADD : PG_OP_SUBTRACT,
                   pg_array_input(&partner, r.work));
        }
        if (weight != 1)
            update(&r, value, PG_OP_MULTIPLY,
                   scalar_of((pg_host_numbers){&weight, PG_FLOAT64}, r.work));
        if (value == &term)
            update(&r, &total, PG_OP_ADD, pg_array_input(&term, r.work));
    }
    pg_storage_release(term.storage);
    pg_storage_release(partner.storage);
    r.failed = r.failed || pg_record_copy(&total, out) < 0;
    pg_storage_release(total.storage);
    pg_storage_release(snapshot.storage);
    return r.failed ? -1 : 0;
}
