#include "runtime/trace.h"

#include <stdlib.h>
#include <string.h>

#include "runtime/launch.h"

int pg_trace_start(pg_context *context) {
    if (context->trace)
        return pg_fail(PG_VALUE_ERROR, "this device is being profiled already; end that first");
    if (!(context->trace = calloc(1, sizeof *context->trace)))
        return pg_fail_host_memory();
    context->trace->last = &context->trace->first;
    return 0;
}

static void clear_entry(pg_context *context, pg_trace_entry *entry) {
    free(entry->name);
    free(entry->source);
    if (entry->start)
        PG_CALL(context->device, event_destroy, entry->start);
    if (entry->end)
        PG_CALL(context->device, event_destroy, entry->end);
    *entry = (pg_trace_entry){0};
}

int pg_trace_stop(pg_context *context, pg_trace_entry **entries) {
    struct pg_trace *trace = context->trace;
    *entries = NULL;
    context->trace = NULL;
    if (!trace)
        return 0;
    int status = pg_empty_backlog(context);
    if (status == 0) { /* else it still has their events, which must be left to it */
        *entries = trace->first;
        clear_entry(context, &trace->upcoming);
    }
    free(trace->spare);
    free(trace);
    for (pg_trace_entry *entry = *entries; entry; entry = entry->next)
        if (PG_BLOCKING(context, event_synchronize, entry->end) < 0 ||
            PG_CALL(context->device, event_elapsed, entry->start, entry->end, &entry->milliseconds))
            return -1;
    return status;
}

void pg_trace_free(pg_context *context, pg_trace_entry *entries) {
    for (pg_trace_entry *next; entries; entries = next) {
        next = entries->next;
        clear_entry(context, entries);
        free(entries);
    }
}

void pg_trace_describe(pg_context *context, const char *name, const char *source) {
    if (!context->trace)
        return;
    pg_trace_entry *entry = &context->trace->upcoming;
    free(entry->name);
    free(entry->source);
    entry->name = strdup(name);
    entry->source = source ? strdup(source) : NULL;
}

static int record(pg_context *context, void *event, pg_stream *stream) {
    return stream->native ? PG_CALL(context->device, event_record, event, stream->native)
                          : pg_queue_event(context, event);
}

int pg_trace_begin(pg_context *context, pg_stream *stream) {
    pg_trace_entry *entry = &context->trace->upcoming;
    pg_device *device = context->device;
    /* Made now, since a launch that is said to have failed is repeated. */
    if (!context->trace->spare && !(context->trace->spare = malloc(sizeof *entry)))
        return pg_fail_host_memory();
    if ((!entry->start && PG_CALL(device, event_create, true, &entry->start) < 0) ||
        (!entry->end && PG_CALL(device, event_create, true, &entry->end) < 0))
        return -1;
    return record(context, entry->start, stream);
}

int pg_trace_end(pg_context *context, pg_stream *stream) {
    struct pg_trace *trace = context->trace;
    if (record(context, trace->upcoming.end, stream) < 0)
        return -1;
    pg_trace_entry *entry = trace->spare;
    trace->spare = NULL;
    *entry = trace->upcoming;
    trace->upcoming = (pg_trace_entry){0};
    *trace->last = entry;
    trace->last = &entry->next;
    return 0;
}
