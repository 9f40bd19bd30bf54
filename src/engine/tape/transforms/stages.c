/* What each stage of a transforming kernel computes. transforms.h has the terms.
 *
 * The transforms run in the order in which they were recorded. Before each, and after the last, are
 * two stages: one over the tape's shape, and one over the halved shape. Most are empty. To spare
 * registers, a value is stored as early as it can be, and computed as late as it can be. It is held
 * for the stages that need it again, unless it is a load, which is made again. */
#include <string.h>

#include "engine/tape/program.h"
#include "engine/tuning.h"

enum {
    /* What a thread needs besides its points and the values that it holds. */
    WORKING_REGISTERS = 40,
    SPARE_REGISTERS = 8, /* of those, which it can just do without */
    MAX_REGISTERS = 255,
    MAX_BLOCKS = 16, /* every GPU can hold so many, if they are small */
};

static bool has_bit(uint64_t bits, int number) { return bits >> number & 1; }

static int first_write(const pg_key *key) {
    int first = 0;
    while (pg_key_operands(key)[first].role < PG_ROLE_STORE)
        first++;
    return first;
}

static int stage_before(const pg_node *transform, int number) {
    return 2 * number + (transform->code == PG_TRANSFORM_TO_REAL);
}

/* `worth` says which nodes are held once they have been computed. */
static void schedule_stage(pg_schedule *schedule, const pg_key *key, int stage, const bool *worth) {
    const pg_node *nodes = pg_key_nodes(key);
    const pg_key_operand *operands = pg_key_operands(key);
    bool needed[PG_MAX_NODES];
    memset(needed, 0, key->node_count);
    for (int i = first_write(key); i < key->operand_count; i++)
        if (schedule->store_stages[i] == stage) {
            needed[operands[i].node] = true;
            needed[operands[i].offset_node] |= operands[i].role == PG_ROLE_SCATTER;
        }
    for (int i = key->node_count - 1, number = key->transforms; i >= 0; i--) {
        bool transforms = nodes[i].kind == PG_NODE_TRANSFORM;
        bool is_held = transforms || (worth[i] && schedule->computed[i]);
        (is_held ? schedule->reused : schedule->computed)[i] |= (pg_stages)(needed[i] << stage);
        if (transforms && stage_before(&nodes[i], --number) == stage) {
            schedule->feeds[i] = (uint8_t)stage;
            needed[nodes[i].arguments[0]] = true;
        }
        for (int k = 0; needed[i] && !is_held && k < nodes[i].arity; k++)
            needed[nodes[i].arguments[k]] = true;
    }
}

/* Puts off each store that may overwrite what a later stage loads. Returns whether any moved. */
static bool delay_overwrites(pg_schedule *schedule, const pg_key *key) {
    int first = first_write(key), last_load = 0;
    for (int i = 0; i < first; i++) {
        pg_stages stages = schedule->computed[pg_key_operands(key)[i].node];
        while (has_bit(key->lines.overwritten_reads, i) && stages >> (last_load + 2))
            last_load += 2;
    }
    bool moved = false;
    for (int i = first; i < key->operand_count; i++)
        if (has_bit(key->lines.overwriting_writes, i - first) &&
            schedule->store_stages[i] < last_load) {
            schedule->store_stages[i] = (uint8_t)(last_load + schedule->store_stages[i] % 2);
            moved = true;
        }
    return moved;
}

