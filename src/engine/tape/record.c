/* Putting one operation on a tape without breaking the invariants of tape.h.
 *
 * Recording first settles: it places the operation on a tape, looks for a hazard, flushes the tape
 * that causes it, and starts over. Only then does it append, which cannot fail.
 *
 * A hazard is pending work, the blocker, that touches the operation's memory in another way than
 * element for element. After a[:] = f(x), reading a[:] just uses the node, but reading a[::-1]
 * needs what other threads compute: the value is borrowed (borrow.c), or its tape has to run. */
#include <string.h>

#include "engine/tape/request.h"

enum {
    MAX_DEPTH = 3,      /* of reductions that need one another, as each stage repeats the loads */
    MAX_REDUCTIONS = 8, /* each keeps an accumulator in every thread's registers */
    /* A reduction's lanes are fixed by its plan, and each repeats the code. So costlier work does
     * not share its kernel. */
    MAX_COST_BEFORE_REDUCTION = 256,
};

/* Where an input's value comes from, if not from memory. */
typedef struct {
    pg_operand *write; /* the pending write that has it, or NULL */
    bool borrowed;     /* it is computed again, rather than taken from that write's node */
    pg_borrow_plan borrow;
} origin;

/* Where a request goes, and all that settling has found out about it. */
typedef struct {
    pg_tape *tape;
    pg_role out_role;
    int rank; /* of the request, without axes of length one */
    int64_t shape[PG_MAX_RANK];
    /* Each of those axes, among the request's and among the tape's. They differ from 0, 1, ...
     * where the request has axes of length one, and where it runs once for each line. */
    int own_axes[PG_MAX_RANK], tape_axes[PG_MAX_RANK];
    pg_view inputs[PG_MAX_ARITY], out; /* with the tape's shape */
    origin origins[PG_MAX_ARITY];
    pg_reduction_plan plan;
    size_t partial_bytes;
    pg_storage *renamed; /* prepared to take the output's place */
    bool may_rename;
    uint64_t ticket; /* if the operation can report a fault */
} placement;

/* Gives one of the request's views the tape's shape, with stride 0 on the axes that it lacks. */
static void embed(pg_view *to, const pg_view *from, const pg_request *r, const placement *p) {
    to->storage = from->storage;
    to->offset = from->offset;
    to->dtype = from->dtype;
    to->itemsize = from->itemsize;
    to->rank = p->tape->rank;
    for (int axis = 0; axis < to->rank; axis++) {
        to->shape[axis] = p->tape->shape[axis];
        to->strides[axis] = 0;
    }
    for (int i = 0; i < p->rank; i++)
        to->strides[p->tape_axes[i]] = pg_broadcast_stride(from, r->space->rank, p->own_axes[i]);
}

/* Whether each element of `part` lies within the element of `whole` at the same position, as those
 * of z.imag do in z. */
static bool is_within(const pg_view *part, const pg_view *whole) {
    int64_t start = (int64_t)(pg_view_address(part) - pg_view_address(whole));
    return start >= 0 && start + part->itemsize <= whole->itemsize &&
           pg_same_extents(part->strides, whole->strides, whole->rank);
}

/* Whether the view is a pending write's value, or the real or imaginary part of it. */
static bool reads_value_of(const pg_view *view, const pg_operand *write) {
    const pg_view *written = &write->view;
    return view->storage == written->storage && write->role != PG_ROLE_SCATTER &&
           (view->dtype == written->dtype || view->dtype == pg_real_dtype(written->dtype)) &&
           is_within(view, written) &&
           (view->offset == written->offset || view->offset == written->offset + view->itemsize);
}

/* An operation on a reduction's results, as in sqrt(a.sum(1)), joins its tape, and runs once for
 * each line. */
