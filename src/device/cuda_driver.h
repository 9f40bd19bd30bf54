/* The CUDA driver, declared here so that building needs no toolkit. With PG_VENDOR_HEADERS the
 * types come from cuda.h instead, which lets CI compare the function list with the real one. */
#ifndef PG_CUDA_DRIVER_H
#define PG_CUDA_DRIVER_H

#include "device/device.h"

#ifdef PG_VENDOR_HEADERS
#include <cuda.h>
#else
typedef int CUresult, CUdevice, CUdevice_attribute, CUfunction_attribute, CUlimit,
    CUpointer_attribute;
typedef unsigned long long CUdeviceptr;
typedef struct CUctx_st *CUcontext;
typedef struct CUstream_st *CUstream;
typedef struct CUevent_st *CUevent;
typedef struct CUmod_st *CUmodule;
typedef struct CUfunc_st *CUfunction;
typedef struct CUgraph_st *CUgraph;
typedef struct CUgraphNode_st *CUgraphNode;
typedef struct CUgraphExec_st *CUgraphExec;
typedef struct {
    CUfunction func;
    unsigned gridDimX, gridDimY, gridDimZ, blockDimX, blockDimY, blockDimZ, sharedMemBytes;
    void **kernelParams, **extra;
    void *kern;
    CUcontext ctx;
} CUDA_KERNEL_NODE_PARAMS;
enum {
#define PG_CONSTANT(name, value) name = (value),
#include "device/cuda_constants.def"
#undef PG_CONSTANT
};
#endif

typedef struct {
#define PG_FUNCTION(name, parameters) CUresult(*name) parameters;
#include "device/cuda_functions.def"
#undef PG_FUNCTION
} pg_cuda_functions;

/* Filled by pg_cuda_count. */
extern pg_cuda_functions pg_cuda;
/* cuFuncGetParamInfo, or NULL under a driver older than CUDA 12.4. */
extern CUresult (*pg_cuda_parameter_info)(CUfunction, size_t index, size_t *offset, size_t *size);
/* cuCtxRecordEvent and cuCtxWaitEvent, or NULL under a driver older than CUDA 12.5. */
extern CUresult (*pg_cuda_record_context)(CUcontext, CUevent);
extern CUresult (*pg_cuda_context_wait)(CUcontext, CUevent);

/* Makes the device's primary context current on this thread. */
int pg_cuda_bind(pg_device *device);
/* 0 for success; otherwise records an error that names `call`. */
int pg_cuda_check(CUresult result, const char *call);

/* Calls the driver in the device's context: PG_CUDA(device, cuMemFree, address). */
#define PG_CUDA(device, name, ...)                                                                 \
    (pg_cuda_bind(device) < 0 ? -1 : pg_cuda_check(pg_cuda.name(__VA_ARGS__), #name))

#endif
