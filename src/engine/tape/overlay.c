/* Overlays: a write to part of an array, recorded as a write to all of it.
 *
 * A step on a grid writes the interior and then each border. Those have different shapes, and so
 * would be a launch each. But u[1:-1] = v is also u[:] = where(inside, v shifted by one, u), which
 * has the array's own shape, whatever the part. The shifted v is borrowed with its positions
 * clamped, so that it reads nothing that the plain write would not have.
 *
 * u[0] = u[1] would double the expression that way. It is u[:] = u[1:] shifted by one and clamped.
 *
 * An overlay never flushes. Where it would have to, the write is recorded the plain way. */
#include "engine/tape/promise.h"
#include "engine/tape/request.h"
#include "engine/tuning.h"

/* Every element of the array pays for a border's value, and for the test. */
enum {
    MAX_INTERIOR_COST = 640,
    MAX_BORDER_COST_IF_SMALL = 96,
    MAX_BORDER_COST_IF_LARGE = 3,
    /* So many of its width would fit in the array. More is one of a few stacked fields. */
    MIN_BORDERS_ACROSS = 10,
};

static bool is_small(const pg_view *whole) {
    return pg_view_size(whole) <= PG_SMALL_KERNEL_ELEMENTS;
}

/* The dense array that a view is a slice of, if it has all its axes: each stride is the size of the
 * axes with smaller ones. */
static bool infer_whole(pg_view *whole, const pg_view *part) {
    pg_view_copy(whole, part);
    whole->offset = whole->rank = 0;
    for (int axis = 0; axis < part->rank; axis++)
        if (part->shape[axis] > 1)
            whole->strides[whole->rank++] = part->strides[axis];
    for (int axis = 0; axis < whole->rank; axis++) {
        int64_t stride = whole->strides[axis], above = (int64_t)part->storage->size;
        for (int other = 0; other < whole->rank; other++)
            if (whole->strides[other] > stride && whole->strides[other] < above)
                above = whole->strides[other];
        if (stride <= 0 || above / stride < 2)
            return false;
        whole->shape[axis] = above / stride;
    }
    return whole->rank && pg_view_fills_storage(whole);
}

/* Sets `part` and `start`. False unless the view is a box in `whole`. */
static bool find_part(pg_overlay *o, const pg_view *view) {
    pg_location at;
    if (view->dtype != o->whole.dtype || !pg_locate(&at, &o->whole, view, NULL))
        return false;
    pg_view_copy(&o->part, &o->whole);
    o->part.offset = view->offset;
    for (int own = 0; own < o->whole.rank; own++) {
        o->start[own] = at.start[own];
        o->part.shape[own] = 1;
    }
    for (int axis = 0, latest = -1; axis < view->rank; axis++) {
        if (view->shape[axis] == 1)
            continue;
        if (at.axes[axis] <= latest || at.steps[axis] != 1)
            return false;
        o->part.shape[latest = at.axes[axis]] = view->shape[axis];
    }
    int narrowed = 0;
    for (int own = 0; own < o->whole.rank; own++)
        narrowed += o->part.shape[own] < o->whole.shape[own];
    return narrowed && narrowed <= PG_MAX_BOUNDS;
}

/* A small array is all launch, so it can waste more threads. */
static bool is_interior(const pg_view *part) {
    size_t size = part->storage->size, bytes = pg_view_bytes(part);
    bool small = size / (size_t)part->itemsize <= PG_SMALL_KERNEL_ELEMENTS;
    return bytes < size && (small ? bytes > size / 2 : bytes >= size / 4 * 3);
}

static bool is_border(const pg_overlay *o) {
    for (int axis = 0; axis < o->whole.rank; axis++) {
        int64_t width = o->part.shape[axis], extent = o->whole.shape[axis];
        if (width * MIN_BORDERS_ACROSS <= extent &&
            (!o->start[axis] || o->start[axis] + width == extent))
            return true;
    }
    return false;
}

