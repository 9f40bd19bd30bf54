/* What the files of this folder share: the plan of one launch.
 *
 * The kernel sees an array as *planes* of rows along y and positions along x, where a position has
 * a few *channels*, such as a pixel's colours. The *outer* axes number the planes. */
#ifndef PG_WINDOWS_PLAN_H
#define PG_WINDOWS_PLAN_H

#include "engine/windows/windows.h"

enum { PG_MAX_CHANNELS = 4 };

typedef enum {
    PG_GO_DOWN,   /* one pass along y */
    PG_GO_BOTH,   /* that, and then one along x */
    PG_GO_ACROSS, /* one window, over any axes */
} pg_window_course;

typedef struct {
    pg_window_reducer reducer;
    pg_window_course course;
    pg_dtype work, weight; /* what it computes in, and keeps weights in */
    int channels;
    int64_t planes;
    pg_tap_order y_order, x_order;
    bool skips_zeros;
    pg_host_numbers fill;
    const pg_view *device_weights;
    pg_host_numbers weights[2]; /* the second are x's, with PG_GO_BOTH */
    pg_window_job job;          /* the axes, rules and signs. Launching fills in the rest. */
} pg_window_plan;

static inline bool pg_is_box(pg_window_reducer reducer) {
    return reducer >= PG_WINDOW_MEAN && reducer <= PG_WINDOW_MAXIMUM;
}

static inline bool pg_is_masked(pg_window_reducer reducer) {
    return reducer == PG_WINDOW_MASKED_MINIMUM || reducer == PG_WINDOW_MASKED_MAXIMUM;
}

/* numbers.c */

/* The real part of one of them. */
double pg_number_at(pg_host_numbers, int64_t index);
/* Writes `count` of them as int32, int64, or a float or complex dtype of single or double
 * precision. */
void pg_convert_numbers(void *to, pg_dtype, pg_host_numbers, int64_t count);
/* Sets `work` and `weight`, for a plan that is otherwise complete. */
void pg_choose_arithmetic(pg_window_plan *, pg_dtype in, pg_dtype out);

/* layout.c */

/* The longest pass that can go down, and the most columns that a pass across may add to one. */
enum { PG_MAX_DOWN_TAPS = 1600, PG_MAX_SHARED_HALO = 64 };

/* Fills in the job's layout, and returns the bytes of shared memory. Small tiles all have the runs
 * of pg_flexible_layout, so that one kernel can serve for any of them. */
int pg_lay_out_tiles(pg_window_plan *, bool is_large);
extern const pg_window_layout pg_flexible_layout;

/* weights.c */

/* Puts the weights in the job's table, or else makes `view` of them. Its storage starts as NULL,
 * and is the caller's to release. */
int pg_place_weights(pg_window_plan *, pg_context *, pg_view *view);
/* Whether the rows of a mask have long stretches of taps that are present, as a disc's do. */
bool pg_has_long_stretches(const pg_window_plan *);

/* launch.c */

/* Part of a kernel's key. */
typedef struct {
    uint16_t reducer, in, out;
    uint8_t work, weight;
} pg_window_types;

static inline pg_window_types pg_types_of(const pg_window_plan *plan, const pg_view *in,
                                          const pg_view *out) {
    return (pg_window_types){(uint16_t)plan->reducer, (uint16_t)in->dtype, (uint16_t)out->dtype,
                             (uint8_t)plan->work, (uint8_t)plan->weight};
}

/* Starts a kernel's source with what kernels/pg/windows/reducers.cuh needs. */
void pg_write_window_types(FILE *, const pg_window_types *);

int pg_launch_window(pg_window_plan *, const pg_view *in, const pg_view *out);

/* long_box.c */

/* For a plan of just this pass. */
bool pg_is_long_box(const pg_window_pass *, const pg_window_plan *, const pg_view *in);
int pg_launch_long_box(const pg_window_pass *, const pg_window_plan *, const pg_view *in,
                       const pg_view *out);

/* on_tape.c */

bool pg_window_suits_tape(const pg_window *, const pg_window_plan *, const pg_view *in,
                          const pg_view *out);
int pg_record_window(const pg_window *, const pg_window_plan *, const pg_view *in,
                     const pg_view *out);

#endif
