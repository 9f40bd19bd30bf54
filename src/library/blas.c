#include "library/blas.h"

#include "library/call.h"
#include "library/cublas_calls.h"
#include "library/stand_ins.h"

pg_cublas_functions pg_cublas;

int pg_blas_load(pg_context *context) {
    static const pg_symbol symbols[] = {
#define PG_FUNCTION(name, parameters) {#name, offsetof(pg_cublas_functions, name)},
#include "library/cublas_functions.def"
#undef PG_FUNCTION
    };
    static bool loaded;
    if (loaded || !context->device->is_cuda)
        return 0;
    if (PG_UNLOCKED(context, pg_load_symbols("cublas", symbols, PG_COUNT(symbols), &pg_cublas)) < 0)
        return -1;
    loaded = true;
    return 0;
}

int pg_cublas_check(cublasStatus_t status, const char *call) {
    if (status == CUBLAS_STATUS_ALLOC_FAILED)
        return pg_fail(PG_MEMORY_ERROR, "%s found no device memory; delete some arrays", call);
    if (status == CUBLAS_STATUS_NOT_INITIALIZED)
        return pg_fail(PG_DEVICE_ERROR,
                       "%s could not start cuBLAS; check that the driver is as new as the library",
                       call);
    return status ? pg_fail(PG_DEVICE_ERROR, "%s failed with cuBLAS status %d", call, (int)status)
                  : 0;
}

cublasHandle_t pg_cublas_handle(pg_context *context) {
    static cublasHandle_t handles[PG_MAX_DEVICES];
    cublasHandle_t *kept = &handles[context->device->ordinal], handle;
    if (*kept)
        return *kept;
    cublasStatus_t status = pg_cublas.cublasCreate_v2(&handle);
    if (!status)
        status =
            pg_cublas.cublasSetMathMode(handle, CUBLAS_MATH_DISALLOW_REDUCED_PRECISION_REDUCTION);
    return pg_cublas_check(status, "cublasCreate") < 0 ? NULL : (*kept = handle);
}

cudaDataType pg_cuda_data_type(char type) {
    switch (type) {
    case 'e': return CUDA_R_16F;
    case 'f': return CUDA_R_32F;
    case 'd': return CUDA_R_64F;
    case 'F': return CUDA_C_32F;
    default: return CUDA_C_64F;
    }
}

const void *pg_cuda_one(char type) {
    /* Each serves as a real or as a complex factor. */
    static const _Alignas(16) float one_single[2] = {1};
    static const _Alignas(16) double one_double[2] = {1};
    return type == 'd' || type == 'D' ? (const void *)one_double : one_single;
}

static cublasStatus_t gemm(cublasHandle_t handle, const pg_gemm *g) {
    static const _Alignas(16) double zero[2] = {0};
    bool is_double = g->type == 'd' || g->type == 'D';
    const void *one = pg_cuda_one(g->type);
    cublasComputeType_t compute = is_double ? CUBLAS_COMPUTE_64F : CUBLAS_COMPUTE_32F;
    cudaDataType type = pg_cuda_data_type(g->type);
    cublasOperation_t on_a = g->a.transposed ? CUBLAS_OP_T : CUBLAS_OP_N;
    cublasOperation_t on_b = g->b.transposed ? CUBLAS_OP_T : CUBLAS_OP_N;
    void *a = (void *)g->a.address, *b = (void *)g->b.address, *c = (void *)g->c.address;
    if (g->count == 1)
        return pg_cublas.cublasGemmEx_64(handle, on_a, on_b, g->m, g->n, g->k, one, a, type,
                                         g->a.leading, b, type, g->b.leading, zero, c, type,
                                         g->c.leading, compute, CUBLAS_GEMM_DEFAULT);
    return pg_cublas.cublasGemmStridedBatchedEx_64(
        handle, on_a, on_b, g->m, g->n, g->k, one, a, type, g->a.leading, g->a.stride, b, type,
        g->b.leading, g->b.stride, zero, c, type, g->c.leading, g->c.stride, g->count, compute,
        CUBLAS_GEMM_DEFAULT);
}

static int multiply(pg_context *context, const void *product) {
    cublasHandle_t handle = pg_cublas_handle(context);
    return handle ? pg_cublas_check(gemm(handle, product), "cublasGemmEx") : -1;
}

int pg_blas_gemm(pg_context *context, const pg_gemm *product) {
    if (pg_catch_up_unlocked(context) < 0)
        return -1;
    if (!context->device->is_cuda)
        return PG_UNLOCKED(context, pg_stand_ins.gemm(product));
    context->stats.launches++;
    return pg_library_call(context, &context->default_stream,
                           (pg_library_work){"gemm", multiply, product, NULL, 0});
}
