/* Putting one operation on a tape without breaking the invariants of tape.h.
 *
 * Recording first settles: it places the operation on a tape, looks for a hazard, flushes the tape
 * that causes it, and starts over. Only then does it append, which cannot fail.
 *
 * A hazard is pending work, the blocker, that touches the operation's memory in another way than
 * element for element. After a[:] = f(x), reading a[:] just uses the node, but reading a[::-1]
 * needs what other threads compute: the value is borrowed (borrow.c), or its tape has to run. */
#include <string.h>

#include "engine/tape/promise.h"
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
    pg_view inputs[PG_MAX_INPUTS], out; /* with the tape's shape, unless they are halved */
    int line_axis; /* of a transform, or of the tape whose halved work it joins */
    bool halves_inputs, halves_out;
    pg_bounds shifted, inside; /* of the inputs of those two kinds */
    origin origins[PG_MAX_INPUTS];
    pg_reduction_plan plan;
    pg_transform_plan transform;
    size_t partial_bytes;
    pg_storage *renamed; /* prepared to take the output's place */
    bool may_rename, may_overlay;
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

static void halve(pg_view *view, const placement *p) {
    view->shape[p->line_axis] = view->shape[p->line_axis] / 2 + 1;
}

PG_RARE static void embed_shifted(pg_view *to, pg_bounds *bounds, const pg_input *input,
                                  const pg_request *r, const placement *p) {
    int axes[PG_MAX_RANK];
    for (int axis = 0; axis < r->space->rank; axis++)
        axes[axis] = -1;
    for (int i = 0; i < p->rank; i++)
        axes[p->own_axes[i]] = p->tape_axes[i];
    to->rank = p->tape->rank;
    memcpy(to->shape, p->tape->shape, (size_t)to->rank * sizeof *to->shape);
    pg_shift_view(to, bounds, input->view, r->shifts,
                  input->kind == PG_INPUT_INSIDE ? PG_CONSTANT : r->boundary, axes);
}

static inline const pg_bounds *bounds_of(const pg_request *r, const placement *p, int i) {
    return r->inputs[i].kind == PG_INPUT_SHIFTED && p->shifted.count ? &p->shifted : NULL;
}

/* Whether each element of `part` lies within the element of `whole` at the same position, as those
 * of z.imag do in z. */
static bool is_within(const pg_view *part, const pg_view *whole) {
    int64_t start = part->offset - whole->offset;
    if (part->storage != whole->storage)
        start += (int64_t)(part->storage->address - whole->storage->address);
    return start >= 0 && start + part->itemsize <= whole->itemsize && pg_same_layout(whole, part);
}

/* Whether the view is a pending write's value, or the real or imaginary part of it. */
static bool reads_value_of(const pg_view *view, const pg_operand *write) {
    const pg_view *written = &write->view;
    return view->storage == written->storage && write->role != PG_ROLE_SCATTER &&
           (view->dtype == written->dtype || view->dtype == pg_real_dtype(written->dtype)) &&
           is_within(view, written) &&
           (view->offset == written->offset || view->offset == written->offset + view->itemsize);
}

/* Whether an input, once it is on the placement's tape, is the value of a write with this role. */
static bool is_at_hand(const pg_request *r, const placement *p, const pg_view *input,
                       pg_role role) {
    const pg_tape *tape = p->tape;
    pg_view embedded;
    embed(&embedded, input, r, p);
    if (p->halves_inputs)
        halve(&embedded, p);
    for (int i = 0; i < tape->write_count; i++)
        if (tape->writes[i].role == role && reads_value_of(&embedded, &tape->writes[i]))
            return true;
    return false;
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
    return is_at_hand(r, p, input, PG_ROLE_STORE_PER_LINE);
}

