/* Borrowing: computing a pending value again where it is read, in place of storing it.
 *
 * A pending value is often wanted in another shape: broadcast, as in dt / 2 * a, or sliced, rolled,
 * transposed or reshaped. If it is cheap, a few instructions in each thread cost less than a launch
 * and a trip through memory. If it is vast (promise.h), even many do. The tape or recipe that has
 * it, the lender, stays as it is, often never to run. This file decides; expression.c copies. */
#include "engine/tape/promise.h"
#include "engine/tape/request.h"
#include "engine/tuning.h"

/* If the lender has to run after all, the work is done twice, so large tapes risk little. */
enum {
    MAX_COST_IF_SMALL = 64,
    MAX_COST_IF_LARGE = 8,
    MAX_LOADS = 4,
    MAX_LOADS_FOR_BORDER = 12, /* a step's stencil, for a wall that follows the new interior */
    MAX_INDICES = 4,           /* and tests, which cost a stride set each but no traffic */
    MAX_LOADS_IF_LARGE = 2,    /* unless they are broadcast, and so cached */
    MAX_TERMS_IF_LARGE = 4,    /* longer lines are read faster by a reduction's kernel */
    MAX_TIMES_BORROWED = 16,   /* a value that is wanted this often is worth storing */
    MAX_REPEATS_IF_VAST = 8,   /* of each element, as along the coordinates of a vector */
};

static int varying_axes(const pg_view *view, const pg_bounds *bounds) {
    int count = 0;
    for (int axis = 0; axis < view->rank; axis++)
        count += pg_varies_along(view, bounds, axis);
    return count;
}

static bool is_small(const pg_view *wanted) {
    return pg_view_size(wanted) <= PG_SMALL_KERNEL_ELEMENTS;
}

/* The longest line whose sum may be written out term by term. */
static int most_terms(const pg_borrow_plan *plan) {
    const pg_storage *storage = plan->wanted->storage;
    if (plan->write->role != PG_ROLE_STORE_PER_LINE)
        return 0;
    if (is_small(plan->wanted) || (storage->promise && pg_is_too_large_to_keep(storage)))
        return PG_SHORT_LINE;
    bool may_be_vast = storage->promise && storage->size > pg_piecewise_bytes();
    return may_be_vast || !plan->is_broadcast ? MAX_TERMS_IF_LARGE : 0;
}

static int most_loads(const pg_borrow_plan *plan) {
    bool is_overlay = plan->expression.from->bound_bytes && plan->write->role == PG_ROLE_STORE;
    return is_overlay && is_small(&plan->write->view) &&
                   8 * pg_view_bytes(plan->wanted) <= plan->wanted->storage->size
               ? MAX_LOADS_FOR_BORDER
               : MAX_LOADS;
}

static bool is_cheap(const pg_borrow_plan *plan, const pg_survey *found, int arrays) {
    bool small = is_small(plan->wanted);
    int loads = 0, streams = 0;
    for (int i = 0; i < found->read_count; i++) {
        const pg_operand *read = found->reads[i];
        loads += read->view.storage != NULL;
        streams += !small && read->view.storage && varying_axes(&read->view, &read->bounds);
    }
    /* A filled array is most often a loop's first state, and would get kernels of its own. */
    return !found->gathers && found->room.nodes * arrays <= PG_MAX_BORROWED_NODES &&
           found->leaves * arrays <= PG_MAX_BORROWED_LEAVES && loads <= most_loads(plan) &&
           (plan->is_broadcast || streams <= MAX_LOADS_IF_LARGE) &&
           found->cost <= (small ? MAX_COST_IF_SMALL : MAX_COST_IF_LARGE) &&
           (plan->is_broadcast ||
            (found->read_count && plan->write->times_borrowed < MAX_TIMES_BORROWED));
}

