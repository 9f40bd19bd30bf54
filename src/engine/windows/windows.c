/* Planning: which axes become the kernel's, and which passes share a launch. */
#include "engine/windows/plan.h"

#include <float.h>
#include <math.h>
#include <string.h>

static pg_window_axis untouched(int64_t extent) { return (pg_window_axis){extent, extent, 1, 0}; }

static bool is_untouched(pg_window_axis axis) {
    return axis.taps == 1 && !axis.before && axis.extent == axis.out_extent;
}

/* Takes all axes, from the slowest. A pass is laid along y or x, whichever suits it. */
static int assign_axes(pg_window_plan *plan, pg_window_axis *axes, int rank) {
    pg_window_job *job = &plan->job;
    int count = 0, touched = 0;
    for (int i = 0; i < rank; i++)
        if (!is_untouched(axes[i])) {
            axes[count++] = axes[i];
            touched++;
        } else if (count && is_untouched(axes[count - 1])) {
            axes[count - 1] = untouched(axes[count - 1].extent * axes[i].extent);
        } else if (axes[i].extent > 1) {
            axes[count++] = axes[i];
        }
    plan->channels = 1;
    if (touched && is_untouched(axes[count - 1]) && axes[count - 1].extent <= PG_MAX_CHANNELS)
        plan->channels = (int)axes[--count].extent;
    job->x = count ? axes[--count] : untouched(1);
    job->y = count ? axes[--count] : untouched(1);
    bool goes_down = touched == 1 && !is_untouched(job->y) && job->y.taps <= PG_MAX_DOWN_TAPS;
    plan->course = goes_down ? PG_GO_DOWN : PG_GO_ACROSS;
    plan->planes = 1;
    for (int i = 0; i < count; i++) {
        plan->planes *= axes[i].out_extent;
        job->outer_count = is_untouched(axes[i]) ? job->outer_count : count;
    }
    if (job->outer_count > PG_WINDOW_OUTER_AXES)
        return pg_fail(PG_VALUE_ERROR,
                       "a window may span %d axes, and not %d; filter along some at a time",
                       PG_WINDOW_OUTER_AXES + 2, count + 2);
    memcpy(job->outer, axes, (size_t)job->outer_count * sizeof *axes);
    return 0;
}

/* A fill that is not used must not cost a wider type. */
static void set_rules(pg_window_plan *plan, pg_boundary y_rule, pg_boundary x_rule,
                      pg_host_numbers fill) {
    static const double zero;
    plan->job.y_rule = y_rule;
    plan->job.x_rule = x_rule;
    plan->fill = y_rule == PG_CONSTANT || x_rule == PG_CONSTANT
                     ? fill
                     : (pg_host_numbers){&zero, PG_FLOAT64};
}

int pg_filter(const pg_window *window, const pg_view *in, const pg_view *out) {
    pg_window_plan plan = {.reducer = window->reducer,
                           .skips_zeros = window->skips_zeros,
                           .device_weights = window->device_weights,
                           .weights = {window->weights},
                           .job.is_flipped = window->is_flipped,
                           .job.weight_count = pg_shape_size(window->taps, in->rank)};
    pg_window_axis axes[PG_MAX_RANK];
    for (int i = 0; i < in->rank; i++)
        axes[i] = (pg_window_axis){in->shape[i], out->shape[i], window->taps[i], window->before[i]};
    if (assign_axes(&plan, axes, in->rank) < 0)
        return -1;
    set_rules(&plan, window->rule, window->rule, window->fill);
    while (plan.reducer >= PG_WINDOW_RAISED_MINIMUM &&
           plan.job.first_present + 1 < plan.job.weight_count &&
           isnan(pg_number_at(window->weights, plan.job.first_present)))
        plan.job.first_present++;
    if (pg_is_masked(plan.reducer) && pg_has_long_stretches(&plan))
        plan.x_order = PG_TAPS_IN_STRETCHES;
    pg_choose_arithmetic(&plan, in->dtype, out->dtype);
    return pg_window_suits_tape(window, &plan, in, out) ? pg_record_window(window, &plan, in, out)
                                                        : pg_launch_window(&plan, in, out);
}