bool pg_plan_overlay(pg_overlay *o, const pg_view *out, bool has_hazard) {
    const pg_storage *storage = out->storage;
    pg_tape *tape;
    const pg_operand *write = storage->promise && storage->promise->recipe
                                  ? storage->promise->recipe->writes
                                  : pg_sole_pending_write(storage, &tape);
    if (write ? write->role != PG_ROLE_STORE : !has_hazard || storage->writers)
        return false;
    o->widens = write && !pg_view_fills_storage(&write->view);
    if (write && !o->widens) {
        pg_view_copy(&o->whole, &write->view);
    } else {
        /* Booleans would be copied as 0 and 1, whatever another view has put in those bytes. */
        const pg_view *interior = write ? &write->view : out;
        if (!is_interior(interior) || interior->dtype == PG_BOOL ||
            (write && storage->known_to_kernels) || !infer_whole(&o->whole, interior))
            return false;
    }
    if (!find_part(o, out))
        return false;
    o->is_border = !is_interior(out);
    return o->is_border ? write && is_border(o) : !o->widens;
}

/* Turns the pending write to the interior into one to the whole, which loads the rest. */
static bool widen(const pg_view *whole) {
    pg_storage *storage = whole->storage;
    pg_tape *lender, *tape = pg_tape_at_hand(storage->context, whole->rank, whole->shape);
    pg_operand *write = pg_sole_pending_write(storage, &lender);
    pg_overlay interior;
    pg_view_copy(&interior.whole, whole);
    if (!tape || !find_part(&interior, &write->view))
        return false;
    pg_view clamped, test;
    pg_bounds clamps, limits;
    int axes[PG_MAX_RANK];
    pg_fixed_order(whole->rank, 'C', axes);
    pg_view_copy(&clamped, whole);
    pg_view_copy(&test, whole);
    pg_shift_view(&clamped, &clamps, &interior.part, interior.start, PG_EDGE, axes);
    pg_shift_view(&test, &limits, &interior.part, interior.start, PG_CONSTANT, axes);
    pg_borrow_plan plan;
    pg_borrower borrower = {.tape = tape,
                            .output = storage,
                            .replaces_output = true,
                            .arrays = 1,
                            .overlay_cost = MAX_INTERIOR_COST,
                            .room.bound_bytes = pg_bound_bytes(&limits, NULL, whole->rank)};
    if (pg_plan_borrow(&plan, &borrower, lender, write, &clamped, &clamps) != PG_WILL_BORROW ||
        plan.node >= 0)
        return false;
    pg_view old;
    pg_view_copy(&old, whole);
    pg_storage *renamed = storage->readers ? pg_rename_prepare(whole) : NULL;
    if (renamed)
        pg_rename_commit(storage, old.storage = renamed);
    else if (storage->readers)
        return false;
    int value = pg_borrow(tape, &plan),
        inside = pg_tape_add_read(tape, PG_ROLE_INSIDE, &test, &limits, -1);
    int rest = pg_tape_add_read(tape, PG_ROLE_LOAD, &old, NULL, inside);
    value = pg_tape_add_operation(tape, PG_OP_WHERE, whole->dtype, 3, (int[]){inside, value, rest});
    pg_tapes_drop_writes(storage);
    pg_tape_add_write(tape, PG_ROLE_STORE, whole, value, 0);
    tape->last_used = ++storage->context->engine->clock;
    pg_storage_release(renamed);
    return true;
}

static int submit_whole(const pg_overlay *o, pg_operation operation, const pg_input *inputs,
                        const int64_t *shifts) {
    const pg_view *whole = &o->whole;
    int status = pg_submit(&(pg_request){
        .context = whole->storage->context,
        .node = {.kind = PG_NODE_OPERATION,
                 .code = (uint8_t)operation,
                 .dtype = (uint8_t)whole->dtype},
        .inputs = inputs,
        .input_count = pg_operations[operation].arity,
        .space = whole,
        .out = whole,
        .out_role = PG_ROLE_STORE,
        .shifts = shifts,
        .boundary = PG_EDGE,
        .never_flushes = true,
        .overlay_cost = !o->is_border     ? MAX_INTERIOR_COST
                        : is_small(whole) ? MAX_BORDER_COST_IF_SMALL
                                          : MAX_BORDER_COST_IF_LARGE,
    });
    /* A borrowed border leaves the expression before it unused, and would soon fill the tape. */
    bool is_constant = operation == PG_OP_WHERE && inputs[1].kind == PG_INPUT_SCALAR;
    pg_tape *tape;
    if (status == 0 && o->is_border && !is_constant && pg_sole_pending_write(whole->storage, &tape))
        pg_tape_compact(tape);
    return status;
}

