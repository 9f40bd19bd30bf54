#include "engine/tape/expression.h"

#include "engine/tape/promise.h"

static inline bool visit(pg_node_set *set, unsigned node) {
    bool is_new = !pg_has_node(set, node);
    set->words[node / 64] |= UINT64_C(1) << node % 64;
    return is_new;
}

static const pg_operand *stand_in_for(const pg_expression *e, int node) {
    return e->stand_ins ? e->stand_ins[node] : NULL;
}

void pg_expression_in_place(pg_expression *e, const pg_tape *from) {
    e->from = from;
    e->bounds = NULL;
    e->shape = NULL;
    e->summed_axis = -1;
    e->stand_ins = NULL;
    for (int axis = 0; axis < from->rank; axis++) {
        e->at.start[axis] = 0;
        e->at.axes[axis] = axis;
        e->at.steps[axis] = 1;
    }
}

int pg_short_reduced_axis(const pg_tape *tape, int64_t longest) {
    int axis = tape->plan.axes ? __builtin_ctz(tape->plan.axes) : 0;
    return tape->plan.axes == 1u << axis && tape->shape[axis] <= longest ? axis : -1;
}

/* The survey */

typedef struct {
    pg_survey *found;
    const pg_expression *expression;
    int max_nodes, max_reads;
} surveyor;

static bool count_read(const surveyor *s, const pg_operand *read, int copies) {
    pg_survey *found = s->found;
    if (found->read_count == s->max_reads)
        return false;
    found->reads[found->read_count++] = read;
    found->room.reads += copies;
    found->leaves += copies;
    return true;
}

static void count_words(pg_survey *found, int words, int copies) {
    found->room.scalar_words += words * copies;
    found->leaves += copies;
}

/* For a node that has not been seen. `copies` counts the terms of the sums that the node is inside.
 */
static bool survey(const surveyor *s, pg_node_set *seen, int number, int copies) {
    const pg_tape *from = s->expression->from;
    const pg_node *node = &from->nodes[number];
    pg_survey *found = s->found;
    visit(&found->nodes, number);
    if ((found->room.nodes += copies) > s->max_nodes)
        return false;
    const pg_operand *stand_in = stand_in_for(s->expression, number);
    if (stand_in)
        return count_read(s, stand_in, copies);
    if (node->kind == PG_NODE_SCALAR) {
        count_words(found, pg_dtypes[node->dtype].size > 8 ? 2 : 1, copies);
    } else if (node->kind == PG_NODE_OPERATION) {
        found->cost += pg_operation_cost(node->code, from->nodes[node->arguments[0]].dtype);
        if (pg_node_reports(node))
            count_words(found, 1, copies), found->reports = true;
    } else if (node->kind == PG_NODE_TRANSFORM) {
        found->transforms++;
        found->cost_of_transforms += pg_transform_cost(node->code);
        found->cost += pg_transform_cost(node->code);
    } else if (pg_node_reads(node)) {
        found->gathers |= node->kind == PG_NODE_GATHER;
        found->room.scalar_words +=
            node->kind == PG_NODE_INSIDE ? copies : 0; /* if it is decided */
        if (!count_read(s, &from->reads[node->slot], copies))
            return false;
    } else if (s->expression->summed_axis < 0) {
        found->reduces = true;
    } else {
        int terms = (int)from->shape[s->expression->summed_axis];
        found->writes_out_sums = true;
        found->room.nodes += copies * terms;
        count_words(found, 2, copies); /* the zero that it starts from */
        return node->code == PG_REDUCER_SUM && node->dtype != PG_FLOAT16 &&
               survey(s, &(pg_node_set){0}, node->arguments[0], copies * terms);
    }
    for (int i = 0; i < node->arity; i++)
        if (visit(seen, node->arguments[i]) && !survey(s, seen, node->arguments[i], copies))
            return false;
    return true;
}

bool pg_survey_up_to(pg_survey *found, const pg_expression *e, int node, int max_nodes,
                     int max_reads) {
    found->room = (pg_room){0};
    found->leaves = found->cost = found->read_count = 0;
    found->transforms = found->cost_of_transforms = 0;
    found->reduces = found->gathers = found->reports = found->writes_out_sums = false;
    found->nodes = (pg_node_set){0};
    return survey(&(surveyor){found, e, max_nodes, max_reads}, &(pg_node_set){0}, node, 1);
}

