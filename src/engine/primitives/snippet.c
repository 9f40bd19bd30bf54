#include "engine/primitives/snippet.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "engine/storing.h"
#include "engine/tuning.h"
#include "runtime/launch.h"
#include "runtime/trace.h"

/* The plain loop has PyCUDA's geometry. Snippets can see it, and may count on its limits. */
enum { PLAIN_BLOCK = 128, PLAIN_BLOCKS_PER_MULTIPROCESSOR = 32 };

enum { WORK_OF_A_TURN = 32 }; /* of a snippet without loops, at a guess */

_Static_assert(PG_MAX_SNIPPET_PARAMETERS + 2 <= PG_MAX_VALUES, "ours and the user's make a list");
_Static_assert(sizeof(pg_snippet_loop) + PG_MAX_SNIPPET_BYTES <= PG_MAX_ARGUMENT_BYTES,
               "the user's parameters leave room for ours");

static int64_t blocks_for(int64_t count, int64_t per_block, int64_t most) {
    int64_t blocks = count > 0 ? pg_divide_up(count, per_block) : 1;
    return blocks < most ? blocks : most;
}

pg_grid pg_snippet_plain_grid(const pg_device *device, int64_t count) {
    int64_t most = PLAIN_BLOCKS_PER_MULTIPROCESSOR * device->multiprocessors;
    return (pg_grid){
        {(unsigned)blocks_for(count, PLAIN_BLOCK, most), 1, 1}, {PLAIN_BLOCK, 1, 1}, 0};
}

unsigned pg_snippet_duration(bool is_plain, int64_t count) {
    return is_plain ? pg_duration_of((double)count * WORK_OF_A_TURN) : PG_LONG_DURATION;
}

static pg_grid choose_grid(const pg_device *device, const pg_snippet *snippet,
                           const pg_snippet_call *call) {
    if (!snippet->reduces && !(call->variant & PG_SNIPPET_LANES))
        return pg_snippet_plain_grid(device, call->count);
    int64_t per_step = PG_BLOCK_THREADS * (call->ranged ? 1 : snippet->lanes);
    int64_t blocks = snippet->reduces
                         ? blocks_for(call->count, per_step * PG_STEPS_PER_THREAD, PG_BUSY_BLOCKS)
                         : blocks_for(call->count, per_step, INT32_MAX);
    return (pg_grid){{(unsigned)blocks, 1, 1}, {PG_BLOCK_THREADS, 1, 1}, 0};
}

unsigned pg_snippet_usual_variant(const pg_context *context, const pg_snippet *snippet,
                                  int64_t count) {
    if (context->debug)
        return PG_SNIPPET_CHECKED;
    bool pays = snippet->reduces || count > PG_SMALL_KERNEL_ELEMENTS;
    return snippet->lanes > 1 && pays ? PG_SNIPPET_LANES : 0;
}

static int check_length(const pg_snippet *snippet, const pg_snippet_parameter *parameter,
                        const pg_snippet_call *call, int64_t size) {
    if (!parameter->unconditional || !call->count)
        return 0;
    int64_t last = (int64_t)((uint64_t)call->start + (uint64_t)(call->count - 1) * call->step);
    bool starts_inside = call->start >= 0 && call->start < size;
    if (starts_inside && last >= 0 && last < size)
        return 0;
    if (call->ranged)
        return pg_fail(PG_VALUE_ERROR,
                       "%s: the range reaches %s[%" PRId64 "], but '%s' has %" PRId64 " elements",
                       snippet->name, parameter->name, starts_inside ? last : call->start,
                       parameter->name, size);
    return pg_fail(PG_VALUE_ERROR,
                   "%s: '%s' has %" PRId64 " elements, too few for %s[i]: i counts the %" PRId64
                   " elements of the first array, '%s'",
                   snippet->name, parameter->name, size, parameter->name, call->count,
                   snippet->parameters[snippet->first_array].name);
}

