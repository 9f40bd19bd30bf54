#include "engine/primitives/matmul.h"

#include "engine/primitives/matmul_methods.h"
#include "library/blas.h"

/* Past this many calls for matrices with so few multiplications, it is quicker to copy them into
 * one evenly spaced batch. */
enum { MAX_CALLS = 8, SMALL_WORK = 1 << 21 };

static int64_t matrix_count(const pg_view *view) {
    return pg_shape_size(view->shape, view->rank - 2);
}

static void remove_axis(pg_view *view, int axis) {
    for (view->rank--; axis < view->rank; axis++) {
        view->shape[axis] = view->shape[axis + 1];
        view->strides[axis] = view->strides[axis + 1];
    }
}

static void swap_axes(pg_view *view, int one, int other) {
    int64_t length = view->shape[one], stride = view->strides[one];
    view->shape[one] = view->shape[other];
    view->strides[one] = view->strides[other];
    view->shape[other] = length;
    view->strides[other] = stride;
}

static void remove_batch_axis(pg_matmul *p, int axis) {
    remove_axis(&p->a, axis);
    remove_axis(&p->b, axis);
    remove_axis(&p->c, axis);
    p->axes[PG_BATCH]--;
}

/* The BLAS */

/* The elements from one row to the next, if each row is dense and none overlap; else 0. */
static int64_t row_pitch(const pg_view *view, bool transposed) {
    int slow = view->rank - 2 + transposed, fast = view->rank - 1 - transposed;
    if (view->shape[fast] > 1 && view->strides[fast] != view->itemsize)
        return 0;
    int64_t pitch =
        view->shape[slow] > 1 ? view->strides[slow] / view->itemsize : view->shape[fast];
    return pitch >= view->shape[fast] ? pitch : 0;
}

static bool blas_can_address(const pg_view *view) {
    for (int axis = 0; axis < view->rank - 2; axis++)
        if (view->strides[axis] < 0)
            return false;
    return row_pitch(view, false) || row_pitch(view, true);
}

/* The transposes of the view's matrices: what a column-major library sees in row-major data. */
static pg_matrices transposes(const pg_view *view) {
    int64_t pitch = row_pitch(view, false);
    return (pg_matrices){pg_view_address(view), pitch ? pitch : row_pitch(view, true),
                         view->strides[0] / view->itemsize, !pitch};
}

/* It computes c' = b' a', which is c in row-major order. */
static int call_blas(pg_context *context, const pg_matmul *p) {
    pg_gemm gemm = {.type = "efdFD"[p->dtype - PG_FLOAT16],
                    .m = columns(&p->c),
                    .n = rows(&p->c),
                    .k = columns(&p->a),
                    .count = p->c.shape[0],
                    .a = transposes(&p->b),
                    .b = transposes(&p->a),
                    .c = transposes(&p->c)};
    return pg_blas_gemm(context, &gemm);
}

/* Layout */

/* The view as a stack of matrices over the batch's shape, with an axis added for each that it
 * lacks. */
static void as_stack(pg_view *to, const pg_view *from, int batch_rank, const int64_t *batch,
                     bool has_rows, bool has_columns) {
    pg_view_copy(to, from);
    int own = from->rank - has_rows - has_columns;
    for (int axis = 0; axis < batch_rank; axis++) {
        to->shape[axis] = batch[axis];
        to->strides[axis] = pg_broadcast_stride(from, batch_rank + has_rows + has_columns, axis);
    }
    to->rank = batch_rank + 2;
    to->shape[batch_rank] = has_rows ? from->shape[own] : 1;
    to->strides[batch_rank] = has_rows ? from->strides[own] : 0;
    to->shape[batch_rank + 1] = has_columns ? from->shape[own + has_rows] : 1;
    to->strides[batch_rank + 1] = has_columns ? from->strides[own + has_rows] : 0;
}

/* Whether the two axes are as good as one. */
static bool continues(const pg_view *view, int outer, int inner) {
    return view->shape[inner] == 1 ||
           view->strides[outer] == view->strides[inner] * view->shape[inner];
}

/* Makes `inner` run over both axes. The caller removes `outer`. */
static void absorb(pg_view *view, int outer, int inner) {
    if (view->shape[inner] == 1)
        view->strides[inner] = view->strides[outer];
    view->shape[inner] *= view->shape[outer];
}

