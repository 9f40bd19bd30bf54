/* The spline prefilter, an axis or two at a time: kernels/pg/sampling/prefilter.cuh. */
#include "engine/sampling/sampling.h"

#include <float.h>
#include <math.h>

enum {
    RUN_BYTES = 128,   /* of the results that a thread keeps in registers */
    MOST_CHANNELS = 4, /* beyond this, the blocks of a plane would use little of each sector */
    NARROWEST_PLANE = 16,
};

/* For each order from 2, the roots inside the unit circle of the polynomial whose coefficients are
 * the B-spline's values at the integers. The larger comes first. */
static const double poles[][2] = {
    {-0.17157287525380990240},
    {-0.26794919243112270647},
    {-0.36134122590022017709, -0.013725429297339121360},
    {-0.43057534709997379185, -0.043096288203264653823},
};

typedef struct {
    uint8_t in, real, index; /* dtypes */
    uint8_t order;
    uint8_t halo, run, run_across; /* which follow from those */
    uint8_t is_plane, resident_blocks;
} prefilter_key;

static void write_prefilter(FILE *out, const void *bytes) {
    const prefilter_key *key = bytes;
    const double *pole = poles[key->order - 2];
    fprintf(out,
            "#include \"pg/types.cuh\"\nusing namespace pg;\n"
            "typedef %s In;\ntypedef %s Stored;\ntypedef %s Real;\ntypedef %s Index;\n"
            "constexpr f64 LARGE_POLE = %a, SMALL_POLE = %a;\n"
            "constexpr int HALO = %d, RUN = %d, RUN_ACROSS = %d, RESIDENT_BLOCKS = %d;\n"
            "#include \"pg/sampling/prefilter_%s.cuh\"\n",
            pg_dtypes[key->in].kernel_type, pg_memory_type(key->in),
            pg_dtypes[key->real].kernel_type, pg_dtypes[key->index].kernel_type, pole[0], pole[1],
            key->halo, key->run, key->run_across, key->resident_blocks,
            key->is_plane ? "planes" : "lines");
}

static prefilter_key key_for(int order, pg_dtype real, int64_t size) {
    /* Beyond the halo, a sample weighs less than the rounding of a result. */
    double rounding = (real == PG_FLOAT32 ? FLT_EPSILON : DBL_EPSILON) / 2;
    int halo = (int)ceil(log(rounding) / log(-poles[order - 2][0]));
    int run = RUN_BYTES / pg_dtypes[real].size;
    return (prefilter_key){
        .real = (uint8_t)real,
        .index = (uint8_t)pg_index_dtype(size),
        .order = (uint8_t)order,
        .resident_blocks = 3,
        .halo = (uint8_t)halo,
        .run = (uint8_t)run,
        .run_across = (uint8_t)((PG_BLOCK_THREADS - 2 * halo) / (PG_BLOCK_THREADS / run)),
    };
}

static void launch_pass(pg_scratch *scratch, const prefilter_key *key,
                        const pg_prefilter_task *task) {
    static const pg_kernel_family family = {"pygpu_prefilter", write_prefilter};
    int64_t margins = 2 * (int64_t)task->padding;
    int64_t runs = task->outer * pg_divide_up(task->length + margins, key->run) * task->inner;
    int tile_width = key->run_across * (PG_BLOCK_THREADS / key->run);
    int64_t blocks = key->is_plane ? runs * pg_divide_up(task->width + margins, tile_width)
                                   : pg_divide_up(runs, PG_BLOCK_THREADS);
    pg_scratch_launch(scratch, pg_scratch_kernel(scratch, &family, key, sizeof *key), blocks,
                      PG_BLOCK_THREADS, PG_VALUES(*task));
}

/* The first of the last two axes that are filtered, if one pass should do both, or else -1. */
static int plane_of(const pg_samples *samples, uint32_t axes) {
    int last = 31 - __builtin_clz(axes);
    bool suits =
        last > 0 && axes >> (last - 1) & 1 && samples->shape[last] >= NARROWEST_PLANE &&
        pg_shape_size(samples->shape + last + 1, samples->rank - last - 1) <= MOST_CHANNELS;
    return suits ? last - 1 : -1;
}

/* SciPy pads before it filters, so the fill is first cast to the input's dtype. */
static double as_element(double fill, pg_dtype dtype) {
    if (dtype == PG_BOOL)
        return fill != 0;
    return pg_is_integer(dtype) ? trunc(fill) : fill;
}

void pg_prefilter(pg_scratch *scratch, pg_samples *samples, const pg_spline *spline, uint32_t axes,
                  int padding, pg_dtype real, pg_address to) {
    int64_t *shape = samples->shape, size = 1, margins = 2 * (int64_t)padding;
    for (int axis = 0; axis < samples->rank; axis++)
        size *= shape[axis] + (axes >> axis & 1 ? margins : 0);
    int plane = plane_of(samples, axes), passes = __builtin_popcount(axes) - (plane >= 0);
    /* The passes alternate between two buffers, and end in the first. */
    int64_t bytes = size * pg_dtypes[real].size;
    pg_address buffers[] = {to ? to : pg_scratch_bytes(scratch, bytes, false),
                            passes > 1 ? pg_scratch_bytes(scratch, bytes, false) : 0};
    prefilter_key key = key_for(spline->order, real, size);
    pg_prefilter_task task = {
        .fill = {as_element(spline->fill[0], samples->dtype),
                 as_element(spline->fill[samples->is_complex], samples->dtype)},
        .mode = (int)spline->mode,
        .padding = padding,
    };
    for (int axis = 0; passes; axis++) {
        if (!(axes >> axis & 1))
            continue;
        key.in = (uint8_t)samples->dtype;
        key.is_plane = axis == plane;
        int after = axis + 1 + key.is_plane;
        task.in = samples->address;
        task.out = buffers[--passes % 2];
        task.outer = pg_shape_size(shape, axis);
        task.length = shape[axis];
        task.width = shape[after - 1];
        task.inner = pg_shape_size(shape + after, samples->rank - after);
        launch_pass(scratch, &key, &task);
        for (int padded = axis; padded < after; padded++)
            shape[padded] += margins;
        samples->address = task.out;
        samples->dtype = real;
    }
}

void pg_samples_of(pg_scratch *scratch, const pg_view *view, pg_samples *samples) {
    samples->address = pg_scratch_input(scratch, view);
    samples->dtype = pg_real_dtype(view->dtype);
    samples->is_complex = pg_is_complex(view->dtype);
    samples->rank = view->rank + samples->is_complex;
    for (int axis = 0; axis < samples->rank; axis++)
        samples->shape[axis] = axis < view->rank ? view->shape[axis] : 2;
}

int pg_spline_filter(const pg_view *in, const pg_spline *spline, uint32_t axes,
                     const pg_view *out) {
    pg_scratch scratch = pg_scratch_for(out);
    pg_samples samples;
    pg_samples_of(&scratch, in, &samples);
    pg_address to = pg_scratch_output(&scratch, out);
    pg_prefilter(&scratch, &samples, spline, axes, 0, pg_real_dtype(out->dtype), to);
    return pg_scratch_release(&scratch);
}
