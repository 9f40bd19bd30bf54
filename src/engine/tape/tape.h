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
 * does, is a later stage of the same kernel. In place of reductions, a tape may have Fourier
 * transforms along one axis (transforms/). The invariants:
 * - Open tapes are independent: none writes a byte that another touches, so they run in any order.
 * - No two writes of a tape overlap. A read overlaps a write only within the same element, and then
 *   sees the old value, since a thread does all its loads before its stores.
 * - Promised storage has at most one pending write, which fills it.
 * - Every view has the tape's shape, except those of gathers and scatters, and those that real
 *   transforms have halved. The shape has no axis of length one. */
#ifndef PG_TAPE_H
#define PG_TAPE_H

#include "engine/tape/transforms/transforms.h"

enum {
    PG_TAPES = 8, /* so that a set of them is the bits of a byte */
    PG_MAX_NODES = 512,
    PG_MAX_READS = 64,
    PG_MAX_WRITES = 32,
    PG_MAX_OPERANDS = PG_MAX_READS + PG_MAX_WRITES,
    PG_MAX_BOUNDS = 4,
    PG_MAX_COPIES = 32,
    PG_MAX_SCALAR_WORDS = 224, /* of 64 bits; a complex double takes two */
};

typedef enum {
    PG_NODE_LOAD,   /* with an argument, it loads only where that is false, and is zero elsewhere */
    PG_NODE_INSIDE, /* whether all the bounded coordinates of its read are within their extents */
    PG_NODE_INDEX,  /* a number made from the element's position, as for arange */
    PG_NODE_GATHER, /* a load from the byte offset that its argument gives */
    PG_NODE_SCALAR,
    PG_NODE_OPERATION,
    PG_NODE_REDUCTION,
    PG_NODE_TRANSFORM, /* of its first argument, times the second if it has one, a real scalar */
} pg_node_kind;

/* Part of kernel keys, so it has no padding. */
typedef struct {
    uint8_t kind, code, dtype, arity; /* `code` is its pg_operation, pg_reducer or pg_transform */
    uint16_t depth;                   /* the longest chain of reductions that it depends on */
    /* Its read, its first scalar word, or the scalar word with its fault record's address. */
    uint16_t slot;
    uint16_t arguments[PG_MAX_ARITY];
} pg_node;

/* Whether its slot is a read. */
static inline bool pg_node_reads(const pg_node *node) { return node->kind <= PG_NODE_GATHER; }

/* Whether it can report a fault, and so needs a ticket (runtime/faults.h). */
static inline bool pg_operation_reports(pg_operation operation, pg_dtype result) {
    return pg_is_integer(result) && pg_operations[operation].flags & PG_REPORTS;
}

static inline bool pg_node_reports(const pg_node *node) {
    return node->kind == PG_NODE_OPERATION && pg_operation_reports(node->code, node->dtype);
}

/* What an operand is for. Those from PG_ROLE_STORE on are writes. */
typedef enum {
    PG_ROLE_LOAD,
    PG_ROLE_INSIDE, /* it has bounds under PG_CONSTANT, and no memory or strides */
    PG_ROLE_INDEX,
    PG_ROLE_GATHER,
    PG_ROLE_STORE,
    PG_ROLE_STORE_PER_LINE, /* a reduction's result, or something computed from results */
    PG_ROLE_SCATTER,
} pg_role;

static inline bool pg_is_indirect(int role) {
    return role == PG_ROLE_GATHER || role == PG_ROLE_SCATTER;
}

/* A bounded coordinate: one along which a read may leave its array, and that a rule brings back.
 * At a position q of the tape it is c = start + the sum of steps[axis] * q[axis], and the read's
 * offset gains stride * rule(c), with rule(c) in [0, extent). For roll(a, 2) of n doubles, start is
 * -2, the step 1, the extent n and the stride 8. Under a rule that repeats, c stays within one
 * repetition of each end. */
typedef struct {
    pg_boundary rule;
    int64_t start, extent, stride, steps[PG_MAX_RANK];
} pg_bound;

typedef struct {
    int count;
    pg_bound each[PG_MAX_BOUNDS];
} pg_bounds;

/* The bytes of a storage from `low` up to `high`, outside which an operand touches none. Two
 * comparisons of these show most pairs of operands to be apart. */
typedef struct {
    int64_t low, high;
} pg_span;

static inline bool pg_spans_meet(pg_span a, pg_span b) { return a.low < b.high && b.low < a.high; }

