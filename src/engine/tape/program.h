/* A program: a tape made ready to launch. Private to the engine. geometry.c defines the terms.
 *
 * The key is all that the kernel's source depends on. Pointers, sizes, strides and scalars are
 * arguments, so that a loop over changing values and shapes keeps hitting one kernel. */
#ifndef PG_PROGRAM_H
#define PG_PROGRAM_H

#include <stdio.h>

#include "engine/tape/tape.h"
#include "pg/abi/script.h"
#include "runtime/launch.h"

/* A reducing kernel is compiled for blocks of up to this many threads, which leaves each thread 128
 * registers, unless its key asks for a large block, which leaves 64. */
enum { PG_MEDIUM_BLOCK_THREADS = PG_MAX_BLOCK_THREADS / 2 };

typedef struct {
    uint8_t role, dtype, access, stride_set; /* a pg_role, a pg_dtype and a pg_access */
    uint16_t node, offset_node;
    uint8_t bound_count;
    uint8_t plain_access; /* on the plain path, which edges.c explains */
    uint8_t anchor;       /* under PG_ACCESS_BESIDE, lane i is lane i + distance of this operand */
    int8_t distance;
} pg_key_operand;

/* One bound of one read. Its numbers are among the kernel's arguments, as the bounds' words. */
typedef struct {
    uint32_t axes;        /* a bit for each merged axis on which it has a step */
    uint16_t first_word;  /* its start, its extent, and those steps */
    uint16_t stride_word; /* unused in a test */
    uint8_t rule, operand;
    uint8_t is_guarded; /* the plain path is only for threads that keep it within its extent */
    uint8_t unused;
} pg_key_bound;

enum { PG_MAX_KEY_BOUNDS = PG_MAX_READS * PG_MAX_BOUNDS };

/* What a kernel with transforms adds to its key. The masks have a bit for each read or write. */
typedef struct {
    pg_rounds rounds;
    uint16_t abreast, groups;
    uint64_t overwritten_reads; /* whose memory the kernel also writes, */
    uint32_t overwriting_writes, halved_writes;
    uint32_t dense_sets; /* the stride sets that are dense along the lines */
    uint8_t takes_planes;
    uint8_t unused[3];
} pg_key_lines;

/* Followed by its nodes, its operands, and their bounds. No padding. */
typedef struct {
    uint16_t node_count, scalar_words, bound_count, bound_words;
    uint8_t operand_count, stride_set_count;
    uint8_t rank[2];           /* of the groups along x and y */
    uint8_t lanes, lanes_on_y; /* how many, and in which group */
    uint8_t adjacent;          /* a thread's lanes are consecutive in their group */
    uint8_t affine;            /* each operand has one stride from lane to lane */
    uint8_t wide;              /* offsets need 64 bits */
    uint8_t stages;            /* 0 for a kernel without reductions */
    uint8_t reduces_y;         /* the lines are columns */
    uint8_t split;             /* several blocks share each line */
    uint8_t large_block;       /* it has more than PG_MEDIUM_BLOCK_THREADS */
    uint8_t has_plain_path;    /* see edges.c */
    uint8_t no_tail;        /* every thread has all its lanes; said only where steps are unrolled */
    uint8_t unrolled_steps; /* of a reducing thread: see stages.c */
    uint8_t holds;          /* those are all its steps, and later stages reuse their values */
    uint8_t min_blocks; /* that must fit a multiprocessor together, or 0 if the compiler decides */
    uint8_t transforms;
    uint8_t unused[5];
    pg_key_lines lines; /* zero without transforms */
} pg_key;

