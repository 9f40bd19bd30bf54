/* The engine's interface: record work, and get at memory once the work on it has been launched.
 *
 * To record an operation is to put it on a tape (tape/tape.h), and to flush a tape is to launch it.
 * Recording checks nothing that NumPy's rules decide: the caller has settled dtypes and made sure
 * that the inputs broadcast to the output. A call that fails leaves every array as it was. */
#ifndef PG_ENGINE_H
#define PG_ENGINE_H

#include "engine/operations.h"
#include "engine/view.h"
#include "pg/abi/fused.h"

typedef enum {
    PG_INPUT_ARRAY,
    PG_INPUT_SCALAR,
    PG_INPUT_INDEX, /* a view with no storage: each int64 element is its own offset */
    /* Only within the engine, in a request that has shifts (tape/request.h). */
    PG_INPUT_SHIFTED, /* an array, read at the shifted positions */
    PG_INPUT_INSIDE,  /* whether the shifted position lies within the view's shape */
} pg_input_kind;

typedef struct {
    pg_input_kind kind;
    pg_dtype dtype; /* what the operation takes: a scalar has this type, a view is cast to it */
    const pg_view *view;
    pg_scalar value;
} pg_input;

static inline pg_input pg_array_input(const pg_view *view, pg_dtype dtype) {
    return (pg_input){.kind = PG_INPUT_ARRAY, .dtype = dtype, .view = view};
}

static inline pg_input pg_index_input(const pg_view *view) {
    return (pg_input){.kind = PG_INPUT_INDEX, .dtype = PG_INT64, .view = view};
}

static inline pg_input pg_int64_input(int64_t value) {
    return (pg_input){.kind = PG_INPUT_SCALAR, .dtype = PG_INT64, .value.int64 = value};
}

/* For single or double precision, real or complex. Zero suits every dtype: its bytes are zero. */
static inline pg_input pg_real_input(double value, pg_dtype dtype) {
    pg_input input = {.kind = PG_INPUT_SCALAR, .dtype = dtype};
    if (pg_real_dtype(dtype) == PG_FLOAT32)
        input.value.float32[0] = (float)value;
    else
        input.value.float64[0] = value;
    return input;
}

enum {
    PG_MAX_INPUTS = 12,
    /* With these, a formula always fits on an empty tape. */
    PG_MAX_CONSTANTS = 32,
    PG_MAX_STEPS = 128,
    PG_MAX_FORMULA_RANK = 20,
};

/* An operation that is not PG_RANDOM and reports no faults, on earlier values of its formula. */
typedef struct {
    uint8_t operation, dtype, arguments[PG_MAX_ARITY];
} pg_step;

/* Several operations that are recorded as one, so that what lies between them is never an array.
 * Its values are numbered: the inputs, the constants, and then the steps. The last is its result.
 */
typedef struct {
    int input_count, constant_count, step_count;
    pg_input constants[PG_MAX_CONSTANTS];
    pg_step steps[PG_MAX_STEPS];
} pg_formula;

int pg_engine_start(pg_context *);

/* out = operation(inputs), rounded to `result` and then cast to out's dtype. */
int pg_record(pg_operation, const pg_input *inputs, pg_dtype result, const pg_view *out);
/* out = formula(inputs), with a cast. It is one launch even where it cannot be deferred. */
int pg_record_formula(const pg_formula *, const pg_input *inputs, const pg_view *out);
/* out = from, with a cast. Also moves opaque elements. */
int pg_record_copy(const pg_view *from, const pg_view *out);
/* out = the elements of `source` at these int64 byte offsets from its first. */
int pg_record_gather(const pg_view *source, const pg_input *offsets, const pg_view *out);
/* out = source, of the same shape, with its elements moved along each axis by any shift and wrapped
 * around, as in numpy.roll. Also moves opaque elements. */
int pg_record_roll(const pg_view *source, const int64_t *shifts, const pg_view *out);
/* out[i] = source[i - shift] along each axis, with a cast. The two have one rank and any shapes,
 * but the source is not empty and neither is opaque. Where i - shift falls outside the source, the
 * rule says what is read. With PG_CONSTANT it is `fill`, a scalar or a 0-d array. The rules that
 * repeat the source reach only one repetition beyond each end. */
int pg_record_shift(const pg_view *source, const int64_t *shifts, pg_boundary, const pg_input *fill,
                    const pg_view *out);
