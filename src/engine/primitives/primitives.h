/* The primitives that are a few kernels of their own: scans, compaction, segmented reductions,
 * sorting, searching, counting, updates and correlation. Larger algorithms, such as fft.h, have
 * headers beside this one.
 *
 * None is deferred. Inputs have any layout, and are copied first where a kernel needs them
 * dense. Outputs are dense in C order, not empty, and apart from the inputs. */
#ifndef PG_PRIMITIVES_H
#define PG_PRIMITIVES_H

#include "engine/storing.h"
#include "runtime/launch.h"

/* fold.c */

/* Writes the operation of the variables a and b as an expression. It reports no faults. */
void pg_write_call(FILE *, pg_operation, pg_dtype result);
/* Whether a fold with the operation may take its elements in any grouping and order. */
bool pg_is_associative(pg_operation);

/* An operation that is applied over and over, in the dtype `out`. It is part of kernels' keys. */
typedef struct {
    uint16_t operation;
    uint16_t in, out;   /* dtypes */
    uint16_t of_scaled; /* the input and output are pg::Scaled too */
} pg_fold;

static inline pg_fold pg_fold_of(pg_operation operation, const pg_view *in, const pg_view *out) {
    return (pg_fold){(uint16_t)operation, (uint16_t)in->dtype, (uint16_t)out->dtype, false};
}

/* The dtype of a partial result. */
pg_dtype pg_fold_dtype(const pg_fold *);
/* A product of floats keeps its exponent apart, as a pg::Scaled. Otherwise the product of some of
 * the factors could overflow where the running product does not. */
bool pg_fold_is_scaled(const pg_fold *);
/* The size of a partial result. */
int pg_fold_bytes(const pg_fold *);
/* Starts a kernel's source with a struct Fold. It can `read` an In as a partial result, whose type
 * is Value, `join` two of those, and `write` one as an Out. */
void pg_write_fold(FILE *, const pg_fold *);

/* scan.c */

/* out[i] = operation(out[i - 1], in[i]) along an axis, in out's dtype. */
int pg_scan(pg_operation, const pg_view *in, int axis, const pg_view *out);
/* Launches a user's PG_SCAN_KERNEL. The views have one axis and any layout, and may overlap. */
int pg_scan_with(void *function, const pg_view *in, const pg_view *out, pg_stream *);
/* The elements of `in` where the bool mask of its size is true, or their int64 flat indices if
 * `in` is NULL. `out` has exactly that many. */
int pg_compact(const pg_view *mask, const pg_view *in, const pg_view *out);
/* The inverse: `in` goes to the elements of `out` where the mask is true, and the others stay. */
int pg_expand(const pg_view *mask, const pg_view *in, const pg_view *out);

/* segments.c */

/* out[i] = the fold of in[starts[i]:starts[i + 1]] along an axis, in out's dtype, as in
 * ufunc.reduceat: a segment has at least one element, and the last runs to the end of the axis,
 * which is not empty. Unless the integer starts are `checked`, one outside it reports a fault. */
int pg_reduce_segments(pg_operation, const pg_view *in, int axis, const pg_view *starts,
                       bool checked, const pg_view *out);

/* sort.c */

/* A stable sort of real numbers along the last axis. With `indices`, out is the int64 order. */
int pg_sort(const pg_view *in, bool indices, bool descending, const pg_view *out);

/* search.c */

/* out = the int64 place of each query among the sorted entries, compared as `common`. */
int pg_search_sorted(const pg_view *sorted, const pg_view *queries, pg_dtype common, bool right,
                     const pg_view *out);
/* out = the numbers of the vector `in`, each repeated up to the place that its int64 end gives. */
int pg_repeat(const pg_view *in, const pg_view *ends, const pg_view *out);
/* Starts a kernel's source with the types that kernels/pg/primitives/search.cuh needs. */
void pg_write_search_types(FILE *, pg_dtype entry, pg_dtype query, pg_dtype common);

/* tally.c */

/* out = the number of elements in each bin, or the sum of their weights, which have out's dtype:
 * int64 or float64. Elements are bin numbers, or values if there are real `edges`. */
