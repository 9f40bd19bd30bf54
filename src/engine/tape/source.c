/* The generated part of a fused kernel, written from the key alone. In outline, for c = a * b:
 *
 *     struct Layout { ... };                 the key's constants
 *     #include "pg/fused/cursor.cuh"
 *     struct Program {
 *         struct Values { f32 m0[LANES], m1[LANES]; };      mN is a thread's lanes of operand N
 *         void load(Stage<0>, const Cursor &at, Values &in) { load in.m0 and in.m1 }
 *         void step(Stage<0>, const Cursor &at, Values &in) {
 *             for each lane: v2 = op::multiply(v0, v1), m2[lane] = v2      vN is node N
 *             store m2
 *         }
 *     };
 *     #include "pg/fused/map_kernel.cuh"
 *
 * With reductions there is an accumulator aN for each, a load and a step for each stage and for the
 * finish, and reduction_kernel.cuh at the end. Values then also has the nodes that are held from
 * one stage to another (stages.c). bN is the batch of random numbers that node N's lanes share. BN
 * is the type of operand N's bounds, and PN the same on the plain path (edges.c).
 *
 * With Fourier transforms there are stages too, and Values has the argument xN and the result vN of
 * each. transforms/source.c writes what follows Program.
 *
 * The general kernel's generated part is here too, since it has the same line for each operation.
 */
#include <string.h>

#include "engine/tape/script.h"

#define NAMED(constant) [constant] = #constant
static const char *const access_names[] = {NAMED(PG_ACCESS_EACH), NAMED(PG_ACCESS_PACKED),
                                           NAMED(PG_ACCESS_SAME), NAMED(PG_ACCESS_UNALIGNED),
                                           NAMED(PG_ACCESS_STRIDED)};
static const char *const rule_names[] = {NAMED(PG_WRAP), NAMED(PG_EDGE), NAMED(PG_REFLECT),
                                         NAMED(PG_SYMMETRIC), NAMED(PG_CONSTANT)};
#undef NAMED

static const char *type_of(int dtype) { return pg_dtypes[dtype].kernel_type; }

static int flags_of(const pg_node *node) {
    return node->kind == PG_NODE_OPERATION ? pg_operations[node->code].flags : 0;
}

static void write_arguments(FILE *out, const pg_key *key, const pg_node *node, bool keep_half) {
    for (int i = 0; i < node->arity; i++) {
        bool widen = !keep_half && pg_key_nodes(key)[node->arguments[i]].dtype == PG_FLOAT16;
        fprintf(out, widen ? "%swiden(v%d)" : "%sv%d", i ? ", " : "", node->arguments[i]);
    }
}

/* Ends a call's template arguments with the operand's bounds, if it has any. */
static void write_bounds_argument(FILE *out, const pg_key *key, int operand, char family) {
    if (pg_key_operands(key)[operand].bound_count)
        fprintf(out, ", %c%d", family, operand);
    fputs(">(", out);
}

static void write_value(FILE *out, const pg_key *key, int number) {
    const pg_node *node = &pg_key_nodes(key)[number];
    const pg_key_operand *operands = pg_key_operands(key);
    const char *type = type_of(node->dtype);
    fprintf(out, "            const %s v%d = cast<%s>(", type, number, type);
    switch (node->kind) {
    case PG_NODE_LOAD:
        if (!node->arity) {
            fprintf(out, "in.m%d[lane]", node->slot);
            break;
        }
        fprintf(out, "at.load_unless<%s, %s", access_names[operands[node->slot].access],
                pg_memory_type(node->dtype));
        write_bounds_argument(out, key, node->slot, 'B');
        fprintf(out, "v%d, %d, %d, lane)", node->arguments[0], node->slot,
                operands[node->slot].stride_set);
        break;
    case PG_NODE_INSIDE:
        fprintf(out, operands[node->slot].bound_count ? "at.inside<B%d>(lane)" : "true",
                node->slot);
        break;
    case PG_NODE_SCALAR: fprintf(out, "at.arguments.scalar<%s>(%d)", type, node->slot); break;
    case PG_NODE_REDUCTION: fprintf(out, "a%d.result(lane)", number); break;
    case PG_NODE_INDEX:
        fprintf(out, "at.index<%s", access_names[operands[node->slot].access]);
        write_bounds_argument(out, key, node->slot, 'B');
        fprintf(out, "%d, %d, lane)", node->slot, operands[node->slot].stride_set);
        break;
    case PG_NODE_GATHER:
        fprintf(out, "at.gather<%s, %s>(%d, lane, v%d)", access_names[operands[node->slot].access],
                pg_memory_type(node->dtype), node->slot, node->arguments[0]);
        break;
    default: {
        const pg_operation_facts *facts = &pg_operations[node->code];
        if (node->code != PG_OP_COPY)
            fprintf(out, "op::%s", facts->name);
        if (pg_node_reports(node))
            fprintf(out, "(at.reporter(%d, lane), ", node->slot);
        else
            fputs(facts->flags & PG_REPORTS ? "(Reporter{}, " : "(", out);
        if (facts->flags & PG_RANDOM)
            fprintf(out, "b%d, ", number);
        write_arguments(out, key, node, facts->flags & PG_KEEPS_HALF);
        fputc(')', out);
    }
    }
    fputs(");\n", out);
}

