/* A program that never repeats itself would spend its life compiling. Past the compile budget an
 * unseen tape runs one node at a time instead, on kernels that all programs share. Values pass
 * through blocks of their own, and nothing visible is written until every node has run. */
#include <stdlib.h>

#include "engine/tape/tape.h"

typedef struct {
    pg_context *context;
    const pg_tape *tape;
    pg_tape step; /* of one node; not among the open tapes, so no storage has a bit for it */
    pg_storage *values[PG_MAX_NODES]; /* of the nodes that have run and are still needed */
    int last_use[PG_MAX_NODES]; /* the last node that takes each, or PG_MAX_NODES for a write */
} replay;

/* The tape's shape, or that of its reductions' results. */
static void set_shape(int64_t *shape, const pg_tape *tape, bool per_line) {
    for (int axis = 0; axis < tape->rank; axis++)
        shape[axis] = per_line && tape->plan.axes >> axis & 1 ? 1 : tape->shape[axis];
}

/* A node's stored value as an operand. A reduction's results are broadcast along their lines. */
static void describe_value(const replay *r, int number, pg_role role, pg_operand *operand) {
    pg_view *view = &operand->view;
    operand->role = role;
    operand->bounds.count = 0;
    view->storage = r->values[number];
    view->offset = 0;
    view->rank = r->tape->rank;
    pg_view_set_dtype(view, r->tape->nodes[number].dtype);
    set_shape(view->shape, r->tape, r->tape->nodes[number].kind == PG_NODE_REDUCTION);
    pg_view_set_strides(view, NULL);
    for (int axis = 0; axis < view->rank; axis++)
        view->strides[axis] *= view->shape[axis] > 1;
    set_shape(view->shape, r->tape, false);
}

/* Puts a node on the step: as itself, or as a load if its value has been stored. */
static int add_to_step(replay *r, int number) {
    pg_tape *step = &r->step;
    pg_node node = r->tape->nodes[number];
    if (r->values[number]) {
        node = (pg_node){.kind = PG_NODE_LOAD, .dtype = node.dtype};
        describe_value(r, number, PG_ROLE_LOAD, &step->reads[step->read_count]);
        node.slot = (uint16_t)step->read_count++;
        return pg_tape_add_node(step, node);
    }
    node.depth = 0;
    if (node.kind == PG_NODE_SCALAR)
        return pg_tape_add_scalar(step, node.dtype, &r->tape->scalars[node.slot]);
    for (int i = 0; i < node.arity; i++)
        node.arguments[i] = (uint16_t)add_to_step(r, node.arguments[i]);
    if (pg_node_reports(&node))
        return pg_tape_add_reporting(step, node, r->tape->scalars[node.slot]);
    if (node.kind != PG_NODE_OPERATION && node.kind != PG_NODE_REDUCTION) {
        step->reads[step->read_count] = r->tape->reads[node.slot];
        node.slot = (uint16_t)step->read_count++;
    }
    return pg_tape_add_node(step, node);
}

static int run_step(replay *r, bool only_compile) {
    pg_tape *step = &r->step;
    step->write_count = 1;
    int status =
        only_compile ? pg_tape_compile(r->context, step) : pg_tape_launch(r->context, step, 0);
    step->node_count = step->read_count = step->scalar_words = 0;
    return status;
}

static int compute(replay *r, int number) {
    const pg_node *node = &r->tape->nodes[number];
    size_t size =
        (size_t)(pg_shape_size(r->tape->shape, r->tape->rank) * pg_dtypes[node->dtype].size);
    pg_operand *write = r->step.writes;
    write->node = add_to_step(r, number);
    /* Straight from the pool: pg_storage_new could flush the tape that is being run. */
    pg_block *block = pg_pool_take(r->context, size);
    if (!block)
        return -1;
    if (!(r->values[number] = pg_storage_wrap(r->context, block->address, size))) {
        pg_pool_give(r->context, block);
        return -1;
    }
    r->values[number]->block = block;
    describe_value(r, number,
                   node->kind == PG_NODE_REDUCTION ? PG_ROLE_STORE_PER_LINE : PG_ROLE_STORE, write);
    if (run_step(r, false) < 0)
        return -1;
    for (int i = 0; i < node->arity; i++)
        if (r->last_use[node->arguments[i]] == number) {
            pg_storage_release(r->values[node->arguments[i]]);
            r->values[node->arguments[i]] = NULL;
        }
    return 0;
}

static int store(replay *r, bool only_compile) {
    const pg_tape *tape = r->tape;
    for (const pg_operand *write = tape->writes; write < tape->writes + tape->write_count;
         write++) {
        pg_operand *own = r->step.writes;
        *own = *write;
        own->role = write->role == PG_ROLE_SCATTER ? PG_ROLE_SCATTER : PG_ROLE_STORE;
        set_shape(r->step.shape, tape, write->role == PG_ROLE_STORE_PER_LINE);
        own->node = add_to_step(r, write->node);
        if (write->role == PG_ROLE_SCATTER)
            own->offset_node = add_to_step(r, write->offset_node);
        if (run_step(r, only_compile) < 0)
            return -1;
    }
    return 0;
}

static int run(replay *r) {
    const pg_tape *tape = r->tape;
    bool needed[PG_MAX_NODES];
    pg_tape_mark_needed(tape, needed);
    for (int i = 0; i < tape->node_count; i++)
        for (int k = 0; needed[i] && k < tape->nodes[i].arity; k++)
            r->last_use[tape->nodes[i].arguments[k]] = i;
    for (const pg_operand *write = tape->writes; write < tape->writes + tape->write_count;
         write++) {
        r->last_use[write->node] = PG_MAX_NODES;
        if (write->role == PG_ROLE_SCATTER)
            r->last_use[write->offset_node] = PG_MAX_NODES;
    }
    for (int i = 0; i < tape->node_count; i++) {
        /* A load that feeds a write is copied first, as another write may change its memory. */
        bool copied = tape->nodes[i].kind == PG_NODE_LOAD && r->last_use[i] == PG_MAX_NODES;
        if (needed[i] && (tape->nodes[i].arity || copied) && compute(r, i) < 0)
            return -1;
    }
    /* A failure between two writes would leave the tape half done, so all are compiled first. */
    return tape->write_count > 1 && store(r, true) < 0 ? -1 : store(r, false);
}

int pg_tape_launch_stepwise(pg_context *context, const pg_tape *tape) {
    replay *r = calloc(1, sizeof *r);
    if (!r)
        return pg_fail_host_memory();
    r->context = context;
    r->tape = tape;
    r->step.rank = tape->rank;
    r->step.plan = tape->plan;
    set_shape(r->step.shape, tape, false);
    int status = run(r);
    for (int i = 0; i < tape->node_count; i++)
        pg_storage_release(r->values[i]);
    free(r);
    return status;
}
