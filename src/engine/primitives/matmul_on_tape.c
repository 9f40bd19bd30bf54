/* A matrix product as a multiplication and a sum on the tape. */
#include "engine/primitives/matmul_methods.h"

#include "engine/tape/tape.h"

enum {
    /* The tape reserves memory for the terms of a sum, though it never stores them. Past this
     * size a launch costs nothing beside the work, so the BLAS does as well without. */
    MAX_RESERVED_BYTES = 512 << 20,
    PIECE_BYTES = 32 << 20, /* reserved at a time for a sum that is too long for that */
};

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

static bool suits_one_pass(const pg_matmul *p) {
    int64_t results = pg_view_size(&p->c), k = columns(&p->a);
    if (results > MAX_RESERVED_BYTES / pg_dtypes[p->dtype].size / k)
        return false;
    if (is_few_long_sums(p))
        return true;
    /* With as many terms as one operand has elements, as for a matrix times a vector, the tape
     * reads that operand once. Work on escaped memory is not deferred, so its terms would be
     * stored. */
    return (results * k == distinct_elements(&p->a) || results * k == distinct_elements(&p->b)) &&
           !p->a.storage->escaped && !p->b.storage->escaped;
}

/* A tape that reduces other axes of this shape would take the multiplication but not the sum, and
 * so store the terms. */
static int flush_crossing_reductions(pg_context *context, const pg_view *space, int summed) {
    int64_t shape[PG_MAX_RANK];
    uint32_t axes = 0;
    int rank = 0;
    for (int axis = 0; axis < space->rank; axis++)
        if (space->shape[axis] > 1) {
            axes |= (uint32_t)(axis == summed) << rank;
            shape[rank++] = space->shape[axis];
        }
    for (pg_tape *tape = context->engine->tapes; tape < context->engine->tapes + PG_TAPES; tape++)
        if (tape->node_count && tape->plan.axes && tape->plan.axes != axes && tape->rank == rank &&
            pg_same_extents(tape->shape, shape, rank))
            return pg_tape_flush(context, tape, "a product sums over another axis");
    return 0;
}

/* sums = (a * b).sum(axis=-2) for views of axes (..., m, k, n). Returns as pg_matmul_on_tape does.
 */
static int sum_terms(const pg_view *a, const pg_view *b, pg_dtype dtype, const pg_view *sums) {
    pg_context *context = sums->storage->context;
    PG_ASSUME(a->rank >= 3);
    int summed = a->rank - 2, order[PG_MAX_RANK];
    pg_view terms;
    pg_view_copy(&terms, a);
    pg_view_set_dtype(&terms, dtype);
    pg_common_order((const pg_view *[]){a, b}, 2, terms.rank, order);
    if (pg_view_allocate(&terms, context, order) < 0)
        return pg_last_error_kind() == PG_MEMORY_ERROR ? 0 : -1;
    pg_input factors[] = {pg_array_input(a, dtype), pg_array_input(b, dtype)};
    pg_input input = pg_array_input(&terms, dtype);
    bool failed = flush_crossing_reductions(context, &terms, summed) < 0 ||
                  pg_record(PG_OP_MULTIPLY, factors, dtype, &terms) < 0 ||
                  pg_record_reduction(PG_REDUCER_SUM, &input, 1u << summed, sums) < 0;
    pg_storage_release(terms.storage);
    return failed ? -1 : 1;
}

/* The same, with k cut into pieces whose sums are then added up. Scribbles on a and b. */
static int sum_in_pieces(pg_view *a, pg_view *b, pg_dtype dtype, const pg_view *sums) {
    int summed = a->rank - 2, status = 1;
    int64_t k = a->shape[summed], step = PIECE_BYTES / pg_dtypes[dtype].size / pg_view_size(sums);
    pg_view partials, one;
    pg_view_copy(&partials, sums);
    pg_view_set_dtype(&partials, dtype);
    partials.shape[summed] = pg_divide_up(k, step);
    if (pg_view_allocate(&partials, sums->storage->context, NULL) < 0)
        return -1;
    one = partials;
    one.shape[summed] = 1;
    for (int64_t left = k; left > 0 && status > 0; left -= step) {
        a->shape[summed] = b->shape[summed] = left < step ? left : step;
        status = sum_terms(a, b, dtype, &one);
        a->offset += step * a->strides[summed];
        b->offset += step * b->strides[summed];
        one.offset += one.strides[summed];
    }
    pg_input input = pg_array_input(&partials, dtype);
    if (status > 0 && pg_record_reduction(PG_REDUCER_SUM, &input, 1u << summed, sums) < 0)
        status = -1;
    pg_storage_release(partials.storage);
    return status;
}

int pg_matmul_on_tape(const pg_matmul *p) {
    PG_ASSUME(p->c.rank >= 2 && p->a.rank == p->c.rank && p->b.rank == p->c.rank);
    bool one_pass = suits_one_pass(p), pieces = is_few_long_sums(p);
    if (p->c.rank == PG_MAX_RANK || !(one_pass || pieces))
        return 0;
    pg_dtype working = p->dtype == PG_FLOAT16 ? PG_FLOAT32 : p->dtype;
    int summed = p->c.rank - 1;
    pg_view a, b, sums;
    pg_view_copy(&a, &p->a);
    pg_view_copy(&b, &p->b);
    pg_view_copy(&sums, &p->c);
    pg_view_insert_axis(&a, summed + 1, columns(&p->c));
    pg_view_insert_axis(&b, summed - 1, rows(&p->c));
    pg_view_insert_axis(&sums, summed, 1);
    int status = one_pass ? sum_terms(&a, &b, working, &sums) : 0;
    return !status && pieces ? sum_in_pieces(&a, &b, working, &sums) : status;
}
