/* A program: a tape made ready to launch. Private to the engine. geometry.c defines the terms.
 *
 * The key is all that the kernel's source depends on. Pointers, sizes, strides and scalars are
 * arguments, so that a loop over changing values and shapes keeps hitting one kernel. */
#ifndef PG_PROGRAM_H
#define PG_PROGRAM_H

#include <stdio.h>

#include "engine/tape/tape.h"
#include "pg/abi/fused.h"

/* A reducing kernel is compiled for blocks of up to this many threads, which leaves each thread 128
 * registers, unless its key asks for a large block, which leaves 64. */
enum { PG_MEDIUM_BLOCK_THREADS = PG_MAX_BLOCK_THREADS / 2 };

typedef struct {
    uint8_t role, dtype, access, stride_set; /* a pg_role, a pg_dtype and a pg_access */
    uint16_t node, offset_node;
    uint32_t rolled_axes; /* bits; if any, the stride set after its own holds the shifts */
} pg_key_operand;

/* Followed by its nodes, then its operands. No padding. */
typedef struct {
    uint16_t node_count, scalar_words;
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
    uint8_t unused[7];
} pg_key;

typedef struct {
    pg_key key;
    union {
        pg_node nodes[PG_MAX_NODES];
        char tail[PG_MAX_NODES * sizeof(pg_node) + PG_MAX_OPERANDS * sizeof(pg_key_operand)];
    };
    const pg_view *views[PG_MAX_OPERANDS];
    const int64_t *shifts[PG_MAX_OPERANDS]; /* NULL except for rolls */
    uint64_t scalars[PG_MAX_SCALAR_WORDS + 1];
    int cost;
    bool draws; /* whether it makes random numbers */

    /* Set by pg_choose_geometry, as PG_FUSED_ARGUMENTS describes them. x's axes come before y's. */
    pg_grid grid;
    int64_t elements[2], threads[2], lane_step, blocks_x, extents[PG_MAX_RANK + 1];
    int64_t strides[(PG_MAX_OPERANDS + PG_MAX_READS) * (PG_MAX_RANK + 1)]; /* set after set */

    /* Set just before the launch. An index operand has its first value in place of a pointer. */
    pg_address pointers[PG_MAX_OPERANDS], workspace;
} pg_program;

static inline int pg_key_rank(const pg_key *key) { return key->rank[0] + key->rank[1]; }

static inline const pg_node *pg_key_nodes(const pg_key *key) { return (const pg_node *)(key + 1); }

static inline pg_key_operand *pg_key_operands(const pg_key *key) {
    return (pg_key_operand *)(pg_key_nodes(key) + key->node_count);
}

void pg_choose_geometry(pg_program *, const pg_tape *);
void pg_write_program_source(FILE *out, const void *key);

#endif
