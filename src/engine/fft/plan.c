/* Choosing the steps of a Fourier transform, and cuFFT's passes. fft.h has the terms and the
 * algorithm. */
#include "engine/fft/planner.h"

#include <string.h>

/* Below this many elements, the launch that unfolds half a spectrum costs more than it saves. */
enum { MIN_SIZE_TO_HALVE = 1 << 20 };

typedef struct {
    int order[PG_MAX_RANK]; /* of the result's axes in memory */
    uint32_t axes;          /* none, if every length is one */
    pg_view result;         /* only its layout counts */
    pg_fft_calls calls;
} pass;

/* Choosing a pass */

/* Up to three of these axes that are neighbours, going from `fastest` to slower ones. For -1 they
 * start at the fastest of them. */
static uint32_t neighbours(const pg_view *view, const int *order, uint32_t axes, int fastest) {
    uint32_t run = 0;
    for (int i = view->rank - 1, count = 0; i >= 0 && count < PG_FFT_MAX_RANK; i--) {
        int axis = order[i];
        if (axes >> axis & 1 && (count || fastest < 0 || axis == fastest)) {
            run |= 1u << axis;
            count++;
        } else if (count && view->shape[axis] > 1) {
            break;
        }
    }
    return run;
}

/* Fills in a pass over `from`, whose order is set. False if cuFFT cannot run it. */
static bool fit_pass(const pg_fft_planner *p, const pg_view *from, pass *next) {
    int halved = p->plan->halved;
    pg_dtype dtype = p->fft->dtype;
    pg_fft_kind kind = p->kind;
    next->axes = neighbours(from, next->order, p->remaining, kind == PG_FFT_C2C ? -1 : halved);
    if (kind == PG_FFT_C2R && next->axes != p->remaining) { /* it has to come last */
        kind = PG_FFT_C2C;
        next->axes = neighbours(from, next->order, p->remaining & ~next->axes, -1);
    }
    pg_view *to = &next->result;
    pg_view_copy(to, from);
    pg_view_set_dtype(to, kind == PG_FFT_C2R ? pg_real_dtype(dtype) : dtype);
    if (kind == PG_FFT_R2C)
        to->shape[halved] = pg_fft_half_length(from->shape[halved]);
    else if (kind == PG_FFT_C2R)
        to->shape[halved] = p->fft->lengths[halved];
    pg_view_set_strides(to, next->order);
    pg_fft_axis axes[PG_MAX_RANK];
    int count = 0;
    for (int i = 0; i < from->rank; i++) {
        int axis = next->order[i];
        int64_t length = (kind == PG_FFT_C2R ? to : from)->shape[axis];
        if (length > 1)
            axes[count++] = (pg_fft_axis){next->axes >> axis & 1, length, from->strides[axis],
                                          to->strides[axis]};
    }
    return !next->axes || pg_fft_fit(&next->calls, kind, pg_dtypes[dtype].size, axes, count);
}

/* Makes the remaining axes the fastest, so that the next pass is a packed batch. The halved axis is
 * the fastest of all, unless complex passes have to come before its own. */
static void move_inward(const pg_fft_planner *p, int rank, int *order) {
    uint32_t halved = p->kind == PG_FFT_C2C ? 0 : 1u << p->plan->halved;
    bool waits = p->kind == PG_FFT_C2R && __builtin_popcount(p->remaining) > PG_FFT_MAX_RANK;
    uint32_t others = p->remaining & ~halved;
    uint32_t groups[] = {~p->remaining, waits ? halved : others, waits ? others : halved};
    int moved[PG_MAX_RANK], count = 0;
    for (size_t group = 0; group < PG_COUNT(groups); group++)
        for (int i = 0; i < rank; i++)
            if (groups[group] >> order[i] & 1)
                moved[count++] = order[i];
    memcpy(order, moved, (size_t)rank * sizeof *order);
}

/* Sets the strides of a staged copy, in the data's order if cuFFT can take that, and fits the pass
 * over the copy. */
static void lay_out_staging(const pg_fft_planner *p, pg_view *staged, pass *next) {
    pg_view_set_strides(staged, next->order);
    if (fit_pass(p, staged, next))
        return;
    move_inward(p, staged->rank, next->order);
    pg_view_set_strides(staged, next->order);
    fit_pass(p, staged, next); /* a packed batch always fits */
}

/* Choosing where a step writes */

/* A new array, which has no storage yet, will be aligned. */
static bool is_aligned(const pg_fft_planner *p, const pg_view *view) {
    return !view->storage || pg_view_address(view) % (pg_address)pg_dtypes[p->fft->dtype].size == 0;
}

