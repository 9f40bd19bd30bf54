/* Launch geometry: which thread of a tape's kernel takes which elements.
 *
 * Terms
 * - An *operand* is a view that the kernel reads or writes. All have the tape's shape.
 * - A *group* is the axes that one coordinate of a thread runs over: x has the first, y the second.
 * - A thread's *lanes* are the few elements that it takes at once. Four *adjacent* lanes of 1000
 *   elements are 0 1 2 3 for the first thread, and make a *pack* that one instruction can move.
 *   Four *distant* ones are 0 250 500 750, so that neighbouring threads touch neighbouring
 * elements.
 * - A *stride set* is one stride for each axis. Operands with equal strides share a set, so that a
 *   thread works out their offsets once.
 * - A *line* is the elements that give one result of a reduction. Lines are *rows* if the axis that
 *   is fastest in memory is reduced, as in a.sum(axis=1) in C order, and *columns* if it is kept.
 * - A *step* is one turn of a thread's loop along its line.
 * - A line that several blocks share is *split*; the last of them to finish merges their results.
 *
 * Algorithm
 * 1. Order the axes by their strides, in the first store or in a reduction's input, and deal them
 *    into the groups. A tape without reductions has only x, unless it transposes or is a stencil
 *    with bounds. With reductions, one group runs along the lines and the other over them, and x
 *    gets the fastest axis.
 * 2. Merge neighbouring axes that every operand walks as one. Dense arrays end with a single axis.
 * 3. Choose the lanes, the block and the grid.
 * 4. For each operand, choose how its lanes are moved, and find its stride set.
 * 5. stages.c unrolls a reduction's steps, and edges.c places any bounds.
 *
 * For a reduction, the order in 1 and all of 3 are settled when it is recorded, by
 * pg_plan_reduction. They fix the order of summation, so changing a number that they use changes
 * the last bits of sums. The other choices change only speed. kernels/pg/fused/cursor.cuh is the
 * kernel's side of all this. */
#include <stdlib.h>
#include <string.h>

#include "engine/tape/program.h"
#include "engine/tuning.h"

/* Tapes without reductions. */
enum {
    /* Each lane repeats the code and holds its own registers, so the lanes are halved until their
     * operations' costs, and the bytes of their operands, are within these. */
    MAX_LANE_COST = 512,
    MAX_LANE_BYTES = 256,
    /* A block of the random generator gives up to four values, which adjacent lanes can share. */
    DRAW_LANES = 4,
    /* Adjacent lanes that cannot be packed make a warp's loads fall far apart. With more such loads
     * than this, or any such store, the lanes are distant instead. */
    MAX_SCATTERED_LOADS = 2,
    /* Lanes that are distant, or that read down a column, take a sector for a thread if they can,
     * within these bounds. */
    MAX_UNPACKED_LANES = 8, /* each has a load instruction of its own */
    MIN_DISTANT_LANES = 4,  /* so that a thread still has several loads in flight */
    /* A transposing warp writes along a row of the result, and shorter rows would leave most of its
     * threads idle. */
    MIN_TRANSPOSED_ROW = 8,
    /* A stencil is cut across its rows if a warp still reads along one, and there are enough rows
     * that few lanes or threads fall past the last. */
    MIN_STENCIL_ROW = PG_WARP_THREADS,
    MIN_STENCIL_ROWS = 32,
};

/* Reductions. */
enum {
    /* A pack of four floats is one word. Complex doubles get half as many, as each lane may hold a
     * partial result of its own in registers. */
    REDUCING_LANES = 4,
    MAX_BYTES_FOR_ALL_LANES = 8,
    MAX_UNPACKED_ELEMENTS = 1024,

    /* A row keeps the usual block for up to so many steps. More such blocks than wider ones fit a
     * multiprocessor, so that some load while others merge. */
    MAX_STEPS_OF_USUAL_BLOCK = 2 * PG_STEPS_PER_THREAD,
    /* A longer row is split, although its kernel can then have only one stage. */
    MAX_UNSPLIT_ROW = 1 << 14,
    /* With so few rows most multiprocessors would idle, so shorter ones are split too. */
    FEW_ROWS = 32,
    MAX_UNSPLIT_ROW_IF_FEW = 1 << 12,
    /* From here on a block for each row keeps the GPU busy, and no row is split. */
    MANY_ROWS = PG_BUSY_BLOCKS / 4,

