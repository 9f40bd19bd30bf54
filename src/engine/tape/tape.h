/* Tapes: pending work, each over one iteration shape and run as one kernel. Private to the engine.
 *
 * A tape is a list of nodes, values in the order they were computed, with the reads that feed them
 * and the writes that are still wanted. After `c = a * b + 1` it is
 *
 *     reads    a, b
 *     nodes    0: load a   1: load b   2: multiply(0, 1)   3: scalar 1   4: add(2, 3)
 *     writes   c = node 4; the write of a * b was dropped when that temporary died
 *
 * Reads and writes are its operands. A reduction turns each line of the shape, such as a row, into
 * one result. Work that uses that result on the line's elements again, as a - a.max(1)[:, None]
 * does, is a later stage of the same kernel. The invariants:
 * - Open tapes are independent: none writes a byte that another touches, so they run in any order.
 * - No two writes of a tape overlap. A read overlaps a write only within the same element, and then
 *   sees the old value, since a thread does all its loads before its stores.
 * - Every view has the tape's shape, except those of gathers and scatters. The shape has no axis of
 *   length one. */
#ifndef PG_TAPE_H
#define PG_TAPE_H

#include "engine/engine.h"

enum {
    PG_TAPES = 8, /* so that a set of them is the bits of a byte */
    PG_MAX_NODES = 512,
    PG_MAX_READS = 64,
    PG_MAX_WRITES = 32,
    PG_MAX_OPERANDS = PG_MAX_READS + PG_MAX_WRITES,
    PG_MAX_SCALAR_WORDS = 224, /* of 64 bits; a complex double takes two */
};

typedef enum {
    PG_NODE_LOAD,
    PG_NODE_INDEX,  /* a number made from the element's position, as for arange */
    PG_NODE_GATHER, /* a load from the byte offset that its argument gives */
    PG_NODE_SCALAR,
    PG_NODE_OPERATION,
    PG_NODE_REDUCTION,
} pg_node_kind;

/* Part of kernel keys, so it has no padding. */
typedef struct {
    uint8_t kind, code, dtype, arity; /* `code` is its pg_operation or pg_reducer */
    uint16_t depth;                   /* the longest chain of reductions that it depends on */
    /* Its read, its first scalar word, or the scalar word with its fault record's address. */
    uint16_t slot;
    uint16_t arguments[PG_MAX_ARITY];
} pg_node;

/* Whether it can report a fault, and so needs a ticket (runtime/faults.h). */
static inline bool pg_node_reports(const pg_node *node) {
    return node->kind == PG_NODE_OPERATION && pg_operations[node->code].flags & PG_REPORTS &&
           pg_is_integer(node->dtype);
}

/* What an operand is for. Those from PG_ROLE_STORE on are writes. */
typedef enum {
    PG_ROLE_LOAD,
    PG_ROLE_ROLL, /* a load from positions that are shifted and wrap around */
    PG_ROLE_INDEX,
    PG_ROLE_GATHER,
    PG_ROLE_STORE,
    PG_ROLE_STORE_PER_LINE, /* a reduction's result, or something computed from results */
    PG_ROLE_SCATTER,
} pg_role;

static inline bool pg_is_indirect(int role) {
    return role == PG_ROLE_GATHER || role == PG_ROLE_SCATTER;
}

typedef struct {
    pg_role role;
    int node, offset_node; /* the value read or written, and where a scatter puts it */
    int times_borrowed;    /* of a write, not counting broadcasts */
    pg_view view;
    int64_t shifts[PG_MAX_RANK]; /* of a roll: how far along each axis its elements move */
} pg_operand;

/* How a reduction spreads over threads. It fixes the order of summation, so it depends only on the
 * input's shape, layout, axes and dtype, never on the tape. Compared as bytes. geometry.c defines
 * the terms. */
typedef struct {
    uint32_t axes; /* a bit for each that is reduced; 0 for a tape without reductions */
    uint32_t lanes, block[2], splits; /* `splits` blocks share each line */
    uint32_t along_y; /* the fastest axis is kept, so x runs over results and y is reduced */
    uint8_t order[PG_MAX_RANK]; /* of the axes, from slowest to fastest in memory */
} pg_reduction_plan;

typedef struct {
    int node_count, read_count, roll_count, write_count, scalar_words, cost;
    int rank;
    int64_t shape[PG_MAX_RANK];
    pg_reduction_plan plan;
    int reductions, stages;
    size_t partial_bytes;  /* of the workspace, that its split reductions take */
    uint32_t recent_codes; /* a hash of the last few operations */
    uint64_t best_cut;     /* see pg_tape_should_cut */
    uint64_t last_used;    /* on the engine's clock */
    uint64_t tickets;      /* under which its nodes report faults */
    pg_node nodes[PG_MAX_NODES];
    uint64_t scalars[PG_MAX_SCALAR_WORDS];
    pg_operand reads[PG_MAX_READS], writes[PG_MAX_WRITES];
} pg_tape;

