/* Writing a loop's arguments as the structs of kernels/pg/snippets/loops.cuh, and launching it. */
#include "engine/loops/loops.h"

#include "engine/storing.h"
#include "engine/tape/program.h"
#include "runtime/launch.h"
#include "runtime/trace.h"

/* Every member of those structs is a word of 64 bits. Words beyond the room are only counted. */
typedef struct {
    int64_t words[PG_MAX_ARGUMENT_BYTES / sizeof(int64_t)];
    pg_value values[PG_MAX_VALUES];
    size_t used, begun, scalar_bytes;
    int count;
} packet;

static void put(packet *p, int64_t word) {
    if (p->used < sizeof p->words / sizeof word)
        p->words[p->used] = word;
    p->used++;
}

static void end_struct(packet *p) {
    if (p->used * sizeof *p->words <= sizeof p->words)
        p->values[p->count++] =
            (pg_value){p->words + p->begun, (p->used - p->begun) * sizeof *p->words};
    p->begun = p->used;
}

static void put_axes(packet *p, int64_t count, const pg_loop_axis *axes, int rank, bool is_wide) {
    put(p, count);
    for (int axis = 0; axis < rank; axis++) {
        /* Nothing is divided by the slowest extent. */
        pg_divisor divisor = axis < rank - 1 ? pg_divisor_of(axes[axis].extent, is_wide)
                                             : (pg_divisor){{axes[axis].extent}};
        for (size_t i = 0; i < sizeof divisor / sizeof *divisor.counts; i++)
            put(p, divisor.counts[i]);
    }
}

static void put_strides(packet *p, const pg_loop_snippet *snippet, const pg_loop_call *call,
                        int operand) {
    for (int axis = 0; axis < call->variant.visited_rank + call->variant.result_rank; axis++)
        put(p, pg_loop_stride(snippet, call, operand, call->axes[axis]));
}

static void put_raw_layout(packet *p, const pg_loop_snippet *snippet, const pg_loop_call *call,
                           int k) {
    const pg_view *view = call->arguments[k].view;
    put(p, pg_view_size(view));
    for (int axis = 0; axis < (view->rank ? view->rank : 1); axis++)
        put(p, view->rank ? view->shape[axis] : 1);
    for (int axis = 0; axis < (view->rank ? view->rank : 1); axis++)
        put(p, view->rank ? view->strides[axis] : 0);
    if (call->variant.is_checked) {
        pg_snippet_bounds *bounds = pg_snippet_bounds_of(call->context, k);
        bounds->exceeded = 0;
        put(p, snippet->parameters[k].shows_address ? 0 : (int64_t)(pg_address)bounds);
    }
}

/* A reduction's last output, if the kernel is to leave a copy of it for the host; or else NULL. */
static const pg_view *copied_result(const pg_loop_snippet *snippet, const pg_loop_call *call) {
    int last = snippet->count - 1;
    if (!snippet->reduces || !pg_loop_walks(snippet, call, last))
        return NULL;
    const pg_view *result = call->arguments[last].view;
    return call->result_count == 1 && pg_result_copy_for(result) ? result : NULL;
}

static int put_loop(packet *p, const pg_loop_snippet *snippet, const pg_loop_call *call) {
    const pg_loop_variant *variant = &call->variant;
    put_axes(p, call->visited_count, call->axes, variant->visited_rank, variant->is_wide);
    put_strides(p, snippet, call, snippet->count + PG_VISITED_COUNTER);
    if (snippet->reduces) {
        pg_address workspace = 0;
        if (call->grid.grid[1] > 1 &&
            !(workspace = pg_stream_workspace(call->context, &call->context->default_stream)))
            return -1;
        put_axes(p, call->result_count, call->axes + variant->visited_rank, variant->result_rank,
                 variant->is_wide);
        put_strides(p, snippet, call, snippet->count + PG_RESULT_COUNTER);
        put(p, (int64_t)workspace);
        const pg_view *copied = copied_result(snippet, call);
        put(p, copied ? (int64_t)pg_result_copy_for(copied) : 0);
    }
    end_struct(p);
    return 0;
}