/* Whether a value that is not cheap is still better computed than stored. */
static bool spares_memory(const pg_borrow_plan *plan, const pg_survey *found) {
    pg_storage *storage = plan->wanted->storage;
    struct pg_promise *promise = storage->promise;
    if (!promise)
        return false;
    if (!promise->recipe)
        pg_assess_promise(found, plan->expression.from, plan->write);
    if (pg_is_worth_storing(storage, !plan->is_own_view))
        return false;
    return plan->is_own_view ||
           (promise->is_vast && storage->size > pg_piecewise_bytes() &&
            pg_view_bytes(plan->wanted) / MAX_REPEATS_IF_VAST <= storage->size);
}

/* The lender reads what memory holds now, which the borrower must be able to count on. Only a small
 * tape looks at where the pending writes lie: beside a large one, a launch is not worth saving. */
static bool reads_stay_put(pg_borrow_plan *plan, const pg_borrower *borrower,
                           const pg_survey *found) {
    for (int i = 0; i < found->read_count; i++) {
        const pg_operand *read = found->reads[i];
        const pg_storage *storage = read->view.storage;
        if (storage == borrower->output)
            plan->reads_output = true;
        else if (storage && storage->writers &&
                 (!is_small(plan->wanted) ||
                  pg_pending_write_under(&read->view, &read->bounds, &(pg_tape *){0})))
            return false;
    }
    return !plan->reads_output || borrower->replaces_output;
}

static int find_copy(const pg_tape *tape, const pg_view *wanted, const pg_bounds *bounds) {
    for (const pg_copy *copy = tape->copies; copy < tape->copies + tape->copy_count; copy++)
        if (pg_is_same_read(&copy->read, wanted, bounds) && pg_copy_is_current(copy))
            return copy->read.node;
    return -1;
}

/* For fftshift, a tape takes its own transforms over again with their lines in another order. The
 * first ones then most often die. */
static bool can_transform_again(const pg_borrow_plan *plan, const pg_borrower *borrower,
                                const pg_survey *found) {
    const pg_tape *tape = borrower->tape;
    return tape == plan->expression.from && plan->expression.bounds && !borrower->overlay_cost &&
           !found->gathers && pg_same_shape(plan->wanted, &plan->write->view) &&
           pg_tape_has_room_for_transforms(tape, found->transforms, found->cost_of_transforms);
}

/* Whether the view takes each of the lender's lines, or planes, whole and in order. */
static bool keeps_lines(const pg_borrow_plan *plan) {
    const pg_expression *e = &plan->expression;
    uint32_t whole = e->from->transform.whole_axes;
    for (int axis = 0; axis < e->from->rank + e->bounds->count; axis++) {
        int own = e->at.axes[axis];
        bool is_whole = axis < e->from->rank && whole >> axis & 1;
        if (is_whole ? own != axis || e->at.steps[axis] != 1 : own >= 0 && whole >> own & 1)
            return false;
        for (int i = 0; is_whole && i < e->bounds->count; i++)
            if (e->bounds->each[i].steps[axis])
                return false;
    }
    return true;
}

static bool is_own_view(const pg_operand *write, const pg_view *wanted, const pg_bounds *bounds) {
    return !(bounds && bounds->count) && pg_views_coincide(&write->view, wanted);
}

