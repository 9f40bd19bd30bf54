/* Which thread takes which elements of a loop, and so which variant runs. */
#include "engine/loops/loops.h"

#include <inttypes.h>
#include <stdlib.h>

#include "engine/tuning.h"
#include "pg/abi/common.h"
#include "pg/abi/workspace.h"

enum {
    /* A snippet with loops may need many registers, and small blocks then fit better. */
    HEAVY_BLOCK_THREADS = 128,
    /* The threads side by side in a tile, and at least in a reduction of columns. With a word each
     * they move one line of the cache. */
    THREADS_PER_CACHE_LINE = 8,
    /* The least that a thread reduces of a split line, since meeting other blocks takes as long. */
    STEPS_PER_SPLIT = 2 * PG_STEPS_PER_THREAD,
};

static bool is_narrow(const pg_view *view) {
    int64_t low, high;
    pg_view_bounds(view, &low, &high);
    return high - low <= INT32_MAX;
}

static bool is_packed(const pg_loop_snippet *snippet, const pg_loop_call *call, int k, int along) {
    const pg_view *view = call->arguments[k].view;
    const pg_loop_variant *variant = &call->variant;
    uint64_t bits = pg_view_address(view);
    for (int axis = 0; axis < variant->visited_rank + variant->result_rank; axis++)
        bits |= axis == along ? 0 : (uint64_t)pg_loop_stride(snippet, call, k, call->axes[axis]);
    return !(bits & (uint64_t)(variant->lanes * view->itemsize - 1));
}

static int access_to(const pg_loop_snippet *snippet, const pg_loop_call *call, int k) {
    const pg_loop_variant *variant = &call->variant;
    const pg_view *view = call->arguments[k].view;
    if (!view)
        return PG_BY_VALUE;
    if (snippet->parameters[k].is_raw)
        return PG_RAW | (pg_view_is_contiguous(view, 'C') ? PG_RAW_CONTIGUOUS : 0) |
               (is_narrow(view) ? PG_RAW_NARROW : 0);
    if (variant->lanes == 1 || (snippet->reduces && snippet->parameters[k].is_output))
        return PG_STRIDED;
    int along = variant->by_columns ? variant->visited_rank : 0;
    int64_t stride = pg_loop_stride(snippet, call, k, call->axes[along]);
    return !stride                                                          ? PG_REPEATED
           : stride == view->itemsize && is_packed(snippet, call, k, along) ? PG_PACKED
                                                                            : PG_STRIDED;
}

/* The axis along which some array is dense, although the first axis leaps through it. Or 0. */
static int transposed_axis(const pg_loop_snippet *snippet, const pg_loop_call *call) {
    for (int k = 0; k < snippet->count; k++) {
        if (llabs(pg_loop_stride(snippet, call, k, call->axes[0])) < PG_SECTOR_BYTES)
            continue;
        for (int axis = 1; axis < call->variant.visited_rank; axis++)
            if (llabs(pg_loop_stride(snippet, call, k, call->axes[axis])) ==
                call->arguments[k].view->itemsize)
                return axis;
    }
    return 0;
}

/* Cuts the first axis into strips, and goes down each along `second`. A block then covers a tile,
 * and uses whole sectors of the arrays in both orders. */
static bool cut_into_strips(pg_loop_call *call, int second, int lanes) {
    pg_loop_axis *axes = call->axes, first = axes[0], down = axes[second];
    int64_t width = (int64_t)THREADS_PER_CACHE_LINE * lanes;
    while (first.extent % width)
        width /= 2;
    if (width < lanes || width == 1)
        return false;
    for (int axis = call->variant.visited_rank++; axis > 2; axis--)
        axes[axis] = axes[axis > second + 1 ? axis - 1 : axis - 2];
    axes[0].extent = width;
    axes[1] = down;
    axes[2] = (pg_loop_axis){first.extent / width, width, first.source};
    return true;
}

static int plan_map(const pg_loop_snippet *snippet, pg_loop_call *call) {
    pg_loop_variant *variant = &call->variant;
    int lanes = 1;
    if (call->visited_count > PG_SMALL_KERNEL_ELEMENTS && !snippet->keeps_order) {
        int second = transposed_axis(snippet, call);
        lanes = pg_loop_has_aliases(snippet, call) ? 1 : snippet->lanes;
        if (second ? !cut_into_strips(call, second, lanes)
                   : variant->visited_rank > 1 && call->axes[0].extent % lanes)
            lanes = 1;
    }
    int threads = snippet->knows_threads ? call->block_threads
                  : snippet->is_plain    ? PG_BLOCK_THREADS
                                         : HEAVY_BLOCK_THREADS;
    if (snippet->knows_threads && call->visited_count < threads)
        threads = (int)call->visited_count;
    int64_t blocks = pg_divide_up(call->visited_count, (int64_t)threads * lanes);
    if (blocks > INT32_MAX)
        return pg_fail(PG_VALUE_ERROR,
                       "%s: %" PRId64 " elements are too many for one launch in blocks of %d",
                       snippet->name, call->visited_count, threads);
    variant->lanes = (uint8_t)lanes;
    call->grid = (pg_grid){{(unsigned)blocks, 1, 1}, {(unsigned)threads, 1, 1}, 0};
    return 0;
}

