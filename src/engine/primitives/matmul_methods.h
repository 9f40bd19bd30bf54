/* The methods that matmul.c chooses from, and what they share. Only those files include this. */
#ifndef PG_MATMUL_METHODS_H
#define PG_MATMUL_METHODS_H

#include "engine/primitives/matmul.h"
#include "engine/storing.h"

/* c = a @ b. The views have one rank, at least two. Their last two axes are the matrices', and the
 * others, the batch axes, have one shape. In the BLAS's letters, a is m by k and b is k by n. */
typedef struct {
    pg_view a, b, c;
    pg_dtype dtype; /* to compute in */
} pg_matmul;

static inline int64_t rows(const pg_view *view) { return view->shape[view->rank - 2]; }
static inline int64_t columns(const pg_view *view) { return view->shape[view->rank - 1]; }
static inline int64_t row_stride(const pg_view *view) { return view->strides[view->rank - 2]; }
static inline int64_t column_stride(const pg_view *view) { return view->strides[view->rank - 1]; }
static inline bool is_floating(pg_dtype dtype) { return dtype >= PG_FLOAT16; }

static inline int pass_gates(pg_context *context, const pg_matmul *p) {
    pg_use uses[] = {{p->a.storage, PG_READ}, {p->b.storage, PG_READ}, {p->c.storage, PG_WRITE}};
    return pg_gate_all(uses, 3, &context->default_stream);
}

/* matmul_on_tape.c */

/* Returns 1 when done, 0 to leave the product to another method, or -1. */
int pg_matmul_on_tape(const pg_matmul *);

/* matmul_kernels.c, which takes aligned views of the product's dtype */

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