int pg_generation_of(const pg_survey *found, const pg_tape *tape) {
    int latest = tape->generation;
    for (const pg_copy *copy = tape->copies; copy < tape->copies + tape->copy_count; copy++)
        if (pg_has_node(&found->nodes, copy->read.node) && copy->generation > latest)
            latest = copy->generation;
    for (int i = 0; i < found->read_count; i++) {
        const pg_storage *storage = found->reads[i]->view.storage;
        const pg_tape *recipe = storage && storage->promise ? storage->promise->recipe : NULL;
        if (recipe && recipe->generation > latest)
            latest = recipe->generation;
    }
    return latest;
}

/* Finding the wanted positions */

/* Bit i of the result: axis order[i] carries on from order[i + 1], so the two can count as one. */
static uint32_t continuing_axes(const int64_t *strides, const pg_view *written, const int *order) {
    uint32_t continues = 0;
    for (int i = 0; i + 1 < written->rank; i++)
        continues |=
            (uint32_t)(strides[order[i]] == strides[order[i + 1]] * written->shape[order[i + 1]])
            << i;
    return continues;
}

bool pg_locate(pg_location *at, const pg_view *written, const pg_view *wanted,
               const pg_survey *found) {
    int order[PG_MAX_RANK]; /* of the axes in the written memory */
    pg_common_order(&written, 1, written->rank, order);
    uint32_t continues = found ? continuing_axes(written->strides, written, order) : 0,
             unplaced = 0;
    for (int i = 0; continues && i < found->read_count; i++) {
        const pg_operand *read = found->reads[i];
        if (read->role != PG_ROLE_GATHER)
            continues &= continuing_axes(read->view.strides, written, order);
        for (int k = 0; k < read->bounds.count; k++)
            continues &= continuing_axes(read->bounds.each[k].steps, written, order);
    }
    for (int axis = 0; axis < wanted->rank; axis++) {
        at->axes[axis] = -1;
        unplaced |= (uint32_t)(wanted->strides[axis] != 0 && wanted->shape[axis] > 1) << axis;
    }
    int64_t rest = wanted->offset - written->offset, extent = 1;
    for (int i = 0; i < written->rank; i++) {
        int own = order[i];
        int64_t stride = written->strides[own];
        at->start[own] = 0;
        if (stride < 0 || rest < 0)
            return false;
        if (!stride)
            continue;
        extent *= written->shape[own];
        if (continues >> i & 1)
            continue;
        int64_t low = rest / stride, high = at->start[own] = low;
        rest %= stride;
        for (int axis = 0; axis < wanted->rank; axis++)
            if (unplaced >> axis & 1 && wanted->strides[axis] % stride == 0) {
                int64_t step = at->steps[axis] = wanted->strides[axis] / stride;
                unplaced ^= 1u << axis;
                at->axes[axis] = own;
                *(step < 0 ? &low : &high) += step * (wanted->shape[axis] - 1);
            }
        if (low < 0 || high >= extent)
            return false;
        extent = 1;
    }
    return !rest && !unplaced;
}

/* Moving reads */

/* What a step along an axis of the wanted view adds to a sum with these factors. */
static inline int64_t moved_step(const pg_location *at, const int64_t *factors, int axis) {
    return at->axes[axis] < 0 ? 0 : at->steps[axis] * factors[at->axes[axis]];
}

/* One of a read's own bounds. It may take in one of the wanted view's, if that is all it varies by.
 */
static bool move_bound(const pg_expression *e, const pg_bound *own, pg_view *view,
                       pg_bounds *bounds) {
    pg_bound moved;
    bool varies = false;
    moved.rule = own->rule;
    moved.start = own->start;
    moved.extent = own->extent;
    moved.stride = own->stride;
    for (int axis = 0; axis < e->from->rank; axis++)
        moved.start += e->at.start[axis] * own->steps[axis];
    for (int axis = 0; axis < view->rank; axis++)
        varies |= (moved.steps[axis] = moved_step(&e->at, own->steps, axis)) != 0;
    for (int i = 0; e->bounds && i < e->bounds->count; i++) {
        int64_t step = moved_step(&e->at, own->steps, view->rank + i);
        if (step && (step != 1 || varies ||
                     !pg_compose_bounds(&moved, &e->bounds->each[i], view, &view->offset)))
            return false;
        varies |= step != 0;
    }
    return pg_add_bound(view, bounds, &moved);
}

