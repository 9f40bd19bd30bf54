#include "library/cufft.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "library/call.h"
#include "library/stand_ins.h"
#include "runtime/pool.h"

#ifdef PG_VENDOR_HEADERS
#include <cufftXt.h>
#else
typedef int cufftResult, cufftHandle, cudaDataType;
typedef struct CUstream_st *cudaStream_t;
enum {
#define PG_CONSTANT(name, value) name = (value),
#include "library/cufft_constants.def"
#undef PG_CONSTANT
};
#endif

enum { MAX_PLANS = 64 };

typedef struct {
#define PG_FUNCTION(name, parameters) cufftResult(*name) parameters;
#include "library/cufft_functions.def"
#undef PG_FUNCTION
} cufft_functions;

typedef struct plan {
    struct plan *next;
    pg_fft_layout layout;
    cufftHandle handle;
    size_t work_bytes;
} plan;

static cufft_functions cufft;
/* By the device's ordinal, most recently used first. Each list is guarded by its context's lock. */
static plan *plans[PG_MAX_DEVICES];

int pg_cufft_load(pg_context *context) {
    static const pg_symbol symbols[] = {
#define PG_FUNCTION(name, parameters) {#name, offsetof(cufft_functions, name)},
#include "library/cufft_functions.def"
#undef PG_FUNCTION
    };
    static bool loaded;
    if (loaded || !context->device->is_cuda)
        return 0;
    if (PG_UNLOCKED(context, pg_load_symbols("cufft", symbols, PG_COUNT(symbols), &cufft)) < 0)
        return -1;
    loaded = true;
    return 0;
}

typedef struct {
    char text[128];
} description;

static description describe(const pg_fft_layout *layout) {
    static const char *const kinds[] = {"complex", "real-to-complex", "complex-to-real"};
    description result;
    size_t used = (size_t)snprintf(result.text, sizeof result.text, "cuFFT %s %lld x (",
                                   kinds[layout->kind], layout->batch);
    for (int axis = 0; axis < layout->rank; axis++)
        used += (size_t)snprintf(result.text + used, sizeof result.text - used, "%lld%s",
                                 layout->lengths[axis], axis + 1 < layout->rank ? ", " : ")");
    return result;
}

static int fail(cufftResult result, const pg_fft_layout *layout) {
    pg_error_kind kind = PG_DEVICE_ERROR;
    const char *cause = "check that the cuFFT and nvJitLink versions suit the driver";
    switch (result) {
    case CUFFT_ALLOC_FAILED:
        kind = PG_MEMORY_ERROR;
        cause = "the device is out of memory; delete arrays or work in smaller pieces";
        break;
    case CUFFT_INVALID_VALUE: cause = "cuFFT refused the address or layout of the data"; break;
    case CUFFT_INVALID_SIZE:
    case CUFFT_NOT_SUPPORTED:
        kind = PG_VALUE_ERROR;
        cause = "cuFFT does not support this size; pad to next_fast_len or use smaller batches";
        break;
    default: break;
    }
    return pg_fail(kind, "%s failed with status %d: %s", describe(layout).text, (int)result, cause);
}

/* Destroys all but the first `keep` plans. */
static void trim(pg_context *context, int keep) {
    pg_device *device = context->device;
    plan **link = &plans[device->ordinal];
    while (*link && keep--)
        link = &(*link)->next;
    if (!*link)
        return;
    void *paused = pg_host.pause();
    pg_drain(device); /* running kernels may still read a plan's tables */
    while (*link) {
        plan *old = *link;
        *link = old->next;
        cufft.cufftDestroy(old->handle);
        free(old);
    }
    pg_host.resume(paused);
}

static void drop_plans(pg_context *context) { trim(context, 0); }

static void put_first(pg_context *context, plan *used) {
    used->next = plans[context->device->ordinal];
    plans[context->device->ordinal] = used;
}

