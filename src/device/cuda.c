/* The cuda device: each backend call is one driver call in the primary context. */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

#include "device/cuda_driver.h"
#include "device/error.h"
#include "device/host.h"
#include "device/nvrtc_compiler.h"

static int allocate(pg_device *device, size_t size, pg_address *address) {
    CUdeviceptr pointer = 0;
    int status = PG_CUDA(device, cuMemAlloc, &pointer, size);
    *address = pointer;
    return status;
}

/* Destructors leave the result unread: after a fault or at exit they all fail, and an error
 * recorded here would hide the one that is being reported. */
#define DESTROY(device, name, handle)                                                              \
    do {                                                                                           \
        if (pg_cuda_bind(device) == 0)                                                             \
            pg_cuda.name(handle);                                                                  \
    } while (0)

static void release(pg_device *device, pg_address address) { DESTROY(device, cuMemFree, address); }

static int allocate_pinned(pg_device *device, size_t size, void **pointer) {
    return PG_CUDA(device, cuMemHostAlloc, pointer, size,
                   CU_MEMHOSTALLOC_PORTABLE | CU_MEMHOSTALLOC_DEVICEMAP);
}

static void release_pinned(pg_device *device, void *pointer) {
    DESTROY(device, cuMemFreeHost, pointer);
}

static bool is_pinned(pg_device *device, const void *pointer) {
    /* Unlike the other queries, this one succeeds for memory that the driver does not know. */
    unsigned type = 0;
    CUpointer_attribute wanted = CU_POINTER_ATTRIBUTE_MEMORY_TYPE;
    void *answer = &type;
    return pg_cuda_bind(device) == 0 &&
           pg_cuda.cuPointerGetAttributes(1, &wanted, &answer, (pg_address)pointer) ==
               CUDA_SUCCESS &&
           type == CU_MEMORYTYPE_HOST;
}

static void unpin(pg_device *device, void *pointer) {
    DESTROY(device, cuMemHostUnregister, pointer);
}

static int pin(pg_device *device, void *pointer, size_t size, pg_address *address) {
    CUdeviceptr mapped = 0;
    if (PG_CUDA(device, cuMemHostRegister, pointer, size,
                CU_MEMHOSTREGISTER_PORTABLE | CU_MEMHOSTREGISTER_DEVICEMAP) < 0)
        return -1;
    if (PG_CUDA(device, cuMemHostGetDevicePointer, &mapped, pointer, 0) < 0)
        return unpin(device, pointer), -1;
    *address = mapped;
    return 0;
}

static int memory_info(pg_device *device, size_t *free_bytes, size_t *total_bytes) {
    return PG_CUDA(device, cuMemGetInfo, free_bytes, total_bytes);
}

static int copy(pg_device *device, pg_address to, pg_address from, size_t size, void *stream) {
    return PG_CUDA(device, cuMemcpyAsync, to, from, size, stream);
}

static int fill(pg_device *device, pg_address address, unsigned value, int width, size_t count,
                void *stream) {
    if (width == 1)
        return PG_CUDA(device, cuMemsetD8Async, address, (unsigned char)value, count, stream);
    if (width == 2)
        return PG_CUDA(device, cuMemsetD16Async, address, (unsigned short)value, count, stream);
    return PG_CUDA(device, cuMemsetD32Async, address, value, count, stream);
}

static int limit(pg_device *device, int which, bool change, size_t *value) {
    if (change && PG_CUDA(device, cuCtxSetLimit, (CUlimit)which, *value) < 0)
        return -1;
    return PG_CUDA(device, cuCtxGetLimit, value, (CUlimit)which);
}

static int synchronize(pg_device *device) { return PG_CUDA(device, cuCtxSynchronize, ); }

static int stream_create(pg_device *device, void **stream) {
    return PG_CUDA(device, cuStreamCreate, (CUstream *)stream, 0);
}

static void stream_destroy(pg_device *device, void *stream) {
    DESTROY(device, cuStreamDestroy, stream);
}

static int stream_synchronize(pg_device *device, void *stream) {
    return PG_CUDA(device, cuStreamSynchronize, stream);
}