    /* A warp over columns spans at least this many packs, which for floats is a whole sector. */
    MIN_PACKS_ACROSS = 2,
    /* With fewer threads than this in all, wide blocks would be too few to reach every
     * multiprocessor, so they are made this narrow, and higher. */
    FEW_THREADS = PG_BUSY_THREADS / 16,
    NARROW_BLOCK_WIDTH = 4,
    /* Splitting adds a trip through the workspace, so it is for columns that take a thread more
     * steps than this, and it leaves each thread a few. */
    MAX_UNSPLIT_STEPS = 32,
    MIN_STEPS_IF_SPLIT = 8,
    /* The last block alone goes through the splits' results, so it too should have few steps. */
    MAX_MERGING_STEPS = 64,
};

static int64_t smaller(int64_t a, int64_t b) { return a < b ? a : b; }
static int64_t larger(int64_t a, int64_t b) { return a > b ? a : b; }

/* The first power of two that reaches n, or that reaches `most` if that is less. */
static int64_t power_of_two_from(int64_t n, int64_t most) {
    int64_t power = 1;
    while (power < n && power < most)
        power *= 2;
    return power;
}

/* A stride of 0, less one, wraps around to the largest. */
void pg_sort_axes(const pg_view *view, uint8_t *order) {
    for (int axis = 0; axis < view->rank; axis++) {
        uint64_t stride = (uint64_t)llabs(view->strides[axis]) - 1;
        int at = axis;
        for (; at && (uint64_t)llabs(view->strides[order[at - 1]]) - 1 < stride; at--)
            order[at] = order[at - 1];
        order[at] = (uint8_t)axis;
    }
}

static void count_lines(uint32_t axes, const int64_t *shape, int rank, int64_t *lines,
                        int64_t *length) {
    *lines = *length = 1;
    for (int axis = 0; axis < rank; axis++)
        *(axes >> axis & 1 ? length : lines) *= shape[axis];
}

/* A block's x runs along a row, in packs of its elements, and its y over the rows. */
static void plan_rows(pg_reduction_plan *plan, int64_t rows, int64_t length) {
    int64_t packs = pg_divide_up(length, plan->lanes);
    /* The usual steps for each thread, or fewer where that would leave the device idle. */
    int64_t width = power_of_two_from(packs / PG_STEPS_PER_THREAD, PG_MEDIUM_BLOCK_THREADS);
    if (width > PG_BLOCK_THREADS && packs <= PG_BLOCK_THREADS * MAX_STEPS_OF_USUAL_BLOCK)
        width = PG_BLOCK_THREADS;
    while (length > PG_SHORT_LINE && width < smaller(packs, PG_MAX_BLOCK_THREADS) &&
           width * rows < PG_BUSY_THREADS)
        width *= 2;
    if (length > (rows < FEW_ROWS ? MAX_UNSPLIT_ROW_IF_FEW : MAX_UNSPLIT_ROW) && rows < MANY_ROWS) {
        width = PG_BLOCK_THREADS;
        plan->splits = (uint32_t)smaller(PG_BUSY_BLOCKS / rows, packs / width);
    }
    /* Short rows share a block, which is at least a warp even if that is more than they need. */
    int64_t height = power_of_two_from(rows, PG_BLOCK_THREADS / width);
    plan->block[0] = (uint32_t)width;
    plan->block[1] = (uint32_t)larger(height, PG_WARP_THREADS / width);
}

/* The columns that lie side by side in memory, such as the 3 of an (n, m, 3) summed over m. */
static int64_t adjacent_columns(const pg_reduction_plan *plan, const pg_view *input) {
    int64_t count = 1;
    for (int i = input->rank - 1; !(plan->axes >> plan->order[i] & 1); i--)
        count *= input->shape[plan->order[i]];
    return count;
}

/* A block's x runs over packs of neighbouring columns, and its y down them. It always has
 * PG_BLOCK_THREADS, so its width decides its height. */
