/* What the general kernel knows, and when a new one is compiled. script.h defines the terms. */
#include <inttypes.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>

#include "engine/tape/script.h"
#include "runtime/disk_cache.h"
#include "runtime/hash.h"

enum {
    MAX_SIGNATURES = 512,
    SLOTS = 2 * MAX_SIGNATURES,
    /* A signature takes NVRTC about a millisecond for each unit of its cost, and a few for its
     * case. Past the limit the repertoire starts afresh, and the dearest signatures never enter it.
     */
    COST_OF_A_CASE = 6,
    MAX_COST = 3500,
    MAX_COST_OF_ONE = 300,
    /* A general kernel takes as long to compile as five to ten others. So it is for a process that
     * has waited for a few in turn, or that awaits many at once. */
    MIN_WAITS = 3,
    MIN_CROWD = 8,
};

/* What is kept on disk. Signatures are only added, so each kernel knows the first so many. */
typedef struct {
    uint32_t ready_count, coming_count;
    uint64_t count; /* from here on it is a pg_general_key */
    pg_signature_of_node signatures[MAX_SIGNATURES];
} record;

struct pg_repertoire {
    record known;
    uint16_t slots[SLOTS];     /* a hash table of places in the record, plus one */
    pg_kernel *ready, *coming; /* held, or NULL */
    int cost;                  /* of all its signatures */
    int waits;                 /* of this process, for kernels that a general one could spare it */
};

static const pg_kernel_family family = {"pygpu_general", pg_write_general_source};

static uint16_t *slot_of(struct pg_repertoire *r, const pg_signature_of_node *wanted) {
    size_t slot = pg_hash(wanted, sizeof *wanted) % SLOTS;
    while (r->slots[slot] &&
           memcmp(&r->known.signatures[r->slots[slot] - 1], wanted, sizeof *wanted) != 0)
        slot = (slot + 1) % SLOTS;
    return &r->slots[slot];
}

static int cost_of(const pg_signature_of_node *signature) {
    int operation = signature->kind == PG_NODE_OPERATION ? signature->code : PG_OP_DIVIDE;
    return COST_OF_A_CASE + pg_operation_cost(operation, signature->argument_dtypes[0]);
}

static void learn(struct pg_repertoire *r, pg_signature_of_node signature) {
    uint16_t *slot = slot_of(r, &signature);
    if (*slot || r->known.count == MAX_SIGNATURES)
        return;
    r->known.signatures[r->known.count++] = signature;
    *slot = (uint16_t)r->known.count;
    r->cost += cost_of(&signature);
}

enum {
    TRUTHS = 1 << PG_BOOL,
    INDICES = 1 << PG_INT64,
    FLOATS = 1 << PG_FLOAT32 | 1 << PG_FLOAT64,
    NUMBERS = FLOATS | INDICES | 1 << PG_INT32,
    OWN_DTYPE = PG_DTYPE_COUNT,
};

static void learn_each(struct pg_repertoire *r, pg_node_kind kind, int code, int dtypes,
                       int result) {
    bool reduces = kind == PG_NODE_REDUCTION;
    for (int dtype = 0; dtype < PG_DTYPE_COUNT; dtype++) {
        if (!(dtypes >> dtype & 1) || (!reduces && code == PG_OP_COPY && dtype == result))
            continue;
        pg_signature_of_node signature = {
            (uint8_t)kind,
            (uint8_t)code,
            (uint8_t)(result == OWN_DTYPE ? dtype : result),
            (uint8_t)(reduces ? 1 + pg_reducers[code].positional : pg_operations[code].arity),
            {0}};
        memset(signature.argument_dtypes, dtype, signature.arity);
        if (reduces && signature.arity > 1)
            signature.argument_dtypes[1] = PG_INT64;
        if (!reduces && code == PG_OP_WHERE)
            signature.argument_dtypes[0] = PG_BOOL;
        learn(r, signature);
    }
}

