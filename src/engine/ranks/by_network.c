/* Rank filters of small windows: kernels/pg/ranks/network.cuh. */
#include <string.h>

#include "engine/ranks/ranks.h"
#include "engine/tape/program.h"
#include "engine/tuning.h"

typedef struct {
    pg_network network;
    uint8_t dtype, is_wide, has_fill;
    /* Or -1. Along it a thread takes two tiles, in the two halves of each register. */
    int8_t paired_axis;
} network_key;

static void write_axes(FILE *out, const char *name, const uint16_t *values, int count) {
    fprintf(out, "#define %s", name);
    for (int axis = 0; axis < count; axis++)
        fprintf(out, "%s %d", axis ? "," : "", values[axis]);
    fputc('\n', out);
}

static void write_kernel(FILE *out, const void *bytes) {
    const network_key *key = bytes;
    const pg_network *network = &key->network;
    write_axes(out, "WINDOW_SHAPE", network->shape, network->axis_count);
    write_axes(out, "TILE_SHAPE", network->tile, network->axis_count);
    fprintf(out,
            "#include \"pg/types.cuh\"\ntypedef pg::%s Element;\ntypedef pg::%s Index;\n"
            "constexpr int AXES = %d, PAIRED_AXIS = %d, HAS_FILL = %d;\n"
            "#include \"pg/ranks/network.cuh\"\n"
            "PG_DEVICE void pg::run_network(const Region &at, Value *results) {\n",
            pg_memory_type(key->dtype), key->is_wide ? "i64" : "i32", network->axis_count,
            key->paired_axis, key->has_fill);
    pg_write_network(out, network);
    fputs("}\n", out);
}

/* A network's values must mostly fit in registers, and a long one takes seconds to compile. */
static bool is_worth_a_network(const pg_view *in, const pg_rank_window *window) {
    enum { FEW_ELEMENTS = 1 << 10, MANY_ELEMENTS = 1 << 20, SHORT_NETWORK = 128 };
    int64_t registers = window->count * (in->itemsize == 8 ? 2 : 1);
    return registers <= PG_NETWORK_ELEMENTS &&
           pg_shape_size(window->shape, in->rank) <= PG_NETWORK_BOX &&
           pg_view_size(in) >= (window->count <= SHORT_NETWORK ? FEW_ELEMENTS : MANY_ELEMENTS);
}

/* Merges neighbouring axes along which the window is one element. Fails if too many remain, or if
 * the window reaches further out than one reflection or one wrap brings back. */
static bool set_axes(pg_network *network, pg_network_call *call, const pg_view *in,
                     const pg_rank_window *window) {
    int count = 0;
    for (int axis = 0; axis < in->rank; axis++) {
        int64_t size = window->shape[axis], before = window->before[axis], extent = in->shape[axis];
        if (before >= extent || size - 1 - before >= extent)
            return false;
        if (extent == 1)
            continue;
        if (size == 1 && count && network->shape[count - 1] == 1) {
            call->axes[count - 1].extent *= extent;
            continue;
        }
        if (count == PG_NETWORK_AXES)
            return false;
        network->shape[count] = (uint16_t)size;
        network->tile[count] = 1;
        call->before[count] = (int)before;
        call->axes[count++].extent = extent;
    }
    network->axis_count = (uint16_t)count;
    return true;
}

/* A larger tile shares more work, as long as there are registers for it and threads to spare. */
static int results_of_a_tile(const pg_view *in, const pg_rank_window *window) {
    enum { FEW_ELEMENTS = 64 };
    if (pg_view_size(in) <= PG_SMALL_KERNEL_ELEMENTS)
        return 4;
    return in->itemsize <= 4 && window->count <= FEW_ELEMENTS ? 16 : 8;
}

/* Doubles the tile along the axis where its windows overlap most. */
static void choose_tile(pg_network *network, const pg_network_call *call, int results) {
    for (; results > 1; results /= 2) {
        int best = -1;
        for (int axis = 0; axis < network->axis_count; axis++) {
            int size = network->shape[axis], tile = network->tile[axis];
            if (size > tile && 2 * tile <= call->axes[axis].extent &&
                (best < 0 || size * network->tile[best] > network->shape[best] * tile))
                best = axis;
        }
        if (best >= 0)
            network->tile[best] *= 2;
    }
}

/* From sm_90, one instruction takes the minima of two pairs of 16-bit integers. */
static int choose_paired_axis(const pg_network *network, const pg_network_call *call,
                              const pg_view *in) {
    const pg_device *device = in->storage->context->device;
    if (in->itemsize > 2 || (device->is_cuda && device->architecture < 90))
        return -1;
    for (int axis = 0; axis < network->axis_count; axis++)
        if (network->shape[axis] > 1 && 2 * network->tile[axis] <= call->axes[axis].extent)
            return axis;
    return -1;
}

static void deal_tiles(pg_network_call *call, const network_key *key) {
    call->threads = 1;
    int64_t stride = 1;
    for (int axis = key->network.axis_count; axis--;) {
        pg_rank_axis *each = &call->axes[axis];
        int taken = key->network.tile[axis] * (axis == key->paired_axis ? 2 : 1);
        pg_divisor threads = pg_divisor_of(pg_divide_up(each->extent, taken), key->is_wide);
        *each = (pg_rank_axis){each->extent, stride, threads.counts[0], threads.counts[1],
                               threads.counts[2]};
        call->threads *= each->value;
        stride *= each->extent;
    }
}

int pg_rank_by_network(const pg_view *in, const pg_rank_window *window, const uint8_t *footprint,
                       const pg_view *out) {
    static const pg_kernel_family family = {"pygpu_rank_network", write_kernel};
    network_key key = {
        .network = {.count = (uint16_t)window->count, .rank = (uint16_t)window->rank},
        .dtype = (uint8_t)in->dtype,
        .is_wide = pg_needs_wide_index(pg_view_size(in)),
        .has_fill = window->rule == PG_CONSTANT};
    pg_network *network = &key.network;
    pg_network_call call = {.fill = window->fill.words[0], .rule = (int)window->rule};
    if (!is_worth_a_network(in, window) || !set_axes(network, &call, in, window))
        return 0;
    size_t bytes = (size_t)pg_divide_up(pg_shape_size(window->shape, in->rank), 8);
    if (footprint)
        memcpy(network->footprint, footprint, bytes);
    else
        memset(network->footprint, 0xff, bytes);
    choose_tile(network, &call, results_of_a_tile(in, window));
    key.paired_axis = (int8_t)choose_paired_axis(network, &call, in);
    deal_tiles(&call, &key);

    pg_scratch scratch = pg_scratch_for(out);
    call.from = pg_scratch_input(&scratch, in);
    call.to = pg_scratch_output(&scratch, out);
    int last = network->axis_count - 1, row = network->tile[last];
    call.stores_packed = !(call.axes[last].extent & (row - 1)) && call.to % PG_WORD_BYTES == 0;
    scratch.work += (double)pg_view_size(in) * (double)window->count;
    pg_scratch_launch(&scratch, pg_scratch_kernel(&scratch, &family, &key, sizeof key),
                      pg_divide_up(call.threads, PG_NETWORK_THREADS), PG_NETWORK_THREADS,
                      PG_VALUES(call));
    return pg_scratch_release(&scratch) < 0 ? -1 : 1;
}
