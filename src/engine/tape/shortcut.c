/* The short way onto a tape, for an elementwise operation that nothing is in the way of.
 *
 * In a loop over small pieces, recording takes longer than the kernels do, and nearly every
 * operation is of this kind: its memory is ordinary, and all pending work on that memory is on the
 * operation's own tape, element for element. So there is nothing to flush, borrow or rename, and
 * the operation is appended as record.c would append it. Any other is declined, and left to that
 * file. */
#include "engine/tape/request.h"

typedef struct {
    pg_tape *tape;
    pg_role role;
    const pg_view *out;
    int axes[PG_MAX_RANK]; /* for each of the tape's axes, which of the output's it is, or -1 */
} placement;

/* A pending write that an input has to take its value from. */
typedef struct {
    pg_tape *tape;
    const pg_operand *write; /* or NULL, if the value is in memory */
} source;

static inline bool is_ordinary(const pg_storage *storage, const pg_context *context) {
    return storage->context == context &&
           !((uintptr_t)storage->promise | (uint64_t)storage->escaped | storage->tickets.members |
             storage->freed | storage->lent_to_host);
}

/* An element, as in a[i], is a pending copy on the tape without axes. Returns the place that it is
 * copied from, or NULL for any other value. */
static inline const pg_view *place_of_element(source from, const pg_view *view) {
    if (from.tape->rank || view->rank || !pg_has_view(from.write, view))
        return NULL;
    const pg_node *node = &from.tape->nodes[from.write->node];
    return node->kind == PG_NODE_LOAD ? &from.tape->reads[node->slot].view : NULL;
}

/* Gives a view the tape's shape. */
static inline void embed(pg_view *to, const pg_view *from, const placement *p, int rank) {
    to->storage = from->storage;
    to->offset = from->offset;
    to->dtype = from->dtype;
    to->itemsize = from->itemsize;
    to->rank = rank;
    for (int axis = 0; axis < rank; axis++) {
        to->shape[axis] = p->tape->shape[axis];
        to->strides[axis] =
            p->axes[axis] < 0 ? 0 : pg_broadcast_stride(from, p->out->rank, p->axes[axis]);
    }
}

/* Whether the tape is over the output's shape, once the axes in `skipped` are left out. */
static inline bool match_axes(placement *p, pg_tape *tape, uint32_t skipped) {
    const pg_view *out = p->out;
    int axis = 0;
    for (int own = 0; own < tape->rank; own++) {
        p->axes[own] = -1;
        if (skipped >> own & 1)
            continue;
        while (axis < out->rank && out->shape[axis] == 1)
            axis++;
        if (axis == out->rank || out->shape[axis] != tape->shape[own])
            return false;
        p->axes[own] = axis++;
    }
    p->tape = tape;
    return pg_shape_size(out->shape + axis, out->rank - axis) == 1;
}

/* On the tape with axes that has an input's value, or else on the one of the output's shape. */
static inline bool place(placement *p, source pending, pg_context *context) {
    p->role = PG_ROLE_STORE;
    if (pending.write) {
        pg_tape *tape = pending.tape;
        if (match_axes(p, tape, 0))
            return true;
        p->role = PG_ROLE_STORE_PER_LINE;
        return pending.write->role == p->role && !context->engine->recipes &&
               match_axes(p, tape, tape->plan.axes);
    }
    int rank = 0;
    int64_t shape[PG_MAX_RANK];
    for (int axis = 0; axis < p->out->rank; axis++) {
        if (!p->out->shape[axis])
            return false;
        p->axes[rank] = axis;
        shape[rank] = p->out->shape[axis];
        rank += shape[rank] > 1;
    }
    p->tape = pg_tape_at_hand(context, rank, shape);
    PG_ASSUME(!p->tape || p->tape->rank == rank);
    return p->tape != NULL;
}

/* Whether the output can be written without regard to any other thread's element. */
PG_RARE static bool is_free_to_write(const placement *p, const pg_view *out) {
    const pg_storage *storage = out->storage;
    /* A second write to part of an array may turn the first into an overlay. */
    if (storage->pending_writes == 1 && pg_view_bytes(p->out) < storage->size)
        return false;
    pg_tape *tape;
    const pg_operand *write = pg_pending_write_under(out, NULL, &tape);
    if (write && !(tape == p->tape && write->role == p->role && pg_has_view(write, out)))
        return false;
    return !pg_reader_in_the_way(p->tape, out, true);
}