static int put_arguments(packet *p, const pg_loop_snippet *snippet, const pg_loop_call *call) {
    for (int k = 0; k < snippet->count; k++) {
        const pg_loop_argument *argument = &call->arguments[k];
        if (!argument->view) {
            size_t size = (size_t)pg_dtypes[snippet->parameters[k].dtype].size;
            p->values[p->count++] = (pg_value){&argument->value, size};
            p->scalar_bytes += 2 * size + sizeof *p->words; /* with any padding on both sides */
            continue;
        }
        put(p, (int64_t)pg_view_address(argument->view));
        if (snippet->parameters[k].is_raw)
            put_raw_layout(p, snippet, call, k);
        else
            put_strides(p, snippet, call, k);
        end_struct(p);
    }
    p->values[p->count] = PG_NO_MORE_VALUES;
    if (p->used * sizeof *p->words + p->scalar_bytes <= PG_MAX_ARGUMENT_BYTES)
        return 0;
    return pg_fail(PG_VALUE_ERROR,
                   "%s: the arguments, with their shapes and strides, take over %d bytes; pass "
                   "fewer, or arrays with fewer axes",
                   snippet->name, PG_MAX_ARGUMENT_BYTES);
}

static int pass_gates(const pg_loop_snippet *snippet, const pg_loop_call *call) {
    pg_use uses[PG_MAX_SNIPPET_PARAMETERS];
    bool may_keep_pointers = !snippet->is_plain;
    for (int k = 0; k < snippet->count; k++) {
        const pg_view *view = call->arguments[k].view;
        may_keep_pointers |= snippet->parameters[k].shows_address;
        uses[k] = (pg_use){view ? view->storage : NULL,
                           view && snippet->parameters[k].may_write ? PG_WRITE : PG_READ};
    }
    pg_stream *stream = &call->context->default_stream;
    if (pg_gate_all(uses, snippet->count, stream) < 0)
        return -1;
    return may_keep_pointers ? pg_gate_kept_pointers(call->context, stream) : 0;
}

static int raise_bad_index(const pg_loop_snippet *snippet, const pg_loop_call *call) {
    int status = pg_wait(call->context, &call->context->default_stream);
    for (int k = 0; status >= 0 && k < snippet->count; k++)
        if (snippet->parameters[k].is_raw)
            status = pg_snippet_check_bounds(call->context, k, snippet->name,
                                             snippet->parameters[k].name);
    return status;
}

int pg_loop_launch(const pg_loop_snippet *snippet, pg_loop_call *call, void *function,
                   const char *source) {
    pg_context *context = call->context;
    packet p;
    p.used = p.begun = p.scalar_bytes = 0;
    p.count = 0;
    if (pass_gates(snippet, call) < 0 || put_loop(&p, snippet, call) < 0 ||
        put_arguments(&p, snippet, call) < 0)
        return -1;
    bool is_urgent = !snippet->is_plain || call->is_first;
    size_t traffic = 0;
    for (int k = 0; k < snippet->count; k++) {
        const pg_view *view = call->arguments[k].view;
        if (!view)
            continue;
        if (snippet->parameters[k].shows_address)
            pg_note_known_to_kernels(view->storage);
        is_urgent |= snippet->parameters[k].shows_address || view->storage->escaped;
        traffic += context->trace && !snippet->parameters[k].is_raw ? pg_view_bytes(view) : 0;
    }
    if (context->trace) {
        pg_trace_describe(context, snippet->name, source);
        context->trace->upcoming.bytes = traffic;
    }
    unsigned duration =
        pg_snippet_duration(snippet->is_plain, call->visited_count * call->result_count);
    if (pg_launch(context, &(pg_launch_request){NULL, function, call->grid, p.values,
                                                &context->default_stream, duration, is_urgent}) < 0)
        return -1;
    call->launched = true;
    const pg_view *copied = copied_result(snippet, call);
    if (copied)
        pg_note_result_copied(copied->storage);
    return call->variant.is_checked ? raise_bad_index(snippet, call) : 0;
}
