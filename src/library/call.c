#include "library/call.h"

#include "device/cuda_driver.h"
#include "library/stand_ins.h"
#include "runtime/pool.h"
#include "runtime/trace.h"

/* With less than this free, a library may find no room for a handle or its kernels. */
enum { MEBIBYTE = 1 << 20, LIBRARY_HEADROOM = 512 * MEBIBYTE };

pg_stand_in_calls pg_stand_ins;

static int attempt(pg_context *context, pg_stream *stream, const pg_library_work *work) {
    if (work->run(context, work->argument) == 0)
        return 0;
    /* The libraries have no code for a kernel that failed earlier, but the driver has. */
    PG_CALL(context->device, stream_synchronize, stream->native);
    size_t free_bytes, total_bytes;
    pg_error_kind kind = pg_last_error_kind(); /* cuFFT may even blame the size */
    if ((kind == PG_DEVICE_ERROR || kind == PG_VALUE_ERROR) &&
        PG_CALL(context->device, memory_info, &free_bytes, &total_bytes) == 0 &&
        free_bytes < LIBRARY_HEADROOM + work->own_bytes)
        pg_fail(PG_MEMORY_ERROR,
                "only %zu MiB are free on %s; delete arrays or work in smaller pieces (%s)",
                free_bytes / MEBIBYTE, context->device->name, pg_last_error_message());
    return -1;
}

int pg_library_call(pg_context *context, pg_stream *stream, pg_library_work work) {
    bool traced = work.name && context->trace;
    if (traced)
        pg_trace_describe(context, work.name, NULL);
    if (pg_cuda_bind(context->device) < 0 || pg_empty_backlog(context) < 0 ||
        (traced && pg_trace_begin(context, stream) < 0))
        return -1;
    void *paused = pg_host.pause();
    int status = attempt(context, stream, &work);
    if (status < 0 && pg_make_room(context) && !(work.started && *work.started))
        status = attempt(context, stream, &work);
    pg_host.resume(paused);
    return status == 0 && traced ? pg_trace_end(context, stream) : status;
}
