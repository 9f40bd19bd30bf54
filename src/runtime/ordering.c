#include "runtime/ordering.h"

#include "runtime/backlog.h"
#include "runtime/batches.h"

static pg_context *context_of(pg_device *device) { return device->owner; }

/* Defines a call, from its name, its parameters and their names. */
#define AFTER_BACKLOG(name, parameters, names)                                                     \
    static int name parameters {                                                                   \
        pg_context *context = context_of(device);                                                  \
        return pg_empty_backlog(context) < 0 ? -1 : context->unordered_backend.name names;         \
    }
AFTER_BACKLOG(copy, (pg_device * device, pg_address to, pg_address from, size_t size, void *stream),
              (device, to, from, size, stream))
AFTER_BACKLOG(fill,
              (pg_device * device, pg_address address, unsigned value, int width, size_t count,
               void *stream),
              (device, address, value, width, count, stream))
AFTER_BACKLOG(launch,
              (pg_device * device, void *function, const pg_grid *grid, void **arguments,
               void *stream),
              (device, function, grid, arguments, stream))
AFTER_BACKLOG(limit, (pg_device * device, int which, bool change, size_t *value),
              (device, which, change, value))
AFTER_BACKLOG(synchronize, (pg_device * device), (device))
AFTER_BACKLOG(follow_all_streams, (pg_device * device), (device))
AFTER_BACKLOG(lead_all_streams, (pg_device * device), (device))
AFTER_BACKLOG(stream_synchronize, (pg_device * device, void *stream), (device, stream))
AFTER_BACKLOG(stream_wait, (pg_device * device, void *stream, void *event), (device, stream, event))
AFTER_BACKLOG(event_record, (pg_device * device, void *event, void *stream),
              (device, event, stream))
#undef AFTER_BACKLOG

/* A question must not block, and work that is stalled is not done. */
static int stream_is_done(pg_device *device, void *stream) {
    int sent = pg_send_backlog(context_of(device));
    return sent <= 0 ? sent : context_of(device)->unordered_backend.stream_is_done(device, stream);
}

/* The caller has waited for the device, so only graphs can still name the module's kernels. */
static void module_unload(pg_device *device, void *module) {
    pg_context *context = context_of(device);
    pg_lock(context);
    pg_drop_batches(context);
    pg_unlock(context);
    context->unordered_backend.module_unload(device, module);
}

void pg_keep_in_order(pg_context *context) {
    pg_backend *own = &context->ordered_backend;
    context->unordered_backend = *own = *context->device->backend;
    own->copy = copy;
    own->fill = fill;
    own->launch = launch;
    own->limit = limit;
    own->synchronize = synchronize;
    own->follow_all_streams = follow_all_streams;
    own->lead_all_streams = lead_all_streams;
    own->stream_synchronize = stream_synchronize;
    own->stream_wait = stream_wait;
    own->event_record = event_record;
    own->stream_is_done = stream_is_done;
    own->module_unload = module_unload;
    context->device->backend = own;
    context->device->owner = context;
}

int pg_order_streams(pg_device *device, void *earlier, void *later) {
    void *event;
    if (PG_CALL(device, event_create, false, &event) < 0)
        return -1;
    bool failed = PG_CALL(device, event_record, event, earlier) < 0 ||
                  PG_CALL(device, stream_wait, later, event) < 0;
    PG_CALL(device, event_destroy, event);
    return failed ? -1 : 0;
}

static _Thread_local struct {
    pg_context *context; /* NULL if there is no guest */
    void *stream;
} guest;

void pg_set_guest(pg_context *context, void *stream) {
    if (guest.context)
        guest.context->guests--;
    guest.context = stream ? context : NULL;
    guest.stream = stream;
    if (guest.context)
        guest.context->guests++;
}

int pg_follow_guest(pg_context *context) {
    return guest.context == context ? pg_order_streams(context->device, guest.stream, NULL) : 0;
}

int pg_lead_guest(pg_context *context) {
    return guest.context == context ? pg_order_streams(context->device, NULL, guest.stream) : 0;
}