static void write_accesses(FILE *out, const pg_key *key, const bool *chosen, bool stores) {
    const pg_key_operand *operands = pg_key_operands(key);
    if (!memchr(chosen, true, key->operand_count))
        return;
    fputs("        PG_ACCESS(", out);
    for (int i = 0; i < key->operand_count; i++)
        if (chosen[i]) {
            fprintf(out, "\n            at.%s<full, %s", stores ? "store" : "load",
                    access_names[operands[i].access]);
            write_bounds_argument(out, key, i, 'B');
            fprintf(out, "%sm%d, %d, %d);", stores ? "" : "in.", i, i, operands[i].stride_set);
        }
    fputs(")\n", out);
}

static void write_plain_loads(FILE *out, const pg_key *key, const bool *loaded) {
    const pg_key_operand *operands = pg_key_operands(key);
    bool follows[PG_MAX_OPERANDS]; /* its anchor, which this stage may not load at all */
    for (int i = 0; i < key->operand_count; i++) {
        bool is_beside = operands[i].plain_access == PG_ACCESS_BESIDE;
        follows[i] = loaded[i] && is_beside && loaded[operands[i].anchor];
        if (!loaded[i] || follows[i])
            continue;
        fprintf(out, "            at.load<true, %s",
                access_names[is_beside ? PG_ACCESS_EACH : operands[i].plain_access]);
        write_bounds_argument(out, key, i, 'P');
        fprintf(out, "in.m%d, %d, %d);\n", i, i, operands[i].stride_set);
    }
    for (int i = 0; i < key->operand_count; i++)
        if (follows[i]) {
            fprintf(out, "            at.load_beside<%d", operands[i].distance);
            write_bounds_argument(out, key, i, 'P');
            fprintf(out, "in.m%d, in.m%d, %d, %d);\n", i, operands[i].anchor, i,
                    operands[i].stride_set);
        }
}

static void write_signature(FILE *out, const pg_key *key, const char *name, int stage) {
    fprintf(out,
            key->stages && stage == PG_FINISH_STAGE ? "PG_DEVICE void %s(Finish"
                                                    : "PG_DEVICE void %s(Stage<%d>",
            name, stage);
    fputs(", const Cursor &at, Values &in) {\n", out);
}

static void write_load(FILE *out, const pg_key *key, const pg_schedule *schedule, int stage) {
    bool loaded[PG_MAX_OPERANDS];
    for (int i = 0; i < key->operand_count; i++)
        loaded[i] = pg_always_loads(key, i) &&
                    schedule->computed[pg_key_operands(key)[i].node] >> stage & 1;
    fputs("    template <bool plain> ", out);
    write_signature(out, key, "load", stage);
    if (key->has_plain_path && memchr(loaded, true, key->operand_count)) {
        fputs("        if constexpr (plain) {\n", out);
        write_plain_loads(out, key, loaded);
        fputs("        } else\n", out);
    }
    write_accesses(out, key, loaded, false);
    fputs("    }\n", out);
}