/* The bounds may be NULL. */
static inline pg_span pg_span_of(const pg_view *view, const pg_bounds *bounds) {
    int64_t low, high;
    pg_view_bounds(view, &low, &high);
    for (int i = 0; bounds && i < bounds->count; i++) {
        int64_t reach = (bounds->each[i].extent - 1) * bounds->each[i].stride;
        *(reach < 0 ? &low : &high) += reach;
    }
    return (pg_span){view->offset + low, view->offset + high};
}

typedef struct {
    pg_role role;
    int node, offset_node; /* the value read or written, and where a scatter puts it */
    int times_borrowed;    /* of a write, not counting broadcasts */
    pg_span span;          /* only on an open tape */
    pg_view view;
    pg_bounds bounds; /* only of a read; the view has the rest of its offset */
} pg_operand;

/* Notes that a node is an array's value, computed again here. Whoever wants the same again can use
 * the node, and once that array is stored, a read of it can stand in for the node. */
typedef struct {
    pg_operand read; /* it does not keep its storage alive, so check `version` first */
    int64_t version;
    int generation; /* of the recipe that it came from, or 0 */
} pg_copy;

/* How a reduction spreads over threads. It fixes the order of summation, so it depends only on the
 * input's shape, layout, axes and dtype, never on the tape. Compared as bytes. geometry.c defines
 * the terms. */
typedef struct {
    uint32_t axes; /* a bit for each that is reduced; 0 for a tape without reductions */
    uint32_t lanes, block[2], splits; /* `splits` blocks share each line */
    uint32_t along_y; /* the fastest axis is kept, so x runs over results and y is reduced */
    uint8_t order[PG_MAX_RANK]; /* of the axes, from slowest to fastest in memory */
} pg_reduction_plan;

typedef struct pg_tape {
    int node_count, read_count, write_count, copy_count, scalar_words, cost;
    int bound_bytes; /* the most that its reads' bounds add to the kernel's arguments */
    uint8_t bit; /* in storage's `readers` and `writers`; 0 unless it is one of the open tapes */
    bool is_flushing;
    int rank;
    int64_t shape[PG_MAX_RANK];
    pg_reduction_plan plan;
    pg_transform_plan transform; /* if it has any */
    int reductions, stages, transforms, cost_of_transforms;
    size_t partial_bytes;  /* of the workspace, that its split reductions take */
    uint32_t recent_codes; /* a hash of the last few operations */
    uint64_t best_cut;     /* see pg_tape_should_cut */
    uint64_t last_used;    /* on the engine's clock */
    uint64_t tickets;      /* under which its nodes report faults */
    struct pg_tape *next;  /* among the recipes, or the spare tapes */
    int generation;        /* of a recipe: see promise.h */
    pg_node nodes[PG_MAX_NODES];
    uint64_t scalars[PG_MAX_SCALAR_WORDS];
    pg_operand reads[PG_MAX_READS], writes[PG_MAX_WRITES];
    pg_copy copies[PG_MAX_COPIES];
} pg_tape;

/* See transforms/forecast.c. */
typedef struct {
    uint64_t subject;
    int credit;   /* while it is negative, such values are stored */
    int unstored; /* how many promises point here, whatever their subject */
} pg_forecast;
enum { PG_FORECASTS = 256 };

struct pg_engine {
    pg_tape tapes[PG_TAPES];
    uint64_t clock;                 /* counts the operations recorded */
    pg_storage *spare_storage;      /* a list of structs to use again */
    pg_tape *recipes, *spare_tapes; /* lists */
    int recipe_count, spare_tape_count;
    pg_storage *readback; /* the mapped buffer of that name, as something that a tape can write */
    pg_storage *copied_result;        /* whose contents the mapped `result_copy` holds, or NULL */
    struct pg_repertoire *repertoire; /* of the general kernel; NULL until that is wanted */
    /* For memory that is known to users' kernels: the tapes that touch any, the newest version
     * that such a kernel may have outdated, and whether one has left the default stream. */
    uint8_t tapes_on_known_memory;
    int64_t latest_version, version_before_kernel;
    bool has_kernels_on_streams, has_recipes_on_known_memory;
    pg_known_rounds known_rounds[PG_KNOWN_ROUNDS];
    pg_forecast forecasts[PG_FORECASTS];
};

/* tape.c: adding to tapes. */