typedef struct {
    pg_key key;
    union {
        pg_node nodes[PG_MAX_NODES];
        char tail[PG_MAX_NODES * sizeof(pg_node) + PG_MAX_OPERANDS * sizeof(pg_key_operand) +
                  PG_MAX_KEY_BOUNDS * sizeof(pg_key_bound)];
    };
    const pg_operand *operands[PG_MAX_OPERANDS];
    uint64_t scalars[PG_MAX_SCALAR_WORDS + 1];
    int cost;
    bool draws;     /* whether it makes random numbers */
    bool is_urgent; /* it touches escaped memory, and so cannot stay in the backlog */

    /* Set by pg_choose_geometry, as PG_FUSED_ARGUMENTS describes them. x's axes come before y's. */
    pg_grid grid;
    int64_t elements[2], threads[2], lane_step, blocks_x, extents[PG_MAX_RANK + 1];
    int64_t strides[PG_MAX_OPERANDS * (PG_MAX_RANK + 1) + PG_MAX_ARGUMENT_BYTES / 4];
    /* The tape's axis that gives each merged one its strides; -1 in a group with no axis. */
    int axes[PG_MAX_RANK + 1];

    /* Set just before the launch. An index operand has its first value in place of a pointer. */
    pg_address pointers[PG_MAX_OPERANDS], workspace;
} pg_program;

static inline int pg_key_rank(const pg_key *key) { return key->rank[0] + key->rank[1]; }

static inline const pg_node *pg_key_nodes(const pg_key *key) { return (const pg_node *)(key + 1); }

static inline pg_key_operand *pg_key_operands(const pg_key *key) {
    return (pg_key_operand *)(pg_key_nodes(key) + key->node_count);
}

static inline pg_key_bound *pg_key_bounds(const pg_key *key) {
    return (pg_key_bound *)(pg_key_operands(key) + key->operand_count);
}

/* Whether the operand is a load that every element makes. */
static inline bool pg_always_loads(const pg_key *key, int operand) {
    const pg_key_operand *entry = &pg_key_operands(key)[operand];
    return entry->role == PG_ROLE_LOAD && !pg_key_nodes(key)[entry->node].arity;
}

/* Whether the operand moves memory for every element. */
static inline bool pg_is_traffic(const pg_key *key, int operand) {
    return pg_key_operands(key)[operand].role >= PG_ROLE_GATHER || pg_always_loads(key, operand);
}

static inline int pg_bound_count(const pg_operand *operand) {
    return operand->role < PG_ROLE_GATHER ? operand->bounds.count : 0;
}

/* The merged axis along which a thread's lanes lie; they may run over its end unless affine. */
static inline int pg_lane_axis(const pg_key *key) {
    return key->adjacent ? key->rank[0] + (key->lanes_on_y ? key->rank[1] : 0) - 1 : 0;
}

/* Up to here positions and offsets have 32 bits, which takes fewer registers and instructions. The
 * margin is for the threads and lanes that lie past the end of the data. */
enum { PG_NARROW_LIMIT = INT32_MAX - (1 << 24) };

/* What the program costs the general kernel, for pg_duration_of. A node takes it some thirty
 * instructions, and a thread waits for each. */
static inline double pg_general_work(const pg_program *program) {
    enum { WORK_OF_A_NODE = 3, THREADS_AT_ONCE = 1 << 16 };
    double elements = (double)program->elements[0] * (double)program->elements[1];
    return (elements + THREADS_AT_ONCE) *
           (WORK_OF_A_NODE * program->key.node_count + program->cost / 8.);
}

/* launch.c */
/* Returns the entry of its own kernel, which may not be ready; or NULL. */
pg_kernel *pg_make_program(pg_context *, const pg_tape *, pg_program *);
int pg_launch_program(pg_context *, pg_program *, pg_kernel *own);
/* The bytes that its kernel must move, for the profiler. */
size_t pg_least_traffic(const pg_program *, const pg_tape *);
typedef struct {
    int64_t counts[3];
} pg_divisor;
/* With `wide`, for counts of 64 bits. */
pg_divisor pg_divisor_of(int64_t value, bool wide);

/* geometry.c */
void pg_choose_geometry(const pg_context *, pg_program *, const pg_tape *);
/* Whether every thread's adjacent lanes are contiguous and aligned in this operand. */
bool pg_can_pack(const pg_program *, const pg_operand *);
/* Whether a thread's lanes are different elements of it, away from any edge. */
bool pg_streams_along_lanes(const pg_program *, const pg_operand *);
/* The operand's strides count units of 1 << this many bytes. */
int pg_unit_shift(const pg_program *, int operand);

