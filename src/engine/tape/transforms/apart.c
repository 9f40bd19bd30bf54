/* Running a tape with transforms whose own kernel is not ready.
 *
 * The general kernel has no transforms. So the tape is taken apart: each transform runs alone, from
 * one temporary to another, and the work between them runs as tapes without transforms. A kernel
 * that only transforms depends on little but the shape, so it is on disk from the first time that
 * any expression had it. The rounds are the same, and so are the bits. */
#include <string.h>

#include "engine/tape/promise.h"
#include "engine/tape/script.h"

/* One transform, alone. */
typedef struct {
    pg_view argument, result;
    pg_tape *alone;
} part;

/* A temporary for a node's values, which has the tape's shape or the halved one. */
static int make_room(pg_view *view, pg_context *context, const pg_tape *tape, int node,
                     bool is_halved) {
    int order[PG_MAX_RANK];
    view->offset = 0;
    view->rank = tape->rank;
    pg_view_set_dtype(view, tape->nodes[node].dtype);
    for (int axis = 0; axis < tape->rank; axis++) {
        bool halves = is_halved && axis == tape->transform.axis;
        view->shape[axis] = halves ? tape->shape[axis] / 2 + 1 : tape->shape[axis];
        order[axis] = tape->transform.order[axis];
    }
    pg_view_set_strides(view, order);
    return (view->storage = pg_storage_new_without_flush(context, pg_view_bytes(view))) ? 0 : -1;
}

/* Makes a closed tape store only this node. */
static void store_only(pg_tape *tape, int node, const pg_view *view) {
    tape->write_count = 1;
    tape->writes->role = PG_ROLE_STORE;
    tape->writes->node = node;
    tape->writes->bounds.count = 0;
    pg_view_copy(&tape->writes->view, view);
}

/* Release it even if this fails. */
static int prepare_part(part *p, pg_context *context, const pg_tape *tape, int number) {
    pg_node node = tape->nodes[number];
    p->argument.storage = p->result.storage = NULL;
    p->alone = NULL;
    if (make_room(&p->argument, context, tape, node.arguments[0],
                  node.code == PG_TRANSFORM_TO_REAL) < 0 ||
        make_room(&p->result, context, tape, number, node.code == PG_TRANSFORM_FROM_REAL) < 0 ||
        !(p->alone = pg_tape_new_closed(context, tape)))
        return -1;
    p->alone->transform = tape->transform;
    node.arguments[0] = (uint16_t)pg_tape_add_read(p->alone, PG_ROLE_LOAD, &p->argument, NULL, -1);
    if (node.arity > 1) {
        const pg_node *scale = &tape->nodes[node.arguments[1]];
        node.arguments[1] =
            (uint16_t)pg_tape_add_scalar(p->alone, scale->dtype, &tape->scalars[scale->slot]);
    }
    store_only(p->alone, pg_tape_add_node(p->alone, node), &p->result);
    return 0;
}

static void release_part(const part *p, pg_context *context) {
    pg_storage_release(p->argument.storage);
    pg_storage_release(p->result.storage);
    pg_tape_free_closed(context, p->alone);
}

/* Whether a transform has its kernel. If not, it will for the next expression. */
static bool is_ready(pg_context *context, const pg_tape *tape, int number) {
    part p;
    pg_program program;
    pg_kernel *kernel = prepare_part(&p, context, tape, number) < 0
                            ? NULL
                            : pg_make_program(context, p.alone, &program);
    release_part(&p, context);
    if (!kernel || pg_settings.kernels == PG_GENERAL_KERNEL)
        return kernel != NULL;
    if (!kernel->function && pg_unfinished_jobs(false) < PG_MAX_JOBS)
        pg_kernel_order(context, kernel, false);
    return pg_kernel_is_ready(context, kernel);
}

