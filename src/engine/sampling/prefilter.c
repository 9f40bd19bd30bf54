/* The spline prefilter, an axis or two at a time: kernels/pg/sampling/prefilter.cuh. */
#include "engine/sampling/sampling.h"

#include <float.h>
#include <math.h>

enum {
    RUN_BYTES = 128,    /* of the results that a thread keeps in registers */
    SHORT_RUN = 8,      /* those results, in a small array */
    SHORTEST_SIDE = 16, /* of a plane that is worth cutting into tiles */
};

/* Any axis; the last, of many rows; and the last two. Channels may follow a last axis. */
typedef enum { LINES, ROWS, PLANES } pass_kind;

typedef struct {
    uint8_t in, real, index; /* dtypes */
    uint8_t order;
    uint8_t halo, run, run_across; /* which follow from those */
    uint8_t pass;
} prefilter_key;

static void write_prefilter(FILE *out, const void *bytes) {
    const prefilter_key *key = bytes;
    fprintf(out,
            "#include \"pg/types.cuh\"\nusing namespace pg;\n"
            "typedef %s In;\ntypedef %s Stored;\ntypedef %s Real;\ntypedef %s Index;\n"
            "constexpr int ORDER = %d, HALO = %d, RUN = %d, RUN_ACROSS = %d;\n"
            "constexpr bool FILTERS_COLUMNS = %d;\n"
            "#include \"pg/sampling/prefilter_%s.cuh\"\n",
            pg_dtypes[key->in].kernel_type, pg_memory_type(key->in),
            pg_dtypes[key->real].kernel_type, pg_dtypes[key->index].kernel_type, key->order,
            key->halo, key->run, key->run_across, key->pass == PLANES,
            key->pass == LINES ? "lines" : "planes");
}

static prefilter_key key_for(int order, pg_dtype real, int64_t size) {
    static const double poles[][2] = PG_SPLINE_POLES;
    /* Beyond the halo, a sample weighs less than the rounding of a result. */
    double rounding = (real == PG_FLOAT32 ? FLT_EPSILON : DBL_EPSILON) / 2;
    int halo = (int)ceil(log(rounding) / log(-poles[order - 2][0]));
    int run = size <= PG_SMALL_SAMPLING ? SHORT_RUN : RUN_BYTES / pg_dtypes[real].size;
    return (prefilter_key){
        .real = (uint8_t)real,
        .index = (uint8_t)pg_index_dtype(size),
        .order = (uint8_t)order,
        .halo = (uint8_t)halo,
        .run = (uint8_t)run,
        .run_across = (uint8_t)((PG_BLOCK_THREADS - 2 * halo) / (PG_BLOCK_THREADS / run)),
    };
}

static void launch_pass(pg_scratch *scratch, const prefilter_key *key,
                        const pg_prefilter_task *task) {
    static const pg_kernel_family family = {"pygpu_prefilter", write_prefilter};
    int64_t margins = 2 * (int64_t)task->padding;
    int64_t runs = task->outer *
                   pg_divide_up(task->length + (key->pass == ROWS ? 0 : margins), key->run) *
                   task->inner;
    int tile_width = key->run_across * (PG_BLOCK_THREADS / key->run);
    int64_t blocks = key->pass != LINES ? runs * pg_divide_up(task->width + margins, tile_width)
                                        : pg_divide_up(runs, PG_BLOCK_THREADS);
    pg_scratch_launch(scratch, pg_scratch_kernel(scratch, &family, key, sizeof *key), blocks,
                      PG_BLOCK_THREADS, PG_VALUES(*task));
}

static pass_kind pass_for_last(const pg_samples *samples, uint32_t axes, int last) {
    const int64_t *shape = samples->shape;
    if (shape[last] < SHORTEST_SIDE ||
        pg_shape_size(shape + last + 1, samples->rank - last - 1) > PG_MOST_CHANNELS)
        return LINES;
    if (last > 0 && axes >> (last - 1) & 1)
        return PLANES;
    return pg_shape_size(shape, last) < SHORTEST_SIDE ? LINES : ROWS;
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
    int last = 31 - __builtin_clz(axes);
    pass_kind final_pass = pass_for_last(samples, axes, last);
    if (final_pass == PLANES)
        axes -= 1U << (last - 1);
    int passes = __builtin_popcount(axes);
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
    for (int axis = 0; axis < samples->rank; axis++) {
        if (!(axes >> axis & 1))
            continue;
        key.in = (uint8_t)samples->dtype;
        key.pass = (uint8_t)(axis == last ? final_pass : LINES);
        int first = axis - (axis > 0 && key.pass == PLANES);
        task.in = samples->address;
        task.out = buffers[--passes % 2];
        task.outer = key.pass == ROWS ? 1 : pg_shape_size(shape, first);
        task.length = key.pass == ROWS ? pg_shape_size(shape, axis) : shape[first];
        task.width = shape[axis];
        task.inner = pg_shape_size(shape + axis + 1, samples->rank - axis - 1);
        launch_pass(scratch, &key, &task);
        for (int padded = first; padded <= axis; padded++)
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
    for (int axis = 0; axis <= PG_MAX_SAMPLED_RANK; axis++)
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