/* The open tape of this shape, or else an empty one, or else NULL. */
pg_tape *pg_tape_at_hand(pg_context *, int rank, const int64_t *shape);
/* The same, but it flushes another tape if none is empty. */
pg_tape *pg_tape_for_shape(pg_context *, int rank, const int64_t *shape);
/* An empty tape of `like`'s shape that is not open, so no storage knows of its reads and writes. */
pg_tape *pg_tape_new_closed(pg_context *, const pg_tape *like);
/* A closed copy, with only what the writes need. */
pg_tape *pg_tape_copy(pg_context *, const pg_tape *);
void pg_tape_free_closed(pg_context *, pg_tape *);
/* Empties an open tape. */
void pg_tape_reset(pg_context *, pg_tape *);
/* Drops the nodes and reads that no write needs, which may free dead storage. */
void pg_tape_compact(pg_tape *);
void pg_tapes_drop_writes(pg_storage *);
/* Whether to run the tape before one more operation goes on it. */
bool pg_tape_should_cut(pg_tape *, bool reduces_next);

typedef struct {
    int nodes, reads, scalar_words, bound_bytes;
} pg_room;
/* What the inputs of one operation may borrow of cheap values, between them. A leaf is a read or a
 * scalar. A tape that is not cut has room for this. */
enum { PG_MAX_BORROWED_NODES = 60, PG_MAX_BORROWED_LEAVES = 18, PG_MAX_BORROWING_RANK = 6 };
/* Whether so much fits, and then one operation that borrows nothing. */
bool pg_tape_has_room(const pg_tape *, const pg_room *);

static inline bool pg_tape_has_room_for_transforms(const pg_tape *tape, int count, int cost) {
    return tape->transforms + count <= PG_MAX_TRANSFORM_NODES &&
           tape->cost_of_transforms + cost <= PG_MAX_COST_OF_TRANSFORMS;
}

/* These return the node. The caller has made sure of room. */
int pg_tape_add_node(pg_tape *, pg_node);
int pg_tape_add_operation(pg_tape *, pg_operation, pg_dtype, int arity, const int *arguments);
/* For a node that reports faults, with the address of the record that they go to. */
int pg_tape_add_reporting(pg_tape *, pg_node, uint64_t record);
int pg_tape_add_cast(pg_tape *, int node, pg_dtype);
int pg_tape_add_scalar(pg_tape *, pg_dtype, const void *value);
/* The bounds may be NULL. `argument` is a gather's offsets, a load's condition, or -1. */
int pg_tape_add_read(pg_tape *, pg_role, const pg_view *, const pg_bounds *, int argument);
/* Returns the node of the write that it replaces, or -1. */
int pg_tape_add_write(pg_tape *, pg_role, const pg_view *, int node, int offset_node);
/* The same for the value of an operation, which is first cast to the view's dtype. */
int pg_tape_add_result(pg_tape *, pg_role, const pg_view *, int node, int offset_node);
/* Takes back the latest write. Its nodes stay, but nothing needs them. */
void pg_tape_undo_write(pg_context *, pg_tape *, pg_role, const pg_view *, int replaced);
void pg_operand_copy(pg_operand *to, const pg_operand *from);
/* For views of one rank. */
static inline bool pg_same_layout(const pg_view *a, const pg_view *b) {
    for (int axis = 0; axis < a->rank; axis++)
        if (a->strides[axis] != b->strides[axis] || a->shape[axis] != b->shape[axis])
            return false;
    return true;
}
/* For a view with the rank of the operand's tape. */
static inline bool pg_has_view(const pg_operand *operand, const pg_view *view) {
    const pg_view *own = &operand->view;
    return own->offset == view->offset && own->storage == view->storage &&
           own->dtype == view->dtype && pg_same_layout(view, own);
}
bool pg_is_same_read(const pg_operand *, const pg_view *, const pg_bounds *);
/* The storage's one pending write and its tape, or NULL if it has none or several. */
pg_operand *pg_sole_pending_write(const pg_storage *, pg_tape **tape);
/* A pending write that a read may overlap, and its tape, or NULL. If it has the read's own
 * elements, there is no other. The bounds may be NULL. */
pg_operand *pg_pending_write_under(const pg_view *, const pg_bounds *, pg_tape **tape);
/* Marks the nodes that the writes depend on, and returns how many there are. */
int pg_tape_mark_needed(const pg_tape *, bool *needed);

/* Drops all that is known about the contents, since they are about to change. */
static inline void pg_forget_contents(pg_storage *storage) {
    storage->version = 0;
    storage->holds_truths = false;
    if (storage->context->engine->copied_result == storage)
        storage->context->engine->copied_result = NULL;
}

/* bounds.c */

static inline bool pg_varies_along(const pg_view *view, const pg_bounds *bounds, int axis) {
    bool varies = view->strides[axis] != 0;
    for (int i = 0; bounds && i < bounds->count; i++)
        varies |= bounds->each[i].steps[axis] != 0;
    return varies;
}

/* Gives a read one more bounded coordinate, or an equal offset and strides where the coordinate
 * never crosses an end. False if there are too many, or it strays too far for its rule. */
