/* From a tape to a launch: drop what nobody needs, look the kernel up, and pack its arguments. */
#include <string.h>

#include "engine/tape/program.h"
#include "engine/tape/promise.h"

_Static_assert(offsetof(pg_program, nodes) == sizeof(pg_key), "nodes follow the key directly");

static const pg_kernel_family family = {"pygpu_fused", pg_write_program_source};

static int add_operand(pg_program *program, const pg_operand *operand, int node, int offset_node) {
    int number = program->key.operand_count++;
    program->operands[number] = operand;
    program->key.bound_count += (uint16_t)pg_bound_count(operand);
    pg_key_operands(&program->key)[number] =
        (pg_key_operand){.role = (uint8_t)operand->role,
                         .bound_count = (uint8_t)pg_bound_count(operand),
                         .dtype = (uint8_t)operand->view.dtype,
                         .node = (uint16_t)node,
                         .offset_node = (uint16_t)offset_node};
    return number;
}

static void need_stages(pg_key *key, int stages) {
    key->stages = stages > key->stages ? (uint8_t)stages : key->stages;
}

/* Copies the nodes that some write needs into the program, and numbers them, their operands and
 * their scalars afresh. So tapes that differ only in dead work have one key. */
static void select_needed(pg_program *program, const pg_tape *tape) {
    bool needed[PG_MAX_NODES];
    uint16_t renumbered[PG_MAX_NODES], count = 0;
    pg_key *key = &program->key;
    *key = (pg_key){.node_count = (uint16_t)pg_tape_mark_needed(tape, needed)};
    program->cost = 0;
    program->draws = false;
    for (int i = 0; i < tape->node_count; i++) {
        if (!needed[i])
            continue;
        pg_node *node = &program->nodes[count];
        *node = tape->nodes[i];
        for (int k = 0; k < node->arity; k++)
            node->arguments[k] = renumbered[node->arguments[k]];
        if (node->kind == PG_NODE_SCALAR) {
            const uint64_t *words = &tape->scalars[node->slot];
            node->slot = key->scalar_words;
            for (int word = 0; 8 * word < pg_dtypes[node->dtype].size; word++)
                program->scalars[key->scalar_words++] = words[word];
        } else if (node->kind == PG_NODE_OPERATION) {
            program->cost +=
                pg_operation_cost(node->code, program->nodes[node->arguments[0]].dtype);
            if (pg_node_reports(node)) {
                program->scalars[key->scalar_words] = tape->scalars[node->slot];
                node->slot = key->scalar_words++;
            }
            program->draws |= (pg_operations[node->code].flags & PG_RANDOM) != 0;
        } else if (node->kind == PG_NODE_REDUCTION) {
            need_stages(key, node->depth);
        } else if (node->kind == PG_NODE_TRANSFORM) {
            key->transforms++;
            program->cost += pg_transform_cost(node->code) / 4; /* as most hides behind the loads */
        } else {
            node->slot = (uint16_t)add_operand(program, &tape->reads[node->slot], count, 0);
        }
        renumbered[i] = count++;
    }
    for (const pg_operand *write = tape->writes; write < tape->writes + tape->write_count;
         write++) {
        bool scatters = write->role == PG_ROLE_SCATTER;
        add_operand(program, write, renumbered[write->node],
                    scatters ? renumbered[write->offset_node] : 0);
        if (key->stages && write->role != PG_ROLE_STORE_PER_LINE)
            need_stages(key, tape->nodes[write->node].depth + 1);
        if (key->stages && scatters)
            need_stages(key, tape->nodes[write->offset_node].depth + 1);
    }
}

/* Writes the kernel's parameter, with a function for each kind of field in PG_FUSED_ARGUMENTS. */
typedef struct {
    char *next;
    bool wide; /* counts have 64 bits */
} packer;

static void pack_word(packer *to, uint64_t word) {
    memcpy(to->next, &word, sizeof word);
    to->next += sizeof word;
}

static void pack_count(packer *to, int64_t count) {
    int32_t narrow = (int32_t)count;
    if (to->wide)
        pack_word(to, (uint64_t)count);
    else
        to->next = (char *)memcpy(to->next, &narrow, sizeof narrow) + sizeof narrow;
}

static void pack_address(packer *to, pg_address address) { pack_word(to, address); }
static void pack_stride(packer *to, int64_t stride) { pack_count(to, stride); }

/* Granlund and Montgomery, "Division by Invariant Integers using Multiplication" (1994). */
pg_divisor pg_divisor_of(int64_t value, bool wide) {
    PG_ASSUME(value > 0);
    uint64_t divisor = (uint64_t)value;
    int shift = divisor > 1 ? 64 - __builtin_clzll(divisor - 1) : 0;
    uint64_t excess = (UINT64_C(1) << shift) - divisor;
    uint64_t fraction = !excess ? 0
                        : wide  ? (uint64_t)(((__uint128_t)excess << 64) / divisor)
                                : (excess << 32) / divisor;
    int64_t magic = (int64_t)(fraction + 1);
    return (pg_divisor){{PG_DIVISOR_COUNTS}};
}

static void pack_divisor(packer *to, int64_t value) {
    pg_divisor divisor = pg_divisor_of(value, to->wide);
    for (size_t i = 0; i < PG_COUNT(divisor.counts); i++)
        pack_count(to, divisor.counts[i]);
}