static bool mirrors(const pg_window_pass *pass, float sign) {
    for (int64_t i = 0; i < pass->taps / 2; i++)
        if (!(fabs(pass->weights[i] - sign * pass->weights[pass->taps - 1 - i]) <= DBL_EPSILON))
            return false;
    return pass->taps % 2;
}

/* Pairs cost floats no more than single taps do. They give a derivative of exactly zero where the
 * array is flat, and equal results at places that mirror each other. */
static pg_tap_order order_of(const pg_window_pass *pass, pg_dtype out, float *sign) {
    if (!pass->weights)
        return PG_TAPS_IN_ORDER;
    *sign = mirrors(pass, 1) ? 1 : -1;
    if (mirrors(pass, *sign))
        return PG_TAPS_PAIRED;
    return out < PG_FLOAT16 ? PG_TAPS_LAST_FIRST : PG_TAPS_IN_ORDER;
}

static pg_window_axis axis_of(const pg_window_pass *pass, const pg_view *view) {
    return (pg_window_axis){view->shape[pass->axis], view->shape[pass->axis], pass->taps,
                            pass->before};
}

/* Whether this pass and the next can go down and across one tile. The first is then repeated for
 * the columns that two tiles share, so those must be few. */
static bool shares_launch(const pg_window_pass *pass, const pg_view *view) {
    enum { MAX_DOWN_TAPS = 256, MAX_HALO_OF_SUM = 48 };
    int x = pass[1].axis;
    int64_t channels = pg_shape_size(view->shape + x + 1, view->rank - x - 1);
    return x == pass->axis + 1 && channels <= PG_MAX_CHANNELS && pass->taps > 1 &&
           pass[1].taps > 1 && pass->taps <= MAX_DOWN_TAPS && pass[1].taps <= view->shape[x] &&
           (pass[1].taps - 1) * channels <= (pass->weights ? MAX_HALO_OF_SUM : PG_MAX_SHARED_HALO);
}

/* Launches one pass, or two that share a launch. */
static int launch_passes(pg_window_reducer reducer, const pg_window_pass *first,
                         const pg_window_pass *last, pg_host_numbers fill, const pg_view *in,
                         const pg_view *out) {
    pg_window_plan plan = {.reducer = reducer,
                           .weights = {{first->weights, PG_FLOAT64}, {last->weights, PG_FLOAT64}}};
    pg_window_axis axes[PG_MAX_RANK];
    for (int i = 0; i < in->rank; i++)
        axes[i] = i == first->axis  ? axis_of(first, in)
                  : i == last->axis ? axis_of(last, in)
                                    : untouched(in->shape[i]);
    if (assign_axes(&plan, axes, in->rank) < 0)
        return -1;
    if (last != first)
        plan.course = PG_GO_BOTH;
    if (first->weights)
        plan.job.weight_count = first->taps + (last != first ? last->taps : 0);
    plan.y_order = order_of(first, out->dtype, &plan.job.y_sign);
    if (plan.course == PG_GO_BOTH || plan.job.y.taps == 1)
        plan.x_order = order_of(last, out->dtype, &plan.job.x_sign);
    set_rules(&plan, first->rule, last->rule, fill);
    pg_choose_arithmetic(&plan, in->dtype, out->dtype);
    return pg_is_long_box(first, &plan, in) ? pg_launch_long_box(first, &plan, in, out)
                                            : pg_launch_window(&plan, in, out);
}

int pg_filter_in_passes(pg_window_reducer reducer, const pg_window_pass *passes, int count,
                        pg_host_numbers fill, const pg_view *in, const pg_view *out) {
    int starts[PG_MAX_RANK + 1], launches = 0, status = 0;
    for (int i = 0; i < count; i += 1 + (i + 1 < count && shares_launch(passes + i, in)))
        starts[launches++] = i;
    starts[launches] = count;
    /* The results go to and fro between `out` and one temporary, and end in `out`. */
    pg_view spare;
    spare.storage = NULL;
    if (launches > 1)
        status = pg_view_allocate_like(&spare, out, out->dtype, 'C');
    for (int i = 0; i < launches && status == 0; i++) {
        const pg_view *to = (launches - i) % 2 ? out : &spare;
        status =
            launch_passes(reducer, passes + starts[i], passes + starts[i + 1] - 1, fill, in, to);
        in = to;
    }
    pg_storage_release(spare.storage);
    return status;
}
