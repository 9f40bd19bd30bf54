/* Planning a Fourier transform that runs on the tape. fft.h has the terms. */
#include <math.h>
#include <string.h>

#include "engine/fft/planner.h"

enum {
    MIN_LENGTH_ON_TAPE = 16, /* shorter transforms are not worth a compile */
    /* A double turn is three launches, and its first stores only neighbouring columns together. */
    MIN_SIZE_FOR_DOUBLE_TURN = 1 << 20,
    MIN_BYTES_ABREAST = 128,
    MAX_LENGTH_IN_DOUBLE_TURN = 512,
};

/* The length of the first turn if this axis takes a double one, and otherwise 0. */
static int64_t first_of_two_lengths(const pg_fft_planner *p, const pg_view *wanted,
                                    const int *order, int axis) {
    const pg_context *context = p->plan->input.storage->context;
    pg_dtype dtype = p->fft->dtype;
    int64_t length = wanted->shape[axis], abreast = pg_dtypes[dtype].size;
    for (int i = wanted->rank - 1; order[i] != axis; i--)
        abreast *= wanted->shape[order[i]];
    if (abreast < MIN_BYTES_ABREAST || pg_view_size(wanted) < MIN_SIZE_FOR_DOUBLE_TURN ||
        (p->kind != PG_FFT_C2C && axis == p->fft->halved) || wanted->rank == PG_MAX_RANK ||
        pg_transform_fills_sectors(context, length, dtype))
        return 0;
    int64_t first = (int64_t)sqrt((double)length);
    while (length % first)
        first--;
    bool suits = length / first <= MAX_LENGTH_IN_DOUBLE_TURN &&
                 pg_transform_fills_sectors(context, first, dtype) &&
                 pg_transform_fills_sectors(context, length / first, dtype);
    return suits ? first : 0;
}

/* Lists the remaining axes in the order of their turns, and returns how many there are. A forward
 * transform takes the fastest first and an inverse one takes it last, so that each ends on the axis
 * where the other begins. The halved axis counts as the fastest. */
static int list_turns(const pg_fft_planner *p, const int *order, int *turns) {
    int count = 0, halved = p->kind == PG_FFT_C2C ? -1 : p->plan->halved;
    if (halved >= 0)
        turns[count++] = halved;
    for (int i = p->data->rank - 1; i >= 0; i--)
        if (p->remaining >> order[i] & 1 && order[i] != halved)
            turns[count++] = order[i];
    for (int i = 0; p->plan->inverse && i < count / 2; i++) {
        int first = turns[i];
        turns[i] = turns[count - 1 - i];
        turns[count - 1 - i] = first;
    }
    return count;
}

bool pg_fft_suits_tape(const pg_fft_planner *p, const pg_view *wanted) {
    const pg_fft *fft = p->fft;
    const pg_view *data = p->data;
    if (fft->stream->native || !pg_view_size(data))
        return false;
    int order[PG_MAX_RANK];
    int64_t longest = 0, adjacent = 1;
    pg_common_order(&data, 1, data->rank, order);
    for (int i = data->rank - 1; i >= 0; adjacent *= wanted->shape[order[i--]]) {
        int axis = order[i];
        if (!(p->remaining >> axis & 1))
            continue;
        if (!pg_can_transform(data->storage->context, fft->lengths[axis], fft->dtype,
                              p->kind != PG_FFT_C2C && axis == fft->halved, adjacent == 1) &&
            !first_of_two_lengths(p, wanted, order, axis))
            return false;
        longest = fft->lengths[axis] > longest ? fft->lengths[axis] : longest;
    }
    /* An odd real line takes us a whole complex transform, which only other axes make up for. */
    bool is_odd_alone = p->kind == PG_FFT_R2C && p->remaining == 1u << fft->halved && longest % 2;
    return longest >= MIN_LENGTH_ON_TAPE && !is_odd_alone;
}

/* Where the lines of a turn go, if they have this dtype and shape. */
static pg_view *array_for_turn(const pg_fft_planner *p, pg_dtype dtype, const int64_t *shape,
                               bool is_last) {
    const pg_view *data = p->data;
    bool has_shape = pg_same_extents(data->shape, shape, data->rank);
    if (is_last && p->out)
        return p->out;
    /* A large result of its own is a promise, which the next transform can consume unstored. */
    bool wants_promise = is_last && data != &p->plan->input && pg_settings.fusion &&
                         pg_view_bytes(data) > pg_settings.large_bytes;
    if (p->owned && has_shape && data->dtype == dtype && !wants_promise)
        return p->data;
    return pg_fft_array_for(p, pg_fft_array_like_data(p, dtype, shape));
}

/* Each axis is padded just before its turn, so no line of zeros is ever transformed. */
void pg_fft_add_turns(pg_fft_planner *p, const pg_view *wanted, pg_dtype result) {
    const pg_fft *fft = p->fft;
    const pg_view *input = p->data;
    int order[PG_MAX_RANK], turns[PG_MAX_RANK];
    int64_t shape[PG_MAX_RANK];
    pg_common_order(&input, 1, input->rank, order);
    memcpy(shape, input->shape, (size_t)input->rank * sizeof *shape);
    for (int count = list_turns(p, order, turns), i = 0; i < count; i++) {
        int axis = turns[i];
        bool is_last = i + 1 == count, is_real = p->kind != PG_FFT_C2C && axis == fft->halved;
        if (shape[axis] < wanted->shape[axis]) {
            shape[axis] = wanted->shape[axis];
            pg_fft_add_step(p, PG_FFT_PAD, p->data,
                            pg_fft_array_like_data(p, p->data->dtype, shape), 1);
            p->owned = false; /* it is never stored, unless something is written over it */
        }
        if (is_real)
            shape[axis] = p->plan->inverse ? fft->lengths[axis] : pg_fft_half_length(shape[axis]);
        pg_view *to = array_for_turn(p, is_last ? result : fft->dtype, shape, is_last);
        int64_t first_length = first_of_two_lengths(p, wanted, order, axis);
        pg_fft_step *step = pg_fft_add_step(p, first_length ? PG_FFT_DOUBLE_TURN : PG_FFT_TURN,
                                            p->data, to, is_last ? p->scale : 1);
        step->first_length = first_length;
        step->axis = axis;
        step->transform = p->plan->inverse ? is_real ? PG_TRANSFORM_TO_REAL : PG_TRANSFORM_INVERSE
                          : is_real        ? PG_TRANSFORM_FROM_REAL
                                           : PG_TRANSFORM_FORWARD;
    }
}