/* An operation on the spectrum of real lines, as in rfft(a) * h, joins the tape of those lines. */
PG_RARE static bool place_halved(const pg_request *r, placement *p, const pg_view *input,
                                 pg_tape *tape) {
    if (!tape->transform.rounds.is_real || tape->rank != p->rank)
        return false;
    p->line_axis = tape->transform.axis;
    for (int axis = 0; axis < tape->rank; axis++) {
        if (p->shape[axis] !=
            (axis == p->line_axis ? tape->shape[axis] / 2 + 1 : tape->shape[axis]))
            return false;
        p->tape_axes[axis] = axis;
    }
    p->tape = tape;
    p->halves_inputs = true;
    return p->halves_inputs = p->halves_out = is_at_hand(r, p, input, PG_ROLE_STORE);
}

PG_RARE static void place_transform(const pg_request *r, placement *p) {
    p->line_axis = 0;
    for (int i = 0; i < p->rank; i++)
        p->line_axis += p->own_axes[i] < r->transformed_axis;
    p->halves_inputs = r->node.code == PG_TRANSFORM_TO_REAL;
    p->halves_out = r->node.code == PG_TRANSFORM_FROM_REAL;
}

/* A tape that updates an array in place cannot run in pieces, and would store all that it reads. */
PG_RARE static bool would_spoil_pieces(const pg_request *r, const pg_tape *tape) {
    if (!r->context->engine->recipes || !pg_reads_recipes(tape))
        return false;
    bool updates = r->out->storage->readers & tape->bit;
    for (int i = 0; i < r->input_count; i++)
        updates |= pg_reads_memory(&r->inputs[i]) && r->inputs[i].view->storage == r->out->storage;
    return updates;
}

static int place(const pg_request *r, placement *p) {
    p->out_role = r->out_role;
    p->halves_inputs = p->halves_out = false;
    bool transforms = r->node.kind == PG_NODE_TRANSFORM;
    if (transforms)
        place_transform(r, p);
    bool is_elementwise = r->out_role == PG_ROLE_STORE && !r->shifts && !transforms;
    for (int i = 0; i < r->input_count && is_elementwise; i++) {
        const pg_view *view = r->inputs[i].view;
        unsigned bits = r->inputs[i].kind == PG_INPUT_ARRAY ? view->storage->writers : 0;
        for (; bits; bits &= bits - 1) {
            pg_tape *tape = &r->context->engine->tapes[__builtin_ctz(bits)];
            if (tape->plan.axes && !would_spoil_pieces(r, tape) &&
                place_per_line(r, p, view, tape)) {
                p->out_role = PG_ROLE_STORE_PER_LINE;
                return 0;
            }
            if (tape->transforms && place_halved(r, p, view, tape))
                return 0;
        }
    }
    for (int i = 0; i < p->rank; i++)
        p->tape_axes[i] = i;
    if (!(p->tape = pg_tape_for_shape(r->context, p->rank, p->shape)))
        return -1;
    if (p->tape->transforms && (transforms || r->shifts)) /* dead ones would take their room */
        pg_tape_compact(p->tape);
    return 0;
}

/* The tape that has to run before the operation can be appended, and why. */
typedef struct {
    pg_tape *tape;
    pg_demand demand;
} blocker;

static bool block(blocker *b, pg_tape *tape, pg_flush_cause cause, const pg_storage *subject,
                  const char *reason) {
    *b = (blocker){tape, {cause, subject, reason}};
    return tape != NULL;
}

static bool can_replace_output(const pg_request *r, const placement *p) {
    return (p->renamed || p->may_rename) && pg_view_fills_storage(r->out) &&
           !r->out->storage->known_to_kernels;
}

PG_RARE static pg_borrow_verdict try_to_borrow(const pg_request *r, placement *p, int i,
                                               const pg_tape *lender, pg_operand *write,
                                               pg_borrower *borrower) {
    if (!borrower->tape) {
        *borrower =
            (pg_borrower){.tape = p->tape,
                          .output = r->out->storage,
                          .replaces_output = can_replace_output(r, p),
                          .overlay_cost = r->overlay_cost,
                          .room.bound_bytes = r->shifts ? PG_MAX_BOUND_BYTES(p->tape->rank) : 0};
        if (r->formula)
            borrower->room = pg_room_for_formula(r->formula);
        for (int k = 0; k < r->input_count; k++)
            borrower->arrays += pg_reads_memory(&r->inputs[k]);
    }
    origin *source = &p->origins[i];
    pg_borrow_verdict verdict =
        pg_plan_borrow(&source->borrow, borrower, lender, write, &p->inputs[i], bounds_of(r, p, i));
    source->borrowed = verdict == PG_WILL_BORROW;
    source->write = source->borrowed ? write : NULL;
    return verdict;
}