static int64_t width_over_columns(int64_t packs, int64_t adjacent_packs, int64_t length) {
    if (length <= PG_SHORT_LINE)
        return PG_BLOCK_THREADS;
    /* A warp goes across about as far as memory is contiguous, and from there down the columns. */
    int64_t across = power_of_two_from(larger(MIN_PACKS_ACROSS, adjacent_packs), PG_WARP_THREADS);
    /* If the columns alone keep the device busy, no more than that one warp goes down them. */
    int64_t most_down = packs >= PG_BUSY_THREADS ? PG_WARP_THREADS / across : PG_BLOCK_THREADS;
    int64_t down = power_of_two_from(length / PG_STEPS_PER_THREAD, most_down);
    int64_t width = power_of_two_from(packs, larger(across, PG_BLOCK_THREADS / down));
    if (packs * down < FEW_THREADS)
        return smaller(width, larger(NARROW_BLOCK_WIDTH, PG_BLOCK_THREADS / down));
    return width;
}

static void plan_columns(pg_reduction_plan *plan, int64_t columns, int64_t length,
                         int64_t adjacent) {
    int64_t packs = pg_divide_up(columns, plan->lanes);
    int64_t width = width_over_columns(packs, pg_divide_up(adjacent, plan->lanes), length);
    int64_t height = PG_BLOCK_THREADS / width, steps = length / height;
    plan->block[0] = (uint32_t)width;
    plan->block[1] = (uint32_t)height;
    /* A block is wider than a warp only if the columns are short or very many. */
    if (steps > MAX_UNSPLIT_STEPS && width <= PG_WARP_THREADS) {
        int64_t blocks_across = pg_divide_up(packs, width);
        PG_ASSUME(blocks_across > 0);
        int64_t most = smaller(steps / MIN_STEPS_IF_SPLIT, MAX_MERGING_STEPS * height);
        plan->splits = (uint32_t)larger(1, smaller(PG_BUSY_BLOCKS / blocks_across, most));
    }
}

void pg_plan_reduction(pg_reduction_plan *plan, const pg_view *input, uint32_t axes,
                       pg_dtype dtype) {
    *plan = (pg_reduction_plan){.axes = axes, .splits = 1};
    pg_sort_axes(input, plan->order);
    plan->along_y = !(axes >> plan->order[input->rank - 1] & 1);
    plan->lanes =
        pg_dtypes[dtype].size > MAX_BYTES_FOR_ALL_LANES ? REDUCING_LANES / 2 : REDUCING_LANES;
    int64_t lines, length;
    count_lines(axes, input->shape, input->rank, &lines, &length);
    /* A small kernel lasts as long as one thread does, so a row gets a thread for each element. */
    if (!plan->along_y && length > PG_SHORT_LINE && length <= PG_BLOCK_THREADS &&
        lines * length <= PG_SMALL_KERNEL_ELEMENTS)
        plan->lanes = 1;
    if (plan->along_y)
        plan_columns(plan, lines, length, adjacent_columns(plan, input));
    else
        plan_rows(plan, lines, length);
}

_Static_assert(PG_BUSY_BLOCKS * sizeof(uint32_t) <= PG_COUNTER_BYTES,
               "the blocks that share a line have a counter in the workspace");

size_t pg_partial_bytes(const pg_reduction_plan *plan, const int64_t *shape, int rank,
                        pg_reducer reducer, pg_dtype dtype) {
    if (plan->splits == 1)
        return 0;
    int64_t lines, length;
    count_lines(plan->axes, shape, rank, &lines, &length);
    int64_t lines_per_block = plan->along_y ? plan->block[0] * plan->lanes : plan->block[1];
    int64_t partials = pg_divide_up(lines, lines_per_block) * lines_per_block * plan->splits;
    return (size_t)(partials * pg_reducer_bytes(reducer, dtype));
}

static int64_t stride_of(const pg_operand *operand, int axis) {
    return axis >= 0 && !pg_is_indirect(operand->role) ? operand->view.strides[axis] : 0;
}

/* The distance between neighbours along an axis, away from the edges of any bounds. */
static int64_t pace_of(const pg_operand *operand, int axis) {
    int64_t pace = stride_of(operand, axis);
    for (int i = 0; i < pg_bound_count(operand); i++)
        pace += operand->bounds.each[i].steps[axis] * operand->bounds.each[i].stride;
    return llabs(pace);
}

static bool can_merge(const pg_program *program, int outer, int inner, int64_t inner_extent) {
    for (int i = 0; i < program->key.operand_count; i++) {
        const pg_operand *operand = program->operands[i];
        if (stride_of(operand, outer) != stride_of(operand, inner) * inner_extent)
            return false;
        for (int k = 0; k < pg_bound_count(operand); k++) {
            const int64_t *steps = operand->bounds.each[k].steps;
            if (steps[outer] != steps[inner] * inner_extent)
                return false;
        }
    }
    return true;
}

