/* Launching a user's elementwise or reduction snippet. Snippets never go on a tape.
 *
 * A snippet is the C that a user gives to ElementwiseKernel or ReductionKernel, such as
 * `y[i] = a * x[i]`; kernels/pg/snippets/snippet.cuh has the loops around it.
 *
 * A snippet sees raw pointers to dense, aligned elements, and arrays of one shape in one order:
 * that of the first of them if it is Fortran's, else C's. Any other array is staged: copied to a
 * temporary before the launch, and back after it if it is an output. */
#ifndef PG_SNIPPET_H
#define PG_SNIPPET_H

#include "engine/engine.h"
#include "pg/abi/snippet.h"

/* Each launch has a parameter of its own before the user's. */
enum { PG_MAX_SNIPPET_PARAMETERS = 128, PG_MAX_SNIPPET_BYTES = PG_MAX_ARGUMENT_BYTES - 128 };

typedef struct {
    const char *name;
    pg_dtype dtype;
    int itemsize;
    bool is_array;
    bool may_write;     /* the text does not prove that it is only read */
    bool is_output;     /* and the user has not promised so with const */
    bool shows_address; /* the text does not prove that only its elements are used */
    bool unconditional; /* name[i] is reached for every i */
    bool only_at_i;     /* it is used only as name[i] */
    bool by_lane;       /* and may be held in registers */
} pg_snippet_parameter;

typedef struct {
    const char *name;
    int count, first_array;
    int lanes;        /* the elements that a thread can take at once */
    bool stores_last; /* its one store follows all loads, so an output may be an input too */
    bool is_plain;    /* it has no loop, prints nothing, and reaches only its own arrays */
    bool reduces;
    pg_snippet_parameter *parameters;
} pg_snippet;

/* A variant is a combination of these bits. Each one that is used is a kernel of its own. */
enum {
    PG_SNIPPET_LANES = 1,   /* a thread moves several adjacent elements as one word */
    PG_SNIPPET_RANGED = 2,  /* i runs over a range that the caller gave */
    PG_SNIPPET_CHECKED = 4, /* every index is checked, under PYGPU_DEBUG=1 */
};

typedef struct {
    const pg_view *view; /* NULL for a scalar */
    void *value;         /* a scalar's bytes */
    /* Set by pg_snippet_plan. */
    char order;
    bool staged, copied_back;
    int twin; /* the first argument with the same elements in the same order, often itself */
} pg_snippet_argument;

typedef struct {
    pg_snippet_argument *arguments;
    bool ranged;
    int64_t start, stop, step, count; /* of the loop */
    pg_stream *stream;
    const pg_view *result; /* a reduction writes its first element */
    unsigned variant;      /* set by pg_snippet_plan */
    bool is_first;         /* of its kernel, which may yet fail to launch */
    bool launched;         /* set by pg_snippet_launch, even if it then fails */
} pg_snippet_call;

/* Whether a parameter takes these elements bit for bit. As in C, an integer's sign is no obstacle.
 */
static inline bool pg_snippet_takes_bits(pg_dtype parameter, pg_dtype given) {
    return parameter == given || (pg_is_integer(parameter) && pg_is_integer(given) &&
                                  pg_dtypes[parameter].size == pg_dtypes[given].size);
}

/* Checks lengths and overlaps, and decides what to stage and which variant runs. Needs no lock. */
int pg_snippet_plan(const pg_context *, const pg_snippet *, pg_snippet_call *);
/* The variant that dense, aligned and separate arrays get for a loop of this length. */
unsigned pg_snippet_usual_variant(const pg_context *, const pg_snippet *, int64_t count);
/* Runs the planned variant. `source` is for the profiler. */
int pg_snippet_launch(pg_context *, const pg_snippet *, pg_snippet_call *, void *function,
                      const char *source);
/* The geometry of an elementwise loop that takes one element at a time. */
pg_grid pg_snippet_plain_grid(const pg_device *, int64_t count);
/* For pg_launch, of a loop with this many turns. */
unsigned pg_snippet_duration(bool is_plain, int64_t count);

/* Where a checked kernel reports a bad index into a parameter. Whoever uses the readback buffer
 * waits for the kernel before giving up the lock. */
static inline pg_snippet_bounds *pg_snippet_bounds_of(const pg_context *context, int number) {
    return (pg_snippet_bounds *)context->mapped->readback + number;
}
/* After that wait: fails if there was a report. */
int pg_snippet_check_bounds(const pg_context *, int number, const char *kernel, const char *name);

#endif
