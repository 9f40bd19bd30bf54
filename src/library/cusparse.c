#include "library/cusparse.h"

#include "library/call.h"
#include "library/cublas_calls.h"
#include "library/stand_ins.h"

#ifdef PG_VENDOR_HEADERS
#include <cusparse.h>
#else
typedef int cusparseStatus_t, cusparseOperation_t, cusparseFillMode_t, cusparseIndexType_t,
    cusparseIndexBase_t, cusparseOrder_t, cusparseSpMatAttribute_t, cusparseSpGEMMAlg_t,
    cusparseSpSVAlg_t, cusparseSpSMAlg_t;
typedef struct cusparseContext *cusparseHandle_t;
typedef struct cusparseSpMatDescr *cusparseSpMatDescr_t, *cusparseConstSpMatDescr_t;
typedef struct cusparseDnVecDescr *cusparseDnVecDescr_t, *cusparseConstDnVecDescr_t;
typedef struct cusparseDnMatDescr *cusparseDnMatDescr_t, *cusparseConstDnMatDescr_t;
typedef struct cusparseSpGEMMDescr *cusparseSpGEMMDescr_t;
typedef struct cusparseSpSVDescr *cusparseSpSVDescr_t;
typedef struct cusparseSpSMDescr *cusparseSpSMDescr_t;
enum {
#define PG_CONSTANT(name, value) name = (value),
#include "library/cusparse_constants.def"
#undef PG_CONSTANT
};
#endif

typedef struct {
#define PG_FUNCTION(name, parameters) cusparseStatus_t(*name) parameters;
#include "library/cusparse_functions.def"
#undef PG_FUNCTION
} cusparse_functions;

static cusparse_functions cusparse;

int pg_cusparse_load(pg_context *context) {
    static const pg_symbol symbols[] = {
#define PG_FUNCTION(name, parameters) {#name, offsetof(cusparse_functions, name)},
#include "library/cusparse_functions.def"
#undef PG_FUNCTION
    };
    static bool loaded;
    if (loaded || !context->device->is_cuda)
        return 0;
    if (PG_UNLOCKED(context, pg_load_symbols("cusparse", symbols, PG_COUNT(symbols), &cusparse)) <
        0)
        return -1;
    loaded = true;
    return 0;
}

/* A sequence of calls, which stops at the first failure. Start it with `begin`. */
typedef struct {
    pg_context *context;
    cusparseHandle_t handle;
    cudaDataType type;
    const void *one; /* of that type */
    bool failed;
    cusparseStatus_t status; /* of the call that failed, if one did */
} calls;

static void check(calls *c, cusparseStatus_t status, const char *name) {
    c->status = status;
    c->failed = status != 0;
    if (status == CUSPARSE_STATUS_ALLOC_FAILED)
        pg_fail(PG_MEMORY_ERROR, "cusparse%s found no device memory; delete some arrays", name);
    else if (status)
        pg_fail(PG_DEVICE_ERROR, "cusparse%s failed with status %d", name, (int)status);
}

