/* A script: a tape as data, for the general kernel to run. src/engine/tape/script.c writes it.
 *
 * It is words of 64 bits, in this order:
 *
 *     a pg_script_header
 *     a divisor for each axis, as three counts: x's axes, then y's
 *     a pg_script_reduction for each reduction
 *     the data of the instructions: scalars, and a pg_script_operand for each read and write
 *     the pg_instructions, in the tape's order and with the writes last
 *
 * A thread keeps its values in *cells*, of one word each. A complex double takes two in a row. The
 * first cells hold the thread's position along each axis. */
#ifndef PG_ABI_SCRIPT_H
#define PG_ABI_SCRIPT_H

#include "pg/abi/fused.h"

/* Cells are in local memory. Past a kibibyte of that for each thread, CUDA would set aside hundreds
 * of megabytes more. */
#define PG_CELLS 80
#define PG_MAX_SCRIPT_WORDS 2048
#define PG_INLINE_SCRIPT_WORDS 510 /* that fit among a kernel's arguments */
#define PG_FINISH_STAGE 7          /* in place of a stage: what happens once for each line */

typedef struct {
    unsigned long long words;
    PG_POINTER(const unsigned long long) far; /* the script, if it is too long to be inline */
    unsigned long long inline_words[PG_INLINE_SCRIPT_WORDS];
} pg_script_argument;

/* A tape without reductions is one line, which all blocks share. */
typedef struct {
    PG_POINTER(char) workspace;
    unsigned long long row_elements; /* of the group along x */
    unsigned long long threads[2];   /* that each group needs */
    unsigned short first_instruction;
    unsigned char rank[2], lanes, along_y, stages, reductions;
} pg_script_header;

/* Its accumulator is a reducer for each of `lanes`, and as many again if it drifts. */
typedef struct {
    unsigned short opcode;
    unsigned char stage, first_cell, lanes, drifts;
    unsigned char cells;         /* of one reducer */
    unsigned char partial_words; /* of 32 bits, that one takes in the workspace */
} pg_script_reduction;

/* Followed by a stride in bytes for each axis, unless it is a gather's or a scatter's. Then, for
 * each bound, come a pg_script_bound and a step for each axis. */
typedef struct {
    unsigned long long start; /* an address, or an index's first value */
    unsigned short bytes, bounds;
    unsigned char aligned, is_bool, is_conditional, unused;
} pg_script_operand;

typedef struct {
    long long rule, start, extent, stride;
} pg_script_bound;

/* Those up to PG_DO_SCATTER have an operand. `first` is the cell of a condition or of an offset,
 * and `second` that of the value to store. */
typedef enum {
    PG_DO_LOAD,
    PG_DO_INSIDE,
    PG_DO_INDEX,
    PG_DO_STORE,
    PG_DO_GATHER,
    PG_DO_SCATTER,
    PG_DO_SCALAR,   /* of two words if `first` is 1 */
    PG_DO_RECORD,   /* names the fault record for the operation that follows */
    PG_DO_TAKE,     /* gives a reduction the element `first`, at the position `second` */
    PG_DO_RESULT,   /* of a reduction */
    PG_FIRST_OPCODE /* of operations and reducers, which repertoire.c numbers */
} pg_opcode;

typedef struct {
    unsigned short opcode;
    unsigned char stages; /* a bit for each stage that runs it */
    unsigned char target, first, second;
    unsigned short rest; /* the third and fourth cells as its bytes, or the word of its data */
} pg_instruction;

#endif