static void pack_arguments(packer *to, pg_program *program) {
    const pg_key *key = &program->key;
    for (int i = 0; i < key->operand_count; i++) {
        const pg_view *view = &program->operands[i]->view;
        program->pointers[i] = view->storage ? pg_view_address(view) : (pg_address)view->offset;
    }
    program->scalars[key->scalar_words] = 0; /* the spare */
    /* Read once, since for all the compiler knows, each store through `to` changes the key. */
    const int operands = key->operand_count, words = key->scalar_words, rank = pg_key_rank(key),
              strides = key->stride_set_count * rank + key->bound_words;
#define ONE(kind, name) pack_##kind(to, program->name);
#define ARRAY(kind, name, length)                                                                  \
    for (int i = 0; i < (length); i++)                                                             \
        pack_##kind(to, program->name[i]);
    PG_FUSED_ARGUMENTS(ONE, ARRAY, operands, words, rank, strides)
#undef ARRAY
#undef ONE
}

/* All that an operand may touch, or just its view if that would have too many axes. */
static const pg_view *reach_of(const pg_operand *operand, pg_view *room) {
    const pg_view *reach =
        pg_bound_count(operand) ? pg_reach_of(&operand->view, &operand->bounds, room) : NULL;
    return reach ? reach : &operand->view;
}

static size_t elements_touched(const pg_operand *operand, const pg_tape *tape) {
    const pg_bounds *bounds = pg_bound_count(operand) ? &operand->bounds : NULL;
    size_t positions = 1, reached = 1;
    for (int axis = 0; axis < tape->rank; axis++) {
        size_t extent =
            (size_t)(pg_is_indirect(operand->role) ? tape->shape : operand->view.shape)[axis];
        bool strided = pg_is_indirect(operand->role) || operand->view.strides[axis];
        positions *= strided || pg_varies_along(&operand->view, bounds, axis) ? extent : 1;
        reached *= strided ? extent : 1;
    }
    for (int i = 0; bounds && i < bounds->count; i++)
        reached *= (size_t)bounds->each[i].extent;
    size_t least = reached < positions ? reached : positions;
    if (pg_is_indirect(operand->role))
        return least;
    size_t spanned = pg_snapshot_bytes(&operand->view, bounds) / (size_t)operand->view.itemsize;
    return spanned < least ? spanned : least; /* as for overlapping windows */
}

/* Each array counts once, however many views a stencil takes of it. A load with a condition fills
 * in a border, and counts for nothing. */
size_t pg_least_traffic(const pg_program *program, const pg_tape *tape) {
    const pg_key *key = &program->key;
    size_t total = 0;
    for (int i = 0; i < key->operand_count; i++) {
        const pg_operand *operand = program->operands[i];
        bool loads = operand->role == PG_ROLE_LOAD;
        bool counts = loads ? pg_always_loads(key, i) : operand->view.storage != NULL;
        pg_view own, other;
        for (int j = 0; j < i && counts && loads; j++)
            counts = !pg_always_loads(key, j) ||
                     !pg_views_may_overlap(reach_of(operand, &own),
                                           reach_of(program->operands[j], &other));
        total += counts ? elements_touched(operand, tape) * (size_t)operand->view.itemsize : 0;
    }
    return total;
}

/* Tapes do not pass the gate, so they note for themselves what it would. */
static void note_memory(const pg_context *context, pg_program *program) {
    program->is_urgent = false;
    for (int i = 0; i < program->key.operand_count; i++) {
        const pg_storage *storage = program->operands[i]->view.storage;
        if (storage) {
            program->is_urgent |= storage->escaped != 0;
            pg_note_block_used(context, storage->block);
        }
    }
}

pg_kernel *pg_make_program(pg_context *context, const pg_tape *tape, pg_program *program) {
    select_needed(program, tape);
    pg_choose_geometry(context, program, tape);
    const pg_key *key = &program->key;
    note_memory(context, program);
    program->workspace = 0;
    if (key->split &&
        !(program->workspace = pg_stream_workspace(context, &context->default_stream)))
        return NULL;
    size_t key_size = (size_t)((char *)(pg_key_bounds(key) + key->bound_count) - (char *)key);
    pg_kernel *own = pg_kernel_entry(context, &family, key, key_size);
    if (own)
        own->shared_bytes = (int)program->grid.shared_bytes;
    return own;
}

int pg_launch_program(pg_context *context, pg_program *program, pg_kernel *own) {
    enum { OPERAND_BYTES = 4 };
    _Alignas(16) char arguments[PG_MAX_ARGUMENT_BYTES];
    packer to = {arguments, program->key.wide};
    pack_arguments(&to, program);
    if ((to.next - arguments) % 8) /* a struct with addresses in it is whole words */
        pack_count(&to, 0);
    const pg_value values[] = {{arguments, (size_t)(to.next - arguments)}, PG_NO_MORE_VALUES};
    double work = (double)(program->elements[0] * program->elements[1]) *
                  (OPERAND_BYTES * program->key.operand_count + program->cost);
    return pg_launch(context, &(pg_launch_request){own, NULL, program->grid, values,
                                                   &context->default_stream, pg_duration_of(work),
                                                   program->is_urgent});
}