/* Stores values, which broadcast to the offsets' shape, at byte offsets from target's first
 * element. Of several values for one element, any may win. */
int pg_record_scatter(const pg_view *target, const pg_input *offsets, const pg_input *values);
/* Reduces the axes whose bits are set, none of them empty, in the input's dtype. `out` has the
 * input's rank, with length one on those axes. */
int pg_record_reduction(pg_reducer, const pg_input *, uint32_t axes, const pg_view *out);
/* The same for the sum of products of two views of one shape and input dtype. The products never
 * need memory, even with fusion off, and are added as a stored array of them would be. */
int pg_record_sum_of_products(const pg_input factors[2], uint32_t axes, const pg_view *out);

/* Whether a tape can transform lines of this length, in this complex dtype. `is_fastest` says that
 * their axis is the fastest in memory. Needs no lock. */
bool pg_can_transform(const pg_context *, int64_t length, pg_dtype, bool is_real, bool is_fastest);
/* Whether it can take so many complex columns of this length at once that no part of a sector of
 * memory is wasted. */
bool pg_transform_fills_sectors(const pg_context *, int64_t length, pg_dtype);
/* out = such a transform of `from` along one axis, times the scale. The two have one shape, except
 * that the complex side of a real transform has n / 2 + 1 for n. */
int pg_record_transform(pg_transform, const pg_view *from, int axis, pg_dtype, double scale,
                        const pg_view *out);

/* Names the user's line that made promised storage, for the error if it cannot be stored. The text
 * must last as long as the process. Needs no lock while only this thread knows the storage. */
void pg_note_origin(pg_storage *, const char *line);

/* If this view is its storage's only one, and its pending value is bools cast to numbers, forgets
 * that write and returns true. The caller must record it again. */
bool pg_withdraw_widened_bools(const pg_view *);

/* Launches all that is pending, and stores every value, but for the vast ones that other work has
 * used (tape/promise.h). A value that finds no room fails two calls, so that the caller can collect
 * garbage in between, and is passed over from then on. */
int pg_flush(pg_context *);

/* What comes from the host cannot be the result of a fault, and so gets no tickets. */
typedef enum { PG_READ, PG_WRITE, PG_WRITE_FROM_HOST } pg_intent;

/* The gate through which all other users of memory pass: launches whatever must come before this
 * access on this stream, and gives promised storage its block. pg_view_address is then valid until
 * the next recording or unlock. */
int pg_gate(pg_storage *, pg_intent, pg_stream *);
/* A user's kernel can keep a pointer, in a __device__ variable or a table, for a later kernel that
 * is not given the array. So note each storage whose address a kernel gets to see, and pass this
 * gate, for all such storage at once, before launching any kernel of the user's. */
void pg_note_known_to_kernels(pg_storage *);
int pg_gate_kept_pointers(pg_context *, pg_stream *);
/* The gate for an address that is handed out. The storage has then escaped: for good, or until
 * pg_gate_take_back. */
int pg_gate_escape(pg_storage *);
static inline void pg_gate_take_back(pg_storage *storage) { storage->escaped--; }

/* Copies between a view and host memory that holds its elements densely in C order. */
int pg_copy_to_host(void *host, const pg_view *);
int pg_copy_from_host(const pg_view *, const void *host);
/* The mapped `result_copy` if a kernel's result is one element that can go there too, or else 0. */
pg_address pg_result_copy_for(const pg_view *result);
/* Notes that the kernel just launched on the default stream also writes all of this storage to
 * the mapped `result_copy`, so that reading it back takes only a wait. */
void pg_note_result_copied(pg_storage *);

/* Orders the kernels that the general one has lately stood in for. */
int pg_order_wanted_kernels(pg_context *);

/* What tapes run on. With PG_GENERAL_KERNEL, which is for tests, they prefer that to their own. */
typedef enum { PG_EITHER_KERNEL, PG_OWN_KERNELS, PG_GENERAL_KERNEL } pg_kernel_choice;

typedef struct {
    bool fusion;
    size_t large_bytes; /* storage over this size starts out as a promise */
    pg_kernel_choice kernels;
    int shared_bytes; /* the most that transforms use, if the device has so many; tests lower it */
} pg_engine_settings;

extern pg_engine_settings pg_settings;

#endif