pg_borrow_verdict pg_plan_borrow(pg_borrow_plan *plan, pg_borrower *borrower, const pg_tape *lender,
                                 pg_operand *write, const pg_view *wanted,
                                 const pg_bounds *bounds) {
    const pg_storage *storage = wanted->storage;
    pg_view room;
    const pg_view *reach = pg_reach_of(wanted, bounds, &room);
    if (write->role == PG_ROLE_SCATTER || wanted->dtype != write->view.dtype || !reach ||
        (storage == borrower->output && !borrower->replaces_output))
        return PG_WILL_NOT_BORROW;
    plan->write = write;
    plan->wanted = wanted;
    plan->reads_output = false;
    if ((plan->node = find_copy(borrower->tape, wanted, bounds)) >= 0)
        return PG_WILL_BORROW;

    pg_expression *e = &plan->expression;
    pg_survey found;
    plan->is_broadcast = varying_axes(wanted, bounds) < wanted->rank;
    plan->is_own_view = lender->generation && is_own_view(write, wanted, bounds);
    e->from = lender;
    e->bounds = bounds;
    e->stand_ins = NULL;
    e->summed_axis = pg_short_reduced_axis(lender, most_terms(plan));
    bool may_be_dear = storage->promise || (lender->transforms && bounds) || borrower->overlay_cost;
    if (!pg_survey_up_to(&found, e, write->node,
                         may_be_dear ? PG_MAX_NODES : PG_MAX_BORROWED_NODES / borrower->arrays,
                         may_be_dear ? PG_MAX_READS : most_loads(plan) + MAX_INDICES) ||
        found.reduces || !reads_stay_put(plan, borrower, &found))
        return PG_WILL_NOT_BORROW;
    plan->transforms = found.transforms;
    e->shape = found.transforms ? NULL : wanted->shape;
    plan->is_cheap = is_cheap(plan, &found, borrower->arrays);
    bool pays = found.transforms ? can_transform_again(plan, borrower, &found)
                : borrower->overlay_cost
                    ? (storage == borrower->output && pg_view_fills_storage(&write->view)) ||
                          found.cost + found.room.reads <= borrower->overlay_cost
                    : plan->is_cheap || spares_memory(plan, &found);
    if (!pays || !pg_locate(&e->at, &write->view, reach, found.transforms ? NULL : &found) ||
        (found.transforms && !keeps_lines(plan)) || !pg_survey_bounds(&found, e, borrower->tape))
        return PG_WILL_NOT_BORROW;

    plan->generation = pg_generation_of(&found, lender);
    pg_room total = {borrower->room.nodes + found.room.nodes,
                     borrower->room.reads + found.room.reads,
                     borrower->room.scalar_words + found.room.scalar_words,
                     borrower->room.bound_bytes + found.room.bound_bytes};
    int copies = borrower->arrays > PG_MAX_ARITY ? borrower->arrays : PG_MAX_ARITY;
    if (!pg_tape_has_room(borrower->tape, &total) ||
        (plan->generation && borrower->tape->copy_count + copies > PG_MAX_COPIES))
        return borrower->tape->node_count ? PG_NO_ROOM_TO_BORROW : PG_WILL_NOT_BORROW;
    borrower->room = total;
    return PG_WILL_BORROW;
}

/* The values on the way to this one have been copied too, which tells a flush that the tape may
 * have no more use for them. */
static void note_transformed_again(pg_tape *tape, const pg_borrow_plan *plan) {
    pg_survey found;
    pg_survey_value(&found, &plan->expression, plan->write->node);
    for (pg_operand *write = tape->writes; write < tape->writes + tape->write_count; write++)
        write->times_borrowed += pg_has_node(&found.nodes, (unsigned)write->node);
}

int pg_borrow(pg_tape *tape, const pg_borrow_plan *plan) {
    if (plan->node >= 0)
        return plan->node;
    const pg_view *wanted = plan->wanted;
    const pg_bounds *bounds = plan->expression.bounds;
    int node = find_copy(tape, wanted, bounds); /* by an earlier input, as in d * d */
    if (node >= 0)
        return node;
    node = pg_express(tape, &plan->expression, plan->write->node);
    if (plan->transforms)
        note_transformed_again(tape, plan);
    else
        plan->write->times_borrowed += !plan->is_broadcast;
    /* A renaming may have moved the value to other storage since the plan was made. */
    pg_storage *lent = plan->write->view.storage;
    if (lent->promise && !plan->is_cheap) {
        pg_note_evaluation(lent, (double)pg_view_bytes(wanted));
        if (!plan->is_own_view)
            pg_note_view(lent, wanted);
    }
    /* On a small tape the note spares the host a second copy, as for x in x * y - x. */
    if (plan->generation || pg_view_bytes(wanted) > pg_settings.large_bytes || is_small(wanted))
        pg_note_copy(tape, node, wanted, bounds, plan->generation);
    return node;
}