static bool has_layout(const pg_view *view, const pg_view *layout) {
    if (view->dtype != layout->dtype || !pg_same_shape(view, layout))
        return false;
    for (int axis = 0; axis < view->rank; axis++)
        if (view->shape[axis] > 1 && view->strides[axis] != layout->strides[axis])
            return false;
    return true;
}

/* A new array with this layout, for the step that is added next. */
static pg_view *new_array(const pg_fft_planner *p, const pg_view *layout) {
    pg_view *fresh = &p->plan->steps[p->plan->count].fresh;
    pg_view_copy(fresh, layout);
    fresh->storage = NULL;
    fresh->offset = 0;
    return fresh;
}

pg_view *pg_fft_array_for(const pg_fft_planner *p, const pg_view *layout) {
    bool out_suits = p->out && has_layout(p->out, layout) && is_aligned(p, p->out) &&
                     !(p->data->storage && pg_views_may_overlap(p->out, p->data));
    return out_suits ? p->out : new_array(p, layout);
}

pg_view *pg_fft_array_like_data(const pg_fft_planner *p, pg_dtype dtype, const int64_t *shape) {
    const pg_view *data = p->data;
    int order[PG_MAX_RANK];
    pg_common_order(&data, 1, data->rank, order);
    pg_view *fresh = new_array(p, data);
    memcpy(fresh->shape, shape, (size_t)data->rank * sizeof *shape);
    pg_view_set_dtype(fresh, dtype);
    pg_view_set_strides(fresh, order);
    return fresh;
}

/* Adding steps */

pg_fft_step *pg_fft_add_step(pg_fft_planner *p, pg_fft_action action, pg_view *from, pg_view *to,
                             double scale) {
    pg_fft_step *step = &p->plan->steps[p->plan->count++];
    step->action = action;
    step->from = from;
    step->to = to;
    step->scale = scale;
    p->data = to;
    p->owned = true;
    return step;
}

/* `to` may be the data itself. */
static void add_staging(pg_fft_planner *p, pg_view *to) {
    pg_view *from = p->data;
    bool is_first = !p->plan->count;
    pg_fft_add_step(p, PG_FFT_STAGE, from, to, p->scale);
    if (is_first && p->kind == PG_FFT_C2R && !p->fft->hermitian) {
        /* Reading the copy's edges backwards would launch the copy first, so read the input's
         * unless they are overwritten or lack the padding. */
        bool reads_input = from != to && pg_same_shape(from, to);
        pg_fft_add_step(p, PG_FFT_MAKE_HERMITIAN, reads_input ? from : to, to,
                        reads_input ? p->scale : 1);
    }
    p->scale = 1;
}

static void add_pass(pg_fft_planner *p, const pass *next) {
    bool is_complex = next->calls.layout.kind == PG_FFT_C2C;
    pg_view *to = is_complex && p->owned ? p->data : pg_fft_array_for(p, &next->result);
    pg_fft_add_step(p, PG_FFT_PASS, p->data, to, 1)->calls = next->calls;
    p->remaining &= ~next->axes;
    if (!is_complex)
        p->kind = PG_FFT_C2C;
}

static bool must_own(const pg_fft_planner *p) {
    return p->kind == PG_FFT_C2R || /* that pass destroys its input */
           !p->remaining ||         /* with no pass, the staged copy is the result */
           /* On a stream the scale goes first, so that the stream's last work is the transform. */
           (p->scale != 1 && p->fft->stream->native);
}

/* Whether a pass may read the data where it lies, if cuFFT can take its layout. */
static bool is_readable(const pg_fft_planner *p) {
    return is_aligned(p, p->data) &&
           (p->owned || !(must_own(p) || pg_is_part_of_unstorable(p->data)));
}

/* The first pass reads data of `wanted`'s shape and dtype. Scribbles on `wanted`. */
static void add_passes(pg_fft_planner *p, pg_view *wanted) {
    for (;;) {
        const pg_view *data = p->data;
        pass next;
        pg_common_order(&data, 1, data->rank, next.order);
        bool usable = data->dtype == wanted->dtype && pg_same_shape(data, wanted) &&
                      is_readable(p) && fit_pass(p, data, &next);
        if (!usable) {
            lay_out_staging(p, wanted, &next);
            add_staging(p, pg_fft_array_for(p, wanted));
        } else if (p->owned) {
            add_staging(p, p->data);
        }
        if (next.axes)
            add_pass(p, &next);
        if (!p->remaining)
            return;
        pg_view_copy(wanted, p->data);
    }
}

