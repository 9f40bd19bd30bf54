/* Planning a sampled load: kernels/pg/sampling/sample.cuh. */
#include "engine/sampling/sampling.h"

#include <math.h>

enum {
    MOST_LANES = 4,
    MOST_LOADS = 48, /* of a result; one with more keeps a thread busy by itself */
    /* SciPy's prefilter has no rule for two of the modes, and extends the array by this instead. */
    PADDING = 12,
    MOST_AXES = PG_MAX_SAMPLED_RANK + 1,
};

typedef struct {
    uint8_t in, out, real, coordinate, index; /* dtypes */
    uint8_t order, rank, out_rank, channels, lanes, resident_blocks;
    uint8_t is_affine, is_packed, is_staged;
} sample_key;

/* A launch. The matrix has a row for each sampled axis, of a number for each result axis. */
typedef struct {
    sample_key key;
    pg_sample_task task;
    pg_sampled_axis axes[PG_MAX_SAMPLED_RANK];
    pg_result_axis result_axes[MOST_AXES];
    double matrix[PG_MAX_SAMPLED_RANK * MOST_AXES];
} sample_plan;

static void write_sample(FILE *out, const void *bytes) {
    const sample_key *key = bytes;
    fprintf(out,
            "#include \"pg/types.cuh\"\nusing namespace pg;\n"
            "typedef %s In;\ntypedef %s Stored;\ntypedef %s Out;\ntypedef %s Real;\n"
            "typedef %s Coordinate;\ntypedef %s Index;\n"
            "constexpr int ORDER = %d, RANK = %d, OUT_RANK = %d, CHANNELS = %d, LANES = %d;\n"
            "constexpr int RESIDENT_BLOCKS = %d;\n"
            "constexpr bool IS_AFFINE = %d, IS_PACKED = %d, IS_STAGED = %d;\n"
            "#include \"pg/sampling/sample.cuh\"\n",
            pg_dtypes[key->in].kernel_type, pg_memory_type(key->in),
            pg_dtypes[key->out].kernel_type, pg_dtypes[key->real].kernel_type,
            pg_dtypes[key->coordinate].kernel_type, pg_dtypes[key->index].kernel_type, key->order,
            key->rank, key->out_rank, key->channels, key->lanes, key->resident_blocks,
            key->is_affine, key->is_packed, key->is_staged);
}

pg_dtype pg_sampling_dtype(pg_dtype in, pg_dtype out) {
    bool fits = in == PG_FLOAT32 || pg_dtypes[in].size <= 2;
    return out == PG_FLOAT32 && fits ? PG_FLOAT32 : PG_FLOAT64;
}

/* Runs the prefilter, plans all that concerns the input, and sets the stride of each axis. */
static void plan_input(pg_scratch *scratch, sample_plan *plan, const pg_view *in,
                       const pg_spline *spline, uint32_t carried, const pg_view *out,
                       int64_t *strides) {
    pg_samples samples;
    pg_samples_of(scratch, in, &samples);
    pg_dtype real = pg_sampling_dtype(samples.dtype, pg_real_dtype(out->dtype));
    uint32_t sampled = ((1U << in->rank) - 1) & ~carried;
    int padding = 0;
    if (spline->needs_prefilter && pg_view_size(in)) {
        if (spline->mode == PG_MODE_NEAREST || spline->mode == PG_MODE_GRID_CONSTANT)
            padding = PADDING;
        pg_prefilter(scratch, &samples, spline, sampled, padding, real, 0);
    }
    int64_t size = 1, results = pg_view_size(out);
    for (int axis = samples.rank; axis--; size *= samples.shape[axis])
        strides[axis] = size;
    int rank = 0;
    for (int axis = 0; axis < in->rank; axis++)
        if (sampled >> axis & 1)
            plan->axes[rank++] = (pg_sampled_axis){samples.shape[axis], strides[axis], 0};
    plan->key = (sample_key){
        .in = (uint8_t)samples.dtype,
        .out = (uint8_t)pg_real_dtype(out->dtype),
        .real = (uint8_t)real,
        .coordinate = PG_FLOAT64,
        .index = (uint8_t)pg_index_dtype(size | results),
        .order = (uint8_t)spline->order,
        .rank = (uint8_t)rank,
        .channels = 1 + samples.is_complex,
    };
    plan->task = (pg_sample_task){
        .in = samples.address,
        .size = results,
        .fill = {spline->fill[0], spline->fill[samples.is_complex]},
        .mode = (int)spline->mode,
        .padding = padding,
    };
}