/* For a tape whose writes need no transform. They may be halved, so it takes their shape. */
static int run_between(pg_context *context, pg_tape *rest, const pg_tape *whole,
                       const char *reason) {
    const int64_t *shape =
        rest->writes->role == PG_ROLE_SCATTER ? whole->shape : rest->writes->view.shape;
    memcpy(rest->shape, shape, (size_t)rest->rank * sizeof *shape);
    int status = pg_tape_run_in_passing(context, rest, reason);
    memcpy(rest->shape, whole->shape, (size_t)rest->rank * sizeof *shape);
    return status;
}

/* Runs a transform and the work before it, and makes its node a load. Returns the storage of that,
 * with a handle, or NULL. */
static pg_storage *run_part(pg_context *context, pg_tape *rest, int number, const pg_tape *whole,
                            const char *reason) {
    part p;
    pg_storage *result = NULL;
    if (prepare_part(&p, context, rest, number) < 0)
        goto done;
    store_only(rest, rest->nodes[number].arguments[0], &p.argument);
    if (run_between(context, rest, whole, reason) < 0 ||
        pg_tape_run_in_memory(context, p.alone, reason) < 0)
        goto done;
    rest->nodes[number] = rest->nodes[pg_tape_add_read(rest, PG_ROLE_LOAD, &p.result, NULL, -1)];
    pg_storage_retain(result = p.result.storage);
done:
    release_part(&p, context);
    return result;
}

/* Until the last launch, only temporaries have been written. So a failure before it, which is most
 * likely for lack of room for one, can be left to the tape's own kernel. */
static int run_parts(pg_context *context, pg_tape *rest, const pg_tape *whole, const char *reason) {
    pg_storage *results[PG_MAX_TRANSFORM_NODES];
    pg_operand first_write;
    int write_count = rest->write_count, count = 0, status = 0;
    pg_operand_copy(&first_write, rest->writes);
    for (int i = 0; i < rest->node_count; i++)
        if (rest->nodes[i].kind == PG_NODE_TRANSFORM &&
            !(results[count++] = run_part(context, rest, i, whole, reason)))
            goto done;
    pg_operand_copy(rest->writes, &first_write);
    rest->write_count = write_count;
    status = run_between(context, rest, whole, reason) < 0 ? -1 : 1;
done:
    while (count--)
        pg_storage_release(results[count]);
    return status;
}

static bool is_worth_parting(const pg_program *program, const pg_tape *tape) {
    /* The temporaries of a larger one could be what fills the device. */
    enum { MAX_ELEMENTS = 1 << 22 };
    const pg_key *key = &program->key;
    int writes = 0, work = 0;
    for (int i = 0; i < key->operand_count; i++)
        writes += pg_key_operands(key)[i].role >= PG_ROLE_STORE;
    for (const pg_node *node = pg_key_nodes(key); node < pg_key_nodes(key) + key->node_count;
         node++)
        work += node->kind == PG_NODE_OPERATION || node->kind == PG_NODE_TRANSFORM;
    /* All stores must be one launch, or a failure could leave half of them made. */
    int halved = __builtin_popcount(key->lines.halved_writes);
    return work > 1 && (halved == 0 || halved == writes) &&
           program->elements[0] * program->elements[1] <= MAX_ELEMENTS &&
           pg_tape_has_room(tape, &(pg_room){.nodes = key->transforms, .reads = key->transforms});
}

int pg_run_apart(pg_context *context, const pg_program *program, const pg_tape *tape,
                 const char *reason) {
    if (!is_worth_parting(program, tape))
        return 0;
    pg_tape *rest = pg_tape_copy(context, tape);
    bool are_ready = rest != NULL;
    for (int i = 0; rest && i < rest->node_count; i++)
        are_ready &= rest->nodes[i].kind != PG_NODE_TRANSFORM || is_ready(context, rest, i);
    int status = are_ready ? run_parts(context, rest, tape, reason) : 0;
    pg_tape_free_closed(context, rest);
    return status;
}