void pg_schedule_transforms(pg_schedule *schedule, const pg_key *key) {
    const pg_node *nodes = pg_key_nodes(key);
    const pg_key_operand *operands = pg_key_operands(key);
    int after[PG_MAX_NODES]; /* how many transforms have to run before each node */
    bool varies[PG_MAX_NODES], worth[PG_MAX_NODES];
    for (int i = 0, count = 0; i < key->node_count; i++) {
        after[i] = nodes[i].kind == PG_NODE_TRANSFORM ? ++count : 0;
        varies[i] = nodes[i].kind != PG_NODE_SCALAR && nodes[i].kind != PG_NODE_OPERATION;
        for (int k = 0; k < nodes[i].arity; k++) {
            after[i] =
                after[nodes[i].arguments[k]] > after[i] ? after[nodes[i].arguments[k]] : after[i];
            varies[i] |= varies[nodes[i].arguments[k]];
        }
        worth[i] = varies[i] && nodes[i].arity;
    }
    for (int first = first_write(key), i = first; i < key->operand_count; i++) {
        int value = after[operands[i].node];
        int offset = operands[i].role == PG_ROLE_SCATTER ? after[operands[i].offset_node] : 0;
        schedule->store_stages[i] = (uint8_t)(2 * (value > offset ? value : offset) +
                                              has_bit(key->lines.halved_writes, i - first));
    }
    do {
        memset(schedule->computed, 0, key->node_count * sizeof *schedule->computed);
        memset(schedule->reused, 0, key->node_count * sizeof *schedule->reused);
        for (int stage = 0; stage < pg_transform_stages(key); stage++)
            schedule_stage(schedule, key, stage, worth);
    } while (delay_overwrites(schedule, key));
}

bool pg_stage_has_work(const pg_schedule *schedule, const pg_key *key, int stage) {
    for (int i = 0; i < key->node_count; i++)
        if (has_bit(schedule->computed[i] | schedule->reused[i], stage))
            return true;
    return false;
}

static int registers_for(const pg_key *key, const pg_node *node, int stage) {
    return (pg_dtypes[node->dtype].size + 3) / 4 * (stage % 2 ? 1 : key->lanes) *
           key->lines.rounds.steps;
}

/* For the values that are made before this stage, and used in it or later. */
static int registers_held_into(const pg_schedule *schedule, const pg_key *key, int stage) {
    int total = 0;
    for (int i = 0; i < key->node_count; i++) {
        const pg_node *node = &pg_key_nodes(key)[i];
        bool is_made = node->kind == PG_NODE_TRANSFORM ? schedule->feeds[i] / 2 < stage / 2
                                                       : schedule->computed[i] & ((1 << stage) - 1);
        if (is_made && schedule->reused[i] >> stage)
            total += registers_for(key, node, __builtin_ctz(schedule->reused[i]));
    }
    return total;
}

static int block_threads(const pg_key *key) {
    return (int)pg_round_up((size_t)pg_block_threads(&key->lines), PG_WARP_THREADS);
}

int pg_blocks_to_make_room_for(const pg_schedule *schedule, const pg_key *key) {
    const pg_rounds *r = &key->lines.rounds;
    int each = pg_dtypes[r->dtype].size / 4, most = each * r->steps;
    for (int stage = 2; stage < pg_transform_stages(key); stage += 2)
        if (registers_held_into(schedule, key, stage) > most)
            most = registers_held_into(schedule, key, stage);
    most += each * (pg_most_points_held(r) - r->steps);
    most += WORKING_REGISTERS;
    int blocks = PG_REGISTERS_PER_MULTIPROCESSOR / block_threads(key) / most;
    /* A lone block idles its multiprocessor at each load, which is worse than being short. */
    if (blocks == 1)
        blocks = PG_REGISTERS_PER_MULTIPROCESSOR / block_threads(key) / (most - SPARE_REGISTERS);
    return blocks < 1 ? 1 : blocks < MAX_BLOCKS ? blocks : MAX_BLOCKS;
}

int pg_batches_of_stage(const pg_schedule *schedule, const pg_key *key, int stage) {
    int room = PG_REGISTERS_PER_MULTIPROCESSOR / block_threads(key) /
               pg_blocks_to_make_room_for(schedule, key);
    room = (room < MAX_REGISTERS ? room : MAX_REGISTERS) - WORKING_REGISTERS / 2 -
           registers_held_into(schedule, key, stage);
    int loaded = 0, steps = key->lines.rounds.steps;
    for (int i = 0; i < key->node_count; i++)
        if (pg_key_nodes(key)[i].kind == PG_NODE_LOAD && has_bit(schedule->computed[i], stage))
            loaded += registers_for(key, &pg_key_nodes(key)[i], stage);
    return loaded <= room ? 1 : room * steps <= loaded ? steps : (int)pg_divide_up(loaded, room);
}
