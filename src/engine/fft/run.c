/* Running the steps of a Fourier transform. fft.h has the terms.
 *
 * A step that fails can be run again: it writes only what it does not read, or changes its input in
 * one last recording. The exception is a pass, which says when it has spoilt the plan. */
#include "engine/fft/fft.h"

#include "library/cufft.h"

/* Multiplies in `dtype`. */
static int record_scaled(const pg_view *from, double scale, pg_dtype dtype, const pg_view *to) {
    if (scale == 1)
        return pg_record_copy(from, to);
    return pg_record(PG_OP_MULTIPLY,
                     (pg_input[]){pg_array_input(from, dtype), pg_real_input(scale, dtype)}, dtype,
                     to);
}

static int record_zeros(const pg_view *view) {
    pg_input zero = pg_real_input(0, view->dtype);
    return pg_record(PG_OP_COPY, &zero, view->dtype, view);
}

static int record_conjugate(const pg_view *view) {
    pg_input input = pg_array_input(view, view->dtype);
    return pg_record(PG_OP_CONJUGATE, &input, view->dtype, view);
}

/* to[k] = from[-k] along these axes: [a, b, c, d] is reversed and rolled by one to [a, d, c, b]. */
static int record_reflected(const pg_view *from, uint32_t axes, const pg_view *to) {
    pg_view reversed;
    int64_t shifts[PG_MAX_RANK];
    pg_view_copy(&reversed, from);
    for (int axis = 0; axis < from->rank; axis++) {
        shifts[axis] = axes >> axis & 1;
        if (shifts[axis]) {
            reversed.offset += (from->shape[axis] - 1) * from->strides[axis];
            reversed.strides[axis] = -from->strides[axis];
        }
    }
    return pg_record_roll(&reversed, shifts, to);
}

/* Writes each element once: a slab of zeros for each padded axis, and the data in the corner. */
static int stage(const pg_fft_step *step) {
    const pg_view *from = step->from, *to = step->to;
    pg_view corner, slab;
    pg_view_copy(&corner, to);
    for (int axis = 0; axis < to->rank; axis++) {
        if (from->shape[axis] == to->shape[axis])
            continue;
        pg_view_copy(&slab, &corner);
        slab.offset += from->shape[axis] * to->strides[axis];
        slab.shape[axis] -= from->shape[axis];
        corner.shape[axis] = from->shape[axis];
        if (record_zeros(&slab) < 0)
            return -1;
    }
    return record_scaled(from, step->scale, to->dtype, &corner);
}

static int pad(const pg_fft_step *step) {
    static const int64_t unshifted[PG_MAX_RANK];
    pg_input zero = pg_real_input(0, step->to->dtype);
    return pg_record_shift(step->from, unshifted, PG_CONSTANT, &zero, step->to);
}

static void take_edges(pg_view *edges, const pg_view *spectrum, const pg_fft *fft) {
    int64_t length = fft->lengths[fft->halved];
    pg_view_copy(edges, spectrum);
    edges->shape[fft->halved] = 2 - length % 2;
    edges->strides[fft->halved] = spectrum->strides[fft->halved] * (length / 2);
}

/* The transformed axes other than the halved one, if they are longer than one. */
static uint32_t whole_axes(const pg_fft *fft, const pg_view *spectrum) {
    uint32_t axes = 0;
    for (int axis = 0; axis < spectrum->rank; axis++)
        axes |= (uint32_t)(axis != fft->halved && spectrum->shape[axis] > 1) << axis;
    return axes & fft->axes;
}

/* NumPy ignores whatever is not Hermitian in a spectrum, and cuFFT gives garbage for it. So the
 * edges become (x[k] + conj(x[-k])) / 2. */
static int make_hermitian(const pg_fft *fft, const pg_fft_step *step) {
    uint32_t others = whole_axes(fft, step->to);
    pg_view source, target, sum;
    take_edges(&target, step->to, fft);
    if (!others) { /* k is -k, so only the imaginary parts change */
        pg_view_set_dtype(&target, pg_real_dtype(fft->dtype));
        target.offset += target.itemsize;
        return record_zeros(&target);
    }
    take_edges(&source, step->from, fft);
    if (pg_view_allocate_like(&sum, &target, fft->dtype, 'K') < 0)
        return -1;
    pg_input terms[] = {pg_array_input(&sum, fft->dtype), pg_array_input(&source, fft->dtype)};
    bool failed = record_reflected(&source, others, &sum) < 0 || record_conjugate(&sum) < 0 ||
                  pg_record(PG_OP_ADD, terms, fft->dtype, &sum) < 0 ||
                  record_scaled(&sum, step->scale / 2, fft->dtype, &target) < 0;
    pg_storage_release(sum.storage);
    return failed ? -1 : 0;
}