static cufftResult configure(plan *made) {
    pg_fft_layout layout = made->layout; /* cuFFT wants pointers that are not const */
    bool single = layout.complex_size == 8, packed = pg_fft_is_packed(&layout);
    cudaDataType real = single ? CUDA_R_32F : CUDA_R_64F, both = single ? CUDA_C_32F : CUDA_C_64F;
    cufftResult result = cufft.cufftCreate(&made->handle);
    if (result == CUFFT_SUCCESS) {
        result = cufft.cufftSetAutoAllocation(made->handle, 0);
        if (result == CUFFT_SUCCESS)
            result = cufft.cufftXtMakePlanMany(
                made->handle, (int)layout.rank, layout.lengths, packed ? NULL : layout.in.embed,
                layout.in.stride, layout.in.distance, layout.kind == PG_FFT_R2C ? real : both,
                packed ? NULL : layout.out.embed, layout.out.stride, layout.out.distance,
                layout.kind == PG_FFT_C2R ? real : both, layout.batch, &made->work_bytes, both);
        if (result != CUFFT_SUCCESS)
            cufft.cufftDestroy(made->handle);
    }
    return result;
}

/* Puts a new plan first in the cache. */
static int add_plan(pg_context *context, const void *layout) {
    context->drop_plans = drop_plans;
    trim(context, MAX_PLANS - 1);
    plan *made = malloc(sizeof *made);
    if (!made)
        return pg_fail_host_memory();
    *made = (plan){.layout = *(const pg_fft_layout *)layout};
    cufftResult result = configure(made);
    if (result != CUFFT_SUCCESS) {
        free(made);
        return fail(result, layout);
    }
    put_first(context, made);
    return 0;
}

/* An upper bound on the memory of a plan. A length with a large prime factor gets two tables, each
 * up to four times as long. */
static size_t table_bytes(const pg_fft_layout *layout) {
    size_t elements = 0;
    for (int axis = 0; axis < layout->rank; axis++)
        elements += (size_t)layout->lengths[axis];
    return 8 * elements * (size_t)layout->complex_size;
}

/* The plan is out of the cache while it is in use, so running out of memory cannot destroy it. */
static plan *check_out(pg_context *context, const pg_fft_layout *layout, pg_stream *stream) {
    plan **first = &plans[context->device->ordinal], **link = first;
    while (*link && memcmp(&(*link)->layout, layout, sizeof *layout) != 0)
        link = &(*link)->next;
    if (!*link) {
        if (pg_library_call(context, stream,
                            (pg_library_work){NULL, add_plan, layout, NULL, table_bytes(layout)}) <
            0)
            return NULL;
        link = first;
    }
    plan *found = *link;
    *link = found->next;
    return found;
}

typedef struct {
    cufftHandle handle;
    const pg_fft_calls *calls;
    pg_address in, out, work;
    int direction;
    void *stream;
    bool *started;
} request;

static int execute(pg_context *context, const void *argument) {
    (void)context;
    const request *r = argument;
    const pg_fft_calls *calls = r->calls;
    cufftResult result = cufft.cufftSetStream(r->handle, r->stream);
    if (result == CUFFT_SUCCESS && r->work)
        result = cufft.cufftSetWorkArea(r->handle, (void *)r->work);
    *r->started = r->in == r->out || calls->layout.kind == PG_FFT_C2R;
    for (int64_t i = 0; i < calls->count && result == CUFFT_SUCCESS; i++)
        result =
            cufft.cufftXtExec(r->handle, (void *)(r->in + (pg_address)(i * calls->in_step)),
                              (void *)(r->out + (pg_address)(i * calls->out_step)), r->direction);
    return result == CUFFT_SUCCESS ? 0 : fail(result, &calls->layout);
}

int pg_cufft_run(pg_context *context, const pg_fft_calls *calls, pg_address in, pg_address out,
                 bool inverse, pg_stream *stream, bool *started) {
    if (pg_catch_up_unlocked(context) < 0)
        return -1;
    context->stats.launches += (uint64_t)calls->count;
    if (!context->device->is_cuda) {
        *started = true;
        return PG_UNLOCKED(context, pg_stand_ins.fft(calls, in, out, inverse));
    }
    plan *used = check_out(context, &calls->layout, stream);
    if (!used)
        return -1;
    int status = -1, direction = inverse ? CUFFT_INVERSE : CUFFT_FORWARD;
    pg_block *work = used->work_bytes ? pg_pool_take(context, used->work_bytes) : NULL;
    request r = {used->handle, calls,          in,     out, work ? work->address : 0,
                 direction,    stream->native, started};
    if (work || !used->work_bytes)
        status =
            pg_library_call(context, stream,
                            (pg_library_work){context->trace ? describe(&calls->layout).text : NULL,
                                              execute, &r, started, 0});
    if (work) {
        work->used_on_stream = stream->native != NULL;
        pg_pool_give(context, work);
    }
    put_first(context, used);
    return status;
}
