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

/* Fills in the job's layout, and returns the bytes of shared memory. A *fixed* layout is compiled
 * into its kernel; any other has the runs of pg_flexible_layout. */
int pg_lay_out_tiles(pg_window_plan *, bool is_fixed);
extern const pg_window_layout pg_flexible_layout;

/* launch.c */

int pg_launch_window(pg_window_plan *, const pg_view *in, const pg_view *out);

/* on_tape.c */

bool pg_window_suits_tape(const pg_window *, const pg_window_plan *, const pg_view *in,
                          const pg_view *out);
int pg_record_window(const pg_window *, const pg_window_plan *, const pg_view *in,
                     const pg_view *out);

#endif
