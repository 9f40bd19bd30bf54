/* Writing a program as a script, and launching the general kernel on it. pg/abi/script.h has the
 * format, and kernels/pg/general/ reads it. */
#include "engine/tape/script.h"

#include <string.h>

#include "engine/tuning.h"
#include "runtime/pool.h"
#include "runtime/transfer.h"

/* A node may take two instructions, and a write takes one. */
enum { MAX_INSTRUCTIONS = 2 * PG_MAX_NODES + PG_MAX_WRITES };

typedef struct {
    const pg_program *program;
    const uint16_t *opcodes;
    pg_schedule schedule;
    int rank, axes[PG_MAX_RANK]; /* the program's merged axes that the script has, in its order */
    bool is_too_large;
    int word_count, instruction_count, reduction_count;
    uint64_t words[PG_MAX_SCRIPT_WORDS];
    pg_instruction instructions[MAX_INSTRUCTIONS];
    bool is_taken[PG_CELLS];
    uint8_t cell_of[PG_MAX_NODES];
    uint16_t
        last_use[PG_MAX_NODES]; /* the last node that takes each, or PG_MAX_NODES for a write */
} writer;

/* Returns the first of the words that it takes. */
static uint16_t add_data(writer *w, const void *data, size_t size) {
    int first = w->word_count, count = (int)(size / sizeof *w->words);
    w->is_too_large |= first + count > PG_MAX_SCRIPT_WORDS;
    if (w->is_too_large)
        return 0;
    memcpy(&w->words[first], data, size);
    w->word_count += count;
    return (uint16_t)first;
}

static void add_instruction(writer *w, pg_instruction instruction) {
    w->instructions[w->instruction_count++] = instruction;
}

static int cells_for(int bytes) { return (bytes + 7) / 8; }
static int cells_of_node(const pg_node *node) { return cells_for(pg_dtypes[node->dtype].size); }

/* The first of so many free cells in a row. */
static uint8_t take_cells(writer *w, int count) {
    for (int cell = 0, run = 0; cell < PG_CELLS; cell++)
        if ((run = w->is_taken[cell] ? 0 : run + 1) == count) {
            memset(&w->is_taken[cell + 1 - count], true, (size_t)count);
            return (uint8_t)(cell + 1 - count);
        }
    w->is_too_large = true;
    return 0;
}

static void add_steps(writer *w, const int64_t *along_tape_axes) {
    for (int i = 0; i < w->rank; i++)
        add_data(w, &along_tape_axes[w->program->axes[w->axes[i]]], sizeof *along_tape_axes);
}

static uint16_t add_operand(writer *w, int number, bool is_conditional) {
    const pg_operand *operand = w->program->operands[number];
    const pg_view *view = &operand->view;
    pg_script_operand head = {
        .start = view->storage ? pg_view_address(view) : (pg_address)view->offset,
        .bytes = (uint16_t)view->itemsize,
        .bounds = (uint16_t)pg_bound_count(operand),
        .aligned = pg_key_operands(&w->program->key)[number].access != PG_ACCESS_UNALIGNED,
        .is_bool = view->dtype == PG_BOOL,
        .is_conditional = is_conditional};
    uint16_t first = add_data(w, &head, sizeof head);
    if (!pg_is_indirect(operand->role))
        add_steps(w, view->strides);
    for (const pg_bound *b = operand->bounds.each; b < operand->bounds.each + head.bounds; b++) {
        add_data(w, &(pg_script_bound){b->rule, b->start, b->extent, b->stride},
                 sizeof(pg_script_bound));
        add_steps(w, b->steps);
    }
    return first;
}

