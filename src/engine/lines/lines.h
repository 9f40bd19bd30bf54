/* Filters along one axis of an array. They follow the rules of engine/primitives/primitives.h.
 *
 * A filter computes in the dtype of its coefficients. If those are real, complex data counts as
 * twice as many real lines. The input may have any dtype but bool. */
#ifndef PG_LINES_H
#define PG_LINES_H

#include "engine/primitives/primitives.h"
#include "pg/abi/lines.h"

enum { PG_LINE_SHARED_BYTES = 48 << 10 }; /* what every GPU gives a block */

/* An array as a filter sees it. */
typedef struct {
    int64_t outer, length, inner;
    pg_dtype dtype;
} pg_lines;

static inline pg_lines pg_lines_of(const pg_view *view, int axis, pg_dtype computed_in) {
    bool is_split = pg_is_complex(view->dtype) && !pg_is_complex(computed_in);
    int64_t inner = pg_shape_size(view->shape + axis + 1, view->rank - axis - 1);
    return (pg_lines){pg_shape_size(view->shape, axis), view->shape[axis], inner << is_split,
                      is_split ? pg_real_dtype(view->dtype) : view->dtype};
}

/* Starts a kernel's source with the types In and Value. */
static inline void pg_write_line_types(FILE *out, pg_dtype in, pg_dtype value) {
    fprintf(out, "%s#include \"pg/types.cuh\"\ntypedef pg::%s In;\ntypedef pg::%s Value;\n",
            pg_is_complex(value) ? "#include \"pycuda-complex.hpp\"\n" : "",
            pg_dtypes[in].kernel_type, pg_dtypes[value].kernel_type);
}

/* transitions.c */

enum { PG_MAX_STATES = 32 };

/* Sections in transposed direct form II, each feeding the next. Each has `order` states. */
typedef struct {
    pg_dtype dtype; /* float32, float64 or one of their complex types */
    int sections, order;
    const void *coefficients; /* on the host: b and then a of each section, with a[0] = 1 */
} pg_cascade;

static inline int64_t pg_table_values(const pg_cascade *cascade) {
    return (PG_FIRST_POWER + PG_POWERS) * PG_MATRIX_VALUES(cascade->sections * cascade->order);
}

/* Fills the cascade's table on the host, and needs no lock. Returns about how many samples the
 * filter takes to forget its state, or -1. */
int64_t pg_fill_recursion_table(const pg_cascade *, void *table);

/* recursion.c */

typedef struct {
    pg_cascade cascade;
    const pg_view *table;
    int64_t memory; /* as pg_fill_recursion_table gave it */
    /* These may be NULL. The first is the state to start from for a first sample of one. The others
     * are like the output, with `order` in place of its length, once for each section. */
    const pg_view *steady, *initial, *final;
    int extension;     /* PG_EDGE, PG_REFLECT or PG_ANTIREFLECT */
    int64_t pad, crop; /* samples to add before filtering and to drop after it, at each end */
    bool is_reversed;  /* it runs from the last sample to the first. There is then no `pad`. */
} pg_recursion;

int pg_filter_recursively(const pg_recursion *, const pg_view *in, int axis, const pg_view *out);
/* For an order too high for a table: y[i] -= a[k] * y[i - k] for each k from `delay` on, in place
 * and sample after sample. The last len(a) - 1 of each line feed nothing back, and so become the
 * final state. `a` has y's dtype, or that of its parts. */
int pg_feed_back(const pg_view *y, int axis, const pg_view *a, int delay);

/* polyphase.c */

typedef struct {
    const pg_view *taps; /* in a dtype that a cascade may have */
    bool is_mirrored;    /* they are taken from last to first */
    int64_t up, down, first;
    int extension; /* a pg_boundary or a pg_extension */
    double fill[2];
} pg_polyphase;

/* out[i] = the sum of taps[k] * u[first + i * down - k], where u is the extended input with up - 1
 * zeros after each sample. */
int pg_filter_polyphase(const pg_polyphase *, const pg_view *in, int axis, const pg_view *out);

#endif
