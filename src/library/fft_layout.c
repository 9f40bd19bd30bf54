#include "library/fft_layout.h"

/* Past a few calls, a loop beats a transposing copy only if each call fills the GPU. */
enum { FEW_CALLS = 4, LARGE_CALL_BYTES = 4 << 20 };

/* cuFFT is several times slower at a real transform whose elements are not adjacent. From this many
 * on, that outweighs the launch of a transposing copy. */
enum { MANY_ELEMENTS = 1 << 18 };

static int64_t item_size(const pg_fft_layout *layout, bool input) {
    return layout->complex_size / (layout->kind == (input ? PG_FFT_R2C : PG_FFT_C2R) ? 2 : 1);
}

static int64_t extent_of(const pg_fft_layout *layout, bool input, int axis) {
    bool halved = axis == layout->rank - 1 && layout->kind == (input ? PG_FFT_C2R : PG_FFT_R2C);
    return halved ? pg_fft_half_length(layout->lengths[axis]) : layout->lengths[axis];
}

static int64_t stride_of(const pg_fft_axis *axis, bool input) {
    return input ? axis->in_stride : axis->out_stride;
}

/* Describes the input or the output, given the first transformed axis and the batch's, or NULL. */
static bool fit_side(pg_fft_layout *layout, bool input, const pg_fft_axis *transformed,
                     const pg_fft_axis *batch) {
    pg_fft_side *side = input ? &layout->in : &layout->out;
    int last = (int)layout->rank - 1;
    int64_t size = item_size(layout, input), stride = stride_of(&transformed[last], input);
    if (stride <= 0 || stride % size)
        return false;
    side->stride = stride / size;
    for (int axis = last; axis > 0; axis--) {
        int64_t slower = stride_of(&transformed[axis - 1], input);
        side->embed[axis] = slower / stride;
        if (slower % stride || side->embed[axis] < extent_of(layout, input, axis))
            return false;
        stride = slower;
    }
    side->embed[0] = extent_of(layout, input, 0);
    int64_t distance = batch ? stride_of(batch, input) : stride * side->embed[0];
    side->distance = distance / size;
    return distance > 0 && distance % size == 0;
}

/* Whether the two axes are as good as one. */
static bool continues(const pg_fft_axis *slower, const pg_fft_axis *faster) {
    return slower->in_stride == faster->in_stride * faster->length &&
           slower->out_stride == faster->out_stride * faster->length;
}

bool pg_fft_fit(pg_fft_calls *calls, pg_fft_kind kind, int complex_size, const pg_fft_axis *axes,
                int count) {
    *calls = (pg_fft_calls){.layout = {.kind = kind, .complex_size = complex_size}, .count = 1};
    pg_fft_layout *layout = &calls->layout;
    const pg_fft_axis *transformed = axes;
    /* The other axes have to merge into at most two: one for cuFFT's batch, and one for a loop of
     * calls. Transforming the middle axis of shape (a, n, b) takes `a` calls with batches of b. */
    pg_fft_axis batches[2];
    int levels = 0;
    for (const pg_fft_axis *axis = axes; axis < axes + count; axis++) {
        if (axis->transformed) {
            transformed = axis - layout->rank;
            layout->lengths[layout->rank++] = axis->length;
        } else if (levels && continues(&batches[levels - 1], axis)) {
            int64_t members = batches[levels - 1].length * axis->length;
            batches[levels - 1] = *axis;
            batches[levels - 1].length = members;
        } else if (levels == 2) {
            return false;
        } else {
            batches[levels++] = *axis;
        }
    }
    if (levels == 2) {
        /* Only over the slowest axis, so that no call's output has gaps that hold other data. */
        calls->count = batches[0].length;
        calls->in_step = batches[0].in_stride;
        calls->out_step = batches[0].out_stride;
        if (axes[0].transformed || (calls->in_step | calls->out_step) % complex_size ||
            (calls->count > FEW_CALLS && calls->out_step < LARGE_CALL_BYTES))
            return false;
    }
    const pg_fft_axis *batch = levels ? &batches[levels - 1] : 0;
    layout->batch = batch ? batch->length : 1;
    if (!fit_side(layout, true, transformed, batch) || !fit_side(layout, false, transformed, batch))
        return false;
    int64_t elements = axes[0].length;
    for (int i = 1; i < count; i++)
        elements *= axes[i].length;
    return kind == PG_FFT_C2C || layout->out.stride == 1 || elements < MANY_ELEMENTS;
}

static bool side_is_packed(const pg_fft_layout *layout, bool input) {
    const pg_fft_side *side = input ? &layout->in : &layout->out;
    long long elements = 1;
    for (int axis = 0; axis < layout->rank; axis++) {
        if (side->embed[axis] != extent_of(layout, input, axis))
            return false;
        elements *= side->embed[axis];
    }
    return side->stride == 1 && side->distance == elements;
}

bool pg_fft_is_packed(const pg_fft_layout *layout) {
    return side_is_packed(layout, true) && side_is_packed(layout, false);
}