/* An accumulator lasts through all stages, so it takes its cells before any value does. */
static void add_reduction(writer *w, int number) {
    const pg_key *key = &w->program->key;
    const pg_node *node = &pg_key_nodes(key)[number];
    pg_dtype dtype = pg_key_nodes(key)[node->arguments[0]].dtype;
    /* As in kernels/pg/fused/accumulator.cuh. */
    bool drifts = node->code == PG_REDUCER_SIGNED_SUM ||
                  (node->code == PG_REDUCER_SUM && dtype >= PG_FLOAT16);
    int bytes = pg_reducer_bytes(node->code, dtype);
    pg_script_reduction reduction = {.opcode = w->opcodes[number],
                                     .stage = (uint8_t)(node->depth - 1),
                                     .lanes = key->reduces_y || drifts ? key->lanes : 1,
                                     .drifts = drifts,
                                     .cells = (uint8_t)cells_for(bytes),
                                     .partial_words = (uint8_t)(bytes / 4)};
    reduction.first_cell = take_cells(w, reduction.cells * reduction.lanes << drifts);
    add_data(w, &reduction, sizeof reduction);
}

static void add_node(writer *w, int number) {
    static const uint8_t reads[] = {[PG_NODE_LOAD] = PG_DO_LOAD,
                                    [PG_NODE_INSIDE] = PG_DO_INSIDE,
                                    [PG_NODE_INDEX] = PG_DO_INDEX,
                                    [PG_NODE_GATHER] = PG_DO_GATHER};
    const pg_node *nodes = pg_key_nodes(&w->program->key), *node = &nodes[number];
    const uint64_t *scalars = w->program->scalars;
    uint8_t cells[PG_MAX_ARITY] = {0};
    for (int i = 0; i < node->arity; i++) {
        int argument = node->arguments[i];
        cells[i] = w->cell_of[argument];
        if (w->last_use[argument] == number) /* an instruction reads all before it writes */
            memset(&w->is_taken[cells[i]], false, (size_t)cells_of_node(&nodes[argument]));
    }
    int count = cells_of_node(node);
    pg_instruction own = {.stages = (uint8_t)w->schedule.computed[number],
                          .target = w->cell_of[number] = take_cells(w, count),
                          .first = cells[0],
                          .second = cells[1]};
    switch (node->kind) {
    case PG_NODE_SCALAR:
        own.opcode = PG_DO_SCALAR;
        own.first = (uint8_t)(count - 1);
        own.rest = add_data(w, &scalars[node->slot], (size_t)count * sizeof *scalars);
        break;
    case PG_NODE_OPERATION:
        if (pg_node_reports(node))
            add_instruction(w, (pg_instruction){PG_DO_RECORD, own.stages, 0, 0, 0,
                                                add_data(w, &scalars[node->slot], 8)});
        own.opcode = w->opcodes[number];
        own.rest = (uint16_t)(cells[2] | cells[3] << 8);
        break;
    case PG_NODE_REDUCTION:
        own.rest = (uint16_t)w->reduction_count++;
        add_instruction(w, (pg_instruction){PG_DO_TAKE, (uint8_t)(1 << (node->depth - 1)), 0,
                                            cells[0], cells[1], own.rest});
        own.opcode = PG_DO_RESULT;
        break;
    default: own.opcode = reads[node->kind]; own.rest = add_operand(w, node->slot, node->arity);
    }
    add_instruction(w, own);
}

static void add_write(writer *w, int number) {
    const pg_key *key = &w->program->key;
    const pg_key_operand *write = &pg_key_operands(key)[number];
    int last = key->stages ? key->stages - 1 : 0;
    bool scatters = write->role == PG_ROLE_SCATTER;
    add_instruction(
        w, (pg_instruction){
               .opcode = scatters ? PG_DO_SCATTER : PG_DO_STORE,
               .stages = (uint8_t)(1 << (pg_writes_in(key, write, last) ? last : PG_FINISH_STAGE)),
               .first = scatters ? w->cell_of[write->offset_node] : 0,
               .second = w->cell_of[write->node],
               .rest = add_operand(w, number, false)});
}

static void find_last_uses(writer *w) {
    const pg_key *key = &w->program->key;
    const pg_node *nodes = pg_key_nodes(key);
    for (int i = 0; i < key->node_count; i++)
        for (int k = 0; k < nodes[i].arity; k++)
            w->last_use[nodes[i].arguments[k]] = (uint16_t)i;
    for (const pg_key_operand *each = pg_key_operands(key);
         each < pg_key_operands(key) + key->operand_count; each++) {
        if (each->role >= PG_ROLE_STORE)
            w->last_use[each->node] = PG_MAX_NODES;
        if (each->role == PG_ROLE_SCATTER)
            w->last_use[each->offset_node] = PG_MAX_NODES;
    }
}

