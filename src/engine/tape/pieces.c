/* Running a tape that reads recipes, without storing their values whole.
 *
 * For ((x[:, None] - y) ** 2).sum(-1).min(1) in many dimensions, the minimum's tape reads the sums,
 * which it cannot borrow. So its positions are halved along an axis that it does not reduce, again
 * and again, until the sums that one half reads are few. Those are computed into a temporary, and
 * the half runs. A recipe that reads other recipes is run the same way.
 *
 * No line is cut and each tape keeps its plan, so the bits are those of a run in one piece. */
#include <string.h>

#include "engine/tape/promise.h"

/* The positions of a recipe that a read touches. */
typedef struct {
    pg_location at;
    int64_t low[PG_MAX_RANK], extents[PG_MAX_RANK];
    int64_t within; /* the read's offset in each element, as for the imaginary part */
    size_t bytes;
} box;

static const pg_tape *recipe_behind(const pg_operand *read) {
    const pg_storage *storage = read->view.storage;
    return storage && storage->promise ? storage->promise->recipe : NULL;
}

static bool find_box(box *b, const pg_operand *read) {
    const pg_view *written = &recipe_behind(read)->writes[0].view;
    pg_view wanted;
    pg_view_copy(&wanted, &read->view);
    b->within = wanted.offset % written->itemsize;
    wanted.offset -= b->within;
    if (read->role != PG_ROLE_LOAD || read->bounds.count ||
        b->within + wanted.itemsize > written->itemsize ||
        !pg_locate(&b->at, written, &wanted, NULL))
        return false;
    b->bytes = (size_t)written->itemsize;
    for (int own = 0; own < written->rank; own++) {
        int64_t low = b->at.start[own], high = low;
        for (int axis = 0; axis < wanted.rank; axis++)
            if (b->at.axes[axis] == own)
                *(b->at.steps[axis] < 0 ? &low : &high) +=
                    b->at.steps[axis] * (wanted.shape[axis] - 1);
        b->low[own] = low;
        b->extents[own] = high - low + 1;
        b->bytes *= (size_t)b->extents[own];
    }
    return true;
}

static void narrow_operand(pg_operand *operand, int axis, int64_t start, int64_t length) {
    if (pg_is_indirect(operand->role))
        return;
    operand->view.offset += start * operand->view.strides[axis];
    operand->view.shape[axis] = length;
    for (pg_bound *bound = operand->bounds.each;
         bound < operand->bounds.each + operand->bounds.count; bound++)
        bound->start += start * bound->steps[axis];
}

/* Makes an axis of the tape begin at `start`, which may be negative to undo a call. */
static void narrow(pg_tape *tape, int axis, int64_t start, int64_t length) {
    tape->shape[axis] = length;
    for (int i = 0; i < tape->read_count; i++)
        narrow_operand(&tape->reads[i], axis, start, length);
    for (int i = 0; i < tape->write_count; i++)
        narrow_operand(&tape->writes[i], axis, start, length);
}

static bool is_kept(const pg_tape *tape, int axis) {
    return !((tape->transforms ? tape->transform.whole_axes : tape->plan.axes) >> axis & 1);
}

static int run_copy(pg_context *, pg_tape *, const char *reason);