/* Forms the groups from the tape's axes in `order`; those in `y_axes` make the second. */
static void merge_axes(pg_program *program, const pg_tape *tape, const uint8_t *order,
                       uint32_t y_axes, int groups) {
    int count = 0;
    program->elements[1] = 1;
    program->key.rank[1] = 0;
    for (int group = 0; group < groups; group++) {
        int first = count;
        for (int i = 0; i < tape->rank; i++) {
            int axis = order[i], last = count - 1;
            if ((int)(y_axes >> axis & 1) != group)
                continue;
            if (last < first || !can_merge(program, program->axes[last], axis, tape->shape[axis]))
                program->extents[last = count++] = 1;
            program->extents[last] *= tape->shape[axis];
            program->axes[last] = axis;
        }
        if (count == first) {
            program->extents[first] = 1;
            program->axes[count++] = -1;
        }
        program->key.rank[group] = (uint8_t)(count - first);
        program->elements[group] = pg_shape_size(program->extents + first, count - first);
    }
}

/* The bits that are set in any of its bounds' strides. */
static int64_t bound_stride_bits(const pg_operand *operand) {
    int64_t bits = 0;
    for (int i = 0; i < pg_bound_count(operand); i++)
        bits |= operand->bounds.each[i].stride;
    return bits;
}

bool pg_can_pack(const pg_program *program, const pg_operand *operand) {
    const pg_key *key = &program->key;
    const pg_view *view = &operand->view;
    /* An index has no memory, and its alignment is that of its first value. If that were in the
     * key, arange(4, n) and arange(5, n) would be two kernels; only draws gain enough to be worth
     * it. */
    if ((!view->storage && !program->draws) || key->lanes == 1 ||
        (pg_bound_count(operand) && pg_has_bound_along_lanes(program, operand)))
        return false;
    int64_t unit = view->storage ? view->itemsize : 1;
    /* The axes from `dense_from` to `inner` hold `run` elements side by side. */
    int first = key->lanes_on_y ? key->rank[0] : 0, inner = pg_lane_axis(key);
    int dense_from = inner + 1;
    int64_t run = 1;
    while (dense_from > first && stride_of(operand, program->axes[dense_from - 1]) == run * unit)
        run *= program->extents[--dense_from];
    /* No pack may straddle two runs, as the second pack of four would in a[:, :6]. */
    if (dense_from > inner || (dense_from > first && run % key->lanes))
        return false;
    /* Every run starts aligned if the first does, and all the other strides are. */
    int64_t bits = view->storage ? (int64_t)pg_view_address(view) : view->offset;
    bits |= bound_stride_bits(operand);
    for (int i = 0; i < pg_key_rank(key); i++)
        bits |= i < dense_from || i > inner ? stride_of(operand, program->axes[i]) : 0;
    return (bits & (smaller(PG_WORD_BYTES, key->lanes * unit) - 1)) == 0;
}

static void use_adjacent_lanes(pg_program *program) {
    pg_key *key = &program->key;
    int group = key->lanes_on_y;
    key->adjacent = true;
    key->affine = key->rank[group] == 1 || program->extents[pg_lane_axis(key)] % key->lanes == 0;
    program->lane_step = 1;
    program->threads[group] = pg_divide_up(program->elements[group], key->lanes);
    program->threads[!group] = program->elements[!group];
}

/* The next best thing when operands cannot be packed: the outermost axis is cut into as many parts
 * as there are lanes, and a thread takes the same place in each. */
static void use_distant_lanes(pg_program *program) {
    program->key.adjacent = false;
    program->key.affine = true;
    program->lane_step = pg_divide_up(program->extents[0], program->key.lanes);
    program->threads[0] = program->lane_step * (program->elements[0] / program->extents[0]);
}

bool pg_streams_along_lanes(const pg_program *program, const pg_operand *operand) {
    return operand->role >= PG_ROLE_GATHER ||
           pace_of(operand, program->axes[pg_lane_axis(&program->key)]) != 0;
}

