/* A product in blocks, so that a method that needs its operands in memory gets a part at a time.
 *
 * The product is halved, again and again, until each operand is within its limit. Halving a summed
 * axis leaves two results to add. */
#include "engine/primitives/matmul_methods.h"

enum {
    /* These three are in units of pg_settings.large_bytes. A BLAS needs a copy of windows anyway,
     * and one of this size is still in an H100's cache when the BLAS reads it. */
    BLOCK_OF_WINDOWS = 32,
    /* Any other operand is cut whether or not it is stored, as the blocks decide the bits. So only
     * a huge one is, into blocks that each keep the device busy. */
    LARGEST_UNCUT = 1024,
    BLOCK_OF_OTHERS = 256,
    MIN_TIMES_RESULT = 4, /* beside a result of about its size, cutting an operand saves little */
    MAX_ASPECT = 16,      /* a block with longer sums than this many times its rows is cut across */
    ROUND = 64,           /* most blocks are a multiple of this long, which fills a BLAS's tiles */
    ALIGNMENT = 16,       /* bytes; a BLAS chooses its kernel by whether operands have it */
};

static bool repeats_in_batch(const pg_matmul *p, const pg_view *operand, int axis) {
    return axis < p->axes[PG_BATCH] && !operand->strides[axis];
}

/* Of a copy, which needs a matrix only once if it is broadcast over the batch. */
static int64_t elements_of(const pg_matmul *p, const pg_view *operand) {
    int64_t count = 1;
    for (int axis = 0; axis < operand->rank; axis++)
        count *= repeats_in_batch(p, operand, axis) ? 1 : operand->shape[axis];
    return count;
}

bool pg_matmul_repeats_memory(const pg_matmul *p, const pg_view *operand) {
    int64_t low, high;
    pg_view_bounds(operand, &low, &high);
    return elements_of(p, operand) > (high - low) / operand->itemsize;
}

/* The most elements that a block of the operand may have, or INT64_MAX if it stays whole. */
static int64_t block_limit(const pg_matmul *p, const pg_view *operand) {
    int64_t unit = (int64_t)(pg_settings.large_bytes / (size_t)pg_dtypes[p->dtype].size) + 1;
    int64_t elements = elements_of(p, operand);
    if (elements / BLOCK_OF_WINDOWS < unit)
        return INT64_MAX;
    if (pg_matmul_repeats_memory(p, operand))
        return BLOCK_OF_WINDOWS * unit;
    bool is_huge =
        elements / LARGEST_UNCUT >= unit && elements / MIN_TIMES_RESULT > pg_view_size(&p->c);
    return is_huge ? BLOCK_OF_OTHERS * unit : INT64_MAX;
}

/* The outermost that will do, so that the axes within it still merge. */
static int axis_to_halve(const pg_matmul *p, const pg_view *operand) {
    for (int axis = 0; axis < p->axes[PG_BATCH]; axis++)
        if (operand->shape[axis] > 1 && operand->strides[axis])
            return axis;
    pg_axis_group kept = operand == &p->a ? PG_ROWS : PG_COLUMNS;
    bool is_long = group_size(p, PG_SUMMED) / MAX_ASPECT >= group_size(p, kept);
    int axis = first_axis_of(p, is_long ? PG_SUMMED : kept);
    while (axis_length(p, axis) == 1)
        axis++;
    return axis;
}

/* Whether a block is of a value that has no memory, and a BLAS could read it in place if it had.
 * Any other is copied on its way there. */
static bool needs_computing(const pg_matmul *p, const pg_view *block) {
    bool has_dense_axis = false;
    for (int axis = 0; axis < block->rank; axis++) {
        if (block->strides[axis] < 0)
            return false;
        has_dense_axis |= block->shape[axis] > 1 && block->strides[axis] == block->itemsize;
    }
    return block->storage->promise && has_dense_axis && !pg_matmul_repeats_memory(p, block);
}

/* Moves the view to new storage, whose handle the caller owns. The gaps between rows shrink, but
 * the order of the axes, which of them merge, and their alignment all stay. So a BLAS does with it
 * just what it would do with the block of a stored value. */