/* The low frequencies are the half, and the high ones are x[k] = conj(x[-k]): of six, those at 4
 * and 5 come from 2 and 1. The inverse transform of real data is the conjugate of all that. */
static int unfold(const pg_fft_plan *plan, const pg_fft_step *step) {
    const pg_view *half = step->from, *whole = step->to;
    int halved = plan->halved;
    pg_view low, high, source;
    pg_view_copy(&low, whole);
    low.shape[halved] = half->shape[halved];
    pg_view_copy(&high, whole);
    high.offset += half->shape[halved] * whole->strides[halved];
    high.shape[halved] -= half->shape[halved];
    pg_view_copy(&source, half);
    source.offset += high.shape[halved] * half->strides[halved];
    source.shape[halved] = high.shape[halved];
    source.strides[halved] = -half->strides[halved];
    bool failed = record_reflected(&source, plan->fft->axes & ~(1u << halved), &high) < 0 ||
                  record_scaled(&high, step->scale, high.dtype, &high) < 0 ||
                  record_scaled(half, step->scale, half->dtype, &low) < 0 ||
                  record_conjugate(plan->fft->inverse ? &low : &high) < 0;
    return failed ? -1 : 0;
}

static int run_pass(pg_fft_plan *plan, const pg_fft_step *step) {
    pg_stream *stream = plan->fft->stream;
    pg_intent intent = step->calls.layout.kind == PG_FFT_C2R ? PG_WRITE : PG_READ;
    pg_use uses[] = {{step->from->storage, intent}, {step->to->storage, PG_WRITE}};
    if (pg_gate_all(uses, 2, stream) < 0 ||
        pg_cufft_run(step->to->storage->context, &step->calls, pg_view_address(step->from),
                     pg_view_address(step->to), plan->inverse, stream, &plan->spoilt) < 0)
        return -1;
    plan->spoilt = false;
    return 0;
}

static int run_step(pg_fft_plan *plan, const pg_fft_step *step) {
    switch (step->action) {
    case PG_FFT_STAGE: return stage(step);
    case PG_FFT_MAKE_HERMITIAN: return make_hermitian(plan->fft, step);
    case PG_FFT_PAD: return pad(step);
    case PG_FFT_TURN:
        return pg_record_transform(step->transform, step->from, step->axis, plan->fft->dtype,
                                   step->scale, step->to);
    case PG_FFT_DOUBLE_TURN: return pg_fft_run_double_turn(step, plan->fft->dtype);
    case PG_FFT_PASS: return run_pass(plan, step);
    case PG_FFT_UNFOLD: return unfold(plan, step);
    default: return record_scaled(step->from, step->scale, step->from->dtype, step->to);
    }
}

static void release_if_temporary(const pg_fft_plan *plan, pg_view *view) {
    if (view == &plan->input || view == &plan->out || view == plan->result)
        return;
    pg_storage_release(view->storage);
    view->storage = NULL;
}

static int allocate(pg_view *view, pg_context *context, bool may_promise) {
    int order[PG_MAX_RANK];
    if (!may_promise)
        return (view->storage = pg_storage_new(context, pg_view_bytes(view))) ? 0 : -1;
    pg_common_order((const pg_view *[]){view}, 1, view->rank, order);
    return pg_view_allocate(view, context, order);
}

int pg_fft_run(pg_fft_plan *plan) {
    pg_context *context = plan->input.storage->context;
    pg_fft_action last = plan->steps[plan->count - 1].action;
    bool is_on_tape = last == PG_FFT_TURN || last == PG_FFT_DOUBLE_TURN;
    if (!is_on_tape && pg_cufft_load(context) < 0)
        return -1;
    for (; plan->done < plan->count; plan->done++) {
        const pg_fft_step *step = &plan->steps[plan->done];
        pg_view *to = step->to;
        if (!to->storage) {
            /* Launching the work on a pass's input first frees the dead arrays that it reads. */
            if (step->action == PG_FFT_PASS &&
                pg_gate(step->from->storage, PG_READ, plan->fft->stream) < 0)
                return -1;
            if (to == plan->result)
                return 0;
            if (allocate(to, context, is_on_tape) < 0)
                return -1;
        }
        if (run_step(plan, step) < 0)
            return -1;
        if (step->from != to)
            release_if_temporary(plan, step->from);
    }
    return 0;
}

void pg_fft_abandon(pg_fft_plan *plan) {
    for (int i = 0; i < plan->count; i++)
        release_if_temporary(plan, plan->steps[i].to);
}