int pg_tally(const pg_view *in, const pg_view *edges, const pg_view *weights, const pg_view *out);

/* update.c */

/* Whether pg_update can do this, by atomics. */
bool pg_can_update(pg_operation, const pg_view *target);
/* element = operation(element, value) at each int64 byte offset from target's first element, in
 * any order. An offset names a `run` of adjacent elements. There is one value for each of those, or
 * one for all. The operation computes in their dtype: target's, or a wider float or complex one. */
int pg_update(pg_operation, const pg_view *target, const pg_view *offsets, int64_t run,
              const pg_view *values);
/* The same for sorted offsets and any operation, with each element's updates in order. It takes the
 * element as `first`, and gives `result`. An operation of one argument ignores the values. */
int pg_update_in_order(pg_operation, pg_dtype first, pg_dtype result, const pg_view *target,
                       const pg_view *offsets, int64_t run, const pg_view *values);

/* correlate.c */

/* out[k] = the sum of signal[k + first + j] * taps[j] wherever both exist, all in one dtype. */
int pg_correlate(const pg_view *signal, const pg_view *taps, int64_t first, const pg_view *out);

/* scratch.c: what the primitives share. */

enum { PG_MAX_SCRATCH = 8 };

/* The temporaries of one call. Start with pg_scratch_for and end with pg_scratch_release.
 * After a failure every function here does nothing, so only _release needs checking. */
typedef struct {
    pg_context *context;
    pg_stream *stream;
    bool failed;
    bool is_urgent; /* its launches cannot stay in the backlog */
    double work;    /* for pg_duration_of: the bytes of its operands, and any more that is known */
    int count;
    pg_storage *held[PG_MAX_SCRATCH];
} pg_scratch;

static inline pg_scratch pg_scratch_for(const pg_view *view) {
    pg_context *context = view->storage->context;
    return (pg_scratch){.context = context, .stream = &context->default_stream};
}

/* Whether a kernel can take the view as a bare pointer. */
static inline bool pg_is_plain_buffer(const pg_view *view) {
    return pg_view_is_contiguous(view, 'C') &&
           pg_view_is_aligned(view, view->itemsize & -view->itemsize);
}

pg_address pg_scratch_bytes(pg_scratch *, int64_t size, bool zeroed);
/* Comes before the first of several operands: pg_expect for each view that will not be copied. A
 * view may be NULL. */
#define PG_SCRATCH_EXPECT(scratch, ...)                                                            \
    pg_scratch_expect(scratch, (const pg_view *[]){__VA_ARGS__},                                   \
                      sizeof((const pg_view *[]){__VA_ARGS__}) / sizeof(pg_view *))
void pg_scratch_expect(const pg_scratch *, const pg_view *const *views, int count);
/* The address of the view's elements in C order, aligned: its own if they lie so, else a copy's.
 * Ask for all inputs before any output. */
pg_address pg_scratch_input(pg_scratch *, const pg_view *);
/* The same, but always of a copy. */
pg_address pg_scratch_copy(pg_scratch *, const pg_view *);
pg_address pg_scratch_output(pg_scratch *, const pg_view *);
void pg_scratch_clear(pg_scratch *, pg_address, int64_t size);
void pg_scratch_launch_grid(pg_scratch *, pg_kernel *, pg_grid, const pg_value *);
void pg_scratch_launch(pg_scratch *, pg_kernel *, int64_t blocks, int threads, const pg_value *);
/* pg_kernel_for, or NULL after a failure. */
pg_kernel *pg_scratch_kernel(pg_scratch *, const pg_kernel_family *, const void *key,
                             size_t key_size);
/* Returns 0, or -1 if anything failed. */
int pg_scratch_release(pg_scratch *);

/* The blocks for each row of a kernel that counts batches of elements in shared memory: few, since
 * each must add its counts to the totals, but enough that none overflows 32 bits. */
int64_t pg_counting_blocks(const pg_scratch *, int64_t length, int batch, int64_t rows);
/* Starts a kernel's source with the operations, in scope. */
void pg_write_prelude(FILE *, bool uses_complex);

#endif
