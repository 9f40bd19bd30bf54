#include "engine/primitives/factor.h"

#include <string.h>

#include "engine/primitives/primitives.h"

enum { SOLVE, SLOGDET, CHOLESKY, QR, ROUTINE_COUNT };
static const char *const routines[] = {"solve", "slogdet", "cholesky", "qr"};

typedef struct {
    uint8_t routine, dtype;
} kernel_key;

static void write_source(FILE *out, const void *bytes) {
    const kernel_key *key = bytes;
    const char *type = pg_dtypes[key->dtype].kernel_type;
    pg_write_prelude(out, pg_is_complex(key->dtype));
    fprintf(out,
            "#include \"pg/primitives/factor.cuh\"\n"
            "extern \"C\" __global__ void __launch_bounds__(%d)\n"
            "pygpu_factor(PG_PARAMETER(pg_factor_problem) problem) {\n"
            "    __shared__ factor::Wide<%s> cells[PG_FACTOR_CELLS];\n"
            "    factor::%s(factor::Team<%s>(problem, cells));\n}\n",
            PG_BLOCK_THREADS, type, routines[key->routine], type);
}

/* The elements from one matrix to the next; 0 if a single one serves every result. */
static int64_t step_of(const pg_view *stack) {
    int64_t elements = pg_shape_size(stack->shape + stack->rank - 2, 2);
    return pg_view_size(stack) == elements ? 0 : elements;
}

/* A team of `lanes` threads factors one matrix, a column to each thread. A block takes as many
 * teams as fit in its shared memory, which has 2 * m + 1 rows of an odd length, with a cell for
 * each thread. */
static pg_grid grid_for(const pg_factor_problem *p, int lanes) {
    int threads = (PG_FACTOR_CELLS / (2 * p->m + 1) - 1) | 1;
    int64_t teams = p->count * p->chunks;
    int64_t each = (threads < PG_BLOCK_THREADS ? threads : PG_BLOCK_THREADS) / lanes;
    each = each < teams ? each : teams;
    return (pg_grid){
        {(unsigned)pg_divide_up(teams, each), 1, 1}, {(unsigned)lanes, (unsigned)each, 1}, 0};
}

int pg_factor_small(const char *routine, const pg_view *a, const pg_view *b, const pg_view *first,
                    const pg_view *second) {
    static const pg_kernel_family family = {"pygpu_factor", write_source};
    kernel_key key = {0, (uint8_t)first->dtype};
    while (strcmp(routines[key.routine], routine) != 0)
        if (++key.routine == ROUTINE_COUNT)
            return pg_fail(PG_VALUE_ERROR, "there is no %s for small matrices", routine);
    bool gives_matrices = key.routine != SLOGDET;
    pg_factor_problem p = {.a_step = step_of(a),
                           .b_step = b ? step_of(b) : 0,
                           .count = pg_shape_size(first->shape, first->rank - 2 * gives_matrices),
                           .sides = gives_matrices ? first->shape[first->rank - 1] : 1,
                           .m = (int)a->shape[a->rank - 2],
                           .n = (int)a->shape[a->rank - 1]};
    int lanes = key.routine == QR && p.sides > p.n ? (int)p.sides : p.n;
    p.chunks = pg_divide_up(p.sides, lanes);
    pg_scratch scratch = pg_scratch_for(first);
    PG_SCRATCH_EXPECT(&scratch, a, b);
    p.a = pg_scratch_input(&scratch, a);
    p.b = b ? pg_scratch_input(&scratch, b) : 0;
    p.first = pg_scratch_output(&scratch, first);
    p.second = pg_scratch_output(&scratch, second);
    pg_scratch_launch_grid(&scratch, pg_scratch_kernel(&scratch, &family, &key, sizeof key),
                           grid_for(&p, lanes), PG_VALUES(p));
    return pg_scratch_release(&scratch);
}

int pg_factor_by_library(pg_problem *matrices, const pg_view *const *views, int count,
                         bool *started) {
    pg_context *context = views[0]->storage->context;
    pg_use uses[1 + PG_MAX_SOLVER_ARRAYS];
    bool keeps_a = strncmp(matrices->routine, "trsm", 4) == 0;
    for (int i = 0; i < count; i++)
        uses[i] = (pg_use){views[i]->storage, i == 1 && keeps_a ? PG_READ : PG_WRITE};
    if (pg_solver_load(context, matrices) < 0 ||
        pg_gate_all(uses, count, &context->default_stream) < 0)
        return -1;
    for (int i = 0; i < count; i++) {
        const pg_view *view = views[i];
        pg_stack *stack = i ? &matrices->arrays[i - 1] : &matrices->info;
        *stack = (pg_stack){pg_view_address(view), pg_dtypes[view->dtype].kind, view->itemsize,
                            pg_view_size(view) / matrices->count};
    }
    return pg_solver_run(context, matrices, started);
}