static bool move_read(const pg_expression *e, const pg_operand *read, const pg_tape *to,
                      pg_view *view, pg_bounds *bounds) {
    const int64_t *strides = read->view.strides;
    pg_view_copy(view, &read->view);
    bounds->count = 0;
    if (read->role == PG_ROLE_GATHER)
        return true;
    for (int axis = 0; axis < e->from->rank; axis++)
        view->offset += e->at.start[axis] * strides[axis];
    view->rank = to->rank;
    for (int axis = 0; axis < to->rank; axis++) {
        view->shape[axis] = (e->shape ? e->shape : read->view.shape)[axis];
        view->strides[axis] = moved_step(&e->at, strides, axis);
    }
    for (int i = 0; e->bounds && i < e->bounds->count; i++) {
        int64_t stride = moved_step(&e->at, strides, to->rank + i);
        if (!stride)
            continue;
        pg_bound *wanted = &bounds->each[bounds->count++];
        pg_bound_copy(wanted, &e->bounds->each[i], to->rank);
        wanted->stride = stride;
    }
    for (int i = 0; i < read->bounds.count; i++)
        if (!move_bound(e, &read->bounds.each[i], view, bounds))
            return false;
    return true;
}

bool pg_survey_bounds(pg_survey *found, const pg_expression *e, const pg_tape *to) {
    bool sums = e->summed_axis >= 0 && found->room.reads > found->read_count;
    if (e->bounds) /* each read may take on the wanted view's coordinates, with strides of its own
                    */
        found->room.bound_bytes +=
            pg_bound_bytes(e->bounds, NULL, to->rank) + 8 * e->bounds->count * found->room.reads;
    pg_view view;
    pg_bounds moved[2], *earlier = NULL;
    for (int i = 0; i < found->read_count; i++) {
        pg_bounds *bounds = moved + (earlier == moved);
        if (!found->reads[i]->bounds.count)
            continue;
        /* Each term of a sum is at another position, which only the copy works out. */
        if (sums || !move_read(e, found->reads[i], to, &view, bounds))
            return false;
        found->room.bound_bytes += pg_bound_bytes(bounds, earlier, to->rank);
        earlier = bounds->count ? bounds : earlier;
    }
    return true;
}

/* The copy */

typedef struct {
    pg_tape *to;
    const pg_expression *expression;
    pg_node_set seen;
    uint16_t copies[PG_MAX_NODES];
} copier;

static int copy_node(copier *, int number);

static int add(pg_tape *tape, int left, int right) {
    return pg_tape_add_operation(tape, PG_OP_ADD, tape->nodes[left].dtype, 2, (int[]){left, right});
}

/* In the order of kernels/pg/fused/accumulator.cuh for one thread: each lane's terms, then the
 * lanes. */
static int copy_sum(pg_tape *to, const pg_expression *outer, const pg_node *sum) {
    pg_expression term = *outer;
    const pg_tape *from = outer->from;
    int summed = outer->summed_axis, axes = to->rank + (outer->bounds ? outer->bounds->count : 0);
    for (int axis = 0; axis < axes; axis++)
        term.at.axes[axis] = term.at.axes[axis] == summed ? -1 : term.at.axes[axis];
    int64_t terms = from->shape[summed], lanes = from->plan.along_y ? 1 : from->plan.lanes;
    int total = pg_tape_add_scalar(to, sum->dtype, &(pg_scalar){{0}});
    for (int64_t lane = 0; lane < lanes && lane < terms; lane++) {
        int part = -1;
        for (term.at.start[summed] = lane; term.at.start[summed] < terms;
             term.at.start[summed] += lanes) {
            int value = pg_express(to, &term, sum->arguments[0]);
            part = part < 0 ? value : add(to, part, value);
        }
        total = add(to, total, part);
    }
    return total;
}