static int compute_block(pg_view *block, pg_storage **owned) {
    pg_view from, to;
    pg_view_copy(&from, block);
    int order[PG_MAX_RANK];
    pg_common_order((const pg_view *[]){&from}, 1, from.rank, order);
    int64_t old_span = from.itemsize, span = from.itemsize;
    for (int i = from.rank - 1; i >= 0; i--) {
        int axis = order[i];
        if (from.shape[axis] == 1 || !from.strides[axis]) {
            from.shape[axis] = 1;
            continue;
        }
        int64_t gap = ALIGNMENT + ((from.strides[axis] - span) & (ALIGNMENT - 1));
        block->strides[axis] = span + (from.strides[axis] == old_span ? 0 : gap);
        span = block->strides[axis] * from.shape[axis];
        old_span = from.strides[axis] * from.shape[axis];
    }
    block->offset = from.offset % ALIGNMENT;
    block->storage = *owned = pg_storage_new(from.storage->context, (size_t)(block->offset + span));
    pg_view_copy(&to, block);
    for (int axis = 0; axis < to.rank; axis++)
        to.shape[axis] = from.shape[axis];
    return *owned ? pg_record_copy(&from, &to) : -1;
}

static int multiply_block(const pg_matmul *p, const int64_t limits[2]) {
    pg_matmul block = *p;
    pg_view *operands[] = {&block.a, &block.b};
    pg_storage *owned[2] = {0};
    int status = 0;
    for (int i = 0; i < 2 && status == 0; i++)
        if (limits[i] < INT64_MAX && needs_computing(&block, operands[i]))
            status = compute_block(operands[i], &owned[i]);
    if (status == 0)
        status = pg_matmul_in_memory(&block);
    for (int i = 0; i < 2; i++)
        pg_storage_release(owned[i]);
    return status;
}

static int multiply_within(pg_matmul *p, const int64_t limits[2]);

static int multiply_half(pg_matmul *p, const int64_t limits[2], int axis, bool second) {
    int64_t length = axis_length(p, axis);
    int64_t half =
        length < 2 * (int64_t)ROUND ? length / 2 : pg_divide_up(length / 2, ROUND) * ROUND;
    int64_t start = second ? half : 0;
    pg_matmul_narrow(p, axis, start, second ? length - half : half);
    int status = multiply_within(p, limits);
    pg_matmul_narrow(p, axis, -start, length);
    return status;
}

static int add_halves(const pg_matmul *p, const int64_t limits[2], int axis) {
    pg_matmul part = *p;
    part.dtype = working_dtype(p);
    pg_view sums[2];
    sums[1].storage = NULL;
    int status = -1;
    for (int i = 0; i < 2; i++) {
        if (pg_view_allocate_like(&sums[i], &p->c, part.dtype, 'C') < 0)
            goto done;
        pg_view_copy(&part.c, &sums[i]);
        if (multiply_half(&part, limits, axis, i) < 0)
            goto done;
    }
    pg_input terms[] = {pg_array_input(&sums[0], part.dtype), pg_array_input(&sums[1], part.dtype)};
    /* At once, since a pending addition would hold on to its terms. */
    if (pg_record(PG_OP_ADD, terms, part.dtype, &p->c) == 0)
        status = pg_gate(p->c.storage, PG_READ, &p->c.storage->context->default_stream);
done:
    for (int i = 0; i < 2; i++)
        pg_storage_release(sums[i].storage);
    return status;
}

static int multiply_within(pg_matmul *p, const int64_t limits[2]) {
    const pg_view *excessive = elements_of(p, &p->a) > limits[0]   ? &p->a
                               : elements_of(p, &p->b) > limits[1] ? &p->b
                                                                   : NULL;
    if (!excessive)
        return multiply_block(p, limits);
    int axis = axis_to_halve(p, excessive);
    if (own_axis(p, &p->c, axis) < 0)
        return add_halves(p, limits, axis);
    return multiply_half(p, limits, axis, false) < 0 ? -1 : multiply_half(p, limits, axis, true);
}

static int multiply_blocks(pg_matmul *p) {
    return multiply_within(p, (int64_t[]){block_limit(p, &p->a), block_limit(p, &p->b)});
}

int pg_matmul_in_blocks(pg_matmul *p) {
    if (block_limit(p, &p->a) == INT64_MAX && block_limit(p, &p->b) == INT64_MAX)
        return 0;
    return pg_matmul_in_steps(p, multiply_blocks) < 0 ? -1 : 1;
}