/* The axis on which the request copies a whole face of the array from the next plane in, or -1. */
static int axis_of_repeated_face(const pg_overlay *o, const pg_request *r) {
    const pg_view *from = r->inputs[0].view;
    if (r->node.kind != PG_NODE_OPERATION || r->node.code != PG_OP_COPY ||
        r->inputs[0].kind != PG_INPUT_ARRAY || from->storage != r->out->storage ||
        from->dtype != r->out->dtype || !pg_same_shape(from, r->out) ||
        !pg_same_extents(from->strides, r->out->strides, from->rank))
        return -1;
    for (int axis = 0; axis < o->whole.rank; axis++) {
        int64_t inward = o->start[axis] ? -o->whole.strides[axis] : o->whole.strides[axis];
        if (o->part.shape[axis] == 1 && from->offset == r->out->offset + inward &&
            pg_view_size(&o->part) * o->whole.shape[axis] == pg_view_size(&o->whole))
            return axis;
    }
    return -1;
}

static int repeat_face(const pg_overlay *o, int axis) {
    int64_t shifts[PG_MAX_RANK] = {0};
    pg_view rest;
    pg_view_copy(&rest, &o->whole);
    rest.shape[axis]--;
    shifts[axis] = !o->start[axis];
    rest.offset += shifts[axis] * rest.strides[axis];
    pg_input input = {.kind = PG_INPUT_SHIFTED, .dtype = rest.dtype, .view = &rest};
    return submit_whole(o, PG_OP_COPY, &input, shifts);
}

/* whole = where(inside the part, value, whole) */
static int choose_within_part(const pg_overlay *o, const pg_input *value) {
    pg_input inputs[] = {{.kind = PG_INPUT_INSIDE, .dtype = PG_BOOL, .view = &o->part},
                         *value,
                         pg_array_input(&o->whole, o->whole.dtype)};
    return submit_whole(o, PG_OP_WHERE, inputs, o->start);
}

/* `value` has the shape of the request's output. */
static int lay_over(const pg_overlay *o, const pg_view *value) {
    pg_view part;
    pg_view_copy(&part, &o->part);
    part.storage = value->storage;
    part.offset = 0;
    for (int own = 0, axis = 0; own < part.rank; own++) {
        while (part.shape[own] > 1 && value->shape[axis] == 1)
            axis++;
        part.strides[own] = part.shape[own] > 1 ? value->strides[axis++] : 0;
    }
    return choose_within_part(o, &(pg_input){PG_INPUT_SHIFTED, part.dtype, &part, {{0}}});
}

/* The request's scalar, if it only fills its output with one; else NULL. */
static const pg_input *constant_of(const pg_request *r) {
    bool copies = r->node.kind == PG_NODE_OPERATION && r->node.code == PG_OP_COPY;
    return copies && r->inputs->kind == PG_INPUT_SCALAR && r->inputs->dtype == r->out->dtype
               ? r->inputs
               : NULL;
}

int pg_record_overlay(const pg_overlay *o, const pg_request *r) {
    const pg_input *constant = constant_of(r);
    pg_request plain = *r;
    plain.is_plain = true;
    if (o->widens && !widen(&o->whole))
        return pg_submit(&plain);
    if (constant) {
        int status = choose_within_part(o, constant);
        return status == PG_GAVE_UP ? pg_submit(&plain) : status;
    }
    int axis = axis_of_repeated_face(o, r), status = axis < 0 ? PG_GAVE_UP : repeat_face(o, axis);
    if (status != PG_GAVE_UP)
        return status;

    pg_view value;
    int order[PG_MAX_RANK];
    pg_view_copy(&value, r->out);
    pg_common_order(&r->out, 1, value.rank, order);
    if (pg_view_promise(&value, r->context, order) < 0)
        return -1;
    plain.out = &value;
    status = pg_submit(&plain) < 0 ? -1 : lay_over(o, &value);
    if (status == PG_GAVE_UP) {
        pg_input input = pg_array_input(&value, value.dtype);
        status = pg_submit(&(pg_request){
            .context = r->context,
            .node = {.kind = PG_NODE_OPERATION, .code = PG_OP_COPY, .dtype = (uint8_t)value.dtype},
            .inputs = &input,
            .input_count = 1,
            .space = r->out,
            .out = r->out,
            .out_role = PG_ROLE_STORE,
            .is_plain = true,
        });
    }
    pg_storage_release(value.storage);
    return status;
}