static void write_node(FILE *out, const pg_key *key, const pg_schedule *schedule, int stage,
                       int i) {
    const pg_node *node = &pg_key_nodes(key)[i];
    if (node->kind == PG_NODE_TRANSFORM && schedule->feeds[i] == stage) {
        fprintf(out, "            in.x%d[lane] = v%d;\n", i, node->arguments[0]);
    } else if (pg_accumulates_in(node, stage)) {
        fprintf(out, "            if (lane < at.count) a%d.of(lane).take(", i);
        write_arguments(out, key, node, false);
        fputs(");\n", out);
    } else if (schedule->reused[i] >> stage & 1) {
        fprintf(out, "            const %s v%d = in.v%d[lane];\n", type_of(node->dtype), i, i);
    } else if (schedule->computed[i] >> stage & 1) {
        write_value(out, key, i);
        if (schedule->reused[i] >> stage)
            fprintf(out, "            in.v%d[lane] = v%d;\n", i, i);
    }
}

static bool writes_in(const pg_key *key, const pg_schedule *schedule, int number, int stage) {
    const pg_key_operand *operand = &pg_key_operands(key)[number];
    if (!key->transforms)
        return pg_writes_in(key, operand, stage);
    return operand->role >= PG_ROLE_STORE && schedule->store_stages[number] == stage;
}

static void write_stage(FILE *out, const pg_key *key, const pg_schedule *schedule, int stage) {
    const pg_node *nodes = pg_key_nodes(key);
    const pg_key_operand *operands = pg_key_operands(key);
    write_load(out, key, schedule, stage);
    fputs("    ", out);
    write_signature(out, key, "step", stage);
    bool stored[PG_MAX_OPERANDS];
    for (int i = 0; i < key->operand_count; i++) {
        stored[i] = writes_in(key, schedule, i, stage) && operands[i].role != PG_ROLE_SCATTER;
        if (stored[i])
            fprintf(out, "        %s m%d[LANES];\n", pg_memory_type(operands[i].dtype), i);
    }
    for (int i = 0; i < key->node_count; i++)
        if (schedule->computed[i] >> stage & 1 && flags_of(&nodes[i]) & PG_RANDOM)
            fprintf(out, "        random::Batch<%s> b%d;\n", type_of(nodes[i].dtype), i);
    fputs("        PG_EACH_LANE(lane) {\n", out);
    for (int i = 0; i < key->node_count; i++)
        write_node(out, key, schedule, stage, i);
    for (int i = 0; i < key->operand_count; i++)
        if (stored[i])
            fprintf(out, "            m%d[lane] = v%d;\n", i, operands[i].node);
        else if (writes_in(key, schedule, i, stage))
            fprintf(out, "            at.scatter<%s>(%d, lane, v%d, v%d);\n",
                    access_names[operands[i].access], i, operands[i].offset_node, operands[i].node);
    fputs("        }\n", out);
    write_accesses(out, key, stored, true);
    fputs("    }\n", out);
}

static void write_values_type(FILE *out, const pg_key *key, const pg_schedule *schedule) {
    fputs("    struct Values {\n", out);
    for (int i = 0; i < key->operand_count; i++)
        if (pg_always_loads(key, i))
            fprintf(out, "        %s m%d[LANES];\n", pg_memory_type(pg_key_operands(key)[i].dtype),
                    i);
    const pg_node *nodes = pg_key_nodes(key);
    for (int i = 0; i < key->node_count; i++) {
        if (nodes[i].kind == PG_NODE_TRANSFORM)
            fprintf(out, "        %s x%d[LANES];\n", type_of(nodes[nodes[i].arguments[0]].dtype),
                    i);
        if (schedule->reused[i])
            fprintf(out, "        %s v%d[LANES];\n", type_of(nodes[i].dtype), i);
    }
    fputs("    };\n", out);
}

static void write_accumulators(FILE *out, const pg_key *key) {
    const pg_node *nodes = pg_key_nodes(key);
    for (int i = 0; i < key->node_count; i++)
        if (nodes[i].kind == PG_NODE_REDUCTION) {
            int dtype = nodes[nodes[i].arguments[0]].dtype;
            fprintf(out, "    Accumulator<reducer::%s, %s> a%d;\n", pg_reducers[nodes[i].code].name,
                    type_of(dtype == PG_FLOAT16 ? PG_FLOAT32 : dtype), i);
        }
    for (int stage = 0; stage < key->stages; stage++) {
        fprintf(out, "    template <class F> PG_DEVICE void each_accumulator(Stage<%d>, F f) {",
                stage);
        for (int i = 0; i < key->node_count; i++)
            if (pg_accumulates_in(&nodes[i], stage))
                fprintf(out, " f(a%d);", i);
        fputs(" }\n", out);
    }
}