/* Decides the order in which the snippet sees an array, and whether that takes a temporary. */
static void choose_layout(const pg_snippet_parameter *parameter, pg_snippet_argument *arguments,
                          int number) {
    pg_snippet_argument *own = &arguments[number];
    const pg_view *view = own->view;
    own->order =
        view->rank > 1 && !pg_view_is_contiguous(view, 'C') && pg_view_is_contiguous(view, 'F')
            ? 'F'
            : 'C';
    for (int k = 0; view->rank > 1 && k < number; k++)
        if (arguments[k].view && pg_same_shape(arguments[k].view, view)) {
            own->order = arguments[k].order;
            break;
        }
    /* The C type's alignment is unknown, but divides its size: for 24 bytes it is at most 8. */
    int alignment = parameter->itemsize & -parameter->itemsize;
    own->staged =
        !pg_snippet_takes_bits(parameter->dtype, view->dtype) ||
        !pg_view_is_contiguous(view, own->order) ||
        !pg_view_is_aligned(view, alignment < PG_WORD_BYTES ? alignment : PG_WORD_BYTES) ||
        (!parameter->may_write && !parameter->shows_address && pg_is_part_of_unstorable(view));
    own->copied_back = parameter->is_output;
    own->twin = number;
}

static bool same_elements(const pg_snippet_argument *a, const pg_snippet_argument *b) {
    if (!a->staged && !b->staged)
        return pg_view_address(a->view) == pg_view_address(b->view) &&
               pg_view_bytes(a->view) == pg_view_bytes(b->view);
    return a->staged == b->staged && pg_same_shape(a->view, b->view) &&
           pg_views_coincide(a->view, b->view);
}

/* As in NumPy, an input that another i could overwrite is read as it was before the call: in
 * `y[i] = x[i - 1]` with one array for both, x is staged. In `y[i] = 2 * x[i]` they are twins. */
static int settle_overlap(const pg_snippet *snippet, pg_snippet_call *call, int first, int second) {
    pg_snippet_argument *a = &call->arguments[first], *b = &call->arguments[second];
    const pg_snippet_parameter *p = &snippet->parameters[first], *q = &snippet->parameters[second];
    if (!(p->is_output || q->is_output) || !pg_views_may_overlap(a->view, b->view))
        return 0;
    bool may_share = (p->only_at_i && q->only_at_i) || p->is_output == q->is_output;
    if (may_share && same_elements(a, b) && p->itemsize == q->itemsize) {
        b->twin = b->twin == second ? a->twin : b->twin;
        if (!snippet->stores_last || !p->by_lane || !q->by_lane)
            call->variant &= ~PG_SNIPPET_LANES;
    } else if (p->is_output != q->is_output) {
        (p->is_output ? b : a)->staged = true;
    } else if (p->is_output && (a->staged || b->staged)) {
        return pg_fail(PG_VALUE_ERROR,
                       "%s: '%s' and '%s' overlap in different layouts, and both may be written; "
                       "declare the input const, or pass a copy() of it",
                       snippet->name, p->name, q->name);
    } else {
        call->variant &= ~PG_SNIPPET_LANES;
    }
    return 0;
}

int pg_snippet_plan(const pg_context *context, const pg_snippet *snippet, pg_snippet_call *call) {
    pg_snippet_argument *arguments = call->arguments;
    call->variant = pg_snippet_usual_variant(context, snippet, call->count);
    if (call->ranged)
        call->variant = (call->variant & ~PG_SNIPPET_LANES) | PG_SNIPPET_RANGED;
    for (int k = 0; k < snippet->count; k++) {
        const pg_snippet_parameter *parameter = &snippet->parameters[k];
        const pg_view *view = arguments[k].view;
        if (!view)
            continue;
        int64_t size = pg_view_size(view);
        if (check_length(snippet, parameter, call, size) < 0)
            return -1;
        choose_layout(parameter, arguments, k);
        pg_address word = (pg_address)snippet->lanes * (pg_address)parameter->itemsize;
        if (parameter->by_lane &&
            (size < call->count || (!arguments[k].staged && pg_view_address(view) & (word - 1))))
            call->variant &= ~PG_SNIPPET_LANES;
    }
    for (int k = 0; k < snippet->count; k++)
        for (int other = 0; arguments[k].view && other < k; other++)
            if (arguments[other].view && settle_overlap(snippet, call, other, k) < 0)
                return -1;
    /* Staged twins share one temporary, so that a write through one is seen through the other. */
    for (int k = 0; k < snippet->count; k++)
        if (arguments[k].view && arguments[k].staged == arguments[arguments[k].twin].staged)
            arguments[arguments[k].twin].copied_back |= arguments[k].copied_back;
        else
            arguments[k].twin = k;
    return 0;
}

