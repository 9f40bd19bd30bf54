#include "engine/view.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "engine/tape/promise.h"

bool pg_view_is_contiguous(const pg_view *view, char order) {
    int64_t expected = view->itemsize;
    bool dense = true;
    for (int i = 0; i < view->rank; i++) {
        int axis = order == 'F' ? i : view->rank - 1 - i;
        dense &= view->shape[axis] == 1 || view->strides[axis] == expected;
        expected *= view->shape[axis];
    }
    return dense || expected == 0;
}

bool pg_view_is_dense(const pg_view *view) {
    if (pg_view_is_contiguous(view, 'C'))
        return true;
    int axes[PG_MAX_RANK];
    pg_view ordered;
    pg_common_order(&view, 1, view->rank, axes);
    pg_view_transpose(&ordered, view, axes);
    return pg_view_is_contiguous(&ordered, 'C');
}

bool pg_view_is_aligned(const pg_view *view, int64_t bytes) {
    int64_t bits = (int64_t)pg_view_address(view);
    for (int axis = 0; axis < view->rank; axis++)
        bits |= view->shape[axis] > 1 ? view->strides[axis] : 0;
    return (bits & (bytes - 1)) == 0;
}

bool pg_views_coincide(const pg_view *a, const pg_view *b) {
    if (!pg_may_share_memory(a->storage, b->storage) || pg_view_address(a) != pg_view_address(b) ||
        a->itemsize != b->itemsize)
        return false;
    int rank = a->rank > b->rank ? a->rank : b->rank;
    for (int axis = 0; axis < rank; axis++) {
        int in_a = axis - (rank - a->rank), in_b = axis - (rank - b->rank);
        if ((in_a < 0 ? 1 : a->shape[in_a]) != (in_b < 0 ? 1 : b->shape[in_b]) ||
            pg_broadcast_stride(a, rank, axis) != pg_broadcast_stride(b, rank, axis))
            return false;
    }
    return true;
}

/* Count up from one view's first byte, and down from the other's last. They overlap if the two
 * counts can add up to the distance between those bytes, give or take the bytes within an element.
 * Each count is a sum of multiples of strides, so each stride is a term that may be taken up to
 * `most` times. For x[::2] and x[1::2] of ten bytes, the distance is 9 and the only term is 2, at
 * most 8 times; that never makes 9, so they are apart.
 *
 * Terms are sorted by falling stride. `reach` is the largest sum of a term and those after it. */
typedef struct {
    int64_t stride, most, reach;
} term;

static int add_terms(term *terms, int count, const pg_view *view) {
    for (int axis = 0; axis < view->rank; axis++) {
        int64_t stride = llabs(view->strides[axis]), most = view->shape[axis] - 1;
        if (!stride || !most)
            continue;
        int at = 0;
        while (at < count && terms[at].stride > stride)
            at++;
        if (at == count || terms[at].stride != stride) {
            for (int i = count++; i > at; i--)
                terms[i] = terms[i - 1];
            terms[at] = (term){.stride = stride};
        }
        terms[at].most += most;
    }
    return count;
}

/* Whether the terms have a sum from low to high. Says yes once the budget of tries is spent. */
static bool may_sum_to(const term *terms, int count, int64_t low, int64_t high, int *budget) {
    if (high < 0 || low > (count ? terms->reach : 0))
        return false;
    if (low <= 0)
        return true;
    int64_t rest = count > 1 ? terms[1].reach : 0, times = high / terms->stride;
    for (times = times < terms->most ? times : terms->most;
         times >= 0 && times * terms->stride + rest >= low; times--)
        if (--*budget < 0 || may_sum_to(terms + 1, count - 1, low - times * terms->stride,
                                        high - times * terms->stride, budget))
            return true;
    return false;
}