static bool packing_pays(const pg_program *program) {
    int scattered_loads = 0;
    for (int i = 0; i < program->key.operand_count; i++) {
        const pg_operand *operand = program->operands[i];
        if (!pg_is_traffic(&program->key, i) || pg_can_pack(program, operand))
            continue;
        if (operand->role >= PG_ROLE_STORE)
            return false;
        scattered_loads += pg_streams_along_lanes(program, operand);
    }
    return scattered_loads <= MAX_SCATTERED_LOADS;
}

static uint8_t affordable_lanes(const pg_program *program, int64_t wanted) {
    int bytes = 0;
    for (int i = 0; i < program->key.operand_count; i++)
        if (pg_is_traffic(&program->key, i) || program->operands[i]->role == PG_ROLE_INDEX)
            bytes += program->operands[i]->view.itemsize;
    while (wanted > 1 &&
           (wanted * program->cost > MAX_LANE_COST || wanted * bytes > MAX_LANE_BYTES))
        wanted /= 2;
    return (uint8_t)wanted;
}

static int64_t lanes_for_sector(int itemsize) {
    return smaller(MAX_UNPACKED_LANES, PG_SECTOR_BYTES / itemsize);
}

/* The axis along which some load is contiguous, if that is not `inner`, the stores' fastest; else
 * -1. For out = a.T + b, all in C order, it is axis 0. */
static int transposed_axis(const pg_program *program, const pg_tape *tape, int inner) {
    for (int i = 0; i < program->key.operand_count && tape->shape[inner] >= MIN_TRANSPOSED_ROW;
         i++) {
        const pg_operand *load = program->operands[i];
        if (pg_always_loads(&program->key, i) && pace_of(load, inner) > load->view.itemsize)
            for (int axis = 0; axis < tape->rank; axis++)
                if (pace_of(load, axis) == load->view.itemsize)
                    return axis;
    }
    return -1;
}

static bool loads_an_array_twice(const pg_program *program) {
    for (int i = 0; i < program->key.operand_count; i++)
        for (int k = 0; k < i && pg_always_loads(&program->key, i); k++)
            if (pg_always_loads(&program->key, k) &&
                program->operands[k]->view.storage == program->operands[i]->view.storage)
                return true;
    return false;
}

/* For a stencil with bounds, the axis from one row to the next; else -1. */
static int stencil_axis(const pg_program *program, const pg_tape *tape) {
    int inner = program->key.rank[0] - 1;
    if (!program->key.bound_count || !inner || program->extents[inner] < MIN_STENCIL_ROW)
        return -1;
    int axis = program->axes[inner - 1];
    return tape->shape[axis] >= MIN_STENCIL_ROWS && loads_an_array_twice(program) ? axis : -1;
}

static void use_lanes_along_y(pg_program *program, int64_t wanted) {
    program->key.lanes_on_y = true;
    program->key.lanes = affordable_lanes(program, wanted);
    use_adjacent_lanes(program);
}

/* Returns the height of a block. `widest` is the size of the largest element in memory.
 *
 * A stencil reads each row for its neighbours too, and the cache that all multiprocessors share is
 * too slow for that. So its threads or its blocks take several rows, and find most at hand. */
static int64_t choose_lanes(pg_program *program, const pg_tape *tape, const uint8_t *order,
                            int widest) {
    pg_key *key = &program->key;
    key->lanes =
        affordable_lanes(program, larger(PG_WORD_BYTES / widest, program->draws ? DRAW_LANES : 1));
    use_adjacent_lanes(program);
    bool packs = key->lanes == 1 || packing_pays(program) ||
                 (key->bound_count && pg_packs_on_plain_path(program));
    int down = stencil_axis(program, tape);
    int64_t unpacked_lanes = larger(MIN_DISTANT_LANES, lanes_for_sector(widest));
    if (down < 0 && !packs) {
        key->lanes = affordable_lanes(program, unpacked_lanes);
        use_distant_lanes(program);
    }
    if (down < 0 || (packs && !key->affine))
        return 1;
    merge_axes(program, tape, order, 1u << down, 2);
    if (packs) {
        use_adjacent_lanes(program);
        return PG_BLOCK_THREADS / PG_WARP_THREADS;
    }
    /* A thread takes one column of a few rows. No load then needs aligning, and the threads of a
     * warp meet a lane's edge together or not at all. */
    use_lanes_along_y(program, unpacked_lanes);
    return 1;
}