/* Applies what is left of the scale, on the way to the result's own array and dtype. */
static void add_delivery(pg_fft_planner *p, pg_dtype dtype) {
    pg_view *result = p->out                    ? p->out
                      : p->data->dtype == dtype ? p->data
                                                : pg_fft_array_like_data(p, dtype, p->data->shape);
    if (result != p->data || p->scale != 1)
        pg_fft_add_step(p, PG_FFT_DELIVER, p->data, result, p->scale);
}

/* A complex transform of real data at about half the cost: a real transform that halves the
 * fastest axis, and then the other half by symmetry. */
static void add_passes_by_halves(pg_fft_planner *p, const pg_view *input, pg_view *wanted) {
    pg_view *out = p->out;
    int order[PG_MAX_RANK];
    int64_t shape[PG_MAX_RANK];
    memcpy(shape, wanted->shape, (size_t)wanted->rank * sizeof *shape);
    pg_common_order(&input, 1, input->rank, order);
    for (int i = 0; i < input->rank; i++)
        if (p->remaining >> order[i] & 1)
            p->plan->halved = order[i];
    p->kind = PG_FFT_R2C;
    p->plan->inverse = false;
    p->scale = 1;
    p->out = NULL;
    pg_view_set_dtype(wanted, pg_real_dtype(p->fft->dtype));
    add_passes(p, wanted);
    pg_view *whole = out ? out : pg_fft_array_like_data(p, p->fft->dtype, shape);
    pg_fft_add_step(p, PG_FFT_UNFOLD, p->data, whole, p->fft->scale);
}

/* Sets the kind and axes that need passes, and the shape and dtype that the first one reads. */
static void measure(pg_fft_planner *p, const pg_view *input, pg_view *wanted) {
    const pg_fft *fft = p->fft;
    pg_view_copy(wanted, input);
    for (int axis = 0; axis < wanted->rank; axis++)
        if (fft->axes >> axis & 1) {
            wanted->shape[axis] = fft->lengths[axis];
            p->remaining |= (uint32_t)(fft->lengths[axis] > 1) << axis;
        }
    if (fft->kind == PG_FFT_C2R)
        wanted->shape[fft->halved] = pg_fft_half_length(fft->lengths[fft->halved]);
    /* Along a halved axis of length one, a real transform only changes the dtype. */
    p->kind = fft->kind == PG_FFT_C2C || fft->lengths[fft->halved] == 1 ? PG_FFT_C2C : fft->kind;
    pg_view_set_dtype(wanted, p->kind == PG_FFT_R2C ? pg_real_dtype(fft->dtype) : fft->dtype);
}

static void start_plan(pg_fft_plan *plan, const pg_fft *fft, const pg_view *input,
                       const pg_view *wanted, const pg_view *out) {
    plan->fft = fft;
    plan->halved = fft->halved;
    plan->inverse = fft->kind == PG_FFT_C2C ? fft->inverse : fft->kind == PG_FFT_C2R;
    plan->count = plan->done = 0;
    plan->spoilt = false;
    pg_view_copy(&plan->input, input);
    for (int axis = 0; axis < input->rank; axis++)
        if (input->shape[axis] > wanted->shape[axis])
            plan->input.shape[axis] = wanted->shape[axis];
    if (out)
        pg_view_copy(&plan->out, out);
}

void pg_fft_make_plan(pg_fft_plan *plan, const pg_fft *fft, const pg_view *input,
                      const pg_view *out, pg_dtype result) {
    pg_fft_planner p = {.plan = plan,
                        .fft = fft,
                        .data = &plan->input,
                        .out = out ? &plan->out : NULL,
                        .scale = fft->scale};
    pg_view wanted;
    measure(&p, input, &wanted);
    start_plan(plan, fft, input, &wanted, out);
    bool in_place = out && out->dtype == input->dtype && pg_views_coincide(out, p.data);
    p.owned = (in_place || fft->overwrite) && pg_view_is_dense(p.data);
    if (pg_fft_suits_tape(&p, &wanted)) {
        pg_fft_add_turns(&p, &wanted, result);
    } else if (fft->kind == PG_FFT_C2C && !pg_is_complex(input->dtype) && p.remaining &&
               pg_view_size(&wanted) >= MIN_SIZE_TO_HALVE) {
        add_passes_by_halves(&p, input, &wanted);
    } else {
        add_passes(&p, &wanted);
        add_delivery(&p, result);
    }
    plan->result = p.data;
}