int pg_snippet_check_bounds(const pg_context *context, int number, const char *kernel,
                            const char *name) {
    const pg_snippet_bounds *found = pg_snippet_bounds_of(context, number);
    if (!found->exceeded)
        return 0;
    return pg_fail(PG_INDEX_ERROR, "%s: %s[%lld] is out of bounds: '%s' has %lld elements%s",
                   kernel, name, found->index, name, found->size,
                   found->exceeded == PG_EXCEEDED_AXIS ? " along that axis" : "");
}

static int raise_bad_index(pg_context *context, const pg_snippet *snippet, pg_stream *stream) {
    int status = pg_wait(context, stream);
    for (int k = 0; status >= 0 && k < snippet->count; k++)
        status = pg_snippet_check_bounds(context, k, snippet->name, snippet->parameters[k].name);
    return status;
}

static int prepare_result(pg_context *context, const pg_snippet_call *call, const pg_grid *grid,
                          pg_snippet_loop *loop) {
    if (grid->grid[0] > 1 && !(loop->workspace = pg_stream_workspace(context, call->stream)))
        return -1;
    loop->result = pg_view_address(call->result);
    if (call->stream == &context->default_stream)
        loop->result_copy = pg_result_copy_for(call->result);
    return 0;
}

/* `staged` has a temporary for each staged argument that is its own twin. */
static const pg_view *view_seen(const pg_snippet_argument *argument, const pg_view *staged) {
    PG_ASSUME(staged || !argument->staged);
    return argument->staged ? &staged[argument->twin] : argument->view;
}

static int pass_gates(pg_context *context, const pg_snippet *snippet, const pg_snippet_call *call,
                      const pg_view *staged) {
    pg_use uses[2 * PG_MAX_SNIPPET_PARAMETERS + 1];
    int count = 0;
    for (int k = 0; k < snippet->count; k++) {
        const pg_snippet_argument *argument = &call->arguments[k];
        if (!argument->view)
            continue;
        uses[count++] = (pg_use){view_seen(argument, staged)->storage,
                                 snippet->parameters[k].may_write ? PG_WRITE : PG_READ};
        /* Once the kernel has run, it is too late to find no room for an output. */
        if (argument->staged && argument->copied_back && argument->view->storage->promise)
            uses[count++] = (pg_use){argument->view->storage, PG_READ};
    }
    if (snippet->reduces)
        uses[count++] = (pg_use){call->result->storage, PG_WRITE};
    return pg_gate_all(uses, count, call->stream) < 0
               ? -1
               : pg_gate_kept_pointers(context, call->stream);
}

