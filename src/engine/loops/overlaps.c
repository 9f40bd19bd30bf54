/* What a loop does about arrays that share memory. */
#include "engine/loops/loops.h"

#include "engine/storing.h"

/* Whether each turn of a map meets the same element in both, and no other turn does. */
static bool are_twins(const pg_loop_snippet *snippet, const pg_loop_call *call, int a, int b) {
    const pg_loop_parameter *p = &snippet->parameters[a], *q = &snippet->parameters[b];
    const pg_view *first = call->arguments[a].view, *second = call->arguments[b].view;
    return !snippet->reduces && (!p->is_raw || p->only_at_i) && (!q->is_raw || q->only_at_i) &&
           pg_same_shape(first, second) && pg_views_coincide(first, second) &&
           pg_view_size(first) == pg_shape_size(call->shape, call->rank);
}

static bool overlaps_output(const pg_loop_snippet *snippet, const pg_loop_call *call, int k,
                            int output) {
    const pg_view *view = call->arguments[k].view, *other = call->arguments[output].view;
    return view && output != k && snippet->parameters[output].is_output &&
           pg_may_share_memory(view->storage, other->storage) && pg_views_may_overlap(view, other);
}

bool pg_loop_needs_copy(const pg_loop_snippet *snippet, const pg_loop_call *call, int k) {
    const pg_loop_parameter *parameter = &snippet->parameters[k];
    const pg_view *view = call->arguments[k].view;
    if (!pg_view_is_aligned(view, view->itemsize))
        return true;
    if (parameter->is_output)
        return false;
    if (!parameter->shows_address && pg_is_part_of_unstorable(view))
        return true;
    /* A snippet that indexes both arrays may mean to read what it has written. */
    for (int output = 0; output < snippet->count; output++)
        if (overlaps_output(snippet, call, k, output) &&
            !(parameter->is_raw && snippet->parameters[output].is_raw) &&
            !are_twins(snippet, call, k, output))
            return true;
    return false;
}

static bool repeats_elements(const pg_view *view) {
    for (int axis = 0; axis < view->rank; axis++)
        if (!view->strides[axis] && view->shape[axis] > 1)
            return true;
    return false;
}

bool pg_loop_has_aliases(const pg_loop_snippet *snippet, const pg_loop_call *call) {
    for (int output = 0; output < snippet->count; output++) {
        if (!snippet->parameters[output].is_output)
            continue;
        if (repeats_elements(call->arguments[output].view))
            return true;
        for (int k = 0; k < snippet->count; k++)
            if (overlaps_output(snippet, call, k, output) &&
                (!snippet->stores_last || snippet->parameters[k].is_output))
                return true;
    }
    return false;
}