/* Fills in the header's geometry, and returns the grid. A reduction keeps its own, which decides
 * its bits. Any other program has all its axes along x, with y's outermost. */
static pg_grid add_axes(writer *w, pg_script_header *header) {
    const pg_program *program = w->program;
    const pg_key *key = &program->key;
    int rank = pg_key_rank(key), first = key->stages ? 0 : key->rank[0];
    for (int i = 0; i < rank; i++) {
        int axis = (first + i) % rank;
        if (program->axes[axis] < 0)
            continue;
        w->axes[w->rank++] = axis;
        header->rank[key->stages && axis >= key->rank[0]]++;
        pg_divisor divisor = pg_divisor_of(program->extents[axis], true);
        add_data(w, &divisor, sizeof divisor);
    }
    memset(w->is_taken, true, (size_t)w->rank);
    if (key->stages) {
        header->row_elements = (uint64_t)program->elements[0];
        header->threads[0] = (uint64_t)program->threads[0];
        header->threads[1] = (uint64_t)program->threads[1];
        header->lanes = key->lanes;
        header->along_y = key->reduces_y;
        header->stages = key->stages;
        return program->grid;
    }
    int64_t elements = program->elements[0] * program->elements[1];
    int64_t blocks = pg_divide_up(elements, PG_BLOCK_THREADS);
    header->row_elements = header->threads[0] = (uint64_t)elements;
    header->threads[1] = header->lanes = 1;
    return (pg_grid){{1, (unsigned)(blocks < PG_BUSY_BLOCKS ? blocks : PG_BUSY_BLOCKS), 1},
                     {PG_BLOCK_THREADS, 1, 1},
                     0};
}

static pg_grid write_script(writer *w) {
    const pg_key *key = &w->program->key;
    pg_script_header header = {.workspace = w->program->workspace};
    add_data(w, &header, sizeof header);
    pg_grid grid = add_axes(w, &header);
    for (int i = 0; i < key->node_count; i++)
        if (pg_key_nodes(key)[i].kind == PG_NODE_REDUCTION)
            add_reduction(w, i);
    find_last_uses(w);
    for (int i = 0; i < key->node_count; i++)
        add_node(w, i);
    for (int i = 0; i < key->operand_count; i++)
        if (pg_key_operands(key)[i].role >= PG_ROLE_STORE)
            add_write(w, i);
    header.reductions = (uint8_t)w->reduction_count;
    header.first_instruction =
        add_data(w, w->instructions, (size_t)w->instruction_count * sizeof *w->instructions);
    memcpy(w->words, &header, sizeof header);
    return grid;
}

int pg_launch_script(pg_context *context, pg_program *program, pg_kernel *general,
                     const uint16_t *opcodes) {
    writer w;
    memset(&w, 0, offsetof(writer, words));
    memset(w.is_taken, false, sizeof w.is_taken);
    w.program = program;
    w.opcodes = opcodes;
    pg_key *key = &program->key;
    uint8_t holds = key->holds;
    key->holds = false; /* each stage works out all that it needs */
    pg_schedule_stages(&w.schedule, key);
    key->holds = holds;
    pg_grid grid = write_script(&w);
    if (w.is_too_large)
        return 0;

    pg_script_argument argument = {.words = (uint64_t)w.word_count};
    size_t size = (size_t)w.word_count * sizeof *w.words;
    pg_block *far = NULL;
    int status = -1;
    if (size <= sizeof argument.inline_words) {
        memcpy(argument.inline_words, w.words, size);
    } else {
        if (!(far = pg_pool_take(context, size)) ||
            pg_upload(context, far->address, w.words, size) < 0)
            goto done;
        argument.far = far->address;
    }
    unsigned duration = pg_duration_of(pg_general_work(program));
    status = pg_launch(context, &(pg_launch_request){general, NULL, grid, PG_VALUES(argument),
                                                     &context->default_stream, duration,
                                                     program->is_urgent});
done:
    if (far)
        pg_pool_give(context, far);
    return status < 0 ? -1 : 1;
}