static void choose_for_map(pg_program *program, const pg_tape *tape) {
    pg_key *key = &program->key;
    const pg_key_operand *operands = pg_key_operands(key);
    uint8_t order[PG_MAX_RANK];
    for (int axis = 0; axis < tape->rank; axis++)
        order[axis] = (uint8_t)axis;
    int widest = 1;
    for (int i = key->operand_count - 1; i >= 0; i--) { /* backwards, so the first store decides */
        if (operands[i].role == PG_ROLE_STORE)
            pg_sort_axes(&program->operands[i]->view, order);
        if (operands[i].role != PG_ROLE_INDEX)
            widest = (int)larger(widest, program->operands[i]->view.itemsize);
    }
    bool large = pg_shape_size(tape->shape, tape->rank) > PG_SMALL_KERNEL_ELEMENTS;
    int across = large ? transposed_axis(program, tape, order[tape->rank - 1]) : -1;
    merge_axes(program, tape, order, across < 0 ? 0 : 1u << across, across < 0 ? 1 : 2);

    int64_t height = 1;
    if (across >= 0) {
        /* Each thread reads whole sectors down the columns while its warp writes along a row. */
        use_lanes_along_y(program,
                          power_of_two_from(tape->shape[across], lanes_for_sector(widest)));
        height = power_of_two_from(program->threads[1], PG_BLOCK_THREADS / PG_WARP_THREADS);
    } else if (large) {
        height = choose_lanes(program, tape, order, widest);
    } else {
        key->lanes = 1;
        use_adjacent_lanes(program);
    }
    int64_t width = PG_BLOCK_THREADS / height;
    program->blocks_x = pg_divide_up(program->threads[0], width);
    /* All along the grid's x, since its y ends at 65535. */
    int64_t blocks = program->blocks_x * pg_divide_up(program->threads[1], height);
    program->grid = (pg_grid){{(unsigned)blocks, 1, 1}, {(unsigned)width, (unsigned)height, 1}, 0};
}

static void choose_for_reduction(pg_program *program, const pg_tape *tape) {
    const pg_reduction_plan *plan = &tape->plan;
    pg_key *key = &program->key;
    merge_axes(program, tape, plan->order, plan->along_y ? plan->axes : ~plan->axes, 2);
    key->lanes = (uint8_t)plan->lanes;
    key->reduces_y = (uint8_t)plan->along_y;
    key->split = plan->splits > 1;
    key->large_block = plan->block[0] * plan->block[1] > PG_MEDIUM_BLOCK_THREADS;
    use_adjacent_lanes(program);
    int kept = !plan->along_y;
    program->blocks_x = pg_divide_up(program->threads[kept], plan->block[kept]);
    program->grid = (pg_grid){
        {(unsigned)program->blocks_x, plan->splits, 1}, {plan->block[0], plan->block[1], 1}, 0};
}

/* x runs along the lines, whichever way the threads of a block do. */
static void choose_for_transforms(const pg_context *context, pg_program *program,
                                  const pg_tape *tape) {
    const pg_transform_plan *plan = &tape->transform;
    merge_axes(program, tape, plan->order, ~(1u << plan->axis), 2);
    program->key.lanes = 1 + plan->rounds.is_paired;
    program->key.no_tail = true;
    use_adjacent_lanes(program);
    pg_choose_tiling(context, program, tape);
}

static int64_t *stride_set(pg_program *program, int set) {
    return program->strides + set * pg_key_rank(&program->key);
}

int pg_unit_shift(const pg_program *program, int operand) {
    const pg_view *view = &program->operands[operand]->view;
    bool in_bytes = pg_key_operands(&program->key)[operand].access == PG_ACCESS_UNALIGNED;
    return view->storage && !in_bytes ? __builtin_ctz((unsigned)view->itemsize) : 0;
}

/* Writes an operand's strides as the first unused set. */
static const int64_t *draft_strides(pg_program *program, int number) {
    pg_key *key = &program->key;
    const pg_operand *operand = program->operands[number];
    int unit_shift = pg_unit_shift(program, number), rank = pg_key_rank(key);
    int64_t *strides = stride_set(program, key->stride_set_count), reach = 0;
    for (int i = 0; i < rank; i++) {
        strides[i] = stride_of(operand, program->axes[i]) >> unit_shift;
        reach += llabs(strides[i]) * (program->extents[i] - 1);
    }
    for (int i = 0; i < pg_bound_count(operand); i++) {
        const pg_bound *bound = &operand->bounds.each[i];
        reach += llabs(bound->stride >> unit_shift) * (bound->extent - 1);
    }
    key->wide |= reach > PG_NARROW_LIMIT;
    return strides;
}

