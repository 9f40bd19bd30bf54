/* A transform is a few passes, each over up to three axes that are neighbours in memory.
 *
 * A pass reads the data where it lies if cuFFT can, and otherwise from a staged copy. Staging goes
 * on the tape, so it casts, pads, rearranges and scales in one kernel with the work that made the
 * input. Once the data is ours, complex passes run in place. If nothing is staged, the scale goes
 * on the tape afterwards, and fuses with the work on the result. */
#include "python/compute/transform.h"

#include "library/cufft.h"
#include "python/driver/driver.h"

/* Below this many elements, the launch that mirrors half a spectrum costs more than it saves. */
enum { MIN_SIZE_TO_HALVE = 1 << 20 };

typedef struct {
    const pg_transform *job;
    pg_context *context;
    pg_dtype complex_dtype;
    pg_array *data;     /* a reference to what the next pass reads */
    bool owned;         /* the data is dense, and may be overwritten */
    pg_fft_kind kind;   /* of what remains to do */
    uint32_t remaining; /* axes longer than one */
    double scale;       /* not yet applied */
} progress;

typedef struct {
    int order[PG_MAX_RANK];
    uint32_t axes;
    pg_view result; /* dense in that order, without storage */
    pg_fft_calls calls;
} pass;

/* Planning */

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

/* Chooses the next pass, for the order that it has been given. False if cuFFT cannot run it. */
static bool plan_pass(const progress *p, const pg_view *from, pass *next) {
    int halved = p->job->halved;
    pg_fft_kind kind = p->kind;
    next->axes = neighbours(from, next->order, p->remaining, kind == PG_FFT_C2C ? -1 : halved);
    if (kind == PG_FFT_C2R && next->axes != p->remaining) { /* it has to come last */
        kind = PG_FFT_C2C;
        next->axes = neighbours(from, next->order, p->remaining & ~next->axes, -1);
    }
    pg_view *to = &next->result;
    pg_view_copy(to, from);
    pg_view_set_dtype(to, kind == PG_FFT_C2R ? pg_real_dtype(p->complex_dtype) : p->complex_dtype);
    if (kind != PG_FFT_C2C)
        to->shape[halved] =
            kind == PG_FFT_C2R ? p->job->lengths[halved] : to->shape[halved] / 2 + 1;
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
    return !next->axes ||
           pg_fft_fit(&next->calls, kind, pg_dtypes[p->complex_dtype].size, axes, count);
}

/* Makes the remaining axes the fastest, so that the next pass is a packed batch. The halved axis is
 * the fastest of all, unless complex passes have to come before its own. */
