/* The methods that matmul.c chooses from, and what they share. Only those files include this. */
#ifndef PG_MATMUL_METHODS_H
#define PG_MATMUL_METHODS_H

#include "engine/primitives/matmul.h"
#include "engine/storing.h"

/* A product's axes are numbered through these groups, in this order. */
typedef enum { PG_BATCH, PG_ROWS, PG_SUMMED, PG_COLUMNS, PG_AXIS_GROUPS } pg_axis_group;

/* c = a @ b. Each view has the axes of three groups: a lacks the columns, b the rows, and c those
 * that are summed. With one axis in each group but the batch, the views are stacks of matrices. In
 * the BLAS's letters, a is then m by k and b is k by n. */
typedef struct {
    pg_view a, b, c;
    int axes[PG_AXIS_GROUPS]; /* how many each group has */
    pg_dtype dtype;           /* to compute in */
} pg_matmul;

static inline int first_axis_of(const pg_matmul *p, pg_axis_group group) {
    int first = 0;
    for (int earlier = 0; earlier < (int)group; earlier++)
        first += p->axes[earlier];
    return first;
}

static inline pg_axis_group group_lacked_by(const pg_matmul *p, const pg_view *view) {
    return view == &p->a ? PG_COLUMNS : view == &p->b ? PG_ROWS : PG_SUMMED;
}

/* Where one of the product's views has an axis of the product, or -1. */
static inline int own_axis(const pg_matmul *p, const pg_view *view, int axis) {
    pg_axis_group lacked = group_lacked_by(p, view);
    int first = first_axis_of(p, lacked);
    return axis < first ? axis : axis < first + p->axes[lacked] ? -1 : axis - p->axes[lacked];
}

static inline int64_t axis_length(const pg_matmul *p, int axis) {
    return axis < p->a.rank ? p->a.shape[axis] : p->b.shape[axis - p->axes[PG_ROWS]];
}

static inline int64_t group_size(const pg_matmul *p, pg_axis_group group) {
    const int64_t *shape = group == PG_COLUMNS ? p->b.shape + p->b.rank - p->axes[group]
                                               : p->a.shape + first_axis_of(p, group);
    return pg_shape_size(shape, p->axes[group]);
}

/* The dtype in which partial sums are kept. */
static inline pg_dtype widened_half(pg_dtype dtype) {
    return dtype == PG_FLOAT16 ? PG_FLOAT32 : dtype;
}

static inline pg_dtype working_dtype(const pg_matmul *p) { return widened_half(p->dtype); }

/* For stacks of matrices. */
static inline int64_t rows(const pg_view *view) { return view->shape[view->rank - 2]; }
static inline int64_t columns(const pg_view *view) { return view->shape[view->rank - 1]; }
static inline int64_t row_stride(const pg_view *view) { return view->strides[view->rank - 2]; }
static inline int64_t column_stride(const pg_view *view) { return view->strides[view->rank - 1]; }
static inline bool is_floating(pg_dtype dtype) { return dtype >= PG_FLOAT16; }

static inline int pass_gates(pg_context *context, const pg_matmul *p) {
    pg_use uses[] = {{p->a.storage, PG_READ}, {p->b.storage, PG_READ}, {p->c.storage, PG_WRITE}};
    return pg_gate_all(uses, 3, &context->default_stream);
}

/* matmul.c */

/* Makes an axis of the product begin at `start`, which may be negative to undo a call. */
void pg_matmul_narrow(pg_matmul *, int axis, int64_t start, int64_t length);
/* Calls a method that writes c a part at a time, on a temporary if c will not do for that. */
int pg_matmul_in_steps(pg_matmul *, int (*method)(pg_matmul *));
/* By our kernels or the BLAS, with a copy of any view that they cannot take. Scribbles on it all.
 */
int pg_matmul_in_memory(pg_matmul *);

/* matmul_on_tape.c and matmul_in_blocks.c */

/* These return 1 when done, 0 to leave the product untouched to another method, or -1. */
int pg_matmul_on_tape(pg_matmul *);
int pg_matmul_in_blocks(pg_matmul *);
/* For two vectors, which leave no method to choose. Returns 0 or -1. */
int pg_dot_on_tape(const pg_view *a, const pg_view *b, pg_dtype, const pg_view *c);
/* Whether a copy of the operand would be larger than the memory that it spans, as for windows. */
bool pg_matmul_repeats_memory(const pg_matmul *, const pg_view *operand);

/* matmul_kernels.c, which takes stacks of matrices, aligned and of the product's dtype */

/* Whether the sums are so short, or so few, that one thread for each does better than a BLAS. */
bool pg_matmul_is_tiny(const pg_matmul *);
/* As in the J.T @ J of a fit: long sums, and a result that fits in one thread's registers. A BLAS
 * would pad it to a whole tile. */
bool pg_matmul_is_thin(const pg_matmul *);
/* The views have three axes, and have passed the gates. */
int pg_matmul_launch(pg_context *, const pg_matmul *);
/* Scribbles on the views. */
int pg_matmul_launch_thin(pg_context *, pg_matmul *);

#endif
