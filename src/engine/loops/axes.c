/* From the shape that the arrays broadcast to, to the fewest axes that a loop can walk. */
#include "engine/loops/loops.h"

static int64_t stride_in_shape(const pg_loop_snippet *snippet, const pg_loop_call *call,
                               int operand, int axis) {
    if (operand >= snippet->count) {
        int counter = operand - snippet->count;
        return snippet->counters_in_use >> counter & 1 ? call->counter_strides[counter][axis] : 0;
    }
    if (!pg_loop_walks(snippet, call, operand))
        return 0;
    const pg_view *view = call->arguments[operand].view;
    if (!snippet->parameters[operand].is_output || view->rank == call->rank)
        return pg_broadcast_stride(view, call->rank, axis);
    uint32_t kept_before = ~call->reduced_axes & ((1u << axis) - 1);
    return call->reduced_axes >> axis & 1 ? 0 : view->strides[__builtin_popcount(kept_before)];
}

int64_t pg_loop_stride(const pg_loop_snippet *snippet, const pg_loop_call *call, int operand,
                       pg_loop_axis axis) {
    return axis.source < 0 ? 0 : axis.scale * stride_in_shape(snippet, call, operand, axis.source);
}

static bool is_visited(const pg_loop_snippet *snippet, const pg_loop_call *call, int axis) {
    return !snippet->reduces || call->reduced_axes >> axis & 1;
}

static void count_elements(const pg_loop_snippet *snippet, pg_loop_call *call) {
    call->visited_count = call->result_count = 1;
    for (int axis = call->rank - 1; axis >= 0; axis--) {
        bool visited = is_visited(snippet, call, axis);
        call->counter_strides[PG_VISITED_COUNTER][axis] = visited ? call->visited_count : 0;
        call->counter_strides[PG_RESULT_COUNTER][axis] = visited ? 0 : call->result_count;
        *(visited ? &call->visited_count : &call->result_count) *= call->shape[axis];
    }
}

/* A reduction follows its inputs alone, so that `out=` cannot change the order of merging. */
static void choose_order(const pg_loop_snippet *snippet, const pg_loop_call *call, int *order) {
    const pg_view *views[PG_MAX_SNIPPET_PARAMETERS];
    int count = 0;
    for (int k = 0; call->rank > 1 && !snippet->keeps_order && k < snippet->count; k++)
        if (pg_loop_walks(snippet, call, k) &&
            !(snippet->reduces && snippet->parameters[k].is_output))
            views[count++] = call->arguments[k].view;
    pg_common_order(views, count, call->rank, order);
}

static bool continues(const pg_loop_snippet *snippet, const pg_loop_call *call, pg_loop_axis inner,
                      int axis) {
    for (int operand = 0; operand < snippet->count + PG_LOOP_COUNTERS; operand++)
        if (stride_in_shape(snippet, call, operand, axis) !=
            inner.extent * stride_in_shape(snippet, call, operand, inner.source))
            return false;
    return true;
}

/* Writes the visited axes or the others, and returns how many there are: at least one. */
static int merge_axes(const pg_loop_snippet *snippet, const pg_loop_call *call, const int *order,
                      bool visited, pg_loop_axis *axes) {
    int count = 0;
    for (int place = call->rank - 1; place >= 0; place--) {
        int axis = order[place];
        int64_t extent = call->shape[axis];
        if (is_visited(snippet, call, axis) != visited || (extent == 1 && !snippet->keeps_axes))
            continue;
        if (count && !snippet->keeps_axes && continues(snippet, call, axes[count - 1], axis))
            axes[count - 1].extent *= extent;
        else
            axes[count++] = (pg_loop_axis){extent, 1, axis};
    }
    if (!count || (visited && !call->visited_count)) {
        axes[0] = (pg_loop_axis){1, 1, -1};
        return 1;
    }
    return count;
}

int pg_loop_arrange_axes(const pg_loop_snippet *snippet, pg_loop_call *call) {
    pg_loop_variant *variant = &call->variant;
    int order[PG_MAX_RANK];
    count_elements(snippet, call);
    choose_order(snippet, call, order);
    variant->visited_rank = (uint8_t)merge_axes(snippet, call, order, true, call->axes);
    variant->result_rank =
        snippet->reduces
            ? (uint8_t)merge_axes(snippet, call, order, false, call->axes + variant->visited_rank)
            : 0;
    for (int place = call->rank - 1; place >= 0; place--)
        if (call->shape[order[place]] > 1)
            return order[place];
    return -1;
}