static void move_inward(const progress *p, int rank, int *order) {
    uint32_t halved = p->kind == PG_FFT_C2C ? 0 : 1u << p->job->halved;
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

static bool is_aligned(const progress *p, const pg_view *view) {
    return pg_view_address(view) % (pg_address)pg_dtypes[p->complex_dtype].size == 0;
}

static bool has_layout(const pg_view *view, const pg_view *layout) {
    if (view->dtype != layout->dtype || !pg_same_shape(view, layout))
        return false;
    for (int axis = 0; axis < view->rank; axis++)
        if (view->shape[axis] > 1 && view->strides[axis] != layout->strides[axis])
            return false;
    return true;
}

/* The caller's `out` if it has this layout and is apart from the data, else a new array. */
static pg_array *array_for(const progress *p, const pg_view *layout, const int *order) {
    pg_array *out = p->job->out;
    if (out && has_layout(&out->view, layout) && is_aligned(p, &out->view) &&
        !pg_views_may_overlap(&out->view, &p->data->view))
        return (pg_array *)Py_NewRef(out);
    return pg_array_new(p->context, pg_descrs[layout->dtype], layout->rank, layout->shape, order);
}

/* Work on the tape, under the lock */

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

/* Writes each element once: a slab of zeros for each padded axis, and the data in the corner. */
static int record_padded(const pg_view *from, double scale, const pg_view *to) {
    pg_view corner, slab;
    pg_view_copy(&corner, to);
    for (int axis = 0; axis < to->rank; axis++) {
        if (from->shape[axis] == to->shape[axis])
            continue;
        pg_view_copy(&slab, &corner);
        slab.offset += from->shape[axis] * to->strides[axis];
        slab.shape[axis] -= corner.shape[axis] = from->shape[axis];
        if (record_zeros(&slab) < 0)
            return -1;
    }
    return record_scaled(from, scale, to->dtype, &corner);
}

/* to[k] = from[-k] along these axes. */
static int record_mirrored(const pg_view *from, uint32_t axes, const pg_view *to) {
    pg_view flipped;
    int64_t shifts[PG_MAX_RANK];
    pg_view_copy(&flipped, from);
    for (int axis = 0; axis < from->rank; axis++)
        if ((shifts[axis] = axes >> axis & 1)) {
            flipped.offset += (from->shape[axis] - 1) * from->strides[axis];
            flipped.strides[axis] = -from->strides[axis];
        }
    return pg_record_roll(&flipped, shifts, to);
}

static int record_conjugate(const pg_view *view) {
    pg_input input = pg_array_input(view, view->dtype);
    return pg_record(PG_OP_CONJUGATE, &input, view->dtype, view);
}

/* Fills in a real array's whole spectrum from its half: x[-k] is conj(x[k]). The inverse transform
 * of a real array is the conjugate of that. */
static int record_both_halves(const pg_transform *job, const pg_view *half, int halved,
                              const pg_view *whole) {
    pg_view low, high, source;
    pg_view_copy(&low, whole);
    pg_view_copy(&high, whole);
    pg_view_copy(&source, half);
    low.shape[halved] = half->shape[halved];
    high.offset += half->shape[halved] * whole->strides[halved];
    source.shape[halved] = high.shape[halved] = whole->shape[halved] - half->shape[halved];
    source.offset += source.shape[halved] * half->strides[halved];
    source.strides[halved] = -half->strides[halved];
    bool failed = record_mirrored(&source, job->axes & ~(1u << halved), &high) < 0 ||
                  record_scaled(&high, job->scale, high.dtype, &high) < 0 ||
                  record_scaled(half, job->scale, half->dtype, &low) < 0 ||
                  record_conjugate(job->inverse ? &low : &high) < 0;
    return failed ? -1 : 0;
}

/* The zero frequency of the halved axis, and its highest if the length is even. */
static void take_edges(pg_view *edges, const pg_view *spectrum, const pg_transform *job) {
    int64_t length = job->lengths[job->halved];
    pg_view_copy(edges, spectrum);
    edges->shape[job->halved] = 2 - length % 2;
    edges->strides[job->halved] = spectrum->strides[job->halved] * (length / 2);
}

/* NumPy ignores whatever is not Hermitian in a spectrum, and cuFFT gives garbage for it. Only the
 * edges hold both x[k] and x[-k], so they alone become (x[k] + conj(x[-k])) / 2. */
static int record_hermitian(const progress *p, const pg_view *from, double scale,
                            const pg_view *to) {
    pg_dtype dtype = p->complex_dtype;
    uint32_t others = p->remaining & ~(1u << p->job->halved);
    pg_view source, target, mean;
    take_edges(&target, to, p->job);
    if (!others) {
        pg_view_set_dtype(&target, pg_real_dtype(dtype));
        target.offset += target.itemsize;
        return record_zeros(&target);
    }
    take_edges(&source, from, p->job);
    if (pg_view_allocate_like(&mean, &target, dtype, 'K') < 0)
        return -1;
    pg_input terms[] = {pg_array_input(&mean, dtype), pg_array_input(&source, dtype)};
    bool failed = record_mirrored(&source, others, &mean) < 0 || record_conjugate(&mean) < 0 ||
                  pg_record(PG_OP_ADD, terms, dtype, &mean) < 0 ||
                  record_scaled(&mean, scale / 2, dtype, &target) < 0;
    pg_storage_release(mean.storage);
    return failed ? -1 : 0;
}

/* `to` may be the data itself, which each of the two steps changes only once it cannot fail. */
static int stage(const progress *p, const pg_view *to, bool first) {
    const pg_view *from = &p->data->view;
    if (PG_ALLOCATING(p->context, record_padded(from, p->scale, to)) < 0)
        return -1;
    if (!first || p->kind != PG_FFT_C2R || p->job->hermitian)
        return 0;
    /* Edges that come from the original need not wait for each other's reads. */
    bool original = from != to && pg_same_shape(from, to);
    return PG_ALLOCATING(p->context,
                         record_hermitian(p, original ? from : to, original ? p->scale : 1, to));
}

/* Running */

static int pass_gate(const progress *p, const pass *next, const pg_view *to) {
    pg_intent intent = next->calls.layout.kind == PG_FFT_C2R ? PG_WRITE : PG_READ;
    if (pg_gate(p->data->view.storage, intent, p->job->stream) < 0 ||
        pg_gate(to->storage, PG_WRITE, p->job->stream) < 0)
        return -1;
    p->context->stats.launches += (uint64_t)next->calls.count;
    return 0;
}

static int run_on_cuda(const progress *p, const pass *next, const pg_view *to, bool inverse,
                       bool *started) {
    if (pass_gate(p, next, to) < 0)
        return -1;
    return pg_cufft_run(p->context, &next->calls, pg_view_address(&p->data->view),
                        pg_view_address(to), inverse, p->job->stream, started);
}

/* The buffer of the view's whole storage, where this call starts in it, and the side's layout. */
static PyObject *host_side(const pg_view *view, long long step, const pg_fft_side *side) {
    const pg_storage *storage = view->storage;
    return Py_BuildValue(
        "NL(LLL)LL", PyMemoryView_FromMemory((char *)storage->address, storage->size, PyBUF_WRITE),
        view->offset + step, side->embed[0], side->embed[1], side->embed[2], side->stride,
        side->distance);
}

static int run_on_cpu(const progress *p, const pass *next, const pg_view *to, bool inverse) {
    const pg_fft_calls *calls = &next->calls;
    const pg_fft_layout *layout = &calls->layout;
    if (PG_LOCKED(p->context, pass_gate(p, next, to)) < 0)
        return -1;
    for (int64_t i = 0; i < calls->count; i++) {
        PyObject *done = PG_CALL_PYTHON(
            cpu_fft, execute, "LLNLiNN", layout->kind, layout->complex_size,
            pg_tuple_of((const int64_t *)layout->lengths, (int)layout->rank), layout->batch,
            inverse, host_side(&p->data->view, i * calls->in_step, &layout->in),
            host_side(to, i * calls->out_step, &layout->out));
        if (!done)
            return -1;
        Py_DECREF(done);
    }
    return 0;
}

static int run_pass(progress *p, const pass *next) {
    pg_fft_kind kind = (pg_fft_kind)next->calls.layout.kind;
    bool inverse = p->job->kind == PG_FFT_C2C ? p->job->inverse : p->job->kind == PG_FFT_C2R;
    pg_array *target;
    if (kind == PG_FFT_C2C && p->owned) {
        target = (pg_array *)Py_NewRef(p->data);
    } else {
        /* Launching the input's tape first frees the dead arrays that it reads. */
        if (PG_ALLOCATING(p->context, pg_gate(p->data->view.storage, PG_READ, p->job->stream)) <
                0 ||
            !(target = array_for(p, &next->result, next->order)))
            return -1;
    }
    bool started = false;
    int status = p->context->device->is_cuda
                     ? PG_ALLOCATING_UNTIL(started, p->context,
                                           run_on_cuda(p, next, &target->view, inverse, &started))
                     : run_on_cpu(p, next, &target->view, inverse);
    Py_SETREF(p->data, target);
    p->owned = true;
    p->remaining &= ~next->axes;
    if (kind != PG_FFT_C2C)
        p->kind = PG_FFT_C2C;
    return status;
}

/* Plans a pass over data of `wanted`'s shape and dtype, and stages the data if it has to. */
static int prepare_pass(progress *p, pg_view *wanted, pass *next, bool first) {
    const pg_view *view = &p->data->view;
    pg_common_order(&view, 1, view->rank, next->order);
    /* On a stream, the scale goes first, so that the stream's last work is the transform. */
    bool must_own =
        p->kind == PG_FFT_C2R || !p->remaining || (p->scale != 1 && p->job->stream->native);
    bool usable = view->dtype == wanted->dtype && pg_same_shape(view, wanted) &&
                  (p->owned || !must_own) && is_aligned(p, view) && plan_pass(p, view, next);
    if (usable && !p->owned)
        return 0;
    if (!usable) {
        pg_view_set_strides(wanted, next->order);
        if (!plan_pass(p, wanted, next)) {
            move_inward(p, wanted->rank, next->order);
            pg_view_set_strides(wanted, next->order);
            plan_pass(p, wanted, next); /* a packed batch always fits */
        }
    }
    pg_array *staged = usable ? (pg_array *)Py_NewRef(p->data) : array_for(p, wanted, next->order);
    if (!staged)
        return -1;
    int status = stage(p, &staged->view, first);
    Py_SETREF(p->data, staged);
    p->owned = true;
    p->scale = 1;
    return status;
}

/* Applies what is left of the scale, on the way to the result's own array and dtype. */
static pg_array *deliver(const progress *p, pg_dtype dtype) {
    const pg_view *view = &p->data->view;
    pg_array *result = p->job->out ? p->job->out : view->dtype == dtype ? p->data : NULL;
    result =
        result ? (pg_array *)Py_NewRef(result) : pg_array_new_like(p->data, pg_descrs[dtype], 'K');
    if (result && (result != p->data || p->scale != 1) &&
        PG_ALLOCATING(p->context, record_scaled(view, p->scale, view->dtype, &result->view)) < 0)
        Py_CLEAR(result);
    return result;
}

static int check_out(pg_array *out, const pg_view *result) {
    if (pg_context_of(out) != result->storage->context)
        PyErr_SetString(PyExc_ValueError, "out is on another device than the input");
    else if (!pg_same_shape(&out->view, result))
        PyErr_Format(PyExc_ValueError, "out has the wrong shape: %s for a result of shape %s",
                     pg_format_shape(out->view.rank, out->view.shape).text,
                     pg_format_shape(result->rank, result->shape).text);
    else if (out->view.dtype == PG_OPAQUE ||
             !PyArray_CanCastTypeTo(pg_descrs[result->dtype], out->descr, NPY_SAME_KIND_CASTING))
        PyErr_Format(PyExc_TypeError, "out has dtype %S, which cannot hold a result of dtype %S",
                     out->descr, pg_descrs[result->dtype]);
    else
        return pg_array_claim(out);
    return -1;
}

/* Sets the shapes and dtypes of what the first pass reads and of the result. */
static int measure(progress *p, const pg_array *input, pg_view *wanted, pg_view *result) {
    const pg_transform *job = p->job;
    pg_dtype dtype = input->view.dtype, part = pg_real_dtype(dtype);
    if (dtype == PG_OPAQUE || (job->kind == PG_FFT_R2C && pg_is_complex(dtype))) {
        PyErr_Format(PyExc_TypeError, "this transform takes %s, not dtype %S",
                     dtype == PG_OPAQUE ? "numbers" : "real numbers (fft takes complex ones)",
                     input->descr);
        return -1;
    }
    bool is_single = (part == PG_FLOAT16 || part == PG_FLOAT32) &&
                     !(job->out && pg_real_dtype(job->out->view.dtype) == PG_FLOAT64);
    p->complex_dtype = is_single ? PG_COMPLEX64 : PG_COMPLEX128;
    pg_view_copy(wanted, &input->view);
    pg_view_set_dtype(wanted, p->complex_dtype);
    for (int axis = 0; axis < wanted->rank; axis++)
        if (job->axes >> axis & 1 && (wanted->shape[axis] = job->lengths[axis]) > 1)
            p->remaining |= 1u << axis;
    if (pg_view_check_size(wanted) < 0)
        return pg_raise(), -1;
    pg_view_copy(result, wanted);
    if (job->kind == PG_FFT_C2C)
        return 0;
    (job->kind == PG_FFT_R2C ? result : wanted)->shape[job->halved] =
        job->lengths[job->halved] / 2 + 1;
    if (job->lengths[job->halved] == 1) /* only the dtype changes along that axis */
        p->kind = PG_FFT_C2C;
    if (p->kind == PG_FFT_R2C)
        pg_view_set_dtype(wanted, pg_real_dtype(p->complex_dtype));
    if (job->kind == PG_FFT_C2R) /* NumPy's irfft keeps float16, its irfftn does not */
        pg_view_set_dtype(result, dtype == PG_FLOAT16 && job->axes == 1u << job->halved
                                      ? PG_FLOAT16
                                      : pg_real_dtype(p->complex_dtype));
    return 0;
}

static pg_array *cut_to(pg_array *input, const pg_view *wanted) {
    if (pg_same_shape(&input->view, wanted))
        return (pg_array *)Py_NewRef(input);
    pg_array *cut = pg_array_alias(input);
    for (int axis = 0; cut && axis < wanted->rank; axis++)
        if (cut->view.shape[axis] > wanted->shape[axis])
            cut->view.shape[axis] = wanted->shape[axis];
    return cut;
}

/* A complex transform of real data, at about half the cost. */
static pg_array *transform_by_halves(const progress *p, pg_array *input, const pg_view *shaped) {
    const pg_view *view = &input->view;
    int order[PG_MAX_RANK];
    pg_common_order(&view, 1, view->rank, order);
    pg_transform real = *p->job;
    real.kind = PG_FFT_R2C;
    real.scale = 1;
    real.out = NULL;
    for (int i = 0; i < view->rank; i++)
        real.halved = p->remaining >> order[i] & 1 ? order[i] : real.halved;
    pg_array *half = pg_array_transform(input, &real), *whole = p->job->out;
    if (!half)
        return NULL;
    view = &half->view;
    pg_common_order(&view, 1, view->rank, order);
    whole = whole ? (pg_array *)Py_NewRef(whole)
                  : pg_array_new(p->context, half->descr, shaped->rank, shaped->shape, order);
    if (whole &&
        PG_ALLOCATING(p->context, record_both_halves(p->job, view, real.halved, &whole->view)) < 0)
        Py_CLEAR(whole);
    Py_DECREF(half);
    return whole;
}

pg_array *pg_array_transform(pg_array *input, const pg_transform *job) {
    progress p = {
        .job = job, .context = pg_context_of(input), .kind = job->kind, .scale = job->scale};
    pg_view wanted, shaped;
    pg_array *out = job->out, *result = NULL;
    if (measure(&p, input, &wanted, &shaped) < 0 || (out && check_out(out, &shaped) < 0))
        return NULL;
    if (!pg_view_size(&shaped))
        return out ? (pg_array *)Py_NewRef(out)
                   : pg_array_new(p.context, pg_descrs[shaped.dtype], shaped.rank, shaped.shape,
                                  NULL);
    if (job->kind == PG_FFT_C2C && !pg_is_complex(input->view.dtype) && p.remaining &&
        pg_view_size(&shaped) >= MIN_SIZE_TO_HALVE)
        return transform_by_halves(&p, input, &shaped);
    if (p.context->device->is_cuda && pg_cufft_load() < 0)
        return pg_raise(), NULL;
    if (!(p.data = cut_to(input, &wanted)))
        return NULL;
    const pg_view *view = &p.data->view;
    bool in_place = out && out->view.dtype == view->dtype && pg_views_coincide(&out->view, view);
    p.owned = (in_place || (job->overwrite && !input->readonly)) && pg_view_is_dense(view);

    for (bool first = true; first || p.remaining; first = false) {
        pass next;
        if (prepare_pass(&p, &wanted, &next, first) < 0 || (next.axes && run_pass(&p, &next) < 0))
            goto done;
        pg_view_copy(&wanted, &p.data->view);
    }
    result = deliver(&p, shaped.dtype);
done:
    Py_DECREF(p.data);
    return result;
}