static bool place_per_line(const pg_request *r, placement *p, const pg_view *input, pg_tape *tape) {
    int kept = 0;
    for (int axis = 0; axis < tape->rank; axis++)
        if (!(tape->plan.axes >> axis & 1)) {
            if (kept == p->rank || p->shape[kept] != tape->shape[axis])
                return false;
            p->tape_axes[kept++] = axis;
        }
    if (kept != p->rank)
        return false;
    p->tape = tape;
    pg_view embedded;
    embed(&embedded, input, r, p);
    for (int i = 0; i < tape->write_count; i++)
        if (tape->writes[i].role == PG_ROLE_STORE_PER_LINE &&
            reads_value_of(&embedded, &tape->writes[i]))
            return true;
    return false;
}

static int place(const pg_request *r, placement *p) {
    p->out_role = r->out_role;
    for (int i = 0; i < r->input_count && r->out_role == PG_ROLE_STORE; i++) {
        const pg_view *view = r->inputs[i].view;
        unsigned bits = r->inputs[i].kind == PG_INPUT_ARRAY ? view->storage->writers : 0;
        for (; bits; bits &= bits - 1) {
            pg_tape *tape = &r->context->engine->tapes[__builtin_ctz(bits)];
            if (tape->plan.axes && place_per_line(r, p, view, tape)) {
                p->out_role = PG_ROLE_STORE_PER_LINE;
                return 0;
            }
        }
    }
    for (int i = 0; i < p->rank; i++)
        p->tape_axes[i] = i;
    return (p->tape = pg_tape_for_shape(r->context, p->rank, p->shape)) ? 0 : -1;
}

static int count_arrays(const pg_request *r) {
    int count = 0;
    for (int i = 0; i < r->input_count; i++)
        count += r->inputs[i].kind == PG_INPUT_ARRAY;
    return count;
}

/* Finds where a read gets its value. Returns a tape that has to run first, if there is one. Without
 * a `source` to fill in, as for a gather, the value must come from memory. */
static pg_tape *resolve_read(const pg_request *r, const placement *p, const pg_view *view,
                             origin *source) {
    for (unsigned bits = view->storage->writers; bits; bits &= bits - 1) {
        pg_tape *tape = &r->context->engine->tapes[__builtin_ctz(bits)];
        for (pg_operand *write = tape->writes + tape->write_count; write-- > tape->writes;) {
            if (write->view.storage != view->storage)
                continue;
            bool at_hand = source && tape == p->tape && reads_value_of(view, write);
            if (at_hand || (source && pg_plan_borrow(&source->borrow, tape, write, view,
                                                     r->out->storage, count_arrays(r)))) {
                source->write = write;
                source->borrowed = !at_hand;
                return NULL;
            }
            if (pg_views_may_overlap(view, &write->view))
                return tape;
        }
    }
    return NULL;
}

/* Whether a thread may read `view` and then write the output, whatever other threads do. */
static bool read_is_safe(const placement *p, const pg_view *view, bool elementwise) {
    if (elementwise && p->out_role != PG_ROLE_SCATTER &&
        (is_within(view, &p->out) || is_within(&p->out, view)))
        return true;
    return !pg_views_may_overlap(view, &p->out);
}

static bool overwrites_own_input(const pg_request *r, const placement *p) {
    const pg_storage *out = p->out.storage;
    for (int i = 0; i < r->input_count; i++)
        if (r->inputs[i].kind == PG_INPUT_ARRAY && (p->inputs[i].storage == out || out->escaped) &&
            !read_is_safe(p, &p->inputs[i], true))
            return true;
    return r->gathered && !read_is_safe(p, r->gathered, false);
}

/* A tape whose pending work on the output has to run first. */
static pg_tape *blocker_of_write(const pg_request *r, const placement *p) {
    const pg_storage *storage = p->out.storage;
    for (unsigned bits = storage->readers | storage->writers; bits; bits &= bits - 1) {
        pg_tape *tape = &r->context->engine->tapes[__builtin_ctz(bits)];
        bool own = tape == p->tape;
        for (const pg_operand *read = tape->reads; read < tape->reads + tape->read_count; read++)
            if (read->view.storage == storage &&
                !read_is_safe(p, &read->view, own && read->role == PG_ROLE_LOAD))
                return tape;
        for (const pg_operand *old = tape->writes; old < tape->writes + tape->write_count; old++) {
            if (old->view.storage != storage)
                continue;
            bool replaced = own && old->role == p->out_role && old->role != PG_ROLE_SCATTER &&
                            old->view.dtype == p->out.dtype && is_within(&old->view, &p->out);
            if (!replaced && pg_views_may_overlap(&old->view, &p->out))
                return tape;
        }
    }
    return NULL;
}