bool pg_add_bound(pg_view *, pg_bounds *, const pg_bound *);
/* Makes `inner`, whose coordinate is inner->start plus the result of `outer`, one coordinate.
 * Adds to *offset. False if no single rule does that. */
bool pg_compose_bounds(pg_bound *inner, const pg_bound *outer, const pg_view *, int64_t *offset);
void pg_bound_copy(pg_bound *to, const pg_bound *from, int rank);
void pg_bounds_copy(pg_bounds *to, const pg_bounds *from, int rank);
/* Whether two coordinates take the same values everywhere; their strides may differ. */
bool pg_same_coordinate(const pg_bound *, const pg_bound *, int rank);
/* What bounds add to a kernel's arguments, after a read with the `earlier` ones, which may be NULL.
 */
int pg_bound_bytes(const pg_bounds *, const pg_bounds *earlier, int rank);
/* The most for a shifted load and its test, which have different rules. */
#define PG_MAX_BOUND_BYTES(rank) (2 * PG_MAX_BOUNDS * 8 * ((rank) + 3))
/* All that a read may touch: its view with an axis for each bound, made in `room` if need be. NULL
 * if that is too many axes. */
const pg_view *pg_reach_of(const pg_view *, const pg_bounds *, pg_view *room);
/* False only if a read touches no byte of `other`. */
bool pg_read_may_overlap(const pg_view *, const pg_bounds *, const pg_view *other);

/* flush.c: running an open tape. Large values that the cause does not need may be left unstored. */

typedef enum {
    PG_FOR_READER,    /* an operation could not join the tape, or not borrow `subject` from it */
    PG_FOR_LOAD,      /* the same, where `subject` cannot be read in pieces either */
    PG_FOR_MEMORY,    /* something other than a tape needs `subject` in memory */
    PG_FOR_OVERWRITE, /* and is about to be written */
    PG_FOR_ROOM,      /* the tape must end up empty */
    PG_FOR_ALL,       /* see pg_flush */
} pg_flush_cause;

typedef struct {
    pg_flush_cause cause;
    const pg_storage *subject; /* or NULL */
    const char *reason;        /* for the profiler */
} pg_demand;

/* On failure every array keeps its value. */
int pg_tape_flush(pg_context *, pg_tape *, const pg_demand *);
/* If the last error was a lack of memory, runs the tapes that may be all that keeps dead storage
 * in memory, and returns whether to try again. */
bool pg_reclaim_memory(pg_context *);
/* Frees the dead storage that only unneeded nodes of open tapes read. It launches nothing. */
void pg_drop_stale_reads(pg_context *);
/* Keeps the promise of storage that has no pending write. It may flush tapes to find room. */
int pg_give_memory(pg_storage *);

/* run.c: launches a tape whose writes all have memory, and leaves it as it is. */
int pg_tape_run(pg_context *, const pg_tape *, const char *reason);
/* The same, if its reads have memory too and no recipe reads what it writes. */
int pg_tape_run_in_memory(pg_context *, const pg_tape *, const char *reason);
/* The same for a tape that is not worth a kernel of its own, if the general one can run it. */
int pg_tape_run_in_passing(pg_context *, const pg_tape *, const char *reason);

/* rename.c: writing to a new block, so that earlier reads of the old one need not run first. */
bool pg_renaming_pays(const pg_view *out);
/* New storage that holds what `out` does not cover. It may flush tapes only if that is any. */
pg_storage *pg_rename_prepare(const pg_view *out);
/* Trades the two blocks; pending reads and recipes follow the old one. */
void pg_rename_commit(pg_storage *storage, pg_storage *prepared);

/* geometry.c */
/* From slowest to fastest in the view's memory. Broadcast axes count as slowest. */
void pg_sort_axes(const pg_view *, uint8_t *order);
enum { PG_SHORT_LINE = 8 }; /* a line of up to so many elements is reduced by one thread */
void pg_plan_reduction(pg_reduction_plan *, const pg_view *input, uint32_t axes, pg_dtype);
/* The most that one partial result takes, in whole words of 32 bits. */
static inline int pg_reducer_bytes(pg_reducer reducer, pg_dtype dtype) {
    int size = pg_dtypes[dtype].size; /* a sum holds one number */
    return reducer == PG_REDUCER_SUM ? (int)pg_round_up((size_t)size, 4) : PG_REDUCER_BYTES(size);
}
/* The most workspace that one reduction of this dtype takes. */
size_t pg_partial_bytes(const pg_reduction_plan *, const int64_t *shape, int rank, pg_reducer,
                        pg_dtype);

#endif