/* Returns false if something is in the way after all. `rank` is the tape's. */
static inline bool append(const placement *p, int rank, pg_operation operation, int arity,
                          const pg_input *inputs, source *sources, pg_dtype result) {
    pg_tape *tape = p->tape;
    pg_view views[PG_MAX_ARITY], out;
    embed(&out, p->out, p, rank);
    for (int i = 0; i < arity; i++) {
        if (inputs[i].kind == PG_INPUT_SCALAR)
            continue;
        const pg_view *view = inputs[i].view;
        if (sources[i].write && sources[i].tape != tape) { /* an element is loaded again */
            if (!(view = place_of_element(sources[i], view)) ||
                !is_ordinary(view->storage, out.storage->context) ||
                (sources[i].write = pg_pending_write_under(view, NULL, &sources[i].tape)))
                return false;
        }
        const pg_operand *write = sources[i].write;
        embed(&views[i], view, p, rank);
        if (write ? write->role == PG_ROLE_SCATTER || !pg_has_view(write, &views[i])
                  : view->storage == out.storage && !pg_read_is_safe(&views[i], NULL, &out, true))
            return false;
    }
    /* Where blocks share a line, only record.c knows whether its result can be used again. */
    if (((out.storage->readers || out.storage->writers) && !is_free_to_write(p, &out)) ||
        (tape->plan.axes && tape->plan.splits > 1) || pg_tape_should_cut(tape, false))
        return false;

    int given[PG_MAX_ARITY] = {0};
    for (int i = 0; i < arity; i++) {
        int node = inputs[i].kind == PG_INPUT_SCALAR
                       ? pg_tape_add_scalar(tape, inputs[i].dtype, &inputs[i].value)
                   : sources[i].write ? sources[i].write->node
                                      : pg_tape_add_read(tape, PG_ROLE_LOAD, &views[i], NULL, -1);
        given[i] = pg_tape_add_cast(tape, node, inputs[i].dtype);
    }
    int value = operation == PG_OP_COPY
                    ? given[0]
                    : pg_tape_add_operation(tape, operation, result, arity, given);
    pg_tape_add_result(tape, p->role, &out, value, 0);
    return true;
}

static inline bool record(pg_operation operation, int arity, const pg_input *inputs,
                          pg_dtype result, const pg_view *out) {
    pg_context *context = out->storage->context;
    if (!pg_settings.fusion || context->debug || pg_operation_reports(operation, result) ||
        !is_ordinary(out->storage, context) || out->storage->dependents)
        return false;
    source sources[PG_MAX_ARITY], pending = {0};
    for (int i = 0; i < arity; i++) {
        sources[i] = (source){0};
        if (inputs[i].kind == PG_INPUT_SCALAR)
            continue;
        if (inputs[i].kind != PG_INPUT_ARRAY || !is_ordinary(inputs[i].view->storage, context))
            return false;
        sources[i].write = pg_pending_write_under(inputs[i].view, NULL, &sources[i].tape);
        if (sources[i].write && sources[i].tape->rank) /* an element can follow any tape */
            pending = sources[i];
    }
    placement p;
    p.out = out;
    if (!place(&p, pending, context))
        return false;
    switch (p.tape->rank) {
    case 0: return append(&p, 0, operation, arity, inputs, sources, result);
    case 1: return append(&p, 1, operation, arity, inputs, sources, result);
    default: return append(&p, p.tape->rank, operation, arity, inputs, sources, result);
    }
}

/* The usual arities and ranks each get a copy of the code, with every call inlined and the short
 * loops gone. */
__attribute__((flatten)) bool pg_take_shortcut(pg_operation operation, const pg_input *inputs,
                                               pg_dtype result, const pg_view *out) {
    switch (pg_operations[operation].arity) {
    case 1: return record(operation, 1, inputs, result, out);
    case 2: return record(operation, 2, inputs, result, out);
    default: return record(operation, pg_operations[operation].arity, inputs, result, out);
    }
}