/* How many rows of the input a step along a row of the output crosses. */
static double steepness(const sample_plan *plan) {
    double sum = 0;
    for (int axis = 1; axis < plan->key.rank; axis++)
        sum += fabs(plan->matrix[axis * plan->key.out_rank - 1]);
    return sum;
}

/* Whether the taps of every tile fit in a box. That pays when there are many taps, as a warp's
 * loads from a rotated image fall in many lines of the cache. */
static bool should_stage(const sample_plan *plan) {
    const sample_key *key = &plan->key;
    const pg_result_axis *tiled = plan->result_axes + key->out_rank - 2;
    if (!key->is_affine || key->rank != 2 || key->order < 2 || key->channels > 1 ||
        !key->is_packed || key->lanes < MOST_LANES || tiled[0].carried_stride ||
        tiled[1].carried_stride || tiled[0].extent < PG_STAGED_TILE)
        return false;
    for (int axis = 0; axis < 2; axis++) {
        const double *row = plan->matrix + (ptrdiff_t)axis * key->out_rank;
        double reach = fabs(plan->axes[axis].offset);
        for (int j = 0; j < key->out_rank; j++)
            reach += fabs(row[j]) * ((double)plan->result_axes[j].extent + PG_STAGED_TILE +
                                     fabs(plan->result_axes[j].shift));
        double slope = fabs(row[key->out_rank - 2]) + fabs(row[key->out_rank - 1]);
        /* Written so that NaN fails. The corners of a box must not overflow. */
        if (!(reach < 1 << 30 && plan->axes[axis].extent >= PG_BOX_SIDE &&
              slope * (PG_STAGED_TILE - 1) + key->order + 3 <= PG_BOX_SIDE))
            return false;
    }
    return true;
}

static int launch_sample(pg_scratch *scratch, sample_plan *plan, const pg_view *out) {
    static const pg_kernel_family family = {"pygpu_sample", write_sample};
    sample_key *key = &plan->key;
    pg_sample_task *task = &plan->task;
    int64_t height = plan->result_axes[key->out_rank - 2].extent;
    int64_t width = plan->result_axes[key->out_rank - 1].extent, loads = key->channels;
    for (int axis = 0; axis < key->rank; axis++)
        loads *= key->order + 1;
    bool takes_lanes =
        task->size > PG_SMALL_SAMPLING && width >= PG_WARP_THREADS && loads <= MOST_LOADS;
    key->lanes = takes_lanes ? MOST_LANES : 1;
    key->is_packed = plan->axes[key->rank - 1].stride == key->channels;
    /* The edges would take more registers than the rest needs, and leave room for fewer blocks. */
    key->resident_blocks = takes_lanes && key->real == PG_FLOAT32 && key->rank <= 2 ? 5 : 4;
    key->is_staged = should_stage(plan);

    /* A warp that takes a compact patch reads few lines of the cache, whichever way it is turned.
     * The block is then fitted to an output that is flat or narrow. */
    int64_t across =
        key->is_staged || steepness(plan) > 0.6 ? PG_STAGED_TILE / MOST_LANES : PG_WARP_THREADS;
    while (across < PG_BLOCK_THREADS && PG_BLOCK_THREADS / across >= 2 * height)
        across *= 2;
    while (!key->is_staged && across > 1 && across * key->lanes >= 2 * width)
        across /= 2;
    int64_t down = PG_BLOCK_THREADS / across;
    task->tiles_across = (unsigned)pg_divide_up(width, across * key->lanes);
    task->tiles_down = (unsigned)pg_divide_up(height, down);
    int64_t blocks = task->size / (height * width) * task->tiles_across * task->tiles_down;
    if (blocks > INT32_MAX && !scratch->failed)
        scratch->failed =
            pg_fail(PG_VALUE_ERROR, "a result of shape %s has too many planes; make it in parts",
                    pg_format_shape(out->rank, out->shape).text) < 0;

    task->out = pg_scratch_output(scratch, out);
    scratch->work += (double)task->size * (double)loads;
    const pg_value values[] = {
        PG_VALUE(*task),
        {plan->axes, sizeof(pg_sampled_axis) * key->rank},
        {plan->result_axes, sizeof(pg_result_axis) * key->out_rank},
        {plan->matrix, sizeof(double) * key->rank * key->out_rank},
        PG_NO_MORE_VALUES,
    };
    pg_grid grid = {{(unsigned)blocks, 1, 1}, {(unsigned)across, (unsigned)down, 1}, 0};
    pg_scratch_launch_grid(scratch, pg_scratch_kernel(scratch, &family, key, sizeof *key), grid,
                           values);
    return pg_scratch_release(scratch);
}

