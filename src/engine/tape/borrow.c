/* Borrowing: computing a pending value again on another tape, in place of running its own.
 *
 * A pending value is often wanted in another shape: broadcast, as in dt / 2 * a, or sliced,
 * transposed or reshaped. If it is cheap, a few instructions in each thread cost less than a launch
 * and a trip through memory. Its expression is copied to the tape that wants it, with the view
 * moved onto each leaf: after t = x * y, t[1:] + z is recorded as x[1:] * y[1:] + z. Its own tape,
 * the lender, stays as it is, often never to run. */
#include "engine/tape/tape.h"
#include "engine/tuning.h"

/* If the lender has to run after all, the work is done twice, so large tapes risk little. */
enum {
    MAX_COST_IF_SMALL = 64,
    MAX_COST_IF_LARGE = 8,
    MAX_LOADS = 4,
    MAX_LOADS_IF_LARGE = 2,  /* unless they are broadcast, and so cached */
    MAX_TERMS_IF_LARGE = 4,  /* longer lines are read faster by a reduction's kernel */
    MAX_TIMES_BORROWED = 16, /* a value that is wanted this often is worth storing */
};

/* What a walk over the expression has found, and how much more it may. */
typedef struct {
    const pg_storage *being_written;
    int nodes, leaves, loads, cost;   /* what is left of each allowance */
    bool varies;                      /* it is not made of scalars alone */
    int order[PG_MAX_BORROWING_RANK]; /* of the lender's axes in the written memory */
    /* Bit i: in every view, axis order[i] carries on from order[i + 1], as the rows of a dense
     * matrix do from its columns. Such axes are walked as one, so t.ravel() can be borrowed. */
    uint32_t continues;
} survey;

static void note_strides(survey *s, const pg_view *view) {
    for (int i = 0; i + 1 < view->rank; i++)
        if (view->strides[s->order[i]] !=
            view->strides[s->order[i + 1]] * view->shape[s->order[i + 1]])
            s->continues &= ~(1u << i);
}

/* Charges a node and all below it to the survey. Within a sum, there are `copies` of each. */
static bool is_affordable(const pg_borrow_plan *plan, survey *s, int number, int copies) {
    const pg_node *node = &plan->lender->nodes[number];
    if ((s->nodes -= copies) < 0 || node->kind == PG_NODE_GATHER)
        return false;
    if (node->kind == PG_NODE_REDUCTION) {
        if (node->code != PG_REDUCER_SUM || node->dtype == PG_FLOAT16 || plan->summed_axis < 0)
            return false;
        int terms = (int)plan->lender->shape[plan->summed_axis];
        s->nodes -= copies * terms;
        s->leaves -= copies;
        return is_affordable(plan, s, node->arguments[0], copies * terms);
    }
    if (node->kind == PG_NODE_OPERATION) {
        s->cost -= pg_operation_cost(node->code, plan->lender->nodes[node->arguments[0]].dtype);
        for (int i = 0; i < node->arity; i++)
            if (!is_affordable(plan, s, node->arguments[i], copies))
                return false;
        return s->cost >= 0 && (!pg_node_reports(node) || (s->leaves -= copies) >= 0);
    }
    if (node->kind != PG_NODE_SCALAR) {
        const pg_operand *read = &plan->lender->reads[node->slot];
        const pg_storage *storage = read->view.storage;
        /* If this memory has a write pending or coming, the borrower might find it changed. */
        if (storage && (read->role == PG_ROLE_ROLL || storage->writers ||
                        storage == s->being_written || --s->loads < 0))
            return false;
        note_strides(s, &read->view);
        s->varies = true;
    }
    return (s->leaves -= copies) >= 0;
}

/* Fills in `start`, `axes` and `steps`. False unless `wanted` stays within what was written and
 * each of its axes runs along one of the lender's. Axes that carry on count as their innermost.
 * For t[2:, ::3].T, `start` is {2, 0}, `axes` {1, 0} and `steps` {3, 1}. */
static bool locate(pg_borrow_plan *plan, const survey *s, const pg_view *written,
                   const pg_view *wanted) {
    int64_t rest = wanted->offset - written->offset, extent = 1;
    uint32_t unplaced = 0;
    PG_ASSUME(wanted->rank <= PG_MAX_BORROWING_RANK);
    for (int axis = 0; axis < wanted->rank; axis++) {
        plan->axes[axis] = -1;
        unplaced |= (uint32_t)(wanted->strides[axis] != 0) << axis;
    }
    for (int i = 0; i < written->rank; i++) {
        int own = s->order[i];
        int64_t stride = written->strides[own];
        plan->start[own] = 0;
        if (stride < 0 || rest < 0)
            return false;
        if (!stride)
            continue;
        extent *= written->shape[own];
        if (s->continues >> i & 1)
            continue;
        int64_t low = rest / stride, high = plan->start[own] = low;
        rest %= stride;
        for (int axis = 0; axis < wanted->rank; axis++)
            if (unplaced >> axis & 1 && wanted->strides[axis] % stride == 0) {
                unplaced ^= 1u << axis;
                plan->axes[axis] = own;
                plan->steps[axis] = wanted->strides[axis] / stride;
                *(plan->steps[axis] < 0 ? &low : &high) +=
                    plan->steps[axis] * (wanted->shape[axis] - 1);
            }
        if (low < 0 || high >= extent)
            return false;
        extent = 1;
    }
    return !rest && !unplaced;
}

static bool is_broadcast(const pg_view *view) {
    for (int axis = 0; axis < view->rank; axis++)
        if (!view->strides[axis])
            return true;
    return false;
}