/* A stack of matrices times one matrix is one taller product: (s, m, k) @ (k, n) is (s * m, k) @
 * (k, n). `side` is the axis that grows, by the batch's `axis`. */
static bool fold(pg_view *stack, const pg_view *single, pg_view *c, int axis, int side) {
    if (single->strides[axis] || !continues(stack, axis, side) || !continues(c, axis, side))
        return false;
    absorb(stack, axis, side);
    absorb(c, axis, side);
    return true;
}

/* Joins two batch axes, if all three views allow it. */
static bool merge_with_next(pg_matmul *p, int axis) {
    if (axis + 3 >= p->c.rank || !continues(&p->a, axis, axis + 1) ||
        !continues(&p->b, axis, axis + 1) || !continues(&p->c, axis, axis + 1))
        return false;
    absorb(&p->a, axis, axis + 1);
    absorb(&p->b, axis, axis + 1);
    absorb(&p->c, axis, axis + 1);
    return true;
}

static void shorten_batch(pg_matmul *p) {
    for (int axis = p->c.rank - 3; axis >= 0; axis--)
        if (fold(&p->a, &p->b, &p->c, axis, p->c.rank - 2) ||
            fold(&p->b, &p->a, &p->c, axis, p->c.rank - 1) || merge_with_next(p, axis))
            remove_batch_axis(p, axis);
}

static int longest_batch_axis(const pg_view *view) {
    int longest = 0;
    for (int axis = 1; axis < view->rank - 2; axis++)
        longest = view->shape[axis] > view->shape[longest] ? axis : longest;
    return longest;
}

/* (a b)' = b' a' */
static void transpose_matmul(pg_matmul *p) {
    pg_view a = p->a;
    p->a = p->b;
    p->b = a;
    swap_axes(&p->a, a.rank - 2, a.rank - 1);
    swap_axes(&p->b, a.rank - 2, a.rank - 1);
    swap_axes(&p->c, a.rank - 2, a.rank - 1);
}

/* Points the view at a copy in C order, and puts the copy's handle in *owned. A matrix that is
 * broadcast along a batch axis is copied once, unless `expand` asks for all its repeats. */
static int replace_with_copy(pg_view *view, pg_dtype dtype, bool expand, pg_storage **owned) {
    pg_view from = *view, copy;
    for (int axis = 0; axis < from.rank - 2 && !expand; axis++)
        from.shape[axis] = from.strides[axis] ? from.shape[axis] : 1;
    if (pg_view_allocate_like(&copy, &from, dtype, 'C') < 0)
        return -1;
    int status = pg_record_copy(&from, &copy);
    pg_storage_release(*owned);
    *owned = copy.storage;
    for (int axis = 0; axis < from.rank; axis++)
        if (copy.shape[axis] != view->shape[axis]) {
            copy.shape[axis] = view->shape[axis];
            copy.strides[axis] = 0;
        }
    pg_view_copy(view, &copy);
    return status;
}

static bool is_usable(const pg_view *view, pg_dtype dtype, bool by_blas) {
    return view->dtype == dtype && pg_view_is_aligned(view, view->itemsize) &&
           !pg_is_part_of_unstorable(view) && (!by_blas || blas_can_address(view));
}

/* One call takes the longest batch axis, and a loop takes any others. */
static int run_batches(pg_context *context, pg_matmul *p, bool by_blas) {
    if (by_blas && pg_blas_load(context) < 0)
        return -1;
    pg_view *views[] = {&p->a, &p->b, &p->c};
    int longest = longest_batch_axis(&p->c), outer = p->c.rank > 3 ? p->c.rank - 3 : 0;
    int64_t shape[PG_MAX_RANK], strides[3][PG_MAX_RANK], offsets[3];
    for (int i = 0; i < 3; i++) {
        if (views[i]->rank == 2)
            pg_view_insert_axis(views[i], 0, 1);
        swap_axes(views[i], longest, outer);
        offsets[i] = views[i]->offset;
        for (int axis = 0; axis < outer; axis++) {
            shape[axis] = views[i]->shape[0];
            strides[i][axis] = views[i]->strides[0];
            remove_axis(views[i], 0);
        }
    }
    for (int64_t call = 0, calls = pg_shape_size(shape, outer); call < calls; call++) {
        for (int i = 0; i < 3; i++) {
            views[i]->offset = offsets[i];
            for (int64_t axis = 0, rest = call; axis < outer; rest /= shape[axis++])
                views[i]->offset += rest % shape[axis] * strides[i][axis];
        }
        if (pass_gates(context, p) < 0 ||
            (by_blas ? call_blas(context, p) : pg_matmul_launch(context, p)) < 0)
            return -1;
    }
    return 0;
}