static int input_depth(const pg_request *r, const placement *p) {
    int depth = 0;
    for (int i = 0; i < r->input_count; i++) {
        const origin *source = &p->origins[i];
        if (source->write && !source->borrowed && p->tape->nodes[source->write->node].depth > depth)
            depth = p->tape->nodes[source->write->node].depth;
    }
    return depth;
}

/* Whether one kernel can do both this operation and what its tape holds. */
static bool fits(const pg_request *r, placement *p) {
    pg_tape *tape = p->tape;
    bool reduces = r->node.kind == PG_NODE_REDUCTION;
    if (reduces) {
        uint32_t axes = 0;
        for (int i = 0; i < p->rank; i++)
            axes |= (r->reduced_axes >> p->own_axes[i] & 1) << i;
        pg_plan_reduction(&p->plan, &p->inputs[0], axes, r->inputs[0].dtype);
        p->partial_bytes = pg_partial_bytes(&p->plan, p->shape, p->rank, r->inputs[0].dtype);
        if (tape->plan.axes ? memcmp(&tape->plan, &p->plan, sizeof p->plan) != 0
                            : tape->cost > MAX_COST_BEFORE_REDUCTION)
            return false;
        if (tape->reductions == MAX_REDUCTIONS ||
            tape->partial_bytes + p->partial_bytes > PG_PARTIAL_BYTES)
            return false;
    }
    /* Going over a line again with its result takes a block that owns the whole line. */
    int depth = tape->plan.axes && (reduces || p->out_role != PG_ROLE_STORE_PER_LINE)
                    ? input_depth(r, p)
                    : 0;
    if (depth && (tape->plan.splits > 1 || depth + reduces > MAX_DEPTH))
        return false;
    return !pg_tape_should_cut(tape);
}

static pg_tape *blocker_of_reads(const pg_request *r, placement *p) {
    pg_tape *blocker = r->gathered ? resolve_read(r, p, r->gathered, NULL) : NULL;
    for (int i = 0; i < r->input_count && !blocker; i++) {
        p->origins[i].write = NULL;
        if (r->inputs[i].kind != PG_INPUT_SCALAR)
            embed(&p->inputs[i], r->inputs[i].view, r, p);
        if (r->inputs[i].kind == PG_INPUT_ARRAY)
            blocker = resolve_read(r, p, &p->inputs[i], &p->origins[i]);
    }
    return blocker;
}

/* Returns 1, as settle does, or -1. */
static int take_ticket(pg_context *context, placement *p) {
    uint64_t held = 0;
    for (int i = 0; i < PG_TAPES; i++)
        held |= context->engine->tapes[i].tickets;
    return (p->ticket = pg_take_ticket(context, held)) ? 1 : -1;
}

/* Returns 1 when the operation can be appended, 0 if it overlaps itself, or -1. */
static int settle(const pg_request *r, placement *p) {
    for (;;) {
        if (place(r, p) < 0)
            return -1;
        pg_tape *blocker = blocker_of_reads(r, p);
        const char *reason = "a result was read through another view or shape";
        if (!blocker && !fits(r, p)) {
            blocker = p->tape;
            reason =
                blocker->plan.axes ? "a reduction could not share its kernel" : "the tape was full";
        }
        if (p->out_role == PG_ROLE_SCATTER)
            pg_view_copy(&p->out, r->out);
        else
            embed(&p->out, r->out, r, p);
        if (!blocker && !p->renamed) {
            bool overlaps_itself = overwrites_own_input(r, p);
            blocker = blocker_of_write(r, p);
            reason = "its memory was about to be overwritten";
            if ((overlaps_itself || blocker == p->tape) && p->may_rename &&
                pg_renaming_pays(r->out)) {
                p->may_rename = false;
                p->renamed = pg_rename_prepare(r->out); /* if this fails, do without */
                continue;
            }
            if (overlaps_itself)
                return 0;
        }
        if (!blocker)
            return pg_node_reports(&r->node) ? take_ticket(r->context, p) : 1;
        if (pg_tape_flush(r->context, blocker, reason) < 0)
            return -1;
    }
}