bool pg_views_may_overlap(const pg_view *a, const pg_view *b) {
    if (!pg_may_share_memory(a->storage, b->storage) || !pg_view_size(a) || !pg_view_size(b))
        return false;
    int64_t a_low, a_high, b_low, b_high;
    pg_view_bounds(a, &a_low, &a_high);
    pg_view_bounds(b, &b_low, &b_high);
    int64_t distance = (int64_t)(pg_view_address(b) - pg_view_address(a)) + b_high - 1 - a_low;
    if (distance < 0 || distance >= a_high - a_low + b_high - b_low - 1) /* one ends first */
        return false;
    term terms[2 * PG_MAX_RANK];
    int count = add_terms(terms, add_terms(terms, 0, a), b);
    int64_t reach = 0, divisor = 0; /* of all strides, and so of every sum */
    for (int i = count - 1; i >= 0; i--) {
        terms[i].reach = reach += terms[i].stride * terms[i].most;
        divisor = pg_greatest_common_divisor(divisor, terms[i].stride);
    }
    int64_t slack = a->itemsize + b->itemsize - 2;
    if (divisor && distance % divisor > slack)
        return false;
    int budget = 64;
    return may_sum_to(terms, count, distance - slack, distance, &budget);
}

void pg_fixed_order(int rank, char order, int *axes) {
    for (int i = 0; i < rank; i++)
        axes[i] = order == 'F' ? rank - 1 - i : i;
}

/* 1 if the views want `axis` faster than `other`, -1 if any does not, 0 if none cares. */
static int preference(const pg_view *const *views, int count, int rank, int axis, int other) {
    int verdict = 0;
    for (int i = 0; i < count; i++) {
        int64_t own = llabs(pg_broadcast_stride(views[i], rank, axis));
        int64_t others = llabs(pg_broadcast_stride(views[i], rank, other));
        if (own && others) {
            if (own >= others)
                return -1;
            verdict = 1;
        }
    }
    return verdict;
}

/* An insertion sort from C order, in which an axis may pass others that no view cares about. */
void pg_common_order(const pg_view *const *views, int count, int rank, int *axes) {
    pg_fixed_order(rank, 'C', axes);
    for (int i = rank - 2; i >= 0; i--) {
        int axis = axes[i], place = i;
        for (int j = i + 1; j < rank; j++) {
            int verdict = preference(views, count, rank, axis, axes[j]);
            if (verdict < 0)
                break;
            place = verdict ? j : place;
        }
        for (int j = i; j < place; j++)
            axes[j] = axes[j + 1];
        axes[place] = axis;
    }
}

void pg_view_set_strides(pg_view *view, const int *axes) {
    int64_t stride = view->itemsize;
    for (int i = view->rank - 1; i >= 0; i--) {
        int axis = axes ? axes[i] : i;
        view->strides[axis] = stride;
        stride *= view->shape[axis] ? view->shape[axis] : 1;
    }
}

int pg_view_check_size(const pg_view *view) {
    int64_t bytes = view->itemsize;
    for (int axis = 0; axis < view->rank; axis++) {
        if (view->shape[axis] < 0)
            return pg_fail(PG_VALUE_ERROR, "negative dimensions are not allowed: the shape is %s",
                           pg_format_shape(view->rank, view->shape).text);
        if (view->shape[axis] && __builtin_mul_overflow(bytes, view->shape[axis], &bytes))
            return pg_fail(PG_VALUE_ERROR, "an array of shape %s is too big: over 2**63 bytes",
                           pg_format_shape(view->rank, view->shape).text);
    }
    return 0;
}

/* Returns 0, or -1 if the shape is not just empty, but impossible. */
PG_RARE static int lay_out_empty(pg_view *view, const int *axes) {
    if (pg_view_check_size(view) < 0)
        return -1;
    pg_view_set_strides(view, axes);
    return 0;
}

/* Makes the view dense and returns its bytes, or -1. One pass does for any shape with elements. */
static inline int64_t lay_out(pg_view *view, const int *axes) {
    view->storage = NULL;
    view->offset = 0;
    int64_t bytes = view->itemsize;
    for (int i = view->rank; i-- > 0;) {
        int axis = axes ? axes[i] : i;
        view->strides[axis] = bytes;
        if (view->shape[axis] <= 0 || __builtin_mul_overflow(bytes, view->shape[axis], &bytes))
            return lay_out_empty(view, axes);
    }
    return bytes;
}

