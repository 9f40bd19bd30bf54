/* A product as multiplications and sums on the tape, which needs no operand to be in memory. */
#include "engine/primitives/matmul_methods.h"

/* For a large operand times a few columns. Each column adds a load for each term, which comes from
 * the cache, and an accumulator. A BLAS is quicker from a few more on, and for short sums. */
enum {
    MAX_COLUMNS = 4,
    MAX_ROWS_ON_THE_LEFT = 3,       /* whose sums run across the large operand's grain */
    MAX_COLUMNS_BESIDE_WINDOWS = 8, /* which a BLAS would need a copy of */
    MIN_ROWS = 17,                  /* fewer make a thin product */
    MIN_TERMS = 32,
    MIN_OPERAND_SIZE = 16, /* in units of pg_settings.large_bytes */
};

/* Whether only the tape would spread the work over the device, by splitting each sum. */
static bool is_few_long_sums(const pg_matmul *p) {
    int64_t results = pg_view_size(&p->c);
    return is_floating(p->dtype) ? results == 1
                                 : results <= 1024 && group_size(p, PG_SUMMED) >= 1024;
}

/* How many different elements of the other operand each element of this one is multiplied by. */
static int64_t uses_of(const pg_matmul *p, const pg_view *operand) {
    const pg_view *other = operand == &p->a ? &p->b : &p->a;
    int64_t uses = group_size(p, group_lacked_by(p, operand));
    for (int axis = 0; axis < p->axes[PG_BATCH]; axis++)
        uses *= !operand->strides[axis] && other->strides[axis] ? operand->shape[axis] : 1;
    return uses;
}

/* Whether `large` meets only a few columns, or from the left a few rows. */
static bool meets_few_vectors(const pg_matmul *p, const pg_view *large, const pg_view *small) {
    int64_t vectors = group_size(p, group_lacked_by(p, large));
    if (vectors > MAX_COLUMNS_BESIDE_WINDOWS || pg_view_bytes(large) <= pg_settings.large_bytes ||
        uses_of(p, large) != vectors || group_size(p, group_lacked_by(p, small)) < MIN_ROWS)
        return false;
    if (pg_matmul_repeats_memory(p, large))
        return true;
    int most = large == &p->a ? MAX_COLUMNS : MAX_ROWS_ON_THE_LEFT;
    /* Work on escaped memory is not deferred, so each vector would take a pass of its own. */
    return vectors <= most && group_size(p, PG_SUMMED) >= MIN_TERMS &&
           pg_view_bytes(large) > MIN_OPERAND_SIZE * pg_settings.large_bytes &&
           !large->storage->escaped;
}

/* One of the product's views, with the axes of all four groups. */
static void spread(pg_view *to, const pg_matmul *p, const pg_view *view) {
    pg_axis_group lacked = group_lacked_by(p, view);
    int first = first_axis_of(p, lacked);
    pg_view_copy(to, view);
    for (int axis = first; axis < first + p->axes[lacked]; axis++)
        pg_view_insert_axis(to, axis, lacked == PG_SUMMED ? 1 : axis_length(p, axis));
}

static int sum_terms(const pg_matmul *p) {
    pg_view a, b, sums;
    spread(&a, p, &p->a);
    spread(&b, p, &p->b);
    spread(&sums, p, &p->c);
    uint64_t summed = ((UINT64_C(1) << p->axes[PG_SUMMED]) - 1) << first_axis_of(p, PG_SUMMED);
    pg_input factors[] = {pg_array_input(&a, working_dtype(p)),
                          pg_array_input(&b, working_dtype(p))};
    return pg_record_sum_of_products(factors, (uint32_t)summed, &sums);
}

int pg_dot_on_tape(const pg_view *a, const pg_view *b, pg_dtype dtype, const pg_view *c) {
    pg_view sum;
    pg_view_copy(&sum, c);
    pg_view_insert_axis(&sum, 0, 1);
    pg_input factors[] = {pg_array_input(a, widened_half(dtype)),
                          pg_array_input(b, widened_half(dtype))};
    return pg_record_sum_of_products(factors, 1, &sum);
}

/* A sum for each position along the axes from `axis` up to `end`. The sums have one shape, so they
 * share a kernel, which loads or computes the large operand once. */
static int sum_each_vector(pg_matmul *p, int axis, int end) {
    if (axis == end)
        return sum_terms(p);
    int64_t length = axis_length(p, axis);
    int status = 0;
    for (int64_t i = 0; i < length && status == 0; i++) {
        pg_matmul_narrow(p, axis, i, 1);
        status = sum_each_vector(p, axis + 1, end);
        pg_matmul_narrow(p, axis, -i, length);
    }
    return status;
}

/* The vectors are first stored one after another, so that threads load them in whole words. */
static int multiply_by_vectors(pg_matmul *p, pg_axis_group group) {
    pg_context *context = p->c.storage->context;
    pg_view *small = group == PG_COLUMNS ? &p->b : &p->a, given;
    int order[PG_MAX_RANK], batch = p->axes[PG_BATCH], first = first_axis_of(p, group);
    int turn = group == PG_COLUMNS ? p->axes[PG_SUMMED] : 0; /* puts the summed axes last */
    for (int i = 0; i < small->rank; i++)
        order[i] = i < batch ? i : batch + (i - batch + turn) % (small->rank - batch);
    for (int axis = 0; axis < batch; axis++)
        small->shape[axis] = small->strides[axis] ? small->shape[axis] : 1;
    pg_view_copy(&given, small);
    pg_view_set_dtype(small, working_dtype(p));
    bool failed = pg_view_allocate(small, context, order) < 0 ||
                  pg_record_copy(&given, small) < 0 ||
                  pg_gate(small->storage, PG_READ, &context->default_stream) < 0;
    for (int axis = 0; axis < batch; axis++) {
        small->strides[axis] = given.strides[axis] ? small->strides[axis] : 0;
        small->shape[axis] = p->c.shape[axis];
    }
    failed = failed || sum_each_vector(p, first, first + p->axes[group]) < 0;
    pg_storage_release(small->storage);
    return failed ? -1 : 0;
}

static int multiply_by_columns(pg_matmul *p) { return multiply_by_vectors(p, PG_COLUMNS); }
static int multiply_by_rows(pg_matmul *p) { return multiply_by_vectors(p, PG_ROWS); }

int pg_matmul_on_tape(pg_matmul *p) {
    int status;
    if (p->c.rank + p->axes[PG_SUMMED] > PG_MAX_RANK)
        return 0;
    if (is_few_long_sums(p) || uses_of(p, &p->a) == 1 || uses_of(p, &p->b) == 1)
        status = sum_terms(p);
    else if (meets_few_vectors(p, &p->a, &p->b))
        status = pg_matmul_in_steps(p, multiply_by_columns);
    else if (meets_few_vectors(p, &p->b, &p->a))
        status = pg_matmul_in_steps(p, multiply_by_rows);
    else
        return 0;
    return status < 0 ? -1 : 1;
}