/* The least power of two that reaches `count`, or `most`. */
static int threads_for(int64_t count, int most) {
    int threads = 1;
    while (threads < count && threads < most)
        threads *= 2;
    return threads;
}

static int64_t lesser(int64_t a, int64_t b) { return a < b ? a : b; }

/* The threads of a block that share one line, of `steps` packs. There are `lines` such lines. */
static int threads_along_line(int64_t steps, int64_t lines, int lanes, bool by_columns) {
    int most = PG_BLOCK_THREADS, along = 1;
    if (by_columns)
        most /= threads_for(lines, lanes > 1 ? THREADS_PER_CACHE_LINE : PG_WARP_THREADS);
    else /* neighbours in a warp read neighbours in memory */
        along = threads_for(steps / (steps < PG_WARP_THREADS ? 2 : PG_STEPS_PER_THREAD),
                            PG_WARP_THREADS);
    while (along < most && along < steps &&
           lines * along < (steps > (int64_t)along * PG_STEPS_PER_THREAD ? 2 : 1) * PG_BUSY_THREADS)
        along *= 2;
    return along;
}

/* This fixes the order of merging, so it looks at shapes and strides, and never at addresses. */
static void plan_reduction(const pg_loop_snippet *snippet, pg_loop_call *call, int fastest) {
    pg_loop_variant *variant = &call->variant;
    bool by_columns = fastest >= 0 && !(call->reduced_axes >> fastest & 1);
    int64_t extent = call->axes[by_columns ? variant->visited_rank : 0].extent;
    bool may_have_tail = !by_columns && variant->visited_rank == 1 && extent > PG_WARP_THREADS;
    bool pays = call->visited_count * call->result_count > PG_SMALL_KERNEL_ELEMENTS;
    int lanes = pays && (may_have_tail || extent % snippet->lanes == 0) ? snippet->lanes : 1;

    int64_t steps = call->visited_count / (by_columns ? 1 : lanes);
    int64_t lines = call->result_count / (by_columns ? lanes : 1);
    int along = threads_along_line(steps, lines, lanes, by_columns);
    int across = PG_BLOCK_THREADS / along;
    int64_t blocks = pg_divide_up(lines, across);
    int64_t splits = lesser(steps / ((int64_t)along * STEPS_PER_SPLIT), PG_BUSY_BLOCKS / blocks);
    splits = lesser(splits, PG_PARTIAL_BYTES / PG_MAX_REDUCED_BYTES / call->result_count);
    if (splits < 2 || lines * along >= PG_BUSY_THREADS)
        splits = 1;
    variant->lanes = (uint8_t)lanes;
    variant->by_columns = by_columns;
    call->grid = (pg_grid){
        {(unsigned)blocks, (unsigned)splits, 1},
        {(unsigned)(by_columns ? across : along), (unsigned)(by_columns ? along : across), 1},
        0};
}

_Static_assert(PG_BUSY_BLOCKS * sizeof(uint32_t) <= PG_COUNTER_BYTES, "a counter for each block");

int pg_loop_plan(const pg_loop_snippet *snippet, pg_loop_call *call) {
    pg_loop_variant *variant = &call->variant;
    int fastest = pg_loop_arrange_axes(snippet, call);
    variant->by_columns = false;
    variant->is_checked = call->context->debug;
    if (snippet->reduces)
        plan_reduction(snippet, call, fastest);
    else if (plan_map(snippet, call) < 0)
        return -1;
    variant->shown_rank = snippet->keeps_order && !call->rank ? 0 : variant->visited_rank;
    variant->is_wide = call->visited_count > INT32_MAX || call->result_count > INT32_MAX;
    for (int k = 0; k < snippet->count; k++) {
        const pg_view *view = call->arguments[k].view;
        int access = access_to(snippet, call, k);
        variant->forms[k].access = (uint8_t)access;
        variant->forms[k].rank = access & PG_RAW ? (uint8_t)view->rank : 0;
        variant->is_wide |= pg_loop_walks(snippet, call, k) && !is_narrow(view);
    }
    return 0;
}