static void learn_everyday_work(struct pg_repertoire *r) {
#define EACH(kind, dtypes, result, ...)                                                            \
    for (const int *code = (const int[]){__VA_ARGS__, -1}; *code >= 0; code++)                     \
    learn_each(r, PG_NODE_##kind, *code, dtypes, result)
    EACH(OPERATION, NUMBERS, OWN_DTYPE, PG_OP_ADD, PG_OP_SUBTRACT, PG_OP_MULTIPLY, PG_OP_NEGATIVE,
         PG_OP_ABSOLUTE, PG_OP_SQUARE, PG_OP_MAXIMUM, PG_OP_MINIMUM, PG_OP_WHERE);
    EACH(OPERATION, NUMBERS, PG_BOOL, PG_OP_LESS, PG_OP_LESS_EQUAL, PG_OP_GREATER,
         PG_OP_GREATER_EQUAL, PG_OP_EQUAL, PG_OP_NOT_EQUAL);
    EACH(OPERATION, FLOATS, OWN_DTYPE, PG_OP_DIVIDE, PG_OP_SQRT, PG_OP_EXP, PG_OP_LOG, PG_OP_SIN,
         PG_OP_COS, PG_OP_TANH, PG_OP_FLOOR);
    EACH(OPERATION, TRUTHS, PG_BOOL, PG_OP_BITWISE_AND, PG_OP_BITWISE_OR, PG_OP_INVERT);
    EACH(OPERATION, INDICES, PG_INT64, PG_OP_INDEX_STEP, PG_OP_WRAPPED_STEP);
    EACH(REDUCTION, FLOATS | INDICES, OWN_DTYPE, PG_REDUCER_SUM, PG_REDUCER_MAX, PG_REDUCER_MIN);
    EACH(REDUCTION, FLOATS, PG_INT64, PG_REDUCER_ARGMAX, PG_REDUCER_ARGMIN);
    EACH(REDUCTION, FLOATS, OWN_DTYPE, PG_REDUCER_SQUARED_DEVIATIONS);
#undef EACH
    for (int to = 0; to < PG_DTYPE_COUNT; to++)
        learn_each(r, PG_NODE_OPERATION, PG_OP_COPY, NUMBERS >> to & 1 ? NUMBERS | TRUTHS : 0, to);
}

/* A signature means something only to the build that numbered it and whose kernels compile it. */
static pg_bytes name_on_disk(const pg_context *context, char *room, size_t size) {
    uint64_t build = 0;
    for (int i = 0; i < pg_kernel_file_count; i++)
        build = 31 * build + pg_hash(pg_kernel_file_texts[i], strlen(pg_kernel_file_texts[i]));
    for (int i = 0; i < PG_OPERATION_COUNT + PG_REDUCER_COUNT; i++) {
        const char *name = i < PG_OPERATION_COUNT ? pg_operations[i].name
                                                  : pg_reducers[i - PG_OPERATION_COUNT].name;
        build = 31 * build + pg_hash(name, strlen(name));
    }
    snprintf(room, size, "repertoire %" PRIx64 " %s", build, context->device->target);
    return (pg_bytes){room, strlen(room)};
}

static void save(const pg_context *context, record *known) {
    char room[2 * sizeof context->device->target];
    pg_bytes name = name_on_disk(context, room, sizeof room);
    pg_disk_cache_write(&name, &(pg_bytes){(char *)known, sizeof *known});
}

/* The kernel that knows the first `count` signatures, held; or NULL. */
static pg_kernel *hold_kernel(pg_context *context, record *known, uint64_t count) {
    uint64_t all = known->count;
    known->count = count;
    pg_kernel *kernel = pg_kernel_entry(context, &family, &known->count,
                                        sizeof(pg_general_key) + count * sizeof *known->signatures);
    known->count = all;
    if (kernel)
        kernel->holders++;
    return kernel;
}

static void let_go(pg_kernel **kernel) {
    if (*kernel)
        (*kernel)->holders--;
    *kernel = NULL;
}

static void restore(pg_context *context, struct pg_repertoire *r) {
    char room[2 * sizeof context->device->target];
    pg_bytes name = name_on_disk(context, room, sizeof room), found = {0};
    if (pg_disk_cache_read(&name, &found) && found.size == sizeof(record)) {
        const record *saved = (const record *)found.data;
        for (uint64_t i = 0; i < saved->count; i++)
            learn(r, saved->signatures[i]);
        const uint32_t counts[] = {saved->coming_count, saved->ready_count};
        for (size_t i = 0; i < PG_COUNT(counts) && !r->ready; i++) {
            if (counts[i] && (r->ready = hold_kernel(context, &r->known, counts[i])))
                pg_kernel_seek_on_disk(context, r->ready);
            if (r->ready && r->ready->function)
                r->known.ready_count = counts[i];
            else
                let_go(&r->ready);
        }
    }
    free(found.data);
}

/* Puts the coming kernel in the ready one's place, or forgets it if it did not compile. */
static void receive_kernel(pg_context *context, struct pg_repertoire *r) {
    int status = r->coming ? pg_kernel_check(context, r->coming) : 0;
    if (!status)
        return;
    if (status > 0) {
        let_go(&r->ready);
        r->ready = r->coming;
        r->ready->holders++;
        r->known.ready_count = r->known.coming_count;
    }
    let_go(&r->coming);
    r->known.coming_count = 0;
    r->waits = status > 0 ? r->waits : 0;
}

/* NULL if the host has no room for it. */
static struct pg_repertoire *repertoire_of(pg_context *context) {
    struct pg_repertoire **own = &context->engine->repertoire;
    if (!*own && (*own = calloc(1, sizeof **own)))
        restore(context, *own);
    if (*own)
        receive_kernel(context, *own);
    return *own;
}

/* Tapes have their own kernels to fall back on, so a failure here is no error. */
static void order_kernel(pg_context *context, struct pg_repertoire *r) {
    if (r->coming || (r->ready && r->known.ready_count == r->known.count))
        return;
    r->coming = hold_kernel(context, &r->known, r->known.count);
    if (r->coming && pg_kernel_order(context, r->coming, true) < 0)
        let_go(&r->coming);
    r->known.coming_count = r->coming ? (uint32_t)r->known.count : 0;
}

void pg_extend_repertoire(pg_context *context) {
    struct pg_repertoire *r = repertoire_of(context);
    if (!r)
        return;
    order_kernel(context, r);
    save(context, &r->known);
}

static bool has_signature(const pg_node *node) {
    return node->kind == PG_NODE_OPERATION || node->kind == PG_NODE_REDUCTION;
}

static pg_signature_of_node signature_of(const pg_key *key, const pg_node *node) {
    pg_signature_of_node signature = {node->kind, node->code, node->dtype, node->arity, {0}};
    for (int k = 0; k < node->arity; k++)
        signature.argument_dtypes[k] = pg_key_nodes(key)[node->arguments[k]].dtype;
    return signature;
}

/* Whether the first `count` signatures include all of the program's. */
static bool find_opcodes(struct pg_repertoire *r, uint32_t count, const pg_key *key,
                         uint16_t *opcodes) {
    for (int i = 0; i < key->node_count; i++) {
        if (!has_signature(&pg_key_nodes(key)[i]))
            continue;
        pg_signature_of_node signature = signature_of(key, &pg_key_nodes(key)[i]);
        uint32_t place = *slot_of(r, &signature) - 1u;
        if (place >= count)
            return false;
        opcodes[i] = (uint16_t)(PG_FIRST_OPCODE + place);
    }
    return true;
}

pg_kernel *pg_ready_general_kernel(pg_context *context, const pg_key *key, uint16_t *opcodes) {
    struct pg_repertoire *r = context->engine->repertoire;
    if (!r)
        return NULL;
    receive_kernel(context, r);
    return find_opcodes(r, r->known.ready_count, key, opcodes) ? r->ready : NULL;
}

/* False if the program has a signature that is too dear. */
static bool learn_program(struct pg_repertoire *r, const pg_key *key, int max_cost) {
    for (const pg_node *node = pg_key_nodes(key); node < pg_key_nodes(key) + key->node_count;
         node++) {
        if (!has_signature(node))
            continue;
        pg_signature_of_node signature = signature_of(key, node);
        if (cost_of(&signature) > max_cost)
            return false;
        learn(r, signature);
    }
    return true;
}

static void start_afresh(struct pg_repertoire *r) {
    let_go(&r->ready);
    let_go(&r->coming);
    memset(r, 0, sizeof *r);
}

/* Where tapes come faster than the threads can compile them, the program needs a general kernel
 * soon, and so one that knows little. A tape that finds the threads idle is one of a slow trickle.
 * Returns whether the coming kernel is likely to be ready before one more of a tape's own. */
static bool order_if_worthwhile(pg_context *context, struct pg_repertoire *r) {
    int awaited = pg_unfinished_jobs(true) - (r->coming != NULL);
    bool is_crowded = awaited >= MIN_CROWD && awaited >= pg_compiler_threads() - 1;
    if (!awaited && ++r->waits >= MIN_WAITS && !r->coming)
        learn_everyday_work(r);
    else if (!is_crowded)
        return false;
    order_kernel(context, r);
    return is_crowded;
}

pg_kernel *pg_general_kernel_for(pg_context *context, const pg_key *key, uint16_t *opcodes) {
    struct pg_repertoire *r = repertoire_of(context);
    pg_kernel *ready = pg_ready_general_kernel(context, key, opcodes);
    if (!r || ready)
        return ready;
    uint64_t count_before = r->known.count;
    const pg_kernel *coming_before = r->coming;
    bool is_test = pg_settings.kernels == PG_GENERAL_KERNEL; /* which says when to compile */
    if (!learn_program(r, key, is_test ? INT_MAX : MAX_COST_OF_ONE))
        return NULL;
    if (r->known.count == MAX_SIGNATURES || (r->cost > MAX_COST && !is_test)) {
        start_afresh(r);
        return NULL;
    }
    bool is_sooner = !is_test && order_if_worthwhile(context, r);
    if (r->coming != coming_before || (r->known.count > count_before && (r->ready || r->coming)))
        save(context, &r->known);
    return is_sooner && find_opcodes(r, r->known.coming_count, key, opcodes) ? r->coming : NULL;
}
