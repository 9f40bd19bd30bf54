/* What each stage of a reducing kernel computes, and what its threads keep in registers.
 *
 * A thread that takes one step at a time has one load in flight, and each stage loads the line and
 * works out its values again. Two things improve on that, and neither changes a bit of any result:
 * - A thread with few steps *holds* its part of the line. Its steps are unrolled, and a value that
 *   one stage has made stays in a register for the later ones. A softmax then loads each element
 *   once and takes one exponential of it.
 * - Any stage issues the loads of a *batch* of steps before it uses the first.
 * kernels/pg/fused/reduction_kernel.cuh is the kernel's side of this. */
#include <string.h>

#include "engine/tape/program.h"
#include "engine/tuning.h"

enum {
    /* Unrolled steps are one, or a power of two between these, so that few kernels serve all
     * lengths. */
    MIN_UNROLLED_STEPS = PG_STEPS_PER_THREAD,
    MAX_HELD_STEPS = 16,
    /* A thread's registers, less some 48 for working, down to a power of two. */
    MAX_HELD_BYTES = 256,
    MAX_HELD_BYTES_IN_LARGE_BLOCK = 64,
    /* Of loads that are not held. With so much for each thread, even a quarter of the threads that
     * a GPU has room for keep its memory busy. */
    MAX_BATCH_BYTES = 64,
    /* Each step and lane repeats the code, and these limit the cost of it all. Work that is too
     * dear for a batch takes longer than its loads anyway. */
    MAX_HELD_COST = 2048,
    MAX_BATCH_COST = 256,
};

/* Scalars, positions and the results of reductions are at hand in every stage, and what is made of
 * scalars and results alone is made once for all steps. */
static void mark_worth_holding(const pg_key *key, bool *worth) {
    bool varies[PG_MAX_NODES];
    for (int i = 0; i < key->node_count; i++) {
        const pg_node *node = &pg_key_nodes(key)[i];
        bool is_position = node->kind == PG_NODE_INDEX || node->kind == PG_NODE_INSIDE;
        varies[i] = is_position || node->kind == PG_NODE_LOAD || node->kind == PG_NODE_GATHER;
        for (int k = 0; node->kind == PG_NODE_OPERATION && k < node->arity; k++)
            varies[i] |= varies[node->arguments[k]];
        worth[i] = key->holds && varies[i] && !is_position;
    }
}

/* A stage needs what its own writes and reductions do, back to memory, to the results of earlier
 * stages and to what those stages hold. */
static void schedule_stage(pg_schedule *schedule, const pg_key *key, int stage, const bool *worth) {
    const pg_node *nodes = pg_key_nodes(key);
    const pg_key_operand *operands = pg_key_operands(key);
    bool needed[PG_MAX_NODES];
    memset(needed, 0, key->node_count);
    for (int i = 0; i < key->operand_count; i++)
        if (pg_writes_in(key, &operands[i], stage)) {
            needed[operands[i].node] = true;
            needed[operands[i].offset_node] |= operands[i].role == PG_ROLE_SCATTER;
        }
    for (int i = key->node_count - 1; i >= 0; i--) {
        bool is_held = worth[i] && schedule->computed[i] && stage != PG_FINISH_STAGE;
        (is_held ? schedule->reused : schedule->computed)[i] |= (pg_stages)(needed[i] << stage);
        if (nodes[i].kind == PG_NODE_REDUCTION ? pg_accumulates_in(&nodes[i], stage)
                                               : needed[i] && !is_held)
            for (int k = 0; k < nodes[i].arity; k++)
                needed[nodes[i].arguments[k]] = true;
    }
}

void pg_schedule_stages(pg_schedule *schedule, const pg_key *key) {
    bool worth[PG_MAX_NODES];
    mark_worth_holding(key, worth);
    memset(schedule->computed, 0, key->node_count * sizeof *schedule->computed);
    memset(schedule->reused, 0, key->node_count * sizeof *schedule->reused);
    for (int stage = 0; stage == 0 || stage < key->stages; stage++)
        schedule_stage(schedule, key, stage, worth);
    schedule_stage(schedule, key, PG_FINISH_STAGE, worth);
}

/* What a node takes in registers for one step. A register has four bytes. */
static int register_bytes(const pg_key *key, const pg_node *node) {
    int size = pg_dtypes[node->dtype].size;
    bool is_one =
        node->kind == PG_NODE_LOAD && pg_key_operands(key)[node->slot].access == PG_ACCESS_SAME;
    return (size < 4 ? 4 : size) * (is_one ? 1 : key->lanes);
}

/* The most that one step holds from any stage to the next. */
static int held_bytes(const pg_key *key) {
    pg_schedule schedule;
    pg_schedule_stages(&schedule, key);
    int most = 0;
    for (int stage = 1; stage < key->stages; stage++) {
        int bytes = 0;
        for (int i = 0; i < key->node_count; i++)
            if (schedule.computed[i] & ((1 << stage) - 1) && schedule.reused[i] >> stage)
                bytes += register_bytes(key, &pg_key_nodes(key)[i]);
        most = bytes > most ? bytes : most;
    }
    return most;
}

void pg_choose_unrolling(pg_program *program, int64_t steps) {
    pg_key *key = &program->key;
    key->unrolled_steps = 1;
    key->holds = key->stages > 1 && steps == 1;
    if (steps == 1 || program->elements[0] * program->elements[1] <= PG_SMALL_KERNEL_ELEMENTS)
        return;
    key->no_tail = program->elements[0] % key->lanes == 0;
    int unrolled = MIN_UNROLLED_STEPS;
    while (unrolled < steps && unrolled < MAX_HELD_STEPS)
        unrolled *= 2;
    key->holds = key->stages > 1 && steps <= unrolled &&
                 unrolled * key->lanes * program->cost <= MAX_HELD_COST;
    int room = key->large_block ? MAX_HELD_BYTES_IN_LARGE_BLOCK : MAX_HELD_BYTES;
    key->holds = key->holds && unrolled * held_bytes(key) <= room;
    key->unrolled_steps = (uint8_t)(key->holds ? unrolled : MIN_UNROLLED_STEPS);
}

int pg_batch_steps(const pg_schedule *schedule, const pg_key *key, int stage) {
    const pg_node *nodes = pg_key_nodes(key);
    int bytes = 0, cost = 0, batch = key->unrolled_steps;
    for (int i = 0; i < key->node_count; i++) {
        if (!(schedule->computed[i] >> stage & 1))
            continue;
        if (nodes[i].kind == PG_NODE_LOAD && !schedule->reused[i])
            bytes += register_bytes(key, &nodes[i]);
        if (nodes[i].kind == PG_NODE_OPERATION && !key->holds) /* else it is unrolled already */
            cost +=
                key->lanes * pg_operation_cost(nodes[i].code, nodes[nodes[i].arguments[0]].dtype);
    }
    int room = key->large_block ? MAX_BATCH_BYTES / 2 : MAX_BATCH_BYTES; /* as for registers */
    while (batch > 1 && (batch * bytes > room || batch * cost > MAX_BATCH_COST))
        batch /= 2;
    return batch;
}