/* Computes what a read touches into new storage, and points the read there. */
static int compute_piece(pg_context *context, pg_operand *read) {
    box b;
    if (!find_box(&b, read))
        return pg_promise_keep(read->view.storage);
    pg_storage *value = read->view.storage;
    pg_tape *recipe = pg_tape_copy(context, recipe_behind(read));
    pg_storage *piece = recipe ? pg_storage_new_without_flush(context, b.bytes) : NULL;
    if (!piece) {
        pg_tape_free_closed(context, recipe);
        return -1;
    }
    pg_view *written = &recipe->writes[0].view;
    int order[PG_MAX_RANK];
    pg_common_order((const pg_view *[]){written}, 1, written->rank, order);
    int64_t stride = written->itemsize;
    read->view.storage = written->storage = piece;
    read->view.offset = b.within;
    for (int i = recipe->rank - 1; i >= 0; i--) {
        int own = order[i];
        if (!is_kept(recipe, own))
            continue;
        narrow(recipe, own, b.low[own], b.extents[own]);
        written->strides[own] = stride;
        read->view.offset += (b.at.start[own] - b.low[own]) * stride;
        stride *= b.extents[own];
    }
    written->offset = 0;
    for (int axis = 0; axis < read->view.rank; axis++)
        read->view.strides[axis] =
            b.at.axes[axis] < 0 ? 0 : b.at.steps[axis] * written->strides[b.at.axes[axis]];
    pg_note_evaluation(value, (double)b.bytes);
    int status = run_copy(context, recipe, "a piece of a large value was needed");
    pg_tape_free_closed(context, recipe);
    return status;
}

static int run_piece(pg_context *context, const pg_tape *tape, const char *reason) {
    pg_tape *piece = pg_tape_copy(context, tape);
    int status = piece ? 0 : -1;
    for (int i = 0; status == 0 && i < piece->read_count; i++)
        if (recipe_behind(&piece->reads[i]))
            status = compute_piece(context, &piece->reads[i]);
    if (status == 0)
        status = pg_tape_run_in_memory(context, piece, reason);
    for (int i = 0; piece && i < piece->read_count; i++)
        if (piece->reads[i].view.storage != tape->reads[i].view.storage)
            pg_storage_release(piece->reads[i].view.storage);
    pg_tape_free_closed(context, piece);
    return status;
}

static size_t bytes_of_pieces(const pg_tape *tape) {
    size_t total = 0;
    box b;
    for (int i = 0; i < tape->read_count; i++)
        total += recipe_behind(&tape->reads[i]) && find_box(&b, &tape->reads[i]) ? b.bytes : 0;
    return total;
}

/* Most pieces are then aligned alike, and share their kernels. */
static int64_t first_half(int64_t length) {
    enum { ROUND = 16 };
    return length < 2 * ROUND ? length / 2 : (length / 2 + ROUND - 1) / ROUND * ROUND;
}

/* The axis whose halving saves most, the first in memory among equals; or -1 if none saves much. */
static int axis_to_halve(pg_tape *tape, size_t bytes) {
    int best = -1;
    size_t least = bytes / 4 * 3;
    for (int i = 0; i < tape->rank; i++) {
        int axis = tape->plan.axes ? tape->plan.order[i] : i;
        int64_t length = tape->shape[axis];
        if (!is_kept(tape, axis) || length == 1)
            continue;
        narrow(tape, axis, 0, length / 2);
        size_t left = bytes_of_pieces(tape);
        narrow(tape, axis, 0, length);
        if (left <= least) {
            best = axis;
            least = left / 4 * 3;
        }
    }
    return best;
}

/* A piece has `usual` bytes at most. It may have `most` if a smaller one would idle the device. */
typedef struct {
    size_t usual, most;
} piece_limits;

/* A block takes whole lines, so a piece of a few long ones is a few blocks. */
static bool halves_would_idle(const pg_context *context, const pg_tape *tape) {
    const pg_reduction_plan *plan = &tape->plan;
    int64_t lines = 1, per_block = plan->along_y ? plan->block[0] * plan->lanes : plan->block[1];
    for (int axis = 0; axis < tape->rank; axis++)
        lines *= is_kept(tape, axis) ? tape->shape[axis] : 1;
    return plan->axes && lines / per_block * plan->splits < context->device->multiprocessors;
}