static int launch(pg_context *context, const pg_snippet *snippet, pg_snippet_call *call,
                  const pg_view *staged, void *function, const char *source) {
    pg_snippet_loop loop = {.size =
                                (uint64_t)pg_view_size(call->arguments[snippet->first_array].view),
                            .count = (uint64_t)call->count,
                            .start = call->start,
                            .stop = call->stop,
                            .step = call->step};
    pg_address addresses[PG_MAX_SNIPPET_PARAMETERS];
    pg_value values[PG_MAX_VALUES];
    values[0] = PG_VALUE(loop);
    values[1 + snippet->count] = PG_NO_MORE_VALUES;
    size_t traffic = 0;
    bool checked = call->variant & PG_SNIPPET_CHECKED;
    bool is_urgent = !snippet->is_plain || call->is_first || checked ||
                     (snippet->reduces && call->result->storage->escaped);
    if (pass_gates(context, snippet, call, staged) < 0)
        return -1;
    for (int k = 0; k < snippet->count; k++) {
        const pg_snippet_argument *argument = &call->arguments[k];
        const pg_snippet_parameter *parameter = &snippet->parameters[k];
        values[1 + k] = argument->view ? PG_VALUE(addresses[k])
                                       : (pg_value){argument->value, (size_t)parameter->itemsize};
        if (!argument->view)
            continue;
        const pg_view *view = view_seen(argument, staged);
        if (parameter->shows_address)
            pg_note_known_to_kernels(view->storage);
        is_urgent |= parameter->shows_address || view->storage->escaped;
        addresses[k] = pg_view_address(view);
        traffic += parameter->unconditional ? (size_t)(call->count * parameter->itemsize) : 0;
    }
    pg_grid grid = choose_grid(context->device, snippet, call);
    if (snippet->reduces && prepare_result(context, call, &grid, &loop) < 0)
        return -1;

    for (int k = 0; checked && k < snippet->count; k++) {
        const pg_view *view = call->arguments[k].view;
        loop.bounds = (pg_address)pg_snippet_bounds_of(context, 0);
        *pg_snippet_bounds_of(context, k) =
            (pg_snippet_bounds){.size = view ? pg_view_size(view) : 0};
    }
    if (context->trace) {
        pg_trace_describe(context, snippet->name, source);
        context->trace->upcoming.bytes = traffic;
    }
    unsigned duration = pg_snippet_duration(snippet->is_plain, call->count);
    if (pg_launch(context, &(pg_launch_request){NULL, function, grid, values, call->stream,
                                                duration, is_urgent}) < 0)
        return -1;
    call->launched = true;
    if (loop.result_copy)
        pg_note_result_copied(call->result->storage);
    return checked ? raise_bad_index(context, snippet, call->stream) : 0;
}

static bool has_temporary(const pg_snippet_call *call, int number) {
    const pg_snippet_argument *argument = &call->arguments[number];
    return argument->view && argument->staged && argument->twin == number;
}

static int launch_staged(pg_context *context, const pg_snippet *snippet, pg_snippet_call *call,
                         void *function, const char *source) {
    pg_view *staged = calloc((size_t)snippet->count, sizeof *staged);
    if (!staged)
        return pg_fail_host_memory();
    int status = 0;
    for (int k = 0; status == 0 && k < snippet->count; k++) {
        const pg_snippet_argument *argument = &call->arguments[k];
        if (!has_temporary(call, k))
            continue;
        status = pg_view_allocate_like(&staged[k], argument->view, snippet->parameters[k].dtype,
                                       argument->order);
        if (status < 0)
            staged[k].storage = NULL;
        else /* Outputs too: a snippet may leave elements as they are. */
            status = pg_record_copy(argument->view, &staged[k]);
    }
    if (status == 0)
        status = launch(context, snippet, call, staged, function, source);
    for (int k = 0; k < snippet->count; k++) {
        if (status == 0 && has_temporary(call, k) && call->arguments[k].copied_back)
            status = pg_record_copy(&staged[k], call->arguments[k].view);
        pg_storage_release(staged[k].storage);
    }
    free(staged);
    return status;
}

int pg_snippet_launch(pg_context *context, const pg_snippet *snippet, pg_snippet_call *call,
                      void *function, const char *source) {
    if (!call->count && !snippet->reduces)
        return 0;
    for (int k = 0; k < snippet->count; k++)
        if (has_temporary(call, k))
            return launch_staged(context, snippet, call, function, source);
    return launch(context, snippet, call, NULL, function, source);
}