int pg_sample_at(const pg_view *in, const pg_spline *spline, const pg_view *coordinates,
                 const pg_view *out) {
    pg_scratch scratch = pg_scratch_for(out);
    sample_plan plan;
    int64_t strides[MOST_AXES];
    PG_SCRATCH_EXPECT(&scratch, in, coordinates);
    pg_address points = pg_scratch_input(&scratch, coordinates);
    plan_input(&scratch, &plan, in, spline, 0, out, strides);
    plan.task.coordinates = points;
    plan.key.coordinate = (uint8_t)coordinates->dtype;
    /* Rows are kept, as neighbouring ones tend to read the same places, unless they are too short
     * to fill tiles. */
    int64_t width = out->shape[out->rank - 1];
    if (width < MOST_LANES * (int64_t)PG_WARP_THREADS)
        width = plan.task.size;
    plan.key.out_rank = 2;
    plan.result_axes[0] = (pg_result_axis){.extent = plan.task.size / width};
    plan.result_axes[1] = (pg_result_axis){.extent = width};
    for (int i = 0; i < 2 * in->rank; i++)
        plan.matrix[i] = 0;
    return launch_sample(&scratch, &plan, out);
}

int pg_sample_carrying(const pg_view *in, const pg_spline *spline, const pg_affine_map *map,
                       uint32_t carried, const pg_view *out) {
    pg_scratch scratch = pg_scratch_for(out);
    sample_plan plan;
    int64_t strides[MOST_AXES];
    plan_input(&scratch, &plan, in, spline, carried, out, strides);
    sample_key *key = &plan.key;
    key->is_affine = true;

    int count = out->rank, last = count - 1;
    if (carried >> last & 1 && out->shape[last] == in->shape[last] &&
        out->shape[last] * key->channels <= PG_MOST_CHANNELS) {
        key->channels *= (uint8_t)out->shape[last];
        plan.task.size = pg_shape_size(out->shape, last);
        count--;
    }
    /* The kernel has two axes at least, so a vector is one row. */
    int added = count == 1;
    key->out_rank = (uint8_t)(count + added);
    plan.result_axes[0] = (pg_result_axis){.extent = 1};
    for (int axis = 0; axis < count; axis++)
        plan.result_axes[axis + added] = (pg_result_axis){
            out->shape[axis], carried >> axis & 1 ? strides[axis] : 0, map->shift[axis]};
    double *entry = plan.matrix;
    for (int axis = 0, sampled = 0; axis < in->rank; axis++) {
        if (carried >> axis & 1)
            continue;
        plan.axes[sampled++].offset = map->offset[axis];
        for (int other = -added; other < count; other++)
            *entry++ = other < 0 ? 0 : map->matrix[axis][other];
    }
    return launch_sample(&scratch, &plan, out);
}