static int doneness(CUresult result, const char *call) {
    return result == CUDA_ERROR_NOT_READY ? 0 : pg_cuda_check(result, call) < 0 ? -1 : 1;
}

static int stream_is_done(pg_device *device, void *stream) {
    return pg_cuda_bind(device) < 0 ? -1 : doneness(pg_cuda.cuStreamQuery(stream), "cuStreamQuery");
}

static int stream_wait(pg_device *device, void *stream, void *event) {
    return PG_CUDA(device, cuStreamWaitEvent, stream, event, 0);
}

static int event_create(pg_device *device, bool timed, void **event) {
    return PG_CUDA(device, cuEventCreate, (CUevent *)event, timed ? 0 : CU_EVENT_DISABLE_TIMING);
}

static void event_destroy(pg_device *device, void *event) {
    DESTROY(device, cuEventDestroy, event);
}

static int event_record(pg_device *device, void *event, void *stream) {
    return PG_CUDA(device, cuEventRecord, event, stream);
}

static int event_synchronize(pg_device *device, void *event) {
    return PG_CUDA(device, cuEventSynchronize, event);
}

static int event_is_done(pg_device *device, void *event) {
    return pg_cuda_bind(device) < 0 ? -1 : doneness(pg_cuda.cuEventQuery(event), "cuEventQuery");
}

static int event_elapsed(pg_device *device, void *start, void *end, float *milliseconds) {
    return PG_CUDA(device, cuEventElapsedTime, milliseconds, start, end);
}

/* A wait on the host orders the same work, so it stands in whenever the driver cannot do this. */
static int order_all_streams(pg_device *device, bool default_leads) {
    void *event;
    bool ordered = false;
    if (pg_cuda_record_context && pg_cuda_context_wait &&
        event_create(device, false, &event) == 0) {
        if (default_leads)
            ordered = event_record(device, event, NULL) == 0 &&
                      pg_cuda_context_wait(device->native, event) == CUDA_SUCCESS;
        else
            ordered = pg_cuda_record_context(device->native, event) == CUDA_SUCCESS &&
                      stream_wait(device, NULL, event) == 0;
        event_destroy(device, event);
    }
    return ordered ? 0 : synchronize(device);
}

static int follow_all_streams(pg_device *device) { return order_all_streams(device, false); }

static int lead_all_streams(pg_device *device) { return order_all_streams(device, true); }

static int compile(pg_device *device, const pg_source *source, pg_bytes *image) {
    return pg_nvrtc_compile(source, device->architecture, image);
}

static int module_load(pg_device *device, const pg_bytes *image, void **module) {
    return PG_CUDA(device, cuModuleLoadData, (CUmodule *)module, image->data);
}

static void module_unload(pg_device *device, void *module) {
    DESTROY(device, cuModuleUnload, module);
}

static int module_function(pg_device *device, void *module, const char *name, void **function) {
    return PG_CUDA(device, cuModuleGetFunction, (CUfunction *)function, module, name);
}

static int module_variable(pg_device *device, void *module, const char *name, pg_address *address,
                           size_t *size) {
    CUdeviceptr pointer = 0;
    int status = PG_CUDA(device, cuModuleGetGlobal, &pointer, size, module, name);
    *address = pointer;
    return status;
}

static int function_parameters(pg_device *device, void *function, int *count, unsigned *sizes) {
    *count = -1;
    if (!pg_cuda_parameter_info)
        return 0;
    if (pg_cuda_bind(device) < 0)
        return -1;
    for (*count = 0; *count < PG_MAX_KERNEL_PARAMETERS; ++*count) {
        size_t offset, size;
        CUresult result = pg_cuda_parameter_info(function, (size_t)*count, &offset, &size);
        if (result == CUDA_ERROR_INVALID_VALUE) /* past the last */
            break;
        if (pg_cuda_check(result, "cuFuncGetParamInfo") < 0)
            return -1;
        sizes[*count] = (unsigned)size;
    }
    return 0;
}