/* edges.c */
/* Whether one of the operand's bounds differs between the lanes of a thread. */
bool pg_has_bound_along_lanes(const pg_program *, const pg_operand *);
/* Whether a plain path would move every operand in packs, or nearly. */
bool pg_packs_on_plain_path(pg_program *);
/* Once the lanes and stride sets are chosen, puts the bounds into the key and the arguments. */
void pg_place_bounds(pg_program *);

/* stages.c */

typedef uint16_t pg_stages; /* a bit for each */

typedef struct {
    /* For each node, the stages that work it out, and those that find it held. */
    pg_stages computed[PG_MAX_NODES], reused[PG_MAX_NODES];
    /* Only with transforms: the stage that gives each its argument, and that of each write. */
    uint8_t feeds[PG_MAX_NODES], store_stages[PG_MAX_OPERANDS];
} pg_schedule;

static inline bool pg_writes_in(const pg_key *key, const pg_key_operand *operand, int stage) {
    int last = key->stages ? key->stages - 1 : 0;
    return operand->role >= PG_ROLE_STORE &&
           stage == (operand->role == PG_ROLE_STORE_PER_LINE ? PG_FINISH_STAGE : last);
}

static inline bool pg_accumulates_in(const pg_node *node, int stage) {
    return node->kind == PG_NODE_REDUCTION && node->depth == stage + 1;
}

void pg_schedule_stages(pg_schedule *, const pg_key *);
/* Sets the key's `unrolled_steps`, `holds` and `no_tail`, for threads of up to so many steps. */
void pg_choose_unrolling(pg_program *, int64_t steps);
/* The steps whose loads a stage issues together, before it uses any. */
int pg_batch_steps(const pg_schedule *, const pg_key *, int stage);

/* transforms/tiling.c */

/* Once the axes are merged, sets the key's lines and the grid. */
void pg_choose_tiling(const pg_context *, pg_program *, const pg_tape *);
/* The cells that a round leaves free after each transform that it has made. */
int pg_gap_after_round(const pg_key_lines *, int round);
/* The cells of one line. */
int pg_line_pitch(const pg_key_lines *);
/* The same while a plane is transposed. */
int pg_transposing_pitch(const pg_key_lines *);

static inline int pg_block_threads(const pg_key_lines *lines) {
    return lines->groups * pg_line_threads(&lines->rounds) * lines->abreast;
}

/* transforms/stages.c */

static inline int pg_transform_stages(const pg_key *key) { return 2 * key->transforms + 2; }
_Static_assert(2 * PG_MAX_TRANSFORM_NODES + 2 <= 8 * sizeof(pg_stages), "each stage has a bit");

void pg_schedule_transforms(pg_schedule *, const pg_key *);
bool pg_stage_has_work(const pg_schedule *, const pg_key *, int stage);
/* The blocks that are to fit a multiprocessor together, which limits each thread's registers. */
int pg_blocks_to_make_room_for(const pg_schedule *, const pg_key *);
/* In how few batches a thread has the registers to make the stage's loads. */
int pg_batches_of_stage(const pg_schedule *, const pg_key *, int stage);

/* transforms/butterflies.c */
void pg_write_butterfly(FILE *out, pg_dtype, int radix);

/* transforms/source.c */
typedef struct {
    double re, im;
} pg_root;
/* exp(-2 pi i k / n), rounded to the dtype's precision. */
pg_root pg_unit_root(pg_dtype, int k, int n);
/* What fused/stockham.cuh needs before it. The phases are for cosine and sine transforms. */
void pg_write_line(FILE *out, const pg_key_lines *, bool has_phases);
void pg_write_transforms(FILE *out, const pg_key *, const pg_schedule *);

/* source.c */
void pg_write_program_source(FILE *out, const void *key);

#endif
