/* A matrix product as a multiplication and a sum on the tape. */
#include "engine/primitives/matmul_methods.h"

static int64_t distinct_elements(const pg_view *view) {
    int64_t count = 1;
    for (int axis = 0; axis < view->rank; axis++)
        count *= view->strides[axis] ? view->shape[axis] : 1;
    return count;
}

/* Whether only the tape would spread the work over the device, by splitting each sum. */
static bool is_few_long_sums(const pg_matmul *p) {
    int64_t results = pg_view_size(&p->c);
    return is_floating(p->dtype) ? results == 1 : results <= 1024 && columns(&p->a) >= 1024;
}

static bool suits_tape(const pg_matmul *p) {
    int64_t terms = pg_view_size(&p->c) * columns(&p->a);
    return is_few_long_sums(p) || terms == distinct_elements(&p->a) ||
           terms == distinct_elements(&p->b);
}

int pg_matmul_on_tape(const pg_matmul *p) {
    PG_ASSUME(p->c.rank >= 2 && p->a.rank == p->c.rank && p->b.rank == p->c.rank);
    if (p->c.rank == PG_MAX_RANK || !suits_tape(p))
        return 0;
    pg_dtype working = p->dtype == PG_FLOAT16 ? PG_FLOAT32 : p->dtype;
    int summed = p->c.rank - 1;
    pg_view a, b, sums; /* with the axes (..., m, k, n) */
    pg_view_copy(&a, &p->a);
    pg_view_copy(&b, &p->b);
    pg_view_copy(&sums, &p->c);
    pg_view_insert_axis(&a, summed + 1, columns(&p->c));
    pg_view_insert_axis(&b, summed - 1, rows(&p->c));
    pg_view_insert_axis(&sums, summed, 1);
    pg_input factors[] = {pg_array_input(&a, working), pg_array_input(&b, working)};
    return pg_record_sum_of_products(factors, 1u << summed, &sums) < 0 ? -1 : 1;
}