static int function_attribute(pg_device *device, void *function, int which, bool change,
                              int *value) {
    CUfunction_attribute attribute = (CUfunction_attribute)which;
    if (change && PG_CUDA(device, cuFuncSetAttribute, function, attribute, *value) < 0)
        return -1;
    return PG_CUDA(device, cuFuncGetAttribute, value, attribute, function);
}

static int launch(pg_device *device, void *function, const pg_grid *grid, void **arguments,
                  void *stream) {
    return PG_CUDA(device, cuLaunchKernel, function, grid->grid[0], grid->grid[1], grid->grid[2],
                   grid->block[0], grid->block[1], grid->block[2], grid->shared_bytes, stream,
                   arguments, NULL);
}

typedef struct {
    CUgraph plan;
    CUgraphExec ready; /* NULL until the first launch */
    CUgraphNode nodes[PG_MAX_GRAPH_LAUNCHES];
} cuda_graph;

static int graph_create(pg_device *device, void **graph) {
    cuda_graph *created = calloc(1, sizeof *created);
    if (!created)
        return pg_fail_host_memory();
    if (PG_CUDA(device, cuGraphCreate, &created->plan, 0) < 0)
        return free(created), -1;
    *graph = created;
    return 0;
}

static void graph_destroy(pg_device *device, void *graph) {
    cuda_graph *own = graph;
    if (own->ready)
        DESTROY(device, cuGraphExecDestroy, own->ready);
    DESTROY(device, cuGraphDestroy, own->plan);
    free(own);
}

static int graph_set(pg_device *device, void *graph, int number, void *function,
                     const pg_grid *grid, void **arguments) {
    cuda_graph *own = graph;
    const CUDA_KERNEL_NODE_PARAMS launch = {.func = function,
                                            .gridDimX = grid->grid[0],
                                            .gridDimY = grid->grid[1],
                                            .gridDimZ = grid->grid[2],
                                            .blockDimX = grid->block[0],
                                            .blockDimY = grid->block[1],
                                            .blockDimZ = grid->block[2],
                                            .sharedMemBytes = grid->shared_bytes,
                                            .kernelParams = arguments};
    CUgraphNode *node = &own->nodes[number];
    if (own->ready)
        return PG_CUDA(device, cuGraphExecKernelNodeSetParams, own->ready, *node, &launch);
    return PG_CUDA(device, cuGraphAddKernelNode, node, own->plan, number ? node - 1 : NULL,
                   number > 0, &launch);
}

static int graph_launch(pg_device *device, void *graph) {
    cuda_graph *own = graph;
    if (!own->ready && PG_CUDA(device, cuGraphInstantiateWithFlags, &own->ready, own->plan, 0) < 0)
        return own->ready = NULL, -1;
    return PG_CUDA(device, cuGraphLaunch, own->ready, NULL);
}

static const pg_backend backend = {
    .allocate = allocate,
    .release = release,
    .allocate_pinned = allocate_pinned,
    .release_pinned = release_pinned,
    .is_pinned = is_pinned,
    .pin = pin,
    .unpin = unpin,
    .memory_info = memory_info,
    .copy = copy,
    .fill = fill,
    .limit = limit,
    .synchronize = synchronize,
    .follow_all_streams = follow_all_streams,
    .lead_all_streams = lead_all_streams,
    .stream_create = stream_create,
    .stream_destroy = stream_destroy,
    .stream_synchronize = stream_synchronize,
    .stream_is_done = stream_is_done,
    .stream_wait = stream_wait,
    .event_create = event_create,
    .event_destroy = event_destroy,
    .event_record = event_record,
    .event_synchronize = event_synchronize,
    .event_is_done = event_is_done,
    .event_elapsed = event_elapsed,
    .compile = compile,
    .module_load = module_load,
    .module_unload = module_unload,
    .module_function = module_function,
    .module_variable = module_variable,
    .function_parameters = function_parameters,
    .function_attribute = function_attribute,
    .launch = launch,
    .graph_create = graph_create,
    .graph_destroy = graph_destroy,
    .graph_set = graph_set,
    .graph_launch = graph_launch,
};

/* For calls that need no context. */
#define ASK(name, ...) pg_cuda_check(pg_cuda.name(__VA_ARGS__), #name)