/* An earlier set that equals the draft, or else the draft's, which is then kept. */
static uint8_t choose_stride_set(pg_program *program, const int64_t *draft) {
    pg_key *key = &program->key;
    for (uint8_t set = 0; set < key->stride_set_count; set++)
        if (pg_same_extents(stride_set(program, set), draft, pg_key_rank(key)))
            return set;
    return key->stride_set_count++;
}

/* Packs would save nothing here, and a loop over slices would get a kernel for each way in which
 * they happen to be aligned. */
static bool is_tiny(const pg_program *program) {
    return program->elements[0] * program->elements[1] <= MAX_UNPACKED_ELEMENTS;
}

static void choose_access(pg_program *program, int number) {
    const pg_key *key = &program->key;
    pg_key_operand *entry = &pg_key_operands(key)[number];
    const pg_operand *operand = program->operands[number];
    const pg_view *view = &operand->view;
    bool aligned = !view->storage || (pg_view_is_aligned(view, view->itemsize) &&
                                      !(bound_stride_bits(operand) & (view->itemsize - 1)));
    entry->access = aligned ? PG_ACCESS_EACH : PG_ACCESS_UNALIGNED;
    if (pg_is_indirect(entry->role) || entry->role == PG_ROLE_INSIDE)
        return;
    const int64_t *strides = draft_strides(program, number);
    bool is_halved = key->transforms && view->shape[program->axes[0]] != program->extents[0];
    if (aligned && key->lanes > 1 && key->adjacent && !is_tiny(program) && !is_halved &&
        pg_can_pack(program, operand))
        entry->access = PG_ACCESS_PACKED;
    else if (aligned && key->lanes > 1 && key->affine && !strides[pg_lane_axis(key)] &&
             !pg_has_bound_along_lanes(program, operand))
        entry->access = PG_ACCESS_SAME;
    entry->stride_set = choose_stride_set(program, strides);
}

/* Storage that lends its block to a result has the same address (spare.c). */
static void describe_line_operands(pg_program *program) {
    pg_key_lines *lines = &program->key.lines;
    const pg_operand *const *operands = program->operands;
    int reads = 0;
    while (operands[reads]->role < PG_ROLE_STORE)
        reads++;
    for (int i = reads; i < program->key.operand_count; i++) {
        const pg_view *view = &operands[i]->view;
        if (operands[i]->role == PG_ROLE_SCATTER)
            continue;
        lines->halved_writes |= (uint32_t)(view->shape[program->axes[0]] != program->extents[0])
                                << (i - reads);
        for (int k = 0; k < reads; k++) {
            const pg_storage *read = operands[k]->view.storage;
            if (read && (read->address == view->storage->address ||
                         pg_may_share_memory(read, view->storage))) {
                lines->overwritten_reads |= UINT64_C(1) << k;
                lines->overwriting_writes |= 1u << (i - reads);
            }
        }
    }
    for (int set = 0; set < program->key.stride_set_count && set < 32; set++)
        lines->dense_sets |= (uint32_t)(*stride_set(program, set) == 1) << set;
}

void pg_choose_geometry(const pg_context *context, pg_program *program, const pg_tape *tape) {
    pg_key *key = &program->key;
    if (key->transforms)
        choose_for_transforms(context, program, tape);
    else
        (key->stages ? choose_for_reduction : choose_for_map)(program, tape);
    key->wide = larger(program->elements[0], program->elements[1]) > PG_NARROW_LIMIT;
    for (int i = 0; i < key->operand_count; i++)
        choose_access(program, i);
    if (key->stages) {
        int64_t threads = (int64_t)tape->plan.block[key->reduces_y] * tape->plan.splits;
        int64_t positions = program->threads[key->reduces_y];
        pg_choose_unrolling(program, positions <= threads ? 1 : pg_divide_up(positions, threads));
    }
    if (key->transforms)
        describe_line_operands(program);
    if (!key->stride_set_count) { /* C++ has no empty arrays */
        memset(program->strides, 0, (size_t)pg_key_rank(key) * sizeof *program->strides);
        key->stride_set_count = 1;
    }
    if (key->bound_count)
        pg_place_bounds(program);
}