#define CALL(c, name, ...)                                                                         \
    ((c)->failed ? (void)0 : check(c, cusparse.cusparse##name(__VA_ARGS__), #name))

static calls begin(pg_context *context, char type) {
    static cusparseHandle_t handles[PG_MAX_DEVICES];
    calls c = {context,
               handles[context->device->ordinal],
               pg_cuda_data_type(type),
               pg_cuda_one(type),
               false,
               0};
    if (!c.handle)
        CALL(&c, Create, &c.handle);
    if (!c.failed)
        handles[context->device->ordinal] = c.handle;
    return c;
}

static cusparseSpMatDescr_t describe(calls *c, const pg_sparse_matrix *m) {
    cusparseSpMatDescr_t matrix = NULL;
    CALL(c, CreateCsr, &matrix, m->rows, m->columns, m->entries, (void *)m->indptr,
         (void *)m->indices, (void *)m->data, CUSPARSE_INDEX_32I, CUSPARSE_INDEX_32I,
         CUSPARSE_INDEX_BASE_ZERO, c->type);
    return matrix;
}

static void *take_workspace(calls *c, size_t bytes, pg_block **block) {
    c->failed = c->failed || !(*block = pg_pool_take(c->context, bytes ? bytes : 1));
    return c->failed ? NULL : (void *)(*block)->address;
}

typedef struct {
    const pg_spgemm *product;
    bool *is_declined;
} product_request;

static int multiply(pg_context *context, const void *argument) {
    static const _Alignas(16) double zero[2];
    const product_request *request = argument;
    const pg_spgemm *p = request->product;
    calls c = begin(context, p->a.type);
    pg_sparse_matrix empty = {.rows = p->c.rows, .columns = p->c.columns, .indptr = p->c.indptr};
    cusparseSpMatDescr_t matrices[] = {describe(&c, &p->a), describe(&c, &p->b),
                                       describe(&c, &empty)};
    cusparseSpGEMMDescr_t plan = NULL;
    pg_block *blocks[2] = {0};
    size_t bytes[2] = {0};
    CALL(&c, SpGEMM_createDescr, &plan);
#define PRODUCT                                                                                    \
    c.handle, CUSPARSE_OPERATION_NON_TRANSPOSE, CUSPARSE_OPERATION_NON_TRANSPOSE, c.one,           \
        matrices[0], matrices[1], zero, matrices[2], c.type, CUSPARSE_SPGEMM_DEFAULT, plan
    CALL(&c, SpGEMM_workEstimation, PRODUCT, &bytes[0], NULL);
    void *workspace = take_workspace(&c, bytes[0], &blocks[0]);
    CALL(&c, SpGEMM_workEstimation, PRODUCT, &bytes[0], workspace);
    CALL(&c, SpGEMM_compute, PRODUCT, &bytes[1], NULL);
    workspace = take_workspace(&c, bytes[1], &blocks[1]);
    CALL(&c, SpGEMM_compute, PRODUCT, &bytes[1], workspace);
    CALL(&c, CsrSetPointers, matrices[2], (void *)p->c.indptr, (void *)p->c.indices,
         (void *)p->c.data);
    CALL(&c, SpGEMM_copy, PRODUCT);
#undef PRODUCT
    if (plan)
        cusparse.cusparseSpGEMM_destroyDescr(plan);
    for (size_t i = 0; i < PG_COUNT(matrices); i++)
        if (matrices[i])
            cusparse.cusparseDestroySpMat(matrices[i]);
    for (size_t i = 0; i < PG_COUNT(blocks); i++)
        if (blocks[i])
            pg_pool_give(context, blocks[i]);
    *request->is_declined = c.status == CUSPARSE_STATUS_INSUFFICIENT_RESOURCES;
    return c.failed && !*request->is_declined ? -1 : 0;
}

int pg_cusparse_multiply(pg_context *context, const pg_spgemm *product) {
    if (pg_catch_up_unlocked(context) < 0)
        return -1;
    if (!context->device->is_cuda)
        return PG_UNLOCKED(context, pg_stand_ins.spgemm(product));
    bool is_declined = false;
    product_request request = {product, &is_declined};
    context->stats.launches++;
    if (pg_library_call(context, &context->default_stream,
                        (pg_library_work){"spgemm", multiply, &request, NULL, 0}) < 0)
        return -1;
    return is_declined ? PG_CUSPARSE_DECLINES : 0;
}

/* The steps of SpSV and SpSM differ only in their names and arguments. */
#define ANALYSE_AND_SOLVE(c, triangle, routine, ...)                                               \
    do {                                                                                           \
        if (!(triangle)->is_analysed) {                                                            \
            size_t bytes = 0;                                                                      \
            CALL(c, routine##_bufferSize, __VA_ARGS__, &bytes);                                    \
            void *workspace = take_workspace(c, bytes, &(triangle)->workspace);                    \
            CALL(c, routine##_analysis, __VA_ARGS__, workspace);                                   \
        }                                                                                          \
        CALL(c, routine##_solve, __VA_ARGS__);                                                     \
    } while (0)

static void solve_for_vector(calls *c, const pg_spsm *p) {
    cusparseSpSVDescr_t plan = p->triangle->of_vectors;
    cusparseDnVecDescr_t b = NULL, x = NULL;
    if (!plan)
        CALL(c, SpSV_createDescr, &plan);
    p->triangle->of_vectors = plan;
    CALL(c, CreateDnVec, &b, p->a.rows, (void *)p->b, c->type);
    CALL(c, CreateDnVec, &x, p->a.rows, (void *)p->x, c->type);
    ANALYSE_AND_SOLVE(c, p->triangle, SpSV, c->handle, CUSPARSE_OPERATION_NON_TRANSPOSE, c->one,
                      p->triangle->matrix, b, x, c->type, CUSPARSE_SPSV_ALG_DEFAULT, plan);
    if (b)
        cusparse.cusparseDestroyDnVec(b);
    if (x)
        cusparse.cusparseDestroyDnVec(x);
}

static void solve_for_matrix(calls *c, const pg_spsm *p) {
    cusparseSpSMDescr_t plan = p->triangle->of_matrices;
    cusparseDnMatDescr_t b = NULL, x = NULL;
    if (!plan)
        CALL(c, SpSM_createDescr, &plan);
    p->triangle->of_matrices = plan;
    CALL(c, CreateDnMat, &b, p->a.rows, p->width, p->width, (void *)p->b, c->type,
         CUSPARSE_ORDER_ROW);
    CALL(c, CreateDnMat, &x, p->a.rows, p->width, p->width, (void *)p->x, c->type,
         CUSPARSE_ORDER_ROW);
    ANALYSE_AND_SOLVE(c, p->triangle, SpSM, c->handle, CUSPARSE_OPERATION_NON_TRANSPOSE,
                      CUSPARSE_OPERATION_NON_TRANSPOSE, c->one, p->triangle->matrix, b, x, c->type,
                      CUSPARSE_SPSM_ALG_DEFAULT, plan);
    if (b)
        cusparse.cusparseDestroyDnMat(b);
    if (x)
        cusparse.cusparseDestroyDnMat(x);
}

static int solve(pg_context *context, const void *argument) {
    const pg_spsm *p = argument;
    pg_triangle *triangle = p->triangle;
    calls c = begin(context, p->a.type);
    if (!triangle->is_analysed) {
        cusparseFillMode_t half =
            triangle->is_lower ? CUSPARSE_FILL_MODE_LOWER : CUSPARSE_FILL_MODE_UPPER;
        triangle->matrix = describe(&c, &p->a);
        CALL(&c, SpMatSetAttribute, triangle->matrix, CUSPARSE_SPMAT_FILL_MODE, &half, sizeof half);
    }
    (p->width == 1 ? solve_for_vector : solve_for_matrix)(&c, p);
    triangle->is_analysed = !c.failed;
    if (c.failed)
        pg_triangle_forget(context, triangle);
    return c.failed ? -1 : 0;
}

int pg_cusparse_solve(pg_context *context, const pg_spsm *system) {
    if (pg_catch_up_unlocked(context) < 0)
        return -1;
    if (!context->device->is_cuda)
        return PG_UNLOCKED(context, pg_stand_ins.spsm(system));
    context->stats.launches++;
    return pg_library_call(context, &context->default_stream,
                           (pg_library_work){"spsm", solve, system, NULL, 0});
}

void pg_triangle_forget(pg_context *context, pg_triangle *triangle) {
    if (triangle->of_vectors)
        cusparse.cusparseSpSV_destroyDescr(triangle->of_vectors);
    if (triangle->of_matrices)
        cusparse.cusparseSpSM_destroyDescr(triangle->of_matrices);
    if (triangle->matrix)
        cusparse.cusparseDestroySpMat(triangle->matrix);
    if (triangle->workspace)
        pg_pool_give(context, triangle->workspace);
    *triangle = (pg_triangle){.is_lower = triangle->is_lower};
}