/* 1 if a test holds at every wanted position, 0 if at none, and otherwise -1. */
static int verdict_of(const pg_bounds *test) {
    return !test->count ? 1 : test->each[0].extent ? -1 : 0;
}

static int copy_read(copier *c, const pg_operand *read, int argument) {
    pg_view view;
    pg_bounds bounds;
    move_read(c->expression, read, c->to, &view, &bounds);
    if (read->role == PG_ROLE_INSIDE && verdict_of(&bounds) >= 0)
        return pg_tape_add_scalar(c->to, PG_BOOL, &(pg_scalar){.int64 = verdict_of(&bounds)});
    pg_role role = read->role < PG_ROLE_STORE ? read->role : PG_ROLE_LOAD;
    return pg_tape_add_read(c->to, role, &view, &bounds, argument);
}

/* As verdict_of, for any node. */
static int verdict_on(const copier *c, int number) {
    const pg_tape *from = c->expression->from;
    pg_view view;
    pg_bounds bounds;
    if (from->nodes[number].kind != PG_NODE_INSIDE)
        return -1;
    move_read(c->expression, &from->reads[from->nodes[number].slot], c->to, &view, &bounds);
    return verdict_of(&bounds);
}

static int copy_new_node(copier *c, int number) {
    const pg_expression *e = c->expression;
    pg_node node = e->from->nodes[number];
    if (stand_in_for(e, number))
        return copy_read(c, stand_in_for(e, number), -1);
    if (node.kind == PG_NODE_SCALAR)
        return pg_tape_add_scalar(c->to, node.dtype, &e->from->scalars[node.slot]);
    if (node.kind == PG_NODE_REDUCTION && e->summed_axis >= 0)
        return copy_sum(c->to, e, &node);
    /* The inside of a padded array needs no test, and its border no load. */
    int verdict = node.arity ? verdict_on(c, node.arguments[0]) : -1;
    if (verdict >= 0 && node.kind == PG_NODE_OPERATION && node.code == PG_OP_WHERE)
        return copy_node(c, node.arguments[verdict ? 1 : 2]);
    if (verdict == 0 && node.kind == PG_NODE_LOAD)
        node.arity = 0;
    for (int i = 0; i < node.arity; i++)
        node.arguments[i] = (uint16_t)copy_node(c, node.arguments[i]);
    if (pg_node_reads(&node))
        return copy_read(c, &e->from->reads[node.slot], node.arity ? node.arguments[0] : -1);
    node.depth = 0;
    if (node.kind == PG_NODE_TRANSFORM)
        c->to->transform = e->from->transform;
    if (!pg_node_reports(&node))
        return pg_tape_add_node(c->to, node);
    c->to->tickets |= e->from->tickets;
    return pg_tape_add_reporting(c->to, node, e->from->scalars[node.slot]);
}

static int copy_node(copier *c, int number) {
    if (visit(&c->seen, number))
        c->copies[number] = (uint16_t)copy_new_node(c, number);
    return c->copies[number];
}

int pg_express(pg_tape *to, const pg_expression *e, int node) {
    copier c;
    c.to = to;
    c.expression = e;
    c.seen = (pg_node_set){0};
    return copy_node(&c, node);
}

void pg_note_copy(pg_tape *tape, int node, const pg_view *view, const pg_bounds *bounds,
                  int generation) {
    if (tape->copy_count == PG_MAX_COPIES)
        return;
    pg_copy *copy = &tape->copies[tape->copy_count++];
    copy->read.role = PG_ROLE_LOAD;
    copy->read.node = node;
    pg_view_copy(&copy->read.view, view);
    pg_bounds_copy(&copy->read.bounds, bounds, tape->rank);
    copy->version = pg_storage_version(view->storage);
    copy->generation = generation;
}

/* The struct of collected storage is never freed, and no later contents get the same version. */
bool pg_copy_is_current(const pg_copy *copy) {
    const pg_storage *storage = copy->read.view.storage;
    return !storage->dead && copy->version && storage->version == copy->version &&
           !storage->known_to_kernels;
}