static const char READ_ANOTHER_WAY[] = "a result was read through another view or shape";
static const char TAPE_WAS_FULL[] = "the tape was full";

/* Finds where an input gets its value. Returns whether a tape has to run first. */
static bool resolve_input(const pg_request *r, placement *p, int i, pg_borrower *borrower,
                          blocker *b) {
    const pg_view *view = &p->inputs[i];
    const pg_storage *storage = view->storage;
    const pg_bounds *bounds = bounds_of(r, p, i);
    pg_tape *tape;
    pg_operand *write = pg_pending_write_under(view, bounds, &tape);
    if (write && tape == p->tape && !bounds && reads_value_of(view, write)) {
        p->origins[i].write = write;
        return false;
    }
    if (write)
        switch (try_to_borrow(r, p, i, tape, write, borrower)) {
        case PG_WILL_BORROW: return false;
        case PG_NO_ROOM_TO_BORROW: return block(b, p->tape, PG_FOR_ROOM, NULL, TAPE_WAS_FULL);
        case PG_WILL_NOT_BORROW:
            return block(b, tape, bounds ? PG_FOR_LOAD : PG_FOR_READER, storage, READ_ANOTHER_WAY);
        }
    /* What is not borrowed from a recipe is loaded, and computed when this tape runs. */
    pg_tape *recipe = storage->promise ? storage->promise->recipe : NULL;
    return recipe &&
           try_to_borrow(r, p, i, recipe, recipe->writes, borrower) == PG_NO_ROOM_TO_BORROW &&
           block(b, p->tape, PG_FOR_ROOM, NULL, TAPE_WAS_FULL);
}

/* The tape of a pending write that overlaps the view, unless it is the one to be replaced. */
static pg_tape *writer_of(const pg_view *view, const placement *replacing) {
    pg_tape *tape;
    const pg_operand *old = pg_pending_write_under(view, NULL, &tape);
    bool replaced = old && replacing && tape == replacing->tape &&
                    old->role == replacing->out_role && old->role != PG_ROLE_SCATTER &&
                    pg_has_view(old, view);
    return old && !replaced ? tape : NULL;
}

static bool find_blocker_of_reads(const pg_request *r, placement *p, blocker *b) {
    pg_borrower borrower;
    borrower.tape = NULL; /* the rest is filled in if it is needed */
    if (r->gathered &&
        block(b, writer_of(r->gathered, NULL), PG_FOR_LOAD, r->gathered->storage, READ_ANOTHER_WAY))
        return true;
    for (int i = 0; i < r->input_count; i++) {
        const pg_input *input = &r->inputs[i];
        p->origins[i].write = NULL;
        p->origins[i].borrowed = false;
        if (input->kind == PG_INPUT_SCALAR)
            continue;
        if (input->kind < PG_INPUT_SHIFTED)
            embed(&p->inputs[i], input->view, r, p);
        else
            embed_shifted(&p->inputs[i], input->kind == PG_INPUT_INSIDE ? &p->inside : &p->shifted,
                          input, r, p);
        if (p->halves_inputs)
            halve(&p->inputs[i], p);
        if (pg_reads_memory(input) && resolve_input(r, p, i, &borrower, b))
            return true;
    }
    return false;
}

bool pg_read_is_safe(const pg_view *view, const pg_bounds *bounds, const pg_view *out,
                     bool in_step) {
    if (in_step && !(bounds && bounds->count) && (is_within(view, out) || is_within(out, view)))
        return true;
    return !pg_read_may_overlap(view, bounds, out);
}

