/* The way through the gate to library/cusparse.h. */
#include "engine/sparse/sparse.h"

/* For views that have passed the gate. */
static pg_sparse_matrix addresses_of(const pg_csr *matrix, int64_t columns) {
    static const char letters[PG_DTYPE_COUNT] = {
        [PG_FLOAT32] = 'f', [PG_FLOAT64] = 'd', [PG_COMPLEX64] = 'F', [PG_COMPLEX128] = 'D'};
    return (pg_sparse_matrix){.type = letters[matrix->data->dtype],
                              .rows = matrix->indptr->shape[0] - 1,
                              .columns = columns,
                              .entries = matrix->indices->shape[0],
                              .indptr = pg_view_address(matrix->indptr),
                              .indices = pg_view_address(matrix->indices),
                              .data = pg_view_address(matrix->data)};
}

#define USES(matrix, intent)                                                                       \
    {(matrix)->indptr->storage, intent}, {(matrix)->indices->storage, intent}, {                   \
        (matrix)->data->storage, intent                                                            \
    }

int pg_sparse_times_sparse(const pg_csr *a, const pg_csr *b, int64_t columns, const pg_csr *c) {
    pg_context *context = c->data->storage->context;
    const pg_use uses[] = {USES(a, PG_READ), USES(b, PG_READ), USES(c, PG_WRITE)};
    if (pg_cusparse_load(context) < 0 ||
        pg_gate_all(uses, PG_COUNT(uses), &context->default_stream) < 0)
        return -1;
    pg_spgemm product = {addresses_of(a, b->indptr->shape[0] - 1), addresses_of(b, columns),
                         addresses_of(c, columns)};
    return pg_cusparse_multiply(context, &product);
}

int pg_solve_triangle(pg_triangle *triangle, const pg_csr *a, const pg_view *b, const pg_view *x) {
    pg_context *context = x->storage->context;
    const pg_use uses[] = {USES(a, PG_READ), {b->storage, PG_READ}, {x->storage, PG_WRITE}};
    if (pg_cusparse_load(context) < 0 ||
        pg_gate_all(uses, PG_COUNT(uses), &context->default_stream) < 0)
        return -1;
    pg_spsm system = {triangle, addresses_of(a, b->shape[0]), pg_view_address(b),
                      pg_view_address(x), pg_view_size(b) / b->shape[0]};
    return pg_cusparse_solve(context, &system);
}