static void write_batches(FILE *out, const pg_key *key, const pg_schedule *schedule) {
    fputs("    static constexpr int BATCHES[] = {", out);
    for (int stage = 0; stage < key->stages; stage++)
        fprintf(out, stage ? ", %d" : "%d", pg_batch_steps(schedule, key, stage));
    fputs("};\n", out);
}

/* The bounds of one operand, or with -1 all the guarded ones. */
static void write_bounds_type(FILE *out, const pg_key *key, int operand, bool plain) {
    const pg_key_bound *bounds = pg_key_bounds(key);
    const char *separator = "";
    fputs("typedef Bounds<", out);
    for (const pg_key_bound *bound = bounds; bound < bounds + key->bound_count; bound++)
        if (operand < 0 ? bound->is_guarded : bound->operand == operand) {
            fprintf(out, "%sBound<%s, %uu, %d, %d>", separator,
                    rule_names[plain && bound->is_guarded ? PG_CONSTANT : bound->rule], bound->axes,
                    bound->first_word, bound->stride_word);
            separator = ", ";
        }
    fprintf(out, operand < 0 ? "> Guarded;\n" : plain ? "> P%d;\n" : "> B%d;\n", operand);
}

static void write_bounds_types(FILE *out, const pg_key *key) {
    for (int i = 0; i < key->operand_count; i++)
        for (int plain = 0; pg_key_operands(key)[i].bound_count && plain <= key->has_plain_path;
             plain++)
            write_bounds_type(out, key, i, plain);
    write_bounds_type(out, key, -1, true);
}

/* Only the headers that the key uses, since parsing is much of a small kernel's compile. */
static void write_headers_for(FILE *out, bool uses_complex, int flags) {
    if (uses_complex)
        fputs("#include \"pycuda-complex.hpp\"\n", out);
    if (flags & PG_SPECIAL)
        fputs("#include \"pg/math/special.cuh\"\n", out);
    if (flags & PG_RANDOM)
        fputs("#include \"pg/math/random.cuh\"\n", out);
}

static void write_math_headers(FILE *out, const pg_key *key) {
    bool uses_complex = false;
    int flags = 0;
    for (int i = 0; i < key->node_count; i++) {
        uses_complex |= pg_is_complex(pg_key_nodes(key)[i].dtype);
        flags |= flags_of(&pg_key_nodes(key)[i]);
    }
    write_headers_for(out, uses_complex, flags);
}

void pg_write_program_source(FILE *out, const void *key_bytes) {
    const pg_key *key = key_bytes;
    pg_schedule schedule;
    (key->transforms ? pg_schedule_transforms : pg_schedule_stages)(&schedule, key);
    fprintf(out,
            "struct Layout {\n"
            "    typedef %s Index;\n"
            "    static constexpr unsigned DENSE_SETS = %u;\n"
            "    static constexpr int RANK_X = %d, RANK_Y = %d, OPERANDS = %d, STRIDE_SETS = %d,\n"
            "        SCALAR_WORDS = %d, LANES = %d, LANES_ON_Y = %d, ADJACENT = %d, AFFINE = %d,\n"
            "        STAGES = %d, REDUCES_Y = %d, SPLIT = %d, MAX_THREADS = %d,\n"
            "        BOUND_WORDS = %d, NO_TAIL = %d, HELD_STEPS = %d,\n"
            "        HAS_PLAIN_PATH = %d, MIN_BLOCKS = %d;\n};\n",
            key->wide ? "long long" : "int", key->lines.dense_sets, key->rank[0], key->rank[1],
            key->operand_count, key->stride_set_count, key->scalar_words, key->lanes,
            key->lanes_on_y, key->adjacent, key->affine, key->stages, key->reduces_y, key->split,
            key->large_block ? PG_MAX_BLOCK_THREADS : PG_MEDIUM_BLOCK_THREADS, key->bound_words,
            key->no_tail, key->holds ? key->unrolled_steps : 0, key->has_plain_path,
            key->min_blocks);
    write_math_headers(out, key);
    fputs("#include \"pg/fused/cursor.cuh\"\n", out);
    if (key->stages)
        fputs("#include \"pg/fused/accumulator.cuh\"\n", out);
    if (key->bound_count)
        fputs("#include \"pg/fused/bounds.cuh\"\n", out);
    fputs("namespace pg {\n", out);
    write_bounds_types(out, key);
    fputs("struct Program {\n", out);
    write_values_type(out, key, &schedule);
    if (key->transforms) {
        for (int stage = 0; stage < pg_transform_stages(key); stage++)
            if (pg_stage_has_work(&schedule, key, stage))
                write_stage(out, key, &schedule, stage);
        fputs("};\n}\n", out);
        pg_write_transforms(out, key, &schedule);
        return;
    }
    for (int stage = 0; stage == 0 || stage < key->stages; stage++)
        write_stage(out, key, &schedule, stage);
    if (key->stages) {
        write_stage(out, key, &schedule, PG_FINISH_STAGE);
        write_accumulators(out, key);
        write_batches(out, key, &schedule);
    }
    fprintf(out, "};\n}\n#include \"pg/fused/%s_kernel.cuh\"\n", key->stages ? "reduction" : "map");
}