int pg_cuda_driver_version(void) {
    int version = 0;
    return ASK(cuDriverGetVersion, &version) < 0 ? -1 : version;
}

int pg_cuda_attribute(int ordinal, int which, int *value) {
    CUdevice handle;
    if (ASK(cuDeviceGet, &handle, ordinal) < 0)
        return -1;
    return ASK(cuDeviceGetAttribute, value, (CUdevice_attribute)which, handle);
}

int pg_cuda_describe(int ordinal, char name[128], size_t *total_bytes) {
    CUdevice handle;
    if (ASK(cuDeviceGet, &handle, ordinal) < 0 || ASK(cuDeviceGetName, name, 128, handle) < 0)
        return -1;
    return ASK(cuDeviceTotalMem, total_bytes, handle);
}

int pg_cuda_owner_of(pg_address address) {
    int ordinal = -1;
    if (pg_cuda.cuPointerGetAttribute(&ordinal, CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL, address) ||
        ordinal < 0)
        return pg_fail(PG_VALUE_ERROR, "%p is not an address of CUDA's memory", (void *)address);
    return ordinal;
}

typedef struct {
    CUdevice handle;
    CUcontext context;
    CUresult result;
} context_request;

static void *retain_context(void *argument) {
    context_request *request = argument;
    request->result = pg_cuda.cuDevicePrimaryCtxRetain(&request->context, request->handle);
    return NULL;
}

/* Making the context and finding NVRTC are the slow parts of a start, so they overlap. The second
 * runs Python, and stays on this thread. Returns NVRTC's version, or -1. */
static int start_context_and_compiler(pg_device *device, CUdevice handle) {
    context_request request = {.handle = handle};
    pthread_t thread;
    bool overlaps = pthread_create(&thread, NULL, retain_context, &request) == 0;
    int version = pg_nvrtc_load();
    void *paused = pg_host.pause();
    if (overlaps)
        pthread_join(thread, NULL);
    else
        retain_context(&request);
    pg_host.resume(paused);
    device->native = request.context;
    return version < 0 || pg_cuda_check(request.result, "cuDevicePrimaryCtxRetain") < 0 ? -1
                                                                                        : version;
}

int pg_cuda_open(pg_device *device, int ordinal) {
    int count = pg_cuda_count();
    if (count < 0)
        return -1;
    if (ordinal >= count)
        return pg_fail(PG_DEVICE_ERROR,
                       "there is no device cuda:%d: %s. Check nvidia-smi and CUDA_VISIBLE_DEVICES, "
                       "or set PYGPU_DEVICE=cpu",
                       ordinal, count ? "this machine has fewer GPUs" : "no NVIDIA driver or GPU");
    *device = (pg_device){.backend = &backend, .is_cuda = true, .ordinal = ordinal};
    CUdevice handle;
    int major, minor;
    if (ASK(cuDeviceGet, &handle, ordinal) < 0 ||
        pg_cuda_describe(ordinal, device->name, &device->total_bytes) < 0 ||
        ASK(cuDeviceGetAttribute, &major, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, handle) ||
        ASK(cuDeviceGetAttribute, &minor, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, handle) ||
        ASK(cuDeviceGetAttribute, &device->shared_bytes,
            CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN, handle) ||
        ASK(cuDeviceGetAttribute, &device->multiprocessors,
            CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT, handle) < 0)
        return -1;
    device->architecture = 10 * major + minor;
    int version = start_context_and_compiler(device, handle);
    int driver_version = version < 0 ? -1 : pg_cuda_driver_version();
    if (driver_version < 0)
        return -1;
    if (version / 100 > driver_version / 1000) /* it would refuse each compiled kernel */
        return pg_fail(PG_DEVICE_ERROR,
                       "the libraries of CUDA %d are installed, but the driver runs only CUDA %d; "
                       "update the driver, or uninstall them and install \"pygpu[cu%d]\"",
                       version / 100, driver_version / 1000, driver_version / 1000);
    snprintf(device->target, sizeof device->target, "nvrtc %d sm_%d", version,
             device->architecture);
    return 0;
}
