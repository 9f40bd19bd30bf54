#include "runtime/context.h"

#include <stdlib.h>
#include <string.h>

#include "runtime/launch.h"
#include "runtime/ordering.h"
#include "runtime/pool.h"

static pg_context *opened[PG_MAX_DEVICES];
static int opened_count;

/* Recursive for the sake of a fork, which holds it while Python may free arrays. */
static void init_lock(pg_context *context) {
    context->lock = (pthread_mutex_t)PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;
}

/* A child has none of the parent's other threads, and must not wait for them. */
static void forget_threads(void) {
    for (int i = 0; i < opened_count; i++) {
        init_lock(opened[i]);
        opened[i]->copiers = NULL;
    }
}

pg_context *pg_cpu_context(void) {
    for (int i = 0; i < opened_count; i++)
        if (!opened[i]->device->is_cuda)
            return opened[i];
    return NULL;
}

static bool is_set(const char *variable) {
    const char *value = getenv(variable);
    return value && strcmp(value, "1") == 0;
}

pg_context *pg_context_open(int ordinal) {
    pg_context *context = calloc(1, sizeof *context);
    pg_device *device = calloc(1, sizeof *device);
    if (!context || !device) {
        pg_fail_host_memory();
        goto fail;
    }
    context->device = device;
    context->debug = is_set("PYGPU_DEBUG");
    bool exact = context->debug || is_set("PYGPU_EXACT");
    if ((ordinal < 0 ? pg_cpu_open(device) : pg_cuda_open(device, ordinal)) < 0 ||
        !(context->pool = pg_pool_new(exact)) || !(context->kernels = pg_kernel_cache_new()) ||
        !(context->backlog = pg_backlog_new()) ||
        PG_CALL(device, allocate_pinned, sizeof(pg_mapped), (void **)&context->mapped) < 0)
        goto fail;
    memset(context->mapped, 0, sizeof(pg_mapped));
    init_lock(context);
    pg_keep_in_order(context);
    if (!opened_count)
        pthread_atfork(NULL, NULL, forget_threads);
    if (opened_count < PG_MAX_DEVICES)
        opened[opened_count++] = context;
    return context;
fail:
    if (context) {
        free(context->pool);
        free(context->kernels);
        free(context->backlog);
    }
    free(context);
    free(device);
    return NULL;
}

int pg_wait(pg_context *context, pg_stream *stream) {
    pg_device *device = context->device;
    void *paused = pg_host.pause();
    int status = stream ? PG_CALL(device, stream_synchronize, stream->native)
                        : device->backend->synchronize(device);
    pg_host.resume(paused);
    return status < 0 ? -1 : pg_check_faults(context);
}

int pg_drain(pg_device *device) {
    void *paused = pg_host.pause();
    int status = device->backend->synchronize(device);
    pg_host.resume(paused);
    return status;
}

int pg_stream_open(pg_context *context, pg_stream *stream) {
    *stream = (pg_stream){0};
    return PG_CALL(context->device, stream_create, &stream->native);
}

void pg_stream_close(pg_context *context, pg_stream *stream) {
    void *paused = pg_host.pause();
    if (stream->workspace)
        PG_CALL(context->device, release, stream->workspace);
    PG_CALL(context->device, stream_destroy, stream->native);
    pg_host.resume(paused);
}

pg_address pg_stream_workspace(pg_context *context, pg_stream *stream) {
    if (stream->workspace)
        return stream->workspace;
    pg_address address;
    if (pg_allocate_unpooled(context, PG_COUNTER_BYTES + PG_PARTIAL_BYTES, &address) < 0)
        return 0;
    if ((stream->native
             ? PG_CALL(context->device, fill, address, 0, 1, PG_COUNTER_BYTES, stream->native)
             : pg_queue_clear(context, address, PG_COUNTER_BYTES)) < 0) {
        PG_CALL(context->device, release, address);
        return 0;
    }
    return stream->workspace = address;
}