/* After a renaming, the old contents of the output's storage belong to another. */
static pg_view *as_read(pg_view *view, const placement *p) {
    if (p->renamed && view->storage == p->out.storage)
        view->storage = p->renamed;
    return view;
}

static int append_input(const pg_request *r, placement *p, int i) {
    const pg_input *input = &r->inputs[i];
    origin *source = &p->origins[i];
    pg_view *view = &p->inputs[i];
    if (input->kind == PG_INPUT_SCALAR)
        return pg_tape_add_scalar(p->tape, input->dtype, &input->value);
    if (!source->write)
        return pg_tape_add_read(r->context, p->tape,
                                input->kind == PG_INPUT_INDEX ? PG_ROLE_INDEX : PG_ROLE_LOAD,
                                as_read(view, p), 0);
    if (source->borrowed)
        return pg_borrow(r->context, p->tape, &source->borrow, source->write);
    if (view->dtype == source->write->view.dtype)
        return source->write->node;
    bool real = view->offset == source->write->view.offset;
    return pg_tape_add_node(p->tape, (pg_node){.kind = PG_NODE_OPERATION,
                                               .code = real ? PG_OP_REAL : PG_OP_IMAG,
                                               .dtype = (uint8_t)view->dtype,
                                               .arity = 1,
                                               .arguments = {(uint16_t)source->write->node}});
}

/* Returns the node that the output was to get until now, or -1. */
static int append(const pg_request *r, placement *p) {
    pg_tape *tape = p->tape;
    if (p->renamed)
        pg_rename_commit(p->out.storage, p->renamed);
    int given[PG_MAX_ARITY] = {0};
    for (int i = 0; i < r->input_count; i++)
        given[i] = pg_tape_add_cast(tape, append_input(r, p, i), r->inputs[i].dtype);
    const pg_node node = {.kind = r->node.kind,
                          .code = r->node.code,
                          .dtype = r->node.dtype,
                          .arity = (uint8_t)r->input_count,
                          .arguments = {(uint16_t)given[0], (uint16_t)given[1], (uint16_t)given[2],
                                        (uint16_t)given[3]}};

    int value;
    if (r->shifts) {
        pg_view source;
        embed(&source, r->gathered, r, p);
        int64_t *shifts =
            memset(tape->reads[tape->read_count].shifts, 0, (size_t)tape->rank * sizeof *shifts);
        for (int i = 0; i < p->rank; i++)
            shifts[p->tape_axes[i]] = r->shifts[p->own_axes[i]];
        value = pg_tape_add_read(r->context, tape, PG_ROLE_ROLL, as_read(&source, p), 0);
        tape->roll_count++;
    } else if (r->gathered) {
        pg_view source;
        pg_view_copy(&source, r->gathered);
        value = pg_tape_add_read(r->context, tape, PG_ROLE_GATHER, as_read(&source, p),
                                 node.arguments[0]);
    } else if (node.kind == PG_NODE_OPERATION && node.code == PG_OP_COPY) {
        value = given[r->input_count - 1];
    } else if (p->ticket) {
        tape->tickets |= p->ticket;
        value = pg_tape_add_reporting(
            tape, node, (pg_address)&r->context->mapped->faults[__builtin_ctzll(p->ticket)]);
    } else {
        value = pg_tape_add_node(tape, node);
    }
    if (node.kind == PG_NODE_REDUCTION) {
        tape->plan = p->plan;
        tape->reductions++;
        tape->partial_bytes += p->partial_bytes;
    }
    int stages = tape->nodes[value].depth + (p->out_role != PG_ROLE_STORE_PER_LINE);
    if (tape->plan.axes && stages > tape->stages)
        tape->stages = stages;
    tape->last_used = ++r->context->engine->clock;
    return pg_tape_add_write(r->context, tape, p->out_role, &p->out,
                             pg_tape_add_cast(tape, value, p->out.dtype), node.arguments[0]);
}