static int run_halves(pg_context *context, pg_tape *tape, const piece_limits *limits,
                      const char *reason) {
    size_t bytes = bytes_of_pieces(tape);
    bool fits = bytes <= (halves_would_idle(context, tape) ? limits->most : limits->usual);
    int axis = fits ? -1 : axis_to_halve(tape, bytes);
    if (axis < 0)
        return run_piece(context, tape, reason);
    int64_t length = tape->shape[axis], half = first_half(length);
    narrow(tape, axis, 0, half);
    int status = run_halves(context, tape, limits, reason);
    narrow(tape, axis, half, length - half);
    if (status == 0)
        status = run_halves(context, tape, limits, reason);
    narrow(tape, axis, -half, length);
    return status;
}

/* If a run in pieces fails halfway, the tape runs again from the start. */
static bool can_run_twice(const pg_tape *tape) {
    for (int i = 0; i < tape->write_count; i++)
        for (int k = 0; k < tape->read_count; k++)
            if (tape->reads[k].view.storage &&
                pg_may_share_memory(tape->writes[i].view.storage, tape->reads[k].view.storage))
                return false;
    return true;
}

/* Whether the smallest piece of the tape would read less than half of the value. */
static bool can_read_in_pieces(const pg_tape *tape, const pg_operand *read) {
    pg_operand smallest;
    box b;
    if (recipe_behind(read)->transforms || !find_box(&b, read))
        return false;
    pg_operand_copy(&smallest, read);
    for (int axis = 0; axis < tape->rank; axis++)
        if (is_kept(tape, axis) && can_run_twice(tape))
            narrow_operand(&smallest, axis, 0, 1);
    return find_box(&b, &smallest) && b.bytes <= read->view.storage->size / 2;
}

/* Stores the values that cannot be read in pieces, or that are better stored. */
static int store_some(const pg_tape *tape) {
    for (const pg_operand *read = tape->reads; read < tape->reads + tape->read_count; read++) {
        pg_storage *value = read->view.storage;
        if (!recipe_behind(read))
            continue;
        bool must = !can_read_in_pieces(tape, read);
        bool pays = !value->promise->refusals &&
                    (!value->promise->is_vast || value->size <= pg_piecewise_bytes() ||
                     pg_is_worth_storing(value, 0));
        if (!(must || pays) || pg_promise_keep(value) == 0)
            continue;
        if (pg_last_error_kind() != PG_MEMORY_ERROR)
            return -1;
        value->promise->refusals++;
        if (must)
            return -1;
    }
    return 0;
}

static int run_copy(pg_context *context, pg_tape *tape, const char *reason) {
    if (store_some(tape) < 0)
        return -1;
    size_t largest = 0, large = pg_settings.large_bytes;
    for (const pg_operand *read = tape->reads; read < tape->reads + tape->read_count; read++)
        if (recipe_behind(read) && read->view.storage->size > largest)
            largest = read->view.storage->size;
    if (!largest)
        return pg_tape_run_in_memory(context, tape, reason);
    /* An eighth of the value, from 8 MiB, which outlasts its launches, to 32 MiB, which an H100's
     * cache still holds when the reader comes. */
    size_t eighth = largest / 8, ceiling = context->device->total_bytes / 16;
    piece_limits limits = {eighth < 8 * large    ? 8 * large
                           : eighth < 32 * large ? eighth
                                                 : 32 * large,
                           eighth < ceiling ? eighth : ceiling};
    limits.most = limits.most < limits.usual ? limits.usual : limits.most;
    if (!can_run_twice(tape))
        limits.usual = limits.most = SIZE_MAX;
    return run_halves(context, tape, &limits, reason);
}

int pg_tape_run_in_pieces(pg_context *context, const pg_tape *tape, const char *reason) {
    if (!pg_reads_recipes(tape))
        return pg_tape_run_in_memory(context, tape, reason);
    pg_tape *copy = pg_tape_copy(context, tape);
    int status = copy ? run_copy(context, copy, reason) : -1;
    pg_tape_free_closed(context, copy);
    return status;
}

bool pg_reads_recipes(const pg_tape *tape) {
    for (int i = 0; i < tape->read_count; i++)
        if (recipe_behind(&tape->reads[i]))
            return true;
    return false;
}