static int short_summed_axis(const pg_tape *tape, int64_t longest) {
    int axis = __builtin_ctz(tape->plan.axes);
    return tape->plan.axes == 1u << axis && tape->shape[axis] <= longest ? axis : -1;
}

bool pg_plan_borrow(pg_borrow_plan *plan, const pg_tape *lender, const pg_operand *write,
                    const pg_view *wanted, const pg_storage *being_written, int borrowers) {
    const pg_view *written = &write->view;
    if (write->role == PG_ROLE_SCATTER || wanted->dtype != written->dtype ||
        wanted->rank > PG_MAX_BORROWING_RANK || written->rank > PG_MAX_BORROWING_RANK ||
        wanted->storage == being_written)
        return false;
    bool small = pg_view_size(wanted) <= PG_SMALL_KERNEL_ELEMENTS;
    plan->lender = lender;
    plan->broadcast = is_broadcast(wanted);
    plan->summed_axis = write->role == PG_ROLE_STORE_PER_LINE && (small || !plan->broadcast)
                            ? short_summed_axis(lender, small ? PG_SHORT_LINE : MAX_TERMS_IF_LARGE)
                            : -1;
    survey s = {.being_written = being_written,
                .nodes = PG_MAX_BORROWED_NODES / borrowers,
                .leaves = PG_MAX_BORROWED_LEAVES / borrowers,
                .loads = small || plan->broadcast ? MAX_LOADS : MAX_LOADS_IF_LARGE,
                .cost = small ? MAX_COST_IF_SMALL : MAX_COST_IF_LARGE,
                .continues = ((1u << written->rank) - 1) >> 1};
    pg_common_order(&written, 1, written->rank, s.order);
    note_strides(&s, written);
    /* A constant, as from zeros(n), is borrowed only to be broadcast. Most often it is a loop's
     * first state, and as a scalar it would give the first turn kernels of its own. */
    return is_affordable(plan, &s, write->node, 1) &&
           (plan->broadcast || (s.varies && write->times_borrowed < MAX_TIMES_BORROWED)) &&
           locate(plan, &s, written, wanted);
}

static int copy_leaf(pg_context *context, pg_tape *tape, const pg_borrow_plan *plan,
                     const pg_operand *read) {
    pg_view view;
    pg_view_copy(&view, &read->view);
    for (int own = 0; own < read->view.rank; own++)
        view.offset += plan->start[own] * read->view.strides[own];
    view.rank = tape->rank;
    for (int axis = 0; axis < tape->rank; axis++) {
        view.shape[axis] = tape->shape[axis];
        view.strides[axis] =
            plan->axes[axis] < 0 ? 0 : plan->steps[axis] * read->view.strides[plan->axes[axis]];
    }
    return pg_tape_add_read(context, tape, read->role, &view, 0);
}

static int add(pg_tape *tape, int left, int right) {
    return pg_tape_add_node(tape, (pg_node){.kind = PG_NODE_OPERATION,
                                            .code = PG_OP_ADD,
                                            .dtype = tape->nodes[left].dtype,
                                            .arity = 2,
                                            .arguments = {(uint16_t)left, (uint16_t)right}});
}

static int copy_node(pg_context *, pg_tape *, pg_borrow_plan *, int number);

/* Writes a short sum out as additions, in the order of kernels/pg/fused/accumulator.cuh, so that
 * the bits agree. Six terms in four lanes are 0 + (t0 + t4) + (t1 + t5) + t2 + t3. */
static int copy_sum(pg_context *context, pg_tape *tape, pg_borrow_plan *plan, const pg_node *sum) {
    int64_t *position = &plan->start[plan->summed_axis], outer = *position;
    int64_t terms = plan->lender->shape[plan->summed_axis];
    int64_t lanes = plan->lender->plan.along_y ? 1 : plan->lender->plan.lanes;
    int total = pg_tape_add_scalar(tape, sum->dtype, &(pg_scalar){{0}});
    for (int64_t lane = 0; lane < lanes && lane < terms; lane++) {
        int part = -1;
        for (*position = lane; *position < terms; *position += lanes) {
            int term = copy_node(context, tape, plan, sum->arguments[0]);
            part = part < 0 ? term : add(tape, part, term);
        }
        total = add(tape, total, part);
    }
    *position = outer;
    return total;
}

static int copy_node(pg_context *context, pg_tape *tape, pg_borrow_plan *plan, int number) {
    pg_node node = plan->lender->nodes[number];
    switch (node.kind) {
    case PG_NODE_SCALAR:
        return pg_tape_add_scalar(tape, node.dtype, &plan->lender->scalars[node.slot]);
    case PG_NODE_REDUCTION: return copy_sum(context, tape, plan, &node);
    case PG_NODE_OPERATION:
        for (int i = 0; i < node.arity; i++)
            node.arguments[i] = (uint16_t)copy_node(context, tape, plan, node.arguments[i]);
        node.depth = 0;
        if (!pg_node_reports(&node))
            return pg_tape_add_node(tape, node);
        tape->tickets |= plan->lender->tickets;
        return pg_tape_add_reporting(tape, node, plan->lender->scalars[node.slot]);
    default: return copy_leaf(context, tape, plan, &plan->lender->reads[node.slot]);
    }
}

int pg_borrow(pg_context *context, pg_tape *tape, pg_borrow_plan *plan, pg_operand *write) {
    write->times_borrowed += !plan->broadcast;
    return copy_node(context, tape, plan, write->node);
}
