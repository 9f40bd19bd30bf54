/* Loops over arrays of any strides, around a user's snippet that names elements: `z = x * y`.
 *
 * Where the snippets of primitives/snippet.h get pointers to dense memory, these get one element of
 * each array at a time. The arrays broadcast to one shape, which the loop maps or reduces. A *raw*
 * array takes no part in that: the snippet indexes it itself. A *counter* is an operand with
 * strides but no memory, whose offset is a position in C order, such as the snippet's `i`. So the
 * loop is free to reorder and merge axes. kernels/pg/snippets/loops.cuh is the device's side. */
#ifndef PG_LOOPS_H
#define PG_LOOPS_H

#include "engine/primitives/snippet.h"
#include "pg/abi/loops.h"

/* A map has the first counter, and a reduction both. */
enum { PG_VISITED_COUNTER, PG_RESULT_COUNTER, PG_LOOP_COUNTERS };

typedef struct {
    const char *name;
    pg_dtype dtype;
    bool is_raw, is_output;
    bool may_write;     /* an output, or a raw input whose address the snippet takes */
    bool shows_address; /* the text does not prove that only its elements are used */
    bool only_at_i;     /* a raw array that is used only as name[i] */
} pg_loop_parameter;

/* What is known of a snippet once its parameters have dtypes. */
typedef struct {
    const char *name;
    int count, lanes;
    bool reduces;
    bool stores_last;    /* its one store follows all loads, so an output may be an input too */
    bool is_plain;       /* it has no loop, prints nothing, and reaches only its own arrays */
    bool keeps_order;    /* threads must take the elements in C order */
    bool keeps_axes;     /* and the axes must stay as they are */
    bool knows_threads;  /* so the block must have the size that the caller asks for */
    int counters_in_use; /* a bit for each */
    pg_loop_parameter parameters[PG_MAX_SNIPPET_PARAMETERS];
} pg_loop_snippet;

/* All that decides a kernel's source, besides the snippet. It has no padding, and is compared up to
 * the form of the last parameter. */
typedef struct {
    uint8_t is_wide;      /* counts and offsets take 64 bits */
    uint8_t is_checked;   /* raw arrays check their indices, under PYGPU_DEBUG=1 */
    uint8_t lanes;        /* the elements that a thread takes at once */
    uint8_t by_columns;   /* a reduction's lanes and x run over its results */
    uint8_t visited_rank; /* of the axes that are mapped or reduced */
    uint8_t result_rank;  /* of the axes that a reduction keeps */
    uint8_t shown_rank;   /* as visited_rank, but 0 for a 0-d loop that keeps its order */
    struct {
        uint8_t access, rank; /* the rank of a raw array */
    } forms[PG_MAX_SNIPPET_PARAMETERS];
} pg_loop_variant;

static inline size_t pg_loop_variant_bytes(const pg_loop_snippet *snippet) {
    return offsetof(pg_loop_variant, forms) + (size_t)snippet->count * 2;
}

/* A step along it is `scale` steps along the shape's axis `source`, or none if that is -1. */
typedef struct {
    int64_t extent, scale;
    int source;
} pg_loop_axis;

typedef struct {
    const pg_view *view; /* NULL for a scalar */
    pg_scalar value;
} pg_loop_argument;

typedef struct {
    pg_context *context;
    pg_loop_argument arguments[PG_MAX_SNIPPET_PARAMETERS];
    int rank;
    int64_t shape[PG_MAX_RANK];
    uint32_t reduced_axes; /* a reduction's outputs have length one there, or lack these axes */
    int block_threads;

    /* Set by pg_loop_plan. */
    pg_loop_axis axes[PG_MAX_RANK + 2]; /* the visited ones, then the result's; fastest first */
    int64_t counter_strides[PG_LOOP_COUNTERS][PG_MAX_RANK];
    int64_t visited_count, result_count;
    pg_loop_variant variant;
    pg_grid grid;

    bool is_first; /* of its kernel, which may yet fail to launch */
    bool launched;
} pg_loop_call;

/* Whether the loop takes this argument an element at a time. */
static inline bool pg_loop_walks(const pg_loop_snippet *snippet, const pg_loop_call *call, int k) {
    return call->arguments[k].view && !snippet->parameters[k].is_raw;
}

/* axes.c. Operands are numbered as parameters are, and the counters follow them. */

/* An operand's stride along one of the loop's axes. */
int64_t pg_loop_stride(const pg_loop_snippet *, const pg_loop_call *, int operand, pg_loop_axis);
/* Orders and merges the axes, and sets the counts and ranks. Returns the shape's axis that is the
 * fastest in memory, or -1. */
int pg_loop_arrange_axes(const pg_loop_snippet *, pg_loop_call *);

/* overlaps.c */

/* Whether the loop needs a copy in place of this array: it is misaligned, or it is an input that
 * could be overwritten before it is read. */
bool pg_loop_needs_copy(const pg_loop_snippet *, const pg_loop_call *, int k);
/* Whether a store could change what the snippet then loads, or another store's element. If not,
 * elements can be held in registers. */
bool pg_loop_has_aliases(const pg_loop_snippet *, const pg_loop_call *);

/* plan.c */

/* Chooses the variant and the grid, for a call that has results. Needs no lock. */
int pg_loop_plan(const pg_loop_snippet *, pg_loop_call *);

/* launch.c */

/* Runs the planned variant on the default stream. `source` is for the profiler. */
int pg_loop_launch(const pg_loop_snippet *, pg_loop_call *, void *function, const char *source);

#endif
