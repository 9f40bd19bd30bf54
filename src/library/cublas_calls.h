/* cuBLAS, declared here so that building needs no toolkit. With PG_VENDOR_HEADERS the types come
 * from cublas_v2.h instead, which lets CI compare the lists with the real ones. */
#ifndef PG_CUBLAS_CALLS_H
#define PG_CUBLAS_CALLS_H

#include "runtime/context.h"

#ifdef PG_VENDOR_HEADERS
#include <cublas_v2.h>
#else
typedef int cublasStatus_t, cublasOperation_t, cublasFillMode_t, cublasSideMode_t, cublasDiagType_t,
    cublasMath_t, cublasComputeType_t, cublasGemmAlgo_t, cudaDataType;
typedef struct cublasContext *cublasHandle_t;
typedef struct pg_complex64 cuComplex;
typedef struct pg_complex128 cuDoubleComplex;
enum {
#define PG_CONSTANT(name, value) name = (value),
#include "library/cublas_constants.def"
#undef PG_CONSTANT
};
#endif

typedef struct {
#define PG_FUNCTION(name, parameters) cublasStatus_t(*name) parameters;
#include "library/cublas_functions.def"
#undef PG_FUNCTION
} pg_cublas_functions;

/* Filled by pg_blas_load. */
extern pg_cublas_functions pg_cublas;

/* The device's handle, or NULL. Call it within pg_library_call. */
cublasHandle_t pg_cublas_handle(pg_context *);
/* 0 for success; otherwise records an error that names `call`. */
int pg_cublas_check(cublasStatus_t, const char *call);
/* For NumPy's letter of a floating type. */
cudaDataType pg_cuda_data_type(char type);
/* The factor 1 in the precision that such a type is computed in. */
const void *pg_cuda_one(char type);

#endif