static bool takes_many_small_calls(const pg_matmul *p) {
    return p->c.rank > 3 &&
           matrix_count(&p->c) / p->c.shape[longest_batch_axis(&p->c)] > MAX_CALLS &&
           rows(&p->c) * columns(&p->c) < SMALL_WORK / columns(&p->a);
}

static int multiply_stacks(pg_matmul *p) {
    PG_ASSUME(p->c.rank >= 2 && p->a.rank == p->c.rank && p->b.rank == p->c.rank);
    if (columns(&p->a) == 1)
        return pg_record(
            PG_OP_MULTIPLY,
            (pg_input[]){pg_array_input(&p->a, p->dtype), pg_array_input(&p->b, p->dtype)},
            p->dtype, &p->c);
    pg_context *context = p->c.storage->context;
    pg_storage *owned[3] = {0}; /* of the temporaries for a, b and c */
    pg_view destination;
    int status = -1;
    shorten_batch(p);
    bool thin = pg_matmul_is_thin(p);
    bool by_blas = is_floating(p->dtype) && !pg_matmul_is_tiny(p) && !thin;
    bool expand = takes_many_small_calls(p);
    pg_view_copy(&destination, &p->c);
    if (!is_usable(&p->c, p->dtype, by_blas) || pg_views_may_overlap(&p->c, &p->a) ||
        pg_views_may_overlap(&p->c, &p->b)) {
        if (pg_view_allocate_like(&p->c, &destination, p->dtype, 'C') < 0)
            goto done;
        owned[2] = p->c.storage;
    }
    pg_view result, *operands[] = {&p->a, &p->b};
    pg_view_copy(&result, &p->c);
    for (int i = 0; i < 2; i++)
        if ((expand || !is_usable(operands[i], p->dtype, by_blas)) &&
            replace_with_copy(operands[i], p->dtype, expand, &owned[i]) < 0)
            goto done;
    for (int axis = p->c.rank - 4; axis >= 0; axis--)
        if (merge_with_next(p, axis))
            remove_batch_axis(p, axis);
    if (!row_pitch(&p->c, false) && row_pitch(&p->c, true))
        transpose_matmul(p);
    status = thin ? pg_matmul_launch_thin(context, p) : run_batches(context, p, by_blas);
    if (status == 0 && owned[2])
        status = pg_record_copy(&result, &destination);
done:
    for (int i = 0; i < 3; i++)
        pg_storage_release(owned[i]);
    return status;
}

/* Makes the view a stack of matrices of this shape, if that takes no copy. */
static bool merge_axes(pg_view *view, int batch_rank, int64_t height, int64_t width) {
    pg_view merged;
    pg_view_copy(&merged, view);
    merged.rank = batch_rank + 2;
    merged.shape[batch_rank] = height;
    merged.shape[batch_rank + 1] = width;
    if (!pg_view_reshape(&merged, view))
        return false;
    pg_view_copy(view, &merged);
    return true;
}

