#include "runtime/launch.h"

#include "runtime/pool.h"
#include "runtime/trace.h"

int pg_queue_clear(pg_context *context, pg_address address, size_t size) {
    return pg_send_entry(context, &(pg_entry){.kind = PG_ENTRY_CLEAR}, PG_VALUES(address, size));
}

int pg_queue_copy(pg_context *context, pg_address to, pg_address from, size_t size) {
    return pg_send_entry(context, &(pg_entry){.kind = PG_ENTRY_COPY}, PG_VALUES(to, from, size));
}

int pg_queue_event(pg_context *context, void *event) {
    return pg_send_entry(context, &(pg_entry){.kind = PG_ENTRY_EVENT}, PG_VALUES(event));
}

static int begin_launch(pg_context *context, const pg_grid *grid, pg_stream *stream) {
    context->stats.launches++;
    if (!context->trace)
        return 0;
    context->trace->upcoming.grid = *grid;
    return pg_trace_begin(context, stream);
}

int pg_launch_whole_kernel(pg_context *context, void *function, const pg_grid *grid,
                           void **arguments, pg_stream *stream) {
    if (pg_catch_up(context) < 0 || begin_launch(context, grid, stream) < 0 ||
        PG_NEEDING_ROOM(context, launch, function, grid, arguments, stream->native) < 0)
        return -1;
    return context->trace ? pg_trace_end(context, stream) : 0;
}

int pg_launch(pg_context *context, const pg_launch_request *r) {
    pg_kernel *kernel = r->kernel;
    /* A kernel that may find no room to load should fail now, and not block the backlog. */
    bool is_urgent = r->is_urgent || r->stream->native ||
                     (kernel && !kernel->function && pg_lacks_room_for_kernels(context, 0));
    if (is_urgent && ((kernel && pg_await_kernel(context, kernel) < 0) || pg_catch_up(context) < 0))
        return -1;
    void *function = kernel ? kernel->function : r->function;
    if (r->stream->native) {
        void *arguments[PG_MAX_VALUES];
        for (int i = 0; r->values[i].bytes != &pg_no_more; i++)
            arguments[i] = (void *)r->values[i].bytes;
        return pg_launch_whole_kernel(context, function, &r->grid, arguments, r->stream);
    }
    pg_entry head = {.kernel = function ? NULL : kernel,
                     .function = function,
                     .grid = r->grid,
                     .kind = r->duration < PG_LONG_DURATION ? PG_ENTRY_BRIEF_LAUNCH
                                                            : PG_ENTRY_LONG_LAUNCH};
    if (begin_launch(context, &r->grid, r->stream) < 0 ||
        (is_urgent ? pg_send_entry(context, &head, r->values)
                   : pg_hold_entry(context, &head, r->values, r->duration)) < 0)
        return -1;
    return context->trace ? pg_trace_end(context, r->stream) : 0;
}
