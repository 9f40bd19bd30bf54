#include "library/solver.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "library/blas.h"
#include "library/call.h"
#include "library/cublas_calls.h"
#include "library/stand_ins.h"
#include "runtime/kernel_cache.h"
#include "runtime/pool.h"

#ifdef PG_VENDOR_HEADERS
#include <cusolverDn.h>
#else
typedef int cusolverStatus_t, cusolverEigMode_t;
typedef struct cusolverDnContext *cusolverDnHandle_t;
typedef struct cusolverDnParams *cusolverDnParams_t;
typedef struct syevjInfo *syevjInfo_t;
typedef struct gesvdjInfo *gesvdjInfo_t;
enum {
#define PG_CONSTANT(name, value) name = (value),
#include "library/cusolver_constants.def"
#undef PG_CONSTANT
};
#endif

typedef struct {
#define PG_FUNCTION(name, parameters) cusolverStatus_t(*name) parameters;
#define PG_RECENT_FUNCTION PG_FUNCTION
#include "library/cusolver_functions.def"
#undef PG_FUNCTION
#undef PG_RECENT_FUNCTION
} cusolver_functions;

static cusolver_functions cusolver;

/* What cuSOLVER keeps for one device. */
typedef struct {
    cusolverDnHandle_t handle;
    cusolverDnParams_t params;
    syevjInfo_t syevj;
    gesvdjInfo_t gesvdj;
} session;

/* One call of a library: on one matrix, or on as many as a batched routine takes. */
typedef struct {
    pg_context *context;
    const pg_problem *problem;
    bool *started;
    const session *session;
    int64_t m, n;
    int count, *info;
    void *arrays[PG_MAX_SOLVER_ARRAYS];
    cudaDataType type, real_type;
    cusolverEigMode_t vectors;
    /* Workspaces, which the caller of a routine frees. */
    pg_block *block;
    void *device, *host;
    size_t device_bytes, host_bytes;
} call;

static int check(cusolverStatus_t status, const char *name) {
    if (status == CUSOLVER_STATUS_ALLOC_FAILED)
        return pg_fail(PG_MEMORY_ERROR, "%s found no device memory; delete some arrays", name);
    return status ? pg_fail(PG_DEVICE_ERROR, "%s failed with cuSOLVER status %d", name, (int)status)
                  : 0;
}

/* Though their sizes have 64 bits, some routines count a workspace of a few matrices in 32. */
static int check_for(const call *c, cusolverStatus_t status, const char *name) {
    if (status != CUSOLVER_STATUS_INVALID_VALUE || c->m * c->n < INT32_MAX / 16)
        return check(status, name);
    return pg_fail(PG_VALUE_ERROR,
                   "a matrix of %lld by %lld is too large for cuSOLVER's %s; download it with "
                   "get() and use numpy.linalg",
                   (long long)c->m, (long long)c->n, c->problem->routine);
}

/* cuSOLVER's generic functions take the type as an argument: GENERIC(getrf, ...) calls
 * cusolverDnXgetrf. The older ones have a name for each type: TYPED(orgqr, ungqr, ...) calls
 * cusolverDnSorgqr for float32 and cusolverDnCungqr for complex64. Both use the variable `c`. */