/* As the last node of a program whose other nodes are its arguments. */
static void write_operation_case(FILE *out, const pg_signature_of_node *signature) {
    struct {
        pg_key key;
        pg_node nodes[PG_MAX_ARITY + 1];
    } program = {.key.node_count = PG_MAX_ARITY + 1};
    pg_node *node = &program.nodes[PG_MAX_ARITY];
    *node = (pg_node){signature->kind, signature->code, signature->dtype, signature->arity,
                      .arguments = {0, 1, 2, 3}};
    for (int i = 0; i < node->arity; i++) {
        const char *type = type_of(program.nodes[i].dtype = signature->argument_dtypes[i]);
        fprintf(out, "            const %s v%d = at.argument<%s, %d>();\n", type, i, type, i);
    }
    if (flags_of(node) & PG_RANDOM)
        fprintf(out, "            random::Batch<%s> b%d;\n", type_of(node->dtype), PG_MAX_ARITY);
    write_value(out, &program.key, PG_MAX_ARITY);
    fprintf(out, "            return at.give(v%d);\n", PG_MAX_ARITY);
}

static void write_reducer_case(FILE *out, const pg_signature_of_node *signature) {
    const pg_reducer_facts *facts = &pg_reducers[signature->code];
    fprintf(out, "            return act<reducer::%s, %s, %s, %d>(action, to, from, position);\n",
            facts->name, type_of(signature->argument_dtypes[0]), type_of(signature->dtype),
            facts->positional);
}

static void write_cases(FILE *out, const pg_general_key *key, pg_node_kind kind) {
    for (uint64_t i = 0; i < key->count; i++)
        if (key->signatures[i].kind == kind) {
            fprintf(out, "        case %d: {\n", PG_FIRST_OPCODE + (int)i);
            (kind == PG_NODE_OPERATION ? write_operation_case
                                       : write_reducer_case)(out, &key->signatures[i]);
            fputs("        }\n", out);
        }
}

void pg_write_general_source(FILE *out, const void *key_bytes) {
    const pg_general_key *key = key_bytes;
    bool uses_complex = false;
    int flags = 0;
    for (const pg_signature_of_node *s = key->signatures; s < key->signatures + key->count; s++) {
        uses_complex |= pg_is_complex(s->dtype);
        for (int i = 0; i < s->arity; i++)
            uses_complex |= pg_is_complex(s->argument_dtypes[i]);
        flags |= flags_of(&(pg_node){.kind = s->kind, .code = s->code});
    }
    write_headers_for(out, uses_complex, flags);
    fputs("#include \"pg/general/values.cuh\"\nnamespace pg {\n"
          "PG_DEVICE void operate(Call &at) {\n"
          "    constexpr int lane = 0;\n    switch (at.instruction.opcode) {\n",
          out);
    write_cases(out, key, PG_NODE_OPERATION);
    fputs("    }\n}\nPG_RARE void reduce(u32 opcode, Action action, u64 *to, const u64 *from, i64 "
          "position) {\n"
          "    switch (opcode) {\n",
          out);
    write_cases(out, key, PG_NODE_REDUCTION);
    fputs("    }\n}\n}\n#include \"pg/general/kernel.cuh\"\n", out);
}