int pg_matmul_in_memory(pg_matmul *p) {
    if (p->axes[PG_ROWS] == 1 && p->axes[PG_SUMMED] == 1 && p->axes[PG_COLUMNS] == 1)
        return multiply_stacks(p);
    int batch_rank = p->axes[PG_BATCH], status = -1;
    if (batch_rank > PG_MAX_RANK - 2)
        return pg_fail(PG_VALUE_ERROR,
                       "a product has %d batch axes, but at most %d fit; merge some", batch_rank,
                       PG_MAX_RANK - 2);
    int64_t m = group_size(p, PG_ROWS), k = group_size(p, PG_SUMMED), n = group_size(p, PG_COLUMNS);
    int64_t heights[] = {m, k, m}, widths[] = {k, n, n};
    pg_view *views[] = {&p->a, &p->b, &p->c}, given, copy;
    pg_storage *owned[3] = {0};
    for (int i = 0; i < 3; i++) {
        if (merge_axes(views[i], batch_rank, heights[i], widths[i]))
            continue;
        pg_view_copy(&given, views[i]);
        if (pg_view_allocate_like(&copy, &given, p->dtype, 'C') < 0)
            goto done;
        owned[i] = copy.storage;
        if (views[i] != &p->c && pg_record_copy(&given, &copy) < 0)
            goto done;
        pg_view_copy(views[i], &copy);
        merge_axes(views[i], batch_rank, heights[i], widths[i]);
    }
    p->axes[PG_ROWS] = p->axes[PG_SUMMED] = p->axes[PG_COLUMNS] = 1;
    status = multiply_stacks(p);
    if (status == 0 && owned[2]) /* c came last, so these two are its */
        status = pg_record_copy(&copy, &given);
done:
    for (int i = 0; i < 3; i++)
        pg_storage_release(owned[i]);
    return status;
}

/* Choosing the method */

void pg_matmul_narrow(pg_matmul *p, int axis, int64_t start, int64_t length) {
    pg_view *views[] = {&p->a, &p->b, &p->c};
    for (int i = 0; i < 3; i++) {
        int own = own_axis(p, views[i], axis);
        if (own >= 0) {
            views[i]->offset += start * views[i]->strides[own];
            views[i]->shape[own] = length;
        }
    }
}

int pg_matmul_in_steps(pg_matmul *p, int (*method)(pg_matmul *)) {
    if (!p->c.storage->escaped && p->c.storage != p->a.storage && p->c.storage != p->b.storage)
        return method(p);
    pg_view destination = p->c;
    bool failed = pg_view_allocate_like(&p->c, &destination, p->dtype, 'C') < 0 || method(p) < 0 ||
                  pg_record_copy(&p->c, &destination) < 0;
    pg_storage_release(p->c.storage);
    return failed ? -1 : 0;
}

static int multiply(pg_matmul *p) {
    int64_t terms = group_size(p, PG_SUMMED);
    if (!pg_view_size(&p->c))
        return 0;
    if (!terms)
        return pg_record(PG_OP_COPY, &(pg_input){.kind = PG_INPUT_SCALAR, .dtype = p->c.dtype},
                         p->c.dtype, &p->c);
    for (int axis = p->axes[PG_BATCH] - 1; axis >= 0; axis--)
        if (p->c.shape[axis] == 1)
            remove_batch_axis(p, axis);
    int done = terms > 1 ? pg_matmul_on_tape(p) : 0;
    if (!done && terms > 1)
        done = pg_matmul_in_blocks(p);
    return done ? (done < 0 ? -1 : 0) : pg_matmul_in_memory(p);
}

int pg_contract(const pg_view *a, const pg_view *b, int batch_axes, int summed_axes, pg_dtype dtype,
                const pg_view *c) {
    pg_matmul product;
    product.dtype = dtype;
    product.axes[PG_BATCH] = batch_axes;
    product.axes[PG_ROWS] = a->rank - batch_axes - summed_axes;
    product.axes[PG_SUMMED] = summed_axes;
    product.axes[PG_COLUMNS] = b->rank - batch_axes - summed_axes;
    pg_view_copy(&product.a, a);
    pg_view_copy(&product.b, b);
    pg_view_copy(&product.c, c);
    return multiply(&product);
}

int pg_multiply_matrices(const pg_view *a, const pg_view *b, pg_dtype dtype, const pg_view *c) {
    bool has_rows = a->rank > 1, has_columns = b->rank > 1;
    if (!has_rows && !has_columns && !c->rank && a->shape[0] > 1)
        return pg_dot_on_tape(a, b, dtype, c);
    int batch_rank = c->rank - has_rows - has_columns;
    pg_matmul stacks;
    stacks.dtype = dtype;
    stacks.axes[PG_BATCH] = batch_rank;
    stacks.axes[PG_ROWS] = stacks.axes[PG_SUMMED] = stacks.axes[PG_COLUMNS] = 1;
    as_stack(&stacks.a, a, batch_rank, c->shape, has_rows, true);
    as_stack(&stacks.b, b, batch_rank, c->shape, true, has_columns);
    as_stack(&stacks.c, c, batch_rank, c->shape, has_rows, has_columns);
    return multiply(&stacks);
}