struct pg_engine {
    pg_tape tapes[PG_TAPES];
    uint64_t clock;            /* counts the operations recorded */
    pg_storage *spare_storage; /* a list of structs to use again */
    pg_storage *readback; /* the mapped buffer of that name, as something that a tape can write */
    pg_storage *copied_result; /* whose contents the mapped `result_copy` holds, or NULL */
    double compile_debt;       /* seconds of compiling that count against the budget */
    double debt_time;          /* when that was last brought up to date */
    /* For memory that is known to users' kernels: the tapes that touch any, the newest version
     * that such a kernel may have outdated, and whether one has left the default stream. */
    uint8_t tapes_on_known_memory;
    int64_t latest_version, version_before_kernel;
    bool has_kernels_on_streams;
};

static inline uint8_t pg_tape_bit(const pg_context *context, const pg_tape *tape) {
    return (uint8_t)(1 << (tape - context->engine->tapes));
}

/* tape.c */
/* The open tape of this shape, or else an empty one, which may take a flush. */
pg_tape *pg_tape_for_shape(pg_context *, int rank, const int64_t *shape);
/* Launches and empties the tape. On failure it stays as it was. */
int pg_tape_flush(pg_context *, pg_tape *, const char *reason);
void pg_tapes_drop_writes(pg_storage *);
/* Whether to run the tape before one more operation goes on it. */
bool pg_tape_should_cut(pg_tape *);
/* These return the node. The caller has made sure of room. */
int pg_tape_add_node(pg_tape *, pg_node);
/* For a node that reports faults, with the address of the record that they go to. */
int pg_tape_add_reporting(pg_tape *, pg_node, uint64_t record);
int pg_tape_add_cast(pg_tape *, int node, pg_dtype);
int pg_tape_add_scalar(pg_tape *, pg_dtype, const void *value);
int pg_tape_add_read(pg_context *, pg_tape *, pg_role, const pg_view *, int offset_node);
/* Returns the node of the write that it replaces, or -1. */
int pg_tape_add_write(pg_context *, pg_tape *, pg_role, const pg_view *, int node, int offset_node);
/* Takes back the latest write. Its nodes stay, but nothing needs them. */
void pg_tape_undo_write(pg_context *, pg_tape *, pg_role, const pg_view *, int replaced);

/* borrow.c: computing a pending value again where another view of it is read, in place of a launch.
 * The arrays that one operation reads, its `borrowers`, share these limits. A leaf is a read or a
 * scalar. */
enum { PG_MAX_BORROWED_NODES = 60, PG_MAX_BORROWED_LEAVES = 18, PG_MAX_BORROWING_RANK = 6 };
typedef struct {
    const pg_tape *lender; /* the tape that has the value */
    bool broadcast;        /* the wanted view repeats elements */
    int summed_axis;       /* of the sums that may be written out term by term, or -1 */
    /* Where the wanted view starts among the lender's positions, and for each of its axes, which of
     * the lender's it runs along, or -1, and in what steps. */
    int64_t start[PG_MAX_BORROWING_RANK], steps[PG_MAX_BORROWING_RANK];
    int axes[PG_MAX_BORROWING_RANK];
} pg_borrow_plan;
/* False if borrowing is unsafe or does not pay. A plan holds until the next flush. */
bool pg_plan_borrow(pg_borrow_plan *, const pg_tape *lender, const pg_operand *write,
                    const pg_view *wanted, const pg_storage *being_written, int borrowers);
int pg_borrow(pg_context *, pg_tape *, pg_borrow_plan *, pg_operand *write);

/* rename.c: writing to a new block, so that earlier reads of the old one need not run first. */
bool pg_renaming_pays(const pg_view *out);
/* New storage that holds what `out` does not cover. May flush tapes. */
pg_storage *pg_rename_prepare(const pg_view *out);
/* Trades the two blocks; pending reads follow the old one. */
void pg_rename_commit(pg_storage *storage, pg_storage *prepared);

/* geometry.c */
enum { PG_SHORT_LINE = 8 }; /* a line of up to so many elements is reduced by one thread */
void pg_plan_reduction(pg_reduction_plan *, const pg_view *input, uint32_t axes, pg_dtype);
/* The most workspace that one reduction of this dtype takes. */
size_t pg_partial_bytes(const pg_reduction_plan *, const int64_t *shape, int rank, pg_dtype);

/* launch.c: compiles only a tape that has come `min_repeats` times before. Returns 1, or 0 if it
 * declined, or -1. */
int pg_tape_launch(pg_context *, const pg_tape *, unsigned min_repeats);
/* Only compiles, so that a launch of the same tape cannot fail for that. */
int pg_tape_compile(pg_context *, const pg_tape *);
/* stepwise.c: one kernel for each node, with the same bits. */
int pg_tape_launch_stepwise(pg_context *, const pg_tape *);
/* Marks the nodes that the writes depend on, and returns how many there are. */
int pg_tape_mark_needed(const pg_tape *, bool *needed);

#endif