static bool overwrites_own_input(const pg_request *r, const placement *p) {
    const pg_storage *out = p->out.storage;
    for (int i = 0; i < r->input_count; i++) {
        const origin *source = &p->origins[i];
        /* A value at hand is not read from memory at all. */
        if (source->write ? source->borrowed && source->borrow.reads_output
                          : pg_reads_memory(&r->inputs[i]) &&
                                pg_may_share_memory(p->inputs[i].storage, out) &&
                                !pg_read_is_safe(&p->inputs[i], bounds_of(r, p, i), &p->out,
                                                 p->out_role != PG_ROLE_SCATTER))
            return true;
    }
    return r->gathered && !pg_read_is_safe(r->gathered, NULL, &p->out, false);
}

pg_tape *pg_reader_in_the_way(const pg_tape *writer, const pg_view *out, bool is_elementwise) {
    const pg_storage *storage = out->storage;
    pg_span span = pg_span_of(out, NULL);
    for (unsigned bits = storage->readers; bits; bits &= bits - 1) {
        pg_tape *tape = &storage->context->engine->tapes[__builtin_ctz(bits)];
        for (const pg_operand *read = tape->reads; read < tape->reads + tape->read_count; read++)
            if (pg_spans_meet(span, read->span) && read->view.storage == storage &&
                !pg_read_is_safe(&read->view, &read->bounds, out,
                                 is_elementwise && tape == writer && read->role == PG_ROLE_LOAD))
                return tape;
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

/* Costly work is better stored than repeated in each lane of a reduction, unless it is vast. */
PG_RARE static bool is_vast(const placement *p, int i) {
    return p->origins[i].write && pg_is_vast(p->inputs[i].storage);
}

PG_RARE static bool transform_fits(const pg_request *r, placement *p) {
    const pg_tape *tape = p->tape;
    if (!pg_tape_has_room_for_transforms(tape, 1, pg_transform_cost(r->node.code)))
        return false;
    if (r->node.code == PG_TRANSFORM_SWAP_HALVES) {
        p->transform = tape->transform;
        return tape->transforms && tape->transform.axis == p->line_axis &&
               tape->transform.rounds.steps % 2 == 0;
    }
    pg_view out;
    embed(&out, r->out, r, p);
    pg_sort_axes(&out, p->transform.order);
    pg_dtype dtype = pg_real_dtype(r->node.dtype) == PG_FLOAT32 ? PG_COMPLEX64 : PG_COMPLEX128;
    pg_plan_transform(r->context, &p->transform, p->shape, p->rank, p->line_axis, dtype,
                      p->halves_inputs || p->halves_out || pg_is_trigonometric(r->node.code));
    if (!tape->transforms)
        return !tape->plan.axes;
    return tape->transform.axis == p->transform.axis &&
           tape->transform.whole_axes == p->transform.whole_axes &&
           memcmp(&tape->transform.rounds, &p->transform.rounds, sizeof(pg_rounds)) == 0;
}

PG_RARE static bool formula_fits(const pg_formula *formula, const pg_tape *tape) {
    pg_room room = pg_room_for_formula(formula);
    return !tape->node_count || pg_tape_has_room(tape, &room);
}

/* Whether one kernel can do both this operation and what its tape holds. */
static bool fits(const pg_request *r, placement *p) {
    pg_tape *tape = p->tape;
    bool reduces = r->node.kind == PG_NODE_REDUCTION;
    if (reduces ? tape->transforms : r->node.kind == PG_NODE_TRANSFORM && !transform_fits(r, p))
        return false;
    if (reduces) {
        uint32_t axes = 0;
        for (int i = 0; i < p->rank; i++)
            axes |= (r->reduced_axes >> p->own_axes[i] & 1) << i;
        pg_view terms;
        embed(&terms, r->space, r, p);
        pg_plan_reduction(&p->plan, &terms, axes, r->inputs[0].dtype);
        p->partial_bytes =
            pg_partial_bytes(&p->plan, p->shape, p->rank, r->node.code, r->inputs[0].dtype);
        if (tape->plan.axes ? memcmp(&tape->plan, &p->plan, sizeof p->plan) != 0
                            : tape->cost > MAX_COST_BEFORE_REDUCTION && !is_vast(p, 0) &&
                                  !(r->multiplies && is_vast(p, 1)))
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
    if (r->shifts && tape->node_count &&
        !pg_tape_has_room(tape, &(pg_room){.bound_bytes = PG_MAX_BOUND_BYTES(tape->rank)}))
        return false;
    if (r->formula && !formula_fits(r->formula, tape))
        return false;
    return r->overlay_cost || !pg_tape_should_cut(tape, reduces);
}

typedef enum { FAILED = -1, SETTLED, TRY_AGAIN, OVERLAPS_ITSELF, NEEDS_OVERLAY, GAVE_UP } outcome;

PG_RARE static outcome take_ticket(pg_context *context, placement *p) {
    uint64_t held = 0;
    for (int i = 0; i < PG_TAPES; i++)
        held |= context->engine->tapes[i].tickets;
    for (const pg_tape *recipe = context->engine->recipes; recipe; recipe = recipe->next)
        held |= recipe->tickets;
    return (p->ticket = pg_take_ticket(context, held)) ? SETTLED : FAILED;
}

/* Promised output keeps its promise only under a write that fills it. If it has a recipe, that
 * moves to other storage, for whatever still reads the old value. */
static outcome settle_promised_output(const pg_request *r, placement *p) {
    pg_storage *storage = r->out->storage;
    if (!storage->promise->recipe && r->out_role != PG_ROLE_SCATTER &&
        pg_view_fills_storage(r->out))
        return SETTLED;
    if (storage->promise->recipe && p->renamed)
        return SETTLED;
    if (storage->promise->recipe && can_replace_output(r, p))
        return (p->renamed = pg_rename_prepare(r->out)) ? SETTLED : FAILED;
    return pg_gate(storage, PG_READ, &r->context->default_stream) < 0 ? FAILED : TRY_AGAIN;
}

/* Deals with the reads of what the output holds now: by the operation, by tapes and by recipes. */
static outcome settle_old_contents(const pg_request *r, placement *p, pg_overlay *overlay,
                                   blocker *b) {
    const pg_storage *storage = p->out.storage;
    bool overlaps_itself = overwrites_own_input(r, p);
    pg_tape *reader = pg_reader_in_the_way(p->tape, &p->out, p->out_role != PG_ROLE_SCATTER);
    if (!overlaps_itself && !reader && !storage->dependents)
        return SETTLED;
    if (p->may_overlay && (overlaps_itself || reader) && pg_plan_overlay(overlay, r->out, true))
        return NEEDS_OVERLAY;
    /* Other tapes' reads are most often done with, and to run them frees the old block. */
    bool prefers_flush = reader && reader != p->tape && !overlaps_itself && !r->overlay_cost;
    if (p->may_rename && !prefers_flush) {
        p->may_rename = false;
        p->renamed = pg_renaming_pays(r->out) ? pg_rename_prepare(r->out) : NULL;
        /* Copying gaps may flush. A failure, for lack of memory, rules out borrowing the output. */
        return p->renamed && pg_view_bytes(r->out) == storage->size ? SETTLED : TRY_AGAIN;
    }
    if (overlaps_itself)
        return r->never_flushes ? GAVE_UP : OVERLAPS_ITSELF;
    block(b, reader, PG_FOR_OVERWRITE, storage, "its memory was about to be overwritten");
    return SETTLED;
}

/* One attempt. It has settled if it says so and names no blocker. */
static inline outcome try_to_settle(const pg_request *r, placement *p, pg_overlay *overlay,
                                    blocker *b) {
    b->tape = NULL;
    if (place(r, p) < 0)
        return FAILED;
    if (find_blocker_of_reads(r, p, b))
        return SETTLED;
    if (!fits(r, p)) {
        const char *reason = p->tape->plan.axes    ? "a reduction could not share its kernel"
                             : p->tape->transforms ? "a transform could not share its kernel"
                                                   : TAPE_WAS_FULL;
        block(b, p->tape, reason == TAPE_WAS_FULL ? PG_FOR_ROOM : PG_FOR_READER, NULL, reason);
        return SETTLED;
    }
    if (p->out_role == PG_ROLE_SCATTER)
        pg_view_copy(&p->out, r->out);
    else
        embed(&p->out, r->out, r, p);
    if (p->halves_out)
        halve(&p->out, p);
    outcome found = p->out.storage->promise ? settle_promised_output(r, p) : SETTLED;
    if (found == SETTLED && !p->renamed)
        found = settle_old_contents(r, p, overlay, b);
    if (found == SETTLED && !b->tape && p->out.storage->writers)
        block(b, writer_of(&p->out, p), PG_FOR_OVERWRITE, p->out.storage,
              "its memory was about to be overwritten");
    return found;
}

static outcome settle(const pg_request *r, placement *p, pg_overlay *overlay) {
    for (;;) {
        blocker b;
        outcome found = try_to_settle(r, p, overlay, &b);
        if (found == TRY_AGAIN)
            continue;
        if (found != SETTLED)
            return found;
        if (!b.tape)
            return pg_node_reports(&r->node) ? take_ticket(r->context, p) : SETTLED;
        if (r->never_flushes)
            return GAVE_UP;
        if (pg_tape_flush(r->context, b.tape, &b.demand) < 0)
            return FAILED;
    }
}

/* After a renaming, the old contents of the output's storage belong to another. */
static pg_view *as_read(pg_view *view, const placement *p) {
    if (p->renamed && view->storage == p->out.storage)
        view->storage = p->renamed;
    return view;
}

static int append_input(const pg_request *r, placement *p, int i, const int *given) {
    const pg_input *input = &r->inputs[i];
    origin *source = &p->origins[i];
    pg_view *view = &p->inputs[i];
    if (input->kind == PG_INPUT_SCALAR)
        return pg_tape_add_scalar(p->tape, input->dtype, &input->value);
    if (input->kind == PG_INPUT_INDEX)
        return pg_tape_add_read(p->tape, PG_ROLE_INDEX, view, NULL, -1);
    if (input->kind == PG_INPUT_INSIDE)
        return pg_tape_add_read(p->tape, PG_ROLE_INSIDE, view, &p->inside, -1);
    if (source->borrowed)
        return pg_borrow(p->tape, &source->borrow);
    if (!source->write) {
        /* In where(inside, part, whole), the whole is loaded only outside the part. */
        int unless = i == 2 && r->inputs[0].kind == PG_INPUT_INSIDE ? given[0] : -1;
        int reads = p->tape->read_count;
        int node =
            pg_tape_add_read(p->tape, PG_ROLE_LOAD, as_read(view, p), bounds_of(r, p, i), unless);
        if (view->storage->promise && p->tape->read_count > reads &&
            !pg_view_fills_storage(input->view))
            pg_note_view(view->storage, view);
        return node;
    }
    if (view->dtype == source->write->view.dtype)
        return source->write->node;
    bool real = view->offset == source->write->view.offset;
    return pg_tape_add_operation(p->tape, real ? PG_OP_REAL : PG_OP_IMAG, view->dtype, 1,
                                 &source->write->node);
}

/* Returns the node that the output was to get until now, or -1. */
static int append(const pg_request *r, placement *p) {
    pg_tape *tape = p->tape;
    if (p->renamed)
        pg_rename_commit(p->out.storage, p->renamed);
    int given[PG_MAX_INPUTS] = {0};
    for (int i = 0; i < r->input_count; i++)
        given[i] = pg_tape_add_cast(tape, append_input(r, p, i, given), r->inputs[i].dtype);
    if (r->formula)
        return pg_tape_add_result(tape, p->out_role, &p->out,
                                  pg_tape_add_formula(tape, r->formula, given), 0);
    if (r->multiplies) {
        given[0] = pg_tape_add_operation(tape, PG_OP_MULTIPLY, r->node.dtype, 2, given);
        given[1] = 0;
    }
    bool goes_across = r->node.kind == PG_NODE_TRANSFORM && p->line_axis != p->transform.axis;
    const pg_node node = {
        .kind = r->node.kind,
        .code = (uint8_t)(r->node.code + (goes_across ? PG_TRANSFORM_FORWARD_ACROSS : 0)),
        .dtype = r->node.dtype,
        .arity = (uint8_t)(r->input_count - r->multiplies),
        .arguments = {(uint16_t)given[0], (uint16_t)given[1], (uint16_t)given[2],
                      (uint16_t)given[3]}};

    int value;
    if (r->gathered) {
        pg_view source;
        pg_view_copy(&source, r->gathered);
        value =
            pg_tape_add_read(tape, PG_ROLE_GATHER, as_read(&source, p), NULL, node.arguments[0]);
    } else if (node.kind == PG_NODE_OPERATION && node.code == PG_OP_COPY) {
        value = given[r->input_count - 1];
    } else if (p->ticket) {
        tape->tickets |= p->ticket;
        value = pg_tape_add_reporting(
            tape, node, (pg_address)&r->context->mapped->faults[__builtin_ctzll(p->ticket)]);
    } else {
        value = pg_tape_add_node(tape, node);
    }
    if (node.kind == PG_NODE_TRANSFORM && tape->transforms == 1)
        tape->transform = p->transform;
    if (node.kind == PG_NODE_REDUCTION) {
        tape->plan = p->plan;
        tape->reductions++;
        tape->partial_bytes += p->partial_bytes;
    }
    return pg_tape_add_result(tape, p->out_role, &p->out, value, node.arguments[0]);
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
    if (!is_input)
        return 0;
    facts->tickets |= pg_storage_note_use(storage);
    if (!storage->promise)
        return 0;
    storage->promise->was_read = true;
    bool is_undefined = !storage->writers && !storage->promise->recipe;
    return is_undefined ? pg_give_memory(storage) : 0;
}

static inline int check_memory(const pg_request *r, memory_facts *facts) {
    for (int i = 0; i < r->input_count; i++)
        if (pg_reads_memory(&r->inputs[i]) &&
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
    p.may_overlay = p.may_rename && !r->is_plain && !r->overlay_cost;
    for (int axis = 0; axis < r->space->rank; axis++) {
        if (r->space->shape[axis] == 0)
            return 0;
        if (r->space->shape[axis] > 1) {
            p.own_axes[p.rank] = axis;
            p.shape[p.rank++] = r->space->shape[axis];
        }
    }
    pg_storage *output = r->out->storage;
    if (memory.escaped && pg_settings.fusion && pg_snapshots_pay(r))
        return pg_record_on_snapshots(r);
    pg_overlay overlay;
    if (p.may_overlay && (output->writers || output->promise) &&
        pg_view_bytes(r->out) < output->size && pg_plan_overlay(&overlay, r->out, false))
        return pg_record_overlay(&overlay, r);

    outcome found = settle(r, &p, &overlay);
    int replaced = found == SETTLED ? append(r, &p) : -1;
    pg_storage_release(p.renamed);
    if (found != SETTLED)
        return found == FAILED          ? -1
               : found == GAVE_UP       ? PG_GAVE_UP
               : found == NEEDS_OVERLAY ? pg_record_overlay(&overlay, r)
                                        : pg_record_through_temporary(r);
    if (memory.tickets | p.ticket)
        pg_add_tickets(r->context, &output->tickets, memory.tickets | p.ticket);
    if (!eager ||
        pg_tape_flush(r->context, p.tape, &(pg_demand){PG_FOR_MEMORY, output, eager}) == 0)
        return 0;
    pg_tape_undo_write(r->context, p.tape, p.out_role, &p.out, replaced);
    return -1;
}