int pg_view_allocate(pg_view *view, pg_context *context, const int *axes) {
    int64_t bytes = lay_out(view, axes);
    if (bytes < 0)
        return -1;
    size_t size = (size_t)bytes;
    bool may_stay_unstored = size > pg_settings.large_bytes && pg_settings.fusion &&
                             !context->debug && view->dtype != PG_OPAQUE;
    view->storage =
        may_stay_unstored ? pg_promise_new(context, view) : pg_storage_new(context, size);
    return view->storage ? 0 : -1;
}

int pg_view_promise(pg_view *view, pg_context *context, const int *axes) {
    return lay_out(view, axes) >= 0 && (view->storage = pg_promise_new(context, view)) ? 0 : -1;
}

int pg_view_allocate_like(pg_view *view, const pg_view *like, pg_dtype dtype, char order) {
    int axes[PG_MAX_RANK];
    if (order == 'K')
        pg_common_order(&like, 1, like->rank, axes);
    else
        pg_fixed_order(like->rank, order, axes);
    pg_view_copy(view, like);
    if (dtype != PG_OPAQUE)
        pg_view_set_dtype(view, dtype);
    if (pg_view_allocate(view, like->storage->context, axes) < 0)
        return -1;
    /* A staged copy that finds no room is, to the user, the value that it copies. */
    if (view->storage->promise && like->storage->promise)
        pg_note_origin(view->storage, like->storage->promise->origin);
    return 0;
}

void pg_view_transpose(pg_view *to, const pg_view *from, const int *axes) {
    pg_view_copy(to, from);
    for (int i = 0; i < from->rank; i++) {
        to->shape[i] = from->shape[axes[i]];
        to->strides[i] = from->strides[axes[i]];
    }
}

bool pg_view_reshape(pg_view *to, const pg_view *from) {
    to->storage = from->storage;
    to->offset = from->offset;
    to->dtype = from->dtype;
    to->itemsize = from->itemsize;
    if (pg_view_is_contiguous(from, 'C')) {
        pg_view_set_strides(to, NULL);
        return true;
    }
    /* From the fastest axis up, cut new axes from a run of evenly spaced elements, and lengthen
     * the run by old axes for as long as they continue it. For (2, 6) into (4, 3), the 3 is cut
     * from the 6; the 4 needs the remaining 2 and the old first axis, which must so follow without
     * a gap. */
    int old = from->rank;
    int64_t run = 1, stride = from->itemsize;
    for (int axis = to->rank - 1; axis >= 0; axis--) {
        while (run % to->shape[axis]) {
            if (from->shape[--old] == 1)
                continue;
            if (run == 1)
                stride = from->strides[old];
            else if (from->strides[old] != stride * run)
                return false;
            run *= from->shape[old];
        }
        to->strides[axis] = stride;
        stride *= to->shape[axis];
        run /= to->shape[axis];
    }
    return true;
}

bool pg_broadcast_shape(int *rank, int64_t *shape, const pg_view *view) {
    int added = view->rank - *rank;
    if (added > 0) {
        for (int axis = view->rank - 1; axis >= 0; axis--)
            shape[axis] = axis < added ? 1 : shape[axis - added];
        *rank = view->rank;
    }
    int64_t *tail = shape + (*rank - view->rank);
    for (int axis = 0; axis < view->rank; axis++)
        if (tail[axis] == 1)
            tail[axis] = view->shape[axis];
        else if (view->shape[axis] != 1 && view->shape[axis] != tail[axis])
            return false;
    return true;
}

pg_shape_text pg_format_shape(int rank, const int64_t *shape) {
    pg_shape_text result = {"("};
    size_t used = 1;
    for (int axis = 0; axis < rank; axis++)
        used += (size_t)snprintf(result.text + used, sizeof result.text - used, "%s%" PRId64,
                                 axis ? ", " : "", shape[axis]);
    snprintf(result.text + used, sizeof result.text - used, rank == 1 ? ",)" : ")");
    return result;
}