#define GENERIC(name, ...)                                                                         \
    check_for(c, cusolver.cusolverDnX##name(c->session->handle, c->session->params, __VA_ARGS__),  \
              #name)
#define BY_TYPE(prefix, real, complex, ...)                                                        \
    (c->problem->type == 'f'   ? prefix##S##real(__VA_ARGS__)                                      \
     : c->problem->type == 'd' ? prefix##D##real(__VA_ARGS__)                                      \
     : c->problem->type == 'F' ? prefix##C##complex(__VA_ARGS__)                                   \
                               : prefix##Z##complex(__VA_ARGS__))
#define TYPED(real, complex, ...)                                                                  \
    check_for(c, BY_TYPE(cusolver.cusolverDn, real, complex, c->session->handle, __VA_ARGS__),     \
              #real)

static int64_t part_bytes(const pg_stack *stack) { return stack->elements * stack->itemsize; }

static int reserve(call *c) {
    if (!(c->block = pg_pool_take(c->context, c->device_bytes ? c->device_bytes : 1)))
        return -1;
    c->device = (void *)c->block->address;
    if (c->host_bytes && !(c->host = malloc(c->host_bytes)))
        return pg_fail_host_memory();
    *c->started = true;
    return 0;
}

static int reserve_elements(call *c, int elements) {
    c->device_bytes = (size_t)elements * (size_t)c->problem->arrays[0].itemsize;
    return reserve(c);
}

/* Asks a generic function for its workspaces, and calls it with them. */
#define WITH_WORKSPACE(name, ...)                                                                  \
    (GENERIC(name##_bufferSize, __VA_ARGS__, c->type, &c->device_bytes, &c->host_bytes) < 0 ||     \
             reserve(c) < 0                                                                        \
         ? -1                                                                                      \
         : GENERIC(name, __VA_ARGS__, c->type, c->device, c->device_bytes, c->host, c->host_bytes, \
                   c->info))
#define MATRIX_A c->type, c->arrays[0], c->m

static void write_pointer_source(FILE *out, const void *key) {
    (void)key;
    fputs("typedef unsigned long long u64;\n"
          "extern \"C\" __global__ void pygpu_pointers(u64 *to, u64 first, u64 step, int count) {\n"
          "    int i = blockIdx.x * blockDim.x + threadIdx.x;\n"
          "    if (i < count) to[i] = first + i * step;\n"
          "}\n",
          out);
}

static pg_kernel *pointers_kernel(pg_context *context) {
    static const pg_kernel_family family = {"pygpu_pointers", write_pointer_source};
    pg_kernel *kernel = pg_kernel_entry(context, &family, "", 1);
    return kernel && pg_await_kernel(context, kernel) == 0 ? kernel : NULL;
}

/* The older batched routines take a table of pointers on the device. Each array has its own place
 * for one in the workspace. */
static void *pointers_to(call *c, int array) {
    size_t table_bytes = (size_t)c->count * sizeof(void *);
    c->device_bytes = PG_MAX_SOLVER_ARRAYS * table_bytes;
    if (!c->block && reserve(c) < 0)
        return NULL;
    void *table = (char *)c->device + (size_t)array * table_bytes;
    pg_kernel *kernel = pointers_kernel(c->context);
    int64_t step = part_bytes(&c->problem->arrays[array]);
    pg_grid grid = {{(unsigned)pg_divide_up(c->count, 256), 1, 1}, {256, 1, 1}, 0};
    void *arguments[] = {&table, &c->arrays[array], &step, &c->count};
    /* Not through pg_launch: a trace counts it as part of the routine. */
    return kernel && PG_CALL(c->context->device, launch, kernel->function, &grid, arguments,
                             NULL) == 0
               ? table
               : NULL;
}

static int getrf(call *c) {
    if (GENERIC(getrf_bufferSize, c->m, c->n, MATRIX_A, c->type, &c->device_bytes, &c->host_bytes) <
            0 ||
        reserve(c) < 0)
        return -1;
    return GENERIC(getrf, c->m, c->n, MATRIX_A, c->arrays[1], c->type, c->device, c->device_bytes,
                   c->host, c->host_bytes, c->info);
}

static int getrf_batched(call *c) {
    cublasHandle_t handle = pg_cublas_handle(c->context);
    void *a = handle ? pointers_to(c, 0) : NULL;
    return a ? pg_cublas_check(BY_TYPE(pg_cublas.cublas, getrfBatched, getrfBatched, handle,
                                       (int)c->n, a, (int)c->n, c->arrays[1], c->info, c->count),
                               "getrfBatched")
             : -1;
}

static int64_t right_hand_sides(const call *c) { return c->problem->arrays[2].elements / c->n; }

static int gesv(call *c) {
    if (getrf(c) < 0)
        return -1;
    /* getrs's info would overwrite getrf's, which tells of a singular matrix. So it goes to the
     * workspace, which getrf has finished with. */
    return GENERIC(getrs, CUBLAS_OP_N, c->n, right_hand_sides(c), MATRIX_A, c->arrays[1], c->type,
                   c->arrays[2], c->n, c->device);
}

static int gesv_batched(call *c) {
    void *b = getrf_batched(c) < 0 ? NULL : pointers_to(c, 2);
    int n = (int)c->n, bad_argument; /* which the status reports as well */
    return b ? pg_cublas_check(BY_TYPE(pg_cublas.cublas, getrsBatched, getrsBatched,
                                       pg_cublas_handle(c->context), CUBLAS_OP_N, n,
                                       (int)right_hand_sides(c), c->device, n, c->arrays[1], b, n,
                                       &bad_argument, c->count),
                               "getrsBatched")
             : -1;
}

static int solve_triangle(call *c, cublasOperation_t operation) {
    cublasHandle_t handle = pg_cublas_handle(c->context);
    char job = c->problem->job;
    cublasFillMode_t fill = toupper(job) == 'L' ? CUBLAS_FILL_MODE_LOWER : CUBLAS_FILL_MODE_UPPER;
    cublasDiagType_t diagonal = islower(job) ? CUBLAS_DIAG_UNIT : CUBLAS_DIAG_NON_UNIT;
    const void *one = pg_cuda_one(c->problem->type);
    int64_t n = c->n, sides = c->problem->arrays[1].elements / n;
    void *a = c->arrays[0], *b = c->arrays[1];
    if (!handle || (c->problem->batched && (!(a = pointers_to(c, 0)) || !(b = pointers_to(c, 1)))))
        return -1;
    *c->started = true;
    cublasStatus_t status;
    if (c->problem->batched)
        status =
            BY_TYPE(pg_cublas.cublas, trsmBatched, trsmBatched, handle, CUBLAS_SIDE_LEFT, fill,
                    operation, diagonal, (int)n, (int)sides, one, a, (int)n, b, (int)n, c->count);
    else if (sides == 1)
        status = BY_TYPE(pg_cublas.cublas, trsv_v2_64, trsv_v2_64, handle, fill, operation,
                         diagonal, n, a, n, b, 1);
    else
        status = BY_TYPE(pg_cublas.cublas, trsm_v2_64, trsm_v2_64, handle, CUBLAS_SIDE_LEFT, fill,
                         operation, diagonal, n, sides, one, a, n, b, n);
    return pg_cublas_check(status, "trsm");
}

static int trsm(call *c) { return solve_triangle(c, CUBLAS_OP_N); }
static int trsm_t(call *c) { return solve_triangle(c, CUBLAS_OP_T); }

static int potrf(call *c) { return WITH_WORKSPACE(potrf, CUBLAS_FILL_MODE_LOWER, c->n, MATRIX_A); }

static int potrf_batched(call *c) {
    void *a = pointers_to(c, 0);
    return a ? TYPED(potrfBatched, potrfBatched, CUBLAS_FILL_MODE_LOWER, (int)c->n, a, (int)c->n,
                     c->info, c->count)
             : -1;
}

static int geqrf(call *c) {
    return WITH_WORKSPACE(geqrf, c->m, c->n, MATRIX_A, c->type, c->arrays[1]);
}

static int orgqr(call *c) {
    if (c->m * c->n > INT32_MAX)
        return pg_fail(PG_VALUE_ERROR, "cuSOLVER forms a Q of under 2**31 elements; use mode='r'");
    int m = (int)c->m, n = (int)c->n, k = (int)c->problem->arrays[1].elements, work;
    void *a = c->arrays[0], *tau = c->arrays[1];
    if (TYPED(orgqr_bufferSize, ungqr_bufferSize, m, n, k, a, m, tau, &work) < 0 ||
        reserve_elements(c, work) < 0)
        return -1;
    return TYPED(orgqr, ungqr, m, n, k, a, m, tau, c->device, work, c->info);
}

static int syevd(call *c) {
    return WITH_WORKSPACE(syevd, c->vectors, CUBLAS_FILL_MODE_LOWER, c->n, MATRIX_A, c->real_type,
                          c->arrays[1]);
}

static int syevj_batched(call *c) {
    int n = (int)c->n, work;
    void *a = c->arrays[0], *w = c->arrays[1];
    if (TYPED(syevjBatched_bufferSize, heevjBatched_bufferSize, c->vectors, CUBLAS_FILL_MODE_LOWER,
              n, a, n, w, &work, c->session->syevj, c->count) < 0 ||
        reserve_elements(c, work) < 0)
        return -1;
    return TYPED(syevjBatched, heevjBatched, c->vectors, CUBLAS_FILL_MODE_LOWER, n, a, n, w,
                 c->device, work, c->info, c->session->syevj, c->count);
}

static int gesvd(call *c) {
    signed char job = (signed char)c->problem->job;
    return WITH_WORKSPACE(gesvd, job, job, c->m, c->n, MATRIX_A, c->real_type, c->arrays[1],
                          c->type, c->arrays[2], c->m, c->type, c->arrays[3], c->n);
}

static int gesvdj_batched(call *c) {
    int m = (int)c->m, n = (int)c->n, work;
    void *a = c->arrays[0], *s = c->arrays[1], *u = c->arrays[2], *v = c->arrays[3];
    if (TYPED(gesvdjBatched_bufferSize, gesvdjBatched_bufferSize, c->vectors, m, n, a, m, s, u, m,
              v, n, &work, c->session->gesvdj, c->count) < 0 ||
        reserve_elements(c, work) < 0)
        return -1;
    return TYPED(gesvdjBatched, gesvdjBatched, c->vectors, m, n, a, m, s, u, m, v, n, c->device,
                 work, c->info, c->session->gesvdj, c->count);
}

static int geev(call *c) {
    cudaDataType complex_type = c->real_type == CUDA_R_32F ? CUDA_C_32F : CUDA_C_64F;
    return WITH_WORKSPACE(geev, CUSOLVER_EIG_MODE_NOVECTOR, c->vectors, c->n, MATRIX_A,
                          complex_type, c->arrays[1], c->type, NULL, c->n, c->type, c->arrays[2],
                          c->n);
}

typedef struct {
    const char *name;
    bool batched, by_cublas;
    int most; /* matrices in a call, which keeps the libraries' 32-bit counts in range */
    int (*run)(call *);
} routine;

static const routine *find_routine(const pg_problem *problem) {
    static const routine routines[] = {
        {"getrf", false, false, 1, getrf},  {"getrf", true, true, 1 << 18, getrf_batched},
        {"gesv", false, false, 1, gesv},    {"gesv", true, true, 1 << 18, gesv_batched},
        {"potrf", false, false, 1, potrf},  {"potrf", true, false, 1 << 17, potrf_batched},
        {"syevd", false, false, 1, syevd},  {"syevd", true, false, 1 << 15, syevj_batched},
        {"gesvd", false, false, 1, gesvd},  {"gesvd", true, false, 1 << 15, gesvdj_batched},
        {"geqrf", false, false, 1, geqrf},  {"orgqr", false, false, 1, orgqr},
        {"trsm", false, true, 1, trsm},     {"trsm", true, true, 1 << 15, trsm},
        {"trsm_t", false, true, 1, trsm_t}, {"trsm_t", true, true, 1 << 15, trsm_t},
        {"geev", false, false, 1, geev},
    };
    for (const routine *r = routines; r < routines + PG_COUNT(routines); r++)
        if (r->batched == problem->batched && strcmp(r->name, problem->routine) == 0)
            return r;
    return pg_fail(PG_VALUE_ERROR, "there is no such form of %s", problem->routine), NULL;
}

static int load_symbols(pg_context *context, const pg_symbol *symbols, size_t count) {
    return PG_UNLOCKED(context, pg_load_symbols("cusolver", symbols, count, &cusolver));
}

int pg_solver_load(pg_context *context, const pg_problem *problem) {
#define SYMBOL(name, parameters) {#name, offsetof(cusolver_functions, name)},
#define PG_FUNCTION SYMBOL
#define PG_RECENT_FUNCTION(name, parameters)
    static const pg_symbol symbols[] = {
#include "library/cusolver_functions.def"
    };
#undef PG_FUNCTION
#undef PG_RECENT_FUNCTION
#define PG_FUNCTION(name, parameters)
#define PG_RECENT_FUNCTION SYMBOL
    static const pg_symbol recent[] = {
#include "library/cusolver_functions.def"
    };
    static bool loaded;
    if (!context->device->is_cuda)
        return 0;
    const routine *r = find_routine(problem);
    if (!r || pg_blas_load(context) < 0)
        return -1;
    if (r->by_cublas)
        return 0;
    if (!loaded && load_symbols(context, symbols, PG_COUNT(symbols)) < 0)
        return -1;
    loaded = true;
    if (r->run == geev && !cusolver.cusolverDnXgeev &&
        load_symbols(context, recent, PG_COUNT(recent)) < 0)
        return pg_fail(PG_DEVICE_ERROR,
                       "the installed cuSOLVER has no geev, which eig and eigvals need; upgrade "
                       "to CUDA 12.8 or later, or use eigh for a Hermitian matrix");
    return 0;
}

static const session *open_session(pg_context *context) {
    static session sessions[PG_MAX_DEVICES];
    session *kept = &sessions[context->device->ordinal];
    if (kept->handle)
        return kept;
    cusolverDnHandle_t handle;
    if ((!kept->params && check(cusolver.cusolverDnCreateParams(&kept->params), "setup") < 0) ||
        (!kept->syevj && check(cusolver.cusolverDnCreateSyevjInfo(&kept->syevj), "setup") < 0) ||
        (!kept->gesvdj && check(cusolver.cusolverDnCreateGesvdjInfo(&kept->gesvdj), "setup") < 0))
        return NULL;
    if (check(cusolver.cusolverDnCreate(&handle), "cusolverDnCreate") < 0)
        return NULL;
    kept->handle = handle;
    return kept;
}

static void *part_of(const pg_stack *stack, int64_t matrix) {
    pg_address address = stack->address + (pg_address)(matrix * part_bytes(stack));
    return stack->elements ? (void *)address : NULL;
}

typedef struct {
    const pg_problem *problem;
    bool *started;
} request;

static int run_calls(pg_context *context, const void *argument) {
    const request *given = argument;
    const pg_problem *p = given->problem;
    const routine *r = find_routine(p);
    if (!r)
        return -1;
    const session *opened = r->by_cublas ? NULL : open_session(context);
    int status = opened || r->by_cublas ? 0 : -1;
    for (int64_t first = 0; status == 0 && first < p->count; first += r->most) {
        call c = {
            .context = context,
            .problem = p,
            .started = given->started,
            .session = opened,
            .m = p->m,
            .n = p->n,
            .count = (int)(p->count - first < r->most ? p->count - first : r->most),
            .info = part_of(&p->info, first),
            .type = pg_cuda_data_type(p->type),
            .real_type = p->type == 'f' || p->type == 'F' ? CUDA_R_32F : CUDA_R_64F,
            .vectors = p->job == 'N' ? CUSOLVER_EIG_MODE_NOVECTOR : CUSOLVER_EIG_MODE_VECTOR,
        };
        for (int i = 0; i < PG_MAX_SOLVER_ARRAYS; i++)
            c.arrays[i] = part_of(&p->arrays[i], first);
        status = r->run(&c);
        context->stats.launches++;
        /* The stream may still be copying from the host's workspace. The block's next owner
         * simply comes later on the same stream. */
        if (c.host && PG_CALL(context->device, stream_synchronize, NULL) < 0)
            status = -1;
        free(c.host);
        if (c.block)
            pg_pool_give(context, c.block);
    }
    return status;
}

int pg_solver_run(pg_context *context, const pg_problem *problem, bool *started) {
    /* The kernel is waited for now, while the call can still be made again. */
    if ((problem->batched && context->device->is_cuda && !pointers_kernel(context)) ||
        pg_catch_up_unlocked(context) < 0)
        return -1;
    if (!context->device->is_cuda) {
        *started = true;
        return PG_UNLOCKED(context, pg_stand_ins.solve(problem));
    }
    request wanted = {problem, started};
    return pg_library_call(context, &context->default_stream,
                           (pg_library_work){problem->routine, run_calls, &wanted, started, 0});
}