/* For an operation that overlaps itself, such as a[1:] = a[:-1]. */
static int record_through_temporary(const pg_request *r) {
    pg_view temporaries[PG_MAX_ARITY];
    pg_input inputs[PG_MAX_ARITY];
    pg_request detour = *r;
    int count = 0, status = -1;
    if (r->out_role == PG_ROLE_SCATTER) { /* it keeps most of its output, so copy the inputs */
        detour.inputs = memcpy(inputs, r->inputs, (size_t)r->input_count * sizeof *inputs);
        for (pg_input *input = inputs; input < inputs + r->input_count; input++) {
            if (input->kind != PG_INPUT_ARRAY)
                continue;
            pg_view *copy = &temporaries[count++];
            if (pg_view_allocate_like(copy, input->view, input->view->dtype, 'K') < 0 ||
                pg_record_copy(input->view, copy) < 0 ||
                pg_gate(copy->storage, PG_READ, &r->context->default_stream) < 0)
                goto done;
            input->view = copy;
        }
        status = pg_submit(&detour);
    } else {
        detour.out = &temporaries[count++];
        if (pg_view_allocate_like(temporaries, r->out, r->out->dtype, 'K') == 0 &&
            pg_submit(&detour) == 0)
            status = pg_record_copy(temporaries, r->out);
    }
done:
    while (count--)
        pg_storage_release(temporaries[count].storage);
    return status;
}

/* What matters about the storage that an operation touches, all taken together. */
typedef struct {
    bool escaped;     /* some of it has */
    uint64_t tickets; /* that the inputs carry */
} memory_facts;

static inline int check_storage(const pg_request *r, pg_storage *storage, bool is_input,
                                memory_facts *facts) {
    if (storage->context != r->context)
        return pg_fail(PG_VALUE_ERROR, "the arrays are on different devices; move one with "
                                       "to_gpu(array.get())");
    if (storage->lent_to_host || storage->freed)
        return pg_storage_check_usable(storage);
    facts->escaped |= storage->escaped != 0;
    facts->tickets |= is_input ? pg_storage_note_use(storage) : 0;
    return 0;
}

static inline int check_memory(const pg_request *r, memory_facts *facts) {
    for (int i = 0; i < r->input_count; i++)
        if (r->inputs[i].kind == PG_INPUT_ARRAY &&
            check_storage(r, r->inputs[i].view->storage, true, facts) < 0)
            return -1;
    if (r->gathered && check_storage(r, r->gathered->storage, true, facts) < 0)
        return -1;
    return check_storage(r, r->out->storage, false, facts);
}

int pg_submit(const pg_request *r) {
    memory_facts memory = {0};
    if (check_memory(r, &memory) < 0)
        return -1;
    /* Why the operation cannot be deferred, or NULL. */
    const char *eager = !pg_settings.fusion || r->context->debug ? "fusion is off"
                        : memory.escaped ? "the host or another library can see the memory"
                                         : NULL;
    placement p;
    p.rank = 0;
    p.renamed = NULL;
    p.ticket = 0;
    p.may_rename = r->out_role == PG_ROLE_STORE && !eager; /* a failed flush could not undo it */
    for (int axis = 0; axis < r->space->rank; axis++) {
        if (r->space->shape[axis] == 0)
            return 0;
        if (r->space->shape[axis] > 1) {
            p.own_axes[p.rank] = axis;
            p.shape[p.rank++] = r->space->shape[axis];
        }
    }
    int status = settle(r, &p);
    int replaced = status > 0 ? append(r, &p) : -1;
    pg_storage_release(p.renamed);
    if (status <= 0)
        return status < 0 ? -1 : record_through_temporary(r);
    if (memory.tickets | p.ticket)
        pg_add_tickets(r->context, &r->out->storage->tickets, memory.tickets | p.ticket);
    if (!eager || pg_tape_flush(r->context, p.tape, eager) == 0)
        return 0;
    pg_tape_undo_write(r->context, p.tape, p.out_role, &p.out, replaced);
    return -1;
}
